//! Images and textures.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use glam::{Affine2, UVec2, Vec2};

/// Cells along each side of the grid that summarizes where an image is transparent.
const ALPHA_GRID_SIZE: u32 = 64;

/// The pixel format of an [`Image`], with 8 bits per channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    /// Red, green and blue.
    Rgb = 3,
    /// Red, green, blue and straight alpha.
    Rgba = 4,
}

/// A decoded image, top row first.
#[derive(Clone)]
pub struct Image {
    width: u32,
    height: u32,
    channels: Channels,
    bytes: Vec<u8>,
    is_opaque: bool,
    transparent: bool,
    /// One bit per cell, set where any alpha is above 0. Computed on first use.
    alpha_grid: OnceLock<Vec<u64>>,
}

impl PartialEq for Image {
    fn eq(&self, other: &Self) -> bool {
        (self.width, self.channels, &self.bytes) == (other.width, other.channels, &other.bytes)
    }
}

impl Image {
    /// Creates an image from pixel data.
    ///
    /// # Panics
    /// If `width` or `height` is 0, or `bytes` does not hold exactly `width × height` pixels.
    pub fn new(width: u32, height: u32, channels: Channels, bytes: Vec<u8>) -> Self {
        assert!(width > 0 && height > 0, "image width and height must be nonzero");
        assert_eq!(bytes.len(), width as usize * height as usize * channels as usize);
        let is_opaque =
            channels == Channels::Rgb || bytes.as_chunks::<4>().0.iter().all(|p| p[3] == u8::MAX);
        let transparent = !is_opaque && bytes.as_chunks::<4>().0.iter().all(|pixel| pixel[3] == 0);
        Self { width, height, channels, bytes, is_opaque, transparent, alpha_grid: OnceLock::new() }
    }

    /// Returns the width in pixels.
    #[inline]
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Returns the height in pixels.
    #[inline]
    pub fn height(&self) -> u32 {
        self.height
    }

    /// Returns the pixel format.
    #[inline]
    pub fn channels(&self) -> Channels {
        self.channels
    }

    /// Returns the pixel data in row-major order.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns whether every pixel has an alpha of 255.
    pub fn is_opaque(&self) -> bool {
        self.is_opaque
    }

    /// Whether alpha is 0 in every pixel.
    pub fn is_transparent(&self) -> bool {
        self.transparent
    }

    /// Whether alpha is 0 throughout a rectangle of texture coordinates within 0 to 1, with V
    /// upward. It is conservative, by up to a cell of the grid.
    pub(crate) fn is_transparent_within(&self, min: Vec2, max: Vec2) -> bool {
        let size = UVec2::new(self.width, self.height);
        let to_texel =
            |u, v: f32| (Vec2::new(u, 1.0 - v) * size.as_vec2()).as_uvec2().min(size - 1);
        let (first, last) = (to_texel(min.x, max.y), to_texel(max.x, min.y));
        let center = (first + last) / 2;
        if self.pixel(center.x, center.y)[3] > 0 {
            return false;
        }
        let cell_size = size.map(|side| side.div_ceil(ALPHA_GRID_SIZE));
        let grid = self.alpha_grid.get_or_init(|| {
            let mut grid = vec![0; ALPHA_GRID_SIZE as usize];
            let rows = self.bytes.as_chunks::<4>().0.chunks(self.width as usize);
            for (y, row) in rows.enumerate() {
                for (column, pixels) in row.chunks(cell_size.x as usize).enumerate() {
                    let is_visible = pixels.iter().any(|pixel| pixel[3] > 0);
                    grid[y / cell_size.y as usize] |= u64::from(is_visible) << column;
                }
            }
            grid
        });
        let (first, last) = (first / cell_size, last / cell_size);
        let columns = u64::MAX << first.x & u64::MAX >> (ALPHA_GRID_SIZE - 1 - last.x);
        grid[first.y as usize..=last.y as usize].iter().all(|row| row & columns == 0)
    }

    /// Returns the RGBA pixel in column `x` of row `y`.
    #[inline]
    pub fn pixel(&self, x: u32, y: u32) -> [u8; 4] {
        let channel_count = self.channels as usize;
        let start = (y as usize * self.width as usize + x as usize) * channel_count;
        let bytes = &self.bytes[start..start + channel_count];
        [bytes[0], bytes[1], bytes[2], bytes.get(3).copied().unwrap_or(u8::MAX)]
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({}x{}, {:?})", self.width, self.height, self.channels)
    }
}

/// An image with its sampler state and UV transform. The UV origin is at the bottom left.
#[derive(Clone, Debug)]
pub struct Texture {
    /// The source image.
    pub image: Arc<Image>,
    /// The transform from mesh UVs to texture coordinates.
    pub transform: Affine2,
    /// The wrap modes for U and V.
    pub wrap: [Wrap; 2],
    /// Whether magnification uses nearest filtering instead of linear.
    pub nearest_mag_filter: bool,
    /// Whether to sample with UV set 1, if the mesh has it.
    pub uses_second_uvs: bool,
}

impl Texture {
    /// A texture of `image`, with the UV transform and sampler state of `previous` if there is one.
    pub fn replace_image(previous: Option<Self>, image: Arc<Image>) -> Self {
        match previous {
            Some(previous) => Self { image, ..previous },
            None => image.into(),
        }
    }
}

impl From<Arc<Image>> for Texture {
    fn from(image: Arc<Image>) -> Self {
        Self {
            image,
            transform: Affine2::IDENTITY,
            wrap: [Wrap::Repeat; 2],
            nearest_mag_filter: false,
            uses_second_uvs: false,
        }
    }
}

/// The wrap mode for texture coordinates outside [0, 1].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// Repeat.
    Repeat,
    /// Clamp to edge.
    Clamp,
    /// Mirrored repeat.
    Mirror,
}
