//! Outlier removal for point clouds.

use glam::Vec3;

use super::{Mesh, Primitives, Vertex};
use crate::Bounds;

/// Points sampled to estimate a cloud's quantiles.
const MAX_SAMPLE_COUNT: usize = 4096;

/// The fraction of a cloud, at each end of each axis, that its core leaves out.
const TAIL_FRACTION: f64 = 0.01;

/// An outlier is farther than this from the core, in lengths of the core's longest side.
const OUTLIER_DISTANCE: f64 = 1.5;

/// Returns a point cloud's positions without its distant outliers, or `None` if it has no outliers.
pub fn select_inliers(cloud: &Mesh) -> Option<Mesh> {
    let vertices = cloud.vertices();
    let sample = vertices.iter().step_by(vertices.len().div_ceil(MAX_SAMPLE_COUNT).max(1));
    let mut positions: Vec<Vec3> = sample.map(|vertex| vertex.position).collect();
    let tail_count = (positions.len() as f64 * TAIL_FRACTION) as usize;
    if tail_count == 0 {
        return None;
    }
    let mut core = Bounds::EMPTY;
    for axis in 0..3 {
        positions.sort_unstable_by(|a, b| a[axis].total_cmp(&b[axis]));
        core.min[axis] = positions[tail_count][axis].into();
        core.max[axis] = positions[positions.len() - 1 - tail_count][axis].into();
    }
    let margin = core.size().max_element() * OUTLIER_DISTANCE;
    let limits = Bounds { min: core.min - margin, max: core.max + margin };
    // Scanners write invalid samples as one repeated point, which can be nearly all of a cloud.
    if margin == 0.0 || limits.union(cloud.bounds()) == limits {
        return None;
    }
    let inliers: Vec<Vertex> =
        vertices.iter().copied().filter(|vertex| limits.contains(vertex.position.into())).collect();
    let indices = (0..inliers.len() as u32).collect();
    Some(Mesh::new(inliers, Vec::new(), Primitives::Points(indices)))
}
