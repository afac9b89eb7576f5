//! Box filters that generate the next mip level.

use fearless_simd::{dispatch, f32x16, prelude::*, u8x16, u32x16};
use fearless_simd_macros::simd;
use inei_scene::{Channels, Image};

use super::{
    MipLevel, TextureEncoding,
    level::{pack_channels, quantize},
};

/// Texels produced per SIMD iteration.
const LANES: usize = 16;

impl MipLevel {
    /// Builds level 1 directly from an image with even dimensions, so that level 0 need not be
    /// stored.
    pub(super) fn from_image_downsampled(image: &Image, encoding: TextureEncoding) -> Self {
        let has_alpha = encoding.alpha && image.channels() == Channels::Rgba;
        let row_size = image.width() as usize * image.channels() as usize;
        let simd_level = fearless_simd::Level::new();
        Self::from_row_fn([image.width() / 2, image.height() / 2], has_alpha, |y, color, alpha| {
            let rows = [0, 1].map(|row| &image.bytes()[(2 * y + row) * row_size..][..row_size]);
            dispatch!(simd_level, simd => downsample_pixels(simd, rows, image.channels(), encoding.srgb, color, alpha));
        })
    }

    /// Returns the next mip level, or `None` for a 1×1 level. Along an odd dimension, the filter
    /// has three taps.
    pub(super) fn downsample(&self) -> Option<Self> {
        let size = [self.width, self.height].map(|side| (side / 2).max(1));
        let is_even = self.width.is_multiple_of(2) && self.height.is_multiple_of(2);
        let tap_count = if is_even { 0 } else { size[0] as usize };
        let columns: Vec<_> = (0..tap_count).map(|x| compute_taps(x, self.width)).collect();
        let simd_level = fearless_simd::Level::new();
        let downsample_row = |plane: &[u32], y: usize, texels: &mut [u32]| {
            let row = |y: usize| &plane[y * self.stride()..][..self.stride()];
            if is_even {
                return dispatch!(simd_level, simd => downsample_texels(simd, [row(2 * y), row(2 * y + 1)], texels));
            }
            let (rows, row_weights) = compute_taps(y, self.height);
            let rows = rows.map(row);
            for (texel, (columns, column_weights)) in texels.iter_mut().zip(&columns) {
                let texels: [u32; 9] = std::array::from_fn(|i| rows[i / 3][columns[i % 3]]);
                *texel = average_texels(
                    texels,
                    std::array::from_fn(|i| row_weights[i / 3] * column_weights[i % 3]),
                );
            }
        };
        (self.width > 1 || self.height > 1).then(|| {
            Self::from_row_fn(size, !self.alpha.is_empty(), |y, color, alpha| {
                downsample_row(&self.color, y, color);
                if !alpha.is_empty() {
                    downsample_row(&self.alpha, y, alpha);
                }
            })
        })
    }
}

#[simd]
fn downsample_texels<S: Simd>(_: S, [top, bottom]: [&[u32]; 2], texels: &mut [u32]) {
    let pairs = top.as_chunks::<2>().0.iter().zip(bottom.as_chunks::<2>().0);
    for (texel, (&[a, b], &[c, d])) in texels.iter_mut().zip(pairs) {
        *texel = average_texels([a, b, c, d], [0.25; 4]);
    }
}

#[simd]
fn downsample_pixels<S: Simd>(
    simd: S,
    rows: [&[u8]; 2],
    channels: Channels,
    srgb: bool,
    color: &mut [u32],
    alpha: &mut [u32],
) {
    // Touch every cache line first, so that the misses overlap.
    std::hint::black_box(
        rows.map(|row| row.iter().step_by(64).fold(0, |checksum, byte| checksum | byte)),
    );
    let mut alphas = alpha.chunks_mut(LANES);
    for (chunk_index, color) in color.chunks_mut(LANES).enumerate() {
        let alpha = alphas.next();
        let mut sums = [f32x16::splat(simd, 0.0); 4];
        for row in rows {
            for pixels in load_deinterleaved_pixels(
                simd,
                &row[chunk_index * 2 * LANES * channels as usize..],
                channels,
            ) {
                let opacity = if alpha.is_some() { pixels >> 24 } else { u32x16::splat(simd, 255) };
                let weight = opacity.cast_signed().to_float::<f32x16<S>>() * (0.25 / 255.0);
                for (channel, sum) in (0..3).zip(&mut sums) {
                    let byte = (pixels >> (8 * channel) & 255).cast_signed().to_float();
                    *sum = if srgb { decode_srgb_bytes(byte) } else { byte * (1.0 / 255.0) }
                        .mul_add(weight, *sum);
                }
                sums[3] += weight;
            }
        }
        let (mut colors, mut opacities) = ([0; LANES], [0; LANES]);
        let [red, green, blue, opacity] = sums;
        let (red, green, blue) = (red.sqrt(), green.sqrt(), blue.sqrt());
        for (lane, texel) in colors.iter_mut().enumerate() {
            *texel =
                pack_channels([quantize(red[lane]), quantize(green[lane]), quantize(blue[lane])]);
        }
        store_texels(color, colors);
        if let Some(alpha) = alpha {
            for (texel, &root) in opacities.iter_mut().zip(opacity.sqrt().as_slice()) {
                *texel = quantize(root);
            }
            store_texels(alpha, opacities);
        }
    }
}

#[inline(always)]
fn store_texels(chunk: &mut [u32], texels: [u32; LANES]) {
    match chunk.first_chunk_mut() {
        Some(full_chunk) => *full_chunk = texels,
        None => chunk.iter_mut().zip(texels).for_each(|(slot, texel)| *slot = texel),
    }
}

/// Loads the first 32 pixels of `row` as `u32`s with red in the low byte, split into even and odd
/// pixels.
#[inline(always)]
fn load_deinterleaved_pixels<S: Simd>(simd: S, row: &[u8], channels: Channels) -> [u32x16<S>; 2] {
    let mut padded;
    let bytes = match row.first_chunk::<{ 8 * LANES }>() {
        Some(bytes) => bytes,
        None => {
            padded = [0; _];
            padded[..row.len()].copy_from_slice(row);
            &padded
        }
    };
    let mut pixel_quads = [u8x16::splat(simd, 0); 8];
    if channels == Channels::Rgb {
        let rgb_to_rgbx =
            u8x16::simd_from(simd, [0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11]);
        for (quad_index, quad) in pixel_quads.iter_mut().enumerate() {
            *quad =
                u8x16::from_slice(simd, &bytes[12 * quad_index..][..16]).swizzle_dyn(rgb_to_rgbx);
        }
    } else {
        for (quad, bytes) in pixel_quads.iter_mut().zip(bytes.as_chunks::<16>().0) {
            *quad = u8x16::load_array_ref(simd, bytes);
        }
    }
    let [a, b, c, d, e, f, g, h] = pixel_quads;
    let first: u32x16<S> = a.combine(b).combine(c.combine(d)).bitcast();
    first.deinterleave(e.combine(f).combine(g.combine(h)).bitcast::<u32x16<S>>()).into()
}

/// Decodes sRGB bytes with a polynomial, to within 0.1/255. A lookup table would not vectorize.
#[inline(always)]
fn decode_srgb_bytes<S: Simd>(byte: f32x16<S>) -> f32x16<S> {
    let (x, mut curve) = (byte * (1.0 / 255.0), f32x16::splat(byte.simd, -0.116_733));
    for coefficient in [0.527_292_5, 0.559_897_5, 0.028_501_73, 0.001_041] {
        curve = curve.mul_add(x, coefficient);
    }
    x.simd_lt(0.04).select(x * (1.0 / 12.92), curve)
}

/// The source texel indices and weights for texel `index` of the next level, along an axis of
/// `source_size` texels.
fn compute_taps(index: usize, source_size: u32) -> ([usize; 3], [f32; 3]) {
    let (i, half_size, full_size) = (index as f32, (source_size / 2) as f32, source_size as f32);
    match source_size {
        1 => ([0; 3], [1.0, 0.0, 0.0]),
        _ if source_size.is_multiple_of(2) => ([2 * index, 2 * index + 1, 0], [0.5, 0.5, 0.0]),
        _ => (
            [0, 1, 2].map(|k| 2 * index + k),
            [half_size - i, half_size, i + 1.0].map(|w| w / full_size),
        ),
    }
}

#[inline(always)]
fn average_texels<const N: usize>(texels: [u32; N], weights: [f32; N]) -> u32 {
    let mut roots = [0; 3];
    for (channel, mean) in (0..).zip(&mut roots) {
        let mut sum = 0.0;
        for (texel, weight) in texels.into_iter().zip(weights) {
            let root =
                (texel >> (channel * MipLevel::CHANNEL_BITS) & MipLevel::CHANNEL_MAX) as i32 as f32;
            sum += root * root * weight;
        }
        *mean = quantize(sum.sqrt() * (1.0 / MipLevel::CHANNEL_MAX as f32));
    }
    pack_channels(roots)
}
