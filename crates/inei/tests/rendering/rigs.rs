//! Animated models, and cameras and lights defined in models.

use std::sync::Arc;

use inei::{
    Options, Renderer, Scene,
    glam::{DQuat, DVec3, Vec3, Vec4},
    scene::{
        Binding, Clip, Interpolation, Light, LightKind, Node, Projection, Property, Rig, RigCamera,
        Track,
    },
};

use crate::support::*;

/// Creates a black square that translates from x = −3 to 3 in two seconds. Its child node is 5
/// units above it and points down.
fn create_animated_scene(lights: &str) -> Scene {
    let mut scene = parse_top_down_scene(&format!(
        "{lights}[[object]]\nshape = {{ type = 'plane', size = 2 }}\nmaterial.diffuse = [0, 0, 0]"
    ));
    let translation_track = Track {
        property: Property::Translation(0),
        interpolation: Interpolation::Linear,
        times: vec![0.0, 2.0],
        values: vec![Vec4::X * -3.0, Vec4::X * 3.0],
    };
    let rotation = DQuat::from_rotation_x(-std::f64::consts::FRAC_PI_2);
    let camera_node =
        Node { parent: Some(0), translation: DVec3::Y * 5.0, rotation, ..Node::default() };
    scene.objects[0].rig = Some(Arc::new(Rig {
        nodes: vec![Node::default(), camera_node],
        clips: vec![Clip { name: "slide".into(), tracks: vec![translation_track] }],
        cameras: vec![RigCamera {
            name: "top".into(),
            node: 1,
            projection: Projection::Orthographic { height: 4.0 },
        }],
        ..Rig::default()
    }));
    scene.objects[0].parts[0].binding = Some(Binding { node: Some(0), ..Binding::default() });
    scene
}

#[test]
fn clip_animates_submeshes_and_loops() {
    let (scene, mut renderer) = (create_animated_scene(BLACK_LIGHT), Renderer::new());
    assert_eq!(scene.loop_seconds(), Some(2.0));
    for (time, x) in [(0.0, -3.0), (1.5, 1.5), (2.0, 3.0), (2.5, -1.5)] {
        let picture = renderer
            .render(&scene, &Options { time, ..options_with_size(IMAGE_SIZE, IMAGE_SIZE) })
            .unwrap();
        assert_floor_colors(&picture, |p| {
            Some(DVec3::splat(f64::from((p - DVec3::X * x).abs().max_element() > 1.0)))
        });
    }
}

#[test]
fn model_camera_follows_node_and_unknown_name_lists_cameras() {
    let (scene, mut options) = (
        create_animated_scene(BLACK_LIGHT),
        Options { time: 0.5, ..options_with_size(IMAGE_SIZE, IMAGE_SIZE) },
    );
    options.set("camera", "top").unwrap();
    assert_floor_colors(&render_with_options(&scene, &options), |p| {
        Some(DVec3::splat(f64::from(p.abs().max_element() > 2.5)))
    });
    options.set("camera", "side").unwrap();
    let message = Renderer::new().render(&scene, &options).unwrap_err().to_string();
    assert!(message.contains("\"side\"") && message.contains("[\"top\"]"), "{message}");
}

#[test]
fn still_frames_current_pose_and_animation_frames_all_poses() {
    let scene = Scene { camera: None, ..create_animated_scene(BLACK_LIGHT) };
    let get_target_distance = |camera: inei::scene::Camera| camera.position.distance(camera.target);
    let options = options_with_size(IMAGE_SIZE, IMAGE_SIZE);
    assert!((options.camera(&scene).target.x + 3.0).abs() < 0.5);
    assert!(
        get_target_distance(options.camera_for_animation(&scene))
            > 2.0 * get_target_distance(options.camera(&scene))
    );
}

#[test]
fn model_light_intensity_is_normalized() {
    let render_with_intensity = |candela: f32| {
        let mut scene = create_animated_scene("");
        let kind = LightKind::Point { position: DVec3::ZERO };
        let light = Light { color: Vec3::X * candela, attenuation: DVec3::Z, ..Light::new(kind) };
        Arc::make_mut(scene.objects[0].rig.as_mut().unwrap()).lights.push((1, light));
        scene.objects[0].parts[0].material.diffuse = Vec3::splat(0.4);
        get_pixel_at(&render(&scene), -3.0, 0.0)
    };
    let [red, green, ..] = render_with_intensity(1e5);
    assert!(red < 200 && red > green + 80, "{red} {green}");
    assert_pixel_near(render_with_intensity(100.0), render_with_intensity(1e5));
    assert!(render_with_intensity(5.0)[0] < red - 50);
}
