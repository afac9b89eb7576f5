//! Parses the statements of one MTL material, and resolves those that exporters interpret
//! differently.

use std::path::Path;

use glam::{DVec3, Vec3};
use inei_scene::{ColorSpace, Material, Pbr, ShadingModel};

use super::map;
use crate::{
    diagnostics::{DiagnosticKind, Diagnostics},
    gltf::convert_from_linear,
    material::{MaterialDescriptor, TextureReference, TextureSlot, convert_exponent_to_roughness},
    scanner::Scanner,
};

const DEFAULT_SHININESS: f32 = 5.0;

/// Normal-incidence reflectance at `Ks 1`. Blender's default of 0.5 is a dielectric's 4%.
const MAX_DIELECTRIC_REFLECTANCE: f32 = 0.08;

/// The `Ks` that SketchUp gives every material, with no `Ns`.
const SKETCHUP_SPECULAR: Vec3 = Vec3::splat(0.33);

/// The values of a material as written in the file.
#[derive(Clone, Default)]
pub(super) struct MaterialDefinition {
    /// Whether Blender wrote the library. Its statements then hold Principled BSDF inputs: colors
    /// are linear, and a map replaces its value.
    is_blender: bool,
    diffuse: Option<Vec3>,
    specular: Option<Vec3>,
    emissive: Option<Vec3>,
    shininess: Option<f32>,
    dissolve: Option<f32>,
    transparency: Option<f32>,
    illumination: Option<f32>,
    roughness: Option<f32>,
    metallic: Option<f32>,
    /// Whether it has `Ps`, `Pc`, `Pcr` or a map for one, for which the renderer has no lobes.
    has_sheen_or_clearcoat: bool,
    textures: Vec<(TextureSlot, TextureReference)>,
    /// Reported only if the material is used.
    diagnostics: Diagnostics,
}

impl MaterialDefinition {
    pub fn new(is_blender: bool) -> Self {
        Self { is_blender, ..Self::default() }
    }

    /// Parses the statement that starts with `keyword`. `library_name` is used in diagnostics.
    pub fn read_statement(&mut self, keyword: &[u8], scanner: &mut Scanner, library_name: &str) {
        let line = scanner.clone().read_rest_of_line();
        let initial_comma_count = scanner.decimal_comma_count;
        if self.parse_statement(&keyword.to_ascii_lowercase(), scanner).is_none() {
            let example = [keyword, b" ", line, b" in ", library_name.as_bytes()].concat();
            self.diagnostics.add_occurrence(DiagnosticKind::INVALID_MATERIAL_LINE, example);
        }
        self.diagnostics.add_count(
            DiagnosticKind::DECIMAL_COMMA,
            scanner.decimal_comma_count - initial_comma_count,
        );
    }

    fn parse_statement(&mut self, keyword: &[u8], scanner: &mut Scanner) -> Option<()> {
        match keyword {
            b"kd" => self.diffuse = Some(self.parse_color(scanner)?),
            b"ks" => self.specular = Some(self.parse_color(scanner)?),
            // Emission may exceed 1, so it is never treated as a 0–255 color.
            b"ke" => self.emissive = Some(parse_rgb(scanner)?),
            b"ns" => self.shininess = Some(parse_scalar(scanner)?),
            b"d" => self.dissolve = Some(parse_scalar(scanner)?),
            b"tr" => self.transparency = Some(parse_scalar(scanner)?),
            b"illum" => self.illumination = Some(parse_scalar(scanner)?),
            b"pr" => self.roughness = Some(parse_scalar(scanner)?.clamp(0.0, 1.0)),
            b"pm" => self.metallic = Some(parse_scalar(scanner)?.clamp(0.0, 1.0)),
            b"ps" | b"pc" | b"pcr" | b"map_ps" | b"map_pc" | b"map_pcr" => {
                self.has_sheen_or_clearcoat = true;
            }
            b"map_pr" => self.parse_texture(TextureSlot::Roughness, scanner),
            b"map_pm" => self.parse_texture(TextureSlot::Metallic, scanner),
            // Without its PBR option, Blender writes those two maps under classic keywords.
            b"map_ns" if self.is_blender => self.parse_texture(TextureSlot::Roughness, scanner),
            b"map_refl" | b"refl" if self.is_blender => {
                self.parse_texture(TextureSlot::Metallic, scanner)
            }
            b"map_ns" => self.parse_texture(TextureSlot::Shininess, scanner),
            b"map_kd" => self.parse_texture(TextureSlot::Diffuse, scanner),
            b"map_ks" => self.parse_texture(TextureSlot::Specular, scanner),
            b"map_ke" => self.parse_texture(TextureSlot::Emissive, scanner),
            b"map_d" | b"map_opacity" => self.parse_texture(TextureSlot::Opacity, scanner),
            b"bump" | b"map_bump" => self.parse_texture(TextureSlot::Bump, scanner),
            b"norm" | b"map_norm" | b"map_normal" | b"map_kn" => {
                self.parse_texture(TextureSlot::Normal, scanner)
            }
            // Ignore exporter-specific statements, which describe effects that inei does not
            // render.
            _ => {}
        }
        Some(())
    }

    fn parse_color(&mut self, scanner: &mut Scanner) -> Option<Vec3> {
        let color = parse_rgb(scanner)?;
        let is_byte_range = color.max_element() > 4.0 && color.max_element() <= 255.0;
        self.diagnostics.add_count(DiagnosticKind::BYTE_COLORS, is_byte_range.into());
        Some(if is_byte_range { color / 255.0 } else { color })
    }

    fn parse_texture(&mut self, slot: TextureSlot, scanner: &mut Scanner) {
        if let Some(texture) = map::parse(scanner, &mut self.diagnostics) {
            self.textures.retain(|(existing_slot, _)| *existing_slot != slot);
            self.textures.push((slot, texture));
        }
    }

    /// Returns the descriptor, with texture names relative to `directory`.
    pub fn to_descriptor(
        &self,
        directory: &Path,
        color_space: ColorSpace,
        diagnostics: &mut Diagnostics,
    ) -> MaterialDescriptor {
        diagnostics.merge(&self.diagnostics);
        let convert = |color| {
            if self.is_blender {
                convert_from_linear(color, color_space)
            } else {
                color_space.decode(color)
            }
        };
        let diffuse = self.get_factor(self.diffuse, TextureSlot::Diffuse);
        let diffuse =
            diffuse.filter(|&color| !(is_grey(color) && self.has_map(TextureSlot::Diffuse)));
        // Some exporters write `Tr` with the meaning of `d`, and `Tr 1` is never meant to hide a
        // surface.
        let from_transparency = self.transparency.filter(|&tr| tr < 1.0).map(|tr| 1.0 - tr);
        let opacity = self.get_factor(self.dissolve.or(from_transparency), TextureSlot::Opacity);
        let mut material = Material {
            diffuse: convert(diffuse.unwrap_or(Vec3::ONE)),
            shininess: self.get_exponent(),
            emissive: convert(self.get_color(self.emissive, TextureSlot::Emissive)),
            opacity: opacity.unwrap_or(1.0).clamp(0.0, 1.0),
            ..Material::default()
        };
        let is_physical = self.has_pbr_statements() || self.uses_shininess_map();
        if is_physical {
            material.style = ShadingModel::Pbr(self.get_pbr_factors());
        }
        let specular = self.get_color(self.specular, TextureSlot::Specular);
        material.specular = if self.is_diffuse_only() {
            Vec3::ZERO
        } else if self.is_blender && (self.specular.is_some() || !is_physical)
            || is_physical && !self.has_pbr_statements()
        {
            convert_from_linear((MAX_DIELECTRIC_REFLECTANCE * specular).min(Vec3::ONE), color_space)
        } else if is_physical {
            // With `Pr` and `Pm`, `Ks` is a fallback for readers that lack them.
            convert_from_linear(Pbr::SPECULAR, color_space)
        } else {
            convert(specular)
        };
        MaterialDescriptor {
            material,
            textures: self.get_used_maps(),
            directory: directory.to_owned(),
        }
    }

    fn has_map(&self, slot: TextureSlot) -> bool {
        self.textures.iter().any(|(used, _)| *used == slot)
    }

    /// Returns `value`, unless the map in `slot` replaces it.
    fn get_factor<T>(&self, value: Option<T>, slot: TextureSlot) -> Option<T> {
        value.filter(|_| !(self.is_blender && self.has_map(slot)))
    }

    /// Like `get_factor`, for a color that defaults to white with a map, and to black without one.
    fn get_color(&self, color: Option<Vec3>, slot: TextureSlot) -> Vec3 {
        let default = if self.has_map(slot) { Vec3::ONE } else { Vec3::ZERO };
        self.get_factor(color, slot).unwrap_or(default)
    }

    fn get_exponent(&self) -> f32 {
        self.shininess.filter(|&exponent| exponent > 0.0).unwrap_or(DEFAULT_SHININESS)
    }

    fn has_pbr_statements(&self) -> bool {
        self.roughness.or(self.metallic).is_some()
            || self.has_sheen_or_clearcoat
            || self.has_map(TextureSlot::Roughness)
            || self.has_map(TextureSlot::Metallic)
    }

    /// Only physically based shading supports a per-texel specular exponent.
    fn uses_shininess_map(&self) -> bool {
        let has_highlight = self.has_pbr_statements()
            || self.get_color(self.specular, TextureSlot::Specular) != Vec3::ZERO;
        self.has_map(TextureSlot::Shininess)
            && !self.has_map(TextureSlot::Roughness)
            && has_highlight
            && !self.is_diffuse_only()
    }

    fn is_diffuse_only(&self) -> bool {
        let is_default_highlight = !self.has_map(TextureSlot::Specular)
            && self.specular.is_some_and(|color| match self.shininess {
                // trimesh writes `Ks 0.4` with `Ns 1`, a lobe as wide as the diffuse one.
                Some(exponent) => exponent <= 1.0 && is_grey(color),
                None => color == SKETCHUP_SPECULAR,
            });
        let has_no_lobe = self.shininess.is_some_and(|exponent| exponent <= 0.0);
        self.illumination.is_some_and(|model| model < 2.0)
            || !self.has_pbr_statements() && (has_no_lobe || is_default_highlight)
    }

    /// The factors that apply unless a map loads.
    fn get_pbr_factors(&self) -> Pbr {
        let default = Pbr::default();
        let from_exponent = self.shininess.map(|exponent| match self.is_blender {
            // Blender writes Ns = 1000 × (1 − roughness)².
            true => 1.0 - (exponent / 1000.0).clamp(0.0, 1.0).sqrt(),
            false => convert_exponent_to_roughness(exponent.max(0.0)),
        });
        Pbr {
            roughness: self.roughness.or(from_exponent).unwrap_or(default.roughness),
            metallic: self.metallic.unwrap_or(default.metallic),
            ..default
        }
    }

    /// The maps that affect the image. A scalar map's `strength` is the factor that it multiplies.
    fn get_used_maps(&self) -> Vec<(TextureSlot, TextureReference)> {
        let select = |&(slot, ref map): &(TextureSlot, TextureReference)| {
            // A factor of 0 with a map is an exporter's default, as a black `Kd` is.
            let or_one = |value| self.get_factor(value, slot).filter(|&f| f > 0.0).unwrap_or(1.0);
            let strength = match slot {
                TextureSlot::Bump if self.has_map(TextureSlot::Normal) => return None,
                TextureSlot::Shininess if !self.uses_shininess_map() => return None,
                TextureSlot::Shininess => self.get_exponent(),
                TextureSlot::Roughness => or_one(self.roughness),
                TextureSlot::Metallic => or_one(self.metallic),
                _ => map.strength,
            };
            Some((slot, TextureReference { strength, ..map.clone() }))
        };
        self.textures.iter().filter_map(select).collect()
    }
}

/// Whether the channels differ by less than one 8-bit step.
fn is_grey(color: Vec3) -> bool {
    color.max_element() - color.min_element() < 0.5 / 255.0
}

/// Large enough for any emission or specular exponent, and small enough to stay finite after sRGB
/// decoding.
const MAX_VALUE: f64 = 1e6;

/// Parses three components, or one for a gray.
fn parse_rgb(scanner: &mut Scanner) -> Option<Vec3> {
    let color = match scanner.parse_numbers::<3>().ok()? {
        (rgb, 3) => DVec3::from(rgb),
        ([gray, ..], 1) => DVec3::splat(gray),
        _ => return None,
    };
    color.is_finite().then(|| color.clamp(DVec3::ZERO, DVec3::splat(MAX_VALUE)).as_vec3())
}

fn parse_scalar(scanner: &mut Scanner) -> Option<f32> {
    if scanner.clone().next_token()?.eq_ignore_ascii_case(b"-halo") {
        scanner.next_token();
    }
    let ([value], count) = scanner.parse_numbers().ok()?;
    (count == 1 && value.is_finite()).then(|| value.clamp(-MAX_VALUE, MAX_VALUE) as f32)
}
