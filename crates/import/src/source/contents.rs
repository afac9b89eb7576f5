//! The contents of an open file.

use std::{borrow::Cow, fs::File, io, ops::Range};

use crate::{
    limits,
    text::{self, Encoding},
};

/// The bytes of a file. Files on disk are read in ranges, so a large model need not be fully in
/// memory.
#[derive(Debug)]
pub struct Contents<'a>(Storage<'a>);

#[derive(Debug)]
enum Storage<'a> {
    Memory(Cow<'a, [u8]>),
    Disk { file: File, length: u64 },
}

impl<'a> From<&'a [u8]> for Contents<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self(Storage::Memory(bytes.into()))
    }
}

impl From<Vec<u8>> for Contents<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Storage::Memory(bytes.into()))
    }
}

impl<'a> Contents<'a> {
    pub(super) fn from_file(file: File, length: u64) -> Self {
        Self(Storage::Disk { file, length })
    }

    pub(crate) fn len(&self) -> u64 {
        match &self.0 {
            Storage::Memory(bytes) => bytes.len() as u64,
            Storage::Disk { length, .. } => *length,
        }
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        matches!(self.0, Storage::Memory(_))
    }

    /// Returns the bytes in `range`, clamped to the file's length. A file on disk is read into
    /// `buffer`.
    pub(crate) fn read_range<'b>(
        &'b self,
        range: Range<u64>,
        buffer: &'b mut Vec<u8>,
    ) -> io::Result<&'b [u8]> {
        let (start, end) = (range.start.min(self.len()), range.end.min(self.len()));
        match &self.0 {
            Storage::Memory(bytes) => Ok(&bytes[start as usize..end as usize]),
            Storage::Disk { file, .. } => {
                if (buffer.len() as u64) < end - start {
                    *buffer = limits::allocate_zeroed(end - start)?;
                }
                let destination = &mut buffer[..(end - start) as usize];
                read_at(file, destination, start)?;
                Ok(destination)
            }
        }
    }

    /// Reads the whole file. Fails if it is larger than `limit` bytes.
    pub(crate) fn into_bytes(self, limit: u64) -> io::Result<Cow<'a, [u8]>> {
        limits::check_byte_limit("the file", self.len(), limit)?;
        match self.0 {
            Storage::Memory(bytes) => Ok(bytes),
            Storage::Disk { file, length } => {
                let mut bytes = limits::allocate_zeroed(length)?;
                read_at(&file, &mut bytes, 0)?;
                Ok(bytes.into())
            }
        }
    }

    /// Transcodes the file to UTF-8 if it starts with a byte order mark; otherwise returns it
    /// unchanged.
    pub(crate) fn transcode_bom_to_utf8(self) -> io::Result<Self> {
        if Encoding::from_bom(self.read_range(0..3, &mut Vec::new())?).is_none() {
            return Ok(self);
        }
        let bytes = self.into_bytes(limits::FILE_BYTES)?;
        Ok(text::decode(&bytes).0.into_owned().into_bytes().into())
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(not(unix))]
fn read_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    use std::io::{Read, Seek};

    // All threads share the file's seek position.
    static CURSOR: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _guard = crate::lock(&CURSOR);
    file.seek(io::SeekFrom::Start(offset))?;
    file.read_exact(buffer)
}
