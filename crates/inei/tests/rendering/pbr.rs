//! Physically based shading and image-based lighting.

use std::sync::Arc;

use inei::{
    Exposure, Options, Scene,
    glam::{DVec3, Vec3},
    scene::{Environment, Panorama, Pbr, ShadingModel, ToneMapping},
};

use crate::support::*;

/// Creates a sphere of radius 4 in a 64×32 environment map whose texels are `radiance(x, y)`.
pub fn create_pbr_sphere_scene(pbr: Pbr, radiance: impl Fn(usize, usize) -> [f32; 3]) -> Scene {
    let mut scene = parse_top_down_scene(&format!(
        "{BLACK_LIGHT}[[object]]\nshape = {{ type = 'sphere', radius = 4 }}"
    ));
    let pixels = (0..64 * 32).map(|index| radiance(index % 64, index / 64)).collect();
    let panorama = Some(Arc::new(Panorama::new(64, pixels)));
    scene.environment = Some(Environment { panorama, ..Environment::default() });
    let material = &mut scene.objects[0].parts[0].material;
    (material.style, material.specular) = (ShadingModel::Pbr(pbr), Pbr::SPECULAR);
    scene
}

#[test]
fn white_furnace_conserves_energy_at_every_roughness() {
    let (mut scene, mut renderer) =
        (create_pbr_sphere_scene(Pbr::default(), |_, _| [0.6; 3]), inei::Renderer::new());
    for roughness in [0.0, 0.1, 0.25, 0.5, 0.75, 1.0] {
        for metallic in [0.0, 0.5, 1.0] {
            scene.objects[0].parts[0].material.style =
                ShadingModel::Pbr(Pbr { metallic, roughness, ..Pbr::default() });
            let picture =
                renderer.render(&scene, &options_with_size(IMAGE_SIZE, IMAGE_SIZE)).unwrap();
            if metallic == 0.5 {
                // A metallic value of 0.5 is nonphysical, and glTF's blend of the two BRDFs loses
                // energy.
                let sphere_pixels = (0..IMAGE_SIZE * IMAGE_SIZE)
                    .map(|i| (i % IMAGE_SIZE, i / IMAGE_SIZE))
                    .filter(|&(x, y)| pixel_to_floor_point(x, y).length() < 3.9);
                assert!(
                    sphere_pixels
                        .map(|(x, y)| picture.pixel(x, y)[0])
                        .all(|level| (100..=154).contains(&level))
                );
            } else {
                assert_floor_colors(&picture, |point| {
                    (point.length() < 3.9).then_some(DVec3::splat(0.6))
                });
            }
        }
    }
}

#[test]
fn mirror_sphere_reflects_panorama_with_correct_orientation() {
    let quadrant_colors = [[0.0, 0.0, 1.0], [0.5; 3], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]];
    let radiance =
        |x: usize, y| if y < 4 { [1.0, 1.0, 0.0] } else { quadrant_colors[(x + 8) / 16 % 4] };
    let picture = render(&create_pbr_sphere_scene(
        Pbr { metallic: 1.0, roughness: 0.0, ..Pbr::default() },
        radiance,
    ));
    // Where the normal is tilted by 45°, the view ray is reflected toward the horizon.
    let offset = 4.0 * std::f64::consts::FRAC_1_SQRT_2;
    assert_pixel_near(get_pixel_at(&picture, 0.0, 0.0), [255, 255, 0, 255]);
    assert_pixel_near(get_pixel_at(&picture, offset, 0.0), [255, 0, 0, 255]);
    assert_pixel_near(get_pixel_at(&picture, -offset, 0.0), [128, 128, 128, 255]);
    assert_pixel_near(get_pixel_at(&picture, 0.0, -offset), [0, 255, 0, 255]);
    assert_pixel_near(get_pixel_at(&picture, 0.0, offset), [0, 0, 255, 255]);
}

#[test]
fn metallic_and_occlusion_textures_are_applied() {
    let pbr = Pbr {
        metallic: 1.0,
        texture: create_texture(1, 1, |_, _| [0, 255, 0, 255]),
        occlusion_texture: create_texture(1, 1, |_, _| [51, 0, 0, 255]),
        occlusion_strength: 0.5,
        ..Pbr::default()
    };
    let mut scene = create_pbr_sphere_scene(pbr, |_, _| [1.0; 3]);
    let material = &mut scene.objects[0].parts[0].material;
    (material.diffuse, material.specular) = (Vec3::X, Vec3::ZERO);
    assert_pixel_near(get_pixel_at(&render(&scene), 0.0, 0.0), [153, 0, 0, 255]);
}

#[test]
fn exposure_precedes_tone_mapping_and_unlit_colors_are_preserved() {
    let mut scene =
        parse_top_down_scene(&format!("ambient = [0.26, 0.26, 0.26]\n{BLACK_LIGHT}{FLOOR}"));
    let overexposed_options =
        Options { exposure: Some(Exposure(4.0)), ..options_with_size(IMAGE_SIZE, IMAGE_SIZE) };
    assert_floor_colors(&render_with_options(&scene, &overexposed_options), |_| Some(DVec3::ONE));
    scene.tone_mapping = Some(ToneMapping::Neutral);
    assert_floor_colors(&render_with_options(&scene, &overexposed_options), |_| {
        Some(DVec3::splat(0.88))
    });
    let material = &mut scene.objects[0].parts[0].material;
    (material.style, material.diffuse) = (ShadingModel::Unlit, Vec3::new(0.9, 0.5, 0.1));
    assert_floor_colors(&render(&scene), |_| Some(DVec3::new(0.9, 0.5, 0.1)));
}
