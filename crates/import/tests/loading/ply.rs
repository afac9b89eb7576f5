//! PLY.

use glam::{Vec2, Vec3};
use inei_import::Loaded;
use inei_scene::Primitives;
use proptest::{collection::vec, prelude::*, sample::select};

use crate::support::*;

const XYZ: &str = "property float x\nproperty float y\nproperty float z\n";
const FACES: &str = "property list uchar int vertex_indices\n";

/// Returns an ASCII PLY file with the four vertices of a square, each followed by its `extra`
/// values.
fn create_square_ply(
    vertex_properties: &str,
    extra: [&str; 4],
    extra_header: &str,
    extra_rows: &str,
) -> String {
    let [a, b, c, d] = extra;
    format!(
        "ply\nformat ascii 1.0\nelement vertex 4\n{XYZ}{vertex_properties}{extra_header}end_header\n\
         0 0 0 {a}\n1 0 0 {b}\n1 1 0 {c}\n0 1 0 {d}\n{extra_rows}"
    )
}

fn create_quad_ply() -> String {
    create_square_ply("", [""; 4], &format!("element face 1\n{FACES}"), "4 0 1 2 3\n")
}

fn load_ply(text: &str) -> Loaded {
    load(&[("a.ply", text.as_bytes()), ("a.png", &create_png(RED))])
}

fn format_properties(kind: &str, names: &str) -> String {
    names.split(' ').map(|name| format!("property {kind} {name}\n")).collect()
}

proptest! {
    #![proptest_config(create_seeded_config(64))]

    #[test]
    fn result_is_independent_of_encoding_and_line_endings(
        points in vec(any::<[i8; 3]>(), 3..20),
        format in select(vec!["ascii", "binary_little_endian", "binary_big_endian"]),
        line_end in select(vec!["\n", "\r\n", "\r", " \n"]),
        separator in select(vec![" ", "\t", "   "]),
    ) {
        let faces: Vec<[i32; 3]> = (2..points.len() as i32).map(|i| [i, i - 1, i - 2]).collect();
        let mut text = format!(
            "ply\nformat {format} 1.0\nelement vertex {}\nproperty float x\nproperty double y\n\
             property short z\nelement face {}\n{FACES}end_header\n",
            points.len(),
            faces.len(),
        );
        let mut body = Vec::new();
        let mut write_bytes = |bytes: &[u8]| match format {
            "binary_little_endian" => body.extend(bytes),
            "binary_big_endian" => body.extend(bytes.iter().rev()),
            _ => {}
        };
        for &[x, y, z] in &points {
            write_bytes(&f32::from(x).to_le_bytes());
            write_bytes(&f64::from(y).to_le_bytes());
            write_bytes(&i16::from(z).to_le_bytes());
        }
        for face in &faces {
            write_bytes(&[3]);
            face.iter().for_each(|index| write_bytes(&index.to_le_bytes()));
        }
        if format == "ascii" {
            text.extend(points.iter().map(|[x, y, z]| format!("{x}. {y}e0 {z}\n")));
            text.extend(faces.iter().map(|[a, b, c]| format!("3 {a} {b} {c}\n")));
        }
        let bytes = [text.replace(' ', separator).replace('\n', line_end).into_bytes(), body].concat();
        let expected: Vec<_> = faces.iter().map(|f| f.map(|i| points[i as usize].map(f32::from))).collect();
        prop_assert_eq!(collect_positions(&load(&[("a.ply", &bytes)])), expected);
    }
}

#[test]
fn nonstandard_headers_are_accepted() {
    let expected = collect_positions(&load_ply(&create_quad_ply()));
    assert_eq!(expected[1], [[0., 0., 0.], [1., 1., 0.], [0., 1., 0.]]);
    for text in [
        create_quad_ply().to_uppercase(),
        format!("\u{feff}{}", create_quad_ply()),
        create_quad_ply().replace('\n', "\n\n  "),
        create_quad_ply()
            .replace("element face", "Created by a scanner\nelement nothing 9\nelement face"),
        create_quad_ply().replace("vertex_indices", "vertex_index").trim_end().to_owned(),
    ] {
        assert_eq!(collect_positions(&load_ply(&text)), expected, "{text}");
    }
}

#[test]
fn colors_are_normalized_by_type_and_decoded_from_srgb() {
    for (kind, color) in [
        ("uchar", "255 128 0 0"),
        ("float", "1 .502 0 1"),
        ("ushort", "65535 32896 0 65535"),
        ("float", "255 128 0 255"),
    ] {
        let loaded = load_ply(&create_square_ply(
            &format_properties(kind, "red green blue alpha"),
            [color; 4],
            "",
            "",
        ));
        let mesh = &get_parts(&loaded)[0].mesh;
        assert_near(Vec3::from_slice(&mesh.colors()[3]), [1.0, 0.216, 0.0]);
        assert!(mesh.is_opaque());
        assert_eq!(*mesh.primitives(), Primitives::Points(vec![0, 1, 2, 3]));
    }
}

#[test]
fn per_face_colors_are_loaded() {
    let faces = format!("element face 2\n{FACES}{}", format_properties("uchar", "red green blue"));
    let loaded =
        load_ply(&create_square_ply("", [""; 4], &faces, "3 0 1 2 255 0 0\n3 0 2 3 0 0 255\n"));
    let mesh = &get_parts(&loaded)[0].mesh;
    let colors: Vec<_> =
        mesh.triangles().iter().map(|t| t.map(|i| mesh.colors()[i as usize])).collect();
    assert_eq!(colors, [[[1., 0., 0., 1.]; 3], [[0., 0., 1., 1.]; 3]]);
    assert!(mesh.vertices().iter().all(|vertex| vertex.normal == Vec3::Z));
}

#[test]
fn per_vertex_and_per_face_uvs_are_loaded() {
    let faces = format!("comment TextureFile a.png\nelement face 1\n{FACES}");
    let extra = ["0 3 4 0 0", "0 3 4 .5 0", "0 3 4 .5 .25", "0 3 4 0 .25"];
    let by_vertex = load_ply(&create_square_ply(
        &format_properties("float", "nx ny nz s t"),
        extra,
        &faces,
        "3 0 1 2\n",
    ));
    assert_near(collect_triangles(&by_vertex)[0][2].normal, [0.0, 0.6, 0.8]);
    let faces = format!("{faces}property list uchar float texcoord\n");
    let by_face = load_ply(&create_square_ply("", [""; 4], &faces, "3 0 1 2 6 0 0 .5 0 .5 .25\n"));
    for loaded in [by_vertex, by_face] {
        assert_eq!(
            (collect_triangles(&loaded)[0][2].uv, get_first_texel(&loaded)),
            (Vec2::new(0.5, 0.25), Some(RED))
        );
    }
}

#[test]
fn triangle_strips_and_edges_are_loaded() {
    let strips = "element tristrips 1\nproperty list int int vertex_indices\n";
    let loaded = load_ply(&create_square_ply("", [""; 4], strips, "8 0 1 3 2 -1 0 1 2\n"));
    let areas: Vec<f64> =
        collect_triangles(&loaded).iter().map(|t| compute_area_vector(t).z).collect();
    assert_eq!(areas, [0.5; 3]);
    let edges = format!("element edge 2\n{}", format_properties("int", "vertex1 vertex2"));
    let loaded = load_ply(&create_square_ply("", [""; 4], &edges, "0 1\n2 3\n"));
    assert_eq!(*get_parts(&loaded)[0].mesh.primitives(), Primitives::Lines(vec![[0, 1], [2, 3]]));
}

#[test]
fn invalid_files_report_cause() {
    assert_load_fails(
        "a.ply",
        create_quad_ply().replace("2 3\n", "2 4\n"),
        &["line 14", "4 names no vertex"],
    );
    assert_load_fails(
        "a.ply",
        create_quad_ply().replace("2 3\n", "2"),
        &["cut off", "\"face\" 1 of 1"],
    );
    assert_load_fails(
        "a.ply",
        create_quad_ply().replace("1 0 0", "1 0 0 7"),
        &["line 11", "do not match the header"],
    );
    assert_load_fails(
        "a.ply",
        create_quad_ply().replace("float y", "real y"),
        &["line 5", "real y"],
    );
    assert_load_fails("a.ply", create_quad_ply().replace("float y", "float w"), &["x, y and z"]);
    assert_load_fails("a.ply", &create_quad_ply()[..40], &["cut off", "end_header"]);
    assert_load_fails("a.ply", TRIANGLE, &["no PLY file"]);
    assert_eq!(
        collect_diagnostics(&load_ply(&(create_quad_ply() + "3 0 1 2\n"))),
        [("extra-data", 8)]
    );
}

/// The color at each index of each primitive of the submesh at `part_index`.
fn get_corner_colors(loaded: &Loaded, part_index: usize) -> Vec<Vec3> {
    let mesh = &get_parts(loaded)[part_index].mesh;
    let indices = mesh.primitives().indices().iter();
    indices.map(|&index| Vec3::from_slice(&mesh.colors()[index as usize])).collect()
}

#[test]
fn extra_properties_may_have_any_name() {
    let rgb = format_properties("uchar", "red green blue");
    for name in ["scalar_Density_(r=0.5)", "a.b", "#1", "two words", "Red", "r", "X", "größe"] {
        let extra = format!("property float {name}\n");
        for (header, row) in [(format!("{rgb}{extra}"), "255 0 0 7"), (extra + &rgb, "7 255 0 0")] {
            let loaded = load_ply(&create_square_ply(&header, [row; 4], "", ""));
            assert_eq!(get_corner_colors(&loaded, 0), [Vec3::X; 4], "{name}");
            assert_eq!(loaded.report.bounds.max.x, 1.0, "{name}");
        }
    }
}

#[test]
fn binary_properties_may_be_64_bit_integers() {
    let header = "ply\nformat binary_big_endian 1.0\nelement vertex 1\nproperty uint64 time\n\
                  property int64 x\nproperty uint64 y\nproperty int64 z\nend_header\n";
    let body = [i64::MAX, -3, 4, 5].map(i64::to_be_bytes).concat();
    let loaded = load(&[("a.ply", &[header.as_bytes(), &body].concat())]);
    assert_eq!(loaded.report.bounds.min.to_array(), [-3.0, 4.0, 5.0]);
}

#[test]
fn spherical_harmonics_give_clamped_colors() {
    let loaded = load_ply(&create_square_ply(
        &format_properties("float", "f_dc_0 f_dc_1 f_dc_2"),
        ["9 0 -1"; 4],
        "",
        "",
    ));
    // The sRGB values are 1, 0.5 and 0.218.
    assert_near(get_corner_colors(&loaded, 0)[0], [1.0, 0.214, 0.039]);
}

#[test]
fn face_colors_override_placeholder_vertex_colors() {
    let rgb = format_properties("uchar", "red green blue");
    let faces = format!("element face 2\n{FACES}{rgb}");
    for (vertex_colors, second_face, expected) in [
        (["255 255 255"; 4], "0 0 255", [Vec3::X, Vec3::Z]),
        (["255 255 255"; 4], "255 0 0", [Vec3::X, Vec3::X]),
        (["192 192 192"; 4], "0 0 255", [Vec3::X, Vec3::Z]),
        (["0 255 0", "0 0 0", "0 0 0", "0 0 0"], "0 0 255", [Vec3::Y, Vec3::Y]),
    ] {
        let rows = format!("3 0 1 2 255 0 0\n3 0 2 3 {second_face}\n");
        let colors =
            get_corner_colors(&load_ply(&create_square_ply(&rgb, vertex_colors, &faces, &rows)), 0);
        assert_eq!([colors[0], colors[3]], expected, "{vertex_colors:?}");
    }
}

#[test]
fn edges_have_their_own_colors() {
    let rgb = format_properties("uchar", "red green blue");
    let elements = format!(
        "element face 1\n{FACES}element edge 2\n{}{rgb}",
        format_properties("int", "vertex1 vertex2")
    );
    let loaded = load_ply(&create_square_ply(
        &rgb,
        ["0 255 0"; 4],
        &elements,
        "3 0 1 2\n0 1 255 0 0\n1 2 0 0 255\n",
    ));
    assert_eq!(get_corner_colors(&loaded, 0), [Vec3::Y; 3]);
    assert_eq!(get_corner_colors(&loaded, 1), [Vec3::X, Vec3::X, Vec3::Z, Vec3::Z]);
}

#[test]
fn a_long_header_loads_up_to_the_limit() {
    let pad = |length: usize| {
        create_quad_ply()
            .replace("end_header", &format!("comment {}\nend_header", "x".repeat(length)))
    };
    assert_eq!(
        collect_positions(&load_ply(&pad(2 << 20))),
        collect_positions(&load_ply(&create_quad_ply()))
    );
    let limit = inei_import::limits::PLY_HEADER_BYTES as usize;
    assert_load_fails("a.ply", pad(limit), &["header", "limit of 64 MiB"]);
}
