//! Batches over untrusted directories: isolation between models, skipped files, and name collisions.

use std::{fs, path::Path};

use serde_json::json;
use tempfile::TempDir;

use crate::{WEDGE_OBJ, create_test_directory, get_stderr, read_image, run_inei};

const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";

/// Both kinds of batch, with the file that each writes for the model `z`.
const BATCHES: [(&str, &str); 2] =
    [("render -o out/", "out/z.png"), ("dataset -o views --views 1", "views/z/transforms.json")];

fn write_file(directory: &TempDir, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
    let path = directory.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

fn read_file(directory: &TempDir, path: &str) -> Vec<u8> {
    fs::read(directory.path().join(path)).unwrap()
}

fn list_directory(directory: &TempDir, path: &str) -> Vec<String> {
    let entries = fs::read_dir(directory.path().join(path)).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Holds the models `in/a.obj` and `in/z.obj`.
fn create_inputs() -> TempDir {
    let directory = create_test_directory(&[]);
    write_file(&directory, "in/a.obj", WEDGE_OBJ);
    write_file(&directory, "in/z.obj", TRIANGLE);
    directory
}

/// Writes `in/slow.gltf`: 25,000 coincident instances of 4,000 identical faces.
fn write_slow_model(directory: &TempDir) {
    let positions = [0f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0].map(f32::to_le_bytes);
    let buffer = [positions.as_flattened(), &[0, 1, 2].repeat(4000)].concat();
    let model = json!({
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "slow.bin", "byteLength": buffer.len()}],
        "bufferViews": [{"buffer": 0, "byteLength": buffer.len()}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"},
            {"bufferView": 0, "byteOffset": 36, "componentType": 5121, "count": 12_000, "type": "SCALAR"},
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "nodes": vec![json!({"mesh": 0}); 25_000],
        "scenes": [{"nodes": Vec::from_iter(0..25_000)}],
    });
    write_file(directory, "in/slow.bin", buffer);
    write_file(directory, "in/slow.gltf", model.to_string());
}

#[test]
fn a_model_that_times_out_fails_alone_and_leaves_no_output() {
    let directory = create_inputs();
    write_slow_model(&directory);
    for (command, _) in BATCHES {
        // With one worker, `z` needs the replacement of the one that timed out.
        let run = run_inei(&directory, &format!("{command} in --size 256 --timeout 4 --threads 1"));
        let log = get_stderr(&run.code(1));
        assert!(
            log.contains("slow.gltf\" timed out after 4 s") && log.contains("2 drawn"),
            "{log}"
        );
    }
    assert_eq!(list_directory(&directory, "out"), [".inei-thumbnails", "a.png", "z.png"]);
    assert_eq!(list_directory(&directory, "views"), ["a", "z"]);
}

#[test]
fn timeout_must_be_positive_and_needs_a_batch() {
    let directory = create_inputs();
    for arguments in
        ["in -o out/ --timeout 0", "in -o out/ --timeout nan", "in/a.obj -o a.png --timeout 9"]
    {
        run_inei(&directory, &format!("render {arguments}")).code(2);
    }
    run_inei(&directory, "render in -o out/ --size 8 --timeout 1e300").success();
}

#[test]
fn unsupported_models_are_named_and_fail_under_strict() {
    let directory = create_inputs();
    let names = ["b.FBX", "c.3mf", "d.usdz", "e.dae", "f.blend", "g.step", "h.3ds"];
    for name in names.iter().chain(&["notes.txt", "skin.png"]) {
        write_file(&directory, format!("in/{name}"), "");
    }
    for (command, _) in BATCHES {
        for (flag, status) in [(" --strict", 1), ("", 0)] {
            let arguments = format!("{command} in --size 8{flag}");
            let log = get_stderr(&run_inei(&directory, &arguments).code(status));
            assert!(
                names.iter().all(|name| log.contains(name)) && log.contains("2 drawn"),
                "{log}"
            );
            assert!(!log.contains("notes.txt") && !log.contains("skin.png"), "{log}");
            _ = fs::remove_dir_all(directory.path().join("views"));
        }
    }
}

#[test]
fn a_thumbnail_is_replaced_only_by_its_own_model() {
    let directory = create_test_directory(&[]);
    // The variants differ only in their material libraries.
    for (variant, color) in [("red", "1 0 0"), ("blue", "0 0 1")] {
        write_file(
            &directory,
            format!("{variant}/m.obj"),
            format!("mtllib m.mtl\nusemtl a\n{WEDGE_OBJ}"),
        );
        write_file(&directory, format!("{variant}/m.mtl"), format!("newmtl a\nKd {color}\n"));
    }
    let render =
        |input, size| run_inei(&directory, &format!("render {input} -o out/ --size {size}"));
    render("red", 16).success();
    let original = read_file(&directory, "out/m.png");
    assert!(get_stderr(&render("blue", 16).code(1)).contains("another model"));
    assert_eq!(read_file(&directory, "out/m.png"), original);

    fs::rename(directory.path().join("red"), directory.path().join("moved")).unwrap();
    render("blue", 16).code(1);
    render("moved", 17).success();
    write_file(&directory, "moved/m.obj", TRIANGLE);
    render("moved", 18).success();
    assert_eq!(read_image(&directory, "out/m.png").width(), 18);
    let index = read_file(&directory, "out/.inei-thumbnails");
    assert!(index.iter().all(|byte| byte.is_ascii_hexdigit() || byte.is_ascii_whitespace()));
}

#[test]
fn a_thumbnail_from_a_release_that_recorded_no_model_is_updated() {
    let directory = create_inputs();
    write_file(&directory, "out/a.png", "old");
    let hash = xxhash_rust::xxh3::xxh3_128(b"old");
    write_file(&directory, "out/.inei-thumbnails", format!("{hash:032x}\n"));
    run_inei(&directory, "render in -o out/ --size 8").success();
    assert_eq!(read_image(&directory, "out/a.png").width(), 8);
}

#[test]
fn thumbnails_carry_the_software_tag() {
    use image::ImageDecoder;
    let directory = create_inputs();
    for format in ["png", "jpg", "webp"] {
        run_inei(&directory, &format!("render in -o out/ --size 8 --format {format}")).success();
    }
    let chunk = b"\x0dtEXtSoftware\0inei";
    assert!(read_file(&directory, "out/a.png").windows(chunk.len()).any(|bytes| bytes == chunk));
    for path in ["out/a.jpg", "out/a.webp"] {
        let reader = image::ImageReader::open(directory.path().join(path)).unwrap();
        let exif = reader.into_decoder().unwrap().exif_metadata().unwrap().unwrap();
        assert_eq!(
            (&exif[10..12], &exif[usize::from(exif[18])..]),
            (&b"\x31\x01"[..], &b"inei\0"[..])
        );
    }
}

#[test]
fn a_contact_sheet_has_glyphs_for_japanese_chinese_and_cyrillic() {
    let labels = ["いす", "つえ", "椅子", "桌子", "стул", "стол"].map(|name| {
        let directory = create_test_directory(&[(&format!("{name}.obj"), WEDGE_OBJ)]);
        run_inei(&directory, "render . --sheet sheet.png --size 64").success();
        read_image(&directory, "sheet.png").into_raw()
    });
    assert_eq!(std::collections::HashSet::from(labels).len(), 6);
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        ffi::OsStr,
        fs::File,
        os::unix::{ffi::OsStrExt, fs::symlink},
        process::{Command, Stdio},
        time::{Duration, Instant},
    };

    use assert_cmd::assert::OutputAssertExt;

    use super::*;

    const EXECUTABLE: &str = env!("CARGO_BIN_EXE_inei");

    fn create_command(directory: &TempDir, arguments: &str) -> Command {
        let mut command = Command::new(EXECUTABLE);
        command.current_dir(directory).args(arguments.split(' '));
        command
    }

    fn wait_until(mut condition: impl FnMut() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !condition() {
            assert!(Instant::now() < deadline, "timed out");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// The number of live processes whose working directory is `directory`.
    fn count_processes(directory: &TempDir) -> usize {
        let expected = directory.path().canonicalize().unwrap();
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries.flat_map(|e| fs::read_link(e.path().join("cwd"))).filter(|p| *p == expected).count()
    }

    #[test]
    fn a_model_that_runs_out_of_memory_fails_alone() {
        let directory = create_inputs();
        let create_sphere = |radius| {
            format!(
                "[[object]]\nshape = {{ type = 'sphere', radius = {radius}, segments = 2048 }}\n"
            )
        };
        write_file(&directory, "in/huge.toml", (1..=20).map(create_sphere).collect::<String>());
        for (command, expected_path) in BATCHES {
            let script = format!(
                "ulimit -v 800000 && ulimit -c 0 && exec \"$0\" {command} in in/huge.toml --size 16 --threads 2"
            );
            let mut shell = Command::new("sh");
            let log = get_stderr(
                &shell.args(["-c", &script, EXECUTABLE]).current_dir(&directory).assert().code(1),
            );
            assert!(
                log.contains("huge.toml\" ran out of memory") && log.contains("2 drawn"),
                "{log}"
            );
            assert!(directory.path().join(expected_path).exists());
        }
        assert_eq!(list_directory(&directory, "views"), ["a", "z"]);
    }

    #[test]
    fn workers_exit_when_the_parent_is_killed() {
        let directory = create_inputs();
        write_slow_model(&directory);
        let mut parent =
            create_command(&directory, "render in -o out/ --threads 2").spawn().unwrap();
        wait_until(|| directory.path().join("out/z.png").exists());
        let process_count = count_processes(&directory);
        parent.kill().unwrap();
        parent.wait().unwrap();
        assert!(process_count > 1);
        wait_until(|| count_processes(&directory) == 0);
    }

    #[test]
    fn a_full_or_closed_standard_error_stops_nothing() {
        let open_full_device = || Stdio::from(File::create("/dev/full").unwrap());
        let open_broken_pipe = || Stdio::from(std::io::pipe().unwrap().1);
        for open_stream in [open_full_device as fn() -> Stdio, open_broken_pipe] {
            let directory = create_inputs();
            write_file(&directory, "in/a.obj", format!("mtllib missing.mtl\n{WEDGE_OBJ}"));
            let run_command = |arguments: &str| {
                let mut command = create_command(&directory, arguments);
                command.stdout(open_stream()).stderr(open_stream()).status().unwrap().code()
            };
            for (command, expected_path) in BATCHES {
                assert_eq!(run_command(&format!("{command} in --size 8")), Some(0));
                assert!(directory.path().join(expected_path).exists());
            }
            assert_eq!(run_command("render in/a.obj -o a.png --size 8"), Some(0));
            assert_eq!(run_command("render missing.obj -o a.png"), Some(1));
        }
    }

    #[test]
    fn symbolic_links_are_followed_only_inside_the_input_or_root() {
        let directory = create_inputs();
        write_file(&directory, "private/secret.obj", WEDGE_OBJ);
        write_file(&directory, "library/shared.obj", WEDGE_OBJ);
        for (target, link) in [
            ("a.obj", "in/alias.obj"),
            ("../private/secret.obj", "in/file.obj"),
            ("../private", "in/directory"),
            ("../library", "in/library"),
            ("in", "link"),
        ] {
            symlink(target, directory.path().join(link)).unwrap();
        }
        let log =
            get_stderr(&run_inei(&directory, "dataset link -o one --size 8 --views 1").success());
        assert!(
            ["file.obj", "link/directory", "link/library"].iter().all(|n| log.contains(n)),
            "{log}"
        );
        assert_eq!(list_directory(&directory, "one"), ["a", "alias", "z"]);

        run_inei(&directory, "dataset in -o two --size 8 --views 1 --root library --strict")
            .code(1);
        assert_eq!(list_directory(&directory, "two"), ["a", "alias", "library", "z"]);
        run_inei(&directory, "render in/directory -o three/ --size 8 --strict").success();
    }

    #[test]
    fn a_chain_of_duplicate_links_is_searched_once() {
        let directory = create_test_directory(&[]);
        write_file(&directory, "in/30/m.obj", WEDGE_OBJ);
        for level in 0..30 {
            let path = directory.path().join(format!("in/{level:02}"));
            fs::create_dir(&path).unwrap();
            for name in ["left", "right"] {
                symlink(format!("../{:02}", level + 1), path.join(name)).unwrap();
            }
        }
        run_inei(&directory, "render in -o out/ --size 8").success().stderr("1 drawn\n");
        assert_eq!(list_directory(&directory, "out/30"), ["m.png"]);
    }

    /// あ.obj and い.obj in Shift-JIS.
    const SHIFT_JIS_PATHS: [&[u8]; 2] = [b"in/\x82\xa0.obj", b"in/\x82\xa2.obj"];
    const DATASET: &str = "dataset in -o out --size 8 --views 1";

    #[test]
    fn shift_jis_names_get_distinct_directories_across_runs() {
        let directory = create_test_directory(&[]);
        for (path, contents) in SHIFT_JIS_PATHS.into_iter().zip([WEDGE_OBJ, TRIANGLE]) {
            write_file(&directory, OsStr::from_bytes(path), contents);
            run_inei(&directory, DATASET).success();
            fs::remove_dir_all(directory.path().join("in")).unwrap();
        }
        assert_eq!(list_directory(&directory, "out"), ["%82%A0", "%82%A2"]);
    }

    #[test]
    fn a_directory_with_a_legacy_lossy_name_is_found_by_its_model() {
        let directory = create_test_directory(&[]);
        write_file(&directory, OsStr::from_bytes(SHIFT_JIS_PATHS[1]), TRIANGLE);
        run_inei(&directory, DATASET).success();
        let output = directory.path().join("out");
        fs::rename(output.join("%82%A2"), output.join("\u{fffd}\u{fffd}")).unwrap();
        // This model sorts first, and has the same lossy name.
        write_file(&directory, OsStr::from_bytes(SHIFT_JIS_PATHS[0]), WEDGE_OBJ);
        run_inei(&directory, DATASET).success().stderr("1 drawn, 1 up to date\n");
        assert_eq!(list_directory(&directory, "out"), ["%82%A0", "\u{fffd}\u{fffd}"]);
    }
}
