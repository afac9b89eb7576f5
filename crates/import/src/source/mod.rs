//! File sources: the file system, memory and remote servers.

mod contents;
mod disk;
mod memory;
mod remote;

use std::{
    io,
    path::{Component, Path, PathBuf},
};

pub use contents::Contents;
pub use disk::Disk;
pub use memory::Memory;
pub use remote::Remote;

/// A read-only virtual file system. It enforces no access control: the loader decides which files a
/// model may read.
pub trait Source: Sync {
    /// Opens a regular file.
    fn open(&self, path: &Path) -> io::Result<Contents<'_>>;

    /// Returns the canonical path of the regular file at `path`, following symlinks, if it exists.
    fn locate(&self, path: &Path) -> Option<PathBuf>;

    /// Returns the canonical path of `directory`, in the same form as [`locate`](Self::locate).
    fn locate_folder(&self, directory: &Path) -> PathBuf {
        normalize_path(directory)
    }

    /// Lists the entries of `directory`. If a source does not support listing, files are found only
    /// by exact name.
    fn list(&self, _directory: &Path) -> Vec<Entry> {
        Vec::new()
    }

    /// Whether [`locate`](Self::locate) requests a download, so that only required files may be located.
    fn is_remote(&self) -> bool {
        false
    }

    /// Whether any located file is still to be fetched. If so, loading stops early.
    fn is_waiting(&self) -> bool {
        false
    }
}

/// A directory entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// The directory's path joined with the entry's name.
    pub path: PathBuf,
    /// Whether the entry is a directory. `false` for a symlink to a directory.
    pub is_folder: bool,
}

/// Lexically normalizes `path`: removes `.`, and resolves `..` where possible.
pub(crate) fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normalized.file_name().is_some() => {
                normalized.pop();
            }
            Component::ParentDir if normalized.has_root() => {}
            other => normalized.push(other),
        }
    }
    normalized
}

/// Resolves `name` relative to `directory`, accepting either path separator.
pub(crate) fn resolve_path(directory: &Path, name: &Path) -> PathBuf {
    directory.join(name.to_string_lossy().replace('\\', "/"))
}

/// Returns the directory that contains `file`.
pub(crate) fn get_parent_directory(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// Returns the extension of `path` in lowercase.
pub(crate) fn get_lowercase_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Lists the entries of `directory` for a source that stores only file paths.
pub(crate) fn list_children<T>(
    files: &std::collections::BTreeMap<PathBuf, T>,
    directory: &Path,
) -> Vec<Entry> {
    let descendants =
        files.range(directory.to_owned()..).map_while(|(p, _)| p.strip_prefix(directory).ok());
    let mut entries: Vec<Entry> = descendants
        .filter_map(|relative| {
            let mut components = relative.components();
            Some(Entry {
                path: directory.join(components.next()?),
                is_folder: components.next().is_some(),
            })
        })
        .collect();
    entries.dedup();
    entries
}
