//! Output image size.

use std::{fmt, str::FromStr};

/// A validated image width and height in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    width: u32,
    height: u32,
}

impl Size {
    /// The maximum width and height in pixels.
    pub const MAX_DIMENSION: u32 = 65_535;
    /// The maximum pixel count: 16384², which is 1 GiB of RGBA8.
    pub const MAX_PIXEL_COUNT: u64 = 1 << 28;

    /// Creates a size, or returns a message that names the exceeded limit.
    pub fn new(width: u32, height: u32) -> Result<Self, String> {
        let valid_range = 1..=Self::MAX_DIMENSION;
        if !valid_range.contains(&width) || !valid_range.contains(&height) {
            Err(format!("width and height must be from 1 to {} pixels", Self::MAX_DIMENSION))
        } else if u64::from(width) * u64::from(height) > Self::MAX_PIXEL_COUNT {
            Err(format!(
                "{width}x{height} exceeds the limit of {} pixels (16384x16384)",
                Self::MAX_PIXEL_COUNT
            ))
        } else {
            Ok(Self { width, height })
        }
    }

    /// Returns the width in pixels.
    pub fn width(self) -> u32 {
        self.width
    }

    /// Returns the height in pixels.
    pub fn height(self) -> u32 {
        self.height
    }

    /// Returns the pixel count.
    pub fn area(self) -> usize {
        self.width as usize * self.height as usize
    }
}

impl Default for Size {
    fn default() -> Self {
        Self { width: 1024, height: 1024 }
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
        let parse_dimension = |text: &str| {
            let dimension =
                text.trim().parse::<u64>().map_err(|_| "expected a size such as 1920x1080 or 512");
            dimension.map(|dimension| u32::try_from(dimension).unwrap_or(u32::MAX))
        };
        Self::new(parse_dimension(width)?, parse_dimension(height)?)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}
