//! Fades the ground shadow out toward the image's edges, so that they do not cut it off.

use glam::{DAffine3, DVec2, DVec3, DVec4, Vec2, Vec3, Vec4Swizzles};
use inei_scene::{Mesh, Primitives, Vertex};

use crate::{View, clip_polygon};

/// The maximum width of the fade, as a fraction of the image's shorter side.
const MAX_FADE_WIDTH: f64 = 0.16;

/// The fade's width as a multiple of the gap between the objects and that edge. Where the objects
/// cross an edge, as in a close-up, their shadow does too.
const WIDTH_PER_GAP: f64 = 3.0;

/// Linear segments that approximate the fade's curve.
const SEGMENT_COUNT: u32 = 4;

/// The visible part of the unit square, with the fade as vertex alpha.
///
/// `hull` holds the extreme points of the objects, in the square's space.
pub(super) fn create_faded_square(
    view: &View,
    world_from_square: DAffine3,
    hull: &[DVec3],
) -> Mesh {
    let clip_from_square = view.clip_from_world * world_from_square;
    let (mut hull_min, mut hull_max) = (DVec2::INFINITY, DVec2::NEG_INFINITY);
    for clip in hull.iter().map(|point| clip_from_square * point.extend(1.0)) {
        let pixel = clip.xy() / clip.w.max(1e-9);
        (hull_min, hull_max) = (hull_min.min(pixel), hull_max.max(pixel));
    }
    let size = DVec2::new(view.width.into(), view.height.into());
    let [column_stops, row_stops] = [0, 1].map(|axis| {
        let gaps = [hull_min[axis], size[axis] - hull_max[axis]];
        let widths = gaps.map(|gap| (gap * WIDTH_PER_GAP).min(size.min_element() * MAX_FADE_WIDTH));
        Stops::new(size[axis], widths)
    });

    // Positive where the pixel coordinate on `axis` exceeds `coordinate`.
    let half_plane = |axis: usize, coordinate: f64| {
        clip_from_square.row(axis) - clip_from_square.row(3) * coordinate
    };
    let clip_to_band = |polygon: &[DVec4], axis: usize, [low, high]: [(f64, f64); 2]| {
        clip_polygon(&clip_polygon(polygon, half_plane(axis, low.0)), -half_plane(axis, high.0))
    };
    let square = [[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]]
        .map(|[x, z]| DVec4::new(x, 0.0, z, 1.0));
    let (mut vertices, mut colors, mut triangles) = (Vec::new(), Vec::new(), Vec::new());
    for &row in row_stops.0.array_windows() {
        let band = clip_to_band(&square, 1, row);
        for &column in column_stops.0.array_windows() {
            let cell = clip_to_band(&band, 0, column);
            let (first, count) = (vertices.len() as u32, cell.len() as u32);
            triangles.extend((2..count).map(|index| [first, first + index - 1, first + index]));
            for point in cell {
                let position = point.xyz();
                let pixel = clip_from_square.project_point3(position);
                let alpha = interpolate(column, pixel.x) * interpolate(row, pixel.y);
                colors.push([1.0, 1.0, 1.0, alpha as f32]);
                let uv = Vec2::new(0.5 + point.x as f32, 0.5 - point.z as f32);
                vertices.push(Vertex { position: position.as_vec3(), normal: Vec3::Y, uv });
            }
        }
    }
    Mesh::new(vertices, colors, Primitives::Triangles(triangles))
}

/// Pixel coordinates along one axis of the image, in ascending order, each with its alpha.
struct Stops(Vec<(f64, f64)>);

impl Stops {
    /// `widths` are those of the fades at the start and the end of an axis of `length` pixels.
    fn new(length: f64, widths: [f64; 2]) -> Self {
        let [start, end] = widths.map(|width| {
            if width <= 1.0 {
                return vec![(-1.0, 1.0)];
            }
            // Alpha reaches 0 one pixel inside the edge, so that the outermost pixels are empty.
            let fractions = (0..=SEGMENT_COUNT).map(|i| f64::from(i) / f64::from(SEGMENT_COUNT));
            fractions.map(|t| (1.0 + t * (width - 1.0), t * t * (3.0 - 2.0 * t))).collect()
        });
        let end = end.into_iter().rev().map(|(distance, alpha)| (length - distance, alpha));
        Self(start.into_iter().chain(end).collect())
    }
}

fn interpolate([low, high]: [(f64, f64); 2], coordinate: f64) -> f64 {
    let fraction = (coordinate - low.0) / (high.0 - low.0);
    // A vertex at the eye projects to NaN.
    if fraction.is_nan() { 0.0 } else { low.1 + (high.1 - low.1) * fraction.clamp(0.0, 1.0) }
}
