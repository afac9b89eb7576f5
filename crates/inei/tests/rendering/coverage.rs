//! Rasterization coverage, clipping and visibility.

use std::{f64::consts::PI, sync::Arc};

use inei::{
    Options, Samples, Show,
    glam::{DVec3, Vec3},
    scene::{Mesh, Primitives, Vertex},
};

use crate::support::*;

/// Returns the covered area in pixels, for black objects on white in the display color space.
fn measure_coverage(picture: &inei::Picture) -> f64 {
    picture.pixels().iter().map(|pixel| 1.0 - f64::from(pixel[0]) / 255.0).sum()
}

#[test]
fn sphere_coverage_matches_projected_area() {
    let camera = "[camera]\nposition = [0, 0, 5]\ntarget = [0, 0, 0]\nfov = 40";
    let sphere = "[[object]]\nshape = { type = 'sphere', radius = 1, segments = 300 }";
    let scene = parse_scene(&format!("color_space = 'display'\n{camera}\n{BLACK_LIGHT}{sphere}"));
    for (samples, width, height) in [(Samples::Four, 333, 201), (Samples::One, 640, 487)] {
        let radius = 0.2_f64.asin().tan() / 20_f64.to_radians().tan() * f64::from(height) / 2.0;
        let area = measure_coverage(&render_with_options(
            &scene,
            &Options { samples, ..options_with_size(width, height) },
        ));
        assert!((area / (PI * radius * radius) - 1.0).abs() < 0.002, "{area} at {width}x{height}");
    }
}

#[test]
fn plane_covers_image_of_any_size() {
    let scene = parse_top_down_scene(&format!(
        "{BLACK_LIGHT}[[object]]\nshape = {{ type = 'plane', size = 1e6 }}"
    ));
    for (width, height) in [(1, 1), (3, 67), (65, 2), (129, 127), (20_000, 5), (2, 9000)] {
        assert_eq!(
            measure_coverage(&render_with_options(&scene, &options_with_size(width, height))),
            f64::from(width * height)
        );
    }
}

#[test]
fn geometry_behind_camera_is_clipped() {
    for projection in ["fov = 90", "orthographic = 10"] {
        let camera = format!("[camera]\nposition = [0, 1, 0]\ntarget = [0, 9, 0]\n{projection}");
        assert_eq!(
            measure_coverage(&render(&parse_scene(&format!("{camera}\n{BLACK_LIGHT}{FLOOR}")))),
            0.0
        );
    }
}

#[test]
fn depth_and_normal_views_show_nearest_opaque_surface() {
    let translucent_plane = "[[object]]\nshape = { type = 'plane', size = 10 }\ntranslate = [0, 2, 0]\nmaterial = { opacity = 0.4 }\n";
    let raised_plane = "[[object]]\nshape = { type = 'plane', size = 4 }\ntranslate = [0, 1, 0]\nmaterial = { opacity = 0.6 }\n";
    let scene = parse_top_down_scene(&format!("{FLOOR}{translucent_plane}{raised_plane}"));
    let depth = render_with_options(
        &scene,
        &Options { show: Show::Depth, ..options_with_size(IMAGE_SIZE, IMAGE_SIZE) },
    );
    assert_floor_colors(&depth, |p| {
        Some(DVec3::splat(if p.abs().max_element() < 2.0 { 0.575 } else { 0.15 }))
    });
    let normals = render_with_options(
        &scene,
        &Options { show: Show::Normals, ..options_with_size(IMAGE_SIZE, IMAGE_SIZE) },
    );
    assert_floor_colors(&normals, |_| Some(DVec3::new(0.5, 1.0, 0.5)));
}

#[test]
fn lines_and_points_have_constant_screen_width() {
    let endpoints = [Vec3::new(-4.0, 0.0, 1.0), Vec3::new(4.0, 3.0, 1.0)];
    let vertices = endpoints.map(|position| Vertex { position, ..Vertex::default() });
    let render_primitives = |primitives| {
        let mut scene = parse_top_down_scene(&format!("{BLACK_LIGHT}{FLOOR}"));
        scene.objects[0].parts[0].mesh =
            Arc::new(Mesh::new(vertices.to_vec(), Vec::new(), primitives));
        render_with_options(&scene, &options_with_size(800, 800))
    };
    let line = render_primitives(Primitives::Lines(vec![[0, 1]]));
    assert_eq!((get_pixel_at(&line, 0.0, 1.0)[0], measure_coverage(&line)), (0, 642.0 * 2.0));
    let points = render_primitives(Primitives::Points(vec![0, 1]));
    assert_eq!((get_pixel_at(&points, 4.0, 1.0)[0], measure_coverage(&points)), (0, 200.0));
}

#[test]
fn dense_point_cloud_shows_nearest_points() {
    let create_point_grid = |height: f32| {
        (0..300 * 300).map(move |i| {
            Vec3::new((i % 300) as f32 / 25.0 - 6.0, height, (i / 300) as f32 / 25.0 - 6.0)
        })
    };
    let vertices: Vec<_> = create_point_grid(1.0)
        .chain(create_point_grid(0.0))
        .map(|position| Vertex { position, ..Vertex::default() })
        .collect();
    let colors = vertices
        .iter()
        .map(|vertex| [vertex.position.y, 0.0, 1.0 - vertex.position.y, 1.0])
        .collect();
    let points = Primitives::Points((0..vertices.len() as u32).collect());
    let mut scene = parse_top_down_scene(&format!("background = 'red'\n{BLACK_LIGHT}{FLOOR}"));
    scene.objects[0].parts[0].mesh = Arc::new(Mesh::new(vertices, colors, points));
    set_white_ambient(&mut scene);
    let picture = render(&scene);
    assert!(picture.pixels().iter().all(|pixel| pixel[2] == 0));
    scene.background = Vec3::ZERO.extend(1.0);
    assert!(measure_coverage(&render(&scene)) < f64::from(IMAGE_SIZE * IMAGE_SIZE) / 4.0);
}
