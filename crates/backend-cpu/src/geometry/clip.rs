//! Clips triangles against the near plane and the guard band.

use fearless_simd::prelude::*;
use glam::{DVec4, IVec2, Vec2, Vec4};
use inei_prepare::clip_polygon;

use super::{RasterGrid, project::ClipPositions};
use crate::simd::{F, LANES};

/// Clipping against five planes leaves at most eight vertices, or six triangles.
const MAX_CLIPPED_TRIANGLES: usize = 6;

/// Triangles produced by clipping one packet. They are shaded with the attributes of their source
/// triangles.
#[derive(Clone)]
pub struct ClippedTriangles {
    /// Clip-space positions, indexed by vertex, coordinate and lane.
    positions: [[[f32; LANES]; 4]; 3],
    /// The packet lane that each triangle came from.
    pub source_lanes: [u32; LANES],
    pub triangle_count: usize,
}

impl ClippedTriangles {
    pub const EMPTY: Self =
        Self { positions: [[[1.0; LANES]; 4]; 3], source_lanes: [0; LANES], triangle_count: 0 };

    /// Whether the result of clipping another triangle might not fit.
    pub fn is_full(&self) -> bool {
        self.triangle_count + MAX_CLIPPED_TRIANGLES > LANES
    }

    /// Clips the triangle in lane `source`, and adds the result.
    ///
    /// Intersections come from the `exact` vertices: rounding a distant vertex would move the whole
    /// plane. A vertex that unclipped triangles may share takes its `shared` single-precision
    /// value, which keeps the mesh watertight.
    pub fn clip_triangle(
        &mut self,
        exact: [DVec4; 3],
        shared: [Option<Vec4>; 3],
        source_lane: usize,
        grid: &RasterGrid,
    ) {
        let planes = create_planes(grid.guard_band, grid.near_depth).into_iter();
        let polygon = planes.fold(exact.to_vec(), |polygon, plane| clip_polygon(&polygon, plane));
        let round_vertex = |vertex: DVec4| {
            let index = exact.iter().position(|&original| original == vertex);
            index.and_then(|index| shared[index]).unwrap_or(vertex.as_vec4())
        };
        for fan in polygon.windows(2).skip(1).take(MAX_CLIPPED_TRIANGLES) {
            for (clip, vertex) in self.positions.iter_mut().zip([polygon[0], fan[0], fan[1]]) {
                for (lanes, value) in clip.iter_mut().zip(round_vertex(vertex).to_array()) {
                    lanes[self.triangle_count] = value;
                }
            }
            self.source_lanes[self.triangle_count] = source_lane as u32;
            self.triangle_count += 1;
        }
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> ClipPositions<S> {
        let mut clip = [[F::splat(simd, 0.0); 4]; 3];
        for (vector, lanes) in clip.as_flattened_mut().iter_mut().zip(self.positions.as_flattened())
        {
            *vector = F::load_array_ref(simd, lanes);
        }
        clip
    }
}

/// False if a triangle is not finite, or lies wholly outside one plane of the view frustum.
pub fn may_be_visible(vertices: [Vec4; 3], grid: &RasterGrid) -> bool {
    let vertices = vertices.map(|vertex| vertex.as_dvec4());
    let planes = create_planes([Vec2::ZERO, IVec2::from(grid.size).as_vec2()], grid.near_depth);
    planes.iter().all(|plane| vertices.iter().any(|&vertex| plane.dot(vertex) >= 0.0))
        && vertices.iter().all(|vertex| vertex.is_finite())
}

/// The near plane, and the sides of the rectangle of pixels from `low` to `high`, facing inward.
#[inline]
fn create_planes([low, high]: [Vec2; 2], near_depth: f32) -> [DVec4; 5] {
    [
        DVec4::new(0.0, 0.0, -1.0, near_depth.into()),
        DVec4::new(1.0, 0.0, 0.0, (-low.x).into()),
        DVec4::new(-1.0, 0.0, 0.0, high.x.into()),
        DVec4::new(0.0, 1.0, 0.0, (-low.y).into()),
        DVec4::new(0.0, -1.0, 0.0, high.y.into()),
    ]
}
