//! x86 instructions that the portable vectors lack. Functions return `None` on levels without the
//! instruction.

use std::arch::x86_64::*;

use fearless_simd::{f32x8, kernel, prelude::*};

use super::{F, U};

#[inline(always)]
pub fn permute<S: Simd>(values: F<S>, indices: U<S>) -> Option<F<S>> {
    let simd = values.simd;
    if let Some(avx512) = simd.level().as_avx512() {
        return Some(permute_avx512(avx512, indices.into(), values.into()).simd_into(simd));
    }
    let avx2 = simd.level().as_avx2()?;
    let ((low, high), (first, second)) = (values.split(), indices.split());
    let (low, high) = (low.into(), high.into());
    let first = f32x8::simd_from(simd, permute_avx2(avx2, first.into(), low, high));
    Some(first.combine(permute_avx2(avx2, second.into(), low, high)))
}

#[inline(always)]
pub fn has_permute<S: Simd>(simd: S) -> bool {
    simd.level().as_avx2().is_some()
}

#[inline(always)]
pub fn has_wide_permute<S: Simd>(simd: S) -> bool {
    simd.level().as_avx512().is_some()
}

/// Indexes the concatenation of four vectors. Each index must be below 64.
#[inline(always)]
pub fn permute_wide<S: Simd>(values: &[U<S>; 4], indices: U<S>) -> Option<U<S>> {
    let (simd, [a, b, c, d]) = (indices.simd, *values);
    let values = [a.into(), b.into(), c.into(), d.into()];
    Some(permute_wide_avx512(simd.level().as_avx512()?, indices.into(), values).simd_into(simd))
}

/// Prefetches a cache line. `address` need not be valid, since it is not dereferenced.
#[inline(always)]
pub fn prefetch<S: Simd, T>(simd: S, address: *const T) {
    if let Some(sse2) = simd.level().as_sse2() {
        prefetch_line(sse2, address.cast());
    }
}

/// Estimates the reciprocal square root to at least 11 bits.
#[inline(always)]
pub fn estimate_inverse_sqrt<S: Simd>(value: F<S>) -> Option<F<S>> {
    let simd = value.simd;
    if let Some(avx512) = simd.level().as_avx512() {
        return Some(estimate_inverse_sqrt_avx512(avx512, value.into()).simd_into(simd));
    }
    let (avx2, (low, high)) = (simd.level().as_avx2()?, value.split());
    Some(
        f32x8::simd_from(simd, estimate_inverse_sqrt_avx2(avx2, low.into()))
            .combine(estimate_inverse_sqrt_avx2(avx2, high.into())),
    )
}

kernel!(
    #[inline(always)]
    fn permute_avx512(avx512: Avx512, indices: __m512i, values: __m512) -> __m512 {
        _mm512_permutexvar_ps(indices, values)
    }
);

kernel!(
    #[inline(always)]
    fn permute_wide_avx512(avx512: Avx512, indices: __m512i, values: [__m512i; 4]) -> __m512i {
        _mm512_mask_blend_epi32(
            _mm512_test_epi32_mask(indices, _mm512_set1_epi32(32)),
            _mm512_permutex2var_epi32(values[0], indices, values[1]),
            _mm512_permutex2var_epi32(values[2], indices, values[3]),
        )
    }
);

kernel!(
    #[inline(always)]
    fn prefetch_line(sse2: Sse2, address: *const i8) {
        _mm_prefetch::<_MM_HINT_T0>(address)
    }
);

kernel!(
    #[inline(always)]
    fn permute_avx2(avx2: Avx2, indices: __m256i, low: __m256, high: __m256) -> __m256 {
        _mm256_blendv_ps(
            _mm256_permutevar8x32_ps(low, indices),
            _mm256_permutevar8x32_ps(high, indices),
            _mm256_castsi256_ps(_mm256_slli_epi32::<28>(indices)),
        )
    }
);

kernel!(
    #[inline(always)]
    fn estimate_inverse_sqrt_avx512(avx512: Avx512, value: __m512) -> __m512 {
        _mm512_rsqrt14_ps(value)
    }
);

kernel!(
    #[inline(always)]
    fn estimate_inverse_sqrt_avx2(avx2: Avx2, value: __m256) -> __m256 {
        _mm256_rsqrt_ps(value)
    }
);
