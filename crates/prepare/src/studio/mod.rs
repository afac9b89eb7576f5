//! Default lighting for scenes without lights: key, fill and rim lights, ambient light with
//! occlusion, and a soft ground shadow.

mod default_environment;
mod edge_fade;
mod occlusion;
mod shadow_catcher;
mod voxel_scene;
mod voxels;

pub(crate) use default_environment::create_studio_radiance;
pub use occlusion::{DensityVolume, OcclusionVolumes};
pub(crate) use voxel_scene::VoxelizedSceneCache;

use glam::{DMat3, DQuat, DVec3, Vec3};
use inei_scene::{Camera, ColorSpace, Light, LightKind, SpecularModel};
use inei_shading::ShadingModelKind;

use crate::{Angles, Draw};

/// A light rig whose total stays just below white on a white surface, so that the surface never
/// clips and is visible against a white background.
pub(crate) struct Studio {
    /// The key light comes first.
    pub lights: Vec<Light>,
    pub ambient: Vec3,
    pub ambient_gradient: Vec3,
    /// The direction along the ground that shadows fall, in upright space.
    pub shadow_direction: DVec3,
    /// The rotation of the environment that PBR surfaces reflect, in upright space.
    pub rotation: DQuat,
    color_space: ColorSpace,
}

impl Studio {
    /// Creates lights that follow `camera`. With `None`, they are fixed in world space and light
    /// all sides about evenly.
    pub fn new(
        camera: Option<&Camera>,
        world_from_upright: DMat3,
        color_space: ColorSpace,
    ) -> Self {
        let world_from_view = camera
            .map_or(world_from_upright, |camera| camera.view_from_world().matrix3.transpose());
        let upright_from_world = world_from_upright.transpose();
        let to_direction = |[azimuth, elevation]: [f64; 2]| {
            world_from_view * Angles { azimuth, elevation }.backwards()
        };
        // Shading in display space would make the same values look darker.
        let (ambient, gain) = match color_space {
            ColorSpace::Linear => (0.235, 1.0),
            ColorSpace::Display => (0.5, 0.65),
        };
        let create_light = |angles, color: [f32; 3]| Light {
            color: Vec3::from(color) * gain,
            ..Light::new(LightKind::Directional { direction: -to_direction(angles) })
        };
        let (key_angles, gradient_angles, mut lights, extra_ambient) = match camera {
            Some(_) => {
                let key = create_light(KEY_LIGHT_ANGLES, [0.5, 0.475, 0.435]);
                let fill = create_light([22.0, -4.0], [0.155, 0.155, 0.165]);
                (
                    KEY_LIGHT_ANGLES,
                    [-10.0, 50.0],
                    vec![key, fill, create_light([125.0, 20.0], [0.1, 0.105, 0.12])],
                    0.0,
                )
            }
            None => {
                let key = create_light(FIXED_KEY_LIGHT_ANGLES, [0.42, 0.4, 0.37]);
                let fills = [[95.0, -5.0], [-145.0, 5.0]]
                    .map(|angles| create_light(angles, [0.27, 0.275, 0.29]));
                (
                    FIXED_KEY_LIGHT_ANGLES,
                    [0.0, 90.0],
                    [key].into_iter().chain(fills).collect(),
                    0.09,
                )
            }
        };
        (lights[0].shadow, lights[0].shadow_size) = (true, 1024);
        let right = upright_from_world * world_from_view.x_axis;
        Self {
            lights,
            ambient: Vec3::new(0.97, 1.0, 1.06) * (ambient + extra_ambient),
            ambient_gradient: (to_direction(gradient_angles)
                * (0.15 - f64::from(extra_ambient) / 2.0))
                .as_vec3()
                * gain,
            shadow_direction: -(upright_from_world * to_direction(key_angles))
                .with_y(0.0)
                .normalize_or_zero(),
            rotation: DQuat::from_rotation_y((-right.z).atan2(right.x)),
            color_space,
        }
    }

    /// Adjusts the draw's uniforms to the studio lights, according to its shading model.
    pub fn configure_draw(&self, draw: &mut Draw) {
        let key_color = self.lights[0].color;
        let (gain, ggx_alpha_bias) = match draw.shading_model {
            ShadingModelKind::BlinnPhong => {
                return adjust_blinn_phong_material(draw, self.color_space);
            }
            ShadingModelKind::Unlit => return,
            // The environment map replaces the fill and rim lights.
            ShadingModelKind::Pbr => (Vec3::splat(0.36) / key_color, 0.07),
            // A single white light reproduces MMD's colors exactly.
            ShadingModelKind::Toon => (key_color.recip(), 0.0),
        };
        (
            draw.uniforms.light_gain,
            draw.uniforms.ggx_alpha_bias,
            draw.uniforms.studio_ambient_weight,
        ) = (gain.into(), ggx_alpha_bias, 0.0);
        draw.first_light_only = true;
    }
}

/// The azimuth and elevation of the key light, relative to the camera. The fixed variant is in
/// world space.
const KEY_LIGHT_ANGLES: [f64; 2] = [-48.0, 36.0];
const FIXED_KEY_LIGHT_ANGLES: [f64; 2] = [-20.0, 45.0];

/// Keeps the shape of dark models visible: raises the albedo to a minimum, and adds a weak, broad
/// specular term if there is none.
fn adjust_blinn_phong_material(draw: &mut Draw, color_space: ColorSpace) {
    let (diffuse, min_albedo) =
        (Vec3::from(draw.uniforms.diffuse), color_space.decode(Vec3::splat(0.19)));
    if Vec3::from(draw.uniforms.emissive) == Vec3::ZERO {
        draw.uniforms.diffuse =
            (diffuse + (min_albedo - diffuse.max_element()).max(Vec3::ZERO)).into();
    }
    if draw.specular_model.is_none() {
        draw.specular_model = Some(SpecularModel::Blinn);
        draw.uniforms.specular = Vec3::splat(0.08).into();
        draw.uniforms.shininess = 24.0;
    }
}
