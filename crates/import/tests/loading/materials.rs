//! MTL statements, and material and library references from OBJ.

use std::sync::Arc;

use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use glam::{Vec2, Vec3};
use image::{GrayImage, ImageFormat, RgbaImage};
use inei_scene::{Material, Wrap};

use crate::support::*;

fn load_material(statements: &str) -> Material {
    get_first_material(&load_with_material(statements, &[("m/a.png", &create_png(RED))])).clone()
}

#[test]
fn colors_are_decoded_from_srgb() {
    let material = load_material("Kd 0.5 0 1\nKs 0.5\nKe 0 0.5 0\nKa 1 1 1\nNs 20");
    assert_near(material.diffuse, [0.214, 0.0, 1.0]);
    assert_near(material.specular, [0.214; 3]);
    assert_near(material.emissive, [0.0, 0.214, 0.0]);
    assert_eq!(material.shininess, 20.0);
    assert_near(load_material("kD 255 128 0 # orange").diffuse, [1.0, 0.216, 0.0]);
}

#[test]
fn d_takes_precedence_over_tr() {
    let cases = [
        ("d 0.25", 0.25),
        ("Tr 0.75", 0.25),
        ("Tr 1", 1.0),
        ("d 1\nTr 1", 1.0),
        ("Tr 0\nd 0.5", 0.5),
        ("d -halo 0.5", 0.5),
        ("illum 4", 1.0),
        ("d 100", 1.0),
    ];
    for (statements, opacity) in cases {
        assert_eq!(load_material(statements).opacity, opacity, "{statements}");
    }
}

#[test]
fn d_0_hides_a_part_but_never_the_whole_model() {
    let all_transparent = load_with_material("d 0", &[]);
    assert_eq!(
        (get_first_material(&all_transparent).opacity, collect_diagnostics(&all_transparent)),
        (1.0, vec![("invisible", 1)])
    );
    let text = format!("{TRIANGLE_WITH_MATERIAL}usemtl seen\nf 1 2 3\n");
    let partly_transparent =
        load(&[("a.obj", text.as_bytes()), ("paint.mtl", b"newmtl paint\nd 0\nnewmtl seen")]);
    assert_eq!(
        (get_first_material(&partly_transparent).opacity, collect_diagnostics(&partly_transparent)),
        (0.0, vec![])
    );
}

#[test]
fn missing_or_black_kd_does_not_tint_texture() {
    assert_eq!(load_material("map_Kd a.png").diffuse, Vec3::ONE);
    assert_eq!(load_material("Kd 0 0 0\nmap_Kd a.png").diffuse, Vec3::ONE);
    assert_eq!(load_material("Kd 1 0 0\nmap_Kd a.png").diffuse, Vec3::X);
    assert_eq!(load_material("Kd 0 0 0").diffuse, Vec3::ZERO);
}

#[test]
fn ns_0_and_illum_below_2_disable_specular() {
    for statement in ["Ns 0", "illum 0", "illum 1"] {
        assert_eq!(load_material(&format!("Ks 1 1 1\n{statement}")).specular, Vec3::ZERO);
    }
    let plain = load_material("Ks 1 1 1\nillum 2");
    assert_eq!((plain.specular, plain.shininess), (Vec3::ONE, 5.0));
}

#[test]
fn textures_modulate_color_factors_and_share_one_image() {
    let material = load_material("map_Ke a.png\nmap_Ks a.png");
    assert_eq!((material.emissive, material.specular), (Vec3::ONE, Vec3::ONE));
    let [emissive_texture, specular_texture] =
        [material.emissive_texture, material.specular_texture].map(Option::unwrap);
    assert!(Arc::ptr_eq(&emissive_texture.image, &specular_texture.image));
    assert_eq!(load_material("Ke 0 0 0\nmap_Ke a.png").emissive, Vec3::ZERO);
    assert_eq!(load_material("Ke 1 1 1\nmap_Ke gone.png").emissive, Vec3::ZERO);
}

#[test]
fn map_d_uses_alpha_or_falls_back_to_luma() {
    let gray = encode_image(GrayImage::from_pixel(1, 1, [70].into()), ImageFormat::Png);
    let alpha = encode_image(RgbaImage::from_pixel(1, 1, [9, 9, 9, 130].into()), ImageFormat::Png);
    for (image, option, expected) in
        [(&gray, "", 70), (&alpha, "", 130), (&create_png([1, 2, 3]), "-imfchan b", 3)]
    {
        let loaded = load_with_material(&format!("map_d {option} a.png"), &[("m/a.png", image)]);
        assert_eq!(
            get_first_material(&loaded).opacity_texture.as_ref().unwrap().image.pixel(0, 0)[3],
            expected
        );
    }
}

#[test]
fn height_map_converts_to_normal_map() {
    // The height rises by 1/128 of the image width over 8 texels, along +X and +Y in image space.
    let slope = GrayImage::from_fn(1024, 1024, |x, y| [((x + y) % 8 * 32) as u8].into());
    let loaded = load_with_material(
        "bump -bm 0.5 a.png",
        &[("m/a.png", &encode_image(slope, ImageFormat::Png))],
    );
    let [r, g, b, _] =
        get_first_material(&loaded).normal_texture.as_ref().unwrap().image.pixel(2, 2);
    let normal = Vec3::new(r.into(), g.into(), b.into()) / 127.5 - 1.0;
    assert!(normal.abs_diff_eq(Vec3::new(-1.0, 1.0, 1.0).normalize(), 0.01), "{normal}");
    assert_eq!(get_first_material(&loaded).normal_scale, 0.5);
}

#[test]
fn normal_map_is_unmodified_for_any_keyword() {
    for keyword in ["norm", "bump", "map_Bump"] {
        let loaded = load_with_material(
            &format!("{keyword} a.png"),
            &[("m/a.png", &create_png([150, 110, 250]))],
        );
        let image = &get_first_material(&loaded).normal_texture.as_ref().unwrap().image;
        assert_eq!(image.pixel(0, 0), [150, 110, 250, 255]);
    }
}

#[test]
fn texture_options_can_precede_or_follow_file_name() {
    for line in
        ["-blendu on -mm 0 1 -s 3 2 1 -o 0.5 -clamp on a.png", "a.png -S 3 2 -o .5 0 0 -clamp on"]
    {
        let texture = load_material(&format!("map_Kd {line}")).texture.unwrap();
        let expected = (Vec2::new(3.0, 2.0), Vec2::new(0.5, 0.0), Wrap::Clamp);
        let (scale, offset) = (texture.transform.matrix2.diagonal(), texture.transform.translation);
        assert_eq!((scale, offset, texture.wrap), (expected.0, expected.1, [expected.2; 2]));
    }
    let brightened = load_with_material("map_Kd -mm 0.2 1 a.png", &[("m/a.png", &create_png(RED))]);
    assert_eq!(collect_diagnostics(&brightened), [("unused-option", 1)]);
}

#[test]
fn invalid_line_warns_only_in_used_material() {
    let loaded =
        load_with_material("Kd 1 0\nKs 1 1 1\nnewmtl unused\nKd what\nmap_Kd gone.png", &[]);
    assert_eq!(
        (get_first_material(&loaded).diffuse, get_first_material(&loaded).specular),
        (Vec3::ONE, Vec3::ONE)
    );
    assert_eq!(collect_diagnostics(&loaded), [("bad-material-line", 1)]);
    assert_eq!(loaded.report.warnings[0].examples, ["Kd 1 0 in paint.mtl"]);
}

#[test]
fn material_names_preserve_spaces_and_hashes() {
    let library = b"newmtl Material #25\nKd 1 0 0\nnewmtl Material #26\nKd 0 1 0\n";
    let load_diffuse = |name: &str| {
        let text = TRIANGLE_WITH_MATERIAL
            .replace("usemtl paint", &format!("usemtl {name}\no part\ng group"));
        let loaded = load(&[("a.obj", text.as_bytes()), ("paint.mtl", library)]);
        (get_first_material(&loaded).diffuse, collect_diagnostics(&loaded))
    };
    assert_eq!(load_diffuse(" Material #26 \t"), (Vec3::Y, vec![]));
    assert_eq!(load_diffuse("material_#26 # green"), (Vec3::Y, vec![("similar-material", 1)]));
    assert_eq!(load_diffuse("Material #27"), (Vec3::ONE, vec![("missing-material", 1)]));
}

#[test]
fn multiple_late_and_renamed_libraries_are_resolved() {
    let red: &[u8] = b"newmtl paint\nKd 1 0 0";
    let body = TRIANGLE_WITH_MATERIAL.replace("mtllib paint.mtl\n", "");
    for (text, name) in [
        (format!("mtllib old paint set.mtl\n{body}"), "old paint set.mtl"),
        (format!("mtllib other.mtl second one.mtl\n{body}"), "second one.mtl"),
        (format!("mtllib other.mtl\n{body}mtllib late.mtl # comment\n"), "late.mtl"),
        (format!("mtllib \"in quotes.mtl\"\n{body}"), "in quotes.mtl"),
        (format!("mtllib before renaming.mtl\n{body}"), "a.mtl"),
        (body.clone(), "a.mtl"),
    ] {
        let loaded = load(&[("a.obj", text.as_bytes()), (name, red), ("other.mtl", b"newmtl x")]);
        assert_eq!(
            (get_first_material(&loaded).diffuse, loaded.report.warnings.len()),
            (Vec3::X, 0),
            "{text}"
        );
    }
    assert_eq!(collect_diagnostics(&load_obj(TRIANGLE_WITH_MATERIAL)), [("missing-library", 1)]);
}

#[test]
fn material_and_texture_names_support_legacy_encodings() {
    // In Shift-JIS, the second byte of 表 is 0x5C, an ASCII backslash.
    let cases = [
        (SHIFT_JIS, "きょうの予定表", "表面のもよう.png"),
        (GBK, "红色材质", "木头纹理.png"),
        (WINDOWS_1251, "краска", "дерево.png"),
        (WINDOWS_1252, "grün", "Tür außen.png"),
    ];
    for (encoding, name, file) in cases {
        let text = TRIANGLE_WITH_MATERIAL.replace("usemtl paint", &format!("usemtl {name}"));
        let library = format!("newmtl {name}\nmap_Kd {file}\n");
        for library in
            [encoding.encode(&library).0.to_vec(), encode_utf16(&library, u16::to_le_bytes)]
        {
            let is_utf16 = library[0] == 0xff;
            let text = if is_utf16 { text.as_bytes().into() } else { encoding.encode(&text).0 };
            let loaded =
                load(&[("a.obj", &text), ("paint.mtl", &library), (file, &create_png(RED))]);
            assert_eq!(
                (get_first_texel(&loaded), collect_diagnostics(&loaded)),
                (Some(RED), vec![]),
                "{name}"
            );
        }
    }
}

#[test]
fn texture_without_uvs_is_skipped() {
    let text = format!("mtllib a.mtl\nusemtl a\n{TRIANGLE}");
    let loaded = load(&[
        ("a.obj", text.as_bytes()),
        ("a.mtl", b"newmtl a\nmap_Kd a.png"),
        ("a.png", &create_png(RED)),
    ]);
    assert_eq!(
        (get_first_texel(&loaded), collect_diagnostics(&loaded)),
        (None, vec![("no-uvs", 1)])
    );
}

#[test]
fn skip_invisible_textures_applies_unless_strict() {
    let model = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\n\
        usemtl face\nf 1/1 2/1 3/1\nusemtl blush\nf 1/1 2/1 3/1\n";
    let library = "newmtl face\nmap_Kd a.png\nnewmtl blush\nd 0\nmap_Kd b.png\n";
    let image = create_png([9; 3]);
    let files = [
        ("a.obj", model.as_bytes()),
        ("a.mtl", library.as_bytes()),
        ("a.png", &image),
        ("b.png", &image),
    ];
    for (skip_invisible_textures, strict) in [(false, false), (true, false), (true, true)] {
        let options =
            inei_import::LoadOptions { skip_invisible_textures, strict, ..Default::default() };
        let loaded = load_with_options(&files, &options).unwrap();
        let textured: Vec<_> =
            get_parts(&loaded).iter().map(|part| part.material.texture.is_some()).collect();
        assert_eq!(textured, [true, !skip_invisible_textures || strict]);
        assert!(loaded.report.files.contains(&"b.png".into()));
    }
}
