//! Sparse shadow map storage and percentage-closer filtering.
//!
//! Only tiles that contain a caster are stored, contiguously, so memory use depends on the casters'
//! area and not on their position. Tiles overlap by one block, so that every filter footprint lies
//! within one tile.

mod cache;
mod render;

pub use cache::ShadowMapCache;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::{PreparedFrame, ShadowMap, View};
use inei_shading::{
    LightProjectionUniforms, MAX_NORMAL_BIAS, OUT_OF_BOUNDS_DEPTH, V3, filter_pcf,
    project_to_light_space,
};
use rayon::prelude::*;

use self::render::render_tile;
use crate::{
    geometry::MeshCache,
    geometry::{Pass, TileBins},
    raster::DrawOrder,
    sampling::{BATCH_VECTOR_COUNT, BatchBounds, iter_vector_indices},
    simd::{
        F, I, LANES, Lanes, SetBits, SimdLevel, TexelGrid, gather_pairs, split_floor_fract,
        with_simd,
    },
    tiles::{BLOCK_SIZE, TILE_SIZE},
};

/// The distance between tile origins, in texels.
const TILE_STRIDE: usize = TILE_SIZE - BLOCK_SIZE;
/// The width and height of a depth bounds patch, in texels.
const PATCH_SIZE: usize = 3 * BLOCK_SIZE;
/// Patches per tile stride.
const PATCHES_PER_TILE_ROW: usize = TILE_STRIDE / PATCH_SIZE;

/// `[max_depth, -min_depth]` for each patch of a tile.
type PatchDepthBounds = [[[f32; 2]; PATCHES_PER_TILE_ROW]; PATCHES_PER_TILE_ROW];

/// The reversed-Z depth of the nearest caster at each texel, or 0 where there is none.
#[derive(Default)]
pub struct DepthMap {
    tile_column_count: usize,
    /// The first row in `texels` of each tile. All empty tiles share row 0.
    tile_start_rows: Vec<u32>,
    /// Depths as `f32` bit patterns, with [`TILE_SIZE`] per row.
    texels: Vec<u32>,
    /// The [`PatchDepthBounds`] of each patch's 3×3 neighborhood. They resolve most lookups without
    /// filtering.
    depth_bounds: Vec<[f32; 2]>,
    /// The index and [`PatchDepthBounds`] of each tile in `texels`, after the empty one.
    stored_tiles: Vec<(usize, PatchDepthBounds)>,
    /// For each tile, whether it has been drawn. The others read as empty.
    is_drawn: Vec<bool>,
    /// While recording, whether a lookup has requested each tile.
    requests: Option<Vec<AtomicBool>>,
}

impl DepthMap {
    /// The depth at column `x` and row `y`.
    pub fn get_depth(&self, x: usize, y: usize) -> f32 {
        let start = self.tile_start_rows[y / TILE_STRIDE * self.tile_column_count + x / TILE_STRIDE]
            as usize;
        f32::from_bits(self.texels[(start + y % TILE_STRIDE) * TILE_SIZE + x % TILE_STRIDE])
    }

    /// Marks every tile as not drawn, and sizes the map for `view`.
    fn reset(&mut self, view: &View) {
        let [column_count, row_count] =
            [view.width, view.height].map(|dimension| (dimension as usize).div_ceil(TILE_STRIDE));
        // One padding element, for `gather_pairs`.
        (self.tile_column_count, self.tile_start_rows) =
            (column_count, vec![0; column_count * row_count + 1]);
        (self.is_drawn, self.requests) = (vec![false; column_count * row_count], None);
        self.stored_tiles.clear();
        self.depth_bounds.clear();
    }

    /// Until the next [`Self::draw`], lookups only record their tiles, and report no shadow.
    fn start_recording(&mut self) {
        self.requests = Some(self.is_drawn.iter().map(|_| AtomicBool::new(false)).collect());
    }

    /// Draws the missing tiles: only the requested ones while recording, and otherwise all of them.
    fn draw(
        &mut self,
        level: SimdLevel,
        frame: &PreparedFrame,
        map: &ShadowMap,
        meshes: &MeshCache,
    ) {
        let requests = self.requests.take();
        let is_requested =
            |tile: usize| requests.as_ref().is_none_or(|requests| requests[tile].load(Relaxed));
        let mut tiles: Vec<_> = (0..self.is_drawn.len())
            .filter(|&tile| !self.is_drawn[tile] && is_requested(tile))
            .collect();
        if tiles.is_empty() && !self.depth_bounds.is_empty() {
            return;
        }
        tiles.iter().for_each(|&tile| self.is_drawn[tile] = true);
        let casters = if tiles.is_empty() { &[] } else { &*map.caster_indices };
        let casters = casters.iter().map(|&index| &frame.draws[index as usize]);
        let pass = &Pass::for_light(&map.view, casters, meshes);
        let bins = TileBins::new::<TILE_STRIDE>(level, pass);
        tiles.retain(|&tile| !bins.get_entries(tile).is_empty());

        // The empty tile comes first, and a padding tile last, for reads past the end.
        let first_slot = 1 + self.stored_tiles.len();
        let texel_count = (first_slot + tiles.len() + 1) * TILE_SIZE * TILE_SIZE;
        if texel_count > self.texels.len() {
            // Over-allocate, since untouched pages cost nothing.
            let mut texels = vec![0; texel_count + texel_count.min(1 << 22)];
            let stored = TILE_SIZE * TILE_SIZE..first_slot * TILE_SIZE * TILE_SIZE;
            texels[stored.clone()].copy_from_slice(self.texels.get(stored).unwrap_or_default());
            self.texels = texels;
        }
        for (slot, &tile) in (first_slot..).zip(&tiles) {
            self.tile_start_rows[tile] = (slot * TILE_SIZE) as u32;
        }
        let (slots, column_count) =
            (&mut self.texels.as_chunks_mut().0[first_slot..], self.tile_column_count);
        let tiles = tiles.par_iter().zip(slots).with_max_len(8);
        self.stored_tiles.par_extend(tiles.map_init(DrawOrder::default, |schedule, (&tile, texels)| {
            let origin = [tile % column_count, tile / column_count].map(|at| (at * TILE_STRIDE) as i32);
            let entries = bins.get_entries(tile);
            (tile, with_simd!(level, simd => render_tile(simd, (pass, &bins), entries, origin, schedule, texels)))
        }));
        self.build_depth_bounds([
            column_count * PATCHES_PER_TILE_ROW,
            self.is_drawn.len() / column_count * PATCHES_PER_TILE_ROW,
        ]);
    }

    fn build_depth_bounds(&mut self, [column_count, row_count]: [usize; 2]) {
        // Pad with one row and one patch at each end.
        let mut undilated = vec![[0.0; 2]; column_count * (row_count + 2) + 2];
        for (tile_index, patches) in &self.stored_tiles {
            let start = (tile_index / self.tile_column_count * column_count
                + tile_index % self.tile_column_count)
                * PATCHES_PER_TILE_ROW;
            for (row, patches) in (1..).zip(patches) {
                undilated[start + row * column_count + 1..][..PATCHES_PER_TILE_ROW]
                    .copy_from_slice(patches);
            }
        }
        let dilate = |values: &[f32], stride: usize| -> Vec<f32> {
            let max = |a: f32, b: f32| if a > b { a } else { b };
            let triples = values.iter().zip(&values[stride..]).zip(&values[2 * stride..]);
            triples.map(|((&a, &b), &c)| max(max(a, b), c)).collect()
        };
        // Wrapping into the next row only makes the bounds more conservative.
        self.depth_bounds =
            bytemuck::cast_vec(dilate(&dilate(undilated.as_flattened(), 2), 2 * column_count));
    }

    /// Conservative test: returns `false` only if no point in `bounds` is shadowed.
    #[simd]
    #[inline(never)]
    pub(crate) fn may_occlude<S: Simd>(
        &self,
        simd: S,
        projection: &LightProjectionUniforms<f32>,
        bounds: BatchBounds,
    ) -> bool {
        /// For more patches than this along an axis, the test is likely to cost more than it saves.
        const MAX_PATCH_SPAN: usize = 15;
        if self.requests.is_some() {
            return true;
        }
        let projection_lanes = Lanes::splat_uniforms(simd, projection);
        let farthest = projection_lanes
            .w
            .dot_add(bounds.corners(simd, 0.0), projection_lanes.w_offset)
            .0
            .reduce_max();
        let corners = bounds.corners(simd, MAX_NORMAL_BIAS * projection.texel_size * farthest);
        if !projection_lanes.w.dot_add(corners, projection_lanes.w_offset).0.simd_gt(0.0).all_true()
        {
            return true;
        }
        let V3 { x, y, z } = project_to_light_space(&projection_lanes, corners);
        let mut spans = [[0; 2]; 2];
        for (span, (coordinate, max_coordinate)) in
            spans.iter_mut().zip([(x.0, projection.max_x), (y.0, projection.max_y)])
        {
            if coordinate.simd_lt(0.0).all_true() || coordinate.simd_gt(max_coordinate).all_true() {
                return false;
            }
            // The filter extends one texel further in each direction.
            *span =
                [coordinate.reduce_min() - 1.0, coordinate.reduce_max().min(max_coordinate) + 1.0]
                    .map(|texel| texel as u32 as usize / PATCH_SIZE);
        }
        let ([[left, right], [top, bottom]], depth) = (spans, z.0.reduce_min().max(0.0));
        if right > left + MAX_PATCH_SPAN || bottom > top + MAX_PATCH_SPAN {
            return true;
        }
        // Each element of `depth_bounds` covers 3×3 patches.
        let window_centers = |first, last: usize| {
            (first..last + 1).step_by(3).map(move |coordinate| last.min(coordinate + 1))
        };
        window_centers(top, bottom).any(|row| {
            let patches = &self.depth_bounds[row * self.tile_column_count * PATCHES_PER_TILE_ROW..];
            window_centers(left, right).any(|column| patches[column][0] > depth)
        })
    }

    /// Writes the `occluded_fractions` at `shadow_coords` for the vectors in `vector_mask`. Returns
    /// the mask of vectors written; the others are fully lit.
    #[simd]
    #[inline(never)]
    pub(crate) fn sample_pcf<S: Simd>(
        &self,
        simd: S,
        shadow_coords: &[V3<Lanes<S>>; BATCH_VECTOR_COUNT],
        vector_mask: u64,
        occluded_fractions: &mut [Lanes<S>; BATCH_VECTOR_COUNT],
    ) -> u64 {
        if let Some(requests) = &self.requests {
            for V3 { x, y, z } in
                iter_vector_indices(vector_mask).map(|vector| &shadow_coords[vector])
            {
                let lanes = SetBits(z.0.simd_lt(OUT_OF_BOUNDS_DEPTH).to_bitmask());
                self.request_tiles(requests, [x.0.as_array(), y.0.as_array()], lanes);
            }
            return 0;
        }
        let (mut shadowed_mask, mut unresolved_mask) = (vector_mask, vector_mask);
        for vector_index in iter_vector_indices(vector_mask) {
            let V3 { x, y, z } = &shadow_coords[vector_index];
            let [nearest, farthest] = self.get_depth_bounds(x.0, y.0);
            let (is_lit, is_fully_shadowed) =
                (z.0.simd_ge(nearest).all_true(), z.0.simd_lt(-farthest).all_true());
            shadowed_mask ^= u64::from(is_lit) << vector_index;
            unresolved_mask ^= u64::from(is_lit | is_fully_shadowed) << vector_index;
        }
        for vector_index in iter_vector_indices(shadowed_mask) {
            occluded_fractions[vector_index] = Lanes::splat(simd, 1.0);
        }
        let grid = TexelGrid { values: &self.texels, stride: TILE_SIZE };
        let mut kernel_origins = [[I::splat(simd, 0); 2]; BATCH_VECTOR_COUNT];
        for vector_index in iter_vector_indices(unresolved_mask) {
            let [column, row] = self.compute_kernel_origin(
                shadow_coords[vector_index].x.0,
                shadow_coords[vector_index].y.0,
            );
            grid.prefetch::<S, 3>(column, row);
            kernel_origins[vector_index] = [column, row];
        }
        for vector_index in iter_vector_indices(unresolved_mask) {
            let (V3 { x, y, z }, [column, row]) =
                (shadow_coords[vector_index], &kernel_origins[vector_index]);
            let (bits, mut texels) = (grid.gather_footprints::<S, 3>(column, row), [[z; 3]; 3]);
            for (texel, bits) in texels.as_flattened_mut().iter_mut().zip(bits.as_flattened()) {
                *texel = Lanes(bits.bitcast());
            }
            occluded_fractions[vector_index] = filter_pcf(
                texels,
                Lanes(split_floor_fract(x.0).1),
                Lanes(split_floor_fract(y.0).1),
                z,
            );
        }
        shadowed_mask
    }

    /// Requests each tile whose patches contain a texel that the filter reads around the points in
    /// `lanes`.
    #[inline(never)]
    fn request_tiles(&self, requests: &[AtomicBool], [x, y]: [&[f32; LANES]; 2], lanes: SetBits) {
        for lane in lanes {
            let [[left, right], [top, bottom]] = [x[lane], y[lane]].map(|center| {
                [center - 1.0, center + 1.0].map(|at| at as u32 as usize / TILE_STRIDE)
            });
            for (column, row) in [(left, top), (right, top), (left, bottom), (right, bottom)] {
                // Reading first keeps the cache line shared between threads.
                let request = &requests[row * self.tile_column_count + column];
                if !request.load(Relaxed) {
                    request.store(true, Relaxed);
                }
            }
        }
    }

    /// Bounds on all texels that the filter reads around the given points, in the format of
    /// [`PatchDepthBounds`].
    #[inline(always)]
    fn get_depth_bounds<S: Simd>(&self, x: F<S>, y: F<S>) -> [f32; 2] {
        // Lane 5, near the block's center, represents all lanes whose footprint is within one patch
        // of it.
        let is_close =
            (x - x[5]).abs().max((y - y[5]).abs()).simd_lt((PATCH_SIZE - 1) as f32).all_true();
        let [column, row] = [x[5] as u32 / PATCH_SIZE as u32, y[5] as u32 / PATCH_SIZE as u32];
        let patch = self
            .depth_bounds
            .get(row as usize * self.tile_column_count * PATCHES_PER_TILE_ROW + column as usize);
        *patch.filter(|_| is_close).unwrap_or(&[OUT_OF_BOUNDS_DEPTH; 2])
    }

    /// The column and row in `texels` of the top left texel of each 3×3 footprint.
    #[inline(always)]
    fn compute_kernel_origin<S: Simd>(&self, x: F<S>, y: F<S>) -> [I<S>; 2] {
        let (x, y) = (x.floor() - 1.0, y.floor() - 1.0);
        let (tile_x, tile_y) = (
            ((x + 0.5) * (1.0 / TILE_STRIDE as f32)).floor(),
            ((y + 0.5) * (1.0 / TILE_STRIDE as f32)).floor(),
        );
        let tiles = tile_y.mul_add(self.tile_column_count as f32, tile_x).to_int::<I<S>>();
        let tile_start_rows = match self.tile_start_rows.get(tiles[0] as usize) {
            Some(&start) if tiles.simd_eq(tiles[0]).all_true() => I::splat(x.simd, start as i32),
            _ => gather_pairs(&self.tile_start_rows, tiles.cast_unsigned()).0.cast_signed(),
        };
        let (x, y) =
            (tile_x.mul_add(-(TILE_STRIDE as f32), x), tile_y.mul_add(-(TILE_STRIDE as f32), y));
        [x.to_int(), y.to_int::<I<S>>() + tile_start_rows]
    }
}
