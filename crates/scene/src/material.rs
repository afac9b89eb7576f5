//! Surface materials.

use std::sync::Arc;

use glam::{Vec3, Vec4};
use serde::{Deserialize, Serialize};

use crate::{Image, Texture};

/// A surface material. The manual's lighting page gives the equations.
#[derive(Clone, Debug)]
pub struct Material {
    /// The shading model and its parameters.
    pub style: ShadingModel,
    /// The diffuse color, multiplied by vertex colors and `texture`.
    pub diffuse: Vec3,
    /// The specular color. For [`ShadingModel::Pbr`], the dielectric reflectance at normal
    /// incidence (F0).
    pub specular: Vec3,
    /// The specular exponent. Higher values give smaller highlights.
    pub shininess: f32,
    /// The specular model of classic shading.
    pub highlight: SpecularModel,
    /// The emissive color.
    pub emissive: Vec3,
    /// The alpha factor: 1 is opaque and 0 is fully transparent.
    pub opacity: f32,
    /// How alpha is interpreted.
    pub alpha_mode: AlphaMode,
    /// Whether the surface casts shadows, provided that its object does.
    pub casts_shadow: bool,
    /// Whether the surface receives shadows.
    pub receives_shadow: bool,
    /// The silhouette outline.
    pub outline: Option<Outline>,
    /// If false, back faces are culled in both camera and shadow passes.
    pub two_sided: bool,
    /// The base color texture. RGB multiplies `diffuse`, and alpha multiplies `opacity`.
    pub texture: Option<Texture>,
    /// A texture whose alpha replaces that of `texture`.
    pub opacity_texture: Option<Texture>,
    /// Multiplies `emissive`.
    pub emissive_texture: Option<Texture>,
    /// Multiplies `specular`.
    pub specular_texture: Option<Texture>,
    /// Tangent-space normals: red along +U, green along +V. Never decoded as sRGB.
    pub normal_texture: Option<Texture>,
    /// Scales the X and Y components of `normal_texture`'s normals.
    pub normal_scale: f32,
}

impl Material {
    /// Returns false if the material is fully transparent.
    pub fn may_be_visible(&self) -> bool {
        self.opacity > 0.0 || self.alpha_mode.ignores_alpha()
    }

    /// Converts the material to PBR if necessary, and returns its PBR parameters.
    pub fn convert_to_pbr(&mut self) -> &mut Pbr {
        if !matches!(self.style, ShadingModel::Pbr(_)) {
            (self.style, self.specular) = (ShadingModel::Pbr(Pbr::default()), Pbr::SPECULAR);
            self.specular_texture = None;
        }
        let ShadingModel::Pbr(pbr) = &mut self.style else {
            unreachable!("the shading model was set to Pbr above")
        };
        pbr
    }

    /// Sets `opacity`, and enables alpha blending if it is below 1.
    pub fn set_opacity(&mut self, opacity: f32) {
        self.opacity = opacity;
        if opacity < 1.0 {
            self.alpha_mode = AlphaMode::Blend;
        }
    }
}

impl Default for Material {
    fn default() -> Self {
        Self {
            style: ShadingModel::Classic,
            diffuse: Vec3::ONE,
            specular: Vec3::ZERO,
            shininess: 50.0,
            highlight: SpecularModel::default(),
            emissive: Vec3::ZERO,
            opacity: 1.0,
            alpha_mode: AlphaMode::Blend,
            casts_shadow: true,
            receives_shadow: true,
            outline: None,
            two_sided: true,
            texture: None,
            opacity_texture: None,
            emissive_texture: None,
            specular_texture: None,
            normal_texture: None,
            normal_scale: 1.0,
        }
    }
}

/// A shading model and its parameters.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ShadingModel {
    /// Lambert diffuse with Blinn or Phong specular.
    Classic,
    /// The surface color, without lighting.
    Unlit,
    /// The glTF metallic-roughness model.
    Pbr(#[serde(skip)] Pbr),
    /// Ramp-based toon shading, as in MMD.
    Toon(#[serde(skip)] Toon),
}

/// The parameters of the metallic-roughness model.
#[derive(Clone, Debug)]
pub struct Pbr {
    /// The metallic factor: 1 for metals and 0 for dielectrics.
    pub metallic: f32,
    /// The perceptual roughness, from 0 (mirror) to 1.
    pub roughness: f32,
    /// The metallic-roughness texture: green multiplies `roughness`, and blue `metallic`. Never
    /// decoded as sRGB.
    pub texture: Option<Texture>,
    /// The strength of the green channel of `texture`: the roughness multiplier is 1 + strength ×
    /// (green − 1).
    pub roughness_texture_strength: f32,
    /// Ambient occlusion in the red channel. Never decoded as sRGB.
    pub occlusion_texture: Option<Texture>,
    /// The strength of `occlusion_texture`, from 0 to 1.
    pub occlusion_strength: f32,
    /// The reflectance of a non-metal at grazing angles (F90), from 0 to 1.
    pub grazing_reflectance: f32,
    /// Whether the alpha of [`Material::specular_texture`] multiplies both
    /// [`Material::specular`] and `grazing_reflectance`.
    pub uses_specular_alpha: bool,
    /// The fraction of light that passes through, from 0 to 1. It is not alpha: the surface stays
    /// in the depth, normal, mask and ID layers.
    pub transmission: f32,
    /// The red channel multiplies `transmission`, unless the material has an `opacity_texture`.
    /// Never decoded as sRGB.
    pub transmission_texture: Option<Texture>,
}

impl Pbr {
    /// The reflectance at normal incidence (F0) of common dielectrics.
    pub const SPECULAR: Vec3 = Vec3::splat(0.04);
}

impl Default for Pbr {
    fn default() -> Self {
        Self {
            metallic: 0.0,
            roughness: 0.5,
            texture: None,
            occlusion_texture: None,
            occlusion_strength: 1.0,
            roughness_texture_strength: 1.0,
            grazing_reflectance: 1.0,
            uses_specular_alpha: false,
            transmission: 0.0,
            transmission_texture: None,
        }
    }
}

/// The parameters of toon shading.
#[derive(Clone, Debug, Default)]
pub struct Toon {
    /// The toon ramp, which multiplies the light: the top row applies to surfaces facing the light,
    /// and the bottom row to those facing away or in shadow. If `None`, lighting is uniform.
    pub ramp: Option<Arc<Image>>,
    /// The sphere map (matcap), sampled by the view-space normal.
    pub sphere: Option<(Arc<Image>, SphereMode)>,
}

/// How a sphere map is combined with the surface color.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SphereMode {
    /// Multiplies the surface color.
    Multiply,
    /// Adds to the surface color.
    Add,
    /// Multiplies the surface color, sampled with UV set 1.
    SecondTexture,
}

/// A silhouette outline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outline {
    /// The RGBA color.
    pub color: Vec4,
    /// The width, approximately in pixels at an image height of 720.
    pub width: f32,
}

/// The alpha mode, as in glTF.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AlphaMode {
    /// Alpha blending.
    Blend,
    /// Alpha is ignored.
    Opaque,
    /// Alpha testing: opaque where alpha is at least this cutoff, and discarded elsewhere.
    Mask(f32),
}

impl AlphaMode {
    /// Whether the surface is opaque at every alpha, as it is under a cutoff of 0.
    pub fn ignores_alpha(self) -> bool {
        matches!(self, Self::Opaque | Self::Mask(..=0.0))
    }
}

/// The specular model of classic shading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SpecularModel {
    /// Blinn-Phong: uses the normal and the half vector.
    #[default]
    Blinn,
    /// Phong: uses the view vector and the reflected light vector.
    Phong,
}
