//! TIFF and BigTIFF. `tiff` decompresses the samples of the first image; this converts them to RGB.

use std::{borrow::Cow, io::Cursor};

use tiff::{
    ColorType,
    decoder::{Decoder, Limits},
    tags::{ByteOrder, SampleFormat, Tag},
};

use super::{Header, Result, allocate_buffer, quantize_pixel, unpremultiply};

/// Values of the PhotometricInterpretation tag.
const BLACK_IS_ZERO: u16 = 1;
const PALETTE: u16 = 3;
/// Values of the ExtraSamples tag.
const PREMULTIPLIED_ALPHA: u16 = 1;
const STRAIGHT_ALPHA: u16 = 2;
/// The value of the SampleFormat tag for floating-point samples.
const FLOAT: u16 = 3;
/// The maximum size in bytes of one pixel's samples, which bounds the intermediate buffer.
const MAX_PIXEL_BYTES: usize = 32;

type FileDecoder<'a> = Decoder<Cursor<&'a [u8]>>;

#[derive(Clone, Copy)]
enum ColorModel {
    Gray,
    Palette,
    Rgb,
    YCbCr,
    Cmyk,
}

impl ColorModel {
    /// The samples of a pixel that precede alpha.
    fn sample_count(self) -> usize {
        match self {
            Self::Gray | Self::Palette => 1,
            Self::Rgb | Self::YCbCr => 3,
            Self::Cmyk => 4,
        }
    }
}

/// The first value of a tag.
fn find_tag(decoder: &mut FileDecoder, tag: Tag) -> Result<Option<u16>> {
    Ok(decoder.find_tag_unsigned_vec(tag)?.and_then(|values| values.first().copied()))
}

fn parse(decoder: &mut FileDecoder) -> Result<(Header, ColorModel)> {
    let (width, height) = decoder.dimensions()?;
    let is_palette = find_tag(decoder, Tag::PhotometricInterpretation)? == Some(PALETTE);
    let has_alpha_tag =
        matches!(find_tag(decoder, Tag::ExtraSamples)?, Some(PREMULTIPLIED_ALPHA | STRAIGHT_ALPHA));
    let (model, has_alpha) = if is_palette {
        (ColorModel::Palette, has_alpha_tag)
    } else {
        match decoder.colortype()? {
            ColorType::Gray(_) => (ColorModel::Gray, false),
            ColorType::Multiband { .. } => (ColorModel::Gray, has_alpha_tag),
            ColorType::RGB(_) => (ColorModel::Rgb, false),
            ColorType::RGBA(_) => (ColorModel::Rgb, true),
            ColorType::YCbCr(_) => (ColorModel::YCbCr, false),
            ColorType::CMYK(_) => (ColorModel::Cmyk, false),
            ColorType::CMYKA(_) => (ColorModel::Cmyk, true),
            other => return Err(format!("TIFF colour type {other:?} is not supported").into()),
        }
    };
    let is_float = find_tag(decoder, Tag::SampleFormat)? == Some(FLOAT);
    Ok((Header { width, height, has_alpha, is_float }, model))
}

pub(super) fn read_header(file: &[u8]) -> Result<Header> {
    Ok(parse(&mut Decoder::new(Cursor::new(file))?)?.0)
}

pub(super) fn decode(file: &[u8], header: Header, pixels: &mut [u8]) -> Result<()> {
    let mut decoder = Decoder::new(Cursor::new(file))?;
    let model = parse(&mut decoder)?.1;
    let is_premultiplied = find_tag(&mut decoder, Tag::ExtraSamples)? == Some(PREMULTIPLIED_ALPHA);
    let (palette, file) = match model {
        ColorModel::Palette => {
            let relabeled =
                relabel_as_gray(file, &mut decoder).ok_or("its directory is damaged")?;
            (decoder.get_tag_u16_vec(Tag::ColorMap)?, Cow::Owned(relabeled))
        }
        _ => (Vec::new(), Cow::Borrowed(file)),
    };
    let samples = Samples::read(&file, header)?;
    let (width, channel_count) = (header.width as usize, header.channel_count());
    for (y, row) in pixels.chunks_exact_mut(width * channel_count).enumerate() {
        for (x, pixel) in row.chunks_exact_mut(channel_count).enumerate() {
            let sample = |index| samples.get_value(x, y, index);
            let [red, green, blue] = match model {
                ColorModel::Gray => [sample(0); 3],
                ColorModel::Rgb => [0, 1, 2].map(sample),
                ColorModel::Cmyk => [0, 1, 2].map(|ink| (1.0 - sample(ink)) * (1.0 - sample(3))),
                ColorModel::YCbCr => convert_ycbcr([0, 1, 2].map(sample)),
                // The map holds all reds, then all greens, then all blues.
                ColorModel::Palette => [0, 1, 2].map(|channel| {
                    let start = channel * (palette.len() / 3);
                    let entry =
                        palette.get(start.saturating_add(samples.get_bits(x, y, 0) as usize));
                    // Writers scale 8-bit entries by either 256 or 257.
                    entry.map_or(0.0, |entry| f32::from(entry >> 8) / 255.0)
                }),
            };
            let alpha = if header.has_alpha { sample(model.sample_count()) } else { 1.0 };
            let rgba = [red, green, blue, alpha];
            let rgba = if is_premultiplied { unpremultiply(rgba) } else { rgba };
            pixel.copy_from_slice(&quantize_pixel(rgba, header.is_float)[..channel_count]);
        }
    }
    Ok(())
}

/// Full-range BT.601, as JPEG uses it.
fn convert_ycbcr([luma, cb, cr]: [f32; 3]) -> [f32; 3] {
    let [cb, cr] = [cb, cr].map(|chroma| chroma - 128.0 / 255.0);
    [luma + 1.402 * cr, luma - 0.344_136 * cb - 0.714_136 * cr, luma + 1.772 * cb]
}

/// A copy of a palette image that declares its indices as gray levels: `tiff` 0.11 refuses
/// palette images, but their samples are stored alike.
fn relabel_as_gray(file: &[u8], decoder: &mut FileDecoder) -> Option<Vec<u8>> {
    let to_bytes = match decoder.byte_order() {
        ByteOrder::LittleEndian => u16::to_le_bytes,
        ByteOrder::BigEndian => u16::to_be_bytes,
    };
    let is_bigtiff = file.get(2..4)? == to_bytes(43);
    let (count_bytes, entry_bytes, value_offset) =
        if is_bigtiff { (8, 20, 12) } else { (2, 12, 8) };
    let start = usize::try_from(decoder.ifd_pointer()?.0).ok()?.checked_add(count_bytes)?;
    let mut copy = file.to_vec();
    let tag = to_bytes(Tag::PhotometricInterpretation.to_u16());
    let mut entries = copy.get_mut(start..)?.chunks_exact_mut(entry_bytes);
    let entry = entries.find(|entry| entry.starts_with(&tag))?;
    entry[value_offset..][..2].copy_from_slice(&to_bytes(BLACK_IS_ZERO));
    Some(copy)
}

/// Decompressed samples in native byte order, either interleaved or in planes.
struct Samples {
    bytes: Vec<u8>,
    bit_depth: usize,
    is_float: bool,
    /// Strides in bits, between the samples of a pixel, between pixels, and between rows.
    strides: [u64; 3],
}

impl Samples {
    fn read(file: &[u8], header: Header) -> Result<Self> {
        let pixel_count = header.width as usize * header.height as usize;
        let max_bytes = pixel_count.saturating_mul(MAX_PIXEL_BYTES);
        // The defaults refuse a large image that is stored as a single strip.
        let mut limits = Limits::default();
        limits.intermediate_buffer_size = limits.intermediate_buffer_size.max(file.len());
        limits.decoding_buffer_size = limits.decoding_buffer_size.max(max_bytes);
        let mut decoder = Decoder::new(Cursor::new(file))?.with_limits(limits);
        let (color, layout) = (decoder.colortype()?, decoder.image_buffer_layout()?);
        let bit_depth = usize::from(color.bit_depth());
        let is_supported = match layout.sample_format {
            SampleFormat::Uint => matches!(bit_depth, 1 | 2 | 4 | 8 | 16 | 32),
            SampleFormat::IEEEFP => matches!(bit_depth, 16 | 32),
            _ => false,
        };
        if !is_supported || layout.complete_len > max_bytes {
            let format = layout.sample_format;
            return Err(format!("TIFF samples of {color:?}, {format:?} are not supported").into());
        }
        let mut bytes = allocate_buffer(layout.complete_len)?;
        decoder.read_image_bytes(&mut bytes)?;
        let [row_stride, plane_stride] = [layout.row_stride, layout.plane_stride]
            .map(|stride| stride.map_or(0, |stride| 8 * stride.get() as u64));
        let sample_bits = bit_depth as u64;
        let strides = match layout.planes {
            1 => [sample_bits, sample_bits * u64::from(color.num_samples()), row_stride],
            _ => [plane_stride, sample_bits, row_stride],
        };
        Ok(Self { bytes, bit_depth, is_float: header.is_float, strides })
    }

    /// The bits of sample `index` of a pixel, or 0 if the file's tags disagree on its existence.
    #[inline]
    fn get_bits(&self, x: usize, y: usize, index: usize) -> u32 {
        let [sample_stride, pixel_stride, row_stride] = self.strides;
        let offset = index as u64 * sample_stride + x as u64 * pixel_stride + y as u64 * row_stride;
        match (self.bit_depth, self.bytes.get((offset / 8) as usize..).unwrap_or_default()) {
            (32, &[a, b, c, d, ..]) => u32::from_ne_bytes([a, b, c, d]),
            (16, &[a, b, ..]) => u16::from_ne_bytes([a, b]).into(),
            (depth @ ..=8, &[byte, ..]) => u32::from(byte << (offset % 8)) >> (8 - depth),
            _ => 0,
        }
    }

    /// Returns sample `index` of a pixel, normalized so that 1 is full intensity.
    #[inline]
    fn get_value(&self, x: usize, y: usize, index: usize) -> f32 {
        let bits = self.get_bits(x, y, index);
        match (self.is_float, self.bit_depth) {
            (true, 16) => exr::prelude::f16::from_bits(bits as u16).to_f32(),
            (true, _) => f32::from_bits(bits),
            (false, depth) => bits as f32 / (u32::MAX >> (32 - depth)) as f32,
        }
    }
}
