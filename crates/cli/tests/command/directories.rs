//! Multi-model commands. The Python package's tests cover `inei dataset` in full.

use std::fs;

use tempfile::TempDir;

use crate::{WEDGE_OBJ, create_test_directory, get_stderr, read_image, run_inei};

/// Creates `models/` with a wedge, a red wedge in a subdirectory, and an invalid file.
fn create_model_directory() -> TempDir {
    let directory = create_test_directory(&[]);
    let path = |name: &str| directory.path().join("models").join(name);
    fs::create_dir_all(path("red")).unwrap();
    fs::write(path("wedge.obj"), WEDGE_OBJ).unwrap();
    fs::write(path("torn.obj"), "f 1 2 3\n").unwrap();
    let textured_obj =
        format!("mtllib wedge.mtl\nusemtl paint\nvt 0 0\n{WEDGE_OBJ}f 2/1 3/1 5/1\n");
    fs::write(path("red/wedge.obj"), textured_obj).unwrap();
    fs::write(path("red/wedge.mtl"), "newmtl paint\nmap_Kd wedge.png\n").unwrap();
    image::RgbImage::from_pixel(2, 2, [255, 0, 0].into()).save(path("red/wedge.png")).unwrap();
    directory
}

#[test]
fn thumbnails_match_single_renders_and_failures_are_listed_last() {
    let directory = create_model_directory();
    let run = run_inei(&directory, "render models -o models/small --size 40 --format webp").code(1);
    assert!(get_stderr(&run).ends_with("1 failed:\n    models/torn.obj\n"), "{}", get_stderr(&run));
    for name in ["wedge", "red/wedge"] {
        run_inei(&directory, &format!("render models/{name}.obj -o one.png --size 40")).success();
        assert_eq!(
            read_image(&directory, &format!("models/small/{name}.webp")),
            read_image(&directory, "one.png")
        );
    }
    run_inei(&directory, "render models -o one.png").code(2);
}

#[test]
fn thumbnails_overwrite_only_previous_thumbnails() {
    let directory = create_model_directory();
    for size in [20, 30] {
        run_inei(&directory, &format!("render models/wedge.obj -o small/ --size {size}")).success();
        assert_eq!(read_image(&directory, "small/wedge.png").width(), size);
    }
    fs::write(directory.path().join("small/wedge.png"), "mine").unwrap();
    run_inei(&directory, "render models/wedge.obj -o small/").code(1);
    assert_eq!(fs::read(directory.path().join("small/wedge.png")).unwrap(), b"mine");

    run_inei(&directory, "render models/red -o models/red").code(1);
    run_inei(&directory, "render models/red --sheet models/red/wedge.png").code(1);
    assert_eq!(read_image(&directory, "models/red/wedge.png").width(), 2);
}

#[test]
fn contact_sheet_labels_each_model() {
    let directory = create_model_directory();
    run_inei(&directory, "render models --sheet sheet.png").code(1);
    run_inei(&directory, "render models/red/wedge.obj -o one.png --size 256").success();
    let sheet = read_image(&directory, "sheet.png");
    assert_eq!(sheet.dimensions(), (530, 574));
    let crop = |x, y, height| image::imageops::crop_imm(&sheet, x, y, 256, height).to_image();
    assert_eq!(crop(6, 6, 256), read_image(&directory, "one.png"));
    let has_text = |x, y| crop(x, y, 22).pixels().any(|pixel| pixel[1] < 100);
    assert!(has_text(6, 262) && has_text(268, 262) && has_text(6, 546) && !has_text(268, 546));
}

#[test]
fn dataset_requires_python_only_for_ray() {
    let directory = create_model_directory();
    run_inei(&directory, "dataset models/red -o views --views 2 --size 16")
        .success()
        .stderr("1 drawn\n");
    assert_eq!(read_image(&directory, "views/wedge/001.png").width(), 16);
    let run = run_inei(&directory, "dataset models -o views --ray").code(2);
    assert!(get_stderr(&run).contains("inei[ray]"));
}
