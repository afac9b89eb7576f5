//! Converts glTF materials to material descriptors.

use glam::{DVec2, DVec3, DVec4, Vec3, Vec4};
use inei_scene::{AlphaMode, ColorSpace, Material, Pbr, ShadingModel, Wrap};

use super::{
    buffers::{decode_file_uri, is_data_uri},
    convert_from_linear,
    embedded::EmbeddedImageSource,
    json::Json,
};
use crate::{
    diagnostics::DiagnosticKind,
    material::{MaterialDescriptor, TextureReference, TextureSlot},
};

/// The `TEXCOORD_n` indices mapped to the mesh's first and second UV sets; `None` if no texture
/// uses that set.
pub(super) type UvSets = [Option<usize>; 2];

/// Longer than any valid path. Limited because each material copies the names of its images.
const MAX_URI_LENGTH: usize = 4096;

struct MaterialBuilder {
    color_space: ColorSpace,
    textures: Vec<(TextureSlot, TextureReference)>,
    uv_sets: UvSets,
}

/// Reads an entry of `materials`. An absent `json` yields glTF's default material.
pub(super) fn read_descriptor(json: Json, color_space: ColorSpace) -> (MaterialDescriptor, UvSets) {
    let mut builder = MaterialBuilder { color_space, textures: Vec::new(), uv_sets: [None; 2] };
    let material = builder.read_material(json);
    (
        MaterialDescriptor {
            material,
            textures: builder.textures,
            ..MaterialDescriptor::default()
        },
        builder.uv_sets,
    )
}

impl MaterialBuilder {
    fn read_material(&mut self, json: Json) -> Material {
        let metallic_roughness = json.get("pbrMetallicRoughness");
        let specular_glossiness = json.get_extension("KHR_materials_pbrSpecularGlossiness");
        let (factor, texture) = match specular_glossiness.exists() {
            true => (
                specular_glossiness.get("diffuseFactor"),
                specular_glossiness.get("diffuseTexture"),
            ),
            false => (
                metallic_roughness.get("baseColorFactor"),
                metallic_roughness.get("baseColorTexture"),
            ),
        };
        let color = DVec4::from(factor.numbers_or([1.0; 4])).as_vec4();
        let color = color.clamp(Vec4::ZERO, Vec4::ONE);
        let alpha_mode = read_alpha_mode(json);
        let mut material = Material {
            style: ShadingModel::Unlit,
            diffuse: convert_from_linear(color.truncate(), self.color_space),
            opacity: if alpha_mode.ignores_alpha() { 1.0 } else { color.w },
            alpha_mode,
            two_sided: json.get("doubleSided").is_true(),
            ..Material::default()
        };
        self.add_texture(TextureSlot::Diffuse, texture, 1.0);
        if json.get_extension("KHR_materials_unlit").exists() {
            return material;
        }

        let (mut pbr, specular) = if specular_glossiness.exists() {
            self.read_specular_glossiness(specular_glossiness)
        } else {
            self.read_metallic_roughness(json, metallic_roughness)
        };
        material.specular = convert_from_linear(specular.min(Vec3::ONE), self.color_space);
        let normal_texture = json.get("normalTexture");
        self.add_texture(
            TextureSlot::Normal,
            normal_texture,
            normal_texture.get("scale").as_f64().unwrap_or(1.0) as f32,
        );
        let strength =
            json.get_extension("KHR_materials_emissive_strength").get("emissiveStrength");
        let strength = strength.as_f64().unwrap_or(1.0).clamp(0.0, 1e6) as f32;
        let emissive = read_rgb(json.get("emissiveFactor"), 0.0) * strength;
        material.emissive = convert_from_linear(emissive, self.color_space);
        if emissive != Vec3::ZERO {
            self.add_texture(TextureSlot::Emissive, json.get("emissiveTexture"), 1.0);
        }
        let occlusion = json.get("occlusionTexture");
        self.add_texture(
            TextureSlot::Occlusion,
            occlusion,
            occlusion.get("strength").as_fraction_or(1.0),
        );
        if pbr.metallic < 1.0 || metallic_roughness.get("metallicRoughnessTexture").exists() {
            let transmission = json.get_extension("KHR_materials_transmission");
            pbr.transmission = transmission.get("transmissionFactor").as_fraction_or(0.0);
            if pbr.transmission > 0.0 {
                self.add_texture(
                    TextureSlot::Transmission,
                    transmission.get("transmissionTexture"),
                    1.0,
                );
            }
        }
        Material { style: ShadingModel::Pbr(pbr), ..material }
    }

    /// Returns the metallic-roughness parameters and the dielectric F0.
    fn read_metallic_roughness(&mut self, json: Json, metallic_roughness: Json) -> (Pbr, Vec3) {
        self.add_texture(
            TextureSlot::MetallicRoughness,
            metallic_roughness.get("metallicRoughnessTexture"),
            1.0,
        );
        let ior = json.get_extension("KHR_materials_ior").get("ior").as_f64();
        let compute_f0 = match ior {
            // KHR_materials_ior defines 0 as infinity.
            Some(0.0) => Vec3::ONE,
            Some(ior @ 1.0..) => Vec3::splat(((ior - 1.0) / (ior + 1.0)).powi(2) as f32),
            _ => Pbr::SPECULAR,
        };
        let extension = json.get_extension("KHR_materials_specular");
        self.add_specular_maps(extension);
        let strength = extension.get("specularFactor").as_fraction_or(1.0);
        let tinted = compute_f0 * read_rgb(extension.get("specularColorFactor"), 1.0);
        let [metallic, roughness] = ["metallicFactor", "roughnessFactor"]
            .map(|key| metallic_roughness.get(key).as_fraction_or(1.0));
        let pbr = Pbr { metallic, roughness, grazing_reflectance: strength, ..Pbr::default() };
        (pbr, tinted.min(Vec3::ONE) * strength)
    }

    /// A material has one specular map, which holds both textures only if they are the same.
    fn add_specular_maps(&mut self, extension: Json) {
        let strength_info = extension.get("specularTexture");
        let maps = (
            self.read_texture_reference(extension.get("specularColorTexture")),
            self.read_texture_reference(strength_info),
        );
        self.textures.push(match maps {
            (None, None) => return,
            (None, Some(strength)) => (TextureSlot::SpecularStrength, strength),
            (Some(color), Some(strength))
                if (&color.name, &color.resolved_path)
                    == (&strength.name, &strength.resolved_path) =>
            {
                (TextureSlot::SpecularColorAndStrength, color)
            }
            (Some(color), strength) => {
                if strength.is_some() {
                    strength_info.warn(DiagnosticKind::UNUSED_OPTION);
                }
                (TextureSlot::Specular, color)
            }
        });
    }

    /// Returns specular-glossiness converted to metallic-roughness parameters, and its F0.
    fn read_specular_glossiness(&mut self, specular_glossiness: Json) -> (Pbr, Vec3) {
        let glossiness = specular_glossiness.get("glossinessFactor").as_fraction_or(1.0);
        let texture = specular_glossiness.get("specularGlossinessTexture");
        self.add_texture(TextureSlot::Specular, texture, 1.0);
        self.add_texture(TextureSlot::Glossiness, texture, glossiness);
        let pbr = Pbr { metallic: 0.0, roughness: 1.0 - glossiness, ..Pbr::default() };
        (pbr, read_rgb(specular_glossiness.get("specularFactor"), 1.0))
    }

    fn add_texture(&mut self, slot: TextureSlot, texture_info: Json, strength: f32) {
        let reference = self
            .read_texture_reference(texture_info)
            .map(|reference| (slot, TextureReference { strength, ..reference }));
        self.textures.extend(reference);
    }

    fn read_texture_reference(&mut self, texture_info: Json) -> Option<TextureReference> {
        let texture = texture_info.get("index").resolve_index_or_warn("textures")?;
        let source =
            texture.get_extension("EXT_texture_webp").get("source").or(texture.get("source"));
        let source = source.or(texture.get_extension("MSFT_texture_dds").get("source"));
        if !source.exists() {
            texture.warn(DiagnosticKind::UNREADABLE_FILE);
        }
        let image = source.resolve_index_or_warn("images")?;
        let uri = image.get("uri").as_str().filter(|uri| !is_data_uri(uri));
        if uri.is_some_and(|uri| uri.len() > MAX_URI_LENGTH) {
            return image.get("uri").warn_invalid();
        }
        let name = uri.and_then(decode_file_uri);
        let sampler = texture.get("sampler").resolve_index_or_warn("samplers");
        let get_sampler_parameter = |key| sampler?.get(key).as_usize();

        let transform = texture_info.get_extension("KHR_texture_transform");
        let scale = DVec2::from(transform.get("scale").numbers_or([1.0; 2]));
        let angle = transform.get("rotation").as_f64().unwrap_or(0.0);
        let [u, v] = transform.get("offset").numbers_or([0.0; 2]);
        // With V up, the rotation direction is reversed and the origin is glTF's (0, 1).
        let offset = DVec2::new(u + scale.y * angle.sin(), 1.0 - v - scale.y * angle.cos());
        Some(TextureReference {
            resolved_path: name.is_none().then(|| EmbeddedImageSource::get_image_path(image)),
            name: name.unwrap_or_default(),
            scale: scale.as_vec2(),
            rotation: angle as f32,
            offset: offset.as_vec2(),
            wrap: ["wrapS", "wrapT"].map(|key| match get_sampler_parameter(key) {
                Some(33071) => Wrap::Clamp,
                Some(33648) => Wrap::Mirror,
                _ => Wrap::Repeat,
            }),
            is_mag_filter_nearest: get_sampler_parameter("magFilter") == Some(9728),
            uses_second_uv_set: self
                .assign_uv_set(transform.get("texCoord").or(texture_info.get("texCoord"))),
            ..TextureReference::default()
        })
    }

    /// Assigns `tex_coord` to one of the mesh's two UV sets, and returns whether it is the second.
    fn assign_uv_set(&mut self, tex_coord: Json) -> bool {
        let set_index = tex_coord.as_usize().unwrap_or(0);
        let slot =
            self.uv_sets.iter_mut().position(|slot| *slot.get_or_insert(set_index) == set_index);
        if slot.is_none() {
            tex_coord.warn(DiagnosticKind::UNUSED_OPTION);
        }
        slot == Some(1)
    }
}

fn read_alpha_mode(material: Json) -> AlphaMode {
    let mode = material.get("alphaMode");
    match mode.as_str() {
        None | Some("OPAQUE") => AlphaMode::Opaque,
        Some("BLEND") => AlphaMode::Blend,
        Some("MASK") => AlphaMode::Mask(material.get("alphaCutoff").as_f64().unwrap_or(0.5) as f32),
        Some(_) => mode.warn_invalid().unwrap_or(AlphaMode::Opaque),
    }
}

pub(super) fn read_rgb(json: Json, default: f64) -> Vec3 {
    let color = DVec3::from(json.numbers_or([default; 3]));
    color.clamp(DVec3::ZERO, DVec3::splat(1e6)).as_vec3()
}
