//! Animation rendering and animated file output.

use std::{fs::File, io::BufReader, path::Path, time::Duration};

use image::{
    AnimationDecoder,
    codecs::{gif::GifDecoder, png::PngDecoder},
};
use inei::{Animation, AnimationOutput, Options, Picture, Renderer, Scene, Timing, glam::DQuat};

use crate::support::*;

const ORBITING_SPHERE: &str = "[[object]]\nshape = { type = 'sphere', radius = 0.8, rainbow = true }\norbit = { u = [3, 0, 0], v = [0, 0, 3], period = 2 }\n";

fn render_frames(animation: &Animation) -> Vec<Picture> {
    let (mut renderer, mut picture) = (Renderer::new(), Picture::new(options_with_size(1, 1).size));
    let render_frame = |index| {
        animation.draw(&mut renderer, index, &mut picture).map(|()| picture.clone()).unwrap()
    };
    (0..animation.frames()).map(render_frame).collect()
}

#[test]
fn time_moves_an_object_along_its_orbit() {
    let scene = parse_top_down_scene(&format!("{BLACK_LIGHT}{ORBITING_SPHERE}"));
    for (time, x, z) in
        [(0.0, 3.0, 0.0), (0.5, 0.0, 3.0), (-1.0, -3.0, 0.0), (1e9 + 1.5, 0.0, -3.0)]
    {
        let picture = render_with_options(
            &scene,
            &Options { time, ..options_with_size(IMAGE_SIZE, IMAGE_SIZE) },
        );
        assert_eq!(
            (get_pixel_at(&picture, x, z)[0], get_pixel_at(&picture, -x, -z)[0]),
            (0, 255),
            "at {time}"
        );
    }
}

#[test]
fn animation_frames_match_stills_over_one_loop() {
    let scene = parse_scene(ORBITING_SPHERE);
    let animation = Animation::new(
        scene.clone(),
        options_with_size(60, 40),
        Timing { fps: 2, ..Timing::default() },
    )
    .unwrap();
    let expected = [0.0, 0.5, 1.0, 1.5]
        .map(|time| render_with_options(&scene, &Options { time, ..options_with_size(60, 40) }));
    assert_eq!(render_frames(&animation), expected);
}

#[test]
fn turntable_rotates_objects_relative_to_lights() {
    let light = "[[light]]\ntype = 'point'\nposition = [4, 5, 0]\n";
    let mut scene = parse_top_down_scene(&format!(
        "{light}[[object]]\nshape = {{ type = 'sphere', radius = 1 }}\ntranslate = [2, 0, 0]"
    ));
    scene.camera.as_mut().unwrap().position.z = 9.0;
    let animation = Animation::new(
        scene.clone(),
        options_with_size(90, 90),
        Timing { frames: Some(4), ..Timing::default() },
    )
    .unwrap();
    scene.objects[0].rotate(DQuat::from_rotation_y(90_f64.to_radians()));
    assert!(
        compute_diff_fraction(
            &render_frames(&animation)[1],
            &render_with_options(&scene, &options_with_size(90, 90)),
            1
        ) < 0.001
    );
}

fn save_and_decode(
    scene: &Scene,
    background: &str,
    name: &str,
) -> (Vec<Picture>, Vec<image::Frame>) {
    let options =
        Options { background: Some(background.parse().unwrap()), ..options_with_size(96, 64) };
    let animation =
        Animation::new(scene.clone(), options, Timing { fps: 3, ..Timing::default() }).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    animation.save(&AnimationOutput::of_path(&path).unwrap(), || {}).unwrap();
    let file = BufReader::new(File::open(path).unwrap());
    let decoded = match name {
        "a.gif" => GifDecoder::new(file).unwrap().into_frames().collect_frames(),
        _ => PngDecoder::new(file).unwrap().apng().unwrap().into_frames().collect_frames(),
    };
    (render_frames(&animation), decoded.unwrap())
}

#[test]
fn animated_files_preserve_frames_and_duration() {
    for (name, max_mean_error) in [("a.png", 0.0), ("a.gif", 1.0)] {
        for background in ["#123456", "transparent"] {
            let (rendered, decoded) =
                save_and_decode(&parse_scene(ORBITING_SPHERE), background, name);
            let duration: Duration =
                decoded.iter().map(|frame| Duration::from(frame.delay())).sum();
            assert_eq!((decoded.len(), duration.as_secs_f32().round()), (6, 2.0));
            for (rendered, decoded) in rendered.iter().zip(&decoded) {
                let pairs = || rendered.pixels().iter().zip(decoded.buffer().pixels());
                // GIF output dithers translucent areas, such as the ground shadow, but not
                // antialiased edges.
                let is_exact = |alpha| name == "a.png" || matches!(alpha, 0 | 255);
                assert!(
                    pairs().all(|(a, b)| !is_exact(a[3]) || a[3] == b[3]),
                    "{name} on {background}"
                );
                let is_opaque = |index: usize| {
                    rendered.pixels().get(index).is_some_and(|pixel| pixel[3] == 255)
                };
                let is_on_edge = |index: usize| {
                    [index.wrapping_sub(96), index.wrapping_sub(1), index + 1, index + 96]
                        .into_iter()
                        .any(is_opaque)
                };
                let mut edge_pixels = pairs().enumerate().filter(|&(index, _)| is_on_edge(index));
                assert!(
                    edge_pixels.all(|(_, (a, b))| (a[3] >= 128) == (b[3] >= 128)),
                    "{name} on {background}"
                );
                let errors = pairs()
                    .filter(|(a, _)| a[3] == 255)
                    .flat_map(|(a, b)| [0, 1, 2].map(|c| f64::from(a[c].abs_diff(b[c]))));
                assert!(
                    errors.sum::<f64>() <= max_mean_error * 3.0 * rendered.pixels().len() as f64,
                    "{name} on {background}"
                );
                assert!(
                    background == "transparent"
                        || decoded.buffer()[(0, 0)].0 == [0x12, 0x34, 0x56, 255]
                );
            }
        }
    }
}

#[test]
fn output_pattern_formats_frame_number() {
    for (pattern, expected_path) in [
        ("out/", "out/0007.png"),
        ("f-###.jpg", "f-007.jpg"),
        ("a/%05d.webp", "a/00007.webp"),
        ("take #2.gif", "take #2.gif"),
    ] {
        assert_eq!(
            AnimationOutput::of_path(pattern.as_ref()).unwrap().file(7),
            Path::new(expected_path)
        );
    }
}
