//! Shading the transparent surfaces of a tile that is too deep for [`ABuffer`](super::ABuffer).
//!
//! Blocks blend independently of each other, so their fragments are collected, sorted and shaded
//! a few blocks at a time, within fixed memory budgets.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{
    EMPTY_HEADER, FULL_BLOCK_FLAG, LayerView, SampleBlock, TransparentTile,
    fragment_sort::FragmentSorter, full_sample_mask, unpack_masks,
};
use crate::{simd::LANES, tiles::BLOCKS_PER_TILE};

/// Pending layers are shaded once they hold this many sample blocks (8 MiB with four samples).
const MAX_SAMPLE_BLOCKS: usize = 1 << 14;
/// Fragments of a block in the first round of per-sample sorting.
const FIRST_PREFIX_LENGTH: usize = 64;
/// The factor on that length for each further round.
const PREFIX_GROWTH: usize = 4;

/// Blends one layer behind the earlier ones. Returns 0 for each block that has become opaque.
pub type ShadeLayer<'a, S, const N: usize> =
    dyn FnMut(LayerView<S, N>) -> [u32; BLOCKS_PER_TILE] + 'a;

/// Calls `shade_layer` for each transparent layer of `tile`, nearest first within each block.
#[simd]
#[inline(never)]
pub fn shade_deep_layers<S: Simd, const N: usize>(
    simd: S,
    tile: &TransparentTile<S, N>,
    shade_layer: &mut ShadeLayer<S, N>,
) {
    let mut pending = PendingLayers {
        stacks: Vec::new(),
        block_headers: Vec::new(),
        sample_blocks: vec![SampleBlock::empty(simd)],
        active_blocks: [u32::MAX; BLOCKS_PER_TILE],
        shade_layer,
    };
    let (mut first_block, mut block_count, mut keys) = (0, BLOCKS_PER_TILE, Vec::new());
    while first_block < BLOCKS_PER_TILE {
        let blocks = first_block..BLOCKS_PER_TILE.min(first_block + block_count);
        let lists = tile.collect_fragments(simd, blocks.clone());
        first_block += lists.len();
        block_count = if lists.len() < blocks.len() { lists.len() } else { 2 * lists.len() };

        let mut sorters = Vec::new();
        for (block, fragments) in blocks.zip(lists) {
            let sorter = FragmentSorter::new(block, fragments);
            if !pending.add_whole_block(simd, &sorter, &mut keys) {
                sorters.push(sorter);
            }
        }
        let mut prefix_length = FIRST_PREFIX_LENGTH;
        while !sorters.is_empty() {
            for sorter in &mut sorters {
                pending.add_samples(simd, sorter, prefix_length, &mut keys);
            }
            pending.flush();
            sorters.retain(|sorter| {
                sorter.fragments.len() > prefix_length && pending.active_blocks[sorter.block] != 0
            });
            prefix_length *= PREFIX_GROWTH;
        }
        pending.flush();
    }
}

/// Sorted layers that have not been shaded yet.
struct PendingLayers<'a, 'b, S: Simd, const N: usize> {
    /// Distinct blocks, each with its range of `block_headers`.
    stacks: Vec<(usize, Range<usize>)>,
    /// As in a [`LayerView`]: an index into `sample_blocks`, or a triangle that covers the block.
    block_headers: Vec<u32>,
    /// The first stays empty, for [`EMPTY_HEADER`].
    sample_blocks: Vec<SampleBlock<S, N>>,
    /// The latest result of `shade_layer`.
    active_blocks: [u32; BLOCKS_PER_TILE],
    shade_layer: &'a mut ShadeLayer<'b, S, N>,
}

impl<S: Simd, const N: usize> PendingLayers<'_, '_, S, N> {
    /// Adds a layer for each fragment. Returns false, and adds none, if the fragments cross.
    #[inline(always)]
    fn add_whole_block(&mut self, simd: S, sorter: &FragmentSorter, keys: &mut Vec<u64>) -> bool {
        let Some(fragments) = sorter.sort_whole_block(keys) else { return false };
        let first_header = self.block_headers.len();
        for samples in fragments.map(|fragment| &fragment.samples) {
            if samples.covered == full_sample_mask(N) {
                self.block_headers.push(FULL_BLOCK_FLAG | samples.id);
            } else {
                let mut sample_block = SampleBlock::empty(simd);
                sample_block
                    .merge(&samples.to_sample_block(simd), &unpack_masks(simd, samples.covered));
                self.push_sample_block(sample_block);
            }
        }
        self.finish_stack(sorter.block, first_header);
        true
    }

    /// Adds the layers from one round of per-sample sorting.
    #[inline(always)]
    fn add_samples(
        &mut self,
        simd: S,
        sorter: &mut FragmentSorter,
        prefix_length: usize,
        keys: &mut Vec<u64>,
    ) {
        let (first_header, first_sample_block) =
            (self.block_headers.len(), self.sample_blocks.len());
        for sample in 0..N * LANES {
            let fragments = sorter.sort_sample::<N>(sample, prefix_length, keys);
            while self.sample_blocks.len() < first_sample_block + fragments.len() {
                self.push_sample_block(SampleBlock::empty(simd));
            }
            // Shading reads only the IDs.
            for (sample_block, fragment) in
                self.sample_blocks[first_sample_block..].iter_mut().zip(fragments)
            {
                sample_block.ids[sample / LANES].as_mut_slice()[sample % LANES] =
                    fragment.samples.id;
            }
        }
        self.finish_stack(sorter.block, first_header);
    }

    #[inline(always)]
    fn push_sample_block(&mut self, sample_block: SampleBlock<S, N>) {
        self.block_headers.push(self.sample_blocks.len() as u32);
        self.sample_blocks.push(sample_block);
    }

    fn finish_stack(&mut self, block: usize, first_header: usize) {
        self.stacks.push((block, first_header..self.block_headers.len()));
        if self.sample_blocks.len() > MAX_SAMPLE_BLOCKS {
            self.flush();
        }
    }

    /// Shades the nearest layer of every stack together, until each is exhausted or opaque.
    fn flush(&mut self) {
        let mut block_headers = [EMPTY_HEADER; BLOCKS_PER_TILE];
        loop {
            self.stacks.retain_mut(|(block, range)| {
                let index = range.next().filter(|_| self.active_blocks[*block] != 0);
                block_headers[*block] =
                    index.map_or(EMPTY_HEADER, |index| self.block_headers[index]);
                index.is_some()
            });
            if self.stacks.is_empty() {
                break;
            }
            self.active_blocks = (self.shade_layer)(LayerView {
                block_headers: &block_headers,
                sample_blocks: &self.sample_blocks,
            });
        }
        self.block_headers.clear();
        self.sample_blocks.truncate(1);
    }
}
