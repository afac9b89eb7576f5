//! A source for remote files, which the caller fetches asynchronously.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use super::{Contents, Source, normalize_path};
use crate::lock;

/// A [`Source`] whose files the caller fetches. Load, supply the paths returned by
/// [`take_wanted`](Self::take_wanted), and load again with the same cache, until no path is
/// requested.
///
/// A path that has not been fetched yet is assumed to exist. The loader therefore requests only its
/// first candidate for each file, and requests the next only after that one is reported missing.
#[derive(Debug, Default)]
pub struct Remote {
    fetched: BTreeMap<PathBuf, Option<Vec<u8>>>,
    requested: Mutex<BTreeSet<PathBuf>>,
}

impl Remote {
    /// Stores the fetched contents of `path`. `None` means that the file does not exist.
    pub fn supply(&mut self, path: &Path, bytes: Option<Vec<u8>>) {
        self.fetched.insert(normalize_path(path), bytes);
    }

    /// Takes the paths that the last load requested but did not have. Discard that load's result
    /// unless this set is empty.
    pub fn take_wanted(&self) -> BTreeSet<PathBuf> {
        std::mem::take(&mut lock(&self.requested))
    }
}

impl Source for Remote {
    fn open(&self, path: &Path) -> io::Result<Contents<'_>> {
        let bytes = self.locate(path).and_then(|path| self.fetched.get(&path)?.as_deref());
        Ok(bytes.ok_or(io::ErrorKind::NotFound)?.into())
    }

    fn locate(&self, path: &Path) -> Option<PathBuf> {
        let path = normalize_path(path);
        match self.fetched.get(&path) {
            Some(bytes) => bytes.is_some().then_some(path),
            None => {
                lock(&self.requested).insert(path.clone());
                Some(path)
            }
        }
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn is_waiting(&self) -> bool {
        !lock(&self.requested).is_empty()
    }
}
