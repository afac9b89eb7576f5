//! Texel storage for one mip level.

use std::sync::LazyLock;

use inei_scene::{Channels, Image, decode_srgb, encode_srgb};
use rayon::prelude::*;

use super::TextureEncoding;

/// One mip level.
///
/// Rows are stored top to bottom. A padding column and row repeat the first ones, so that the 2×2
/// texels of a bilinear fetch are always adjacent.
pub struct MipLevel {
    /// Width in texels, excluding the padding column.
    pub width: u32,
    /// Height in texels, excluding the padding row.
    pub height: u32,
    /// Packed color texels: red in the low bits, then green and blue.
    pub color: Vec<u32>,
    /// Alpha texels, stored in the red channel's bits. Empty if alpha is unused.
    pub alpha: Vec<u32>,
}

impl MipLevel {
    /// Bits per channel.
    pub const CHANNEL_BITS: u32 = 10;
    /// The channel value that represents 1.0.
    pub const CHANNEL_MAX: u32 = (1 << Self::CHANNEL_BITS) - 1;

    /// The row stride in texels.
    #[inline]
    pub fn stride(&self) -> usize {
        self.width as usize + 1
    }

    /// Converts the texels to RGBA8, without the padding. Colors stay premultiplied by alpha, and
    /// are re-encoded if `encoding` is sRGB.
    pub fn to_rgba8(&self, encoding: TextureEncoding) -> Vec<[u8; 4]> {
        static BYTE_TABLES: LazyLock<[[u8; 1 << MipLevel::CHANNEL_BITS]; 2]> =
            LazyLock::new(|| {
                let decode = |code: usize| (code as f32 / MipLevel::CHANNEL_MAX as f32).powi(2);
                let build_table = |transfer_function: fn(f32) -> f32| {
                    std::array::from_fn(|code| {
                        (transfer_function(decode(code)) * 255.0).round() as u8
                    })
                };
                [build_table(|value| value), build_table(encode_srgb)]
            });
        let (linear_table, color_table) =
            (&BYTE_TABLES[0], &BYTE_TABLES[usize::from(encoding.srgb)]);
        let extract_channel = |texel: u32, channel: u32| {
            (texel >> (channel * Self::CHANNEL_BITS) & Self::CHANNEL_MAX) as usize
        };
        let mut bytes = Vec::with_capacity(self.width as usize * self.height as usize);
        for start in (0..self.height as usize).map(|row| row * self.stride()) {
            bytes.extend((start..start + self.width as usize).map(|index| {
                let [r, g, b] =
                    [0, 1, 2].map(|c| color_table[extract_channel(self.color[index], c)]);
                [
                    r,
                    g,
                    b,
                    self.alpha
                        .get(index)
                        .map_or(u8::MAX, |&alpha| linear_table[extract_channel(alpha, 0)]),
                ]
            }));
        }
        bytes
    }

    /// Converts an image at full resolution.
    pub(super) fn from_image(image: &Image, encoding: TextureEncoding) -> Self {
        fn convert_row<const N: usize>(
            row: &[u8],
            texels: &mut [u32],
            encode_texel: impl Fn([u8; N]) -> u32,
        ) {
            texels
                .iter_mut()
                .zip(row.as_chunks().0)
                .for_each(|(out, &pixel)| *out = encode_texel(pixel));
        }
        let (encoder, row_size) = (
            TexelEncoder::for_encoding(encoding),
            image.width() as usize * image.channels() as usize,
        );
        let has_alpha = encoding.alpha && image.channels() == Channels::Rgba;
        Self::from_row_fn([image.width(), image.height()], has_alpha, |y, color, alpha| {
            let row = &image.bytes()[y * row_size..][..row_size];
            match image.channels() {
                Channels::Rgb => convert_row(row, color, |rgb| encoder.encode_opaque(rgb)),
                Channels::Rgba if has_alpha => {
                    convert_row(row, color, |rgba| encoder.encode_premultiplied(rgba))
                }
                Channels::Rgba => {
                    convert_row(row, color, |[r, g, b, _]| encoder.encode_opaque([r, g, b]))
                }
            }
            convert_row(row, alpha, |[_, _, _, a]| encoder.encode_alpha(a));
        })
    }

    /// Builds a level by calling `fill_row` with each row's index, color texels and alpha texels.
    pub(super) fn from_row_fn(
        [width, height]: [u32; 2],
        has_alpha: bool,
        fill_row: impl Fn(usize, &mut [u32], &mut [u32]) + Sync,
    ) -> Self {
        const MIN_ROWS_PER_TASK: usize = 32;
        let (stride, row_count) = (width as usize + 1, height as usize);
        let allocate_plane =
            |is_required| vec![0; if is_required { stride * (row_count + 1) } else { 0 }];
        let mut level =
            Self { width, height, color: allocate_plane(true), alpha: allocate_plane(has_alpha) };
        let mut alphas = level.alpha.chunks_mut(stride);
        let colors = level.color.chunks_mut(stride).take(row_count);
        let rows: Vec<_> = colors.map(|color| (color, alphas.next().unwrap_or_default())).collect();
        rows.into_par_iter().enumerate().with_min_len(MIN_ROWS_PER_TASK).for_each(
            |(y, (color, alpha))| {
                let alpha_width = alpha.len().saturating_sub(1);
                fill_row(y, &mut color[..stride - 1], &mut alpha[..alpha_width]);
            },
        );
        for plane in [&mut level.color, &mut level.alpha].into_iter().filter(|p| !p.is_empty()) {
            plane.chunks_mut(stride).for_each(|row| row[stride - 1] = row[0]);
            plane.copy_within(..stride, stride * row_count);
        }
        level
    }
}

/// Lookup tables that convert image bytes to texels.
pub(super) struct TexelEncoder {
    /// The square root of each normalized byte. `color_roots` applies sRGB decoding first, if
    /// needed.
    linear_roots: [f32; 256],
    pub color_roots: [f32; 256],
    quantized_roots: [u32; 256],
}

impl TexelEncoder {
    pub fn for_encoding(encoding: TextureEncoding) -> &'static Self {
        static ENCODERS: LazyLock<[TexelEncoder; 2]> = LazyLock::new(|| {
            let linear_roots: [f32; 256] = std::array::from_fn(|byte| (byte as f32 / 255.0).sqrt());
            let decoded = linear_roots.map(|root| decode_srgb(root * root).sqrt());
            [linear_roots, decoded].map(|color_roots| TexelEncoder {
                linear_roots,
                color_roots,
                quantized_roots: color_roots.map(quantize),
            })
        });
        &ENCODERS[usize::from(encoding.srgb)]
    }

    #[inline]
    pub fn encode_opaque(&self, [r, g, b]: [u8; 3]) -> u32 {
        pack_channels([
            self.quantized_roots[usize::from(r)],
            self.quantized_roots[usize::from(g)],
            self.quantized_roots[usize::from(b)],
        ])
    }

    /// Encodes the color premultiplied by alpha.
    #[inline]
    pub fn encode_premultiplied(&self, [r, g, b, a]: [u8; 4]) -> u32 {
        if a == u8::MAX {
            return self.encode_opaque([r, g, b]);
        }
        let premultiply = |byte: u8| {
            quantize(self.color_roots[usize::from(byte)] * self.linear_roots[usize::from(a)])
        };
        if a == 0 { 0 } else { pack_channels([premultiply(r), premultiply(g), premultiply(b)]) }
    }

    #[inline]
    pub fn encode_alpha(&self, alpha: u8) -> u32 {
        quantize(self.linear_roots[usize::from(alpha)])
    }
}

/// Rounds `root × CHANNEL_MAX` by adding 2²³, which vectorizes, unlike a saturating cast.
#[inline(always)]
pub(super) fn quantize(root: f32) -> u32 {
    (root * MipLevel::CHANNEL_MAX as f32 + 8_388_608.0).to_bits() & MipLevel::CHANNEL_MAX
}

#[inline(always)]
pub(super) fn pack_channels([r, g, b]: [u32; 3]) -> u32 {
    r | g << MipLevel::CHANNEL_BITS | b << (2 * MipLevel::CHANNEL_BITS)
}
