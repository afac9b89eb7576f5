//! Environment lighting and tone mapping.

use std::{fmt, sync::Arc};

use glam::DQuat;
use serde::{Deserialize, Serialize};

/// An infinitely distant environment for image-based lighting.
#[derive(Clone, Debug)]
pub struct Environment {
    /// The environment map. `None` selects the built-in studio environment.
    pub panorama: Option<Arc<Panorama>>,
    /// The radiance multiplier.
    pub strength: f32,
    /// The environment's rotation, applied before its +Y is aligned with the scene's up axis.
    pub rotation: DQuat,
}

impl Default for Environment {
    fn default() -> Self {
        Self { panorama: None, strength: 1.0, rotation: DQuat::IDENTITY }
    }
}

/// An equirectangular map of linear radiance. The top row is +Y, the center is −Z, and +X is a
/// quarter of the width to the right of the center.
#[derive(Clone, PartialEq)]
pub struct Panorama {
    width: usize,
    pixels: Vec<[f32; 3]>,
}

impl Panorama {
    /// Creates a panorama from rows of `width` pixels, top row first. Negative and NaN values
    /// become 0.
    ///
    /// # Panics
    /// If `pixels` is empty, or its length is not a multiple of `width`.
    pub fn new(width: usize, mut pixels: Vec<[f32; 3]>) -> Self {
        assert!(
            !pixels.is_empty() && pixels.len().is_multiple_of(width),
            "pixel count must be a nonzero multiple of `width`"
        );
        for value in pixels.as_flattened_mut() {
            *value = if *value > 0.0 { value.min(1e9) } else { 0.0 };
        }
        Self { width, pixels }
    }

    /// Returns the width and height in pixels.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.pixels.len() / self.width]
    }

    /// Returns the RGB pixels in row-major order.
    pub fn pixels(&self) -> &[[f32; 3]] {
        &self.pixels
    }
}

impl fmt::Debug for Panorama {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Panorama({:?})", self.size())
    }
}

/// The tone mapping operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum ToneMapping {
    /// Clamp each channel
    None,
    /// Khronos PBR Neutral: preserves colors and compresses highlights toward white
    Neutral,
}
