//! Surfaces at equal depth: a front face is on top of a back face, and otherwise the later one is.
//!
//! - Opaque surfaces are shaded in order, biased toward the camera, so all that tie with the depth
//!   prepass pass the depth test. Front faces set the stencil, and back faces fail where it is set.
//! - Transparent surfaces that tie share a peeled layer, which draws its back faces first.
//! - Between the two kinds [`DepthBias`] decides. After shading, opaque surfaces that touch
//!   transparent ones write their depth again, with the bias of their priority.

use wgpu::{CompareFunction, StencilFaceState, StencilOperation, StencilState};

/// A bias toward the camera, in multiples of the tolerance within which depths count as equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DepthBias(u8);

impl DepthBias {
    pub const NONE: Self = Self(0);
    /// Passes at a tie with the depth prepass.
    pub const OVER_PREPASS: Self = Self(1);
    pub const TRANSPARENT_BACK: Self = Self::OVER_PREPASS;
    pub const OVER_TRANSPARENT_BACK: Self = Self(2);
    pub const TRANSPARENT_FRONT: Self = Self(3);
    pub const OVER_TRANSPARENT_FRONT: Self = Self(4);

    pub fn to_state(self, low_depth_precision: bool) -> wgpu::DepthBiasState {
        wgpu::DepthBiasState {
            constant: i32::from(self.0) * if low_depth_precision { 4 } else { 16 },
            slope_scale: f32::from(self.0) / 128.0,
            clamp: 0.0,
        }
    }
}

/// Rejects back faces where the stencil is set. If `is_writable`, front faces set it.
pub fn create_stencil_state(is_writable: bool) -> StencilState {
    let pass_op =
        if is_writable { StencilOperation::IncrementClamp } else { StencilOperation::Keep };
    StencilState {
        front: StencilFaceState { pass_op, ..StencilFaceState::IGNORE },
        // The reference value is the default, 0.
        back: StencilFaceState { compare: CompareFunction::Equal, ..StencilFaceState::IGNORE },
        read_mask: 0xff,
        write_mask: if is_writable { 0xff } else { 0 },
    }
}
