//! Builds one mesh per material.

use std::{collections::BTreeMap, ops::Range};

use glam::Vec4;
use inei_scene::{ColorSpace, Mesh, MeshData, MorphOffset, MorphTarget, Primitives, SphereMode};

use super::model::{DrawMode, MmdMaterial, MmdModel, MmdVertex};
use crate::{
    Error,
    diagnostics::{DiagnosticKind, Diagnostics},
    error::{HELP_COPY_AGAIN, Result},
    geometry::indexed,
    limits::MemoryBudget,
};

/// Returns each material's mesh, if it is non-empty, and the index of its first face.
pub(super) fn build_meshes(
    model: &MmdModel,
    color_space: ColorSpace,
    budget: &MemoryBudget,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<(Option<Mesh>, u32)>> {
    let vertex_count = model.vertices.len();
    if let Some(position) =
        model.indices.iter().position(|&vertex_index| vertex_index as usize >= vertex_count)
    {
        let (face, vertex_index) = (position / 3, model.indices[position]);
        let cause =
            format!("face {face} names vertex {vertex_index}, but there are only {vertex_count}");
        return Err(Error::new(budget.path, cause, HELP_COPY_AGAIN));
    }
    let morphs = (0..).zip(&model.morphs);
    let mut offsets: Vec<(u32, &MorphOffset)> = morphs
        .flat_map(|(morph_index, morph)| morph.offsets.iter().map(move |o| (morph_index, o)))
        .collect();
    offsets.sort_by_key(|(_, offset)| offset.vertex);

    let build_mesh = |(material, range): (&MmdMaterial, Range<usize>)| {
        let mut indices = model.indices[range.clone()].to_vec();
        let used_vertices = indexed::compact_indices(&mut indices);
        let vertices: Vec<&MmdVertex> =
            used_vertices.iter().map(|&old_index| &model.vertices[old_index as usize]).collect();
        let has_outline_scales =
            material.outline.is_some() && vertices.iter().any(|p| p.outline_scale != 1.0);
        let has_second_uvs = matches!(material.sphere, Some((_, SphereMode::SecondTexture)));
        let data = MeshData {
            vertices: collect_attribute(&vertices, true, |vertex| vertex.vertex),
            primitives: assemble_primitives(&indices, material.draw_mode),
            colors: collect_attribute(&vertices, material.has_vertex_colors, |vertex| {
                let color = vertex.additional_uv.clamp(Vec4::ZERO, Vec4::ONE);
                color_space.decode(color.truncate()).extend(color.w).into()
            }),
            second_uvs: collect_attribute(&vertices, has_second_uvs, MmdVertex::get_second_uv),
            outline_scales: collect_attribute(&vertices, has_outline_scales, |vertex| {
                vertex.outline_scale
            }),
            influences: collect_attribute(&vertices, !model.bones.is_empty(), |vertex| {
                vertex.influence
            }),
            targets: build_morph_targets(&used_vertices, &offsets, budget)?,
            ..MeshData::default()
        };
        Ok((indexed::repair_mesh(data, diagnostics), (range.start / 3) as u32))
    };
    let ranges = compute_index_ranges(model, budget)?;
    let covered_index_count = ranges.last().map_or(0, |range| range.end);
    let meshes = model.materials.iter().zip(ranges).map(build_mesh).collect();
    diagnostics.add_count(
        DiagnosticKind::FACE_WITHOUT_MATERIAL,
        (model.indices.len() - covered_index_count) / 3,
    );
    meshes
}

/// Returns each material's range in the index list.
fn compute_index_ranges(model: &MmdModel, budget: &MemoryBudget) -> Result<Vec<Range<usize>>> {
    let (mut end, index_count) = (0usize, model.indices.len());
    let next_range = |(material_index, material): (usize, &MmdMaterial)| {
        let start = end;
        end = start.saturating_add(material.index_count);
        if end <= index_count && material.index_count.is_multiple_of(3) {
            return Ok(start..end);
        }
        let cause = format!(
            "material {material_index} covers {} indices; expected a multiple of 3, at most the remaining {}",
            material.index_count,
            index_count - start
        );
        Err(Error::new(budget.path, cause, HELP_COPY_AGAIN))
    };
    model.materials.iter().enumerate().map(next_range).collect()
}

fn collect_attribute<T>(
    vertices: &[&MmdVertex],
    is_required: bool,
    get_value: impl Fn(&MmdVertex) -> T,
) -> Vec<T> {
    if is_required { vertices.iter().map(|vertex| get_value(vertex)).collect() } else { Vec::new() }
}

fn assemble_primitives(indices: &[u32], draw_mode: DrawMode) -> Primitives {
    let faces = indices.as_chunks().0.iter();
    match draw_mode {
        // Negating Z reversed the winding order, so swap two vertices.
        DrawMode::Triangles => Primitives::Triangles(faces.map(|&[a, b, c]| [a, c, b]).collect()),
        DrawMode::Edges => {
            let edges = faces.flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
            Primitives::Lines(edges.filter(|[from, to]| from != to).collect())
        }
        DrawMode::Points => Primitives::Points(indices.to_vec()),
    }
}

/// Builds the morph targets for `used_vertices`. `offsets` must be sorted by vertex index.
fn build_morph_targets(
    used_vertices: &[u32],
    mut offsets: &[(u32, &MorphOffset)],
    budget: &MemoryBudget,
) -> Result<Vec<MorphTarget>> {
    let mut targets = BTreeMap::<u32, Vec<MorphOffset>>::new();
    for (vertex, &old_index) in (0..).zip(used_vertices) {
        offsets = &offsets[offsets.partition_point(|(_, offset)| offset.vertex < old_index)..];
        let count = offsets.iter().take_while(|(_, offset)| offset.vertex == old_index).count();
        budget.reserve(count, size_of::<MorphOffset>())?;
        for &(morph, offset) in &offsets[..count] {
            targets.entry(morph).or_default().push(MorphOffset { vertex, ..*offset });
        }
    }
    Ok(targets.into_iter().map(|(morph, offsets)| MorphTarget { morph, offsets }).collect())
}
