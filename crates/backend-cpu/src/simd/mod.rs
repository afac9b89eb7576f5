//! Portable 16-lane SIMD.
//!
//! Every function that uses a vector is either `#[simd]`, which compiles it with the level's target
//! features, or `#[inline(always)]`, which inlines it into one that is. The same applies to
//! closures, which is why loops are used instead of `map`.

mod gather;
mod lanes;
#[cfg_attr(not(target_arch = "x86_64"), path = "portable.rs")]
mod x86;

pub use gather::{TexelGrid, expand, gather_pairs, gather_quads, load_four_rows, permute};
pub use lanes::Lanes;

use std::str::FromStr;

use fearless_simd::{Level, f32x16, i32x16, mask32x16, prelude::*, u32x16};

/// Lanes per vector. Using two AVX2 registers at a time hides more latency than one.
pub const LANES: usize = 16;

pub type F<S> = f32x16<S>;
pub type I<S> = i32x16<S>;
pub type U<S> = u32x16<S>;
pub type Mask<S> = mask32x16<S>;

/// A SIMD instruction set that this processor supports.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel(pub(crate) Level);

impl Default for SimdLevel {
    fn default() -> Self {
        Self(Level::new())
    }
}

impl SimdLevel {
    /// The levels that both the rasterizer and this processor support, best first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        #[cfg(target_arch = "x86_64")]
        let levels = [
            best.as_avx512().map(Level::Avx512),
            best.as_avx2().map(Level::Avx2),
            best.as_sse2().map(Level::Sse2),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [Some(best)];
        levels.into_iter().flatten().map(Self).collect()
    }
}

impl FromStr for SimdLevel {
    type Err = String;

    /// Parses the name of an [available](Self::available) level, such as `avx2`.
    fn from_str(text: &str) -> Result<Self, String> {
        let name = |level: &Self| format!("{:?}", level.0).split('(').next().map(str::to_lowercase);
        let levels = Self::available();
        let names: Vec<_> = levels.iter().flat_map(name).collect();
        let index = names.iter().position(|name| name == text);
        index.map(|index| levels[index]).ok_or(format!("this processor has {}", names.join(", ")))
    }
}

/// Runs `$work` with `$simd` bound to the token of a [`SimdLevel`].
///
/// On x86-64, SSE4.2 is omitted: it is the best level of few processors, and another copy of every
/// kernel would add a third to the build.
macro_rules! with_simd {
    ($level:expr, $simd:ident => $work:expr) => {{
        let level: fearless_simd::Level = $level.0;
        #[cfg(target_arch = "x86_64")]
        let result = if let Some($simd) = level.as_avx512() {
            $work
        } else if let Some($simd) = level.as_avx2() {
            $work
        } else {
            let $simd = level.as_sse2().expect("x86-64 includes SSE2");
            $work
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $work);
        result
    }};
}
pub(crate) use with_simd;

/// Iterates over the indices of the set bits, lowest first.
#[derive(Clone, Copy)]
pub struct SetBits(pub u64);

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then_some(self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        lowest
    }
}

/// The column of each lane in a 4×4 block.
#[inline(always)]
pub fn lane_columns<S: Simd>(simd: S) -> I<S> {
    I::simd_from(simd, [0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3])
}

/// The row of each lane in a 4×4 block.
#[inline(always)]
pub fn lane_rows<S: Simd>(simd: S) -> I<S> {
    I::simd_from(simd, [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3])
}

/// The index of each lane.
#[inline(always)]
pub fn lane_indices<S: Simd>(simd: S) -> U<S> {
    U::simd_from(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])
}

/// The minimum, without NaN propagation, which takes eight instructions on WebAssembly.
#[inline(always)]
pub fn fast_min<S: Simd>(a: F<S>, b: F<S>) -> F<S> {
    if cfg!(target_family = "wasm") { a.simd_lt(b).select(a, b) } else { a.min(b) }
}

/// The maximum, without NaN propagation. See [`fast_min`].
#[inline(always)]
pub fn fast_max<S: Simd>(a: F<S>, b: F<S>) -> F<S> {
    if cfg!(target_family = "wasm") { b.simd_lt(a).select(a, b) } else { a.max(b) }
}

/// Broadcasts one lane to all lanes.
#[inline(always)]
pub fn broadcast_lane<S: Simd, V: SimdBase<S>>(vector: &V, lane: usize) -> V {
    V::splat(vector.token(), vector.as_slice()[lane % LANES])
}

/// Adding 1.5 × 2²³ to a value of magnitude below 2²² leaves the nearest integer in the low
/// mantissa bits. This is fast on every SIMD level.
const ROUNDING_BIAS: f32 = 12_582_912.0;

/// Rounds to the nearest integer, for magnitudes below 2²².
#[inline(always)]
pub fn round_to_int<S: Simd>(value: F<S>) -> I<S> {
    (value + ROUNDING_BIAS).bitcast::<I<S>>() - ROUNDING_BIAS.to_bits() as i32
}

/// The integer and fractional parts of non-negative values.
#[inline(always)]
pub fn split_floor_fract<S: Simd>(value: F<S>) -> (I<S>, F<S>) {
    let integer = value.to_int::<I<S>>();
    (integer, value - integer.to_float::<F<S>>())
}
