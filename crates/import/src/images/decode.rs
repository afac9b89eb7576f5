//! Decodes image files to 8-bit RGB or RGBA.

use std::{
    io,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use image::{ColorType, ImageError, ImageFormat};
use inei_scene::{Channels, Image, encode_srgb};

use super::{DecodedImage, ImageLoadError, ImageResult, header::Header};
use crate::{Source, codecs, limits};

impl From<io::Error> for ImageLoadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::FileTooLarge | io::ErrorKind::OutOfMemory => {
                Self::TooLarge(error.to_string())
            }
            _ => Self::Unreadable(error.to_string()),
        }
    }
}

impl From<ImageError> for ImageLoadError {
    fn from(error: ImageError) -> Self {
        let cause = error.to_string().trim().to_owned();
        // The BMP decoder has its own size limit, which only the message distinguishes from
        // corruption.
        if matches!(error, ImageError::Limits(_)) || cause.contains("Image too large") {
            Self::TooLarge(cause)
        } else {
            Self::Unreadable(cause)
        }
    }
}

/// Allocates `bytes` for pixels, and adds them to `decoded_bytes`, which `DECODED_BYTES` limits.
pub(super) fn allocate_pixels(bytes: u64, decoded_bytes: &AtomicU64) -> io::Result<Vec<u8>> {
    check_total_bytes(decoded_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes)?;
    limits::allocate_zeroed(bytes)
}

pub(super) fn check_total_bytes(total_bytes: u64) -> io::Result<()> {
    limits::check_byte_limit(
        "with the scene's other images, it",
        total_bytes,
        limits::DECODED_BYTES,
    )
}

pub(super) fn read_image(
    source: &dyn Source,
    path: &Path,
    has_bmp_alpha: bool,
    used: &AtomicU64,
) -> ImageResult {
    let file = source.open(path)?.into_bytes(limits::FILE_BYTES)?;
    let header = Header::read(&file, path)?;
    let Header { width, height, format, color, is_float, .. } = header;
    let (decoded_bytes, converted_bytes) = (header.decoded_bytes(), header.converted_bytes());
    let (pixel_count, channels) = (header.pixel_count(), header.channels());
    let finish = |channels, pixels, was_invisible| {
        let image = Arc::new(Image::new(width, height, channels, pixels));
        Ok(DecodedImage { image, had_zero_alpha: was_invisible, is_float })
    };
    if has_bmp_alpha && let Some(rows) = get_bmp_rows_with_alpha(&file, width, height) {
        let mut pixels = allocate_pixels(4 * pixel_count, used)?;
        let bgra_pixels = rows.into_iter().flat_map(|row| row.as_chunks().0);
        for (pixel, &[blue, green, red, alpha]) in
            pixels.as_chunks_mut().0.iter_mut().zip(bgra_pixels)
        {
            *pixel = [red, green, blue, alpha];
        }
        return finish(Channels::Rgba, pixels, false);
    }
    #[cfg(not(target_family = "wasm"))]
    if format == ImageFormat::Png && super::unfilter::is_supported(&file, width, color) {
        // Each row's filter byte needs space, but does not count against the limit.
        check_total_bytes(used.fetch_add(decoded_bytes, Ordering::Relaxed) + decoded_bytes)?;
        let mut pixels = limits::allocate_zeroed(decoded_bytes + u64::from(height))?;
        match channels {
            Channels::Rgb => super::unfilter::decode::<3>(&file, width as usize, &mut pixels)?,
            Channels::Rgba => super::unfilter::decode::<4>(&file, width as usize, &mut pixels)?,
        }
        return finish(channels, pixels, false);
    }
    let mut pixels = allocate_pixels(decoded_bytes, used)?;
    let Some(decoder) = header.decoder else {
        codecs::decode_texture(&file, &mut pixels).map_err(ImageLoadError::Unreadable)?;
        // BC1 and BC7 always decode to RGBA, whether or not the image has alpha.
        let has_no_alpha = format == ImageFormat::Dds
            && channels == Channels::Rgba
            && remove_opaque_alpha(&mut pixels);
        return finish(if has_no_alpha { Channels::Rgb } else { channels }, pixels, false);
    };
    decoder.read_image_boxed(&mut pixels)?;
    if converted_bytes > 0 {
        let mut converted = allocate_pixels(converted_bytes, used)?;
        convert_to_rgb8_or_rgba8(&pixels, color, &mut converted, channels);
        pixels = converted;
    }
    // Many programs write TGA files with an unused, all-zero alpha channel.
    let had_zero_alpha = format == ImageFormat::Tga
        && channels == Channels::Rgba
        && pixels.as_chunks::<4>().0.iter().all(|pixel| pixel[3] == 0);
    if had_zero_alpha {
        pixels.as_chunks_mut::<4>().0.iter_mut().for_each(|pixel| pixel[3] = u8::MAX);
    }
    finish(channels, pixels, had_zero_alpha)
}

/// Converts RGBA `pixels` to RGB if all are opaque, and returns whether it did.
fn remove_opaque_alpha(pixels: &mut Vec<u8>) -> bool {
    if pixels.as_chunks::<4>().0.iter().any(|pixel| pixel[3] != u8::MAX) {
        return false;
    }
    let pixel_count = pixels.len() / 4;
    (0..pixel_count).for_each(|index| pixels.copy_within(4 * index..4 * index + 3, 3 * index));
    pixels.truncate(3 * pixel_count);
    pixels.shrink_to_fit();
    true
}

/// Returns the rows of an uncompressed 32-bit BMP from top to bottom, unless the fourth byte of
/// every pixel is zero.
fn get_bmp_rows_with_alpha(file: &[u8], width: u32, height: u32) -> Option<Vec<&[u8]>> {
    let read_i32 = |offset: usize| Some(i32::from_le_bytes(*file.get(offset..)?.first_chunk()?));
    let (header_size, bits_per_pixel, compression) =
        (read_i32(14)?, read_i32(26)? >> 16, read_i32(30)?);
    if !file.starts_with(b"BM") || header_size < 40 || bits_per_pixel != 32 || compression != 0 {
        return None;
    }
    let row_bytes = 4 * width as usize;
    let pixels =
        file.get(usize::try_from(read_i32(10)?).ok()?..)?.get(..row_bytes * height as usize)?;
    let (rows, is_top_down) = (pixels.chunks(row_bytes), read_i32(22)? < 0);
    let has_alpha = pixels.as_chunks::<4>().0.iter().any(|pixel| pixel[3] != 0);
    has_alpha.then(|| if is_top_down { rows.collect() } else { rows.rev().collect() })
}

/// Expands gray to three channels, narrows 16 bits to 8, and encodes floats as sRGB. The `image`
/// crate's conversion allocates its own buffer, and aborts if that allocation fails.
fn convert_to_rgb8_or_rgba8(input: &[u8], color: ColorType, output: &mut [u8], channels: Channels) {
    if color == ColorType::Rgb32F {
        for (to, &from) in output.iter_mut().zip(input.as_chunks().0) {
            *to = (encode_srgb(f32::from_ne_bytes(from)) * 255.0 + 0.5) as u8;
        }
        return;
    }
    let is_16_bit = color.bytes_per_pixel() > color.channel_count();
    let swizzle = if color.has_color() { [0, 1, 2, 3] } else { [0, 0, 0, 1] };
    let pixels = input.chunks_exact(color.bytes_per_pixel().into());
    for (input, output) in pixels.zip(output.chunks_exact_mut(channels as usize)) {
        for (output, channel) in output.iter_mut().zip(swizzle) {
            *output = if is_16_bit {
                let value = u16::from_ne_bytes([input[2 * channel], input[2 * channel + 1]]);
                ((u32::from(value) + 128) / 257) as u8
            } else {
                input[channel]
            };
        }
    }
}
