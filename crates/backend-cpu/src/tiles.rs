//! Splits an image into tiles and blocks, and distributes the tiles to threads.

use std::sync::Mutex;

use fearless_simd::{prelude::*, u8x64, u32x4};
use rayon::prelude::*;

use crate::simd::{LANES, U};

/// Tile width and height in pixels. A tile's samples take 128 KiB, which leaves room for triangles
/// and texels in a 512 KiB L2 cache.
pub const TILE_SIZE: usize = 64;

/// Block width and height in pixels. A block fills one SIMD vector.
pub const BLOCK_SIZE: usize = 4;

/// Blocks per row of a tile.
pub const BLOCKS_PER_ROW: usize = TILE_SIZE / BLOCK_SIZE;

/// Blocks per tile, indexed in row-major order.
pub const BLOCKS_PER_TILE: usize = BLOCKS_PER_ROW * BLOCKS_PER_ROW;

/// Width and height of a superblock, in blocks. A superblock has one block per SIMD lane.
pub const SUPERBLOCK_SIZE: usize = 4;

/// Returns the index of the block in `lane` of the superblock that starts at `first_block`.
#[inline(always)]
pub fn index_superblock(first_block: usize, lane: usize) -> usize {
    (first_block + lane % SUPERBLOCK_SIZE + lane / SUPERBLOCK_SIZE * BLOCKS_PER_ROW)
        % BLOCKS_PER_TILE
}

/// A mutable view of one tile of an image. At the image's edges, rows are shorter or empty.
pub struct Tile<'a, T> {
    /// The row-major tile index.
    pub index: usize,
    /// The coordinates of the top left pixel.
    pub origin: [i32; 2],
    pub rows: [&'a mut [T]; TILE_SIZE],
}

impl<T: Copy> Tile<'_, T> {
    #[inline(always)]
    pub fn fill(&mut self, value: T) {
        for row in &mut self.rows {
            let (chunks, remainder) = row.as_chunks_mut::<LANES>();
            chunks.iter_mut().for_each(|chunk| *chunk = [value; LANES]);
            remainder.fill(value);
        }
    }

    /// Sets each pixel to `pixel_at(block, lane)`.
    #[inline(always)]
    pub fn store_with(&mut self, pixel_at: impl Fn(usize, usize) -> T) {
        for (y, row) in self.rows.iter_mut().enumerate() {
            for (x, value) in row.iter_mut().enumerate() {
                *value = pixel_at(
                    (y / BLOCK_SIZE * BLOCKS_PER_ROW + x / BLOCK_SIZE) % BLOCKS_PER_TILE,
                    y % BLOCK_SIZE * BLOCK_SIZE + x % BLOCK_SIZE,
                );
            }
        }
    }

    /// Stores all blocks. `T` must be 32 bits, like the lanes.
    #[inline(always)]
    pub fn store<S: Simd, V: Bytes<Bytes = u8x64<S>> + Copy>(
        &mut self,
        blocks: &[V; BLOCKS_PER_TILE],
    ) where
        T: bytemuck::Pod,
    {
        let bands = self.rows.as_chunks_mut::<BLOCK_SIZE>().0.iter_mut();
        for (rows, blocks) in bands.zip(blocks.as_chunks::<BLOCKS_PER_ROW>().0) {
            let mut lines = [[[0; 4 * LANES]; TILE_SIZE / LANES]; BLOCK_SIZE];
            for (strip, &[a, b, c, d]) in blocks.as_chunks::<4>().0.iter().enumerate() {
                let segments =
                    blocks_to_scanlines([a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()]);
                for (line, segment) in lines.iter_mut().zip(&segments) {
                    line[strip] = segment.to_bytes().to_array();
                }
            }
            for (row, line) in rows.iter_mut().zip(&lines) {
                let (bytes, line) = (bytemuck::cast_slice_mut(row), line.as_flattened());
                match bytes.get_mut(..line.len()) {
                    Some(full_row) => full_row.copy_from_slice(line),
                    None => store_partial_row(bytes, line),
                }
            }
        }
    }
}

/// Not inlined; otherwise the compiler would also turn the fixed-size copy into a `memcpy` call.
#[inline(never)]
fn store_partial_row(row: &mut [u8], line: &[u8]) {
    row.copy_from_slice(&line[..row.len()]);
}

/// Transposes four horizontally adjacent blocks into four scanlines.
#[inline(always)]
pub fn blocks_to_scanlines<S: Simd>(blocks: [U<S>; 4]) -> [U<S>; BLOCK_SIZE] {
    let [a, b, c, d] = [
        split_block_rows(blocks[0]),
        split_block_rows(blocks[1]),
        split_block_rows(blocks[2]),
        split_block_rows(blocks[3]),
    ];
    let mut lines = blocks;
    for (row, line) in lines.iter_mut().enumerate() {
        *line = a[row].combine(b[row]).combine(c[row].combine(d[row]));
    }
    lines
}

#[inline(always)]
fn split_block_rows<S: Simd>(block: U<S>) -> [u32x4<S>; BLOCK_SIZE] {
    let (top, bottom) = block.split();
    let ((first, second), (third, fourth)) = (top.split(), bottom.split());
    [first, second, third, fourth]
}

/// Splits an `image` of the given `width` into rows of tiles. Rows past the end of the image are
/// empty. Adjacent tiles that satisfy `is_empty_tile` are merged into one wide tile.
pub fn split_into_tile_rows<T: Send>(
    image: &mut [T],
    width: usize,
    is_empty_tile: impl Fn(usize) -> bool + Copy + Send,
) -> impl Iterator<Item = impl Iterator<Item = Tile<'_, T>> + Send> {
    let (column_count, mut bands) =
        (width.div_ceil(TILE_SIZE), image.chunks_mut(width * TILE_SIZE));
    (0..).map(move |y| {
        let mut rows = bands.next().unwrap_or_default().chunks_mut(width);
        let tile_count = if rows.len() == 0 { 0 } else { column_count };
        let mut remaining_rows: [&mut [T]; TILE_SIZE] =
            std::array::from_fn(|_| rows.next().unwrap_or_default());
        let mut next_column = 0;
        std::iter::from_fn(move || {
            let (x, index) = (next_column, y * column_count + next_column);
            let merged_count = (index..y * column_count + tile_count)
                .take_while(|&tile| is_empty_tile(tile))
                .count()
                .max(1);
            next_column += merged_count;
            (x < tile_count).then(|| Tile {
                index,
                origin: [(x * TILE_SIZE) as i32, (y * TILE_SIZE) as i32],
                rows: remaining_rows.each_mut().map(|remainder| {
                    remainder
                        .split_off_mut(..(merged_count * TILE_SIZE).min(remainder.len()))
                        .unwrap_or_default()
                }),
            })
        })
    })
}

/// Runs `worker` on up to one thread per tile of an image of the given `size`. Each worker takes
/// tiles until none remain.
///
/// Each thread starts at its own tile row, which limits lock contention and false sharing, and
/// makes it write mostly the same rows in every frame.
pub fn process_tiles_in_parallel<T>(
    tile_rows: impl Iterator<Item = impl Iterator<Item = T> + Send>,
    size: [usize; 2],
    worker: impl Fn(&mut dyn Iterator<Item = T>) + Sync,
) {
    let [column_count, row_count] = size.map(|dimension| dimension.div_ceil(TILE_SIZE));
    let tile_rows: Vec<_> = tile_rows.take(row_count).map(Mutex::new).collect();
    let thread_count = rayon::current_num_threads();
    (0..thread_count.min(column_count * row_count)).into_par_iter().with_max_len(1).for_each(
        |_| {
            let (preceding_rows, following_rows) = tile_rows
                .split_at(rayon::current_thread_index().unwrap_or(0) * row_count / thread_count);
            let ordered_rows = following_rows.iter().chain(preceding_rows.iter().rev());
            worker(
                &mut ordered_rows
                    .flat_map(|tile_row| std::iter::from_fn(move || tile_row.lock().ok()?.next())),
            );
        },
    );
}
