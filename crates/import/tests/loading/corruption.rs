//! Truncated or mutated glTF, MMD and environment files produce a valid scene or an error, never a
//! panic.

use std::sync::LazyLock;

use inei_import::{Error, LoadOptions, Loaded};
use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::{Value, json};

use crate::{environment, gltf::build::*, mmd::build::MmdFixture, support::*};

static MODELS: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let glb_files = [create_full_featured_gltf(), create_draco_gltf(), create_meshopt_gltf()]
        .map(|gltf| ("a.glb", gltf.to_glb()));
    glb_files
        .into_iter()
        .chain([("a.gltf", create_full_featured_gltf().to_embedded_gltf())])
        .chain(MmdFixture::default().to_files())
        .collect()
});

fn assert_valid_scene_or_error(result: Result<Loaded, Error>) {
    let message = match result {
        Ok(loaded) => {
            for (mesh, _) in loaded.scene.objects[0].pose(0.5) {
                assert!(mesh.vertices().iter().all(|vertex| vertex.position.is_finite()));
            }
            loaded.report.to_string()
        }
        Err(error) => error.to_string(),
    };
    assert!(!message.chars().any(|c| c.is_control() && c != '\n'), "{message:?}");
}

fn mutate_bytes(mut bytes: Vec<u8>, start_offset: usize, mutations: &[(Index, u8)]) -> Vec<u8> {
    mutations.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes[start_offset..]) = *byte);
    bytes
}

/// Returns the JSON pointers of all descendants of `value`, whose own pointer is `prefix`.
fn collect_json_pointers(value: &Value, prefix: &str) -> Vec<String> {
    let members = value.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value));
    let items =
        value.as_array().into_iter().flatten().enumerate().map(|(i, value)| (i.to_string(), value));
    let collect_child_pointers = |(segment, value)| {
        let pointer = format!("{prefix}/{segment}");
        collect_json_pointers(value, &pointer).into_iter().chain([pointer])
    };
    members.chain(items).flat_map(collect_child_pointers).collect()
}

#[test]
fn truncation_at_any_offset_is_reported() {
    for (name, bytes) in MODELS.iter() {
        assert_eq!(collect_diagnostics(&load(&[(name, bytes)])), []);
        for length in 4..bytes.len() {
            assert_load_fails(name, &bytes[..length], &[name, "cut off"]);
        }
    }
}

#[test]
fn any_invalid_gltf_value_is_handled() {
    let invalid_values =
        json!([null, -7, 0, 1, 2, 0.5, 255, 4294967296u64, 1e29, "\u{1b}", [], [0], {}, true]);
    for valid_gltf in [create_full_featured_gltf(), create_draco_gltf(), create_meshopt_gltf()] {
        for pointer in collect_json_pointers(&valid_gltf.json, "") {
            for value in invalid_values.as_array().unwrap() {
                let mut gltf = valid_gltf.clone();
                *gltf.json.pointer_mut(&pointer).unwrap() = value.clone();
                assert_valid_scene_or_error(load_with_options(
                    &[("a.glb", &gltf.to_glb())],
                    &LoadOptions::default(),
                ));
            }
        }
    }
}

proptest! {
    #![proptest_config(create_seeded_config(3000))]

    #[test]
    fn mutated_model_bytes_are_handled(model: Index, mutations in vec(any::<(Index, u8)>(), 1..6)) {
        let (name, bytes) = model.get(&MODELS);
        // Mutate only the binary chunk: nearly any change to the JSON would just be a syntax error.
        let start_offset = memchr::memmem::find(bytes, b"BIN\0").unwrap_or(0);
        let bytes = mutate_bytes(bytes.clone(), start_offset, &mutations);
        assert_valid_scene_or_error(load_with_options(&[(name, &bytes)], &LoadOptions::default()));
    }

    #[test]
    fn mutated_environment_bytes_are_handled(is_exr: bool, mutations in vec(any::<(Index, u8)>(), 1..4)) {
        let environment_map = mutate_bytes(if is_exr { environment::create_exr() } else { environment::create_hdr() }, 0, &mutations);
        assert_valid_scene_or_error(load_with_options(&[("a.obj", TRIANGLE.as_bytes()), ("sky", &environment_map)], &environment::create_environment_options("sky")));
    }
}
