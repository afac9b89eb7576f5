//! Masks of a block's samples.

use fearless_simd::prelude::*;

use crate::simd::{LANES, Mask};

/// A mask with one bit set for each sample of a block, at `sample_count` samples per pixel.
pub const fn full_sample_mask(sample_count: usize) -> u64 {
    u64::MAX >> (64 - sample_count * LANES)
}

/// Packs the masks into 16 bits each.
#[inline(always)]
pub fn pack_masks<S: Simd, const N: usize>(masks: &[Mask<S>; N]) -> u64 {
    let mut bits = 0;
    for (sample, mask) in masks.iter().enumerate() {
        bits |= mask.to_bitmask() << (sample * LANES);
    }
    bits
}

/// The inverse of [`pack_masks`].
#[inline(always)]
pub fn unpack_masks<S: Simd, const N: usize>(simd: S, bits: u64) -> [Mask<S>; N] {
    let mut masks = [Mask::splat(simd, false); N];
    for (sample, mask) in masks.iter_mut().enumerate() {
        *mask = Mask::from_bitmask(simd, bits >> (sample * LANES) & full_sample_mask(1));
    }
    masks
}

#[inline(always)]
pub fn has_any_sample<S: Simd, const N: usize>(masks: &[Mask<S>; N]) -> bool {
    let mut combined = masks[0];
    for &mask in &masks[1..] {
        combined |= mask;
    }
    combined.any_true()
}
