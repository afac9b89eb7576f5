//! Color accumulation and multisample resolve for one tile.
//!
//! A block covered by one opaque triangle is encoded immediately, as is every fragment of a
//! single-sample tile without transparency. Other fragments are accumulated first.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::Vec4;
use inei_prepare::PreparedFrame;
use inei_shading::{V3, composite_pixel, encode_color};

use super::{
    batch::{FragmentBatch, column},
    coverage::BlockCoverage,
};
use crate::{
    raster::{full_sample_mask, pack_masks, unpack_masks},
    simd::{F, LANES, Lanes, Mask, SetBits, U, expand},
    tiles::{BLOCKS_PER_TILE, Tile},
};

pub struct TileColorBuffer<S: Simd> {
    /// RGBA8 pixels with red in the low byte, initialized to the background.
    pixels: [U<S>; BLOCKS_PER_TILE],
    /// Weighted sums of RGBA with premultiplied alpha.
    accumulators: Vec<[F<S>; 4]>,
    /// One bit for each block whose accumulators are in use.
    accumulated_mask: [u64; BLOCKS_PER_TILE / 64],
    /// The remaining weight of each sample in its pixel. Empty if the tile has no transparency.
    transmittance: Vec<F<S>>,
    /// All ones for each block that is not yet fully opaque, and 0 for the others.
    pub active_blocks: [u32; BLOCKS_PER_TILE],
    sample_count: usize,
    /// Whether the current fragments are transparent, and attenuate those behind them.
    pub is_transparent_layer: bool,
    background_color: Vec4,
    is_linear: bool,
    /// The encoded pixel for uncovered areas.
    pub background_pixel: [u8; 4],
}

impl<S: Simd> TileColorBuffer<S> {
    #[simd]
    pub fn new(simd: S, frame: &PreparedFrame, sample_count: usize) -> Self {
        let transparent = [F::splat(simd, 0.0); 4];
        let background_pixel =
            composite_over_background(transparent, frame.background, frame.is_linear);
        Self {
            pixels: [background_pixel; BLOCKS_PER_TILE],
            accumulators: Vec::new(),
            accumulated_mask: [0; _],
            transmittance: Vec::new(),
            active_blocks: [u32::MAX; BLOCKS_PER_TILE],
            sample_count,
            is_transparent_layer: false,
            background_color: frame.background,
            is_linear: frame.is_linear,
            background_pixel: background_pixel[0].to_le_bytes(),
        }
    }

    #[simd]
    pub fn begin_tile(&mut self, simd: S, has_transparency: bool) {
        if self.accumulators.is_empty() && (has_transparency || self.sample_count > 1) {
            self.accumulators = vec![[F::splat(simd, 0.0); 4]; BLOCKS_PER_TILE];
        }
        if !self.transmittance.is_empty() {
            self.transmittance.clear();
            self.active_blocks = [u32::MAX; BLOCKS_PER_TILE];
        }
        if has_transparency {
            self.transmittance.resize(
                BLOCKS_PER_TILE * self.sample_count,
                F::splat(simd, 1.0 / self.sample_count as f32),
            );
        }
    }

    /// The mask of samples in `block` with nonzero transmittance.
    #[inline(always)]
    pub fn get_active_samples<const N: usize>(&self, block: usize) -> u64 {
        let Some(transmittance) = self.transmittance.as_chunks::<N>().0.get(block) else {
            return u64::MAX;
        };
        let mut active = [Mask::splat(transmittance[0].simd, true); N];
        for (active, sample_transmittance) in active.iter_mut().zip(transmittance) {
            *active = sample_transmittance.simd_gt(0.0);
        }
        pack_masks(&active)
    }

    /// Accumulates a batch whose final colors have been computed.
    #[simd]
    #[inline(never)]
    pub fn add_batch(&mut self, simd: S, batch: &mut FragmentBatch<S>) {
        match self.sample_count {
            1 if self.transmittance.is_empty() => self.set_pixels(simd, batch),
            1 => self.add_samples::<1>(simd, batch),
            _ => self.add_samples::<4>(simd, batch),
        }
    }

    /// With one sample and no transparency, each fragment replaces its pixel.
    #[inline(always)]
    fn set_pixels(&mut self, simd: S, batch: &mut FragmentBatch<S>) {
        for vector_index in batch.vector_range() {
            let pixels = encode_opaque(batch.load3(column::COLOR, vector_index), self.is_linear);
            if batch.is_block_layout {
                let BlockCoverage { block, sample_mask } = batch.coverages[vector_index];
                let old = &mut self.pixels[usize::from(block)];
                *old = Mask::from_bitmask(simd, sample_mask).select(pixels, *old);
            } else {
                batch.store(column::COLOR, vector_index * LANES, Lanes(pixels.bitcast()));
            }
        }
        let mut start = 0;
        for &BlockCoverage { block, sample_mask } in batch.packed_coverages() {
            let ([new], old) = (
                expand(simd, [batch.get_values(column::COLOR, start)], sample_mask),
                &mut self.pixels[usize::from(block)],
            );
            *old = Mask::from_bitmask(simd, sample_mask).select(new.bitcast(), *old);
            start += sample_mask.count_ones() as usize;
        }
    }

    #[inline(always)]
    fn add_samples<const N: usize>(&mut self, simd: S, batch: &FragmentBatch<S>) {
        for vector_index in batch.active_vectors().filter(|_| batch.is_block_layout) {
            let (coverage, color) =
                (batch.coverages[vector_index], batch.load3(column::COLOR, vector_index));
            let block = usize::from(coverage.block);
            let is_accumulated = self.accumulated_mask[block / 64] >> (block % 64) & 1 != 0;
            if coverage.sample_mask == full_sample_mask(N)
                && !self.is_transparent_layer
                && !is_accumulated
            {
                self.pixels[block] = encode_opaque(color, self.is_linear);
            } else {
                let alpha = batch.load(column::COLOR + 3, vector_index);
                self.accumulate::<N>(simd, coverage, [color.x.0, color.y.0, color.z.0, alpha.0]);
            }
        }
        let mut start = 0;
        for &coverage in batch.packed_coverages() {
            let halves = coverage.sample_mask | coverage.sample_mask >> (2 * LANES);
            let pixel_mask = (halves | halves >> LANES) & full_sample_mask(1);
            let (red, green) = (
                batch.get_values(column::COLOR, start),
                batch.get_values(column::COLOR + 1, start),
            );
            let (blue, alpha) = (
                batch.get_values(column::COLOR + 2, start),
                batch.get_values(column::COLOR + 3, start),
            );
            self.accumulate::<N>(
                simd,
                coverage,
                expand(simd, [red, green, blue, alpha], pixel_mask),
            );
            start += pixel_mask.count_ones() as usize;
        }
    }

    #[inline(always)]
    fn accumulate<const N: usize>(
        &mut self,
        simd: S,
        coverage: BlockCoverage,
        [red, green, blue, alpha]: [F<S>; 4],
    ) {
        let (block, masks) =
            (usize::from(coverage.block), unpack_masks::<S, N>(simd, coverage.sample_mask));
        let mut weight = F::splat(simd, 0.0);
        match self.transmittance.as_chunks_mut::<N>().0.get_mut(block) {
            Some(transmittance) => {
                for (sample_transmittance, mask) in transmittance.iter_mut().zip(&masks) {
                    let contribution =
                        mask.select(*sample_transmittance * alpha, F::splat(simd, 0.0));
                    (weight, *sample_transmittance) =
                        (weight + contribution, *sample_transmittance - contribution);
                }
            }
            None => {
                for mask in &masks {
                    weight = mask.select(weight + 1.0 / N as f32, weight);
                }
            }
        }
        let accumulators = &mut self.accumulators[block];
        *accumulators = [
            red.mul_add(weight, accumulators[0]),
            green.mul_add(weight, accumulators[1]),
            blue.mul_add(weight, accumulators[2]),
            weight + accumulators[3],
        ];
        self.accumulated_mask[block / 64] |= 1 << (block % 64);
        if self.is_transparent_layer {
            self.active_blocks[block] =
                if accumulators[3].simd_lt(0.999_999).any_true() { u32::MAX } else { 0 };
        }
    }

    /// Resolves the accumulated colors into `tile`, and clears the buffer.
    #[simd]
    #[inline(never)]
    pub fn resolve(&mut self, simd: S, tile: &mut Tile<[u8; 4]>) {
        for (word_index, accumulated_mask) in self.accumulated_mask.iter_mut().enumerate() {
            for bit in SetBits(std::mem::take(accumulated_mask)) {
                let block = (word_index * 64 + bit) % BLOCKS_PER_TILE;
                let accumulators =
                    std::mem::replace(&mut self.accumulators[block], [F::splat(simd, 0.0); 4]);
                self.pixels[block] =
                    composite_over_background(accumulators, self.background_color, self.is_linear);
            }
        }
        tile.store(&self.pixels);
        self.pixels.fill(U::splat(simd, u32::from_le_bytes(self.background_pixel)));
    }
}

#[inline(always)]
fn composite_over_background<S: Simd>(
    accumulators: [F<S>; 4],
    background_color: Vec4,
    is_linear: bool,
) -> U<S> {
    let ([red, green, blue, alpha_sum], simd) = (accumulators, accumulators[0].simd);
    let foreground = V3::new(Lanes(red), Lanes(green), Lanes(blue));
    let background =
        (Lanes::splat3(simd, background_color.truncate()), Lanes::splat(simd, background_color.w));
    let (color, alpha) = composite_pixel(
        (foreground, Lanes(alpha_sum)),
        background,
        background_color.w == 1.0,
        is_linear,
    );
    pack_rgba8(color, alpha)
}

#[inline(always)]
fn encode_opaque<S: Simd>(color: V3<Lanes<S>>, is_linear: bool) -> U<S> {
    pack_rgba8(encode_color(color, is_linear), Lanes::splat(color.x.0.simd, 1.0))
}

#[inline(always)]
fn pack_rgba8<S: Simd>(V3 { x, y, z }: V3<Lanes<S>>, alpha: Lanes<S>) -> U<S> {
    // Adding 2²³ leaves the nearest integer in the low byte, and zeros in the next.
    const ROUNDING_BIAS: f32 = 8_388_608.0;
    let mut pixels = x.0.mul_add(255.0, ROUNDING_BIAS).bitcast::<U<S>>() & 255;
    for (shift, channel) in [(8, y), (16, z), (24, alpha)] {
        pixels |= channel.0.mul_add(255.0, ROUNDING_BIAS).bitcast::<U<S>>() << shift;
    }
    pixels
}
