//! Triangle setup: edge functions and depth planes for 16 triangles at once.

use fearless_simd::prelude::*;

use super::{
    MAX_DEPTH_TOLERANCE, SUBPIXELS_PER_BLOCK, SUBPIXELS_PER_PIXEL, TILE_ORIGIN, get_pixel_origins,
    get_sample_offset,
};
use crate::{
    geometry::{BinEntry, EXACT_SUM_LIMIT, Pass, TileBins, sum_of_products},
    simd::{F, I, LANES, Mask, U, broadcast_lane},
    tiles::{BLOCK_SIZE, TILE_SIZE},
};

/// The edge function `a·x + b·y + c` in tile subpixel coordinates, which is non-negative inside the
/// triangle.
#[derive(Clone, Copy)]
pub struct EdgeFunction<S: Simd, const N: usize> {
    a: I<S>,
    b: I<S>,
    c: I<S>,
    /// For each sample, the minimum value at the pixel's origin for which that sample is inside.
    pub sample_thresholds: [I<S>; N],
    /// Trivial reject: no sample of a block is inside if the value at its origin is below this.
    pub reject_threshold: I<S>,
    /// Trivial accept: all samples of a block are inside if the value at its origin is at least
    /// this.
    pub accept_threshold: I<S>,
}

/// Depth as a linear function of subpixel coordinates.
#[derive(Clone, Copy, Default)]
pub struct DepthPlane<T> {
    pub center: T,
    pub ddx: T,
    pub ddy: T,
}

/// A bin entry's triangles, set up for rasterization in one tile with `N` samples per pixel.
pub struct TriangleSetup<S: Simd, const N: usize> {
    pub edges: [EdgeFunction<S, N>; 3],
    plane: DepthPlane<F<S>>,
    /// Depth differences up to this count as ties, since snapping and rounding could cause them.
    pub tolerance: F<S>,
    /// Triangle IDs: `entry_index * 16 + lane`, where `lane` is the lane in the source packet.
    pub ids: U<S>,
    /// The first block column and row of the bounding box.
    pub first_block: [I<S>; 2],
    /// The last block column and row, inclusive.
    pub last_block: [I<S>; 2],
    pub active: Mask<S>,
}

impl<S: Simd, const N: usize> TriangleSetup<S, N> {
    /// `origin` is the tile's top left pixel, and `entry_index` indexes the tile's entries.
    // Not inlined on WebAssembly, to limit code size.
    #[cfg_attr(target_family = "wasm", inline(never))]
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn new(
        simd: S,
        pass: &Pass,
        bins: &TileBins,
        entry: &BinEntry,
        entry_index: usize,
        origin: [i32; 2],
    ) -> Self {
        let (snapped, source_lanes) = bins.load_triangles(simd, pass, entry);
        let (pixel_bounds, _) = snapped.compute_pixel_bounds(&pass.grid);
        let mut active = Mask::from_bitmask(simd, entry.lane_mask.into());
        let (mut first_block, mut last_block) = (pixel_bounds.first, pixel_bounds.last);
        for axis in 0..2 {
            first_block[axis] = (first_block[axis] - origin[axis]).max(0) >> BLOCK_SIZE.ilog2();
            last_block[axis] =
                (last_block[axis] - origin[axis]).min(TILE_SIZE as i32 - 1) >> BLOCK_SIZE.ilog2();
            active &= first_block[axis].simd_le(last_block[axis]);
        }

        // Fixed-point offsets from each vertex to the tile's center.
        let subpixel_bits = pass.grid.subpixel_bits;
        let center_x = I::splat(simd, (origin[0] + TILE_SIZE as i32 / 2) << subpixel_bits);
        let center_y = I::splat(simd, (origin[1] + TILE_SIZE as i32 / 2) << subpixel_bits);
        let x = [center_x - snapped.x[0], center_x - snapped.x[1], center_x - snapped.x[2]];
        let y = [center_y - snapped.y[0], center_y - snapped.y[1], center_y - snapped.y[2]];
        let area = snapped.compute_signed_area();
        let flip = area.simd_lt(0.0);
        let step_bits = subpixel_bits - SUBPIXELS_PER_PIXEL.ilog2();
        let edges = [
            EdgeFunction::new([x[0], y[0]], [x[1], y[1]], flip, step_bits),
            EdgeFunction::new([x[1], y[1]], [x[2], y[2]], flip, step_bits),
            EdgeFunction::new([x[2], y[2]], [x[0], y[0]], flip, step_bits),
        ];

        // Reject triangles that miss the tile: a long, thin triangle's bounding box overlaps many
        // such tiles.
        for edge in &edges {
            active &= (edge.c + (edge.a.abs() + edge.b.abs()) * -TILE_ORIGIN).simd_ge(0);
        }

        let [z0, z1, z2] = snapped.z;
        let (dz1, dz2) = ((z1 - z0) / area, (z2 - z0) / area);
        let ddx = dz1 * (y[0] - y[2]).to_float::<F<S>>() - dz2 * (y[0] - y[1]).to_float::<F<S>>();
        let ddy = dz2 * (x[0] - x[1]).to_float::<F<S>>() - dz1 * (x[0] - x[2]).to_float::<F<S>>();
        let center = z0 + ddx * x[0].to_float::<F<S>>() + ddy * y[0].to_float::<F<S>>();
        let step = (1 << step_bits) as f32;
        // Snapping may have moved each of the two surfaces by half a unit.
        let nearest_depth = z0.max(z1).max(z2).abs();
        let snapping_error = (ddx.abs() + ddy.abs()).min(nearest_depth * MAX_DEPTH_TOLERANCE);
        Self {
            edges,
            plane: DepthPlane { center, ddx: ddx * step, ddy: ddy * step },
            tolerance: center.abs().min(nearest_depth).mul_add(1e-6, snapping_error),
            ids: source_lanes + (entry_index * LANES) as u32,
            first_block,
            last_block,
            active,
        }
    }

    #[inline(always)]
    pub fn get_plane(&self, lane: usize) -> DepthPlane<f32> {
        let (DepthPlane { center, ddx, ddy }, lane) = (&self.plane, lane % LANES);
        DepthPlane { center: center[lane], ddx: ddx[lane], ddy: ddy[lane] }
    }

    /// The samples of `block` that the triangle in `lane` covers.
    #[inline(always)]
    pub fn compute_coverage(&self, lane: usize, block: usize) -> [Mask<S>; N] {
        let simd = self.ids.simd;
        let (x, y) = get_pixel_origins(simd, block);
        let mut covered = [Mask::splat(simd, true); N];
        for edge in &self.edges {
            let value = edge.evaluate_linear_part(lane, x, y) + broadcast_lane(&edge.c, lane);
            for (covered, threshold) in covered.iter_mut().zip(&edge.sample_thresholds) {
                *covered &= value.simd_ge(broadcast_lane(threshold, lane));
            }
        }
        covered
    }
}

impl<S: Simd, const N: usize> EdgeFunction<S, N> {
    /// `from` and `to` are the offsets from the edge's endpoints to the tile's center.
    #[inline(always)]
    fn new(from: [I<S>; 2], to: [I<S>; 2], flip: Mask<S>, step_bits: u32) -> Self {
        let simd = flip.token();
        let (a, b) = (to[1] - from[1], from[0] - to[0]);
        let (a, b) = (flip.select(-a, a), flip.select(-b, b));
        // Top-left rule: samples on a top or left edge are inside; other edges require a value of
        // at least 1.
        let top_left = a.simd_gt(0) | (a.simd_eq(0) & b.simd_gt(0));
        let bias = top_left.select(I::splat(simd, 0), I::splat(simd, -1));

        // Floor-dividing the value at the center by the subpixel step preserves its sign at every
        // sample.
        let step_mask = (1 << step_bits) - 1;
        let remainder = (a * (from[0] & step_mask) + b * (from[1] & step_mask) + bias) >> step_bits;
        let (wrapped, estimate) =
            sum_of_products([a, b], [from[0] >> step_bits, from[1] >> step_bits]);
        let saturated = F::splat(simd, EXACT_SUM_LIMIT).copysign(estimate).to_int::<I<S>>();
        let c = estimate.abs().simd_lt(EXACT_SUM_LIMIT).select(wrapped + remainder, saturated);

        let mut sample_thresholds = [a; N];
        for (sample, threshold) in sample_thresholds.iter_mut().enumerate() {
            let [x, y] = get_sample_offset::<N>(sample);
            *threshold = a * -x - b * y;
        }
        // On both axes, a block's samples are at least `inset` subpixels from its edges.
        let inset = if N == 1 { SUBPIXELS_PER_PIXEL / 2 } else { 1 };
        let (positive_slopes, negative_slopes) = (a.max(0) + b.max(0), a.min(0) + b.min(0));
        Self {
            a,
            b,
            c,
            sample_thresholds,
            reject_threshold: positive_slopes * (inset - SUBPIXELS_PER_BLOCK)
                - negative_slopes * inset,
            accept_threshold: negative_slopes * (inset - SUBPIXELS_PER_BLOCK)
                - positive_slopes * inset,
        }
    }

    #[inline(always)]
    pub fn evaluate_linear_part(&self, lane: usize, x: I<S>, y: I<S>) -> I<S> {
        broadcast_lane(&self.a, lane) * x + broadcast_lane(&self.b, lane) * y
    }

    #[inline(always)]
    pub fn evaluate(&self, lane: usize, x: i32, y: i32) -> i32 {
        let lane = lane % LANES;
        let (a, b, c) = (self.a[lane], self.b[lane], self.c[lane]);
        a.wrapping_mul(x).wrapping_add(b.wrapping_mul(y)).wrapping_add(c)
    }
}

// Two slopes below 2²¹ times the distance from the center, plus `c`, must fit in 32 bits.
const _: () = assert!(-TILE_ORIGIN <= 1 << 8);
