//! The studio look matches reviewed baseline images, on each backend.
//!
//! `INEI_UPDATE_BASELINES=1` rewrites the images from the CPU backend. Look at them before
//! committing them.

use std::{env, path::Path};

use inei::{Backend, Options, Scene};

use crate::support::*;

const BASELINE_SIZE: u32 = 192;

/// Levels of 255 by which a channel may differ.
const TOLERANCE: u8 = 4;

/// Each backend, and the fraction of pixels that may exceed [`TOLERANCE`]. A GPU's rasterization
/// and texture filtering differ from the CPU's along edges.
const BACKENDS: &[(Backend, f64)] = &[
    (Backend::Cpu, 0.001),
    #[cfg(feature = "gpu")]
    (Backend::Gpu, 0.01),
];

/// A sphere in a ring, beside a smaller sphere, each with the given material keys.
fn create_still_life(materials: [&str; 3]) -> Scene {
    let placements = [
        "shape = { type = 'torus', radius = 1.2, tube = 0.4 }\ntranslate = [0, 0.4, 0]",
        "shape = { type = 'sphere', radius = 0.9 }\ntranslate = [0, 1.1, 0]",
        "shape = { type = 'sphere', radius = 0.5 }\ntranslate = [1.7, 0.5, 1.3]",
    ];
    let objects = placements.iter().zip(materials).map(|(placement, material)| {
        format!("[[object]]\n{placement}\nmaterial = {{ {material} }}\n")
    });
    parse_scene(&objects.collect::<String>())
}

#[track_caller]
fn assert_matches_baseline(name: &str, scene: &Scene) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/baselines/{name}.png"));
    let options = options_with_size(BASELINE_SIZE, BASELINE_SIZE);
    if env::var_os("INEI_UPDATE_BASELINES").is_some() {
        render_with_options(scene, &options).save(&path).unwrap();
    }
    let expected = image::open(&path).unwrap().into_rgba8();
    assert_eq!(expected.dimensions(), (BASELINE_SIZE, BASELINE_SIZE));
    for &(backend, max_fraction) in BACKENDS {
        let actual = render_with_options(scene, &Options { backend, ..options.clone() });
        let pairs = actual.pixels().iter().zip(expected.pixels());
        let differing =
            pairs.filter(|(a, b)| a.iter().zip(b.0).any(|(a, b)| a.abs_diff(b) > TOLERANCE));
        let fraction = differing.count() as f64 / actual.pixels().len() as f64;
        assert!(fraction <= max_fraction, "{fraction} of {name}.png differs on {backend:?}");
    }
}

#[test]
fn blinn_phong_materials_match_their_baseline() {
    let materials =
        ["diffuse = 'black'", "diffuse = 'white'", "diffuse = 'teal', specular = 'gray'"];
    assert_matches_baseline("blinn-phong", &create_still_life(materials));
}

#[test]
fn pbr_materials_match_their_baseline() {
    let materials = [
        "diffuse = 'gold', metallic = 1, roughness = 0.3",
        "diffuse = 'crimson', roughness = 0.15",
        "diffuse = 'white', roughness = 0.9",
    ];
    assert_matches_baseline("pbr", &create_still_life(materials));
}

#[test]
fn transparent_materials_match_their_baseline() {
    let materials = [
        "diffuse = 'orange'",
        "diffuse = 'royalblue', opacity = 0.4",
        "diffuse = 'green', opacity = 0.7",
    ];
    assert_matches_baseline("transparent", &create_still_life(materials));
}
