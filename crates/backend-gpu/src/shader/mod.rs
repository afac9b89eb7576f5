//! Assembles the WGSL for each shader variant from specialization constants, the traced shading
//! functions, and the handwritten files that fetch inputs and loop over lights.

mod expr;
mod formulas;
#[cfg(test)]
mod tests;
mod trace;

use inei_prepare::{Draw, DrawKind, MaterialTextures, Output, PreparedFrame};
use inei_scene::{Shading, SpecularModel, SphereMode};
use inei_shading::{
    FrameUniforms, LightProjectionUniforms, LightUniforms, MaterialUniforms, ShadingModelKind,
};

use crate::{
    light_buffer::{LIGHT_TEXTURE_WIDTH, LightBuffer, MAX_UNIFORM_VEC4_COUNT},
    uniforms::pack_vec4s,
};

/// The sources of a draw's alpha.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AlphaSource {
    pub in_vertices: bool,
    pub in_color_map: bool,
    pub in_opacity_map: bool,
    pub is_coverage: bool,
    pub has_transmission_map: bool,
}

impl AlphaSource {
    pub fn from_draw(draw: &Draw) -> Self {
        let has_alpha_texture = draw.textures.get_alpha_texture().is_some();
        Self {
            in_vertices: draw.has_vertex_alpha,
            in_color_map: has_alpha_texture && draw.textures.opacity.is_none(),
            in_opacity_map: has_alpha_texture && draw.textures.opacity.is_some(),
            is_coverage: draw.is_alpha_tested(),
            has_transmission_map: draw.get_transmission_map().is_some(),
        }
    }
}

/// How a draw is combined with the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compositing {
    /// Depth-tested against the prepass.
    Opaque,
    /// As `Opaque`, after discarding the fragments that fail the alpha test.
    AlphaTested,
    /// Blended after opaque draws and before layered ones.
    Ground,
    /// Depth-peeled, and blended one layer at a time.
    Layered,
}

impl Compositing {
    pub fn classify(frame: &PreparedFrame, draw: &Draw) -> Self {
        // The depth and normal views make alpha 0 or 1.
        let has_binary_alpha = draw.is_alpha_tested() || frame.output != Output::Color;
        match draw.kind {
            DrawKind::Ground => Self::Ground,
            _ if !draw.has_transparency() => Self::Opaque,
            _ if has_binary_alpha => Self::AlphaTested,
            _ => Self::Layered,
        }
    }
}

/// The specialization key of a surface shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShaderVariantKey {
    pub shading: Shading,
    pub compositing: Compositing,
    shading_model: ShadingModelKind,
    specular_model: Option<SpecularModel>,
    sphere: Option<SphereMode>,
    has_vertex_colors: bool,
    has_tangents: bool,
    first_light_only: bool,
    uses_environment: bool,
    tone_mapped: bool,
    is_lit: bool,
    has_textures: [bool; MaterialTextures::SLOT_COUNT],
    output: Output,
    has_shadows: bool,
    has_cookies: bool,
    has_occlusion_volumes: bool,
    uses_light_texture: bool,
}

impl ShaderVariantKey {
    pub fn new(frame: &PreparedFrame, light_buffer: &LightBuffer, draw: &Draw) -> Self {
        let is_lit = draw.is_lit();
        Self {
            shading: draw.shading,
            compositing: Compositing::classify(frame, draw),
            shading_model: draw.shading_model,
            specular_model: draw.specular_model,
            sphere: draw.textures.sphere.as_ref().map(|(_, mode)| *mode),
            has_vertex_colors: !draw.mesh.colors().is_empty(),
            has_tangents: draw.has_tangents(),
            first_light_only: draw.first_light_only,
            uses_environment: draw.uses_environment,
            tone_mapped: draw.tone_mapped,
            is_lit,
            has_textures: draw.textures.to_slots().map(|map| map.is_some()),
            output: frame.output,
            has_shadows: is_lit
                && draw.receives_shadow
                && frame.lights.iter().any(|light| !light.shadow_maps.is_empty()),
            has_cookies: is_lit && frame.lights.iter().any(|light| light.cookie.is_some()),
            has_occlusion_volumes: is_lit && frame.occlusion.is_some(),
            uses_light_texture: is_lit && !light_buffer.fits_uniform_buffer(),
        }
    }
}

macro_rules! constants {
    ($($name:ident = $value:expr),* $(,)?) => {
        [$(format!("const {} = {};\n", stringify!($name), $value)),*].concat()
    };
}

/// Generates the color shader for `variant`, or the depth-only shader if it is `None`.
pub fn generate_mesh_shader(
    alpha_source: AlphaSource,
    variant: Option<ShaderVariantKey>,
    low_depth_precision: bool,
) -> String {
    let common = constants! {
        MATERIAL_VEC4_COUNT = pack_vec4s(&MaterialUniforms::default()).len(),
        DEPTH_STEP = if low_depth_precision { "2e-7" } else { "0.0" },
        TEXTURE_SLOT_COUNT = MaterialTextures::SLOT_COUNT,
        ALPHA_IS_COVERAGE = alpha_source.is_coverage,
        ALPHA_IN_VERTICES = alpha_source.in_vertices,
        ALPHA_IN_COLOR_MAP = alpha_source.in_color_map,
        ALPHA_IN_OPACITY_MAP = alpha_source.in_opacity_map,
        TRANSMISSION_MAP = alpha_source.has_transmission_map,
    } + &formulas::generate_alpha_functions()
        + include_str!("draw.wgsl");
    let Some(variant) = variant else { return common + include_str!("depth.wgsl") };

    let [color, _, emissive, specular, normal, metallic_roughness, occlusion] =
        variant.has_textures;
    let features = constants! {
        FRAME_VEC4_COUNT = pack_vec4s(&FrameUniforms::default()).len(),
        LIGHT_VEC4_COUNT = pack_vec4s(&LightUniforms::default()).len(),
        PROJECTION_VEC4_COUNT = pack_vec4s(&LightProjectionUniforms::default()).len(),
        MAX_UNIFORM_VEC4_COUNT = MAX_UNIFORM_VEC4_COUNT,
        LIGHT_TEXTURE_WIDTH = LIGHT_TEXTURE_WIDTH,
        USES_LIGHT_TEXTURE = variant.uses_light_texture,
        FLAT = variant.shading == Shading::Flat,
        GOURAUD = variant.shading == Shading::Gouraud,
        LAYERED = variant.compositing == Compositing::Layered,
        ALPHA_TESTED = variant.compositing == Compositing::AlphaTested,
        LIT = variant.is_lit,
        SHADOWS = variant.has_shadows,
        COOKIES = variant.has_cookies,
        OCCLUSION = variant.has_occlusion_volumes,
        COLOR_MAP = color,
        EMISSIVE_MAP = emissive,
        SPECULAR_MAP = specular,
        NORMAL_MAP = normal,
        METALLIC_ROUGHNESS_MAP = metallic_roughness,
        OCCLUSION_MAP = occlusion,
        SPHERE_MAP = variant.sphere.is_some(),
        SPHERE_BY_UV = variant.sphere == Some(SphereMode::SecondTexture),
        VERTEX_COLORS = variant.has_vertex_colors,
        TANGENTS = variant.has_tangents,
        PBR = variant.shading_model == ShadingModelKind::Pbr,
        TOON = variant.shading_model == ShadingModelKind::Toon,
        FIRST_LIGHT_ONLY = variant.first_light_only,
        ENVIRONMENT = variant.uses_environment,
        SHOW_DEPTH = variant.output == Output::Depth,
        SHOW_NORMALS = variant.output == Output::Normals,
    };
    let entry_points = match variant.shading {
        Shading::Gouraud => include_str!("gouraud.wgsl"),
        Shading::Flat | Shading::Phong => include_str!("phong.wgsl"),
    };
    let handwritten =
        [include_str!("lights.wgsl"), include_str!("surface.wgsl"), entry_points].concat();
    [common, features, formulas::generate_surface_functions(&variant), handwritten].concat()
}

/// Generates the shader that composites the rendered image over the background.
pub fn generate_composite_shader(is_linear: bool, premultiply: bool) -> String {
    constants!(PREMULTIPLY = premultiply)
        + &formulas::generate_composite_function(is_linear)
        + include_str!("output.wgsl")
}
