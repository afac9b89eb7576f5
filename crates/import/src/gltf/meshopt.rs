//! Decompression of meshopt-compressed buffer views.

use optimesh::{indexcodec, vertexcodec, vertexfilter};

use super::json::Json;
use crate::{error::Result, limits::MemoryBudget};

/// Decompresses `compressed` with the parameters in the buffer view's `extension` object.
pub(super) fn decompress(
    extension: Json,
    compressed: &[u8],
    budget: &MemoryBudget,
) -> Result<Vec<u8>> {
    let count = extension.get("count").require_usize()?;
    let stride = extension.get("byteStride").require_usize()?;
    budget.reserve(count, stride)?;
    let create_mismatch_error = |key| {
        extension.get(key).create_error(format!("does not suit {count} items of {stride} bytes"))
    };
    let create_corruption_error = || extension.create_error("holds damaged data");
    match (extension.get("mode").as_str().unwrap_or_default(), stride) {
        ("ATTRIBUTES", 4..=256) if stride.is_multiple_of(4) => {
            // Allocate `u32` words, so that the buffer is aligned for every filter's component
            // type.
            let mut words = vec![0u32; count * stride / 4];
            let bytes = bytemuck::cast_slice_mut(&mut words);
            vertexcodec::decode_vertex_buffer(bytes, count, stride, compressed)
                .map_err(|_| create_corruption_error())?;
            apply_filter(&mut words, extension.get("filter").as_str(), stride)
                .ok_or_else(|| create_mismatch_error("filter"))?;
            Ok(bytemuck::cast_slice(&words).to_vec())
        }
        (mode @ ("TRIANGLES" | "INDICES"), 2 | 4) => {
            let mut indices = vec![0u32; count];
            let result = match mode {
                "INDICES" => indexcodec::decode_index_sequence(&mut indices, compressed),
                _ if !count.is_multiple_of(3) => return Err(create_mismatch_error("mode")),
                _ => indexcodec::decode_index_buffer(&mut indices, compressed),
            };
            result.map_err(|_| create_corruption_error())?;
            let mut bytes = Vec::with_capacity(count * stride);
            indices.iter().for_each(|index| bytes.extend(&index.to_le_bytes()[..stride]));
            Ok(bytes)
        }
        _ => Err(create_mismatch_error("mode")),
    }
}

fn apply_filter(words: &mut [u32], name: Option<&str>, stride: usize) -> Option<()> {
    use bytemuck::cast_slice_mut as cast;
    match (name.unwrap_or("NONE"), stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => vertexfilter::decode_filter_oct8(cast(words)),
        ("OCTAHEDRAL", 8) => vertexfilter::decode_filter_oct16(cast(words)),
        ("QUATERNION", 8) => vertexfilter::decode_filter_quat(cast(words)),
        ("EXPONENTIAL", _) => vertexfilter::decode_filter_exp(words),
        ("COLOR", 4) => vertexfilter::decode_filter_color8(cast(words)),
        ("COLOR", 8) => vertexfilter::decode_filter_color16(cast(words)),
        _ => return None,
    }
    Some(())
}
