//! Bounding spheres for view-independent camera framing.

use inei::{
    Size,
    glam::{DAffine3, DVec3},
    scene::{Bounds, Object, Projection},
};

/// The fraction of the image's shorter side that the sphere spans.
const FILL_FRACTION: f64 = 0.95;

/// A bounding sphere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoundingSphere {
    /// The center of the contents' bounding box.
    pub center: DVec3,
    /// The radius, which is positive.
    pub radius: f64,
}

impl BoundingSphere {
    /// Returns a sphere that contains every vertex of `objects` at each of `times`.
    pub fn from_objects(objects: &[Object], times: &[f64]) -> Self {
        let bounds = Object::bounds_over(objects, times, DAffine3::IDENTITY);
        Self::from_bounds(bounds, |center| {
            let max_distances_squared = Object::poses(objects, times).map(|(mesh, transform)| {
                let points =
                    mesh.vertices().iter().map(|v| transform.transform_point3(v.position.into()));
                points.map(|point| point.distance_squared(center)).fold(0.0, f64::max)
            });
            max_distances_squared.fold(0.0, f64::max).sqrt()
        })
    }

    /// Returns a sphere that contains the contents of `spheres`, whose bounding box is `bounds`,
    /// without reading vertices.
    pub fn from_spheres(spheres: impl Iterator<Item = Self>, bounds: Bounds) -> Self {
        Self::from_bounds(bounds, |center| {
            let distances = spheres.map(|sphere| sphere.center.distance(center) + sphere.radius);
            distances.fold(0.0, f64::max).min(bounds.size().length() / 2.0)
        })
    }

    /// Centers the sphere on `bounds`. Empty or point-sized contents get radius 1.
    fn from_bounds(bounds: Bounds, compute_radius: impl FnOnce(DVec3) -> f64) -> Self {
        let center = if bounds.is_empty() { DVec3::ZERO } else { bounds.center() };
        Self { center, radius: Some(compute_radius(center)).filter(|&r| r > 1e-36).unwrap_or(1.0) }
    }

    /// Returns a sphere that contains this one after `transform`.
    pub fn transformed(self, transform: DAffine3) -> Self {
        // The maximum absolute row sum bounds the eigenvalues (Gershgorin). The bound is exact
        // without shear.
        let gram = transform.matrix3.transpose() * transform.matrix3;
        let max_scale = (gram.abs() * DVec3::ONE).max_element().sqrt();
        Self { center: transform.transform_point3(self.center), radius: self.radius * max_scale }
    }

    /// Returns the smallest sphere at `center` that contains this one.
    pub fn recentered(self, center: DVec3) -> Self {
        Self { center, radius: self.radius + center.distance(self.center) }
    }

    /// Returns the orthographic view height at which the sphere fills an image of `size`.
    pub fn compute_fit_height(self, size: Size) -> f64 {
        2.0 * self.radius / compute_fill_extent(size)
    }

    /// Returns the camera distance from the center at which the sphere fills an image of `size`.
    pub fn compute_fit_distance(self, projection: Projection, size: Size) -> f64 {
        let tan_half_fov = match projection {
            Projection::Perspective { fov } => (fov.to_radians() / 2.0).tan(),
            Projection::Pinhole { focal, .. } => 0.5 / focal.y,
            // Any distance outside the sphere gives the same image.
            Projection::Orthographic { .. } => return 2.0 * self.radius,
        };
        self.radius / (tan_half_fov * compute_fill_extent(size)).atan().sin()
    }
}

/// Returns the diameter available to the sphere, in image heights.
fn compute_fill_extent(size: Size) -> f64 {
    (f64::from(size.width()) / f64::from(size.height())).min(1.0) * FILL_FRACTION
}
