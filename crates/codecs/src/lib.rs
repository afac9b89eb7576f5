//! Decoders that are large, and that few files need: Draco, DDS, TIFF, OpenEXR, and the detection
//! of legacy text encodings.
//!
//! Each takes bytes and returns `u32` words, bytes or text, so that a browser can load them from a
//! second WebAssembly module, on demand.

mod texture;

use std::io::Cursor;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};
use exr::prelude::{ReadChannels, ReadLayers};
pub use texture::{decode_texture, read_texture_header};

/// Returns the name of the most likely encoding of `bytes`, which are not UTF-8.
pub fn guess_encoding(bytes: &[u8]) -> String {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Deny).name().to_owned()
}

/// Decodes a Draco mesh to at most `max_word_count` words: the vertex count, the index count, the
/// indices, and then per attribute its ID, its component count, and its per-vertex components as
/// `f32` bits. Integer attributes are converted without normalization.
pub fn decode_draco(bytes: &[u8], max_word_count: u32) -> Result<Vec<u32>, String> {
    let max_word_count = u64::from(max_word_count);
    let limits = DecodeLimits::default()
        .with_max_points(max_word_count / 3)
        .with_max_faces(max_word_count / 3)
        .with_max_decoded_bytes(4 * max_word_count);
    let mut mesh = Mesh::new();
    MeshDecoder::new()
        .decode(&mut DecoderBuffer::new(bytes).with_limits(limits), &mut mesh)
        .map_err(|error| error.to_string())?;

    let iter_attributes =
        || (0..mesh.num_attributes()).map(|attribute_index| mesh.attribute(attribute_index));
    let total_component_count: u64 =
        iter_attributes().map(|attribute| u64::from(attribute.num_components())).sum();
    if total_component_count * mesh.num_points() as u64 + 3 * mesh.num_faces() as u64
        > max_word_count
    {
        return Err(format!("it unpacks to more than {} MiB", max_word_count >> 18));
    }
    let mut words = vec![mesh.num_points() as u32, 3 * mesh.num_faces() as u32];
    words.extend(mesh.faces().iter().flatten().map(|point_index| point_index.0));
    for attribute in iter_attributes() {
        let component_count = attribute.num_components();
        words.extend([attribute.unique_id(), component_count.into()]);
        let values = attribute.read_f32s(mesh.num_points(), component_count.into());
        words.extend(values.into_iter().map(f32::to_bits));
    }
    Ok(words)
}

/// Decodes an OpenEXR image of at most `max_pixel_count` pixels. Returns RGB as `f32` bits in
/// top-down row-major order, followed by the width.
pub fn decode_exr(bytes: &[u8], max_pixel_count: u32) -> Result<Vec<u32>, String> {
    let metadata =
        exr::meta::MetaData::read_from_buffered(bytes, false).map_err(|e| e.to_string())?;
    for size in metadata.headers.iter().map(|header| header.layer_size) {
        let (width, height) = (size.width(), size.height());
        if width as u64 * height as u64 > max_pixel_count.into() {
            return Err(format!(
                "it has {width} × {height} pixels, and the limit is {max_pixel_count}"
            ));
        }
    }
    let image = exr::prelude::read()
        .no_deep_data()
        .largest_resolution_level()
        .rgb_channels(
            |size, _| (size.width(), vec![0; 3 * size.area() + 1]),
            |(width, words), position, (red, green, blue): (f32, f32, f32)| {
                let start = 3 * (position.y() * *width + position.x());
                words[start..start + 3].copy_from_slice(&[red, green, blue].map(f32::to_bits));
            },
        )
        .first_valid_layer()
        .all_attributes()
        .from_buffered(Cursor::new(bytes))
        .map_err(|error| error.to_string())?;
    let (width, mut words) = image.layer_data.channel_data.pixels;
    words.pop();
    words.push(width as u32);
    Ok(words)
}
