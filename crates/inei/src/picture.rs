//! The rendered RGBA8 image.

use std::fmt;

use crate::Size;

/// sRGB pixels with straight alpha, top row first.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    size: Size,
    pub(crate) pixels: Vec<[u8; 4]>,
}

impl Picture {
    /// Creates a fully transparent image.
    pub fn new(size: Size) -> Self {
        Self { size, pixels: vec![[0; 4]; size.area()] }
    }

    /// Creates an image from `pixels`.
    ///
    /// # Panics
    /// If the length of `pixels` is not `size.area()`.
    pub fn from_pixels(size: Size, pixels: Vec<[u8; 4]>) -> Self {
        assert_eq!(pixels.len(), size.area(), "pixel count must match size {size}");
        Self { size, pixels }
    }

    /// Returns the width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Returns the pixels in row-major order.
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }

    /// Converts the image into RGBA bytes.
    pub fn into_bytes(self) -> Vec<u8> {
        self.pixels.into_flattened()
    }

    /// Returns the pixel in column `x` of row `y`.
    ///
    /// # Panics
    /// If `x` or `y` is out of bounds.
    pub fn pixel(&self, x: u32, y: u32) -> [u8; 4] {
        assert!(x < self.size.width(), "column {x} is out of bounds for size {}", self.size);
        self.pixels[y as usize * self.size.width() as usize + x as usize]
    }

    /// Returns whether every pixel has an alpha of 255.
    pub fn is_opaque(&self) -> bool {
        // Folding a whole chunk vectorizes; an early exit at the first non-opaque pixel would not.
        let and_pixels = |chunk: &[[u8; 4]]| {
            chunk.iter().fold(u32::MAX, |accumulator, &p| accumulator & u32::from_le_bytes(p))
        };
        self.pixels.chunks(4096).all(|chunk| and_pixels(chunk) >> 24 == 255)
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Picture({})", self.size)
    }
}
