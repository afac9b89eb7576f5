//! glTF containers, external files and error reporting.

use std::path::{Path, PathBuf};

use inei_import::{Cache, LoadOptions, Remote, load_from};
use serde_json::json;

use super::build::*;
use crate::support::*;

fn create_gltf_with_image_uri(uri: &str) -> GltfBuilder {
    let mut gltf = create_textured_gltf();
    gltf.set_material(json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}));
    gltf.json["images"][0] = json!({"uri": uri});
    gltf
}

#[test]
fn all_container_formats_load_identically() {
    let gltf = create_gltf_with_image_uri(&encode_data_uri(&create_png(RED)));
    let external_gltf =
        create_gltf_with_image_uri("maps/%E8%B5%A4%201.png").to_json_bytes("a%20b.bin".into());
    let separate_files: &Files = &[
        ("m/a.gltf", &external_gltf),
        ("m/a b.bin", &gltf.bin),
        ("m/maps/赤 1.png", &create_png(RED)),
    ];
    let utf16_gltf =
        encode_utf16(&String::from_utf8(gltf.to_embedded_gltf()).unwrap(), u16::to_le_bytes);
    for files in [
        &[("a.glb", &gltf.to_glb()[..])],
        &[("a.vrm", &gltf.to_glb()[..])],
        &[("renamed.obj", &gltf.to_glb()[..])],
        &[("a.gltf", &gltf.to_embedded_gltf()[..])],
        &[("download", &gltf.to_embedded_gltf()[..])],
        &[("a.gltf", &utf16_gltf[..])],
        &[("a.zip", &create_zip(separate_files)[..])],
        separate_files,
    ] {
        let loaded = load(files);
        let actual =
            (collect_positions(&loaded), get_first_texel(&loaded), collect_diagnostics(&loaded));
        assert_eq!(actual, (vec![TRIANGLE_POSITIONS], Some(RED), vec![]), "{}", files[0].0);
    }
}

#[test]
fn remote_source_requests_all_dependencies_in_one_round_trip() {
    let gltf = create_gltf_with_image_uri("a.png");
    let (mut server, cache) = (Remote::default(), Cache::default());
    let load_model = |server: &Remote| {
        load_from(server, Path::new("/m/a.gltf"), &LoadOptions::default(), &cache)
    };
    server.supply("/m/a.gltf".as_ref(), Some(gltf.to_json_bytes("a.bin".into())));
    assert!(load_model(&server).is_err());
    assert_eq!(Vec::from_iter(server.take_wanted()), ["/m/a.bin", "/m/a.png"].map(PathBuf::from));
    server.supply("/m/a.bin".as_ref(), Some(gltf.bin));
    server.supply("/m/a.png".as_ref(), Some(create_png(RED)));
    assert_eq!(get_first_texel(&load_model(&server).unwrap()), Some(RED));
    assert!(server.take_wanted().is_empty());
}

#[test]
fn missing_inaccessible_or_truncated_buffer_is_an_error() {
    let gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    let load_model = |uri: &str, file: (&str, &[u8])| {
        load_with_options(
            &[("m/a.gltf", &gltf.to_json_bytes(uri.into())), file],
            &LoadOptions::default(),
        )
    };
    assert_error_contains(
        load_model("a.bin", ("m/a.png", &create_png(RED))),
        &["buffers[0]", "\"a.bin\"", "not found", ".glb"],
    );
    assert_error_contains(
        load_model("../own/a.bin", ("own/a.bin", &gltf.bin)),
        &["the `root` option"],
    );
    assert_error_contains(
        load_model("a.bin", ("m/a.bin", &gltf.bin[..20])),
        &["cut off", "a.bin has 20 of its 36 bytes"],
    );
    assert_error_contains(
        load_model("data:;base64,?", ("b", b"")),
        &["`uri` of buffers[0]", "damaged"],
    );
}

#[test]
fn missing_or_corrupt_image_is_a_warning() {
    assert_eq!(
        collect_diagnostics(&create_gltf_with_image_uri("gone.png").load()),
        [("missing-texture", 1)]
    );
    let loaded = create_gltf_with_image_uri(&encode_data_uri(b"not an image")).load();
    assert_eq!(
        (get_first_texel(&loaded), collect_diagnostics(&loaded)),
        (None, vec![("unreadable-file", 1)])
    );
    assert!(loaded.report.warnings[0].examples[0].starts_with("images[0]"));
}

#[test]
fn unsupported_extensions_and_versions_are_reported() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.json["extensionsUsed"] = json!(["VRMC_vrm"]);
    assert_eq!(collect_diagnostics(&gltf.load()), []);
    gltf.json["extensionsRequired"] = json!(["KHR_materials_unlit", "KHR_texture_basisu"]);
    gltf.assert_load_fails(&["requires KHR_texture_basisu,"]);
    gltf.json["asset"]["version"] = "1.0".into();
    gltf.assert_load_fails(&["glTF 1.0", "reads glTF 2"]);
    assert_load_fails("a.glb", b"glTF\x01\0\0\0\0\0\0\0", &["glTF 1,"]);
    assert_load_fails("a.gltf", "{\"name\": 1}", &["not glTF"]);
    assert_load_fails("a.gltf", "{\n\"asset\" 1}", &["JSON", "line 2"]);
}

#[test]
fn invalid_count_or_index_reports_json_location() {
    for (pointer, value, expected_substrings) in [
        ("/accessors/0/count", json!(4), ["accessors[0] needs 48 bytes", "has 36"]),
        ("/accessors/0/count", json!(1e18), ["items in an accessor", "limit"]),
        ("/accessors/0/count", json!("3"), ["`count` of accessors[0]", "non-negative integer"]),
        ("/accessors/0/type", json!("VEC2"), ["`type` of accessors[0]", "3 components"]),
        ("/accessors/1/count", json!(2), ["`TEXCOORD_0` of meshes[0]", "2 items for 3 vertices"]),
        ("/bufferViews/0/byteOffset", json!(1e30), ["bufferViews[0] ends at", "buffers[0]"]),
        ("/nodes/0/mesh", json!(5), ["`mesh` of nodes[0] names meshes[5]", "1 entries"]),
    ] {
        let mut gltf = create_textured_gltf();
        *gltf.json.pointer_mut(pointer).unwrap() = value;
        gltf.assert_load_fails(&expected_substrings);
    }
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.set_indices(&[0, 1, 3]);
    gltf.assert_load_fails(&["`indices` of meshes[0]", "vertex 3", "only 3"]);
}

#[test]
fn exporter_quirks_are_tolerated() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.json["accessors"][0]["count"] = json!(3.0);
    gltf.json["bufferViews"][0]["byteStride"] = json!(0);
    gltf.primitive_mut()["indices"] = json!(-1);
    gltf.json["nodes"] =
        json!([{"children": [1], "name": null, "skin": -1}, {"mesh": 0, "extras": 7}]);
    gltf.json["scenes"][0]["nodes"] = json!([1, 0]);
    let loaded = gltf.load();
    assert_eq!(
        (collect_positions(&loaded), collect_diagnostics(&loaded)),
        (vec![TRIANGLE_POSITIONS], vec![])
    );
    gltf.json["scenes"].take();
    gltf.json["nodes"][1]["scale"] = json!("big");
    let report = gltf.load().report;
    assert_eq!((report.triangles, &report.warnings[0].examples[0][..]), (1, "`scale` of nodes[1]"));
}

#[test]
fn decoded_size_of_small_file_is_limited() {
    let mut zeros = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    zeros.json["accessors"][0] =
        json!({"componentType": 5126, "count": 200_000_000, "type": "VEC3"});
    zeros.assert_load_fails(&["unpacked", "limit"]);

    let mut compressed = create_meshopt_gltf();
    compressed.json["bufferViews"][0]["extensions"]["EXT_meshopt_compression"]["count"] =
        json!(1e15);
    compressed.assert_load_fails(&["unpacked", "limit"]);

    let mut instanced = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    let scale_accessor = instanced.push_entry(
        "accessors",
        json!({"componentType": 5126, "count": 2_000_000, "type": "VEC3"}),
    );
    instanced.json["nodes"][0]["extensions"]["EXT_mesh_gpu_instancing"]["attributes"]["SCALE"] =
        scale_accessor.into();
    instanced.assert_load_fails(&["2000000 instances", "limit"]);

    let mut morphs = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    morphs.primitive_mut()["targets"] = vec![json!({}); 100_001].into();
    morphs.assert_load_fails(&["100001 morphs", "limit"]);

    let mut doubling = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    let branching_nodes = (1..64).map(|next| json!({"children": [next, next]}));
    doubling.json["nodes"] = branching_nodes.chain([json!({"mesh": 0})]).collect();
    doubling.assert_load_fails(&["limit"]);
}
