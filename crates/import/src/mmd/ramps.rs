//! MMD's ten built-in toon ramps, which models reference without bundling them.

use std::sync::{Arc, LazyLock};

use glam::{U8Vec3, Vec3};
use inei_scene::{Channels, Image};

pub(super) const COUNT: usize = 10;

const ROW_COUNT: u32 = 32;
const WHITE: [u8; 3] = [255; 3];

/// Each ramp's gradient stops as `(row, color)`, from the lit top row down. The last four ramps are
/// plain white.
const STOPS: [&[(u32, [u8; 3])]; COUNT] = [
    &[(15, WHITE), (16, [205, 205, 205])],
    &[(15, WHITE), (16, [245, 225, 225])],
    &[(15, WHITE), (16, [154, 154, 154])],
    &[(15, WHITE), (16, [248, 239, 235])],
    &[(13, WHITE), (25, [254, 231, 222])],
    // Gold, with a specular highlight.
    &[(5, GOLD), (8, [255, 251, 219]), (11, GOLD), (20, GOLD), (25, [195, 172, 3])],
    &[],
    &[],
    &[],
    &[],
];
const GOLD: [u8; 3] = [255, 237, 97];

pub(super) fn format_file_name(ramp_index: usize) -> String {
    format!("toon{:02}.bmp", ramp_index + 1)
}

/// Returns the built-in ramp with the 0-based `ramp_index`.
pub(super) fn get_built_in(ramp_index: usize) -> Option<Arc<Image>> {
    static RAMPS: LazyLock<[Arc<Image>; COUNT]> = LazyLock::new(|| {
        STOPS.map(|stops| {
            let rows = (0..ROW_COUNT).flat_map(|row| interpolate_stops(stops, row));
            Arc::new(Image::new(1, ROW_COUNT, Channels::Rgb, rows.collect()))
        })
    });
    RAMPS.get(ramp_index).cloned()
}

fn interpolate_stops(stops: &[(u32, [u8; 3])], row: u32) -> [u8; 3] {
    let above = stops.iter().rfind(|stop| stop.0 <= row);
    match (above, stops.iter().find(|stop| stop.0 > row)) {
        (Some(&(top, from)), Some(&(bottom, to))) => {
            let [from, to] = [from, to].map(|rgb| U8Vec3::from(rgb).as_vec3());
            let fraction = (row - top) as f32 / (bottom - top) as f32;
            Vec3::lerp(from, to, fraction).round().as_u8vec3().into()
        }
        (above, below) => above.or(below).map_or(WHITE, |stop| stop.1),
    }
}
