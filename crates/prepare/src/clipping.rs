//! Polygon clipping in homogeneous coordinates.

use glam::DVec4;

/// The part of a convex polygon on the positive side of `plane` (Sutherland and Hodgman, 1974).
pub fn clip_polygon(polygon: &[DVec4], plane: DVec4) -> Vec<DVec4> {
    let mut clipped = Vec::with_capacity(polygon.len() + 1);
    for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let inside = plane.dot(from) >= 0.0;
        if inside {
            clipped.push(from);
        }
        if inside != (plane.dot(to) >= 0.0) {
            // Always interpolate from the inside vertex, so that both triangles sharing this edge
            // get the same point.
            let (a, b) = if inside { (from, to) } else { (to, from) };
            clipped.push(a + (b - a) * (plane.dot(a) / (plane.dot(a) - plane.dot(b))));
        }
    }
    clipped
}
