//! Converts a scene into a [`PreparedFrame`]: the backend-independent data for one frame, computed
//! once.
//!
//! A prepared frame's *world* space is render space: scene space translated so that the camera is
//! at the origin, and scaled so that the farthest geometry is at a distance of about 1. The
//! transform is computed in `f64`, so `f32` suffices afterward for any scene scale and position.

mod backdrop;
mod cache;
mod clipping;
mod draw;
mod environment;
mod framing;
mod light;
mod lighting;
mod lines_and_points;
mod mips;
mod outline;
mod pose;
mod preparer;
mod render_space;
mod shadow;
mod shadow_budget;
mod studio;
mod textures;
mod view;

pub use cache::Cache;
pub use clipping::clip_polygon;
pub use draw::{Draw, DrawKind, resolve_shading};
pub use environment::EnvironmentMap;
pub use framing::{Angles, fit_camera};
pub use light::{LightCookie, PreparedLight};
pub use mips::{MipChain, MipLevel, TextureEncoding};
pub use preparer::FramePreparer;
pub use shadow::ShadowMap;
pub use studio::{DensityVolume, OcclusionVolumes};
pub use textures::{MaterialTextures, TextureBinding};
pub use view::View;

use std::{fmt, str::FromStr, sync::Arc};

use glam::Vec4;
use inei_scene::Camera;
use inei_shading::FrameUniforms;

use crate::render_space::RenderSpace;

/// The number of coverage samples per pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Samples {
    /// One sample, at the pixel center.
    One = 1,
    /// The standard 4× MSAA pattern.
    #[default]
    Four = 4,
}

impl FromStr for Samples {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "1" => Ok(Self::One),
            "4" => Ok(Self::Four),
            _ => Err("expected 1 or 4"),
        }
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as u8).fmt(f)
    }
}

/// The quantity that a frame's pixels show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// Shaded color.
    Color,
    /// The depth of the nearest opaque surface.
    Depth,
    /// The normal of the nearest opaque surface.
    Normals,
}

/// The camera, size, time and output of a frame to render.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrameDescriptor {
    /// Width in pixels.
    pub width: u32,
    /// Height in pixels.
    pub height: u32,
    /// Samples per pixel.
    pub samples: Samples,
    /// The camera to render from. The scene's own camera is ignored.
    pub camera: Camera,
    /// Animation time in seconds.
    pub time: f64,
    /// The quantity to render.
    pub output: Output,
    /// Whether the backend's depth has uniform precision, which requires more distant near planes.
    pub low_depth_precision: bool,
    /// Whether the studio lights are fixed in world space instead of following the camera.
    pub fixed_studio: bool,
}

/// One frame, ready to rasterize.
#[derive(Clone, Debug)]
pub struct PreparedFrame {
    /// The camera projection and viewport size.
    pub view: View,
    /// Samples per pixel.
    pub samples: Samples,
    /// The quantity to render.
    pub output: Output,
    /// At equal depth, front faces are on top of back faces, and then later draws on top of
    /// earlier ones. The ground is under all.
    pub draws: Vec<Draw>,
    /// The lights, in scene order.
    pub lights: Vec<PreparedLight>,
    /// Frames from one preparer with equal generations have identical shadow maps.
    pub shadow_generation: u64,
    /// The prefiltered environment map, if any draw uses image-based lighting.
    pub environment: Option<Arc<EnvironmentMap>>,
    /// The length of one render-space unit, in scene units.
    pub scene_unit_scale: f64,
    /// The per-frame uniforms.
    pub uniforms: FrameUniforms<f32>,
    /// The studio's ambient occlusion volumes.
    pub occlusion: Option<Arc<OcclusionVolumes>>,
    /// The background color as RGBA with premultiplied alpha.
    pub background: Vec4,
    /// Whether colors are linear and need sRGB encoding on output.
    pub is_linear: bool,
}
