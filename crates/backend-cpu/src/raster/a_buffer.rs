//! The A-buffer: every transparent surface in front of the opaque ones, depth-sorted per sample.
//!
//! A block has a stack of layers, and each sample is sorted down that stack on its own. So the
//! order is exact even where surfaces cross, and each layer shades like a visibility buffer.
//! The insertion sort is quadratic, so a tile deeper than [`MAX_DEPTH`] goes to `deep_layers`.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{
    DepthTieBreaker, EMPTY_HEADER, INVALID_ID, LayerView, RasterTarget, SampleBlock,
    TranslucentSamples, TriangleSetup, VisibilityBuffer,
    counters::{Counter, record_work},
    sample_mask::{has_any_sample, unpack_masks},
    visibility_layer::{BlockPool, VisibilityLayer},
};
use crate::{
    simd::{F, LANES, Mask, U, broadcast_lane, fast_min},
    tiles::BLOCKS_PER_TILE,
};

/// The pool index of a block whose samples are all occupied. Layer 0 consists of it, so no stack is
/// empty.
const SENTINEL_BLOCK: u32 = 1;

/// Stacks with at least this many layers track their farthest depths. Scanning all free slots for
/// each new surface would take quadratic time.
const DEEP_STACK_THRESHOLD: usize = 32;

/// The maximum layer count to insertion-sort. Up to this depth that beats a scalar sort of each
/// sample, and the sample blocks take at most 16 MiB.
const MAX_DEPTH: usize = 128;

pub struct ABuffer<S: Simd, const N: usize> {
    /// Sorted front to back, after the sentinel layer.
    layers: Vec<VisibilityLayer>,
    /// The index of the last layer that each block uses. `layer_count` is their maximum.
    stack_heights: [u32; BLOCKS_PER_TILE],
    layer_count: usize,
    pool: BlockPool<S, N>,
    /// For each deep stack, the number of layers scanned and the farthest depth at each sample.
    farthest_depths: Vec<(usize, SampleBlock<S, N>)>,
}

impl<S: Simd, const N: usize> ABuffer<S, N> {
    pub fn new(simd: S) -> Self {
        let mut pool = BlockPool::new(simd);
        pool.sample_blocks[SENTINEL_BLOCK as usize].ids = [U::splat(simd, 0); N];
        Self {
            layers: vec![VisibilityLayer::new(SENTINEL_BLOCK)],
            stack_heights: [0; BLOCKS_PER_TILE],
            layer_count: 0,
            pool,
            farthest_depths: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        (self.stack_heights, self.layer_count) = ([0; BLOCKS_PER_TILE], 0);
        self.pool.truncate(SENTINEL_BLOCK + 1);
        self.farthest_depths.clear();
    }

    /// Whether the tile is too deep to continue with. The layers are then incomplete.
    #[inline(always)]
    pub fn has_overflowed(&self) -> bool {
        self.layer_count > MAX_DEPTH
    }

    /// Iterates over the layers from front to back.
    #[inline(always)]
    pub fn iter_layers(&self) -> impl Iterator<Item = LayerView<'_, S, N>> {
        let layers = self.layers[1..=self.layer_count].iter();
        layers.map(|layer| LayerView {
            block_headers: &layer.block_headers,
            sample_blocks: &self.pool.sample_blocks,
        })
    }

    /// Makes `layer_index` the last layer that `block` uses.
    #[inline(always)]
    fn set_stack_height(&mut self, block: usize, layer_index: usize) {
        self.stack_heights[block] = layer_index as u32;
        if layer_index > self.layer_count {
            self.add_layer();
        }
    }

    #[cold]
    fn add_layer(&mut self) {
        self.layer_count += 1;
        match self.layers.get_mut(self.layer_count) {
            Some(layer) => layer.clear(),
            None => self.layers.push(VisibilityLayer::new(EMPTY_HEADER)),
        }
    }

    /// Whether `new` is behind every sample stored for `block`. It can then take a new layer even
    /// if there are free slots; filling those would propagate each edge through all deeper layers.
    #[inline(always)]
    fn is_behind_all_layers(&self, block: usize, new: &SampleBlock<S, N>, tolerance: F<S>) -> bool {
        let mut unresolved = [Mask::splat(tolerance.simd, true); N];
        for layer in self.layers[1..=self.stack_heights[block] as usize].iter().rev() {
            let (sample_block, mut occupied) =
                (self.pool.read(tolerance.simd, layer, block), unresolved);
            for ((occupied, unresolved), ids) in
                occupied.iter_mut().zip(&mut unresolved).zip(&sample_block.ids)
            {
                *occupied &= ids.simd_ne(INVALID_ID);
                *unresolved &= !*occupied;
            }
            if !new.is_behind(&sample_block, &occupied, tolerance) {
                return false;
            } else if !has_any_sample(&unresolved) {
                break;
            }
        }
        true
    }

    /// Merges the `covered` samples of `new` into the block's farthest depths, and returns whether
    /// all of them were behind the previous values.
    #[simd]
    #[cold]
    fn update_farthest_depths(
        &mut self,
        simd: S,
        block: usize,
        new: &SampleBlock<S, N>,
        covered: &[Mask<S>; N],
        tolerance: F<S>,
    ) -> bool {
        if self.farthest_depths.is_empty() {
            let initial =
                SampleBlock { depths: [F::splat(simd, f32::MAX); N], ..SampleBlock::empty(simd) };
            self.farthest_depths.resize(BLOCKS_PER_TILE, (0, initial));
        }
        let (scanned_count, farthest) = &mut self.farthest_depths[block];
        while *scanned_count < self.stack_heights[block] as usize {
            *scanned_count += 1;
            let sample_block = self.pool.read(simd, &self.layers[*scanned_count], block);
            for (sample, depth) in farthest.depths.iter_mut().enumerate() {
                let is_occupied = sample_block.ids[sample].simd_ne(INVALID_ID);
                *depth = is_occupied.select(fast_min(*depth, sample_block.depths[sample]), *depth);
            }
        }
        let is_behind = new.is_behind(farthest, covered, tolerance);
        for (sample, depth) in farthest.depths.iter_mut().enumerate() {
            *depth = covered[sample].select(fast_min(*depth, new.depths[sample]), *depth);
        }
        is_behind
    }

    /// Inserts the samples that an [`AlphaTestTarget`](super::AlphaTestTarget) deferred.
    #[simd]
    #[inline(never)]
    pub fn insert_translucent(
        &mut self,
        simd: S,
        translucent: &[TranslucentSamples],
        visibility: &VisibilityBuffer<S, N>,
        tie_breaker: &DepthTieBreaker,
    ) {
        for samples @ &TranslucentSamples { block, tolerance, covered, .. } in translucent {
            if self.has_overflowed() {
                return;
            }
            let new = samples.to_sample_block(simd);
            let (tolerance, block) = (F::splat(simd, tolerance), block % BLOCKS_PER_TILE);
            let covered = unpack_masks(simd, covered);
            let visible = new.test_depth(
                &visibility.read_block(simd, block),
                &covered,
                tolerance,
                tie_breaker,
            );
            self.insert(block, (new, tolerance), visible, tie_breaker);
        }
    }

    /// Insertion sort from the back, which is fast because entries arrive roughly front to back.
    // Not inlined on WebAssembly, to limit code size.
    #[cfg_attr(target_family = "wasm", inline(never))]
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn insert(
        &mut self,
        block: usize,
        (new, tolerance): (SampleBlock<S, N>, F<S>),
        mut pending: [Mask<S>; N],
        tie_breaker: &DepthTieBreaker,
    ) {
        if !has_any_sample(&pending) {
            return;
        }
        let (simd, height) = (tolerance.simd, self.stack_heights[block] as usize);
        let mut occupied = pending;
        let last = self.pool.read(simd, &self.layers[height], block);
        for (occupied, ids) in occupied.iter_mut().zip(&last.ids) {
            *occupied &= ids.simd_ne(INVALID_ID);
        }
        // Invariant: the pending samples have a free slot at `layer_index`.
        let mut layer_index = height + usize::from(has_any_sample(&occupied));
        let is_farthest = height >= DEEP_STACK_THRESHOLD
            && self.update_farthest_depths(simd, block, &new, &pending, tolerance);
        self.set_stack_height(block, layer_index);
        loop {
            record_work(Counter::Steps, 1);
            let mut sample_block = self.pool.read(simd, &self.layers[layer_index], block);
            sample_block.merge(&new, &pending);
            let mut is_sorted = layer_index == 1 || is_farthest;
            if !is_sorted {
                let nearer_block = self.pool.read(simd, &self.layers[layer_index - 1], block);
                is_sorted = new.is_behind(&nearer_block, &pending, tolerance);
                if !is_sorted {
                    pending = new.test_depth(&nearer_block, &pending, tolerance, tie_breaker);
                    sample_block.merge(&nearer_block, &pending);
                    is_sorted = !has_any_sample(&pending);
                }
            }
            self.pool.write(&mut self.layers[layer_index], block, sample_block);
            if is_sorted {
                return;
            }
            layer_index -= 1;
        }
    }
}

impl<S: Simd, const N: usize> RasterTarget<S, N>
    for (&mut ABuffer<S, N>, &VisibilityBuffer<S, N>, &DepthTieBreaker<'_>)
{
    const HAS_FULL_BLOCK_PATH: bool = true;

    #[inline(always)]
    fn write_samples(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, N>,
        lane: usize,
        mut covered: [Mask<S>; N],
    ) {
        let (a_buffer, visibility, tie_breaker) = self;
        let (new, tolerance) =
            (triangles.evaluate_block(lane, block), broadcast_lane(&triangles.tolerance, lane));
        if visibility.layer.block_headers[block] != EMPTY_HEADER {
            let opaque = visibility.read_block(tolerance.simd, block);
            if !opaque.is_behind(&new, &covered, tolerance) {
                covered = new.test_depth(&opaque, &covered, tolerance, tie_breaker);
            }
        }
        a_buffer.insert(block, (new, tolerance), covered, tie_breaker);
    }

    #[inline(always)]
    fn try_fill_block(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, N>,
        lane: usize,
    ) -> bool {
        let ((a_buffer, visibility, tie_breaker), lane) = (self, lane % LANES);
        let (plane, tolerance) = (triangles.get_plane(lane), triangles.tolerance[lane]);
        let (triangle, height) =
            ((triangles.ids[lane], plane), a_buffer.stack_heights[block] as usize);
        let (simd, full_mask) = (triangles.ids.simd, [Mask::splat(triangles.ids.simd, true); N]);
        let margin = F::splat(simd, tolerance);
        let is_farthest = match a_buffer.layers[height].get_covering_triangle(block) {
            Some(last) => {
                tie_breaker.compare_planes([triangle, last], block, tolerance) == Some(false)
            }
            None => {
                height == 0
                    || a_buffer.is_behind_all_layers(
                        block,
                        &triangles.evaluate_block(lane, block),
                        margin,
                    )
            }
        };
        let can_append = is_farthest
            && match visibility.layer.get_covering_triangle(block) {
                Some(opaque) => {
                    tie_breaker.compare_planes([triangle, opaque], block, tolerance) == Some(true)
                }
                None if visibility.layer.block_headers[block] == EMPTY_HEADER => true,
                None => visibility.read_block(simd, block).is_behind(
                    &triangles.evaluate_block(lane, block),
                    &full_mask,
                    margin,
                ),
            };
        if can_append {
            a_buffer.set_stack_height(block, height + 1);
            a_buffer.layers[height + 1].fill_block(block, triangles.ids[lane], plane);
        }
        can_append
    }
}
