//! Rig evaluation, morphing and skinning.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec4, Vec3, Vec4};

use super::{Binding, Clip, Property, Rig, skin::PosedSkin};
use crate::{Deformation, Mesh};

/// The model-space transform of each node and the weight of each morph.
pub(crate) struct Pose {
    nodes: Vec<DAffine3>,
    weights: Vec<f32>,
    /// The joint matrices of each skin, or `None` if all are the identity.
    skins: Vec<Option<PosedSkin>>,
}

impl Rig {
    pub(crate) fn evaluate_pose(&self, clip: Option<&Clip>, time: f64) -> Pose {
        let mut local_transforms: Vec<_> =
            self.nodes.iter().map(|node| (node.scale, node.rotation, node.translation)).collect();
        let mut base_weights: Vec<_> = self.morphs.iter().map(|morph| morph.weight).collect();
        let time = clip.map_or(0.0, |clip| clip.to_local_time(time));
        let mut set_property = |property, value: DVec4| {
            match property {
                Property::Scale(node) => {
                    local_transforms.get_mut(node as usize)?.0 = value.truncate()
                }
                Property::Rotation(node) => {
                    local_transforms.get_mut(node as usize)?.1 =
                        DQuat::from_vec4(value.try_normalize()?);
                }
                Property::Translation(node) => {
                    local_transforms.get_mut(node as usize)?.2 = value.truncate()
                }
                Property::Weight(morph) => *base_weights.get_mut(morph as usize)? = value.x as f32,
            }
            Some(())
        };
        for track in clip.iter().flat_map(|clip| &clip.tracks) {
            let value = track.at(time).filter(|value| value.is_finite());
            value.and_then(|value| set_property(track.property, value.as_dvec4()));
        }

        let mut pose = Pose { nodes: Vec::new(), weights: base_weights.clone(), skins: Vec::new() };
        for (node, (scale, rotation, translation)) in self.nodes.iter().zip(local_transforms) {
            let parent =
                node.parent.map_or(DAffine3::IDENTITY, |parent| pose.get_node_transform(parent));
            let local = DAffine3::from_scale_rotation_translation(scale, rotation, translation);
            pose.nodes.push(parent * node.matrix * local);
        }
        for (morph, weight) in self.morphs.iter().zip(base_weights) {
            for &(member, factor) in &morph.members {
                pose.weights
                    .get_mut(member as usize)
                    .into_iter()
                    .for_each(|w| *w += weight * factor);
            }
        }
        let skins = self.skins.iter().map(|skin| {
            PosedSkin::new(
                skin.iter().map(|j| pose.get_node_transform(j.node) * j.inverse_bind).collect(),
            )
        });
        Pose { skins: skins.collect(), ..pose }
    }
}

impl Pose {
    pub fn get_node_transform(&self, node_index: u32) -> DAffine3 {
        self.nodes.get(node_index as usize).copied().unwrap_or_default()
    }

    /// Returns `mesh` morphed and skinned by this pose, with its transform to model space.
    pub fn deform_mesh(
        &self,
        binding: Binding,
        mesh: &Arc<Mesh>,
        transform: DAffine3,
    ) -> (Arc<Mesh>, DAffine3) {
        let data = mesh.data();
        let skin = binding.skin.and_then(|skin| self.skins.get(skin as usize));
        let skin = skin.filter(|_| !data.influences.is_empty());
        let node = binding.node.filter(|_| skin.is_none());
        let transform = node.map_or(transform, |node| self.get_node_transform(node) * transform);
        let targets = data.targets.iter().filter_map(|target| {
            let weight = *self.weights.get(binding.first_morph as usize + target.morph as usize)?;
            (weight != 0.0).then_some((target, weight))
        });
        let targets = Vec::from_iter(targets);
        let palette = skin.and_then(Option::as_ref).map(|skin| skin.get_palette(data));
        if targets.is_empty() && palette.is_none() {
            return (Arc::clone(mesh), transform);
        }

        let (mut vertices, mut tangents) = (data.vertices.clone(), data.tangents.clone());
        let mut colors = if targets.is_empty() { Vec::new() } else { data.colors.clone() };
        for &(target, weight) in &targets {
            for offset in &target.offsets {
                let vertex = &mut vertices[offset.vertex as usize];
                vertex.position += offset.position * weight;
                vertex.normal += offset.normal * weight;
                vertex.uv += offset.uv * weight;
                if let Some(color) = colors.get_mut(offset.vertex as usize) {
                    *color = (Vec4::from(*color) + Vec4::from(offset.color) * weight).into();
                }
            }
        }
        for color in &mut colors {
            *color = Vec4::from(*color).max(Vec4::ZERO).min(Vec4::ONE).into();
        }
        if let Some(palette) = palette {
            for (index, (vertex, influence)) in
                vertices.iter_mut().zip(&data.influences).enumerate()
            {
                palette.skin_vertex(vertex, tangents.get_mut(index), influence);
            }
        }
        for vertex in &mut vertices {
            vertex.normal = vertex.normal.normalize_or_zero();
            vertex.position =
                if vertex.position.is_finite() { vertex.position } else { Vec3::ZERO };
        }
        let transform = palette.map_or(transform, |palette| transform * palette.model_from_local);
        (Arc::new(mesh.deform(Deformation { vertices, tangents, colors })), transform)
    }
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, Quat};

    use super::*;
    use crate::{
        Influence, Interpolation, Joint, MeshData, Morph, MorphOffset, MorphTarget, Node,
        Primitives, Track, Vertex,
    };

    /// Creates an arm along +X with an elbow at x = 2 that rotates 180° about Z in two seconds.
    fn create_arm_rig() -> Rig {
        let elbow = Node { parent: Some(0), translation: DVec3::X * 2.0, ..Node::default() };
        let create_joint =
            |node, x| Joint { node, inverse_bind: DAffine3::from_translation(DVec3::X * x) };
        let elbow_track = Track {
            property: Property::Rotation(1),
            interpolation: Interpolation::Linear,
            times: vec![0.0, 2.0],
            values: vec![Vec4::W, Quat::from_rotation_z(179.999_f32.to_radians()).into()],
        };
        Rig {
            nodes: vec![Node { translation: DVec3::Z * 5.0, ..Node::default() }, elbow],
            skins: vec![vec![create_joint(0, 0.0), create_joint(1, -2.0)]],
            morphs: vec![Morph { weight: 0.5, ..Morph::default() }],
            clips: vec![Clip { name: "bend".into(), tracks: vec![elbow_track] }],
            ..Rig::default()
        }
    }

    #[test]
    fn skinned_vertex_matches_analytic_result() {
        let offset = MorphOffset { position: Vec3::X * 2.0, ..MorphOffset::default() };
        let mesh = MeshData {
            vertices: vec![Vertex {
                position: Vec3::X * 3.0,
                normal: Vec3::Y,
                ..Vertex::default()
            }],
            primitives: Primitives::Points(vec![0]),
            influences: vec![Influence { joints: [0, 1, 0, 0], weights: [0.25, 0.75, 0.0, 0.0] }],
            targets: vec![MorphTarget { morph: 0, offsets: vec![offset] }],
            ..MeshData::default()
        };
        let (rig, mesh) = (create_arm_rig(), Arc::new(Mesh::from(mesh)));
        let binding = Binding { node: Some(1), skin: Some(0), first_morph: 0 };
        // The morph gives (4, 0, 0). The shoulder joint maps that to (4, 0, 5), and the elbow
        // joint, at 90°, to (2, 2, 5). Weights 0.25 and 0.75 give (2.5, 1.5, 5).
        for time in [1.0, 3.0, -1.0] {
            let pose = rig.evaluate_pose(rig.clips.first(), time);
            let (posed, transform) = pose.deform_mesh(binding, &mesh, DAffine3::IDENTITY);
            let Vertex { position, normal, .. } = posed.vertices()[0];
            assert_eq!(transform.matrix3, glam::DMat3::IDENTITY, "a skin replaces the node");
            let position = transform.transform_point3(position.into()).as_vec3();
            assert!(Arc::ptr_eq(posed.topology(), mesh.topology()));
            assert!(position.abs_diff_eq(Vec3::new(2.5, 1.5, 5.0), 1e-4), "{position}");
            assert!(normal.abs_diff_eq(Vec3::new(-3.0, 1.0, 0.0).normalize(), 1e-4), "{normal}");
        }
    }
}
