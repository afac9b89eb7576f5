//! PNG, JPEG and WebP encoding.

use std::{borrow::Cow, error, io::Write, path::Path};

use inei_import::signature;

use crate::{Error, Picture, Size, write_atomically};

/// The JPEG quality. At 90 and above the encoder disables chroma subsampling, which would blur
/// edges.
const JPEG_QUALITY: u8 = 92;

/// The maximum width and height of a WebP image.
const MAX_WEBP_DIMENSION: u32 = 16_384;

/// An image file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Lossless, with alpha.
    Png,
    /// Lossy, without alpha.
    Jpeg,
    /// Lossless, with alpha, and smaller than PNG.
    WebP,
}

impl Format {
    /// Returns the format for the extension of `path`.
    pub fn of_path(path: &Path) -> Result<Self, Error> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("png") => Ok(Self::Png),
            Some("jpg" | "jpeg") => Ok(Self::Jpeg),
            Some("webp") => Ok(Self::WebP),
            _ => {
                Err(Error::UnsupportedFormat { path: path.into(), expected: ".png, .jpg or .webp" })
            }
        }
    }
}

pub(crate) fn create_png_encoder<W: Write>(
    output: W,
    size: Size,
    is_opaque: bool,
) -> png::Encoder<'static, W> {
    let mut encoder = png::Encoder::new(output, size.width(), size.height());
    encoder.set_color(if is_opaque { png::ColorType::Rgb } else { png::ColorType::Rgba });
    encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Paeth);
    let (keyword, text) = signature::PNG_TEXT;
    encoder.add_text_chunk(keyword.into(), text.into()).expect("the signature is valid Latin-1");
    encoder
}

/// Returns `pixels` as RGB bytes if `is_opaque`, and as RGBA bytes otherwise.
pub(crate) fn pack_pixels(pixels: &[[u8; 4]], is_opaque: bool) -> Cow<'_, [u8]> {
    if !is_opaque {
        return pixels.as_flattened().into();
    }
    let rgb: Vec<_> = pixels.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
    rgb.into_flattened().into()
}

type EncodeResult = Result<(), Box<dyn error::Error>>;

impl Picture {
    /// Atomically writes the image as PNG, JPEG or WebP, according to the extension of `path`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let bytes = self.encode(Format::of_path(path)?)?;
        write_atomically(path, |file| file.write_all(&bytes))
    }

    /// Encodes the image in `format`. An opaque image is stored without an alpha channel.
    pub fn encode(&self, format: Format) -> Result<Vec<u8>, Error> {
        let is_opaque = self.is_opaque();
        let mut output = Vec::new();
        let result = match format {
            Format::Png => self.write_png(&mut output, is_opaque),
            Format::Jpeg if is_opaque => self.write_jpeg(&mut output),
            Format::Jpeg => {
                Err("the format does not support transparency. Use .png or .webp, or set an opaque background.".into())
            }
            Format::WebP if self.size().width().max(self.size().height()) > MAX_WEBP_DIMENSION => {
                Err(format!(
                    "size={} exceeds the limit of {MAX_WEBP_DIMENSION} pixels per dimension. Use .png.", self.size()
                )
                .into())
            }
            Format::WebP => self.write_webp(&mut output, is_opaque),
        };
        let format = match format {
            Format::Png => "PNG",
            Format::Jpeg => "JPEG",
            Format::WebP => "WebP",
        };
        result.map(|()| output).map_err(|error| Error::Encode { format, reason: error.to_string() })
    }

    fn write_png(&self, output: &mut Vec<u8>, is_opaque: bool) -> EncodeResult {
        let mut writer = create_png_encoder(output, self.size(), is_opaque).write_header()?;
        // Stream rows, because allocating a second copy of the image costs as much as compressing
        // it.
        let mut stream = writer.stream_writer_with_size(1 << 16)?;
        for row in self.pixels.chunks(self.size().width() as usize) {
            stream.write_all(&pack_pixels(row, is_opaque))?;
        }
        stream.finish()?;
        Ok(writer.finish()?)
    }

    fn write_jpeg(&self, output: &mut Vec<u8>) -> EncodeResult {
        let (width, height) = (self.size().width().try_into()?, self.size().height().try_into()?);
        let mut encoder = jpeg_encoder::Encoder::new(output, JPEG_QUALITY);
        encoder.add_exif_metadata(signature::EXIF)?;
        Ok(encoder.encode(
            self.pixels.as_flattened(),
            width,
            height,
            jpeg_encoder::ColorType::Rgba,
        )?)
    }

    fn write_webp(&self, output: &mut Vec<u8>, is_opaque: bool) -> EncodeResult {
        let color =
            if is_opaque { image_webp::ColorType::Rgb8 } else { image_webp::ColorType::Rgba8 };
        let mut encoder = image_webp::WebPEncoder::new(output);
        encoder.set_exif_metadata(signature::EXIF.to_vec());
        Ok(encoder.encode(
            &pack_pixels(&self.pixels, is_opaque),
            self.size().width(),
            self.size().height(),
            color,
        )?)
    }
}
