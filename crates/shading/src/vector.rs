//! A generic three-component vector.

use std::ops::{Add, Mul, Neg, Sub};

use crate::real::{EPSILON, Real};

/// A vector or RGB color with [`Real`] components.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct V3<F> {
    /// X, or red.
    pub x: F,
    /// Y, or green.
    pub y: F,
    /// Z, or blue.
    pub z: F,
}

impl<F: Copy> V3<F> {
    /// Creates a vector from its components.
    #[inline(always)]
    pub fn new(x: F, y: F, z: F) -> Self {
        Self { x, y, z }
    }

    /// Creates a vector with all components set to `value`.
    #[inline(always)]
    pub fn splat(value: F) -> Self {
        Self::new(value, value, value)
    }

    /// Returns `[x, y, z]`.
    #[inline(always)]
    pub fn to_array(self) -> [F; 3] {
        [self.x, self.y, self.z]
    }
}

impl<F: Real> V3<F> {
    /// The dot product.
    #[inline(always)]
    pub fn dot(self, other: Self) -> F {
        self.x.mul_add(other.x, self.y.mul_add(other.y, self.z * other.z))
    }

    /// The dot product, plus `addend`.
    #[inline(always)]
    pub fn dot_add(self, other: Self, addend: F) -> F {
        self.x.mul_add(other.x, self.y.mul_add(other.y, self.z.mul_add(other.z, addend)))
    }

    /// The cross product.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self::new(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )
    }

    /// Multiplies each component by `factor`.
    #[inline(always)]
    pub fn scale(self, factor: F) -> Self {
        self * Self::splat(factor)
    }

    /// Component-wise `self × factor + addend`.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::new(
            self.x.mul_add(factor.x, addend.x),
            self.y.mul_add(factor.y, addend.y),
            self.z.mul_add(factor.z, addend.z),
        )
    }

    /// `self × factor + addend`.
    #[inline(always)]
    pub fn scale_add(self, factor: F, addend: Self) -> Self {
        self.mul_add(Self::splat(factor), addend)
    }

    /// Interpolates linearly from `self` at `t = 0` to `other` at `t = 1`.
    #[inline(always)]
    pub fn mix(self, other: Self, t: F) -> Self {
        (other - self).scale_add(t, self)
    }

    /// The maximum component.
    #[inline(always)]
    pub fn max_element(self) -> F {
        self.x.max(self.y).max(self.z)
    }

    /// The squared length plus a small epsilon, so that it is safe as a divisor.
    #[inline(always)]
    pub fn length_squared(self) -> F {
        self.dot_add(self, self.x.constant(EPSILON))
    }

    /// Scales the vector to unit length. A zero vector stays zero.
    #[inline(always)]
    pub fn normalize(self) -> Self {
        self.scale(self.length_squared().inverse_sqrt())
    }

    /// Clamps each component to `[0, 1]`.
    #[inline(always)]
    pub fn saturate(self) -> Self {
        Self::new(self.x.saturate(), self.y.saturate(), self.z.saturate())
    }
}

macro_rules! impl_componentwise_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<F: Real> $operator for V3<F> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::new(self.x.$method(other.x), self.y.$method(other.y), self.z.$method(other.z))
            }
        }
    )*};
}
impl_componentwise_operators!(Add add, Sub sub, Mul mul);

impl<F: Real> Neg for V3<F> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.x, -self.y, -self.z)
    }
}

impl From<glam::Vec3> for V3<f32> {
    fn from(v: glam::Vec3) -> Self {
        Self::new(v.x, v.y, v.z)
    }
}

impl From<glam::DVec3> for V3<f32> {
    fn from(v: glam::DVec3) -> Self {
        v.as_vec3().into()
    }
}

impl From<V3<f32>> for glam::Vec3 {
    fn from(v: V3<f32>) -> Self {
        Self::new(v.x, v.y, v.z)
    }
}
