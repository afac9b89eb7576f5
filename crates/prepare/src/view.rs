//! Camera and light projections onto a viewport.

use glam::{DAffine3, DMat4, DVec2, DVec3, DVec4, UVec2};
use inei_scene::{Camera, Projection};
use inei_shading::LightProjectionUniforms;

use crate::Draw;

/// A projection and its viewport size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    /// The world-to-clip matrix. After the perspective divide, `x` and `y` are in pixels from the
    /// top left, and `z` decreases from 1 at the near plane toward 0 (reversed Z, which makes the
    /// best use of floating-point precision).
    pub clip_from_world: DMat4,
    /// Width in pixels.
    pub width: u32,
    /// Height in pixels.
    pub height: u32,
    /// The world-space size of a pixel at `w = 1`.
    pub pixel_size: f64,
}

/// The view matrix and depth range from which a [`View`] is built. The view direction is −Z.
#[derive(Clone, Copy)]
pub(crate) struct ProjectionBuilder {
    pub view_from_world: DAffine3,
    pub is_perspective: bool,
    /// The minimum and maximum view-space depth of the geometry.
    pub depth_range: [f64; 2],
    /// The minimum near plane distance.
    pub min_near: f64,
}

impl ProjectionBuilder {
    /// The near plane distance: at half the nearest geometry's depth, subject to positive lower
    /// bounds.
    pub fn compute_near(&self) -> f64 {
        let [min_depth, max_depth] = self.depth_range;
        (min_depth / 2.0).max(max_depth * 1e-6).max(self.min_near).max(1e-12)
    }

    /// Builds a view of `size` pixels whose top left corner is at `origin`. `origin` and
    /// `pixel_size` are measured on the plane at distance 1.
    pub fn build_view(&self, origin: DVec2, pixel_size: f64, size: [u32; 2]) -> View {
        let (z, w) = if self.is_perspective {
            (DVec4::W * self.compute_near(), DVec4::NEG_Z)
        } else {
            let [min_depth, max_depth] = self.depth_range;
            // Extend the range, so that the farthest surface's depth stays above the clear value of
            // 0.
            let range = (max_depth - min_depth).max(pixel_size) * 1.5;
            (DVec4::new(0.0, 0.0, 1.0, min_depth + range) / range, DVec4::W)
        };
        let x = (DVec4::X - w * origin.x) / pixel_size;
        let y = (w * origin.y - DVec4::Y) / pixel_size;
        let clip_from_view = DMat4::from_cols(x, y, z, w).transpose();
        let [width, height] = size;
        View { clip_from_world: clip_from_view * self.view_from_world, width, height, pixel_size }
    }
}

impl View {
    pub(crate) fn from_camera(
        camera: &Camera,
        width: u32,
        height: u32,
        depth_range: [f64; 2],
        low_depth_precision: bool,
    ) -> Self {
        let (is_perspective, view_height, depth_range) = match camera.projection {
            Projection::Perspective { fov } => {
                (true, 2.0 * (fov.to_radians() / 2.0).tan(), depth_range)
            }
            Projection::Pinhole { focal, .. } => (true, focal.y.recip(), depth_range),
            // Offset the near plane from the nearest geometry, but not behind the camera.
            Projection::Orthographic { height } => (
                false,
                height,
                [(depth_range[0] - height / 16.0).max(0.0), depth_range[1] + height / 16.0],
            ),
        };
        let min_near = if low_depth_precision {
            camera.position.distance(camera.target).min(depth_range[1]) / 100.0
        } else {
            0.0
        };
        let builder = ProjectionBuilder {
            view_from_world: camera.view_from_world(),
            is_perspective,
            depth_range,
            min_near,
        };
        let pixel_size = view_height / f64::from(height);
        let size = UVec2::new(width, height).as_dvec2();
        let Projection::Pinhole { focal, center, skew } = camera.projection else {
            return builder.build_view(
                size * DVec2::new(-0.5, 0.5) * pixel_size,
                pixel_size,
                [width, height],
            );
        };
        // Maps square pixels relative to the optical axis to calibrated pixel coordinates.
        let calibration = DMat4::from_cols(
            DVec4::X * focal.x * size.x * pixel_size,
            DVec4::new(skew * size.x * pixel_size, 1.0, 0.0, 0.0),
            DVec4::Z,
            (center * size).extend(0.0).extend(1.0),
        );
        let square_pixel_view = builder.build_view(DVec2::ZERO, pixel_size, [width, height]);
        Self {
            clip_from_world: calibration * square_pixel_view.clip_from_world,
            ..square_pixel_view
        }
    }

    /// Whether the projection is orthographic.
    pub fn is_orthographic(&self) -> bool {
        self.clip_from_world.row(3).truncate() == DVec3::ZERO
    }

    /// Expresses this view in another space. `current_from_target` is a translation and uniform
    /// scale.
    pub(crate) fn to_space(self, current_from_target: DAffine3) -> Self {
        let (scale, matrix) =
            (current_from_target.matrix3.x_axis.x, self.clip_from_world * current_from_target);
        // In perspective, `w` remains a distance in world units.
        if self.is_orthographic() {
            Self { clip_from_world: matrix, pixel_size: self.pixel_size / scale, ..self }
        } else {
            Self { clip_from_world: matrix / scale, ..self }
        }
    }

    /// Returns the subview of `size` pixels whose top left pixel is `origin`.
    pub fn crop(&self, origin: [u32; 2], size: [u32; 2]) -> Self {
        let shift = DMat4::from_translation(-UVec2::from(origin).as_dvec2().extend(0.0));
        Self {
            clip_from_world: shift * self.clip_from_world,
            width: size[0],
            height: size[1],
            ..*self
        }
    }

    /// Converts the projection to uniforms for shadow map or cookie lookups.
    pub(crate) fn to_projection_uniforms(self) -> LightProjectionUniforms<f32> {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| self.clip_from_world.row(row).as_vec4());
        LightProjectionUniforms {
            x: x.truncate().into(),
            x_offset: x.w,
            y: y.truncate().into(),
            y_offset: y.w,
            z: z.truncate().into(),
            z_offset: z.w,
            w: w.truncate().into(),
            w_offset: w.w,
            texel_size: self.pixel_size as f32,
            max_x: self.width as f32 - 1.5,
            max_y: self.height as f32 - 1.5,
        }
    }

    /// Converts `depth` (`z / w`) to view-space distance, up to an additive constant.
    pub fn linearize_depth(&self, depth: f32) -> f32 {
        let z = self.clip_from_world.row(2);
        if self.is_orthographic() {
            -depth / z.truncate().length() as f32
        } else {
            z.w as f32 / depth
        }
    }

    /// The reversed-Z depth of the center of a draw's bounding box; greater is nearer.
    pub fn compute_center_depth(&self, draw: &Draw) -> f64 {
        self.clip_from_world
            .project_point3(draw.transform.transform_point3(draw.mesh.bounds().center()))
            .z
    }

    /// Conservative frustum test for a box with the given world-space `corners`.
    pub fn intersects_box(&self, corners: [DVec3; 8]) -> bool {
        let (width, height) = (f64::from(self.width), f64::from(self.height));
        let outcodes = corners.map(|corner| {
            let c = self.clip_from_world * corner.extend(1.0);
            let plane_distances = DVec4::new(c.x, width * c.w - c.x, c.y, height * c.w - c.y);
            plane_distances.cmplt(DVec4::ZERO).bitmask() | u32::from(c.z > c.w) << 4
        });
        outcodes.into_iter().fold(u32::MAX, |common_outcode, outcode| common_outcode & outcode) == 0
    }
}

/// Extends `depth_range` to include the view-space depths of `points`.
pub(crate) fn extend_depth_range(
    depth_range: [f64; 2],
    camera: &Camera,
    points: [DVec3; 8],
) -> [f64; 2] {
    let view = camera.view_from_world();
    let distances = points.map(|point| -view.transform_point3(point).z);
    distances.into_iter().fold(depth_range, |[min, max], d| [min.min(d), max.max(d)])
}
