//! Fixtures, and helpers for inspecting a loaded scene.

use std::io::{Cursor, Write};

use glam::{DVec3, Vec3};
use image::{DynamicImage, ImageFormat, RgbImage};
use inei_import::{Cache, Diagnostic, Error, LoadOptions, Loaded, Memory, load_from};
use inei_scene::{Material, Submesh, Vertex};

pub use crate::seeded::create_seeded_config;

pub const VERTICES: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";
pub const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
/// A triangle with UVs, in the material `paint` of `paint.mtl`.
pub const TRIANGLE_WITH_MATERIAL: &str = "mtllib paint.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\n\
                           usemtl paint\nf 1/1 2/2 3/3\n";
pub const RED: [u8; 3] = [255, 0, 0];

pub type Files<'a> = [(&'a str, &'a [u8])];

pub fn create_memory_source(files: &Files) -> Memory {
    let mut memory = Memory::default();
    files.iter().for_each(|(path, bytes)| memory.insert(path, *bytes));
    memory
}

/// Loads the first of `files`.
pub fn load_with_options(files: &Files, options: &LoadOptions) -> Result<Loaded, Error> {
    load_from(&create_memory_source(files), files[0].0.as_ref(), options, &Cache::default())
}

#[track_caller]
pub fn load(files: &Files) -> Loaded {
    load_with_options(files, &LoadOptions::default()).unwrap()
}

#[track_caller]
pub fn load_obj(text: impl AsRef<[u8]>) -> Loaded {
    load(&[("a.obj", text.as_ref())])
}

/// Asserts that loading fails with a message that contains each of `expected_substrings`.
#[track_caller]
pub fn assert_load_fails(name: &str, bytes: impl AsRef<[u8]>, expected_substrings: &[&str]) {
    assert_error_contains(
        load_with_options(&[(name, bytes.as_ref())], &LoadOptions::default()),
        expected_substrings,
    );
}

#[track_caller]
pub fn assert_error_contains(result: Result<Loaded, Error>, expected_substrings: &[&str]) {
    let message = result.map(|loaded| loaded.report).unwrap_err().to_string();
    for substring in expected_substrings {
        assert!(message.contains(substring), "expected {substring:?} in: {message}");
    }
}

/// Loads [`TRIANGLE_WITH_MATERIAL`], with `statements` as its material definition, alongside
/// `extra_files`.
#[track_caller]
pub fn load_with_material(statements: &str, extra_files: &Files) -> Loaded {
    let library = format!("newmtl paint\n{statements}");
    load(
        &[
            &[("m/a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()), ("m/paint.mtl", library.as_bytes())],
            extra_files,
        ]
        .concat(),
    )
}

pub fn get_parts(loaded: &Loaded) -> &[Submesh] {
    &loaded.scene.objects[0].parts
}

pub fn get_first_material(loaded: &Loaded) -> &Material {
    &get_parts(loaded)[0].material
}

/// The top left pixel of the first material's texture.
pub fn get_first_texel(loaded: &Loaded) -> Option<[u8; 3]> {
    let [r, g, b, _] = get_first_material(loaded).texture.as_ref()?.image.pixel(0, 0);
    Some([r, g, b])
}

pub fn collect_triangles(loaded: &Loaded) -> Vec<[Vertex; 3]> {
    let meshes = get_parts(loaded).iter().map(|part| &part.mesh);
    meshes
        .flat_map(|mesh| mesh.triangles().iter().map(|t| t.map(|i| mesh.vertices()[i as usize])))
        .collect()
}

pub fn collect_positions(loaded: &Loaded) -> Vec<[[f32; 3]; 3]> {
    collect_triangles(loaded).iter().map(|t| t.map(|vertex| vertex.position.to_array())).collect()
}

/// Returns the source face index of each triangle.
pub fn collect_face_indices(loaded: &Loaded) -> Vec<u32> {
    let get_face_indices = |part: &Submesh| {
        let triangles = 0..part.mesh.triangles().len() as u32;
        Vec::from_iter(triangles.map(|triangle| part.first_face + part.mesh.face(triangle)))
    };
    get_parts(loaded).iter().flat_map(get_face_indices).collect()
}

/// Returns the triangle's normal, scaled by its area.
pub fn compute_area_vector(triangle: &[Vertex; 3]) -> DVec3 {
    let [a, b, c] = triangle.map(|vertex| vertex.position.as_dvec3());
    (b - a).cross(c - a) / 2.0
}

/// The kind and count of each repair, then of each warning.
pub fn collect_diagnostics(loaded: &Loaded) -> Vec<(&'static str, usize)> {
    let diagnostics = loaded.report.repairs.iter().chain(&loaded.report.warnings);
    diagnostics.map(|Diagnostic { kind, count, .. }| (*kind, *count)).collect()
}

#[track_caller]
pub fn assert_near(actual: Vec3, expected: impl Into<Vec3>) {
    let expected = expected.into();
    assert!(actual.abs_diff_eq(expected, 1e-3), "{actual} is not {expected}");
}

pub fn encode_image(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn create_png(color: [u8; 3]) -> Vec<u8> {
    encode_image(RgbImage::from_pixel(2, 2, color.into()), ImageFormat::Png)
}

pub fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

pub fn create_zip(files: &Files) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Replaces every occurrence of `old` in `bytes` with `new`, which must have the same length.
pub fn replace_bytes(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    let offsets: Vec<usize> = memchr::memmem::find_iter(bytes, old).collect();
    assert!(!offsets.is_empty());
    offsets.into_iter().for_each(|offset| bytes[offset..offset + old.len()].copy_from_slice(new));
}
