//! The scalar abstraction that shading code is generic over.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// A scalar, a SIMD vector or a shader expression.
///
/// There is no branching: both alternatives are evaluated, and [`select`](Self::select) chooses
/// one.
pub trait Real:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Add<f32, Output = Self>
    + Mul<f32, Output = Self>
{
    /// The result of a comparison.
    type Mask: Copy;

    /// Creates a constant of the same type as `self`, which supplies the SIMD token.
    fn constant(self, value: f32) -> Self;
    /// `self × factor + addend`, fused or not.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// The minimum of `self` and `other`.
    fn min(self, other: Self) -> Self;
    /// The maximum of `self` and `other`.
    fn max(self, other: Self) -> Self;
    /// The absolute value.
    fn abs(self) -> Self;
    /// The largest integer that is at most `self`.
    fn floor(self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The reciprocal square root, for `self > 0`.
    fn inverse_sqrt(self) -> Self;
    /// `self` to the power `exponent`, for `0 < self ≤ 1` and `exponent ≥ 0`, to within 1e-4.
    fn pow(self, exponent: Self) -> Self;
    /// Whether `self < other`.
    fn less_than(self, other: Self) -> Self::Mask;
    /// Returns `if_true` where `mask` is set, and `if_false` elsewhere.
    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self;

    /// Clamps to at least `min_value`.
    #[inline(always)]
    fn clamp_min(self, min_value: f32) -> Self {
        self.max(self.constant(min_value))
    }

    /// Clamps to `[0, 1]`.
    #[inline(always)]
    fn saturate(self) -> Self {
        self.clamp_min(0.0).min(self.constant(1.0))
    }

    /// Returns `self` where `condition > 0`, and 0 elsewhere.
    #[inline(always)]
    fn zero_unless_positive(self, condition: Self) -> Self {
        let zero = self.constant(0.0);
        Self::select(zero.less_than(condition), self, zero)
    }
}

/// Keeps divisors and logarithm arguments nonzero. Its square root is still far from underflow.
pub(crate) const EPSILON: f32 = 1e-30;

impl Real for f32 {
    type Mask = bool;

    fn constant(self, value: f32) -> Self {
        value
    }
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }
    fn min(self, other: Self) -> Self {
        f32::min(self, other)
    }
    fn max(self, other: Self) -> Self {
        f32::max(self, other)
    }
    fn abs(self) -> Self {
        f32::abs(self)
    }
    fn floor(self) -> Self {
        f32::floor(self)
    }
    fn sqrt(self) -> Self {
        f32::sqrt(self)
    }
    fn inverse_sqrt(self) -> Self {
        f32::sqrt(self).recip()
    }
    fn pow(self, exponent: Self) -> Self {
        self.powf(exponent)
    }
    fn less_than(self, other: Self) -> bool {
        self < other
    }
    fn select(mask: bool, if_true: Self, if_false: Self) -> Self {
        if mask { if_true } else { if_false }
    }
}
