//! Parses a chunk of whole lines, independently of the preceding chunks.

use glam::DVec3;

use crate::{
    diagnostics::{DiagnosticKind, Diagnostics},
    geometry::{Corner, Geometry, INVALID_INDEX, Smoothing},
    limits,
    scanner::{ParseError, Scanner},
    text::format_excerpt,
};

/// A negative index is relative to the number of values read so far, which a chunk does not know.
/// It is stored as this constant plus its signed offset from the chunk's first value.
pub(super) const RELATIVE_INDEX_BASE: u32 = 3 << 30;

/// The sentinel for an index that can never be valid, such as 0.
pub(super) const OUT_OF_RANGE: u32 = 1 << 29;
const _: () = assert!(limits::ELEMENTS < OUT_OF_RANGE as usize);

/// Converts a stored `index` to a file-wide index, where `preceding_count` values precede the
/// chunk.
#[inline]
pub(super) fn to_absolute_index(index: u32, preceding_count: u32) -> u32 {
    match index {
        ..=OUT_OF_RANGE | INVALID_INDEX => index,
        _ => {
            index.wrapping_sub(RELATIVE_INDEX_BASE).wrapping_add(preceding_count).min(OUT_OF_RANGE)
        }
    }
}

/// A `usemtl` or `s` line.
pub(super) struct StateChange {
    /// The number of triangles, lines and points that precede it in the chunk.
    pub element_offsets: [u32; 3],
    pub state: State,
}

pub(super) enum State {
    Material(Vec<u8>),
    Smoothing(Smoothing),
}

#[derive(Default)]
pub(super) struct Chunk {
    pub geometry: Geometry,
    pub state_changes: Vec<StateChange>,
    pub libraries: Vec<Vec<u8>>,
    pub has_relative_indices: bool,
    /// Whether the last line is a vertex or face statement without a line break.
    pub is_unterminated: bool,
    pub diagnostics: Diagnostics,
}

/// The number of positions before a chunk and in the whole file. Known only after the first pass.
#[derive(Clone, Copy)]
pub(super) struct PositionCounts {
    pub preceding_count: u32,
    pub total_count: u32,
}

/// Parses one chunk. If `position_counts` is given, an out-of-range position index is an error.
pub(super) fn parse(
    text: &[u8],
    position_counts: Option<PositionCounts>,
) -> Result<Chunk, ParseError> {
    let mut parser = Parser {
        scanner: Scanner::new(text),
        chunk: Chunk::default(),
        corners: Vec::new(),
        position_counts,
    };
    while parser.scanner.seek_token() {
        let keyword = parser.scanner.read_token();
        parser.parse_statement(keyword)?;
        parser.scanner.skip_line();
    }
    parser
        .chunk
        .diagnostics
        .add_count(DiagnosticKind::DECIMAL_COMMA, parser.scanner.decimal_comma_count);
    Ok(parser.chunk)
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    chunk: Chunk,
    corners: Vec<Corner>,
    position_counts: Option<PositionCounts>,
}

impl Parser<'_> {
    #[inline]
    fn parse_statement(&mut self, keyword: &[u8]) -> Result<(), ParseError> {
        match keyword {
            [b'v' | b'V'] => self.parse_position()?,
            [b'f' | b'F'] | b"fo" => self.parse_face()?,
            [b'v' | b'V', b't' | b'T'] => {
                let [u, v] =
                    self.parse_vector(1, "a texture coordinate needs its numbers: vt u v")?;
                self.chunk.geometry.uvs.push([u as f32, v as f32].into());
            }
            [b'v' | b'V', b'n' | b'N'] => {
                let normal = self.parse_vector(3, "a normal needs three numbers: vn x y z")?;
                self.chunk.geometry.normals.push(DVec3::from(normal).as_vec3());
            }
            _ => return self.parse_uncommon_statement(keyword),
        }
        self.chunk.is_unterminated = self.scanner.remaining().is_empty();
        Ok(())
    }

    #[inline(never)]
    fn parse_uncommon_statement(&mut self, keyword: &[u8]) -> Result<(), ParseError> {
        match &keyword.to_ascii_lowercase()[..] {
            b"usemtl" => {
                let name = self.scanner.read_rest_of_line().to_vec();
                self.push_state_change(State::Material(name));
            }
            b"mtllib" => self.chunk.libraries.push(self.scanner.read_rest_of_line().to_vec()),
            b"s" => {
                let smoothing =
                    parse_smoothing_group(self.scanner.next_token().unwrap_or_default());
                self.push_state_change(State::Smoothing(smoothing));
            }
            b"l" => {
                if self.read_corners(2)? {
                    for endpoints in self.corners.windows(2) {
                        self.chunk.geometry.lines.push([endpoints[0], endpoints[1]]);
                    }
                }
            }
            b"p" => {
                self.read_corners(1)?;
                self.corners.iter().for_each(|&corner| self.chunk.geometry.points.push([corner]));
            }
            b"curv" | b"curv2" | b"surf" => {
                self.chunk.diagnostics.add_count(DiagnosticKind::FREE_FORM, 1)
            }
            // Ignored: grouping, attributes for other renderers, and free-form geometry details.
            b"g" | b"o" | b"mg" | b"lod" | b"bevel" | b"c_interp" | b"d_interp" | b"shadow_obj"
            | b"trace_obj" | b"maplib" | b"usemap" | b"ctech" | b"stech" | b"vp" | b"cstype"
            | b"deg" | b"bmat" | b"step" | b"parm" | b"trim" | b"hole" | b"scrv" | b"sp"
            | b"end" | b"con" => {}
            _ => self.chunk.diagnostics.add_occurrence(DiagnosticKind::UNKNOWN_STATEMENT, keyword),
        }
        // Skip token by token, to follow line continuations.
        while self.scanner.next_token().is_some() {}
        Ok(())
    }

    fn push_state_change(&mut self, state: State) {
        let Geometry { triangles, lines, points, .. } = &self.chunk.geometry;
        let element_offsets =
            [triangles.len(), lines.len(), points.len()].map(|count| count as u32);
        self.chunk.state_changes.push(StateChange { element_offsets, state });
    }

    #[inline]
    fn parse_vector<const N: usize>(
        &mut self,
        min_count: usize,
        error_message: &str,
    ) -> Result<[f64; N], ParseError> {
        let (values, count) = self.scanner.parse_numbers()?;
        if count < min_count { Err(self.scanner.create_error(error_message)) } else { Ok(values) }
    }

    #[inline]
    fn parse_position(&mut self) -> Result<(), ParseError> {
        let position = self.parse_vector(3, "a vertex needs three numbers: v x y z")?;
        let Geometry { positions, colors, .. } = &mut self.chunk.geometry;
        // A single fourth number is a rational weight, which only free-form geometry uses.
        if self.scanner.seek_token_in_line()
            && let ([r, g, b, a], count @ 3..) = self.scanner.parse_numbers()?
        {
            colors.resize(positions.len(), [1.0; 4]);
            colors.push([r, g, b, if count == 4 { a } else { 1.0 }].map(|value| value as f32));
        }
        positions.push(position.into());
        Ok(())
    }

    #[inline]
    fn parse_face(&mut self) -> Result<(), ParseError> {
        if !self.read_corners(3)? {
            self.chunk.geometry.skip_face();
            return Ok(());
        }
        let get_index_layout =
            |corner: &Corner| (corner.uv == INVALID_INDEX, corner.normal == INVALID_INDEX);
        if self.scanner.remaining().is_empty()
            && self.corners.first().map(get_index_layout)
                != self.corners.last().map(get_index_layout)
        {
            return Err(self.scanner.create_error("the last vertex reference is incomplete"));
        }
        self.chunk.geometry.push_polygon(&self.corners);
        Ok(())
    }

    /// Parses this line's corners, and returns whether there are at least `min_count`.
    #[inline]
    fn read_corners(&mut self, min_count: usize) -> Result<bool, ParseError> {
        self.corners.clear();
        while self.scanner.seek_token_in_line() {
            if self.corners.len() == limits::POLYGON_CORNERS {
                let limit = limits::POLYGON_CORNERS;
                return Err(self
                    .scanner
                    .create_error(format!("it has more vertices than the limit of {limit}")));
            }
            let corner = self.parse_corner()?;
            self.corners.push(corner);
        }
        if self.corners.len() >= min_count {
            return Ok(true);
        }
        if self.scanner.remaining().is_empty() {
            return Err(self
                .scanner
                .create_error(format!("this needs at least {min_count} vertices")));
        }
        self.chunk.diagnostics.add_count(DiagnosticKind::TOO_FEW_VERTICES, 1);
        Ok(false)
    }

    #[inline]
    fn parse_corner(&mut self) -> Result<Corner, ParseError> {
        let start = self.scanner.offset;
        let position = self.parse_index(self.chunk.geometry.positions.len());
        let mut corner = Corner { position, uv: INVALID_INDEX, normal: INVALID_INDEX };
        if self.scanner.consume_byte(b'/') {
            corner.uv = self.parse_index(self.chunk.geometry.uvs.len());
            if self.scanner.consume_byte(b'/') {
                corner.normal = self.parse_index(self.chunk.geometry.normals.len());
            }
        }
        if position == INVALID_INDEX || !self.scanner.is_at_token_end() {
            return Err(self
                .create_corner_error(start, "is not a vertex reference such as 7, 7/2 or 7/2/5"));
        }
        match self.position_counts {
            Some(PositionCounts { preceding_count, total_count })
                if to_absolute_index(position, preceding_count) >= total_count =>
            {
                let cause = format!("names no vertex: the file has {total_count}, indexed from 1");
                Err(self.create_corner_error(start, &cause))
            }
            _ => Ok(corner),
        }
    }

    #[cold]
    fn create_corner_error(&mut self, start: usize, cause: &str) -> ParseError {
        self.scanner.offset = start;
        let token = format_excerpt(self.scanner.read_token());
        self.scanner.create_error(format!("\"{token}\" {cause}"))
    }

    /// Parses an index and makes it 0-based. `parsed_count` is the current length of the indexed
    /// list in this chunk.
    #[inline]
    fn parse_index(&mut self, parsed_count: usize) -> u32 {
        match self.scanner.parse_u32() {
            Some(number) => number.wrapping_sub(1).min(OUT_OF_RANGE),
            None => self.parse_signed_index(parsed_count),
        }
    }

    fn parse_signed_index(&mut self, parsed_count: usize) -> u32 {
        let is_negative = self.scanner.consume_byte(b'-');
        if !is_negative && !self.scanner.consume_byte(b'+') {
            return INVALID_INDEX;
        }
        match self.scanner.parse_u32() {
            Some(number @ 1..OUT_OF_RANGE) if is_negative => {
                self.chunk.has_relative_indices = true;
                RELATIVE_INDEX_BASE.wrapping_add(parsed_count as u32).wrapping_sub(number)
            }
            Some(number @ 1..OUT_OF_RANGE) => number - 1,
            _ => OUT_OF_RANGE,
        }
    }
}

fn parse_smoothing_group(group: &[u8]) -> Smoothing {
    match Scanner::new(group).parse_u32() {
        Some(number) => Smoothing(number.saturating_add(Smoothing::FLAT.0)),
        None if group.eq_ignore_ascii_case(b"on") => Smoothing(Smoothing::FLAT.0 + 1),
        None => Smoothing::FLAT,
    }
}
