//! MikuMikuDance (MMD) models, PMX and PMD, in their rest pose.

mod meshes;
mod model;
mod pmd;
mod pmx;
mod ramps;
mod reader;
mod rig;

use std::{path::Path, sync::Arc};

use glam::Vec3;
use inei_scene::{Binding, ColorSpace, Material, Model, Outline, ShadingModel, Submesh, Toon};

use self::{
    model::{MmdMaterial, ToonRamp},
    reader::ByteReader,
};
use crate::{
    Error,
    diagnostics::Diagnostics,
    error::Result,
    images::ImageCache,
    limits::{self, MemoryBudget, check_count_limit},
    material::{MaterialDescriptor, TextureReference, TextureRequests, TextureSlot},
    report::ReportBuilder,
    resolver::PathResolver,
    source::get_lowercase_extension,
};

/// The intensity of MMD's default light, for which authors tune their colors.
const DEFAULT_LIGHT_INTENSITY: f32 = 0.6;

pub(crate) fn read(
    path: &Path,
    file: &[u8],
    resolver: &PathResolver,
    image_cache: &ImageCache,
    color_space: ColorSpace,
    report: &mut ReportBuilder,
) -> Result<Model> {
    let (mut reader, budget) = (ByteReader::new(path, file), MemoryBudget::new(path, file.len()));
    let is_pmd = file.starts_with(b"Pmd")
        || !file.starts_with(b"PMX") && get_lowercase_extension(path) == "pmd";
    let mmd_model = match is_pmd {
        true => pmd::read(&mut reader)?,
        false => pmx::read(&mut reader, &budget, &mut report.diagnostics)?,
    };
    check_count_limit(path, "bones", mmd_model.bones.len(), limits::BONES)?;
    check_count_limit(path, "morphs", mmd_model.morphs.len(), limits::MORPHS)?;
    check_count_limit(path, "materials", mmd_model.materials.len(), limits::INSTANCES)?;
    let to_descriptor = |mmd_material: &MmdMaterial| {
        (mmd_material.index_count > 0)
            .then(|| build_descriptor(mmd_material, color_space, resolver, report))
    };
    let descriptors: Vec<_> = mmd_model.materials.iter().map(to_descriptor).collect();
    let material_textures = (mmd_model.materials.iter())
        .flat_map(|paint| paint.texture.iter().chain(paint.sphere.iter().map(|(name, _)| name)));
    let texture_names = mmd_model.texture_names.iter().chain(material_textures);
    resolver.record_inputs(texture_names.map(|name| name.trim()), resolver.directory(), report);
    report.triangle_count = mmd_model.indices.len() / 3;
    report.vertex_count = mmd_model.vertices.len();
    report.material_count = descriptors.iter().flatten().count();
    let (texture_requests, source) =
        (TextureRequests::resolve(&descriptors, resolver, report), resolver.source);
    if source.is_waiting() {
        return Err(Error::pending_files(path));
    }

    let mut diagnostics = Diagnostics::default();
    let (materials, meshes) = rayon::join(
        || texture_requests.load_materials(descriptors, source, image_cache, report),
        || meshes::build_meshes(&mmd_model, color_space, &budget, &mut diagnostics),
    );
    let rig = rig::build_rig(&mmd_model, &mut diagnostics);
    report.diagnostics.merge(&diagnostics);
    let parts = meshes?.into_iter().zip(materials?).filter_map(|((mesh, first_face), material)| {
        let binding = Some(Binding { skin: Some(0), ..Binding::default() });
        Some(Submesh { binding, first_face, ..Submesh::new(Arc::new(mesh?), material) })
    });
    Ok(Model { parts: parts.collect(), rig: Some(Arc::new(rig)), ..Model::default() })
}

fn build_descriptor(
    mmd_material: &MmdMaterial,
    color_space: ColorSpace,
    resolver: &PathResolver,
    report: &mut ReportBuilder,
) -> MaterialDescriptor {
    let decode_color = |srgb: Vec3| color_space.decode(srgb.clamp(Vec3::ZERO, Vec3::ONE));
    let (ramp, ramp_file) = match &mmd_material.ramp {
        None => (None, None),
        Some(ToonRamp::BuiltIn(ramp_index)) => (ramps::get_built_in(*ramp_index), None),
        Some(ToonRamp::File(name)) => {
            let matches_name = |&ramp_index: &usize| {
                name.eq_ignore_ascii_case(&ramps::format_file_name(ramp_index))
            };
            let built_in_ramp = (0..ramps::COUNT).find(matches_name).and_then(ramps::get_built_in);
            let mut is_bundled = || {
                matches!(
                    resolver.resolve_exact(&resolver.directory().join(name), report),
                    Ok(Some(_))
                )
            };
            let file = (built_in_ramp.is_none() || is_bundled()).then_some(name);
            (built_in_ramp, file)
        }
    };
    // MMD skips a fully transparent material entirely, including its outline.
    let is_visible =
        |outline: &Outline| outline.width.min(outline.color.w).min(mmd_material.diffuse.w) > 0.0;
    let outline = mmd_material.outline.filter(is_visible);
    let material = Material {
        style: ShadingModel::Toon(Toon { ramp, sphere: None }),
        diffuse: decode_color(
            DEFAULT_LIGHT_INTENSITY * mmd_material.diffuse.truncate() + mmd_material.ambient,
        ),
        specular: decode_color(if mmd_material.shininess > 0.0 {
            DEFAULT_LIGHT_INTENSITY * mmd_material.specular
        } else {
            Vec3::ZERO
        }),
        shininess: mmd_material.shininess.max(0.0),
        opacity: mmd_material.diffuse.w.clamp(0.0, 1.0),
        casts_shadow: mmd_material.casts_shadow,
        receives_shadow: mmd_material.receives_shadow,
        outline: outline.map(|Outline { color: srgba, width }| Outline {
            color: decode_color(srgba.truncate()).extend(srgba.w.min(1.0)),
            width,
        }),
        two_sided: mmd_material.two_sided,
        ..Material::default()
    };
    let names = [
        mmd_material.texture.as_ref().map(|name| (TextureSlot::Diffuse, name)),
        mmd_material.sphere.as_ref().map(|(name, mode)| (TextureSlot::Sphere(*mode), name)),
        ramp_file.map(|name| (TextureSlot::Ramp, name)),
    ];
    let to_reference = |(slot, name): (TextureSlot, &String)| {
        (slot, TextureReference { name: name.clone(), ..TextureReference::default() })
    };
    let textures = names.into_iter().flatten().map(to_reference).collect();
    MaterialDescriptor { material, textures, directory: resolver.directory().to_owned() }
}
