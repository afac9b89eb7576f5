//! SIMD reconstruction of filtered PNG scanlines, 63 rows at a time.
//!
//! Each byte depends on its left and upper neighbors, so row-by-row unfiltering is one serial
//! dependency chain, which took a third of the total run time for a model with three 2048²
//! textures. This module uses a wavefront: each row has its own lane and lags the row above by one
//! pixel. The `png` crate handles chunks, checksums and decompression.

use std::io;

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x64};
use fearless_simd_macros::simd;
use image::ColorType;
use png::{Decoded, StreamingDecoder, UnfilterRegion};

/// Lane 0 holds the reconstructed row above the band.
const LANES: usize = 64;
const BAND_HEIGHT: usize = LANES - 1;
/// The number of bytes of each row processed per block.
const BLOCK_WIDTH: usize = 16;

/// The maximum width in pixels. The band buffer is allocated regardless of the row count, and
/// should fit in cache.
const MAX_WIDTH: u32 = 1 << 14;

/// Whether the PNG is non-interlaced 8-bit RGB or RGBA that matches `color`, with `width <=
/// MAX_WIDTH`.
pub(super) fn is_supported(file: &[u8], width: u32, color: ColorType) -> bool {
    // IHDR bit depth, color type, compression method, filter method and interlace method.
    width <= MAX_WIDTH
        && matches!(
            (file.get(24..29), color),
            (Some([8, 2, 0, 0, 0]), ColorType::Rgb8) | (Some([8, 6, 0, 0, 0]), ColorType::Rgba8)
        )
}

/// Decodes a PNG that satisfies `is_supported`. `pixels` must have one extra byte per row, for the
/// filter type.
pub(super) fn decode<const BYTES_PER_PIXEL: usize>(
    mut file: &[u8],
    width: usize,
    pixels: &mut Vec<u8>,
) -> io::Result<()> {
    let mut decoder = StreamingDecoder::new();
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let (row_bytes, level) = (width * BYTES_PER_PIXEL, Level::new());
    let height = pixels.len() / (row_bytes + 1);
    let stride = (row_bytes + BAND_HEIGHT * BYTES_PER_PIXEL).next_multiple_of(BLOCK_WIDTH);
    let (mut band, mut region) = (vec![0; LANES * stride], UnfilterRegion::default());
    for top in (0..height).step_by(BAND_HEIGHT) {
        let rows = top..height.min(top + BAND_HEIGHT);
        // Bytes after `available` are still in the inflate window, and must not be modified.
        while region.available < rows.end * (row_bytes + 1) && region.filled < pixels.len() {
            let (consumed_bytes, event) = decoder.update(file, Some(&mut region.as_buf(pixels)))?;
            file = &file[consumed_bytes..];
            if region.filled < pixels.len()
                && (file.is_empty() || matches!(event, Decoded::ImageDataFlushed))
            {
                return Err(io::Error::other("its pixel data is truncated"));
            }
        }
        let mut filters = [0; LANES];
        for (lane, row) in (1..).zip(rows.clone()) {
            let filtered_row = &pixels[row * (row_bytes + 1)..][..row_bytes + 1];
            filters[lane] = filtered_row[0];
            band[lane * (stride + BYTES_PER_PIXEL)..][..row_bytes]
                .copy_from_slice(&filtered_row[1..]);
        }
        if filters.iter().any(|&filter| filter > 4) {
            return Err(io::Error::other("a row has an unknown filter"));
        }
        dispatch!(level, simd => unfilter::<_, BYTES_PER_PIXEL>(simd, &mut band, filters));
        for (lane, row) in (1..).zip(rows) {
            pixels[row * row_bytes..][..row_bytes]
                .copy_from_slice(&band[lane * (stride + BYTES_PER_PIXEL)..][..row_bytes]);
        }
        band.copy_within(
            BAND_HEIGHT * (stride + BYTES_PER_PIXEL)
                ..BAND_HEIGHT * (stride + BYTES_PER_PIXEL) + row_bytes,
            0,
        );
    }
    pixels.truncate(height * row_bytes);
    Ok(())
}

/// Unfilters `band` in place. It has one row per lane, and row `i` is preceded by `i` zero pixels.
#[simd]
fn unfilter<S: Simd, const BYTES_PER_PIXEL: usize>(simd: S, band: &mut [u8], filters: [u8; LANES]) {
    const SUB: u8 = 1;
    const UP: u8 = 2;
    const AVERAGE: u8 = 3;
    const PAETH: u8 = 4;
    let (filters, zero) = (u8x64::simd_from(simd, filters), u8x64::splat(simd, 0));
    let (is_paeth, is_average) = (filters.simd_eq(PAETH), filters.simd_eq(AVERAGE));
    let (uses_left, uses_above) = (is_paeth | filters.simd_eq(SUB), is_paeth | filters.simd_eq(UP));
    let (mut lefts, mut upper_lefts) = ([zero; BYTES_PER_PIXEL], [zero; BYTES_PER_PIXEL]);
    let stride = band.len() / LANES;
    for start in (0..stride).step_by(BLOCK_WIDTH) {
        let mut block = [zero; BLOCK_WIDTH];
        for (vector, rows) in block.iter_mut().zip(band.chunks_exact(4 * stride)) {
            let mut parts = [u8x16::splat(simd, 0); 4];
            for (row, part) in parts.iter_mut().enumerate() {
                *part = u8x16::from_slice(simd, &rows[row * stride + start..][..BLOCK_WIDTH]);
            }
            *vector = parts[0].combine(parts[1]).combine(parts[2].combine(parts[3]));
        }
        transpose::<S, LANES>(&mut block);
        for column in &mut block {
            let (left, above) = (lefts[0], lefts[0].shift_elements_right::<1>(0));
            // With their unused neighbors set to zero, None, Sub and Up are special cases of Paeth.
            let prediction = predict_paeth(
                uses_left.select(left, zero),
                uses_above.select(above, zero),
                is_paeth.select(upper_lefts[0], zero),
            );
            *column += is_average.select((left & above) + ((left ^ above) >> 1), prediction);
            for channel in 1..BYTES_PER_PIXEL {
                (lefts[channel - 1], upper_lefts[channel - 1]) =
                    (lefts[channel], upper_lefts[channel]);
            }
            (lefts[BYTES_PER_PIXEL - 1], upper_lefts[BYTES_PER_PIXEL - 1]) = (*column, above);
        }
        transpose::<S, BLOCK_WIDTH>(&mut block);
        for (vector, rows) in block.iter().zip(band.chunks_exact_mut(4 * stride)) {
            let (low, high) = vector.split();
            let ((a, b), (c, d)) = (low.split(), high.split());
            for (row, part) in [a, b, c, d].iter().enumerate() {
                part.store_slice(&mut rows[row * stride + start..][..BLOCK_WIDTH]);
            }
        }
    }
}

/// The Paeth predictor: the argument nearest to `left + above − upper_left`, in 8-bit arithmetic.
#[inline(always)]
fn predict_paeth<S: Simd>(left: u8x64<S>, above: u8x64<S>, upper_left: u8x64<S>) -> u8x64<S> {
    let left_distance = above.max(upper_left) - above.min(upper_left);
    let above_distance = left.max(upper_left) - left.min(upper_left);
    let min_distance = left_distance.min(above_distance);
    // `upper_left` can be nearest only if it lies between `left` and `above`.
    let is_between = left.simd_ge(upper_left) ^ above.simd_ge(upper_left);
    let is_upper_left_nearest =
        is_between & !min_distance.simd_le(left_distance.max(above_distance) - min_distance);
    is_upper_left_nearest
        .select(upper_left, min_distance.simd_eq(left_distance).select(left, above))
}

/// Transposes a matrix of `ROWS` rows with perfect shuffles.
#[inline(always)]
fn transpose<S: Simd, const ROWS: usize>(block: &mut [u8x64<S>; BLOCK_WIDTH]) {
    for _ in 0..ROWS.ilog2() {
        let input = *block;
        for index in 0..BLOCK_WIDTH / 2 {
            (block[2 * index], block[2 * index + 1]) =
                input[index].interleave(input[index + BLOCK_WIDTH / 2]);
        }
    }
}

#[cfg(test)]
mod tests {
    use png::Filter;

    use super::*;

    fn encode(pixels: &[u8], [width, height]: [usize; 2], filter: Filter) -> Vec<u8> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
        let has_alpha = pixels.len() == 4 * width * height;
        encoder.set_color(if has_alpha { png::ColorType::Rgba } else { png::ColorType::Rgb });
        encoder.set_filter(filter);
        encoder.write_header().unwrap().write_image_data(pixels).unwrap();
        file
    }

    fn assert_round_trip<const BYTES_PER_PIXEL: usize>(
        size @ [width, height]: [usize; 2],
        filter: Filter,
    ) {
        // Some rows are noise; others have small differences, which produce ties in the Paeth
        // predictor.
        let generate_byte = |index: usize| {
            (index.wrapping_mul(index).wrapping_mul(0x9e37_79b9) >> 13) as u8
                >> (index / (BYTES_PER_PIXEL * width) % 3 * 3)
        };
        let pixels: Vec<_> = (0..BYTES_PER_PIXEL * width * height).map(generate_byte).collect();
        let (file, mut decoded) = (encode(&pixels, size, filter), vec![0; pixels.len() + height]);
        for truncated_length in [40, file.len() / 2] {
            assert!(
                decode::<BYTES_PER_PIXEL>(&file[..truncated_length], width, &mut decoded).is_err()
            );
        }
        assert!(decode::<BYTES_PER_PIXEL>(&file, width, &mut vec![0; decoded.len() * 2]).is_err());
        decode::<BYTES_PER_PIXEL>(&file, width, &mut decoded).unwrap();
        assert!(decoded == pixels, "{size:?} with {filter:?}");
    }

    #[test]
    fn image_above_max_width_is_unsupported() {
        let file = encode(&[0; 3], [1, 1], Filter::Sub);
        assert!(is_supported(&file, 16_384, ColorType::Rgb8));
        assert!(!is_supported(&file, 200_000_000, ColorType::Rgb8));
    }

    #[test]
    fn all_filters_round_trip_and_truncated_files_fail() {
        use Filter::*;
        for filter in [NoFilter, Sub, Up, Avg, Paeth, Adaptive] {
            for size in [[1, 1], [1, 40], [5, 15], [16, 16], [33, 63], [70, 64], [301, 200]] {
                assert_round_trip::<3>(size, filter);
                assert_round_trip::<4>(size, filter);
            }
        }
    }
}
