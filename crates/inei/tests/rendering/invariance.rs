//! Invariance of the output under scale, translation, thread count, SIMD level and renderer reuse.

use std::num::NonZeroUsize;

use inei::{
    Renderer, Scene, SimdLevel,
    glam::{DAffine3, DVec3},
    scene::{LightKind, Model, Projection, Shape},
};

use crate::support::*;

/// Returns each example twice: as authored, and with the studio lights and camera.
fn load_test_scenes() -> impl Iterator<Item = (String, Scene)> {
    load_examples().into_iter().flat_map(|(name, scene)| {
        let studio_scene = Scene { objects: scene.objects.clone(), ..Scene::default() };
        [(format!("{name} in the studio"), studio_scene), (name, scene)]
    })
}

/// Returns `scene` uniformly scaled by `scale` and translated by `offset`.
fn transform_scene(scene: &Scene, scale: f64, offset: DVec3) -> Scene {
    let mut scene = scene.clone();
    let transform_point = |point: &mut DVec3| *point = *point * scale + offset;
    for object in &mut scene.objects {
        object.placement = DAffine3::from_scale(DVec3::splat(scale)) * object.placement;
        transform_point(&mut object.position);
        object
            .orbit
            .iter_mut()
            .for_each(|orbit| (orbit.u, orbit.v) = (orbit.u * scale, orbit.v * scale));
    }
    for light in &mut scene.lights {
        light.attenuation /= DVec3::new(1.0, scale, scale * scale);
        if let LightKind::Point { position } | LightKind::Spot { position, .. } = &mut light.kind {
            transform_point(position);
        }
    }
    if let Some(camera) = &mut scene.camera {
        transform_point(&mut camera.position);
        transform_point(&mut camera.target);
        if let Projection::Orthographic { height } = &mut camera.projection {
            *height *= scale;
        }
    }
    scene
}

#[test]
fn output_is_invariant_under_scale_and_translation() {
    for (name, scene) in load_test_scenes() {
        let expected = render(&scene);
        for (scale, offset) in [(1e-4, 0.0), (1e4, 0.0), (1.0, 4e6)] {
            let diff_fraction = compute_diff_fraction(
                &expected,
                &render(&transform_scene(&scene, scale, DVec3::splat(offset))),
                2,
            );
            assert!(diff_fraction < 0.0005, "{name} times {scale} plus {offset}: {diff_fraction}");
        }
    }
}

#[test]
fn output_is_identical_for_any_thread_count() {
    for (name, scene) in load_test_scenes() {
        let pictures = [1, 2, 7].map(|thread_count| {
            inei::set_threads(NonZeroUsize::new(thread_count));
            render_with_options(&scene, &options_with_size(500, 330))
        });
        assert!(pictures[0] == pictures[1] && pictures[0] == pictures[2], "{name}");
    }
}

#[test]
fn output_matches_on_every_simd_level() {
    for (name, scene) in load_test_scenes() {
        let expected = render(&scene);
        for level in SimdLevel::available() {
            let picture = Renderer::with_simd_level(level)
                .render(&scene, &options_with_size(IMAGE_SIZE, IMAGE_SIZE))
                .unwrap();
            let diff_fraction = compute_diff_fraction(&expected, &picture, 1);
            assert!(diff_fraction < 0.0005, "{name} on {level:?}: {diff_fraction}");
        }
    }
}

#[test]
fn reused_renderer_matches_new_renderer() {
    let mut renderer = Renderer::new();
    let mut picture = inei::Picture::new(options_with_size(IMAGE_SIZE, IMAGE_SIZE).size);
    for (name, scene) in load_test_scenes() {
        renderer
            .render_into(&scene, &options_with_size(IMAGE_SIZE, IMAGE_SIZE), &mut picture)
            .unwrap();
        assert!(picture == render(&scene), "{name}");
    }
}

#[test]
fn infinite_light_does_not_affect_emissive_only_object() {
    let sphere = "[[object]]\nshape = { type = 'sphere', radius = 1 }\ntranslate = [0, 2, 0]\n";
    let emissive_material = "material = { diffuse = [0, 0, 0], emissive = [0, 1, 0] }";
    let mut scene =
        parse_top_down_scene(&format!("{BLACK_LIGHT}{sphere}{FLOOR}{emissive_material}"));
    scene.lights[0].color = inei::glam::Vec3::INFINITY;
    let picture = render(&scene);
    assert_floor_colors(&picture, |point| (point.length() > 1.1).then_some(DVec3::Y));
}

#[test]
fn model_at_f32_range_limits_is_visible_or_blank() {
    for (size, is_visible) in [(1e-44, false), (1e-39, false), (1e-30, true), (1e30, true)] {
        let model = Model::from(Shape::Sphere { radius: size }.mesh(None, false));
        let picture = render(&Scene { objects: vec![model.into()], ..Scene::default() });
        assert_eq!(picture.pixel(IMAGE_SIZE / 2, IMAGE_SIZE / 2) != [255; 4], is_visible, "{size}");
    }
}
