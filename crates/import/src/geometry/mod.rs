//! Converts polygons, lines and points to meshes. Readers of formats with separate indices per
//! attribute fill a [`Geometry`]; the others use [`indexed`].

mod elements;
pub(crate) mod indexed;
mod meshes;
mod normals;
mod repair;
mod sweep;
mod triangulate;
mod weld;

use std::{collections::BTreeSet, path::Path};

use glam::{DVec3, Vec2, Vec3};
use inei_scene::{Bounds, ColorSpace, Mesh, Primitives};

pub(crate) use elements::{
    AttributeIndices, Corner, Elements, INVALID_INDEX, Polygon, Smoothing, StateRun,
};
pub(crate) use repair::is_valid_position;
pub(crate) use weld::PositionSet;

use crate::{diagnostics::Diagnostics, error::Result, limits};

/// Unprocessed geometry, as stored in the file. Every position index is in range; any other index
/// may be [`INVALID_INDEX`] or out of range.
#[derive(Debug, Default)]
pub(crate) struct Geometry {
    pub positions: Vec<DVec3>,
    /// Per-position sRGB color and alpha, or empty.
    pub colors: Vec<[f32; 4]>,
    /// Per-triangle sRGB color and alpha for a prefix of `triangles`. Overrides `colors`.
    pub triangle_colors: Vec<[f32; 4]>,
    /// Per-line sRGB color and alpha for a prefix of `lines`. Overrides `colors`.
    pub line_colors: Vec<[f32; 4]>,
    /// Whether `positions` is known to hold no duplicates.
    pub is_welded: bool,
    pub uvs: Vec<Vec2>,
    pub normals: Vec<Vec3>,
    /// An n-sided polygon is stored as a fan of n − 2 triangles.
    pub triangles: Elements<3>,
    /// The fans with more than one triangle, in file order.
    pub polygons: Vec<Polygon>,
    /// For each skipped face, the number of triangles that precede it.
    pub skipped_faces: Vec<u32>,
    pub lines: Elements<2>,
    pub points: Elements<1>,
}

/// A model's meshes in draw order, each paired with its material index.
pub(crate) struct MeshList {
    pub meshes: Vec<(u32, Mesh)>,
    pub origin: DVec3,
    pub diagnostics: Diagnostics,
}

impl Geometry {
    /// Adds a polygon of three or more corners.
    #[inline]
    pub fn push_polygon(&mut self, corners: &[Corner]) {
        if corners.len() > 3 {
            let (start, count) = (self.triangles.len() as u32, corners.len() as u32 - 2);
            self.polygons.push(Polygon { start, count });
        }
        for edge in corners[1..].windows(2) {
            self.triangles.push([corners[0], edge[0], edge[1]]);
        }
    }

    /// Skips a face with fewer than three corners. It still consumes a face index.
    pub fn skip_face(&mut self) {
        self.skipped_faces.push(self.triangles.len() as u32);
    }

    /// Returns each triangle's source face index, or an empty vector if the mapping is the
    /// identity.
    fn compute_face_indices(&self) -> Vec<u32> {
        if self.polygons.is_empty() && self.skipped_faces.is_empty() {
            return Vec::new();
        }
        let mut face_indices = Vec::with_capacity(self.triangles.len());
        let mut polygons = self.polygons.iter().peekable();
        let mut skipped = self.skipped_faces.iter().peekable();
        let mut face_index = 0;
        while face_indices.len() < self.triangles.len() {
            let start = face_indices.len() as u32;
            if skipped.next_if_eq(&&start).is_none() {
                let count =
                    polygons.next_if(|next| next.start == start).map_or(1, |next| next.count);
                face_indices.extend(std::iter::repeat_n(face_index, count as usize));
            }
            face_index += 1;
        }
        face_indices
    }

    /// Whether there are no triangles, lines or points.
    pub fn is_empty(&self) -> bool {
        self.triangles.len() + self.lines.len() + self.points.len() == 0
    }

    /// Returns the indices of the materials assigned to at least one element.
    pub fn collect_used_materials(&self) -> BTreeSet<u32> {
        let spans =
            self.triangles.iter_runs().chain(self.lines.iter_runs()).chain(self.points.iter_runs());
        spans.map(|(run, _)| run.material).collect()
    }

    /// Emits one point per position, with the normal at the same index if the counts match.
    pub fn make_point_cloud(&mut self) {
        self.points.positions = (0..self.positions.len() as u32).map(|index| [index]).collect();
        if self.normals.len() == self.positions.len() {
            self.points.normals = AttributeIndices::SameAsPositions;
        }
    }

    /// Repairs, triangulates and indexes the geometry. `crease_angle`, in degrees, overrides the
    /// file's smoothing groups.
    pub fn into_meshes(mut self, color_space: ColorSpace, crease_angle: Option<f32>) -> MeshList {
        let mut diagnostics = Diagnostics::default();
        let has_invalid_positions =
            repair::sanitize_attributes(&mut self, color_space, &mut diagnostics);
        triangulate::retriangulate_concave_polygons(&mut self);
        repair::fix_winding(&mut self, &mut diagnostics);
        normals::generate_missing_normals(&mut self, crease_angle, &mut diagnostics);
        let (positions, colors) = (&mut self.positions, &mut self.colors);
        // This must follow normal generation, which sums face normals per position.
        spread_colors(&mut self.triangles, &self.triangle_colors, positions, colors);
        spread_colors(&mut self.lines, &self.line_colors, positions, colors);

        let (origin, face_indices) = (self.compute_origin(), self.compute_face_indices());
        let Self { positions, colors, uvs, normals, triangles, lines, points, .. } = &mut self;
        let attributes = meshes::VertexAttributes {
            positions,
            colors,
            uvs,
            normals,
            origin,
            has_invalid_positions,
        };
        let mut meshes = attributes.build_meshes(
            std::mem::take(triangles),
            Some(face_indices),
            Primitives::Triangles,
            &mut diagnostics,
        );
        meshes.extend(attributes.build_meshes(
            std::mem::take(lines),
            None,
            Primitives::Lines,
            &mut diagnostics,
        ));
        let to_points = |points: Vec<[u32; 1]>| Primitives::Points(points.into_flattened());
        meshes.extend(attributes.build_meshes(
            std::mem::take(points),
            None,
            to_points,
            &mut diagnostics,
        ));
        MeshList { meshes, origin, diagnostics }
    }

    /// Returns the model's center if it is so far from the origin that `f32` would lose precision,
    /// and otherwise zero. Any nearby point works, so a sample of the used positions is sufficient.
    fn compute_origin(&self) -> DVec3 {
        const SAMPLE_COUNT: usize = 1024;
        const MAX_DISTANCE_TO_SIZE_RATIO: f64 = 16.0;
        let indices = [
            self.triangles.positions.as_flattened(),
            self.lines.positions.as_flattened(),
            self.points.positions.as_flattened(),
        ];
        let sampled =
            indices.iter().flat_map(|list| list.iter().step_by(list.len() / SAMPLE_COUNT + 1));
        let positions = sampled.map(|&index| self.positions[index as usize]);
        let bounds = Bounds::around(positions.filter(|position| position.is_finite()));
        let is_far = bounds.center().abs().max_element()
            > MAX_DISTANCE_TO_SIZE_RATIO * bounds.size().max_element();
        if !bounds.is_empty() && is_far { bounds.center() } else { DVec3::ZERO }
    }
}

/// Converts `element_colors` to vertex colors, by copying a position for each color around it.
fn spread_colors<const N: usize>(
    elements: &mut Elements<N>,
    element_colors: &[[f32; 4]],
    positions: &mut Vec<DVec3>,
    colors: &mut Vec<[f32; 4]>,
) {
    if element_colors.is_empty() {
        return;
    }
    let Elements { positions: indices, uvs, normals, .. } = elements;
    uvs.make_explicit(indices);
    normals.make_explicit(indices);
    colors.resize(positions.len(), [1.0; 4]);
    let mut latest_copy: Vec<u32> = (0..positions.len() as u32).collect();
    for (element, &color) in indices.iter_mut().zip(element_colors) {
        for index in element {
            let copy = &mut latest_copy[*index as usize];
            if colors[*copy as usize] != color {
                *copy = positions.len() as u32;
                positions.push(positions[*index as usize]);
                colors.push(color);
            }
            *index = *copy;
        }
    }
}

/// Fails if `count` exceeds `limits::ELEMENTS`. `description` names the counted items in the
/// message.
pub(crate) fn check_element_count(path: &Path, description: &str, count: usize) -> Result<()> {
    limits::check_count_limit(path, description, count, limits::ELEMENTS)
}
