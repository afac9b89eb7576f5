//! The per-vertex data that skinning and morphing read.

use glam::{Vec2, Vec3};

/// The skinning joints and weights of one vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Influence {
    /// Indices into the skin's joints.
    pub joints: [u16; 4],
    /// The joint weights, which sum to 1.
    pub weights: [f32; 4],
}

/// The vertex displacements of one morph at weight 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MorphTarget {
    /// The morph index, relative to the submesh's [`first_morph`](crate::Binding::first_morph).
    pub morph: u32,
    /// The sparse per-vertex offsets.
    pub offsets: Vec<MorphOffset>,
}

/// The morph displacement of one vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MorphOffset {
    /// The vertex index.
    pub vertex: u32,
    /// The position offset.
    pub position: Vec3,
    /// The normal offset.
    pub normal: Vec3,
    /// The texture coordinate offset.
    pub uv: Vec2,
    /// The RGBA color offset, if the mesh has vertex colors.
    pub color: [f32; 4],
}
