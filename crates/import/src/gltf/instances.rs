//! Instantiates each mesh at every scene node that references it.

use std::sync::Arc;

use glam::{DAffine3, Vec3, Vec4};
use inei_scene::{Binding, Material, Mesh, Submesh, Vertex};

use super::{
    accessor::Accessor,
    buffers::Buffers,
    json::Json,
    rig::LoadedRig,
    tree::{NodeTree, normalize_rotation},
};
use crate::{
    diagnostics::DiagnosticKind,
    error::Result,
    geometry::{check_element_count, is_valid_position},
    limits::{self, check_count_limit},
    report::ReportBuilder,
};

/// A decoded primitive and its material, ready for instancing.
pub(super) struct LoadedPrimitive {
    pub mesh: Option<Arc<Mesh>>,
    pub material: Material,
    /// The triangle count in the file, before repairs.
    pub triangle_count: usize,
}

/// Instantiates the scene's meshes. `meshes` holds the primitives of each glTF mesh, by mesh index.
pub(super) fn instantiate_meshes(
    tree: &NodeTree,
    loaded_rig: &LoadedRig,
    meshes: &[Vec<LoadedPrimitive>],
    buffers: &Buffers,
    report: &mut ReportBuilder,
) -> Result<Vec<Submesh>> {
    let (mut parts, mut instance_count) = (Vec::new(), 0);
    for (node_index, node) in tree.visible() {
        let Some(mesh) = node.get("mesh").resolve_index("meshes")? else { continue };
        let (primitives, index) = (&meshes[mesh.entry_index()], node_index as usize);
        let skin = node.get("skin").resolve_index("skins")?.map(|skin| skin.entry_index() as u32);
        for instance in read_instance_transforms(node, buffers)? {
            instance_count += primitives.len().max(1);
            check_count_limit(node.path(), "instances", instance_count, limits::INSTANCES)?;
            buffers.budget.reserve(primitives.len(), size_of::<Submesh>())?;
            for primitive in primitives {
                let first_face = report.triangle_count as u32;
                report.triangle_count += primitive.triangle_count;
                check_element_count(node.path(), "triangles", report.triangle_count)?;
                let Some(mesh) = &primitive.mesh else { continue };
                report.vertex_count += mesh.vertices().len();
                check_element_count(node.path(), "vertices", report.vertex_count)?;

                let skin = skin.filter(|_| !mesh.data().influences.is_empty());
                let animated_node =
                    (loaded_rig.is_animated[index] && skin.is_none()).then_some(node_index);
                let rest_transform = if skin.is_some() {
                    instance
                } else {
                    loaded_rig.rest_transforms[index] * instance
                };
                let corners = mesh.bounds().transform_corners(rest_transform);
                if !corners.into_iter().all(is_valid_position) {
                    node.warn(DiagnosticKind::INVALID_POSITION);
                    continue;
                }
                let morph_offset_count: usize =
                    mesh.data().targets.iter().map(|target| target.offsets.len()).sum();
                let is_deformed = skin.is_some() || morph_offset_count > 0;
                if is_deformed {
                    // Each skinned or morphed instance needs its own posed copy of the mesh.
                    buffers.budget.reserve(mesh.vertices().len(), size_of::<Vertex>())?;
                    buffers
                        .budget
                        .reserve(mesh.primitives().indices().len() + morph_offset_count, 4)?;
                }
                let has_binding = is_deformed || animated_node.is_some();
                let first_morph = loaded_rig.morph_ranges[index].start;
                parts.push(Submesh {
                    transform: if animated_node.is_some() { instance } else { rest_transform },
                    binding: has_binding.then_some(Binding {
                        node: animated_node,
                        skin,
                        first_morph,
                    }),
                    first_face,
                    ..Submesh::new(mesh.clone(), primitive.material.clone())
                });
            }
        }
    }
    Ok(parts)
}

/// Returns the node-local instance transforms from `EXT_mesh_gpu_instancing`, or one identity
/// transform.
fn read_instance_transforms(node: Json, buffers: &Buffers) -> Result<Vec<DAffine3>> {
    let attributes = node.get_extension("EXT_mesh_gpu_instancing").get("attributes");
    let read_accessor = |name, component_count| {
        let json = attributes.get(name).resolve_index("accessors")?;
        json.map(|json| Accessor::new(json, component_count, buffers)).transpose()
    };
    let accessors = [
        read_accessor("SCALE", 3)?,
        read_accessor("ROTATION", 4)?,
        read_accessor("TRANSLATION", 3)?,
    ];
    let count = accessors.iter().flatten().map(|accessor| accessor.count).min().unwrap_or(1);
    check_count_limit(node.path(), "instances", count, limits::INSTANCES)?;
    let [scales, rotations, translations] = accessors.each_ref().map(Option::as_ref);
    let compose_transform = |index| {
        DAffine3::from_scale_rotation_translation(
            scales.map_or(Vec3::ONE, |accessor| accessor.get(index).into()).into(),
            normalize_rotation(
                rotations.map_or(Vec4::W, |accessor| accessor.get(index).into()).into(),
            ),
            translations.map_or(Vec3::ZERO, |accessor| accessor.get(index).into()).into(),
        )
    };
    Ok((0..count).map(compose_transform).collect())
}
