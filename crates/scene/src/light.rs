//! Directional, point and spot lights.

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec3};

use crate::Image;

/// A punctual light. The manual's lighting page gives the equations.
#[derive(Clone, Debug)]
pub struct Light {
    /// The light type, position and direction.
    pub kind: LightKind,
    /// The diffuse color.
    pub color: Vec3,
    /// The specular color. Defaults to `color`.
    pub specular: Option<Vec3>,
    /// A constant term added to every surface.
    pub ambient: Vec3,
    /// Overrides each material's shininess for this light.
    pub shininess: Option<f32>,
    /// The coefficients of the divisor `a0 + a1·d + a2·d²` at distance `d`, for point and spot
    /// lights.
    pub attenuation: DVec3,
    /// The distance at which a point or spot light's intensity reaches 0.
    pub range: Option<f64>,
    /// Whether the light casts shadows.
    pub shadow: bool,
    /// The fraction of the light that is removed in shadow.
    pub shadow_strength: f32,
    /// The shadow map resolution in texels.
    pub shadow_size: u32,
}

impl Light {
    /// Creates a white light without attenuation or shadows.
    pub fn new(kind: LightKind) -> Self {
        Self {
            kind,
            color: Vec3::ONE,
            specular: None,
            ambient: Vec3::ZERO,
            shininess: None,
            attenuation: DVec3::X,
            range: None,
            shadow: false,
            shadow_strength: 1.0,
            shadow_size: 2048,
        }
    }

    /// Transforms the position and direction. Attenuation and range are unchanged.
    pub fn transform(&mut self, transform: DAffine3) {
        if let LightKind::Point { position } | LightKind::Spot { position, .. } = &mut self.kind {
            *position = transform.transform_point3(*position);
        }
        if let LightKind::Directional { direction } | LightKind::Spot { direction, .. } =
            &mut self.kind
        {
            *direction = transform.transform_vector3(*direction);
        }
    }
}

/// The type and geometry of a light.
#[derive(Clone, Debug)]
pub enum LightKind {
    /// A directional light at infinite distance.
    Directional {
        /// The direction in which the light travels.
        direction: DVec3,
    },
    /// An omnidirectional point light.
    Point {
        /// The light's position.
        position: DVec3,
    },
    /// A spot light.
    Spot {
        /// The light's position.
        position: DVec3,
        /// The cone's axis.
        direction: DVec3,
        /// The cone angles and falloff.
        cone: Cone,
        /// A projected texture (cookie), which fills the square that circumscribes the outer cone.
        image: Option<Arc<Image>>,
    },
}

/// The cone of a spot light. Angles are full apex angles, not half angles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cone {
    /// The angle within which intensity is at its maximum.
    pub inner_angle: f32,
    /// The angle beyond which intensity is 0. Equal angles give a hard edge.
    pub outer_angle: f32,
    /// The exponent of the falloff between the two angles.
    pub falloff: f32,
}

impl Default for Cone {
    fn default() -> Self {
        Self { inner_angle: 30.0, outer_angle: 45.0, falloff: 1.0 }
    }
}
