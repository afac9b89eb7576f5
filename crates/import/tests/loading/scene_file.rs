//! The TOML scene file.

use std::sync::Arc;

use glam::{DVec3, Vec3, Vec4};
use inei_import::{Cache, LoadOptions, Loaded, scene_file};
use inei_scene::{ColorSpace, Cone, LightKind, Projection, Shading, SpecularModel};

use crate::support::*;

const SPHERE: &str = "[[object]]\nshape = { type = 'sphere' }\n";
const SPOT: &str = "[[light]]\ntype = 'spot'\nposition = [0, 5, 0]\ndirection = [0, -1, 0]\n";

#[track_caller]
fn load_scene(text: &str) -> Loaded {
    load(&[
        ("scenes/a.toml", text.as_bytes()),
        ("models/a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()),
        ("models/paint.mtl", b"newmtl paint\nKd 0.5 0.25 0.5\nNs 7\nmap_Kd -s 3 2 -clamp on a.png"),
        ("models/a.png", &create_png(RED)),
    ])
}

#[test]
fn omitted_keys_use_defaults() {
    let scene = load_scene(&format!("[camera]\nposition = [0, 0, 5]\n{SPOT}{SPHERE}")).scene;
    assert_eq!(
        (scene.background, scene.ambient, scene.color_space),
        (Vec4::ONE, Vec3::ZERO, ColorSpace::Linear)
    );
    let camera = scene.camera.unwrap();
    assert_eq!(
        (camera.target, camera.up, camera.projection),
        (DVec3::ZERO, DVec3::Y, Projection::Perspective { fov: 30.0 })
    );
    let light = &scene.lights[0];
    assert_eq!(
        (light.color, light.specular, light.shadow, light.shadow_size),
        (Vec3::ONE, None, false, 2048)
    );
    let object = &scene.objects[0];
    assert_eq!((object.shading, object.casts_shadow), (Shading::Phong, true));
    assert_eq!(object.parts[0].mesh.triangles().len(), 2 * 64 * 64);
}

#[test]
fn every_key_is_applied_to_the_scene() {
    let Loaded { scene, .. } = load_scene(&format!(
        "background = 'transparent'\nambient = [0.1, 0.2, 0.3]\ncolor_space = 'display'\n\
         [camera]\nposition = [1, 2, 3]\ntarget = [0, 1, 0]\nup = [0, 0, 1]\northographic = 4\n\
         {SPOT}color = '#ff0000'\nspecular = [0, 1, 0]\nambient = [0, 0, 1]\nshininess = 9\n\
         attenuation = [1, 2, 3]\ninner_angle = 10\nouter_angle = 20\nfalloff = 2\n\
         image = '../models/a.png'\nshadow = true\nshadow_strength = 0.5\nshadow_size = 64\n\
         [[object]]\nshape = {{ type = 'torus', radius = 3, tube = 1, segments = [4, 8], rainbow = true }}\n\
         shading = 'gouraud'\ncasts_shadow = false\nspin = {{ axis = [0, 1, 0], period = 4 }}\n\
         orbit = {{ u = [1, 0, 0], v = [0, 3, 0], period = 4 }}\n\
         [object.material]\ndiffuse = [1, 0, 0]\nspecular = [0, 1, 0]\nemissive = [0, 0, 1]\n\
         shininess = 3\nhighlight = 'phong'\nopacity = 0.5\ntwo_sided = false\ntexture = '../models/a.png'"
    ));
    assert_eq!((scene.background.w, scene.ambient.y), (0.0, 0.2));
    let camera = scene.camera.unwrap();
    assert_eq!((camera.position.z, camera.target, camera.up), (3.0, DVec3::Y, DVec3::Z));
    assert_eq!(camera.projection, Projection::Orthographic { height: 4.0 });

    let light = &scene.lights[0];
    assert_eq!((light.color, light.specular, light.ambient), (Vec3::X, Some(Vec3::Y), Vec3::Z));
    assert_eq!((light.shininess, light.attenuation.z), (Some(9.0), 3.0));
    assert_eq!((light.shadow, light.shadow_strength, light.shadow_size), (true, 0.5, 64));
    let LightKind::Spot { cone, image: Some(image), .. } = &light.kind else { panic!("{light:?}") };
    assert_eq!(*cone, Cone { inner_angle: 10.0, outer_angle: 20.0, falloff: 2.0 });

    let object = &scene.objects[0];
    assert_eq!((object.shading, object.casts_shadow), (Shading::Gouraud, false));
    assert_near(object.transform_at(1.0).transform_point3(DVec3::X).as_vec3(), [0.0, 3.0, -1.0]);
    let (mesh, material) = (&object.parts[0].mesh, &object.parts[0].material);
    assert_eq!((mesh.triangles().len(), mesh.colors().len(), mesh.bounds().max.x), (64, 45, 4.0));
    assert_eq!(
        (material.diffuse, material.specular, material.emissive),
        (Vec3::X, Vec3::Y, Vec3::Z)
    );
    assert_eq!((material.shininess, material.opacity, material.two_sided), (3.0, 0.5, false));
    assert_eq!(material.highlight, SpecularModel::Phong);
    assert!(Arc::ptr_eq(image, &material.texture.as_ref().unwrap().image));
}

#[test]
fn transforms_apply_in_order_up_fit_scale_rotate_translate() {
    let loaded = load_scene(
        "[[object]]\nmodel = '..\\models\\a.obj'\nup = 'z'\nfit = 4\nscale = [-2, 1, 1]\n\
         rotate = { axis = [0, 0, 5], degrees = 90 }\ntranslate = [10, 0, 0]",
    );
    // (1, 0, 0) is fitted to (2, 0, 2), scaled to (−4, 0, 2) and rotated to (0, −4, 2).
    let transformed = loaded.scene.objects[0].transform_at(0.0).transform_point3(DVec3::X);
    assert_near(transformed.as_vec3(), [10.0, -4.0, 2.0]);
    assert_near(loaded.report.bounds.min.as_vec3(), [10.0, -4.0, -2.0]);
}

#[test]
fn objects_share_meshes_and_override_only_specified_material_keys() {
    let loaded = load_scene(
        "color_space = 'display'\n[[object]]\nmodel = '../models/a.obj'\n\
         [[object]]\nmodel = '../models/./a.obj'\nmaterial = { shininess = 99 }",
    );
    let [first, second] = [0, 1].map(|index| &loaded.scene.objects[index].parts[0]);
    assert!(Arc::ptr_eq(&first.mesh, &second.mesh));
    assert_eq!((first.material.shininess, second.material.shininess), (7.0, 99.0));
    assert_eq!(second.material.diffuse, Vec3::new(0.5, 0.25, 0.5));
    let report = &loaded.report;
    assert_eq!(
        (report.triangles, report.vertices, report.materials, report.textures),
        (2, 6, 1, 1)
    );
}

#[test]
fn cache_reuses_model_until_cleared() {
    let files = create_memory_source(&[("a.obj", TRIANGLE.as_bytes())]);
    let load_mesh = |cache: &Cache, keys: &str| {
        let text = format!("[[object]]\nmodel = 'a.obj'\n{keys}");
        let loaded =
            scene_file::load(&files, &text, "a.toml".as_ref(), &LoadOptions::default(), cache);
        get_parts(&loaded.unwrap())[0].mesh.clone()
    };
    let mut cache = Cache::default();
    let first = load_mesh(&cache, "");
    assert!(Arc::ptr_eq(&first, &load_mesh(&cache, "scale = 2")));
    assert!(!Arc::ptr_eq(&first, &load_mesh(&cache, "crease_angle = 10")));
    cache.clear();
    assert!(!Arc::ptr_eq(&first, &load_mesh(&cache, "")));
}

#[test]
fn omitted_cone_angle_adapts_to_specified_angle() {
    for (key, expected) in [
        ("inner_angle = 60", (60.0, 90.0)),
        ("outer_angle = 15", (10.0, 15.0)),
        ("outer_angle = 80", (30.0, 80.0)),
        ("inner_angle = 170", (170.0, 179.0)),
    ] {
        let scene = load_scene(&format!("{SPHERE}{SPOT}{key}")).scene;
        let LightKind::Spot { cone, .. } = scene.lights[0].kind else {
            panic!("expected a spot light")
        };
        assert_eq!((cone.inner_angle.round(), cone.outer_angle.round()), expected);
    }
}

#[test]
fn missing_image_is_a_warning() {
    let loaded = load_scene(&format!("{SPOT}image = 'a.png'\n{SPHERE}material.texture = 'b.png'"));
    assert_eq!(collect_diagnostics(&loaded), [("missing-texture", 2)]);
    assert!(loaded.report.files.contains(&"scenes/b.png".into()));
}

#[test]
fn errors_report_line_number_and_source_line() {
    let camera = "[camera]\nposition = [0, 0, 5]\n";
    let directional_light = "[[light]]\ntype = 'directional'\n";
    let object = "[[object]]\n";
    for (table, line, expected_message) in [
        ("", "backgruond = 'red'", "Did you mean `background`?"),
        ("", "background = 'redd'", "not a CSS colour"),
        ("", "ambient = [1, 1]", "three numbers"),
        ("", "[light]", "double brackets"),
        ("", "[camera]", "`position` is missing"),
        ("", "[[object]]", "neither a `model` nor a `shape`"),
        ("", "ambient = red", "quote"),
        ("[[light]]\n", "type = 'spott'", "Did you mean `spot`?"),
        ("[camera]\n", "position = [0, 0, 0]", "away from `target`"),
        (camera, "fov = 180", "below 180"),
        (camera, "fov = '45'", "expected a number"),
        (camera, "up = [0, 0, 0]", "a direction"),
        (camera, "target = [1, 2]", "three numbers"),
        (camera, "target = [1, 2, 3, 4]", "three numbers"),
        (camera, "target = [1, nan, 3]", "not finite"),
        (camera, "orthographic = -1", "above 0"),
        (directional_light, "position = [1, 1, 1]", "a directional light has no `position`"),
        (directional_light, "direction = [0, 0, 0]", "a direction"),
        (SPOT, "colour = 'red'", "Did you mean `color`?"),
        (SPOT, "outer_angle = 180", "below 180"),
        (&format!("{SPOT}outer_angle = 20\n"), "inner_angle = 30", "up to `outer_angle`"),
        (SPOT, "attenuation = [0, 0, 0]", "not all 0"),
        (SPOT, "attenuation = [1, -1, 0]", "none below 0"),
        (SPOT, "falloff = inf", "not finite"),
        (SPOT, "shadow_size = 8", "16 to 16384"),
        (SPOT, "shadow_strength = 2", "0 to 1"),
        (object, "model = 'gone.obj'", "no file"),
        (object, "shape = { type = 'plane', radius = 1 }", "a plane has no `radius`"),
        (object, "shape = { type = 'torus', tube = 0 }", "above 0"),
        (object, "shape = { type = 'sphere', segments = 99999 }", "3 to 2048"),
        (object, "shape = { type = 'sphere', segments = [8, 8, 8] }", "[rows, columns]"),
        (SPHERE, "scale = [1, 0, 1]", "other than 0"),
        (SPHERE, "fit = 0", "above 0"),
        (SPHERE, "crease_angle = 30", "a shape has no"),
        (SPHERE, "rotate = { axis = [0, 0, 0], degrees = 9 }", "a direction"),
        (SPHERE, "spin = { axis = [0, 1, 0], period = 0 }", "other than 0"),
        (SPHERE, "material = { opacity = 1.5 }", "0 to 1"),
        (SPHERE, "material = { shinyness = 1 }", "Did you mean `shininess`?"),
    ] {
        let location = format!("a.toml, line {}:", table.lines().count() + 2);
        assert_load_fails(
            "a.toml",
            format!("# A scene.\n{table}{line}\n{SPHERE}"),
            &[&location, line, expected_message],
        );
    }
    assert_load_fails("a.toml", "", &["nothing to draw"]);
}

#[test]
fn a_replaced_texture_keeps_the_uv_transform_and_wrap_mode() {
    let loaded =
        load_scene("[[object]]\nmodel = '../models/a.obj'\nmaterial.texture = '../models/a.png'");
    let texture = get_first_material(&loaded).texture.as_ref().unwrap();
    assert_eq!(texture.transform.matrix2.diagonal().to_array(), [3.0, 2.0]);
    assert_eq!(texture.wrap, [inei_scene::Wrap::Clamp; 2]);
}
