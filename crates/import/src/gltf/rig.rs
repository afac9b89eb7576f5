//! Reads nodes and their attachments other than meshes: skins, morphs, cameras and lights.

use std::{f32::consts::PI, ops::Range};

use foldhash::HashSet;
use glam::{DAffine3, DVec3};
use inei_scene::{
    ColorSpace, Cone, Joint, Light, LightKind, Morph, Projection, Property, Rig, RigCamera,
};

use super::{
    accessor::Accessor,
    animation,
    buffers::Buffers,
    convert_from_linear,
    json::Json,
    material::read_rgb,
    tree::{NodeTree, to_affine},
    vrm,
};
use crate::{
    error::Result,
    limits::{self, MemoryBudget, check_count_limit},
};

/// A rig, with the per-node data needed to instantiate meshes.
pub(super) struct LoadedRig {
    pub rig: Rig,
    /// Each scene node's range in the rig's morphs.
    pub morph_ranges: Vec<Range<u32>>,
    /// Whether each node is animated by a clip, directly or through an ancestor.
    pub is_animated: Vec<bool>,
    /// Each node's model-space transform in the rest pose.
    pub rest_transforms: Vec<DAffine3>,
}

pub(super) fn read(
    root: Json,
    tree: &NodeTree,
    color_space: ColorSpace,
    buffers: &Buffers,
) -> Result<LoadedRig> {
    let mut rig = Rig::default();
    let morph_ranges =
        tree.iter_scene_nodes().map(|(_, node)| add_morphs(node, &mut rig.morphs, buffers.budget));
    let morph_ranges = morph_ranges.collect::<Result<Vec<_>>>()?;
    rig.clips = animation::read_clips(root, tree, &morph_ranges, buffers)?;
    let skins = root.get("skins").iter_items().map(|skin| read_joints(skin, tree, buffers));
    rig.skins = skins.collect::<Result<_>>()?;
    rig.cameras = read_cameras(tree, buffers.budget)?;
    let lights = root.get_extension("KHR_lights_punctual").get("lights");
    for (node_index, node) in tree.visible() {
        let json =
            node.get_extension("KHR_lights_punctual").get("light").resolve_index_in(lights)?;
        rig.lights.extend(
            json.and_then(|json| read_light(json, color_space)).map(|light| (node_index, light)),
        );
    }
    check_count_limit(root.path(), "lights", rig.lights.len(), limits::MODEL_LIGHTS)?;

    let mut is_animated = vec![false; tree.instances.len()];
    for track in rig.clips.iter().flat_map(|clip| &clip.tracks) {
        if let Property::Translation(n) | Property::Rotation(n) | Property::Scale(n) =
            track.property
        {
            is_animated[n as usize] = true;
        }
    }
    let mut rest_transforms: Vec<DAffine3> = Vec::new();
    let root_rotation = vrm::get_root_rotation(root);
    for (node_index, instance) in tree.instances.iter().enumerate() {
        let mut node = instance.to_node(is_animated[node_index]);
        if let Some(rotation) = root_rotation.filter(|_| instance.parent.is_none()) {
            node.matrix = rotation * node.matrix;
        }
        let local_transform = node.matrix
            * DAffine3::from_scale_rotation_translation(
                node.scale,
                node.rotation,
                node.translation,
            );
        rest_transforms.push(
            instance.parent.map_or(local_transform, |parent| {
                rest_transforms[parent as usize] * local_transform
            }),
        );
        is_animated[node_index] |=
            instance.parent.is_some_and(|parent| is_animated[parent as usize]);
        rig.nodes.push(node);
    }
    Ok(LoadedRig { rig, morph_ranges, is_animated, rest_transforms })
}

/// Appends separate morph weights for the mesh instance at `node`, and returns their range in
/// `morphs`.
fn add_morphs(node: Json, morphs: &mut Vec<Morph>, budget: &MemoryBudget) -> Result<Range<u32>> {
    let Some(mesh) = node.get("mesh").resolve_index("meshes")? else { return Ok(0..0) };
    let primitives = mesh.get("primitives");
    budget.reserve(primitives.len(), size_of::<Json>())?;
    let count = primitives.iter_items().map(|primitive| primitive.get("targets").len()).max();
    let (first, count) = (morphs.len(), count.unwrap_or(0));
    check_count_limit(budget.path, "morphs", first + count, limits::MORPHS)?;
    let names = mesh.get_extra("targetNames").or(primitives.get_item(0).get_extra("targetNames"));
    let weights = node.get("weights").or(mesh.get("weights"));
    for index in 0..count {
        let name = names.get_item(index).as_str().unwrap_or_default();
        budget.reserve(1, size_of::<Morph>() + name.len())?;
        let weight = weights.get_item(index).as_f64().unwrap_or(0.0) as f32;
        morphs.push(Morph { name: name.to_owned(), weight, members: Vec::new() });
    }
    Ok(first as u32..morphs.len() as u32)
}

fn read_joints(skin: Json, tree: &NodeTree, buffers: &Buffers) -> Result<Vec<Joint>> {
    let (nodes, reference) = (skin.get("joints"), skin.get("inverseBindMatrices"));
    let inverse_binds = reference
        .resolve_index("accessors")?
        .map(|json| Accessor::new(json, 16, buffers))
        .transpose()?;
    if let Some(inverse_binds) =
        inverse_binds.as_ref().filter(|inverse_binds| inverse_binds.count < nodes.len())
    {
        return Err(reference.create_error(format!(
            "has {} items for {} joints",
            inverse_binds.count,
            nodes.len()
        )));
    }
    let read_joint = |(index, node): (usize, Json)| {
        let inverse_bind = inverse_binds
            .as_ref()
            .map(|inverse_binds| to_affine(&inverse_binds.get(index).map(f64::from)));
        let inverse_bind = inverse_bind.and_then(|inverse_bind| {
            if inverse_bind.is_finite() { Some(inverse_bind) } else { reference.warn_invalid() }
        });
        let node =
            tree.node_instance_indices[node.resolve_required_index("nodes")?.entry_index()][0];
        Ok(Joint { node, inverse_bind: inverse_bind.unwrap_or_default() })
    };
    nodes.iter_items().enumerate().map(read_joint).collect()
}

fn read_cameras(tree: &NodeTree, budget: &MemoryBudget) -> Result<Vec<RigCamera>> {
    let mut cameras = Vec::new();
    let mut used_names = HashSet::default();
    for (node_index, node) in tree.iter_scene_nodes() {
        let Some(camera) = node.get("camera").resolve_index_or_warn("cameras") else { continue };
        let Some(projection) = read_projection(camera).or_else(|| camera.warn_invalid()) else {
            continue;
        };
        let names = [camera.name(), node.name()].map(str::trim);
        budget.reserve(2, size_of::<RigCamera>() + names[0].len() + names[1].len())?;
        let names = names.into_iter().filter(|name| !name.is_empty()).map(str::to_owned);
        let mut names = names.chain((cameras.len() + 1..).map(|count| count.to_string()));
        let name = names.find(|name| used_names.insert(name.clone())).unwrap_or_default();
        cameras.push(RigCamera { name, node: node_index, projection });
        check_count_limit(budget.path, "cameras", cameras.len(), limits::MODEL_CAMERAS)?;
    }
    Ok(cameras)
}

fn read_projection(camera: Json) -> Option<Projection> {
    if camera.get("type").as_str() == Some("orthographic") {
        let height = 2.0 * camera.get("orthographic").get("ymag").as_f64()?.abs();
        return (height > 0.0).then_some(Projection::Orthographic { height });
    }
    let fov = camera.get("perspective").get("yfov").as_f64()?.to_degrees();
    (fov > 0.0 && fov < 180.0).then_some(Projection::Perspective { fov })
}

fn read_light(json: Json, color_space: ColorSpace) -> Option<Light> {
    let (position, direction) = (DVec3::ZERO, DVec3::NEG_Z);
    let kind = match json.get("type").as_str() {
        Some("directional") => LightKind::Directional { direction },
        Some("point") => LightKind::Point { position },
        Some("spot") => {
            // glTF's cone angles are half-angles, and may be as large as 90°.
            let read_full_angle =
                |key| Some(2.0 * json.get("spot").get(key).as_f64()?.to_degrees() as f32);
            let outer_angle = read_full_angle("outerConeAngle").unwrap_or(90.0).clamp(0.01, 179.0);
            let inner_angle =
                read_full_angle("innerConeAngle").unwrap_or(0.0).clamp(0.0, outer_angle);
            let cone = Cone { inner_angle, outer_angle, falloff: 2.0 };
            LightKind::Spot { position, direction, cone, image: None }
        }
        _ => return json.get("type").warn_invalid(),
    };
    let intensity = json.get("intensity").as_f64().unwrap_or(1.0).clamp(0.0, 1e12) as f32;
    Some(Light {
        color: convert_from_linear(read_rgb(json.get("color"), 1.0), color_space) * intensity / PI,
        attenuation: DVec3::Z,
        range: json.get("range").as_f64().filter(|&range| range > 0.0),
        shadow: true,
        ..Light::new(kind)
    })
}
