//! Alpha testing during rasterization.
//!
//! Writes samples with `alpha >= opaque_threshold` to the visibility buffer, discards samples with
//! `alpha == 0`, and defers the rest to blending. Opaque samples occlude later packets, which
//! limits overdraw.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{
    DepthPlane, DepthTieBreaker, RasterTarget, SampleBlock, TriangleSetup, VisibilityBuffer,
    evaluate_depth_plane, pack_masks, rasterize, sample_mask::has_any_sample,
};
use crate::{
    geometry::TileBins,
    sampling::AlphaEvaluator,
    simd::{LANES, Mask, U, broadcast_lane},
};

/// The samples of one triangle in one block with `0 < alpha < opaque_threshold`.
#[derive(Clone, Copy)]
pub struct TranslucentSamples {
    pub block: usize,
    pub id: u32,
    pub plane: DepthPlane<f32>,
    pub tolerance: f32,
    /// The coverage mask, with 16 bits per sample index.
    pub covered: u64,
}

impl TranslucentSamples {
    /// The triangle, extended over the whole block.
    #[inline(always)]
    pub(super) fn to_sample_block<S: Simd, const N: usize>(self, simd: S) -> SampleBlock<S, N> {
        SampleBlock {
            depths: evaluate_depth_plane(simd, self.plane, self.block),
            ids: [U::splat(simd, self.id); N],
        }
    }
}

pub struct AlphaTestTarget<'a, S: Simd, const N: usize> {
    pub visibility: &'a mut VisibilityBuffer<S, N>,
    pub tie_breaker: &'a DepthTieBreaker<'a>,
    /// The minimum alpha that counts as opaque.
    pub opaque_threshold: f32,
    /// Collects the deferred samples, which can be sorted only after all opaque samples are known.
    pub translucent: Option<&'a mut Vec<TranslucentSamples>>,
}

impl<S: Simd, const N: usize> AlphaTestTarget<'_, S, N> {
    /// Rasterizes the entry at `entry_index`.
    #[simd]
    #[inline(never)]
    pub fn rasterize_entry(
        &mut self,
        simd: S,
        bins: &TileBins,
        entry_index: usize,
        origin: [i32; 2],
    ) {
        let (pass, entry) = (self.tie_breaker.pass, &self.tie_breaker.entries[entry_index]);
        let triangles = TriangleSetup::new(simd, pass, bins, entry, entry_index, origin);
        let (draw_call, packet) = pass.resolve_entry(entry);
        rasterize(&triangles, &mut (self, AlphaEvaluator::new(simd, draw_call, packet, origin)));
    }
}

impl<S: Simd, const N: usize> RasterTarget<S, N>
    for (&mut AlphaTestTarget<'_, S, N>, AlphaEvaluator<'_, S>)
{
    #[inline(always)]
    fn write_samples(
        &mut self,
        block: usize,
        triangles: &TriangleSetup<S, N>,
        lane: usize,
        covered: [Mask<S>; N],
    ) {
        let (alpha_test, simd, id) =
            (&mut *self.0, triangles.ids.simd, triangles.ids[lane % LANES]);
        let (new, tolerance) =
            (triangles.evaluate_block(lane, block), broadcast_lane(&triangles.tolerance, lane));
        let mut sample_block = alpha_test.visibility.read_block(simd, block);
        let passed = new.test_depth(&sample_block, &covered, tolerance, alpha_test.tie_breaker);
        if !has_any_sample(&passed) {
            return;
        }
        let alpha = self.1.evaluate(simd, id as usize % LANES, block);
        let (mut opaque_mask, is_blended) =
            self.1.classify_samples::<N>(alpha, block, alpha_test.opaque_threshold);
        let mut translucent_mask = passed;
        for (opaque_mask, translucent_mask) in opaque_mask.iter_mut().zip(&mut translucent_mask) {
            *opaque_mask &= *translucent_mask;
            *translucent_mask &= is_blended;
        }
        let translucent_mask = pack_masks(&translucent_mask);
        sample_block.merge(&new, &opaque_mask);
        alpha_test.visibility.write_block(block, sample_block);
        if let Some(translucent) = alpha_test.translucent.as_mut().filter(|_| translucent_mask != 0)
        {
            let (plane, tolerance) = (triangles.get_plane(lane), tolerance[0]);
            translucent.push(TranslucentSamples {
                block,
                id,
                plane,
                tolerance,
                covered: translucent_mask,
            });
        }
    }
}
