//! Discovery of models in input files and directories.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use inei::formats::{EXTENSIONS, get_unsupported_model_error, scene_file::is_scene_file};
use walkdir::{DirEntry, WalkDir};

use crate::{
    Model,
    names::{self, Candidate},
};

/// The result of model discovery.
#[derive(Clone, Debug, Default)]
pub struct DiscoveredModels {
    /// The deduplicated models, in an order independent of the input order.
    pub models: Vec<Model>,
    /// The directories that contain no model or could not be read, each with an error message.
    pub failures: Vec<(PathBuf, String)>,
    /// Unsupported models and symbolic links that were not followed, each with a message.
    pub skipped: Vec<(PathBuf, String)>,
}

/// The models in `inputs`. A directory is searched to any depth, except for hidden entries. A
/// symbolic link in it is followed only if its target is inside that directory or `root`.
pub fn find_models(inputs: &[PathBuf], root: Option<&Path>) -> DiscoveredModels {
    let mut found = DiscoveredModels::default();
    let mut candidates = Vec::new();
    for input in inputs {
        if input.is_dir() {
            candidates.extend(search_directory(input, root, &mut found));
        } else {
            candidates.push(Candidate::new(input.clone(), 1));
        }
    }
    candidates.sort();
    let mut seen = HashSet::new();
    candidates.retain(|candidate| seen.insert(candidate.canonical_path.clone()));
    found.skipped.sort();
    found.skipped.dedup();
    DiscoveredModels { models: names::assign_names(candidates), ..found }
}

/// Returns the models below `input`, and appends to the `failures` and `skipped` of `found`.
fn search_directory(
    input: &Path,
    root: Option<&Path>,
    found: &mut DiscoveredModels,
) -> Vec<Candidate> {
    let allowed_directories: Vec<_> =
        [input].into_iter().chain(root).flat_map(Path::canonicalize).collect();
    let failure_count = found.failures.len();
    let mut candidates = Vec::new();
    // A target is searched again only at a smaller depth, which gives shorter names. Otherwise a
    // chain of directories with two links each would take exponential time.
    let mut link_depths = HashMap::new();
    let walk = WalkDir::new(input).follow_links(true).min_depth(1).sort_by_file_name();
    let mut walk = walk.into_iter().filter_entry(|entry| !is_hidden(entry));
    while let Some(entry) = walk.next() {
        let (path, is_link) = match &entry {
            Ok(entry) => (entry.path(), entry.path_is_symlink()),
            Err(error) => error.path().map_or((input, false), |path| (path, path.is_symlink())),
        };
        let is_open_directory = entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir());
        let target = is_link.then(|| path.canonicalize().ok()).flatten();
        let is_external = target.as_ref().is_some_and(|target| {
            !allowed_directories.iter().any(|directory| target.starts_with(directory))
        });
        if is_external && (path.is_dir() || is_model(path)) {
            let message = format!(
                "skipped {path:?}: it is a symbolic link that leads out of the input directory {input:?}.\n  Name it as an input, or set the `root` option to a directory that contains its target."
            );
            found.skipped.push((path.into(), message));
            if is_open_directory {
                walk.skip_current_dir();
            }
            continue;
        }
        match &entry {
            Ok(entry) if is_open_directory => {
                let Some(target) = target else { continue };
                let min_depth = link_depths.entry(target).or_insert(usize::MAX);
                if entry.depth() >= *min_depth {
                    walk.skip_current_dir();
                }
                *min_depth = entry.depth().min(*min_depth);
            }
            Ok(entry) if is_model(path) => {
                candidates.push(Candidate::new(path.into(), entry.depth()));
            }
            Ok(_) => {
                if let Some(error) = get_unsupported_model_error(path) {
                    found.skipped.push((path.into(), format!("skipped {error}")));
                }
            }
            // A dangling or cyclic link hides no model, unless it is one.
            Err(error) => {
                if let Some(io_error) = error.io_error().filter(|_| path.is_dir() || is_model(path))
                {
                    let message =
                        format!("cannot read {path:?}: {io_error}. Check its permissions.");
                    found.failures.push((path.into(), message));
                }
            }
        }
    }
    if candidates.is_empty() && found.failures.len() == failure_count {
        let extensions: Vec<_> = iter_model_extensions().collect();
        let message = format!(
            "{input:?} contains no model ({}). Check the path, and list scene files individually.",
            extensions.join(", ")
        );
        found.failures.push((input.into(), message));
    }
    candidates
}

/// macOS archives contain an AppleDouble `._` file for each entry, under `__MACOSX`.
fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".") || entry.file_name() == "__MACOSX"
}

/// Excludes scene files: they can read any path, so one found in an untrusted directory must not be
/// opened.
fn iter_model_extensions() -> impl Iterator<Item = &'static str> {
    EXTENSIONS
        .iter()
        .copied()
        .filter(|extension| !is_scene_file(&Path::new("a").with_extension(extension)))
}

fn is_model(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| iter_model_extensions().any(|e| extension.eq_ignore_ascii_case(e)))
}
