//! Indexed geometry.

mod outliers;
mod rig_attributes;

pub use rig_attributes::{Influence, MorphOffset, MorphTarget};

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3, Vec2, Vec3, Vec3A};

use self::outliers::select_inliers;
use crate::Bounds;

/// A mesh vertex. Its 32 bytes fit a single vector load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// The position relative to the model's origin. Must be finite.
    pub position: Vec3,
    /// The unit normal. May be zero for lines and points, which then face the camera.
    pub normal: Vec3,
    /// Texture coordinates, with V pointing up.
    pub uv: Vec2,
}

/// A mesh's topology and index buffer, in file order.
#[derive(Clone, Debug, PartialEq)]
pub enum Primitives {
    /// A triangle list with counter-clockwise front faces.
    Triangles(Vec<[u32; 3]>),
    /// A line list.
    Lines(Vec<[u32; 2]>),
    /// A point list.
    Points(Vec<u32>),
}

impl Primitives {
    /// Returns the flattened vertex indices.
    pub fn indices(&self) -> &[u32] {
        match self {
            Self::Triangles(triangles) => triangles.as_flattened(),
            Self::Lines(lines) => lines.as_flattened(),
            Self::Points(points) => points,
        }
    }
}

impl Default for Primitives {
    fn default() -> Self {
        Self::Triangles(Vec::new())
    }
}

/// The attributes and indices of a mesh. Each per-vertex array is empty or has the length of
/// `vertices`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MeshData {
    /// The vertex buffer.
    pub vertices: Vec<Vertex>,
    /// The topology and indices.
    pub primitives: Primitives,
    /// Per-vertex RGBA in the scene's color space.
    pub colors: Vec<[f32; 4]>,
    /// Per-vertex texture coordinates of UV set 1.
    pub second_uvs: Vec<Vec2>,
    /// Per-vertex unit tangents in XYZ, with the handedness (1 or −1) in W: the bitangent is
    /// `cross(normal, tangent) * w`. If empty, the tangent frame is derived from the normal map's
    /// UVs.
    pub tangents: Vec<[f32; 4]>,
    /// Per-vertex scale factors for the material's outline width.
    pub outline_scales: Vec<f32>,
    /// Per-vertex joint indices and weights.
    pub influences: Vec<Influence>,
    /// The morph targets.
    pub targets: Vec<MorphTarget>,
    /// The source face index of each triangle. If empty, the triangle index is used.
    pub faces: Vec<u32>,
    /// Whether shading uses face normals and ignores vertex normals.
    pub faceted: bool,
}

/// The vertex attributes that a pose replaces. An empty list keeps the rest pose's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Deformation {
    /// Replaces [`MeshData::vertices`].
    pub vertices: Vec<Vertex>,
    /// Replaces [`MeshData::tangents`].
    pub tangents: Vec<[f32; 4]>,
    /// Replaces [`MeshData::colors`].
    pub colors: Vec<[f32; 4]>,
}

/// Vertices and the primitives that index them. A mesh is immutable, so backends cache by identity.
///
/// All poses of a mesh share its [`topology`](Self::topology).
#[derive(Clone)]
pub struct Mesh {
    data: Arc<MeshData>,
    deformation: Deformation,
    bounds: Bounds,
    is_opaque: bool,
    /// Caches [`Mesh::remove_outliers`].
    inliers: OnceLock<Option<Arc<Mesh>>>,
}

impl PartialEq for Mesh {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data && self.deformation == other.deformation
    }
}

impl From<MeshData> for Mesh {
    /// Removes unreferenced vertices.
    ///
    /// # Panics
    /// If an index is out of range, or an attribute array has the wrong length.
    fn from(mut data: MeshData) -> Self {
        let lengths = [
            data.colors.len(),
            data.second_uvs.len(),
            data.tangents.len(),
            data.outline_scales.len(),
            data.influences.len(),
        ];
        assert!(
            lengths.iter().all(|&n| n == 0 || n == data.vertices.len()),
            "attribute arrays must be empty or match the vertex count"
        );
        data.remove_unused_vertices();
        let mesh = Self::from_shared(Arc::new(data), Deformation::default());
        let face_count = mesh.data.faces.len();
        assert!(
            face_count == 0 || face_count == mesh.triangles().len(),
            "`faces` must be empty or match the triangle count"
        );
        mesh
    }
}

impl Mesh {
    /// Creates a mesh with optional per-vertex colors.
    ///
    /// # Panics
    /// If an index is out of range, or `colors` is neither empty nor as long as `vertices`.
    pub fn new(vertices: Vec<Vertex>, colors: Vec<[f32; 4]>, primitives: Primitives) -> Self {
        MeshData { vertices, colors, primitives, ..MeshData::default() }.into()
    }

    fn from_shared(data: Arc<MeshData>, deformation: Deformation) -> Self {
        let vertices = select_posed(&deformation.vertices, &data.vertices);
        let positions = vertices.iter().map(|vertex| Vec3A::from(vertex.position));
        let (min, max) = positions
            .fold((Vec3A::INFINITY, Vec3A::NEG_INFINITY), |(min, max), p| (min.min(p), max.max(p)));
        let bounds = Bounds { min: min.as_dvec3(), max: max.as_dvec3() };
        let colors = select_posed(&deformation.colors, &data.colors);
        let is_opaque = colors.iter().all(|color| color[3] >= 1.0);
        Self { data, deformation, bounds, is_opaque, inliers: OnceLock::new() }
    }

    /// A mesh with the same topology and other vertex attributes.
    ///
    /// # Panics
    /// If a list of `deformation` is neither empty nor as long as the one that it replaces.
    pub fn deform(&self, deformation: Deformation) -> Self {
        let lengths = [
            (deformation.vertices.len(), self.data.vertices.len()),
            (deformation.tangents.len(), self.data.tangents.len()),
            (deformation.colors.len(), self.data.colors.len()),
        ];
        let is_valid = lengths.iter().all(|&(length, expected)| length == 0 || length == expected);
        assert!(is_valid, "(actual, expected) attribute counts differ: {lengths:?}");
        Self::from_shared(Arc::clone(&self.data), deformation)
    }

    /// Whether this mesh is a posed copy of another mesh.
    pub fn is_deformed(&self) -> bool {
        !self.deformation.vertices.is_empty()
    }

    /// The rest pose that all poses of this mesh share. Its identity is the cache key for what
    /// depends only on the primitives.
    pub fn topology(&self) -> &Arc<MeshData> {
        &self.data
    }

    /// Returns a point cloud's positions without its distant outliers, or the mesh itself if it has
    /// none.
    pub(crate) fn remove_outliers(self: Arc<Self>) -> Arc<Self> {
        let is_cloud = matches!(self.primitives(), Primitives::Points(_));
        let select = || is_cloud.then(|| select_inliers(&self).map(Arc::new))?;
        self.inliers.get_or_init(select).clone().unwrap_or(self)
    }

    /// All attributes, in the rest pose. [`vertices`](Self::vertices), [`colors`](Self::colors) and
    /// [`tangents`](Self::tangents) return the posed ones.
    #[inline]
    pub fn data(&self) -> &MeshData {
        &self.data
    }

    /// Returns the vertices, each of which is referenced by a primitive.
    #[inline]
    pub fn vertices(&self) -> &[Vertex] {
        select_posed(&self.deformation.vertices, &self.data.vertices)
    }

    /// Returns the per-vertex RGBA colors, or an empty slice.
    #[inline]
    pub fn colors(&self) -> &[[f32; 4]] {
        select_posed(&self.deformation.colors, &self.data.colors)
    }

    /// The tangent of each vertex, or an empty slice.
    #[inline]
    pub fn tangents(&self) -> &[[f32; 4]] {
        select_posed(&self.deformation.tangents, &self.data.tangents)
    }

    /// Returns the triangles, lines or points.
    pub fn primitives(&self) -> &Primitives {
        &self.data.primitives
    }

    /// Returns the triangles, or an empty slice for a line or point mesh.
    #[inline]
    pub fn triangles(&self) -> &[[u32; 3]] {
        match &self.data.primitives {
            Primitives::Triangles(triangles) => triangles,
            Primitives::Lines(_) | Primitives::Points(_) => &[],
        }
    }

    /// Returns the source face index of the triangle at `triangle_index`.
    #[inline]
    pub fn face(&self, triangle_index: u32) -> u32 {
        self.data.faces.get(triangle_index as usize).copied().unwrap_or(triangle_index)
    }

    /// Returns the bounding box of the vertices.
    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// Returns whether every vertex color has an alpha of at least 1.
    #[inline]
    pub fn is_opaque(&self) -> bool {
        self.is_opaque
    }
}

impl Bounds {
    /// Returns the tight bounding box of `mesh` after `transform`. Reads the vertices only if
    /// `transform` is not axis-aligned, where transforming the mesh's box would overestimate.
    pub fn of_mesh(mesh: &Mesh, transform: DAffine3) -> Self {
        // The tolerance allows for 90° rotations stored in single precision.
        let is_axis_aligned = |v: DVec3| v.element_sum() <= v.max_element() * (1.0 + 1e-6);
        if (0..3).all(|axis| is_axis_aligned(transform.matrix3.col(axis).abs())) {
            return mesh.bounds().transformed(transform);
        }
        let positions = mesh.vertices().iter().map(|vertex| vertex.position.as_dvec3());
        Self::around(positions.map(|position| transform.transform_point3(position)))
    }
}

#[inline]
fn select_posed<'a, T>(posed: &'a [T], rest: &'a [T]) -> &'a [T] {
    if posed.is_empty() { rest } else { posed }
}

impl fmt::Debug for Mesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mesh({} vertices, {} triangles)", self.vertices().len(), self.triangles().len())
    }
}

impl MeshData {
    fn remove_unused_vertices(&mut self) {
        let mut used_mask = vec![false; self.vertices.len()];
        for &index in self.primitives.indices() {
            used_mask[index as usize] = true;
        }
        for target in &mut self.targets {
            target.offsets.retain(|offset| used_mask[offset.vertex as usize]);
        }
        self.targets.retain(|target| !target.offsets.is_empty());
        if !used_mask.contains(&false) {
            return;
        }
        let index_remap: Vec<u32> = used_mask
            .iter()
            .scan(0, |next_index, &is_used| {
                Some(std::mem::replace(next_index, *next_index + u32::from(is_used)))
            })
            .collect();
        let indices = match &mut self.primitives {
            Primitives::Triangles(triangles) => triangles.as_flattened_mut(),
            Primitives::Lines(lines) => lines.as_flattened_mut(),
            Primitives::Points(points) => points,
        };
        let offsets = self.targets.iter_mut().flat_map(|target| &mut target.offsets);
        for index in indices.iter_mut().chain(offsets.map(|offset| &mut offset.vertex)) {
            *index = index_remap[*index as usize];
        }
        retain_by_mask(&mut self.vertices, &used_mask);
        retain_by_mask(&mut self.colors, &used_mask);
        retain_by_mask(&mut self.second_uvs, &used_mask);
        retain_by_mask(&mut self.tangents, &used_mask);
        retain_by_mask(&mut self.outline_scales, &used_mask);
        retain_by_mask(&mut self.influences, &used_mask);
    }
}

fn retain_by_mask<T>(items: &mut Vec<T>, mask: &[bool]) {
    let mut mask = mask.iter();
    items.retain(|_| mask.next() == Some(&true));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_exclude_unused_vertices() {
        let create_vertex = |x| Vertex { position: Vec3::splat(x), ..Vertex::default() };
        let vertices = vec![
            create_vertex(900.0),
            create_vertex(1.0),
            create_vertex(-70.0),
            create_vertex(2.0),
        ];
        let mesh = Mesh::new(vertices, Vec::new(), Primitives::Lines(vec![[3, 1]]));
        assert_eq!((mesh.bounds().min.x, mesh.bounds().max.x), (1.0, 2.0));
        assert_eq!(mesh.primitives().indices(), [1, 0]);
    }
}
