//! Occlusion culling of packets against a tile's depth.

use fearless_simd::prelude::*;

use super::{MAX_DEPTH_TOLERANCE, VisibilityBuffer};
use crate::{
    geometry::{BinEntry, DrawCall, Pass},
    simd::{F, fast_min},
    tiles::{BLOCKS_PER_ROW, BLOCKS_PER_TILE},
};

/// The order in which a tile draws its entries, as entry indices, chosen to maximize occlusion
/// culling.
#[derive(Default)]
pub struct DrawOrder {
    /// Opaque entries. Back-facing ones come last, because the front of a closed mesh occludes
    /// them.
    pub opaque: Vec<usize>,
    /// Alpha-tested or blended entries, sorted front to back.
    pub non_opaque: Vec<usize>,
    back_facing: Vec<usize>,
}

impl DrawOrder {
    #[inline(always)]
    pub fn rebuild(
        &mut self,
        pass: &Pass,
        entries: &[BinEntry],
        is_non_opaque: impl Fn(&DrawCall) -> bool,
    ) {
        self.opaque.clear();
        self.non_opaque.clear();
        for (entry_index, entry) in entries.iter().enumerate() {
            let opaque_list =
                if entry.is_back_facing { &mut self.back_facing } else { &mut self.opaque };
            (if is_non_opaque(pass.resolve_entry(entry).0) {
                &mut self.non_opaque
            } else {
                opaque_list
            })
            .push(entry_index);
        }
        self.opaque.append(&mut self.back_facing);
        // Of two coplanar entries, the later one is in front.
        self.non_opaque.sort_unstable_by(|&a, &b| {
            entries[b].nearest_depth.total_cmp(&entries[a].nearest_depth).then(b.cmp(&a))
        });
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.opaque.iter().chain(&self.non_opaque).copied()
    }
}

/// Whether every sample in the entry's blocks is nearer than the entry by more than the maximum
/// depth tolerance. `farthest_depth` returns the minimum depth at each pixel of a block.
#[inline(always)]
pub fn is_occluded<S: Simd>(
    entry: &BinEntry,
    origin: [i32; 2],
    farthest_depth: impl Fn(usize) -> F<S>,
) -> bool {
    let ([columns, rows], depth_limit) = (
        entry.get_block_ranges(origin),
        entry.nearest_depth + entry.nearest_depth.abs() * (MAX_DEPTH_TOLERANCE * 1.01),
    );
    for row in rows {
        for column in columns.clone() {
            if !farthest_depth((row * BLOCKS_PER_ROW + column) % BLOCKS_PER_TILE)
                .simd_gt(depth_limit)
                .all_true()
            {
                return false;
            }
        }
    }
    true
}

impl<S: Simd, const N: usize> VisibilityBuffer<S, N> {
    /// Whether `entry` is [occluded](is_occluded) by the buffer's contents.
    #[inline(always)]
    pub fn occludes(&self, simd: S, entry: &BinEntry, origin: [i32; 2]) -> bool {
        is_occluded(
            entry,
            origin,
            #[inline(always)]
            |block| {
                let depths = self.read_block(simd, block).depths;
                let mut farthest_depth = depths[0];
                for &depth in &depths[1..] {
                    farthest_depth = fast_min(farthest_depth, depth);
                }
                farthest_depth
            },
        )
    }
}
