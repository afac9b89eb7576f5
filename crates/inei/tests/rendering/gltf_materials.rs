//! Transmission, specular strength and glossiness, as the glTF extensions define them.

use inei::{
    Backend, Layer, Options, Picture, Renderer, Scene, Show,
    glam::{DVec3, Vec3},
    scene::{AlphaMode, Material, Pbr, ShadingModel},
};

use crate::{pbr::create_pbr_sphere_scene, support::*};

fn render_on_each_backend(scene: &Scene) -> Vec<Picture> {
    let backends = [Backend::Cpu, Backend::Gpu];
    let backends = &backends[..if cfg!(feature = "gpu") { 2 } else { 1 }];
    let render = |&backend| {
        render_with_options(
            scene,
            &Options { backend, ..options_with_size(IMAGE_SIZE, IMAGE_SIZE) },
        )
    };
    backends.iter().map(render).collect()
}

fn get_material(scene: &mut Scene) -> &mut Material {
    &mut scene.objects[0].parts[0].material
}

#[test]
fn a_specular_strength_of_zero_reflects_nothing_at_grazing_angles() {
    let by_factor = Pbr { roughness: 0.2, grazing_reflectance: 0.0, ..Pbr::default() };
    let by_texture = Pbr { roughness: 0.2, uses_specular_alpha: true, ..Pbr::default() };
    for pbr in [by_factor, by_texture] {
        let is_textured = pbr.uses_specular_alpha;
        let mut scene = create_pbr_sphere_scene(pbr, |_, _| [1.0; 3]);
        let light = "[[light]]\ntype = 'directional'\ndirection = [1, 2, 0]\n";
        scene.lights = parse_top_down_scene(&format!("{light}{FLOOR}")).lights;
        let material = get_material(&mut scene);
        material.diffuse = Vec3::ZERO;
        match is_textured {
            true => material.specular_texture = create_texture(2, 2, |_, _| [255, 255, 255, 0]),
            false => material.specular = Vec3::ZERO,
        }
        for picture in render_on_each_backend(&scene) {
            assert_floor_colors(&picture, |point| (point.length() < 3.9).then_some(DVec3::ZERO));
        }
    }
}

#[test]
fn specular_strength_does_not_affect_metals() {
    let pbr = Pbr { metallic: 1.0, grazing_reflectance: 0.0, ..Pbr::default() };
    let picture = render(&create_pbr_sphere_scene(pbr, |_, _| [0.6; 3]));
    assert_floor_colors(&picture, |point| (point.length() < 3.9).then_some(DVec3::splat(0.6)));
}

#[test]
fn roughness_texture_strength_blends_the_map_towards_one() {
    let render_metal = |pbr| {
        let stripes = |x: usize, _| [(x / 8 % 2) as f32; 3];
        render(&create_pbr_sphere_scene(Pbr { metallic: 1.0, ..pbr }, stripes))
    };
    let mapped = render_metal(Pbr {
        roughness: 1.0,
        texture: create_texture(1, 1, |_, _| [0, 51, 255, 255]),
        roughness_texture_strength: 0.75,
        ..Pbr::default()
    });
    let expected = render_metal(Pbr { roughness: 1.0 - 0.75 * 0.8, ..Pbr::default() });
    assert_eq!(compute_diff_fraction(&mapped, &expected, 1), 0.0);
}

/// Black glass above a white background. Its texture's alpha is 0.8 where x < 0, else 0.2.
fn create_glass(alpha_mode: AlphaMode, is_mapped: bool) -> Scene {
    let mut scene = parse_top_down_scene(&format!("{BLACK_LIGHT}{FLOOR}"));
    let material = get_material(&mut scene);
    material.alpha_mode = alpha_mode;
    material.texture = create_texture(64, 1, |x, _| [0, 0, 0, if x < 32 { 204 } else { 51 }]);
    material.style = ShadingModel::Pbr(Pbr {
        transmission: 1.0,
        transmission_texture: create_texture(1, 1, |_, _| [204, 0, 0, 255]).filter(|_| is_mapped),
        ..Pbr::default()
    });
    scene
}

#[test]
fn transmission_lowers_coverage_in_color_but_not_in_the_mask() {
    for (alpha_mode, alphas) in [
        (AlphaMode::Opaque, [1.0, 1.0]),
        (AlphaMode::Mask(0.0), [1.0, 1.0]),
        (AlphaMode::Mask(0.5), [1.0, 0.0]),
        (AlphaMode::Blend, [0.8, 0.2]),
    ] {
        for (is_mapped, transmission) in [(false, 0.75), (true, 0.75 * 0.8)] {
            let scene = create_glass(alpha_mode, is_mapped);
            let (options, cameras) =
                (options_with_size(IMAGE_SIZE, IMAGE_SIZE), [scene.camera.unwrap()]);
            let frames = Renderer::new().render_views(&scene, &cameras, &options, &Layer::ALL);
            let (mask, pictures) = (frames.unwrap().mask, render_on_each_backend(&scene));
            let normals = render_with_options(&scene, &Options { show: Show::Normals, ..options });
            for (column, alpha) in [50, 150].into_iter().zip(alphas) {
                let is_solid = alpha >= 0.5;
                assert_eq!(mask[(100 * IMAGE_SIZE + column) as usize], is_solid, "{alpha_mode:?}");
                assert_eq!(
                    normals.pixel(column, 100)[1] == 255 && normals.pixel(column, 100)[0] < 200,
                    is_solid
                );
                let level = (255.0 * (1.0 - alpha * (1.0 - transmission)) + 0.5) as u8;
                for picture in &pictures {
                    assert_pixel_near(picture.pixel(column, 100), [level, level, level, 255]);
                }
            }
        }
    }
}

#[test]
fn a_transmission_map_lets_light_through_in_shadows() {
    let light = "[[light]]\ntype = 'directional'\ndirection = [0, -1, 1]\nshadow = true\n";
    let pane = "[[object]]\nshape = { type = 'plane', size = 3 }\ntranslate = [0, 3.2, 0]\n";
    let mut scene = parse_top_down_scene(&format!("{light}{pane}{FLOOR}"));
    get_material(&mut scene).style = ShadingModel::Pbr(Pbr {
        transmission: 1.0,
        transmission_texture: create_texture(64, 1, |x, _| {
            [if x < 32 { 255 } else { 0 }, 0, 0, 255]
        }),
        ..Pbr::default()
    });
    for picture in render_on_each_backend(&scene) {
        assert_pixel_near(get_pixel_at(&picture, -0.7, 3.2), [180, 180, 180, 255]);
        assert_pixel_near(get_pixel_at(&picture, 0.7, 3.2), [0, 0, 0, 255]);
    }
}

#[test]
fn an_alpha_cutoff_of_zero_is_opaque() {
    let mut scene = parse_top_down_scene(&format!("ambient = [1, 1, 1]\n{BLACK_LIGHT}{FLOOR}"));
    let material = get_material(&mut scene);
    (material.alpha_mode, material.opacity) = (AlphaMode::Mask(0.0), 0.0);
    material.texture = create_texture(2, 2, |_, _| [255, 0, 0, 0]);
    assert_floor_colors(&render(&scene), |_| Some(DVec3::X));
}
