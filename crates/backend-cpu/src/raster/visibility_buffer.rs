//! The visibility buffer: the nearest opaque triangle at each sample of a tile.

use fearless_simd::prelude::*;

use super::{
    DepthTieBreaker, EMPTY_HEADER, LayerView, RasterTarget, SampleBlock, TriangleSetup,
    evaluate_depth_plane,
    visibility_layer::{BlockPool, VisibilityLayer},
};
use crate::simd::{LANES, Mask, broadcast_lane};

pub struct VisibilityBuffer<S: Simd, const N: usize> {
    pub(super) layer: VisibilityLayer,
    pool: BlockPool<S, N>,
}

impl<S: Simd, const N: usize> VisibilityBuffer<S, N> {
    pub fn new(simd: S) -> Self {
        Self { layer: VisibilityLayer::new(EMPTY_HEADER), pool: BlockPool::new(simd) }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.layer.clear();
        self.pool.truncate(1);
    }

    #[inline(always)]
    pub fn as_layer_view(&self) -> LayerView<'_, S, N> {
        LayerView {
            block_headers: &self.layer.block_headers,
            sample_blocks: &self.pool.sample_blocks,
        }
    }

    #[inline(always)]
    pub fn read_block(&self, simd: S, block: usize) -> SampleBlock<S, N> {
        self.pool.read(simd, &self.layer, block)
    }

    #[inline(always)]
    pub fn write_block(&mut self, block: usize, sample_block: SampleBlock<S, N>) {
        self.pool.write(&mut self.layer, block, sample_block);
    }
}

impl<S: Simd, const N: usize> TriangleSetup<S, N> {
    /// The depths and ID of the triangle in `lane`, extrapolated over all of `block`.
    #[inline(always)]
    pub fn evaluate_block(&self, lane: usize, block: usize) -> SampleBlock<S, N> {
        SampleBlock {
            depths: evaluate_depth_plane(self.ids.simd, self.get_plane(lane), block),
            ids: [broadcast_lane(&self.ids, lane); N],
        }
    }
}

impl<S: Simd, const N: usize> RasterTarget<S, N>
    for (&mut VisibilityBuffer<S, N>, &DepthTieBreaker<'_>)
{
    const HAS_FULL_BLOCK_PATH: bool = true;

    #[inline(always)]
    fn write_samples(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, N>,
        lane: usize,
        covered: [Mask<S>; N],
    ) {
        let (visibility, tie_breaker) = self;
        let (new, mut sample_block) = (
            triangles.evaluate_block(lane, block),
            visibility.read_block(triangles.ids.simd, block),
        );
        let passed = new.test_depth(
            &sample_block,
            &covered,
            broadcast_lane(&triangles.tolerance, lane),
            tie_breaker,
        );
        sample_block.merge(&new, &passed);
        visibility.write_block(block, sample_block);
    }

    #[inline(always)]
    fn try_fill_block(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, N>,
        lane: usize,
    ) -> bool {
        let (layer, lane) = (&mut self.0.layer, lane % LANES);
        let (id, plane, tolerance) =
            (triangles.ids[lane], triangles.get_plane(lane), triangles.tolerance[lane]);
        if layer.block_headers[block] != EMPTY_HEADER {
            let Some(old) = layer.get_covering_triangle(block) else { return false };
            let is_in_front = self.1.compare_planes([(id, plane), old], block, tolerance);
            if is_in_front != Some(true) {
                return is_in_front.is_some();
            }
        }
        layer.fill_block(block, id, plane);
        true
    }
}
