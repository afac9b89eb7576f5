//! A surface's alpha, and the alpha test.
//!
//! A threshold on filtered alpha erodes thin shapes as they get smaller, until a fence vanishes.
//! So the smaller mip levels of an alpha-tested texture hold the fraction of its texels that pass,
//! and that fraction of a pixel's samples is drawn (alpha to coverage).

use crate::{MaterialUniforms, Real};

/// The minimum alpha at which a surface counts as opaque in shadow maps and AOVs.
pub const OPAQUE_THRESHOLD: f32 = 0.5;

/// The period of the dither pattern in pixels. Tiles of this size can use local coordinates.
pub const DITHER_PERIOD: usize = 64;

/// A fragment's alpha or, if its material has a cutoff, the fraction of it that passes the test.
///
/// `texel` is the texture's alpha at mip level `lod`, or 1.
#[inline(always)]
pub fn evaluate_alpha<F: Real>(
    material: &MaterialUniforms<F>,
    vertex_alpha: F,
    texel: F,
    lod: F,
) -> F {
    let (zero, one) = (texel.constant(0.0), texel.constant(1.0));
    let factor = material.opacity * vertex_alpha.saturate();
    // The weight of the levels that hold coverage. At 0 the ramp below is a step at the cutoff.
    let coverage_weight = lod.saturate();
    let excess = texel - material.alpha_cutoff / factor.clamp_min(1e-6) * (one - coverage_weight);
    let coverage = ((excess + 1e-7) / coverage_weight.clamp_min(1e-7)).saturate();
    let coverage = F::select(factor.less_than(material.alpha_cutoff), zero, coverage);
    F::select(zero.less_than(material.alpha_cutoff), coverage, factor * texel)
}

/// Returns `alpha` reduced by transmission. `texel` is the transmission map's red channel, or 1.
#[inline(always)]
pub fn apply_transmission<F: Real>(material: &MaterialUniforms<F>, alpha: F, texel: F) -> F {
    alpha * (-(material.transmission * texel) + 1.0)
}

/// How many of the `sample_count` samples of a `pixel` a fragment covers.
///
/// The rounding is dithered with the R2 sequence, so the mean fraction is `coverage`.
#[inline(always)]
pub fn count_covered_samples<F: Real>(coverage: F, pixel: [F; 2], sample_count: F) -> F {
    let phase = wrap_pixel(pixel[0]) * 0.754_877_7 + wrap_pixel(pixel[1]) * 0.569_840_3;
    // Away from 0 and 1, so that rounding in a texture filter neither drops nor adds a sample.
    let dither = (phase - phase.floor()) * 0.98 + 0.01;
    coverage.mul_add(sample_count, dither).floor()
}

#[inline(always)]
fn wrap_pixel<F: Real>(coordinate: F) -> F {
    let period = DITHER_PERIOD as f32;
    (coordinate - (coordinate * period.recip()).floor() * period).floor()
}

/// 1 where `alpha` is at least [`OPAQUE_THRESHOLD`], else 0.
#[inline(always)]
pub fn binarize_alpha<F: Real>(alpha: F) -> F {
    F::select(
        alpha.less_than(alpha.constant(OPAQUE_THRESHOLD)),
        alpha.constant(0.0),
        alpha.constant(1.0),
    )
}
