//! Conversion of `inei.Camera` values to scene cameras.

use inei::{
    Angles, Size,
    glam::{DMat4, DVec2, DVec3},
    scene::{Camera, Projection},
};
use inei_dataset::BoundingSphere;
use pyo3::prelude::*;

use crate::{conversions::Vec3Tuple, error::to_range_error};

/// A position, a target and an up vector.
pub type LookAt = (Vec3Tuple, Vec3Tuple, Vec3Tuple);

/// An azimuth, an elevation, a distance and a target. Omitted values use defaults or are fitted to
/// the scene.
#[derive(Default, FromPyObject)]
pub struct OrbitSpec(Option<f64>, Option<f64>, Option<f64>, Option<Vec3Tuple>);

/// `fx`, `fy`, `cx`, `cy` and skew in pixels from the image's top left corner, and the image size
/// that they refer to, if it differs from the render size.
type Intrinsics = ((f64, f64, f64, f64, f64), Option<(f64, f64)>);

/// At most one of: a field of view, an orthographic height, a flag for an orthographic height
/// fitted to the scene, and pinhole intrinsics.
#[derive(FromPyObject, IntoPyObject)]
pub struct ProjectionSpec(Option<f64>, Option<f64>, bool, Option<Intrinsics>);

impl ProjectionSpec {
    fn resolve_projection(
        &self,
        size: Size,
        get_bounding_sphere: impl FnOnce() -> BoundingSphere,
    ) -> Projection {
        match *self {
            Self(Some(fov), ..) => Projection::Perspective { fov },
            Self(_, Some(height), ..) => Projection::Orthographic { height },
            Self(_, _, true, _) => {
                Projection::Orthographic { height: get_bounding_sphere().compute_fit_height(size) }
            }
            Self(.., Some(((fx, fy, cx, cy, skew), reference_size))) => {
                let size = DVec2::from(
                    reference_size.unwrap_or((size.width().into(), size.height().into())),
                );
                let (focal, center) = (DVec2::new(fx, fy) / size, DVec2::new(cx, cy) / size);
                Projection::Pinhole { focal, center, skew: skew / size.x }
            }
            _ => Projection::default(),
        }
    }
}

impl From<Projection> for ProjectionSpec {
    fn from(projection: Projection) -> Self {
        match projection {
            Projection::Perspective { fov } => Self(Some(fov), None, false, None),
            Projection::Orthographic { height } => Self(None, Some(height), false, None),
            Projection::Pinhole { focal, center, skew } => {
                let intrinsics = (focal.x, focal.y, center.x, center.y, skew);
                Self(None, None, false, Some((intrinsics, Some((1.0, 1.0)))))
            }
        }
    }
}

/// An unresolved camera: a look-at specification or else an orbit, with a projection.
#[derive(FromPyObject)]
pub struct CameraSpec(Option<LookAt>, Option<OrbitSpec>, ProjectionSpec);

impl CameraSpec {
    /// Whether it orbits, which it does about +Y.
    pub fn is_orbit(&self) -> bool {
        self.0.is_none()
    }

    /// Resolves the camera. `get_bounding_sphere` returns the scene's bounding sphere.
    pub fn resolve(self, size: Size, get_bounding_sphere: impl Fn() -> BoundingSphere) -> Camera {
        let Self(look_at, orbit, projection_spec) = self;
        if let Some(look_at) = look_at {
            return create_look_at_camera(
                look_at,
                projection_spec.resolve_projection(size, || {
                    get_bounding_sphere().recentered(look_at.1.into())
                }),
            );
        }
        let (OrbitSpec(azimuth, elevation, distance, target), default_angles) =
            (orbit.unwrap_or_default(), Angles::default());
        let angles = Angles {
            azimuth: azimuth.unwrap_or(default_angles.azimuth),
            elevation: elevation.unwrap_or(default_angles.elevation),
        };
        let target = target.map_or_else(|| get_bounding_sphere().center, DVec3::from);
        let get_bounding_sphere = || get_bounding_sphere().recentered(target);
        let projection = projection_spec.resolve_projection(size, get_bounding_sphere);
        let distance = distance
            .unwrap_or_else(|| get_bounding_sphere().compute_fit_distance(projection, size));
        angles.camera(target, distance, projection)
    }
}

fn create_look_at_camera((position, target, up): LookAt, projection: Projection) -> Camera {
    Camera { position: position.into(), target: target.into(), up: up.into(), projection }
}

/// Splits `camera` into the values from which Python constructs a fixed camera.
pub fn decompose_camera(camera: &Camera) -> (LookAt, ProjectionSpec) {
    ((camera.position.into(), camera.target.into(), camera.up.into()), camera.projection.into())
}

/// Validates the ranges of `lens`. An empty specification gets the default field of view.
#[pyfunction]
pub fn check_lens(lens: ProjectionSpec) -> PyResult<ProjectionSpec> {
    let projection =
        lens.resolve_projection(Size::default(), || BoundingSphere::from_objects(&[], &[]));
    projection.check().map_err(to_range_error)?;
    Ok(if let ProjectionSpec(None, None, false, None) = lens { projection.into() } else { lens })
}

/// Returns the row-major camera-to-world matrix.
#[pyfunction]
pub fn pose_of(aim: LookAt) -> [[f64; 4]; 4] {
    let pose = create_look_at_camera(aim, Projection::default()).view_from_world().inverse();
    DMat4::from(pose).transpose().to_cols_array_2d()
}
