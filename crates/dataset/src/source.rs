//! The input files that a model's views were rendered from, identified by their contents.

use std::{
    collections::{BTreeMap, HashSet},
    fs::File,
    io,
    path::Path,
};

use inei::{
    Report,
    formats::{Disk, Source as _},
};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::{Model, names::get_canonical_parent};

/// The `source` key of `transforms.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Source {
    /// The model's path relative to its output directory. Format version 1 stores it as the user
    /// typed it.
    pub path: String,
    pub hash: Option<String>,
    /// The other files that the loader looked for, relative to the model's directory. A missing
    /// file has no hash.
    pub files: BTreeMap<String, Option<String>>,
    pub warnings: usize,
}

impl Source {
    /// `hash` is the model's, computed before loading so that a later change is detected.
    pub fn new(
        model: &Model,
        hash: Option<String>,
        report: &Report,
        output_directory: &Path,
    ) -> Self {
        let (directory, model_file) =
            (get_canonical_parent(&model.path), model.path.canonicalize().ok());
        let files = report.files.iter().filter(|&file| Some(file) != model_file.as_ref());
        Self {
            path: format_path_from_output(&model.path, output_directory),
            hash,
            files: files.map(|f| (format_relative_path(f, &directory), hash_of(f))).collect(),
            warnings: report.warnings.len(),
        }
    }

    /// Whether each of `files` has its recorded hash, or is still missing.
    pub fn files_are_unchanged(&self, model: &Model) -> bool {
        let directory = get_canonical_parent(&model.path);
        self.files.iter().all(|(file, hash)| hash_of(&directory.join(file)) == *hash)
    }

    /// The path and hash of each of `files` that existed.
    pub fn list_present_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().filter_map(|(path, hash)| Some((path.as_str(), hash.as_deref()?)))
    }

    pub fn get_file_hash(&self, path: &str) -> Option<&str> {
        self.files.get(path)?.as_deref()
    }

    pub fn collect_file_hashes(&self) -> HashSet<&str> {
        self.list_present_files().map(|(_, hash)| hash).collect()
    }
}

/// A `path` that the user typed, relative to the existing `output_directory`.
pub(crate) fn format_path_from_output(path: &Path, output_directory: &Path) -> String {
    // A symbolic link to a file keeps its own name.
    let absolute = match path.file_name() {
        Some(name) => get_canonical_parent(path).join(name),
        None => Disk.locate_folder(path),
    };
    format_relative_path(&absolute, &Disk.locate_folder(output_directory))
}

/// Never absolute: a path on another Windows drive is reduced to its file name.
fn format_relative_path(path: &Path, base: &Path) -> String {
    let relative = pathdiff::diff_paths(path, base).filter(|relative| relative.is_relative());
    let relative = relative.unwrap_or_else(|| path.file_name().unwrap_or_default().into());
    relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Returns the XXH3-128 hash of a regular file. Contents are compared because copies and checkouts
/// change modification times.
pub fn hash_of(path: &Path) -> Option<String> {
    let file = path.is_file().then(|| File::open(path).ok())??;
    let mut hasher = Xxh3Default::new();
    io::copy(&mut io::BufReader::with_capacity(1 << 16, file), &mut hasher).ok()?;
    Some(format!("{:032x}", hasher.digest128()))
}
