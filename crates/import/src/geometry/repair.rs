//! Repairs attribute values that would render a model black, white or invisible.

use glam::{DVec3, Vec2, Vec3};
use inei_scene::{ColorSpace, decode_srgb};
use rayon::prelude::*;

use super::{AttributeIndices, Geometry, INVALID_INDEX};
use crate::diagnostics::{DiagnosticKind, Diagnostics};

/// The minimum number of items per parallel task; smaller batches do not repay the scheduling cost.
pub(super) const MIN_BATCH_SIZE: usize = 8192;

/// Whether `position` is finite, and small enough not to overflow `f32` when transformed.
#[inline]
pub(crate) fn is_valid_position(position: DVec3) -> bool {
    position.abs().cmple(DVec3::splat(1e30)).all()
}

/// Normalizes normals (or zeroes them), zeroes non-finite UVs, converts colors to `color_space`,
/// and sets invalid positions to NaN. Returns whether any position is invalid.
pub(super) fn sanitize_attributes(
    geometry: &mut Geometry,
    color_space: ColorSpace,
    diagnostics: &mut Diagnostics,
) -> bool {
    geometry.normals.par_iter_mut().with_min_len(MIN_BATCH_SIZE).for_each(|normal| {
        *normal = normalize_fast(*normal);
    });
    let is_invalid = |uv: &Vec2| !uv.is_finite();
    diagnostics.add_count(
        DiagnosticKind::INVALID_UV,
        replace_invalid(&mut geometry.uvs, is_invalid, Vec2::ZERO),
    );
    diagnostics.add_count(DiagnosticKind::INVALID_UV, count_out_of_range_uv_indices(geometry));
    sanitize_colors(&mut geometry.colors, color_space, diagnostics);
    sanitize_colors(&mut geometry.triangle_colors, color_space, diagnostics);
    sanitize_colors(&mut geometry.line_colors, color_space, diagnostics);
    let is_invalid = |p: &DVec3| !is_valid_position(*p);
    replace_invalid(&mut geometry.positions, is_invalid, DVec3::NAN) > 0
}

/// Counts the corners whose UV index is out of range. Returns 0 if there are no UVs.
fn count_out_of_range_uv_indices(Geometry { triangles, uvs, positions, .. }: &Geometry) -> usize {
    let indices = match &triangles.uvs {
        _ if uvs.is_empty() => return 0,
        AttributeIndices::SameAsPositions if uvs.len() < positions.len() => {
            triangles.positions.as_flattened()
        }
        AttributeIndices::Explicit(explicit_indices) => explicit_indices.as_flattened(),
        _ => return 0,
    };
    indices.iter().filter(|&&index| index != INVALID_INDEX && index as usize >= uvs.len()).count()
}

/// Normalizes `vector` in `f64`, to handle any magnitude. Returns zero for a zero or non-finite
/// vector.
pub(super) fn normalize_robust(vector: Vec3) -> Vec3 {
    vector.as_dvec3().normalize_or_zero().as_vec3()
}

/// Equivalent to `normalize_robust`, with an `f32` fast path when the squared length is a normal
/// float.
#[inline]
pub(super) fn normalize_fast(vector: Vec3) -> Vec3 {
    if vector.length_squared().is_normal() { vector.normalize() } else { normalize_robust(vector) }
}

fn replace_invalid<T: Copy + Send + Sync>(
    values: &mut [T],
    is_invalid: fn(&T) -> bool,
    replacement: T,
) -> usize {
    let invalid_values =
        values.par_iter_mut().with_min_len(MIN_BATCH_SIZE).filter(|value| is_invalid(value));
    invalid_values.map(|value| *value = replacement).count()
}

fn sanitize_colors(
    colors: &mut [[f32; 4]],
    color_space: ColorSpace,
    diagnostics: &mut Diagnostics,
) {
    let max_values =
        colors.iter().fold([0.0f32; 4], |a, b| std::array::from_fn(|i| a[i].max(b[i])));
    // Values slightly above 1 are rounding errors, not a 0–255 range.
    let is_byte_range = max_values[..3].iter().any(|&channel| channel >= 2.0);
    let scale = if is_byte_range { 255.0 } else { 1.0 };
    let alpha_scale = if max_values[3] >= 2.0 { 255.0 } else { 1.0 };
    let is_alpha_all_zero = max_values[3] == 0.0;
    diagnostics
        .add_count(DiagnosticKind::BYTE_COLORS, if is_byte_range { colors.len() } else { 0 });
    diagnostics
        .add_count(DiagnosticKind::INVISIBLE, if is_alpha_all_zero { colors.len() } else { 0 });
    let saturate = |value: f32| if value.is_nan() { 1.0 } else { value.clamp(0.0, 1.0) };
    colors.par_iter_mut().with_min_len(MIN_BATCH_SIZE).for_each(|[rgb @ .., alpha]| {
        for channel in rgb {
            let srgb = saturate(*channel / scale);
            *channel = if color_space == ColorSpace::Linear { decode_srgb(srgb) } else { srgb };
        }
        *alpha = if is_alpha_all_zero { 1.0 } else { saturate(*alpha / alpha_scale) };
    });
}

/// Reverses the winding of triangles whose vertex normals all oppose the face normal, as in
/// mirrored parts. Back faces flip their normals, so such triangles would be unlit from both sides.
pub(super) fn fix_winding(geometry: &mut Geometry, diagnostics: &mut Diagnostics) {
    /// cos²(45°). Smooth normals on a thin fold do not come within 45° of the reversed face normal.
    const COS_SQUARED: f64 = 0.5;
    let triangles = &geometry.triangles;
    if matches!(triangles.normals, AttributeIndices::Absent) {
        return;
    }
    let is_reversed = |&triangle: &usize| {
        let face_normal = geometry.compute_area_vector(triangle);
        triangles.normals.get(triangle, triangles.positions[triangle]).iter().all(|&index| {
            let projection =
                geometry.normals.get(index as usize).map_or(0.0, |n| n.as_dvec3().dot(face_normal));
            projection < 0.0 && projection * projection > COS_SQUARED * face_normal.length_squared()
        })
    };
    let reversed: Vec<usize> = (0..triangles.len())
        .into_par_iter()
        .with_min_len(MIN_BATCH_SIZE)
        .filter(is_reversed)
        .collect();
    diagnostics.add_count(DiagnosticKind::REVERSED_FACE, reversed.len());
    for triangle in reversed {
        let [a, b, c] = geometry.triangles.get_corners(triangle);
        geometry.triangles.replace_corners(triangle, [a, c, b]);
    }
}
