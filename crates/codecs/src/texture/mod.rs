//! DDS, TIFF and OpenEXR textures, decoded to 8-bit RGB or RGBA.

mod dds;
mod exr;
mod tiff;

use std::error::Error;

use inei_scene::encode_srgb;

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

/// The size and pixel format that a texture decodes to.
#[derive(Clone, Copy)]
struct Header {
    width: u32,
    height: u32,
    has_alpha: bool,
    /// Whether the samples are linear floating-point values, which decoding encodes as sRGB.
    is_float: bool,
}

impl Header {
    fn channel_count(self) -> usize {
        if self.has_alpha { 4 } else { 3 }
    }
}

/// Reads a texture's header: its width, height and channel count (3 or 4), then 1 if its samples
/// are floating-point and else 0.
pub fn read_texture_header(file: &[u8]) -> Result<Vec<u32>, String> {
    let header = read_header(file).map_err(|error| error.to_string())?;
    Ok(vec![header.width, header.height, header.channel_count() as u32, header.is_float.into()])
}

/// Decodes the first surface of a texture into `pixels`, which has the size that
/// [`read_texture_header`] gives. Rows start at the top, and alpha is straight.
pub fn decode_texture(file: &[u8], pixels: &mut [u8]) -> Result<(), String> {
    let mut decode = || {
        let header = read_header(file)?;
        let pixel_count = u64::from(header.width) * u64::from(header.height);
        let expected_length = pixel_count.saturating_mul(header.channel_count() as u64);
        if pixel_count == 0 || pixels.len() as u64 != expected_length {
            return Err(format!("{} bytes cannot hold {pixel_count} pixels", pixels.len()).into());
        }
        match file {
            [b'D', ..] => dds::decode(file, header, pixels),
            [b'I' | b'M', ..] => tiff::decode(file, header, pixels),
            _ => exr::decode(file, header, pixels),
        }
    };
    decode().map_err(|error| error.to_string())
}

/// The first byte selects the decoder, which validates the whole signature.
fn read_header(file: &[u8]) -> Result<Header> {
    match file {
        [b'D', ..] => dds::read_header(file),
        [b'I' | b'M', ..] => tiff::read_header(file),
        _ => exr::read_header(file),
    }
}

/// A zeroed buffer. Unlike `vec!`, it returns an error when memory runs out.
fn allocate_buffer(length: usize) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(length)?;
    buffer.resize(length, 0);
    Ok(buffer)
}

/// Rounds a value from 0 to 1 to 8 bits. The cast saturates, and maps NaN to 0.
fn quantize(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

/// Quantizes RGBA with straight alpha, and encodes its color as sRGB if it `is_linear`.
fn quantize_pixel([red, green, blue, alpha]: [f32; 4], is_linear: bool) -> [u8; 4] {
    let encode = |value| if is_linear { encode_srgb(value) } else { value };
    [encode(red), encode(green), encode(blue), alpha].map(quantize)
}

fn unpremultiply([red, green, blue, alpha]: [f32; 4]) -> [f32; 4] {
    let scale = if alpha > 0.0 { alpha.min(1.0).recip() } else { 1.0 };
    [red * scale, green * scale, blue * scale, alpha]
}
