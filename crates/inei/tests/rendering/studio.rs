//! Automatic framing and the default studio lighting.

use inei::{Options, Picture, Scene, Show};

use crate::support::*;

const SPHERE: &str = "[[object]]\nshape = { type = 'sphere', radius = 1 }\n";

/// Returns the left, right, top and bottom margins in pixels.
fn measure_margins(scene: &Scene, options: &Options) -> [u32; 4] {
    let picture = render_with_options(scene, &Options { show: Show::Depth, ..options.clone() });
    let (width, height) = (options.size.width(), options.size.height());
    let covered_pixels = (0..width * height)
        .map(|i| (i % width, i / width))
        .filter(|&(x, y)| picture.pixel(x, y)[0] > 0);
    covered_pixels.fold([u32::MAX; 4], |[left, right, top, bottom], (x, y)| {
        [left.min(x), right.min(width - 1 - x), top.min(y), bottom.min(height - 1 - y)]
    })
}

#[test]
fn auto_framing_centers_objects_from_any_angle() {
    let torus =
        "[[object]]\nshape = { type = 'torus', radius = 3, tube = 0.3 }\ntranslate = [4, 2, -7]\n";
    let scene = parse_scene(&format!("{SPHERE}{torus}"));
    for (azimuth, elevation, width, height) in
        [(30.0, 20.0, 300, 300), (200.0, -50.0, 500, 200), (0.0, 90.0, 200, 400)]
    {
        let options = Options {
            azimuth: Some(azimuth),
            elevation: Some(elevation),
            ..options_with_size(width, height)
        };
        let [left, right, top, bottom] = measure_margins(&scene, &options);
        let min_margin_fraction = (f64::from(left + right) / f64::from(width))
            .min(f64::from(top + bottom) / f64::from(height));
        assert!(
            (0.1..0.17).contains(&min_margin_fraction),
            "margin fraction {min_margin_fraction} at {azimuth}, {elevation}"
        );
        assert!(
            left.abs_diff(right) <= width / 50 && top.abs_diff(bottom) <= height / 50,
            "{:?}",
            [left, right, top, bottom]
        );
    }
}

#[test]
fn azimuth_0_looks_from_z_and_90_from_x() {
    for (azimuth, elevation, normal) in [
        (0.0, 0.0, [128, 128, 255, 255]),
        (90.0, 0.0, [255, 128, 128, 255]),
        (0.0, 90.0, [128, 255, 128, 255]),
    ] {
        let options = Options {
            azimuth: Some(azimuth),
            elevation: Some(elevation),
            show: Show::Normals,
            ..options_with_size(101, 101)
        };
        assert_pixel_near(
            render_with_options(&parse_scene(SPHERE), &options).pixel(50, 50),
            normal,
        );
    }
}

/// Returns the minimum and maximum gray level in the central region of an image of [`SPHERE`].
fn measure_brightness_range(picture: &Picture) -> (u8, u8) {
    let iter_gray_levels = || {
        (0..IMAGE_SIZE * IMAGE_SIZE)
            .filter(|i| pixel_to_floor_point(i % IMAGE_SIZE, i / IMAGE_SIZE).length() < 4.0)
            .map(|i| picture.pixels()[i as usize][1])
    };
    (iter_gray_levels().min().unwrap(), iter_gray_levels().max().unwrap())
}

#[test]
fn white_does_not_clip_and_black_retains_contrast() {
    let (min_level, max_level) = measure_brightness_range(&render(&parse_scene(SPHERE)));
    assert!(
        min_level > 70 && min_level < 170 && (225..255).contains(&max_level),
        "{min_level} to {max_level}"
    );
    let (min_level, max_level) = measure_brightness_range(&render(&parse_scene(&format!(
        "{SPHERE}material = {{ diffuse = 'black' }}"
    ))));
    assert!(max_level - min_level > 35, "{min_level} to {max_level}");
}

#[test]
fn ground_shadow_is_soft_and_preserves_alpha() {
    let options = Options {
        background: Some("transparent".parse().unwrap()),
        ..options_with_size(IMAGE_SIZE, IMAGE_SIZE)
    };
    let picture = render_with_options(&parse_scene(SPHERE), &options);
    let shadow_row: Vec<_> =
        (0..IMAGE_SIZE).map(|x| picture.pixel(x, IMAGE_SIZE * 94 / 100)).collect();
    assert!(shadow_row.iter().all(|pixel| pixel[..3] == [0; 3]));
    assert!(shadow_row[IMAGE_SIZE as usize / 2][3] > 40, "{shadow_row:?}");
    assert!(
        shadow_row.windows(2).all(|pair| pair[0][3].abs_diff(pair[1][3]) < 12),
        "{shadow_row:?}"
    );
    assert_eq!(picture.pixel(0, 0)[3], 0);
}

#[test]
fn scene_with_light_has_no_ground_shadow() {
    let picture = render(&parse_scene(&format!("{BLACK_LIGHT}{SPHERE}")));
    assert!((0..IMAGE_SIZE).all(|x| picture.pixel(x, IMAGE_SIZE * 94 / 100) == [255; 4]));
}

#[test]
fn every_object_casts_key_light_shadow() {
    let sphere = "[[object]]\nshape = { type = 'sphere', radius = 0.5 }\ntranslate = [0, 2, 0]\n";
    let measure_brightness =
        |scene: &str, x, z| get_pixel_at(&render(&parse_top_down_scene(scene)), x, z)[0];
    // Seen from above, the key light comes from the upper left.
    for text in [format!("{FLOOR}{sphere}"), format!("{sphere}{FLOOR}")] {
        assert!(
            measure_brightness(&text, 2.2, 2.17) + 30 < measure_brightness(&text, -2.2, -2.17),
            "{text}"
        );
    }
}
