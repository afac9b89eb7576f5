//! Shadow placement, bias and artifacts.

use std::sync::Arc;

use inei::{
    Options, Show,
    glam::{DVec3, Vec3},
    scene::{Mesh, Primitives, Vertex},
};

use crate::support::*;

/// A 2×2 square at height 1, above the origin.
const OCCLUDER: &str = "[[object]]\nshape = { type = 'plane', size = 2 }\ntranslate = [0, 1, 0]\n";

const LIGHTS: [&str; 4] = [
    "type = 'directional'\ndirection = [2.5, -1, 1]",
    "type = 'spot'\nposition = [-3, 2.5, -1]\ndirection = [3, -2, 1]\ninner_angle = 110\nouter_angle = 110",
    "type = 'spot'\nposition = [-3, 2.5, -1]\ndirection = [0, -1, 0]\ninner_angle = 175\nouter_angle = 175",
    "type = 'point'\nposition = [-1.5, 2.2, -0.5]",
];

/// Returns the vector from `point` to the light at `light_index` in [`LIGHTS`].
fn get_vector_to_light(light_index: usize, point: DVec3) -> DVec3 {
    match light_index {
        0 => DVec3::new(-2.5, 1.0, -1.0),
        1 | 2 => DVec3::new(-3.0, 2.5, -1.0) - point,
        _ => DVec3::new(-1.5, 2.2, -0.5) - point,
    }
}

fn create_shadow_scene(light_index: usize, keys: &str, objects: &str) -> inei::Scene {
    parse_top_down_scene(&format!(
        "[[light]]\n{}\nshadow = true\n{keys}\n{objects}",
        LIGHTS[light_index]
    ))
}

/// Checks the floor under [`OCCLUDER`], which blocks light where `is_opaque` returns true. Shadowed
/// light is multiplied by `shadow_factor`. A one-pixel strip along each shadow edge is skipped.
#[track_caller]
fn assert_shadow(
    light_index: usize,
    scene: &inei::Scene,
    shadow_factor: f64,
    is_opaque: impl Fn(DVec3) -> bool,
) {
    let is_occluded = |point: DVec3| {
        let hit = point
            + get_vector_to_light(light_index, point) / get_vector_to_light(light_index, point).y;
        hit.x.abs() < 1.0 && hit.z.abs() < 1.0 && is_opaque(hit)
    };
    assert_floor_colors(&render(scene), |point| {
        let neighbor_offsets = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
            .map(|(x, z)| DVec3::new(x, 0.0, z) * 0.05);
        let is_on_edge = neighbor_offsets
            .iter()
            .any(|offset| is_occluded(point + *offset) != is_occluded(point));
        let is_in_cone = light_index != 1
            || get_vector_to_light(1, point).angle_between(DVec3::new(-3.0, 2.0, -1.0)) < 0.95;
        let is_visible = point.x.abs().max(point.z.abs()) > 1.05;
        let n_dot_l = get_vector_to_light(light_index, point).normalize().y;
        (is_visible && is_in_cone && !is_on_edge).then(|| {
            DVec3::splat(if is_occluded(point) { n_dot_l * shadow_factor } else { n_dot_l })
        })
    });
}

#[test]
fn shadow_edge_matches_analytic_position() {
    for light_index in 0..LIGHTS.len() {
        assert_shadow(
            light_index,
            &create_shadow_scene(light_index, "", &format!("{FLOOR}{OCCLUDER}")),
            0.0,
            |_| true,
        );
    }
}

#[test]
fn large_receiver_does_not_reduce_shadow_resolution() {
    let floor = "[[object]]\nshape = { type = 'plane', size = 2000 }\n";
    for light_index in [0, 3] {
        assert_shadow(
            light_index,
            &create_shadow_scene(light_index, "", &format!("{floor}{OCCLUDER}")),
            0.0,
            |_| true,
        );
    }
}

#[test]
fn large_floor_keeps_sharp_shadows_and_occludes_embedded_object() {
    let floor = "[[object]]\nshape = { type = 'plane', size = 2000 }\n";
    let embedded_sphere =
        "[[object]]\nshape = { type = 'sphere', radius = 0.2 }\ntranslate = [0, -0.1, 0]\n";
    for light_index in [0, 3] {
        let mut scene =
            create_shadow_scene(light_index, "", &format!("{floor}{embedded_sphere}{OCCLUDER}"));
        assert_shadow(light_index, &scene, 0.0, |_| true);
        scene.objects.pop();
        let camera = scene.camera.as_mut().unwrap();
        (camera.position, camera.up) = (DVec3::new(-5.0, -0.5, 0.0), DVec3::Y);
        scene.background = inei::glam::Vec4::W;
        let picture = render_with_options(&scene, &options_with_size(600, 600));
        assert!(
            picture.pixels()[600 * 303..].iter().all(|pixel| pixel[0] == 0),
            "light {light_index}"
        );
        scene.lights[0].shadow = false;
        let picture = render_with_options(&scene, &options_with_size(600, 600));
        assert!(
            picture.pixels()[600 * 303..].iter().any(|pixel| pixel[0] > 0),
            "light {light_index}"
        );
    }
}

#[test]
fn planar_caster_shadows_its_back_face_and_lines_behind_it() {
    let sphere = "[[object]]\nshape = { type = 'sphere', radius = 0.3 }\ntranslate = [0, -1, 0]\n";
    let mut scene = create_shadow_scene(0, "", &format!("{}{sphere}", FLOOR.replace("10", "12")));
    scene.camera.as_mut().unwrap().position.y *= -1.0;
    let create_vertex =
        |x, normal| Vertex { position: Vec3::new(x, 0.0, 0.0), normal, ..Vertex::default() };

    let mut tilted_normals_scene = scene.clone();
    let mut data = tilted_normals_scene.objects[0].parts[0].mesh.data().clone();
    data.vertices.iter_mut().for_each(|vertex| vertex.normal = Vec3::new(0.96, 0.28, 0.0));
    tilted_normals_scene.objects[0].parts[0].mesh = Arc::new(data.into());
    assert_floor_colors(&render(&tilted_normals_scene), |_| Some(DVec3::ZERO));

    let endpoints = vec![create_vertex(-0.5, Vec3::NEG_X), create_vertex(0.5, Vec3::NEG_X)];
    scene.objects[1].parts[0].mesh =
        Arc::new(Mesh::new(endpoints, Vec::new(), Primitives::Lines(vec![[0, 1]])));
    assert_floor_colors(&render(&scene), |_| Some(DVec3::ZERO));
}

#[test]
fn shadow_strength_scales_occlusion() {
    assert_shadow(
        3,
        &create_shadow_scene(3, "shadow_strength = 0.3", &format!("{FLOOR}{OCCLUDER}")),
        0.7,
        |_| true,
    );
}

#[test]
fn only_opaque_front_facing_or_two_sided_surfaces_cast_shadows() {
    let cases = [
        ("casts_shadow = false", false),
        ("material = { opacity = 0.49 }", false),
        ("material = { opacity = 0.5 }", true),
        ("material = { two_sided = false }", true),
        ("material = { two_sided = false }\nrotate = { axis = [1, 0, 0], degrees = 180 }", false),
    ];
    for (keys, should_occlude) in cases {
        assert_shadow(
            0,
            &create_shadow_scene(0, "", &format!("{FLOOR}{OCCLUDER}{keys}")),
            0.0,
            |_| should_occlude,
        );
    }
}

#[test]
fn transparent_texels_cast_no_shadow() {
    for light_index in 0..LIGHTS.len() {
        let mut scene = create_shadow_scene(light_index, "", &format!("{FLOOR}{OCCLUDER}"));
        scene.objects[1].parts[0].material.texture = create_texture(256, 256, |x, y| {
            let is_hole = (64..192).contains(&x) && (64..128).contains(&y);
            [255, 255, 255, if is_hole { 0 } else { 255 }]
        });
        assert_shadow(light_index, &scene, 0.0, |hit| {
            !(hit.x.abs() < 0.5 && (-0.5..0.0).contains(&hit.z))
        });
    }
}

#[test]
fn convex_surface_has_no_shadow_acne() {
    let shapes = [
        "shape = { type = 'sphere', radius = 4 }\ntranslate = [0, -4, 0]",
        "shape = { type = 'sphere', radius = 4, segments = 7 }\ntranslate = [0, -4, 0]\nshading = 'flat'",
        "shape = { type = 'sphere', radius = 4 }\nscale = [1, 0.001, 1]",
    ];
    for (light_index, shape) in
        (0..LIGHTS.len()).flat_map(|light_index| shapes.map(|shape| (light_index, shape)))
    {
        let mut scene = create_shadow_scene(light_index, "", &format!("[[object]]\n{shape}"));
        let with_shadows = render(&scene);
        scene.lights[0].shadow = false;
        // At the terminator a facet may face away from the light while its smooth normals do not.
        let without_shadows = render(&scene);
        let pairs = with_shadows.pixels().iter().zip(without_shadows.pixels());
        let acne_pixels = pairs.filter(|(with_shadows, without_shadows)| {
            without_shadows[0] > 20 && with_shadows[0] < without_shadows[0] - 1
        });
        assert_eq!(acne_pixels.count(), 0, "light {light_index} on {shape}");
    }
}

#[test]
fn contact_shadow_has_no_peter_panning() {
    let wall = "[[object]]\nshape = { type = 'plane', size = 2 }\nrotate = { axis = [0, 0, 1], degrees = 90 }\ntranslate = [0, 1, 0]\n";
    for light_index in 0..LIGHTS.len() {
        let picture = render_with_options(
            &create_shadow_scene(light_index, "", &format!("{FLOOR}{wall}")),
            &options_with_size(1000, 1000),
        );
        // Sample one pixel (1/200 of the wall's height) to either side of the wall.
        assert_eq!(get_pixel_at(&picture, 0.015, 0.0)[0], 0, "light {light_index}");
        assert!(get_pixel_at(&picture, -0.015, 0.0)[0] > 80, "light {light_index}");
    }
}

#[test]
fn enclosed_point_light_does_not_leak() {
    let enclosing_sphere = "[[object]]\nshape = { type = 'sphere', radius = 1, segments = 12 }\ntranslate = [-1.5, 2.2, -0.5]\n";
    assert_floor_colors(
        &render(&create_shadow_scene(3, "", &format!("{FLOOR}{enclosing_sphere}"))),
        |_| Some(DVec3::ZERO),
    );
}

#[test]
fn shadow_map_view_shows_nearest_depth_as_white() {
    let sphere = "[[object]]\nshape = { type = 'sphere', radius = 1 }\n";
    let options = Options { show: Show::ShadowMap(Some(1)), ..options_with_size(100, 100) };
    let picture = render_with_options(&create_shadow_scene(0, "", sphere), &options);
    assert_eq!(picture.pixel(50, 50), [255; 4]);
    assert_eq!(picture.pixel(2, 2), [0, 0, 0, 255]);
    assert!((40..250).contains(&picture.pixel(50, 30)[0]));

    let invalid_options = Options { show: Show::ShadowMap(Some(2)), ..options };
    let error = inei::Renderer::new()
        .render(&create_shadow_scene(0, "", sphere), &invalid_options)
        .unwrap_err();
    assert!(error.to_string().contains("no light 2"), "{error}");
}

#[test]
fn lit_concave_edge_has_no_dark_seam() {
    // Two intersecting planes that meet a third of the way across a pixel.
    let format_slope = |degrees| {
        format!(
            "{FLOOR}rotate = {{ axis = [0, 0, 1], degrees = {degrees} }}\ntranslate = [0.58, 0, 0]\n"
        )
    };
    let light = "[[light]]\ntype = 'point'\nposition = [0.5, 3, 0]\nshadow = true\n";
    let mut scene =
        parse_top_down_scene(&format!("{light}{}{}", format_slope(50), format_slope(-50)));
    let with_shadows = render_with_options(&scene, &options_with_size(40, 40));
    scene.lights[0].shadow = false;
    assert_eq!(
        compute_diff_fraction(
            &with_shadows,
            &render_with_options(&scene, &options_with_size(40, 40)),
            1
        ),
        0.0
    );
}
