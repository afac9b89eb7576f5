//! The camera-relative space in which a frame is rendered.

use glam::{DAffine3, DVec3};
use inei_scene::{Bounds, Camera, Projection};

use crate::{FrameDescriptor, pose::MeshInstance};

/// Render space: scene space translated to the camera and rescaled.
pub(crate) struct RenderSpace {
    pub from_scene: DAffine3,
    pub scale: f64,
    /// The transform from scene space to a space of similar scale that is stable under camera
    /// motion.
    pub stable_from_scene: DAffine3,
    /// The scene-space bounding box of all geometry.
    pub bounds: Bounds,
    /// The minimum and maximum view-space depth of the geometry.
    pub depth_range: [f64; 2],
    pub low_depth_precision: bool,
}

impl RenderSpace {
    pub fn new(instances: &[MeshInstance], descriptor: &FrameDescriptor) -> Self {
        let compute_bounds = |transform: DAffine3| -> Bounds {
            instances
                .iter()
                .map(|instance| {
                    instance.mesh.bounds().transformed(transform * instance.scene_from_local)
                })
                .collect()
        };
        let view_bounds = compute_bounds(descriptor.camera.view_from_world());
        let max_distance = view_bounds.min.abs().max(view_bounds.max.abs()).max_element();
        let (scale, depth_range) = if max_distance.is_normal() {
            (
                max_distance.recip(),
                [-view_bounds.max.z / max_distance, -view_bounds.min.z / max_distance],
            )
        } else {
            (1.0, [0.0, 1.0])
        };
        let recenter_and_scale = |origin: DVec3, scale: f64| {
            DAffine3::from_scale(DVec3::splat(scale)) * DAffine3::from_translation(-origin)
        };
        let from_scene = recenter_and_scale(descriptor.camera.position, scale);

        // `f32` precision at the objects drops with camera distance, so the stable space follows
        // that distance in power-of-two steps.
        let bounds = compute_bounds(DAffine3::IDENTITY);
        let size = bounds.size().max_element();
        let stable_extent = size * (max_distance / size / 8.0).log2().ceil().max(0.0).exp2();
        let stable_from_scene = if stable_extent.is_normal() {
            recenter_and_scale(bounds.center(), stable_extent.recip())
        } else {
            from_scene
        };
        Self {
            from_scene,
            scale,
            stable_from_scene,
            bounds,
            depth_range,
            low_depth_precision: descriptor.low_depth_precision,
        }
    }

    pub fn transform_camera(&self, camera: &Camera) -> Camera {
        let projection = match camera.projection {
            Projection::Orthographic { height } => {
                Projection::Orthographic { height: height * self.scale }
            }
            perspective => perspective,
        };
        let target = (camera.target - camera.position) * self.scale;
        Camera { position: DVec3::ZERO, target, up: camera.up, projection }
    }
}
