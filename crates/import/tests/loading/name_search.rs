//! Which files may be substituted for one that is not at its stated path.

use std::fmt::Write;

use glam::Vec3;
use image::{ImageFormat, RgbImage};
use inei_import::{LoadOptions, Loaded};

use crate::support::*;

/// Loads a model in `directory` whose texture is `texture_name`.
fn load_model(directory: &str, texture_name: &str, root: Option<&str>, more: &Files) -> Loaded {
    let [model, library] = ["a.obj", "paint.mtl"].map(|name| format!("{directory}/{name}"));
    let text = format!("newmtl paint\nmap_Kd {texture_name}");
    let files =
        [&[(&*model, TRIANGLE_WITH_MATERIAL.as_bytes()), (&*library, text.as_bytes())], more]
            .concat();
    load_with_options(&files, &LoadOptions { root: root.map(Into::into), ..Default::default() })
        .unwrap()
}

#[test]
fn only_a_model_in_models_reads_the_sibling_images() {
    let files: &Files = &[("b/images/t.png", &create_png(RED))];
    let shapenet = load_model("b/models", "../images/t.png", None, files);
    assert_eq!((get_first_texel(&shapenet), collect_diagnostics(&shapenet)), (Some(RED), vec![]));
    assert_eq!(get_first_texel(&load_model("b/models", "T.jpg", None, files)), Some(RED));
    let other = load_model("b/meshes", "../images/t.png", None, files);
    assert_eq!(
        (get_first_texel(&other), collect_diagnostics(&other)),
        (None, vec![("outside-root", 1)])
    );
}

#[test]
fn the_search_skips_directories_that_hold_another_model() {
    for (image, other_model, expected) in [
        ("m/other/t.jpg", "m/other/b.obj", None),
        ("m/other/t.png", "m/other/b.fbx", None),
        ("m/other/maps/t.png", "m/other/b.glb", None),
        ("m/other/images/t.png", "m/other/models/b.obj", None),
        ("m/maps/t.png", "m/other/b.obj", Some(RED)),
        ("m/maps/t.png", "m/b.obj", Some(RED)),
    ] {
        let loaded =
            load_model("m", "t.png", None, &[(image, &create_png(RED)), (other_model, b"")]);
        assert_eq!(get_first_texel(&loaded), expected, "{image} beside {other_model}");
    }
}

#[test]
fn the_search_enters_root_only_for_an_absolute_path() {
    for image in ["set/a/images/t.png", "set/images/t.png", "set/t.png"] {
        let files: &Files = &[(image, &create_png(RED))];
        let find = |name| get_first_texel(&load_model("set/b/models", name, Some("set"), files));
        assert_eq!((find("../images/t.png"), find("t.png")), (None, None), "{image}");
        assert_eq!((find("C:/art/t.png"), find("/art/t.png")), (Some(RED), Some(RED)), "{image}");
    }
}

#[test]
fn an_unsigned_thumbnail_ranks_below_another_converted_image() {
    let bmp = encode_image(RgbImage::from_pixel(2, 2, RED.into()), ImageFormat::Bmp);
    let loaded =
        load_model("m", "a.tga", None, &[("m/a.bmp", &bmp), ("m/a.png", &create_png([0; 3]))]);
    assert_eq!(get_first_texel(&loaded), Some(RED));
}

#[test]
fn the_only_other_library_is_used_if_it_defines_every_material() {
    let red: &[u8] = b"newmtl paint\nKd 1 0 0";
    let load_beside = |files: &Files| {
        let loaded = load(&[&[("a.obj", TRIANGLE_WITH_MATERIAL.as_bytes())], files].concat());
        (get_first_material(&loaded).diffuse, collect_diagnostics(&loaded))
    };
    assert_eq!(load_beside(&[("b.mtl", red)]), (Vec3::X, vec![("found-elsewhere", 1)]));
    let missing = (Vec3::ONE, vec![("missing-library", 1)]);
    assert_eq!(load_beside(&[("b.mtl", b"newmtl other")]), missing);
    assert_eq!(load_beside(&[("b.mtl", red), ("c.mtl", red)]), missing);
    assert_eq!(
        load_beside(&[("b.mtl", red), ("b.obj", TRIANGLE_WITH_MATERIAL.as_bytes())]),
        missing
    );
}

/// A scan of all files for each name would make 64 million comparisons, and take minutes.
#[test]
fn thousands_of_files_with_one_name_are_matched_by_directory() {
    const COUNT: usize = 8000;
    let (mut model, mut library) = (format!("mtllib a.mtl\n{VERTICES}vt 0 0\n"), String::new());
    let get_color = |index: usize| [index as u8, (index >> 8) as u8, 0];
    let mut images = Vec::new();
    for index in 0..COUNT {
        writeln!(model, "usemtl m{index}\nf 1/1 2/1 3/1").unwrap();
        let directory = if index % 2 == 0 { 'D' } else { 'x' };
        writeln!(library, "newmtl m{index}\nmap_Kd {directory}{index}/t.png").unwrap();
        images.push((format!("d{index}/t.png"), create_png(get_color(index))));
    }
    let mut files = vec![("a.obj", model.as_bytes()), ("a.mtl", library.as_bytes())];
    files.extend(images.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice())));
    let loaded = load(&[("pack.zip", &create_zip(&files))]);
    assert_eq!(
        collect_diagnostics(&loaded),
        [("found-elsewhere", COUNT / 2), ("ambiguous-file", COUNT / 2)]
    );
    for (index, part) in get_parts(&loaded).iter().enumerate().step_by(2) {
        let image = &part.material.texture.as_ref().unwrap().image;
        assert_eq!(image.pixel(0, 0)[..3], get_color(index));
    }
}
