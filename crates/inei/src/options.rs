//! Render options, each declared once with its type, default and help text.

use std::borrow::Cow;

use glam::DAffine3;
use inei_prepare::{Angles, Samples};
use inei_scene::{Camera, Color, Ground, Object, Scene, Shading, ToneMapping};

#[cfg(feature = "clap")]
use crate::finite;
use crate::{Backend, Error, Exposure, Show, Size, setting::settings};

settings! {
    /// Options for rendering a scene.
    #[derive(Clone, Debug, Default, PartialEq)]
    #[cfg_attr(feature = "clap", derive(clap::Args))]
    pub struct Options {
        /// Width and height in pixels, or one number for both
        #[cfg_attr(feature = "clap", arg(long, value_name = "WxH", default_value_t))]
        pub size: Size,

        /// Samples per pixel: 4 antialiases edges, and 1 is faster
        #[cfg_attr(feature = "clap", arg(long, value_name = "1|4", default_value_t))]
        pub samples: Samples,

        /// Rendering backend
        #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t))]
        pub backend: Backend,

        /// A CSS color or "transparent" (default: the scene's, or white)
        #[cfg_attr(feature = "clap", arg(long, value_name = "COLOUR"))]
        pub background: Option<Color>,

        /// Camera azimuth: 0 looks from +Z, and 90 from +X (default: the scene camera's, or 30)
        #[cfg_attr(feature = "clap", arg(long, value_name = "DEGREES", allow_negative_numbers = true, value_parser = finite))]
        pub azimuth: Option<f64>,

        /// Camera elevation above the horizon (default: the scene camera's, or 20)
        #[cfg_attr(feature = "clap", arg(long, value_name = "DEGREES", allow_negative_numbers = true, value_parser = finite))]
        pub elevation: Option<f64>,

        /// A camera defined in the model, as listed by `inei info`
        #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
        pub camera: Option<String>,

        /// Exposure multiplier (default: the scene's, or 1)
        #[cfg_attr(feature = "clap", arg(long, value_name = "FACTOR"))]
        pub exposure: Option<Exposure>,

        /// Tone mapping operator (default: neutral for PBR under studio lighting and with an
        /// environment, otherwise none)
        #[cfg_attr(feature = "clap", arg(long, value_enum))]
        pub tone_mapping: Option<ToneMapping>,

        /// What is drawn under the objects (by default the scene's, or a shadow if it has no lights)
        #[cfg_attr(feature = "clap", arg(long, value_enum))]
        pub ground: Option<Ground>,

        /// Override the shading mode of every object
        #[cfg_attr(feature = "clap", arg(long, value_enum))]
        pub shading: Option<Shading>,

        /// Output to render: color, depth, normals, or shadow-map[:LIGHT], with lights numbered
        /// from 1
        #[cfg_attr(feature = "clap", arg(long, value_name = "WHAT", default_value_t))]
        pub show: Show,

        /// Animation time to render
        #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", default_value_t, allow_negative_numbers = true, value_parser = finite))]
        pub time: f64,
    }
}

impl Options {
    /// Returns the effective background color, in the scene's color space.
    pub fn background(&self, scene: &Scene) -> glam::Vec4 {
        self.background.map_or(scene.background, |color| color.rgba(scene.color_space))
    }

    /// Returns the effective camera: the named model camera or the scene camera, orbited about its
    /// target if an angle is set. Without either, fits a camera to the objects as posed at `time`.
    pub fn camera(&self, scene: &Scene) -> Camera {
        self.resolve_camera(scene, Some(self.time))
    }

    /// Like [`camera`](Self::camera), but a fitted camera keeps the objects in view throughout
    /// their clips.
    pub fn camera_for_animation(&self, scene: &Scene) -> Camera {
        self.resolve_camera(scene, None)
    }

    /// Returns an error if `scene` has no camera with the requested name.
    pub fn check(&self, scene: &Scene) -> Result<(), Error> {
        let Some(name) = self.camera.as_ref().filter(|_| self.find_named_camera(scene).is_none())
        else {
            return Ok(());
        };
        let rigs = scene.objects.iter().flat_map(|object| &object.rig);
        let available = rigs.flat_map(|rig| &rig.cameras).map(|camera| camera.name.clone());
        Err(Error::UnknownCamera { name: name.clone(), available: available.collect() })
    }

    /// Returns `scene` with these options' overrides applied.
    pub(crate) fn apply_overrides<'a>(&self, scene: &'a Scene) -> Cow<'a, Scene> {
        let mut scene = Cow::Borrowed(scene);
        if self.background.is_some() {
            scene.to_mut().background = self.background(&scene);
        }
        if let Some(Exposure(factor)) = self.exposure {
            scene.to_mut().exposure = factor;
        }
        if self.tone_mapping.is_some() {
            scene.to_mut().tone_mapping = self.tone_mapping;
        }
        if self.ground.is_some() {
            scene.to_mut().ground = self.ground;
        }
        if let Some(shading) = self.shading {
            scene.to_mut().objects.iter_mut().for_each(|object| object.shading = shading);
        }
        scene
    }

    fn find_named_camera(&self, scene: &Scene) -> Option<Camera> {
        let requested_name = self.camera.as_deref()?;
        let mut cameras = scene.objects.iter().flat_map(|object| object.cameras(self.time));
        cameras.find_map(|(name, camera)| (name == requested_name).then_some(camera))
    }

    /// A fitted camera covers the full extent of spins and orbits, and of clips unless `pose_time`
    /// fixes their pose.
    fn resolve_camera(&self, scene: &Scene, pose_time: Option<f64>) -> Camera {
        let world_from_upright = DAffine3::from_mat3(scene.world_from_upright());
        let upright_from_world = world_from_upright.inverse();
        let camera = self.find_named_camera(scene).or(scene.camera);
        let camera = camera.map(|camera| camera.transform(upright_from_world));
        let camera_angles = camera.as_ref().map(Angles::of).unwrap_or_default();
        let angles = Angles {
            azimuth: self.azimuth.unwrap_or(camera_angles.azimuth),
            elevation: self.elevation.unwrap_or(camera_angles.elevation),
        };
        let upright_camera = match camera {
            Some(camera) if angles == camera_angles => camera,
            Some(Camera { position, target, projection, .. }) => {
                angles.camera(target, position.distance(target), projection)
            }
            None => {
                let aspect = f64::from(self.size.width()) / f64::from(self.size.height());
                let objects: Vec<_> = scene
                    .objects
                    .iter()
                    .map(|object| match pose_time {
                        Some(time) => object.bake_pose(time),
                        None => object.clone(),
                    })
                    .collect();
                let meshes: Vec<_> = Object::poses(&objects, &scene.key_times())
                    .map(|(mesh, transform)| (mesh, upright_from_world * transform))
                    .collect();
                crate::threads::run(|| inei_prepare::fit_camera(&meshes, angles, aspect))
            }
        };
        upright_camera.transform(world_from_upright)
    }
}
