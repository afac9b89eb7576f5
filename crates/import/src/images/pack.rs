//! Packs separate roughness and metallic maps into the one texture that the renderer samples.

use std::{io, sync::Arc};

use inei_scene::{Channels, Image};

use super::{ImageCache, ImageChannel, decode::allocate_pixels, derive::get_channel_value};

/// One channel of an image, and a lookup table that remaps its values.
pub(crate) struct ChannelSource {
    pub image: Arc<Image>,
    pub channel: ImageChannel,
    pub lookup_table: [u8; 256],
}

impl ImageCache {
    /// An image with `roughness` in green and `metallic` in blue, either of which defaults to 1.
    /// The smaller source is magnified by nearest-neighbor sampling.
    pub fn pack_metallic_roughness(
        &self,
        roughness: Option<&ChannelSource>,
        metallic: Option<&ChannelSource>,
    ) -> io::Result<Image> {
        let sources = [roughness, metallic];
        let [width, height] = [Image::width, Image::height].map(|get_size| {
            sources.iter().flatten().map(|source| get_size(&source.image)).max().unwrap_or(1)
        });
        let mut bytes =
            allocate_pixels(3 * u64::from(width) * u64::from(height), &self.decoded_bytes)?;
        let rescale = |index: u32, from: u32, to: u32| match from == to {
            true => index,
            false => (u64::from(index) * u64::from(to) / u64::from(from)) as u32,
        };
        for (y, row) in (0..).zip(bytes.as_chunks_mut().0.chunks_exact_mut(width as usize)) {
            for (x, pixel) in (0..).zip(row) {
                let [green, blue] = sources.map(|source| {
                    source.map_or(u8::MAX, |ChannelSource { image, channel, lookup_table }| {
                        let x = rescale(x, width, image.width());
                        let y = rescale(y, height, image.height());
                        lookup_table[usize::from(get_channel_value(image, x, y, *channel))]
                    })
                });
                *pixel = [u8::MAX, green, blue];
            }
        }
        Ok(Image::new(width, height, Channels::Rgb, bytes))
    }
}
