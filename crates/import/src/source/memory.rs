//! The in-memory source, used for files that the user drags and drops.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

use super::{Contents, Entry, Source, list_children, normalize_path};

/// A [`Source`] for files held in memory.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Memory {
    /// Adds a file, or replaces it.
    pub fn insert(&mut self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) {
        self.files.insert(normalize_path(path.as_ref()), bytes.into());
    }
}

impl Source for Memory {
    fn open(&self, path: &Path) -> io::Result<Contents<'_>> {
        let path = self.locate(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(self.files[&path].as_slice().into())
    }

    fn locate(&self, path: &Path) -> Option<PathBuf> {
        Some(normalize_path(path)).filter(|path| self.files.contains_key(path))
    }

    fn list(&self, directory: &Path) -> Vec<Entry> {
        list_children(&self.files, &normalize_path(directory))
    }
}
