//! A sequential reader of little-endian values.

use std::path::Path;

use glam::{Vec3, Vec4};

use crate::{
    Error,
    error::{HELP_COPY_AGAIN, Result},
};

pub(super) struct ByteReader<'a> {
    pub path: &'a Path,
    file: &'a [u8],
    offset: usize,
    /// The name of the current section, for error messages.
    section: &'static str,
}

impl<'a> ByteReader<'a> {
    pub fn new(path: &'a Path, file: &'a [u8]) -> Self {
        Self { path, file, offset: 0, section: "header" }
    }

    pub fn remaining_len(&self) -> usize {
        self.file.len() - self.offset
    }

    #[inline]
    pub fn read_bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        let bytes =
            self.file[self.offset..].get(..length).ok_or_else(|| self.create_truncation_error())?;
        self.offset += length;
        Ok(bytes)
    }

    #[cold]
    fn create_truncation_error(&self) -> Error {
        let details = format!("it ends at byte {}, in its {}", self.file.len(), self.section);
        Error::truncated(self.path, details)
    }

    #[inline]
    pub fn read_u8(&mut self) -> Result<u8> {
        Ok(self.read_bytes(1)?[0])
    }

    /// Reads an unsigned integer of `size` bytes: 1, 2 or 4.
    #[inline]
    pub fn read_uint(&mut self, size: usize) -> Result<u32> {
        Ok(self.read_bytes(size)?.iter().rev().fold(0, |high, &low| high << 8 | u32::from(low)))
    }

    /// Reads an index of `size` bytes. Returns `None` for −1 (all bits set).
    #[inline]
    pub fn read_index(&mut self, size: usize) -> Result<Option<u32>> {
        Ok(Some(self.read_uint(size)?).filter(|&index| index != u32::MAX >> (32 - 8 * size)))
    }

    #[inline]
    pub fn read_f32_array<const N: usize>(&mut self) -> Result<[f32; N]> {
        let words = self.read_bytes(4 * N)?.as_chunks().0;
        Ok(std::array::from_fn(|index| f32::from_le_bytes(words[index])))
    }

    #[inline]
    pub fn read_f32(&mut self) -> Result<f32> {
        Ok(self.read_f32_array::<1>()?[0])
    }

    pub fn read_rgb(&mut self) -> Result<Vec3> {
        Ok(self.read_f32_array()?.map(finite_or_zero).into())
    }

    pub fn read_rgba(&mut self) -> Result<Vec4> {
        Ok(self.read_f32_array()?.map(finite_or_zero).into())
    }

    /// Reads a position or direction, and converts it from MMD's left-handed coordinates to
    /// right-handed.
    #[inline]
    pub fn read_vector(&mut self) -> Result<Vec3> {
        let [x, y, z] = self.read_f32_array()?;
        Ok(Vec3::new(x, y, -z))
    }

    /// Reads a count of `count_size` bytes, then that many items of at least `min_item_size` bytes
    /// each.
    pub fn read_list<T>(
        &mut self,
        section: &'static str,
        [count_size, min_item_size]: [usize; 2],
        mut read_item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let outer_section = std::mem::replace(&mut self.section, section);
        let count = self.read_uint(count_size)? as usize;
        if count > self.remaining_len() / min_item_size {
            let (offset, remaining_bytes) = (self.offset - count_size, self.remaining_len());
            let details = format!(
                "byte {offset} counts {count} {section}, and {remaining_bytes} bytes are left"
            );
            return Err(Error::truncated(self.path, details));
        }
        crate::geometry::check_element_count(self.path, section, count)?;
        let items = (0..count).map(|_| read_item(self)).collect();
        self.section = outer_section;
        items
    }

    /// Skips a count-prefixed list of fixed-size items, and returns its length.
    pub fn skip_list(&mut self, section: &'static str, sizes: [usize; 2]) -> Result<usize> {
        Ok(self.read_list(section, sizes, |reader| reader.read_bytes(sizes[1]).map(drop))?.len())
    }

    /// Creates an error for the most recently read value.
    pub fn create_corruption_error(&self, description: String) -> Error {
        let cause = format!(
            "it is damaged in its {}, before byte {}: {description}",
            self.section, self.offset
        );
        Error::new(self.path, cause, HELP_COPY_AGAIN)
    }
}

/// Returns `value`, or 0 if it is NaN or infinite.
pub(super) fn finite_or_zero(value: f32) -> f32 {
    if value.is_finite() { value } else { 0.0 }
}
