//! Floors and walls: large casters that cannot visibly shadow themselves.
//!
//! A shadow map needs only the region of such a caster that can shadow other draws. The map can
//! therefore be fitted to the small casters, and their shadows stay sharp on a floor of any size.

use std::collections::HashMap;

use glam::{DVec3, DVec4, Vec3};
use inei_scene::{Camera, Mesh, Projection};

use crate::Draw;

/// Each backdrop is tested against all other draws, so only the largest few are found.
const MAX_BACKDROP_COUNT: usize = 16;

/// The triangle limit of the O(n²) convexity test. It is high enough for bevels and round slabs.
const MAX_CONVEX_TRIANGLES: usize = 1024;

/// A draw is dominant if it is this many times larger than all draws that are not.
const DOMINANT_RATIO: f64 = 2.0;

/// A flat draw, or a closed convex one.
pub(crate) struct Backdrop {
    pub draw_index: usize,
    /// The planes of its oriented bounding box, with unit normals that point outward.
    planes: Vec<DVec4>,
    is_flat: bool,
    /// Whether shading normals can receive light on faces that are turned away from it.
    leaks_light: bool,
    /// Whether the backdrop is large enough that cropping it justifies view-dependent shadow maps.
    is_dominant: bool,
}

impl Backdrop {
    /// The backdrops among `draws`, whose bounding boxes have these `corners`.
    pub fn find_all(draws: &[Draw], corners: &[[DVec3; 8]]) -> Vec<Self> {
        let sizes: Vec<f64> = corners.iter().map(|box_| box_[0].distance(box_[7])).collect();
        let mut by_size: Vec<usize> = (0..draws.len()).collect();
        by_size.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        let mut pairs = by_size[..draws.len().min(MAX_BACKDROP_COUNT + 1)].array_windows();
        let last_dominant = pairs.rposition(|&[a, b]| sizes[a] >= sizes[b] * DOMINANT_RATIO);
        let backdrops = by_size.into_iter().enumerate().filter_map(|(rank, draw_index)| {
            let (draw, is_dominant) = (&draws[draw_index], Some(rank) <= last_dominant);
            let is_flat = draw.mesh.bounds().is_flat();
            (is_flat || is_dominant && is_closed_and_convex(&draw.mesh)).then(|| Self {
                draw_index,
                planes: compute_box_planes(&corners[draw_index]),
                is_flat,
                leaks_light: (draw.double_sided || !is_flat)
                    && (draw.has_wrapped_lighting() || has_smooth_normals(&draw.mesh)),
                is_dominant,
            })
        });
        backdrops.take(MAX_BACKDROP_COUNT).collect()
    }

    /// The planes that face `point`, which is homogeneous, so that it can be at infinity.
    pub fn select_planes_facing(&self, point: DVec4) -> impl Iterator<Item = DVec4> {
        self.planes.iter().copied().filter(move |plane| plane.dot(point) > 0.0)
    }

    /// Whether the backdrop's self-shadow from `light` is visible to `camera`.
    pub fn shows_self_shadow(&self, light: DVec4, camera: &Camera) -> bool {
        let position = camera.position.extend(1.0);
        let eye = match camera.projection {
            Projection::Orthographic { .. } => (camera.position - camera.target).extend(0.0),
            _ => position,
        };
        let is_eye_inside = !self.is_flat && self.select_planes_facing(position).next().is_none();
        let sees_unlit_side = self.select_planes_facing(eye).any(|plane| plane.dot(light) <= 0.0);
        is_eye_inside || self.leaks_light && (sees_unlit_side || !self.is_dominant)
    }
}

/// Two planes for each axis of a box, except where its faces have no area.
fn compute_box_planes(corners: &[DVec3; 8]) -> Vec<DVec4> {
    let [x, y, z] = [1, 2, 4].map(|corner| corners[corner] - corners[0]);
    let axes = [(y.cross(z), x), (z.cross(x), y), (x.cross(y), z)];
    let normals = axes.into_iter().filter_map(|(area, edge)| {
        Some(area.try_normalize()? * if area.dot(edge) < 0.0 { -1.0 } else { 1.0 })
    });
    let pair = |normal: DVec3| {
        [normal.extend(-normal.dot(corners[7])), (-normal).extend(normal.dot(corners[0]))]
    };
    normals.flat_map(pair).collect()
}

/// Whether any vertex normal differs from that of its triangle.
fn has_smooth_normals(mesh: &Mesh) -> bool {
    !mesh.data().faceted
        && mesh.triangles().iter().any(|triangle| {
            let vertices = triangle.map(|index| mesh.vertices()[index as usize]);
            let [a, b, c] = vertices.map(|vertex| vertex.position);
            let face_normal = (b - a).cross(c - a).normalize_or_zero();
            vertices.iter().any(|vertex| vertex.normal.cross(face_normal).length() > 1e-3)
        })
}

fn is_closed_and_convex(mesh: &Mesh) -> bool {
    if !(1..=MAX_CONVEX_TRIANGLES).contains(&mesh.triangles().len()) {
        return false;
    }
    let positions = |triangle: &[u32; 3]| triangle.map(|i| mesh.vertices()[i as usize].position);
    let tolerance = mesh.bounds().size().max_element() * 1e-6;
    let is_on_hull = |triangle: [Vec3; 3]| {
        let [a, b, c] = triangle.map(DVec3::from);
        let normal = (b - a).cross(c - a).normalize_or_zero();
        mesh.vertices().iter().all(|v| normal.dot(v.position.as_dvec3() - a) <= tolerance)
    };
    // In a closed mesh, each edge is traversed equally often in both directions.
    let mut edge_balances = HashMap::<_, i32>::new();
    for triangle in mesh.triangles().iter().map(positions) {
        // Adding 0 gives −0 the bits of +0.
        let [a, b, c] = triangle.map(|position| (position + 0.0).to_array().map(f32::to_bits));
        for (start, end) in [(a, b), (b, c), (c, a)] {
            *edge_balances.entry((start.min(end), start.max(end))).or_default() +=
                start.cmp(&end) as i32;
        }
    }
    edge_balances.values().all(|&balance| balance == 0)
        && mesh.triangles().iter().map(positions).all(is_on_hull)
}
