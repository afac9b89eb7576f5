//! Projects positions to fixed-point pixel coordinates.
//!
//! A shared vertex goes through the same operations in every triangle, none of them fused or
//! approximate, so it snaps to the same point on every processor. That keeps meshes watertight.

use fearless_simd::prelude::*;
use glam::{Mat4, Vec2, Vec4};
use inei_prepare::Samples;

use super::Packet;
use crate::simd::{F, I, Mask, round_to_int};

/// The width of the guard band in fixed-point units. Edge functions fit in 32 bits for triangles
/// less than 2²¹ units wide.
const GUARD_BAND: f32 = 2_000_000.0;

/// The fixed-point sample grid of a view.
#[derive(Clone, Copy)]
pub struct RasterGrid {
    pub size: [i32; 2],
    /// Fractional bits: 8, or fewer if the image would not fit in the guard band.
    pub subpixel_bits: u32,
    /// The base-2 logarithm of the samples per pixel. Each sample has its own subpixel row and
    /// column.
    sample_bits: u32,
    /// The minimum and maximum corners of the guard band, in pixels. Triangles that cross it are
    /// clipped.
    pub guard_band: [Vec2; 2],
    /// The depth of the near plane, at which triangles are clipped too.
    pub near_depth: f32,
}

impl RasterGrid {
    pub fn new(width: u32, height: u32, samples: Samples, near_depth: f32) -> Self {
        let log2_max_dimension = width.max(height).next_power_of_two().ilog2();
        let subpixel_bits = 20_u32.saturating_sub(log2_max_dimension).clamp(3, 8);
        let (center, guard_radius) = (
            Vec2::new(width as f32, height as f32) / 2.0,
            GUARD_BAND / 2.0 / (1 << subpixel_bits) as f32,
        );
        Self {
            size: [width as i32, height as i32],
            subpixel_bits,
            sample_bits: (samples as u32).ilog2(),
            guard_band: [center - guard_radius, center + guard_radius],
            near_depth,
        }
    }
}

/// Clip-space positions of 16 triangles: `[x, y, z, w]` per vertex.
pub type ClipPositions<S> = [[F<S>; 4]; 3];

#[inline(always)]
pub fn transform_to_clip<S: Simd>(simd: S, packet: &Packet, matrix: &Mat4) -> ClipPositions<S> {
    let mut clip = [[F::splat(simd, 0.0); 4]; 3];
    for (clip, [x, y, z]) in clip.iter_mut().zip(&packet.positions) {
        let (x, y, z) =
            (F::load_array_ref(simd, x), F::load_array_ref(simd, y), F::load_array_ref(simd, z));
        for (row, clip) in clip.iter_mut().enumerate() {
            let Mat4 { x_axis, y_axis, z_axis, w_axis } = matrix;
            *clip = (x * x_axis[row] + y * y_axis[row]) + (z * z_axis[row] + w_axis[row]);
        }
    }
    clip
}

/// For each vertex, whether it lies inside the guard band and beyond the near plane. NaN does not.
#[inline(always)]
pub fn classify_vertices<S: Simd>(clip: &ClipPositions<S>, grid: &RasterGrid) -> [Mask<S>; 3] {
    let [guard_min, guard_max] = grid.guard_band;
    let mut inside = [Mask::splat(clip[0][0].simd, true); 3];
    for (inside, &[x, y, z, w]) in inside.iter_mut().zip(clip) {
        *inside = z.simd_le(w * grid.near_depth)
            & x.simd_ge(w * guard_min.x)
            & x.simd_le(w * guard_max.x);
        *inside &= y.simd_ge(w * guard_min.y) & y.simd_le(w * guard_max.y);
    }
    inside
}

/// Returns the vertices of the triangle in `lane`.
#[inline(always)]
pub fn extract_triangle<S: Simd>(clip: &ClipPositions<S>, lane: usize) -> [Vec4; 3] {
    let mut vertices = [Vec4::ZERO; 3];
    for (vertex, [x, y, z, w]) in vertices.iter_mut().zip(clip) {
        *vertex = Vec4::new(x[lane], y[lane], z[lane], w[lane]);
    }
    vertices
}

/// 16 triangles snapped to the fixed-point grid.
pub struct SnappedTriangles<S: Simd> {
    pub x: [I<S>; 3],
    pub y: [I<S>; 3],
    pub z: [F<S>; 3],
}

/// The inclusive range of pixels with a sample inside each triangle's bounding box, clamped to the
/// viewport.
pub struct PixelBounds<S: Simd> {
    pub first: [I<S>; 2],
    pub last: [I<S>; 2],
}

impl<S: Simd> SnappedTriangles<S> {
    #[inline(always)]
    pub fn new(simd: S, clip: &ClipPositions<S>, grid: &RasterGrid) -> Self {
        let zero = I::splat(simd, 0);
        let mut snapped = Self { x: [zero; 3], y: [zero; 3], z: [F::splat(simd, 0.0); 3] };
        for (vertex_index, &[x, y, z, w]) in clip.iter().enumerate() {
            let inverse_w = w.recip();
            let scale = inverse_w * (1 << grid.subpixel_bits) as f32;
            snapped.x[vertex_index] = round_to_int(x * scale);
            snapped.y[vertex_index] = round_to_int(y * scale);
            snapped.z[vertex_index] = z * inverse_w;
        }
        snapped
    }

    /// Twice the signed area. The sign is exact.
    #[inline(always)]
    pub fn compute_signed_area(&self) -> F<S> {
        let (x, y) = (self.x, self.y);
        let (wrapped, estimate) =
            sum_of_products([x[1] - x[0], x[0] - x[2]], [y[2] - y[0], y[1] - y[0]]);
        estimate.abs().simd_lt(EXACT_SUM_LIMIT).select(wrapped.to_float(), estimate)
    }

    #[inline(always)]
    pub fn compute_pixel_bounds(&self, grid: &RasterGrid) -> (PixelBounds<S>, Mask<S>) {
        let (first_x, last_x, has_column) = compute_pixel_range(self.x, grid, grid.size[0]);
        let (first_y, last_y, has_row) = compute_pixel_range(self.y, grid, grid.size[1]);
        (PixelBounds { first: [first_x, first_y], last: [last_x, last_y] }, has_column & has_row)
    }
}

/// If the estimate's magnitude is below this, the wrapped 32-bit sum has not overflowed.
pub const EXACT_SUM_LIMIT: f32 = (1 << 30) as f32;

/// Returns `a[0]·b[0] + a[1]·b[1]` both wrapped to 32 bits and as an `f32` estimate. The pair
/// replaces 64-bit lanes: a sum is either small and exact, or so large that only its sign matters.
#[inline(always)]
pub fn sum_of_products<S: Simd>(a: [I<S>; 2], b: [I<S>; 2]) -> (I<S>, F<S>) {
    let first = a[0].to_float::<F<S>>() * b[0].to_float::<F<S>>();
    (a[0] * b[0] + a[1] * b[1], first + a[1].to_float::<F<S>>() * b[1].to_float::<F<S>>())
}

/// Returns the first and last pixel on one axis with a sample inside the triangle's extent, and
/// whether there is any.
#[inline(always)]
fn compute_pixel_range<S: Simd>(
    [a, b, c]: [I<S>; 3],
    grid: &RasterGrid,
    pixel_count: i32,
) -> (I<S>, I<S>, Mask<S>) {
    let pitch_bits = grid.subpixel_bits - grid.sample_bits;
    let half_pitch = 1 << (pitch_bits - 1);
    let first = ((a.min(b).min(c) + (half_pitch - 1)) >> pitch_bits).max(0);
    let last =
        ((a.max(b).max(c) - half_pitch) >> pitch_bits).min((pixel_count << grid.sample_bits) - 1);
    (first >> grid.sample_bits, last >> grid.sample_bits, first.simd_le(last))
}
