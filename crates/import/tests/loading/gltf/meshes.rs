//! Primitives, accessors and mesh instancing.

use std::sync::Arc;

use glam::{DVec3, Vec2};
use inei_scene::{Primitives, ShadingModel};
use serde_json::json;

use super::build::*;
use crate::support::*;

#[test]
fn each_primitive_mode_assembles_expected_indices() {
    use Primitives::{Lines, Points, Triangles};
    for (mode, expected) in [
        (0, Points(vec![0, 1, 2, 3])),
        (1, Lines(vec![[0, 1], [2, 3]])),
        (2, Lines(vec![[0, 1], [1, 2], [2, 3], [3, 0]])),
        (3, Lines(vec![[0, 1], [1, 2], [2, 3]])),
        (4, Triangles(vec![[0, 1, 2]])),
        (5, Triangles(vec![[0, 1, 2], [1, 3, 2]])),
        (6, Triangles(vec![[1, 2, 0], [2, 3, 0]])),
    ] {
        let mut gltf = GltfBuilder::from_positions(&SQUARE);
        gltf.primitive_mut()["mode"] = mode.into();
        let loaded = gltf.load();
        let data = get_parts(&loaded)[0].mesh.data();
        assert_eq!((&data.primitives, data.faceted), (&expected, mode >= 4));
        assert_eq!(matches!(get_first_material(&loaded).style, ShadingModel::Pbr(_)), mode >= 4);
        assert_eq!(
            collect_diagnostics(&loaded).is_empty(),
            mode != 4,
            "only mode 4 should warn about the unused fourth index"
        );
    }
}

#[test]
fn interleaved_and_quantized_attributes_are_read() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    let rows: [[i16; 6]; 3] =
        [[0, 0, 0, 0, 0, 0], [-7, 0, 0, 0, 32767, 0], [0, 9, 0, 0, -32768, 32767]];
    let view = gltf.add_buffer_view(bytemuck::cast_slice(&rows));
    gltf.json["bufferViews"][view]["byteStride"] = 12.into();
    gltf.json["accessors"] = json!([
        {"bufferView": view, "componentType": 5122, "count": 3, "type": "VEC3"},
        {"bufferView": view, "componentType": 5122, "count": 3, "type": "VEC2", "byteOffset": 8, "normalized": true},
    ]);
    gltf.primitive_mut()["attributes"]["TEXCOORD_0"] = 1.into();
    gltf.primitive_mut()["attributes"]["COLOR_0"] =
        gltf.add_accessor(5121, &[[255u8, 51, 0]; 3]).into();
    let loaded = gltf.load();
    assert_eq!(collect_positions(&loaded), [[[0.0; 3], [-7.0, 0.0, 0.0], [0.0, 9.0, 0.0]]]);
    assert_eq!(collect_triangles(&loaded)[0].map(|v| v.uv), [Vec2::Y, Vec2::ONE, Vec2::NEG_X]);
    assert_eq!(
        get_parts(&loaded)[0].mesh.colors()[0],
        [1.0, 0.2, 0.0, 1.0],
        "expected unconverted linear colors"
    );
}

#[test]
fn sparse_accessor_overrides_buffer_view_or_zeros() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.json["accessors"][0]["sparse"] = json!({
        "count": 1,
        "indices": {"bufferView": gltf.add_buffer_view(&[2]), "componentType": 5121},
        "values": {"bufferView": gltf.add_buffer_view(bytemuck::cast_slice(&[5.0f32; 3]))},
    });
    assert_eq!(
        collect_positions(&gltf.load()),
        [[TRIANGLE_POSITIONS[0], TRIANGLE_POSITIONS[1], [5.0; 3]]]
    );
    gltf.json["accessors"][0]["bufferView"].take();
    assert_eq!(collect_positions(&gltf.load()), [[[0.0; 3], [0.0; 3], [5.0; 3]]]);
    gltf.json["accessors"][0]["count"] = 2.into();
    gltf.assert_load_fails(&["`sparse` of accessors[0]", "item 2"]);
}

#[test]
fn draco_and_meshopt_decode_to_expected_mesh() {
    for gltf in [create_draco_gltf(), create_meshopt_gltf()] {
        let loaded = gltf.load();
        let areas: Vec<_> = collect_triangles(&loaded).iter().map(compute_area_vector).collect();
        assert_eq!((areas, loaded.report.vertices), (vec![DVec3::Z / 2.0; 2], 4));
        assert_eq!(loaded.report.bounds.max, DVec3::new(1.0, 1.0, 0.0));
    }
}

#[test]
fn primitive_loads_only_referenced_vertices() {
    let mut gltf =
        GltfBuilder::from_positions(&Vec::from_iter((0..500).map(|x| [x as f32, 0.0, 0.0])));
    gltf.set_indices(&[499, 3, 250]);
    let loaded = gltf.load();
    assert_eq!(collect_positions(&loaded)[0].map(|position| position[0]), [499.0, 3.0, 250.0]);
    assert_eq!(loaded.report.vertices, 3);
}

#[test]
fn invalid_values_are_repaired_or_skipped() {
    let mut gltf = GltfBuilder::from_positions(&[
        TRIANGLE_POSITIONS[0],
        TRIANGLE_POSITIONS[1],
        TRIANGLE_POSITIONS[2],
        [f32::NAN; 3],
    ]);
    gltf.set_attribute("NORMAL", &[[0.0, 0.0, 5.0], [0.0; 3], [0.0, 0.0, 1e-22], [0.0, 0.0, 1.0]]);
    gltf.set_indices(&[0, 1, 3, 0, 1, 2]);
    let loaded = gltf.load();
    assert_eq!(collect_diagnostics(&loaded), [("broken-normal", 1), ("broken-position", 1)]);
    assert_eq!(collect_triangles(&loaded)[0].map(|vertex| vertex.normal), [glam::Vec3::Z; 3]);
    assert_eq!(collect_face_indices(&loaded), [1]);
}

#[test]
fn instances_share_mesh_but_have_distinct_face_indices() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    let instancing = json!({"attributes": {"TRANSLATION": gltf.add_float_accessor(&[[1.0, 0.0, 0.0], [2.0, 0.0, 0.0]])}});
    gltf.json["nodes"] = json!([
        {"children": [1, 2], "matrix": [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 0, 4e6, 1]},
        {"mesh": 0, "translation": [0, 3, 0]},
        {"mesh": 0, "rotation": [0, 0, 1, 0], "extensions": {"EXT_mesh_gpu_instancing": instancing}},
        {"mesh": 0, "name": "outside the scene"},
    ]);
    let loaded = gltf.load();
    let parts = get_parts(&loaded);
    let translations: Vec<_> =
        parts.iter().map(|part| part.transform.translation.to_array()).collect();
    assert_eq!(translations, [[0.0, 6.0, 4e6], [-2.0, 0.0, 4e6], [-4.0, 0.0, 4e6]]);
    assert!(
        parts.iter().all(|part| Arc::ptr_eq(&part.mesh, &parts[0].mesh) && part.binding.is_none())
    );
    assert_eq!((collect_face_indices(&loaded), loaded.report.triangles), (vec![0, 1, 2], 3));
    assert!(loaded.scene.objects[0].rig.is_none());
}

#[test]
fn deep_hierarchy_loads_and_cycle_is_an_error() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    let chain = (1..50_000).map(|next| json!({"children": [next], "translation": [1, 0, 0]}));
    gltf.json["nodes"] = chain.chain([json!({"mesh": 0})]).collect();
    assert_eq!(gltf.load().report.bounds.min.x, 49_999.0);
    for nodes in [
        json!([{"children": [0]}]),
        json!([{"children": [1]}, {"children": [2]}, {"children": [1]}]),
    ] {
        gltf.json["nodes"] = nodes;
        gltf.assert_load_fails(&["nodes[", "cycle"]);
    }
}
