//! Bins triangle packets into tiles.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::{
    Pass, RasterGrid, SnappedTriangles,
    clip::{ClippedTriangles, may_be_visible},
    packet::PACKETS_PER_CLUSTER,
    project::{ClipPositions, classify_vertices, extract_triangle, transform_to_clip},
};
use crate::{
    simd::{F, I, Mask, SetBits, SimdLevel, U, lane_indices, with_simd},
    tiles::{BLOCK_SIZE, BLOCKS_PER_ROW, TILE_SIZE},
};

/// Up to 16 triangles of one packet that survived culling.
#[derive(Clone, Copy, Default)]
pub struct BinEntry {
    pub draw_call_index: u32,
    pub packet_index: u32,
    /// The index of the clipped triangles that replace the packet's own, if it needed clipping.
    clipped_index: Option<u32>,
    /// A bit for each lane that survived culling.
    pub lane_mask: u16,
    /// The reversed-Z depth of the nearest vertex.
    pub nearest_depth: f32,
    /// The inclusive bounds in blocks, as `[left, right, top, bottom]`.
    pub block_bounds: [u16; 4],
    /// Whether most of the triangles are back-facing, and therefore likely to be occluded.
    pub is_back_facing: bool,
}

impl BinEntry {
    /// The entry's block column and row ranges within the tile whose top left pixel is `origin`.
    #[inline(always)]
    pub fn get_block_ranges(&self, origin: [i32; 2]) -> [Range<usize>; 2] {
        let axis_range = |axis: usize| {
            let start = origin[axis] as usize / BLOCK_SIZE;
            let end = usize::from(self.block_bounds[2 * axis + 1]) + 1 - start;
            usize::from(self.block_bounds[2 * axis]).saturating_sub(start)..end.min(BLOCKS_PER_ROW)
        };
        [axis_range(0), axis_range(1)]
    }
}

/// The entries of each tile, in draw call order.
pub struct TileBins {
    entries: Vec<BinEntry>,
    /// The end offset of each tile's range in `entries`.
    end_offsets: Vec<usize>,
    clipped: Vec<ClippedTriangles>,
}

/// One thread's binning results, in order.
#[derive(Default)]
struct BinningOutput {
    entries: Vec<BinEntry>,
    clipped: Vec<ClippedTriangles>,
}

impl TileBins {
    /// Bins the pass into tiles that start every `STRIDE` pixels. They overlap if `STRIDE <
    /// TILE_SIZE`.
    pub fn new<const STRIDE: usize>(simd_level: SimdLevel, pass: &Pass) -> Self {
        let clusters: Vec<_> = (pass.draw_calls.iter().enumerate())
            .flat_map(|(index, draw_call)| {
                (0..draw_call.mesh.cluster_bounds.len())
                    .map(move |cluster_index| (index, cluster_index))
            })
            .collect();
        let outputs = clusters.par_iter().with_min_len(4).fold(
            BinningOutput::default,
            |mut output, &(draw_call_index, cluster_index)| {
                with_simd!(simd_level, simd => output.bin_cluster(simd, pass, draw_call_index, cluster_index));
                output
            },
        );
        Self::sort_by_tile::<STRIDE>(outputs.collect(), &pass.grid)
    }

    /// A stable counting sort by tile.
    fn sort_by_tile<const STRIDE: usize>(outputs: Vec<BinningOutput>, grid: &RasterGrid) -> Self {
        let [column_count, row_count] =
            grid.size.map(|dimension| (dimension as usize).div_ceil(STRIDE));
        let overlapped_tiles = |block_bounds: [u16; 4]| {
            let [left, right, top, bottom] =
                block_bounds.map(|block| usize::from(block) * BLOCK_SIZE);
            let [left, top] =
                [left, top].map(|first| first.saturating_sub(TILE_SIZE - STRIDE) / STRIDE);
            let [right, bottom] = [right / STRIDE, bottom / STRIDE];
            (top..bottom + 1)
                .flat_map(move |row| row * column_count + left..row * column_count + right + 1)
        };
        let mut cursors = vec![0; column_count * row_count];
        for entry in outputs.iter().flat_map(|output| &output.entries) {
            overlapped_tiles(entry.block_bounds).for_each(|tile_index| cursors[tile_index] += 1);
        }
        let mut total = 0;
        for cursor in &mut cursors {
            total += std::mem::replace(cursor, total);
        }
        let (mut entries, mut clipped) = (vec![BinEntry::default(); total], Vec::new());
        for output in outputs {
            for mut entry in output.entries {
                entry.clipped_index = entry.clipped_index.map(|index| index + clipped.len() as u32);
                overlapped_tiles(entry.block_bounds).for_each(|tile_index| {
                    entries[cursors[tile_index]] = entry;
                    cursors[tile_index] += 1;
                });
            }
            clipped.extend(output.clipped);
        }
        Self { entries, end_offsets: cursors, clipped }
    }

    pub fn get_entries(&self, tile_index: usize) -> &[BinEntry] {
        let start = tile_index.checked_sub(1).map_or(0, |previous| self.end_offsets[previous]);
        &self.entries[start..self.end_offsets[tile_index]]
    }

    /// Returns an entry's snapped triangles, and the packet lane that each came from.
    #[inline(always)]
    pub fn load_triangles<S: Simd>(
        &self,
        simd: S,
        pass: &Pass,
        entry: &BinEntry,
    ) -> (SnappedTriangles<S>, U<S>) {
        let (draw_call, packet) = pass.resolve_entry(entry);
        let (clip, source_lanes) = match entry.clipped_index {
            None => {
                (transform_to_clip(simd, packet, &draw_call.clip_from_local), lane_indices(simd))
            }
            Some(index) => {
                let clipped = &self.clipped[index as usize];
                (clipped.load(simd), U::load_array_ref(simd, &clipped.source_lanes))
            }
        };
        (SnappedTriangles::new(simd, &clip, &pass.grid), source_lanes)
    }
}

impl BinningOutput {
    #[simd]
    fn bin_cluster<S: Simd>(
        &mut self,
        simd: S,
        pass: &Pass,
        draw_call_index: usize,
        cluster_index: usize,
    ) {
        let draw_call = &pass.draw_calls[draw_call_index];
        let corners = draw_call.mesh.cluster_bounds[cluster_index].corners();
        if !pass
            .view
            .intersects_box(corners.map(|corner| draw_call.draw.transform.transform_point3(corner)))
        {
            return;
        }
        for (index, packet) in draw_call
            .mesh
            .packets
            .iter()
            .enumerate()
            .skip(cluster_index * PACKETS_PER_CLUSTER)
            .take(PACKETS_PER_CLUSTER)
        {
            let entry = BinEntry {
                draw_call_index: draw_call_index as u32,
                packet_index: index as u32,
                ..BinEntry::default()
            };
            let clip = transform_to_clip(simd, packet, &draw_call.clip_from_local);
            let [a, b, c] = classify_vertices(&clip, &pass.grid);
            let unclipped_mask = a & b & c;
            self.cull_and_push(simd, pass, entry, &clip, unclipped_mask);
            if !unclipped_mask.all_true() {
                self.clip_and_bin(simd, pass, entry, SetBits((!unclipped_mask).to_bitmask()));
            }
        }
    }

    #[simd]
    #[inline(never)]
    fn clip_and_bin<S: Simd>(
        &mut self,
        simd: S,
        pass: &Pass,
        entry: BinEntry,
        mut lane_mask: SetBits,
    ) {
        let (draw_call, packet) = pass.resolve_entry(&entry);
        let clip = transform_to_clip(simd, packet, &draw_call.clip_from_local);
        let [a, b, c] = classify_vertices(&clip, &pass.grid);
        let inside = [a.to_bitmask(), b.to_bitmask(), c.to_bitmask()];
        let clip_from_local = pass.clip_from_world * draw_call.draw.transform;
        while lane_mask.0 != 0 {
            let mut clipped = ClippedTriangles::EMPTY;
            while !clipped.is_full()
                && let Some(lane) = lane_mask.next()
            {
                let rounded = extract_triangle(&clip, lane);
                if may_be_visible(rounded, &pass.grid) {
                    let exact = packet.get_triangle(lane).map(|v| clip_from_local * v.extend(1.0));
                    let shared =
                        [0, 1, 2].map(|i| (inside[i] >> lane & 1 != 0).then_some(rounded[i]));
                    clipped.clip_triangle(exact, shared, lane, &pass.grid);
                }
            }
            let entry = BinEntry { clipped_index: Some(self.clipped.len() as u32), ..entry };
            let active_mask = lane_indices(simd).simd_lt(clipped.triangle_count as u32);
            if self.cull_and_push(simd, pass, entry, &clipped.load(simd), active_mask) {
                self.clipped.push(clipped);
            }
        }
    }

    /// Culls the `candidates` that are degenerate, back-facing or cover no sample, and pushes an
    /// entry for the rest. Returns whether any remained.
    #[inline(always)]
    fn cull_and_push<S: Simd>(
        &mut self,
        simd: S,
        pass: &Pass,
        entry: BinEntry,
        clip: &ClipPositions<S>,
        candidates: Mask<S>,
    ) -> bool {
        let snapped = SnappedTriangles::new(simd, clip, &pass.grid);
        let (pixel_bounds, has_sample) = snapped.compute_pixel_bounds(&pass.grid);
        let area = snapped.compute_signed_area();
        let facing_mask = area.simd_ne(0.0)
            & (area * pass.draw_calls[entry.draw_call_index as usize].cull_sign).simd_le(0.0);
        let visible_mask = candidates & has_sample & facing_mask;
        if !visible_mask.any_true() {
            return false;
        }
        let mut block_bounds = [0; 4];
        for axis in 0..2 {
            let first = visible_mask
                .select(pixel_bounds.first[axis], I::splat(simd, i32::MAX))
                .reduce_min();
            let last = visible_mask.select(pixel_bounds.last[axis], I::splat(simd, 0)).reduce_max();
            block_bounds[2 * axis] = (first as usize / BLOCK_SIZE) as u16;
            block_bounds[2 * axis + 1] = (last as usize / BLOCK_SIZE) as u16;
        }
        let [a, b, c] = snapped.z;
        let nearest_depth = visible_mask.select(a.max(b).max(c), F::splat(simd, -1.0)).reduce_max();
        let (lane_mask, back_face_mask) =
            (visible_mask.to_bitmask() as u16, (visible_mask & area.simd_gt(0.0)).to_bitmask());
        let is_back_facing = (2 * back_face_mask.count_ones() > lane_mask.count_ones())
            != pass.draw_calls[entry.draw_call_index as usize].is_mirrored;
        self.entries.push(BinEntry {
            lane_mask,
            nearest_depth,
            block_bounds,
            is_back_facing,
            ..entry
        });
        true
    }
}
