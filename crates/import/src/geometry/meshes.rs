//! Groups elements by material, and deduplicates corners into indexed vertices.

use std::ops::Range;

use foldhash::HashMap;
use glam::{DVec3, Vec2, Vec3};
use inei_scene::{Mesh, MeshData, Primitives, Vertex};
use rayon::prelude::*;

use super::{AttributeIndices, Corner, Elements, repair::MIN_BATCH_SIZE};
use crate::diagnostics::{DiagnosticKind, Diagnostics};

/// The number of times a file may return to an earlier material and keep its exact draw order.
/// Above this, elements are merged per material, in order of first use.
const MAX_MATERIAL_REPEATS: usize = 256;

/// The maximum number of a position's vertices searched for a match. The apex of a cone may have
/// thousands, and a duplicate vertex is harmless.
const MAX_SEARCH_DEPTH: usize = 8;

/// The attribute arrays that corners index.
pub(super) struct VertexAttributes<'a> {
    pub positions: &'a [DVec3],
    pub colors: &'a [[f32; 4]],
    pub uvs: &'a [Vec2],
    pub normals: &'a [Vec3],
    pub origin: DVec3,
    pub has_invalid_positions: bool,
}

/// The element ranges of one mesh.
struct MaterialGroup {
    material: u32,
    ranges: Vec<Range<usize>>,
}

impl VertexAttributes<'_> {
    /// Builds the meshes in draw order, each paired with its material index. For triangles,
    /// `face_indices` has the format of the field in [`MeshData`].
    pub fn build_meshes<const N: usize>(
        &self,
        elements: Elements<N>,
        face_indices: Option<Vec<u32>>,
        create_primitives: fn(Vec<[u32; N]>) -> Primitives,
        diagnostics: &mut Diagnostics,
    ) -> Vec<(u32, Mesh)> {
        let mut groups = group_by_material(&elements);
        if self.has_invalid_positions {
            diagnostics.add_count(
                DiagnosticKind::INVALID_POSITION,
                self.remove_invalid_elements(&mut groups, &elements),
            );
        } else if let [MaterialGroup { material, .. }] = groups[..]
            && !matches!(elements.uvs, AttributeIndices::Explicit(_))
            && !matches!(elements.normals, AttributeIndices::Explicit(_))
        {
            // Positions and vertices correspond one to one, so the file's indices are used
            // directly.
            let position_indices =
                (0..self.positions.len() as u32).into_par_iter().with_min_len(MIN_BATCH_SIZE);
            let vertices = position_indices.map(|position| {
                let [uv, normal] =
                    [&elements.uvs, &elements.normals].map(|c| c.get(0, [position; N])[0]);
                self.build_vertex(Corner { position, uv, normal })
            });
            let data = MeshData {
                vertices: vertices.collect(),
                colors: self.colors.to_vec(),
                primitives: create_primitives(elements.positions),
                faces: face_indices.unwrap_or_default(),
                ..MeshData::default()
            };
            return vec![(material, data.into())];
        }
        // `chain_heads` has one entry per position, so allocate it per batch rather than per group.
        let batch_size = groups.len().div_ceil(4 * rayon::current_num_threads()).max(1);
        let batches = groups.par_chunks(batch_size).flat_map_iter(|groups| {
            let mut chain_heads = vec![0; self.positions.len()];
            let (elements, face_indices) = (&elements, face_indices.as_deref());
            groups.iter().map(move |group| {
                let (corners, indices) = deduplicate_corners(elements, group, &mut chain_heads);
                let face_indices = face_indices
                    .map(|face_indices| group.select_face_indices(face_indices))
                    .unwrap_or_default();
                (
                    group.material,
                    self.build_mesh(&corners, create_primitives(indices), face_indices),
                )
            })
        });
        batches.collect()
    }

    #[inline]
    fn build_vertex(&self, corner: Corner) -> Vertex {
        Vertex {
            position: (self.positions[corner.position as usize] - self.origin).as_vec3(),
            normal: self.normals.get(corner.normal as usize).copied().unwrap_or_default(),
            uv: self.uvs.get(corner.uv as usize).copied().unwrap_or_default(),
        }
    }

    fn build_mesh(
        &self,
        corners: &[VertexNode],
        primitives: Primitives,
        face_indices: Vec<u32>,
    ) -> Mesh {
        let vertices = corners
            .par_iter()
            .with_min_len(MIN_BATCH_SIZE)
            .map(|node| self.build_vertex(node.corner));
        let get_color = |node: &VertexNode| self.colors.get(node.corner.position as usize).copied();
        let colors = corners.iter().map_while(get_color).collect();
        MeshData {
            vertices: vertices.collect(),
            colors,
            primitives,
            faces: face_indices,
            ..MeshData::default()
        }
        .into()
    }

    /// Removes the elements that reference a non-finite position, and returns their count.
    fn remove_invalid_elements<const N: usize>(
        &self,
        groups: &mut Vec<MaterialGroup>,
        elements: &Elements<N>,
    ) -> usize {
        let is_valid = |&element: &usize| {
            elements.positions[element].iter().all(|&p| self.positions[p as usize].is_finite())
        };
        let mut kept_count = 0;
        for group in groups.iter_mut() {
            for element in std::mem::take(&mut group.ranges).into_iter().flatten().filter(is_valid)
            {
                group.push_range(element..element + 1);
                kept_count += 1;
            }
        }
        groups.retain(|group| !group.ranges.is_empty());
        elements.len() - kept_count
    }
}

impl MaterialGroup {
    /// Returns the entries of `face_indices` for this group's triangles.
    fn select_face_indices(&self, face_indices: &[u32]) -> Vec<u32> {
        if face_indices.is_empty() && matches!(self.ranges[..], [Range { start: 0, .. }]) {
            return Vec::new();
        }
        let get_face_index =
            |triangle: usize| face_indices.get(triangle).copied().unwrap_or(triangle as u32);
        self.ranges.iter().cloned().flatten().map(get_face_index).collect()
    }

    fn push_range(&mut self, range: Range<usize>) {
        match self.ranges.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.ranges.push(range),
        }
    }
}

fn group_by_material<const N: usize>(elements: &Elements<N>) -> Vec<MaterialGroup> {
    let mut in_order: Vec<MaterialGroup> = Vec::new();
    let mut by_material: Vec<MaterialGroup> = Vec::new();
    let mut group_indices = HashMap::default();
    for (run, range) in elements.iter_runs() {
        let create_empty_group = || MaterialGroup { material: run.material, ranges: Vec::new() };
        let group_index = *group_indices.entry(run.material).or_insert_with(|| {
            by_material.push(create_empty_group());
            by_material.len() - 1
        });
        by_material[group_index].push_range(range.clone());
        match in_order.last_mut() {
            Some(last) if last.material == run.material => last.push_range(range),
            _ => in_order.push(MaterialGroup { ranges: vec![range], ..create_empty_group() }),
        }
    }
    if in_order.len() <= by_material.len() + MAX_MATERIAL_REPEATS { in_order } else { by_material }
}

/// A vertex in the linked list of vertices that share a position.
#[derive(Clone, Copy)]
struct VertexNode {
    corner: Corner,
    /// The 1-based index of the previous vertex at this position; 0 for none.
    previous: u32,
}

/// Returns the group's distinct corners, and its elements as indices into them. `chain_heads` holds
/// the list head of each position, and is all zero on entry and on return.
fn deduplicate_corners<const N: usize>(
    elements: &Elements<N>,
    group: &MaterialGroup,
    chain_heads: &mut [u32],
) -> (Vec<VertexNode>, Vec<[u32; N]>) {
    let count = group.ranges.iter().map(Range::len).sum();
    let mut nodes: Vec<VertexNode> = Vec::with_capacity(count);
    let mut indices = Vec::with_capacity(count);
    let mut get_or_insert_vertex = |corner: Corner| {
        let head = &mut chain_heads[corner.position as usize];
        let mut candidate = *head;
        for _ in 0..MAX_SEARCH_DEPTH {
            match nodes.get((candidate as usize).wrapping_sub(1)) {
                Some(node) if node.corner == corner => return candidate - 1,
                Some(node) => candidate = node.previous,
                None => break,
            }
        }
        nodes.push(VertexNode { corner, previous: *head });
        *head = nodes.len() as u32;
        *head - 1
    };
    for range in &group.ranges {
        indices.extend(
            range
                .clone()
                .map(|element| elements.get_corners(element).map(&mut get_or_insert_vertex)),
        );
    }
    for node in &nodes {
        chain_heads[node.corner.position as usize] = 0;
    }
    (nodes, indices)
}
