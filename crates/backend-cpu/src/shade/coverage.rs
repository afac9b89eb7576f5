//! Groups the visible samples of one layer of a tile by packet.

use fearless_simd::prelude::*;

use crate::{
    raster::{EMPTY_HEADER, FULL_BLOCK_FLAG, INVALID_ID, LayerView, SampleBlock},
    simd::{LANES, Mask, SetBits, U, broadcast_lane, load_four_rows},
    tiles::{BLOCKS_PER_ROW, BLOCKS_PER_TILE, SUPERBLOCK_SIZE, index_superblock},
};

/// The blocks of one superblock that a single triangle fully covers.
#[derive(Clone, Copy)]
pub struct FullBlocks {
    /// The index of the superblock's first block.
    first_block: u8,
    /// The triangle's lane in its packet.
    pub lane: u8,
    block_mask: u16,
}

impl FullBlocks {
    #[inline(always)]
    pub fn iter_blocks(self) -> impl Iterator<Item = usize> {
        SetBits(self.block_mask.into())
            .map(move |bit| index_superblock(self.first_block.into(), bit))
    }
}

/// The sample mask of one block.
#[derive(Clone, Copy, Default)]
pub struct BlockCoverage {
    pub block: u8,
    /// 16 bits per sample index.
    pub sample_mask: u64,
}

const _: () = assert!(BLOCKS_PER_TILE <= 1 << u8::BITS);

/// One linked list per bin entry, stored in a single vector, which is cheaper than sorting.
struct LinkedLists<T> {
    /// Each item with the index of the next. Index 0 is the sentinel that ends every list.
    items: Vec<(T, u32)>,
    heads: Vec<u32>,
}

impl<T: Copy> LinkedLists<T> {
    fn new(sentinel: T) -> Self {
        Self { items: vec![(sentinel, 0)], heads: Vec::new() }
    }

    /// Prepares `entry_count` empty lists. All lists must already have been taken.
    #[inline(always)]
    fn reset(&mut self, entry_count: usize) {
        self.items.truncate(1);
        if self.heads.len() < entry_count {
            self.heads.resize(entry_count, 0);
        }
    }

    #[inline(always)]
    fn push(&mut self, entry_index: usize, item: T) {
        let next = std::mem::replace(&mut self.heads[entry_index], self.items.len() as u32);
        self.items.push((item, next));
    }

    #[inline(always)]
    fn take(&mut self, entry_index: usize) -> impl Iterator<Item = T> {
        let (mut cursor, items) = (std::mem::take(&mut self.heads[entry_index]), &self.items);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let (item, next) = *items.get(cursor as usize).filter(|_| cursor != 0)?;
                cursor = next;
                Some(item)
            },
        )
    }
}

/// The visible samples of each bin entry.
pub struct PacketCoverage {
    full_blocks: LinkedLists<FullBlocks>,
    partial_blocks: LinkedLists<BlockCoverage>,
    /// A bitset of the entries with visible samples. All words before `word_index` are 0.
    visible_entries: Vec<u64>,
    word_index: usize,
}

impl PacketCoverage {
    pub fn new() -> Self {
        let full_blocks = LinkedLists::new(FullBlocks { first_block: 0, lane: 0, block_mask: 0 });
        Self {
            full_blocks,
            partial_blocks: LinkedLists::new(BlockCoverage::default()),
            visible_entries: Vec::new(),
            word_index: 0,
        }
    }

    /// Scans one layer of a tile with `entry_count` entries. Each element of `active_blocks` is all
    /// ones to include its block, or 0 to skip it.
    #[inline(always)]
    pub fn scan_layer<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        layer: LayerView<S, N>,
        entry_count: usize,
        active_blocks: &[u32; BLOCKS_PER_TILE],
    ) {
        self.full_blocks.reset(entry_count);
        self.partial_blocks.reset(entry_count);
        self.visible_entries.resize(entry_count.div_ceil(64), 0);
        self.word_index = 0;
        // Superblock order keeps batches spatially compact, which improves light culling.
        for superblock_index in 0..BLOCKS_PER_TILE / LANES {
            let superblocks_per_row = BLOCKS_PER_ROW / SUPERBLOCK_SIZE;
            let first_block = (superblock_index / superblocks_per_row * BLOCKS_PER_ROW
                + superblock_index % superblocks_per_row)
                * SUPERBLOCK_SIZE;
            let mut headers =
                load_four_rows(simd, &layer.block_headers[first_block..], BLOCKS_PER_ROW)
                    & load_four_rows(simd, &active_blocks[first_block..], BLOCKS_PER_ROW);
            let pooled_mask = headers.cast_signed().simd_gt(EMPTY_HEADER.cast_signed());
            for bit in SetBits(pooled_mask.to_bitmask()) {
                let block = index_superblock(first_block, bit);
                if let Some(id) = self.record_sample_block(
                    block,
                    &layer.sample_blocks[layer.block_headers[block] as usize],
                ) {
                    headers = Mask::from_bitmask(simd, 1 << bit)
                        .select(U::splat(simd, FULL_BLOCK_FLAG | id), headers);
                }
            }
            let mut remaining = headers.cast_signed().simd_lt(0).to_bitmask();
            while let Some(bit) = SetBits(remaining).next() {
                let id = headers[bit % LANES] - FULL_BLOCK_FLAG;
                let block_mask = headers.simd_eq(FULL_BLOCK_FLAG | id).to_bitmask();
                remaining &= !block_mask;
                let (entry_index, lane) = (id as usize / LANES, id as u8 % LANES as u8);
                self.full_blocks.push(
                    entry_index,
                    FullBlocks {
                        first_block: first_block as u8,
                        lane,
                        block_mask: block_mask as u16,
                    },
                );
                self.mark_visible(entry_index);
            }
        }
    }

    /// Records each entry's samples in `sample_block`. If one triangle covers them all, returns its
    /// ID instead.
    #[inline(always)]
    fn record_sample_block<S: Simd, const N: usize>(
        &mut self,
        block: usize,
        sample_block: &SampleBlock<S, N>,
    ) -> Option<u32> {
        let ids = &sample_block.ids;
        let (first_id, mut is_uniform, mut remaining) =
            (broadcast_lane(&ids[0], 0), ids[0].simd_ne(INVALID_ID), 0);
        for (sample, ids) in ids.iter().enumerate() {
            is_uniform &= ids.simd_eq(first_id);
            remaining |= ids.simd_ne(INVALID_ID).to_bitmask() << (sample * LANES);
        }
        if is_uniform.all_true() {
            return Some(first_id[0]);
        }
        while let Some(next) = SetBits(remaining).next() {
            let entry_index = ids[next / LANES % N][next % LANES] / LANES as u32;
            let mut sample_mask = 0;
            for (sample, &ids) in ids.iter().enumerate() {
                sample_mask |=
                    (ids >> LANES.ilog2()).simd_eq(entry_index).to_bitmask() << (sample * LANES);
            }
            remaining &= !sample_mask;
            self.partial_blocks
                .push(entry_index as usize, BlockCoverage { block: block as u8, sample_mask });
            self.mark_visible(entry_index as usize);
        }
        None
    }

    #[inline(always)]
    fn mark_visible(&mut self, entry_index: usize) {
        self.visible_entries[entry_index / 64] |= 1 << (entry_index % 64);
    }

    /// Removes the next visible entry, and returns its index, its fully covered blocks and its
    /// partially covered blocks.
    #[inline(always)]
    pub fn pop_entry(
        &mut self,
    ) -> Option<(usize, impl Iterator<Item = FullBlocks>, impl Iterator<Item = BlockCoverage>)>
    {
        while *self.visible_entries.get(self.word_index)? == 0 {
            self.word_index += 1;
        }
        let bits = &mut self.visible_entries[self.word_index];
        let entry_index = self.word_index * 64 + bits.trailing_zeros() as usize;
        *bits &= *bits - 1;
        Some((
            entry_index,
            self.full_blocks.take(entry_index),
            self.partial_blocks.take(entry_index),
        ))
    }
}
