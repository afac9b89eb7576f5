//! End-to-end tests of the command line.

mod batch;
mod directories;
#[cfg(target_os = "linux")]
mod mime;
mod outputs;
mod setup;
mod shading;
mod textures;

use std::fs;

use assert_cmd::{Command, assert::Assert, cargo::cargo_bin_cmd};
use serde_json::Value;
use tempfile::TempDir;

const WEDGE_OBJ: &str = "v 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\nv 0 0 -3\nf 1 2 3 4\nf 1 4 5\n";

/// Creates a temporary directory that contains `files`.
fn create_test_directory(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
    directory
}

fn run_inei(directory: &TempDir, arguments: &str) -> Assert {
    let mut command: Command = cargo_bin_cmd!("inei");
    command.current_dir(directory).env_clear().args(arguments.split(' ')).assert()
}

fn get_stderr(run: &Assert) -> String {
    String::from_utf8_lossy(&run.get_output().stderr).into()
}

fn parse_stdout_json(run: Assert) -> Value {
    serde_json::from_slice(&run.success().get_output().stdout).unwrap()
}

fn read_image(directory: &TempDir, name: &str) -> image::RgbaImage {
    image::open(directory.path().join(name)).unwrap().to_rgba8()
}

#[test]
fn output_extension_selects_format() {
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ)]);
    for name in ["a.png", "a.JPG", "a.jpeg", "a.webp"] {
        run_inei(&directory, &format!("render wedge.obj -o {name} --size 90x60 --background navy"))
            .success()
            .stderr("");
        let picture = read_image(&directory, name);
        assert_eq!(picture.dimensions(), (90, 60));
        assert!(picture[(0, 0)][2].abs_diff(128) < 3 && picture[(45, 30)][0] > 100, "{name}");
    }
}

#[test]
fn usage_error_exits_with_status_2() {
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ)]);
    let flags = [
        "--size 0",
        "--size 99999x99999",
        "--samples 2",
        "--azimuth nan",
        "--show x",
        "--threads 0",
        "--background bleu",
    ];
    for arguments in
        flags.map(|flag| format!("-o a.png {flag}")).into_iter().chain(["-o a.tiff".into()])
    {
        run_inei(&directory, &format!("render wedge.obj {arguments}")).code(2);
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn invalid_input_exits_with_status_1_reports_location_and_preserves_output() {
    let directory = create_test_directory(&[
        ("out.png", "earlier"),
        ("empty.obj", ""),
        ("cut.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\nf 1 2"),
        ("range.obj", "v 0 0 0\nv 1 0 0\nf 1 2 7\n"),
        ("typo.toml", "[[object]]\nshape = { type = 'plane', size = 1 }\ntranslat = [0, 1, 0]\n"),
    ]);
    let locations =
        ["absent.obj", "empty.obj", "cut.obj, line 5", "range.obj, line 3", "typo.toml, line 3"];
    for location in locations {
        let file = location.split(',').next().unwrap();
        let run = run_inei(&directory, &format!("render {file} -o out.png")).code(1);
        assert!(get_stderr(&run).contains(location), "{}", get_stderr(&run));
        assert_eq!(fs::read(directory.path().join("out.png")).unwrap(), b"earlier");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn inflated_counts_are_rejected_under_memory_limit() {
    let ply = "ply\nformat binary_little_endian 1.0\nelement vertex 4000000000\nproperty float x\nproperty float y\nproperty float z\nend_header\n";
    let directory = create_test_directory(&[("out.png", "earlier"), ("a.ply", ply)]);
    fs::write(directory.path().join("a.stl"), [&[0; 80][..], &[255; 4], &[0; 46]].concat())
        .unwrap();
    for name in ["a.ply", "a.stl"] {
        let limited_shell_args =
            ["-c", r#"ulimit -v 4000000 && exec "$0" render "$1" -o out.png --threads 2"#];
        let run = Command::new("sh")
            .args(limited_shell_args)
            .args([env!("CARGO_BIN_EXE_inei"), name])
            .current_dir(&directory)
            .assert();
        assert!(get_stderr(&run.code(1)).contains(name));
        assert_eq!(fs::read(directory.path().join("out.png")).unwrap(), b"earlier");
    }
}

#[test]
fn a_missing_texture_is_a_warning_unless_strict() {
    let obj = format!("mtllib wedge.mtl\nusemtl paint\n{WEDGE_OBJ}");
    let directory = create_test_directory(&[
        ("wedge.obj", &obj),
        ("wedge.mtl", "newmtl paint\nKd 1 0 0\nmap_Kd gone.png\n"),
    ]);
    run_inei(&directory, "render wedge.obj -o a.png --size 64 --strict").code(1);
    let run = run_inei(&directory, "render wedge.obj -o a.png --size 64").success();
    assert!(get_stderr(&run).starts_with("warning:") && get_stderr(&run).contains("gone.png"));
    let [red, green, ..] = read_image(&directory, "a.png")[(32, 32)].0;
    assert!(red > 100 && green < 80);
}

#[test]
fn output_never_overwrites_input_texture() {
    let obj = format!("mtllib wedge.mtl\nusemtl paint\n{WEDGE_OBJ}vt 0 0\nf 2/1 3/1 5/1\n");
    let directory = create_test_directory(&[
        ("wedge.obj", &obj),
        ("wedge.mtl", "newmtl paint\nmap_Kd wedge.png\n"),
    ]);
    image::RgbImage::new(2, 2).save(directory.path().join("wedge.png")).unwrap();
    run_inei(&directory, "render wedge.obj -o ./wedge.png").code(1);
    assert_eq!(read_image(&directory, "wedge.png").width(), 2);
}

#[test]
fn info_reports_source_counts_and_bounds() {
    let report = parse_stdout_json(run_inei(
        &create_test_directory(&[("wedge.obj", WEDGE_OBJ)]),
        "info wedge.obj --json",
    ));
    assert_eq!((&report["triangles"], &report["vertices"]), (&3.into(), &5.into()));
    assert_eq!(report["bounds"]["min"], serde_json::json!([0.0, 0.0, -3.0]));
}

#[test]
fn bench_rotates_objects_and_matches_render() {
    let format_scene = |degrees| {
        let camera_and_light = "[camera]\nposition = [0, 4, 12]\n[[light]]\ntype = 'point'\nposition = [3, 9, 4]\nshadow = true";
        format!(
            "[[object]]\nmodel = 'wedge.obj'\nrotate = {{ axis = [0, 1, 0], degrees = {degrees} }}\n{camera_and_light}"
        )
    };
    let directory = create_test_directory(&[
        ("wedge.obj", WEDGE_OBJ),
        ("start.toml", &format_scene(0)),
        ("end.toml", &format_scene(270)),
    ]);
    let report = parse_stdout_json(run_inei(
        &directory,
        "bench start.toml --frames 4 --json --size 80 -o last.png",
    ));
    assert!(report["median_ms"].as_f64().unwrap() > 0.0);
    run_inei(&directory, "render end.toml --size 80 -o end.png").success();
    assert_eq!(read_image(&directory, "last.png"), read_image(&directory, "end.png"));
}

#[test]
fn animate_writes_a_gif_or_numbered_frames() {
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ)]);
    run_inei(&directory, "animate wedge.obj -o turn.gif --size 48 --frames 5").success().stderr("");
    assert_eq!(read_image(&directory, "turn.gif").dimensions(), (48, 48));
    run_inei(&directory, "animate wedge.obj -o frames/ --size 48 --duration 0.5 --fps 6").success();
    // Three frames and their manifest.
    assert_eq!(fs::read_dir(directory.path().join("frames")).unwrap().count(), 4);
    assert_ne!(
        read_image(&directory, "frames/0000.png"),
        read_image(&directory, "frames/0002.png")
    );
    run_inei(&directory, "animate wedge.obj -o turn.mp4").code(2);
}

#[cfg(all(feature = "gpu", target_os = "linux"))]
#[test]
fn only_gpu_backend_loads_a_driver() {
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ)]);
    let render_with_backend = |backend| {
        let mut command = cargo_bin_cmd!("inei");
        let no_drivers = [
            ("VK_DRIVER_FILES", "none"),
            ("VK_ICD_FILENAMES", "none"),
            ("__EGL_VENDOR_LIBRARY_FILENAMES", "none"),
        ];
        command.current_dir(&directory).envs(no_drivers).env("LD_DEBUG", "files");
        command
            .args(["render", "wedge.obj", "-o", "a.png", "--size", "32", "--backend", backend])
            .assert()
    };
    let loads_driver = |run: &Assert| {
        ["libvulkan", "libEGL", "libGL", "libX11", "libwayland"]
            .iter()
            .any(|name| get_stderr(run).contains(name))
    };
    assert!(!loads_driver(&render_with_backend("cpu").success()));
    let no_driver_run = render_with_backend("gpu").code(1);
    assert!(
        loads_driver(&no_driver_run)
            && get_stderr(&no_driver_run).contains("no GPU adapter")
            && get_stderr(&no_driver_run).contains("--backend cpu")
    );
    render_with_backend("auto").success();
}

/// Each model under the directory `INEI_MODELS` must render or fail with exit status 1.
#[test]
fn model_corpus_renders_or_fails_cleanly() {
    let Some(models) = std::env::var_os("INEI_MODELS") else {
        return eprintln!("not run: INEI_MODELS names no folder of models");
    };
    let output_directory = create_test_directory(&[]);
    let is_rendered = |model: &&inei_dataset::Model| {
        let mut command = cargo_bin_cmd!("inei");
        command.arg("render").arg(&model.path).args(["--size", "96", "-o"]);
        let run = command.arg(output_directory.path().join("a.png")).assert();
        match run.get_output().status.code() {
            Some(0) => read_image(&output_directory, "a.png").pixels().any(|pixel| pixel[0] < 240),
            Some(1) => false,
            _ => panic!("{}: {}", model.path.display(), get_stderr(&run)),
        }
    };
    assert!(
        inei_dataset::find_models(&[models.into()], None).models.iter().filter(is_rendered).count()
            > 0
    );
}
