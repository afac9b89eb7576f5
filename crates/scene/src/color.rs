//! Color spaces and color parsing.

use std::{fmt, str::FromStr};

use glam::{Vec3, Vec4};
use serde::{Deserialize, Deserializer, Serialize, de};

/// The working color space for lighting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ColorSpace {
    /// sRGB input is decoded, lighting is linear, and the output is sRGB-encoded.
    #[default]
    Linear,
    /// No conversion, as in classic WebGL programs and MMD.
    Display,
}

impl ColorSpace {
    /// Converts an sRGB color to this color space.
    pub fn decode(self, srgb: Vec3) -> Vec3 {
        match self {
            Self::Linear => srgb.map(decode_srgb),
            Self::Display => srgb,
        }
    }

    /// Converts a color in this color space to sRGB.
    pub fn encode(self, color: Vec3) -> Vec3 {
        match self {
            Self::Linear => color.map(encode_srgb),
            Self::Display => color,
        }
    }
}

/// Converts one sRGB channel to linear (IEC 61966-2-1).
pub fn decode_srgb(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// The inverse of [`decode_srgb`].
pub fn encode_srgb(value: f32) -> f32 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

/// A color from a scene file or an option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Color {
    /// `[r, g, b]`, already in the scene's color space.
    Rgb(Vec3),
    /// A CSS color string: sRGB with alpha.
    Css(Vec4),
}

impl Color {
    /// Returns the RGB components in `space`.
    pub fn rgb(self, space: ColorSpace) -> Vec3 {
        self.rgba(space).truncate()
    }

    /// Returns the RGB components in `space`, with straight alpha.
    pub fn rgba(self, space: ColorSpace) -> Vec4 {
        match self {
            Self::Rgb(rgb) => rgb.extend(1.0),
            Self::Css(srgba) => space.decode(srgba.truncate()).extend(srgba.w),
        }
    }
}

impl FromStr for Color {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        csscolorparser::parse(text)
            .ok()
            .map(|color| Vec4::from(color.to_array()))
            .filter(|srgba| srgba.is_finite())
            .map(|srgba| Self::Css(srgba.clamp(Vec4::ZERO, Vec4::ONE)))
            .ok_or_else(|| {
                format!(
                    "{text:?} is not a CSS colour such as \"#ff8800\", \"teal\" or \"transparent\""
                )
            })
    }
}

impl<'de> Deserialize<'de> for Color {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ColorVisitor)
    }
}

struct ColorVisitor;

impl<'de> de::Visitor<'de> for ColorVisitor {
    type Value = Color;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a colour: [r, g, b], or a CSS string such as \"#ff8800\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Color, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, seq: A) -> Result<Color, A::Error> {
        match Vec::<f32>::deserialize(de::value::SeqAccessDeserializer::new(seq))?[..] {
            [r, g, b] if [r, g, b].iter().all(|c| c.is_finite() && *c >= 0.0) => {
                Ok(Color::Rgb(Vec3::new(r, g, b)))
            }
            _ => Err(de::Error::custom("a colour is three numbers, none below 0: [r, g, b]")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn css_colors_are_srgb_and_rgb_arrays_are_not_converted() {
        let gray: Color = "#bcbcbc".parse().unwrap();
        assert!((gray.rgb(ColorSpace::Linear).x - 0.503).abs() < 1e-3);
        assert!((gray.rgb(ColorSpace::Display).x - 188.0 / 255.0).abs() < 1e-6);
        assert_eq!(Color::Rgb(Vec3::splat(0.5)).rgb(ColorSpace::Linear).x, 0.5);
        assert_eq!("transparent".parse::<Color>().unwrap().rgba(ColorSpace::Linear).w, 0.0);
    }
}
