//! A model of a batch, and the result of processing it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A model or scene file and its output name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Model {
    /// The input file.
    #[serde(with = "os_path")]
    pub path: PathBuf,
    /// A `/`-separated relative path, unique among the models under case-insensitive comparison.
    pub name: String,
}

/// The outcome of a successfully processed model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelOutcome {
    /// Whether the output was already up to date.
    pub up_to_date: bool,
    /// The load warnings.
    pub warnings: Vec<String>,
}

/// The result for one model. An error message states the cause and a suggested fix.
pub type ModelResult<T = ModelOutcome> = Result<T, String>;

/// Serializes a path as an `OsString`, since serde rejects a `Path` that is not UTF-8.
mod os_path {
    use std::{
        ffi::OsString,
        path::{Path, PathBuf},
    };

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
