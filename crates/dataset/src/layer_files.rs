//! The output file of one layer of one view.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::Path,
};

use inei::{Error, Format, Frames, Layer, Picture, Size};

/// The length of the header that [`npy`] writes.
const NPY_HEADER_BYTES: u64 = 128;

/// The last chunk of every PNG file: its length, type and checksum.
const PNG_TRAILER: [u8; 12] = *b"\0\0\0\0IEND\xae\x42\x60\x82";

pub(crate) fn format_file_name(view_index: usize, layer: Layer) -> String {
    match layer {
        Layer::Color => format!("{view_index:03}.png"),
        Layer::Mask => format!("{view_index:03}_mask.png"),
        numeric_layer => format!("{view_index:03}_{numeric_layer}.npy"),
    }
}

/// Returns the key of `layer` in a `transforms.json` frame. The color, mask and depth keys are
/// Nerfstudio's.
pub(crate) fn format_manifest_key(layer: Layer) -> String {
    match layer {
        Layer::Color => "file_path".into(),
        Layer::Mask => "mask_path".into(),
        numeric_layer => format!("{numeric_layer}_file_path"),
    }
}

/// Whether the file at `path` has its full length, as `layer` of a view of `pixel_count` pixels.
/// An interrupted copy or a power failure can truncate it.
pub(crate) fn is_intact(path: &Path, layer: Layer, pixel_count: u64) -> bool {
    let Some(metadata) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else {
        return false;
    };
    let bytes_per_pixel = match layer {
        Layer::Color | Layer::Mask => {
            return read_trailer(path).is_ok_and(|end| end == PNG_TRAILER);
        }
        Layer::Depth | Layer::ObjectId | Layer::FaceId => 4,
        Layer::Normal => 12,
    };
    metadata.len().checked_sub(NPY_HEADER_BYTES)
        == Some(pixel_count.saturating_mul(bytes_per_pixel))
}

fn read_trailer(path: &Path) -> io::Result<[u8; PNG_TRAILER.len()]> {
    let (mut file, mut trailer) = (File::open(path)?, [0; PNG_TRAILER.len()]);
    file.seek(SeekFrom::End(-(trailer.len() as i64)))?;
    file.read_exact(&mut trailer)?;
    Ok(trailer)
}

/// Writes `layer` of the view at `batch_index` in `frames`.
pub(crate) fn write_layer(
    path: &Path,
    frames: &Frames,
    batch_index: usize,
    layer: Layer,
    size: Size,
) -> Result<(), Error> {
    let pixel_range: Range<usize> = batch_index * size.area()..(batch_index + 1) * size.area();
    let save_npy = |dtype, channels, bytes| {
        inei::write_atomically(path, |f| write_npy(f, dtype, size, channels, bytes))
    };
    match layer {
        Layer::Color => {
            let png =
                Picture::from_pixels(size, frames.color[pixel_range].into()).encode(Format::Png)?;
            inei::write_atomically(path, |file| file.write_all(&png))
        }
        Layer::Mask => inei::write_atomically(path, |file| {
            write_mask_png(file, size, &frames.mask[pixel_range])
        }),
        Layer::Depth => save_npy("f4", "", bytemuck::cast_slice(&frames.depth[pixel_range])),
        Layer::Normal => save_npy("f4", "3", bytemuck::cast_slice(&frames.normal[pixel_range])),
        Layer::ObjectId => save_npy("i4", "", bytemuck::cast_slice(&frames.object_id[pixel_range])),
        Layer::FaceId => save_npy("i4", "", bytemuck::cast_slice(&frames.face_id[pixel_range])),
    }
}

fn write_mask_png(file: &mut dyn Write, size: Size, mask: &[bool]) -> io::Result<()> {
    let mut encoder = png::Encoder::new(file, size.width(), size.height());
    encoder.set_color(png::ColorType::Grayscale);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    let gray: Vec<u8> = mask.iter().map(|&covered| u8::from(covered) * u8::MAX).collect();
    writer.write_image_data(&gray)?;
    Ok(writer.finish()?)
}

/// Writes NPY format 1.0: a header padded for alignment, followed by `data` in native byte order.
fn write_npy(
    file: &mut dyn Write,
    dtype: &str,
    size: Size,
    channels: &str,
    data: &[u8],
) -> io::Result<()> {
    const NPY_PREAMBLE: &[u8] = b"\x93NUMPY\x01\x00\x76\x00";
    let byte_order = if cfg!(target_endian = "little") { '<' } else { '>' };
    let shape = format!("({}, {}, {channels})", size.height(), size.width());
    let header =
        format!("{{'descr': '{byte_order}{dtype}', 'fortran_order': False, 'shape': {shape}}}");
    file.write_all(NPY_PREAMBLE)?;
    // With the newline, this is the header length 0x76 declared in `NPY_PREAMBLE`.
    writeln!(file, "{header:117}")?;
    file.write_all(data)
}
