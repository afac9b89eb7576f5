//! Unsorted transparent fragments for each block, for tiles too deep for
//! [`ABuffer`](super::ABuffer).
//!
//! Only a range of the tile's blocks is collected at a time. The range shrinks whenever the
//! fragments exceed a fixed budget, so memory does not grow with depth times the tile's area.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{
    DepthTieBreaker, EMPTY_HEADER, RasterTarget, TranslucentSamples, TriangleSetup,
    VisibilityBuffer, full_sample_mask, pack_masks, rasterize, tie_break::TieKey, unpack_masks,
};
use crate::{
    geometry::TileBins,
    simd::{F, LANES, Mask},
    tiles::{BLOCKS_PER_ROW, BLOCKS_PER_TILE},
};

/// Fragments held at once (16 MiB), unless a single block has more.
const MAX_FRAGMENTS: usize = 1 << 18;

/// The visible samples of one triangle in one block.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub samples: TranslucentSamples,
    pub tie_key: TieKey,
}

/// The transparent surfaces of a tile, and the opaque ones that may hide them.
pub struct TransparentTile<'a, S: Simd, const N: usize> {
    pub tie_breaker: &'a DepthTieBreaker<'a>,
    pub bins: &'a TileBins,
    pub origin: [i32; 2],
    /// The indices of the entries to rasterize.
    pub entry_indices: &'a [usize],
    /// Fragments that the alpha test has already rasterized.
    pub translucent: &'a [TranslucentSamples],
    pub opaque: &'a VisibilityBuffer<S, N>,
}

impl<S: Simd, const N: usize> TransparentTile<'_, S, N> {
    /// The fragments of each block of a non-empty prefix of `blocks`.
    #[simd]
    #[inline(never)]
    pub(super) fn collect_fragments(&self, simd: S, blocks: Range<usize>) -> Vec<Vec<Fragment>> {
        let lists = vec![Vec::new(); blocks.len()];
        let mut collector =
            Collector { tile: self, first_block: blocks.start, lists, fragment_count: 0 };
        for &samples in self.translucent {
            if collector.get_blocks().contains(&samples.block) {
                collector.add_if_visible(simd, samples);
            }
        }
        for &index in self.entry_indices {
            let Self { tie_breaker: DepthTieBreaker { pass, entries, .. }, bins, origin, .. } =
                self;
            let mut triangles =
                TriangleSetup::new(simd, pass, bins, &entries[index], index, *origin);
            let Range { start, end } = collector.get_blocks();
            triangles.first_block[1] =
                triangles.first_block[1].max((start / BLOCKS_PER_ROW) as i32);
            triangles.last_block[1] =
                triangles.last_block[1].min(((end - 1) / BLOCKS_PER_ROW) as i32);
            triangles.active &= triangles.first_block[1].simd_le(triangles.last_block[1]);
            rasterize(&triangles, &mut collector);
        }
        collector.lists
    }
}

struct Collector<'a, S: Simd, const N: usize> {
    tile: &'a TransparentTile<'a, S, N>,
    first_block: usize,
    /// One list for each block from `first_block` on.
    lists: Vec<Vec<Fragment>>,
    fragment_count: usize,
}

impl<S: Simd, const N: usize> Collector<'_, S, N> {
    #[inline(always)]
    fn get_blocks(&self) -> Range<usize> {
        self.first_block..self.first_block + self.lists.len()
    }

    /// Adds the `samples` that no opaque surface occludes. Their block must be in range.
    #[simd]
    #[inline(never)]
    fn add_if_visible(&mut self, simd: S, mut samples: TranslucentSamples) {
        let TransparentTile { tie_breaker, opaque, .. } = self.tile;
        let block = samples.block % BLOCKS_PER_TILE;
        if opaque.layer.block_headers[block] != EMPTY_HEADER {
            samples.covered = pack_masks(&samples.to_sample_block::<S, N>(simd).test_depth(
                &opaque.read_block(simd, block),
                &unpack_masks(simd, samples.covered),
                F::splat(simd, samples.tolerance),
                tie_breaker,
            ));
        }
        if samples.covered == 0 {
            return;
        }
        let fragment = Fragment { samples, tie_key: tie_breaker.get_tie_key(samples.id) };
        self.lists[block - self.first_block].push(fragment);
        self.fragment_count += 1;
        while self.fragment_count > MAX_FRAGMENTS && self.lists.len() > 1 {
            self.lists.truncate(self.lists.len() / 2);
            self.fragment_count = self.lists.iter().map(Vec::len).sum();
        }
    }

    #[inline(always)]
    fn add_triangle(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, N>,
        lane: usize,
        covered: u64,
    ) {
        if covered != 0 && self.get_blocks().contains(&block) {
            let (id, tolerance) = (triangles.ids[lane % LANES], triangles.tolerance[lane % LANES]);
            let samples = TranslucentSamples {
                block,
                id,
                plane: triangles.get_plane(lane),
                tolerance,
                covered,
            };
            self.add_if_visible(triangles.ids.simd, samples);
        }
    }
}

impl<S: Simd, const N: usize> RasterTarget<S, N> for Collector<'_, S, N> {
    const HAS_FULL_BLOCK_PATH: bool = true;

    #[inline(always)]
    fn write_samples(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, N>,
        lane: usize,
        covered: [Mask<S>; N],
    ) {
        self.add_triangle(block, triangles, lane, pack_masks(&covered));
    }

    #[inline(always)]
    fn try_fill_block(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, N>,
        lane: usize,
    ) -> bool {
        self.add_triangle(block, triangles, lane, full_sample_mask(N));
        true
    }
}
