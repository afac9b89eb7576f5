//! Mip chains in a format that filters accurately and cheaply.
//!
//! Filtering must average linear values, but those need more than 8 bits, and decoding sRGB per
//! texel is slow. Each texel therefore stores the square roots of three channels in 10 bits each:
//! one multiplication decodes a channel, and every 8-bit sRGB value round-trips.

mod downsample;
mod level;

use std::{
    fmt,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use glam::Vec3;
use inei_scene::{Channels, ColorSpace, Image};
pub use level::MipLevel;
use rayon::prelude::*;

use self::level::TexelEncoder;
use crate::Cache;

/// How to interpret an image's channel values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureEncoding {
    /// Whether the color channels are sRGB-encoded.
    pub srgb: bool,
    /// Whether alpha is used. If so, colors are premultiplied, so that transparent texels do not
    /// bleed into their neighbors.
    pub alpha: bool,
    /// The minimum alpha that passes the alpha test, if there is one. In levels below the first,
    /// alpha is then the fraction of texels that pass.
    pub alpha_cutoff: Option<u8>,
}

impl TextureEncoding {
    /// Linear data without alpha.
    pub(crate) const DATA: Self = Self { srgb: false, alpha: false, alpha_cutoff: None };

    pub(crate) fn for_color(color_space: ColorSpace) -> Self {
        Self { srgb: color_space == ColorSpace::Linear, ..Self::DATA }
    }
}

/// All mip levels of an image, from full resolution down to 1×1.
pub struct MipChain {
    pub(crate) image: Arc<Image>,
    /// Level 0 takes three quarters of the memory and is rarely sampled unless the camera is close,
    /// so it is built lazily, after enough direct fetches.
    base_level: OnceLock<MipLevel>,
    direct_fetch_count: AtomicUsize,
    reduced_levels: Vec<MipLevel>,
    /// The encoding of the source image.
    pub encoding: TextureEncoding,
}

impl MipChain {
    pub(crate) fn new(image: &Arc<Image>, encoding: TextureEncoding) -> Self {
        let mut chain = Self {
            image: Arc::clone(image),
            base_level: OnceLock::new(),
            direct_fetch_count: AtomicUsize::new(0),
            reduced_levels: Vec::new(),
            encoding,
        };
        let is_even = chain.level_size(0).iter().all(|dimension| dimension.is_multiple_of(2));
        let thresholded = encoding.alpha_cutoff.map(|cutoff| threshold_alpha(image, cutoff));
        let first_reduced_level = match (&thresholded, is_even) {
            (_, true) => Some(MipLevel::from_image_downsampled(
                thresholded.as_ref().unwrap_or(image),
                encoding,
            )),
            (Some(image), false) => MipLevel::from_image(image, encoding).downsample(),
            (None, false) => chain.get_level(0).downsample(),
        };
        chain.reduced_levels =
            std::iter::successors(first_reduced_level, MipLevel::downsample).collect();
        chain
    }

    /// The number of mip levels.
    #[inline]
    pub fn level_count(&self) -> usize {
        self.reduced_levels.len() + 1
    }

    /// The width and height of level `index`, where 0 is the largest.
    #[inline]
    pub fn level_size(&self, index: usize) -> [u32; 2] {
        [self.image.width(), self.image.height()].map(|dimension| (dimension >> index).max(1))
    }

    /// Returns level `index`, building level 0 on first use.
    #[inline]
    pub fn get_level(&self, index: usize) -> &MipLevel {
        match index {
            // Build level 0 outside `get_or_init`: `MipLevel::from_image` uses rayon, and a stolen
            // job that calls `get_level(0)` would deadlock on the `OnceLock`.
            0 => self.base_level.get().unwrap_or_else(|| {
                let level = MipLevel::from_image(&self.image, self.encoding);
                self.base_level.get_or_init(|| level)
            }),
            _ => &self.reduced_levels[index - 1],
        }
    }

    /// Returns level `index`, or `None` if it is not built and `fetch_count` more fetches through
    /// [`fetch_base_quads`](Self::fetch_base_quads) are still cheaper than building it.
    #[inline]
    pub fn get_level_if_amortized(&self, index: usize, fetch_count: usize) -> Option<&MipLevel> {
        let is_built = index > 0 || self.base_level.get().is_some();
        let crosses_threshold = || {
            let previous_count = self.direct_fetch_count.fetch_add(fetch_count, Ordering::Relaxed);
            (previous_count..previous_count + fetch_count).contains(&self.texel_count())
        };
        (is_built || crosses_threshold()).then(|| self.get_level(index))
    }

    fn texel_count(&self) -> usize {
        self.image.width() as usize * self.image.height() as usize
    }

    /// Fetches the 2×2 level 0 texels at each column and row directly from the source image: alpha
    /// texels if `alpha`, otherwise color texels.
    pub fn fetch_base_quads<const N: usize>(
        &self,
        columns: [u32; N],
        rows: [u32; N],
        alpha: bool,
    ) -> [[u32; N]; 4] {
        #[inline(always)]
        fn fetch_quads<const N: usize, const PIXEL_SIZE: usize>(
            image: &Image,
            [columns, rows]: [[u32; N]; 2],
            encode_texel: impl Fn([u8; PIXEL_SIZE]) -> u32,
        ) -> [[u32; N]; 4] {
            let wrap_pair = |coordinate: u32, dimension: u32| {
                let coordinate = coordinate.min(dimension - 1);
                [coordinate, if coordinate + 1 == dimension { 0 } else { coordinate + 1 }]
                    .map(|coordinate| coordinate as usize)
            };
            let (pixels, mut quads) = (image.bytes().as_chunks().0, [[0; N]; 4]);
            for lane in 0..N {
                let (x, y) = (
                    wrap_pair(columns[lane], image.width()),
                    wrap_pair(rows[lane], image.height()),
                );
                for (corner, quads) in quads.iter_mut().enumerate() {
                    quads[lane] = encode_texel(
                        pixels[y[corner / 2] * image.width() as usize + x[corner % 2]],
                    );
                }
            }
            quads
        }
        let (encoder, image, coordinates) =
            (TexelEncoder::for_encoding(self.encoding), &*self.image, [columns, rows]);
        match image.channels() {
            Channels::Rgb => fetch_quads(image, coordinates, |rgb| encoder.encode_opaque(rgb)),
            Channels::Rgba if alpha => {
                fetch_quads(image, coordinates, |[_, _, _, a]| encoder.encode_alpha(a))
            }
            Channels::Rgba if self.encoding.alpha => {
                fetch_quads(image, coordinates, |rgba| encoder.encode_premultiplied(rgba))
            }
            Channels::Rgba => {
                fetch_quads(image, coordinates, |[r, g, b, _]| encoder.encode_opaque([r, g, b]))
            }
        }
    }

    /// The color of the bottom left texel.
    pub(crate) fn get_bottom_left_color(&self) -> Vec3 {
        let [r, g, b, _] = self.image.pixel(0, self.image.height() - 1);
        Vec3::from([r, g, b].map(|byte| {
            TexelEncoder::for_encoding(self.encoding).color_roots[usize::from(byte)].powi(2)
        }))
    }

    /// Whether the levels have an alpha plane.
    #[inline]
    pub fn has_alpha(&self) -> bool {
        self.encoding.alpha && self.image.channels() == Channels::Rgba
    }
}

/// An RGBA `image` with alpha 255 where it is at least `cutoff`, and 0 elsewhere.
fn threshold_alpha(image: &Image, cutoff: u8) -> Image {
    let pixels = image.bytes().as_chunks().0.par_iter().with_min_len(1 << 16);
    let pixels = pixels.map(|&[r, g, b, a]| [r, g, b, if a < cutoff { 0 } else { u8::MAX }]);
    let bytes = pixels.collect::<Vec<_>>().into_flattened();
    Image::new(image.width(), image.height(), Channels::Rgba, bytes)
}

impl fmt::Debug for MipChain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MipChain({:?}, {:?})", self.image, self.encoding)
    }
}

/// The mip chains of a scene's images.
#[derive(Default)]
pub(crate) struct MipCache(Cache<Image, TextureEncoding, Arc<MipChain>>);

impl MipCache {
    pub fn prepare<'a>(&mut self, images: impl Iterator<Item = (&'a Arc<Image>, TextureEncoding)>) {
        self.0.refresh(images, |image, encoding| Arc::new(MipChain::new(image, encoding)));
        // Build level 0 eagerly where earlier frames fetched from it often, since this frame
        // probably will too.
        let needs_base_level = |chain: &&Arc<MipChain>| {
            chain.base_level.get().is_none()
                && chain.direct_fetch_count.load(Ordering::Relaxed) > chain.texel_count() / 64
        };
        let pending_chains: Vec<_> = self.0.values().filter(needs_base_level).collect();
        pending_chains.into_par_iter().for_each(|chain| _ = chain.get_level(0));
    }

    pub fn get(&self, image: &Arc<Image>, encoding: TextureEncoding) -> Arc<MipChain> {
        Arc::clone(self.0.get(image, encoding))
    }
}

#[cfg(test)]
mod tests {
    use inei_scene::encode_srgb;

    use super::*;

    const SRGB: TextureEncoding = TextureEncoding { srgb: true, ..TextureEncoding::DATA };

    fn decode_red(texel: u32) -> f32 {
        ((texel & MipLevel::CHANNEL_MAX) as f32 / MipLevel::CHANNEL_MAX as f32).powi(2)
    }

    fn create_gray_image(width: u32, height: u32, gray_at: impl Fn(u32) -> u8) -> Arc<Image> {
        let bytes = (0..width * height).flat_map(|i| [gray_at(i); 3]).collect();
        Arc::new(Image::new(width, height, Channels::Rgb, bytes))
    }

    #[test]
    fn mip_levels_preserve_every_srgb_value() {
        let chain = MipChain::new(&create_gray_image(512, 2, |i| (i / 2) as u8), SRGB);
        for level in 0..256 {
            for texel in [chain.get_level(0).color[2 * level], chain.get_level(1).color[level]] {
                assert_eq!((encode_srgb(decode_red(texel)) * 255.0).round() as usize, level);
            }
        }
    }

    #[test]
    fn direct_fetches_match_base_level() {
        let image = Arc::new(Image::new(4, 2, Channels::Rgba, (0..32).map(|i| i * 8).collect()));
        for alpha in [false, true] {
            let chain = MipChain::new(&image, TextureEncoding { alpha, ..SRGB });
            let MipLevel { color, alpha: alphas, .. } = chain.get_level(0);
            assert_eq!(
                chain.fetch_base_quads([3], [1], false),
                [8, 9, 13, 14].map(|index| [color[index]])
            );
            assert!(
                !alpha
                    || chain.fetch_base_quads([3], [1], true)
                        == [8, 9, 13, 14].map(|index| [alphas[index]])
            );
        }
    }

    #[test]
    fn last_level_is_linear_mean_for_any_size() {
        for (width, height) in [(8, 8), (6, 130), (7, 5), (1, 9), (106, 3)] {
            let is_white = |i: u32| i.is_multiple_of(3);
            let chain = MipChain::new(
                &create_gray_image(width, height, |i| u8::from(is_white(i)) * 255),
                SRGB,
            );
            let expected = (0..width * height).filter(|&i| is_white(i)).count() as f32
                / (width * height) as f32;
            let actual = decode_red(chain.get_level(chain.level_count() - 1).color[0]);
            assert!(
                (actual - expected).abs() < 0.003,
                "{width}x{height}: expected {expected}, got {actual}"
            );
        }
    }
}
