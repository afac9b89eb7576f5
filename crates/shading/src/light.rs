//! Punctual lights: attenuation, Blinn and Phong reflection, and light accumulation.

use inei_scene::SpecularModel;

use crate::{
    V3,
    real::{EPSILON, Real},
    uniforms::uniforms,
};

/// Selects the formula for a light's direction and attenuation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LightType {
    /// A directional light, without attenuation.
    Directional,
    /// A point light with distance attenuation.
    Point,
    /// A spot light with a `falloff` of 1.
    Spot,
    /// A spot light with a `falloff` of 2, as in glTF.
    SquaredSpot,
    /// A spot light with any other `falloff`, or a point or spot light with a range.
    GeneralSpot,
}

uniforms! {
    /// Uniforms of one light.
    LightUniforms {
        /// The position of a point or spot light.
        position: V3<F>,
        /// The unit vector opposite to the direction of a directional or spot light.
        backward: V3<F>,
        /// The diffuse color.
        color: V3<F>,
        /// The specular color.
        specular: V3<F>,
        /// The constant, linear and quadratic attenuation coefficients.
        attenuation: V3<F>,
        /// The cosine of half the outer angle.
        cos_outer_angle: F,
        /// The reciprocal of the difference between the inner and outer cosines.
        cone_scale: F,
        /// The exponent of the angular falloff between the inner and outer cones.
        falloff: F,
        /// `1 / range²`, or 0 for an unlimited range.
        inverse_range_squared: F,
        /// Overrides the material's specular exponent, unless negative.
        shininess: F,
        /// The fraction of the light that a full shadow removes.
        shadow_strength: F,
    }
}

/// The direction and attenuation of a light at a shading point.
#[derive(Clone, Copy, Debug)]
pub struct LightSample<F> {
    /// The unit vector toward the light.
    pub direction: V3<F>,
    /// The product of distance and angular attenuation.
    pub attenuation: F,
}

/// Evaluates a light's direction and attenuation at `position`, without shadows.
#[inline(always)]
pub fn sample_light<F: Real>(
    light_type: LightType,
    light: &LightUniforms<F>,
    position: V3<F>,
) -> LightSample<F> {
    let one = position.x.constant(1.0);
    if light_type == LightType::Directional {
        return LightSample { direction: light.backward, attenuation: one };
    }
    let offset = light.position - position;
    let distance_squared = offset.length_squared();
    let inverse_distance = distance_squared.inverse_sqrt();
    let direction = offset.scale(inverse_distance);
    let V3 { x: constant, y: linear, z: quadratic } = light.attenuation;
    let attenuation_divisor = quadratic
        .mul_add(distance_squared, linear.mul_add(distance_squared * inverse_distance, constant));
    let cone_offset = offset.dot(light.backward).mul_add(inverse_distance, -light.cos_outer_angle);
    let cone_weight = (cone_offset * light.cone_scale).saturate();
    let angular_attenuation = match light_type {
        LightType::Directional | LightType::Point => one,
        LightType::Spot => cone_weight,
        LightType::SquaredSpot => cone_weight * cone_weight,
        LightType::GeneralSpot => {
            let range_fraction_squared = distance_squared * light.inverse_range_squared;
            let range_window =
                (-range_fraction_squared).mul_add(range_fraction_squared, one).clamp_min(0.0);
            cone_weight.clamp_min(EPSILON).pow(light.falloff).zero_unless_positive(cone_weight)
                * range_window
        }
    };
    LightSample {
        direction,
        attenuation: angular_attenuation / attenuation_divisor.clamp_min(EPSILON),
    }
}

/// One light's diffuse and specular factors at a shading point.
#[derive(Clone, Copy, Debug)]
pub struct LobeWeights<F> {
    /// Multiplies the light's diffuse color.
    pub diffuse: F,
    /// Multiplies the light's specular color.
    pub specular: F,
}

/// Evaluates the Lambertian and the Blinn or Phong term for unit vectors `normal` and
/// `view_direction`. The specular weight is 0 if `specular_model` is `None`.
#[inline(always)]
pub fn evaluate_blinn_phong_lobes<F: Real>(
    specular_model: Option<SpecularModel>,
    light: &LightUniforms<F>,
    light_sample: LightSample<F>,
    normal: V3<F>,
    view_direction: V3<F>,
    shininess: F,
) -> LobeWeights<F> {
    let zero = shininess.constant(0.0);
    let diffuse = normal.dot(light_sample.direction).max(zero) * light_sample.attenuation;
    let Some(specular_model) = specular_model else {
        return LobeWeights { diffuse, specular: zero };
    };
    let specular_term = SpecularTerm::new(specular_model, light_sample, normal, view_direction);
    LobeWeights { diffuse, specular: specular_term.evaluate(light.resolve_shininess(shininess)) }
}

impl<F: Real> LightUniforms<F> {
    /// Returns the light's specular exponent if it has one, and otherwise the material's
    /// `shininess`.
    #[inline(always)]
    pub fn resolve_shininess(&self, shininess: F) -> F {
        F::select(self.shininess.less_than(shininess.constant(0.0)), shininess, self.shininess)
    }
}

/// A specular term before exponentiation, which is the expensive step.
#[derive(Clone, Copy, Debug)]
pub struct SpecularTerm<F> {
    /// `n·h` for Blinn or `r·v` for Phong; 1 at the peak of the highlight.
    pub cosine: F,
    /// The light's attenuation, or 0 where the surface faces away from it.
    pub strength: F,
}

impl<F: Real> SpecularTerm<F> {
    /// `normal` and `view_direction` must be unit vectors.
    #[inline(always)]
    pub fn new(
        specular_model: SpecularModel,
        light_sample: LightSample<F>,
        normal: V3<F>,
        view_direction: V3<F>,
    ) -> Self {
        let n_dot_l = normal.dot(light_sample.direction);
        let cosine = match specular_model {
            SpecularModel::Blinn => {
                let half_vector = light_sample.direction + view_direction;
                normal.dot(half_vector) * half_vector.length_squared().inverse_sqrt()
            }
            SpecularModel::Phong => {
                view_direction.dot(normal.scale_add(n_dot_l * 2.0, -light_sample.direction))
            }
        };
        let cosine = cosine.clamp_min(EPSILON).min(cosine.constant(1.0));
        Self { cosine, strength: light_sample.attenuation.zero_unless_positive(n_dot_l) }
    }

    /// Returns the specular weight, `cosine^shininess × strength`.
    #[inline(always)]
    pub fn evaluate(self, shininess: F) -> F {
        self.cosine.pow(shininess) * self.strength
    }
}

impl<F: Real> LobeWeights<F> {
    /// Gouraud shading: interpolates three per-vertex weights. `u` and `v` are the barycentric
    /// coordinates of the second and third vertices.
    #[inline(always)]
    pub fn interpolate([a, b, c]: [Self; 3], u: F, v: F) -> Self {
        let diffuse = (b.diffuse - a.diffuse).mul_add(u, a.diffuse);
        let specular = (b.specular - a.specular).mul_add(u, a.specular);
        // Clamp, because the pixel center may lie outside the triangle.
        Self {
            diffuse: (c.diffuse - a.diffuse).mul_add(v, diffuse).clamp_min(0.0),
            specular: (c.specular - a.specular).mul_add(v, specular).clamp_min(0.0),
        }
    }

    /// Multiplies both weights by `factor`.
    #[inline(always)]
    pub fn scale(self, factor: F) -> Self {
        Self { diffuse: self.diffuse * factor, specular: self.specular * factor }
    }
}

/// Running totals of the light at a shading point.
#[derive(Clone, Copy, Debug)]
pub struct AccumulatedLight<F> {
    /// Diffuse light, to be multiplied by the surface's diffuse color.
    pub diffuse: V3<F>,
    /// Specular light, to be multiplied by the surface's specular color.
    pub specular: V3<F>,
}

impl<F: Real> AccumulatedLight<F> {
    /// Adds one light's contribution, tinted by `cookie_color` if it projects a texture.
    #[inline(always)]
    pub fn add_light(
        self,
        light: &LightUniforms<F>,
        weights: LobeWeights<F>,
        cookie_color: Option<V3<F>>,
    ) -> Self {
        let (color, specular) = match cookie_color {
            Some(cookie_color) => (light.color * cookie_color, light.specular * cookie_color),
            None => (light.color, light.specular),
        };
        Self {
            diffuse: color.scale_add(weights.diffuse, self.diffuse),
            specular: specular.scale_add(weights.specular, self.specular),
        }
    }
}
