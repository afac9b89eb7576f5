//! End-to-end tests of `inei view` in an X11 window.
#![cfg(all(feature = "view", target_os = "linux"))]

mod desktop;

use std::{fs, thread::sleep, time::Duration};

use image::RgbImage;

use self::desktop::{Desktop, VIEWPORT_SIZE};

const SCENE: &str = "# A ring to look at.
background = 'white'

[camera]
position = [0, 3, 14] # from the front

[[object]]
shape = { type = 'torus', radius = 1.5, tube = 0.5 }
material = { diffuse = 'red' }
";

const VIEWPORT_CENTER: [u32; 2] = [VIEWPORT_SIZE[0] / 2, VIEWPORT_SIZE[1] / 2];

/// Returns the fraction of pixels that differ by more than 6 levels in any channel.
fn compute_diff_fraction(a: &RgbImage, b: &RgbImage) -> f64 {
    let differs =
        |(a, b): &(&image::Rgb<u8>, &image::Rgb<u8>)| (0..3).any(|c| a[c].abs_diff(b[c]) > 6);
    a.pixels().zip(b.pixels()).filter(differs).count() as f64
        / f64::from(VIEWPORT_SIZE[0] * VIEWPORT_SIZE[1])
}

/// Counts the pixels dominated by `channel`: red (0), green (1) or blue (2).
fn count_dominant_pixels(picture: &RgbImage, channel: usize) -> usize {
    let is_pure =
        |pixel: &&image::Rgb<u8>| (0..3).all(|c| c == channel || pixel[c] < pixel[channel] / 2);
    picture.pixels().filter(is_pure).count()
}

fn open_scene(scene: &str, arguments: &str) -> Desktop {
    let mut desktop = Desktop::new();
    fs::write(desktop.resolve_path("scene.toml"), scene).unwrap();
    desktop.launch_viewer(format!("scene.toml {arguments}").trim());
    let expected = desktop.render("scene.toml");
    desktop.wait_until("the viewport matches `inei render`", |picture| {
        compute_diff_fraction(picture, &expected) < 0.005
    });
    desktop
}

#[test]
fn viewer_responds_to_mouse_and_file_changes_on_each_backend() {
    for backend in ["auto", "gpu"] {
        let desktop = open_scene(SCENE, &format!("--backend {backend}"));
        let front = desktop.capture_viewport();
        desktop.drag(1, VIEWPORT_CENTER, [0, 160]);
        desktop.wait_until("the ring is seen from above", |picture| {
            count_dominant_pixels(picture, 0) > count_dominant_pixels(&front, 0) * 3 / 2
                && picture[VIEWPORT_CENTER.into()][1] > 100
        });

        fs::write(desktop.resolve_path("scene.toml"), SCENE.replace("'red'", "'blue'")).unwrap();
        let blue = desktop.wait_until("the ring is blue", |picture| {
            count_dominant_pixels(picture, 0) == 0 && count_dominant_pixels(picture, 2) > 10_000
        });
        assert!(blue[VIEWPORT_CENTER.into()][1] > 100, "reload must preserve the camera");

        fs::write(desktop.resolve_path("scene.toml"), SCENE.replace("radius", "radios")).unwrap();
        let broken = desktop
            .wait_until("the error shows", |picture| count_dominant_pixels(picture, 0) > 3000);
        assert_eq!(
            count_dominant_pixels(&broken, 2),
            count_dominant_pixels(&blue, 2),
            "a load error must preserve the last valid scene"
        );

        fs::write(desktop.resolve_path("scene.toml"), SCENE.replace("'red'", "'lime'")).unwrap();
        let green = desktop.wait_until("the corrected scene loads", |picture| {
            count_dominant_pixels(picture, 0) == 0 && count_dominant_pixels(picture, 1) > 10_000
        });
        desktop.run_xdotool(&format!(
            "mousemove {} {} sleep 0.2 click --repeat 3 5",
            VIEWPORT_CENTER[0], VIEWPORT_CENTER[1]
        ));
        desktop.wait_until("the camera has zoomed out", |picture| {
            count_dominant_pixels(picture, 1) < count_dominant_pixels(&green, 1) * 3 / 4
        });
    }
}

#[test]
fn texture_change_reloads_and_unrelated_events_do_not_render() {
    let mut desktop = Desktop::new();
    let write_texture = |desktop: &Desktop, color| {
        RgbImage::from_pixel(2, 2, image::Rgb(color))
            .save(desktop.resolve_path("paint.png"))
            .unwrap()
    };
    write_texture(&desktop, [255, 0, 0]);
    fs::write(desktop.resolve_path("card.mtl"), "newmtl paint\nmap_Kd paint.png\n").unwrap();
    fs::write(
        desktop.resolve_path("card.obj"),
        "mtllib card.mtl\nusemtl paint\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n",
    )
    .unwrap();
    desktop.launch_viewer("card.obj");
    desktop.wait_until("the card is red", |picture| count_dominant_pixels(picture, 0) > 10_000);

    let frame_count = desktop.read_frame_count();
    fs::write(desktop.resolve_path("other.txt"), "unrelated").unwrap();
    desktop.run_xdotool("mousemove 100 100 sleep 0.3 mousemove 200 300 sleep 0.5");
    assert_eq!(desktop.read_frame_count(), frame_count);

    write_texture(&desktop, [0, 0, 255]);
    desktop.wait_until("the card is blue", |picture| count_dominant_pixels(picture, 2) > 10_000);
}

#[test]
fn saved_scene_renders_identically_and_overwrite_needs_confirmation() {
    let lit_scene =
        format!("{SCENE}\n[[light]] # the lamp\ntype = 'point'\nposition = [0, 0, 0]\n");
    let desktop = open_scene(&lit_scene, "");
    let before = desktop.capture_viewport();
    // The light's gizmo is at the camera target.
    desktop.drag(1, VIEWPORT_CENTER, [80, -200]);
    desktop.wait_until("the light has moved", |picture| {
        compute_diff_fraction(picture, &before) > 0.02
    });
    desktop.drag(3, [60, 560], [40, 40]);

    // The default name is the open scene's, so this stops at the overwrite confirmation.
    desktop.run_xdotool(
        "key ctrl+s sleep 0.5 key Return sleep 0.5 key Return sleep 0.5 key Escape sleep 0.5",
    );
    assert_eq!(fs::read_to_string(desktop.resolve_path("scene.toml")).unwrap(), lit_scene);

    fs::create_dir(desktop.resolve_path("out")).unwrap();
    for (shortcut, name) in [("", "out/copy.toml"), ("key ctrl+p sleep 0.5 ", "out/copy.png")] {
        desktop.run_xdotool(&format!("{shortcut}key ctrl+a type {name}"));
        desktop.run_xdotool("sleep 0.3 key Return");
        desktop.wait_until("the file is saved", |_| desktop.resolve_path(name).exists());
        sleep(Duration::from_millis(500));
    }
    let saved = fs::read_to_string(desktop.resolve_path("out/copy.toml")).unwrap();
    assert!(
        ["# A ring to look at.", "# from the front", "# the lamp"]
            .iter()
            .all(|comment| saved.contains(comment)),
        "{saved}"
    );
    assert!(!saved.contains("position = [0, 0, 0]") && !saved.contains("[0, 3, 14]"), "{saved}");
    let rendered = desktop.render("out/copy.toml");
    assert!(rendered == image::open(desktop.resolve_path("out/copy.png")).unwrap().to_rgb8());
    desktop.wait_until("the viewport matches the saved scene", |picture| {
        compute_diff_fraction(picture, &rendered) < 0.005
    });
}
