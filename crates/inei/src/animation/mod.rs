//! Rendering of animations as frame sequences.

mod output;
mod palette;
mod sequence;
mod writer;

pub use output::AnimationOutput;

use std::f64::consts::TAU;

use glam::{DAffine3, DQuat, DVec3};
use inei_scene::{Object, Scene, Spin};

use crate::{Error, Options, Picture, Renderer};

/// The default duration of one turntable revolution.
const TURNTABLE_SECONDS: f64 = 4.0;

/// A sanity limit: over nine hours at 30 frames per second.
const MAX_FRAME_COUNT: f64 = 1e6;

/// The frame rate and duration of an animation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Timing {
    /// Frames per second, from 1 to 240 (at most 50 for GIF)
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().fps, value_parser = clap::value_parser!(u16).range(1..=240)))]
    pub fps: u16,

    /// Duration (default: one loop of the animation, or 4 for a turntable)
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", value_parser = crate::finite))]
    pub duration: Option<f64>,

    /// Sample the duration with this many frames, played back at --fps
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..)))]
    pub frames: Option<u32>,
}

impl Default for Timing {
    fn default() -> Self {
        Self { fps: 25, duration: None, frames: None }
    }
}

/// A seamless loop of the scene's animation, or of one turntable revolution if the scene is static.
pub struct Animation {
    scene: Scene,
    options: Options,
    /// A point on the turntable axis, or `None` if the scene is animated.
    pivot: Option<DVec3>,
    duration_seconds: f64,
    frame_count: u32,
    fps: u16,
}

impl Animation {
    /// Creates an animation whose first frame is at `options.time`.
    pub fn new(mut scene: Scene, mut options: Options, timing: Timing) -> Result<Self, Error> {
        options.check(&scene)?;
        let loop_seconds = scene.loop_seconds();
        let duration_seconds = timing.duration.or(loop_seconds).unwrap_or(TURNTABLE_SECONDS);
        let frame_count = timing
            .frames
            .map_or((duration_seconds * f64::from(timing.fps)).round().max(1.0), f64::from);
        if timing.fps == 0 {
            return Err(Error::invalid_option("fps", timing.fps, "expected at least 1"));
        }
        if duration_seconds.is_nan() || duration_seconds <= 0.0 {
            return Err(Error::invalid_option(
                "duration",
                duration_seconds,
                "expected more than 0 seconds",
            ));
        }
        if !(1.0..=MAX_FRAME_COUNT).contains(&frame_count) {
            let reason = format!("the frame count must be from 1 to {MAX_FRAME_COUNT}");
            return Err(match timing.frames {
                Some(frames) => Error::invalid_option("frames", frames, reason),
                None => Error::invalid_option("duration", duration_seconds, reason),
            });
        }

        let compute_center =
            || Object::bounds_over(&scene.objects, &[0.0], DAffine3::IDENTITY).center();
        let pivot = loop_seconds
            .is_none()
            .then(|| scene.camera.map_or_else(compute_center, |camera| camera.target));
        let mut framing_scene = scene.clone();
        if let Some(pivot) = pivot {
            for object in &mut framing_scene.objects {
                object.placement =
                    DAffine3::from_translation(object.position - pivot) * object.placement;
                (object.position, object.spin) =
                    (pivot, Some(Spin { axis: scene.world_from_upright().y_axis, period: 1.0 }));
            }
        }
        // A model camera may be animated by its clip, so it is resolved per frame.
        if pivot.is_some() || options.camera.is_none() {
            scene.camera = Some(options.camera_for_animation(&framing_scene));
            (options.azimuth, options.elevation, options.camera) = (None, None, None);
        }
        Ok(Self {
            scene,
            options,
            pivot,
            duration_seconds,
            frame_count: frame_count as u32,
            fps: timing.fps,
        })
    }

    /// Returns the frame count.
    pub fn frames(&self) -> u32 {
        self.frame_count
    }

    /// Renders frame `frame_index` into `picture`.
    pub fn draw(
        &self,
        renderer: &mut Renderer,
        frame_index: u32,
        picture: &mut Picture,
    ) -> Result<(), Error> {
        let progress = f64::from(frame_index) / f64::from(self.frame_count);
        let options = Options {
            time: self.options.time + progress * self.duration_seconds,
            ..self.options.clone()
        };
        match self.pivot {
            None => renderer.render_into(&self.scene, &options, picture),
            Some(pivot) => {
                renderer.render_into(&self.orbit_scene(pivot, progress), &options, picture)
            }
        }
    }

    /// Orbits the camera and lights about `pivot`. This is equivalent to rotating the objects, but
    /// keeps their cached data valid. Model lights stay fixed to their model.
    fn orbit_scene(&self, pivot: DVec3, revolutions: f64) -> Scene {
        let rotation =
            DQuat::from_axis_angle(self.scene.world_from_upright().y_axis, -TAU * revolutions);
        let around = DAffine3::from_rotation_translation(rotation, pivot - rotation * pivot);
        let mut scene = self.scene.clone();
        scene.camera = scene.camera.map(|camera| camera.transform(around));
        scene.lights.iter_mut().for_each(|light| light.transform(around));
        if let Some(environment) = &mut scene.environment {
            environment.rotation =
                DQuat::from_rotation_y(-TAU * revolutions) * environment.rotation;
        }
        scene
    }
}
