//! Atomic file writes: a failure or a signal leaves the earlier file as it was.

mod named;
#[cfg(target_os = "linux")]
mod unnamed;

pub use named::{is_temporary_file, remove_abandoned_file, remove_temporary_files};

use std::{
    fs::{self, File, Permissions},
    io::{self, BufWriter, Write},
    path::Path,
};

use crate::Error;

/// Writes a file atomically: if `write` fails, an existing file at that path is unchanged.
///
/// A symbolic link is followed, a replaced file keeps its permissions, and a read-only file is an
/// error.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    check_writable(path)?;
    // Unwrap an `Error` that `write` propagated inside an `io::Error`.
    replace_file(path, write).map_err(|source| {
        source.downcast().unwrap_or_else(|source| Error::Write { path: path.into(), source })
    })
}

/// Fails if `path` is a read-only file. Renaming over a file and removing it both ignore its
/// permissions.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    let Some(metadata) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else {
        return Ok(());
    };
    let is_denied = |error: io::Error| error.kind() == io::ErrorKind::PermissionDenied;
    // The superuser can open any file, so the mode is checked too.
    if metadata.permissions().readonly()
        || File::options().write(true).open(path).is_err_and(is_denied)
    {
        return Err(Error::ReadOnly { path: path.into() });
    }
    Ok(())
}

fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let existing_metadata = fs::metadata(&target).ok();
    if existing_metadata.as_ref().is_some_and(|existing_metadata| !existing_metadata.is_file()) {
        // A pipe or device cannot be replaced by a rename, so write to it directly.
        return write(&mut File::create(&target)?);
    }
    let permissions = existing_metadata.map(|existing_metadata| existing_metadata.permissions());
    // Not every file system has unnamed files; NFS does not.
    #[cfg(target_os = "linux")]
    if let Ok(file) = unnamed::create_beside(&target) {
        write_contents(&file, permissions.clone(), write)?;
        return unnamed::link(&file, &target).or_else(|_| {
            // Linking needs /proc.
            io::Seek::rewind(&mut &file)?;
            let copy = |output: &mut dyn Write| io::copy(&mut &file, output).map(drop);
            named::write_and_rename(&target, |named| write_contents(named, permissions, copy))
        });
    }
    named::write_and_rename(&target, |file| write_contents(file, permissions, write))
}

fn write_contents(
    file: &File,
    permissions: Option<Permissions>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
    let mut buffered = BufWriter::new(file);
    write(&mut buffered)?;
    buffered.flush()
}
