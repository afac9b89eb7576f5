//! Converts MMD bones and morphs to the rig representation shared with glTF.

use glam::{DAffine3, DVec3};
use inei_scene::{Joint, Morph, Node, Rig};

use super::model::{MmdBone, MmdModel};
use crate::diagnostics::{DiagnosticKind, Diagnostics};

/// Builds a rig with one skin, whose joints are the bones in file order. Its rest pose equals the
/// bind pose.
pub(super) fn build_rig(model: &MmdModel, diagnostics: &mut Diagnostics) -> Rig {
    let bones = &model.bones;
    // With positions quantized to 2⁻²⁴, parent-relative offsets sum back exactly.
    let grid = f64::from(1 << 24);
    let quantize_position = |bone: &MmdBone| (bone.position.as_dvec3() * grid).round() / grid;
    let mut node_indices: Vec<Option<u32>> = vec![None; bones.len()];
    let mut nodes = Vec::new();
    for index in sort_topologically(bones) {
        let bone = &bones[index];
        let parent = bone.parent.and_then(|parent| {
            Some((
                node_indices.get(parent as usize).copied()??,
                quantize_position(&bones[parent as usize]),
            ))
        });
        if bone.parent.is_some() && parent.is_none() {
            diagnostics.add_occurrence(DiagnosticKind::INVALID_BONE_PARENT, &bone.name);
        }
        node_indices[index] = Some(nodes.len() as u32);
        nodes.push(Node {
            name: bone.name.clone(),
            parent: parent.map(|(node_index, _)| node_index),
            translation: quantize_position(bone)
                - parent.map_or(DVec3::ZERO, |(_, parent_position)| parent_position),
            ..Node::default()
        });
    }
    let create_joint = |(bone, node)| Joint {
        node,
        inverse_bind: DAffine3::from_translation(-quantize_position(bone)),
    };
    let morphs = model.morphs.iter().map(|morph| Morph {
        name: morph.name.clone(),
        weight: 0.0,
        members: morph.members.clone(),
    });
    Rig {
        nodes,
        skins: vec![
            bones.iter().zip(node_indices.into_iter().flatten()).map(create_joint).collect(),
        ],
        morphs: morphs.collect(),
        ..Rig::default()
    }
}

/// Returns the bone indices with parents before children. In a cycle, one bone precedes its parent.
fn sort_topologically(bones: &[MmdBone]) -> Vec<usize> {
    let mut is_visited = vec![false; bones.len()];
    let mut order = Vec::new();
    for index in 0..bones.len() {
        let start = order.len();
        let mut next = Some(index);
        while let Some(index) = next.filter(|&index| is_visited.get(index) == Some(&false)) {
            is_visited[index] = true;
            order.push(index);
            next = bones[index].parent.map(|parent| parent as usize);
        }
        order[start..].reverse();
    }
    order
}
