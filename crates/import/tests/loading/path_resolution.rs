//! Resolution of file references, and the restrictions on which files a model may read.

use std::{
    fs,
    path::{Path, PathBuf},
};

use inei_import::{Cache, LoadOptions, Loaded, Remote, load_from};

use crate::support::*;

fn load_with_texture_path(referenced_path: &str, stored_path: &str) -> Loaded {
    load_with_material(&format!("map_Kd {referenced_path}"), &[(stored_path, &create_png(RED))])
}

#[test]
fn exact_path_resolves_without_diagnostics() {
    for (referenced_path, stored_path) in [
        (r".\maps\new\tile.png", "m/maps/new/tile.png"),
        ("floor tile - copy 2.png", "m/floor tile - copy 2.png"),
        ("Map #3.png", "m/Map #3.png"),
        ("a #b.png", "m/a #b.png"),
        ("a.png # the wall", "m/a.png"),
        ("\"a b.png\"", "m/a b.png"),
        ("../textures/a.png", "textures/a.png"),
        ("../Materials/textures/a.png", "Materials/textures/a.png"),
    ] {
        let loaded = load_with_texture_path(referenced_path, stored_path);
        assert_eq!(
            (get_first_texel(&loaded), collect_diagnostics(&loaded)),
            (Some(RED), vec![]),
            "{referenced_path}"
        );
    }
}

#[test]
fn texture_is_resolved_by_suffix_or_normalized_name() {
    for (referenced_path, stored_path) in [
        (r"D:\projects\crate\maps\a.png", "m/a.png"),
        (r"\\server\share\maps\a.png", "m/maps/a.png"),
        ("/home/ann/a.png", "textures/a.png"),
        ("https://example.com/a.png", "m/a.png"),
        ("Maps/A.PNG", "m/maps/a.png"),
        ("a.tif", "m/a.png"),
        ("a.png", "m/deep/down/a.png"),
        ("old_wall.png", "m/old wall.png"),
        ("old%20wall.png", "m/old wall.png"),
        ("t\u{fc}r.png", "m/tu\u{308}r.png"),
    ] {
        let loaded = load_with_texture_path(referenced_path, stored_path);
        assert_eq!(
            (get_first_texel(&loaded), collect_diagnostics(&loaded)),
            (Some(RED), vec![("found-elsewhere", 1)]),
            "{referenced_path}"
        );
    }
}

#[test]
fn duplicate_names_resolve_by_path_or_are_ambiguous() {
    let files: &Files =
        &[("m/door/a.png", &create_png(RED)), ("m/wall/a.png", &create_png([0; 3]))];
    assert_eq!(get_first_texel(&load_with_material("map_Kd C:/x/Door/A.png", files)), Some(RED));
    let ambiguous = load_with_material("map_Kd a.png", files);
    assert_eq!(
        (get_first_texel(&ambiguous), collect_diagnostics(&ambiguous)),
        (None, vec![("ambiguous-file", 1)])
    );
}

#[test]
fn texture_paths_are_relative_to_library_directory() {
    let text = TRIANGLE_WITH_MATERIAL.replace("paint.mtl", r"sub\paint.mtl");
    let loaded = load(&[
        ("a.obj", text.as_bytes()),
        ("sub/paint.mtl", b"newmtl paint\nmap_Kd a.png"),
        ("sub/a.png", &create_png(RED)),
        ("a.png", &create_png([0; 3])),
    ]);
    assert_eq!(get_first_texel(&loaded), Some(RED));
}

#[test]
fn report_lists_read_and_probed_files() {
    let loaded = load_with_material("map_Kd gone.png", &[]);
    assert_eq!(collect_diagnostics(&loaded), [("missing-texture", 1)]);
    for file in ["m/a.obj", "m/paint.mtl", "m/gone.png"] {
        assert!(loaded.report.files.contains(&file.into()), "{file}");
    }
}

/// A temporary directory with a model in `model/`, and an image in `private/` that it must not
/// read.
struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    fn new() -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        fs::create_dir(directory.get_path("model")).unwrap();
        fs::create_dir(directory.get_path("private")).unwrap();
        fs::write(directory.get_path("model/a.obj"), TRIANGLE_WITH_MATERIAL).unwrap();
        fs::write(directory.get_path("private/secret.png"), create_png(RED)).unwrap();
        directory
    }

    fn get_path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    fn load(&self, texture: &str, root: Option<&str>) -> Loaded {
        fs::write(self.get_path("model/paint.mtl"), format!("newmtl paint\nmap_Kd {texture}"))
            .unwrap();
        let options =
            LoadOptions { root: root.map(|root| self.get_path(root)), ..LoadOptions::default() };
        inei_import::load(&self.get_path("model/a.obj"), &options).unwrap()
    }

    #[track_caller]
    fn assert_needs_root(&self, texture: &str) {
        let rejected = self.load(texture, None);
        assert_eq!(
            (get_first_texel(&rejected), collect_diagnostics(&rejected)),
            (None, vec![("outside-root", 1)])
        );
        assert!(rejected.report.to_string().contains("the `root` option"));
        let mut reported = rejected.report.files.iter().flat_map(fs::canonicalize);
        assert!(!reported.any(|file| file == self.get_path("private/secret.png")));
        assert_eq!(get_first_texel(&self.load(texture, Some("private"))), Some(RED));
    }
}

#[test]
fn path_outside_model_directories_requires_root_option() {
    let directory = TestDirectory::new();
    directory.assert_needs_root("../private/secret.png");
    directory.assert_needs_root("../textures/../private/secret.png");
    directory.assert_needs_root(directory.get_path("private/secret.png").to_str().unwrap());
}

#[cfg(unix)]
#[test]
fn symlinks_cannot_escape_accessible_directories() {
    let directory = TestDirectory::new();
    let create_symlink = |target, name| {
        std::os::unix::fs::symlink(directory.get_path(target), directory.get_path(name)).unwrap()
    };
    create_symlink("private/secret.png", "model/link.png");
    create_symlink("private", "model/directory");
    create_symlink("private", "textures");
    directory.assert_needs_root("link.png");
    directory.assert_needs_root("directory/secret.png");
    directory.assert_needs_root("../textures/secret.png");
    assert_eq!(get_first_texel(&directory.load("SECRET.png", None)), None);

    fs::write(directory.get_path("model/own.png"), create_png(RED)).unwrap();
    create_symlink("model/own.png", "model/alias.png");
    assert_eq!(get_first_texel(&directory.load("alias.png", None)), Some(RED));
}

#[cfg(target_os = "linux")]
#[test]
fn legacy_encoded_file_name_is_resolved() {
    use std::os::unix::ffi::OsStrExt;

    let directory = TestDirectory::new();
    let name = encoding_rs::SHIFT_JIS.encode("かみのけ.png").0;
    fs::write(
        directory.get_path("model").join(std::ffi::OsStr::from_bytes(&name)),
        create_png(RED),
    )
    .unwrap();
    assert_eq!(get_first_texel(&directory.load("かみのけ.png", None)), Some(RED));
}

#[test]
fn only_regular_files_are_read() {
    let directory = TestDirectory::new();
    fs::create_dir(directory.get_path("model/a.png")).unwrap();
    assert_eq!(collect_diagnostics(&directory.load("a.png", None)), [("missing-texture", 1)]);
    let load = |path| inei_import::load(&directory.get_path(path), &LoadOptions::default());
    assert_error_contains(load("model"), &["it is a directory"]);
    assert_error_contains(load("gone.obj"), &["gone.obj", "no such file"]);
}

#[test]
fn remote_source_loads_after_fetching_requested_files() {
    let server: &Files = &[
        ("site/m/a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()),
        ("site/m/paint.mtl", b"newmtl paint\nmap_Kd C:\\art\\a.png"),
        ("site/textures/a.png", &create_png(RED)),
    ];
    let (mut fetched, cache, mut requested_paths) =
        (Remote::default(), Cache::default(), Vec::new());
    let loaded = loop {
        let result = load_from(&fetched, server[0].0.as_ref(), &LoadOptions::default(), &cache);
        let requested = fetched.take_wanted();
        if requested.is_empty() {
            break result.unwrap();
        }
        for path in requested {
            let file = server.iter().find(|(name, _)| path == Path::new(name));
            fetched.supply(&path, file.map(|(_, bytes)| bytes.to_vec()));
            requested_paths.push(path);
        }
    };
    assert_eq!(get_first_texel(&loaded), Some(RED));
    assert_eq!(requested_paths.last().unwrap(), Path::new("site/textures/a.png"));
}
