//! Finds the output directories that earlier releases gave to models whose paths are not UTF-8.
//!
//! Those releases replaced invalid bytes with U+FFFD and appended `~2`, `~3`… to the duplicates, so
//! only the hash in a directory's manifest identifies its model.

use std::{
    collections::{HashMap, VecDeque},
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{Model, source::hash_of};

/// Directory names, by the name without its `~N` suffix and the hash of the model.
type LegacyIndex = HashMap<(String, String), VecDeque<String>>;

/// Renames each of `models` that has a directory in `output_directory` under its legacy name only.
/// The directory keeps that name, because the name seeds the cameras.
pub fn restore_legacy_names(models: &mut [Model], output_directory: &Path) {
    let mut index = None;
    for model in models {
        let Some(suffix) = get_non_utf8_suffix(model) else { continue };
        let index = index.get_or_insert_with(|| build_index(output_directory));
        if index.is_empty() || output_directory.join(&model.name).exists() {
            continue;
        }
        let Some(hash) = hash_of(&model.path) else { continue };
        let legacy_name = [suffix.with_extension(""), suffix]
            .iter()
            .find_map(|name| index.get_mut(&(format_name(name), hash.clone()))?.pop_front());
        if let Some(legacy_name) = legacy_name {
            model.name = legacy_name;
        }
    }
}

/// The components of the model's path that its name is made from, if they are not UTF-8.
fn get_non_utf8_suffix(model: &Model) -> Option<PathBuf> {
    let path = std::path::absolute(&model.path).ok()?;
    let start = path.iter().count().checked_sub(model.name.split('/').count())?;
    let suffix: PathBuf = path.iter().skip(start).collect();
    suffix.to_str().is_none().then_some(suffix)
}

fn format_name(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn build_index(output_directory: &Path) -> LegacyIndex {
    let walk = WalkDir::new(output_directory).into_iter();
    let mut names: Vec<_> = (walk.filter_entry(|entry| !entry.file_type().is_file()).flatten())
        .filter_map(|entry| Some(format_name(entry.path().strip_prefix(output_directory).ok()?)))
        .filter(|name| name.contains(char::REPLACEMENT_CHARACTER))
        .collect();
    // Suffixes were assigned in model order, which this reproduces for identical files.
    names.sort_by_key(|name| (name.len(), name.clone()));
    let mut index = LegacyIndex::new();
    for name in names {
        let Some(hash) = read_model_hash(&output_directory.join(&name)) else { continue };
        let base = name.rsplit_once('~').filter(|(_, number)| number.parse::<u32>().is_ok());
        let base = base.map_or(name.as_str(), |(base, _)| base).to_owned();
        index.entry((base, hash)).or_default().push_back(name);
    }
    index
}

/// Reads `source.hash` from a manifest of format version 1, finished or not.
fn read_model_hash(directory: &Path) -> Option<String> {
    let paths = ["transforms.json", ".inei-unfinished.json"].map(|name| directory.join(name));
    let text = fs::read(paths.iter().find(|path| path.is_file())?).ok()?;
    let manifest: serde_json::Value = serde_json::from_slice(&text).ok()?;
    Some(manifest["source"]["hash"].as_str()?.into())
}
