//! A contact sheet: a grid of thumbnails, each labeled with its name.

use inei::{Error, Picture, Size};
use unicode_normalization::UnicodeNormalization;
use unifont::Glyph;

/// GNU Unifont covers the Basic Multilingual Plane with bitmaps of this height, 8 or 16 pixels wide.
/// They are static data, so only the pages in use are ever loaded.
const GLYPH_HEIGHT: usize = 16;

/// The padding around each thumbnail and its label, in pixels.
const PADDING: usize = 6;

const BACKGROUND_COLOR: [u8; 4] = [232, 233, 236, 255];
const TEXT_COLOR: [u8; 4] = [30, 32, 38, 255];
const ERROR_TEXT_COLOR: [u8; 4] = [190, 30, 30, 255];

pub struct ContactSheet {
    size: Size,
    pixels: Vec<[u8; 4]>,
    column_count: usize,
    /// The width and height of one thumbnail.
    tile_size: [usize; 2],
}

impl ContactSheet {
    /// Creates an approximately square sheet for `tile_count` thumbnails of `tile_size`.
    pub fn new(tile_count: usize, tile_size: Size) -> Result<Self, Error> {
        let column_count = tile_count.saturating_sub(1).isqrt() + 1;
        let tile_size = [tile_size.width() as usize, tile_size.height() as usize];
        let [width, height] =
            get_tile_origin(tile_size, column_count, tile_count.div_ceil(column_count))
                .map(|dimension| u32::try_from(dimension).unwrap_or(u32::MAX));
        let size = Size::new(width, height).map_err(|reason| {
            Error::invalid_option(
                "size",
                format_args!("{}x{}", tile_size[0], tile_size[1]),
                format!("a sheet of {tile_count} models is too large: {reason}"),
            )
        })?;
        Ok(Self { size, pixels: vec![BACKGROUND_COLOR; size.area()], column_count, tile_size })
    }

    /// Draws tile `index`. `picture` is `None` for a model that failed.
    pub fn draw_tile(&mut self, index: usize, name: &str, picture: Option<&Picture>) {
        let [width, height] = self.tile_size;
        let [left, top] =
            get_tile_origin(self.tile_size, index % self.column_count, index / self.column_count);
        match picture {
            Some(picture) => {
                for (y, row) in picture.pixels().chunks(width).enumerate() {
                    self.pixels_from_mut(left, top + y)[..width].copy_from_slice(row);
                }
            }
            None => self.draw_label("failed", left, top + height / 2, ERROR_TEXT_COLOR),
        }
        self.draw_label(name, left, top + height + PADDING / 3, TEXT_COLOR);
    }

    pub fn into_picture(self) -> Picture {
        Picture::from_pixels(self.size, self.pixels)
    }

    /// Draws `text` centered in the tile width. Long text is truncated at the start, since the end
    /// of a path is the most specific.
    fn draw_label(&mut self, text: &str, left: usize, top: usize, color: [u8; 4]) {
        let glyphs = layout_text(text, self.tile_size[0]);
        let mut left = left + (self.tile_size[0] - measure_width(&glyphs)) / 2;
        for glyph in glyphs {
            for y in 0..GLYPH_HEIGHT {
                let row = self.pixels_from_mut(left, top + y);
                (0..glyph.get_width())
                    .filter(|&x| glyph.get_pixel(x, y))
                    .for_each(|x| row[x] = color);
            }
            left += glyph.get_width();
        }
    }

    /// Returns the pixels starting at (`x`, `y`).
    fn pixels_from_mut(&mut self, x: usize, y: usize) -> &mut [[u8; 4]] {
        &mut self.pixels[y * self.size.width() as usize + x..]
    }
}

/// Returns the top left corner of the tile in `column` and `row`.
fn get_tile_origin([width, height]: [usize; 2], column: usize, row: usize) -> [usize; 2] {
    [PADDING + column * (width + PADDING), PADDING + row * (height + GLYPH_HEIGHT + 2 * PADDING)]
}

/// The glyphs of `text`. If they exceed `max_width` pixels, an ellipsis replaces the start.
fn layout_text(text: &str, max_width: usize) -> Vec<&'static Glyph> {
    let get_glyph = |character| unifont::get_glyph(character).or(unifont::get_glyph('\u{fffd}'));
    // macOS stores accents and dakuten as combining characters.
    let mut glyphs: Vec<_> = text.nfc().filter_map(get_glyph).collect();
    if measure_width(&glyphs) > max_width {
        let ellipsis = Vec::from_iter(get_glyph('…'));
        let Some(mut remaining_width) = max_width.checked_sub(measure_width(&ellipsis)) else {
            return Vec::new();
        };
        let last_omitted = glyphs.iter().rposition(|glyph| {
            let overflows = glyph.get_width() > remaining_width;
            remaining_width = remaining_width.saturating_sub(glyph.get_width());
            overflows
        });
        glyphs.splice(..=last_omitted.unwrap_or_default(), ellipsis);
    }
    glyphs
}

fn measure_width(glyphs: &[&Glyph]) -> usize {
    glyphs.iter().map(|glyph| glyph.get_width()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_labels_keep_their_end_and_fit_every_width() {
        assert_eq!(layout_text("models/椅子a", 55), layout_text("…椅子a", 1000));
        for max_width in 0..120 {
            assert!(measure_width(&layout_text("models/椅子a🪑", max_width)) <= max_width);
        }
    }

    #[test]
    fn combining_characters_are_composed() {
        assert_eq!(layout_text("か\u{3099}", 100), layout_text("が", 100));
    }
}
