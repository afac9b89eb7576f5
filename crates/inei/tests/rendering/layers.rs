//! Depth, normal and ID outputs, and multi-view rendering.

use inei::{
    Frames, Layer, Options, Renderer, Scene,
    glam::{DVec2, DVec3},
    scene::{AlphaMode, Camera, Projection},
};

use crate::support::*;

fn render_all_layers(scene: &Scene, cameras: &[Camera], options: &Options) -> Frames {
    Renderer::new().render_views(scene, cameras, options, &Layer::ALL).unwrap()
}

#[test]
fn tilted_plane_has_analytic_depth_and_normal() {
    let scene = parse_scene("[[object]]\nshape = { type = 'plane', size = 40, segments = 9 }");
    let (focal, center, skew) = (DVec2::new(1.9, 2.2), DVec2::new(0.3, 0.62), 0.1);
    let (width, height) = (70, 45);
    for projection in
        [Projection::Pinhole { focal, center, skew }, Projection::Orthographic { height: 3.0 }]
    {
        let camera = Camera {
            position: DVec3::new(1.0, 3.0, 4.0),
            target: DVec3::ZERO,
            up: DVec3::new(0.3, 1.0, 0.0),
            projection,
        };
        let (frames, world_from_view) = (
            render_all_layers(&scene, &[camera], &options_with_size(width, height)),
            camera.view_from_world().inverse(),
        );
        for (index, (depth, normal)) in (0..).zip(frames.depth.iter().zip(frames.normal)) {
            let pixel_center =
                DVec2::new(f64::from(index % width) + 0.5, f64::from(index / width) + 0.5);
            let size = DVec2::new(width.into(), height.into());
            let (ray_origin, ray) = if let Projection::Pinhole { .. } = projection {
                let slope_y = (pixel_center.y / size.y - center.y) / focal.y;
                (
                    DVec3::ZERO,
                    DVec3::new(
                        (pixel_center.x / size.x - center.x - skew * slope_y) / focal.x,
                        -slope_y,
                        -1.0,
                    ),
                )
            } else {
                (
                    ((pixel_center - size / 2.0) * DVec2::new(3.0, -3.0) / size.y).extend(0.0),
                    DVec3::NEG_Z,
                )
            };
            let expected = -world_from_view.transform_point3(ray_origin).y
                / world_from_view.transform_vector3(ray).y;
            assert!(
                (f64::from(*depth) - expected).abs() < 2e-5,
                "depth {depth}, expected {expected} at {pixel_center}"
            );
            assert!(inei::glam::Vec3::from(normal).abs_diff_eq(inei::glam::Vec3::Y, 1e-5));
        }
    }
}

#[test]
fn aovs_record_nearest_opaque_surface() {
    let format_plane = |height, opacity| {
        format!(
            "[[object]]\nshape = {{ type = 'plane', size = 8 }}\ntranslate = [0, {height}, 0]\nmaterial.opacity = {opacity}\n"
        )
    };
    let mut scene = parse_top_down_scene(
        &[format_plane(0, 0.5), format_plane(1, 1.0), format_plane(2, 0.4)].concat(),
    );
    let masked_submesh = &mut scene.objects[1].parts[0];
    masked_submesh.material.texture =
        create_texture(64, 1, |x, _| [0, 0, 0, if x < 32 { 80 } else { 40 }]);
    (masked_submesh.material.alpha_mode, masked_submesh.first_face) = (AlphaMode::Mask(0.25), 10);
    let frames = render_all_layers(
        &scene,
        &[scene.camera.unwrap()],
        &options_with_size(IMAGE_SIZE, IMAGE_SIZE),
    );
    for index in 0..(IMAGE_SIZE * IMAGE_SIZE) as usize {
        let point = pixel_to_floor_point(index as u32 % IMAGE_SIZE, index as u32 / IMAGE_SIZE);
        let actual = (
            frames.mask[index],
            frames.object_id[index],
            frames.face_id[index].div_euclid(2),
            frames.depth[index].round(),
        );
        match point.x {
            _ if point.abs().max_element() > 4.0 => assert_eq!(actual, (false, -1, -1, 0.0)),
            -3.8..-0.2 => assert_eq!(actual, (true, 1, 5, 19.0)),
            0.2..3.8 => assert_eq!(actual, (true, 0, 0, 20.0)),
            _ => assert!(actual.0),
        }
    }
}

#[test]
fn batched_views_match_individual_views() {
    let scene = parse_scene(
        "[[object]]\nshape = { type = 'torus', rainbow = true }\nrotate = { axis = [1, 0, 0], degrees = 60 }",
    );
    let options = options_with_size(90, 70);
    let create_camera = |view_index| {
        Options { azimuth: Some(f64::from(view_index) * 33.0), ..options.clone() }.camera(&scene)
    };
    let cameras: Vec<_> = (0..11).map(create_camera).collect();
    let batched = render_all_layers(&scene, &cameras, &options);
    for (view_index, camera) in cameras.iter().enumerate() {
        let (single, pixel_range) = (
            render_all_layers(&scene, &[*camera], &options),
            view_index * 90 * 70..(view_index + 1) * 90 * 70,
        );
        assert!(
            single.color == batched.color[pixel_range.clone()]
                && single.depth == batched.depth[pixel_range],
            "view {view_index}"
        );
    }
}

#[test]
fn scene_changes_invalidate_cached_shadow_maps() {
    let light = "[[light]]\ntype = 'point'\nposition = [1, 6, 0]\nshadow = true\n";
    let mut scene = parse_top_down_scene(&format!(
        "{light}{FLOOR}[[object]]\nshape = {{ type = 'plane', size = 2 }}\ntranslate = [0, 3, 0]"
    ));
    let mutations: [fn(&mut Scene); 6] = [
        |scene| scene.camera.as_mut().unwrap().position.x += 9.0,
        |scene| scene.objects[1].position.z += 1.0,
        |scene| scene.lights[0].transform(inei::glam::DAffine3::from_translation(DVec3::Z)),
        |scene| {
            scene.objects[1].parts[0].material.texture =
                create_texture(2, 1, |x, _| [255, 255, 255, 255 * x as u8])
        },
        |scene| scene.objects[1].parts[0].material.opacity = 0.6,
        |scene| scene.objects[1].parts[0].material.casts_shadow = false,
    ];
    let mut renderer = Renderer::new();
    for mutate in mutations {
        renderer.render(&scene, &options_with_size(IMAGE_SIZE, IMAGE_SIZE)).unwrap();
        mutate(&mut scene);
        assert!(
            renderer.render(&scene, &options_with_size(IMAGE_SIZE, IMAGE_SIZE)).unwrap()
                == render(&scene)
        );
    }
}
