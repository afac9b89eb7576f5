//! The value types of the render options, and their parsers.

use std::{fmt, str::FromStr};

/// Parses a finite floating-point option value.
pub fn finite(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .ok_or("expected a number, such as 22.5")
}

/// A positive multiplier on the radiance that reaches the camera.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exposure(pub f32);

impl FromStr for Exposure {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let factor = finite(text).ok().filter(|factor| (1e-9..=1e9).contains(factor));
        factor.map(|factor| Self(factor as f32)).ok_or("expected a factor above 0, such as 1.5")
    }
}

/// A rendering backend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// Software rendering on all cores, without a driver or display
    #[default]
    Cpu,
    /// A GPU, through Vulkan, Metal, Direct3D 12 or OpenGL
    #[cfg(feature = "gpu")]
    Gpu,
    /// A graphics card if there is a real one and it can draw the frame, else the CPU
    Auto,
}

impl Backend {
    /// Resolves `Auto` to the GPU if `has_hardware_gpu()`, and to the CPU otherwise. Other values
    /// are returned unchanged without calling it, so that `Cpu` loads no graphics driver.
    pub fn resolve(self, has_hardware_gpu: impl FnOnce() -> bool) -> Self {
        match (self, self == Self::Auto && has_hardware_gpu()) {
            #[cfg(feature = "gpu")]
            (Self::Auto, true) => Self::Gpu,
            (Self::Auto, _) => Self::Cpu,
            (explicit_backend, _) => explicit_backend,
        }
    }
}

/// The quantity to render: shaded color or a debug view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Show {
    /// Shaded color.
    #[default]
    Color,
    /// Depth along the camera axis: white is nearest, and black is the background.
    Depth,
    /// World-space normals, with XYZ mapped to RGB.
    Normals,
    /// The shadow map of a light, numbered from 1. `None` selects the first shadow-casting light.
    ShadowMap(Option<usize>),
}

impl FromStr for Show {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let light = text.strip_prefix("shadow-map:").and_then(|light| light.parse().ok());
        match text {
            "color" | "colour" => Ok(Self::Color),
            "depth" => Ok(Self::Depth),
            "normals" => Ok(Self::Normals),
            "shadow-map" => Ok(Self::ShadowMap(None)),
            _ if light > Some(0) => Ok(Self::ShadowMap(light)),
            _ => Err("expected color, depth, normals, shadow-map, or shadow-map:N for light N, counted from 1".into()),
        }
    }
}

impl fmt::Display for Show {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Color => f.write_str("color"),
            Self::Depth => f.write_str("depth"),
            Self::Normals => f.write_str("normals"),
            Self::ShadowMap(None) => f.write_str("shadow-map"),
            Self::ShadowMap(Some(light)) => write!(f, "shadow-map:{light}"),
        }
    }
}
