//! Environment maps, and the scene file keys for physically based rendering.

use std::io::Cursor;

use exr::prelude::{SpecificChannels, Vec2, WritableImage};
use image::{ImageFormat, Rgb32FImage};
use inei_import::LoadOptions;
use inei_scene::{AlphaMode, Pbr, ShadingModel, ToneMapping};

use crate::{gltf::build::*, support::*};

const SPHERE: &str = "[[object]]\nshape = { type = 'sphere' }\n";

fn compute_radiance(x: usize, y: usize) -> [f32; 3] {
    [64.0, x as f32, y as f32]
}

pub fn create_hdr() -> Vec<u8> {
    encode_image(
        Rgb32FImage::from_fn(4, 2, |x, y| compute_radiance(x as _, y as _).into()),
        ImageFormat::Hdr,
    )
}

pub fn create_exr() -> Vec<u8> {
    let channels =
        SpecificChannels::rgb(|Vec2(x, y)| <(f32, f32, f32)>::from(compute_radiance(x, y)));
    let mut bytes = Cursor::new(Vec::new());
    exr::image::Image::from_channels((4, 2), channels).write().to_buffered(&mut bytes).unwrap();
    bytes.into_inner()
}

pub fn create_environment_options(name: &str) -> LoadOptions {
    LoadOptions { environment: Some(name.into()), ..LoadOptions::default() }
}

#[test]
fn hdr_and_exr_load_for_models_and_scenes_from_any_directory() {
    let scene = format!("environment = '../sky/a'\n{SPHERE}");
    for environment_map in [create_hdr(), create_exr()] {
        let model_only = load_with_options(
            &[("m/a.obj", TRIANGLE.as_bytes()), ("sky/a", &environment_map)],
            &create_environment_options("sky/a"),
        );
        for loaded in [
            model_only.unwrap(),
            load(&[("m/a.toml", scene.as_bytes()), ("sky/a", &environment_map)]),
        ] {
            let panorama = loaded.scene.environment.unwrap().panorama.unwrap();
            assert_eq!((panorama.size(), panorama.pixels()[7]), ([4, 2], compute_radiance(3, 1)));
            assert!(loaded.report.files.contains(&"sky/a".into()));
        }
    }
    let overridden =
        load_with_options(&[("a.toml", scene.as_bytes())], &create_environment_options("studio"))
            .unwrap();
    assert!(overridden.scene.environment.unwrap().panorama.is_none());
}

#[test]
fn invalid_environment_reports_cause() {
    let load_environment = |environment_map: &[u8]| {
        load_with_options(
            &[("a.obj", TRIANGLE.as_bytes()), ("sky", environment_map)],
            &create_environment_options("sky"),
        )
    };
    assert_error_contains(
        load_with_options(&[("a.obj", TRIANGLE.as_bytes())], &create_environment_options("a.hdr")),
        &["a.hdr", "\"studio\""],
    );
    assert_error_contains(load_environment(&create_png(RED)), &["sky", ".hdr or .exr"]);
    assert_error_contains(
        load_environment(b"#?RGBE\nFORMAT=32-bit_rle_rgbe\n\n-Y 99999 +X 99999\n"),
        &["99999 × 99999", "limit"],
    );
    for environment_map in [create_hdr(), create_exr()] {
        assert_error_contains(
            load_environment(&environment_map[..environment_map.len() - 3]),
            &["sky", "cannot read"],
        );
    }
    assert_load_fails("a.hdr", create_hdr(), &["the `environment` option"]);
    assert_load_fails(
        "a.toml",
        format!("\nenvironment = 'b.hdr'\n{SPHERE}"),
        &["line 2", "b.hdr", "\"studio\""],
    );
}

#[test]
fn scene_file_sets_exposure_and_tone_mapping() {
    let text = format!("exposure = 2\ntone_mapping = 'neutral'\n{SPHERE}");
    let scene = load(&[("a.toml", text.as_bytes())]).scene;
    assert_eq!((scene.exposure, scene.tone_mapping), (2.0, Some(ToneMapping::Neutral)));
    assert_load_fails("a.toml", format!("exposure = 0\n{SPHERE}"), &["line 1", "above 0"]);
}

#[test]
fn metallic_or_roughness_selects_pbr() {
    let model = GltfBuilder::from_positions(&TRIANGLE_POSITIONS).to_glb();
    let load_material = |object: &str, keys: &str| {
        let text = format!("{object}material = {{ {keys} }}");
        let material =
            get_first_material(&load(&[("a.toml", text.as_bytes()), ("a.glb", &model)])).clone();
        let ShadingModel::Pbr(pbr) = material.style else { panic!("{keys}") };
        (pbr.metallic, pbr.roughness, material.specular.x, material.alpha_mode)
    };
    assert_eq!(
        load_material(SPHERE, "metallic = 1"),
        (1.0, 0.5, Pbr::SPECULAR.x, AlphaMode::Blend)
    );
    assert_eq!(
        load_material(SPHERE, "roughness = 0, specular = 'white'"),
        (0.0, 0.0, 1.0, AlphaMode::Blend)
    );
    let gltf_material =
        load_material("[[object]]\nmodel = 'a.glb'\n", "roughness = 0.25, opacity = 0.5");
    assert_eq!(gltf_material, (1.0, 0.25, Pbr::SPECULAR.x, AlphaMode::Blend));
    assert_load_fails(
        "a.toml",
        format!("{SPHERE}material = {{ metallic = 2 }}"),
        &["`metallic`", "from 0 to 1"],
    );
}
