//! ZIP archives, with the layouts found in real downloads.

use std::path::PathBuf;

use inei_import::LoadOptions;

use crate::support::*;

const LIBRARY: &[u8] = b"newmtl paint\nmap_Kd a.png";

#[test]
fn single_model_loads_with_its_dependencies() {
    let bytes = create_zip(&[
        ("__MACOSX/pack/source/._a.obj", b"attributes"),
        ("pack/source/._a.obj", b"attributes"),
        ("pack\\source\\a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()),
        ("pack/source/paint.mtl", LIBRARY),
        ("pack/images/A.png", &create_png(RED)),
    ]);
    let loaded = load(&[("pack.zip", &bytes)]);
    assert_eq!(get_first_texel(&loaded), Some(RED));
    assert_eq!(loaded.report.files, [PathBuf::from("pack.zip")]);
}

#[test]
fn nested_zip_resolves_textures_in_outer_zip() {
    let inner = create_zip(&[("a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()), ("paint.mtl", LIBRARY)]);
    let outer = create_zip(&[
        ("source/a.zip", &inner),
        ("source/._a.zip", b"attributes"),
        ("textures/a.png", &create_png(RED)),
    ]);
    assert_eq!(get_first_texel(&load(&[("pack.zip", &outer)])), Some(RED));
}

#[test]
fn entry_names_may_be_shift_jis() {
    let library = encoding_rs::SHIFT_JIS.encode("newmtl paint\nmap_Kd テクスチャ\\表面.png").0;
    let mut bytes = create_zip(&[
        ("a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()),
        ("paint.mtl", &library),
        ("XXXXXXXXXX/XXXX.png", &create_png(RED)),
    ]);
    replace_bytes(
        &mut bytes,
        b"XXXXXXXXXX/XXXX",
        &encoding_rs::SHIFT_JIS.encode("テクスチャ/表面").0,
    );
    let loaded = load(&[("pack.zip", &bytes)]);
    assert_eq!((get_first_texel(&loaded), collect_diagnostics(&loaded)), (Some(RED), vec![]));
}

#[test]
fn entry_option_selects_among_multiple_models() {
    let two_triangles = format!("{TRIANGLE}f 3 2 1\n");
    let bytes = create_zip(&[
        ("low/a.obj", TRIANGLE.as_bytes()),
        ("high/a.obj", two_triangles.as_bytes()),
        ("x/b.obj", two_triangles.as_bytes()),
    ]);
    let load_entry = |entry: Option<&str>| {
        let options = LoadOptions { entry: entry.map(str::to_owned), ..LoadOptions::default() };
        load_with_options(&[("pack.zip", &bytes)], &options)
    };
    assert_error_contains(
        load_entry(None),
        &["3 models", "high/a.obj", "low/a.obj", "the `entry` option"],
    );
    assert_error_contains(load_entry(Some("a.obj")), &["2 models"]);
    assert_error_contains(load_entry(Some("c.obj")), &["no model called \"c.obj\"", "x/b.obj"]);
    assert_eq!(load_entry(Some("low/a.obj")).unwrap().report.triangles, 1);
    assert_eq!(load_entry(Some("b.obj")).unwrap().report.triangles, 2);
}

#[test]
fn files_outside_zip_are_inaccessible() {
    let bytes = create_zip(&[
        ("a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()),
        ("paint.mtl", b"newmtl paint\nmap_Kd ../textures/a.png"),
        ("../textures/a.png", &create_png(RED)),
        ("../b.obj", TRIANGLE.as_bytes()),
    ]);
    assert_eq!(
        get_first_texel(&load(&[("pack.zip", &bytes), ("textures/a.png", &create_png(RED))])),
        None
    );
}

#[test]
fn invalid_zip_reports_cause() {
    let valid_zip = create_zip(&[("a.obj", TRIANGLE.as_bytes())]);
    assert_load_fails("pack.zip", &valid_zip[..valid_zip.len() / 2], &["pack.zip", "cut off"]);
    assert_load_fails("pack.zip", create_zip(&[("readme.txt", b"hello")]), &["holds no model"]);
    assert_load_fails("pack.zip", create_zip(&[("a.png", b""), ("b.fbx", b"")]), &["b.fbx", "FBX"]);
    assert_load_fails("pack.zip", create_zip(&[("a.obj", b"v 1 2\n")]), &["a.obj, line 1"]);
    let mut corrupt_zip = valid_zip.clone();
    replace_bytes(&mut corrupt_zip, &valid_zip[14..18], b"\0\0\0\0");
    assert_load_fails("pack.zip", corrupt_zip, &["a.obj", "checksum"]);
}
