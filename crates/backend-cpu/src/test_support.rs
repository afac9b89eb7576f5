//! Rendering small scenes in unit tests.

use glam::DVec3;
use inei_prepare::{FrameDescriptor, FramePreparer, Output, PreparedFrame, Samples};
use inei_scene::{Camera, Projection, Scene};

use crate::{AovBuffers, Rasterizer, RenderJob};

/// Prepares a square frame of `size` pixels, seen from `position` toward the origin.
pub fn prepare_test_frame(
    preparer: &mut FramePreparer,
    scene: &Scene,
    position: DVec3,
    size: u32,
) -> PreparedFrame {
    let projection = Projection::default();
    let descriptor = FrameDescriptor {
        width: size,
        height: size,
        samples: Samples::Four,
        camera: Camera { position, target: DVec3::ZERO, up: DVec3::Y, projection },
        time: 0.0,
        output: Output::Color,
        low_depth_precision: false,
        fixed_studio: false,
    };
    preparer.prepare_frame(scene, &descriptor)
}

pub fn render_frame(rasterizer: &mut Rasterizer, frame: &PreparedFrame) -> Vec<[u8; 4]> {
    let mut pixels = vec![[0; 4]; (frame.view.width * frame.view.height) as usize];
    rasterizer.render(&mut [RenderJob { frame, pixels: &mut pixels, aovs: AovBuffers::default() }]);
    pixels
}
