//! The shared fuzz harness: loads the input alongside valid files, and renders the scene if it
//! loads.

use std::{io::Cursor, num::NonZeroUsize, sync::LazyLock};

use image::{ImageFormat, RgbaImage};
use inei::{
    LoadOptions, Options, Renderer, Scene, Size,
    formats::{Cache, Memory, load_from},
    glam::DVec3,
    scene::{Light, LightKind},
};

/// A scene file can request millions of triangles in a few bytes, which would only slow down
/// fuzzing.
const MAX_RENDERED_TRIANGLES: usize = 50_000;

static TEXTURE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    inei::set_threads(NonZeroUsize::new(1));
    let image =
        RgbaImage::from_fn(5, 3, |x, y| [60 * x as u8, 120 * y as u8, 200, 63 * x as u8].into());
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, ImageFormat::Png).expect("a PNG fits in memory");
    bytes.into_inner()
});

/// Stores `bytes` as the file `name`, then loads and renders the file `input_path`.
pub fn load_and_draw(name: &str, bytes: &[u8], input_path: &str) {
    let mut files = Memory::default();
    files.insert("a.obj", *include_bytes!("../seeds/obj/painted.obj"));
    files.insert("a.mtl", *include_bytes!("../seeds/mtl/maps.mtl"));
    files.insert("a.png", TEXTURE.clone());
    files.insert(name, bytes);
    let mut loaded =
        match load_from(&files, input_path.as_ref(), &LoadOptions::default(), &Cache::default()) {
            Ok(loaded) => loaded,
            Err(error) => return assert_printable(&error.to_string()),
        };
    assert_printable(&loaded.report.to_string());
    if loaded.report.triangles > MAX_RENDERED_TRIANGLES {
        return;
    }
    for part in loaded.scene.objects.iter().flat_map(|object| &object.parts) {
        let needs_normals = !part.mesh.triangles().is_empty() && !part.mesh.data().faceted;
        for vertex in part.mesh.vertices() {
            assert!(vertex.position.is_finite() && vertex.uv.is_finite(), "{vertex:?}");
            assert!(vertex.normal.is_normalized() || !needs_normals, "{vertex:?}");
        }
    }
    reduce_lighting_cost(&mut loaded.scene, bytes.len());
    let options = Options { size: Size::new(32, 32).expect("a valid size"), ..Options::default() };
    if let Err(error) = Renderer::new().render(&loaded.scene, &options) {
        assert_printable(&error.to_string());
    }
}

/// The studio's shadow maps take 100 times as long as everything else, so only 1 in 32 inputs uses
/// them.
fn reduce_lighting_cost(scene: &mut Scene, input_length: usize) {
    if scene.lights.is_empty() && !input_length.is_multiple_of(32) {
        let directional_light = LightKind::Directional { direction: DVec3::new(-1.0, -2.0, -3.0) };
        scene.lights.push(Light { shadow: true, ..Light::new(directional_light) });
    }
    scene.lights.iter_mut().for_each(|light| light.shadow_size = light.shadow_size.min(32));
}

fn assert_printable(message: &str) {
    assert!(!message.chars().any(|c| c.is_control() && c != '\n'), "{message:?}");
}
