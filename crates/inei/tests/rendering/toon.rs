//! Toon ramps, sphere maps and outlines.

use inei::{
    Layer, Renderer, Scene,
    glam::{DVec3, Vec3, Vec4},
    scene::{Outline, ShadingModel, SphereMode, Toon},
};

use crate::support::*;

/// Creates a sphere of radius 4, lit from +X, with a ramp that is white in its upper half and dark
/// red in its lower half.
pub fn create_toon_sphere_scene() -> Scene {
    let light = "[[light]]\ntype = 'directional'\ndirection = [-1, 0, 0]\nshadow = true\n";
    let mut scene = parse_top_down_scene(&format!(
        "{light}[[object]]\nshape = {{ type = 'sphere', radius = 4 }}"
    ));
    let ramp = create_image(1, 32, |_, y| if y < 16 { [255; 4] } else { [128, 0, 0, 255] });
    let material = &mut scene.objects[0].parts[0].material;
    material.style = ShadingModel::Toon(Toon { ramp: Some(ramp), sphere: None });
    material.diffuse = Vec3::splat(0.8);
    scene
}

#[test]
fn ramp_applies_to_unlit_side_and_cast_shadows() {
    let mut scene = create_toon_sphere_scene();
    let (lit, shaded) = (DVec3::splat(0.8), DVec3::X * 0.4);
    let is_on_sphere = |point: DVec3| point.length() < 3.8 && point.x.abs() > 0.5;
    assert_floor_colors(&render(&scene), |p| {
        is_on_sphere(p).then_some(if p.x > 0.0 { lit } else { shaded })
    });

    let mut occluder = scene.objects[0].clone();
    occluder.position.x = 20.0;
    scene.objects.push(occluder);
    assert_floor_colors(&render(&scene), |p| (p.length() < 3.8 && p.x > 2.0).then_some(shaded));
    scene.objects[0].parts[0].material.receives_shadow = false;
    assert_floor_colors(&render(&scene), |p| (is_on_sphere(p) && p.x > 0.0).then_some(lit));
}

#[test]
fn sphere_map_is_sampled_by_view_space_normal() {
    let mut scene = create_toon_sphere_scene();
    let sphere_map = create_image(64, 64, |x, y| {
        [if x < 32 { 0 } else { 51 }, if y < 32 { 51 } else { 0 }, 0, 255]
    });
    for (mode, top_right, bottom_left) in [
        (SphereMode::Add, [255, 255, 204, 255], [204, 204, 204, 255]),
        (SphereMode::Multiply, [41, 41, 0, 255], [0, 0, 0, 255]),
    ] {
        scene.objects[0].parts[0].material.style =
            ShadingModel::Toon(Toon { ramp: None, sphere: Some((sphere_map.clone(), mode)) });
        let picture = render(&scene);
        assert_pixel_near(get_pixel_at(&picture, 2.0, -2.0), top_right);
        assert_pixel_near(get_pixel_at(&picture, -2.0, 2.0), bottom_left);
    }
}

#[test]
fn outline_has_screen_space_width_and_is_excluded_from_aovs() {
    let mut scene = create_toon_sphere_scene();
    scene.objects[0].parts[0].material.outline =
        Some(Outline { color: Vec4::new(0.0, 0.0, 1.0, 1.0), width: 18.0 });
    // The outline is 18/720 of the view height of 10 units.
    let is_in_outline = |point: DVec3| (4.05..4.18).contains(&point.length());
    let picture = render(&scene);
    assert_floor_colors(&picture, |p| is_in_outline(p).then_some(DVec3::Z));
    assert_floor_colors(&picture, |p| (p.length() > 4.32).then_some(DVec3::ONE));

    let layers = [Layer::Color, Layer::Mask];
    let frames = Renderer::new()
        .render_views(
            &scene,
            &[scene.camera.unwrap()],
            &options_with_size(IMAGE_SIZE, IMAGE_SIZE),
            &layers,
        )
        .unwrap();
    assert!((0..).zip(frames.mask).all(|(i, is_covered)| !is_covered
        || pixel_to_floor_point(i % IMAGE_SIZE, i / IMAGE_SIZE).length() < 4.0));
}
