//! Samples environment maps and occlusion volumes.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::{DensityVolume, EnvironmentMap};
use inei_shading::V3;

use super::texture::clamp_texel_and_fract;
use crate::simd::{F, Lanes, TexelGrid, gather_pairs, split_floor_fract};

/// Bilinearly samples the radiance at `coords`, in texels from the center of the first texel.
#[simd]
#[inline(never)]
pub fn sample_environment<S: Simd>(
    simd: S,
    map: &EnvironmentMap,
    coords: [Lanes<S>; 2],
) -> V3<Lanes<S>> {
    let ((column, fract_x), (row, fract_y)) =
        (split_floor_fract(coords[0].0), split_floor_fract(coords[1].0));
    let [top, bottom] =
        TexelGrid { values: &map.texels, stride: map.width }.gather_footprints(&column, &row);
    let mut sums = [F::splat(simd, 0.0); 3];
    for ([left, right], weight) in [(top, -fract_y + 1.0), (bottom, fract_y)] {
        let right_weight = weight * fract_x;
        for (texel, weight) in [(left, weight - right_weight), (right, right_weight)] {
            let weight = weight * (((texel >> 27) + (127 - 24)) << 23).bitcast::<F<S>>();
            for (channel, sum) in (0..).zip(&mut sums) {
                let mantissa = (texel >> (9 * channel)) & 511;
                *sum = mantissa.cast_signed().to_float::<F<S>>().mul_add(weight, *sum);
            }
        }
    }
    V3::new(Lanes(sums[0]), Lanes(sums[1]), Lanes(sums[2]))
}

/// Trilinearly samples the density, from 0 to 1, at `point` in voxel coordinates.
#[inline(always)]
pub fn sample_volume<S: Simd>(volume: &DensityVolume, point: V3<Lanes<S>>) -> Lanes<S> {
    let [width, height, depth] = volume.size;
    let (x, fract_x) = clamp_texel_and_fract(point.x.0 - 0.5, width as f32);
    let (y, fract_y) = clamp_texel_and_fract(point.y.0 - 0.5, height as f32);
    let (z, fract_z) = clamp_texel_and_fract(point.z.0 - 0.5, depth as f32);
    let (left, right) =
        gather_pairs(&volume.quads, ((z * height as i32 + y) * width as i32 + x).cast_unsigned());
    let mut corners = [fract_x; 4];
    for (byte, corner) in (0..).zip(&mut corners) {
        let (left, right) = ((left >> (8 * byte)) & 255, (right >> (8 * byte)) & 255);
        *corner = lerp(left.cast_signed().to_float(), right.cast_signed().to_float(), fract_x);
    }
    Lanes(
        lerp(lerp(corners[0], corners[1], fract_y), lerp(corners[2], corners[3], fract_y), fract_z)
            * (1.0 / 255.0),
    )
}

#[inline(always)]
fn lerp<S: Simd>(from: F<S>, to: F<S>, t: F<S>) -> F<S> {
    (to - from).mul_add(t, from)
}
