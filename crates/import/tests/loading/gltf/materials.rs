//! glTF's materials and textures.

use std::sync::Arc;

use glam::{Mat2, Vec2, Vec3};
use image::{ImageFormat, RgbImage, RgbaImage};
use inei_scene::{AlphaMode, Material, Pbr, ShadingModel, Wrap};
use serde_json::{Value, json};

use super::build::*;
use crate::support::*;

fn load_material(mut gltf: GltfBuilder, json: Value) -> Material {
    gltf.set_material(json);
    let loaded = gltf.load();
    assert_eq!(collect_diagnostics(&loaded), []);
    get_first_material(&loaded).clone()
}

fn get_pbr(material: &Material) -> &Pbr {
    let ShadingModel::Pbr(pbr) = &material.style else { panic!("{:?}", material.style) };
    pbr
}

#[test]
fn default_material_is_opaque_single_sided_rough_metal() {
    let loaded = GltfBuilder::from_positions(&TRIANGLE_POSITIONS).load();
    let material = get_first_material(&loaded);
    assert_eq!((get_pbr(material).metallic, get_pbr(material).roughness), (1.0, 1.0));
    assert_eq!((material.alpha_mode, material.two_sided), (AlphaMode::Opaque, false));
    assert_eq!((material.specular, loaded.report.materials), (Pbr::SPECULAR, 0));
}

#[test]
fn metallic_roughness_keeps_its_factors_and_decodes_each_image_once() {
    let material = load_material(
        create_textured_gltf(),
        json!({
            "pbrMetallicRoughness": {
                "baseColorFactor": [0.5, 0.25, 1, 0.75],
                "metallicFactor": 0.25,
                "roughnessFactor": 0.5,
                "metallicRoughnessTexture": {"index": 0},
            },
            "normalTexture": {"index": 0, "scale": 3},
            "occlusionTexture": {"index": 0, "strength": 0.5},
            "emissiveTexture": {"index": 0},
            "emissiveFactor": [1, 0.5, 0],
            "alphaMode": "MASK",
            "alphaCutoff": 0.25,
            "doubleSided": true,
            "extensions": {"KHR_materials_emissive_strength": {"emissiveStrength": 4}, "KHR_materials_ior": {"ior": 3}},
        }),
    );
    let pbr = get_pbr(&material);
    assert_eq!((material.diffuse, material.opacity), (Vec3::new(0.5, 0.25, 1.0), 0.75));
    assert_eq!([pbr.metallic, pbr.roughness, pbr.occlusion_strength], [0.25, 0.5, 0.5]);
    assert_eq!(
        (material.emissive, material.specular),
        (Vec3::new(4.0, 2.0, 0.0), Vec3::splat(0.25))
    );
    assert_eq!((material.alpha_mode, material.normal_scale), (AlphaMode::Mask(0.25), 3.0));
    assert!(material.two_sided);
    let images = [
        &pbr.texture,
        &pbr.occlusion_texture,
        &material.normal_texture,
        &material.emissive_texture,
    ]
    .map(|texture| &texture.as_ref().unwrap().image);
    assert!(images.iter().all(|image| Arc::ptr_eq(image, images[0])));
}

#[test]
fn glossiness_converts_to_roughness() {
    let mut gltf = create_textured_gltf();
    let index = gltf.add_texture(&encode_image(
        RgbaImage::from_pixel(1, 1, [9, 8, 7, 200].into()),
        ImageFormat::Png,
    ));
    let mut specular_glossiness =
        json!({"specularFactor": [0.5, 0.5, 0], "glossinessFactor": 0.75});
    let load_with_extension = |specular_glossiness: &Value| {
        load_material(
            gltf.clone(),
            json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": specular_glossiness}}),
        )
    };
    let untextured = load_with_extension(&specular_glossiness);
    assert_eq!(
        (get_pbr(&untextured).metallic, get_pbr(&untextured).roughness, untextured.specular.x),
        (0.0, 0.25, 0.5)
    );
    specular_glossiness["specularGlossinessTexture"] = json!({"index": index});
    let textured_material = load_with_extension(&specular_glossiness);
    assert_eq!(
        (
            get_pbr(&textured_material).roughness,
            get_pbr(&textured_material).roughness_texture_strength
        ),
        (1.0, 0.75)
    );
    assert_eq!(
        get_pbr(&textured_material).texture.as_ref().unwrap().image.pixel(0, 0)[1],
        255 - 200
    );
    assert_eq!(textured_material.specular_texture.unwrap().image.pixel(0, 0)[..3], [9, 8, 7]);
}

#[test]
fn unlit_is_unlit_and_transmission_is_not_alpha() {
    let unlit =
        load_material(create_textured_gltf(), json!({"extensions": {"KHR_materials_unlit": {}}}));
    assert!(matches!(unlit.style, ShadingModel::Unlit));
    let glass = load_material(
        create_textured_gltf(),
        json!({
            "pbrMetallicRoughness": {"metallicFactor": 0},
            "extensions": {"KHR_materials_transmission": {"transmissionFactor": 1}},
        }),
    );
    assert_eq!((glass.alpha_mode, glass.opacity), (AlphaMode::Opaque, 1.0));
    assert_eq!(get_pbr(&glass).transmission, 1.0);
}

#[test]
fn materials_with_different_factors_share_their_images() {
    let mut gltf = create_textured_gltf();
    let primitives = [0.25, 0.5].map(|factor| {
        let glossy = json!({"glossinessFactor": factor, "specularGlossinessTexture": {"index": 0}});
        let glass = json!({"transmissionFactor": factor, "transmissionTexture": {"index": 0}});
        let extensions = json!({"KHR_materials_pbrSpecularGlossiness": glossy, "KHR_materials_transmission": glass});
        gltf.set_material(json!({"extensions": extensions}));
        gltf.primitive_mut().clone()
    });
    gltf.json["meshes"][0]["primitives"] = json!(primitives);
    let loaded = gltf.load();
    let [first, second] = [0, 1].map(|index| {
        let pbr = get_pbr(&get_parts(&loaded)[index].material);
        [&pbr.texture, &pbr.transmission_texture]
            .map(|map| Arc::as_ptr(&map.as_ref().unwrap().image))
    });
    assert_eq!(first, second);
}

#[test]
fn specular_strength_scales_the_clamped_f0_and_f90() {
    let mut gltf = create_textured_gltf();
    let index = gltf.add_texture(&encode_image(
        RgbaImage::from_pixel(1, 1, [9, 8, 7, 200].into()),
        ImageFormat::Png,
    ));
    let load_specular = |specular: Value| {
        load_material(gltf.clone(), json!({"extensions": {"KHR_materials_specular": specular}}))
    };
    let material =
        load_specular(json!({"specularFactor": 0.5, "specularColorFactor": [100, 1, 0]}));
    assert_near(material.specular, [0.5, 0.02, 0.0]);
    assert_eq!(get_pbr(&material).grazing_reflectance, 0.5);

    let info = json!({"index": index});
    for (specular, expected_texel, uses_alpha) in [
        (json!({"specularTexture": info}), [255, 255, 255, 200], true),
        (json!({"specularTexture": info, "specularColorTexture": info}), [9, 8, 7, 200], true),
        (json!({"specularColorTexture": info}), [9, 8, 7, 200], false),
    ] {
        let material = load_specular(specular);
        assert_eq!(get_pbr(&material).uses_specular_alpha, uses_alpha);
        assert_eq!(material.specular_texture.unwrap().image.pixel(0, 0), expected_texel);
    }
}

#[test]
fn an_ior_of_zero_is_infinite() {
    let material = load_material(
        create_textured_gltf(),
        json!({"extensions": {"KHR_materials_ior": {"ior": 0}}}),
    );
    assert_eq!(material.specular, Vec3::ONE);
}

#[test]
fn sampler_and_texture_transform_match_gltf_specification() {
    let mut gltf = create_textured_gltf();
    gltf.json["textures"][0]["sampler"] = gltf
        .push_entry("samplers", json!({"wrapS": 33071, "wrapT": 33648, "magFilter": 9728}))
        .into();
    let transform = json!({"offset": [0.1, 0.2], "rotation": 0.3, "scale": [2, 3]});
    let info = json!({"index": 0, "extensions": {"KHR_texture_transform": transform}});
    gltf.set_material(json!({"pbrMetallicRoughness": {"baseColorTexture": info}}));
    let loaded = gltf.load();
    let texture = get_first_material(&loaded).texture.as_ref().unwrap();
    assert_eq!((texture.wrap, texture.nearest_mag_filter), ([Wrap::Clamp, Wrap::Mirror], true));
    let expected_gltf_uv =
        Vec2::new(0.1, 0.2) + Mat2::from_angle(-0.3) * Vec2::new(2.0 * 0.25, 3.0 * 0.75);
    let actual_uv = texture.transform.transform_point2(collect_triangles(&loaded)[0][2].uv);
    assert!(
        actual_uv.abs_diff_eq(Vec2::new(expected_gltf_uv.x, 1.0 - expected_gltf_uv.y), 1e-5),
        "{actual_uv}"
    );
}

#[test]
fn any_two_uv_sets_can_be_used() {
    let mut gltf = create_textured_gltf();
    gltf.set_attribute("TEXCOORD_2", &[[2.0, 0.0]; 3]);
    gltf.set_attribute("TEXCOORD_3", &[[3.0, 0.0]; 3]);
    gltf.set_material(json!({
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "texCoord": 3}},
        "normalTexture": {"index": 0, "texCoord": 2},
    }));
    let loaded = gltf.load();
    let (data, material) = (get_parts(&loaded)[0].mesh.data(), get_first_material(&loaded));
    assert_eq!((data.vertices[0].uv.x, data.second_uvs[0].x), (3.0, 2.0));
    let uses_second_uv_set =
        [&material.texture, &material.normal_texture].map(|t| t.as_ref().unwrap().uses_second_uvs);
    assert_eq!(uses_second_uv_set, [false, true]);
}

#[test]
fn webp_is_preferred_and_unused_images_are_not_read() {
    let mut gltf = create_textured_gltf();
    let webp = gltf.add_texture(&encode_image(
        RgbImage::from_pixel(1, 1, [0, 9, 0].into()),
        ImageFormat::WebP,
    ));
    gltf.add_texture(b"damaged");
    gltf.json["textures"][0]["extensions"]["EXT_texture_webp"]["source"] = webp.into();
    let material =
        load_material(gltf, json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}));
    assert_eq!(material.texture.unwrap().image.pixel(0, 0), [0, 9, 0, 255]);
}
