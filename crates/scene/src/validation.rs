//! Range validation of user-supplied values, shared by all front ends.

use crate::{Cone, Light, LightKind, Material, Projection, ShadingModel};

/// A value that is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValidationError {
    /// The value's key in a scene file.
    pub key: &'static str,
    /// The violated constraint, such as "from 0 to 1".
    pub rule: &'static str,
}

fn require(key: &'static str, is_valid: bool, rule: &'static str) -> Result<(), ValidationError> {
    if is_valid { Ok(()) } else { Err(ValidationError { key, rule }) }
}

fn require_unit_interval(key: &'static str, value: f32) -> Result<(), ValidationError> {
    require(key, (0.0..=1.0).contains(&value), "from 0 to 1")
}

fn require_non_negative(key: &'static str, value: f32) -> Result<(), ValidationError> {
    require(key, value >= 0.0, "0 or more")
}

impl Light {
    /// Returns an error for the first value that is out of range.
    pub fn check(&self) -> Result<(), ValidationError> {
        if let LightKind::Directional { direction } | LightKind::Spot { direction, .. } = self.kind
        {
            let is_nonzero = direction.try_normalize().is_some();
            require("direction", is_nonzero, "a direction, and so not [0, 0, 0]")?;
        }
        if let LightKind::Spot { cone, .. } = self.kind {
            cone.validate()?;
        }
        let is_valid_attenuation =
            self.attenuation.min_element() >= 0.0 && self.attenuation.max_element() > 0.0;
        require("attenuation", is_valid_attenuation, "three numbers, none below 0 and not all 0")?;
        require("range", self.range.is_none_or(|range| range > 0.0), "above 0")?;
        require_non_negative("shininess", self.shininess.unwrap_or_default())?;
        require_unit_interval("shadow_strength", self.shadow_strength)?;
        require("shadow_size", (16..=16384).contains(&self.shadow_size), "from 16 to 16384")
    }
}

impl Cone {
    /// Returns this cone with new angles. An omitted angle is unchanged, unless the inner angle
    /// would exceed the outer. It is then derived from the default inner-to-outer ratio, which
    /// preserves the penumbra.
    pub fn with_angles(self, inner: Option<f32>, outer: Option<f32>) -> Self {
        const MAX_OUTER_ANGLE: f32 = 179.0;
        let angle_ratio = Self::default().inner_angle / Self::default().outer_angle;
        let (inner_angle, outer_angle) = match (inner, outer) {
            (Some(inner), None) if inner > self.outer_angle => {
                (inner, (inner / angle_ratio).min(MAX_OUTER_ANGLE))
            }
            (None, Some(outer)) if outer < self.inner_angle => (outer * angle_ratio, outer),
            _ => (inner.unwrap_or(self.inner_angle), outer.unwrap_or(self.outer_angle)),
        };
        Self { inner_angle, outer_angle, ..self }
    }

    fn validate(self) -> Result<(), ValidationError> {
        let Self { inner_angle, outer_angle, falloff } = self;
        let is_valid_outer = outer_angle > 0.0 && outer_angle < 180.0;
        require("outer_angle", is_valid_outer, "above 0 and below 180 degrees")?;
        let is_valid_inner = (0.0..=outer_angle).contains(&inner_angle);
        require(
            "inner_angle",
            is_valid_inner,
            "from 0 up to `outer_angle`, and below 180 degrees",
        )?;
        require_non_negative("falloff", falloff)
    }
}

impl Material {
    /// Returns an error for the first value that is out of range.
    pub fn check(&self) -> Result<(), ValidationError> {
        if let ShadingModel::Pbr(pbr) = &self.style {
            require_unit_interval("metallic", pbr.metallic)?;
            require_unit_interval("roughness", pbr.roughness)?;
        }
        require_unit_interval("opacity", self.opacity)?;
        require_non_negative("shininess", self.shininess)
    }
}

impl Projection {
    /// Returns an error if the projection is degenerate.
    pub fn check(self) -> Result<(), ValidationError> {
        match self {
            Self::Perspective { fov } => {
                require("fov", fov > 0.0 && fov < 180.0, "above 0 and below 180 degrees")
            }
            Self::Orthographic { height } => {
                require("orthographic", height > 0.0, "the height seen, above 0")
            }
            Self::Pinhole { focal, .. } => {
                require("K", focal.min_element() > 0.0, "a matrix whose fx and fy are above 0")
            }
        }
    }
}
