//! PLY: ASCII, or binary in either byte order. Supports meshes, edges and point clouds.

mod header;
mod row;
mod values;

use std::path::Path;

use glam::{DVec2, DVec3};

use self::{
    header::{Element, Encoding, Header},
    row::{Row, Semantic},
    values::{BinaryReader, ReadError, ValueReader},
};
use crate::{
    Contents, Error,
    diagnostics::DiagnosticKind,
    error::{HELP_COPY_AGAIN, Result},
    geometry::{Corner, Geometry, INVALID_INDEX, StateRun, check_element_count},
    limits,
    material::{MaterialDescriptor, TextureReference, TextureSlot},
    report::ReportBuilder,
    resolver::PathResolver,
    scanner::Scanner,
};

const POSITION: [Semantic; 3] = [Semantic::X, Semantic::Y, Semantic::Z];
const NORMAL: [Semantic; 3] = [Semantic::NormalX, Semantic::NormalY, Semantic::NormalZ];
const UV: [Semantic; 2] = [Semantic::U, Semantic::V];
const EDGE_VERTICES: [Semantic; 2] = [Semantic::Start, Semantic::End];

/// Returns the geometry, and a descriptor for each of its material indices.
pub(crate) fn read(
    path: &Path,
    contents: Contents,
    resolver: &PathResolver,
    report: &mut ReportBuilder,
) -> Result<(Geometry, Vec<Option<MaterialDescriptor>>)> {
    let bytes = contents
        .transcode_bom_to_utf8()
        .and_then(|contents| contents.into_bytes(limits::FILE_BYTES));
    let bytes = bytes.map_err(|error| Error::from_io(path, &error))?;
    let header = header::read(path, &bytes)?;
    let (textures, body_offset) = (&header.textures, header.body_offset);
    resolver.record_inputs(textures, resolver.directory(), report);
    let diagnostics = &mut report.diagnostics;
    let mut builder = GeometryBuilder::new(path, &header, textures.len())?;
    let is_text = header.encoding == Encoding::Ascii;
    let result = if is_text {
        let mut scanner = Scanner::new(&bytes);
        scanner.offset = body_offset;
        let result = builder.read_elements(&header, &mut scanner);
        diagnostics.add_count(DiagnosticKind::DECIMAL_COMMA, scanner.decimal_comma_count);
        result.map(|()| if scanner.seek_token() { scanner.remaining().len() } else { 0 })
    } else {
        let is_big_endian = header.encoding == Encoding::BinaryBigEndian;
        let mut binary = BinaryReader { remaining: &bytes[body_offset..], is_big_endian };
        builder.read_elements(&header, &mut binary).map(|()| binary.remaining.trim_ascii().len())
    };
    let extra_bytes = result.map_err(|(error, element, index)| {
        let location = format!("\"{}\" {} of {}", element.name, index + 1, element.count);
        match error {
            ReadError::UnexpectedEof => Error::truncated(path, format!("it ends in {location}")),
            ReadError::Parse(parse_error) if is_text => parse_error.into_error(path, &bytes),
            ReadError::Parse(parse_error) => {
                Error::new(path, format!("in {location}, {}", parse_error.cause), HELP_COPY_AGAIN)
            }
        }
    })?;
    diagnostics.add_count(DiagnosticKind::EXTRA_DATA, extra_bytes);
    diagnostics.add_count(DiagnosticKind::TOO_FEW_VERTICES, builder.geometry.skipped_faces.len());
    check_element_count(path, "triangles", builder.geometry.triangles.len())?;

    let geometry = builder.build();
    let mut descriptors = vec![None; textures.len().max(1)];
    for material_index in geometry.collect_used_materials() {
        descriptors[material_index as usize] =
            textures.get(material_index as usize).map(|name| MaterialDescriptor {
                textures: vec![(
                    TextureSlot::Diffuse,
                    TextureReference { name: name.clone(), ..TextureReference::default() },
                )],
                directory: resolver.directory().to_owned(),
                ..MaterialDescriptor::default()
            });
    }
    Ok((geometry, descriptors))
}

struct GeometryBuilder {
    geometry: Geometry,
    /// Taken from the header, because faces may precede their vertices.
    vertex_count: usize,
    has_uvs: bool,
    has_normals: bool,
    texture_count: usize,
    /// Per-corner UVs from the faces' `texcoord` lists. Their indices follow those of the
    /// per-vertex UVs.
    corner_uvs: Vec<glam::Vec2>,
    /// One color per triangle, if faces have colors.
    face_colors: Vec<[f32; 4]>,
    corners: Vec<Corner>,
}

impl GeometryBuilder {
    fn new(path: &Path, header: &Header, texture_count: usize) -> Result<Self> {
        let create_missing_error = |description: &str| {
            Error::new(
                path,
                format!("its header describes no {description}"),
                "Export it again as a mesh.",
            )
        };
        let vertices = header.elements.iter().find(|element| element.name == "vertex");
        let vertices = vertices.ok_or_else(|| create_missing_error("vertices"))?;
        let row = Row::new(vertices);
        if !row.has_all(&POSITION) {
            return Err(create_missing_error("x, y and z for the vertices"));
        }
        let mut faces = header.elements.iter().filter(|e| e.name == "face" && e.count > 0);
        if faces.any(|faces| !Row::new(faces).has_all(&[Semantic::Indices])) {
            return Err(create_missing_error("list \"vertex_indices\" for the faces"));
        }
        Ok(Self {
            geometry: Geometry::default(),
            vertex_count: vertices.count,
            has_uvs: row.has_all(&UV),
            has_normals: row.has_all(&NORMAL),
            texture_count,
            corner_uvs: Vec::new(),
            face_colors: Vec::new(),
            corners: Vec::new(),
        })
    }

    /// Reads all elements. An error includes the element definition and row index at which it
    /// occurred.
    fn read_elements<'a>(
        &mut self,
        header: &'a Header,
        reader: &mut impl ValueReader,
    ) -> Result<(), (ReadError, &'a Element, usize)> {
        for element in header.elements.iter().filter(|element| !element.properties.is_empty()) {
            let mut row = Row::new(element);
            let has_colors = row.has_color();
            let add_row: fn(&mut Self, &Row, bool) -> Result<(), String> = match &element.name[..] {
                "vertex" => Self::add_vertex,
                "face" => Self::add_face,
                "tristrips" => Self::add_triangle_strips,
                "edge" if row.has_all(&EDGE_VERTICES) => Self::add_edge,
                _ => |_, _, _| Ok(()),
            };
            for index in 0..element.count {
                row.read(reader)
                    .and_then(|()| {
                        add_row(self, &row, has_colors)
                            .map_err(|cause| reader.create_read_error(cause))
                    })
                    .map_err(|error| (error, element, index))?;
            }
        }
        Ok(())
    }

    fn add_vertex(&mut self, row: &Row, has_color: bool) -> Result<(), String> {
        self.geometry.positions.push(row.get(POSITION).into());
        if self.has_normals {
            self.geometry.normals.push(DVec3::from(row.get(NORMAL)).as_vec3());
        }
        if self.has_uvs {
            self.geometry.uvs.push(DVec2::from(row.get(UV)).as_vec2());
        }
        if has_color {
            self.geometry.colors.push(row.get_color());
        }
        Ok(())
    }

    #[inline]
    fn create_corner(&self, index: f64) -> Result<Corner, String> {
        let position = index as u32;
        if f64::from(position) != index || position as usize >= self.vertex_count {
            let count = self.vertex_count;
            return Err(format!(
                "index {index} names no vertex: the file has {count}, indexed from 0"
            ));
        }
        let index_if_present = |is_present| if is_present { position } else { INVALID_INDEX };
        Ok(Corner {
            position,
            uv: index_if_present(self.has_uvs),
            normal: index_if_present(self.has_normals),
        })
    }

    fn add_face(&mut self, row: &Row, has_color: bool) -> Result<(), String> {
        if row.indices.len() < 3 {
            self.geometry.skip_face();
            return Ok(());
        }
        if row.indices.len() > limits::POLYGON_CORNERS {
            return Err(format!(
                "a face has more vertices than the limit of {}",
                limits::POLYGON_CORNERS
            ));
        }
        self.corners.clear();
        for &index in &row.indices {
            self.corners.push(self.create_corner(index)?);
        }
        let first_uv_index = if self.has_uvs { self.vertex_count } else { 0 };
        for (corner, &uv) in self.corners.iter_mut().zip(row.corner_uvs.as_chunks().0) {
            corner.uv = (first_uv_index + self.corner_uvs.len()) as u32;
            self.corner_uvs.push(DVec2::from(uv).as_vec2());
        }
        let triangles = &mut self.geometry.triangles;
        let material =
            (row.get([Semantic::Texture])[0] as usize).min(self.texture_count.max(1) - 1) as u32;
        if triangles.runs.last().map_or(0, |run| run.material) != material {
            triangles.runs.push(StateRun {
                start: triangles.len() as u32,
                material,
                ..StateRun::default()
            });
        }
        self.geometry.push_polygon(&self.corners);
        if has_color {
            self.face_colors.resize(self.geometry.triangles.len(), row.get_color());
        }
        Ok(())
    }

    /// Adds triangle strips separated by the restart index −1, as in the Stanford scans.
    fn add_triangle_strips(&mut self, row: &Row, _: bool) -> Result<(), String> {
        for strip in row.indices.split(|&index| index < 0.0) {
            for (triangle_index, window) in strip.windows(3).enumerate() {
                let [a, b] = [window[triangle_index % 2], window[1 - triangle_index % 2]];
                let corners = [
                    self.create_corner(a)?,
                    self.create_corner(b)?,
                    self.create_corner(window[2])?,
                ];
                self.geometry.triangles.push(corners);
            }
        }
        Ok(())
    }

    fn add_edge(&mut self, row: &Row, has_color: bool) -> Result<(), String> {
        let [start, end] = row.get(EDGE_VERTICES);
        let corners = [self.create_corner(start)?, self.create_corner(end)?];
        self.geometry.lines.push(corners);
        if has_color {
            self.geometry.line_colors.resize(self.geometry.lines.len(), row.get_color());
        }
        Ok(())
    }

    fn build(mut self) -> Geometry {
        self.geometry.uvs.append(&mut self.corner_uvs);
        if self.geometry.is_empty() {
            self.geometry.make_point_cloud();
        } else if prefers_face_colors(&self.geometry.colors, &self.face_colors) {
            self.geometry.triangle_colors = self.face_colors;
        }
        self.geometry
    }
}

/// Exporters that write both kinds of color fill the unused one with a constant, usually white.
fn prefers_face_colors(vertex_colors: &[[f32; 4]], face_colors: &[[f32; 4]]) -> bool {
    let is_constant = |colors: &[[f32; 4]]| colors.iter().all(|color| *color == colors[0]);
    let is_white =
        |color: &[f32; 4]| [[1.0; 3], [255.0; 3]].iter().any(|white| color[..3] == *white);
    !face_colors.is_empty()
        && is_constant(vertex_colors)
        && (vertex_colors.first().is_none_or(is_white) || !is_constant(face_colors))
}
