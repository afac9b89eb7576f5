//! Temporary files that have a name, and so can outlive a killed process.
//!
//! The name is a hash of the target's, so the next write to that target finds an abandoned file
//! without listing the directory. A writer holds a lock on its file, which marks it as in use.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use same_file::Handle;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const NAME_PREFIX: &str = ".inei-";
const NAME_DIGIT_COUNT: usize = 6;

/// Names tried for one target. Each concurrent writer of that target needs its own.
const MAX_NAME_COUNT: u64 = 4096;

/// The temporary files that this process is writing.
static ACTIVE_PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn lock_active_paths() -> MutexGuard<'static, Vec<PathBuf>> {
    ACTIVE_PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes this process's temporary files, and blocks the creation of new ones. Call it only when
/// the process is about to end.
pub fn remove_temporary_files() {
    let paths = lock_active_paths();
    paths.iter().for_each(|path| _ = fs::remove_file(path));
    std::mem::forget(paths);
}

/// Whether `name` is that of a temporary file of [`write_atomically`](super::write_atomically).
pub fn is_temporary_file(name: &OsStr) -> bool {
    let digits = name.as_encoded_bytes().strip_prefix(NAME_PREFIX.as_bytes());
    digits.is_some_and(|d| d.len() == NAME_DIGIT_COUNT && d.iter().all(u8::is_ascii_alphanumeric))
}

/// Removes the temporary file at `path`, unless a running process is writing it. Returns whether
/// it was removed.
pub fn remove_abandoned_file(path: &Path) -> bool {
    // NFS grants an exclusive lock only on a file that is open for writing.
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file())
        && File::options().write(true).open(path).is_ok_and(|file| {
            file.try_lock().is_ok() && is_file_at(&file, path) && fs::remove_file(path).is_ok()
        })
}

/// Another process may replace the file at `path` between `open` and `lock`.
fn is_file_at(file: &File, path: &Path) -> bool {
    let handles = file
        .try_clone()
        .and_then(Handle::from_file)
        .and_then(|opened| Ok((opened, Handle::from_path(path)?)));
    handles.is_ok_and(|(opened, current)| opened == current)
}

/// Calls `write` on a temporary file, and renames that file to `target`.
pub(super) fn write_and_rename(
    target: &Path,
    write: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    let (path, file) = TemporaryPath::create(target, |path| {
        let file = File::create_new(path)?;
        // Where locks are not supported, no other process can treat the file as abandoned either.
        let is_lost = file.lock().is_ok() && !is_file_at(&file, path);
        if is_lost { Err(io::ErrorKind::AlreadyExists.into()) } else { Ok(file) }
    })?;
    // `path` is consumed while `file` still holds the lock, even if `write` panics.
    let path = { path };
    write(&file)?;
    path.rename_to(target)
}

/// Removes the file when dropped, unless it was renamed.
pub(super) struct TemporaryPath {
    path: PathBuf,
    is_renamed: bool,
}

impl TemporaryPath {
    /// Calls `create_locked` with each temporary name of `target`, until one does not exist.
    pub fn create<T>(
        target: &Path,
        create_locked: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<(Self, T)> {
        let target_name = target.file_name().unwrap_or_default().as_encoded_bytes();
        let mut active_paths = lock_active_paths();
        for seed in 0..MAX_NAME_COUNT {
            let hash = xxh3_64_with_seed(target_name, seed) >> (64 - 4 * NAME_DIGIT_COUNT);
            let path = target.with_file_name(format!("{NAME_PREFIX}{hash:0NAME_DIGIT_COUNT$x}"));
            // On NFS, locks do not exclude the threads of one process.
            if active_paths.contains(&path) {
                continue;
            }
            remove_abandoned_file(&path);
            match create_locked(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                result => {
                    let created = result?;
                    active_paths.push(path.clone());
                    return Ok((Self { path, is_renamed: false }, created));
                }
            }
        }
        Err(io::Error::other(format!("all {MAX_NAME_COUNT} temporary file names are in use")))
    }

    pub fn rename_to(mut self, target: &Path) -> io::Result<()> {
        fs::rename(&self.path, target)?;
        self.is_renamed = true;
        Ok(())
    }
}

impl Drop for TemporaryPath {
    fn drop(&mut self) {
        let mut active_paths = lock_active_paths();
        if !self.is_renamed {
            _ = fs::remove_file(&self.path);
        }
        active_paths.retain(|path| *path != self.path);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn list_temporary_files(directory: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| is_temporary_file(path.file_name().unwrap())).collect()
    }

    #[test]
    fn next_write_removes_an_abandoned_temporary_file() {
        let directory = tempfile::tempdir().unwrap();
        let target = directory.path().join("out.png");
        let mut paths = Vec::new();
        let result = write_and_rename(&target, |_| {
            paths = list_temporary_files(directory.path());
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(result.is_err() && !paths[0].exists());

        // The state after SIGKILL: the file exists, and nothing holds its lock.
        fs::write(&paths[0], "partial").unwrap();
        write_and_rename(&target, |mut file| file.write_all(b"first")).unwrap();
        assert!(list_temporary_files(directory.path()).is_empty());

        fs::write(&paths[0], "partial").unwrap();
        crate::write_atomically(&target, |file| file.write_all(b"second")).unwrap();
        assert!(list_temporary_files(directory.path()).is_empty());
        assert_eq!(fs::read(&target).unwrap(), b"second");
    }

    #[test]
    fn temporary_file_of_a_running_writer_is_kept() {
        let directory = tempfile::tempdir().unwrap();
        let target = directory.path().join("out.png");
        write_and_rename(&target, |mut file| {
            assert!(!remove_abandoned_file(&list_temporary_files(directory.path())[0]));
            write_and_rename(&target, |mut other| other.write_all(b"inner"))?;
            file.write_all(b"outer")
        })
        .unwrap();
        assert_eq!(fs::read(&target).unwrap(), b"outer");
        assert!(list_temporary_files(directory.path()).is_empty());
    }
}
