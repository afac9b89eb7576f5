//! The metadata that marks an image file as inei's output. The encoders write it, and the resolver
//! never substitutes such a file for a missing texture.

use std::{io, path::Path};

use crate::Source;

/// The keyword and text of a PNG `tEXt` chunk.
pub const PNG_TEXT: (&str, &str) = ("Software", "inei");

/// The payload of the PNG `tEXt` chunk, and of a GIF comment extension.
pub const COMMENT: &[u8] = b"Software\0inei";

/// EXIF data for JPEG and WebP: a little-endian TIFF header and one IFD, whose only entry is
/// `Software` (tag 0x0131, 5 ASCII bytes at offset 26).
pub const EXIF: &[u8] = b"II*\0\x08\0\0\0\x01\0\x31\x01\x02\0\x05\0\0\0\x1a\0\0\0\0\0\0\0inei\0";

/// Metadata precedes the pixel data, except in WebP, where it follows them. In a GIF it also
/// follows a palette of up to 768 bytes.
const SCAN_BYTES: u64 = 1024;

/// Whether the file at `path` has the signature.
pub(crate) fn has_signature(source: &dyn Source, path: &Path) -> io::Result<bool> {
    let contents = source.open(path)?;
    let mut buffer = Vec::new();
    for start in [0, contents.len().saturating_sub(SCAN_BYTES)] {
        let bytes = contents.read_range(start..start + SCAN_BYTES, &mut buffer)?;
        if [COMMENT, EXIF].iter().any(|pattern| memchr::memmem::find(bytes, pattern).is_some()) {
            return Ok(true);
        }
    }
    Ok(false)
}
