//! Selects the light sources of a frame: scene lights, model lights, an environment map or the
//! studio.

use std::borrow::Cow;

use glam::{DQuat, DVec3};
use inei_scene::{Bounds, Environment, Light, LightKind, Scene, ToneMapping};
use inei_shading::ShadingModelKind;

use crate::{Draw, FrameDescriptor, Output, studio::Studio};

/// Model lights use physical units and have no exposure, so they are scaled down until the
/// brightest has at most this intensity at the model.
const MAX_MODEL_LIGHT_INTENSITY: f64 = 1.1;
/// Strength of the default environment, which replaces the sky and indirect light that model lights
/// were authored with.
const FILL_ENVIRONMENT_STRENGTH: f32 = 0.35;

#[derive(Default)]
pub(crate) struct Lighting<'a> {
    pub lights: Cow<'a, [Light]>,
    pub studio: Option<Studio>,
    pub environment: Option<Environment>,
    /// Whether the studio's ground shadow and ambient occlusion are enabled.
    pub uses_studio_ground: bool,
    tone_mapping: Option<ToneMapping>,
}

impl<'a> Lighting<'a> {
    /// `bounds` is the bounding box of the scene's objects.
    pub fn new(scene: &'a Scene, descriptor: &FrameDescriptor, bounds: Bounds) -> Self {
        if descriptor.output != Output::Color {
            return Self::default();
        }
        let mut lighting = Self {
            lights: Cow::Borrowed(&scene.lights),
            studio: None,
            environment: scene.environment.clone(),
            uses_studio_ground: scene.lights.is_empty(),
            tone_mapping: scene.tone_mapping,
        };
        if lighting.uses_studio_ground {
            lighting.add_default_lights(scene, descriptor, bounds);
        }
        if let Some(environment) = &mut lighting.environment {
            environment.rotation =
                DQuat::from_mat3(&scene.world_from_upright()) * environment.rotation;
        }
        lighting
    }

    fn add_default_lights(&mut self, scene: &Scene, descriptor: &FrameDescriptor, bounds: Bounds) {
        self.lights = collect_model_lights(scene, descriptor.time, bounds).into();
        if self.lights.is_empty() && scene.environment.is_none() {
            let camera = (!descriptor.fixed_studio).then_some(&descriptor.camera);
            let studio = Studio::new(camera, scene.world_from_upright(), scene.color_space);
            self.lights = studio.lights.clone().into();
            self.environment =
                Some(Environment { rotation: studio.rotation, ..Environment::default() });
            self.studio = Some(studio);
        } else {
            self.environment.get_or_insert(Environment {
                strength: FILL_ENVIRONMENT_STRENGTH,
                ..Environment::default()
            });
        }
    }

    /// Sets the draw's lighting and tone mapping parameters.
    pub fn configure_draw(&self, draw: &mut Draw) {
        if let Some(studio) = &self.studio {
            studio.configure_draw(draw);
        }
        let supports_ibl = if self.studio.is_some() {
            draw.shading_model == ShadingModelKind::Pbr
        } else {
            draw.is_lit()
        };
        draw.uses_environment = self.environment.is_some() && supports_ibl;
        draw.tone_mapped = match self.tone_mapping {
            Some(tone_mapping) => {
                tone_mapping == ToneMapping::Neutral
                    && draw.shading_model != ShadingModelKind::Unlit
            }
            None => self.uses_studio_ground && draw.uses_environment,
        };
    }

    /// The horizontal direction in which the soft ground shadow is offset.
    pub fn shadow_direction(&self) -> DVec3 {
        self.studio.as_ref().map_or(DVec3::ZERO, |studio| studio.shadow_direction)
    }
}

fn collect_model_lights(scene: &Scene, time: f64, bounds: Bounds) -> Vec<Light> {
    let lights_at = |time| scene.objects.iter().flat_map(move |object| object.lights(time));
    let compute_intensity = |light: Light| {
        let attenuation_divisor = match light.kind {
            LightKind::Directional { .. } => 1.0,
            LightKind::Point { position } | LightKind::Spot { position, .. } => {
                let distance = position.distance(bounds.center()).max(bounds.size().length() / 4.0);
                light.attenuation.dot(DVec3::new(1.0, distance, distance * distance))
            }
        };
        f64::from(light.color.max_element()) / attenuation_divisor
    };
    let intensity_scale = (MAX_MODEL_LIGHT_INTENSITY
        / lights_at(0.0).map(compute_intensity).fold(MAX_MODEL_LIGHT_INTENSITY, f64::max))
        as f32;
    lights_at(time).map(|light| Light { color: light.color * intensity_scale, ..light }).collect()
}
