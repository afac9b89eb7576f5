//! Uniform blocks: groups of values that are constant over many pixels.

use crate::V3;

/// A fixed sequence of `f32`s that a backend converts to its own scalar type.
///
/// The CPU broadcasts each value to its lanes. The GPU packs them into a buffer and reads them back
/// in the same order, so the layout is defined only once.
pub trait Uniforms {
    /// The same structure with scalar type `F`.
    type Of<F>;

    /// Applies `convert_scalar` to each value, in declaration order.
    fn convert<F>(&self, convert_scalar: &mut impl FnMut(f32) -> F) -> Self::Of<F>;
}

impl Uniforms for f32 {
    type Of<F> = F;

    #[inline(always)]
    fn convert<F>(&self, convert_scalar: &mut impl FnMut(f32) -> F) -> F {
        convert_scalar(*self)
    }
}

impl Uniforms for V3<f32> {
    type Of<F> = V3<F>;

    #[inline(always)]
    fn convert<F>(&self, convert_scalar: &mut impl FnMut(f32) -> F) -> V3<F> {
        V3 { x: convert_scalar(self.x), y: convert_scalar(self.y), z: convert_scalar(self.z) }
    }
}

/// Declares a struct of `F`s and `V3<F>`s, with its [`Uniforms`] implementation.
macro_rules! uniforms {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $name<F> {
            $($(#[$field_doc])* pub $field: $kind,)*
        }

        impl $crate::Uniforms for $name<f32> {
            type Of<F> = $name<F>;

            #[inline(always)]
            fn convert<F>(&self, convert_scalar: &mut impl FnMut(f32) -> F) -> $name<F> {
                $name { $($field: $crate::Uniforms::convert(&self.$field, convert_scalar),)* }
            }
        }
    };
}
pub(crate) use uniforms;
