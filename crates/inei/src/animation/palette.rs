//! A global 256-color GIF palette, shared by all frames to prevent flicker.

use color_quant::NeuQuant;
use rayon::prelude::*;

use crate::Picture;

/// Bits per channel in the key of the nearest-color lookup table.
const LOOKUP_BITS: usize = 6;

/// A 4×4 Bayer matrix. Unlike error diffusion, ordered dithering is temporally stable.
const BAYER_MATRIX: [[i16; 4]; 4] = [[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]];

pub(super) struct Palette {
    /// The RGB bytes of each palette entry.
    pub colors: Vec<u8>,
    background: [u8; 4],
    lookup_table: Vec<u8>,
}

impl Palette {
    /// The index reserved for the exact background color.
    const BACKGROUND_INDEX: u8 = 254;
    /// The index reserved for transparent pixels.
    pub const TRANSPARENT_INDEX: u8 = 255;

    /// Builds a palette from `samples`, which must not be empty.
    pub fn new(samples: &[[u8; 4]], background: [u8; 4]) -> Self {
        let foreground = samples.iter().filter(|&&pixel| pixel != background && pixel[3] > 0);
        let mut foreground: Vec<_> =
            foreground.chain([&background]).map(|&[r, g, b, _]| [r, g, b, u8::MAX]).collect();
        // NeuQuant needs several thousand iterations to converge.
        while foreground.len() < 50_000 {
            foreground.extend_from_within(..);
        }
        let quantizer = NeuQuant::new(
            (foreground.len() / 100_000).clamp(1, 30) as i32,
            Self::BACKGROUND_INDEX.into(),
            foreground.as_flattened(),
        );
        let lookup_table = (0..1_usize << (3 * LOOKUP_BITS)).into_par_iter().map(|key| {
            let [r, g, b] = [2, 1, 0].map(|channel| {
                ((key >> (channel * LOOKUP_BITS)) << (8 - LOOKUP_BITS) | 1 << (7 - LOOKUP_BITS))
                    as u8
            });
            quantizer.index_of(&[r, g, b, u8::MAX]) as u8
        });
        let colors = [&quantizer.color_map_rgb(), &background[..3], &background[..3]].concat();
        Self { colors, background, lookup_table: lookup_table.collect() }
    }

    /// Returns the palette index of each pixel.
    pub fn quantize_image(&self, picture: &Picture) -> Vec<u8> {
        let width = picture.size().width() as usize;
        let mut indices = vec![0; picture.pixels().len()];
        let rows = indices.par_chunks_mut(width).zip(picture.pixels().par_chunks(width));
        rows.enumerate().for_each(|(y, (indices, pixels))| {
            for (x, (index, &pixel)) in indices.iter_mut().zip(pixels).enumerate() {
                let dither = BAYER_MATRIX[y % 4][x % 4];
                let is_visible = match pixel[3] {
                    0 => false,
                    u8::MAX => true,
                    alpha if has_opaque_neighbor(picture, x, y) => alpha >= 128,
                    alpha => i16::from(alpha) > 16 * dither + 7,
                };
                *index = if is_visible {
                    self.quantize_pixel(pixel, (dither - 7) / 2)
                } else {
                    Self::TRANSPARENT_INDEX
                };
            }
        });
        indices
    }

    fn quantize_pixel(&self, pixel: [u8; 4], dither_offset: i16) -> u8 {
        let append_channel = |key: usize, &value: &u8| {
            key << LOOKUP_BITS
                | (i16::from(value) + dither_offset).clamp(0, 255) as usize >> (8 - LOOKUP_BITS)
        };
        if pixel == self.background {
            return Self::BACKGROUND_INDEX;
        }
        self.lookup_table[pixel[..3].iter().fold(0, append_channel)]
    }
}

/// Returns whether the pixel at (`x`, `y`) is adjacent to an opaque pixel. GIF has only 1-bit
/// alpha, so soft shadows and glass are dithered; antialiased edges are thresholded, since
/// dithering makes them ragged.
fn has_opaque_neighbor(picture: &Picture, x: usize, y: usize) -> bool {
    let (width, pixels) = (picture.size().width() as usize, picture.pixels());
    let index = y * width + x;
    let neighbors = [
        index.wrapping_sub(width),
        index - x.min(1),
        index + usize::from(x + 1 < width),
        index + width,
    ];
    neighbors.iter().filter_map(|&index| pixels.get(index)).any(|pixel| pixel[3] == u8::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn translucent_area_is_dithered_in_proportion_to_alpha() {
        for (alpha, expected_visible_count) in [(0, 0), (64, 16), (160, 40), (255, 64)] {
            let picture = Picture::from_pixels("8".parse().unwrap(), vec![[0, 0, 0, alpha]; 64]);
            let indices = Palette::new(picture.pixels(), [0; 4]).quantize_image(&picture);
            assert_eq!(
                indices.iter().filter(|&&index| index != Palette::TRANSPARENT_INDEX).count(),
                expected_visible_count
            );
        }
    }
}
