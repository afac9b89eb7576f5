//! Helpers for small scenes whose images can be computed analytically.

use std::{fs, path::PathBuf, sync::Arc};

use inei::{
    LoadOptions, Options, Picture, Renderer, Scene, Size,
    glam::{DVec3, Vec3},
    scene::{Channels, Image, Texture},
};

/// The default width and height of test images, in pixels.
pub const IMAGE_SIZE: u32 = 200;

/// Loads a scene from the TOML source `text`.
pub fn parse_scene(text: &str) -> Scene {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("scene.toml");
    fs::write(&path, text).unwrap();
    inei::load(path, &LoadOptions::default())
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .scene
}

/// Loads `text` with a top-down orthographic camera and the display color space, so that pixel
/// values equal the lighting equation's. The image spans −5 to 5, with +X right and +Z down. `text`
/// may start with top-level keys.
pub fn parse_top_down_scene(text: &str) -> Scene {
    let camera = "[camera]\nposition = [0, 20, 0]\ntarget = [0, 0, 0]\northographic = 10";
    parse_scene(&format!("color_space = 'display'\n{text}\n{camera}"))
}

pub const FLOOR: &str = "[[object]]\nshape = { type = 'plane', size = 10 }\n";

/// A black light, which contributes nothing and disables the studio lights.
pub const BLACK_LIGHT: &str =
    "[[light]]\ntype = 'directional'\ndirection = [0, -1, 0]\ncolor = [0, 0, 0]\n";

pub fn options_with_size(width: u32, height: u32) -> Options {
    Options { size: Size::new(width, height).unwrap(), ..Options::default() }
}

pub fn render_with_options(scene: &Scene, options: &Options) -> Picture {
    Renderer::new().render(scene, options).unwrap()
}

pub fn render(scene: &Scene) -> Picture {
    render_with_options(scene, &options_with_size(IMAGE_SIZE, IMAGE_SIZE))
}

/// Returns the floor point at the center of pixel (`x`, `y`) in a [`parse_top_down_scene`] image.
pub fn pixel_to_floor_point(x: u32, y: u32) -> DVec3 {
    let [x, z] = [x, y].map(|pixel| (f64::from(pixel) + 0.5) / f64::from(IMAGE_SIZE) * 10.0 - 5.0);
    DVec3::new(x, 0.0, z)
}

/// Returns the pixel of a [`parse_top_down_scene`] image at world coordinates (`x`, `z`).
pub fn get_pixel_at(picture: &Picture, x: f64, z: f64) -> [u8; 4] {
    let [x, y] = [x, z]
        .map(|coordinate| ((coordinate + 5.0) / 10.0 * f64::from(picture.size().width())) as u32);
    picture.pixel(x, y)
}

/// Asserts that each pixel for which `expected` returns a color is within 1/255 of that color.
#[track_caller]
pub fn assert_floor_colors(picture: &Picture, expected: impl Fn(DVec3) -> Option<DVec3>) {
    let mut checked_count = 0;
    for (x, y) in (0..IMAGE_SIZE * IMAGE_SIZE).map(|pixel| (pixel % IMAGE_SIZE, pixel / IMAGE_SIZE))
    {
        let Some(color) = expected(pixel_to_floor_point(x, y)) else { continue };
        let expected_rgb = color.clamp(DVec3::ZERO, DVec3::ONE) * 255.0;
        let [r, g, b, _] = picture.pixel(x, y).map(f64::from);
        assert!(
            expected_rgb.abs_diff_eq(DVec3::new(r, g, b), 1.0),
            "got {:?}, expected {expected_rgb} at {}",
            [r, g, b],
            pixel_to_floor_point(x, y)
        );
        checked_count += 1;
    }
    assert!(checked_count > 100, "only {checked_count} pixels were checked");
}

#[track_caller]
pub fn assert_pixel_near(pixel: [u8; 4], expected: [u8; 4]) {
    assert!(
        pixel.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 1),
        "got {pixel:?}, expected {expected:?}"
    );
}

/// Returns the fraction of pixels that differ by more than `tolerance` in any channel.
pub fn compute_diff_fraction(a: &Picture, b: &Picture, tolerance: u8) -> f64 {
    let pairs = a.pixels().iter().zip(b.pixels());
    let differing =
        pairs.filter(|(a, b)| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > tolerance));
    differing.count() as f64 / a.pixels().len() as f64
}

pub fn create_image(width: u32, height: u32, pixel: impl Fn(u32, u32) -> [u8; 4]) -> Arc<Image> {
    let bytes = (0..width * height).flat_map(|index| pixel(index % width, index / width));
    Arc::new(Image::new(width, height, Channels::Rgba, bytes.collect()))
}

pub fn create_texture(
    width: u32,
    height: u32,
    pixel: impl Fn(u32, u32) -> [u8; 4],
) -> Option<Texture> {
    Some(create_image(width, height, pixel).into())
}

/// Sets white ambient light, so that objects render their diffuse color if there is no other light.
pub fn set_white_ambient(scene: &mut Scene) {
    scene.ambient = Vec3::ONE;
}

/// Loads every example scene, paired with its name.
pub fn load_examples() -> Vec<(String, Scene)> {
    let directory = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let strict_options = LoadOptions { strict: true, ..LoadOptions::default() };
    let examples: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "toml"))
        .map(|path| (path.display().to_string(), inei::load(&path, &strict_options).unwrap().scene))
        .collect();
    assert!(examples.len() >= 6);
    examples
}
