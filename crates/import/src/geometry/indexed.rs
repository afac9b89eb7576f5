//! Mesh processing for formats with a single index per vertex: glTF, PMX and PMD.

use glam::{Vec2, Vec3};
use inei_scene::{Influence, Mesh, MeshData, Primitives};

use super::{is_valid_position, repair::normalize_fast};
use crate::diagnostics::{DiagnosticKind, Diagnostics};

/// Remaps `indices` to a dense range. Returns the original indices of the used vertices, in
/// ascending order.
pub(crate) fn compact_indices(indices: &mut [u32]) -> Vec<u32> {
    let (min_index, max_index) = indices
        .iter()
        .fold((u32::MAX, 0), |(min_index, max_index), &c| (c.min(min_index), c.max(max_index)));
    let Some(span) = max_index.checked_sub(min_index) else { return Vec::new() };
    // A lookup table is faster than sorting, unless the indices are sparse.
    if span as usize / 8 > indices.len() {
        let mut used_vertices = indices.to_vec();
        used_vertices.sort_unstable();
        used_vertices.dedup();
        indices
            .iter_mut()
            .for_each(|c| *c = used_vertices.partition_point(|old_index| old_index < c) as u32);
        return used_vertices;
    }
    let mut is_used = vec![false; span as usize + 1];
    indices.iter().for_each(|index| is_used[(index - min_index) as usize] = true);
    if !is_used.contains(&false) {
        indices.iter_mut().for_each(|index| *index -= min_index);
        return (min_index..=max_index).collect();
    }
    let used_vertices: Vec<_> = (min_index..=max_index)
        .filter(|old_index| is_used[(old_index - min_index) as usize])
        .collect();
    let mut remap_table = vec![0; is_used.len()];
    (0..).zip(&used_vertices).for_each(|(new_index, old_index)| {
        remap_table[(old_index - min_index) as usize] = new_index
    });
    indices.iter_mut().for_each(|index| *index = remap_table[(*index - min_index) as usize]);
    used_vertices
}

/// Converts texture coordinates from V-down to inei's V-up convention.
#[inline]
pub(crate) fn flip_v(uv: Vec2) -> Vec2 {
    Vec2::new(uv.x, 1.0 - uv.y)
}

/// Selects the four joints with the largest weights, and normalizes the weights to sum to 1.
pub(crate) fn select_influences(joint_weights: impl IntoIterator<Item = (u16, f32)>) -> Influence {
    let mut strongest = Influence::default();
    for (joint, weight) in joint_weights.into_iter().filter(|(_, weight)| weight.is_normal()) {
        let min_slot =
            (1..4).fold(0, |a, b| if strongest.weights[b] < strongest.weights[a] { b } else { a });
        if weight > strongest.weights[min_slot] {
            (strongest.joints[min_slot], strongest.weights[min_slot]) = (joint, weight);
        }
    }
    let sum: f32 = strongest.weights.iter().sum();
    let weights =
        if sum.is_normal() { strongest.weights.map(|w| w / sum) } else { [1.0, 0.0, 0.0, 0.0] };
    Influence { weights, ..strongest }
}

/// Repairs `data`, whose indices must be in range. Returns `None` if no primitives remain.
pub(crate) fn repair_mesh(mut data: MeshData, diagnostics: &mut Diagnostics) -> Option<Mesh> {
    remove_invalid_primitives(&mut data, diagnostics);
    let uvs = data.vertices.iter_mut().map(|vertex| &mut vertex.uv).chain(&mut data.second_uvs);
    let invalid_uvs = uvs.filter(|uv| !uv.is_finite()).map(|uv| *uv = Vec2::ZERO);
    diagnostics.add_count(DiagnosticKind::INVALID_UV, invalid_uvs.count());
    if !data.faceted {
        repair_normals(&mut data, diagnostics);
    }
    // Exporters write a zero tangent where they could not compute one.
    if data.tangents.iter().any(|tangent| tangent[..3] == [0.0; 3]) {
        data.tangents.clear();
    }
    for target in &mut data.targets {
        let count = target.offsets.len();
        (target.offsets).retain(|offset| {
            is_valid_position(offset.position.into())
                && offset.normal.is_finite()
                && offset.uv.is_finite()
                && offset.color.iter().all(|value| value.is_finite())
        });
        diagnostics.add_count(DiagnosticKind::INVALID_VALUE, count - target.offsets.len());
    }
    (!data.primitives.indices().is_empty()).then(|| data.into())
}

fn remove_invalid_primitives(
    MeshData { vertices, primitives, faces, .. }: &mut MeshData,
    diagnostics: &mut Diagnostics,
) {
    if vertices.iter().all(|vertex| is_valid_position(vertex.position.into())) {
        return;
    }
    let is_valid = |indices: &[u32]| {
        indices.iter().all(|&index| is_valid_position(vertices[index as usize].position.into()))
    };
    let original_index_count = primitives.indices().len();
    let indices_per_primitive = match primitives {
        Primitives::Triangles(triangles) => {
            let kept = (0..).zip(&*triangles).filter(|(_, triangle)| is_valid(*triangle));
            (*faces, *triangles) = kept.map(|(face, &triangle)| (face, triangle)).unzip();
            3
        }
        Primitives::Lines(lines) => {
            lines.retain(|line| is_valid(line));
            2
        }
        Primitives::Points(points) => {
            points.retain(|&point| is_valid(&[point]));
            1
        }
    };
    diagnostics.add_count(
        DiagnosticKind::INVALID_POSITION,
        (original_index_count - primitives.indices().len()) / indices_per_primitive,
    );
}

/// Normalizes the normals, and regenerates zero or non-finite ones from the triangles.
fn repair_normals(
    MeshData { vertices, primitives, .. }: &mut MeshData,
    diagnostics: &mut Diagnostics,
) {
    let mut invalid_count = 0;
    for vertex in vertices.iter_mut() {
        vertex.normal = normalize_fast(vertex.normal);
        invalid_count += usize::from(vertex.normal == Vec3::ZERO);
    }
    let Primitives::Triangles(triangles) = primitives else { return };
    if invalid_count == 0 {
        return;
    }
    diagnostics.add_count(DiagnosticKind::INVALID_NORMAL, invalid_count);
    let mut sums = vec![glam::DVec3::ZERO; vertices.len()];
    for triangle in triangles {
        let [a, b, c] = triangle.map(|index| vertices[index as usize].position.as_dvec3());
        triangle.iter().for_each(|&index| sums[index as usize] += (b - a).cross(c - a));
    }
    for (vertex, sum) in vertices.iter_mut().zip(sums).filter(|(v, _)| v.normal == Vec3::ZERO) {
        vertex.normal = sum.try_normalize().map_or(Vec3::Y, |normal| normal.as_vec3());
    }
}
