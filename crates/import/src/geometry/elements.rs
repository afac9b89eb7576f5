//! Triangles, lines or points whose corners index positions, UVs and normals separately.

use std::ops::Range;

/// The sentinel for an absent index.
pub(crate) const INVALID_INDEX: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Corner {
    pub position: u32,
    pub uv: u32,
    pub normal: u32,
}

/// Per-corner indices into the UVs or normals. Most files need no explicit list.
#[derive(Clone, Debug, Default)]
pub(crate) enum AttributeIndices<const N: usize> {
    #[default]
    Absent,
    /// Identical to the position indices.
    SameAsPositions,
    Explicit(Vec<[u32; N]>),
}

impl<const N: usize> AttributeIndices<N> {
    /// Returns the indices of element `element_index`, whose position indices are `positions`.
    #[inline]
    pub fn get(&self, element_index: usize, positions: [u32; N]) -> [u32; N] {
        match self {
            Self::Absent => [INVALID_INDEX; N],
            Self::SameAsPositions => positions,
            Self::Explicit(explicit_indices) => explicit_indices[element_index],
        }
    }

    /// Converts to `Explicit` if necessary, and returns the index list.
    pub fn make_explicit(&mut self, positions: &[[u32; N]]) -> &mut Vec<[u32; N]> {
        match self {
            Self::Explicit(explicit_indices) => return explicit_indices,
            Self::Absent => *self = Self::Explicit(vec![[INVALID_INDEX; N]; positions.len()]),
            Self::SameAsPositions => *self = Self::Explicit(positions.to_vec()),
        }
        self.make_explicit(positions)
    }

    #[inline]
    fn push(&mut self, indices: [u32; N], positions: [u32; N], previous_positions: &[[u32; N]]) {
        match self {
            Self::Explicit(explicit_indices) => explicit_indices.push(indices),
            Self::SameAsPositions if indices == positions => {}
            Self::Absent if indices == [INVALID_INDEX; N] => {}
            Self::Absent if indices == positions && previous_positions.is_empty() => {
                *self = Self::SameAsPositions
            }
            _ => self.make_explicit(previous_positions).push(indices),
        }
    }

    /// Concatenates index lists, each paired with its position indices.
    fn concat(chunks: Vec<(Self, &[[u32; N]])>) -> Self {
        if chunks.iter().all(|(attribute, _)| matches!(attribute, Self::Absent)) {
            return Self::Absent;
        }
        if chunks.iter().all(|(attribute, _)| matches!(attribute, Self::SameAsPositions)) {
            return Self::SameAsPositions;
        }
        let mut merged =
            Vec::with_capacity(chunks.iter().map(|(_, positions)| positions.len()).sum());
        for (mut attribute, positions) in chunks {
            merged.append(attribute.make_explicit(positions));
        }
        Self::Explicit(merged)
    }
}

/// Selects the adjacent faces that a face without normals is smoothed with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Smoothing(pub u32);

impl Smoothing {
    /// Smooth across edges whose dihedral angle is below the crease angle.
    pub const BY_ANGLE: Self = Self(0);
    /// No smoothing. Any greater value identifies a smoothing group.
    pub const FLAT: Self = Self(1);
}

/// The material and smoothing state from element `start` up to the next run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct StateRun {
    pub start: u32,
    pub material: u32,
    pub smoothing: Smoothing,
}

/// The range of triangles generated from one face.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Polygon {
    pub start: u32,
    pub count: u32,
}

impl Polygon {
    pub fn triangle_range(self) -> Range<usize> {
        self.start as usize..(self.start + self.count) as usize
    }
}

/// A list of elements with `N` corners each: points, lines or triangles.
#[derive(Debug, Default)]
pub(crate) struct Elements<const N: usize> {
    pub positions: Vec<[u32; N]>,
    pub uvs: AttributeIndices<N>,
    pub normals: AttributeIndices<N>,
    /// Sorted by `start`. Elements before the first run use the default state.
    pub runs: Vec<StateRun>,
}

impl<const N: usize> Elements<N> {
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    #[inline]
    pub fn push(&mut self, corners: [Corner; N]) {
        let positions = corners.map(|corner| corner.position);
        self.uvs.push(corners.map(|corner| corner.uv), positions, &self.positions);
        self.normals.push(corners.map(|corner| corner.normal), positions, &self.positions);
        self.positions.push(positions);
    }

    #[inline]
    pub fn get_corners(&self, element_index: usize) -> [Corner; N] {
        let positions = self.positions[element_index];
        let (uvs, normals) =
            (self.uvs.get(element_index, positions), self.normals.get(element_index, positions));
        std::array::from_fn(|i| Corner { position: positions[i], uv: uvs[i], normal: normals[i] })
    }

    /// Replaces an element's corners. `corners` must come from this list, so that each
    /// `AttributeIndices` keeps its variant.
    pub fn replace_corners(&mut self, element_index: usize, corners: [Corner; N]) {
        self.positions[element_index] = corners.map(|corner| corner.position);
        if let AttributeIndices::Explicit(uvs) = &mut self.uvs {
            uvs[element_index] = corners.map(|corner| corner.uv);
        }
        if let AttributeIndices::Explicit(normals) = &mut self.normals {
            normals[element_index] = corners.map(|corner| corner.normal);
        }
    }

    /// Iterates over the non-empty runs and their element ranges.
    pub fn iter_runs(&self) -> impl Iterator<Item = (StateRun, Range<usize>)> {
        let runs = std::iter::once(StateRun::default()).chain(self.runs.iter().copied());
        let ends = self.runs.iter().map(|run| run.start as usize).chain([self.len()]);
        runs.zip(ends).map(|(run, end)| (run, run.start as usize..end)).filter(|s| !s.1.is_empty())
    }

    /// Concatenates `chunks`, whose indices and runs are already relative to the combined list.
    pub fn concat(mut chunks: Vec<Self>) -> Self {
        let runs = chunks.iter().flat_map(|chunk| &chunk.runs).copied().collect();
        chunks.retain(|chunk| chunk.len() > 0);
        let (uvs, normals): (Vec<_>, Vec<_>) = chunks
            .iter_mut()
            .map(|Self { positions, uvs, normals, .. }| {
                ((std::mem::take(uvs), &positions[..]), (std::mem::take(normals), &positions[..]))
            })
            .unzip();
        let (uvs, normals) =
            rayon::join(|| AttributeIndices::concat(uvs), || AttributeIndices::concat(normals));
        let mut positions = Vec::with_capacity(chunks.iter().map(Self::len).sum());
        for chunk in chunks {
            positions.extend(chunk.positions);
        }
        Self { positions, uvs, normals, runs }
    }
}
