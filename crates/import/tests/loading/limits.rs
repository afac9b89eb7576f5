//! Input above a limit is rejected before memory is allocated for it, and large valid input loads.

use std::{fmt::Write, fs::File};

use inei_import::{LoadOptions, limits};

use crate::{stl, support::*};

#[test]
fn header_count_is_validated_against_file_size() {
    assert_load_fails(
        "a.stl",
        stl::create_binary_stl("", 4_000_000_000),
        &["a.stl", "4000000000", "holds 2"],
    );
    for format in ["ascii", "binary_little_endian"] {
        for count in ["4000000000", "18446744073709551615"] {
            let header = format!(
                "ply\nformat {format} 1.0\nelement vertex {count}\nproperty float x\n\
                 property float y\nproperty float z\nend_header\n0 0 0\n"
            );
            assert_load_fails("a.ply", header, &["a.ply", count, "6 bytes"]);
        }
    }
}

#[test]
fn image_above_pixel_limit_is_an_error() {
    let tga = [0, 0, 10, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 128, 0, 128, 24, 0];
    let files: &Files = &[
        ("a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()),
        ("paint.mtl", b"newmtl paint\nmap_Kd a.tga"),
        ("a.tga", &tga),
    ];
    assert_error_contains(
        load_with_options(files, &LoadOptions::default()),
        &["a.tga", "32768 × 32768", "16384 × 16384"],
    );
}

#[test]
fn bmp_above_decoder_limit_is_an_error() {
    let fields = [54, 0, 54, 40, 100_000, 100_000, 1 | 24 << 16, 0, 0, 0, 0, 0, 0u32];
    let bmp = [b"BM", fields.map(u32::to_le_bytes).as_flattened()].concat();
    let files: &Files = &[
        ("a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()),
        ("paint.mtl", b"newmtl paint\nmap_Kd a.bmp"),
        ("a.bmp", &bmp),
    ];
    assert_error_contains(
        load_with_options(files, &LoadOptions::default()),
        &["a.bmp", "too large"],
    );
}

#[test]
fn zip_entry_above_limit_or_declared_size_is_an_error() {
    let text = TRIANGLE.repeat(1000);
    let create_zip_with_declared_size = |size: u32| {
        let mut bytes = create_zip(&[("a.obj", text.as_bytes())]);
        replace_bytes(&mut bytes, &(text.len() as u32).to_le_bytes(), &size.to_le_bytes());
        bytes
    };
    assert_load_fails(
        "a.zip",
        create_zip_with_declared_size(3 << 30),
        &["a.zip", "limit of 2048 MiB"],
    );
    assert_load_fails("a.zip", create_zip_with_declared_size(32), &["a.zip", "cannot read"]);
}

#[test]
fn zip_nesting_and_path_depth_are_limited() {
    let create_nested_zip = |depth| {
        (1..depth).fold(create_zip(&[("a.obj", TRIANGLE.as_bytes())]), |inner, _| {
            create_zip(&[("a.zip", &inner)])
        })
    };
    assert_eq!(load(&[("a.zip", &create_nested_zip(limits::ZIP_DEPTH))]).report.triangles, 1);
    assert_load_fails("a.zip", create_nested_zip(limits::ZIP_DEPTH + 1), &["nesting depth"]);
    let deep_path = format!("{}a.obj", "x/".repeat(limits::ZIP_FOLDER_DEPTH));
    assert_load_fails(
        "a.zip",
        create_zip(&[(&deep_path, TRIANGLE.as_bytes())]),
        &["directory depth"],
    );
}

// Sparse files are only guaranteed on Unix.
#[cfg(unix)]
#[test]
fn file_above_size_limit_is_rejected() {
    let directory = tempfile::tempdir().unwrap();
    for (name, limit) in [("a.obj", limits::FILE_BYTES), ("a.toml", limits::SCENE_FILE_BYTES)] {
        let path = directory.path().join(name);
        File::create(&path).unwrap().set_len(limit + 1).unwrap();
        assert_error_contains(inei_import::load(&path, &LoadOptions::default()), &[name, "limit"]);
    }
}

#[test]
fn polygon_vertex_count_is_limited() {
    let text = format!("{VERTICES}f{}\n", " 1".repeat(limits::POLYGON_CORNERS + 1));
    assert_load_fails("a.obj", text, &["line 4", "limit"]);
}

#[test]
fn large_concave_polygon_preserves_area() {
    const VERTEX_COUNT: u32 = 20_000;
    let step = std::f64::consts::TAU / f64::from(VERTEX_COUNT);
    let mut text = String::new();
    for vertex_index in 0..VERTEX_COUNT {
        let (sin, cos) = (f64::from(vertex_index) * step).sin_cos();
        let radius = if vertex_index % 2 == 0 { 1.0 } else { 0.9 };
        writeln!(text, "v {} {} 0", radius * cos, radius * sin).unwrap();
    }
    let face: String = (1..=VERTEX_COUNT).map(|vertex_index| format!(" {vertex_index}")).collect();
    let area: f64 = collect_triangles(&load_obj(format!("{text}f{face}\n")))
        .iter()
        .map(|t| compute_area_vector(t).length())
        .sum();
    assert!((area - f64::from(VERTEX_COUNT) * 0.9 * step.sin() / 2.0).abs() < 1e-4, "{area}");
}

#[test]
fn many_materials_are_assigned_to_correct_faces() {
    const MATERIAL_COUNT: usize = 20_000;
    let library: String = (1..=MATERIAL_COUNT).map(|i| format!("newmtl m{i}\nNs {i}\n")).collect();
    let faces: String =
        (1..=MATERIAL_COUNT).map(|i| format!("v {i} 1 1\nusemtl m{i}\nf 1 2 -1\n")).collect();
    let text = format!("mtllib a.mtl\n{VERTICES}{faces}");
    let loaded = load(&[("a.obj", text.as_bytes()), ("a.mtl", library.as_bytes())]);
    assert_eq!(get_parts(&loaded).len(), MATERIAL_COUNT);
    assert!(
        get_parts(&loaded).iter().all(|p| p.mesh.bounds().max.x == f64::from(p.material.shininess))
    );
}
