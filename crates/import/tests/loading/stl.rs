//! STL.

use glam::{DVec3, Vec3};

use crate::support::*;

const SQUARE: [[[f32; 3]; 3]; 2] =
    [[[0., 0., 0.], [1., 0., 0.], [1., 1., 0.]], [[-0., 0., 0.], [1., 1., 0.], [0., 1., 0.]]];

/// Encodes [`SQUARE`] as binary STL with zero normals and a declared facet count of `count`.
pub fn create_binary_stl(header: &str, count: u32) -> Vec<u8> {
    let mut bytes = format!("{header:80}").into_bytes();
    bytes.extend(count.to_le_bytes());
    for facet in SQUARE {
        bytes.extend([0; 12]);
        bytes.extend(facet.as_flattened().iter().flat_map(|x| x.to_le_bytes()));
        bytes.extend([0; 2]);
    }
    bytes
}

fn create_ascii_stl(facets: &[[[f32; 3]; 3]]) -> String {
    let format_facet = |vertices: &[[f32; 3]; 3]| {
        let vertices = vertices.map(|[x, y, z]| format!("vertex {x:e} {y} {z}\n")).concat();
        format!("facet normal 0 nan 0\nouter loop\n{vertices}endloop\nendfacet\n")
    };
    format!(
        "solid my vertex part\n{}endsolid my vertex part\n",
        facets.iter().map(format_facet).collect::<String>()
    )
}

#[test]
fn all_encodings_produce_the_same_welded_mesh() {
    let text = create_ascii_stl(&SQUARE);
    for bytes in [
        create_binary_stl("a square", 2),
        create_binary_stl("solid square facet vertex", 2),
        [create_binary_stl("solid square", 2), b"\r\n".to_vec()].concat(),
        text.clone().into_bytes(),
        text.to_uppercase().replace('\n', "\r").into_bytes(),
        text.replace('\n', " ").into_bytes(),
        text.replace("endsolid", "end solid").into_bytes(),
        encode_utf16(&text, u16::to_le_bytes),
        [create_ascii_stl(&SQUARE[..1]), create_ascii_stl(&[]), create_ascii_stl(&SQUARE[1..])]
            .concat()
            .into_bytes(),
    ] {
        let loaded = load(&[("a.stl", &bytes)]);
        assert_eq!(collect_positions(&loaded), SQUARE);
        assert_eq!((loaded.report.vertices, collect_diagnostics(&loaded)), (4, vec![]));
        assert_eq!(collect_triangles(&loaded)[1][2].normal, Vec3::Z);
        assert_eq!(loaded.scene.objects[0].placement.transform_vector3(DVec3::Z), DVec3::Y);
    }
}

#[test]
fn incorrect_facet_count_is_reported() {
    let zero_count = load(&[("a.stl", &create_binary_stl("", 0))]);
    assert_eq!(
        (zero_count.report.triangles, collect_diagnostics(&zero_count)),
        (2, vec![("wrong-count", 1)])
    );
    let low_count = load(&[("a.stl", &create_binary_stl("", 1))]);
    assert_eq!(
        (low_count.report.triangles, collect_diagnostics(&low_count)),
        (1, vec![("extra-data", 50)])
    );
}

#[test]
fn truncation_in_facet_data_is_an_error() {
    let text = create_ascii_stl(&SQUARE);
    for length in 5..text.find("endsolid").unwrap() {
        assert_load_fails("a.stl", &text[..length], &["a.stl"]);
    }
    assert_load_fails("a.stl", &text[..text.rfind("facet normal").unwrap()], &["cut off"]);
    for length in 84..184 {
        assert_load_fails(
            "a.stl",
            &create_binary_stl("solid", 2)[..length],
            &["cut off", "declares 2"],
        );
    }
    assert_load_fails("a.stl", text.replace("outer", "inner"), &["line 3", "\"inner\""]);
    assert_load_fails("a.stl", create_ascii_stl(&[]), &["nothing to draw"]);
}

#[test]
fn large_binary_file_is_welded_across_chunks_in_order() {
    const GRID_SIZE: u32 = 200;
    let cells = (0..GRID_SIZE * GRID_SIZE)
        .map(|cell| Vec3::new((cell % GRID_SIZE) as f32, (cell / GRID_SIZE) as f32, 0.0));
    let translate_square = |cell: Vec3| {
        SQUARE.map(|facet| facet.map(|position| (Vec3::from(position) + cell).to_array()))
    };
    let facets: Vec<_> = cells.flat_map(translate_square).collect();
    let mut bytes = create_binary_stl("", facets.len() as u32)[..84].to_vec();
    for facet in &facets {
        let position_bytes = facet.as_flattened().iter().flat_map(|x| x.to_le_bytes());
        bytes.extend([0; 12].into_iter().chain(position_bytes).chain([0; 2]));
    }
    let loaded = load(&[("a.stl", &bytes)]);
    assert_eq!(loaded.report.vertices, (GRID_SIZE as usize + 1).pow(2));
    assert!(collect_positions(&loaded) == facets);
}

/// The colors of two facets with the attribute `words`, after `blank_count` facets with 0.
fn load_facet_colors(header: &[u8], blank_count: usize, words: [u16; 2]) -> Option<[[f32; 3]; 2]> {
    let mut bytes = create_binary_stl("", 2 + blank_count as u32);
    bytes[..header.len()].copy_from_slice(header);
    let blank_facets = bytes[84..134].repeat(blank_count);
    bytes[132..134].copy_from_slice(&words[0].to_le_bytes());
    bytes[182..].copy_from_slice(&words[1].to_le_bytes());
    let loaded = load(&[("a.stl", &[&bytes[..84], &blank_facets, &bytes[84..]].concat())]);
    let mesh = &get_parts(&loaded)[0].mesh;
    let get_color = |facet: usize| {
        let [red, green, blue, _] =
            mesh.colors()[mesh.triangles()[blank_count + facet][0] as usize];
        [red, green, blue]
    };
    (!mesh.colors().is_empty()).then(|| [0, 1].map(get_color))
}

#[test]
fn facet_colors_follow_the_convention_of_the_header() {
    let [red, green, blue, white] = [Vec3::X, Vec3::Y, Vec3::Z, Vec3::ONE].map(|c| c.to_array());
    let magics: &[u8] = b"COLOR=\0\xff\0\xff";
    for (header, words, expected) in [
        (&b"a square"[..], [0xfc00, 0x801f], [red, blue]),
        (b"VisCAM", [0x83e0, 0], [green, white]),
        (magics, [0x001f, 0x8000], [red, green]),
        (magics, [0x7c00, 0x001f], [blue, red]),
        (magics, [0, 0], [green, green]),
        (b"COLOR=\x7f\x7f\x7f MATERIAL=", [0x801f, 0xfc00], [red, blue]),
    ] {
        for blank_count in [0, 5000] {
            assert_eq!(load_facet_colors(header, blank_count, words), Some(expected), "{words:x?}");
        }
    }
}

#[test]
fn uninitialized_attribute_words_are_not_colors() {
    for words in [[0, 0], [0x2020; 2], [0xcccc; 2], [0xcdcd, 0], [1, 2], [0x9f31, 0x12a4]] {
        for header in [&b"a square"[..], b"COLOR=none"] {
            assert_eq!(load_facet_colors(header, 0, words), None, "{words:x?}");
        }
    }
}
