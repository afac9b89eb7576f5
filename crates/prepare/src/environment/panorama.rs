//! Sampling an equirectangular image by direction.

use std::f32::consts::{PI, TAU};

use glam::Vec3A;
use inei_scene::Panorama;
use rayon::prelude::*;

/// Larger panoramas are first box-filtered to this size, which matches the environment map's
/// resolution.
const MAX_SIZE: [usize; 2] = [1024, 512];

/// Returns a function from a unit direction to bilinearly filtered radiance.
pub(super) fn create_sampler(panorama: &Panorama) -> impl Fn(Vec3A) -> Vec3A + Sync {
    let source_size = panorama.size();
    let [width, height] = [0, 1].map(|axis| source_size[axis].min(MAX_SIZE[axis]));
    let source_range = |index: usize, target_size: usize, axis: usize| {
        index * source_size[axis] / target_size..(index + 1) * source_size[axis] / target_size
    };
    let pixels = (0..width * height).into_par_iter().map(|index| {
        let (columns, rows) =
            (source_range(index % width, width, 0), source_range(index / width, height, 1));
        let pixel_count = columns.len() * rows.len();
        let pixels = rows.flat_map(|y| &panorama.pixels()[y * source_size[0]..][columns.clone()]);
        pixels.map(|&pixel| Vec3A::from(pixel)).sum::<Vec3A>() / pixel_count as f32
    });
    let pixels: Vec<_> = pixels.collect();
    move |direction| {
        let x = (direction.x.atan2(-direction.z) / TAU + 1.5) * width as f32 - 0.5;
        let y = (direction.y.clamp(-1.0, 1.0).acos() / PI * height as f32 - 0.5).max(0.0);
        let row = |row: usize| {
            let row = &pixels[row.min(height - 1) * width..];
            row[x as usize % width].lerp(row[(x as usize + 1) % width], x.fract())
        };
        row(y as usize).lerp(row(y as usize + 1), y.fract())
    }
}
