//! Tone mapping operators.

use crate::{Real, V3};

/// Khronos PBR Neutral tone mapping from HDR to `[0, 1]`.
#[inline(always)]
pub(crate) fn tone_map_pbr_neutral<F: Real>(color: V3<F>) -> V3<F> {
    const COMPRESSION_START: f32 = 0.76;
    const HEADROOM: f32 = 1.0 - COMPRESSION_START;
    // Subtract the 4% Fresnel reflectance of dielectrics, with a toe that preserves black.
    let min_channel = color.x.min(color.y).min(color.z).min(color.x.constant(0.08));
    let color = color - V3::splat(min_channel * (min_channel * -6.25 + 1.0));
    let peak = color.max_element().clamp_min(COMPRESSION_START);
    let one = peak.constant(1.0);
    let compressed_peak =
        one - peak.constant(HEADROOM * HEADROOM) / (peak + (HEADROOM - COMPRESSION_START));
    let desaturation = one - one / ((peak - compressed_peak) * 0.15 + 1.0);
    color.scale(compressed_peak / peak).mix(V3::splat(compressed_peak), desaturation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neutral_tone_mapping_preserves_base_colors_and_desaturates_highlights() {
        let tone_map = |color: [f32; 3]| {
            glam::Vec3::from(tone_map_pbr_neutral(glam::Vec3::from(color).into()))
        };
        assert!(tone_map([0.54, 0.24, 0.14]).abs_diff_eq([0.5, 0.2, 0.1].into(), 1e-6));
        assert!(tone_map([1.04; 3]).abs_diff_eq([0.88; 3].into(), 1e-6));
        assert!(tone_map([1e4, 0.0, 0.0]).abs_diff_eq([1.0; 3].into(), 1e-3));
        assert_eq!(tone_map([0.0; 3]), glam::Vec3::ZERO);
    }
}
