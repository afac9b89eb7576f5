//! Texture filtering, wrapping and material textures.

use inei::{
    Scene,
    glam::{DVec3, Vec2, Vec3},
    scene::{Camera, ColorSpace, Material, Projection, Texture, Wrap},
};

use crate::support::*;

fn create_floor_scene(configure_material: impl FnOnce(&mut Material)) -> Scene {
    let mut scene = parse_top_down_scene(&format!("{BLACK_LIGHT}{FLOOR}"));
    set_white_ambient(&mut scene);
    configure_material(&mut scene.objects[0].parts[0].material);
    scene
}

/// Creates a gradient texture in which red increases to the right and green increases downward.
fn create_gradient() -> Texture {
    create_image(256, 256, |x, y| [x as u8, y as u8, 0, 255]).into()
}

/// Returns the value of [`create_gradient`] at `coordinate`, from 0 to 1, along either axis.
fn evaluate_gradient(coordinate: f64) -> f64 {
    (coordinate * 256.0 - 0.5).clamp(0.0, 255.0) / 255.0
}

fn create_transformed_gradient(scale: f32, offset: f32, wrap: Wrap) -> Texture {
    let transform = inei::glam::Affine2::from_scale_angle_translation(
        Vec2::splat(scale),
        0.0,
        Vec2::splat(offset),
    );
    Texture { transform, wrap: [wrap; 2], ..create_gradient() }
}

#[test]
fn a_texture_repeats_or_clamps() {
    for wrap in [Wrap::Repeat, Wrap::Clamp] {
        let texture = create_transformed_gradient(2.0, -0.5, wrap);
        assert_floor_colors(
            &render(&create_floor_scene(|material| material.texture = Some(texture))),
            |point| {
                let coordinate = point / 5.0 + 0.5;
                let is_at_seam = [coordinate.x, coordinate.z]
                    .iter()
                    .any(|coordinate| (coordinate - coordinate.round()).abs() < 0.02);
                let coordinate =
                    if wrap == Wrap::Repeat { coordinate.fract_gl() } else { coordinate };
                // A clamped edge samples the last texel of the coarser mip level.
                let is_inside = wrap == Wrap::Repeat
                    || (0.0..1.0).contains(&coordinate.x) && (0.0..1.0).contains(&coordinate.z);
                (is_inside && !is_at_seam).then(|| {
                    DVec3::new(
                        evaluate_gradient(coordinate.x),
                        evaluate_gradient(coordinate.z),
                        0.0,
                    )
                })
            },
        );
    }
    let clamped = create_transformed_gradient(0.5, 1.2, Wrap::Clamp);
    assert_floor_colors(
        &render(&create_floor_scene(|material| material.texture = Some(clamped))),
        |_| Some(DVec3::X),
    );
}

#[test]
fn textures_are_perspective_correct_across_the_near_plane() {
    let mut scene = create_floor_scene(|material| material.texture = Some(create_gradient()));
    let (position, target) = (DVec3::new(1.0, 0.8, 3.0), DVec3::new(0.0, 0.0, 1.5));
    let camera = Camera {
        position,
        target,
        up: DVec3::Y,
        projection: Projection::Perspective { fov: 50.0 },
    };
    scene.camera = Some(camera);
    assert_floor_colors(&render(&scene), |pixel| {
        let slope = 25_f64.to_radians().tan() / 5.0;
        let ray = camera.view_from_world().inverse().transform_vector3(DVec3::new(
            pixel.x * slope,
            -pixel.z * slope,
            -1.0,
        ));
        let hit = position - ray * position.y / ray.y;
        (ray.y < 0.0 && hit.abs().max_element() < 4.0).then(|| {
            DVec3::new(
                evaluate_gradient(hit.x / 10.0 + 0.5),
                evaluate_gradient(hit.z / 10.0 + 0.5),
                0.0,
            )
        })
    });
}

#[test]
fn minification_averages_in_scene_color_space() {
    for (space, expected_gray) in [(ColorSpace::Linear, 187.5), (ColorSpace::Display, 127.5)] {
        let checkerboard =
            create_texture(
                1024,
                600,
                |x, y| if (x + y) % 2 == 0 { [255; 4] } else { [0, 0, 0, 255] },
            );
        let scene = Scene {
            color_space: space,
            ..create_floor_scene(|material| material.texture = checkerboard)
        };
        assert_floor_colors(&render(&scene), |_| Some(DVec3::splat(expected_gray / 255.0)));
    }
}

#[test]
fn transparent_texel_color_does_not_bleed() {
    let stripes =
        create_texture(4, 1, |x, _| if x % 2 == 0 { [255, 0, 0, 255] } else { [0, 255, 0, 0] });
    let scene = Scene {
        background: Vec3::X.extend(1.0),
        ..create_floor_scene(|material| material.texture = stripes)
    };
    assert_floor_colors(&render(&scene), |_| Some(DVec3::X));
}

#[test]
fn opacity_texture_replaces_base_color_alpha() {
    let scene = create_floor_scene(|material| {
        material.texture = create_texture(1, 1, |_, _| [0, 0, 255, 0]);
        material.opacity_texture = create_texture(1, 1, |_, _| [0, 0, 0, 204]);
        material.opacity = 0.5;
    });
    assert_floor_colors(&render(&scene), |_| Some(DVec3::new(0.6, 0.6, 1.0)));
}

#[test]
fn emissive_and_specular_textures_multiply_their_factors() {
    let mut scene = create_floor_scene(|material| {
        (material.diffuse, material.emissive, material.specular) =
            (Vec3::ZERO, Vec3::splat(0.5), Vec3::splat(0.8));
        material.emissive_texture = create_texture(1, 1, |_, _| [255, 102, 0, 255]);
        material.specular_texture = create_texture(1, 1, |_, _| [0, 0, 255, 255]);
    });
    scene.lights[0].color = Vec3::ONE;
    scene.lights[0].specular = None;
    assert_floor_colors(&render(&scene), |_| Some(DVec3::new(0.5, 0.2, 0.8)));
}

#[test]
fn normal_map_axes_follow_u_and_v() {
    let tangent_space_normal = DVec3::new(200.0, 90.0, 220.0) / 127.5 - 1.0;
    // On the floor, U increases along +X, and V along −Z.
    let normal =
        DVec3::new(tangent_space_normal.x, tangent_space_normal.z, -tangent_space_normal.y)
            .normalize();
    let mut scene = parse_top_down_scene(&format!(
        "[[light]]\ntype = 'directional'\ndirection = [-1, -2, 3]\n{FLOOR}"
    ));
    scene.objects[0].parts[0].material.normal_texture =
        create_texture(2, 2, |_, _| [200, 90, 220, 255]);
    assert_floor_colors(&render(&scene), |_| {
        Some(DVec3::splat(normal.dot(DVec3::new(1.0, 2.0, -3.0).normalize())))
    });
}

#[test]
fn per_axis_wrap_modes_and_nearest_filter_are_applied() {
    let mut scene = parse_top_down_scene(&format!("{BLACK_LIGHT}{FLOOR}"));
    set_white_ambient(&mut scene);
    let image = create_image(2, 2, |x, y| [255 * x as u8, 255 * y as u8, 0, 255]);
    let wrap = [Wrap::Mirror, Wrap::Repeat];
    let texture = Texture {
        image,
        wrap,
        nearest_mag_filter: true,
        ..create_transformed_gradient(2.0, 0.0, Wrap::Clamp)
    };
    scene.objects[0].parts[0].material.texture = Some(texture);
    assert_floor_colors(&render(&scene), |point| {
        Some(DVec3::new(
            f64::from(point.x.abs() < 2.5),
            f64::from(point.z.rem_euclid(5.0) > 2.5),
            0.0,
        ))
    });
}

#[test]
fn second_uv_set_and_mesh_tangents_are_used() {
    let light = "[[light]]\ntype = 'directional'\ndirection = [0, 0, -1]\n";
    let mut scene = parse_top_down_scene(&format!("{light}{FLOOR}"));
    let submesh = &mut scene.objects[0].parts[0];
    let (second_uvs, tangents) = (vec![Vec2::new(0.75, 0.5); 4], vec![[0.0, 0.0, 1.0, 1.0]; 4]);
    submesh.mesh = std::sync::Arc::new(
        inei::scene::MeshData { second_uvs, tangents, ..submesh.mesh.data().clone() }.into(),
    );
    let two_texels = create_texture(2, 1, |x, _| [255, 255 * x as u8, 0, 255]).unwrap();
    submesh.material.texture = Some(Texture { uses_second_uvs: true, ..two_texels });
    // The normal has a component of 0.6 along the tangent, which points to the light. The U
    // direction is perpendicular to the light.
    submesh.material.normal_texture = create_texture(1, 1, |_, _| [204, 128, 230, 255]);
    assert_floor_colors(&render(&scene), |_| Some(DVec3::new(0.6, 0.6, 0.0)));
}
