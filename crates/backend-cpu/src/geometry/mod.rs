//! The geometry stage: culls, clips and bins triangle packets, using only positions.
//!
//! Transformed vertices are not stored. Each tile projects its packets again, which costs about two
//! cycles per triangle, less than storing and reloading them.

mod bins;
mod clip;
mod packet;
mod project;

pub use bins::{BinEntry, TileBins};
pub use packet::{MeshCache, PackedMesh, Packet};
pub use project::{EXACT_SUM_LIMIT, RasterGrid, SnappedTriangles, sum_of_products};

use std::cmp::Reverse;

use glam::{DMat4, DVec3, DVec4, Mat3, Mat4, Vec3};
use inei_prepare::{Draw, DrawKind, Samples, View};

/// The factor that scales a perspective camera's near plane distance. The prepared frame's near
/// plane leaves a margin for single-precision clipping, which would cut off nearby objects in a
/// very large scene.
const NEAR_PLANE_SCALE: f64 = 1.0 / 1024.0;

/// The longest depth range of an orthographic camera, in pixels, that single precision resolves
/// to a small fraction of a pixel throughout.
const MAX_UNIFORM_DEPTH_RANGE: f64 = 16_384.0;

/// A set of draws rendered from one view.
pub struct Pass<'a> {
    /// The view used for culling.
    pub view: View,
    /// The view's projection, with its depths offset so that the near plane is at
    /// `grid.near_depth`.
    pub clip_from_world: DMat4,
    /// In a camera's pass, the eye in homogeneous world coordinates.
    pub eye: DVec4,
    pub grid: RasterGrid,
    /// Sorted front to back, for early occlusion culling.
    pub draw_calls: Vec<DrawCall<'a>>,
}

/// One draw within a pass.
pub struct DrawCall<'a> {
    pub draw: &'a Draw,
    /// Breaks depth ties between draws of the same facing: the greater index is on top.
    pub submission_index: u32,
    pub mesh: &'a PackedMesh,
    pub clip_from_local: Mat4,
    pub world_from_local: Mat3,
    pub world_offset: Vec3,
    pub normal_matrix: Mat3,
    pub is_mirrored: bool,
    /// A triangle is culled if `signed_area * cull_sign > 0`.
    pub cull_sign: f32,
    pub has_transparency: bool,
    pub has_varying_alpha: bool,
}

impl<'a> Pass<'a> {
    /// A pass whose depths are most precise near the camera, whatever the scene's extent.
    pub fn for_camera(
        view: &View,
        samples: Samples,
        draws: impl Iterator<Item = &'a Draw>,
        meshes: &'a MeshCache,
    ) -> Self {
        let (mut view, mut near_depth) = (*view, 1.0);
        if view.is_orthographic() {
            // Depths then run from just below 0 toward −1, so their error grows with distance.
            let depth_per_pixel = view.clip_from_world.row(2).truncate().length() * view.pixel_size;
            if depth_per_pixel * MAX_UNIFORM_DEPTH_RANGE < 1.0 {
                near_depth = -depth_per_pixel * MAX_UNIFORM_DEPTH_RANGE / 4.0;
            }
        } else {
            let scale = DMat4::from_scale(DVec3::ONE.with_z(NEAR_PLANE_SCALE));
            view.clip_from_world = scale * view.clip_from_world;
        }
        Self::new(view, near_depth, samples, draws, meshes)
    }

    /// A pass whose depths are those of `view`, as a shadow lookup expects.
    pub fn for_light(
        view: &View,
        draws: impl Iterator<Item = &'a Draw>,
        meshes: &'a MeshCache,
    ) -> Self {
        Self::new(*view, 1.0, Samples::One, draws, meshes)
    }

    fn new(
        view: View,
        near_depth: f64,
        samples: Samples,
        draws: impl Iterator<Item = &'a Draw>,
        meshes: &'a MeshCache,
    ) -> Self {
        let clip_from_world =
            DMat4::from_translation(DVec3::Z * (near_depth - 1.0)) * view.clip_from_world;
        let eye =
            if view.is_orthographic() { clip_from_world.row(2).with_w(0.0) } else { DVec4::W };
        let visible_draws =
            (1..).zip(draws).filter(|(_, draw)| view.intersects_box(draw.bounding_box_corners()));
        let mut visible_draws: Vec<_> = visible_draws.collect();
        visible_draws.sort_by_cached_key(|(_, draw)| {
            Reverse(view.compute_center_depth(draw).max(0.0).to_bits())
        });
        let draw_calls = visible_draws.into_iter().map(|(submission_index, draw)| DrawCall {
            draw,
            submission_index: if draw.kind == DrawKind::Ground { 0 } else { submission_index },
            mesh: meshes.get(&draw.mesh),
            clip_from_local: (clip_from_world * draw.transform).as_mat4(),
            world_from_local: draw.transform.matrix3.as_mat3(),
            world_offset: draw.transform.translation.as_vec3(),
            normal_matrix: draw.normal_matrix(),
            is_mirrored: draw.is_mirrored(),
            // With Y down, a counter-clockwise triangle has a negative area.
            cull_sign: match (draw.double_sided, draw.is_mirrored()) {
                (true, _) => 0.0,
                (false, false) => 1.0,
                (false, true) => -1.0,
            },
            has_transparency: draw.has_transparency(),
            has_varying_alpha: draw.has_varying_alpha(),
        });
        let grid = RasterGrid::new(view.width, view.height, samples, near_depth as f32);
        Self { view, clip_from_world, eye, grid, draw_calls: draw_calls.collect() }
    }

    /// Returns the draw call and packet that `entry` refers to.
    #[inline(always)]
    pub fn resolve_entry(&self, entry: &BinEntry) -> (&DrawCall<'a>, &'a Packet) {
        let draw_call = &self.draw_calls[entry.draw_call_index as usize];
        (draw_call, &draw_call.mesh.packets[entry.packet_index as usize])
    }
}
