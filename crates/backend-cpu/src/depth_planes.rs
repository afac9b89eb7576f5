//! The exact depth of a packet's triangles at pixel centers.
//!
//! Depth is linear in the pixel coordinates for an orthographic view, and its reciprocal is linear
//! in perspective. The coefficients are computed in double precision, because single precision
//! loses a millimeter for every 10 km between a triangle's vertices and the pixel.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{DMat4, DVec3, DVec4};
use inei_prepare::{Draw, PreparedFrame};

use crate::{
    geometry::Packet,
    simd::{F, LANES, U, permute},
    tiles::TILE_SIZE,
};

/// Adding and subtracting this multiple of a magnitude rounds a double to 2⁻²¹ of it or finer,
/// but to steps that single precision can still sum exactly.
const QUANTIZATION_FACTOR: f64 = (1_u64 << 31) as f64;

/// The minimum depth in perspective, in render-space units, which keeps its reciprocal finite.
const MIN_DEPTH: f64 = 1e-18;

pub struct DepthPlanes<S: Simd> {
    /// The coefficients of column, row and 1, split into a high part that evaluates without
    /// rounding and a remainder. Near the horizon their terms cancel.
    coefficients: [[F<S>; 3]; 2],
    /// Limits on the plane's value. An edge-on triangle may cover a pixel only because its
    /// vertices were snapped, and its plane is arbitrarily far away there.
    limits: [F<S>; 2],
    /// Maps a position to clip-space x and y, and to the depth in render-space units.
    projection: DMat4,
    is_orthographic: bool,
    scene_unit_scale: f32,
}

impl<S: Simd> DepthPlanes<S> {
    #[inline(always)]
    pub fn new(simd: S, frame: &PreparedFrame) -> Self {
        let (clip, is_orthographic) = (frame.view.clip_from_world, frame.view.is_orthographic());
        let forward = if is_orthographic { -clip.row(2) } else { clip.row(3) };
        let depth = forward.truncate().normalize().extend(0.0);
        // Coordinates are relative to the center of the first pixel.
        let [x, y] = [0, 1].map(|axis| clip.row(axis) - clip.row(3) * 0.5);
        let zero = F::splat(simd, 0.0);
        Self {
            coefficients: [[zero; 3]; 2],
            limits: [zero; 2],
            projection: DMat4::from_cols(x, y, depth, DVec4::W).transpose(),
            is_orthographic,
            scene_unit_scale: frame.scene_unit_scale as f32,
        }
    }

    /// Computes the planes of `packet` for the tile whose top left pixel is `origin`.
    #[simd]
    #[inline(never)]
    pub fn load(&mut self, simd: S, draw: &Draw, packet: &Packet, origin: [i32; 2]) {
        let (matrix, [left, top]) = (self.projection * draw.transform, origin.map(f64::from));
        let is_orthographic = self.is_orthographic;
        let (mut coefficients, mut limits) = ([[[0.0; LANES]; 3]; 2], [[0.0; LANES]; 2]);
        // Branch-free, so that the compiler vectorizes it.
        for lane in 0..LANES {
            let [a, b, c] = packet.get_triangle(lane);
            let transform = |v: DVec3| {
                (matrix.x_axis * v.x + matrix.y_axis * v.y + matrix.z_axis * v.z).truncate()
            };
            let start = transform(a) + matrix.w_axis.truncate();
            let (first, second) = (transform(b - a), transform(c - a));
            let normal = first.cross(second);
            let offset = normal.dot(start);
            let (constant, divisor) =
                if is_orthographic { (-offset, -normal.z) } else { (normal.z, offset) };
            let constant = constant + normal.x * left + normal.y * top;
            let plane = normal.with_z(constant) * divisor.recip();

            let magnitude = (plane.x.abs() + plane.y.abs()) * TILE_SIZE as f64 + plane.z.abs();
            let high = (plane + magnitude * QUANTIZATION_FACTOR) - magnitude * QUANTIZATION_FACTOR;
            for (lanes, part) in coefficients.iter_mut().zip([high, plane - high]) {
                [lanes[0][lane], lanes[1][lane], lanes[2][lane]] = part.as_vec3().to_array();
            }
            let extent = first.z.abs() + second.z.abs();
            let min_depth = if is_orthographic { 0.0 } else { MIN_DEPTH };
            let nearest = start.z - 1.5 * extent;
            limits[0][lane] = if nearest > min_depth { nearest } else { min_depth } as f32;
            limits[1][lane] = (start.z + 1.5 * extent) as f32;
        }
        let vectors = self.coefficients.as_flattened_mut().iter_mut();
        for (vector, lanes) in vectors.zip(coefficients.as_flattened()) {
            *vector = F::load_array_ref(simd, lanes);
        }
        let (nearest, farthest) = (F::simd_from(simd, limits[0]), F::simd_from(simd, limits[1]));
        self.limits =
            if is_orthographic { [nearest, farthest] } else { [farthest.recip(), nearest.recip()] };
    }

    /// The depth, in the scene's units, of the triangles in `lanes` at a tile's pixels.
    #[inline(always)]
    pub fn evaluate(&self, lanes: U<S>, columns: F<S>, rows: F<S>) -> F<S> {
        let mut parts = [columns; 2];
        for (part, [x, y, constant]) in parts.iter_mut().zip(&self.coefficients) {
            let row_value = permute(y, lanes).mul_add(rows, permute(constant, lanes));
            *part = permute(x, lanes).mul_add(columns, row_value);
        }
        let (min, max) = (permute(&self.limits[0], lanes), permute(&self.limits[1], lanes));
        let value = parts[0] + parts[1];
        // The comparison also replaces NaN.
        let value = value.simd_ge(min).select(value, min).min(max);
        if self.is_orthographic {
            value * self.scene_unit_scale
        } else {
            F::splat(lanes.simd, self.scene_unit_scale) / value
        }
    }
}
