//! The parsed model shared by PMX and PMD, converted to right-handed coordinates with V up.

use glam::{Vec2, Vec3, Vec4};
use inei_scene::{Influence, MorphOffset, Outline, SphereMode, Vertex};

#[derive(Default)]
pub(super) struct MmdModel {
    pub vertices: Vec<MmdVertex>,
    /// Three indices per triangle, with clockwise winding. Not yet range-checked.
    pub indices: Vec<u32>,
    pub materials: Vec<MmdMaterial>,
    pub bones: Vec<MmdBone>,
    pub morphs: Vec<MmdMorph>,
    /// A PMX's texture table, which may name files that no material uses.
    pub texture_names: Vec<String>,
}

pub(super) struct MmdVertex {
    pub vertex: Vertex,
    /// PMX's first additional UV: sub-texture coordinates or a vertex color.
    pub additional_uv: Vec4,
    pub influence: Influence,
    pub outline_scale: f32,
}

/// A PMX or PMD material.
#[derive(Default)]
pub(super) struct MmdMaterial {
    /// The number of indices that use this material, following those of the previous materials.
    pub index_count: usize,
    pub draw_mode: DrawMode,
    pub diffuse: Vec4,
    pub specular: Vec3,
    pub shininess: f32,
    pub ambient: Vec3,
    pub two_sided: bool,
    pub casts_shadow: bool,
    pub receives_shadow: bool,
    pub has_vertex_colors: bool,
    pub outline: Option<Outline>,
    pub texture: Option<String>,
    pub sphere: Option<(String, SphereMode)>,
    pub ramp: Option<ToonRamp>,
}

#[derive(Clone, Copy, Default)]
pub(super) enum DrawMode {
    #[default]
    Triangles,
    Edges,
    Points,
}

pub(super) enum ToonRamp {
    /// The 0-based index of one of MMD's ten built-in toon ramps.
    BuiltIn(usize),
    File(String),
}

pub(super) struct MmdBone {
    pub name: String,
    /// The parent's index, which may be greater than this bone's.
    pub parent: Option<u32>,
    /// The position in model space.
    pub position: Vec3,
}

/// A morph. Bone and material morphs keep only their names.
#[derive(Default)]
pub(super) struct MmdMorph {
    pub name: String,
    pub offsets: Vec<MorphOffset>,
    pub members: Vec<(u32, f32)>,
}

impl MmdVertex {
    pub fn get_second_uv(&self) -> Vec2 {
        crate::geometry::indexed::flip_v(Vec2::new(self.additional_uv.x, self.additional_uv.y))
    }
}
