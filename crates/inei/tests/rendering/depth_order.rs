//! The order of surfaces at equal depth, and in very deep transparent stacks.

use std::sync::Arc;

use inei::{
    Layer, Options, Renderer, Samples, Scene,
    glam::{DAffine3, DVec3, Vec3},
    scene::{AlphaMode, Mesh, Model, Object, Primitives, Projection, Vertex},
};

use crate::support::*;

const UPWARD: [[u32; 3]; 2] = [[0, 1, 2], [0, 2, 3]];
const DOWNWARD: [[u32; 3]; 2] = [[0, 2, 1], [0, 3, 2]];
const DOWNWARD_OTHER_DIAGONAL: [[u32; 3]; 2] = [[0, 3, 1], [1, 3, 2]];

/// A quad that fills the image, in the plane `y = plane · (x, 1, z)`.
#[derive(Clone, Copy)]
struct Quad {
    triangles: [[u32; 3]; 2],
    color: DVec3,
    plane: DVec3,
}

fn create_quad(triangles: [[u32; 3]; 2], color: DVec3) -> Quad {
    Quad { triangles, color, plane: DVec3::new(0.3, 0.0, -0.2) }
}

fn create_object(quads: &[Quad], opacity: f64) -> Object {
    let (mut vertices, mut colors, mut triangles) = (Vec::new(), Vec::new(), Vec::new());
    for quad in quads {
        triangles.extend(quad.triangles.map(|indices| indices.map(|i| i + vertices.len() as u32)));
        for [x, z] in [[-7.0, -7.0], [-7.0, 7.3], [7.0, 7.3], [7.0, -7.0]] {
            let position = DVec3::new(x, quad.plane.dot(DVec3::new(x, 1.0, z)), z).as_vec3();
            vertices.push(Vertex { position, normal: Vec3::Y, ..Vertex::default() });
            colors.push(quad.color.as_vec3().extend(1.0).to_array());
        }
    }
    let mut object =
        Object::from(Model::from(Mesh::new(vertices, colors, Primitives::Triangles(triangles))));
    object.parts[0].material.opacity = opacity as f32;
    object
}

fn create_scene(objects: Vec<Object>) -> Scene {
    let mut scene = Scene { objects, ..parse_top_down_scene(&format!("{BLACK_LIGHT}{FLOOR}")) };
    set_white_ambient(&mut scene);
    scene
}

/// Checks every pixel against the color that `get_expected` gives for its index.
#[track_caller]
fn assert_colors(pixels: &[[u8; 4]], get_expected: impl Fn(u32) -> Option<DVec3>, case: &str) {
    for (index, &[red, green, blue, _]) in (0..).zip(pixels) {
        let Some(expected) = get_expected(index) else { continue };
        let actual = DVec3::new(red.into(), green.into(), blue.into());
        assert!(
            actual.abs_diff_eq(expected * 255.0, 1.0),
            "{actual} at {index}, expected {}: {case}",
            expected * 255.0
        );
    }
}

#[test]
fn at_equal_depth_a_front_face_is_on_top_of_its_reversed_twin() {
    for case in 0..3 << 5 {
        let [is_twin_first, is_one_draw, is_mirrored, has_other_diagonal, is_perspective] =
            [0, 1, 2, 3, 4].map(|bit| case >> bit & 1 != 0);
        let (opacity, is_cut_out) = [(1.0, false), (1.0, true), (0.6, false)][case >> 5];
        let twin = if has_other_diagonal { DOWNWARD_OTHER_DIAGONAL } else { DOWNWARD };
        let mut quads = [create_quad(UPWARD, DVec3::X), create_quad(twin, DVec3::Z)];
        quads.rotate_left(is_twin_first.into());
        let draws = quads.chunks(if is_one_draw { 2 } else { 1 });
        let mut scene = create_scene(draws.map(|quads| create_object(quads, opacity)).collect());
        // The last draw is stored mirrored, and its transform mirrors it back.
        if is_mirrored {
            let object = scene.objects.last_mut().unwrap();
            let mut data = object.parts[0].mesh.data().clone();
            data.vertices.iter_mut().for_each(|vertex| vertex.position.x *= -1.0);
            let Primitives::Triangles(triangles) = &mut data.primitives else { unreachable!() };
            triangles.iter_mut().for_each(|triangle| triangle.reverse());
            object.parts[0].mesh = Arc::new(data.into());
            object.placement = DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0));
        }
        for object in scene.objects.iter_mut().filter(|_| is_cut_out) {
            let material = &mut object.parts[0].material;
            material.texture = create_texture(2, 2, |_, _| [255, 255, 255, 200]);
            material.alpha_mode = AlphaMode::Mask(0.5);
        }
        let mut camera = scene.camera.unwrap();
        if is_perspective {
            camera.projection = Projection::Perspective { fov: 20.0 };
        }
        let frames = Renderer::new()
            .render_views(&scene, &[camera], &options_with_size(70, 70), &Layer::ALL)
            .unwrap();

        let expected = DVec3::ONE.lerp(DVec3::Z, opacity).lerp(DVec3::X, opacity);
        assert_colors(&frames.color, |_| Some(expected), &format!("case {case:#b}"));
        let mut quad_indices =
            frames.object_id.iter().zip(&frames.face_id).map(|(object, face)| object + face / 2);
        assert!(quad_indices.all(|index| index == i32::from(is_twin_first)), "case {case:#b}");
    }
}

#[test]
fn coincident_layers_blend_back_faces_first_and_then_in_file_order() {
    const OPACITY: f64 = 0.05;
    for quad_count in [6, 300] {
        let quads = (0..quad_count).map(|index| {
            let color = DVec3::new(
                f64::from(index % 3 == 0),
                f64::from(index % 2),
                f64::from(index) / f64::from(quad_count),
            );
            create_quad([UPWARD, DOWNWARD, DOWNWARD_OTHER_DIAGONAL][index as usize % 3], color)
        });
        let quads: Vec<_> = quads.collect();
        let mut sorted = quads.clone();
        sorted.sort_by_key(|quad| quad.triangles == UPWARD);
        let expected =
            sorted.iter().fold(DVec3::ONE, |below, quad| below.lerp(quad.color, OPACITY));
        for quads_per_draw in [1, quads.len()] {
            let objects = quads.chunks(quads_per_draw).map(|quads| create_object(quads, OPACITY));
            let image =
                render_with_options(&create_scene(objects.collect()), &options_with_size(30, 30));
            let case = format!("{quad_count} quads, {quads_per_draw} per draw");
            assert_colors(image.pixels(), |_| Some(expected), &case);
        }
    }
}

#[test]
fn many_crossing_layers_blend_in_depth_order_at_every_sample() {
    const STANDARD_OFFSETS: [[f64; 2]; 4] = [[3.0, 1.0], [7.0, 3.0], [1.0, 5.0], [5.0, 7.0]];
    // The first case exceeds the fragment budget, and in the second no block becomes opaque.
    let cases = [(1200, 0.06, 64, &[[4.0; 2]][..]), (300, 0.02, 24, &STANDARD_OFFSETS)];
    for (quad_count, opacity, size, offsets) in cases {
        let quads = (0..quad_count).map(|index: u32| {
            let [x, y, z, red, green] = [1, 2, 3, 4, 5]
                .map(|key| (f64::from(index * 8 + key).powi(2) * 0.754_877_666).fract());
            let plane = (DVec3::new(x, y, z) - 0.5) * DVec3::new(1.0, 4.0, 1.0);
            Quad { triangles: UPWARD, color: DVec3::new(red, green, 0.5), plane }
        });
        let quads: Vec<_> = quads.collect();
        let slope = Quad { plane: DVec3::X * 0.4, ..create_quad(UPWARD, DVec3::Z) };
        let scene =
            create_scene(vec![create_object(&quads, opacity), create_object(&[slope], 1.0)]);
        let samples = if offsets.len() == 1 { Samples::One } else { Samples::Four };
        let image =
            render_with_options(&scene, &Options { samples, ..options_with_size(size, size) });

        let blend_sample = |x: f64, z: f64| {
            let get_height = |quad: &Quad| quad.plane.dot(DVec3::new(x, 1.0, z));
            let mut layers: Vec<_> =
                quads.iter().map(|quad| (get_height(quad), quad.color)).collect();
            layers.retain(|layer| layer.0 > get_height(&slope));
            layers.sort_by(|a, b| a.0.total_cmp(&b.0));
            layers.iter().fold(slope.color, |below, layer| below.lerp(layer.1, opacity))
        };
        let get_expected = |pixel: u32| {
            let to_world = |index: u32, eighths: f64| {
                (f64::from(index) + eighths / 8.0) / f64::from(size) * 10.0 - 5.0
            };
            let colors = offsets
                .iter()
                .map(|&[x, y]| blend_sample(to_world(pixel % size, x), to_world(pixel / size, y)));
            Some(colors.sum::<DVec3>() / offsets.len() as f64)
        };
        assert_colors(image.pixels(), get_expected, &format!("{quad_count} quads"));
    }
}
