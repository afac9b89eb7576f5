//! Outputs that are written beside a model's textures.

use std::fs;

use tempfile::TempDir;

use crate::{create_test_directory, get_stderr, parse_stdout_json, read_image, run_inei};

/// A directory with `spot.obj`, whose material has `statements`, and a red `spot.jpg`.
fn create_model(statements: &str) -> TempDir {
    let model = "mtllib spot.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl a\nf 1/1 2/1 3/1\n";
    let directory = create_test_directory(&[
        ("spot.obj", model),
        ("spot.mtl", &format!("newmtl a\n{statements}")),
    ]);
    let texture = image::RgbImage::from_pixel(2, 2, [255, 0, 0].into());
    texture.save(directory.path().join("spot.jpg")).unwrap();
    directory
}

#[test]
fn a_rendered_image_is_never_substituted_for_a_texture() {
    for texture_name in ["spot.tga", "maps/spot.png"] {
        let directory = create_model(&format!("map_Kd {texture_name}"));
        run_inei(&directory, "render spot.obj -o expected.png --size 32").success();
        for arguments in [
            "render . -o ./",
            "render spot.obj -o spot.png",
            "render spot.obj -o spot.webp",
            "render spot.obj -o spot.jpeg",
            "animate spot.obj -o spot.gif --frames 2",
        ] {
            run_inei(&directory, &format!("{arguments} --size 32")).success();
        }
        run_inei(&directory, "render spot.obj -o actual.png --size 32").success();
        assert!(read_image(&directory, "actual.png") == read_image(&directory, "expected.png"));

        fs::remove_file(directory.path().join("spot.jpg")).unwrap();
        let report = parse_stdout_json(run_inei(&directory, "info spot.obj --json"));
        assert_eq!(report["warnings"][0]["kind"], "missing-texture", "{report}");
    }
}

#[test]
fn a_rendered_image_is_a_texture_when_it_is_named_exactly() {
    let directory = create_model("map_Kd baked.png");
    fs::write(directory.path().join("other.obj"), crate::WEDGE_OBJ).unwrap();
    run_inei(&directory, "render other.obj -o baked.png --size 8").success();
    assert_eq!(
        parse_stdout_json(run_inei(&directory, "info spot.obj --json --strict"))["textures"],
        1
    );
}

#[test]
fn an_unused_map_is_not_overwritten() {
    for keyword in ["map_Ns", "map_Ka", "map_Pr", "disp"] {
        let directory = create_model(&format!("{keyword} spot.jpg"));
        let expected = fs::read(directory.path().join("spot.jpg")).unwrap();
        let run = run_inei(&directory, "render spot.obj -o spot.jpg --size 8").failure();
        assert!(get_stderr(&run).contains("spot.jpg"), "{keyword}");
        assert_eq!(fs::read(directory.path().join("spot.jpg")).unwrap(), expected, "{keyword}");
    }
}

#[test]
fn messages_spell_load_options_as_flags() {
    let directory = create_model("map_Kd ../outside/absent.png");
    let rendered = run_inei(&directory, "render spot.obj -o a.png --size 8").success();
    assert!(get_stderr(&rendered).contains("--root DIR"));
    let report = parse_stdout_json(run_inei(&directory, "info spot.obj --json"));
    assert!(report["warnings"][0]["cure"].as_str().unwrap().contains("--root DIR"), "{report}");
    let stderr = get_stderr(&run_inei(&directory, "info spot.obj --strict").code(1));
    assert!(stderr.contains("--root DIR") && stderr.contains("omit --strict"), "{stderr}");
}
