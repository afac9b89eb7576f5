//! Checks the total decoded size of images from their headers, before any of them is decoded.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use foldhash::{HashMap, HashSet};
use inei_scene::Channels;
use rayon::prelude::*;

use super::{
    HELP_SCALE_DOWN, ImageLoadError, ImageUsage, decode::check_total_bytes, header::Header,
};
use crate::{Contents, Error, Source, error::Result, limits, lock};

/// The bytes that are read first. Few headers are longer, but a TIFF's may be at its end.
const PREFIX_BYTES: u64 = 64 << 10;

/// The images that have passed the check.
#[derive(Debug, Default)]
pub(super) struct CheckedImages {
    images: HashSet<(PathBuf, ImageUsage)>,
    total_bytes: u64,
}

/// `source`, with the files that the check has already unpacked from a zip or a data URI.
pub(super) struct OpenedFiles<'a> {
    source: &'a dyn Source,
    files: Mutex<HashMap<&'a Path, Contents<'a>>>,
}

impl Source for OpenedFiles<'_> {
    fn open(&self, path: &Path) -> io::Result<Contents<'_>> {
        let opened = lock(&self.files).remove(path);
        opened.map_or_else(|| self.source.open(path), Ok)
    }

    fn locate(&self, path: &Path) -> Option<PathBuf> {
        self.source.locate(path)
    }
}

/// The memory that decoding an image allocates.
#[derive(Clone, Copy, Default)]
struct MemoryFootprint {
    bytes: u64,
    pixel_count: u64,
    has_alpha: bool,
}

impl MemoryFootprint {
    /// Parses the header in the first `length` bytes of `file`.
    fn read(file: &Contents, length: u64, path: &Path) -> Result<Self, ImageLoadError> {
        limits::check_byte_limit("the file", file.len(), limits::FILE_BYTES)?;
        let mut buffer = Vec::new();
        let header = Header::read(file.read_range(0..length, &mut buffer)?, path)?;
        Ok(Self {
            bytes: header.decoded_bytes() + header.converted_bytes(),
            pixel_count: header.pixel_count(),
            has_alpha: header.channels() == Channels::Rgba,
        })
    }

    /// The bytes that `usage` is certain to allocate.
    fn get_bytes(self, usage: ImageUsage) -> u64 {
        match usage {
            ImageUsage::Unmodified | ImageUsage::Mmd => self.bytes,
            ImageUsage::Linear | ImageUsage::Bump(_) => 0,
            ImageUsage::Mask(_) if self.has_alpha => 0,
            _ => 4 * self.pixel_count,
        }
    }
}

/// Fails if one of `requests` is too large, or they would bring
/// the `checked` images over [`limits::DECODED_BYTES`].
pub(super) fn check_total_size<'a>(
    source: &'a dyn Source,
    requests: &'a [(PathBuf, ImageUsage)],
    checked: &Mutex<CheckedImages>,
) -> Result<OpenedFiles<'a>> {
    let opened = OpenedFiles { source, files: Mutex::default() };
    let mut paths: Vec<&Path> = {
        let checked = lock(checked);
        let new = requests.iter().filter(|request| !checked.images.contains(request));
        new.map(|(path, _)| path.as_path()).collect()
    };
    paths.sort_unstable();
    paths.dedup();
    // The lock is held while a whole file is read from disk, so that only one is in memory at a
    // time.
    let whole_file_lock = Mutex::new(());
    let read_footprint = |&path: &&'a Path| {
        let file = source.open(path)?;
        let footprint = MemoryFootprint::read(&file, PREFIX_BYTES, path).or_else(|_| {
            let _guard = lock(&whole_file_lock);
            MemoryFootprint::read(&file, file.len(), path)
        });
        // Files on disk are closed, since a model may name more than a process may keep open.
        if file.is_in_memory() {
            lock(&opened.files).insert(path, file);
        }
        footprint
    };
    let footprints: Vec<_> = paths.par_iter().with_max_len(1).map(read_footprint).collect();

    let mut checked = lock(checked);
    let (mut new_images, mut total_bytes) = (HashSet::default(), checked.total_bytes);
    for (path, usage) in requests {
        let footprint = match paths.binary_search(&path.as_path()).map(|index| &footprints[index]) {
            Ok(Ok(footprint)) => *footprint,
            Ok(Err(ImageLoadError::TooLarge(cause))) => {
                return Err(Error::new(path, cause, HELP_SCALE_DOWN));
            }
            // It was checked earlier, or decoding will report why it is unreadable.
            Ok(Err(ImageLoadError::Unreadable(_))) | Err(_) => MemoryFootprint::default(),
        };
        // Every usage except `Mmd` is derived from the `Unmodified` image.
        for usage in [
            *usage,
            if *usage == ImageUsage::Mmd { ImageUsage::Mmd } else { ImageUsage::Unmodified },
        ] {
            let image = (path.clone(), usage);
            if !checked.images.contains(&image) && new_images.insert(image) {
                total_bytes += footprint.get_bytes(usage);
            }
        }
        check_total_bytes(total_bytes)
            .map_err(|error| Error::new(path, error.to_string(), HELP_SCALE_DOWN))?;
    }
    checked.images.extend(new_images);
    checked.total_bytes = total_bytes;
    Ok(opened)
}
