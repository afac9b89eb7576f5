//! Retriangulates the polygons for which a triangle fan is invalid.

use earcut::Earcut;

use glam::{DVec2, DVec3};
use rayon::prelude::*;

use super::{Corner, Geometry, Polygon, sweep};

/// Ear clipping handles self-intersecting outlines better than the sweep, but takes O(n²) time.
const MAX_EAR_CLIPPING_VERTICES: usize = 256;

/// Retriangulates each concave polygon, keeping the triangle count of its fan.
pub(super) fn retriangulate_concave_polygons(geometry: &mut Geometry) {
    let polygons = geometry.polygons.par_iter().with_min_len(256);
    let retriangulated: Vec<(Polygon, Vec<[Corner; 3]>)> = polygons
        .filter(|&&polygon| !is_fan_valid(geometry, polygon))
        .map_init(Earcut::new, |earcut, &polygon| {
            (polygon, triangulate_polygon(geometry, polygon, earcut))
        })
        .collect();
    for (polygon, triangles) in retriangulated {
        for (index, corners) in polygon.triangle_range().zip(triangles) {
            geometry.triangles.replace_corners(index, corners);
        }
    }
}

impl Geometry {
    /// Returns the triangle's unnormalized normal, whose length is twice its area.
    #[inline]
    pub(super) fn compute_area_vector(&self, triangle_index: usize) -> DVec3 {
        let [a, b, c] = self.triangles.positions[triangle_index];
        let get_position = |index: u32| self.positions[index as usize];
        (get_position(b) - get_position(a)).cross(get_position(c) - get_position(a))
    }

    /// Returns the sum of the area vectors of a polygon's triangles. The polygon need not be
    /// planar.
    pub(super) fn compute_polygon_area_vector(&self, polygon: Polygon) -> DVec3 {
        polygon.triangle_range().map(|triangle| self.compute_area_vector(triangle)).sum()
    }
}

/// Whether all triangles of the fan have the same orientation. Also true for non-finite polygons,
/// which are not retriangulated.
fn is_fan_valid(geometry: &Geometry, polygon: Polygon) -> bool {
    let normal = geometry.compute_polygon_area_vector(polygon);
    !polygon
        .triangle_range()
        .any(|triangle| geometry.compute_area_vector(triangle).dot(normal) < 0.0)
}

fn triangulate_polygon(
    geometry: &Geometry,
    polygon: Polygon,
    earcut: &mut Earcut<f64>,
) -> Vec<[Corner; 3]> {
    let [first, second, _] = geometry.triangles.get_corners(polygon.start as usize);
    let mut ring = vec![first, second];
    ring.extend(
        polygon.triangle_range().map(|triangle| geometry.triangles.get_corners(triangle)[2]),
    );

    // Project by dropping an axis: unlike a rotation, this keeps collinear points exactly
    // collinear.
    let normal = geometry.compute_polygon_area_vector(polygon);
    let axis = normal.abs().max_position();
    let project = |corner: Corner| {
        let position = geometry.positions[corner.position as usize];
        DVec2::new(position[(axis + 1) % 3], position[(axis + 2) % 3] * normal[axis].signum())
    };
    let projected: Vec<DVec2> =
        ring.iter().map(|&corner| project(corner) - project(first)).collect();
    let mut indices: Vec<u32> = Vec::new();
    if projected.len() <= MAX_EAR_CLIPPING_VERTICES {
        earcut.earcut(projected.iter().map(DVec2::to_array), &[], &mut indices);
    } else {
        indices = sweep::triangulate(&projected);
    }

    let triangles = indices.as_chunks::<3>().0.iter().map(|triangle| {
        let [a, b, c] = triangle.map(|index| index as usize);
        let is_clockwise =
            (projected[b] - projected[a]).perp_dot(projected[c] - projected[a]) < 0.0;
        if is_clockwise { [ring[a], ring[c], ring[b]] } else { [ring[a], ring[b], ring[c]] }
    });
    // Collinear vertices yield fewer triangles. Pad with degenerate ones to keep the count at n −
    // 2.
    triangles.chain(std::iter::repeat([first; 3])).take(polygon.count as usize).collect()
}
