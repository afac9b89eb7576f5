//! Splits transparent draws by facing, and finds the opaque faces that tie with them.

use glam::{Mat4, Vec3A, Vec4Swizzles};
use inei_prepare::Draw;
use inei_scene::{Bounds, Shading};
use wgpu::Face;

use crate::{
    Context,
    depth_ties::DepthBias,
    draws::{PreparedDraw, Triangles},
};

/// The back faces or the front faces of a transparent draw.
pub struct FaceGroup<'a> {
    pub prepared: &'a PreparedDraw<'a>,
    pub facing: Face,
    pub triangles: Triangles,
}

impl<'a> FaceGroup<'a> {
    /// The non-empty groups of `prepared`. Each is drawn twice for every layer, so partitioning the
    /// indices once costs less than culling half of the mesh in every draw call.
    pub fn partition(context: &Context, prepared: &'a PreparedDraw<'a>) -> Vec<Self> {
        let (draw, create) =
            (prepared.draw, |facing, triangles| Self { prepared, facing, triangles });
        if !draw.double_sided {
            return vec![create(Face::Front, Triangles::All)];
        }
        // Gouraud shading draws instances, and has no index buffer.
        if draw.shading == Shading::Gouraud {
            return [Face::Back, Face::Front]
                .map(|face| create(face, Triangles::Facing(face)))
                .into();
        }
        let (front_faces, mut faces) = partition_by_facing(draw, prepared.clip_from_local);
        if faces.is_empty() || front_faces.is_empty() {
            let facing = if faces.is_empty() { Face::Front } else { Face::Back };
            return vec![create(facing, Triangles::All)];
        }
        let front_start = 3 * faces.len() as u32;
        faces.extend(front_faces);
        let indices =
            context.create_buffer(wgpu::BufferUsages::INDEX, bytemuck::cast_slice(&faces));
        vec![
            create(Face::Back, Triangles::Indexed(indices.clone(), 0..front_start)),
            create(Face::Front, Triangles::Indexed(indices, front_start..3 * faces.len() as u32)),
        ]
    }

    pub fn get_bias(&self) -> DepthBias {
        match self.facing {
            Face::Back => DepthBias::TRANSPARENT_BACK,
            Face::Front => DepthBias::TRANSPARENT_FRONT,
        }
    }
}

/// The front faces and the back faces of `draw`, each in submission order.
fn partition_by_facing(draw: &Draw, clip_from_local: Mat4) -> (Vec<[u32; 3]>, Vec<[u32; 3]>) {
    let vertices = draw.mesh.vertices().iter();
    let positions: Vec<Vec3A> = vertices
        .map(|vertex| (clip_from_local * vertex.position.extend(1.0)).xyw().into())
        .collect();
    let is_mirrored = draw.is_mirrored();
    // The determinant of (x, y, w) gives the winding, even for triangles that cross the near plane.
    draw.mesh.triangles().iter().partition(|indices| {
        let [a, b, c] = indices.map(|index| positions[index as usize]);
        (a.dot((b - a).cross(c - a)) > 0.0) != is_mirrored
    })
}

/// Returns the faces of `opaque` draws that must win depth ties against faces of `transparent`, and
/// the depth bias that they need.
///
/// A draw has one bias per facing, so an opaque draw that is submitted between two transparent
/// draws that both touch it counts as earlier than both.
pub fn find_occluding_faces<'a>(
    opaque: &[&'a PreparedDraw<'a>],
    transparent: &[FaceGroup],
) -> Vec<(&'a PreparedDraw<'a>, Face, DepthBias)> {
    /// A distance in render space, whose extent is about 1. It exceeds the rounding error of `f32`
    /// positions.
    const MARGIN: f64 = 1e-5;
    let compute_bounds =
        |prepared: &PreparedDraw| Bounds::around(prepared.draw.bounding_box_corners());
    let group_bounds: Vec<_> =
        transparent.iter().map(|group| compute_bounds(group.prepared)).collect();
    let mut faces = Vec::new();
    for &prepared in opaque.iter().take_while(|_| !transparent.is_empty()) {
        let Bounds { min, max } = compute_bounds(prepared);
        // `Some(true)` if `prepared` is later than every group of this facing that touches it.
        let is_later_than = |facing| {
            let (last, _) = transparent.iter().zip(&group_bounds).rfind(|(group, other)| {
                group.facing == facing
                    && (other.min - max).max(min - other.max).max_element() <= MARGIN
            })?;
            Some(prepared.index > last.prepared.index)
        };
        let [back, front] = [Face::Back, Face::Front].map(is_later_than);
        if front == Some(true) {
            faces.push((prepared, Face::Front, DepthBias::OVER_TRANSPARENT_FRONT));
        } else if back.is_some() {
            faces.push((prepared, Face::Front, DepthBias::OVER_TRANSPARENT_BACK));
        }
        if back == Some(true) && prepared.draw.double_sided {
            faces.push((prepared, Face::Back, DepthBias::OVER_TRANSPARENT_BACK));
        }
    }
    faces
}
