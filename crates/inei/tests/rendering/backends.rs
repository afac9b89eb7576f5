//! Parity of the GPU and CPU backends. Without a GPU, these tests run on lavapipe.

use std::sync::Arc;

use inei::{
    Backend, Options, Picture, Renderer, Samples, Scene, Show,
    glam::{Affine2, DAffine3, DVec3, Vec2, Vec3, Vec4},
    scene::{
        AlphaMode, ColorSpace, LightKind, Mesh, Outline, Pbr, Primitives, Shading, ShadingModel,
        SphereMode, Texture, Wrap,
    },
};

use crate::{pbr::create_pbr_sphere_scene, support::*, toon::create_toon_sphere_scene};

/// Returns the fraction of pixels that are more than 6 levels outside the range of the other
/// image's 3×3 neighborhood. This tolerates only edges that shift by one pixel.
fn compute_mismatch_fraction(a: &Picture, b: &Picture) -> f64 {
    let (width, height) = (a.size().width(), a.size().height());
    // Premultiply, so that color differences are weighted by alpha.
    let get_premultiplied = |picture: &Picture, x, y| {
        let [r, g, b, a] = picture.pixel(x, y).map(i32::from);
        [r * a / 255, g * a / 255, b * a / 255, a]
    };
    let is_outlier = |image: &Picture, other: &Picture, x: u32, y: u32| {
        (0..4).any(|channel| {
            let neighborhood = (0..9).map(|i| {
                get_premultiplied(
                    other,
                    (x + i % 3).clamp(1, width) - 1,
                    (y + i / 3).clamp(1, height) - 1,
                )[channel]
            });
            let center = get_premultiplied(image, x, y)[channel];
            neighborhood.clone().all(|value| value > center + 6)
                || neighborhood.clone().all(|value| value < center - 6)
        })
    };
    let pixels = (0..width * height).map(|pixel| (pixel % width, pixel / width));
    pixels.filter(|&(x, y)| is_outlier(a, b, x, y) || is_outlier(b, a, x, y)).count() as f64
        / f64::from(width * height)
}

#[track_caller]
pub fn assert_backends_match(
    renderer: &mut Renderer,
    name: &str,
    scene: &Scene,
    options: &Options,
) {
    let [cpu, gpu] = [Backend::Cpu, Backend::Gpu]
        .map(|backend| renderer.render(scene, &Options { backend, ..options.clone() }).unwrap());
    assert!(cpu.pixels().iter().any(|pixel| *pixel != cpu.pixel(0, 0)), "{name} is blank");
    let mismatch_fraction = compute_mismatch_fraction(&cpu, &gpu);
    assert!(mismatch_fraction < 0.002, "{name}: {mismatch_fraction} of the pixels differ");
}

#[test]
fn examples_match_with_scene_and_studio_lighting() {
    let mut renderer = Renderer::new();
    for (name, scene) in load_examples() {
        assert_backends_match(
            &mut renderer,
            &name,
            &scene,
            &Options { time: 0.8, ..options_with_size(400, 250) },
        );
        let studio_scene = Scene { objects: scene.objects[..1].to_vec(), ..Scene::default() };
        assert_backends_match(
            &mut renderer,
            &format!("{name} in the studio"),
            &studio_scene,
            &options_with_size(250, 250),
        );
    }
}

#[test]
fn every_option_matches() {
    let (_, scene) =
        load_examples().into_iter().find(|(name, _)| name.ends_with("transparency.toml")).unwrap();
    let base_options = options_with_size(400, 300);
    let variants = [
        Options { samples: Samples::One, ..base_options.clone() },
        Options { show: Show::Depth, elevation: Some(5.0), ..base_options.clone() },
        Options { show: Show::Normals, ..base_options.clone() },
        Options { shading: Some(Shading::Gouraud), ..base_options.clone() },
        Options { shading: Some(Shading::Flat), ..base_options.clone() },
        Options {
            background: Some("transparent".parse().unwrap()),
            elevation: Some(0.0),
            ..base_options.clone()
        },
        // Wider than one readback tile.
        options_with_size(5000, 60),
    ];
    let mut renderer = Renderer::new();
    for options in variants {
        assert_backends_match(&mut renderer, &format!("{options:?}"), &scene, &options);
    }
    assert_backends_match(
        &mut renderer,
        "display space",
        &Scene { color_space: ColorSpace::Display, ..scene },
        &base_options,
    );
}

#[test]
fn alpha_tested_point_shadows_match_on_every_cube_face() {
    let light = "[[light]]\ntype = 'point'\nposition = [0.2, 0, 0.1]\nshadow = true\n";
    let spheres = [1, 9]
        .map(|radius| format!("[[object]]\nshape = {{ type = 'sphere', radius = {radius} }}\n"))
        .concat();
    let mut scene =
        parse_scene(&format!("[camera]\nposition = [3, 4, 5]\nfov = 120\n{light}{spheres}"));
    scene.objects[0].parts[0].material.texture =
        create_texture(128, 128, |x, y| [255, 128, 0, u8::from((x / 8 + y / 16) % 2 == 0) * 255]);
    assert_backends_match(
        &mut Renderer::new(),
        "light inside an alpha-tested sphere",
        &scene,
        &options_with_size(300, 300),
    );
}

#[test]
fn intersecting_coplanar_and_deep_transparency_match() {
    let format_plane = |index: u32, keys: String| {
        let material = format!("diffuse = 'hsl({} 90% 50%)', opacity = 0.45", index * 67);
        format!(
            "[[object]]\nshape = {{ type = 'plane', size = {}, segments = 5 }}\nmaterial = {{ {material} }}\n{keys}\n",
            9.0 - f64::from(index) / 3.0
        )
    };
    let intersecting = (0..5).map(|index| {
        format_plane(
            index,
            format!("rotate = {{ axis = [{index}, 0, 2], degrees = {} }}", index * 13 + 5),
        )
    });
    let coplanar = (0..4)
        .map(|index| format_plane(index, "rotate = { axis = [1, 0, 2], degrees = 25 }".into()));
    let deep = (0..2 * inei::gpu::LAYERS as u32).map(|index| {
        format_plane(index, format!("translate = [0, {}, 0]", f64::from(index * 7 % 16) / 4.0))
    });
    let opaque = coplanar.clone().collect::<String>().replace("0.45", "1");
    let mut renderer = Renderer::new();
    for (name, objects) in [
        ("crossing", intersecting.collect()),
        ("coplanar", coplanar.collect()),
        ("deep", deep.collect()),
        ("opaque", opaque),
    ] {
        let mut scene = parse_top_down_scene(&format!("{BLACK_LIGHT}{objects}"));
        set_white_ambient(&mut scene);
        assert_backends_match(
            &mut renderer,
            name,
            &scene,
            &options_with_size(IMAGE_SIZE, IMAGE_SIZE),
        );
    }
}

#[test]
fn lights_and_cookies_beyond_uniform_buffer_limit_match() {
    let format_spot_light = |index: u32| {
        let position =
            DVec3::new(f64::from(index % 15) * 0.6 - 4.2, 2.0, f64::from(index / 15) * 0.6 - 4.2);
        format!(
            "[[light]]\ntype = 'spot'\nposition = {position}\ndirection = [0, -1, 0]\nouter_angle = 25\nfalloff = 0.5\ncolor = 'hsl({index} 90% 50%)'\n"
        )
    };
    let mut scene =
        parse_top_down_scene(&((0..225).map(format_spot_light).collect::<String>() + FLOOR));
    for (index, light) in (0..).zip(&mut scene.lights).step_by(9) {
        let LightKind::Spot { image: cookie, .. } = &mut light.kind else {
            panic!("expected a spot light")
        };
        *cookie = Some(create_image(20 + index, 30, |x, y| {
            [u8::from(x > 12) * 255, u8::from(y > 12) * 255, 255, 255]
        }));
    }
    assert_backends_match(&mut Renderer::new(), "225 spots", &scene, &options_with_size(300, 300));
}

#[test]
fn all_textures_mirrored_single_sided_meshes_and_lines_match() {
    let torus = "[[object]]\nshape = { type = 'torus', radius = 3, tube = 1.2 }\nscale = [-1, 1.5, 1]\nmaterial = { two_sided = false, highlight = 'phong', shininess = 9 }\n";
    let mut scene = parse_top_down_scene(&format!(
        "[[light]]\ntype = 'point'\nposition = [2, 6, 1]\n{torus}{torus}translate = [0, 0.1, 0]"
    ));
    let material = &mut scene.objects[0].parts[0].material;
    (material.specular, material.emissive) = (Vec3::ONE, Vec3::splat(0.4));
    material.texture = create_texture(31, 17, |x, y| [x as u8 * 8, y as u8 * 15, 99, 0]);
    material.opacity_texture = create_texture(8, 1, |x, _| [0, 0, 0, 255 - x as u8 * 30]);
    material.emissive_texture = create_texture(4, 4, |x, _| [0, 0, x as u8 * 80, 255]);
    material.specular_texture = create_texture(4, 4, |_, y| [y as u8 * 80, 200, 0, 255]);
    material.normal_texture =
        create_texture(16, 4, |x, y| [90 + x as u8 % 2 * 70, 90 + y as u8 % 2 * 70, 230, 255]);
    let mesh = &mut scene.objects[1].parts[0].mesh;
    *mesh = Arc::new(Mesh::new(
        mesh.vertices().to_vec(),
        Vec::new(),
        Primitives::Lines(vec![[0, 20], [20, 45]]),
    ));
    assert_backends_match(&mut Renderer::new(), "maps", &scene, &options_with_size(300, 300));
}

#[test]
fn pbr_and_toon_materials_match() {
    let mut renderer = Renderer::new();
    let create_gradient = |uses_second_uvs| {
        let gradient = create_texture(16, 16, |x, y| {
            [90 + 10 * x as u8, 70 + 11 * y as u8, 255, 255 - 15 * x as u8]
        })
        .unwrap();
        let transform = Affine2::from_scale_angle_translation(Vec2::splat(3.0), 0.4, Vec2::ZERO);
        Some(Texture { transform, wrap: [Wrap::Mirror, Wrap::Repeat], uses_second_uvs, ..gradient })
    };
    let pbr = Pbr {
        metallic: 0.7,
        roughness: 0.8,
        texture: create_gradient(false),
        occlusion_texture: create_gradient(true),
        ..Pbr::default()
    };
    let mut metal = create_pbr_sphere_scene(pbr, |x, y| [x as f32 / 32.0, y as f32 / 16.0, 0.4]);
    let mut toon = create_toon_sphere_scene();
    metal.lights = toon.lights.clone();
    let submesh = &mut metal.objects[0].parts[0];
    let mut data = submesh.mesh.data().clone();
    data.second_uvs = data.vertices.iter().map(|vertex| vertex.position.truncate() / 9.0).collect();
    data.tangents = data
        .vertices
        .iter()
        .map(|v| Vec3::ONE.cross(v.normal).normalize().extend(-1.0).into())
        .collect();
    submesh.mesh = Arc::new(data.into());
    (submesh.material.texture, submesh.material.normal_texture) =
        (create_gradient(true), create_gradient(false));
    submesh.material.alpha_mode = AlphaMode::Mask(0.3);

    let material = &mut toon.objects[0].parts[0].material;
    let ShadingModel::Toon(toon_params) = &mut material.style else { unreachable!() };
    toon_params.sphere = Some((create_gradient(false).unwrap().image, SphereMode::Multiply));
    material.outline = Some(Outline { color: Vec4::W, width: 6.0 });

    for (name, mut scene) in [("metal", metal), ("toon", toon)] {
        assert_backends_match(&mut renderer, name, &scene, &options_with_size(400, 400));
        scene.objects[0].placement = DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0));
        let studio_scene = Scene { objects: scene.objects, ..Scene::default() };
        assert_backends_match(
            &mut renderer,
            &format!("{name}, mirrored, in the studio"),
            &studio_scene,
            &options_with_size(400, 400),
        );
    }
}
