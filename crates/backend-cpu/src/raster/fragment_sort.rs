//! Sorting a block's transparent fragments in O(n log n), nearest first.
//!
//! Fragments that do not cross within the block are sorted once for all its samples. Otherwise
//! each sample is sorted separately, in rounds over a growing prefix of the nearest fragments, so
//! that the rest are never sorted if the block becomes opaque first.

use std::cmp::Reverse;

use super::{
    SUBPIXELS_PER_BLOCK, SUBPIXELS_PER_PIXEL,
    counters::{Counter, record_work},
    fragment_lists::Fragment,
    get_block_origin, get_sample_offset,
};
use crate::{simd::LANES, tiles::BLOCK_SIZE};

/// One block's fragments and the state of their incremental sort.
pub struct FragmentSorter {
    pub block: usize,
    pub fragments: Vec<Fragment>,
    /// A key for each fragment's nearest depth in the block, sorted.
    nearest_keys: Vec<u64>,
    max_tolerance: f32,
    /// For each sample, the number of fragments that earlier rounds have returned.
    sorted_counts: [u32; 4 * LANES],
}

impl FragmentSorter {
    pub fn new(block: usize, fragments: Vec<Fragment>) -> Self {
        let [left, top] = get_block_origin(block);
        let keys = fragments.iter().enumerate().map(|(index, fragment)| {
            let plane = fragment.samples.plane;
            let x = left + SUBPIXELS_PER_BLOCK * i32::from(plane.ddx > 0.0);
            let y = top + SUBPIXELS_PER_BLOCK * i32::from(plane.ddy > 0.0);
            encode_key(plane.evaluate([x, y]), index)
        });
        let mut nearest_keys: Vec<_> = keys.collect();
        sort_keys(&mut nearest_keys);
        let tolerances = fragments.iter().map(|fragment| fragment.samples.tolerance);
        let max_tolerance = tolerances.fold(0.0, f32::max);
        Self { block, fragments, nearest_keys, max_tolerance, sorted_counts: [0; _] }
    }

    /// All fragments in order, if one order holds at every sample. `keys` is scratch space.
    pub fn sort_whole_block<'a>(
        &'a self,
        keys: &'a mut Vec<u64>,
    ) -> Option<impl Iterator<Item = &'a Fragment>> {
        keys.clone_from(&self.nearest_keys);
        self.break_ties(keys, f32::NEG_INFINITY);
        let sorted = keys.iter().map(|&key| self.get_fragment(key));
        let is_uniform = sorted.clone().is_sorted_by(|front, back| {
            let (difference, variation) =
                front.samples.plane.compute_depth_difference(back.samples.plane, self.block);
            let tolerance = front.samples.tolerance.max(back.samples.tolerance);
            match front.tie_key.wins_tie(&back.tie_key) {
                Some(true) => difference - variation >= -tolerance,
                Some(false) => difference - variation > tolerance,
                None => difference - variation >= 0.0,
            }
        });
        is_uniform.then_some(sorted)
    }

    /// Returns the next fragments at `sample` whose order is determined by the block's nearest
    /// `prefix_length` fragments. `sample` is a bit index of a coverage mask with `N` samples per
    /// pixel, and `keys` is scratch space.
    pub fn sort_sample<'a, const N: usize>(
        &'a mut self,
        sample: usize,
        prefix_length: usize,
        keys: &'a mut Vec<u64>,
    ) -> impl ExactSizeIterator<Item = &'a Fragment> {
        let ([left, top], [x, y]) =
            (get_block_origin(self.block), get_sample_offset::<N>(sample / LANES));
        let [column, row] =
            [sample % BLOCK_SIZE, sample % LANES / BLOCK_SIZE].map(|index| index as i32);
        let position =
            [left + column * SUBPIXELS_PER_PIXEL + x, top + row * SUBPIXELS_PER_PIXEL + y];
        let count = self.sort_prefix(sample, position, prefix_length, keys);
        let start = std::mem::replace(&mut self.sorted_counts[sample], count as u32) as usize;
        let sorter = &*self;
        keys[start.min(count)..count].iter().map(|&key| sorter.get_fragment(key))
    }

    /// Fills `keys` for `sample`, at lattice `position`, and returns how many of them are final.
    fn sort_prefix(
        &self,
        sample: usize,
        position: [i32; 2],
        prefix_length: usize,
        keys: &mut Vec<u64>,
    ) -> usize {
        keys.clear();
        for &key in self.nearest_keys.iter().take(prefix_length) {
            let samples = &self.get_fragment(key).samples;
            if samples.covered >> sample & 1 != 0 {
                keys.push(encode_key(samples.plane.evaluate(position), decode_index(key)));
            }
        }
        sort_keys(keys);
        // No fragment beyond the prefix can precede, or tie with, one that is nearer than this.
        let min_depth = (self.nearest_keys.get(prefix_length))
            .map_or(f32::NEG_INFINITY, |&key| decode_depth(key) + 2.0 * self.max_tolerance);
        self.break_ties(keys, min_depth)
    }

    /// Orders each run of coplanar fragments in the sorted `keys` by priority, up to the first run
    /// that reaches `min_depth`. Returns the index at which that run starts.
    fn break_ties(&self, keys: &mut [u64], min_depth: f32) -> usize {
        let is_tied = |&front_key: &u64, &back_key: &u64| {
            let (front, back) = (self.get_fragment(front_key), self.get_fragment(back_key));
            let tolerance = front.samples.tolerance.max(back.samples.tolerance);
            decode_depth(front_key) - decode_depth(back_key) <= tolerance
                && front.tie_key.wins_tie(&back.tie_key).is_some()
        };
        let mut count = 0;
        for run in keys.chunk_by_mut(is_tied) {
            if decode_depth(run[run.len() - 1]) <= min_depth {
                break;
            }
            run.sort_unstable_by_key(|&key| Reverse(self.get_fragment(key).tie_key.priority));
            count += run.len();
        }
        count
    }

    #[inline]
    fn get_fragment(&self, key: u64) -> &Fragment {
        &self.fragments[decode_index(key)]
    }
}

fn sort_keys(keys: &mut [u64]) {
    record_work(Counter::Steps, keys.len());
    keys.sort_unstable();
}

/// A key that increases as `depth` decreases, with a fragment's `index` in its low half.
#[inline]
fn encode_key(depth: f32, index: usize) -> u64 {
    u64::from(reverse_float_order(depth.to_bits())) << 32 | index as u64
}

#[inline]
fn decode_depth(key: u64) -> f32 {
    f32::from_bits(reverse_float_order((key >> 32) as u32))
}

#[inline]
fn decode_index(key: u64) -> usize {
    key as u32 as usize
}

/// Maps the bits of floats to integers in descending order of value. It is its own inverse.
#[inline]
fn reverse_float_order(bits: u32) -> u32 {
    if bits.cast_signed() < 0 { bits } else { bits ^ u32::MAX >> 1 }
}
