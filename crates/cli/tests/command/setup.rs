//! System integration: completions, man pages, the thumbnailer entry and linked libraries.

use std::fs;

use assert_cmd::{Command, assert::Assert};

use crate::{WEDGE_OBJ, create_test_directory, run_inei};

fn get_stdout(run: Assert) -> String {
    String::from_utf8_lossy(&run.success().get_output().stdout).into()
}

#[cfg(unix)]
#[test]
fn bash_completes_an_option() {
    let directory = create_test_directory(&[]);
    fs::write(
        directory.path().join("inei.bash"),
        get_stdout(run_inei(&directory, "completions bash")),
    )
    .unwrap();
    let script = "source inei.bash; COMP_WORDS=(inei dataset --lay) COMP_CWORD=2; \
        _inei inei --lay dataset; echo ${COMPREPLY[@]}";
    let run = Command::new("bash").args(["-c", script]).current_dir(&directory).assert();
    assert_eq!(get_stdout(run), "--layers\n");
}

#[test]
fn each_command_has_a_man_page() {
    let directory = create_test_directory(&[]);
    run_inei(&directory, "man -o man1").success();
    let read_page = |name| fs::read_to_string(directory.path().join("man1").join(name)).unwrap();
    assert!(
        read_page("inei.1").contains(r"inei\-render(1)")
            && read_page("inei-render.1").contains("azimuth")
    );
    assert_eq!(get_stdout(run_inei(&directory, "man dataset")), read_page("inei-dataset.1"));
    run_inei(&directory, "man paint").code(2);
}

#[test]
fn thumbnailer_exec_line_renders_png() {
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ)]);
    let entry = get_stdout(run_inei(&directory, "thumbnailer"));
    assert!(entry.starts_with("[Thumbnailer Entry]\n") && entry.contains("model/stl;"));
    let exec = entry.lines().find_map(|line| line.strip_prefix("Exec=inei ")).unwrap();
    run_inei(&directory, &exec.replace("%i", "wedge.obj").replace("%o", "out").replace("%s", "48"))
        .success();
    let bytes = fs::read(directory.path().join("out")).unwrap();
    let picture = image::load_from_memory_with_format(&bytes, image::ImageFormat::Png).unwrap();
    let picture = picture.to_rgba8();
    assert_eq!((picture.width(), picture[(0, 0)][3], picture[(24, 24)][3]), (48, 0, 255));
}

#[test]
fn renders_with_empty_environment() {
    let directory = create_test_directory(&[("wedge.obj", WEDGE_OBJ)]);
    run_inei(&directory, "render wedge.obj -o a.png --size 32").success().stderr("");
    assert!(crate::read_image(&directory, "a.png").pixels().any(|pixel| pixel[0] < 240));
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn links_only_c_runtime() {
    let ldd_output = get_stdout(Command::new("ldd").arg(env!("CARGO_BIN_EXE_inei")).assert());
    let runtime_libraries =
        ["linux-vdso", "ld-linux", "libc.", "libm.", "libgcc_s.", "libdl.", "libpthread."];
    let other_libraries =
        ldd_output.lines().filter(|line| !runtime_libraries.iter().any(|name| line.contains(name)));
    assert!(ldd_output.contains("libc.") && other_libraries.count() == 0, "{ldd_output}");
}
