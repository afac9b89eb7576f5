//! Compares lighting with a double-precision evaluation of its equations.

use inei::{
    glam::DVec3,
    scene::{LightKind, encode_srgb},
};

use crate::support::*;

const LIGHT_POSITION: DVec3 = DVec3::new(1.0, 4.0, -0.5);

/// Returns the unit vector from `point` to [`LIGHT_POSITION`], and the distance.
fn get_light_direction(point: DVec3) -> (DVec3, f64) {
    (LIGHT_POSITION - point).normalize_and_length()
}

fn format_light(keys: &str) -> String {
    format!("[[light]]\nposition = [1, 4, -0.5]\n{keys}\n")
}

#[test]
fn point_light_matches_lambert_with_attenuation() {
    let light =
        format_light("type = 'point'\nattenuation = [0.4, 0.1, 0.02]\ncolor = [1, 0.8, 0.5]");
    assert_floor_colors(&render(&parse_top_down_scene(&(light + FLOOR))), |point| {
        let (direction, d) = get_light_direction(point);
        Some(DVec3::new(1.0, 0.8, 0.5) * direction.y / (0.4 + 0.1 * d + 0.02 * d * d))
    });
}

#[test]
fn spot_light_applies_falloff_between_cone_angles() {
    for falloff in [1.0, 0.7, 3.0] {
        let keys = "type = 'spot'\ndirection = [-0.3, -1, 0.1]\ninner_angle = 30\nouter_angle = 80";
        let light = format_light(&format!("{keys}\nfalloff = {falloff}"));
        assert_floor_colors(&render(&parse_top_down_scene(&(light + FLOOR))), |point| {
            let (direction, _) = get_light_direction(point);
            let cosine = direction.dot(-DVec3::new(-0.3, -1.0, 0.1).normalize());
            let (inner, outer) = (15_f64.to_radians().cos(), 40_f64.to_radians().cos());
            let cone_factor = ((cosine - outer) / (inner - outer)).clamp(0.0, 1.0);
            Some(DVec3::splat(direction.y * cone_factor.powf(falloff)))
        });
    }
}

#[test]
fn equal_cone_angles_produce_hard_edge() {
    let light =
        format_light("type = 'spot'\ndirection = [0, -1, 0]\ninner_angle = 60\nouter_angle = 60");
    assert_floor_colors(&render(&parse_top_down_scene(&(light + FLOOR))), |point| {
        let edge_distance = get_light_direction(point).0.y - 30_f64.to_radians().cos();
        (edge_distance.abs() > 1e-5).then(|| {
            DVec3::splat(if edge_distance > 0.0 { get_light_direction(point).0.y } else { 0.0 })
        })
    });
}

#[test]
fn specular_matches_blinn_phong_and_light_shininess_override() {
    for (highlight, light_shininess, exponent) in
        [("blinn", "", 40.0), ("phong", "", 40.0), ("blinn", "shininess = 7", 7.0)]
    {
        let light = format_light(&format!(
            "type = 'point'\nspecular = [1, 0.5, 0]\nattenuation = [0, 0.2, 0]\n{light_shininess}"
        ));
        let material = format!(
            "diffuse = [0, 0, 0], specular = [0.7, 0.7, 0.7], shininess = 40, highlight = '{highlight}'"
        );
        assert_floor_colors(
            &render(&parse_top_down_scene(&format!("{light}{FLOOR}material = {{ {material} }}"))),
            |point| {
                let (direction, d) = get_light_direction(point);
                // With the view vector along the normal, `r_dot_v` equals `n_dot_l`.
                let cosine = if highlight == "blinn" {
                    (direction + DVec3::Y).normalize().y
                } else {
                    direction.y
                };
                Some(DVec3::new(0.7, 0.35, 0.0) * cosine.powf(exponent) / (0.2 * d))
            },
        );
    }
}

#[test]
fn backlit_surface_has_only_ambient_and_emissive_terms() {
    let light = "[[light]]\ntype = 'directional'\ndirection = [0, 1, 0]\nambient = [0.1, 0, 0]\n";
    let material =
        "material = { diffuse = [0.5, 0.5, 1], specular = [1, 1, 1], emissive = [0, 0.3, 0] }";
    let scene =
        parse_top_down_scene(&format!("ambient = [0.4, 0.4, 0.4]\n{light}{FLOOR}{material}"));
    assert_floor_colors(&render(&scene), |_| Some(DVec3::new(0.3, 0.5, 0.4)));
}

#[test]
fn linear_scene_output_is_srgb_encoded() {
    let mut scene = parse_top_down_scene(&(format_light("type = 'point'") + FLOOR));
    scene.color_space = inei::scene::ColorSpace::Linear;
    assert_floor_colors(&render(&scene), |point| {
        Some(DVec3::splat(encode_srgb(get_light_direction(point).0.y as f32).into()))
    });
}

#[test]
fn many_narrow_spot_lights_all_contribute() {
    let positions: Vec<_> =
        (0..81).map(|i| DVec3::new(f64::from(i % 9 - 4), 3.0, f64::from(i / 9 - 4))).collect();
    let format_spot_light = |p: &DVec3| {
        let cone = "direction = [0, -1, 0]\ninner_angle = 0\nouter_angle = 25";
        format!("[[light]]\ntype = 'spot'\nposition = {p}\n{cone}\n")
    };
    let outer = 12.5_f64.to_radians().cos();
    assert_floor_colors(
        &render(&parse_top_down_scene(
            &(positions.iter().map(format_spot_light).collect::<String>() + FLOOR),
        )),
        |point| {
            let cosines = positions.iter().map(|position| (*position - point).normalize().y);
            Some(DVec3::splat(cosines.map(|c| c * ((c - outer) / (1.0 - outer)).max(0.0)).sum()))
        },
    );
}

#[test]
fn gouraud_interpolates_vertex_lighting() {
    let scene = parse_top_down_scene(&format!(
        "{}{FLOOR}shading = 'gouraud'",
        format_light("type = 'point'")
    ));
    let shade_vertex = |x, z| get_light_direction(DVec3::new(x, 0.0, z)).0.y;
    assert_floor_colors(&render(&scene), |point| {
        let (u, v) = (point.x / 10.0 + 0.5, 0.5 - point.z / 10.0);
        let middle_vertex = if u > v { shade_vertex(5.0, 5.0) } else { shade_vertex(-5.0, -5.0) };
        let value = shade_vertex(-5.0, 5.0) * (1.0 - u.max(v))
            + middle_vertex * (u - v).abs()
            + shade_vertex(5.0, -5.0) * u.min(v);
        Some(DVec3::splat(value))
    });
}

#[test]
fn flat_uses_face_normals_and_phong_uses_vertex_normals() {
    let octahedron = "[[object]]\nshape = { type = 'sphere', radius = 4, segments = [2, 4] }\n";
    let light = "[[light]]\ntype = 'directional'\ndirection = [0, -1, 0]\n";
    let is_inside = |p: DVec3| p.x.abs() + p.z.abs() < 3.8 && p.x.abs().min(p.z.abs()) > 0.1;
    assert_floor_colors(
        &render(&parse_top_down_scene(&format!("{light}{octahedron}shading = 'flat'"))),
        |point| is_inside(point).then_some(DVec3::splat(3_f64.sqrt().recip())),
    );
    assert_floor_colors(&render(&parse_top_down_scene(&format!("{light}{octahedron}"))), |p| {
        is_inside(p).then(|| DVec3::splat(p.with_y(4.0 - p.x.abs() - p.z.abs()).normalize().y))
    });
}

#[test]
fn back_face_is_lit_if_two_sided_and_culled_otherwise() {
    let light = format_light("type = 'point'");
    let front = render(&parse_top_down_scene(&format!("{light}{FLOOR}")));
    let flipped = "rotate = { axis = [1, 0, 0], degrees = 180 }\n";
    let one_sided = "material = { two_sided = false }\n";
    for keys in [flipped.into(), format!("scale = [-1, 1, 1]\n{one_sided}")] {
        assert_eq!(
            compute_diff_fraction(
                &front,
                &render(&parse_top_down_scene(&format!("{light}{FLOOR}{keys}"))),
                1
            ),
            0.0
        );
    }
    let culled =
        parse_top_down_scene(&format!("background = 'red'\n{light}{FLOOR}{flipped}{one_sided}"));
    assert_floor_colors(&render(&culled), |_| Some(DVec3::X));
}

#[test]
fn light_cookie_is_upright_and_circumscribes_cone() {
    let cone = "direction = [0, -1, 0]\ninner_angle = 90\nouter_angle = 90";
    let mut scene = parse_top_down_scene(&format!(
        "[[light]]\ntype = 'spot'\nposition = [0, 4, 0]\n{cone}\n{FLOOR}"
    ));
    let LightKind::Spot { image: cookie, .. } = &mut scene.lights[0].kind else {
        panic!("expected a spot light")
    };
    // Red in the left quarter, and green in the top quarter.
    *cookie = Some(create_image(64, 64, |x, y| {
        [u8::from(x < 16) * 255, u8::from(y < 16) * 255, 255, 255]
    }));
    assert_floor_colors(&render(&scene), |p| {
        let is_away_from_edges =
            p.length() < 3.9 && (p.x + 2.0).abs() > 0.1 && (p.z + 2.0).abs() > 0.1;
        let color = DVec3::new(f64::from(p.x < -2.0), f64::from(p.z < -2.0), 1.0);
        is_away_from_edges.then(|| color * (DVec3::Y * 4.0 - p).normalize().y)
    });
}
