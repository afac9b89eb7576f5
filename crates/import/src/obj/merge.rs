//! Merges parsed chunks into one geometry.

use std::{mem::take, path::Path};

use foldhash::HashMap;
use rayon::prelude::*;

use super::chunk::{Chunk, PositionCounts, State, to_absolute_index};
use crate::{
    error::Result,
    geometry::{AttributeIndices, Elements, Geometry, Polygon, StateRun, check_element_count},
};

/// Attribute and element counts.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    positions: u32,
    uvs: u32,
    normals: u32,
    /// Triangles, lines and points.
    elements: [u32; 3],
}

/// Returns the exclusive prefix sums of the chunks' counts, followed by the totals.
pub(super) fn compute_prefix_counts(path: &Path, chunks: &[Chunk]) -> Result<Vec<Counts>> {
    let mut prefix_counts = vec![Counts::default()];
    for (index, Chunk { geometry, .. }) in chunks.iter().enumerate() {
        let Counts { positions, uvs, normals, elements: [triangles, lines, points] } =
            prefix_counts[index];
        let add = |description, preceding: u32, additional: usize| {
            check_element_count(path, description, preceding as usize + additional)
                .map(|()| preceding + additional as u32)
        };
        prefix_counts.push(Counts {
            positions: add("vertices", positions, geometry.positions.len())?,
            uvs: add("texture coordinates", uvs, geometry.uvs.len())?,
            normals: add("normals", normals, geometry.normals.len())?,
            elements: [
                add("triangles", triangles, geometry.triangles.len())?,
                add("line segments", lines, geometry.lines.len())?,
                add("points", points, geometry.points.len())?,
            ],
        });
    }
    Ok(prefix_counts)
}

/// Converts relative indices to file-wide indices. Returns the first chunk, if any, with an
/// out-of-range position index.
pub(super) fn resolve_indices(
    chunks: &mut [Chunk],
    counts: &[Counts],
) -> Option<(usize, PositionCounts)> {
    let total = counts[chunks.len()].positions;
    let invalid_chunks = chunks.par_iter_mut().enumerate().filter_map(|(index, chunk)| {
        let Geometry { triangles, lines, points, .. } = &mut chunk.geometry;
        let preceding = chunk.has_relative_indices.then_some(counts[index]);
        let required_count = resolve_element_indices(triangles, preceding)
            .max(resolve_element_indices(lines, preceding))
            .max(resolve_element_indices(points, preceding));
        (required_count > total).then_some((
            index,
            PositionCounts { preceding_count: counts[index].positions, total_count: total },
        ))
    });
    invalid_chunks.min_by_key(|(index, _)| *index)
}

/// Resolves relative indices, and returns the largest position index plus 1.
fn resolve_element_indices<const N: usize>(
    elements: &mut Elements<N>,
    preceding: Option<Counts>,
) -> u32 {
    let apply_offset = |indices: &mut [[u32; N]], preceding| {
        indices
            .as_flattened_mut()
            .iter_mut()
            .for_each(|index| *index = to_absolute_index(*index, preceding));
    };
    if let Some(preceding) = preceding {
        let attributes =
            [(&mut elements.uvs, preceding.uvs), (&mut elements.normals, preceding.normals)];
        for (attribute, preceding_count) in attributes {
            match attribute {
                AttributeIndices::Absent => {}
                AttributeIndices::SameAsPositions if preceding_count == preceding.positions => {}
                _ => apply_offset(attribute.make_explicit(&elements.positions), preceding_count),
            }
        }
        apply_offset(&mut elements.positions, preceding.positions);
    }
    elements
        .positions
        .as_flattened()
        .iter()
        .fold(0, |required_count, &index| required_count.max(index + 1))
}

/// Returns the merged geometry and the material names, starting at index 1. Index 0 means no
/// material.
pub(super) fn concat(mut chunks: Vec<Chunk>, counts: &[Counts]) -> (Geometry, Vec<Vec<u8>>) {
    let names = build_runs(&mut chunks, counts);
    let has_colors = chunks.iter().any(|chunk| !chunk.geometry.colors.is_empty());
    let mut merged = Geometry::default();
    for (Chunk { geometry, .. }, preceding) in chunks.iter_mut().zip(counts) {
        let apply_offset = |p: Polygon| Polygon { start: p.start + preceding.elements[0], ..p };
        merged.polygons.extend(take(&mut geometry.polygons).into_iter().map(apply_offset));
        merged.skipped_faces.extend(
            geometry
                .skipped_faces
                .iter()
                .map(|triangle_index| triangle_index + preceding.elements[0]),
        );
        if has_colors {
            geometry.colors.resize(geometry.positions.len(), [1.0; 4]);
        }
    }
    let positions = take_field(&mut chunks, |chunk| &mut chunk.positions);
    let colors = take_field(&mut chunks, |chunk| &mut chunk.colors);
    let uvs = take_field(&mut chunks, |chunk| &mut chunk.uvs);
    let normals = take_field(&mut chunks, |chunk| &mut chunk.normals);
    let triangles = take_field(&mut chunks, |chunk| &mut chunk.triangles);
    rayon::scope(|scope| {
        scope.spawn(|_| merged.triangles = Elements::concat(triangles));
        scope.spawn(|_| merged.positions = concat_owned(positions));
        scope.spawn(|_| merged.normals = concat_owned(normals));
        scope.spawn(|_| merged.uvs = concat_owned(uvs));
        scope.spawn(|_| merged.colors = concat_owned(colors));
    });
    merged.lines = Elements::concat(take_field(&mut chunks, |chunk| &mut chunk.lines));
    merged.points = Elements::concat(take_field(&mut chunks, |chunk| &mut chunk.points));
    (merged, names)
}

fn take_field<T: Default>(chunks: &mut [Chunk], field: fn(&mut Geometry) -> &mut T) -> Vec<T> {
    chunks.iter_mut().map(|chunk| take(field(&mut chunk.geometry))).collect()
}

/// Unlike `slice::concat`, frees each chunk as soon as it is copied.
fn concat_owned<T>(chunks: Vec<Vec<T>>) -> Vec<T> {
    let mut merged = Vec::with_capacity(chunks.iter().map(Vec::len).sum());
    chunks.into_iter().for_each(|chunk| merged.extend(chunk));
    merged
}

/// Converts `usemtl` and `s` statements to runs, and returns the material names.
fn build_runs(chunks: &mut [Chunk], counts: &[Counts]) -> Vec<Vec<u8>> {
    let mut names = Vec::new();
    let mut material_indices = HashMap::default();
    let mut run = StateRun::default();
    for (chunk, preceding) in chunks.iter_mut().zip(counts) {
        for state_change in take(&mut chunk.state_changes) {
            match state_change.state {
                State::Smoothing(smoothing) => run.smoothing = smoothing,
                State::Material(name) => {
                    run.material = *material_indices.entry(name).or_insert_with_key(|name| {
                        names.push(name.clone());
                        names.len() as u32
                    });
                }
            }
            let Geometry { triangles, lines, points, .. } = &mut chunk.geometry;
            let run_lists = [&mut triangles.runs, &mut lines.runs, &mut points.runs];
            for (element_type, runs) in run_lists.into_iter().enumerate() {
                run.start =
                    preceding.elements[element_type] + state_change.element_offsets[element_type];
                runs.pop_if(|last| last.start == run.start);
                runs.push(run);
            }
        }
    }
    names
}
