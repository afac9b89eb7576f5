//! Linux's `O_TMPFILE`: a temporary file that the kernel frees however the process ends.

use std::{fs::File, io, os::fd::AsRawFd, path::Path};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};

use super::named::TemporaryPath;

/// Creates a file with no name in the directory of `target`.
pub(super) fn create_beside(target: &Path) -> io::Result<File> {
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    let directory = target.parent().unwrap_or(target);
    Ok(rustix::fs::open(directory, flags, Mode::from_raw_mode(0o666))?.into())
}

/// Atomically gives `file` the name `target`.
pub(super) fn link(file: &File, target: &Path) -> io::Result<()> {
    let source = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link_as = |path: &Path| {
        rustix::fs::linkat(CWD, &source, CWD, path, AtFlags::SYMLINK_FOLLOW).map_err(Into::into)
    };
    link_as(target).or_else(|error: io::Error| {
        if error.kind() != io::ErrorKind::AlreadyExists {
            return Err(error);
        }
        // `linkat` cannot replace a file.
        file.lock()?;
        TemporaryPath::create(target, link_as)?.0.rename_to(target)
    })
}
