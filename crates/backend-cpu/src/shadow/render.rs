//! Renders one tile of a shadow map.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_shading::OPAQUE_THRESHOLD;

use super::{PATCH_SIZE, PATCHES_PER_TILE_ROW, PatchDepthBounds};
use crate::{
    geometry::{BinEntry, Pass, TileBins},
    raster::{
        DrawOrder, RasterTarget, TriangleSetup, evaluate_depth_plane, is_occluded, rasterize,
    },
    sampling::AlphaEvaluator,
    simd::{F, LANES, Mask, fast_max, fast_min},
    tiles::{BLOCK_SIZE, BLOCKS_PER_ROW, BLOCKS_PER_TILE, TILE_SIZE, blocks_to_scanlines},
};

/// Renders the tile whose top left texel is `origin` into `texels`, as row-major `f32` bit
/// patterns. Returns its per-patch depth bounds.
#[simd]
pub(super) fn render_tile<S: Simd>(
    simd: S,
    (pass, bins): (&Pass, &TileBins),
    entries: &[BinEntry],
    origin: [i32; 2],
    draw_order: &mut DrawOrder,
    texels: &mut [u32; TILE_SIZE * TILE_SIZE],
) -> PatchDepthBounds {
    let mut depth_buffer = TileDepthBuffer([F::splat(simd, 0.0); BLOCKS_PER_TILE]);
    draw_order.rebuild(pass, entries, |draw_call| draw_call.has_varying_alpha);
    for entry_index in draw_order.iter() {
        let entry = &entries[entry_index];
        if is_occluded(
            entry,
            origin,
            #[inline(always)]
            |block| depth_buffer.0[block],
        ) {
            continue;
        }
        if pass.resolve_entry(entry).0.has_varying_alpha {
            rasterize_alpha_tested(simd, pass, bins, entry, origin, &mut depth_buffer);
        } else {
            rasterize(&TriangleSetup::new(simd, pass, bins, entry, 0, origin), &mut depth_buffer);
        }
    }
    for (strip, &[a, b, c, d]) in depth_buffer.0.as_chunks::<4>().0.iter().enumerate() {
        let start = strip * 4 / BLOCKS_PER_ROW * BLOCK_SIZE * TILE_SIZE
            + strip * 4 % BLOCKS_PER_ROW * BLOCK_SIZE;
        for (row, line) in blocks_to_scanlines([a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()])
            .iter()
            .enumerate()
        {
            line.store_slice(&mut texels[start + row * TILE_SIZE..][..LANES]);
        }
    }
    let mut patch_bounds = PatchDepthBounds::default();
    for (index, patch) in patch_bounds.as_flattened_mut().iter_mut().enumerate() {
        const PATCH_SIZE_IN_BLOCKS: usize = PATCH_SIZE / BLOCK_SIZE;
        let blocks = &depth_buffer.0[(index / PATCHES_PER_TILE_ROW * BLOCKS_PER_ROW
            + index % PATCHES_PER_TILE_ROW)
            * PATCH_SIZE_IN_BLOCKS..];
        let (mut max_depth, mut min_depth) = (blocks[0], blocks[0]);
        for block in 1..PATCH_SIZE_IN_BLOCKS * PATCH_SIZE_IN_BLOCKS {
            let depths = blocks
                [block / PATCH_SIZE_IN_BLOCKS * BLOCKS_PER_ROW + block % PATCH_SIZE_IN_BLOCKS];
            (max_depth, min_depth) = (fast_max(max_depth, depths), fast_min(min_depth, depths));
        }
        *patch = [max_depth.reduce_max(), -min_depth.reduce_min()];
    }
    patch_bounds
}

#[simd]
#[inline(never)]
fn rasterize_alpha_tested<S: Simd>(
    simd: S,
    pass: &Pass,
    bins: &TileBins,
    entry: &BinEntry,
    origin: [i32; 2],
    depth_buffer: &mut TileDepthBuffer<S>,
) {
    let (draw_call, packet) = pass.resolve_entry(entry);
    let alpha_evaluator = AlphaEvaluator::new(simd, draw_call, packet, origin);
    rasterize(
        &TriangleSetup::new(simd, pass, bins, entry, 0, origin),
        &mut (depth_buffer, &alpha_evaluator),
    );
}

/// The depth buffer of one tile.
struct TileDepthBuffer<S: Simd>([F<S>; BLOCKS_PER_TILE]);

impl<S: Simd> RasterTarget<S, 1> for TileDepthBuffer<S> {
    #[inline(always)]
    fn write_samples(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, 1>,
        lane: usize,
        [covered]: [Mask<S>; 1],
    ) {
        let [depth] = evaluate_depth_plane(covered.token(), triangles.get_plane(lane), block);
        let old = self.0[block];
        self.0[block] = covered.select(fast_max(depth, old), old);
    }
}

impl<S: Simd> RasterTarget<S, 1> for (&mut TileDepthBuffer<S>, &AlphaEvaluator<'_, S>) {
    #[inline(always)]
    fn write_samples(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, 1>,
        lane: usize,
        [covered]: [Mask<S>; 1],
    ) {
        let [depth] = evaluate_depth_plane(covered.token(), triangles.get_plane(lane), block);
        if (covered & depth.simd_gt(self.0.0[block])).any_true() {
            let alpha =
                self.1.evaluate(covered.token(), triangles.ids[lane] as usize % LANES, block);
            let ([is_opaque], _) = self.1.classify_samples(alpha, block, OPAQUE_THRESHOLD);
            self.0.write_samples(block, triangles, lane, [covered & is_opaque]);
        }
    }
}
