//! Output stage: compositing, sRGB encoding and the debug views.

use crate::{FrameUniforms, Real, V3, real::EPSILON};

/// Composites `foreground` over `background`, both with premultiplied alpha, and returns the
/// encoded pixel with straight alpha. `is_background_opaque` skips the division by alpha.
#[inline(always)]
pub fn composite_pixel<F: Real>(
    foreground: (V3<F>, F),
    background: (V3<F>, F),
    is_background_opaque: bool,
    is_linear: bool,
) -> (V3<F>, F) {
    let one = foreground.1.constant(1.0);
    let transmittance = (one - foreground.1).clamp_min(0.0);
    let mut color = background.0.scale_add(transmittance, foreground.0);
    let alpha = if is_background_opaque {
        one
    } else {
        background.1.mul_add(transmittance, foreground.1).saturate()
    };
    if !is_background_opaque {
        color = color.scale(one / alpha.clamp_min(EPSILON));
    }
    (encode_color(color.saturate(), is_linear), alpha)
}

/// Encodes a color in `[0, 1]` as sRGB if `is_linear`; otherwise returns it unchanged.
#[inline(always)]
pub fn encode_color<F: Real>(color: V3<F>, is_linear: bool) -> V3<F> {
    let V3 { x, y, z } = color;
    if is_linear { V3::new(encode_srgb(x), encode_srgb(y), encode_srgb(z)) } else { color }
}

/// Applies the sRGB transfer function to one linear channel in `[0, 1]`.
///
/// Uses a minimax polynomial in the square root, with a maximum error of 0.09/255.
#[inline(always)]
fn encode_srgb<F: Real>(linear: F) -> F {
    const COEFFICIENTS: [f32; 5] =
        [-1.623_795_9, 2.031_732_3, -1.402_815_7, 1.517_967_6, -0.040_110_736];
    let root = linear.sqrt();
    let mut curve = linear.constant(0.517_345_8);
    for coefficient in COEFFICIENTS {
        curve = curve.mul_add(root, linear.constant(coefficient));
    }
    F::select(linear.less_than(linear.constant(0.003_130_8)), linear * 12.92, curve)
}

/// Maps `distance` to a gray level: 1 at `near` and 0.15 at `far`.
#[inline(always)]
pub fn depth_to_gray<F: Real>(distance: F, near: F, far: F) -> F {
    ((distance - near) / (far - near).clamp_min(EPSILON)).saturate() * -0.85 + 1.0
}

/// Applies [`depth_to_gray`] to the view-space depth of `position`.
#[inline(always)]
pub fn depth_to_color<F: Real>(frame: &FrameUniforms<F>, position: V3<F>) -> V3<F> {
    V3::splat(depth_to_gray(-frame.camera_backward.dot(position), frame.near, frame.far))
}

/// Maps the X, Y and Z of a unit normal from `[-1, 1]` to RGB in `[0, 1]`.
#[inline(always)]
pub fn normal_to_color<F: Real>(normal: V3<F>) -> V3<F> {
    let half = normal.x.constant(0.5);
    normal.scale_add(half, V3::splat(half)).saturate()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn srgb_round_trip_preserves_every_8_bit_value() {
        for level in 0..=255 {
            let encoded = encode_srgb(inei_scene::decode_srgb(level as f32 / 255.0)) * 255.0;
            assert!((encoded - level as f32).abs() < 0.1, "expected {level}, got {encoded}");
        }
    }
}
