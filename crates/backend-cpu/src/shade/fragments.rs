//! Extracts each packet's fragments from one layer of a tile.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{
    FragmentPipeline, TileShader, coverage::BlockCoverage, packed_fragments::PackedFragments,
};
use crate::{
    geometry::DrawCall,
    raster::{DepthTieBreaker, LayerView, SampleBlock, full_sample_mask, pack_masks, unpack_masks},
    simd::{LANES, U, broadcast_lane},
};

/// Blocks with at least this many fragments are shaded in block layout: the inactive lanes cost
/// less than compacting and expanding the active ones.
const MIN_BLOCK_LAYOUT_FRAGMENTS: u32 = 12;

impl<S: Simd, const N: usize> TileShader<'_, S, N> {
    /// Shades one layer into the tile. If `is_transparent`, its alpha attenuates the layers behind
    /// it.
    #[simd]
    #[inline(never)]
    pub fn shade_layer(
        &mut self,
        simd: S,
        tie_breaker: &DepthTieBreaker,
        layer: LayerView<S, N>,
        is_transparent: bool,
    ) {
        let Self { coverage: packet_coverage, pipeline, .. } = self;
        pipeline.color_buffer.is_transparent_layer = is_transparent;
        packet_coverage.scan_layer(
            simd,
            layer,
            tie_breaker.entries.len(),
            &pipeline.color_buffer.active_blocks,
        );
        let mut current: Option<&DrawCall> = None;
        while let Some((entry_index, full_blocks, partial_blocks)) = packet_coverage.pop_entry() {
            let (draw_call, packet) =
                tie_breaker.pass.resolve_entry(&tie_breaker.entries[entry_index]);
            if !current.is_some_and(|current| std::ptr::eq(current, draw_call)) {
                if let Some(previous) = current.replace(draw_call) {
                    pipeline.flush(simd, previous.draw);
                }
                pipeline.required = pipeline.context.get_required_attributes(draw_call.draw);
            }
            pipeline.load_packet(simd, draw_call, packet);
            for blocks in full_blocks {
                pipeline.add_full_blocks(simd, draw_call.draw, blocks, full_sample_mask(N));
            }
            for coverage in partial_blocks {
                let sample_block =
                    &layer.sample_blocks[layer.block_headers[usize::from(coverage.block)] as usize];
                extract_fragments(simd, pipeline, draw_call, sample_block, coverage);
            }
            pipeline.interpolate_pending(simd);
        }
        if let Some(previous) = current {
            pipeline.flush(simd, previous.draw);
        }
    }
}

/// Emits one fragment per pixel in each iteration, until every covered sample is assigned.
#[inline(always)]
fn extract_fragments<S: Simd, const N: usize>(
    simd: S,
    pipeline: &mut FragmentPipeline<S>,
    draw_call: &DrawCall,
    sample_block: &SampleBlock<S, N>,
    BlockCoverage { block, sample_mask }: BlockCoverage,
) {
    let mut remaining = sample_mask & pipeline.color_buffer.get_active_samples::<N>(block.into());
    // Most blocks have pixels with two triangles but none with three. Always running a second
    // iteration is cheaper than testing for it.
    let mut is_first = true;
    loop {
        let mut masks = unpack_masks::<S, N>(simd, remaining);
        let (mut ids, mut pixel_mask) = (sample_block.ids[N - 1], masks[N - 1]);
        for sample in (0..N - 1).rev() {
            ids = masks[sample].select(sample_block.ids[sample], ids);
            pixel_mask |= masks[sample];
        }
        let mut sample_bits = U::splat(simd, 0);
        if N > 1 {
            for (sample, mask) in masks.iter_mut().enumerate() {
                *mask &= sample_block.ids[sample].simd_eq(ids);
                sample_bits = mask.select(sample_bits | (16 << sample), sample_bits);
            }
        }
        let coverage = BlockCoverage {
            block,
            sample_mask: if N > 1 { pack_masks(&masks) } else { remaining },
        };
        remaining &= !coverage.sample_mask;
        let PackedFragments(packed) = PackedFragments::from_block(block.into(), ids, sample_bits);
        let bits = pixel_mask.to_bitmask();
        let is_block_layout = is_first && bits.count_ones() >= MIN_BLOCK_LAYOUT_FRAGMENTS;
        let batch = pipeline.get_batch(is_block_layout);
        if is_block_layout {
            // Inactive lanes duplicate an active fragment.
            let active_fragment = broadcast_lane(&packed, bits.trailing_zeros() as usize);
            batch.push(
                coverage,
                PackedFragments(pixel_mask.select(packed, active_fragment)),
                LANES,
            );
        } else {
            batch.push(
                coverage,
                PackedFragments(packed.compress(pixel_mask)),
                bits.count_ones() as usize,
            );
        }
        if batch.is_full() {
            pipeline.shade_batch(simd, draw_call.draw, is_block_layout);
        }
        if N == 1 || !std::mem::take(&mut is_first) && remaining == 0 {
            return;
        }
    }
}
