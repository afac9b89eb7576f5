//! Complexity tests for depth ordering, based on work counters.

use glam::{DVec3, Vec3};
use inei_prepare::FramePreparer;
use inei_scene::{Light, LightKind, Mesh, Model, Object, Primitives, Scene, Vertex};

use super::counters::{COUNTS, Counter};
use crate::{
    Rasterizer,
    test_support::{prepare_test_frame, render_frame},
};

/// A triangle that fills the image, in the plane `z = offset + slopes · (x, y)`.
fn create_triangle(offset: f32, [x_slope, y_slope]: [f32; 2]) -> [Vec3; 3] {
    [[-3.0, -2.0], [3.0, -2.0], [0.0, 4.0]]
        .map(|[x, y]| Vec3::new(x, y, offset + x * x_slope + y * y_slope))
}

fn create_object(triangles: &[[Vec3; 3]], opacity: f32) -> Object {
    let positions = triangles.as_flattened().iter();
    let vertices =
        positions.map(|&position| Vertex { position, normal: Vec3::Z, ..Vertex::default() });
    let indices = (0..triangles.len() as u32).map(|i| [3 * i, 3 * i + 1, 3 * i + 2]).collect();
    let mesh = Mesh::new(vertices.collect(), Vec::new(), Primitives::Triangles(indices));
    let mut object = Object::from(Model::from(mesh));
    object.parts[0].material.opacity = opacity;
    object
}

/// Renders `objects` at `size` pixels square, and returns the value of each [`Counter`].
fn count_work(objects: Vec<Object>, size: usize) -> [usize; 2] {
    let lights = vec![Light::new(LightKind::Directional { direction: DVec3::NEG_Z })];
    let scene = Scene { objects, lights, ..Scene::default() };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        let frame =
            prepare_test_frame(&mut FramePreparer::default(), &scene, DVec3::Z * 4.0, size as u32);
        render_frame(&mut Rasterizer::default(), &frame);
        COUNTS.take()
    })
}

#[test]
fn sorting_work_is_linear_in_the_number_of_crossing_triangles() {
    let count_steps = |triangle_count: u32| {
        let angles = (0..triangle_count).map(|index| index as f32 * 2.399_963);
        let triangles =
            angles.map(|angle| create_triangle(0.0, [angle.cos(), angle.sin()].map(|x| x / 4.0)));
        // Too transparent for any block to become opaque.
        count_work(vec![create_object(&triangles.collect::<Vec<_>>(), 1e-4)], 8)
            [Counter::Steps as usize]
    };
    let (small, large) = (count_steps(1024), count_steps(4096));
    assert!(large < 5 * small, "{small} steps for 1024 triangles, and {large} for 4096");
}

#[test]
fn coincident_triangles_cost_about_what_separate_ones_do() {
    const TRIANGLE_COUNT: usize = 500;
    for (opacity, triangles_per_draw) in
        [(1.0, 1), (1.0, TRIANGLE_COUNT), (0.01, 1), (0.01, TRIANGLE_COUNT)]
    {
        let [[steps, tie_keys], [separate_steps, _]] = [0.0, 1e-3].map(|spacing| {
            let offsets = (0..TRIANGLE_COUNT).map(|index| index as f32 * spacing);
            let triangles: Vec<_> =
                offsets.map(|offset| create_triangle(offset, [0.2, 0.1])).collect();
            let draws = triangles.chunks(triangles_per_draw);
            count_work(draws.map(|triangles| create_object(triangles, opacity)).collect(), 32)
        });
        let case = format!("opacity {opacity}, {triangles_per_draw} triangles per draw");
        assert!(steps <= 2 * separate_steps, "{steps} steps, {separate_steps} if separate: {case}");
        assert!(tie_keys <= 2 * TRIANGLE_COUNT, "{tie_keys} tie keys: {case}");
    }
}
