//! Area-weighted normals for the corners that have none, split at creases.
//!
//! Positions are compared by value, since exporters duplicate them along patch and UV seams.
//!
//! Most positions lie on no crease, and get the sum of all their face normals. Only at creased
//! positions are the faces partitioned into smoothing groups, connected by smooth edges.

use std::sync::atomic::{AtomicBool, Ordering};

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::{
    AttributeIndices, Geometry, INVALID_INDEX, Smoothing,
    repair::{MIN_BATCH_SIZE, normalize_robust},
    weld::{find_duplicates, weld_triangles},
};
use crate::diagnostics::{DiagnosticKind, Diagnostics};

const DEFAULT_CREASE_ANGLE: f32 = 40.0;

/// A sum of area vectors that is shorter than this fraction of one of them is rounding error: the
/// faces are reversed copies of one another.
const MIN_SUM_FRACTION: f32 = 1e-3;

/// Faces whose normals have a cosine below this are reversed copies of one another.
const REVERSED_COSINE: f32 = -0.9999;

/// The properties of the source face that a triangle belongs to.
#[derive(Clone, Copy)]
struct FaceInfo {
    /// Unit length, or zero for a degenerate face.
    normal: Vec3,
    area: f32,
    /// The index of the face's first triangle. A polygon contributes once per corner, regardless of
    /// its triangulation.
    face_id: u32,
    smoothing: Smoothing,
}

impl FaceInfo {
    #[inline]
    fn new(area_vector: DVec3, face_id: u32) -> Self {
        let area = area_vector.length();
        let (normal, area) = if area > 0.0 {
            // The clamp keeps sums of areas within `f32` at any scale.
            ((area_vector * area.recip()).as_vec3(), area.clamp(1e-30, 1e30) as f32)
        } else {
            (Vec3::ZERO, 0.0)
        };
        Self { normal, area, face_id, smoothing: Smoothing::BY_ANGLE }
    }
}

/// The area-weighted normal sum of the faces around a position, or of one smoothing group there.
#[derive(Clone, Copy)]
struct NormalSum {
    normal: Vec3,
    last_face_id: u32,
    last_smoothing: Smoothing,
}

impl NormalSum {
    const EMPTY: Self = Self {
        normal: Vec3::ZERO,
        last_face_id: INVALID_INDEX,
        last_smoothing: Smoothing::BY_ANGLE,
    };

    #[inline]
    fn add(&mut self, face_info: &FaceInfo) {
        if self.last_face_id != face_info.face_id {
            self.normal += face_info.normal * face_info.area;
            (self.last_face_id, self.last_smoothing) = (face_info.face_id, face_info.smoothing);
        }
    }
}

/// Ensures that every triangle corner has a unit normal.
pub(super) fn generate_missing_normals(
    geometry: &mut Geometry,
    crease_angle: Option<f32>,
    diagnostics: &mut Diagnostics,
) {
    let Geometry { triangles, normals: file_normals, .. } = &*geometry;
    let is_missing = |index: u32| file_normals.get(index as usize).is_none_or(|n| *n == Vec3::ZERO);
    let indices = match &triangles.normals {
        AttributeIndices::Absent => None,
        AttributeIndices::SameAsPositions => Some(triangles.positions.as_flattened()),
        AttributeIndices::Explicit(explicit_indices) => Some(explicit_indices.as_flattened()),
    };
    let is_complete = |indices: &[u32]| {
        !indices
            .par_chunks(4 * MIN_BATCH_SIZE)
            .any(|batch| batch.iter().any(|&index| is_missing(index)))
    };
    if triangles.len() == 0 || indices.is_some_and(is_complete) {
        return;
    }
    let (generated_normals, mut normal_indices) = generate_normals(geometry, crease_angle);
    if indices.is_none() && file_normals.is_empty() {
        (geometry.normals, geometry.triangles.normals) = (generated_normals, normal_indices);
        return;
    }
    let mut invalid_count = 0;
    for (corner, index) in
        normal_indices.make_explicit(&triangles.positions).as_flattened_mut().iter_mut().enumerate()
    {
        let file_index = indices.map_or(INVALID_INDEX, |indices| indices[corner]);
        invalid_count += usize::from(file_index != INVALID_INDEX && is_missing(file_index));
        *index =
            if is_missing(file_index) { *index + file_normals.len() as u32 } else { file_index };
    }
    diagnostics.add_count(DiagnosticKind::INVALID_NORMAL, invalid_count);
    geometry.normals.extend(generated_normals);
    geometry.triangles.normals = normal_indices;
}

/// Returns the normals (one per position, then one per smoothing group at a crease) and each
/// corner's normal index.
fn generate_normals(
    geometry: &Geometry,
    crease_angle: Option<f32>,
) -> (Vec<Vec3>, AttributeIndices<3>) {
    let unwelded = &geometry.triangles.positions[..];
    let position_count = geometry.positions.len();
    let face_infos = compute_face_infos(geometry, crease_angle.is_none());
    let angle = crease_angle.unwrap_or(DEFAULT_CREASE_ANGLE).to_radians();

    // Both are serial, and most files have no duplicates, so the sums are computed speculatively.
    let (mut sums, duplicates) = rayon::join(
        || sum_facets(unwelded, &face_infos, position_count),
        || if geometry.is_welded { Vec::new() } else { find_duplicates(&geometry.positions) },
    );
    let welded;
    let mut triangles = unwelded;
    if !duplicates.is_empty() {
        welded = weld_triangles(unwelded, &duplicates, position_count);
        triangles = &welded;
        sums = sum_facets(triangles, &face_infos, position_count);
    }
    let mut normals: Vec<Vec3> = sums
        .par_iter()
        .with_min_len(MIN_BATCH_SIZE)
        .map(|sum| normalize_robust(sum.normal))
        .collect();

    // Faces within half the crease angle of their mean normal are within the crease angle of each
    // other.
    let is_all_smooth = crease_angle.is_some_and(|degrees| degrees >= 180.0);
    let half_angle_cosine = if is_all_smooth { -2.0 } else { (angle / 2.0).cos() };
    let is_creased: Vec<AtomicBool> = sums.iter().map(|_| AtomicBool::new(false)).collect();
    let faces = triangles.par_iter().zip(&face_infos).with_min_len(MIN_BATCH_SIZE);
    faces.filter(|(_, face_info)| face_info.area > 0.0).for_each(|(triangle, face_info)| {
        let min_cosine = match face_info.smoothing {
            Smoothing::BY_ANGLE => half_angle_cosine,
            Smoothing::FLAT => 1.0,
            _ => -2.0,
        };
        for &position in triangle {
            let (normal, sum) = (normals[position as usize], &sums[position as usize]);
            if normal.dot(face_info.normal) < min_cosine
                || normal.dot(sum.normal) < MIN_SUM_FRACTION * face_info.area
                || sum.last_smoothing != face_info.smoothing
            {
                is_creased[position as usize].store(true, Ordering::Relaxed);
            }
        }
    });
    drop(sums);
    let is_creased: Vec<bool> = is_creased.into_iter().map(AtomicBool::into_inner).collect();
    // Only degenerate faces, which cover no pixels, still use these zero normals.
    normals.iter_mut().filter(|normal| **normal == Vec3::ZERO).for_each(|normal| *normal = Vec3::Y);
    for (index, first_index) in duplicates {
        normals[index as usize] = normals[first_index as usize];
    }

    let corners = collect_creased_corners(triangles, &face_infos, &is_creased);
    if corners.is_empty() {
        return (normals, AttributeIndices::SameAsPositions);
    }
    let context =
        SmoothingContext { triangles, face_infos: &face_infos, min_cosine: angle.cos() - 1e-6 };
    let get_position_index = |corner: &u32| triangles.as_flattened()[*corner as usize];
    let batches: Vec<SmoothingGroups> = corners
        .par_chunk_by(|a, b| get_position_index(a) == get_position_index(b))
        .fold(SmoothingGroups::default, |mut groups, fan| {
            groups.split_fan(fan, &context);
            groups
        })
        .collect();
    let mut indices = unwelded.to_vec();
    let mut corners = corners.iter();
    for batch in batches {
        for (group_index, &corner) in batch.corner_groups.iter().zip(&mut corners) {
            indices.as_flattened_mut()[corner as usize] = normals.len() as u32 + group_index;
        }
        normals.extend(batch.normals);
    }
    (normals, AttributeIndices::Explicit(indices))
}

fn sum_facets(
    triangles: &[[u32; 3]],
    facets: &[FaceInfo],
    position_count: usize,
) -> Vec<NormalSum> {
    let mut sums = vec![NormalSum::EMPTY; position_count];
    for (triangle, facet) in triangles.iter().zip(facets).filter(|(_, facet)| facet.area > 0.0) {
        triangle.iter().for_each(|&position| sums[position as usize].add(facet));
    }
    sums
}

fn compute_face_infos(geometry: &Geometry, use_groups: bool) -> Vec<FaceInfo> {
    let triangle_indices =
        (0..geometry.triangles.len()).into_par_iter().with_min_len(MIN_BATCH_SIZE);
    let mut face_infos: Vec<FaceInfo> = triangle_indices
        .map(|t| FaceInfo::new(geometry.compute_area_vector(t), t as u32))
        .collect();
    for &polygon in &geometry.polygons {
        let polygon_info =
            FaceInfo::new(geometry.compute_polygon_area_vector(polygon), polygon.start);
        // The halves of a bow-tie polygon cancel, so they keep their own normals.
        if polygon_info.area > 0.0 {
            face_infos[polygon.triangle_range()].fill(polygon_info);
        }
    }
    for (run, triangles) in geometry.triangles.iter_runs() {
        if use_groups && run.smoothing != Smoothing::BY_ANGLE {
            face_infos[triangles]
                .iter_mut()
                .for_each(|face_info| face_info.smoothing = run.smoothing);
        }
    }
    face_infos
}

/// Returns the corners at creased positions, counting-sorted by position and then by triangle.
fn collect_creased_corners(
    triangles: &[[u32; 3]],
    face_infos: &[FaceInfo],
    is_creased: &[bool],
) -> Vec<u32> {
    if !is_creased.contains(&true) {
        return Vec::new();
    }
    let positions = triangles.as_flattened();
    let creased: Vec<u32> = (0..positions.len() as u32)
        .filter(|&c| {
            is_creased[positions[c as usize] as usize] && face_infos[c as usize / 3].area > 0.0
        })
        .collect();
    let mut offsets = vec![0u32; is_creased.len()];
    creased.iter().for_each(|&corner| offsets[positions[corner as usize] as usize] += 1);
    offsets.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut corners = vec![0; creased.len()];
    for corner in creased {
        let offset = &mut offsets[positions[corner as usize] as usize];
        corners[*offset as usize] = corner;
        *offset += 1;
    }
    corners
}

struct SmoothingContext<'a> {
    triangles: &'a [[u32; 3]],
    face_infos: &'a [FaceInfo],
    min_cosine: f32,
}

impl SmoothingContext<'_> {
    fn is_smooth_between(&self, a: &FaceInfo, b: &FaceInfo) -> bool {
        match a.smoothing {
            _ if a.face_id == b.face_id => true,
            other if other != b.smoothing => false,
            _ if a.normal.dot(b.normal) < REVERSED_COSINE => false,
            Smoothing::BY_ANGLE => a.normal.dot(b.normal) >= self.min_cosine,
            Smoothing::FLAT => false,
            _ => true,
        }
    }
}

/// The smoothing groups of a batch of creased positions.
#[derive(Default)]
struct SmoothingGroups {
    normals: Vec<Vec3>,
    corner_groups: Vec<u32>,
    // Scratch space for one position.
    /// Each edge's far end, its corner's index in the fan, and whether it leaves that corner.
    edges: Vec<(u32, u32, bool)>,
    parents: Vec<u32>,
    sums: Vec<(NormalSum, u32)>,
}

impl SmoothingGroups {
    /// Partitions `fan`, the corners at one position, into smoothing groups by union–find over
    /// shared edges.
    fn split_fan(&mut self, fan: &[u32], context: &SmoothingContext) {
        /// Few non-manifold edges have more faces; the limit avoids O(n²) time on those that do.
        const MAX_FACES_PER_EDGE: usize = 4;
        let get_face_info = |member: u32| &context.face_infos[fan[member as usize] as usize / 3];
        let members = 0..fan.len() as u32;
        self.edges.clear();
        for (member, &corner) in members.clone().zip(fan) {
            let triangle = context.triangles[corner as usize / 3];
            let get_far_end = |step: usize| triangle[(corner as usize + step) % 3];
            self.edges.extend([(get_far_end(1), member, true), (get_far_end(2), member, false)]);
        }
        self.edges.sort_unstable();
        self.parents.clear();
        self.parents.extend(members.clone());
        for faces in self.edges.chunk_by(|a, b| a.0 == b.0) {
            for (index, &(_, a, is_a_outgoing)) in faces.iter().enumerate() {
                for &(_, b, is_b_outgoing) in faces[index + 1..].iter().take(MAX_FACES_PER_EDGE - 1)
                {
                    // On a surface with reversed copies, winding tells the two sides apart.
                    let is_same_side = faces.len() == 2 || is_a_outgoing != is_b_outgoing;
                    if is_same_side && context.is_smooth_between(get_face_info(a), get_face_info(b))
                    {
                        let (a, b) =
                            (find_root(&mut self.parents, a), find_root(&mut self.parents, b));
                        self.parents[a.max(b) as usize] = a.min(b);
                    }
                }
            }
        }
        self.sums.clear();
        self.sums.resize(fan.len(), (NormalSum::EMPTY, INVALID_INDEX));
        for member in members.clone() {
            self.sums[find_root(&mut self.parents, member) as usize].0.add(get_face_info(member));
        }
        for member in members {
            let (sum, group_index) = &mut self.sums[find_root(&mut self.parents, member) as usize];
            let normal = normalize_robust(sum.normal);
            // Back-to-back duplicate faces sum to zero, so each keeps its own face normal.
            if *group_index == INVALID_INDEX || normal == Vec3::ZERO {
                *group_index = self.normals.len() as u32;
                self.normals.push(if normal == Vec3::ZERO {
                    get_face_info(member).normal
                } else {
                    normal
                });
            }
            self.corner_groups.push(*group_index);
        }
    }
}

fn find_root(parents: &mut [u32], mut member: u32) -> u32 {
    while parents[member as usize] != member {
        parents[member as usize] = parents[parents[member as usize] as usize];
        member = parents[member as usize];
    }
    member
}
