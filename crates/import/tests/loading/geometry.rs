//! Polygon to mesh conversion: triangulation, normals, precision and draw order.

use std::fmt::Write;

use glam::{DVec3, Vec3};
use inei_import::Loaded;

use crate::support::*;

/// Returns OBJ text for two faces that share an edge on the Y axis, with normals `degrees` apart.
/// The first faces +Z and has three times the area of the second. Each face is preceded by its line
/// in `face_prefixes`.
fn create_dihedral_obj(degrees: f64, scale: f64, face_prefixes: [&str; 2]) -> String {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let (x, z) = (cos * scale, -sin * scale);
    let [first, second] = face_prefixes;
    format!(
        "v 0 0 0\nv 0 {scale} 0\nv {} 0 0\nv {x} 0 {z}\n{first}\nf 1 2 3\n{second}\nf 1 4 2\n",
        -3.0 * scale
    )
}

/// Returns each face's normal at the origin, for a model from [`create_dihedral_obj`].
fn get_shared_vertex_normals(loaded: &Loaded) -> [Vec3; 2] {
    [0, 1].map(|face| collect_triangles(loaded)[face][0].normal)
}

fn load_with_crease_angle(text: &str, degrees: f32) -> Loaded {
    let scene = format!("[[object]]\nmodel = 'a.obj'\ncrease_angle = {degrees}");
    load(&[("a.toml", scene.as_bytes()), ("a.obj", text.as_bytes())])
}

#[test]
fn normals_are_weighted_by_area_at_any_scale() {
    let expected = (3.0 * Vec3::Z + Vec3::new(0.5, 0.0, 0.75f32.sqrt())).normalize();
    for scale in [1e-12, 1e-6, 1.0, 1e10, 1e14] {
        get_shared_vertex_normals(&load_obj(create_dihedral_obj(30.0, scale, ["", ""])))
            .into_iter()
            .for_each(|n| assert_near(n, expected));
    }
}

#[test]
fn edges_sharper_than_the_crease_angle_are_split() {
    let is_smooth = |loaded: Loaded| {
        get_shared_vertex_normals(&loaded)[0] == get_shared_vertex_normals(&loaded)[1]
    };
    assert!(is_smooth(load_obj(create_dihedral_obj(39.0, 1.0, ["", ""]))));
    assert!(!is_smooth(load_obj(create_dihedral_obj(41.0, 1.0, ["", ""]))));
    assert!(is_smooth(load_with_crease_angle(&create_dihedral_obj(170.0, 1.0, ["", ""]), 180.0)));
    assert!(!is_smooth(load_with_crease_angle(&create_dihedral_obj(5.0, 1.0, ["", ""]), 0.0)));
    let [front, side] =
        get_shared_vertex_normals(&load_obj(create_dihedral_obj(90.0, 1.0, ["", ""])));
    assert_near(front, Vec3::Z);
    assert_near(side, Vec3::X);
}

#[test]
fn crease_angle_overrides_smoothing_groups() {
    let cases = [
        (90.0, ["s 1", ""], true),
        (90.0, ["s on", ""], true),
        (10.0, ["s 1", "s 2"], false),
        (10.0, ["s off", ""], false),
        (10.0, ["s 0", ""], false),
    ];
    for (degrees, groups, is_smooth) in cases {
        let text = create_dihedral_obj(degrees, 1.0, groups);
        let [a, b] = get_shared_vertex_normals(&load_obj(&text));
        assert_eq!(a == b, is_smooth, "{groups:?}");
        let [a, b] = get_shared_vertex_normals(&load_with_crease_angle(&text, 40.0));
        assert_eq!(a == b, !is_smooth, "{groups:?}");
    }
}

#[test]
fn cylinder_has_flat_caps_and_smooth_side() {
    let mut text = String::new();
    for step in 0..16 {
        let (y, x) = (f64::from(step) * std::f64::consts::TAU / 16.0).sin_cos();
        let [current, next] = [step, (step + 1) % 16].map(|step| 2 * step + 1);
        writeln!(text, "v {x} {y} 0\nv {x} {y} 1\nf {current} {next} {} {}", next + 1, current + 1)
            .unwrap();
    }
    let cap: String = (1..=16).map(|step| format!(" {}", 2 * step)).collect();
    let loaded = load_obj(format!("{text}f{cap}\n"));
    for (index, triangle) in collect_triangles(&loaded).iter().enumerate() {
        for vertex in triangle {
            assert_near(
                vertex.normal,
                if index < 32 { vertex.position.with_z(0.0) } else { Vec3::Z },
            );
        }
    }
    assert_eq!(get_parts(&loaded)[0].mesh.vertices().len(), 48);
}

#[test]
fn degenerate_and_back_to_back_faces_do_not_corrupt_normals() {
    let loaded = load_obj(format!("{TRIANGLE}v 0.5 0 0\nf 1 1 3\nf 1 4 2\nf 4 4 4\n"));
    collect_triangles(&loaded)[0].iter().for_each(|vertex| assert_near(vertex.normal, Vec3::Z));
    assert!(
        get_parts(&loaded)[0].mesh.vertices().iter().all(|vertex| vertex.normal.is_normalized())
    );

    let doubled = load_with_crease_angle(&format!("{TRIANGLE}f 1 3 2\n"), 180.0);
    assert_eq!(get_shared_vertex_normals(&doubled), [Vec3::Z, Vec3::NEG_Z]);
}

#[test]
fn invalid_normals_are_repaired() {
    let load_with_normal =
        |normal: &str| load_obj(format!("{VERTICES}vn {normal}\nf 1//1 2//1 3//1\n"));
    for normal in ["0 0 0", "nan nan nan", "-1.#IND00 1.#QNAN0 -nan(ind)"] {
        assert_near(collect_triangles(&load_with_normal(normal))[0][0].normal, Vec3::Z);
        assert_eq!(collect_diagnostics(&load_with_normal(normal)), [("broken-normal", 3)]);
    }
    for normal in ["15 0 20", "3e-30 0 4e-30", "3e30 0 4e30"] {
        assert_near(collect_triangles(&load_with_normal(normal))[0][0].normal, [0.6, 0.0, 0.8]);
    }
    let mirrored = load_with_normal("0 0 -1");
    assert_eq!(compute_area_vector(&collect_triangles(&mirrored)[0]), DVec3::NEG_Z / 2.0);
    assert_eq!(collect_diagnostics(&mirrored), [("reversed-face", 1)]);
}

#[test]
fn face_with_invalid_position_is_skipped() {
    let loaded = load_obj(format!("{TRIANGLE}v nan 0 0\nv 1e99 0 0\nf 1 2 4\nf 1 5 3\nf 3 1 2\n"));
    assert_eq!((collect_triangles(&loaded).len(), loaded.report.triangles), (2, 4));
    assert_eq!(loaded.report.bounds.max.to_array(), [1.0, 1.0, 0.0]);
    assert_eq!(collect_diagnostics(&loaded), [("broken-position", 2)]);
}

#[test]
fn concave_polygon_preserves_area_winding_and_uvs() {
    let arch = [(0, 0), (1, 0), (1, 3), (3, 3), (3, 0), (4, 0), (4, 2), (4, 4), (0, 4)];
    for (axis, is_reversed, start) in (0..54).map(|i| (i % 3, i / 3 % 2 == 1, i / 6)) {
        let mut text = String::new();
        for (u, v) in arch {
            let mut position = [u, v, 7];
            position.rotate_right((axis + 1) % 3);
            let [x, y, z] = position;
            writeln!(text, "v {x} {y} {z}\nvt {u} {v}").unwrap();
        }
        let mut corners: Vec<_> = (1..=9).map(|i| format!("{i}/{i}")).collect();
        corners.rotate_left(start);
        if is_reversed {
            corners.reverse();
        }
        let triangles = collect_triangles(&load_obj(format!("{text}f {}\n", corners.join(" "))));
        let expected_normal = DVec3::AXES[axis] * if is_reversed { -1.0 } else { 1.0 };
        let areas: Vec<f64> =
            triangles.iter().map(|t| compute_area_vector(t).dot(expected_normal)).collect();
        assert_eq!((areas.len(), areas.iter().sum()), (7, 10.0));
        assert!(areas.iter().all(|&area| area >= 0.0), "{areas:?}");
        assert!(triangles.as_flattened().iter().all(|v| v.uv.x == v.position[(axis + 1) % 3]));
    }
}

#[test]
fn model_far_from_origin_preserves_precision() {
    let loaded = load_obj(
        "v 0 0 0\nv 4123456.07 312.4 -4012345.31\nv 4123456.08 312.4 -4012345.31\n\
         v 4123456.07 312.42 -4012345.31\nf 2 3 4\n",
    );
    assert!((compute_area_vector(&collect_triangles(&loaded)[0]).z - 1e-4).abs() < 1e-9);
    assert!((loaded.report.bounds.min.x - 4_123_456.07).abs() < 1e-6);
    let first = collect_triangles(&loaded)[0][0].position.as_dvec3();
    assert!(
        (loaded.scene.objects[0].placement.transform_point3(first).z + 4_012_345.31).abs() < 1e-6
    );
}

#[test]
fn draw_order_is_preserved_up_to_material_repeat_limit() {
    let load_opacities = |switch_count: usize| {
        let faces: String =
            (0..switch_count).map(|i| format!("usemtl m{}\nf 1 2 3\n", i % 2)).collect();
        let text = format!("mtllib a.mtl\n{VERTICES}{faces}");
        let loaded =
            load(&[("a.obj", text.as_bytes()), ("a.mtl", b"newmtl m1\nd 0.5\nnewmtl m0\n")]);
        assert_eq!((collect_triangles(&loaded).len(), loaded.report.materials), (switch_count, 2));
        get_parts(&loaded).iter().map(|part| part.material.opacity).collect::<Vec<_>>()
    };
    assert_eq!(load_opacities(3), [1.0, 0.5, 1.0]);
    assert_eq!(load_opacities(5000), [1.0, 0.5]);
}

#[test]
fn mesh_is_independent_of_thread_count() {
    const GRID_SIZE: u32 = 150;
    let mut text = String::new();
    for (x, y) in (0..GRID_SIZE * GRID_SIZE).map(|i| (i % GRID_SIZE, i / GRID_SIZE)) {
        writeln!(text, "v {x} {y} {}", (x * x + 3 * y) % 7 / 4).unwrap();
        if x > 0 && y > 0 {
            writeln!(text, "f -1 -2 -{} -{}", GRID_SIZE + 2, GRID_SIZE + 1).unwrap();
        }
    }
    let [single_threaded, multithreaded] = [1, 4].map(|thread_count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        pool.install(|| get_parts(&load_obj(&text))[0].mesh.clone())
    });
    assert_eq!(single_threaded.triangles().len(), 2 * 149 * 149);
    assert_eq!(single_threaded, multithreaded);
}

#[test]
fn triangles_map_to_source_face_indices() {
    let vertices = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv nan 0 0\n";
    let load_face_indices =
        |faces: &str| collect_face_indices(&load_obj(format!("{vertices}{faces}")));
    assert_eq!(load_face_indices("f 1 2 3 4\nf 1 2\nf 1 2 5\nl 1 2\nf 1 2 3\n"), [0, 0, 3]);
    assert_eq!(load_face_indices("usemtl a\nf 1 2 3\nusemtl b\nf 1 3 4\nf 1 2 3\n"), [0, 1, 2]);
    let sorted = load_face_indices(&"usemtl a\nf 1 2 3\nusemtl b\nf 1 2 3 4\n".repeat(200));
    assert_eq!((&sorted[..2], &sorted[199..203]), (&[0, 2][..], &[398, 1, 1, 3][..]));
    assert!(get_parts(&load_obj(TRIANGLE))[0].mesh.data().faces.is_empty());

    let ply = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\n\
               property float z\nelement face 3\nproperty list uchar int vertex_indices\nend_header\n\
               0 0 0\n1 0 0\n1 1 0\n0 1 0\n2 0 1\n4 0 1 2 3\n3 0 1 2\n";
    assert_eq!(collect_face_indices(&load(&[("a.ply", ply.as_bytes())])), [1, 1, 2]);
}

#[test]
fn normals_are_shared_between_positions_that_are_equal_by_value() {
    for (degrees, crease_angle) in [(30.0, 40.0), (90.0, 40.0), (90.0, 180.0)] {
        let shared = create_dihedral_obj(degrees, 1.0, ["", ""]);
        let duplicated = shared.replace("f 1 4 2", "v -0 0 0\nv 0 1 0\nf 5 4 6");
        let [expected, actual] = [shared, duplicated]
            .map(|text| get_shared_vertex_normals(&load_with_crease_angle(&text, crease_angle)));
        assert_eq!(actual, expected, "{degrees} degrees with crease_angle {crease_angle}");
    }
}

#[test]
fn reversed_copies_are_kept_and_each_side_is_smooth() {
    for (degrees, crease_angle) in [(30.0, 40.0), (30.0, 180.0), (120.0, 180.0)] {
        let front = create_dihedral_obj(degrees, 1.0, ["", ""]);
        let back = front.replace("f 1 2 3", "f 5 7 6").replace("f 1 4 2", "f 5 6 8");
        let [expected, _] =
            get_shared_vertex_normals(&load_with_crease_angle(&front, crease_angle));
        let doubled = collect_triangles(&load_with_crease_angle(&(front + &back), crease_angle));
        assert_eq!(doubled.len(), 4);
        for (triangle, sign) in doubled.iter().zip([1.0, 1.0, -1.0, -1.0]) {
            assert_near(triangle[0].normal, sign * expected);
        }
    }
}
