//! Per-sample depths and IDs of a block, and the depth test.

use fearless_simd::prelude::*;

use super::{DepthTieBreaker, INVALID_ID};
use crate::simd::{F, Mask, U, fast_min};

/// The depth and triangle ID at each sample of a 4×4 block.
#[derive(Clone, Copy)]
pub struct SampleBlock<S: Simd, const N: usize> {
    pub depths: [F<S>; N],
    pub ids: [U<S>; N],
}

impl<S: Simd, const N: usize> SampleBlock<S, N> {
    #[inline(always)]
    pub fn empty(simd: S) -> Self {
        Self { depths: [F::splat(simd, -1.0); N], ids: [U::splat(simd, INVALID_ID); N] }
    }

    /// Copies the samples selected by `masks` from `other`.
    #[inline(always)]
    pub fn merge(&mut self, other: &Self, masks: &[Mask<S>; N]) {
        for (sample, mask) in masks.iter().enumerate() {
            self.depths[sample] = mask.select(other.depths[sample], self.depths[sample]);
            self.ids[sample] = mask.select(other.ids[sample], self.ids[sample]);
        }
    }

    /// Whether `self` is behind `other` by more than `tolerance` at all `covered` samples.
    #[inline(always)]
    pub fn is_behind(&self, other: &Self, covered: &[Mask<S>; N], tolerance: F<S>) -> bool {
        let mut min_gap = tolerance + tolerance;
        for (sample, covered) in covered.iter().enumerate() {
            min_gap = covered
                .select(fast_min(min_gap, other.depths[sample] - self.depths[sample]), min_gap);
        }
        min_gap.simd_gt(tolerance).all_true()
    }

    /// Returns the `covered` samples at which `self` is in front of `other`. `self` must hold a
    /// single triangle.
    #[inline(always)]
    pub fn test_depth(
        &self,
        other: &Self,
        covered: &[Mask<S>; N],
        tolerance: F<S>,
        tie_breaker: &DepthTieBreaker,
    ) -> [Mask<S>; N] {
        let simd = tolerance.simd;
        // With coverage folded into the differences, no mask stays live across the rare branch.
        let mut differences = [F::splat(simd, f32::NEG_INFINITY); N];
        for (sample, difference) in differences.iter_mut().enumerate() {
            *difference =
                covered[sample].select(self.depths[sample] - other.depths[sample], *difference);
        }
        let mut min_difference = differences[0].abs();
        for difference in &differences[1..] {
            min_difference = fast_min(min_difference, difference.abs());
        }
        if min_difference.simd_le(tolerance).any_true() {
            differences =
                tie_breaker.break_ties(simd, self.ids[0][0], other.ids, differences, tolerance[0]);
        }
        let mut passed = *covered;
        for (passed, difference) in passed.iter_mut().zip(&differences) {
            *passed = difference.simd_gt(0.0);
        }
        passed
    }
}
