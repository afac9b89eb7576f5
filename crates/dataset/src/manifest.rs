//! `transforms.json`: a model's cameras, and the inputs and settings that produced its files.

use std::{collections::BTreeMap, path::Path};

use inei::{Error, Layer, Size, glam::DMat4, scene::Camera};
use serde::{Deserialize, Serialize};

use crate::{layer_files, settings::Settings, source::Source};

/// The version of the directory layout and of `transforms.json`. Increment it when a reader of the
/// previous version would misinterpret the output.
///
/// Version 2 has paths relative to `transforms.json`, and the setting `ground`. A version 1
/// manifest is migrated when files are next written to its directory.
pub const FORMAT_VERSION: u64 = 2;

const GENERATOR_PREFIX: &str = "inei ";

/// The keys of NeRF, Instant-NGP and Nerfstudio, followed by inei's extensions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    format_version: u64,
    generator: String,
    camera_angle_x: f64,
    fl_x: f64,
    fl_y: f64,
    cx: f64,
    cy: f64,
    w: u32,
    h: u32,
    up: [f64; 3],
    pub source: Source,
    pub settings: Settings,
    pub frames: Vec<FrameEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FrameEntry {
    /// The file name of each layer, under a key such as `depth_file_path`.
    #[serde(flatten)]
    pub files: BTreeMap<String, String>,
    /// The row-major camera-to-world matrix. The camera looks along its −Z, with +Y up.
    transform_matrix: [[f64; 4]; 4],
}

/// The fields common to every format version.
#[derive(Deserialize)]
struct ManifestHeader {
    format_version: u64,
    generator: String,
}

impl Manifest {
    /// `cameras` must share one symmetric projection. `file_from_world` transforms them to the
    /// model file's axes.
    pub fn new(
        source: Source,
        settings: Settings,
        cameras: &[Camera],
        file_from_world: DMat4,
        size: Size,
        layers: &[Layer],
    ) -> Self {
        let (width, height) = (f64::from(size.width()), f64::from(size.height()));
        let focal_length = cameras.first().map_or(height, |camera| {
            height * camera.position.distance(camera.target) / camera.view_height()
        });
        let frames = cameras.iter().enumerate().map(|(view_index, camera)| FrameEntry {
            files: layers
                .iter()
                .map(|&l| {
                    (
                        layer_files::format_manifest_key(l),
                        layer_files::format_file_name(view_index, l),
                    )
                })
                .collect(),
            transform_matrix: (file_from_world * camera.view_from_world().inverse())
                .transpose()
                .to_cols_array_2d(),
        });
        Self {
            format_version: FORMAT_VERSION,
            generator: format!("{GENERATOR_PREFIX}{}", env!("CARGO_PKG_VERSION")),
            camera_angle_x: 2.0 * (width / 2.0 / focal_length).atan(),
            fl_x: focal_length,
            fl_y: focal_length,
            cx: width / 2.0,
            cy: height / 2.0,
            w: size.width(),
            h: size.height(),
            up: (file_from_world.y_axis.truncate() + 0.0).into(),
            source,
            settings,
            frames: frames.collect(),
        }
    }

    /// Parses `text`. Fails if inei did not write it, or its format version is newer than this
    /// release's.
    pub fn parse(text: &[u8], path: &Path) -> Result<Self, Error> {
        let create_error = |reason: &str| Error::output_conflict(path, reason);
        let create_invalid_error = || {
            create_error(
                "is corrupt, or was not written by inei. Move its directory, or choose another output directory.",
            )
        };
        let header: ManifestHeader =
            serde_json::from_slice(text).map_err(|_| create_invalid_error())?;
        if !header.generator.starts_with(GENERATOR_PREFIX) {
            return Err(create_invalid_error());
        }
        if header.format_version > FORMAT_VERSION {
            return Err(create_error(&format!(
                "has format version {}, and this release supports up to {FORMAT_VERSION}. Use a newer inei, or choose another output directory.",
                header.format_version
            )));
        }
        serde_json::from_slice(text).map_err(|_| create_invalid_error())
    }

    pub fn to_json(&self) -> Vec<u8> {
        let text = serde_json::to_string_pretty(self)
            .expect("serialization cannot fail: all map keys are strings");
        (text + "\n").into()
    }

    /// Returns the file names of all views and layers.
    pub fn iter_file_names(&self) -> impl Iterator<Item = &str> {
        self.frames.iter().flat_map(|frame| frame.files.values()).map(String::as_str)
    }

    pub fn list_layers(&self) -> Vec<Layer> {
        let is_listed = |&layer: &Layer| {
            self.frames.first().is_some_and(|frame| {
                frame.files.contains_key(&layer_files::format_manifest_key(layer))
            })
        };
        Layer::ALL.into_iter().filter(is_listed).collect()
    }

    /// Pixels in each view.
    pub fn pixel_count(&self) -> u64 {
        u64::from(self.w) * u64::from(self.h)
    }

    pub fn is_version_1(&self) -> bool {
        self.format_version == 1
    }
}

impl FrameEntry {
    /// The transform from the camera to the model file's coordinates.
    pub fn get_pose(&self) -> DMat4 {
        DMat4::from_cols_array_2d(&self.transform_matrix).transpose()
    }
}
