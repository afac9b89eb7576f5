//! Finds positions that are equal by value.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use glam::DVec3;
use hashbrown::HashTable;

/// A hash set of indices into a list of positions. It stores only indices, so that the table of a
/// large model still fits in the CPU cache.
pub(crate) struct PositionSet {
    indices: HashTable<u32>,
    hasher: RandomState,
}

impl PositionSet {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { indices: HashTable::with_capacity(capacity), hasher: RandomState::default() }
    }

    /// The index in `positions` of a member equal to `position`. Otherwise inserts and returns
    /// `new_index`, which must hold `position` by the next call.
    #[inline(always)]
    pub fn get_or_insert(&mut self, positions: &[DVec3], position: DVec3, new_index: u32) -> u32 {
        let Self { indices, hasher } = self;
        // Adding zero makes −0 and 0 the same bits.
        let bits =
            |at: DVec3| ((at.x + 0.0).to_bits(), (at.y + 0.0).to_bits(), (at.z + 0.0).to_bits());
        let (key, key_of) = (bits(position), |&index: &u32| bits(positions[index as usize]));
        let entry = indices.entry(
            hasher.hash_one(key),
            |index| key_of(index) == key,
            |index| hasher.hash_one(key_of(index)),
        );
        *entry.or_insert(new_index).get()
    }
}

/// The index of each duplicate position, and the index of the first position equal to it.
pub(super) fn find_duplicates(positions: &[DVec3]) -> Vec<(u32, u32)> {
    let mut set = PositionSet::with_capacity(positions.len());
    (0..)
        .zip(positions)
        .map(|(index, &position)| (index, set.get_or_insert(positions, position, index)))
        .filter(|(index, first_index)| index != first_index)
        .collect()
}

/// `triangles` with each of `duplicates` replaced by its first index.
pub(super) fn weld_triangles(
    triangles: &[[u32; 3]],
    duplicates: &[(u32, u32)],
    position_count: usize,
) -> Vec<[u32; 3]> {
    let mut first_indices: Vec<u32> = (0..position_count as u32).collect();
    duplicates.iter().for_each(|&(index, first_index)| first_indices[index as usize] = first_index);
    triangles.iter().map(|triangle| triangle.map(|index| first_indices[index as usize])).collect()
}
