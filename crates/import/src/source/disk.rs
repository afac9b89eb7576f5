//! The file system source.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{Contents, Entry, Source, normalize_path};
use crate::limits;

/// A [`Source`] for the local file system.
#[derive(Clone, Copy, Debug, Default)]
pub struct Disk;

impl Source for Disk {
    fn open(&self, path: &Path) -> io::Result<Contents<'_>> {
        // Check the file type first, because opening a FIFO would block indefinitely.
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            let file_type = if metadata.is_dir() { "a directory" } else { "not a regular file" };
            return Err(io::Error::other(format!("it is {file_type}")));
        }
        Ok(Contents::from_file(fs::File::open(path)?, metadata.len()))
    }

    fn locate(&self, path: &Path) -> Option<PathBuf> {
        path.is_file().then(|| path.canonicalize().ok())?
    }

    fn locate_folder(&self, directory: &Path) -> PathBuf {
        Path::new(".").join(directory).canonicalize().unwrap_or_else(|_| normalize_path(directory))
    }

    fn list(&self, directory: &Path) -> Vec<Entry> {
        let entries = fs::read_dir(directory).into_iter().flatten().map_while(Result::ok);
        entries
            .take(limits::SEARCHED_ENTRIES)
            .map(|entry| Entry {
                path: entry.path(),
                is_folder: entry.file_type().is_ok_and(|kind| kind.is_dir()),
            })
            .collect()
    }
}
