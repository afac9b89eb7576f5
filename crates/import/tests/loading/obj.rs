//! OBJ syntax, including the variants found in exported and handwritten files.

use glam::{Vec2, Vec3};
use inei_import::LoadOptions;
use inei_scene::{Primitives, Up};

use crate::support::*;

#[test]
fn result_is_independent_of_line_endings_whitespace_comments_and_encoding() {
    let variants = [
        TRIANGLE.replace('\n', "\r\n").into_bytes(),
        TRIANGLE.replace('\n', "\r").into_bytes(),
        TRIANGLE.replace('\n', " \t\n\n  ").replace(' ', "\t ").into_bytes(),
        TRIANGLE.replace('\n', " # part 2 of 3\n").into_bytes(),
        TRIANGLE.replace('\n', "#tight\n").into_bytes(),
        TRIANGLE.replace(' ', " \\\n").into_bytes(),
        TRIANGLE.replace("2 3", "2\\\r\n3").into_bytes(),
        TRIANGLE.replace(' ', "\u{a0}").into_bytes(),
        TRIANGLE.to_uppercase().into_bytes(),
        TRIANGLE.trim_end().into(),
        format!("\u{feff}{TRIANGLE}\x1a\0\0").into_bytes(),
        format!("# saved in C:\\models\\\n{TRIANGLE}").into_bytes(),
        encode_utf16(TRIANGLE, u16::to_le_bytes),
        encode_utf16(TRIANGLE, u16::to_be_bytes),
    ];
    for text in variants {
        let loaded = load_obj(&text);
        let display_text = String::from_utf8_lossy(&text);
        assert_eq!(
            collect_positions(&loaded),
            [[[0., 0., 0.], [1., 0., 0.], [0., 1., 0.]]],
            "{display_text:?}"
        );
        assert_eq!(collect_diagnostics(&loaded), [], "{display_text:?}");
    }
}

#[test]
fn nonstandard_number_formats_are_parsed() {
    let variants = [
        ("+.875", 0.875),
        ("-8.75E-001", -0.875),
        ("1.", 1.0),
        ("-2.5e-046", 0.0),
        ("1.5D+01", 15.0),
        ("2,", 2.0),
        ("−3", -3.0),
    ];
    for (token, value) in variants {
        assert_eq!(
            collect_positions(&load_obj(format!("v {token} 5 5\n{TRIANGLE}")))[0][0],
            [value, 5.0, 5.0]
        );
    }
    let decimal_commas = load_obj(format!("v 0,5 1,25 -2,0\n{TRIANGLE}"));
    assert_eq!(collect_positions(&decimal_commas)[0][0], [0.5, 1.25, -2.0]);
    assert_eq!(collect_diagnostics(&decimal_commas), [("decimal-comma", 3)]);
}

#[test]
fn index_formats_can_be_mixed() {
    let loaded = load_obj(format!(
        "{VERTICES}vt 0.5 0.25 0\nvn 0.6 0 0.8\nf 1 2 3\nf 1// 2// 3//\nf 1/1 2/1 3/1\n\
         f 1//1 2//1 3//1\nf -3/-1/-1 -2/-1/-1 -1/-1/-1\nv 9 9 9\n"
    ));
    let (uv, tilted_normal) = (Vec2::new(0.5, 0.25), Vec3::new(0.6, 0.0, 0.8));
    let expected = [
        (Vec2::ZERO, Vec3::Z),
        (Vec2::ZERO, Vec3::Z),
        (uv, Vec3::Z),
        (Vec2::ZERO, tilted_normal),
        (uv, tilted_normal),
    ];
    assert_eq!(loaded.report.triangles, 5);
    for ([_, _, last], (uv, normal)) in collect_triangles(&loaded).into_iter().zip(expected) {
        assert_eq!((last.position, last.uv), (Vec3::Y, uv));
        assert_near(last.normal, normal);
    }
    assert_eq!(collect_diagnostics(&loaded), []);
}

#[test]
fn vertex_weight_is_ignored_and_vertex_color_is_parsed() {
    let loaded = load_obj("v 0 0 0 0.5\nv 1 0 0 0.5 0 1\nv 0 1 0\nf 1 2 3\n");
    let colors = get_parts(&loaded)[0].mesh.colors();
    assert_eq!((colors[0], colors[2]), ([1.0; 4], [1.0; 4]));
    assert_near(Vec3::from_slice(&colors[1]), [0.214, 0.0, 1.0]);

    let bytes = load_obj("v 0 0 0 255 0 0\nv 1 0 0 0 128 0\nv 0 1 0 0 0 1\nf 1 2 3\n");
    assert_near(Vec3::from_slice(&get_parts(&bytes)[0].mesh.colors()[1]), [0.0, 0.216, 0.0]);
    assert_eq!(collect_diagnostics(&bytes), [("byte-colors", 3)]);
}

#[test]
fn lines_and_points_get_separate_meshes() {
    let loaded = load_obj(format!("{TRIANGLE}l 1 2 3\np 3 -3\n"));
    let [_, lines, points] = get_parts(&loaded) else { panic!("expected three parts") };
    assert_eq!(*lines.mesh.primitives(), Primitives::Lines(vec![[0, 1], [1, 2]]));
    let point_positions = points.mesh.primitives().indices().iter();
    let point_positions: Vec<_> =
        point_positions.map(|&i| points.mesh.vertices()[i as usize].position).collect();
    assert_eq!(point_positions, [Vec3::Y, Vec3::ZERO]);
    assert_eq!(loaded.report.triangles, 1);
}

#[test]
fn vertices_without_faces_load_as_point_cloud() {
    let loaded = load_obj("v 0 0 0\nvn 2 0 0\nv 1 0 0\nvn 0 1 0\n");
    let mesh = &get_parts(&loaded)[0].mesh;
    assert_eq!(*mesh.primitives(), Primitives::Points(vec![0, 1]));
    assert_eq!(mesh.vertices()[0].normal, Vec3::X);
    assert_eq!(collect_diagnostics(&loaded), [("only-vertices", 2)]);
}

#[test]
fn warnings_are_aggregated_by_kind() {
    let loaded = load_obj(format!(
        "{TRIANGLE}f 1 2\nf 3\nsurf 0 1\nwobble 1\nwobble 2\nvt 0 0\nf 1/7 2/1 3/1\n"
    ));
    let expected =
        [("broken-uv", 1), ("free-form", 1), ("short-face", 2), ("unknown-statement", 2)];
    assert_eq!(collect_diagnostics(&loaded), expected);
    assert_eq!(loaded.report.warnings[3].examples, ["wobble"]);
}

#[test]
fn strict_turns_repairs_and_warnings_into_errors() {
    let strict = LoadOptions { strict: true, ..LoadOptions::default() };
    assert_eq!(
        load_with_options(&[("a.obj", TRIANGLE.as_bytes())], &strict).unwrap().report.triangles,
        1
    );
    for (extra, expected_message) in [("v 0,5 0 0\n", "decimal commas"), ("wobble\n", "wobble")] {
        let text = format!("{TRIANGLE}{extra}");
        assert_error_contains(
            load_with_options(&[("a.obj", text.as_bytes())], &strict),
            &["a.obj", "the `strict` option", expected_message],
        );
    }
}

#[test]
fn errors_report_path_line_number_and_source_line() {
    assert_load_fails(
        "a.obj",
        "v 0 0 0\r\nv 1 x 0\r\n",
        &["a.obj, line 2", "\"x\" is not a number", "v 1 x 0"],
    );
    assert_load_fails("a.obj", "v 0 0\nv 0 0 0\n", &["line 1", "three numbers"]);
    assert_load_fails(
        "a.obj",
        format!("{VERTICES}f 1 2 4\n"),
        &["line 4", "\"4\" names no vertex", "has 3"],
    );
    assert_load_fails("a.obj", format!("{VERTICES}f 0 1 2\n"), &["line 4", "indexed from 1"]);
    assert_load_fails(
        "a.obj",
        format!("{VERTICES}f 1 2 3.0\n"),
        &["line 4", "\"3.0\" is not a vertex reference"],
    );
    assert_load_fails("a.obj", "", &["empty"]);
    assert_load_fails("a.obj", "# only a comment\n", &["nothing to draw"]);
    assert_load_fails("a.obj", &encode_utf16(TRIANGLE, u16::to_le_bytes)[2..], &["UTF-16"]);
}

#[test]
fn truncated_file_is_an_error() {
    let many_vertices = "v 1 2 3\n".repeat(100);
    for text in [
        format!("{TRIANGLE}v 1 2"),
        format!("{TRIANGLE}f 1 2"),
        format!("{VERTICES}vn 0 0 1\nf 1//1 2//1 3/"),
        format!("{VERTICES}vt 0 0\n"),
        format!("{many_vertices}v 1 2 3"),
        format!("{many_vertices}f 1 2 3\nf 4 5 6"),
    ] {
        assert_load_fails("a.obj", text, &["cut off"]);
    }
}

#[test]
fn control_characters_are_escaped_in_every_message() {
    let warning_text =
        load_obj(format!("mtllib \x1b[2Ja\x1b\u{9b}\u{202e}.mtl\n{TRIANGLE}")).report.to_string();
    let failed = load_with_options(&[("a\x07.obj", b"v 1 2 x\x1b[31m\n")], &LoadOptions::default());
    for message in [warning_text, failed.unwrap_err().to_string()] {
        assert!(message.contains("\\u{1b}"), "{message}");
        assert!(!message.chars().any(|c| c.is_control() && c != '\n' || c == '\u{202e}'));
    }
}

#[test]
fn unsupported_formats_are_identified() {
    assert_load_fails("a.fbx", "anything", &["FBX", "Export it as glTF or OBJ"]);
    assert_load_fails("a.blend", "anything", &["Blender", "File > Export"]);
    assert_load_fails("a.vmd", "anything", &["MMD motion", "PMX"]);
    assert_load_fails("a.obj", "Kaydara FBX Binary", &["FBX"]);
    assert_load_fails("a.obj", "\n<!DOCTYPE html>", &["web page"]);
    assert_load_fails("a.stl", "version https://git-lfs.github.com/spec/v1", &["git lfs pull"]);
    assert_load_fails("a.txt", "hello", &[".obj, .stl, .ply"]);
    assert_eq!(load(&[("A.OBJ", TRIANGLE.as_bytes())]).report.triangles, 1);
}

#[test]
fn up_option_rotates_model_without_changing_reported_bounds() {
    let options = LoadOptions { up: Some(Up::Z), ..LoadOptions::default() };
    let loaded = load_with_options(&[("a.obj", TRIANGLE.as_bytes())], &options).unwrap();
    assert_eq!(loaded.scene.objects[0].placement.transform_vector3(glam::DVec3::Z), glam::DVec3::Y);
    assert_eq!(loaded.report.bounds.max.to_array(), [1.0, 1.0, 0.0]);
}
