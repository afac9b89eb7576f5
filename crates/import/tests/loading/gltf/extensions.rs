//! Non-finite numbers, node visibility, `CESIUM_RTC` and VRM.

use glam::{DVec3, Vec3, Vec4};
use inei_scene::Pbr;
use serde_json::json;

use super::build::*;
use crate::support::*;

#[test]
fn non_finite_numbers_take_their_defaults_in_any_spelling() {
    let name = r#"a \" NaN, inf] \\"#;
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.json["accessors"][0]["min"] = json!(["@", "@", "@"]);
    gltf.json["nodes"][0] = json!({"mesh": 0, "translation": [1, "@", 3], "extras": {"NaN": "@"}});
    gltf.set_material(json!({
        "pbrMetallicRoughness": {"baseColorFactor": [0.5, "@", 0, "@"]},
        "extensions": {"KHR_materials_ior": {"ior": "@"}},
    }));
    gltf.add_animation(name, 0, "scale", &[[1.0; 3]; 2]);
    let text = String::from_utf8(gltf.to_embedded_gltf()).unwrap();
    let spellings = r#"NaN nan -nan -nan(ind) nan(snan) inf -inf +INF Infinity -Infinity 1.#INF
                       -1.#INF00e+000 1.#QNAN -1.#IND 1e999 -1E+999 ∞ null "NaN" "-Infinity""#;
    for spelling in spellings.split_whitespace() {
        let loaded = load(&[("a.gltf", text.replace("\"@\"", spelling).as_bytes())]);
        assert_eq!(
            (collect_diagnostics(&loaded), &loaded.report.clips[..]),
            (vec![], &[name.to_owned()][..])
        );
        let material = get_first_material(&loaded);
        assert_eq!(
            (material.diffuse, material.specular),
            (Vec3::new(0.5, 1.0, 0.0), Pbr::SPECULAR)
        );
        let (_, transform) = loaded.scene.objects[0].pose(0.0).next().unwrap();
        assert_eq!(transform.translation, DVec3::new(1.0, 0.0, 3.0), "{spelling}");
    }
    assert_load_fails("a.gltf", text.replace("\"@\"", "information"), &["JSON is wrong"]);
}

#[test]
fn a_hidden_node_hides_the_meshes_and_lights_below_it_but_not_the_cameras() {
    let mut gltf = create_full_featured_gltf();
    gltf.json["extensionsRequired"] = json!(["KHR_node_visibility"]);
    gltf.json["nodes"][2]["extensions"]["KHR_node_visibility"] = json!({"visible": true});
    for index in [1, 3] {
        gltf.json["nodes"][index]["extensions"]["KHR_node_visibility"] = json!({"visible": false});
    }
    let loaded = gltf.load();
    let object = &loaded.scene.objects[0];
    assert_eq!((object.parts.len(), loaded.report.triangles), (1, 1));
    assert_eq!((object.lights(0.0).len(), object.cameras(0.0).len()), (0, 1));
}

#[test]
fn cesium_rtc_translates_the_model_in_double_precision() {
    let center = [4_000_000.125, 300_000.0, 4_900_000.0];
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.json["extensionsRequired"] = json!(["CESIUM_RTC"]);
    gltf.json["extensions"]["CESIUM_RTC"] = json!({"center": center});
    let object = &gltf.load().scene.objects[0];
    assert_eq!(object.tight_bounds(object.placement).min, DVec3::from(center));
}

#[test]
fn a_vrm_0_avatar_is_rotated_to_face_positive_z() {
    for (extension, expected) in [("VRM", [-1.0, 2.0, -3.0]), ("VRMC_vrm", [1.0, 2.0, 3.0])] {
        let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
        gltf.json["nodes"] = json!([{"children": [1]}, {"mesh": 0, "translation": [1, 2, 3]}]);
        gltf.json["extensions"][extension] = json!({});
        let transform = get_parts(&gltf.load())[0].transform;
        assert_eq!(
            (transform.translation, transform.matrix3.determinant()),
            (expected.into(), 1.0)
        );
    }
}

#[test]
fn mtoon_ignores_vertex_colors() {
    for (shader, extension, color_count) in [
        ("VRM_USE_GLTFSHADER", "KHR_materials_unlit", 3),
        ("VRM/MToon", "KHR_materials_unlit", 0),
        ("", "VRMC_materials_mtoon", 0),
    ] {
        let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
        gltf.set_attribute("COLOR_0", &[[1.0, 0.0, 0.0]; 3]);
        gltf.set_material(json!({"extensions": {extension: {}}}));
        gltf.json["extensions"]["VRM"] = json!({"materialProperties": [{"shader": shader}]});
        assert_eq!(get_parts(&gltf.load())[0].mesh.colors().len(), color_count, "{shader}");
    }
}

#[test]
fn a_morph_target_changes_vertex_colors() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.set_attribute("COLOR_0", &[[1.0, 0.0, 0.75, 1.0]; 3]);
    gltf.primitive_mut()["targets"] =
        json!([{"COLOR_0": gltf.add_float_accessor(&[[-1.0, 1.0, 1.0, -0.5]; 3])}]);
    gltf.json["meshes"][0]["weights"] = json!([0.5]);
    let (mesh, _) = gltf.load().scene.objects[0].pose(0.0).next().unwrap();
    assert_eq!(Vec4::from(mesh.colors()[2]), Vec4::new(0.5, 0.5, 1.0, 0.75));
}
