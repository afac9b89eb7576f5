//! Format detection, and an image's decoded size from its header.

use std::{io::Cursor, path::Path};

use image::{ColorType, ImageDecoder, ImageFormat, ImageReader};
use inei_scene::Channels;

use super::ImageLoadError;
use crate::{codecs, limits, source::get_lowercase_extension};

/// An image file whose header is valid and within [`limits::IMAGE_PIXELS`].
pub(super) struct Header<'a> {
    pub width: u32,
    pub height: u32,
    pub format: ImageFormat,
    /// The pixel format that the decoder writes.
    pub color: ColorType,
    /// Whether the file's samples are linear floating-point values.
    pub is_float: bool,
    /// `None` for the formats that [`codecs`] decodes.
    pub decoder: Option<Box<dyn ImageDecoder + 'a>>,
}

impl<'a> Header<'a> {
    /// Parses the start of `file`, which was read from `path`.
    pub fn read(file: &'a [u8], path: &Path) -> Result<Self, ImageLoadError> {
        let unreadable = |cause: &str| ImageLoadError::Unreadable(cause.to_owned());
        let format = detect_format(file, path).ok_or_else(|| unreadable("unknown image format"))?;
        let header = if let ImageFormat::Dds | ImageFormat::Tiff | ImageFormat::OpenExr = format {
            let fields = codecs::read_texture_header(file).map_err(ImageLoadError::Unreadable)?;
            let color = if fields[2] == 4 { ColorType::Rgba8 } else { ColorType::Rgb8 };
            let is_float = fields[3] != 0;
            Self { width: fields[0], height: fields[1], format, color, is_float, decoder: None }
        } else {
            let mut reader = ImageReader::with_format(Cursor::new(file), format);
            let mut decoder_limits = image::Limits::default();
            decoder_limits.max_alloc = Some(12 * limits::IMAGE_PIXELS);
            reader.limits(decoder_limits);
            let decoder = Box::new(reader.into_decoder()?);
            let ((width, height), color) = (decoder.dimensions(), decoder.color_type());
            let is_float = color == ColorType::Rgb32F;
            Self { width, height, format, color, is_float, decoder: Some(decoder) }
        };
        if header.pixel_count() == 0 {
            return Err(unreadable("it has no pixels"));
        }
        if header.pixel_count() > limits::IMAGE_PIXELS {
            let (Self { width, height, .. }, side) = (header, limits::IMAGE_PIXELS.isqrt());
            let cause =
                format!("it has {width} × {height} pixels, and the limit is {side} × {side}");
            return Err(ImageLoadError::TooLarge(cause));
        }
        Ok(header)
    }

    pub fn pixel_count(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub fn channels(&self) -> Channels {
        if self.color.has_alpha() { Channels::Rgba } else { Channels::Rgb }
    }

    /// The length of the decoder's output.
    pub fn decoded_bytes(&self) -> u64 {
        self.pixel_count() * u64::from(self.color.bytes_per_pixel())
    }

    /// The length of the 8-bit copy of that output, or 0 if it is 8-bit RGB or RGBA already.
    pub fn converted_bytes(&self) -> u64 {
        match self.color {
            ColorType::Rgb8 | ColorType::Rgba8 => 0,
            _ => self.pixel_count() * self.channels() as u64,
        }
    }
}

/// The signature overrides the extension and MIME type. TGA has none, so it is recognized
/// by its color map type, image type and bit depth, or else by its extension.
fn detect_format(file: &[u8], path: &Path) -> Option<ImageFormat> {
    match file {
        [b'I', b'I', 43, 0, ..] | [b'M', b'M', 0, 43, ..] => Some(ImageFormat::Tiff),
        _ => image::guess_format(file).ok().or_else(|| {
            let is_tga = matches!(file, [_, 0 | 1, 1..=3 | 9..=11, ..])
                && matches!(file.get(16), Some(8 | 15 | 16 | 24 | 32));
            (is_tga || get_lowercase_extension(path) == "tga").then_some(ImageFormat::Tga)
        }),
    }
}
