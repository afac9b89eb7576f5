//! Skins, morphs, clips, cameras and lights.

use glam::{DVec3, Mat4, Vec3};
use inei_import::{LoadOptions, Loaded};
use inei_scene::{LightKind, Projection};
use serde_json::json;

use super::build::*;
use crate::support::*;

/// Returns the posed position of each submesh's first vertex at `time`.
fn get_first_vertex_positions(loaded: &Loaded, time: f64) -> Vec<[f64; 3]> {
    let posed = loaded.scene.objects[0].pose(time);
    posed
        .map(|(mesh, transform)| {
            transform.transform_point3(mesh.vertices()[0].position.into()).into()
        })
        .collect()
}

#[test]
fn only_animated_nodes_have_bindings() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.json["scenes"][0]["nodes"] = json!([2]);
    gltf.json["nodes"] = json!([
        {"mesh": 0, "translation": [0, 0, 1]},
        {"children": [0]},
        {"mesh": 0, "children": [1], "translation": [0, 5, 0]},
    ]);
    gltf.add_animation("slide", 1, "translation", &[[0.0; 3], [4.0, 0.0, 0.0]]);
    let loaded = gltf.load();
    assert_eq!(
        Vec::from_iter(get_parts(&loaded).iter().map(|p| p.binding.is_some())),
        [false, true]
    );
    assert_eq!(get_first_vertex_positions(&loaded, 0.25), [[0.0, 5.0, 0.0], [1.0, 5.0, 1.0]]);
}

#[test]
fn skin_keeps_four_largest_weights_and_ignores_node_transform() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    for (set, joints, weights) in
        [(0, [1u8, 0, 0, 0], [0.05, 0.2, 0.2, 0.2]), (1, [1, 0, 0, 0], [0.2, 0.1, 0.0, 0.0])]
    {
        gltf.primitive_mut()["attributes"][format!("JOINTS_{set}")] =
            gltf.add_accessor(5121, &[joints; 3]).into();
        gltf.set_attribute(&format!("WEIGHTS_{set}"), &[weights; 3]);
    }
    let inverse_binds = gltf.add_float_accessor(
        &[Mat4::IDENTITY, Mat4::from_translation(-Vec3::Y)].map(|m| m.to_cols_array()),
    );
    gltf.json["skins"] = json!([{"joints": [2, 1], "inverseBindMatrices": inverse_binds}]);
    gltf.json["nodes"] =
        json!([{"mesh": 0, "skin": 0, "translation": [9, 9, 9]}, {"translation": [0, 9, 0]}, {}]);
    // The vertex has weight 0.25 on a joint that is translated by +8 in Y from its bind pose.
    assert_near(
        DVec3::from(get_first_vertex_positions(&gltf.load(), 0.0)[0]).as_vec3(),
        [0.0, 2.0, 0.0],
    );
}

#[test]
fn each_instance_has_separate_morph_weights() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    let targets = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]
        .map(|offset| json!({"POSITION": gltf.add_float_accessor(&[offset; 3])}));
    gltf.primitive_mut()["targets"] = json!(targets);
    gltf.json["meshes"][0]["weights"] = json!([0.5, 0]);
    gltf.json["meshes"][0]["extras"] = json!({"targetNames": ["right", "up"]});
    gltf.json["nodes"] =
        json!([{"mesh": 0, "children": [1, 2]}, {"mesh": 0, "weights": [0, 2]}, {"mesh": 0}]);
    gltf.add_animation("", 2, "weights", &[[0.0], [2.0], [8.0], [4.0]]);
    let loaded = gltf.load();
    assert_eq!(
        get_first_vertex_positions(&loaded, 0.5),
        [[0.5, 0.0, 0.0], [0.0, 2.0, 0.0], [4.0, 3.0, 0.0]]
    );
    assert_eq!(loaded.scene.objects[0].rig.as_ref().unwrap().morphs[3].name, "up");
}

#[test]
fn cubic_spline_requires_three_values_per_keyframe() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.add_animation(
        "",
        0,
        "translation",
        &[0.0, 0.0, 0.0, 0.0, 32.0, 0.0].map(|x| [x, 0.0, 0.0]),
    );
    gltf.json["animations"][0]["samplers"][0]["interpolation"] = "CUBICSPLINE".into();
    assert_eq!(get_first_vertex_positions(&gltf.load(), 0.25), [[5.0, 0.0, 0.0]]);
    gltf.json["accessors"][2]["count"] = 2.into();
    assert_eq!(collect_diagnostics(&gltf.load()), [("broken-track", 1)]);
}

#[test]
fn clip_is_selected_by_name_or_index() {
    let file = create_full_featured_gltf().to_glb();
    let load_with_clip = |input: &str, key: &str, clip: Option<&str>| {
        let scene =
            format!("[[object]]\nmodel = 'a.glb'\n{key}\n[[object]]\nshape = {{ type = 'plane' }}");
        let options = LoadOptions { clip: clip.map(str::to_owned), ..LoadOptions::default() };
        let mut files = [("a.glb", &file[..]), ("a.toml", scene.as_bytes())];
        files.sort_by_key(|(name, _)| *name != input);
        load_with_options(&files, &options)
    };
    for (input, key, option, expected) in [
        ("a.glb", "", None, 0),
        ("a.glb", "", Some("grow"), 1),
        ("a.glb", "", Some("2"), 1),
        ("a.toml", "", Some("grow"), 1),
        ("a.toml", "clip = 2", None, 1),
        ("a.toml", "clip = 'turn'", Some("grow"), 0),
    ] {
        let loaded = load_with_clip(input, key, option).unwrap();
        assert_eq!(loaded.scene.objects[0].clip, Some(expected));
        assert!(
            loaded.report.to_string().contains("camera     1\nclip       turn\nclip       grow\n")
        );
    }
    assert_error_contains(
        load_with_clip("a.glb", "", Some("3")),
        &["no clip called \"3\"", "1: turn", "2: grow"],
    );
    assert_error_contains(
        load_with_clip("a.toml", "clip = 'run'", None),
        &["a.glb", "\"run\"", "1: turn"],
    );
    let options = LoadOptions { clip: Some("run".into()), ..LoadOptions::default() };
    assert_error_contains(
        load_with_options(&[("a.obj", TRIANGLE.as_bytes())], &options),
        &["no clips"],
    );
}

#[test]
fn cameras_get_unique_names() {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.json["cameras"] = json!([
        {"name": "main", "type": "perspective", "perspective": {"yfov": std::f64::consts::FRAC_PI_2}},
        {"type": "orthographic", "orthographic": {"ymag": 3}},
    ]);
    gltf.json["nodes"] = json!([
        {"mesh": 0, "children": [1, 2, 3]},
        {"camera": 0, "name": "near", "translation": [0, 0, 7]},
        {"camera": 0, "name": "far"},
        {"camera": 1},
    ]);
    let loaded = gltf.load();
    assert_eq!(loaded.report.cameras, ["main", "far", "3"]);
    let cameras = loaded.scene.objects[0].cameras(0.0);
    assert_eq!(
        (cameras[0].1.position.z, cameras[0].1.projection),
        (7.0, Projection::Perspective { fov: 90.0 })
    );
    assert_eq!(cameras[2].1.projection, Projection::Orthographic { height: 6.0 });
}

#[test]
fn spot_light_preserves_cone_and_intensity() {
    let mut gltf = create_full_featured_gltf();
    gltf.json["extensions"]["KHR_lights_punctual"]["lights"][0] = json!({
        "type": "spot",
        "color": [1, 0.5, 0],
        "intensity": 2.0 * std::f64::consts::PI,
        "range": 9,
        "spot": {"innerConeAngle": 10f64.to_radians()},
    });
    let light = &gltf.load().scene.objects[0].lights(0.0)[0];
    let LightKind::Spot { position, direction, cone, .. } = light.kind else { panic!("{light:?}") };
    assert_eq!((position, direction), (DVec3::Z * 5.0, DVec3::NEG_Z));
    assert_near(Vec3::new(cone.inner_angle, cone.outer_angle, cone.falloff), [20.0, 90.0, 2.0]);
    assert_near(light.color, [2.0, 1.0, 0.0]);
    assert_eq!((light.attenuation, light.range, light.shadow), (DVec3::Z, Some(9.0), true));
}

/// A triangle that faces +Z, skinned to two joints below `parent`. The skin's first joint is
/// unused, and stays at the origin.
fn load_skinned(mut parent: serde_json::Value) -> Loaded {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.set_attribute("NORMAL", &[[0.0, 0.0, 1.0]; 3]);
    gltf.primitive_mut()["attributes"]["JOINTS_0"] =
        gltf.add_accessor(5121, &[[1u8, 2, 0, 0]; 3]).into();
    gltf.set_attribute("WEIGHTS_0", &[[0.3, 0.7, 0.0, 0.0]; 3]);
    gltf.json["skins"] = json!([{"joints": [0, 2, 3]}]);
    parent["children"] = json!([2, 3]);
    gltf.json["nodes"] =
        json!([{"mesh": 0, "skin": 0, "children": [1]}, parent, {}, {"translation": [0.01, 0, 0]}]);
    gltf.load()
}

#[test]
fn skinning_is_precise_far_from_the_origin() {
    for distance in [0.0, 1e5, 5e6] {
        let loaded = load_skinned(json!({"translation": [distance, distance, -distance]}));
        let (mesh, transform) = loaded.scene.objects[0].pose(0.0).next().unwrap();
        for (vertex, corner) in mesh.vertices().iter().zip(TRIANGLE_POSITIONS) {
            let expected =
                Vec3::from(corner).as_dvec3() + DVec3::new(distance + 0.007, distance, -distance);
            let error = transform.transform_point3(vertex.position.into()).distance(expected);
            assert!(error < 1e-6, "error {error} at distance {distance}");
        }
    }
}

#[test]
fn a_mirrored_skeleton_keeps_the_front_faces_and_normals_of_its_skin() {
    let loaded = load_skinned(json!({"scale": [1, 1, -1]}));
    let (mesh, transform) = loaded.scene.objects[0].pose(0.0).next().unwrap();
    let [a, b, c] = [0, 1, 2].map(|index| mesh.vertices()[index].position);
    // Front faces are counter-clockwise in the mesh's own space, whatever its transform.
    for direction in [(b - a).cross(c - a), mesh.vertices()[0].normal] {
        assert_near(transform.transform_vector3(direction.into()).as_vec3(), Vec3::NEG_Z);
    }
}
