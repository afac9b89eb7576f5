//! The warning for Gouraud shading that falls back to per-pixel shading.

use crate::{WEDGE_OBJ, create_test_directory, get_stderr, parse_stdout_json, run_inei};

#[test]
fn gouraud_shading_of_a_pbr_material_warns() {
    let pbr = "[[object]]\nmodel = 'wedge.obj'\nmaterial = { roughness = 0.5 }\n";
    let gouraud = format!("{pbr}shading = 'gouraud'\n");
    let directory = create_test_directory(&[
        ("wedge.obj", WEDGE_OBJ),
        ("pbr.toml", pbr),
        ("gouraud.toml", &gouraud),
    ]);
    let has_warning = |arguments: &str| {
        let run = run_inei(&directory, &format!("{arguments} --size 8")).success();
        get_stderr(&run).contains("shaded per pixel")
    };
    assert!(has_warning("render pbr.toml -o a.png --shading gouraud"));
    assert!(has_warning("render gouraud.toml -o a.png"));
    assert!(has_warning("render gouraud.toml -o small/"));
    assert!(has_warning("animate gouraud.toml -o a.gif --frames 1"));
    assert!(has_warning("dataset gouraud.toml -o views --views 1"));
    assert!(!has_warning("render gouraud.toml -o a.png --shading phong"));
    assert!(!has_warning("render wedge.obj -o a.png --shading gouraud"));

    run_inei(&directory, "render gouraud.toml -o a.png --strict").code(1);
    let report = parse_stdout_json(run_inei(&directory, "info gouraud.toml --json"));
    assert_eq!(report["warnings"][0]["kind"], "per-pixel-shading");
}
