//! Stubs that replace `x86.rs` on other architectures, which use the portable fallbacks.

use fearless_simd::prelude::*;

use super::{F, U};

#[inline(always)]
pub fn permute<S: Simd>(_: F<S>, _: U<S>) -> Option<F<S>> {
    None
}

#[inline(always)]
pub fn estimate_inverse_sqrt<S: Simd>(_: F<S>) -> Option<F<S>> {
    None
}

#[inline(always)]
pub fn has_permute<S: Simd>(_: S) -> bool {
    false
}

#[inline(always)]
pub fn has_wide_permute<S: Simd>(_: S) -> bool {
    false
}

#[inline(always)]
pub fn permute_wide<S: Simd>(_: &[U<S>; 4], _: U<S>) -> Option<U<S>> {
    None
}

#[inline(always)]
pub fn prefetch<S: Simd, T>(_: S, _: *const T) {}
