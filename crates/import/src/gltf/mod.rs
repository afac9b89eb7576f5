//! glTF 2.0, as `.gltf`, GLB or VRM. Only data that the scene references is decoded.

mod accessor;
mod animation;
mod attributes;
mod buffers;
mod container;
mod embedded;
mod instances;
mod json;
mod material;
mod meshopt;
mod non_finite;
mod primitive;
mod rig;
mod tree;
mod vrm;

use std::{path::Path, sync::Arc};

use foldhash::HashMap;
use glam::Vec3;
use inei_scene::{ColorSpace, Material, Model, Rig, ShadingModel, encode_srgb};
use rayon::prelude::*;

use self::{
    buffers::{BufferFiles, Buffers},
    embedded::EmbeddedImageSource,
    instances::LoadedPrimitive,
    json::Json,
    primitive::VertexInputs,
    tree::NodeTree,
};
use crate::{
    Error,
    error::Result,
    images::ImageCache,
    limits::MemoryBudget,
    lock,
    material::{MaterialDescriptor, TextureRequests},
    report::ReportBuilder,
    resolver::PathResolver,
};

pub(crate) fn read(
    path: &Path,
    file: &[u8],
    resolver: &PathResolver,
    image_cache: &ImageCache,
    color_space: ColorSpace,
    report: &mut ReportBuilder,
) -> Result<Model> {
    let (document, binary) = container::parse_container(path, file)?;
    let (root, source) = (document.root(), resolver.source);
    let budget = MemoryBudget::new(path, file.len());
    let tree = NodeTree::read(root, &budget)?;
    let SceneResources { primitives, descriptors, inputs } =
        SceneResources::collect(root, &tree, resolver.directory(), color_space, report)?;
    let files = BufferFiles::resolve(root, resolver, &budget, report);
    let texture_requests = TextureRequests::resolve(&descriptors, resolver, report);
    let image_uris = root.get("images").iter_items().filter_map(|image| image.get("uri").as_str());
    resolver.record_inputs(
        image_uris.filter_map(buffers::decode_file_uri),
        resolver.directory(),
        report,
    );
    if source.is_waiting() {
        return Err(Error::pending_files(path));
    }

    let buffers = Buffers::read(root, binary, files, source, &budget);
    let embedded = EmbeddedImageSource { fallback: source, root, buffers: &buffers };
    let build_primitive = |&(json, material): &(Json, usize)| {
        primitive::build(json, inputs[material], color_space, &buffers)
    };
    let (materials, (built, loaded_rig)) = rayon::join(
        || texture_requests.load_materials(descriptors, &embedded, image_cache, report),
        || {
            let built: Vec<_> = primitives.par_iter().map(build_primitive).collect();
            (built, rig::read(root, &tree, color_space, &buffers))
        },
    );
    let materials = materials?;
    let mut meshes: Vec<Vec<LoadedPrimitive>> =
        root.get("meshes").iter_items().map(|_| Vec::new()).collect();
    for ((json, material), built) in primitives.into_iter().zip(built) {
        let (built, material) = (built?, materials[material].clone());
        report.diagnostics.merge(&built.diagnostics);
        // Lines and points without normals cannot be lit specularly, and glTF's default material
        // would render them as dark metal.
        let needs_diffuse_fallback = built.is_line_or_point_without_normals
            && matches!(material.style, ShadingModel::Pbr(_));
        let material = match needs_diffuse_fallback {
            true => Material { style: ShadingModel::Classic, specular: Vec3::ZERO, ..material },
            false => material,
        };
        let mesh = built.mesh.map(Arc::new);
        meshes[json.entry_index()].push(LoadedPrimitive {
            mesh,
            material,
            triangle_count: built.triangle_count,
        });
    }
    let loaded_rig = loaded_rig?;
    let parts = instances::instantiate_meshes(&tree, &loaded_rig, &meshes, &buffers, report)?;
    report.diagnostics.merge(&lock(&document.diagnostics));

    let Rig { skins, morphs, clips, cameras, lights, .. } = &loaded_rig.rig;
    let has_rig = skins.len() + morphs.len() + clips.len() + cameras.len() + lights.len() > 0;
    let origin = root.get_extension("CESIUM_RTC").get("center").numbers_or([0.0; 3]).into();
    Ok(Model { parts, origin, rig: has_rig.then(|| Arc::new(loaded_rig.rig)), ..Model::default() })
}

/// The deduplicated primitives and materials that the scene references.
#[derive(Default)]
struct SceneResources<'a> {
    /// Each primitive, with its material's index in `descriptors` and `inputs`.
    primitives: Vec<(Json<'a>, usize)>,
    descriptors: Vec<Option<MaterialDescriptor>>,
    inputs: Vec<VertexInputs>,
}

impl<'a> SceneResources<'a> {
    fn collect(
        root: Json<'a>,
        tree: &NodeTree<'a>,
        directory: &Path,
        color_space: ColorSpace,
        report: &mut ReportBuilder,
    ) -> Result<Self> {
        let mut resources = Self::default();
        let mut is_visited = vec![false; root.get("meshes").len()];
        let mut material_indices = HashMap::default();
        for (_, node) in tree.visible() {
            let Some(mesh) = node.get("mesh").resolve_index("meshes")? else { continue };
            if std::mem::replace(&mut is_visited[mesh.entry_index()], true) {
                continue;
            }
            for primitive in mesh.get("primitives").iter_items() {
                let json = primitive.get("material").resolve_index_or_warn("materials");
                let material_index =
                    *material_indices.entry(json.map(Json::entry_index)).or_insert_with(|| {
                        let (descriptor, uv_sets) = material::read_descriptor(
                            json.unwrap_or(root.to_absent()),
                            color_space,
                        );
                        report.material_count += usize::from(json.is_some());
                        resources.descriptors.push(Some(MaterialDescriptor {
                            directory: directory.to_owned(),
                            ..descriptor
                        }));
                        let uses_colors =
                            !json.is_some_and(|json| vrm::ignores_vertex_colors(root, json));
                        resources.inputs.push(VertexInputs { uv_sets, uses_colors });
                        resources.inputs.len() - 1
                    });
                resources.primitives.push((primitive, material_index));
            }
        }
        Ok(resources)
    }
}

/// Converts a glTF color, which is always linear, to `color_space`.
pub(crate) fn convert_from_linear(color: Vec3, color_space: ColorSpace) -> Vec3 {
    match color_space {
        ColorSpace::Linear => color,
        ColorSpace::Display => color.map(encode_srgb),
    }
}
