//! The scene description: plain data, independent of file formats and rasterizers.
//!
//! Coordinates are right-handed with +Y up, and angles are in degrees. Colors are in the scene's
//! [`ColorSpace`]; only images store sRGB bytes.

mod bounds;
mod camera;
mod color;
mod environment;
mod ground;
mod light;
mod material;
mod mesh;
mod motion;
mod object;
mod rig;
mod shape;
mod texture;
mod up_axis;
mod validation;
mod visibility;

pub use bounds::Bounds;
pub use camera::{Camera, Projection};
pub use color::{Color, ColorSpace, decode_srgb, encode_srgb};
pub use environment::{Environment, Panorama, ToneMapping};
pub use ground::Ground;
pub use light::{Cone, Light, LightKind};
pub use material::{
    AlphaMode, Material, Outline, Pbr, ShadingModel, SpecularModel, SphereMode, Toon,
};
pub use mesh::{
    Deformation, Influence, Mesh, MeshData, MorphOffset, MorphTarget, Primitives, Vertex,
};
pub use motion::{Orbit, Spin};
pub use object::{Model, Object, Shading, Submesh, Up};
pub use rig::{Binding, Clip, Interpolation, Joint, Morph, Node, Property, Rig, RigCamera, Track};
pub use shape::{Segments, Shape};
pub use texture::{Channels, Image, Texture, Wrap};
pub use up_axis::infer_up_axis;
pub use validation::ValidationError;

use glam::{DVec3, Vec3, Vec4};

/// Objects, lights and a camera.
#[derive(Clone, Debug)]
pub struct Scene {
    /// The objects in draw order. Later objects win depth ties.
    pub objects: Vec<Object>,
    /// The lights. If empty, falls back to the models' lights, then the environment, then the
    /// studio lights.
    pub lights: Vec<Light>,
    /// The camera. If `None`, a camera is fitted to the objects.
    pub camera: Option<Camera>,
    /// The vertical axis of the studio's lights and ground, the environment and framing.
    pub up: DVec3,
    /// The background color as RGBA with straight alpha.
    pub background: Vec4,
    /// The constant ambient light.
    pub ambient: Vec3,
    /// The environment for image-based lighting.
    pub environment: Option<Environment>,
    /// A multiplier on outgoing radiance.
    pub exposure: f32,
    /// The tone mapping operator. If `None`, it is selected from the lighting.
    pub tone_mapping: Option<ToneMapping>,
    /// What is drawn under the objects. If `None`, only a scene without `lights` has a ground.
    pub ground: Option<Ground>,
    /// The color space of every color in the scene.
    pub color_space: ColorSpace,
}

impl Scene {
    /// Returns `ground` if it is set, and otherwise the default for the scene's lights.
    pub fn resolve_ground(&self) -> Ground {
        self.ground.unwrap_or(if self.lights.is_empty() { Ground::Shadow } else { Ground::None })
    }

    /// Returns the common period of all animation in seconds, or the longest period if the common
    /// one is too long. Returns `None` for a static scene.
    pub fn loop_seconds(&self) -> Option<f64> {
        motion::find_common_period(
            &self.objects.iter().flat_map(Object::periods).collect::<Vec<_>>(),
        )
    }

    /// Returns sample times over one loop, for fitting a static camera and ground plane to the
    /// animation.
    pub fn key_times(&self) -> Vec<f64> {
        // Evaluating a rig costs far more than transforming a bounding box.
        let sample_count =
            if self.objects.iter().any(|object| object.playing().is_some()) { 16 } else { 48 };
        self.loop_seconds().map_or(vec![0.0], |seconds| {
            (0..sample_count)
                .map(|sample_index| seconds * f64::from(sample_index) / f64::from(sample_count))
                .collect()
        })
    }
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            objects: Vec::new(),
            lights: Vec::new(),
            camera: None,
            up: DVec3::Y,
            background: Vec4::ONE,
            ambient: Vec3::ZERO,
            environment: None,
            exposure: 1.0,
            tone_mapping: None,
            ground: None,
            color_space: ColorSpace::default(),
        }
    }
}
