//! Cameras, projections and orbit controls.

use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3};

/// A look-at camera.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The eye position.
    pub position: DVec3,
    /// The look-at target.
    pub target: DVec3,
    /// The up vector.
    pub up: DVec3,
    /// The projection.
    pub projection: Projection,
}

/// A camera projection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// A symmetric perspective projection.
    Perspective {
        /// The vertical field of view, above 0 and below 180 degrees.
        fov: f64,
    },
    /// An orthographic projection.
    Orthographic {
        /// The height of the view volume, in scene units.
        height: f64,
    },
    /// A perspective projection from pinhole intrinsics. X is normalized by the image width, and Y
    /// by the image height.
    Pinhole {
        /// The focal lengths, both above 0.
        focal: DVec2,
        /// The principal point, measured from the top left corner of the image.
        center: DVec2,
        /// The skew coefficient of the intrinsic matrix; usually 0.
        skew: f64,
    },
}

impl Default for Projection {
    fn default() -> Self {
        Self::Perspective { fov: 30.0 }
    }
}

impl Camera {
    /// Creates a camera from the camera-to-world transform `pose`. Camera space looks along −Z with
    /// +Y up. The target is at `target_distance` from the eye.
    pub fn from_pose(pose: DAffine3, projection: Projection, target_distance: f64) -> Self {
        let position = pose.translation;
        let target = position - pose.matrix3.z_axis.normalize_or(DVec3::Z) * target_distance;
        Self { position, target, up: pose.matrix3.y_axis, projection }
    }

    /// The camera with its position, target and up vector after `transform`.
    pub fn transform(self, transform: DAffine3) -> Self {
        Self {
            position: transform.transform_point3(self.position),
            target: transform.transform_point3(self.target),
            up: transform.transform_vector3(self.up),
            ..self
        }
    }

    /// Returns the view matrix. View space has the eye at the origin, looking along −Z with +Y up.
    ///
    /// If the view direction is parallel to `up`, the up vector falls back to −Z (or +Y, when
    /// looking along Z).
    pub fn view_from_world(&self) -> DAffine3 {
        let back = (self.position - self.target).normalize_or(DVec3::Z);
        let right = [self.up.normalize_or_zero(), DVec3::NEG_Z, DVec3::Y]
            .into_iter()
            .map(|up| up.cross(back))
            .find(|right| right.length() > 1e-6)
            .map_or(DVec3::X, DVec3::normalize);
        let rotation = DMat3::from_cols(right, back.cross(right), back).transpose();
        DAffine3::from_mat3_translation(rotation, rotation * -self.position)
    }

    /// Returns the height of the view volume at the target, in scene units.
    pub fn view_height(&self) -> f64 {
        match self.projection {
            Projection::Perspective { fov } => {
                2.0 * (fov.to_radians() / 2.0).tan() * self.position.distance(self.target)
            }
            Projection::Orthographic { height } => height,
            Projection::Pinhole { focal, .. } => self.position.distance(self.target) / focal.y,
        }
    }

    /// Converts the screen-space `drag` to a world-space offset in the target's plane. `drag` is in
    /// image heights, with +X right and +Y down.
    pub fn drag_to_world(&self, drag: DVec2) -> DVec3 {
        self.view_from_world().matrix3.transpose()
            * DVec3::new(drag.x, -drag.y, 0.0)
            * self.view_height()
    }

    /// Orbits the target so that the scene follows `drag`. The polar angle is clamped to avoid the
    /// poles.
    pub fn orbit(&mut self, drag: DVec2) {
        const RADIANS_PER_HEIGHT: f64 = 4.0;
        let (up, offset) = (self.up.normalize_or(DVec3::Y), self.position - self.target);
        let polar_angle = up.angle_between(offset);
        let new_polar_angle =
            (polar_angle - drag.y * RADIANS_PER_HEIGHT).clamp(0.01, std::f64::consts::PI - 0.01);
        let tilt = DQuat::from_axis_angle(
            self.view_from_world().matrix3.row(0),
            new_polar_angle - polar_angle,
        );
        self.position =
            self.target + DQuat::from_axis_angle(up, -drag.x * RADIANS_PER_HEIGHT) * tilt * offset;
    }

    /// Translates in the view plane so that the scene follows `drag`.
    pub fn pan(&mut self, drag: DVec2) {
        let offset = self.drag_to_world(drag);
        self.position -= offset;
        self.target -= offset;
    }

    /// Magnifies the view by `factor`. Does nothing if the result would exceed `f64` precision
    /// limits.
    pub fn zoom(&mut self, factor: f64) {
        let min_height = self.target.abs().max_element() * 1e-10 + 1e-30;
        if !(min_height..1e30).contains(&(self.view_height() / factor)) {
            return;
        }
        match &mut self.projection {
            Projection::Perspective { .. } | Projection::Pinhole { .. } => {
                self.position = self.target + (self.position - self.target) / factor
            }
            Projection::Orthographic { height } => *height /= factor,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRONT_CAMERA: Camera = Camera {
        position: DVec3::new(0.0, 0.0, 5.0),
        target: DVec3::ZERO,
        up: DVec3::Y,
        projection: Projection::Perspective { fov: 90.0 },
    };

    #[test]
    fn orbit_and_pan_follow_drag_direction() {
        let (mut orbited, mut panned) = (FRONT_CAMERA, FRONT_CAMERA);
        orbited.orbit(DVec2::splat(0.1));
        assert!(orbited.position.x < 0.0 && orbited.position.y > 0.0, "{orbited:?}");
        assert!((orbited.position.length() - 5.0).abs() < 1e-12);
        panned.pan(DVec2::new(0.5, 0.25));
        assert!(panned.target.abs_diff_eq(DVec3::new(-5.0, 2.5, 0.0), 1e-12), "{panned:?}");
    }

    #[test]
    fn repeated_orbit_and_zoom_keep_view_matrix_finite() {
        let mut camera = FRONT_CAMERA;
        for _ in 0..2000 {
            camera.orbit(DVec2::new(0.3, 0.7));
            camera.zoom(3.0);
        }
        assert!(camera.position.y > 0.0 && camera.view_from_world().is_finite(), "{camera:?}");
    }
}
