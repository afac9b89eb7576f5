//! Camera placement and layer selection for dataset views.

use std::{fmt, str::FromStr};

use inei::{Angles, Layer, Options};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A sanity limit on the view count per model.
#[cfg(feature = "clap")]
const MAX_VIEW_COUNT: i64 = 100_000;

/// The golden angle in degrees, whose multiples are evenly distributed in azimuth (Vogel 1979).
const GOLDEN_ANGLE: f64 = 137.507_764_050_037_85;

/// The view configuration for each model.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Views {
    /// Number of views per model
    #[cfg_attr(feature = "clap", arg(long = "views", value_name = "N", default_value_t = Self::default().count, value_parser = clap::value_parser!(u32).range(1..=MAX_VIEW_COUNT)))]
    pub count: u32,

    /// Layers to write for each view: any of color, depth, normal, mask, object_id and face_id
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B,…", value_delimiter = ',', default_values_t = Self::default().layers))]
    pub layers: Vec<Layer>,

    /// Random seed for camera placement, combined with each model's name
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,

    /// Camera elevation range in degrees; -90,90 is the full sphere
    #[cfg_attr(
        feature = "clap",
        arg(
            long,
            value_name = "LOW,HIGH",
            default_value_t,
            allow_hyphen_values = true,
            conflicts_with = "elevation"
        )
    )]
    pub elevations: ElevationRange,
}

impl Default for Views {
    fn default() -> Self {
        Self {
            count: 24,
            layers: vec![Layer::Color],
            seed: 0,
            elevations: ElevationRange::default(),
        }
    }
}

impl Views {
    /// Returns the layers deduplicated, in canonical order.
    pub(crate) fn collect_unique_layers(&self) -> Vec<Layer> {
        Layer::ALL.iter().copied().filter(|layer| self.layers.contains(layer)).collect()
    }

    /// Returns the camera angles for the model `name`: an equal-area Fibonacci spiral over the
    /// elevation range, or a ring if `options.elevation` is set.
    pub(crate) fn sample_angles(&self, name: &str, options: &Options) -> Vec<Angles> {
        // Use a hash, since an RNG's sequence may change between releases of its library.
        let hash_to_unit = |label: &str| {
            let bits = xxh3_64_with_seed(format!("{label} {name}").as_bytes(), self.seed);
            (bits >> 11) as f64 / (1u64 << 53) as f64
        };
        let first_azimuth = options.azimuth.unwrap_or(360.0 * hash_to_unit("azimuth"));
        let [low, high] = self.elevations.0.map(|degrees| degrees.to_radians().sin());
        let (count, elevation_jitter) = (f64::from(self.count), hash_to_unit("elevation"));
        let angles = (0..self.count).map(f64::from).map(|view_index| match options.elevation {
            Some(elevation) => {
                Angles { azimuth: first_azimuth + 360.0 * view_index / count, elevation }
            }
            None => Angles {
                azimuth: first_azimuth + GOLDEN_ANGLE * view_index,
                elevation: (high + (low - high) * (view_index + elevation_jitter) / count)
                    .asin()
                    .to_degrees(),
            },
        });
        angles.collect()
    }
}

/// The minimum and maximum elevation in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ElevationRange([f64; 2]);

impl Default for ElevationRange {
    fn default() -> Self {
        Self([-30.0, 60.0])
    }
}

impl FromStr for ElevationRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected two angles from -90 to 90, the lower first, such as 0,60";
        let (low, high) = text.split_once(',').ok_or(EXPECTED)?;
        let (low, high) = (inei::finite(low)?, inei::finite(high)?);
        [-90.0, low, high, 90.0].is_sorted().then_some(Self([low, high])).ok_or(EXPECTED)
    }
}

impl fmt::Display for ElevationRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.0[0], self.0[1])
    }
}
