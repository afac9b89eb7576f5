//! Builds a model from in-memory arrays, with the same geometry processing as for files.

use glam::{DVec3, Vec2, Vec3};
use inei_scene::{ColorSpace, Model};

use crate::geometry::{Corner, Geometry, INVALID_INDEX};

/// Indexed vertex and face arrays. An empty per-vertex or per-face array means that the attribute
/// is absent.
#[derive(Clone, Debug, Default)]
pub struct Arrays {
    /// Vertex positions.
    pub positions: Vec<DVec3>,
    /// Per-vertex normals. If empty, they are generated from the faces.
    pub normals: Vec<Vec3>,
    /// Per-vertex texture coordinates, with V pointing up.
    pub uvs: Vec<Vec2>,
    /// Per-vertex sRGB color and alpha.
    pub colors: Vec<[f32; 4]>,
    /// Per-polygon sRGB color and alpha, for use when `colors` is empty.
    pub face_colors: Vec<[f32; 4]>,
    /// The vertex indices of all faces, concatenated.
    pub faces: Vec<u32>,
    /// The number of indices per face: 1 for points, 2 for lines, 3 or more for polygons.
    pub corners: usize,
}

impl Arrays {
    /// Builds a model with the default material. Edges sharper than `crease_angle` degrees are not
    /// smoothed.
    ///
    /// # Panics
    /// If `corners` is 0, a vertex index is out of range, or an array has the wrong length.
    pub fn into_model(self, color_space: ColorSpace, crease_angle: Option<f32>) -> Model {
        let Self {
            positions,
            normals,
            uvs,
            colors,
            face_colors,
            faces,
            corners: vertices_per_face,
        } = self;
        let (has_uvs, has_normals) = (!uvs.is_empty(), !normals.is_empty());
        let triangle_colors = face_colors
            .into_iter()
            .flat_map(|color| std::iter::repeat_n(color, vertices_per_face.saturating_sub(2)))
            .collect();
        let mut geometry =
            Geometry { positions, normals, uvs, colors, triangle_colors, ..Geometry::default() };
        let mut face = Vec::new();
        for indices in faces.chunks_exact(vertices_per_face) {
            face.clear();
            face.extend(indices.iter().map(|&position| Corner {
                position,
                uv: if has_uvs { position } else { INVALID_INDEX },
                normal: if has_normals { position } else { INVALID_INDEX },
            }));
            match face[..] {
                [point] => geometry.points.push([point]),
                [start, end] => geometry.lines.push([start, end]),
                _ => geometry.push_polygon(&face),
            }
        }
        let mesh_list = geometry.into_meshes(color_space, crease_angle);
        let parts = mesh_list.meshes.into_iter().flat_map(|(_, mesh)| Model::from(mesh).parts);
        Model { parts: parts.collect(), origin: mesh_list.origin, ..Model::default() }
    }
}
