//! The glTF metallic-roughness BRDF: a Lambertian diffuse lobe and a GGX specular lobe.
//!
//! A light's color is the radiance reflected by a white Lambertian surface facing it, so every term
//! here is π times the usual one.

use crate::{
    AccumulatedLight, LightSample, LightUniforms, LobeWeights, MaterialUniforms, Real,
    SurfaceColors, V3,
};

/// Lower bound on GGX alpha. On a perfect mirror, a point light's highlight would have zero area
/// and unbounded radiance.
const MIN_GGX_ALPHA: f32 = 0.004;

/// BRDF inputs for one shading point and view direction.
#[derive(Clone, Copy, Debug)]
pub struct PixelParams<F> {
    /// Specular reflectance at normal incidence.
    pub f0: V3<F>,
    /// The reflectance at grazing angles (F90).
    pub grazing: F,
    /// Perceptual roughness, from 0 (mirror) to 1.
    pub roughness: F,
    /// Directional albedo of the GGX specular lobe (split-sum term with multiple scattering), per
    /// RGB channel.
    pub specular_albedo: V3<F>,
    /// The fraction of incident energy left for the diffuse lobe.
    pub diffuse_weight: F,
}

impl<F: Real> PixelParams<F> {
    /// `texel` is that of the metallic-roughness map, and `specular_alpha` the alpha of the specular
    /// map, or 1. `normal` and `eye` are unit vectors.
    #[inline(always)]
    pub fn new(
        material: &MaterialUniforms<F>,
        colors: SurfaceColors<F>,
        (texel, specular_alpha): (V3<F>, F),
        normal: V3<F>,
        view_direction: V3<F>,
    ) -> Self {
        let strength = material.roughness_map_strength;
        let roughness = material.roughness * texel.y.mul_add(strength, -strength + 1.0);
        let metallic = material.metallic * texel.z;
        // KHR_materials_specular: the strength scales a non-metal's F90 as well as its F0.
        let dielectric_grazing = material.grazing_reflectance * specular_alpha;
        let grazing = (-dielectric_grazing + 1.0).mul_add(metallic, dielectric_grazing);
        let f0 = colors.specular.mix(colors.diffuse, metallic).saturate();
        let specular_albedo =
            compute_specular_albedo(f0, grazing, roughness, normal.dot(view_direction).saturate());
        Self {
            f0,
            grazing,
            roughness,
            specular_albedo,
            diffuse_weight: (-metallic + 1.0) * (-specular_albedo.max_element() + 1.0),
        }
    }

    /// Returns the colors that multiply the accumulated light: diffuse is scaled by
    /// `diffuse_weight`, and specular is 1 because Fresnel is applied per light.
    #[inline(always)]
    pub fn apply_to_colors(self, colors: SurfaceColors<F>) -> SurfaceColors<F> {
        let specular = V3::splat(self.diffuse_weight.constant(1.0));
        SurfaceColors { diffuse: colors.diffuse.scale(self.diffuse_weight), specular, ..colors }
    }
}

/// Directional albedo of the specular lobe. Single scattering is a fit to the integral of
/// [`evaluate_pbr_lobes`], an upper bound where that matters. Multiple scattering follows
/// Fdez-Agüera (2019), so a white metal loses no energy.
#[inline(always)]
fn compute_specular_albedo<F: Real>(f0: V3<F>, grazing: F, roughness: F, n_dot_v: F) -> V3<F> {
    let (alpha, one_minus_cosine) = (roughness * roughness, -n_dot_v + 1.0);
    let denominator = alpha.mul_add(
        one_minus_cosine * one_minus_cosine * one_minus_cosine * 12.1 + alpha * 75.0,
        alpha.constant(1.0),
    );
    let bias = (alpha * one_minus_cosine * one_minus_cosine * 2.3
        + compute_schlick_weight(n_dot_v))
        / denominator;
    let energy_loss = alpha * 0.55;
    let single_scattering = f0.scale_add(-energy_loss - bias + 1.0, V3::splat(bias * grazing));
    let average_fresnel = f0.mix(V3::splat(grazing), energy_loss.constant(1.0 / 21.0));
    let multiple_scattering_divisor =
        average_fresnel.scale_add(-energy_loss, V3::splat(energy_loss.constant(1.0)));
    V3::new(
        single_scattering.x / multiple_scattering_divisor.x,
        single_scattering.y / multiple_scattering_divisor.y,
        single_scattering.z / multiple_scattering_divisor.z,
    )
}

/// The Fresnel interpolation weight `(1 - cosine)^5` (Schlick, 1994).
#[inline(always)]
fn compute_schlick_weight<F: Real>(cosine: F) -> F {
    let one_minus_cosine = -cosine + 1.0;
    let squared = one_minus_cosine * one_minus_cosine;
    squared * squared * one_minus_cosine
}

/// Evaluates the Lambertian lobe and the GGX lobe (Walter et al., 2007) with height-correlated
/// masking (Heitz, 2014), without the Fresnel term.
#[inline(always)]
pub fn evaluate_pbr_lobes<F: Real>(
    material: &MaterialUniforms<F>,
    roughness: F,
    light_sample: LightSample<F>,
    normal: V3<F>,
    view_direction: V3<F>,
) -> LobeWeights<F> {
    let alpha =
        roughness.mul_add(roughness, material.ggx_alpha_bias).clamp_min(MIN_GGX_ALPHA).saturate();
    let alpha2 = alpha * alpha;
    let (n_dot_l, n_dot_v) = (
        normal.dot(light_sample.direction).clamp_min(0.0),
        normal.dot(view_direction).clamp_min(1e-3),
    );
    let half_vector = light_sample.direction + view_direction;
    // Computing sin² from a cross product avoids the cancellation of 1 − cos² at the peak.
    let sin2_theta_h =
        (normal.cross(half_vector).length_squared() / half_vector.length_squared()).saturate();
    let ggx_denominator = (-alpha2 + 1.0).mul_add(sin2_theta_h, alpha2);
    let visibility_denominator = n_dot_l
        * (n_dot_v * n_dot_v).mul_add(-alpha2 + 1.0, alpha2).sqrt()
        + n_dot_v * (n_dot_l * n_dot_l).mul_add(-alpha2 + 1.0, alpha2).sqrt();
    let diffuse = n_dot_l * light_sample.attenuation;
    LobeWeights {
        diffuse,
        specular: diffuse * alpha2 * 0.5
            / (ggx_denominator * ggx_denominator * visibility_denominator),
    }
}

impl<F: Real> AccumulatedLight<F> {
    /// Adds one light's contribution to a PBR surface. `light_direction` points toward the light.
    #[inline(always)]
    pub fn add_pbr_light(
        self,
        material: &MaterialUniforms<F>,
        light: &LightUniforms<F>,
        (weights, cookie_color): (LobeWeights<F>, V3<F>),
        finish: &PixelParams<F>,
        [light_direction, view_direction]: [V3<F>; 2],
    ) -> Self {
        let fresnel_weight = compute_schlick_weight(
            (light_direction.dot(view_direction) * 0.5 + 0.5).saturate().sqrt(),
        );
        let fresnel = finish.f0.mix(V3::splat(finish.grazing), fresnel_weight);
        let tint = cookie_color * material.light_gain;
        // Energy reflected specularly at grazing angles does not reach the diffuse lobe.
        let diffuse = weights.diffuse * (-(fresnel_weight * finish.grazing) + 1.0);
        Self {
            diffuse: (light.color * tint).scale_add(diffuse, self.diffuse),
            specular: (light.specular * tint * fresnel).scale_add(weights.specular, self.specular),
        }
    }
}

/// Converts an occlusion texture's `texel` to an ambient occlusion factor (1 is unoccluded).
#[inline(always)]
pub fn decode_occlusion_texel<F: Real>(material: &MaterialUniforms<F>, texel: V3<F>) -> F {
    material.occlusion_strength.mul_add(texel.x + -1.0, texel.x.constant(1.0))
}

#[cfg(test)]
mod tests {
    use std::f32::consts::{PI, TAU};

    use glam::Vec3;

    use super::*;

    /// Directional albedo of a white surface, integrated over a uniform hemisphere of lights.
    fn integrate_albedo(metallic: f32, roughness: f32, n_dot_v: f32) -> f32 {
        let white = V3::splat(1.0);
        let material = MaterialUniforms {
            metallic,
            roughness,
            grazing_reflectance: 1.0,
            light_gain: white,
            ..Default::default()
        };
        let light = LightUniforms { color: white, specular: white, ..Default::default() };
        let colors =
            SurfaceColors { diffuse: white, specular: V3::splat(0.04), emissive: V3::default() };
        let view_direction = V3::new((1.0 - n_dot_v * n_dot_v).sqrt(), 0.0, n_dot_v);
        let pixel_params =
            PixelParams::new(&material, colors, (white, 1.0), Vec3::Z.into(), view_direction);
        let (theta_count, phi_count) = (300, 400);
        let mut total = 0.0;
        for (theta_index, phi_index) in (0..theta_count)
            .flat_map(|theta_index| (0..phi_count).map(move |phi_index| (theta_index, phi_index)))
        {
            let (sine, z) = ((theta_index as f32 + 0.5) / theta_count as f32 * PI / 2.0).sin_cos();
            let (y, x) = ((phi_index as f32 + 0.5) / phi_count as f32 * TAU).sin_cos();
            let light_direction = V3::new(x * sine, y * sine, z);
            let light_sample = LightSample {
                direction: light_direction,
                attenuation: sine * PI / (theta_count * phi_count) as f32,
            };
            let weights = evaluate_pbr_lobes(
                &material,
                roughness,
                light_sample,
                Vec3::Z.into(),
                view_direction,
            );
            let accumulated_light =
                AccumulatedLight { diffuse: V3::default(), specular: V3::default() };
            let accumulated_light = accumulated_light.add_pbr_light(
                &material,
                &light,
                (weights, white),
                &pixel_params,
                [light_direction, view_direction],
            );
            total += f64::from(
                accumulated_light.diffuse.x * pixel_params.diffuse_weight
                    + accumulated_light.specular.x,
            );
        }
        total as f32
    }

    #[test]
    fn brdf_conserves_energy_in_white_furnace_test() {
        for metallic in [0.0, 0.5, 1.0] {
            for roughness in [0.2, 0.35, 0.5, 0.65, 0.8, 1.0] {
                for n_dot_v in [0.1, 0.3, 0.6, 1.0] {
                    let albedo = integrate_albedo(metallic, roughness, n_dot_v);
                    assert!(
                        (0.3..1.005).contains(&albedo),
                        "{metallic} {roughness} {n_dot_v}: {albedo}"
                    );
                }
            }
        }
        assert!(
            integrate_albedo(1.0, 0.2, 1.0) > 0.99,
            "expected albedo > 0.99 for smooth white metal"
        );
    }
}
