//! Model animation: the node hierarchy, skins, morph targets and animation clips.
//!
//! Out-of-range indices are ignored, so an invalid rig cannot cause a panic.

mod clip;
mod pose;
mod skin;

pub use clip::{Clip, Interpolation, Property, Track};

use glam::{DAffine3, DQuat, DVec3};

use crate::{Light, Projection};

/// A model's node hierarchy, with its skins, morphs, clips, cameras and lights.
#[derive(Clone, Debug, Default)]
pub struct Rig {
    /// Bones and other nodes. Parents precede their children.
    pub nodes: Vec<Node>,
    /// The joints of each skin, indexed by [`Influence`](crate::Influence).
    pub skins: Vec<Vec<Joint>>,
    /// The weights of morph targets.
    pub morphs: Vec<Morph>,
    /// The animation clips.
    pub clips: Vec<Clip>,
    /// The model's cameras.
    pub cameras: Vec<RigCamera>,
    /// The model's lights, each with the index of the node whose space it is in.
    pub lights: Vec<(u32, Light)>,
}

/// A bone or other node in the hierarchy. Its transform applies scale, then rotation, then
/// translation.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// The name in the source file.
    pub name: String,
    /// The parent's index, which must be less than this node's index.
    pub parent: Option<u32>,
    /// The rest translation.
    pub translation: DVec3,
    /// The rest rotation, as a unit quaternion.
    pub rotation: DQuat,
    /// The rest scale.
    pub scale: DVec3,
    /// A static transform, applied after scale, rotation and translation.
    pub matrix: DAffine3,
}

impl Default for Node {
    fn default() -> Self {
        Self {
            name: String::new(),
            parent: None,
            translation: DVec3::ZERO,
            rotation: DQuat::IDENTITY,
            scale: DVec3::ONE,
            matrix: DAffine3::IDENTITY,
        }
    }
}

/// A joint of a skin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Joint {
    /// The node index.
    pub node: u32,
    /// The inverse bind matrix, from mesh space to node space.
    pub inverse_bind: DAffine3,
}

/// An animatable morph target weight.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Morph {
    /// The name in the source file.
    pub name: String,
    /// The rest weight.
    pub weight: f32,
    /// Group morph members as `(morph index, factor)`. Each gains `weight * factor`.
    pub members: Vec<(u32, f32)>,
}

/// The binding of a submesh to a rig.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Binding {
    /// The index of the parent node. Ignored if the submesh is skinned.
    pub node: Option<u32>,
    /// The skin index. Ignored if the mesh has no influences.
    pub skin: Option<u32>,
    /// The index of the submesh's first morph in the rig. Instances of one mesh have independent
    /// weights.
    pub first_morph: u32,
}

/// A camera that looks along its node's −Z, with +Y up.
#[derive(Clone, Debug, PartialEq)]
pub struct RigCamera {
    /// The name that `--camera` selects.
    pub name: String,
    /// The node index.
    pub node: u32,
    /// The projection.
    pub projection: Projection,
}
