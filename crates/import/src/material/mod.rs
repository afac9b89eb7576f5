//! Material descriptors with unresolved texture references, and the loading of those textures.

mod scalar_maps;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use foldhash::HashMap;
use glam::{Affine2, Vec2, Vec3};
use inei_scene::{Image, Material, ShadingModel, SphereMode, Texture, Wrap};

pub(crate) use self::scalar_maps::convert_exponent_to_roughness;
use self::scalar_maps::{LoadedMap, ScalarMapPacker};
use crate::{
    Error, Source,
    diagnostics::DiagnosticKind,
    error::Result,
    images::{ImageCache, ImageChannel, ImageUsage},
    report::ReportBuilder,
    resolver::PathResolver,
};

/// A material as parsed, before its textures are loaded.
#[derive(Clone, Default)]
pub(crate) struct MaterialDescriptor {
    pub material: Material,
    pub textures: Vec<(TextureSlot, TextureReference)>,
    /// The base directory of the texture names.
    pub directory: PathBuf,
}

/// The material input that a texture is bound to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TextureSlot {
    Diffuse,
    Specular,
    Emissive,
    Opacity,
    Bump,
    Normal,
    MetallicRoughness,
    /// The roughness is the texel value times the map's strength.
    Roughness,
    /// The metallic factor is the texel value times the map's strength.
    Metallic,
    /// The Blinn-Phong exponent is the texel value times the map's strength.
    Shininess,
    Occlusion,
    /// Roughness is `1 - alpha * strength`.
    Glossiness,
    /// The red channel multiplies the transmission.
    Transmission,
    /// The alpha channel multiplies the specular strength.
    SpecularStrength,
    /// The alpha channel multiplies the specular strength, and RGB multiplies the specular color.
    SpecularColorAndStrength,
    Ramp,
    Sphere(SphereMode),
}

/// A reference to a texture that is not loaded yet, with its sampler state and UV transform.
#[derive(Clone)]
pub(crate) struct TextureReference {
    pub name: String,
    /// The image path, if it is already known and needs no resolution.
    pub resolved_path: Option<PathBuf>,
    pub scale: Vec2,
    /// UV rotation in radians.
    pub rotation: f32,
    pub offset: Vec2,
    pub wrap: [Wrap; 2],
    pub is_mag_filter_nearest: bool,
    pub uses_second_uv_set: bool,
    /// The normal scale for bump and normal maps; for other slots, the texture's weight.
    pub strength: f32,
    pub channel: Option<ImageChannel>,
}

impl Default for TextureReference {
    fn default() -> Self {
        Self {
            name: String::new(),
            resolved_path: None,
            scale: Vec2::ONE,
            rotation: 0.0,
            offset: Vec2::ZERO,
            wrap: [Wrap::Repeat; 2],
            is_mag_filter_nearest: false,
            uses_second_uv_set: false,
            strength: 1.0,
            channel: None,
        }
    }
}

impl TextureReference {
    pub fn to_texture(&self, image: Arc<Image>) -> Texture {
        Texture {
            transform: Affine2::from_scale_angle_translation(
                self.scale,
                self.rotation,
                self.offset,
            ),
            wrap: self.wrap,
            nearest_mag_filter: self.is_mag_filter_nearest,
            uses_second_uvs: self.uses_second_uv_set,
            image,
        }
    }
}

/// Removes a trailing comment from `name`. A comment starts at a `#` that follows whitespace and
/// does not precede a digit, so `Material #25` is unchanged.
pub(crate) fn strip_comment(name: &str) -> &str {
    let comment = name.match_indices('#').find(|&(index, _)| {
        name[..index].ends_with([' ', '\t'])
            && !name[index + 1..].starts_with(|c: char| c.is_ascii_digit())
    });
    comment.map_or(name, |(index, _)| name[..index].trim_end())
}

/// The deduplicated images that a model's materials require.
pub(crate) struct TextureRequests {
    images: Vec<(PathBuf, ImageUsage)>,
    /// For each texture of each descriptor, in order, its index in `images`; `None` if it is not
    /// loaded.
    image_indices: Vec<Option<usize>>,
}

impl TextureRequests {
    pub fn resolve(
        descriptors: &[Option<MaterialDescriptor>],
        resolver: &PathResolver,
        report: &mut ReportBuilder,
    ) -> Self {
        let mut requests = Self { images: Vec::new(), image_indices: Vec::new() };
        let mut paths = HashMap::default();
        let mut indices_by_key = HashMap::default();
        for MaterialDescriptor { material, textures, directory } in descriptors.iter().flatten() {
            let is_needed = material.may_be_visible() || !resolver.skip_invisible_textures;
            for (slot, reference) in textures {
                let path = reference.resolved_path.clone().or_else(|| {
                    let find = || find_image(&reference.name, directory, resolver, report);
                    paths.entry((directory, &reference.name)).or_insert_with(find).clone()
                });
                let usage = match slot {
                    TextureSlot::Opacity => ImageUsage::Mask(reference.channel),
                    TextureSlot::Bump => ImageUsage::Bump(reference.channel),
                    TextureSlot::Glossiness => ImageUsage::Glossiness,
                    TextureSlot::SpecularStrength => ImageUsage::AlphaOnly,
                    TextureSlot::Normal
                    | TextureSlot::MetallicRoughness
                    | TextureSlot::Roughness
                    | TextureSlot::Metallic
                    | TextureSlot::Shininess
                    | TextureSlot::Occlusion
                    | TextureSlot::Transmission => ImageUsage::Linear,
                    _ if matches!(material.style, ShadingModel::Toon(_)) => ImageUsage::Mmd,
                    _ => ImageUsage::Unmodified,
                };
                let image_index = path.filter(|_| is_needed).map(|path| {
                    *indices_by_key.entry((path, usage)).or_insert_with_key(|key| {
                        requests.images.push(key.clone());
                        requests.images.len() - 1
                    })
                });
                requests.image_indices.push(image_index);
            }
        }
        requests
    }

    /// Decodes the images in parallel, and returns one material per descriptor.
    pub fn load_materials(
        self,
        descriptors: Vec<Option<MaterialDescriptor>>,
        source: &dyn Source,
        images: &ImageCache,
        report: &mut ReportBuilder,
    ) -> Result<Vec<Material>> {
        let results = images.load_all(source, &self.images)?;
        let loaded = (self.images.iter().zip(results))
            .map(|((path, _), result)| report.record_image_result(path, result))
            .collect::<Result<Vec<_>>>()?;
        let mut image_indices = self.image_indices.into_iter();
        let mut packer = ScalarMapPacker::default();
        let build_material = |descriptor: Option<MaterialDescriptor>| {
            let MaterialDescriptor { mut material, textures, directory } =
                descriptor.unwrap_or_default();
            let mut loaded_maps = Vec::new();
            for (&(slot, ref reference), image_index) in textures.iter().zip(&mut image_indices) {
                let image = image_index.and_then(|image_index| loaded[image_index].clone());
                loaded_maps.extend(image.clone().map(|image| LoadedMap {
                    slot,
                    map: reference,
                    image,
                }));
                apply_texture(&mut material, slot, reference, image);
            }
            if let ShadingModel::Pbr(pbr) = &mut material.style {
                (packer.apply_maps(pbr, &loaded_maps, images, &mut report.diagnostics))
                    .map_err(|error| Error::from_io(&directory, &error))?;
            }
            Ok(material)
        };
        descriptors.into_iter().map(build_material).collect()
    }
}

fn find_image(
    name: &str,
    directory: &Path,
    resolver: &PathResolver,
    report: &mut ReportBuilder,
) -> Option<PathBuf> {
    let mut find =
        |name| resolver.resolve(name, directory, DiagnosticKind::MISSING_TEXTURE, report);
    let stripped_name = strip_comment(name);
    let result = find(stripped_name)
        .or_else(|kind| if stripped_name == name { Err(kind) } else { find(name) });
    result.map_err(|kind| report.diagnostics.add_occurrence(kind, name)).ok()
}

/// Binds `image` to `slot` of `material`, or applies the slot's fallback if `image` is `None`.
pub(crate) fn apply_texture(
    material: &mut Material,
    slot: TextureSlot,
    reference: &TextureReference,
    image: Option<Arc<Image>>,
) {
    let texture = image.map(|image| reference.to_texture(image));
    match slot {
        TextureSlot::Diffuse => material.texture = texture,
        TextureSlot::Specular => material.specular_texture = texture,
        TextureSlot::SpecularStrength | TextureSlot::SpecularColorAndStrength => {
            material.convert_to_pbr().uses_specular_alpha = true;
            material.specular_texture = texture;
        }
        TextureSlot::Opacity => material.opacity_texture = texture,
        // Emissive maps are mostly black, so without the map the whole surface would emit white.
        TextureSlot::Emissive if texture.is_none() => material.emissive = Vec3::ZERO,
        TextureSlot::Emissive => material.emissive_texture = texture,
        TextureSlot::Bump | TextureSlot::Normal => {
            material.normal_texture = texture;
            material.normal_scale = reference.strength;
        }
        _ => apply_shading_model_texture(&mut material.style, slot, reference, texture),
    }
}

fn apply_shading_model_texture(
    shading_model: &mut ShadingModel,
    slot: TextureSlot,
    reference: &TextureReference,
    texture: Option<Texture>,
) {
    match (shading_model, slot, texture) {
        // The metallic factor is usually 1, so without the map the whole surface would be metallic.
        (ShadingModel::Pbr(pbr), TextureSlot::MetallicRoughness, None) => pbr.metallic = 0.0,
        (ShadingModel::Pbr(pbr), TextureSlot::MetallicRoughness, texture) => pbr.texture = texture,
        (ShadingModel::Pbr(pbr), TextureSlot::Glossiness, texture @ Some(_)) => {
            (pbr.roughness, pbr.texture) = (1.0, texture);
            pbr.roughness_texture_strength = reference.strength;
        }
        // Without the map, the whole surface would be transparent.
        (ShadingModel::Pbr(pbr), TextureSlot::Transmission, None) => pbr.transmission = 0.0,
        (ShadingModel::Pbr(pbr), TextureSlot::Transmission, texture) => {
            pbr.transmission_texture = texture
        }
        (ShadingModel::Pbr(pbr), TextureSlot::Occlusion, texture) => {
            (pbr.occlusion_texture, pbr.occlusion_strength) = (texture, reference.strength);
        }
        (ShadingModel::Toon(toon), TextureSlot::Ramp, Some(texture)) => {
            toon.ramp = Some(texture.image)
        }
        (ShadingModel::Toon(toon), TextureSlot::Sphere(mode), Some(texture)) => {
            toon.sphere = Some((texture.image, mode));
        }
        _ => {}
    }
}
