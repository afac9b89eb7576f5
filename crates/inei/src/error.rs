//! The error type.

use std::{io, path::PathBuf};

use inei_import::Diagnostic;

use crate::Size;

/// An error whose message states the cause and a suggested fix. A message refers to an option by
/// its field name, never by one front end's spelling.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model or scene file could not be read.
    #[error(transparent)]
    Load(#[from] inei_import::Error),
    /// The GPU backend failed.
    #[cfg(feature = "gpu")]
    #[error(transparent)]
    Gpu(#[from] inei_backend_gpu::Error),
    /// An option's value is out of range, or incompatible with the scene or the output.
    #[error("{name}={value} is invalid: {reason}.")]
    InvalidOption {
        /// The option's name, such as `fps`.
        name: &'static str,
        /// The rejected value.
        value: String,
        /// The violated constraint.
        reason: String,
    },
    /// No model of the scene defines the requested camera.
    #[error("the scene has no camera {name:?}; its cameras are {available:?}.")]
    UnknownCamera {
        /// The requested name.
        name: String,
        /// The names that the models define.
        available: Vec<String>,
    },
    /// A warning is an error, because `strict` is set.
    #[error("{path:?} has a warning, which is an error with the `strict` option: {warning}")]
    StrictWarning {
        /// The model or scene file.
        path: PathBuf,
        /// The warning.
        warning: Box<Diagnostic>,
    },
    /// The output buffers could not be allocated.
    #[error("out of memory for {view_count} views of {size} pixels. Render fewer views per call.")]
    OutOfMemory {
        /// The requested number of views.
        view_count: usize,
        /// The size of each view.
        size: Size,
    },
    /// The caller canceled the job.
    #[error("the job was cancelled")]
    Cancelled,
    /// The extension of an output path names no supported format.
    #[error("unsupported output format for {path:?}: expected {expected}.")]
    UnsupportedFormat {
        /// The output path.
        path: PathBuf,
        /// The supported extensions.
        expected: &'static str,
    },
    /// The image cannot be stored in the requested format.
    #[error("cannot encode the image as {format}: {reason}")]
    Encode {
        /// The format's name, such as `JPEG`.
        format: &'static str,
        /// The exceeded limit, or the encoder's error.
        reason: String,
    },
    /// Writing would destroy an existing file or directory, which is left unchanged.
    #[error("{path:?} {reason}")]
    OutputConflict {
        /// The existing file or directory.
        path: PathBuf,
        /// The conflict and a suggested fix, as a clause that follows `path`.
        reason: String,
    },
    /// The output file exists and is read-only.
    #[error(
        "cannot replace {path:?}: the file is read-only. Make it writable, or choose another output path."
    )]
    ReadOnly {
        /// The output path.
        path: PathBuf,
    },
    /// A file could not be written. An existing file at `path` is unchanged.
    #[error(
        "cannot write {path:?}: {source}\n  Check that its directory exists, is writable and has free space."
    )]
    Write {
        /// The output path.
        path: PathBuf,
        /// The underlying I/O error.
        source: io::Error,
    },
}

impl Error {
    /// Creates an [`Error::InvalidOption`].
    pub fn invalid_option(
        name: &'static str,
        value: impl ToString,
        reason: impl Into<String>,
    ) -> Self {
        Self::InvalidOption { name, value: value.to_string(), reason: reason.into() }
    }

    /// Creates an [`Error::OutputConflict`].
    pub fn output_conflict(path: impl Into<PathBuf>, reason: impl Into<String>) -> Self {
        Self::OutputConflict { path: path.into(), reason: reason.into() }
    }

    /// Creates the [`Error::OutputConflict`] for a file that inei did not write.
    pub fn foreign_file(path: PathBuf) -> Self {
        Self::output_conflict(
            path,
            "was not written by inei, and would be overwritten. Move it, or choose another output path.",
        )
    }
}
