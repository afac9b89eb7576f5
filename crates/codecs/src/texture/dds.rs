//! DirectDraw Surface. The first surface in a file is mip level 0 of its first face or layer.

use dds::{
    Channels, ColorFormat, DecodeOptions, Format, ImageViewMut, Precision, Size,
    header::{self, Dx9PixelFormat, MaskPixelFormat, ParseOptions, PixelFormatFlags},
};

use super::{Header, Result, allocate_buffer, quantize, quantize_pixel};

enum PixelFormat {
    Named(Format),
    /// Unsigned integer fields. `dds` accepts only a fixed list of masks, which omits
    /// luminance-alpha and others that exporters write.
    Masked {
        pixel_bytes: usize,
        masks: [u32; 4],
    },
}

/// The header, the pixel format, and the bytes that follow the header.
fn parse(mut file: &[u8]) -> Result<(Header, PixelFormat, &[u8])> {
    let parsed = header::Header::read(&mut file, &ParseOptions::new_permissive(None))?;
    let masked = parsed.dx9().and_then(|dx9| match &dx9.pixel_format {
        Dx9PixelFormat::Mask(format) => parse_masks(format),
        Dx9PixelFormat::FourCC(_) => None,
    });
    let format = masked.map_or_else(|| Format::from_header(&parsed).map(PixelFormat::Named), Ok)?;
    let (has_alpha, is_float) = match format {
        PixelFormat::Masked { masks, .. } => (masks[3] != 0, false),
        PixelFormat::Named(format) => (
            matches!(format.channels(), Channels::Rgba | Channels::Alpha),
            format.precision() == Precision::F32,
        ),
    };
    let header = Header { width: parsed.width(), height: parsed.height(), has_alpha, is_float };
    Ok((header, format, file))
}

fn parse_masks(format: &MaskPixelFormat) -> Option<PixelFormat> {
    let bit_count = u32::from(format.rgb_bit_count);
    let all_bits = u32::MAX >> (32 - bit_count);
    let has_alpha =
        format.flags.intersects(PixelFormatFlags::ALPHAPIXELS | PixelFormatFlags::ALPHA);
    let alpha = if has_alpha { format.a_bit_mask & all_bits } else { 0 };
    let masks = if format.flags.contains(PixelFormatFlags::LUMINANCE) {
        // Some writers, Pillow among them, put the luminance mask outside the pixel's bits.
        let luminance = format.r_bit_mask & all_bits;
        let luminance = if luminance == 0 { all_bits & !alpha } else { luminance };
        [luminance, luminance, luminance, alpha]
    } else if format.flags.contains(PixelFormatFlags::RGB) {
        match [format.r_bit_mask, format.g_bit_mask, format.b_bit_mask] {
            [gray, 0, 0] => [gray, gray, gray, alpha],
            [red, green, blue] => [red, green, blue, alpha],
        }
    } else if format.flags.contains(PixelFormatFlags::ALPHA) {
        [0, 0, 0, alpha]
    } else {
        return None;
    };
    Some(PixelFormat::Masked { pixel_bytes: bit_count as usize / 8, masks })
}

pub(super) fn read_header(file: &[u8]) -> Result<Header> {
    Ok(parse(file)?.0)
}

pub(super) fn decode(file: &[u8], header: Header, pixels: &mut [u8]) -> Result<()> {
    let (_, format, mut data) = parse(file)?;
    let format = match format {
        PixelFormat::Named(format) => format,
        PixelFormat::Masked { pixel_bytes, masks } => {
            return decode_masked(data, pixel_bytes, masks, header, pixels);
        }
    };
    let mut decode_as = |color, buffer: &mut [u8]| -> Result<()> {
        let view = ImageViewMut::new(buffer, Size::new(header.width, header.height), color);
        let view = view.ok_or("the pixel buffer has the wrong length")?;
        Ok(dds::decode(&mut data, view, format, &DecodeOptions::default())?)
    };
    let channel_count = header.channel_count();
    if header.is_float {
        let length = (pixels.len() / channel_count).saturating_mul(size_of::<[f32; 4]>());
        let mut floats = allocate_buffer(length)?;
        decode_as(ColorFormat::RGBA_F32, &mut floats)?;
        let sources = floats.as_chunks::<4>().0.as_chunks::<4>().0;
        for (pixel, source) in pixels.chunks_exact_mut(channel_count).zip(sources) {
            let rgba = quantize_pixel(source.map(f32::from_ne_bytes), true);
            pixel.copy_from_slice(&rgba[..channel_count]);
        }
        return Ok(());
    }
    decode_as(if header.has_alpha { ColorFormat::RGBA_U8 } else { ColorFormat::RGB_U8 }, pixels)?;
    // BC5 stores the X and Y of a unit normal, and leaves Z to the reader.
    if matches!(format, Format::BC5_UNORM | Format::BC5_SNORM) {
        for pixel in pixels.chunks_exact_mut(channel_count) {
            let [x, y] = [pixel[0], pixel[1]].map(|value| f32::from(value) / 127.5 - 1.0);
            pixel[2] = quantize((1.0 - x * x - y * y).max(0.0).sqrt() * 0.5 + 0.5);
        }
    }
    Ok(())
}

fn decode_masked(
    data: &[u8],
    pixel_bytes: usize,
    masks: [u32; 4],
    header: Header,
    pixels: &mut [u8],
) -> Result<()> {
    let (pixels, sources) =
        (pixels.chunks_exact_mut(header.channel_count()), data.chunks_exact(pixel_bytes));
    if sources.len() < pixels.len() {
        return Err(format!("it ends after {} of {} pixels", sources.len(), pixels.len()).into());
    }
    let scales = masks.map(|mask| (mask.max(1) as f32).recip());
    for (pixel, source) in pixels.zip(sources) {
        let bits = source.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        for ((channel, mask), scale) in pixel.iter_mut().zip(masks).zip(scales) {
            *channel = quantize((bits & mask) as f32 * scale);
        }
    }
    Ok(())
}
