//! A batch of interpolated fragments from one draw, in structure-of-arrays layout.

use fearless_simd::prelude::*;
use inei_prepare::TextureBinding;
use inei_shading::{
    AccumulatedLight, LightSample, LobeWeights, PixelParams, Real, SpecularTerm, SurfaceColors, V3,
};

use super::{coverage::BlockCoverage, packed_fragments::PackedFragments};
use crate::{
    sampling::{
        BATCH_VECTOR_COUNT, Barycentrics, BatchSampler, PacketAttributes, RequiredAttributes,
        TexCoords, TriangleHit, TriangleSelector, iter_vector_indices,
    },
    simd::{F, LANES, Lanes},
};

/// The index of each attribute's first column in a batch.
pub mod column {
    pub const PACKED_FRAGMENT: usize = 0;
    pub const POSITION: usize = PACKED_FRAGMENT + 1;
    pub const NORMAL: usize = POSITION + 3;
    /// Per-vertex diffuse and specular light reuse the position and normal columns.
    pub const DIFFUSE: usize = POSITION;
    pub const SPECULAR: usize = NORMAL;
    pub const GEOMETRIC_NORMAL: usize = NORMAL + 3;
    pub const UV: usize = GEOMETRIC_NORMAL + 3;
    /// The vertex color and alpha, later overwritten with the shaded fragment's.
    pub const COLOR: usize = UV + 6;
    pub const SECOND_UV: usize = COLOR + 4;
    /// The tangent and bitangent, or a tangent and its handedness.
    pub const TANGENT_BASIS: usize = SECOND_UV + 6;
    pub const POSITION_DERIVATIVES: usize = TANGENT_BASIS + 6;
    pub const BARYCENTRICS: usize = POSITION_DERIVATIVES + 6;
    /// A position and a normal for each of the triangle's vertices.
    pub const VERTICES: usize = BARYCENTRICS + 2;
    pub const COUNT: usize = VERTICES + 18;
}

/// One value per fragment, plus one vector of padding for stores past the end of a full batch.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Column([f32; (BATCH_VECTOR_COUNT + 1) * LANES]);

pub struct FragmentBatch<S: Simd> {
    simd: S,
    /// Whether each vector is one block, with lanes in pixel order.
    pub is_block_layout: bool,
    /// The number of fragments in the batch.
    pub fragment_count: usize,
    /// The number of fragments whose attributes have been interpolated.
    pub interpolated_count: usize,
    /// The destination samples. In packed layout, the fragments of each coverage are contiguous.
    pub coverages: [BlockCoverage; BATCH_VECTOR_COUNT * LANES],
    coverage_count: usize,
    columns: [Column; column::COUNT],
    /// One bit for each vector with a visible fragment.
    pub active_mask: u64,
    /// Valid only for draws with textures, vertex alpha or PBR shading.
    pub surface_colors: [SurfaceColors<Lanes<S>>; BATCH_VECTOR_COUNT],
    pub alphas: [Lanes<S>; BATCH_VECTOR_COUNT],
    pub sampler: BatchSampler<S>,
    pub pixel_params: [PixelParams<Lanes<S>>; BATCH_VECTOR_COUNT],
    /// The ambient occlusion factors (1 is unoccluded).
    pub ambient_occlusion: [Lanes<S>; BATCH_VECTOR_COUNT],
    pub accumulated_light: [AccumulatedLight<Lanes<S>>; BATCH_VECTOR_COUNT],
    /// Unit vectors toward the camera.
    pub view_directions: [V3<Lanes<S>>; BATCH_VECTOR_COUNT],
    /// This and the following fields are intermediate results for the current light.
    pub light_samples: [LightSample<Lanes<S>>; BATCH_VECTOR_COUNT],
    pub lobe_weights: [LobeWeights<Lanes<S>>; BATCH_VECTOR_COUNT],
    pub specular_terms: [SpecularTerm<Lanes<S>>; BATCH_VECTOR_COUNT],
    pub ramp_colors: [V3<Lanes<S>>; BATCH_VECTOR_COUNT],
    pub shadow_coords: [V3<Lanes<S>>; BATCH_VECTOR_COUNT],
    pub occluded_fractions: [Lanes<S>; BATCH_VECTOR_COUNT],
}

impl<S: Simd> FragmentBatch<S> {
    pub fn new(simd: S, is_block_layout: bool) -> Self {
        let zero = V3::splat(Lanes::splat(simd, 0.0));
        Self {
            simd,
            is_block_layout,
            fragment_count: 0,
            interpolated_count: 0,
            coverages: [BlockCoverage::default(); _],
            coverage_count: 0,
            columns: [Column([0.0; _]); _],
            active_mask: 0,
            surface_colors: [SurfaceColors { diffuse: zero, specular: zero, emissive: zero };
                BATCH_VECTOR_COUNT],
            alphas: [zero.x; BATCH_VECTOR_COUNT],
            sampler: BatchSampler::new(simd),
            pixel_params: [PixelParams {
                f0: zero,
                grazing: zero.x,
                roughness: zero.x,
                specular_albedo: zero,
                diffuse_weight: zero.x,
            }; BATCH_VECTOR_COUNT],
            ambient_occlusion: [zero.x; BATCH_VECTOR_COUNT],
            accumulated_light: [AccumulatedLight { diffuse: zero, specular: zero };
                BATCH_VECTOR_COUNT],
            view_directions: [zero; BATCH_VECTOR_COUNT],
            light_samples: [LightSample { direction: zero, attenuation: zero.x };
                BATCH_VECTOR_COUNT],
            lobe_weights: [LobeWeights { diffuse: zero.x, specular: zero.x }; BATCH_VECTOR_COUNT],
            specular_terms: [SpecularTerm { cosine: zero.x, strength: zero.x }; BATCH_VECTOR_COUNT],
            ramp_colors: [zero; BATCH_VECTOR_COUNT],
            occluded_fractions: [zero.x; BATCH_VECTOR_COUNT],
            shadow_coords: [zero; BATCH_VECTOR_COUNT],
        }
    }

    #[inline(always)]
    pub fn vector_range(&self) -> std::ops::Range<usize> {
        0..self.fragment_count.div_ceil(LANES).min(BATCH_VECTOR_COUNT)
    }

    /// Iterates over the indices of the vectors in `active_mask`.
    #[inline(always)]
    pub fn active_vectors(&self) -> impl Iterator<Item = usize> + use<S> {
        iter_vector_indices(self.active_mask)
    }

    #[inline(always)]
    pub fn load(&self, column: usize, vector_index: usize) -> Lanes<S> {
        Lanes(F::load_array_ref(
            self.simd,
            self.get_values(column, vector_index % BATCH_VECTOR_COUNT * LANES),
        ))
    }

    /// Returns 16 values of `column`, from fragment index `start`.
    #[inline(always)]
    pub fn get_values(&self, column: usize, start: usize) -> &[f32; LANES] {
        self.columns[column].0[start % (BATCH_VECTOR_COUNT * LANES)..]
            .first_chunk()
            .expect("a column has one vector of padding")
    }

    #[inline(always)]
    pub fn load3(&self, column: usize, vector_index: usize) -> V3<Lanes<S>> {
        V3::new(
            self.load(column, vector_index),
            self.load(column + 1, vector_index),
            self.load(column + 2, vector_index),
        )
    }

    /// Records `coverage` and reserves `count` fragments for it.
    #[inline(always)]
    pub fn push_coverage(&mut self, coverage: BlockCoverage, count: usize) {
        self.coverages[self.coverage_count % (BATCH_VECTOR_COUNT * LANES)] = coverage;
        self.coverage_count += usize::from(count > 0);
        self.fragment_count += count;
    }

    /// Appends the first `count` of `fragments`, to be interpolated later.
    #[inline(always)]
    pub fn push(&mut self, coverage: BlockCoverage, fragments: PackedFragments<S>, count: usize) {
        self.store(column::PACKED_FRAGMENT, self.fragment_count, Lanes(fragments.0.bitcast()));
        self.push_coverage(coverage, count);
    }

    /// The coverages of a packed batch; empty in block layout.
    #[inline(always)]
    pub fn packed_coverages(&self) -> &[BlockCoverage] {
        if self.is_block_layout { &[] } else { &self.coverages[..self.coverage_count] }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        (self.fragment_count, self.interpolated_count, self.coverage_count) = (0, 0, 0);
    }

    #[inline(always)]
    pub fn load_tex_coords(&self, texture: &TextureBinding, vector_index: usize) -> TexCoords<S> {
        let column = if texture.uses_second_uvs { column::SECOND_UV } else { column::UV };
        let (first, second) =
            (self.load3(column, vector_index), self.load3(column + 3, vector_index));
        TexCoords { uv: [first.x, second.x], ddx: [first.y, second.y], ddy: [first.z, second.z] }
    }

    #[inline(always)]
    pub fn store(&mut self, column: usize, start: usize, value: Lanes<S>) {
        let start = start % (BATCH_VECTOR_COUNT * LANES);
        value.0.store_slice(&mut self.columns[column].0[start..start + LANES]);
    }

    #[inline(always)]
    pub fn store3(&mut self, column: usize, start: usize, value: V3<Lanes<S>>) {
        self.store(column, start, value.x);
        self.store(column + 1, start, value.y);
        self.store(column + 2, start, value.z);
    }

    /// Whether another vector might not fit.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.fragment_count > (BATCH_VECTOR_COUNT - 1) * LANES
    }

    /// Pads the last vector with copies of the last fragment. Stale lanes from earlier batches
    /// would affect per-vector branches.
    #[inline(always)]
    pub fn pad_last_vector(&mut self, required: &RequiredAttributes) {
        let end = self.fragment_count;
        if end.is_multiple_of(LANES) {
            return;
        }
        for column in 1..if required.has_uncommon() { column::COUNT } else { column::SECOND_UV } {
            self.store(column, end, Lanes::splat(self.simd, self.columns[column].0[end - 1]));
        }
    }

    /// Interpolates the attributes of 16 fragments, from index `start`.
    ///
    /// Attributes are evaluated at the pixel center, but the position at the `centroid`: at a
    /// concave edge, the center may lie behind the adjacent face and in its shadow.
    #[inline(always)]
    pub fn interpolate(
        &mut self,
        (attributes, required): (&PacketAttributes<S>, &RequiredAttributes),
        selector: impl TriangleSelector<S>,
        (hit, centroid): (TriangleHit<S>, Barycentrics<S>),
        start: usize,
    ) {
        let barycentrics = hit.barycentrics;
        if required.vertex_lighting {
            for (column, interpolant) in
                [column::DIFFUSE, column::SPECULAR].iter().zip(&attributes.vertex_lighting)
            {
                let V3 { x, y, z } = barycentrics.interpolate3(selector, interpolant);
                // Clamp, because the pixel center may lie outside the triangle.
                self.store3(
                    *column,
                    start,
                    V3::new(x.clamp_min(0.0), y.clamp_min(0.0), z.clamp_min(0.0)),
                );
            }
        } else if required.geometry {
            self.store3(
                column::POSITION,
                start,
                centroid.interpolate3(selector, &attributes.position),
            );
            self.store3(
                column::NORMAL,
                start,
                attributes.interpolate_normal(selector, barycentrics, required.vertex_normals),
            );
        }
        if required.geometric_normal {
            self.store3(
                column::GEOMETRIC_NORMAL,
                start,
                selector.select_vector(&attributes.geometric_normal),
            );
        }
        if required.uvs[0] {
            self.store_tex_coords(
                column::UV,
                start,
                attributes.interpolate_tex_coords(0, selector, &hit),
            );
        }
        if required.color {
            for (channel, interpolant) in attributes.color[..3].iter().enumerate() {
                self.store(
                    column::COLOR + channel,
                    start,
                    barycentrics.interpolate(selector, interpolant).saturate(),
                );
            }
        }
        if required.has_uncommon() {
            self.interpolate_uncommon((attributes, required), selector, hit, start);
        }
    }

    #[inline(always)]
    fn store_tex_coords(&mut self, column: usize, start: usize, coordinates: TexCoords<S>) {
        let TexCoords { uv, ddx, ddy } = coordinates;
        self.store3(column, start, V3::new(uv[0], ddx[0], ddy[0]));
        self.store3(column + 3, start, V3::new(uv[1], ddx[1], ddy[1]));
    }

    #[inline(always)]
    fn interpolate_uncommon(
        &mut self,
        (attributes, required): (&PacketAttributes<S>, &RequiredAttributes),
        selector: impl TriangleSelector<S>,
        hit: TriangleHit<S>,
        start: usize,
    ) {
        let barycentrics = hit.barycentrics;
        if required.alpha {
            self.store(
                column::COLOR + 3,
                start,
                barycentrics.interpolate(selector, &attributes.color[3]).saturate(),
            );
        }
        if required.uvs[1] {
            self.store_tex_coords(
                column::SECOND_UV,
                start,
                attributes.interpolate_tex_coords(1, selector, &hit),
            );
        }
        if required.tangents {
            self.store3(
                column::TANGENT_BASIS,
                start,
                barycentrics.interpolate3(selector, &attributes.tangent),
            );
            self.store(
                column::TANGENT_BASIS + 3,
                start,
                selector.select_value(&attributes.handedness),
            );
        }
        for axis in 0..2 {
            if required.derived_tangents {
                self.store3(
                    column::TANGENT_BASIS + 3 * axis,
                    start,
                    selector.select_vector(&attributes.tangent_basis[axis]),
                );
            }
            if required.position_derivatives {
                self.store3(
                    column::POSITION_DERIVATIVES + 3 * axis,
                    start,
                    attributes.compute_derivatives(selector, &hit)[axis]
                        .interpolate_delta3(selector, &attributes.position),
                );
            }
        }
        if required.gouraud_vertices {
            self.store(column::BARYCENTRICS, start, barycentrics.u);
            self.store(column::BARYCENTRICS + 1, start, barycentrics.v);
            for vertex_index in 0..3 {
                let column = column::VERTICES + 6 * vertex_index;
                self.store3(
                    column,
                    start,
                    evaluate_at_vertex(selector, &attributes.position, vertex_index),
                );
                self.store3(
                    column + 3,
                    start,
                    evaluate_at_vertex(selector, &attributes.normal, vertex_index).normalize(),
                );
            }
        }
    }
}

#[inline(always)]
pub fn evaluate_at_vertex<S: Simd>(
    selector: impl TriangleSelector<S>,
    interpolant: &[V3<Lanes<S>>; 3],
    vertex_index: usize,
) -> V3<Lanes<S>> {
    let first = selector.select_vector(&interpolant[0]);
    if vertex_index == 0 {
        first
    } else {
        first + selector.select_vector(&interpolant[vertex_index])
    }
}
