//! One model's output directory. A process may be killed at any step, and a later run resumes.
//!
//! The manifest is written first, under a hidden name, and is renamed to `transforms.json` last, so
//! it always lists every file that inei owns. No other file is modified.
//!
//! Files that only add to the existing views are written in place. Views that replace them are
//! written to a staging subdirectory, whose own `transforms.json` is the commit point: once that
//! exists, this run or the next moves the files up. The directory itself cannot be swapped, because
//! it may hold the user's files and other models' directories.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use inei::{Error, Layer};

use crate::{layer_files, manifest::Manifest};

const MANIFEST_NAME: &str = "transforms.json";
/// While layers are added it exists beside [`MANIFEST_NAME`], and lists a superset of its files.
const PENDING_MANIFEST_NAME: &str = ".inei-unfinished.json";
const STAGING: &str = ".inei-staging";

pub(crate) struct OutputDirectory {
    pub path: PathBuf,
    /// The newest manifest, with its text.
    manifest: Option<(Manifest, Vec<u8>)>,
    /// The directory's entries when it was last listed.
    file_names: HashSet<String>,
    /// Blocks concurrent jobs, such as a cluster retry whose first attempt is still running.
    _lock: Option<File>,
}

impl OutputDirectory {
    /// Creates and locks the directory, and recovers from a job that was killed.
    pub fn open(path: PathBuf) -> Result<Self, Error> {
        fs::create_dir_all(&path).map_err(to_write_error(&path))?;
        // Some systems cannot lock a directory. There, one of two concurrent jobs may fail.
        let _lock = File::open(&path).ok().filter(|directory| directory.lock().is_ok());
        let mut directory = Self { path, manifest: None, file_names: HashSet::new(), _lock };
        directory.reload()?;
        for name in
            directory.file_names.iter().filter(|name| inei::is_temporary_file(name.as_ref()))
        {
            inei::remove_abandoned_file(&directory.path.join(name));
        }
        let staging = directory.path.join(STAGING);
        if staging.is_symlink() {
            directory.discard_staging()?;
        } else if staging.join(MANIFEST_NAME).exists() {
            directory.commit(Self::open(staging)?)?;
        }
        Ok(directory)
    }

    fn reload(&mut self) -> Result<(), Error> {
        let names = fs::read_dir(&self.path).and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
        });
        self.file_names = names.map_err(to_write_error(&self.path))?;
        self.manifest = None;
        // Both are parsed, so that a `transforms.json` from another program is always refused.
        for name in [MANIFEST_NAME, PENDING_MANIFEST_NAME]
            .into_iter()
            .filter(|&name| self.file_names.contains(name))
        {
            let file = self.path.join(name);
            let text = if file.is_file() { fs::read(&file) } else { Ok(Vec::new()) };
            let text = text.map_err(to_write_error(&file))?;
            self.manifest = Some((Manifest::parse(&text, &file)?, text));
        }
        Ok(())
    }

    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref().map(|(manifest, _)| manifest)
    }

    /// Returns the manifest's files that exist. Only entries of this directory match, whatever
    /// paths the manifest lists.
    fn list_owned_files(&self) -> impl Iterator<Item = &str> {
        let listed = self.manifest().into_iter().flat_map(Manifest::iter_file_names);
        listed.filter(|&name| self.file_names.contains(name))
    }

    pub fn has_views(&self) -> bool {
        self.list_owned_files().next().is_some()
    }

    /// Whether the manifest is committed, and all of its files are intact.
    pub fn is_complete(&self) -> bool {
        let has_all = |manifest: &Manifest| {
            let layers = manifest.list_layers();
            (0..manifest.frames.len())
                .all(|view| layers.iter().all(|&layer| self.has_nonempty_file(view, layer)))
        };
        !self.file_names.contains(PENDING_MANIFEST_NAME) && self.manifest().is_some_and(has_all)
    }

    /// Whether the file of `layer` exists for `view`, and is not truncated.
    pub fn has_nonempty_file(&self, view: usize, layer: Layer) -> bool {
        let name = layer_files::format_file_name(view, layer);
        let is_intact = |manifest: &Manifest| {
            layer_files::is_intact(&self.path.join(&name), layer, manifest.pixel_count())
        };
        self.file_names.contains(&name) && self.manifest().is_some_and(is_intact)
    }

    /// Calls `write_missing` to add the missing files of `manifest`. Existing views must belong to
    /// `manifest`.
    pub fn extend(
        &mut self,
        manifest: &Manifest,
        write_missing: impl FnOnce(&Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.check_name_conflicts(manifest.iter_file_names())?;
        inei::check_writable(&self.path.join(MANIFEST_NAME))?;
        self.discard_staging()?;
        let (finished, unfinished) =
            (self.path.join(MANIFEST_NAME), self.path.join(PENDING_MANIFEST_NAME));
        if self.manifest.is_some()
            && !self.file_names.contains(PENDING_MANIFEST_NAME)
            && !self.is_complete()
        {
            rename_file(&finished, &unfinished)?;
        }
        let text = manifest.to_json();
        if self.manifest.as_ref().is_none_or(|(_, earlier_text)| *earlier_text != text) {
            inei::write_atomically(&unfinished, |file| file.write_all(&text))?;
        }
        self.manifest = Some((manifest.clone(), text));
        write_missing(self)?;
        rename_file(&unfinished, &finished)
    }

    /// Replaces the existing views with those of `manifest`, once `write_missing` has written every
    /// file.
    pub fn replace(
        &mut self,
        manifest: &Manifest,
        write_missing: impl FnOnce(&Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.check_name_conflicts(manifest.iter_file_names())?;
        for name in self.list_owned_files().chain([MANIFEST_NAME]) {
            inei::check_writable(&self.path.join(name))?;
        }
        let path = self.path.join(STAGING);
        if !fs::read(path.join(PENDING_MANIFEST_NAME))
            .is_ok_and(|staged| staged == manifest.to_json())
        {
            self.discard_staging()?;
        }
        let mut staging = Self::open(path)?;
        match staging.extend(manifest, write_missing) {
            Ok(()) => self.commit(staging),
            // The disk is probably full, so the staged files are not kept for a later run.
            Err(error @ Error::Write { .. }) => {
                _ = self.discard_staging();
                Err(error)
            }
            Err(error) => Err(error),
        }
    }

    /// Moves the files of the completed `staging` directory into this one. Every step is
    /// idempotent, so it can be repeated after a crash.
    fn commit(&mut self, mut staging: Self) -> Result<(), Error> {
        self.reload()?;
        staging.reload()?;
        self.check_name_conflicts(staging.list_owned_files())?;
        // The directory is unfinished while it holds both old and new views.
        if self.file_names.contains(PENDING_MANIFEST_NAME) {
            self.remove_file(MANIFEST_NAME)?;
        } else if self.file_names.contains(MANIFEST_NAME) {
            rename_file(&self.path.join(MANIFEST_NAME), &self.path.join(PENDING_MANIFEST_NAME))?;
        }
        let new_names: HashSet<_> =
            staging.manifest().into_iter().flat_map(Manifest::iter_file_names).collect();
        for name in self.list_owned_files().filter(|name| !new_names.contains(name)) {
            self.remove_file(name)?;
        }
        for name in staging.list_owned_files() {
            rename_file(&staging.path.join(name), &self.path.join(name))?;
        }
        self.remove_file(PENDING_MANIFEST_NAME)?;
        rename_file(&staging.path.join(MANIFEST_NAME), &self.path.join(MANIFEST_NAME))?;
        drop(staging);
        self.discard_staging()?;
        self.reload()
    }

    /// Removes the files of a replacement that was never completed.
    pub fn discard_staging(&self) -> Result<(), Error> {
        let path = self.path.join(STAGING);
        if path.symlink_metadata().is_err() {
            return Ok(());
        }
        fs::remove_dir_all(&path).map_err(to_write_error(&path))
    }

    /// Fails if one of `new_names` is taken, in any letter case, by a file that inei does not own.
    fn check_name_conflicts<'a>(
        &self,
        mut new_names: impl Iterator<Item = &'a str>,
    ) -> Result<(), Error> {
        let owned: HashSet<_> = self.list_owned_files().collect();
        let foreign = self.file_names.iter().filter(|name| !owned.contains(name.as_str()));
        let foreign: HashSet<_> = foreign.map(|name| name.to_lowercase()).collect();
        new_names
            .find(|&name| foreign.contains(name))
            .map_or(Ok(()), |name| Err(Error::foreign_file(self.path.join(name))))
    }

    /// Removes an incomplete directory, unless another job has locked it. Files that its manifest
    /// does not list are kept.
    pub fn remove_unfinished(path: &Path) -> Result<(), Error> {
        let is_locked = File::open(path).is_ok_and(|directory| {
            matches!(directory.try_lock(), Err(fs::TryLockError::WouldBlock))
        });
        if is_locked || !path.is_dir() || path.join(MANIFEST_NAME).exists() {
            return Ok(());
        }
        let directory = Self::open(path.into())?;
        let listed = directory
            .manifest()
            .into_iter()
            .flat_map(Manifest::iter_file_names)
            .chain([PENDING_MANIFEST_NAME]);
        for name in listed.filter(|&name| directory.file_names.contains(name)) {
            directory.remove_file(name)?;
        }
        fs::remove_dir(path).map_err(to_write_error(path))
    }

    fn remove_file(&self, name: &str) -> Result<(), Error> {
        let path = self.path.join(name);
        match fs::remove_file(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result.map_err(to_write_error(&path)),
        }
    }
}

fn rename_file(from: &Path, to: &Path) -> Result<(), Error> {
    fs::rename(from, to).map_err(to_write_error(to))
}

fn to_write_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Write { path: path.into(), source }
}
