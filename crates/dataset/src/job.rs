//! The configuration of a dataset job.

use std::path::PathBuf;

use inei::{LoadOptions, Options};

use crate::Views;

/// The configuration of a dataset job.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The root directory, which gets one subdirectory per model.
    pub output: PathBuf,
    /// Whether views with other settings, layers or inputs are replaced, instead of being an error.
    pub overwrite: bool,
    /// The view count, camera distribution and layers.
    pub views: Views,
    /// The render options. `elevation` places the cameras on a ring, and `azimuth` positions the
    /// first.
    pub options: Options,
    /// The load options.
    pub load_options: LoadOptions,
}
