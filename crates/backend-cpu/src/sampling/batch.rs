//! The size and bounding box of a batch of SIMD vectors.

use fearless_simd::prelude::*;
use glam::Vec3;
use inei_shading::V3;

use crate::simd::{F, Lanes, SetBits, lane_indices};

/// SIMD vectors per batch: enough to amortize light culling, and few enough to fit in L1.
pub const BATCH_VECTOR_COUNT: usize = 16;

/// Iterates over the indices of the bits set in `vector_mask`.
#[inline(always)]
pub fn iter_vector_indices(vector_mask: u64) -> impl Iterator<Item = usize> {
    SetBits(vector_mask).map(|vector_index| vector_index % BATCH_VECTOR_COUNT)
}

/// The bounding box of a batch's positions.
#[derive(Clone, Copy)]
pub struct BatchBounds {
    pub min: Vec3,
    pub max: Vec3,
}

impl BatchBounds {
    /// The eight corners of the box expanded by `margin`, repeated to fill 16 lanes.
    #[inline(always)]
    pub fn corners<S: Simd>(self, simd: S, margin: f32) -> V3<Lanes<S>> {
        let mut corners = [Lanes::splat(simd, 0.0); 3];
        for (axis, corners) in corners.iter_mut().enumerate() {
            let [min, max] = [self.min[axis] - margin, self.max[axis] + margin];
            let is_min = (lane_indices(simd) & (1 << axis)).simd_eq(0);
            corners.0 = is_min.select(F::splat(simd, min), F::splat(simd, max));
        }
        V3::new(corners[0], corners[1], corners[2])
    }
}
