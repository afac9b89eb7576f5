//! Derives opacity masks, roughness maps and normal maps from source images.

use std::{io, sync::atomic::AtomicU64};

use glam::Vec3;
use inei_scene::{Channels, Image, decode_srgb};

use super::{ImageChannel, ImageUsage, decode::allocate_pixels};

/// The height difference between black and white in a height map, as a fraction of the image width.
/// MTL does not specify it; this value shows mortar joints without amplifying noise.
const BUMP_DEPTH: f32 = 1.0 / 128.0;

/// Converts `image` for `usage`. Returns `None` if no conversion is needed.
pub(super) fn derive_for_usage(
    image: &Image,
    usage: ImageUsage,
    decoded_bytes: &AtomicU64,
) -> io::Result<Option<Image>> {
    let has_alpha = image.channels() == Channels::Rgba;
    match usage {
        ImageUsage::Unmodified | ImageUsage::Mmd | ImageUsage::Linear => Ok(None),
        ImageUsage::Mask(None | Some(ImageChannel::Alpha)) if has_alpha => Ok(None),
        ImageUsage::Mask(channel) => {
            let channel =
                channel.filter(|&c| c != ImageChannel::Alpha).unwrap_or(ImageChannel::Luma);
            generate_image(image, Channels::Rgba, decoded_bytes, |x, y| {
                [255, 255, 255, get_channel_value(image, x, y, channel)]
            })
        }
        ImageUsage::Glossiness => generate_image(image, Channels::Rgba, decoded_bytes, |x, y| {
            [255, 255 - get_channel_value(image, x, y, ImageChannel::Alpha), 255, 255]
        }),
        ImageUsage::AlphaOnly => generate_image(image, Channels::Rgba, decoded_bytes, |x, y| {
            [255, 255, 255, get_channel_value(image, x, y, ImageChannel::Alpha)]
        }),
        ImageUsage::Bump(_) if is_normal_map(image) => Ok(None),
        ImageUsage::Bump(channel) => {
            let channel = channel.unwrap_or(ImageChannel::Luma);
            generate_image(image, Channels::Rgb, decoded_bytes, |x, y| {
                compute_normal(image, x, y, channel)
            })
        }
    }
}

/// Restores the linear values of a floating-point image, which decoding encoded as sRGB.
pub(super) fn linearize(image: &Image, used: &AtomicU64) -> io::Result<Option<Image>> {
    let table: [u8; 256] =
        std::array::from_fn(|level| (decode_srgb(level as f32 / 255.0) * 255.0 + 0.5) as u8);
    let mut bytes = allocate_pixels(image.bytes().len() as u64, used)?;
    bytes.copy_from_slice(image.bytes());
    for pixel in bytes.chunks_exact_mut(image.channels() as usize) {
        pixel[..3].iter_mut().for_each(|level| *level = table[usize::from(*level)]);
    }
    Ok(Some(Image::new(image.width(), image.height(), image.channels(), bytes)))
}

/// Creates an image the size of `size_reference` by evaluating `compute_pixel(x, y)`.
fn generate_image<const N: usize>(
    size_reference: &Image,
    channels: Channels,
    decoded_bytes: &AtomicU64,
    compute_pixel: impl Fn(u32, u32) -> [u8; N],
) -> io::Result<Option<Image>> {
    let (width, height) = (size_reference.width(), size_reference.height());
    let mut bytes =
        allocate_pixels(u64::from(width) * u64::from(height) * N as u64, decoded_bytes)?;
    for (y, row) in (0..).zip(bytes.as_chunks_mut().0.chunks_exact_mut(width as usize)) {
        (0..).zip(row).for_each(|(x, pixel)| *pixel = compute_pixel(x, y));
    }
    Ok(Some(Image::new(width, height, channels, bytes)))
}

#[inline]
pub(super) fn get_channel_value(image: &Image, x: u32, y: u32, channel: ImageChannel) -> u8 {
    let start = (y as usize * image.width() as usize + x as usize) * image.channels() as usize;
    let pixel = &image.bytes()[start..][..image.channels() as usize];
    match channel {
        ImageChannel::Luma => {
            // Rec. 709 luma, with weights in units of 1/256.
            let [r, g, b] = [pixel[0], pixel[1], pixel[2]].map(u32::from);
            ((54 * r + 183 * g + 19 * b) >> 8) as u8
        }
        single => pixel.get(single as usize).copied().unwrap_or(u8::MAX),
    }
}

/// Computes an encoded tangent-space normal from a height map by central differences, with repeat
/// wrapping.
#[inline]
fn compute_normal(image: &Image, x: u32, y: u32, channel: ImageChannel) -> [u8; 3] {
    let (width, height) = (image.width(), image.height());
    let get_neighbors =
        |i: u32, n: u32| (i.checked_sub(1).unwrap_or(n - 1), if i + 1 < n { i + 1 } else { 0 });
    let ((left, right), (above, below)) = (get_neighbors(x, width), get_neighbors(y, height));
    let get_height =
        |x, y| f32::from(get_channel_value(image, x, y, channel)) * (BUMP_DEPTH / 255.0 / 2.0);
    let slope_u = (get_height(right, y) - get_height(left, y)) * width as f32;
    let slope_v = (get_height(x, above) - get_height(x, below)) * height as f32;
    let encoded = Vec3::new(-slope_u, -slope_v, 1.0).normalize() * 127.5 + 128.0;
    [encoded.x as u8, encoded.y as u8, encoded.z as u8]
}

/// Whether over 1/8 of a 16×16 grid of samples decode to unit vectors near +Z. The threshold is low
/// because a baked map may be black between UV islands.
fn is_normal_map(image: &Image) -> bool {
    const GRID_SIZE: u64 = 16;
    let to_coordinate = |cell_index: u64, size: u32| {
        ((2 * cell_index + 1) * u64::from(size) / (2 * GRID_SIZE)) as u32
    };
    let normals = (0..GRID_SIZE * GRID_SIZE).filter(|i| {
        let [r, g, b, _] = image.pixel(
            to_coordinate(i % GRID_SIZE, image.width()),
            to_coordinate(i / GRID_SIZE, image.height()),
        );
        let vector = Vec3::new(r.into(), g.into(), b.into()) / 127.5 - 1.0;
        vector.z > vector.x.abs().max(vector.y.abs()) + 0.1
            && (0.8..1.25).contains(&vector.length())
    });
    normals.count() as u64 * 8 > GRID_SIZE * GRID_SIZE
}
