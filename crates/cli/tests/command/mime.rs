//! The thumbnailer's MIME types, as GLib's file managers resolve them.

use std::fs;

use assert_cmd::Command;

use crate::{create_test_directory, run_inei};

#[test]
fn thumbnailer_lists_the_type_that_glib_gives_each_format() {
    let is_installed = |program| Command::new(program).arg("--help").output().is_ok();
    if !is_installed("update-mime-database") || !is_installed("gio") {
        return eprintln!("not run: needs update-mime-database and gio");
    }
    let directory = create_test_directory(&[]);
    let print = |arguments| run_inei(&directory, arguments).success().get_output().stdout.clone();
    let packages = directory.path().join("mime/packages");
    fs::create_dir_all(&packages).unwrap();
    fs::write(packages.join("inei.xml"), print("thumbnailer --mime")).unwrap();
    Command::new("update-mime-database").arg(directory.path().join("mime")).assert().success();
    let entry = String::from_utf8(print("thumbnailer")).unwrap();
    let media_types = entry.lines().find_map(|line| line.strip_prefix("MimeType=")).unwrap();

    let glb = b"glTF\x02\0\0\0\x14\0\0\0\0\0\0\0JSON";
    let cases: [(&str, &[u8], bool); 9] = [
        ("ascii.ply", b"ply\nformat ascii 1.0\nend_header\n", true),
        ("BINARY.PLY", b"ply\r\nformat binary_little_endian 1.0\r\nend_header\r\n\0\0", true),
        ("avatar.vrm", glb, true),
        ("model.glb", glb, true),
        ("model.pmx", b"PMX \0\0\0\x40\x08\0", true),
        ("model.pmd", b"Pmd\0\0\x80\x3f\0\0", true),
        ("model.obj", crate::WEDGE_OBJ.as_bytes(), true),
        ("world.vrm", b"#VRML V2.0 utf8\n", false),
        ("notes.txt", b"ply\n", false),
    ];
    for (name, bytes, expected) in cases {
        fs::write(directory.path().join(name), bytes).unwrap();
        let mut gio = Command::new("gio");
        gio.current_dir(&directory).env("XDG_DATA_HOME", directory.path());
        let output = gio.args(["info", "-a", "standard::content-type", name]).output().unwrap();
        let output = String::from_utf8(output.stdout).unwrap();
        let media_type = output.split_once("standard::content-type: ").unwrap().1.trim();
        let is_listed = media_types.split(';').any(|listed| listed == media_type);
        assert_eq!(is_listed, expected, "{name} has the type {media_type}");
    }
}
