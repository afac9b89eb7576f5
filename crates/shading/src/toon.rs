//! MMD-compatible toon shading.

use inei_scene::SphereMode;

use crate::{
    AccumulatedLight, FrameUniforms, LightUniforms, LobeWeights, MaterialUniforms, Real,
    SurfaceColors, V3,
};

/// Toon ramp coordinates: V is 0 (top) where `normal` faces the light, and 1 where it faces away.
#[inline(always)]
pub fn compute_ramp_uv<F: Real>(normal: V3<F>, light_direction: V3<F>) -> [F; 2] {
    [normal.x.constant(0.0), normal.dot(light_direction) * -0.5 + 0.5]
}

impl<F: Real> LobeWeights<F> {
    /// Sets the diffuse weight to 1. The ramp replaces the cosine term, so that weight only carries
    /// shadow visibility.
    #[inline(always)]
    pub fn to_toon_weights(self) -> Self {
        Self { diffuse: self.diffuse.constant(1.0), ..self }
    }
}

impl<F: Real> AccumulatedLight<F> {
    /// Adds one light's contribution to a toon surface. Shadows blend toward `toon_shadow_color`
    /// instead of black.
    #[inline(always)]
    pub fn add_toon_light(
        self,
        material: &MaterialUniforms<F>,
        light: &LightUniforms<F>,
        (weights, cookie_color): (LobeWeights<F>, V3<F>),
        ramp_color: V3<F>,
        attenuation: F,
    ) -> Self {
        let tint = cookie_color * material.light_gain;
        let toon_color = material.toon_shadow_color.mix(ramp_color, weights.diffuse);
        Self {
            diffuse: (light.color * tint * toon_color).scale_add(attenuation, self.diffuse),
            specular: (light.specular * tint).scale_add(weights.specular, self.specular),
        }
    }
}

/// Sphere map coordinates for a unit `normal`, with the origin at the top left.
#[inline(always)]
pub fn compute_sphere_map_uv<F: Real>(frame: &FrameUniforms<F>, normal: V3<F>) -> [F; 2] {
    let up = frame.camera_backward.cross(frame.camera_right);
    [frame.camera_right.dot(normal) * 0.5 + 0.5, up.dot(normal) * -0.5 + 0.5]
}

impl<F: Real> SurfaceColors<F> {
    /// Combines a sphere map's `texel` with the diffuse color according to `mode`.
    #[inline(always)]
    pub fn with_sphere_map(self, mode: SphereMode, texel: V3<F>) -> Self {
        let diffuse = match mode {
            SphereMode::Multiply | SphereMode::SecondTexture => self.diffuse * texel,
            SphereMode::Add => self.diffuse + texel,
        };
        Self { diffuse, ..self }
    }
}
