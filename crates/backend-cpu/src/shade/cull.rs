//! Culls lights and shadow maps against a batch's bounding box.

use fearless_simd::prelude::*;
use glam::Vec3;
use inei_prepare::PreparedLight;
use inei_shading::{Real, V3};

use super::batch::{FragmentBatch, column};
use crate::{
    sampling::BatchBounds,
    simd::{F, LANES, Lanes},
};

impl<S: Simd> FragmentBatch<S> {
    #[inline(always)]
    pub fn compute_bounds(&self) -> BatchBounds {
        let mut lane_min = self.load3(column::POSITION, 0).to_array();
        let mut lane_max = lane_min;
        for vector_index in self.vector_range() {
            let position = self.load3(column::POSITION, vector_index).to_array();
            for axis in 0..3 {
                lane_min[axis] = lane_min[axis].min(position[axis]);
                lane_max[axis] = lane_max[axis].max(position[axis]);
            }
        }
        let mut bounds = BatchBounds { min: Vec3::ZERO, max: Vec3::ZERO };
        for axis in 0..3 {
            bounds.min[axis] = lane_min[axis].0.reduce_min();
            bounds.max[axis] = lane_max[axis].0.reduce_max();
        }
        bounds
    }
}

/// The cones of up to 16 lights, one per lane.
pub struct LightCones {
    /// The apex, the reversed axis, and the cosine and sine of the half-angle.
    parameters: [[f32; LANES]; 8],
    /// One bit per light. `spot_mask` has the bits of those with a cone to test.
    pub light_mask: u64,
    pub spot_mask: u64,
}

impl LightCones {
    pub fn new(lights: &[PreparedLight]) -> Self {
        let mut cones =
            Self { parameters: [[0.0; _]; _], light_mask: (1 << lights.len()) - 1, spot_mask: 0 };
        for (lane, PreparedLight { uniforms, .. }) in lights.iter().enumerate() {
            let (apex, axis, cosine) =
                (uniforms.position, uniforms.backward, uniforms.cos_outer_angle);
            let sine = (1.0 - cosine * cosine).sqrt();
            let parameters = [apex.x, apex.y, apex.z, axis.x, axis.y, axis.z, cosine, sine];
            cones
                .parameters
                .iter_mut()
                .zip(parameters)
                .for_each(|(lanes, value)| lanes[lane] = value);
            cones.spot_mask |= u64::from(cosine >= 0.0) << lane;
        }
        cones
    }

    /// Returns the mask of lights that may intersect the box's bounding sphere.
    #[inline(always)]
    pub fn cull_lights<S: Simd>(&self, simd: S, BatchBounds { min, max }: BatchBounds) -> u64 {
        let mut parameters = [Lanes::splat(simd, 0.0); 8];
        for (vector, lanes) in parameters.iter_mut().zip(&self.parameters) {
            vector.0 = F::load_array_ref(simd, lanes);
        }
        let [x, y, z, axis_x, axis_y, axis_z, cosine, sine] = parameters;
        let offset = V3::new(x, y, z) - Lanes::splat3(simd, min.midpoint(max));
        let axis = V3::new(axis_x, axis_y, axis_z);
        let (axial_distance, radial_distance) =
            (offset.dot(axis), offset.cross(axis).length_squared().sqrt());
        let outside =
            (radial_distance * cosine - axial_distance * sine).0.simd_gt(min.distance(max) / 2.0);
        self.light_mask & !(self.spot_mask & outside.to_bitmask())
    }
}
