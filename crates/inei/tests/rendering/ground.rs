//! The studio's ground shadow.

use inei::{
    Options, Picture, Scene,
    glam::{DAffine3, DVec3},
    scene::{Camera, Projection},
};

use crate::support::*;

const RING_AND_SPHERE: &str = "[[object]]\nshape = { type = 'torus', radius = 2, tube = 0.4 }\n\
    [[object]]\nshape = { type = 'sphere', radius = 1.2 }\ntranslate = [0.3, 2.5, 0.1]\n";

fn render_transparent(scene: &Scene, options: Options) -> Picture {
    render_with_options(
        scene,
        &Options { background: Some("transparent".parse().unwrap()), ..options },
    )
}

fn get_max_border_alpha(image: &Picture) -> u8 {
    let (width, height) = (image.size().width(), image.size().height());
    let rows = (0..width).flat_map(|x| [(x, 0), (x, height - 1)]);
    let columns = (0..height).flat_map(|y| [(0, y), (width - 1, y)]);
    rows.chain(columns).map(|(x, y)| image.pixel(x, y)[3]).max().unwrap()
}

#[test]
fn the_shadow_ends_inside_a_framed_image() {
    let scene = parse_scene(RING_AND_SPHERE);
    for (width, height) in [(32, 32), (300, 300), (400, 120), (120, 400)] {
        for (azimuth, elevation) in [(180.0, 0.0), (30.0, 20.0), (-70.0, 60.0), (0.0, 90.0)] {
            let (azimuth, elevation) = (Some(azimuth), Some(elevation));
            let options = Options { azimuth, elevation, ..options_with_size(width, height) };
            let image = render_transparent(&scene, options);
            assert_eq!(get_max_border_alpha(&image), 0, "{width}x{height} at {elevation:?}");
        }
    }
}

#[test]
fn the_shadow_fills_a_close_up() {
    let mut scene = parse_scene(RING_AND_SPHERE);
    let projection = Projection::Orthographic { height: 0.4 };
    let target = DVec3::new(-1.3, 0.0, 0.0);
    scene.camera = Some(Camera { position: target + DVec3::Y, target, up: DVec3::Y, projection });
    let image = render_transparent(&scene, options_with_size(64, 64));
    assert!(image.pixels().iter().all(|pixel| (20..255).contains(&pixel[3])));
}

#[test]
fn the_studio_follows_the_up_axis() {
    let mut upright = parse_scene(RING_AND_SPHERE);
    for up in [DVec3::Z, DVec3::NEG_Y] {
        let mut rotated = Scene { up, ..upright.clone() };
        let rotation = DAffine3::from_mat3(rotated.world_from_upright());
        for object in &mut rotated.objects {
            object.placement = rotation * object.placement;
            object.position = rotation.transform_point3(object.position);
        }
        let fraction = compute_diff_fraction(&render(&rotated), &render(&upright), 3);
        assert!(fraction < 0.002, "{fraction} of pixels differ with up = {up}");
        upright.objects[1].parts[0].material.convert_to_pbr().metallic = 1.0;
    }
}

#[test]
fn a_scene_file_takes_its_up_axis_from_its_camera() {
    let camera = "[camera]\nposition = [3, -5, 2]\ntarget = [0, 0, 0]\nup = [0, 0, 1]\n";
    assert_eq!(parse_scene(&format!("{camera}{RING_AND_SPHERE}")).up, DVec3::Z);
}
