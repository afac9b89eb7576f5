//! Batched trilinear texture sampling.
//!
//! One vector's lookup is a long dependency chain that ends in a cache miss. Each step therefore
//! runs over all vectors before the next begins, and texels are prefetched.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::{MipLevel, TextureBinding};
use inei_scene::Wrap;
use inei_shading::{Real, V3};

use super::batch::{BATCH_VECTOR_COUNT, iter_vector_indices};
use crate::simd::{F, I, LANES, Lanes, TexelGrid, U, split_floor_fract};

/// Mip levels with at most this many texels stay in cache, and are not prefetched.
const MAX_CACHE_RESIDENT_TEXELS: usize = 1 << 16;

/// Texture coordinates and their screen-space derivatives. Lanes may belong to unrelated triangles,
/// so the derivatives are analytic instead of finite differences.
#[derive(Clone, Copy)]
pub struct TexCoords<S: Simd> {
    pub uv: [Lanes<S>; 2],
    pub ddx: [Lanes<S>; 2],
    pub ddy: [Lanes<S>; 2],
}

impl<S: Simd> TexCoords<S> {
    /// Coordinates with zero derivatives, which select mip level 0.
    #[inline(always)]
    pub fn without_derivatives(uv: [Lanes<S>; 2]) -> Self {
        let zero = uv[0].constant(0.0);
        Self { uv, ddx: [zero; 2], ddy: [zero; 2] }
    }
}

/// The wrapped UVs and level of detail of one vector.
#[derive(Clone, Copy)]
struct SampleCoordinates<S: Simd> {
    uv: [F<S>; 2],
    /// The fractional mip level.
    lod: F<S>,
}

/// One vector's bilinear footprint in one level: the top left texel and the four weights.
#[derive(Clone, Copy)]
struct BilinearFootprint<S: Simd> {
    column: I<S>,
    row: I<S>,
    weights: [F<S>; 4],
}

/// Samples one texture for up to `V` vectors. Call [`set_coordinates`](Self::set_coordinates) for
/// each vector, then sample them together.
pub struct BatchSampler<S: Simd, const V: usize = BATCH_VECTOR_COUNT> {
    coordinates: [SampleCoordinates<S>; V],
    footprints: [BilinearFootprint<S>; V],
    pub colors: [V3<Lanes<S>>; V],
    pub alphas: [Lanes<S>; V],
}

impl<S: Simd, const V: usize> BatchSampler<S, V> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let (zero, first) = (F::splat(simd, 0.0), I::splat(simd, 0));
        Self {
            coordinates: [SampleCoordinates { uv: [zero; 2], lod: zero }; V],
            footprints: [BilinearFootprint { column: first, row: first, weights: [zero; 4] }; V],
            colors: [V3::splat(Lanes(zero)); V],
            alphas: [Lanes(zero); V],
        }
    }

    #[inline(always)]
    pub fn set_coordinates(
        &mut self,
        vector_index: usize,
        texture: &TextureBinding,
        coordinates: TexCoords<S>,
    ) {
        let (TexCoords { uv: [u, v], ddx, ddy }, size) = (coordinates, texture.mips.level_size(0));
        let (matrix, offset) = (texture.transform.matrix2, texture.transform.translation);
        let (mut uv, mut squared_lengths) = ([u.0; 2], [u.constant(0.0).0; 2]);
        for axis in 0..2 {
            let (row, texel_row) = (matrix.row(axis), matrix.row(axis) * size[axis] as f32);
            uv[axis] = apply_wrap(
                u.0.mul_add(row.x, v.0.mul_add(row.y, offset[axis])),
                texture.wrap[axis],
            );
            for (squared_length, [u, v]) in squared_lengths.iter_mut().zip([ddx, ddy]) {
                let derivative = u.0.mul_add(texel_row.x, v.0 * texel_row.y);
                *squared_length = derivative.mul_add(derivative, *squared_length);
            }
        }
        let max_squared_length = Lanes(squared_lengths[0].max(squared_lengths[1]));
        if texture.nearest_mag_filter {
            for (uv, dimension) in uv.iter_mut().zip([size[0] as f32, size[1] as f32]) {
                *uv = max_squared_length
                    .0
                    .simd_gt(1.0)
                    .select(*uv, ((*uv * dimension).floor() + 0.5) / dimension);
            }
        }
        let lod = (max_squared_length.clamp_min(1.0).log2().0 * 0.5)
            .min((texture.mips.level_count() - 1) as f32);
        self.coordinates[vector_index % V] = SampleCoordinates { uv, lod };
    }

    /// The mip level of the last lookup in `vector`.
    #[inline(always)]
    pub fn get_lod(&self, vector: usize) -> Lanes<S> {
        Lanes(self.coordinates[vector % V].lod)
    }

    /// Fills `self.colors` for the vectors in `vector_mask`.
    #[simd]
    #[inline(never)]
    pub fn sample_colors(&mut self, simd: S, texture: &TextureBinding, vector_mask: u64) {
        self.sample::<3>(simd, texture, vector_mask);
    }

    /// Fills `self.alphas` for the vectors in `vector_mask`.
    #[simd]
    #[inline(never)]
    pub fn sample_alphas(&mut self, simd: S, texture: &TextureBinding, vector_mask: u64) {
        self.sample::<1>(simd, texture, vector_mask);
        for vector_index in iter_vector_indices(vector_mask) {
            // Compensate for rounding, so that opaque texels give exactly 1.
            self.alphas[vector_index % V] =
                Lanes((self.alphas[vector_index % V].0 * 1.000_01).min(1.0));
        }
    }

    /// Samples color if `CHANNELS` is 3, or alpha if it is 1.
    ///
    /// Iterates over every level that any lane needs, so that a level's size and address are
    /// uniform across lanes.
    #[inline(always)]
    fn sample<const CHANNELS: usize>(
        &mut self,
        simd: S,
        texture: &TextureBinding,
        vector_mask: u64,
    ) {
        let (zero, is_alpha) = (Lanes::splat(simd, 0.0), CHANNELS == 1);
        let (mut min_lod, mut max_lod) = (F::splat(simd, 99.0), F::splat(simd, -1.0));
        for vector_index in iter_vector_indices(vector_mask) {
            let lod = self.coordinates[vector_index % V].lod;
            (min_lod, max_lod) = (min_lod.min(lod), max_lod.max(lod));
            if is_alpha {
                self.alphas[vector_index % V] = zero;
            } else {
                self.colors[vector_index % V] = V3::splat(zero);
            }
        }
        let levels = min_lod.reduce_min() as usize..(max_lod.reduce_max().ceil() + 1.0) as usize;
        let is_minified = levels.end > 1;
        for level_index in
            levels.take_while(|&level_index| level_index < texture.mips.level_count())
        {
            let level_mask = self.compute_footprints(texture, level_index, vector_mask);
            let fetch_count = level_mask.count_ones() as usize * LANES;
            let grid = texture.mips.get_level_if_amortized(level_index, fetch_count).map(|level| {
                let values = if is_alpha { &level.alpha } else { &level.color };
                TexelGrid { values, stride: level.stride() }
            });
            if let Some(grid) = grid.filter(|grid| {
                V > 1 && is_minified && grid.values.len() > MAX_CACHE_RESIDENT_TEXELS
            }) {
                for vector_index in iter_vector_indices(level_mask) {
                    let footprint = &self.footprints[vector_index % V];
                    grid.prefetch::<S, 2>(footprint.column, footprint.row);
                }
            }
            for vector_index in iter_vector_indices(level_mask) {
                let BilinearFootprint { column, row, weights } = &self.footprints[vector_index % V];
                let mut texels = [[column.cast_unsigned(); 2]; 2];
                if let Some(grid) = grid {
                    texels = grid.gather_footprints(column, row);
                } else {
                    let (columns, rows) =
                        (column.cast_unsigned().to_array(), row.cast_unsigned().to_array());
                    let fetched = texture.mips.fetch_base_quads(columns, rows, is_alpha);
                    for (texel, fetched) in texels.as_flattened_mut().iter_mut().zip(fetched) {
                        *texel = U::simd_from(simd, fetched);
                    }
                }
                let mut sums = [zero.0; CHANNELS];
                for (&texel, &weight) in texels.as_flattened().iter().zip(weights) {
                    add_texel(&mut sums, texel, weight);
                }
                if is_alpha {
                    self.alphas[vector_index % V].0 += sums[0];
                } else {
                    let contribution = V3::new(
                        Lanes(sums[0]),
                        Lanes(sums[1 % CHANNELS]),
                        Lanes(sums[2 % CHANNELS]),
                    );
                    self.colors[vector_index % V] = self.colors[vector_index % V] + contribution;
                }
            }
        }
    }

    /// Computes `self.footprints` for `level`, and returns the subset of `vector_mask` with a
    /// nonzero weight there.
    #[inline(always)]
    fn compute_footprints(
        &mut self,
        texture: &TextureBinding,
        level: usize,
        vector_mask: u64,
    ) -> u64 {
        const TEXEL_SCALE: f32 = 1.0 / (MipLevel::CHANNEL_MAX * MipLevel::CHANNEL_MAX) as f32;
        let ([width, height], mut level_mask) = (texture.mips.level_size(level), 0);
        for vector_index in iter_vector_indices(vector_mask) {
            let SampleCoordinates { uv: [u, v], lod } = self.coordinates[vector_index % V];
            let weight = (lod - level as f32).abs().mul_add(-TEXEL_SCALE, TEXEL_SCALE).max(0.0);
            level_mask |= u64::from(weight.simd_gt(0.0).any_true()) << vector_index;
            let (column, fract_x) = compute_texel_and_fract(u, width, texture.wrap[0]);
            let (row, fract_y) = compute_texel_and_fract(v, height, texture.wrap[1]);
            let bottom_weight = weight * fract_y;
            let (top_right, bottom_right) =
                ((weight - bottom_weight) * fract_x, bottom_weight * fract_x);
            let weights = [
                weight - bottom_weight - top_right,
                top_right,
                bottom_weight - bottom_right,
                bottom_right,
            ];
            self.footprints[vector_index % V] = BilinearFootprint { column, row, weights };
        }
        level_mask
    }
}

/// Wraps a coordinate into `[0, 1]`. With `Wrap::Clamp` it is unchanged, and clamped later.
#[inline(always)]
fn apply_wrap<S: Simd>(coordinate: F<S>, wrap: Wrap) -> F<S> {
    match wrap {
        Wrap::Repeat => coordinate - coordinate.floor(),
        Wrap::Mirror => (coordinate - coordinate.mul_add(0.5, 0.5).floor() * 2.0).abs(),
        Wrap::Clamp => coordinate,
    }
}

/// Returns the lower of the two texels around `coordinate`, and the interpolation fraction.
#[inline(always)]
fn compute_texel_and_fract<S: Simd>(coordinate: F<S>, size: u32, wrap: Wrap) -> (I<S>, F<S>) {
    let size = size as f32;
    let position = coordinate.mul_add(size, -0.5);
    match wrap {
        // Stay below `size`, even if the sum rounds up.
        Wrap::Repeat => split_floor_fract(
            position.simd_lt(0.0).select((position + size).min(size.next_down()), position),
        ),
        Wrap::Clamp | Wrap::Mirror => clamp_texel_and_fract(position, size),
    }
}

#[inline(always)]
pub fn clamp_texel_and_fract<S: Simd>(position: F<S>, size: f32) -> (I<S>, F<S>) {
    split_floor_fract(position.max(0.0).min(size - 1.0))
}

#[inline(always)]
fn add_texel<S: Simd, const CHANNELS: usize>(
    sums: &mut [F<S>; CHANNELS],
    texel: U<S>,
    weight: F<S>,
) {
    for (channel, sum) in sums.iter_mut().enumerate() {
        let root = texel >> (channel as u32 * MipLevel::CHANNEL_BITS);
        let root = if channel + 1 == CHANNELS { root } else { root & MipLevel::CHANNEL_MAX };
        let root = root.cast_signed().to_float::<F<S>>();
        *sum = (root * root).mul_add(weight, *sum);
    }
}
