//! A request to load one model, and its result.

use std::path::PathBuf;

use inei_scene::{ColorSpace, Model};

use crate::report::ReportBuilder;

/// All parameters that affect a loaded model. Also the model cache key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ModelRequest {
    pub path: PathBuf,
    pub root: Option<PathBuf>,
    pub entry: Option<String>,
    /// `None` selects the format's default.
    pub color_space: Option<ColorSpace>,
    /// The angle in degrees as `f32` bits, so that it can be hashed.
    pub crease_angle: Option<u32>,
    /// Whether to skip the textures of fully transparent materials.
    pub skip_invisible_textures: bool,
}

#[derive(Debug)]
pub(crate) struct LoadedModel {
    pub model: Model,
    pub color_space: ColorSpace,
    pub report: ReportBuilder,
}
