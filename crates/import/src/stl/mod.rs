//! STL, ASCII and binary.
//!
//! Facet normals are ignored: they are often zero or stale, and would make curved surfaces look
//! faceted. Identical vertices are welded instead, so that normals can be generated as for any
//! other mesh.

mod colors;

use std::{io, path::Path};

use glam::DVec3;
use rayon::prelude::*;

use crate::{
    Contents, Error,
    diagnostics::{DiagnosticKind, Diagnostics},
    error::Result,
    geometry::{Corner, Geometry, INVALID_INDEX, PositionSet, check_element_count},
    limits,
    scanner::{ParseError, Scanner},
    text::Encoding,
    text::format_excerpt,
};

const HEADER_BYTES: u64 = 84;
const FACET_BYTES: u64 = 50;

/// Returns the facet count declared in the binary STL header `header_bytes`.
fn read_facet_count(header_bytes: &[u8]) -> Option<u64> {
    Some(u32::from_le_bytes(*header_bytes.get(80..)?.first_chunk()?).into())
}

/// Whether `length` is exactly the size of a binary STL with the header `header_bytes`.
pub(crate) fn has_exact_binary_length(header_bytes: &[u8], length: u64) -> bool {
    read_facet_count(header_bytes)
        .is_some_and(|count| count > 0 && HEADER_BYTES + count * FACET_BYTES == length)
}

pub(crate) fn read(
    path: &Path,
    contents: Contents,
    diagnostics: &mut Diagnostics,
) -> Result<Geometry> {
    let to_load_error = |error| Error::from_io(path, &error);
    let mut buffer = Vec::new();
    let header_bytes = contents.read_range(0..512, &mut buffer).map_err(to_load_error)?;
    // A binary header may also start with "solid", so check that the following bytes are text.
    let (encoding, start) =
        Encoding::from_bom(header_bytes).unwrap_or((Encoding::UTF_8, header_bytes));
    let start = encoding.decode(start).to_ascii_lowercase();
    let is_text = !has_exact_binary_length(header_bytes, contents.len())
        && (start.contains("facet") && start.contains("vertex")
            || start.trim_start().starts_with("solid") && !start.contains('\0'));
    if !is_text {
        return read_binary(path, &contents, header_bytes, diagnostics);
    }
    let text = contents
        .transcode_bom_to_utf8()
        .and_then(|c| c.into_bytes(limits::FILE_BYTES))
        .map_err(to_load_error)?;
    let geometry =
        read_text(&text, diagnostics).map_err(|parse_error| parse_error.into_error(path, &text))?;
    check_element_count(path, "triangles", geometry.triangles.len())?;
    Ok(geometry)
}

fn read_binary(
    path: &Path,
    contents: &Contents,
    header_bytes: &[u8],
    diagnostics: &mut Diagnostics,
) -> Result<Geometry> {
    const FACETS_PER_CHUNK: u64 = 2048;
    const CHUNKS_PER_BATCH: u64 = 32;
    let declared_count = read_facet_count(header_bytes)
        .ok_or_else(|| Error::truncated(path, "it is shorter than an STL's header"))?;
    let body_bytes = contents.len() - HEADER_BYTES;
    let actual_count = body_bytes / FACET_BYTES;
    if declared_count > actual_count {
        let details =
            format!("its header declares {declared_count} triangles, and it holds {actual_count}");
        return Err(Error::truncated(path, details));
    }
    // A streaming writer may leave the facet count at 0.
    let count = if declared_count == 0 && body_bytes.is_multiple_of(FACET_BYTES) {
        actual_count
    } else {
        declared_count
    };
    diagnostics.add_count(DiagnosticKind::WRONG_COUNT, usize::from(count != declared_count));
    if actual_count > count {
        diagnostics
            .add_count(DiagnosticKind::EXTRA_DATA, (body_bytes - count * FACET_BYTES) as usize);
    }
    check_element_count(path, "triangles", count as usize)?;

    // Facets that are adjacent in the file are usually adjacent on the surface. Welding each chunk
    // separately stays in cache, and leaves a sixth of the vertices for the global hash table.
    let weld_chunk = |chunk_index: u64| -> io::Result<FacetChunk> {
        let [start, end] =
            [chunk_index, chunk_index + 1].map(|index| count.min(index * FACETS_PER_CHUNK));
        let (mut welder, mut buffer) = (VertexWelder::new(2 * (end - start) as usize), Vec::new());
        let first_facet = start as usize;
        let [start, end] = [start, end].map(|facets| HEADER_BYTES + facets * FACET_BYTES);
        let facets =
            contents.read_range(start..end, &mut buffer)?.as_chunks::<{ FACET_BYTES as usize }>().0;
        for facet in facets {
            let words = facet.as_chunks().0;
            let mut weld_at = |first_word: usize| {
                let read_f32 =
                    |component: usize| f64::from(f32::from_le_bytes(words[first_word + component]));
                welder.weld_vertex(DVec3::new(read_f32(0), read_f32(1), read_f32(2))).position
            };
            let triangle = [weld_at(3), weld_at(6), weld_at(9)];
            welder.geometry.triangles.positions.push(triangle);
        }
        let words = facets.iter().map(|&[.., low, high]| u16::from_le_bytes([low, high]));
        let has_attributes = words.clone().any(|word| word != 0);
        let attributes = if has_attributes { words.collect() } else { Vec::new() };
        Ok(FacetChunk { geometry: welder.geometry, first_facet, attributes })
    };
    let weld_batch = |first_chunk: u64| -> io::Result<Vec<FacetChunk>> {
        let chunks =
            first_chunk..count.div_ceil(FACETS_PER_CHUNK).min(first_chunk + CHUNKS_PER_BATCH);
        chunks.into_par_iter().map(weld_chunk).collect()
    };
    let (mut global_welder, mut chunks) = (VertexWelder::new(count as usize), Vec::new());
    global_welder.geometry.triangles.positions.reserve(count as usize);
    let mut attributes = Vec::new();
    for first_chunk in (0..).step_by(CHUNKS_PER_BATCH as usize) {
        let ((), next) =
            rayon::join(|| global_welder.merge_chunks(chunks), || weld_batch(first_chunk));
        chunks = next.map_err(|error| Error::from_io(path, &error))?;
        if chunks.is_empty() {
            break;
        }
        for chunk in chunks.iter().filter(|chunk| !chunk.attributes.is_empty()) {
            attributes.resize(chunk.first_facet, 0);
            attributes.extend_from_slice(&chunk.attributes);
        }
    }
    let triangle_colors = colors::decode_colors(&header_bytes[..80], attributes, count as usize);
    Ok(Geometry { triangle_colors, ..global_welder.geometry })
}

/// Consecutive facets of a binary file, welded.
struct FacetChunk {
    geometry: Geometry,
    first_facet: usize,
    /// Each facet's attribute word, or nothing if all are 0.
    attributes: Vec<u16>,
}

fn read_text(text: &[u8], diagnostics: &mut Diagnostics) -> Result<Geometry, ParseError> {
    let mut scanner = Scanner::new(text);
    let mut welder = VertexWelder::new(text.len() / 256);
    let mut corners = Vec::new();
    let mut is_in_solid = false;
    while scanner.seek_token() {
        let token = scanner.read_token();
        let is_keyword = |keyword: &str| token.eq_ignore_ascii_case(keyword.as_bytes());
        if is_keyword("vertex") {
            let (position, 3) = scanner.parse_numbers()? else {
                return Err(scanner.create_error("a vertex needs three numbers: vertex x y z"));
            };
            if corners.len() == limits::POLYGON_CORNERS {
                return Err(scanner.create_error(format!(
                    "this facet has more vertices than the limit of {}",
                    limits::POLYGON_CORNERS
                )));
            }
            corners.push(welder.weld_vertex(position.into()));
        } else if is_keyword("endloop")
            || is_keyword("endfacet")
            || is_keyword("facet")
            || is_keyword("end")
        {
            match corners.len() {
                0 => {}
                1 | 2 => {
                    return Err(scanner.create_error("this facet has fewer than three vertices"));
                }
                _ => welder.geometry.push_polygon(&corners),
            }
            corners.clear();
            // Some programs write "end solid".
            if is_keyword("end")
                && scanner.next_token().is_some_and(|w| w.eq_ignore_ascii_case(b"solid"))
            {
                is_in_solid = false;
                scanner.skip_line();
            }
        } else if is_keyword("normal") {
            (0..3).for_each(|_| _ = scanner.next_token());
        } else if is_keyword("solid") || is_keyword("endsolid") {
            is_in_solid = is_keyword("solid");
            skip_name(&mut scanner);
        } else if is_keyword("color") {
            scanner.skip_line();
        } else if !is_keyword("outer") && !is_keyword("loop") && !is_keyword("outerloop") {
            return Err(scanner
                .create_error(format!("\"{}\" is not an STL keyword", format_excerpt(token))));
        }
    }
    if is_in_solid || !corners.is_empty() {
        return Err(scanner.create_error("\"endsolid\" is missing"));
    }
    diagnostics.add_count(DiagnosticKind::DECIMAL_COMMA, scanner.decimal_comma_count);
    Ok(welder.geometry)
}

/// Skips a solid's name: the rest of the line, or up to the first facet if that is on the same
/// line.
fn skip_name(scanner: &mut Scanner) {
    loop {
        let start_offset = scanner.offset;
        let Some(token) = scanner.next_token() else { return };
        let is_normal = |next: &[u8]| next.eq_ignore_ascii_case(b"normal");
        if token.eq_ignore_ascii_case(b"facet")
            && scanner.clone().next_token().is_some_and(is_normal)
        {
            scanner.offset = start_offset;
            return;
        }
    }
}

/// Assigns one index to identical positions.
struct VertexWelder {
    geometry: Geometry,
    distinct: PositionSet,
}

impl VertexWelder {
    /// Preallocates for a closed mesh of `triangle_count` triangles.
    fn new(triangle_count: usize) -> Self {
        let geometry = Geometry { is_welded: true, ..Geometry::default() };
        Self { geometry, distinct: PositionSet::with_capacity(triangle_count / 2) }
    }

    /// Appends the triangles of `chunks`, welding their positions.
    fn merge_chunks(&mut self, chunks: Vec<FacetChunk>) {
        for FacetChunk { geometry: Geometry { positions, triangles, .. }, .. } in chunks {
            let indices: Vec<_> =
                positions.iter().map(|&position| self.weld_vertex(position).position).collect();
            let remapped = triangles
                .positions
                .iter()
                .map(|triangle| triangle.map(|index| indices[index as usize]));
            self.geometry.triangles.positions.extend(remapped);
        }
    }

    #[inline(always)]
    fn weld_vertex(&mut self, position: DVec3) -> Corner {
        let positions = &mut self.geometry.positions;
        let index = self.distinct.get_or_insert(positions, position, positions.len() as u32);
        if index as usize == positions.len() {
            positions.push(position);
        }
        Corner { position: index, uv: INVALID_INDEX, normal: INVALID_INDEX }
    }
}
