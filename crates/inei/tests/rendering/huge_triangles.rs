//! Depth and visibility close to a floor that is kilometers wide.

use inei::{
    Frames, Layer, Renderer, Scene,
    glam::{DAffine3, DQuat, DVec2, DVec3},
    scene::{Camera, Projection},
};

use crate::support::*;

const SIZE: u32 = 96;
/// The side length of the tile on the floor. `TILE_HEIGHT` is its height above the floor.
const TILE_SIDE: f64 = 0.6;
const TILE_HEIGHT: f64 = 2e-4;

struct Case {
    floor_size: f64,
    world_from_floor: DAffine3,
    camera: Camera,
}

/// Floors of several sizes and tilts, each seen from 2 m away by several cameras.
fn create_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let tilt = DQuat::from_axis_angle(DVec3::new(0.6, 0.0, 0.8), 0.7);
    for (floor_size, rotation) in [(2e4, DQuat::IDENTITY), (2e4, tilt), (4e6, tilt)] {
        let world_from_floor =
            DAffine3::from_rotation_translation(rotation, DVec3::new(3.0, -7.0, 11.0));
        for projection in
            [Projection::Perspective { fov: 70.0 }, Projection::Orthographic { height: 1.0 }]
        {
            for position in [DVec3::new(0.3, 1.9, 0.4), DVec3::new(-1.1, 0.8, 1.5)] {
                let position = world_from_floor.transform_point3(position);
                let camera = Camera {
                    position,
                    target: world_from_floor.translation,
                    up: DVec3::Y,
                    projection,
                };
                cases.push(Case { floor_size, world_from_floor, camera });
            }
        }
    }
    cases
}

impl Case {
    /// Object 0 is the tile. Object 1 is the floor, which would win a depth tie.
    fn render(&self) -> Frames {
        let create_plane =
            |size| format!("[[object]]\nshape = {{ type = 'plane', size = {size} }}\n");
        let mut scene: Scene = parse_scene(
            &[BLACK_LIGHT, &create_plane(TILE_SIDE), &create_plane(self.floor_size)].concat(),
        );
        let offsets = [DVec3::Y * TILE_HEIGHT, DVec3::new(0.1, 0.0, -0.2) * self.floor_size];
        for (object, offset) in scene.objects.iter_mut().zip(offsets) {
            object.placement = self.world_from_floor * DAffine3::from_translation(offset);
        }
        let layers = [Layer::Depth, Layer::ObjectId];
        Renderer::new()
            .render_views(&scene, &[self.camera], &options_with_size(SIZE, SIZE), &layers)
            .unwrap()
    }

    /// The depth at which the ray of `pixel` is at `height` above the floor, and that point.
    fn intersect_ray(&self, pixel: u32, height: f64) -> (f64, DVec3) {
        let center = DVec2::new((pixel % SIZE).into(), (pixel / SIZE).into()) + 0.5;
        let offset = (center / f64::from(SIZE) - 0.5) * DVec2::new(1.0, -1.0);
        let (origin, direction) = match self.camera.projection {
            Projection::Orthographic { height } => ((offset * height).extend(0.0), DVec3::NEG_Z),
            _ => (DVec3::ZERO, (offset * 2.0 * 35_f64.to_radians().tan()).extend(-1.0)),
        };
        let floor_from_view = (self.camera.view_from_world() * self.world_from_floor).inverse();
        let (origin, direction) = (
            floor_from_view.transform_point3(origin),
            floor_from_view.transform_vector3(direction),
        );
        let depth = (height - origin.y) / direction.y;
        (depth, origin + direction * depth)
    }
}

#[test]
fn depth_is_exact_to_single_precision_up_to_the_horizon() {
    for (index, case) in create_cases().iter().enumerate() {
        let frames = case.render();
        for (pixel, (&depth, &object)) in (0..).zip(frames.depth.iter().zip(&frames.object_id)) {
            let (expected, _) =
                case.intersect_ray(pixel, if object == 0 { TILE_HEIGHT } else { 0.0 });
            if object >= 0 || (0.0..5000.0).contains(&expected) {
                let error = (f64::from(depth) / expected - 1.0).abs();
                assert!(
                    error < 2.5e-7,
                    "case {index}, pixel {pixel}: {depth}, expected {expected}"
                );
            }
        }
    }
}

#[test]
fn a_thin_tile_is_visible_on_the_floor() {
    for (index, case) in create_cases().iter().enumerate() {
        let frames = case.render();
        assert!(frames.object_id.contains(&0), "case {index}");
        for (pixel, &object) in (0..).zip(&frames.object_id) {
            let (depth, point) = case.intersect_ray(pixel, TILE_HEIGHT);
            let distance_outside = point.abs().max_element() - TILE_SIDE / 2.0;
            if distance_outside.abs() > 1e-3 {
                let is_on_tile = depth > 0.0 && distance_outside < 0.0;
                assert_eq!(object == 0, is_on_tile, "case {index}, pixel {pixel}");
            }
        }
    }
}
