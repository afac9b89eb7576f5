//! Image-based lighting lookups.
//!
//! The environment map is a vertical stack of octahedral maps, prefiltered for increasing
//! roughness. Their border texels lie on the octahedron's edges, so bilinear filtering is seamless.

use crate::{AccumulatedLight, FrameUniforms, Real, V3, real::EPSILON};

/// The number of prefiltered levels. The last one holds the diffuse irradiance.
pub const ENVIRONMENT_LEVEL_COUNT: usize = 5;
/// The minimum resolution of a level, in texel intervals per side. Each level has half the
/// resolution of the previous one, down to this.
pub const MIN_ENVIRONMENT_RESOLUTION: usize = 16;

const LAST_LEVEL: f32 = (ENVIRONMENT_LEVEL_COUNT - 1) as f32;

/// The roughness that `level` is prefiltered for. Levels are denser at low roughness.
pub fn compute_level_roughness(level: usize) -> f32 {
    1.0 - (1.0 - level as f32 / LAST_LEVEL).sqrt()
}

/// Maps a world-space direction to octahedral coordinates in `[0, 1]`.
#[inline(always)]
fn encode_octahedral<F: Real>(frame: &FrameUniforms<F>, direction: V3<F>) -> [F; 2] {
    let (x, y) = (frame.environment_x.dot(direction), frame.environment_y.dot(direction));
    let z = frame.environment_x.cross(frame.environment_y).dot(direction);
    let zero = x.constant(0.0);
    let scale = x.constant(0.5) / (x.abs() + y.abs() + z.abs()).clamp_min(EPSILON);
    let fold_offset = (-y).max(zero);
    let x = x + F::select(x.less_than(zero), -fold_offset, fold_offset);
    let z = z + F::select(z.less_than(zero), -fold_offset, fold_offset);
    [(x * scale + 0.5).saturate(), (z * scale + 0.5).saturate()]
}

#[inline(always)]
fn compute_level_coords<F: Real>(frame: &FrameUniforms<F>, [u, v]: [F; 2], level: F) -> [F; 2] {
    let base_resolution = frame.environment_resolution;
    let resolution = (base_resolution * level.constant(0.5).pow(level))
        .clamp_min(MIN_ENVIRONMENT_RESOLUTION as f32);
    [u * resolution, v.mul_add(resolution, level * (base_resolution + 1.0))]
}

/// Texel coordinates of the diffuse irradiance for `normal`, relative to the center of the first
/// texel.
#[inline(always)]
pub fn compute_irradiance_coords<F: Real>(frame: &FrameUniforms<F>, normal: V3<F>) -> [F; 2] {
    compute_level_coords(frame, encode_octahedral(frame, normal), normal.x.constant(LAST_LEVEL))
}

/// Texel coordinates of the prefiltered specular radiance in two adjacent levels, each as `(column,
/// row, weight)`.
#[inline(always)]
pub fn compute_prefiltered_coords<F: Real>(
    frame: &FrameUniforms<F>,
    normal: V3<F>,
    view_direction: V3<F>,
    roughness: F,
) -> [V3<F>; 2] {
    // The dominant direction of a rough lobe shifts from the reflection vector toward the normal.
    let alpha = roughness * roughness;
    let direction = normal
        .scale_add(normal.dot(view_direction) * 2.0, -view_direction)
        .mix(normal, alpha * alpha);
    let level = roughness * (-roughness + 2.0) * LAST_LEVEL;
    let (uv, lower_level) =
        (encode_octahedral(frame, direction), level.floor().min(level.constant(LAST_LEVEL - 1.0)));
    let ([x0, y0], [x1, y1]) = (
        compute_level_coords(frame, uv, lower_level),
        compute_level_coords(frame, uv, lower_level + 1.0),
    );
    [V3::new(x0, y0, lower_level - level + 1.0), V3::new(x1, y1, level - lower_level)]
}

impl<F: Real> AccumulatedLight<F> {
    /// Adds the `irradiance` sampled at [`compute_irradiance_coords`], scaled by
    /// `ambient_occlusion`.
    #[inline(always)]
    pub fn add_diffuse_ibl(
        self,
        frame: &FrameUniforms<F>,
        irradiance: V3<F>,
        ambient_occlusion: F,
    ) -> Self {
        Self {
            diffuse: irradiance
                .scale_add(ambient_occlusion * frame.environment_strength, self.diffuse),
            ..self
        }
    }

    /// Adds the specular reflection of the constant ambient light and of the `radiance` sampled at
    /// [`compute_prefiltered_coords`].
    #[inline(always)]
    pub fn add_specular_ibl(
        self,
        frame: &FrameUniforms<F>,
        radiance: V3<F>,
        specular_albedo: V3<F>,
        ambient_occlusion: F,
    ) -> Self {
        let radiance = radiance.scale_add(frame.environment_strength, frame.ambient);
        Self {
            specular: (radiance * specular_albedo).scale_add(ambient_occlusion, self.specular),
            ..self
        }
    }
}
