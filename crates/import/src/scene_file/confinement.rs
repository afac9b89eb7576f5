//! Restricts the paths in a scene file to `root` and the scene file's own directory.

use std::path::{Path, PathBuf};

use super::document::SpannedValue;
use crate::{
    Source,
    error::Result,
    resolver::strip_directory,
    source::{get_parent_directory, normalize_path, resolve_path},
};

/// The directories that a scene file may read.
pub(super) struct Confinement<'a> {
    source: &'a dyn Source,
    /// Each directory as it was typed and with links resolved. `None` allows any path.
    directories: Option<[PathBuf; 4]>,
}

impl<'a> Confinement<'a> {
    pub fn new(source: &'a dyn Source, scene_path: &Path, root: Option<&Path>) -> Self {
        let scene_directory = get_parent_directory(scene_path);
        let directories = root.map(|root| {
            [
                normalize_path(scene_directory),
                normalize_path(root),
                source.locate_folder(scene_directory),
                source.locate_folder(root),
            ]
        });
        Self { source, directories }
    }

    /// Whether the scene may read `name`, a path relative to the scene file.
    pub fn allows(&self, name: &Path) -> bool {
        let Some(directories @ [_, _, scene_directory, _]) = &self.directories else { return true };
        let is_within = |path: &Path, directories: &[PathBuf]| {
            directories.iter().any(|directory| strip_directory(path, directory).is_some())
        };
        let (path, resolved) = (resolve_path(scene_directory, name), &directories[2..]);
        // Test the path lexically first, so that the source is never queried for a path such as a
        // network share. Test the parent too, because a symlinked model reads the files beside the
        // link.
        is_within(&normalize_path(&path), directories)
            && self.source.locate(&path).is_none_or(|file| {
                is_within(&file, resolved)
                    && is_within(&self.source.locate_folder(get_parent_directory(&path)), resolved)
            })
    }

    /// Fails at `value` unless the scene may read `name`.
    pub fn check_path(&self, name: &Path, value: SpannedValue) -> Result<()> {
        if self.allows(name) {
            return Ok(());
        }
        let cause =
            format!("the path {} is outside `root` and the scene file's directory", name.display());
        Err(value.create_error(
            cause,
            "Move the file into either directory, or widen the `root` option.",
        ))
    }
}
