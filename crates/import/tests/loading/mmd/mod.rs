//! PMX and PMD.

pub mod build;

use std::sync::Arc;

use encoding_rs::{GBK, SHIFT_JIS};
use glam::{Vec2, Vec3, Vec4};
use inei_import::Loaded;
use inei_scene::{
    ColorSpace, Material, Outline, Primitives, ShadingModel, SphereMode, Toon, decode_srgb,
};

use self::build::MmdFixture;
use crate::support::*;

fn get_second_material(loaded: &Loaded) -> (&Material, &Toon) {
    let material = &get_parts(loaded)[1].material;
    let ShadingModel::Toon(toon) = &material.style else { panic!("{material:?}") };
    (material, toon)
}

/// Loads the default fixture in each file format, text encoding and index size.
fn load_all_encodings() -> impl Iterator<Item = Loaded> {
    let encodings = [(false, 1), (true, 2), (true, 4)].into_iter();
    let files = encodings.flat_map(|(is_utf8, index_size)| {
        MmdFixture { is_utf8, index_size, ..MmdFixture::default() }.to_files()
    });
    files.map(|(name, bytes)| load(&[(name, &bytes)]))
}

#[test]
fn geometry_converts_to_right_handed_and_stays_front_facing() {
    for loaded in load_all_encodings() {
        assert_eq!(
            (collect_diagnostics(&loaded), collect_face_indices(&loaded)),
            (vec![], vec![0, 1])
        );
        for triangle in collect_triangles(&loaded) {
            assert_eq!((compute_area_vector(&triangle).z, triangle[0].position.z), (0.5, -1.0));
            assert_eq!((triangle[0].normal, triangle[0].uv), (Vec3::Z, Vec2::new(0.5, 0.75)));
        }
        assert_eq!(get_parts(&loaded)[1].mesh.data().outline_scales, [1.0, 1.0, 0.0]);
    }
}

#[test]
fn colors_match_mmd_default_lighting() {
    for loaded in load_all_encodings() {
        let (first, (second, toon)) = (get_first_material(&loaded), get_second_material(&loaded));
        assert_eq!(loaded.scene.color_space, ColorSpace::Display);
        assert_near(second.diffuse, [1.0, 0.5, 0.1]);
        assert_eq!((first.specular, second.specular), (Vec3::ZERO, Vec3::splat(0.3)));
        assert_eq!(
            (first.outline, second.outline),
            (None, Some(Outline { color: Vec4::W, width: 0.5 }))
        );
        assert!(second.casts_shadow && second.receives_shadow && !second.two_sided);
        let ramp = toon.ramp.as_ref().unwrap();
        assert_eq!([0, ramp.height() - 1].map(|row| ramp.pixel(0, row)[0]), [255, 154]);
        assert!(
            matches!(&first.style, ShadingModel::Toon(Toon { ramp: Some(first_ramp), .. }) if Arc::ptr_eq(first_ramp, ramp))
        );
    }
    let scene = load(&[
        ("a.toml", b"[[object]]\nmodel = 'a.pmx'"),
        ("a.pmx", &MmdFixture::default().to_pmx()),
    ]);
    assert_near(get_first_material(&scene).diffuse, [1.0, 0.5, 0.1].map(decode_srgb));
}

#[test]
fn bones_and_morphs_load_and_rest_pose_is_identity() {
    for loaded in load_all_encodings() {
        let (object, data) = (&loaded.scene.objects[0], get_parts(&loaded)[1].mesh.data());
        let rig = object.rig.as_ref().unwrap();
        let nodes: Vec<_> = rig.nodes.iter().map(|node| (&node.name[..], node.parent)).collect();
        assert_eq!(nodes, [("右腕", None), ("右手首", Some(0))]);
        let hand = rig.skins[0][0];
        let world_position = rig.nodes[0].translation + rig.nodes[1].translation;
        assert_eq!((hand.node, hand.inverse_bind.translation), (1, -world_position));
        assert!(
            object
                .pose(0.0)
                .zip(&object.parts)
                .all(|((mesh, _), part)| Arc::ptr_eq(&mesh, &part.mesh))
        );
        for influence in &data.influences {
            assert_eq!(
                (influence.joints, influence.weights),
                ([0, 1, 0, 0], [0.25, 0.75, 0.0, 0.0])
            );
        }
        let offset = data.targets[0].offsets[0];
        assert_eq!((&rig.morphs[0].name[..], offset.vertex, offset.position.z), ("笑い", 2, -2.0));
    }
    let pmx = load_all_encodings().next().unwrap();
    let morphs = &pmx.scene.objects[0].rig.as_ref().unwrap().morphs;
    assert_eq!([&morphs[1].name, &morphs[2].name], ["照れ", "all"]);
    assert_eq!(morphs[2].members, [(0, 0.5)]);
}

#[test]
fn textures_and_sphere_maps_resolve_with_japanese_names() {
    let fixture =
        MmdFixture { texture: "tex\\表.bmp", sphere: "光.spa", ..MmdFixture::default() };
    for (name, bytes) in fixture.to_files() {
        let loaded = load(&[
            (name, &bytes),
            ("tex/表.bmp", &create_png(RED)),
            ("光.spa", &create_png([9; 3])),
        ]);
        let (material, toon) = get_second_material(&loaded);
        let (sphere, mode) = toon.sphere.as_ref().unwrap();
        assert_eq!(material.texture.as_ref().unwrap().image.pixel(0, 0)[..3], RED);
        assert_eq!(
            (sphere.pixel(0, 0)[0], *mode, collect_diagnostics(&loaded)),
            (9, SphereMode::Add, vec![])
        );
    }
}

#[test]
fn short_legacy_encoded_zip_names_match_model_references() {
    for encoding in [SHIFT_JIS, GBK] {
        for texture in ["顔.png", "髪.png", "目.png", "体.png"] {
            let model = MmdFixture { texture, ..MmdFixture::default() }.to_pmx();
            let mut bytes =
                create_zip(&[("YYYY/a.pmx", &model), ("YYYY/XX.png", &create_png(RED))]);
            replace_bytes(&mut bytes, b"XX.png", &encoding.encode(texture).0);
            replace_bytes(&mut bytes, b"YYYY", &encoding.encode("人形").0);
            let loaded = load(&[("pack.zip", &bytes)]);
            assert_eq!(
                (loaded.report.textures, collect_diagnostics(&loaded)),
                (1, vec![]),
                "{texture} in {encoding:?}"
            );
            assert_eq!(loaded.scene.color_space, ColorSpace::Display);
        }
    }
}

#[test]
fn pmx_flags_set_culling_shadows_vertex_colors_and_draw_mode() {
    let load_with_flags = |flags, sphere_mode| {
        let fixture = MmdFixture { flags, sphere_mode, sphere: "a.png", ..MmdFixture::default() };
        load(&[("a.pmx", &fixture.to_pmx()), ("a.png", &create_png(RED))])
    };
    let loaded = load_with_flags(0x21, 3);
    let ((material, toon), data) =
        (get_second_material(&loaded), get_parts(&loaded)[1].mesh.data());
    assert!(material.two_sided && !material.casts_shadow && !material.receives_shadow);
    assert_eq!(toon.sphere.as_ref().unwrap().1, SphereMode::SecondTexture);
    assert_eq!(
        (data.second_uvs[0], data.colors[0]),
        (Vec2::new(0.5, 0.875), [0.5, 0.125, 0.0, 1.0])
    );
    assert!(get_second_material(&load_with_flags(0, 0)).1.sphere.is_none());
    assert!(matches!(
        get_parts(&load_with_flags(0x40, 0))[1].mesh.primitives(),
        Primitives::Points(_)
    ));
    assert!(
        matches!(get_parts(&load_with_flags(0x80, 0))[1].mesh.primitives(), Primitives::Lines(l) if l.len() == 3)
    );
}

#[test]
fn pmd_opacity_sets_culling_and_shadows() {
    for (opacity, expected) in [(1.0, (false, true)), (0.999, (true, true)), (0.98, (true, false))]
    {
        let loaded = load(&[("a.pmd", &MmdFixture { opacity, ..MmdFixture::default() }.to_pmd())]);
        assert_eq!(
            (
                get_second_material(&loaded).0.two_sided,
                get_second_material(&loaded).0.receives_shadow
            ),
            expected
        );
    }
}

#[test]
fn pmd_can_bundle_or_rename_toon_ramps() {
    let load_ramp_top_pixel =
        |files: &Files| get_second_material(&load(files)).1.ramp.as_ref().unwrap().pixel(0, 0);
    let mut bytes = MmdFixture::default().to_pmd();
    assert_eq!(
        load_ramp_top_pixel(&[("a.pmd", &bytes), ("toon03.bmp", &create_png(RED))])[..3],
        RED
    );
    // Append a zero "has English names" flag, then the ten toon ramp names.
    let start = bytes.len() + 1 + 200;
    bytes.extend([0; 1001]);
    bytes[start..start + 7].copy_from_slice(b"own.bmp");
    assert_eq!(load_ramp_top_pixel(&[("a.pmd", &bytes), ("own.bmp", &create_png([7; 3]))])[0], 7);
}

#[test]
fn fourth_bmp_byte_is_alpha_unless_all_zero() {
    let model = MmdFixture { texture: "a.bmp", ..MmdFixture::default() }.to_pmx();
    let load_top_pixel = |alpha: u8| {
        let header = [62u32, 0, 54, 40, 1, 2, 32 << 16 | 1, 0, 8, 0, 0, 0, 0];
        let rows = [0, 0, 0, 0, 3, 2, 1, alpha];
        let bmp = [b"BM", bytemuck::cast_slice(&header), &rows].concat();
        let loaded = load(&[("a.pmx", &model), ("a.bmp", &bmp)]);
        get_second_material(&loaded).0.texture.as_ref().unwrap().image.pixel(0, 0)
    };
    assert_eq!([100, 0].map(load_top_pixel), [[1, 2, 3, 100], [1, 2, 3, 255]]);
}

#[test]
fn dds_texture_is_decoded() {
    let mut header = [0u32; 31];
    header[..4].copy_from_slice(&[124, 0x1007, 4, 4]);
    header[18..21].copy_from_slice(&[32, 4, u32::from_le_bytes(*b"DXT1")]);
    let dds = [b"DDS ", bytemuck::cast_slice(&header), &[0, 0xf8, 0, 0, 0, 0, 0, 0]].concat();
    let model = MmdFixture { texture: "a.dds", ..MmdFixture::default() }.to_pmx();
    let loaded = load(&[("a.pmx", &model), ("a.dds", &dds)]);
    assert_eq!(
        get_second_material(&loaded).0.texture.as_ref().unwrap().image.pixel(3, 3)[..3],
        RED
    );
}

#[test]
fn truncated_physics_section_is_an_error() {
    let pmx = [&MmdFixture::default().to_pmx()[..], &[0, 0, 0, 0, 1, 0, 0, 0], &[0; 70]].concat();
    let pmd = [&MmdFixture::default().to_pmd()[..], &[0; 1001], &[1, 0, 0, 0], &[0; 83]].concat();
    for (name, bytes) in [("a.pmx", pmx), ("a.pmd", pmd)] {
        assert_eq!(load(&[(name, &bytes)]).report.triangles, 2);
        assert_load_fails(name, &bytes[..bytes.len() - 1], &["cut off", "rigid bodies"]);
    }
}

#[test]
fn bone_cycles_are_repaired_and_invalid_counts_are_rejected() {
    for (name, bytes) in (MmdFixture { parent: 0, ..MmdFixture::default() }).to_files() {
        assert_eq!(collect_diagnostics(&load(&[(name, &bytes)])), [("loose-bone", 1)]);
    }
    for (name, bytes) in (MmdFixture { index_count: 0, ..MmdFixture::default() }).to_files() {
        assert_eq!(collect_diagnostics(&load(&[(name, &bytes)])), [("unpainted-face", 1)]);
    }
    for (name, bytes) in (MmdFixture { index_count: 6, ..MmdFixture::default() }).to_files() {
        assert_load_fails(name, bytes, &[name, "material 1 covers 6 indices"]);
    }
    let mut bytes = MmdFixture::default().to_pmd();
    bytes[283..287].fill(0xff);
    assert_load_fails("a.pmd", bytes, &["byte 283 counts 4294967295 vertices"]);
    let mut bytes = MmdFixture::default().to_pmx();
    replace_bytes(&mut bytes, &[0, 1, 2, 2, 1, 3], &[0, 1, 2, 2, 1, 4]);
    assert_load_fails("a.pmx", &bytes, &["face 1 names vertex 4"]);
    bytes[4..8].copy_from_slice(&3f32.to_le_bytes());
    assert_load_fails("a.pmx", &bytes, &["PMX 3", "2.0 and 2.1"]);
}
