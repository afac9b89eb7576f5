//! Wavefront OBJ, parsed in parallel in line-aligned chunks.

mod chunk;
mod merge;
#[cfg(test)]
mod tests;

use std::{io, ops::Range, path::Path};

use rayon::prelude::*;

use crate::{
    Contents, Error,
    diagnostics::{DiagnosticKind, Diagnostics},
    error::Result,
    geometry::{AttributeIndices, Geometry},
    limits,
    scanner::ParseError,
};

/// Sized so that a chunk and its parsed data fit in a per-core cache.
pub(crate) const CHUNK_BYTES: u64 = 128 << 10;

/// A parsed OBJ file. Names are raw bytes in the file's encoding.
pub(crate) struct Obj {
    pub geometry: Geometry,
    /// The argument of each `mtllib` statement.
    pub libraries: Vec<Vec<u8>>,
    /// Material names. Entry `i` belongs to material index `i + 1`.
    pub materials: Vec<Vec<u8>>,
}

pub(crate) fn read(
    path: &Path,
    contents: &Contents,
    chunk_bytes: u64,
    diagnostics: &mut Diagnostics,
) -> Result<Obj> {
    let file = ObjFile { path, contents };
    if contents
        .read_range(0..16, &mut Vec::new())
        .is_ok_and(|header_bytes| header_bytes.contains(&0))
    {
        let cause = "it is not text, or is UTF-16 without a byte order mark";
        return Err(Error::new(path, cause, "If it is a Wavefront OBJ, save it as UTF-8."));
    }
    let ranges =
        file.compute_chunk_ranges(chunk_bytes).map_err(|error| Error::from_io(path, &error))?;
    let parsed: Vec<_> = (ranges.par_iter().with_max_len(1))
        .map(|range| {
            contents.read_range(range.clone(), &mut Vec::new()).map(|text| chunk::parse(text, None))
        })
        .collect();
    let mut chunks = Vec::with_capacity(ranges.len());
    for (result, range) in parsed.into_iter().zip(&ranges) {
        let chunk = result.map_err(|error| Error::from_io(path, &error))?;
        chunks.push(chunk.map_err(|parse_error| file.to_load_error(range, parse_error))?);
    }

    let counts = merge::compute_prefix_counts(path, &chunks)?;
    if let Some((index, context)) = merge::resolve_indices(&mut chunks, &counts) {
        // Tracking line numbers per face would slow down valid files, so reparse the chunk to
        // locate the error.
        let mut buffer = Vec::new();
        let text = contents.read_range(ranges[index].clone(), &mut buffer);
        return Err(match text.map(|text| chunk::parse(text, Some(context))) {
            Ok(Err(parse_error)) => file.to_load_error(&ranges[index], parse_error),
            _ => Error::new(path, "the file changed while it was read", "Try again."),
        });
    }

    chunks.iter().for_each(|chunk| diagnostics.merge(&chunk.diagnostics));
    let libraries = chunks.iter_mut().flat_map(|chunk| chunk.libraries.drain(..)).collect();
    let is_unterminated = chunks.last().is_some_and(|chunk| chunk.is_unterminated);
    let (mut geometry, materials) = merge::concat(chunks, &counts);
    check_not_truncated(path, &geometry, is_unterminated)?;
    if geometry.is_empty() && !diagnostics.contains(DiagnosticKind::FREE_FORM) {
        diagnostics.add_count(DiagnosticKind::ONLY_VERTICES, geometry.positions.len());
        geometry.make_point_cloud();
    }
    infer_indices(&mut geometry, diagnostics);
    Ok(Obj { geometry, libraries, materials })
}

/// Some exporters write one `vt` or `vn` for each `v`, and index only the `v` in faces.
fn infer_indices(geometry: &mut Geometry, diagnostics: &mut Diagnostics) {
    let Geometry { positions, uvs, normals, triangles, .. } = geometry;
    if triangles.len() == 0 {
        return;
    }
    for (channel, count) in
        [(&mut triangles.uvs, uvs.len()), (&mut triangles.normals, normals.len())]
    {
        if matches!(channel, AttributeIndices::Absent) && count == positions.len() {
            *channel = AttributeIndices::SameAsPositions;
            diagnostics.add_count(DiagnosticKind::IMPLIED_INDICES, count);
        }
    }
}

/// Detects truncation heuristically, because OBJ has no counts or end marker: UVs without faces, or
/// an unterminated last line together with many unreferenced vertices.
fn check_not_truncated(path: &Path, geometry: &Geometry, is_unterminated: bool) -> Result<()> {
    if geometry.is_empty() && !geometry.uvs.is_empty() {
        return Err(Error::truncated(path, "it has texture coordinates, but no faces"));
    }
    if !is_unterminated {
        return Ok(());
    }
    let mut is_unused = vec![true; geometry.positions.len()];
    let Geometry { triangles, lines, points, .. } = geometry;
    let index_lists = [
        triangles.positions.as_flattened(),
        lines.positions.as_flattened(),
        points.positions.as_flattened(),
    ];
    index_lists.into_iter().flatten().for_each(|&index| is_unused[index as usize] = false);
    let unused_count = is_unused.iter().filter(|&&unused_count| unused_count).count();
    // Valid files also have a few unreferenced vertices.
    if unused_count <= (is_unused.len() / 20).max(32) {
        return Ok(());
    }
    let cause = format!(
        "the file seems cut off: it stops within a line, and no face uses {unused_count} of its {} vertices",
        is_unused.len()
    );
    Err(Error::new(path, cause, "Download or export it again. If it is whole, add a line end."))
}

struct ObjFile<'a> {
    path: &'a Path,
    contents: &'a Contents<'a>,
}

impl ObjFile<'_> {
    fn compute_chunk_ranges(&self, chunk_bytes: u64) -> io::Result<Vec<Range<u64>>> {
        let mut ranges = Vec::new();
        let mut buffer = Vec::new();
        let mut start = 0;
        while start < self.contents.len() {
            let end = self.find_statement_end(start + chunk_bytes, &mut buffer)?;
            ranges.push(start..end);
            start = end;
        }
        Ok(ranges)
    }

    /// Returns the offset after the first line break at or after `offset` that is known not to be a
    /// backslash continuation.
    fn find_statement_end(&self, mut offset: u64, buffer: &mut Vec<u8>) -> io::Result<u64> {
        let mut may_continue = true;
        let mut window_size = 256;
        let start = offset;
        while offset < self.contents.len() {
            for &byte in self.contents.read_range(offset..offset + window_size, buffer)? {
                offset += 1;
                match byte {
                    b'\n' | b'\r' if !may_continue => return Ok(offset),
                    ..=b' ' => {}
                    _ => may_continue = byte == b'\\',
                }
            }
            limits::check_byte_limit("one of its lines", offset - start, limits::LINE_BYTES)?;
            window_size = (2 * window_size).min(CHUNK_BYTES);
        }
        Ok(self.contents.len())
    }

    /// Converts `parse_error`, whose offset is relative to the chunk at `range`, to a load error.
    fn to_load_error(&self, range: &Range<u64>, parse_error: ParseError) -> Error {
        let parse_error =
            ParseError { offset: range.start as usize + parse_error.offset, ..parse_error };
        match self.contents.read_range(0..range.end, &mut Vec::new()) {
            Ok(text) => parse_error.into_error(self.path, text),
            Err(_) => Error::new(self.path, parse_error.cause, crate::error::HELP_CORRECT_LINE),
        }
    }
}
