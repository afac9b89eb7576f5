//! Resource limits for loading. Each is checked before the memory is allocated.

use std::{
    io,
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
};

use crate::{Error, error::Result};

const GIB: u64 = 1 << 30;

/// Maximum size in bytes of a model, image or ZIP file.
pub const FILE_BYTES: u64 = 8 * GIB;
/// Maximum size in bytes of a scene file.
pub const SCENE_FILE_BYTES: u64 = 16 << 20;
/// Maximum size in bytes of a material library.
pub const LIBRARY_BYTES: u64 = 256 << 20;
/// Bytes in a PLY header.
pub const PLY_HEADER_BYTES: u64 = 64 << 20;
/// Maximum length in bytes of one line of an OBJ file.
pub const LINE_BYTES: u64 = 64 << 20;
/// Maximum count of a model's vertices, triangles, line segments and points, each.
pub const ELEMENTS: usize = 250_000_000;
/// Maximum vertex count of one polygon.
pub const POLYGON_CORNERS: usize = 1_000_000;
/// Maximum pixel count of an image: 16384 × 16384, at any aspect ratio.
pub const IMAGE_PIXELS: u64 = 1 << 28;
/// Maximum total size in bytes of a scene's decoded images.
pub const DECODED_BYTES: u64 = 8 * GIB;
/// Maximum number of bytes decompressed from a ZIP archive. Only entries that the model uses count.
pub const UNPACKED_BYTES: u64 = 2 * GIB;
/// Maximum entry count of a ZIP archive, including nested archives.
pub const ZIP_ENTRIES: usize = 100_000;
/// Maximum nesting depth of ZIP archives, including the outermost.
pub const ZIP_DEPTH: usize = 3;
/// Maximum number of components in the path of a ZIP entry.
pub const ZIP_FOLDER_DEPTH: usize = 64;
/// Maximum magnitude of a number in a scene file. Products of a few such numbers, as in a
/// transform, still fit in an `f32`.
pub const LARGEST_NUMBER: f64 = 1e15;
/// Maximum row or column count of a built-in shape.
pub const SEGMENTS: u32 = 2048;
/// Maximum number of directory entries searched for a file that is not at its referenced path.
pub const SEARCHED_ENTRIES: usize = 20_000;

/// Maximum pixel count of an environment map: 16384 × 8192, at any aspect ratio.
pub const PANORAMA_PIXELS: u32 = 1 << 27;
/// Maximum number of values in a glTF file's JSON.
pub const JSON_VALUES: usize = 20_000_000;
/// Maximum glTF node count, counting each occurrence in the hierarchy.
pub const NODES: usize = 1_000_000;
/// Maximum mesh instance count of a model, counted per instance and material.
pub const INSTANCES: usize = 1_000_000;
/// Maximum morph count of a model, counted per instance.
pub const MORPHS: usize = 100_000;
/// Maximum bone count of an MMD model.
pub const BONES: usize = 1 << 16;
/// Maximum number of lights in a model.
pub const MODEL_LIGHTS: usize = 1024;
/// Maximum number of cameras in a model.
pub const MODEL_CAMERAS: usize = 10_000;
/// Base budget in bytes for the decoded meshes, nodes and animations of a glTF or MMD model.
pub const GROWTH_BYTES: u64 = 128 << 20;
/// Additional budget in bytes per byte of the model's files, up to a total of [`DECODED_BYTES`].
pub const GROWTH_FACTOR: u64 = 1024;

/// The budget for a model's decoded data. Without it, compression and repeated references to one
/// array would let a small file exhaust memory or take hours to load.
pub(crate) struct MemoryBudget<'a> {
    pub path: &'a Path,
    file_bytes: AtomicU64,
    used_bytes: AtomicU64,
}

impl<'a> MemoryBudget<'a> {
    pub fn new(path: &'a Path, file_bytes: usize) -> Self {
        Self { path, file_bytes: AtomicU64::new(file_bytes as u64), used_bytes: AtomicU64::new(0) }
    }

    /// Raises the limit to account for another of the model's files, of `file_bytes` bytes.
    pub fn add_file_size(&self, file_bytes: usize) {
        self.file_bytes.fetch_add(file_bytes as u64, Ordering::Relaxed);
    }

    fn get_limit(&self) -> u64 {
        let proportional_bytes = GROWTH_FACTOR * self.file_bytes.load(Ordering::Relaxed);
        (GROWTH_BYTES + proportional_bytes).min(DECODED_BYTES).min(isize::MAX as u64)
    }

    pub fn get_remaining_bytes(&self) -> u64 {
        self.get_limit().saturating_sub(self.used_bytes.load(Ordering::Relaxed))
    }

    /// Charges `count` elements of `element_size` bytes to the budget. Fails if the limit is
    /// exceeded.
    pub fn reserve(&self, count: usize, element_size: usize) -> Result<()> {
        let bytes = (count as u64).saturating_mul(element_size as u64).min(DECODED_BYTES + 1);
        let total = self.used_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
        check_byte_limit("unpacked, for a file of its size, it", total, self.get_limit())
            .map_err(|error| Error::from_io(self.path, &error))
    }
}

/// Fails if `count` exceeds `limit`. `description` names the counted items in the message.
pub(crate) fn check_count_limit(
    path: &Path,
    description: &str,
    count: usize,
    limit: usize,
) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::too_large(path, format!("it has {count} {description}, and the limit is {limit}")))
}

/// Fails if `bytes` exceeds `limit`. `description` is the subject of the message.
pub(crate) fn check_byte_limit(description: &str, bytes: u64, limit: u64) -> io::Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    let cause = format!("{description} takes more than the limit of {} MiB", limit >> 20);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, cause))
}

/// Fallibly allocates `length` zero bytes, for untrusted lengths. Pages are not committed until
/// they are written.
pub(crate) fn allocate_zeroed(length: u64) -> io::Result<Vec<u8>> {
    let buffer = usize::try_from(length).ok().and_then(|n| bytemuck::try_zeroed_vec(n).ok());
    buffer.ok_or_else(|| {
        io::Error::new(io::ErrorKind::OutOfMemory, format!("no memory for its {length} bytes"))
    })
}
