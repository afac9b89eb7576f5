//! The packed form of the fragments in a batch.

use fearless_simd::prelude::*;

use crate::{
    simd::{F, Lanes, U, lane_columns, lane_rows},
    tiles::{BLOCK_SIZE, BLOCKS_PER_ROW},
};

/// 16 fragments of one packet. From the low bits: triangle lane (4 bits), sample mask (4), pixel
/// column (8) and pixel row within the tile.
#[derive(Clone, Copy)]
pub struct PackedFragments<S: Simd>(pub U<S>);

impl<S: Simd> PackedFragments<S> {
    /// `sample_bits` must already be shifted to bits 4 to 7.
    #[inline(always)]
    pub fn from_block(block: usize, ids: U<S>, sample_bits: U<S>) -> Self {
        let pixel_offsets =
            (lane_columns(ids.simd) << 8 | lane_rows(ids.simd) << 16).cast_unsigned();
        let block_origin =
            ((block % BLOCKS_PER_ROW) << 8 | (block / BLOCKS_PER_ROW) << 16) * BLOCK_SIZE;
        Self((pixel_offsets | block_origin as u32) | (sample_bits | (ids & 15)))
    }

    /// The triangle lanes as `permute` indices, whose higher bits are ignored.
    #[inline(always)]
    pub fn triangle_lanes(self) -> U<S> {
        self.0
    }

    /// The sample masks as `permute` indices, whose higher bits are ignored.
    #[inline(always)]
    pub fn sample_masks(self) -> U<S> {
        self.0 >> 4
    }

    #[inline(always)]
    pub fn pixel_coords(self) -> (Lanes<S>, Lanes<S>) {
        let (x, y) = ((self.0 >> 8) & 255, self.0 >> 16);
        (Lanes(x.cast_signed().to_float::<F<S>>()), Lanes(y.cast_signed().to_float::<F<S>>()))
    }
}
