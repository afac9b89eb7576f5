//! An alpha-tested texture covers the same fraction of the image at any size, on each backend.

use inei::{
    Backend, Layer, Options, Renderer, Samples, Scene,
    scene::{AlphaMode, Material},
};

use crate::support::*;

const TEXTURE_SIZE: u32 = 1024;

#[cfg(feature = "gpu")]
const BACKENDS: [Backend; 2] = [Backend::Cpu, Backend::Gpu];
#[cfg(not(feature = "gpu"))]
const BACKENDS: [Backend; 1] = [Backend::Cpu];

/// `alpha` gives the alpha of each column of texels.
fn set_alpha_tested(material: &mut Material, cutoff: f32, alpha: impl Fn(u32) -> u8) {
    material.texture = create_texture(TEXTURE_SIZE, TEXTURE_SIZE, |x, _| [255, 255, 255, alpha(x)]);
    material.alpha_mode = AlphaMode::Mask(cutoff);
}

fn create_fence(cutoff: f32, alpha: impl Fn(u32) -> u8) -> Scene {
    let mut scene =
        parse_top_down_scene(&format!("background = 'transparent'\n{BLACK_LIGHT}{FLOOR}"));
    set_alpha_tested(&mut scene.objects[0].parts[0].material, cutoff, alpha);
    scene
}

#[track_caller]
fn assert_coverage(scene: &Scene, expected: f64) {
    for (backend, samples, size) in BACKENDS.into_iter().flat_map(|backend| {
        [(Samples::Four, 300), (Samples::Four, 50), (Samples::One, 50)]
            .map(|(samples, size)| (backend, samples, size))
    }) {
        let image = render_with_options(
            scene,
            &Options { backend, samples, ..options_with_size(size, size) },
        );
        let alphas = image.pixels().iter().map(|pixel| f64::from(pixel[3]) / 255.0);
        let coverage = alphas.sum::<f64>() / f64::from(size * size);
        assert!(
            (coverage - expected).abs() < 0.015,
            "{coverage} at size {size} with {samples} samples on {backend:?}, expected {expected}"
        );
    }
}

#[test]
fn bars_keep_their_coverage_when_minified() {
    for bar_width in [1, 5, 13] {
        let fence = create_fence(0.5, |x| if x % 16 < bar_width { 255 } else { 0 });
        assert_coverage(&fence, f64::from(bar_width) / 16.0);
    }
}

#[test]
fn coverage_follows_the_cutoff_and_not_the_mean_alpha() {
    let alternate = |x: u32| if x.is_multiple_of(4) { 200 } else { 100 };
    for (cutoff, expected) in [(0.3, 1.0), (0.6, 0.25), (0.9, 0.0)] {
        assert_coverage(&create_fence(cutoff, alternate), expected);
    }
}

#[test]
fn a_minified_fence_is_in_the_mask_and_casts_a_shadow() {
    let bars = |x: u32| if x % 8 < 2 { 255 } else { 0 };
    let fence = create_fence(0.5, bars);
    let cameras = [fence.camera.unwrap()];
    let frames =
        Renderer::new().render_views(&fence, &cameras, &options_with_size(64, 64), &[Layer::Mask]);
    let covered_count = frames.unwrap().mask.into_iter().filter(|&is_set| is_set).count();
    assert!(covered_count.abs_diff(64 * 64 / 4) < 50, "{covered_count} pixels");

    // The fence is above the camera, so only its shadow is visible.
    let sun =
        "[[light]]\ntype = 'directional'\ndirection = [0, -1, 0]\nshadow = true\nshadow_size = 64";
    let mut scene = parse_top_down_scene(&format!("{sun}\n{FLOOR}{FLOOR}translate = [0, 30, 0]"));
    set_alpha_tested(&mut scene.objects[1].parts[0].material, 0.5, bars);
    for backend in BACKENDS {
        let image = render_with_options(&scene, &Options { backend, ..options_with_size(64, 64) });
        let mean = image.pixels().iter().map(|pixel| f64::from(pixel[0])).sum::<f64>() / 4096.0;
        assert!((mean / 255.0 - 0.75).abs() < 0.03, "{mean} on {backend:?}");
    }
}
