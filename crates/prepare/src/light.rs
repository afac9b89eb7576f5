//! Lights in render space.

use glam::{DVec2, DVec3};
use inei_scene::{ColorSpace, Cone, Light, LightKind};
use inei_shading::{LightProjectionUniforms, LightType, LightUniforms};

use crate::{
    RenderSpace, ShadowMap, TextureBinding, TextureEncoding,
    mips::MipCache,
    shadow::{self, ShadowSource},
};

/// A light prepared for shading.
#[derive(Clone, Debug)]
pub struct PreparedLight {
    /// Selects the attenuation formula.
    pub light_type: LightType,
    /// The light's uniforms.
    pub uniforms: LightUniforms<f32>,
    /// Whether shadows are enabled, even if there are no shadow maps.
    pub casts_shadows: bool,
    /// Zero or one shadow map, or the cube map faces that contain a caster.
    pub shadow_maps: Vec<ShadowMap>,
    /// The projected texture, if any.
    pub cookie: Option<LightCookie>,
}

/// A spot light's projected texture.
#[derive(Clone, Debug)]
pub struct LightCookie {
    /// The texture to project.
    pub texture: TextureBinding,
    /// Maps a world-space position to texture coordinates.
    pub projection: LightProjectionUniforms<f32>,
}

/// Returns the light's scene-space geometry and shadow map resolution, if it casts shadows.
pub(crate) fn get_shadow_source(light: &Light) -> Option<(ShadowSource, u32)> {
    let source = match light.kind {
        LightKind::Directional { direction } => ShadowSource::Directional(direction),
        LightKind::Point { position } => ShadowSource::Point(position),
        LightKind::Spot { position, direction, cone, .. } => {
            ShadowSource::Spot { position, direction, slope: compute_cone_slope(&cone) }
        }
    };
    light.shadow.then_some((source, light.shadow_size))
}

impl PreparedLight {
    pub(crate) fn new(
        light: &Light,
        shadow_maps: Vec<ShadowMap>,
        render_space: &RenderSpace,
        mips: &MipCache,
        color_space: ColorSpace,
    ) -> Self {
        let scene_unit_scale = render_space.scale.recip();
        let mut uniforms = LightUniforms {
            color: light.color.into(),
            specular: light.specular.unwrap_or(light.color).into(),
            attenuation: (light.attenuation
                * DVec3::new(1.0, scene_unit_scale, scene_unit_scale * scene_unit_scale))
            .into(),
            inverse_range_squared: light
                .range
                .map_or(0.0, |range| (scene_unit_scale / range).powi(2).min(1e15) as f32),
            shininess: light.shininess.map_or(-1.0, |shininess| shininess.max(0.0)),
            shadow_strength: light.shadow_strength.clamp(0.0, 1.0),
            // By default, the cone includes every direction.
            cos_outer_angle: -2.0,
            cone_scale: 1.0,
            ..LightUniforms::default()
        };
        let to_render_space =
            |position: &DVec3| render_space.from_scene.transform_point3(*position);
        let generalize_if_ranged =
            |light_type| if light.range.is_none() { light_type } else { LightType::GeneralSpot };
        let (light_type, cookie) = match &light.kind {
            LightKind::Directional { direction } => {
                uniforms.backward = (-direction.normalize_or(DVec3::NEG_Y)).into();
                (LightType::Directional, None)
            }
            LightKind::Point { position } => {
                uniforms.position = to_render_space(position).into();
                (generalize_if_ranged(LightType::Point), None)
            }
            LightKind::Spot { position, direction, cone, image } => {
                let (position, direction) =
                    (to_render_space(position), direction.normalize_or(DVec3::NEG_Y));
                uniforms.position = position.into();
                uniforms.backward = (-direction).into();
                set_cone_uniforms(&mut uniforms, cone);
                let cookie = image.as_ref().map(|image| {
                    let (builder, slope) = (
                        shadow::create_light_projection(position, direction, true, [0.0, 1.0]),
                        compute_cone_slope(cone),
                    );
                    let view = builder.build_view(DVec2::new(-slope, slope), 2.0 * slope, [1, 1]);
                    let texture = TextureBinding::new_clamped(
                        mips.get(image, TextureEncoding::for_color(color_space)),
                    );
                    LightCookie { texture, projection: view.to_projection_uniforms() }
                });
                let light_type = match cone.falloff {
                    1.0 => LightType::Spot,
                    2.0 => LightType::SquaredSpot,
                    _ => LightType::GeneralSpot,
                };
                (generalize_if_ranged(light_type), cookie)
            }
        };
        Self { light_type, uniforms, casts_shadows: light.shadow, shadow_maps, cookie }
    }
}

fn compute_cone_slope(cone: &Cone) -> f64 {
    (f64::from(cone.outer_angle).to_radians() / 2.0).tan()
}

fn set_cone_uniforms(uniforms: &mut LightUniforms<f32>, cone: &Cone) {
    let [inner, outer] = [cone.inner_angle, cone.outer_angle]
        .map(|angle| (f64::from(angle).to_radians() / 2.0).cos());
    uniforms.cos_outer_angle = outer as f32;
    // Equal angles give a hard edge.
    uniforms.cone_scale = (inner - outer).max(1e-9).recip() as f32;
    uniforms.falloff = cone.falloff.max(0.0);
}
