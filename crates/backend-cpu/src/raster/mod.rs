//! Rasterization: computes the coverage and depth of each triangle at a tile's samples.
//!
//! Samples lie on a grid of 1/8-pixel subpixels, with the origin at the tile's center. Edge
//! functions on that grid are exact in 32 bits, and use the top-left fill rule.

mod a_buffer;
mod alpha_test;
mod counters;
mod deep_layers;
mod fragment_lists;
mod fragment_sort;
mod occlusion_culling;
mod sample_block;
mod sample_mask;
mod setup;
mod tie_break;
mod visibility_buffer;
mod visibility_layer;

pub use a_buffer::ABuffer;
pub use alpha_test::{AlphaTestTarget, TranslucentSamples};
pub use deep_layers::shade_deep_layers;
pub use fragment_lists::TransparentTile;
pub use occlusion_culling::{DrawOrder, is_occluded};
pub use sample_block::SampleBlock;
pub use sample_mask::{full_sample_mask, pack_masks, unpack_masks};
pub use setup::{DepthPlane, TriangleSetup};
pub use tie_break::DepthTieBreaker;
pub use visibility_buffer::VisibilityBuffer;
pub use visibility_layer::{EMPTY_HEADER, FULL_BLOCK_FLAG, LayerView};

use fearless_simd::prelude::*;

use crate::{
    simd::{F, I, LANES, Mask, SetBits, broadcast_lane, lane_columns, lane_rows},
    tiles::{
        BLOCK_SIZE, BLOCKS_PER_ROW, BLOCKS_PER_TILE, SUPERBLOCK_SIZE, TILE_SIZE, index_superblock,
    },
};

/// The triangle ID of an uncovered sample.
pub const INVALID_ID: u32 = u32::MAX;

/// The maximum depth tolerance due to vertex snapping, relative to the depth. Edge-on slivers reach
/// it.
const MAX_DEPTH_TOLERANCE: f32 = 1e-3;
/// Subpixels per pixel along one axis.
const SUBPIXELS_PER_PIXEL: i32 = 8;
/// Subpixels per block along one axis.
const SUBPIXELS_PER_BLOCK: i32 = SUBPIXELS_PER_PIXEL * BLOCK_SIZE as i32;
/// The subpixel coordinate of a tile's top left corner.
const TILE_ORIGIN: i32 = -SUBPIXELS_PER_PIXEL * TILE_SIZE as i32 / 2;

/// The position of sample `index` of `N` within its pixel, in subpixels: the center, or the
/// standard 4× pattern of Vulkan and Direct3D.
pub const fn get_sample_offset<const N: usize>(index: usize) -> [i32; 2] {
    if N == 1 { [4, 4] } else { [[3, 1], [7, 3], [1, 5], [5, 7]][index] }
}

/// Receives the coverage produced by the rasterizer.
pub trait RasterTarget<S: Simd, const N: usize> {
    /// Whether [`try_fill_block`](Self::try_fill_block) saves enough to justify a separate loop.
    const HAS_FULL_BLOCK_PATH: bool = false;

    /// Processes the `covered` samples of `block` for the triangle in `lane`.
    fn write_samples(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, N>,
        lane: usize,
        covered: [Mask<S>; N],
    );

    /// Fast path for a fully covered block. Returns `false` to fall back to `write_samples`.
    #[inline(always)]
    fn try_fill_block(&mut self, _block: usize, _: &TriangleSetup<S, N>, _lane: usize) -> bool {
        false
    }
}

/// Passes each block that each triangle overlaps to `target`.
#[inline(always)]
pub fn rasterize<S: Simd, const N: usize>(
    triangles: &TriangleSetup<S, N>,
    target: &mut impl RasterTarget<S, N>,
) {
    let TriangleSetup { first_block: first, last_block: last, active, .. } = *triangles;
    let (extent_x, extent_y) = (last[0] - first[0], last[1] - first[1]);
    let is_small = active & (extent_x | extent_y).simd_le(1);

    // Triangles within 2×2 blocks share one loop, so that only its exit branch is mispredicted.
    let (is_wide, is_tall) = (is_small & extent_x.simd_eq(1), is_small & extent_y.simd_eq(1));
    let block_mask = is_small.to_bitmask()
        | is_wide.to_bitmask() << LANES
        | is_tall.to_bitmask() << (2 * LANES)
        | (is_wide & is_tall).to_bitmask() << (3 * LANES);
    let first_blocks = first[1] * BLOCKS_PER_ROW as i32 + first[0];
    for bit in SetBits(block_mask) {
        let (lane, quadrant) = (bit % LANES, bit / LANES);
        let block = (first_blocks[lane] as usize + quadrant % 2 + quadrant / 2 * BLOCKS_PER_ROW)
            % BLOCKS_PER_TILE;
        target.write_samples(block, triangles, lane, triangles.compute_coverage(lane, block));
    }

    for lane in SetBits((active & !is_small).to_bitmask()) {
        rasterize_large_triangle(triangles, lane % LANES, target);
    }
}

/// Classifies a large triangle's blocks as empty, partially covered or fully covered, one 4×4
/// superblock at a time.
#[inline(always)]
fn rasterize_large_triangle<S: Simd, const N: usize, T: RasterTarget<S, N>>(
    triangles: &TriangleSetup<S, N>,
    lane: usize,
    target: &mut T,
) {
    let simd = triangles.ids.simd;
    let TriangleSetup { first_block: first, last_block: last, edges, .. } = triangles;
    // The pixels of a block and the blocks of a superblock have the same lane layout, at different
    // scales.
    let (columns, rows) = (lane_columns(simd), lane_rows(simd));
    let (mut edge_offsets, mut sample_thresholds) = ([columns; 3], [[columns; N]; 3]);
    for (index, edge) in edges.iter().enumerate() {
        edge_offsets[index] = edge.evaluate_linear_part(
            lane,
            columns * SUBPIXELS_PER_PIXEL,
            rows * SUBPIXELS_PER_PIXEL,
        );
        for (threshold, base_threshold) in
            sample_thresholds[index].iter_mut().zip(&edge.sample_thresholds)
        {
            *threshold = broadcast_lane(base_threshold, lane) - edge_offsets[index];
        }
    }
    let (mut left, mut top) = (first[0][lane], first[1][lane]);
    loop {
        let mut touched = columns.simd_le(last[0][lane] - left) & rows.simd_le(last[1][lane] - top);
        let (mut full, mut edge_values) = (touched, edge_offsets);
        for (edge_values, edge) in edge_values.iter_mut().zip(edges) {
            let start = edge.evaluate(
                lane,
                left * SUBPIXELS_PER_BLOCK + TILE_ORIGIN,
                top * SUBPIXELS_PER_BLOCK + TILE_ORIGIN,
            );
            *edge_values = (*edge_values << BLOCK_SIZE.ilog2()) + start;
            touched &= edge_values.simd_ge(broadcast_lane(&edge.reject_threshold, lane));
            full &= edge_values.simd_ge(broadcast_lane(&edge.accept_threshold, lane));
        }
        let start = top as usize * BLOCKS_PER_ROW + left as usize;
        let full = if T::HAS_FULL_BLOCK_PATH { full.to_bitmask() } else { 0 };
        let mut touched = touched.to_bitmask();
        for bit in SetBits(full) {
            let block = index_superblock(start, bit);
            touched ^= u64::from(target.try_fill_block(block, triangles, lane)) << bit;
        }
        for bit in SetBits(touched) {
            let mut covered = [Mask::splat(simd, true); N];
            for (edge_values, sample_thresholds) in edge_values.iter().zip(&sample_thresholds) {
                for (covered, threshold) in covered.iter_mut().zip(sample_thresholds) {
                    *covered &= broadcast_lane(edge_values, bit).simd_ge(*threshold);
                }
            }
            target.write_samples(index_superblock(start, bit), triangles, lane, covered);
        }
        left += SUPERBLOCK_SIZE as i32;
        if left > last[0][lane] {
            (left, top) = (first[0][lane], top + SUPERBLOCK_SIZE as i32);
            if top > last[1][lane] {
                return;
            }
        }
    }
}

/// The subpixel coordinates of the top left corner of each pixel of `block`.
#[inline(always)]
fn get_pixel_origins<S: Simd>(simd: S, block: usize) -> (I<S>, I<S>) {
    #[repr(align(64))]
    struct AlignedTable([[[i32; LANES]; 2]; BLOCKS_PER_ROW]);
    static TABLE: AlignedTable = {
        let mut table = [[[0; LANES]; 2]; BLOCKS_PER_ROW];
        let mut index = 0;
        while index < BLOCKS_PER_ROW * LANES {
            let (block, lane) = (index / LANES, index % LANES);
            table[block][0][lane] =
                (block * BLOCK_SIZE + lane % BLOCK_SIZE) as i32 * SUBPIXELS_PER_PIXEL + TILE_ORIGIN;
            table[block][1][lane] =
                (block * BLOCK_SIZE + lane / BLOCK_SIZE) as i32 * SUBPIXELS_PER_PIXEL + TILE_ORIGIN;
            index += 1;
        }
        AlignedTable(table)
    };
    let (column, row) = (block % BLOCKS_PER_ROW, block / BLOCKS_PER_ROW % BLOCKS_PER_ROW);
    (I::load_array_ref(simd, &TABLE.0[column][0]), I::load_array_ref(simd, &TABLE.0[row][1]))
}

/// The lattice coordinates of the top left corner of `block`.
#[inline(always)]
fn get_block_origin(block: usize) -> [i32; 2] {
    let (column, row) = ((block % BLOCKS_PER_ROW) as i32, (block / BLOCKS_PER_ROW) as i32);
    [column * SUBPIXELS_PER_BLOCK + TILE_ORIGIN, row * SUBPIXELS_PER_BLOCK + TILE_ORIGIN]
}

impl DepthPlane<f32> {
    /// The depth at a lattice point. With rounding it is still monotonic in `x` and in `y`.
    #[inline(always)]
    fn evaluate(self, [x, y]: [i32; 2]) -> f32 {
        self.center + (self.ddx * x as f32 + self.ddy * y as f32)
    }

    /// Returns the depth difference from `other` at the center of `block` (positive if nearer), and
    /// its maximum variation within the block.
    #[inline(always)]
    fn compute_depth_difference(self, other: Self, block: usize) -> (f32, f32) {
        let (ddx, ddy) = (self.ddx - other.ddx, self.ddy - other.ddy);
        let difference = Self { center: self.center - other.center, ddx, ddy };
        let [left, top] = get_block_origin(block);
        let difference =
            difference.evaluate([left + SUBPIXELS_PER_BLOCK / 2, top + SUBPIXELS_PER_BLOCK / 2]);
        (difference, (ddx.abs() + ddy.abs()) * (SUBPIXELS_PER_BLOCK / 2) as f32)
    }
}

/// Evaluates `plane` at each sample of `block`.
#[inline(always)]
pub fn evaluate_depth_plane<S: Simd, const N: usize>(
    simd: S,
    plane: DepthPlane<f32>,
    block: usize,
) -> [F<S>; N] {
    let (x, y) = get_pixel_origins(simd, block);
    let (ddx, ddy) = (F::splat(simd, plane.ddx), F::splat(simd, plane.ddy));
    let origin_depth =
        ddx.mul_add(x.to_float::<F<S>>(), ddy.mul_add(y.to_float::<F<S>>(), plane.center));
    let mut depths = [origin_depth; N];
    for (sample, depth) in depths.iter_mut().enumerate() {
        let [x, y] = get_sample_offset::<N>(sample);
        *depth = ddx.mul_add(x as f32, ddy.mul_add(y as f32, origin_depth));
    }
    depths
}

#[cfg(test)]
mod complexity_tests;
#[cfg(test)]
mod tests;
