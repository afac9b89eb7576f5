//! One layer of per-sample depths and triangle IDs for a tile.
//!
//! A block fully covered by one triangle stores only that triangle's depth plane. Other blocks
//! store their samples contiguously in a pool, so that they stay in the L1 cache.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;

use super::{DepthPlane, SampleBlock, evaluate_depth_plane};
use crate::{simd::U, tiles::BLOCKS_PER_TILE};

/// The header of an empty block: pool index 0, whose samples stay empty.
pub const EMPTY_HEADER: u32 = 0;
/// Set in a header whose low bits are the ID of a triangle that covers the block. Other headers are
/// pool indices.
pub const FULL_BLOCK_FLAG: u32 = 1 << 31;

#[derive(Clone)]
pub struct VisibilityLayer {
    pub block_headers: [u32; BLOCKS_PER_TILE],
    planes: [DepthPlane<f32>; BLOCKS_PER_TILE],
}

impl VisibilityLayer {
    pub fn new(header: u32) -> Self {
        Self {
            block_headers: [header; BLOCKS_PER_TILE],
            planes: [DepthPlane::default(); BLOCKS_PER_TILE],
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.block_headers = [EMPTY_HEADER; BLOCKS_PER_TILE];
    }

    /// Marks `block` as fully covered by triangle `id`.
    #[inline(always)]
    pub fn fill_block(&mut self, block: usize, id: u32, plane: DepthPlane<f32>) {
        (self.block_headers[block], self.planes[block]) = (FULL_BLOCK_FLAG | id, plane);
    }

    /// The ID and plane of the triangle that covers all of `block`, if one does.
    #[inline(always)]
    pub fn get_covering_triangle(&self, block: usize) -> Option<(u32, DepthPlane<f32>)> {
        let owner = self.block_headers[block];
        (owner >= FULL_BLOCK_FLAG).then_some((owner & !FULL_BLOCK_FLAG, self.planes[block]))
    }
}

/// Sample storage for one or more layers.
pub struct BlockPool<S: Simd, const N: usize> {
    pub sample_blocks: Vec<SampleBlock<S, N>>,
    used_count: u32,
}

impl<S: Simd, const N: usize> BlockPool<S, N> {
    pub fn new(simd: S) -> Self {
        Self { sample_blocks: vec![SampleBlock::empty(simd); 2], used_count: 1 }
    }

    /// Frees all but the first `count` sample blocks.
    pub fn truncate(&mut self, count: u32) {
        self.used_count = count;
    }

    /// Returns the samples of `block`, evaluating the depth plane if it is fully covered.
    #[inline(always)]
    pub fn read(&self, simd: S, layer: &VisibilityLayer, block: usize) -> SampleBlock<S, N> {
        let header = layer.block_headers[block];
        match self.sample_blocks.get(header as usize) {
            Some(sample_block) => *sample_block,
            None => SampleBlock {
                depths: evaluate_depth_plane(simd, layer.planes[block], block),
                ids: [U::splat(simd, header - FULL_BLOCK_FLAG); N],
            },
        }
    }

    #[inline(always)]
    pub fn write(
        &mut self,
        layer: &mut VisibilityLayer,
        block: usize,
        sample_block: SampleBlock<S, N>,
    ) {
        let header = &mut layer.block_headers[block];
        let is_new = header.cast_signed() <= 0;
        *header = select_unpredictable(is_new, self.used_count, *header);
        self.used_count += u32::from(is_new);
        if *header as usize >= self.sample_blocks.len() {
            self.grow();
        }
        self.sample_blocks[*header as usize] = sample_block;
    }

    #[cold]
    fn grow(&mut self) {
        self.sample_blocks.extend_from_within(..self.sample_blocks.len().min(BLOCKS_PER_TILE));
    }
}

/// A borrowed layer and its sample storage, for shading.
#[derive(Clone, Copy)]
pub struct LayerView<'a, S: Simd, const N: usize> {
    pub block_headers: &'a [u32; BLOCKS_PER_TILE],
    pub sample_blocks: &'a [SampleBlock<S, N>],
}
