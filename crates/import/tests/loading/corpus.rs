//! Tests on real files from the directory in `INEI_MODELS`.

use std::{
    collections::HashMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use inei_import::LoadOptions;

use crate::support::*;

/// Returns the corpus directory, and its files that have one of `extensions`.
#[expect(clippy::explicit_write, reason = "the test harness hides `eprintln!`")]
fn find_corpus_files(extensions: &[&str]) -> Option<(PathBuf, Vec<PathBuf>)> {
    let Some(root) = std::env::var_os("INEI_MODELS").map(PathBuf::from) else {
        writeln!(std::io::stderr(), "not run on {extensions:?} files: INEI_MODELS is not set")
            .unwrap();
        return None;
    };
    let (mut directories, mut files) = (vec![root.clone()], Vec::new());
    while let Some(directory) = directories.pop() {
        for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                directories.push(path);
            } else if path
                .extension()
                .is_some_and(|e| extensions.iter().any(|x| e.eq_ignore_ascii_case(x)))
            {
                files.push(path);
            }
        }
    }
    Some((root, files))
}

/// Parses the table in `SOURCES.md`, whose rows start with a path and end with a triangle count.
fn read_triangle_counts(root: &Path) -> HashMap<PathBuf, usize> {
    let text = fs::read_to_string(root.join("SOURCES.md")).unwrap_or_default();
    let parse_row = |line: &str| {
        let (path, rest) = line.strip_prefix("| `")?.split_once('`')?;
        let count = rest.rsplit('|').nth(1)?.trim().replace(',', "").parse().ok()?;
        Some((root.join(path), count))
    };
    text.lines().filter_map(parse_row).collect()
}

#[test]
fn models_match_triangle_counts_or_report_error_line() {
    let Some((root, models)) =
        find_corpus_files(&["obj", "stl", "ply", "gltf", "glb", "vrm", "pmx", "pmd"])
    else {
        return;
    };
    assert!(!models.is_empty(), "no models in {}", root.display());
    let counts = read_triangle_counts(&root);
    for path in &models {
        let expected = counts.get(path).copied();
        match inei_import::load(path, &LoadOptions::default()) {
            Ok(loaded) => {
                let count = loaded.report.triangles;
                assert_eq!(count, expected.unwrap_or(count), "{}", path.display());
                for mesh in get_parts(&loaded).iter().map(|part| &part.mesh) {
                    let needs_normals = !mesh.data().faceted && !mesh.triangles().is_empty();
                    let is_valid = |v: &inei_scene::Vertex| {
                        v.position.is_finite() && (v.normal.is_normalized() || !needs_normals)
                    };
                    assert!(mesh.vertices().iter().all(is_valid), "{}", path.display());
                }
            }
            Err(error) => {
                println!("{error}");
                assert_eq!(error.path(), path);
                assert!(
                    error.line().is_some() || expected.is_none_or(|count| count == 0),
                    "{error}"
                );
            }
        }
    }
}

#[test]
fn bmp_and_tga_match_reference_png() {
    let Some((_, images)) = find_corpus_files(&["bmp", "tga"]) else { return };
    for path in images {
        let Ok(reference) = image::open(path.with_added_extension("png")) else { continue };
        let name = path.file_name().unwrap().to_str().unwrap();
        let loaded = load_with_material(
            &format!("map_Kd {name}"),
            &[(&format!("m/{name}"), &fs::read(&path).unwrap())],
        );
        let image = &get_first_material(&loaded).texture.as_ref().expect(name).image;
        assert_eq!(
            (image.width(), image.height()),
            (reference.width(), reference.height()),
            "{name}"
        );
        for (x, y, pixel) in reference.to_rgba8().enumerate_pixels() {
            assert_eq!(image.pixel(x, y), pixel.0, "{name} at {x}, {y}");
        }
    }
}
