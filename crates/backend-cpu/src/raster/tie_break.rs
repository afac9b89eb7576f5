//! The order of coplanar triangles: front-facing before back-facing, then later before earlier.

use std::cell::{Cell, OnceCell};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::Vec3;
use inei_prepare::DrawKind;

use super::{
    DepthPlane, INVALID_ID,
    counters::{Counter, record_work},
    pack_masks,
};
use crate::{
    geometry::{BinEntry, Pass},
    simd::{F, LANES, Mask, SetBits, U},
};

/// Slots in the direct-mapped cache of tie keys.
const CACHE_SIZE: usize = 256;

/// The cosine of the widest angle between normals that count as parallel.
const MIN_PARALLEL_COSINE: f32 = 0.9999;

/// The properties of a triangle that decide a depth tie.
#[derive(Clone, Copy, Default)]
pub struct TieKey {
    /// From the high bit: whether it faces the camera, its draw's submission index, and its index
    /// in the mesh.
    pub priority: u64,
    normal: Vec3,
}

impl TieKey {
    /// Whether `self` is on top of `other` at equal depth. `None` if they are not parallel:
    /// triangles that cross, or meet at a silhouette, keep the order of their depths.
    #[inline(always)]
    pub fn wins_tie(&self, other: &Self) -> Option<bool> {
        let is_parallel = self.normal.dot(other.normal).abs() > MIN_PARALLEL_COSINE;
        is_parallel.then_some(self.priority > other.priority)
    }
}

/// A tile's entries, and the order of their triangles at equal depth.
pub struct DepthTieBreaker<'a> {
    pub pass: &'a Pass<'a>,
    pub entries: &'a [BinEntry],
    /// The latest arguments and result of `wins_tie`, which repeat from block to block.
    last_tie: Cell<([u32; 2], Option<bool>)>,
    /// Triangle IDs and their keys. Allocated at the tile's first tie.
    keys: OnceCell<Vec<Cell<(u32, TieKey)>>>,
}

impl<'a> DepthTieBreaker<'a> {
    #[inline(always)]
    pub fn new(pass: &'a Pass<'a>, entries: &'a [BinEntry]) -> Self {
        Self { pass, entries, last_tie: Cell::new(([INVALID_ID; 2], None)), keys: OnceCell::new() }
    }

    /// Whether the first of two triangles, each an ID and a depth plane, is in front at every
    /// sample of `block`. `None` if that may vary from sample to sample.
    #[inline(always)]
    pub fn compare_planes(
        &self,
        [(id, plane), (other_id, other_plane)]: [(u32, DepthPlane<f32>); 2],
        block: usize,
        tolerance: f32,
    ) -> Option<bool> {
        let (difference, variation) = plane.compute_depth_difference(other_plane, block);
        if difference.abs() > variation + 2.0 * tolerance {
            Some(difference > 0.0)
        } else if difference.abs() + variation <= tolerance {
            self.wins_tie(id, other_id)
        } else {
            None
        }
    }

    /// `differences` are the depths of triangle `id` minus those of `other_ids`, per sample.
    /// Returns them with 1 for each tie that it wins within `tolerance`, and −1 for each that it
    /// loses.
    #[simd]
    #[cold]
    #[inline(never)]
    pub(super) fn break_ties<S: Simd, const N: usize>(
        &self,
        simd: S,
        id: u32,
        other_ids: [U<S>; N],
        mut differences: [F<S>; N],
        tolerance: f32,
    ) -> [F<S>; N] {
        let mut tied = [Mask::splat(simd, false); N];
        for (tied, difference) in tied.iter_mut().zip(&differences) {
            *tied = difference.abs().simd_le(tolerance);
        }
        let mut unresolved = pack_masks(&tied);
        while let Some(bit) = SetBits(unresolved).next() {
            record_work(Counter::Steps, 1);
            let (other_id, mut matching) = (other_ids[bit / LANES % N][bit % LANES], tied);
            for (matching, ids) in matching.iter_mut().zip(&other_ids) {
                *matching &= ids.simd_eq(other_id);
            }
            unresolved &= !pack_masks(&matching);
            if let Some(wins) = self.wins_tie(id, other_id) {
                let result = F::splat(simd, if wins { 1.0 } else { -1.0 });
                for (difference, matching) in differences.iter_mut().zip(&matching) {
                    *difference = matching.select(result, *difference);
                }
            }
        }
        differences
    }

    /// [`TieKey::wins_tie`] for two triangle IDs.
    #[inline(always)]
    fn wins_tie(&self, id: u32, other_id: u32) -> Option<bool> {
        if self.last_tie.get().0 != [id, other_id] {
            self.update_last_tie(id, other_id);
        }
        self.last_tie.get().1
    }

    #[cold]
    #[inline(never)]
    fn update_last_tie(&self, id: u32, other_id: u32) {
        let result = self.get_tie_key(id).wins_tie(&self.get_tie_key(other_id));
        self.last_tie.set(([id, other_id], result));
    }

    #[inline(always)]
    pub(super) fn get_tie_key(&self, id: u32) -> TieKey {
        let keys =
            self.keys.get_or_init(|| vec![Cell::new((INVALID_ID, TieKey::default())); CACHE_SIZE]);
        // Folding in the entry's index spreads out meshes that fill only a few lanes.
        let slot = &keys[(id ^ id >> CACHE_SIZE.ilog2()) as usize % CACHE_SIZE];
        if slot.get().0 != id {
            slot.set((id, self.compute_tie_key(id)));
        }
        slot.get().1
    }

    #[inline(never)]
    fn compute_tie_key(&self, id: u32) -> TieKey {
        record_work(Counter::TieKeys, 1);
        let Some(entry) = self.entries.get(id as usize / LANES) else { return TieKey::default() };
        let ((draw_call, packet), lane) = (self.pass.resolve_entry(entry), id as usize % LANES);
        let [a, b, c] = packet
            .get_triangle(lane)
            .map(|vertex| draw_call.draw.transform.transform_point3(vertex));
        let (normal, eye) = ((b - a).cross(c - a), self.pass.eye);
        let is_counter_clockwise = normal.dot(eye.truncate() - a * eye.w) > 0.0;
        // The ground loses depth ties to every other surface, regardless of facing.
        let is_front = is_counter_clockwise != draw_call.is_mirrored
            && draw_call.draw.kind != DrawKind::Ground;
        TieKey {
            priority: u64::from(is_front) << 63
                | u64::from(draw_call.submission_index) << 32
                | u64::from(packet.triangle_indices[lane]),
            normal: normal.normalize_or_zero().as_vec3(),
        }
    }
}
