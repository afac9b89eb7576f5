//! Light-space projection for shadow maps and light cookies, and shadow filtering.

use crate::{
    LightUniforms, V3,
    real::{EPSILON, Real},
    uniforms::uniforms,
};

uniforms! {
    /// The projection from world space to a light's map, as matrix rows. Each row is split into a
    /// linear part and a constant offset.
    LightProjectionUniforms {
        /// The linear part of the X row, in texels from the left.
        x: V3<F>,
        /// The offset of the X row.
        x_offset: F,
        /// The linear part of the Y row, in texels from the top.
        y: V3<F>,
        /// The offset of the Y row.
        y_offset: F,
        /// The linear part of the depth row (reversed Z: greater is nearer the light).
        z: V3<F>,
        /// The offset of the depth row.
        z_offset: F,
        /// The linear part of the homogeneous W row.
        w: V3<F>,
        /// The offset of the W row.
        w_offset: F,
        /// The world-space size of a texel at `w = 1`.
        texel_size: F,
        /// The maximum X at which the filter footprint stays inside the map.
        max_x: F,
        /// The maximum Y at which the filter footprint stays inside the map.
        max_y: F,
    }
}

/// Projects `position` to texel coordinates and depth.
#[inline(always)]
pub fn project_to_light_space<F: Real>(
    projection: &LightProjectionUniforms<F>,
    position: V3<F>,
) -> V3<F> {
    let w = projection.w.dot_add(position, projection.w_offset).clamp_min(EPSILON);
    let (x, y) = (
        projection.x.dot_add(position, projection.x_offset),
        projection.y.dot_add(position, projection.y_offset),
    );
    V3::new(x, y, projection.z.dot_add(position, projection.z_offset)).scale(w.constant(1.0) / w)
}

/// The radius of the filter footprint in texels: 1.5 along each axis.
const FILTER_RADIUS: f32 = 2.13;

/// Bias in texels that covers rounding error and the angle between adjacent faces.
const CONSTANT_BIAS: f32 = 0.35;

/// The maximum normal offset that [`compute_shadow_coords`] applies, in texels.
pub const MAX_NORMAL_BIAS: f32 = FILTER_RADIUS + CONSTANT_BIAS;

/// The depth assigned to points outside the map. No occluder is nearer, so they are lit.
pub const OUT_OF_BOUNDS_DEPTH: f32 = 1e30;

/// [`project_to_light_space`] with a normal-offset bias that prevents shadow acne.
///
/// Within `r` texels, a plane tilted by θ from the light deviates by `r·sin θ` along its normal, so
/// that is the offset. It is almost zero on surfaces facing the light, which avoids peter-panning.
/// All lengths are in texels, so the bias is independent of scene scale. `geometric_normal` is the
/// triangle's unit normal, flipped toward the camera.
#[inline(always)]
pub fn compute_shadow_coords<F: Real>(
    projection: &LightProjectionUniforms<F>,
    position: V3<F>,
    geometric_normal: V3<F>,
    light_direction: V3<F>,
) -> V3<F> {
    let texel_size = projection.w.dot_add(position, projection.w_offset) * projection.texel_size;
    // Texel spacing depends on the map's image plane, not on the light ray; they differ off axis.
    let (n_dot_l, n_dot_axis) =
        (geometric_normal.dot(light_direction), geometric_normal.dot(projection.w));
    let cosine = F::select(
        projection.w.dot(projection.w).less_than(texel_size.constant(0.5)),
        n_dot_l,
        n_dot_axis,
    );
    let sine = (-cosine).mul_add(cosine, texel_size.constant(1.0)).clamp_min(0.0).sqrt();
    let normal_bias = sine
        .mul_add(texel_size.constant(FILTER_RADIUS), texel_size.constant(CONSTANT_BIAS))
        * texel_size;
    let point =
        project_to_light_space(projection, geometric_normal.scale_add(normal_bias, position));
    let (x, y) = (
        point.x.clamp_min(1.0).min(projection.max_x),
        point.y.clamp_min(1.0).min(projection.max_y),
    );
    let is_out_of_bounds = x.constant(0.0).less_than((x - point.x).abs() + (y - point.y).abs());
    // Keep depth positive, so that points beyond the far plane are in front of empty texels (depth
    // 0).
    V3::new(
        x,
        y,
        F::select(is_out_of_bounds, x.constant(OUT_OF_BOUNDS_DEPTH), point.z.clamp_min(EPSILON)),
    )
}

/// 3×3 percentage-closer filter: returns the occluded fraction for a point at `depth`.
///
/// `fract_x` and `fract_y` are the position within the center texel, in `[0, 1]`. The kernel is a
/// box two texels wide.
#[inline(always)]
pub fn filter_pcf<F: Real>(texels: [[F; 3]; 3], fract_x: F, fract_y: F, depth: F) -> F {
    let rows = [
        filter_pcf_row(texels[0], fract_x, depth),
        filter_pcf_row(texels[1], fract_x, depth),
        filter_pcf_row(texels[2], fract_x, depth),
    ];
    (rows[2] - rows[0]).mul_add(fract_y, rows[0] + rows[1]) * 0.25
}

#[inline(always)]
fn filter_pcf_row<F: Real>([left, middle, right]: [F; 3], fract_x: F, depth: F) -> F {
    let (zero, one) = (depth.constant(0.0), depth.constant(1.0));
    F::select(depth.less_than(left), one - fract_x, zero)
        + F::select(depth.less_than(middle), one, zero)
        + F::select(depth.less_than(right), fract_x, zero)
}

/// The factor that scales a light, given its `occluded_fraction` and `shadow_strength`.
#[inline(always)]
pub fn compute_shadow_factor<F: Real>(light: &LightUniforms<F>, occluded_fraction: F) -> F {
    (-light.shadow_strength).mul_add(occluded_fraction, occluded_fraction.constant(1.0))
}

/// The index of the light's cube map face that contains a point: 0 to 5 for +X, −X, +Y, −Y, +Z and
/// −Z.
#[inline(always)]
pub fn select_cube_face<F: Real>(light_direction: V3<F>) -> F {
    let V3 { x, y, z } = light_direction;
    let one = x.constant(1.0);
    let x_or_y = F::select(
        x.abs().less_than(y.abs()),
        one.zero_unless_positive(y) + 2.0,
        one.zero_unless_positive(x),
    );
    F::select(x.abs().max(y.abs()).less_than(z.abs()), one.zero_unless_positive(z) + 4.0, x_or_y)
}
