//! Which axis of a scene is vertical.

use glam::{DMat3, DVec3};

use crate::{Camera, Scene};

/// The sine of the largest roll, about 12°, of a camera that counts as level.
const MAX_ROLL_SINE: f64 = 0.2;

/// The sine of the lowest elevation, just below −45°, of a camera that counts as level. Below it,
/// an up axis rotated by 90° is more likely for the same pose.
const MIN_ELEVATION_SINE: f64 = -0.71;

/// The up axis that `cameras` imply: +Z for CAD and robotics, −Y for OpenCV, and otherwise +Y.
///
/// The result is the axis that all `cameras` have as `up`, or else the first axis about which all
/// are level.
pub fn infer_up_axis(cameras: &[Camera]) -> DVec3 {
    let is_stated = |axis: &DVec3| {
        cameras.iter().all(|camera| camera.up.normalize_or_zero().abs_diff_eq(*axis, 1e-9))
    };
    let is_level = |axis: &DVec3| {
        cameras.iter().all(|camera| {
            let in_view = camera.view_from_world().matrix3 * *axis;
            in_view.x.abs() < MAX_ROLL_SINE && in_view.y > -1e-6 && in_view.z > MIN_ELEVATION_SINE
        })
    };
    let candidates = [DVec3::Y, DVec3::Z, DVec3::NEG_Y];
    let stated = candidates.into_iter().find(is_stated);
    // A view from straight above must state a horizontal `up`.
    let is_top_view = |camera: &Camera| camera.view_from_world().matrix3.y_axis.z > 1.0 - 1e-9;
    if cameras.iter().all(is_top_view) {
        return DVec3::Y;
    }
    stated.or_else(|| candidates.into_iter().find(is_level)).unwrap_or(DVec3::Y)
}

impl Scene {
    /// The rotation that takes +Y to the coordinate axis nearest to [`up`](Self::up).
    pub fn world_from_upright(&self) -> DMat3 {
        let axis = self.up.abs().max_position();
        let up = DVec3::AXES[axis] * if self.up[axis] < 0.0 { -1.0 } else { 1.0 };
        let right = if axis == 0 { DVec3::Z } else { DVec3::X };
        if self.up == DVec3::ZERO {
            return DMat3::IDENTITY;
        }
        DMat3::from_cols(right, up, right.cross(up))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Projection;

    /// Creates a camera as if from a pose matrix: `up` is perpendicular to the view direction.
    fn create_posed_camera(position: [f64; 3], up: DVec3) -> Camera {
        let projection = Projection::default();
        let camera = Camera { position: position.into(), target: DVec3::ZERO, up, projection };
        Camera::from_pose(camera.view_from_world().inverse(), projection, 1.0)
    }

    #[test]
    fn level_poses_imply_their_up_axis() {
        let cases = [
            ([3.0, -3.0, 2.0], DVec3::Z),
            ([0.0, -5.0, 2.0], DVec3::Z),
            ([0.0, -5.0, 0.0], DVec3::Z),
            ([0.0, 5.0, 2.0], DVec3::Z),
            ([0.0, 0.0, -5.0], DVec3::NEG_Y),
            ([0.0, 5.0, -2.0], DVec3::Y),
            ([0.0, -2.0, 5.0], DVec3::Y),
            ([3.0, 2.0, 1.0], DVec3::Y),
            ([0.0, 5.0, 0.0], DVec3::Y),
        ];
        for (position, expected) in cases {
            let camera = create_posed_camera(position, expected);
            assert_eq!(infer_up_axis(&[camera]), expected, "at {position:?}");
        }
    }

    #[test]
    fn cameras_that_disagree_imply_y() {
        let cameras = [DVec3::Z, DVec3::X].map(|up| create_posed_camera([3.0, -3.0, 2.0], up));
        assert_eq!(infer_up_axis(&cameras), DVec3::Y);
    }

    #[test]
    fn world_from_upright_is_a_rotation_onto_each_axis() {
        for up in DVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
            let rotation = Scene { up, ..Scene::default() }.world_from_upright();
            assert_eq!((rotation * DVec3::Y, rotation.determinant()), (up, 1.0));
        }
    }
}
