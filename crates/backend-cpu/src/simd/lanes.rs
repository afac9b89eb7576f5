//! The SIMD scalar type that the shading formulas run on.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;
use inei_shading::{Real, Uniforms, V3};

use super::{F, I, Mask, ROUNDING_BIAS, fast_max, fast_min, x86};

/// One `f32` for each of 16 fragments.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(pub F<S>);

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(F::splat(simd, value))
    }

    #[inline(always)]
    pub fn splat3(simd: S, value: impl Into<V3<f32>>) -> V3<Self> {
        Self::splat_uniforms(simd, &value.into())
    }

    /// Broadcasts each value of a uniform block to all lanes.
    #[inline(always)]
    pub fn splat_uniforms<T: Uniforms>(simd: S, uniforms: &T) -> T::Of<Self> {
        #[inline(always)]
        fn convert<T: Uniforms, F>(
            uniforms: &T,
            mut convert_scalar: impl FnMut(f32) -> F,
        ) -> T::Of<F> {
            uniforms.convert(&mut convert_scalar)
        }
        convert(
            uniforms,
            #[inline(always)]
            |value| Self::splat(simd, value),
        )
    }

    #[inline(always)]
    pub fn any_positive(self) -> bool {
        self.0.simd_gt(0.0).any_true()
    }

    /// The lanes in which `self^exponent` may exceed e⁻¹⁰, using the bound xⁿ ≤ exp(n(x − 1)).
    #[inline(always)]
    pub fn is_pow_significant(self, exponent: Self) -> Mask<S> {
        self.0.mul_sub(exponent.0, exponent.0).simd_ge(-10.0)
    }

    /// The base-2 logarithm of positive normal numbers, with a relative error of 1e-5.
    #[inline(always)]
    pub fn log2(self) -> Self {
        // Split off the power of 2 that leaves a mantissa between √½ and √2.
        let bits = self.0.bitcast::<I<S>>();
        let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
        let mantissa_minus_one = (bits - (exponent << 23)).bitcast::<F<S>>() - 1.0;
        let coefficients =
            [-0.211_537_67, 0.319_831_24, -0.365_855_47, 0.479_670_87, -0.721_223_5, 1.442_703];
        Self(
            evaluate_polynomial(mantissa_minus_one, coefficients)
                .mul_add(mantissa_minus_one, exponent.to_float::<F<S>>()),
        )
    }

    /// `2^self` for `self <= 0`, with a relative error of 3e-6.
    #[inline(always)]
    fn exp2(self) -> Self {
        // The lower bound keeps later products from becoming denormal, which is slow.
        let power = self.clamp_min(-40.0).0;
        let rounded = power + ROUNDING_BIAS;
        let coefficients = [0.009_582_856, 0.055_906_468, 0.240_240_99, 0.693_124_2, 1.0];
        let mantissa = evaluate_polynomial(power - (rounded - ROUNDING_BIAS), coefficients);
        Self((mantissa.bitcast::<I<S>>() + (rounded.bitcast::<I<S>>() << 23)).bitcast())
    }
}

/// Evaluates a polynomial with `coefficients` from the highest power. Horner's rule in x² halves
/// the dependency chain.
#[inline(always)]
fn evaluate_polynomial<S: Simd, const N: usize>(x: F<S>, coefficients: [f32; N]) -> F<S> {
    let (square, (first, pairs)) = (x * x, coefficients.split_at(2 - N % 2));
    let mut sum = match *first {
        [high, low] => x.mul_add(high, low),
        _ => F::splat(x.simd, first[0]),
    };
    for &[high, low] in pairs.as_chunks().0 {
        sum = sum.mul_add(square, x.mul_add(high, low));
    }
    sum
}

impl<S: Simd> Real for Lanes<S> {
    type Mask = Mask<S>;

    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self::splat(self.0.simd, value)
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.0.mul_add(factor.0, addend.0))
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(fast_min(self.0, other.0))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(fast_max(self.0, other.0))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    fn floor(self) -> Self {
        Self(self.0.floor())
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    #[inline(always)]
    fn inverse_sqrt(self) -> Self {
        match x86::estimate_inverse_sqrt(self.0) {
            // One step of Newton's method gives nearly full precision.
            Some(estimate) => Self((self.0 * estimate).mul_add(estimate * -0.5, 1.5) * estimate),
            None => Self(self.0.sqrt().recip()),
        }
    }

    #[inline(always)]
    fn pow(self, exponent: Self) -> Self {
        // Early exit for most of a surface, which is outside the highlight.
        if !self.is_pow_significant(exponent).any_true() {
            return self.constant(0.0);
        }
        (self.log2() * exponent).exp2()
    }

    #[inline(always)]
    fn less_than(self, other: Self) -> Mask<S> {
        self.0.simd_lt(other.0)
    }

    #[inline(always)]
    fn select(mask: Mask<S>, if_true: Self, if_false: Self) -> Self {
        Self(mask.select(if_true.0, if_false.0))
    }
}

macro_rules! impl_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd> $operator for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }

        impl<S: Simd> $operator<f32> for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                Self(self.0.$method(other))
            }
        }
    )*};
}
impl_operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{SimdLevel, with_simd};

    #[test]
    fn pow_error_is_within_documented_tolerance() {
        for simd_level in SimdLevel::available() {
            for exponent in [0.0, 0.3, 1.0, 2.0, 50.0, 1000.0] {
                for step in 1..=2000 {
                    let base = step as f32 / 2000.0;
                    let actual = with_simd!(simd_level, simd => {
                        Lanes::splat(simd, base).pow(Lanes::splat(simd, exponent)).0[0]
                    });
                    let error = (actual - base.powf(exponent)).abs();
                    assert!(error < 1e-4, "{base}^{exponent} is {actual} on {simd_level:?}");
                }
            }
        }
    }
}
