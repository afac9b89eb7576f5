//! The report's list of input files, and what `root` lets a scene file read.

use std::{fs, path::Path};

use inei_import::{Cache, LoadOptions, Remote, load_from};

use crate::support::*;

const SPHERE: &str = "[[object]]\nshape = { type = 'sphere' }\n";

#[test]
fn every_file_that_a_library_names_is_an_input() {
    for statements in [
        "map_Ka b.png",
        "map_Ns b.png",
        "map_Pr b.png",
        "map_Ps -s 2 2 b.png # sheen",
        "disp b.png",
        "decal b.tga",
        "refl -type sphere b.png",
        "map_Kd b.png\nmap_Kd a.png",
        "bump b.png\nnorm a.png",
        "newmtl unused\nmap_Kd b.png",
    ] {
        let loaded = load_with_material(
            statements,
            &[("m/a.png", &create_png(RED)), ("m/b.png", &create_png(RED))],
        );
        assert!(loaded.report.files.contains(&"m/b.png".into()), "{statements}");
        assert_eq!(collect_diagnostics(&loaded), [], "{statements}");
    }
    assert_eq!(
        collect_diagnostics(&load_with_material(
            "map_Ka gone.png\ndisp ../gone.png\nmap_Ns gone.png",
            &[]
        )),
        []
    );
}

#[test]
fn unused_files_of_other_formats_are_inputs() {
    let ply = "ply\nformat ascii 1.0\ncomment TextureFile b.png\nelement vertex 1\n\
               property float x\nproperty float y\nproperty float z\nend_header\n0 0 0\n";
    let gltf = r#"{"asset": {"version": "2.0"}, "images": [{"uri": "b.png"}], "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 1, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 12}],
        "buffers": [{"byteLength": 12, "uri": "data:;base64,AAAAAAAAAAAAAAAA"}]}"#;
    let scene = format!("environment = 'b.png'\n{SPHERE}");
    let options = LoadOptions { environment: Some("studio".into()), ..Default::default() };
    for (name, text) in [("a.ply", ply), ("a.gltf", gltf), ("a.toml", &scene)] {
        let loaded =
            load_with_options(&[(name, text.as_bytes()), ("b.png", &create_png(RED))], &options)
                .unwrap();
        assert!(loaded.report.files.contains(&"b.png".into()), "{name}");
    }
}

#[test]
fn an_unused_map_is_not_downloaded() {
    let mut remote = Remote::default();
    remote.supply("a.obj".as_ref(), Some(TRIANGLE_WITH_MATERIAL.into()));
    remote.supply("paint.mtl".as_ref(), Some("newmtl paint\nmap_Ka b.png".into()));
    load_from(&remote, "a.obj".as_ref(), &LoadOptions::default(), &Cache::default()).unwrap();
    assert!(remote.take_wanted().is_empty());
}

#[cfg(unix)]
#[test]
fn root_confines_a_scene_file() {
    let directory = tempfile::tempdir().unwrap();
    let get_path = |name: &str| directory.path().join(name);
    let environment = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n\x80\x80\x80\x80";
    for name in ["scene", "root", "private"] {
        fs::create_dir(get_path(name)).unwrap();
        fs::write(get_path(name).join("a.obj"), TRIANGLE).unwrap();
        fs::write(get_path(name).join("a.png"), create_png(RED)).unwrap();
        fs::write(get_path(name).join("a.hdr"), environment).unwrap();
    }
    for (target, link) in [("private", "scene/link"), ("root", "root_link")] {
        std::os::unix::fs::symlink(get_path(target), get_path(link)).unwrap();
    }
    let load_scene = |text: &str, root: Option<&str>| {
        fs::write(get_path("scene/a.toml"), text).unwrap();
        let options = LoadOptions { root: root.map(get_path), strict: true, ..Default::default() };
        inei_import::load(&get_path("scene/a.toml"), &options)
    };
    let light = "[[light]]\ntype = 'spot'\nposition = [0, 5, 0]\ndirection = [0, -1, 0]\n";
    for template in [
        "[[object]]\nmodel = 'DIRECTORY/a.obj'".to_owned(),
        format!("{SPHERE}material.texture = 'DIRECTORY/a.png'"),
        format!("{SPHERE}{light}image = 'DIRECTORY/a.png'"),
        format!("environment = 'DIRECTORY/a.hdr'\n{SPHERE}"),
    ] {
        let fill = |directory: &Path| template.replace("DIRECTORY", directory.to_str().unwrap());
        for allowed in [".".into(), "../root".into(), get_path("root_link")] {
            load_scene(&fill(&allowed), Some("root_link")).unwrap();
        }
        for forbidden in
            ["../private".into(), "link".into(), "link/../private".into(), get_path("private")]
        {
            load_scene(&fill(&forbidden), None).unwrap();
            assert_error_contains(
                load_scene(&fill(&forbidden), Some("root_link")),
                &["outside", "the `root` option"],
            );
        }
    }
}

#[test]
fn scene_text_is_not_recognized_by_its_contents() {
    assert_load_fails("-", SPHERE, &["neither its name nor its contents"]);
    assert_load_fails(
        "pack.zip",
        create_zip(&[("a.toml", SPHERE.as_bytes())]),
        &["holds no model"],
    );
}
