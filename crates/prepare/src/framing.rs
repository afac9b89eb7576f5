//! Automatic camera framing.

use std::sync::Arc;

use glam::{DAffine3, DVec2, DVec3, DVec4, Vec4, Vec4Swizzles};
use inei_scene::{Bounds, Camera, Mesh, Projection};
use rayon::prelude::*;

/// The fraction of the image's width or height that the objects occupy.
const FILL_FRACTION: f64 = 0.86;

/// The direction from which a camera looks, in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Angles {
    /// 0 looks from +Z, and 90 from +X.
    pub azimuth: f64,
    /// The angle above the horizon.
    pub elevation: f64,
}

impl Default for Angles {
    fn default() -> Self {
        Self { azimuth: 30.0, elevation: 20.0 }
    }
}

impl Angles {
    /// Returns the angles from which `camera` views its target.
    pub fn of(camera: &Camera) -> Self {
        Self::of_vector(camera.position - camera.target)
    }

    /// The inverse of [`backwards`](Self::backwards).
    pub fn of_vector(backwards: DVec3) -> Self {
        let direction = backwards.normalize_or(DVec3::Z);
        let elevation = direction.y.clamp(-1.0, 1.0).asin().to_degrees();
        Self { azimuth: direction.x.atan2(direction.z).to_degrees(), elevation }
    }

    /// The unit vector from the target toward the camera.
    pub fn backwards(self) -> DVec3 {
        let (sin_a, cos_a) = self.azimuth.to_radians().sin_cos();
        let (sin_e, cos_e) = self.elevation.to_radians().sin_cos();
        DVec3::new(sin_a * cos_e, sin_e, cos_a * cos_e)
    }

    /// Returns a camera at these angles and `distance` from `target`. The up vector stays valid at
    /// and beyond the poles.
    pub fn camera(self, target: DVec3, distance: f64, projection: Projection) -> Camera {
        let tilted = Self { elevation: self.elevation + 90.0, ..self }.backwards();
        let up = if tilted.y > 1e-3 { DVec3::Y } else { tilted };
        Camera { position: target + self.backwards() * distance, target, up, projection }
    }
}

/// Returns a camera at `angles` whose frustum contains every vertex of the transformed `meshes`.
/// `aspect` is the image width divided by its height.
pub fn fit_camera(meshes: &[(Arc<Mesh>, DAffine3)], angles: Angles, aspect: f64) -> Camera {
    let projection = Projection::default();
    let Projection::Perspective { fov } = projection else {
        unreachable!("the default projection is perspective")
    };
    let slopes = DVec2::new(aspect, 1.0) * (fov.to_radians() / 2.0).tan() * FILL_FRACTION;
    let view_rotation =
        DAffine3::from_mat3(angles.camera(DVec3::ZERO, 1.0, projection).view_from_world().matrix3);
    let bounds: Bounds = meshes
        .iter()
        .map(|(mesh, mesh_transform)| mesh.bounds().transformed(view_rotation * *mesh_transform))
        .collect();
    if bounds.is_empty() {
        return angles.camera(DVec3::ZERO, 1.0, projection);
    }
    // Use a size of 1 for a single point, or for bounds too small to normalize in `f32`.
    let size = Some(bounds.size().length()).filter(|size| *size > 1e-36).unwrap_or(1.0);
    let normalized_from_scene = DAffine3::from_scale(DVec3::splat(size.recip()))
        * DAffine3::from_translation(-bounds.center())
        * view_rotation;

    // Move each of the four side planes of the frustum inward until it touches a vertex.
    let plane_slopes = slopes.as_vec2().extend(0.0).extend(0.0).xxyy();
    let plane_offsets = reduce_max_over_vertices(meshes, normalized_from_scene, |p| {
        p.xxyy() * PLANE_SIGNS + plane_slopes * p.z
    });
    let half_extents = (plane_offsets.xz() + plane_offsets.yw()) / 2.0;
    let half_depth = bounds.size().z / size / 2.0;
    let distance = (half_extents / slopes).max_element().max(half_depth * 1.1).max(0.1);
    let mut eye = ((plane_offsets.xz() - plane_offsets.yw()) / 2.0).extend(distance);

    // Recenter in screen space: on the unconstrained axis, equal world-space margins project
    // unequally.
    let eye_position = eye.as_vec3().extend(0.0);
    let projected_extents = reduce_max_over_vertices(meshes, normalized_from_scene, |p| {
        (p - eye_position).xxyy() * PLANE_SIGNS / (eye_position.z - p.z)
    });
    eye += ((projected_extents.xz() - projected_extents.yw()) / 2.0 * distance).extend(0.0);

    let target = normalized_from_scene.inverse().transform_point3(eye.with_z(0.0));
    angles.camera(target, distance * size, projection)
}

/// The signs of the right, left, top and bottom planes.
const PLANE_SIGNS: Vec4 = Vec4::new(1.0, -1.0, 1.0, -1.0);

/// The component-wise maximum of `evaluate` over all vertices, after `transform`.
fn reduce_max_over_vertices(
    meshes: &[(Arc<Mesh>, DAffine3)],
    transform: DAffine3,
    evaluate: impl Fn(Vec4) -> Vec4 + Sync,
) -> DVec4 {
    let evaluate = &evaluate;
    let chunk_maxima = meshes.par_iter().flat_map(|(mesh, mesh_transform)| {
        let (matrix, vertices) =
            (glam::DMat4::from(transform * *mesh_transform).as_mat4(), mesh.vertices());
        vertices.par_chunks(1 << 15).map(move |chunk| {
            let values = chunk.iter().map(|v| evaluate(matrix * v.position.extend(1.0)));
            values.fold(Vec4::NEG_INFINITY, Vec4::max)
        })
    });
    chunk_maxima.reduce(|| Vec4::NEG_INFINITY, Vec4::max).as_dvec4()
}
