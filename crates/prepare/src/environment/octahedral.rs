//! An octahedral radiance map with +Y at the center.

use glam::Vec3A;
use rayon::prelude::*;

/// A square map of `resolution + 1` texels per side. Border texels lie on the octahedron's edges.
pub(super) struct OctahedralMap {
    pub resolution: usize,
    pub radiance: Vec<Vec3A>,
}

impl OctahedralMap {
    /// Evaluates `radiance` at the unit direction of each texel.
    pub fn new(resolution: usize, radiance: impl Fn(Vec3A) -> Vec3A + Sync) -> Self {
        Self::from_texel_fn(resolution, |x, y| {
            radiance(decode_octahedral(resolution, x, y).normalize())
        })
    }

    fn from_texel_fn(resolution: usize, radiance: impl Fn(usize, usize) -> Vec3A + Sync) -> Self {
        let mut texels = vec![Vec3A::ZERO; (resolution + 1) * (resolution + 1)];
        texels.par_chunks_mut(resolution + 1).enumerate().with_min_len(8).for_each(|(y, row)| {
            row.iter_mut().enumerate().for_each(|(x, texel)| *texel = radiance(x, y));
        });
        Self { resolution, radiance: texels }
    }

    /// The index of texel `(x, y)`, with octahedral wrapping for up to one side length out of
    /// bounds.
    fn wrap_texel_index(&self, mut x: isize, mut y: isize) -> usize {
        let max_index = self.resolution as isize;
        if x < 0 || x > max_index {
            (x, y) = (if x < 0 { -x } else { 2 * max_index - x }, max_index - y);
        }
        if y < 0 || y > max_index {
            (x, y) = (max_index - x, if y < 0 { -y } else { 2 * max_index - y });
        }
        (y * (max_index + 1) + x) as usize
    }

    /// Halves the resolution with a tent filter.
    pub fn downsample(&self) -> Self {
        Self::from_texel_fn(self.resolution / 2, |x, y| {
            let fetch = |dx, dy| {
                self.radiance[self.wrap_texel_index(2 * x as isize + dx, 2 * y as isize + dy)]
            };
            let filter_row = |dy| fetch(-1, dy) + fetch(0, dy) * 2.0 + fetch(1, dy);
            (filter_row(-1) + filter_row(0) * 2.0 + filter_row(1)) / 16.0
        })
    }

    /// Convolves `mip_levels[0]` with a GGX lobe of the given `alpha`, assuming `n = v` (Karis,
    /// 2013). Samples the smallest level that still resolves the lobe.
    pub fn prefilter_ggx(mip_levels: &[Self], alpha: f32) -> Self {
        let resolves_lobe = |level: &&Self| level.resolution as f32 * alpha >= 4.0;
        let source = mip_levels.iter().rfind(resolves_lobe).unwrap_or(&mip_levels[0]);
        let (resolution, max_index) = (mip_levels[0].resolution, source.resolution);
        // Five half-widths contain nearly all of the lobe's energy.
        let filter_radius = (max_index as f32 * alpha * 1.8).ceil() as isize;
        let covers_whole_map = 2 * filter_radius >= max_index as isize;
        let texels = (0..=max_index).flat_map(|y| (0..=max_index).map(move |x| (x, y)));
        let texels: Vec<_> = texels
            .map(|(x, y)| {
                let point = decode_octahedral(max_index, x, y);
                // Border texels appear twice in the full map, so they get half the weight.
                let edge_weight = |coordinate| {
                    if covers_whole_map && coordinate % max_index == 0 { 0.5 } else { 1.0 }
                };
                (point.normalize(), edge_weight(x) * edge_weight(y) / point.length().powi(3))
            })
            .collect();
        Self::from_texel_fn(resolution, |x, y| {
            let axis = decode_octahedral(resolution, x, y).normalize();
            let filter_range = |coordinate: usize| {
                let center = ((coordinate * max_index + resolution / 2) / resolution) as isize;
                if covers_whole_map {
                    0..max_index as isize + 1
                } else {
                    center - filter_radius..center + filter_radius + 1
                }
            };
            let (mut sum, mut weight_sum) = (Vec3A::ZERO, 0.0);
            for (x, y) in filter_range(y).flat_map(|y| filter_range(x).map(move |x| (x, y))) {
                let index = source.wrap_texel_index(x, y);
                let (direction, solid_angle) = texels[index];
                let cosine = direction.dot(axis).max(0.0);
                let ggx_denominator = (1.0 + cosine) / 2.0 * (alpha * alpha - 1.0) + 1.0;
                let weight = cosine * solid_angle / (ggx_denominator * ggx_denominator);
                (sum, weight_sum) = (sum + source.radiance[index] * weight, weight_sum + weight);
            }
            sum / weight_sum
        })
    }
}

/// The point on the unit octahedron that corresponds to texel `(x, y)`.
fn decode_octahedral(resolution: usize, x: usize, y: usize) -> Vec3A {
    let [x, z] = [x, y].map(|coordinate| 2.0 * coordinate as f32 / resolution as f32 - 1.0);
    let up = 1.0 - x.abs() - z.abs();
    let fold_offset = (-up).max(0.0);
    Vec3A::new(x - fold_offset.copysign(x), up, z - fold_offset.copysign(z))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefiltering_at_max_roughness_gives_irradiance() {
        // With radiance 1 above the horizon and 0 below, irradiance is (1 + normal.y) / 2.
        let sky = OctahedralMap::new(64, |direction| {
            Vec3A::splat((direction.y * 50.0 + 0.5).clamp(0.0, 1.0))
        });
        let irradiance = OctahedralMap::prefilter_ggx(&[sky.downsample().downsample()], 1.0);
        let expected = OctahedralMap::new(16, |normal| Vec3A::splat((1.0 + normal.y) / 2.0));
        for (actual, expected) in irradiance.radiance.iter().zip(expected.radiance) {
            assert!(actual.abs_diff_eq(expected, 0.02), "expected {expected}, got {actual}");
        }
    }
}
