//! Numbered frames. The user does not name each file, so only the frames of an earlier run are
//! replaced or removed. A hidden manifest lists the index and hash of each of those.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::AnimationOutput;
use crate::{Error, check_writable, write_atomically};

/// The frames that inei wrote for one name pattern.
pub(super) struct FrameSequence<'a> {
    output: &'a AnimationOutput,
    manifest_path: PathBuf,
    /// The hash of each frame that is unmodified since inei wrote it, by frame index.
    hashes: BTreeMap<u32, u128>,
}

impl<'a> FrameSequence<'a> {
    /// Reads the manifest, and keeps the entries that match their files.
    pub fn read(output: &'a AnimationOutput) -> Self {
        // One manifest per pattern, so that sequences can share a directory.
        let first_frame = output.file(0);
        let pattern_hash = xxh3_64(first_frame.file_name().unwrap_or_default().as_encoded_bytes());
        let manifest_path = first_frame.with_file_name(format!(".inei.frames-{pattern_hash:016x}"));
        let text = is_regular_file(&manifest_path).then(|| fs::read_to_string(&manifest_path).ok());
        let text = text.flatten().unwrap_or_default();
        let entries = text.lines().filter_map(|line| {
            let (index, hash) = line.split_once(' ')?;
            Some((index.parse().ok()?, u128::from_str_radix(hash, 16).ok()?))
        });
        let entries: HashSet<(u32, u128)> = entries.collect();
        let is_current = |&(index, hash): &(u32, u128)| {
            let path = output.file(index);
            is_regular_file(&path) && fs::read(path).is_ok_and(|bytes| xxh3_128(&bytes) == hash)
        };
        Self { output, manifest_path, hashes: entries.into_iter().filter(is_current).collect() }
    }

    /// The earlier frames that a run of `frame_count` frames removes.
    pub fn list_stale_frames(&self, frame_count: u32) -> impl Iterator<Item = PathBuf> {
        self.hashes.range(frame_count..).map(|(&index, _)| self.output.file(index))
    }

    /// Writes `encode_frame(index)` for each index, and then removes the stale frames. A file that
    /// cannot be replaced is reported before anything is written.
    pub fn write(
        mut self,
        frame_count: u32,
        mut encode_frame: impl FnMut(u32) -> Result<Vec<u8>, Error>,
        on_frame_written: impl Fn(),
    ) -> Result<(), Error> {
        let unowned = (0..frame_count).filter(|index| !self.hashes.contains_key(index));
        // Writing the manifest would follow a symbolic link.
        let manifest = Some(self.manifest_path.clone()).filter(|path| !is_regular_file(path));
        let mut unowned = unowned.map(|index| self.output.file(index)).chain(manifest);
        if let Some(path) = unowned.find(|path| path.symlink_metadata().is_ok()) {
            return Err(Error::foreign_file(path));
        }
        self.hashes.keys().try_for_each(|&index| check_writable(&self.output.file(index)))?;

        self.write_manifest()?;
        for index in 0..frame_count {
            let bytes = encode_frame(index)?;
            let hash = xxh3_128(&bytes);
            // Write the manifest entry first, so that a killed run leaves no unlisted frame.
            let manifest = File::options().append(true).open(&self.manifest_path);
            manifest
                .and_then(|mut file| file.write_all(format_entry(index, hash).as_bytes()))
                .map_err(to_write_error(&self.manifest_path))?;
            write_atomically(&self.output.file(index), |file| file.write_all(&bytes))?;
            self.hashes.insert(index, hash);
            on_frame_written();
        }
        for path in self.list_stale_frames(frame_count) {
            fs::remove_file(&path).map_err(to_write_error(&path))?;
        }
        self.hashes.retain(|&index, _| index < frame_count);
        self.write_manifest()
    }

    fn write_manifest(&self) -> Result<(), Error> {
        let text: String = self.hashes.iter().map(|(&i, &hash)| format_entry(i, hash)).collect();
        write_atomically(&self.manifest_path, |file| file.write_all(text.as_bytes()))
    }
}

fn format_entry(index: u32, hash: u128) -> String {
    format!("{index} {hash:032x}\n")
}

fn is_regular_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
}

fn to_write_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Write { path: path.into(), source }
}
