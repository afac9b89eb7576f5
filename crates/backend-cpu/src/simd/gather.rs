//! Gather, permute and expand operations.
//!
//! Hardware gathers are microcoded on AMD and absent on Arm, so these functions load adjacent
//! values together and then shuffle them into lanes.

use fearless_simd::{prelude::*, u32x4, u32x8, u64x8};

use super::{F, I, LANES, Mask, SetBits, U, lane_columns, x86};

/// A row-major grid with `stride` values per row.
#[derive(Clone, Copy)]
pub struct TexelGrid<'a> {
    pub values: &'a [u32],
    pub stride: usize,
}

impl TexelGrid<'_> {
    /// Gathers the `N`×`N` values that start at each lane's column and row, in row-major order. `N`
    /// is 2 or 3.
    ///
    /// The pixels of a block usually read within a small window. Loading that window and permuting
    /// takes a fifth of the instructions of per-lane loads.
    #[inline(always)]
    pub fn gather_footprints<S: Simd, const N: usize>(
        self,
        columns: &I<S>,
        rows: &I<S>,
    ) -> [[U<S>; N]; N] {
        let simd = columns.simd;
        let mut footprints = [[U::splat(simd, 0); N]; N];
        let (left, top) = (min_of_corner_lanes(columns), min_of_corner_lanes(rows));
        let (column_offsets, row_offsets) =
            ((*columns - left).cast_unsigned(), (*rows - top).cast_unsigned());
        let (max_offset, start) = (
            column_offsets.max(row_offsets),
            top as u32 as usize * self.stride + left as u32 as usize,
        );
        let window_size = if x86::has_wide_permute(simd) { 8 } else { 4 };
        if max_offset.simd_le((window_size - N) as u32).all_true()
            && let Some(window) = self
                .values
                .get(start..)
                .and_then(|tail| tail.get(..(window_size - 1) * self.stride + window_size))
        {
            let indices = (row_offsets << window_size.ilog2()) + column_offsets;
            let mut vectors = [indices; 4];
            for (vector_index, vector) in
                vectors.iter_mut().enumerate().take(window_size * window_size / LANES)
            {
                *vector = if window_size == 8 {
                    load_two_rows(simd, window, self.stride, 2 * vector_index)
                } else {
                    load_four_rows(simd, window, self.stride)
                };
            }
            for (row, footprint_row) in footprints.iter_mut().enumerate() {
                for (column, values) in footprint_row.iter_mut().enumerate() {
                    let indices = indices + (row * window_size + column) as u32;
                    *values = match x86::permute_wide(&vectors, indices) {
                        Some(permuted) => permuted,
                        None => permute(&vectors[0].bitcast(), indices).bitcast(),
                    };
                }
            }
            return footprints;
        }
        let starts = (*rows * self.stride as i32 + *columns).cast_unsigned();
        for (row, footprint_row) in footprints.iter_mut().enumerate() {
            let starts = starts + (row * self.stride) as u32;
            if N == 2 {
                (footprint_row[0], footprint_row[1]) = gather_pairs(self.values, starts);
            } else {
                footprint_row.copy_from_slice(&gather_four_consecutive(self.values, starts)[..N]);
            }
        }
        footprints
    }

    /// Prefetches most of what [`gather_footprints`](Self::gather_footprints) will read. Adjacent
    /// lanes share cache lines, so each prefetches only one of its `N` rows.
    #[inline(always)]
    pub fn prefetch<S: Simd, const N: usize>(self, columns: I<S>, rows: I<S>) {
        let simd = columns.simd;
        let rows = rows + lane_columns(simd).min(N as i32 - 1);
        for start in (rows * self.stride as i32 + columns).cast_unsigned().to_array() {
            x86::prefetch(simd, self.values.as_ptr().wrapping_add(start as usize + 1));
        }
    }
}

/// The minimum of a block's four corner lanes, which is the minimum of all lanes if the values are
/// linear in X and Y.
#[inline(always)]
fn min_of_corner_lanes<S: Simd>(values: &I<S>) -> i32 {
    let values = values.as_slice();
    values[0].min(values[3]).min(values[12].min(values[15]))
}

#[inline(always)]
fn load_two_rows<S: Simd>(simd: S, window: &[u32], stride: usize, row: usize) -> U<S> {
    let first = u32x8::from_slice(simd, &window[row * stride..][..8]);
    first.combine(u32x8::from_slice(simd, &window[(row + 1) * stride..][..8]))
}

/// The first four values of each of four rows.
#[inline(always)]
pub fn load_four_rows<S: Simd>(simd: S, window: &[u32], stride: usize) -> U<S> {
    let mut rows = [u32x4::splat(simd, 0); 4];
    for (row_index, row) in rows.iter_mut().enumerate() {
        *row = u32x4::from_slice(simd, &window[row_index * stride..][..4]);
    }
    rows[0].combine(rows[1]).combine(rows[2].combine(rows[3]))
}

/// `data[i]` and `data[i + 1]` for each index. An index out of range reads the last pair.
#[inline(always)]
pub fn gather_pairs<S: Simd>(data: &[u32], indices: U<S>) -> (U<S>, U<S>) {
    let simd = indices.simd;
    let slices = LaneSlices::<u32, 2>::new(data, indices);
    let mut pairs = [[0; LANES / 2]; 2];
    for lane in 0..LANES {
        pairs[lane / 8][lane % 8] = bytemuck::cast(slices.get(lane));
    }
    let low: U<S> = u64x8::simd_from(simd, pairs[0]).bitcast();
    low.deinterleave(u64x8::simd_from(simd, pairs[1]).bitcast::<U<S>>())
}

/// `data[i]` to `data[i + 3]` for each index. An index out of range reads the last four.
#[inline(always)]
fn gather_four_consecutive<S: Simd>(data: &[u32], indices: U<S>) -> [U<S>; 4] {
    let slices = LaneSlices::<u32, 4>::new(data, indices);
    gather_quads(
        indices.simd,
        #[inline(always)]
        |lane| slices.get(lane),
    )
}

/// Transposes the four values that `load_quad` returns for each lane into four vectors.
#[inline(always)]
pub fn gather_quads<S: Simd>(simd: S, load_quad: impl Fn(usize) -> [u32; 4]) -> [U<S>; 4] {
    let mut rows = [U::splat(simd, 0); 4];
    for (row, first) in rows.iter_mut().zip([0, 4, 8, 12]) {
        let low = u32x4::simd_from(simd, load_quad(first)).combine(load_quad(first + 1));
        let high = u32x4::simd_from(simd, load_quad(first + 2)).combine(load_quad(first + 3));
        *row = low.combine(high);
    }
    let ((even_low, odd_low), (even_high, odd_high)) =
        (rows[0].deinterleave(rows[1]), rows[2].deinterleave(rows[3]));
    let ((a, c), (b, d)) = (even_low.deinterleave(even_high), odd_low.deinterleave(odd_high));
    [a, b, c, d]
}

/// A slice of `N` values per lane, each clamped to lie inside `data`.
struct LaneSlices<'a, T, const N: usize> {
    data: &'a [T],
    starts: [u32; LANES],
}

impl<'a, T: Copy, const N: usize> LaneSlices<'a, T, N> {
    #[inline(always)]
    fn new<S: Simd>(data: &'a [T], starts: U<S>) -> Self {
        let last = data.len().checked_sub(N).expect("expected data.len() >= N");
        Self { data, starts: starts.min(last.min(u32::MAX as usize) as u32).to_array() }
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> [T; N] {
        let start = self.starts[lane] as usize;
        *self.data[start..].first_chunk().expect("start is clamped in new")
    }
}

/// Scatters the leading values of each `packed` array to the lanes whose `bits` are set.
#[inline(always)]
pub fn expand<S: Simd, const N: usize>(
    simd: S,
    packed: [&[f32; LANES]; N],
    bits: u64,
) -> [F<S>; N] {
    let mut vectors = [F::splat(simd, 0.0); N];
    if x86::has_permute(simd) {
        for (vector, packed) in vectors.iter_mut().zip(packed) {
            *vector = F::load_array_ref(simd, packed).expand(Mask::from_bitmask(simd, bits));
        }
        return vectors;
    }
    // Few bits are usually set, and the portable `expand` would iterate over all 16 lanes.
    for (source_index, lane) in SetBits(bits).enumerate() {
        for (vector, packed) in vectors.iter_mut().zip(&packed) {
            vector.as_mut_slice()[lane % LANES] = packed[source_index % LANES];
        }
    }
    vectors
}

/// `values[i]` for each index. Only the low four bits of an index are used.
#[inline(always)]
pub fn permute<S: Simd>(values: &F<S>, indices: U<S>) -> F<S> {
    if let Some(permuted) = x86::permute(*values, indices) {
        return permuted;
    }
    // SSE2 has no byte shuffle.
    if !cfg!(target_arch = "x86_64") {
        let bytes = (indices & 15) * 0x0404_0404 + 0x0302_0100;
        return values.to_bytes().swizzle_dyn(bytes.to_bytes()).bitcast();
    }
    let (mut permuted, lanes) = (F::splat(values.simd, 0.0), values.as_array());
    for (permuted, index) in permuted.as_mut_slice().iter_mut().zip(indices.to_array()) {
        *permuted = lanes[index as usize % LANES];
    }
    permuted
}
