//! Order-independent transparency, exact at each sample.

use std::sync::Arc;

use inei::{
    Options, Samples,
    glam::{DVec3, Vec3},
    scene::{Mesh, Primitives, Shape},
};

use crate::support::*;

/// Returns the TOML for a plane with emissive color `color`.
fn format_plane(color: DVec3, opacity: f64, keys: &str) -> String {
    let material = format!("diffuse = [0, 0, 0], emissive = {color}, opacity = {opacity}");
    format!(
        "[[object]]\nshape = {{ type = 'plane', size = 14 }}\nmaterial = {{ {material} }}\n{keys}\n"
    )
}

fn format_tilt(degrees: i32) -> String {
    format!("rotate = {{ axis = [0, 0, 1], degrees = {degrees} }}")
}

#[test]
fn intersecting_planes_blend_independently_of_draw_order() {
    let (red, blue) = (
        format_plane(DVec3::X, 0.6, &format_tilt(20)),
        format_plane(DVec3::Z, 0.5, &format_tilt(-20)),
    );
    let [red_first, blue_first] =
        [format!("{BLACK_LIGHT}{red}{blue}"), format!("{BLACK_LIGHT}{blue}{red}")]
            .map(|text| render(&parse_top_down_scene(&text)));
    assert_eq!(red_first, blue_first);
    assert_floor_colors(&red_first, |point| {
        let blend_over = |destination: DVec3, color, alpha| destination.lerp(color, alpha);
        Some(if point.x > 0.0 {
            blend_over(blend_over(DVec3::ONE, DVec3::Z, 0.5), DVec3::X, 0.6)
        } else {
            blend_over(blend_over(DVec3::ONE, DVec3::X, 0.6), DVec3::Z, 0.5)
        })
    });
}

#[test]
fn sixty_shuffled_layers_blend_in_depth_order() {
    let get_layer_color = |layer_index: u32| {
        DVec3::new(
            f64::from(layer_index % 2),
            f64::from(layer_index % 3) / 2.0,
            f64::from(layer_index) / 60.0,
        )
    };
    let shuffled = (0..60).map(|index| index * 37 % 60);
    let planes = shuffled.map(|layer_index| {
        format_plane(
            get_layer_color(layer_index),
            0.06,
            &format!("translate = [0, {}, 0]", f64::from(layer_index) / 10.0),
        )
    });
    let expected = (0..60).fold(DVec3::ONE, |destination, layer_index| {
        destination.lerp(get_layer_color(layer_index), 0.06)
    });
    assert_floor_colors(
        &render(&parse_top_down_scene(&(BLACK_LIGHT.to_owned() + &planes.collect::<String>()))),
        |_| Some(expected),
    );
}

#[test]
fn random_intersecting_planes_blend_in_depth_order_per_sample() {
    // The last scenes have enough planes to exercise the path for high depth complexity.
    for (seed, plane_count) in (0..).zip([20, 20, 20, 20, 20, 20, 90, 90]) {
        let hash_noise = |plane_index: u32, key: u32| {
            (f64::from((seed * 100 + plane_index) * 8 + key + 1).powi(2) * 0.754_877_666).fract()
                - 0.5
        };
        let (mut text, mut planes) = (BLACK_LIGHT.to_owned(), Vec::new());
        for index in 0..plane_count {
            let [x, y, z, size, tilt, red, blue] =
                [0, 1, 2, 3, 4, 5, 6].map(|key| hash_noise(index, key));
            let (center, size, tilt) = (DVec3::new(x, y, z) * 6.0, size * 6.0 + 6.0, tilt * 0.5);
            let (color, opacity) = (
                DVec3::new(red + 0.5, 0.3, blue + 0.5),
                if index == 7 { 1.0 } else { 5.0 / f64::from(plane_count) },
            );
            let rotation =
                format!("rotate = {{ axis = [0, 0, 1], degrees = {} }}", tilt.to_degrees());
            let keys = format!("{rotation}\ntranslate = {center}");
            text += &format_plane(color, opacity, &keys)
                .replace("size = 14", &format!("size = {size}"));
            planes.push((center, size, tilt, color, opacity));
        }
        // Returns the indices of the planes that cover `point`, from lowest to highest.
        let get_planes_at = |point: DVec3| {
            let get_plane_height = |&(center, size, tilt, ..): &(DVec3, f64, f64, DVec3, f64)| {
                let offset = point - center;
                let is_inside = (offset.x / tilt.cos()).abs().max(offset.z.abs()) < size / 2.0;
                is_inside.then(|| center.y + offset.x * tilt.tan())
            };
            let mut plane_indices: Vec<_> = (0..planes.len())
                .filter(|&index| get_plane_height(&planes[index]).is_some())
                .collect();
            plane_indices.sort_by(|&a, &b| {
                get_plane_height(&planes[a]).partial_cmp(&get_plane_height(&planes[b])).unwrap()
            });
            plane_indices
        };
        for samples in [Samples::One, Samples::Four] {
            let picture = render_with_options(
                &parse_top_down_scene(&text),
                &Options { samples, ..options_with_size(IMAGE_SIZE, IMAGE_SIZE) },
            );
            assert_floor_colors(&picture, |point| {
                let center_planes = get_planes_at(point);
                let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)];
                let is_uniform = corners.iter().all(|&(x, z)| {
                    get_planes_at(point + DVec3::new(x, 0.0, z) * 0.03) == center_planes
                });
                is_uniform.then(|| {
                    center_planes.iter().fold(DVec3::ONE, |destination, &index| {
                        destination.lerp(planes[index].3, planes[index].4)
                    })
                })
            });
        }
    }
}

#[test]
fn opaque_surface_occludes_transparent_surfaces() {
    let text = [
        BLACK_LIGHT,
        &format_plane(DVec3::Y, 1.0, &format_tilt(20)),
        &format_plane(DVec3::X, 0.5, ""),
    ]
    .concat();
    assert_floor_colors(&render(&parse_top_down_scene(&text)), |p| {
        Some(if p.x > 0.0 { DVec3::Y } else { DVec3::new(0.5, 0.5, 0.0) })
    });
}

#[test]
fn later_object_wins_depth_tie() {
    // The same tilted plane with two different tessellations.
    let rotation = "rotate = { axis = [1, 0, 2], degrees = 31 }";
    for (lower_opacity, upper_opacity) in [(1.0, 1.0), (1.0, 0.5), (0.5, 0.5)] {
        let decal = format_plane(DVec3::Z, upper_opacity, rotation)
            .replace("size = 14", "size = 13.3, segments = 7");
        let mut scene = parse_top_down_scene(
            &[BLACK_LIGHT, &format_plane(DVec3::X, lower_opacity, rotation), &decal].concat(),
        );
        let expected = DVec3::ONE.lerp(DVec3::X, lower_opacity).lerp(DVec3::Z, upper_opacity);
        assert_floor_colors(&render(&scene), |_| Some(expected));
        scene.camera.as_mut().unwrap().projection =
            inei::scene::Projection::Perspective { fov: 20.0 };
        assert_floor_colors(&render(&scene), |_| Some(expected));
    }
}

#[test]
fn later_triangle_wins_depth_tie() {
    let create_grid = |segment_count| {
        Shape::Plane { size: 12.0 }.mesh(
            Some(inei::scene::Segments { rows: segment_count, columns: segment_count }),
            false,
        )
    };
    let (lower_mesh, upper_mesh) = (create_grid(9), create_grid(5));
    let base_vertex = lower_mesh.vertices().len() as u32;
    let triangles = lower_mesh
        .triangles()
        .iter()
        .copied()
        .chain(upper_mesh.triangles().iter().map(|t| t.map(|i| i + base_vertex)));
    let colors = [
        vec![[1.0, 0.0, 0.0, 1.0]; base_vertex as usize],
        vec![[0.0, 0.0, 1.0, 1.0]; upper_mesh.vertices().len()],
    ];
    let vertices = [lower_mesh.vertices(), upper_mesh.vertices()].concat();
    let mut scene = parse_top_down_scene(&format!("{BLACK_LIGHT}{FLOOR}{}", format_tilt(10)));
    scene.objects[0].parts[0].mesh =
        Arc::new(Mesh::new(vertices, colors.concat(), Primitives::Triangles(triangles.collect())));
    set_white_ambient(&mut scene);
    assert_floor_colors(&render(&scene), |_| Some(DVec3::Z));
}

#[test]
fn transparent_background_preserves_straight_alpha() {
    let square =
        format_plane(DVec3::new(1.0, 0.5, 0.0), 0.4, "").replace("size = 14", "size = 4.05");
    let mut scene = parse_top_down_scene(&format!("{BLACK_LIGHT}{square}"));
    let options = Options {
        background: Some("transparent".parse().unwrap()),
        ..options_with_size(IMAGE_SIZE, IMAGE_SIZE)
    };
    let picture = render_with_options(&scene, &options);
    assert_pixel_near(get_pixel_at(&picture, 0.0, 0.0), [255, 128, 0, 102]);
    assert_eq!(get_pixel_at(&picture, 4.0, 4.0)[3], 0);
    // 50% coverage halves alpha and leaves the color unchanged.
    assert_pixel_near(get_pixel_at(&picture, 2.01, 0.0), [255, 128, 0, 51]);

    scene.objects[0].parts[0].material.emissive = Vec3::splat(9.0);
    assert_pixel_near(
        get_pixel_at(&render_with_options(&scene, &options), 2.01, 0.0),
        [255, 255, 255, 51],
    );
}

#[test]
fn texel_alpha_blends_equally_for_large_and_small_triangles() {
    for segments in [1, 60] {
        let format_layer = |height| {
            format!(
                "[[object]]\nshape = {{ type = 'plane', size = 10, segments = {segments} }}\ntranslate = [0, {height}, 0]\n"
            )
        };
        let mut scene =
            parse_top_down_scene(&format!("{BLACK_LIGHT}{}{}", format_layer(2), format_layer(1)));
        set_white_ambient(&mut scene);
        let get_alpha = |coordinate: u32| [255, 102, 0][coordinate as usize / 100];
        scene.objects[0].parts[0].material.texture =
            create_texture(300, 1, |x, _| [255, 0, 0, get_alpha(x)]);
        scene.objects[1].parts[0].material.texture =
            create_texture(1, 300, |_, y| [0, 0, 255, get_alpha(y)]);
        assert_floor_colors(&render(&scene), |point| {
            let [near, far] = [point.x, point.z]
                .map(|coordinate| f64::from(get_alpha(((coordinate + 5.0) * 30.0) as u32)) / 255.0);
            let is_away_from_edges = [point.x, point.z].iter().all(|coordinate| {
                (coordinate.abs() - 5.0 / 3.0).abs() > 0.2 && coordinate.abs() < 4.8
            });
            is_away_from_edges.then(|| {
                inei::glam::DVec3::ONE
                    .lerp(inei::glam::DVec3::Z, far)
                    .lerp(inei::glam::DVec3::X, near)
            })
        });
    }
}
