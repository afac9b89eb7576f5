//! Alpha tests and equal depths on the GPU backend.

use std::sync::Arc;

use inei::{
    Backend, Options, Picture, Renderer, Samples, Scene, Show,
    glam::{DVec3, Vec3},
    scene::{AlphaMode, Mesh, Primitives, Projection, Shading},
};

use crate::{backends::assert_backends_match, support::*};

fn render_on_gpu(renderer: &mut Renderer, scene: &Scene, options: &Options) -> Picture {
    renderer.render(scene, &Options { backend: Backend::Gpu, ..options.clone() }).unwrap()
}

/// Twelve planes of different colors that cross each other.
fn create_crossing_planes() -> Scene {
    let planes = (0..12).map(|index| {
        format!(
            "[[object]]\nshape = {{ type = 'plane', size = 9, segments = 3 }}\nmaterial = {{ diffuse = 'hsl({} 90% 50%)' }}\nrotate = {{ axis = [{}, 0, 3], degrees = {} }}\n",
            index * 67,
            index - 6,
            index * 29 + 5
        )
    });
    let mut scene = parse_top_down_scene(&(BLACK_LIGHT.to_owned() + &planes.collect::<String>()));
    set_white_ambient(&mut scene);
    scene
}

/// Depth peeling orders whole pixels, so it cannot antialias intersections.
#[test]
fn masked_surfaces_that_pass_the_alpha_test_equal_opaque_ones() {
    let opaque = create_crossing_planes();
    let mut masked = opaque.clone();
    for object in &mut masked.objects {
        let material = &mut object.parts[0].material;
        material.opacity_texture = create_texture(2, 1, |x, _| [0, 0, 0, 200 + x as u8]);
        material.alpha_mode = AlphaMode::Mask(0.5);
    }
    let mut renderer = Renderer::new();
    for show in [Show::Color, Show::Normals] {
        let options = Options { show, ..options_with_size(IMAGE_SIZE, IMAGE_SIZE) };
        let [expected, actual] =
            [&opaque, &masked].map(|scene| render_on_gpu(&mut renderer, scene, &options));
        assert_eq!(compute_diff_fraction(&expected, &actual, 1), 0.0, "{show:?}");
    }
}

#[test]
fn masked_surfaces_match_the_cpu_back_end() {
    let mut scene = create_crossing_planes();
    for (index, object) in scene.objects.iter_mut().enumerate() {
        let material = &mut object.parts[0].material;
        material.texture = create_texture(64, 64, |x, y| {
            [255, 255, 255, u8::from((x / 8 + y / 8) % 3 == 0) * 255]
        });
        material.alpha_mode = if index == 5 { AlphaMode::Blend } else { AlphaMode::Mask(0.3) };
        material.opacity = if index % 5 == 0 { 0.4 } else { 1.0 };
    }
    let default = options_with_size(400, 400);
    let mut renderer = Renderer::new();
    for options in [
        Options { samples: Samples::One, ..default.clone() },
        Options { shading: Some(Shading::Gouraud), ..default.clone() },
        Options { show: Show::Depth, ..default.clone() },
        Options { show: Show::Normals, ..default.clone() },
        default,
    ] {
        assert_backends_match(&mut renderer, &format!("{options:?}"), &scene, &options);
    }
}

#[derive(Clone, Copy, Debug)]
struct Surface {
    is_front_facing: bool,
    alpha_mode: AlphaMode,
}

impl Surface {
    fn get_alpha(self) -> f64 {
        if self.alpha_mode == AlphaMode::Blend { 0.5 } else { 1.0 }
    }
}

fn reverse_triangles(mesh: &Mesh) -> Vec<[u32; 3]> {
    mesh.triangles().iter().map(|&[a, b, c]| [c, b, a]).collect()
}

/// A red and then a blue surface in one tilted plane, with different triangulations.
fn create_coplanar_scene(surfaces: [Surface; 2], blue_scale: &str) -> Scene {
    let objects = [("red", 3, "1"), ("blue", 7, blue_scale)].map(|(color, segments, scale)| {
        format!(
            "[[object]]\nshape = {{ type = 'plane', size = 18, segments = {segments} }}\nmaterial = {{ diffuse = '{color}' }}\nscale = {scale}\nrotate = {{ axis = [1, 0, 2], degrees = 31 }}\n"
        )
    });
    let mut scene = parse_top_down_scene(&(BLACK_LIGHT.to_owned() + &objects.concat()));
    set_white_ambient(&mut scene);
    for (object, surface) in scene.objects.iter_mut().zip(surfaces) {
        let part = &mut object.parts[0];
        part.material.alpha_mode = surface.alpha_mode;
        part.material.opacity = surface.get_alpha() as f32;
        if let AlphaMode::Mask(_) = surface.alpha_mode {
            part.material.opacity_texture = create_texture(2, 1, |x, _| [0, 0, 0, 200 + x as u8]);
        }
        if !surface.is_front_facing {
            let triangles = Primitives::Triangles(reverse_triangles(&part.mesh));
            part.mesh = Arc::new(Mesh::new(part.mesh.vertices().to_vec(), Vec::new(), triangles));
        }
    }
    scene
}

#[test]
fn at_equal_depth_a_front_face_is_on_top_and_otherwise_the_later_draw() {
    let surfaces = [AlphaMode::Opaque, AlphaMode::Mask(0.5), AlphaMode::Blend].map(|alpha_mode| {
        [true, false].map(|is_front_facing| Surface { is_front_facing, alpha_mode })
    });
    let surfaces = surfaces.as_flattened();
    let mut renderer = Renderer::new();
    for (&red, &blue) in
        surfaces.iter().flat_map(|red| surfaces.iter().map(move |blue| (red, blue)))
    {
        let mut layers = [(red, DVec3::X), (blue, DVec3::Z)];
        layers.sort_by_key(|(surface, _)| surface.is_front_facing);
        let expected = (layers.iter())
            .fold(DVec3::ONE, |below, (surface, color)| below.lerp(*color, surface.get_alpha()));
        for (scale, projection, shading) in [
            ("1", Projection::Orthographic { height: 10.0 }, Shading::Phong),
            ("[-1, 1, 1]", Projection::Perspective { fov: 20.0 }, Shading::Phong),
            ("[-1, 1, 1]", Projection::Perspective { fov: 20.0 }, Shading::Gouraud),
        ] {
            println!("red={red:?}, blue={blue:?}, scale={scale}, {shading:?}");
            let mut scene = create_coplanar_scene([red, blue], scale);
            scene.camera.as_mut().unwrap().projection = projection;
            let options =
                Options { shading: Some(shading), ..options_with_size(IMAGE_SIZE, IMAGE_SIZE) };
            assert_floor_colors(&render_on_gpu(&mut renderer, &scene, &options), |_| {
                Some(expected)
            });
        }
    }
}

#[test]
fn reversed_twins_within_a_curved_mesh_show_their_front_faces() {
    let (red, blue) = (Vec3::X.extend(1.0).to_array(), Vec3::Z.extend(1.0).to_array());
    let mut renderer = Renderer::new();
    for (opacity, scale) in [(1.0, 1), (1.0, -1), (0.5, 1), (0.5, -1)] {
        let mut scene = parse_top_down_scene(&format!(
            "{BLACK_LIGHT}[[object]]\nshape = {{ type = 'sphere', radius = 4.8 }}\nscale = [{scale}, 1, 1]\nmaterial = {{ opacity = {opacity} }}"
        ));
        set_white_ambient(&mut scene);
        // The outside is red, and the inside blue.
        let mesh = &mut scene.objects[0].parts[0].mesh;
        let vertex_count = mesh.vertices().len();
        let twins = reverse_triangles(mesh)
            .into_iter()
            .map(|twin| twin.map(|index| index + vertex_count as u32));
        let triangles = mesh.triangles().iter().zip(twins).flat_map(|(&face, twin)| [face, twin]);
        *mesh = Arc::new(Mesh::new(
            mesh.vertices().repeat(2),
            [vec![red; vertex_count], vec![blue; vertex_count]].concat(),
            Primitives::Triangles(triangles.collect()),
        ));
        let back_to_front = [DVec3::X, DVec3::Z, DVec3::Z, DVec3::X];
        let expected =
            back_to_front.iter().fold(DVec3::ONE, |below, &color| below.lerp(color, opacity));
        let picture =
            render_on_gpu(&mut renderer, &scene, &options_with_size(IMAGE_SIZE, IMAGE_SIZE));
        assert_floor_colors(&picture, |point| (point.length() < 4.0).then_some(expected));
    }
}
