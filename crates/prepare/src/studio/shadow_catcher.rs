//! The studio's shadow catcher: a transparent plane under the objects with a baked soft shadow.
//!
//! The objects are voxelized into horizontal bitmap slices. Shifting each slice in proportion to
//! its height and ORing them gives the shadow for one direction. Averaging many directions gives a
//! contact-hardening penumbra.

use std::sync::Arc;

use glam::{DVec2, DVec3, Vec3, Vec3Swizzles};
use inei_scene::{Bounds, Channels, ColorSpace, Image, Material, Texture, Wrap, encode_srgb};
use rayon::prelude::*;

use super::{
    edge_fade::create_faded_square,
    voxel_scene::VoxelizedScene,
    voxels::{GRID_SIZE, VoxelSlice},
};
use crate::{
    Draw, DrawKind, MaterialTextures, MipChain, RenderSpace, TextureBinding, TextureEncoding, View,
};

/// A disk of light directions, in slope space (horizontal distance per unit of height).
struct DiskLight {
    /// The distance of the disk's center from the zenith.
    offset: f64,
    radius: f64,
    /// The fraction of the ground's illumination that comes from this light.
    weight: f32,
}

const DISK_LIGHTS: [DiskLight; 2] = [
    DiskLight { offset: 0.0, radius: 1.5, weight: 0.5 },
    DiskLight { offset: 0.45, radius: 0.3, weight: 0.34 },
];

/// Sample directions per disk light.
const SAMPLE_COUNT: usize = 64;

/// Subtracted from the shadow's opacity, so that the shadow has a finite extent and does not darken
/// the whole image.
const MIN_SHADOW_OPACITY: f32 = 0.03;

impl VoxelizedScene {
    /// The corners of the ground's square, in render space.
    pub fn compute_ground_corners(&self, render_space: &RenderSpace) -> [DVec3; 8] {
        let square = Bounds { min: DVec3::new(-0.5, 0.0, -0.5), max: DVec3::new(0.5, 0.0, 0.5) };
        square.transform_corners(render_space.from_scene * self.scene_from_square)
    }

    /// Creates the shadow catcher, with its shadow offset toward `heading`. Returns `None` if it is
    /// outside `view`.
    pub fn create_shadow_catcher(
        &mut self,
        shadow_direction: DVec3,
        render_space: &RenderSpace,
        view: &View,
        color_space: ColorSpace,
    ) -> Option<Draw> {
        let mesh =
            create_faded_square(view, render_space.from_scene * self.scene_from_square, &self.hull);
        if mesh.triangles().is_empty() {
            return None;
        }
        let textures = match self
            .cached_shadow
            .take()
            .filter(|(cache_key, _)| *cache_key == (shadow_direction, color_space))
        {
            Some((_, textures)) => textures,
            None => {
                let image = Arc::new(self.bake_shadow_texture(shadow_direction.xz(), color_space));
                let mips = Arc::new(MipChain::new(
                    &image,
                    TextureEncoding { alpha: true, ..TextureEncoding::DATA },
                ));
                let texture = Texture { wrap: [Wrap::Clamp; 2], ..image.into() };
                Arc::new(MaterialTextures {
                    opacity: Some(TextureBinding::new(&texture, mips)),
                    ..MaterialTextures::default()
                })
            }
        };
        self.cached_shadow = Some(((shadow_direction, color_space), Arc::clone(&textures)));
        let material = Material { diffuse: Vec3::ZERO, two_sided: false, ..Material::default() };
        let geometry = (Arc::new(mesh), self.scene_from_square);
        Some(Draw::new(DrawKind::Ground, geometry, render_space, &material, textures))
    }

    /// Returns a black image whose alpha is the shadow's opacity. The row index increases along +Z.
    fn bake_shadow_texture(&self, shadow_direction: DVec2, color_space: ColorSpace) -> Image {
        let occluded_counts: Vec<_> = DISK_LIGHTS
            .par_iter()
            .map(|light| self.count_occluded_samples(light, shadow_direction))
            .collect();
        let occlusion: Vec<f32> = (0..GRID_SIZE * GRID_SIZE)
            .map(|cell_index| {
                let lights = DISK_LIGHTS.iter().zip(&occluded_counts);
                lights
                    .map(|(light, occluded_counts)| {
                        light.weight * f32::from(occluded_counts[cell_index])
                    })
                    .sum::<f32>()
                    / SAMPLE_COUNT as f32
            })
            .collect();
        let occlusion = blur_and_transpose(&blur_and_transpose(&occlusion));
        let pixels = occlusion.iter().enumerate().flat_map(|(cell_index, occlusion)| {
            let opacity = (occlusion - MIN_SHADOW_OPACITY).max(0.0)
                * compute_edge_fade(cell_index % GRID_SIZE, cell_index / GRID_SIZE);
            let alpha = match color_space {
                ColorSpace::Linear => opacity,
                ColorSpace::Display => 1.0 - encode_srgb(1.0 - opacity),
            };
            [0, 0, 0, (alpha * 255.0 + 0.5) as u8]
        });
        Image::new(GRID_SIZE as u32, GRID_SIZE as u32, Channels::Rgba, pixels.collect())
    }

    /// Counts the occluded sample directions of `light` for each ground cell.
    fn count_occluded_samples(&self, light: &DiskLight, shadow_direction: DVec2) -> Vec<u8> {
        let used_rows = self.slices.iter().map(|slice| {
            let first = slice.iter().position(|&row| row != 0).unwrap_or(0);
            first..slice.iter().rposition(|&row| row != 0).map_or(0, |last| last + 1)
        });
        let used_rows: Vec<_> = used_rows.collect();
        let mut counts = vec![0_u64; GRID_SIZE * GRID_SIZE / 8];
        for sample_index in 0..SAMPLE_COUNT {
            // A golden-angle spiral, denser toward the center.
            let radius =
                light.radius * ((sample_index as f64 + 0.5) / SAMPLE_COUNT as f64).powf(0.7);
            let slope = shadow_direction * light.offset
                + DVec2::from_angle(sample_index as f64 * 2.399_963) * radius;
            let mut shadow: VoxelSlice = [0; GRID_SIZE];
            for (slice_index, (slice, rows)) in self.slices.iter().zip(&used_rows).enumerate() {
                let shift = (slope * (slice_index as f64 + 0.5)).round().as_ivec2();
                let (left, right) = (shift.x.max(0) as u32, (-shift.x).max(0) as u32);
                for row in rows.clone() {
                    if let Some(target_row) =
                        shadow.get_mut(row.wrapping_add_signed(shift.y as isize))
                    {
                        *target_row |= slice[row].unbounded_shl(left).unbounded_shr(right);
                    }
                }
            }
            for (counts, row) in
                counts.as_chunks_mut::<{ GRID_SIZE / 8 }>().0.iter_mut().zip(shadow)
            {
                for (count, bits) in counts.iter_mut().zip(row.to_le_bytes()) {
                    *count += BITS_TO_BYTES[usize::from(bits)];
                }
            }
        }
        counts.iter().flat_map(|packed_counts| packed_counts.to_le_bytes()).collect()
    }
}

/// Expands each bit of the index to a byte, so that one addition updates eight counters.
const BITS_TO_BYTES: [u64; 256] = {
    let mut table = [0; 256];
    let mut bits = 1;
    while bits < 256 {
        table[bits] = table[bits / 2] << 8 | (bits % 2) as u64;
        bits += 1;
    }
    table
};

/// Blurs the grid along its columns to hide voxel aliasing, and transposes it.
fn blur_and_transpose(cells: &[f32]) -> Vec<f32> {
    const WEIGHTS: [f32; 5] = [0.09, 0.25, 0.32, 0.25, 0.09];
    let mut blurred = vec![0.0; cells.len()];
    for y in 2..GRID_SIZE - 2 {
        for x in 0..GRID_SIZE {
            let taps = WEIGHTS.iter().enumerate();
            blurred[x * GRID_SIZE + y] =
                taps.map(|(k, weight)| weight * cells[(y + k - 2) * GRID_SIZE + x]).sum();
        }
    }
    blurred
}

/// A smoothstep that reaches 0 before the plane's edge, to hide that edge.
fn compute_edge_fade(x: usize, y: usize) -> f32 {
    let [x, y] = [x, y].map(|cell_index| (cell_index as f32 + 0.5) / GRID_SIZE as f32 * 2.0 - 1.0);
    let t = ((0.97 - (x.powi(4) + y.powi(4)).sqrt().sqrt()) / 0.45).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
