//! Overwrite protection, cleanup of temporary files, and standard output.

use std::{fs, path::Path};

use crate::{WEDGE_OBJ, create_test_directory, get_stderr, run_inei};

/// Returns the sorted file names, including hidden files.
fn list_names(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn list_frames(directory: &Path) -> Vec<String> {
    list_names(directory).into_iter().filter(|name| name.ends_with(".png")).collect()
}

#[test]
fn shorter_animation_removes_only_its_own_stale_frames() {
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ), ("0009.png", "user file")]);
    run_inei(&directory, "animate wedge.obj -o other##.png --size 16 --frames 3").success();
    run_inei(&directory, "animate wedge.obj -o ./ --size 16 --frames 5").success();
    fs::write(directory.path().join("0003.png"), "edited frame").unwrap();
    run_inei(&directory, "animate wedge.obj -o ./ --size 20 --frames 2").success();
    let expected = ["0000", "0001", "0003", "0009", "other00", "other01", "other02"];
    assert_eq!(list_frames(directory.path()), expected.map(|stem| format!("{stem}.png")));
    assert_eq!(crate::read_image(&directory, "0001.png").width(), 20);
}

#[test]
fn animation_refuses_a_foreign_frame_before_writing() {
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ), ("0002.png", "user file")]);
    let run = run_inei(&directory, "animate wedge.obj -o ./ --size 16 --frames 3").code(1);
    assert!(get_stderr(&run).contains("0002.png"), "{}", get_stderr(&run));
    assert_eq!(list_names(directory.path()), ["0002.png", "wedge.obj"]);
    assert_eq!(fs::read(directory.path().join("0002.png")).unwrap(), b"user file");
}

#[test]
fn stale_frame_that_is_a_texture_of_the_input_is_kept() {
    let obj = format!("mtllib a.mtl\nusemtl paint\n{WEDGE_OBJ}vt 0 0\nf 2/1 3/1 5/1\n");
    let mtl = "newmtl paint\nmap_Kd 0002.png\n";
    let directory =
        create_test_directory(&[("wedge.obj", WEDGE_OBJ), ("a.obj", &obj), ("a.mtl", mtl)]);
    run_inei(&directory, "animate wedge.obj -o ./ --size 16 --frames 3").success();
    run_inei(&directory, "animate a.obj -o ./ --size 16 --frames 1").code(1);
    assert_eq!(list_frames(directory.path()).len(), 3);
}

#[test]
fn read_only_output_is_refused() {
    let cases = [
        ("render wedge.obj -o a.png", "a.png"),
        ("render wedge.obj -o small/", "small/wedge.png"),
        ("render wedge.obj --sheet sheet.png", "sheet.png"),
        ("bench wedge.obj --frames 1 -o last.png", "last.png"),
        ("animate wedge.obj --frames 2 -o a.gif", "a.gif"),
        ("animate wedge.obj --frames 2 -o frames/", "frames/0001.png"),
    ];
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ)]);
    for (arguments, name) in cases {
        run_inei(&directory, &format!("{arguments} --size 16")).success();
        let path = directory.path().join(name);
        let (expected, mut permissions) =
            (fs::read(&path).unwrap(), fs::metadata(&path).unwrap().permissions());
        permissions.set_readonly(true);
        fs::set_permissions(&path, permissions).unwrap();
        let run = run_inei(&directory, &format!("{arguments} --size 20")).code(1);
        assert!(get_stderr(&run).contains("read-only"), "{arguments}: {}", get_stderr(&run));
        assert_eq!(fs::read(&path).unwrap(), expected, "{arguments}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn sigkill_leaves_no_temporary_file() {
    use std::{process::Command, thread, time::Duration};

    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ), ("a.png", "earlier")]);
    let directory_path = directory.path().canonicalize().unwrap();
    let mut child = Command::new(env!("CARGO_BIN_EXE_inei"))
        .args("animate wedge.obj -o a.png --size 64 --frames 1000000".split(' '))
        .current_dir(&directory)
        .spawn()
        .unwrap();
    let descriptors = format!("/proc/{}/fd", child.id());
    let is_output =
        |path: &Path| path.parent() == Some(&directory_path) && path.extension().is_none();
    let has_open_output = || {
        let entries = fs::read_dir(&descriptors).into_iter().flatten().flatten();
        entries.flat_map(|entry| fs::read_link(entry.path())).any(|path| is_output(&path))
    };
    while !has_open_output() {
        assert_eq!(child.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read(directory.path().join("a.png")).unwrap(), b"earlier");
    // Where the file system has no unnamed files, this run removes the named one.
    run_inei(&directory, "render wedge.obj -o a.png --size 16").success();
    assert_eq!(list_names(directory.path()), ["a.png", "wedge.obj"]);
}

#[test]
fn dash_is_standard_output() {
    let cases = [
        ("render wedge.obj", "", "a.png"),
        ("render wedge.obj", " --format png", "a.png"),
        ("render wedge.obj", " --format webp", "a.webp"),
        ("animate wedge.obj --frames 2", "", "a.apng"),
        ("animate wedge.obj --frames 2", " --format gif", "a.gif"),
    ];
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ)]);
    for (command, format, name) in cases {
        run_inei(&directory, &format!("{command} --size 16 -o {name}")).success();
        let expected = fs::read(directory.path().join(name)).unwrap();
        run_inei(&directory, &format!("{command} --size 16 -o -{format}"))
            .success()
            .stdout(expected);
    }
    for command in ["render wedge.obj wedge.obj", "render .", "dataset wedge.obj", "man"] {
        run_inei(&directory, &format!("{command} -o -")).code(2);
    }
    assert!(!directory.path().join("-").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn terminal_is_refused_as_standard_output() {
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ)]);
    for command in ["render", "animate"] {
        // Opening the multiplexer creates a new pseudoterminal.
        let terminal = fs::File::options().read(true).write(true).open("/dev/ptmx").unwrap();
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_inei"))
            .args([command, "absent.obj", "-o", "-"])
            .current_dir(&directory)
            .stdout(terminal)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("is a terminal"));
    }
}
