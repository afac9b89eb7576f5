//! The conventions and default values of the programs that write OBJ and MTL.

use std::sync::Arc;

use glam::{Vec2, Vec3};
use image::{GrayImage, ImageFormat};
use inei_scene::{Material, Pbr, ShadingModel};

use crate::support::*;

const BLENDER_2: &str = "# Blender MTL File: 'None'\n# Material Count: 1\n";
const BLENDER_4: &str = "# Blender 4.5.0 MTL File: 'None'\n# www.blender.org\n";

fn load_material(header: &str, statements: &str) -> Material {
    let library = format!("{header}newmtl paint\n{statements}");
    let gradient = GrayImage::from_fn(4, 1, |x, _| [85 * x as u8].into());
    let loaded = load(&[
        ("a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()),
        ("paint.mtl", library.as_bytes()),
        ("a.png", &create_png([10, 20, 30])),
        ("grey.png", &create_png([200; 3])),
        ("gradient.png", &encode_image(gradient, ImageFormat::Png)),
    ]);
    get_first_material(&loaded).clone()
}

#[track_caller]
fn load_pbr(header: &str, statements: &str) -> Pbr {
    let ShadingModel::Pbr(pbr) = load_material(header, statements).style else {
        panic!("expected a physically based material for {statements:?}")
    };
    pbr
}

/// The roughness and metallic values at texel column `x`.
fn sample_pbr(pbr: &Pbr, x: u32) -> Vec2 {
    let [_, green, blue, _] = pbr.texture.as_ref().map_or([255; 4], |t| t.image.pixel(x, 0));
    Vec2::new(pbr.roughness * f32::from(green), pbr.metallic * f32::from(blue)) / 255.0
}

#[test]
fn exporter_defaults_neither_darken_nor_haze_a_texture() {
    for (exporter, header, statements, expected_specular) in [
        (
            "Blender 2.7",
            BLENDER_2,
            "Ns 96.078431\nKa 1 1 1\nKd 0.64 0.64 0.64\nKs 0.5 0.5 0.5",
            0.04,
        ),
        (
            "Blender 2.9",
            BLENDER_2,
            "Ns 225\nKa 1 1 1\nKd 0.8 0.8 0.8\nKs 0.5 0.5 0.5\nillum 2",
            0.04,
        ),
        ("Blender 4", BLENDER_4, "Ns 250\nKa 1 1 1\nKs 0.5 0.5 0.5\nNi 1.5\nd 1\nillum 2", 0.04),
        ("MeshLab", "", "Ka 0.2 0.2 0.2\nKd 0.752941 0.752941 0.752941\nKs 1 1 1\nTr 1\nNs 0", 0.0),
        ("trimesh", "", "Ka 0.4 0.4 0.4\nKd 0.4 0.4 0.4\nKs 0.4 0.4 0.4\nNs 1.00000000", 0.0),
        ("Meshroom", "", "Ka 0.6 0.6 0.6\nKd 0.6 0.6 0.6\nKs 0 0 0\nd 1\nNs 0\nillum 2", 0.0),
        ("Open3D", "", "Ka 1.000 1.000 1.000\nKd 1.000 1.000 1.000\nKs 0.000 0.000 0.000", 0.0),
        ("3ds Max", "", "Ns 10\nd 1\nTr 0\nillum 2\nKd 0.5882 0.5882 0.5882\nKs 0 0 0", 0.0),
        ("SketchUp", "", "Ka 0 0 0\nKd 0.427451 0.427451 0.427451\nKs 0.33 0.33 0.33", 0.0),
    ] {
        let material = load_material(header, &format!("{statements}\nmap_Kd a.png"));
        assert_eq!(
            (material.diffuse, material.specular, material.emissive, material.opacity),
            (Vec3::ONE, Vec3::splat(expected_specular), Vec3::ZERO, 1.0),
            "{exporter}"
        );
    }
}

#[test]
fn authored_colors_and_highlights_are_kept() {
    let material = load_material("", "Kd 0.5 0.5 0.5\nKs 0.5 0.5 0.5\nNs 2");
    assert_near(material.diffuse, [0.214; 3]);
    assert_near(material.specular, [0.214; 3]);
    assert_eq!(load_material("", "Ks 1 0 0\nNs 1").specular, Vec3::X);
    assert_near(load_material("", "Kd 0.5 0.5 1\nmap_Kd a.png").diffuse, [0.214, 0.214, 1.0]);
}

#[test]
fn blender_colors_are_linear_and_maps_replace_them() {
    let values = "Kd 0.2 0.05 0.5\nKe 0 0.5 0\nKs 0.25 0.25 0.25\nd 0.5\n";
    for header in [BLENDER_2, BLENDER_4, &format!("\u{feff}{BLENDER_4}")] {
        let plain = load_material(header, values);
        assert_eq!((plain.diffuse, plain.emissive), (Vec3::new(0.2, 0.05, 0.5), 0.5 * Vec3::Y));
        assert_eq!((plain.specular, plain.opacity), (Vec3::splat(0.02), 0.5));
        let maps = "map_Kd a.png\nmap_Ke a.png\nmap_Ks a.png\nmap_d a.png";
        let mapped = load_material(header, &format!("{values}{maps}"));
        assert_eq!((mapped.diffuse, mapped.emissive), (Vec3::ONE, Vec3::ONE));
        assert_eq!((mapped.specular, mapped.opacity), (Vec3::splat(0.08), 1.0));
    }
    let library = format!("{BLENDER_4}newmtl paint\nKd 0.214041 0 1");
    let loaded = load(&[
        ("a.toml", b"color_space = 'display'\n[[object]]\nmodel = 'a.obj'"),
        ("a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()),
        ("paint.mtl", library.as_bytes()),
    ]);
    assert_near(get_first_material(&loaded).diffuse, [0.5, 0.0, 1.0]);
}

#[test]
fn pbr_statements_and_maps_set_roughness_and_metallic() {
    for (header, statements, x, expected) in [
        ("", "Pr 0.3\nPm 1", 0, [0.3, 1.0]),
        ("", "Pm 7", 0, [0.5, 1.0]),
        ("", "Ps 0.2", 0, [0.5, 0.0]),
        ("", "Pc 1\nPcr 0.1\nNs 30", 0, [0.5, 0.0]),
        ("", "map_Pr gradient.png", 1, [1.0 / 3.0, 0.0]),
        ("", "Pr 0.5\nPm 0.7\nmap_Pr gradient.png", 1, [1.0 / 6.0, 0.7]),
        ("", "Pr 0.2\nPm 0\nmap_Pm gradient.png", 2, [0.2, 2.0 / 3.0]),
        ("", "map_Pr grey.png\nmap_Pm gradient.png", 1, [200.0 / 255.0, 1.0 / 3.0]),
        ("", "map_Pr a.png\nmap_Pm a.png", 0, [20.0 / 255.0, 30.0 / 255.0]),
        ("", "map_Pr -imfchan r a.png", 0, [10.0 / 255.0, 0.0]),
        ("", "Pr 0.3\nmap_Pr missing.png\nmap_Pm missing.png", 0, [0.3, 0.0]),
        // A third of Ns 90 is an exponent of 30, and (2 / 32)^¼ = 0.5.
        ("", "Ks 0.5\nNs 90\nmap_Ns gradient.png", 1, [0.5, 0.0]),
        ("", "Ks 0.5\nNs 90\nmap_Ns gradient.png", 0, [1.0, 0.0]),
        (BLENDER_2, "Ns 225\nmap_Ns gradient.png\nrefl grey.png", 1, [1.0 / 3.0, 200.0 / 255.0]),
        (BLENDER_4, "Ns 490\nmap_refl gradient.png", 3, [0.3, 1.0]),
    ] {
        let actual = sample_pbr(&load_pbr(header, statements), x);
        assert!(actual.abs_diff_eq(expected.into(), 0.003), "{statements:?} gives {actual}");
    }
    assert_eq!(load_material("", "Ks 1 1 1\nNs 0\nPr 0.3").specular, Pbr::SPECULAR);
    assert!(matches!(load_material("", "Ks 0\nmap_Ns grey.png").style, ShadingModel::Classic));
}

#[test]
fn materials_with_the_same_scalar_maps_share_one_image() {
    let model = format!("{TRIANGLE_WITH_MATERIAL}usemtl second\nf 1/1 2/2 3/3\n");
    let maps = "map_Pr a.png\nmap_Pm b.png";
    let library = format!("newmtl paint\n{maps}\nnewmtl second\n{maps}");
    let loaded = load(&[
        ("a.obj", model.as_bytes()),
        ("paint.mtl", library.as_bytes()),
        ("a.png", &create_png(RED)),
        ("b.png", &create_png(RED)),
    ]);
    let [first, second] = [0, 1].map(|index| match &get_parts(&loaded)[index].material.style {
        ShadingModel::Pbr(Pbr { texture: Some(texture), .. }) => texture.image.clone(),
        style => panic!("expected a metallic-roughness texture in {style:?}"),
    });
    assert!(Arc::ptr_eq(&first, &second));
}

#[test]
fn the_only_material_applies_without_usemtl() {
    let model = TRIANGLE_WITH_MATERIAL.replace("usemtl paint\n", "");
    let load_with_library = |text| load(&[("a.obj", model.as_bytes()), ("paint.mtl", text)]);
    let single = load_with_library(b"newmtl a\nKd 1 0 0");
    assert_eq!(
        (get_first_material(&single).diffuse, collect_diagnostics(&single)),
        (Vec3::X, vec![("implied-material", 1)])
    );
    let several = load_with_library(b"newmtl a\nKd 1 0 0\nnewmtl b\nKd 0 1 0");
    assert_eq!(
        (get_first_material(&several).diffuse, collect_diagnostics(&several)),
        (Vec3::ONE, vec![])
    );
}

#[test]
fn unindexed_uvs_and_normals_follow_the_vertex_order() {
    let loaded =
        load_obj(format!("vt 0 0\nvt 1 0\nvt 0.25 0.5\n{}{TRIANGLE}", "vn 0 3 4\n".repeat(3)));
    let vertex = collect_triangles(&loaded)[0][2];
    assert_eq!(
        (vertex.uv, collect_diagnostics(&loaded)),
        (Vec2::new(0.25, 0.5), vec![("implied-indices", 6)])
    );
    assert_near(vertex.normal, [0.0, 0.6, 0.8]);
    let mismatched = load_obj(format!("vt 1 1\nvt 1 1\n{TRIANGLE}"));
    assert_eq!(collect_triangles(&mismatched)[0][0].uv, Vec2::ZERO);
}
