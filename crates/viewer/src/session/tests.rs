//! Tests of opening files with options, and of persisting those options in saved scenes.

use inei::{
    formats::Memory,
    scene::{ColorSpace, Shading},
};

use super::*;

const TRIANGLE_OBJ: &[u8] = b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
const ANIMATED_GLTF: &[u8] = br#"{
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}],
    "accessors": [{"componentType": 5126, "count": 1, "type": "VEC3"}],
    "nodes": [{"mesh": 0}],
    "animations": [{"name": "walk"}, {"name": "run"}]
}"#;
const ENVIRONMENT_HDR: &[u8] = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n\x80\x80\x80\x80";

/// Builds a PMD file with one triangle and one material, and all other fields zero.
fn build_pmd() -> Vec<u8> {
    let count_bytes = &3_u32.to_le_bytes()[..];
    let (vertices, indices) =
        ([count_bytes, &[0; 3 * 38]].concat(), [count_bytes, &[0, 0, 1, 0, 2, 0]].concat());
    let materials = [&1_u32.to_le_bytes()[..], &[0; 46], count_bytes, &[0; 20]].concat();
    [&b"Pmd"[..], &[0; 280], &vertices, &indices, &materials, &[0; 12]].concat()
}

fn create_source() -> SharedSource {
    let mut source = Memory::default();
    source.insert("/in/still.obj", TRIANGLE_OBJ);
    source.insert("/in/dancer.gltf", ANIMATED_GLTF);
    source.insert("/in/doll.pmd", build_pmd());
    source.insert("/in/both.toml", "object = [{ model = 'still.obj' }, { model = 'dancer.gltf' }]");
    // The same file under its relative path, and under the absolute path that the saved scene
    // resolves to.
    source.insert("sky", ENVIRONMENT_HDR);
    source.insert(std::path::absolute("sky").unwrap(), ENVIRONMENT_HDR);
    Arc::new(source)
}

/// Opens each of `paths` in order, and returns the session once its worker is idle.
fn open_and_wait(paths: &[&str], load_options: LoadOptions, options: Options) -> Session {
    let mut session = Session::new(&egui::Context::default(), load_options, options);
    paths.iter().for_each(|path| session.open(create_source(), path.into()));
    while session.worker.is_busy() {
        session.update();
    }
    session
}

/// Saves the scene to another directory. Returns its text, and the scene that it loads as with
/// default options.
fn save_and_reload(path: &str, load_options: LoadOptions) -> (String, Scene) {
    let session = open_and_wait(&[path], load_options, Options::default());
    assert_eq!(session.get_error_message(), None);
    let camera = session.options.camera(&session.loaded_scene.as_ref().unwrap().scene);
    let (path, default_options) = (Path::new("/out/saved.toml"), LoadOptions::default());
    let text = session.serialize_scene(Path::new("/out"), &camera).unwrap();
    let loaded =
        scene_file::load(&*create_source(), &text, path, &default_options, &Cache::default());
    (text, loaded.unwrap().scene)
}

#[test]
fn saved_scene_preserves_model_color_space() {
    let get_color_space = |path| save_and_reload(path, LoadOptions::default()).1.color_space;
    assert_eq!(get_color_space("/in/doll.pmd"), ColorSpace::Display);
    assert_eq!(get_color_space("/in/still.obj"), ColorSpace::Linear);
}

#[test]
fn saved_scene_preserves_clip_for_animated_models() {
    for path in ["/in/dancer.gltf", "/in/both.toml"] {
        let (_, scene) =
            save_and_reload(path, LoadOptions { clip: Some("run".into()), ..Default::default() });
        assert_eq!(scene.objects.last().unwrap().playing().unwrap().name, "run");
    }
}

#[test]
fn saved_scene_preserves_entry() {
    for path in ["/in/still.obj", "/in/both.toml"] {
        let (text, _) = save_and_reload(
            path,
            LoadOptions { entry: Some("a.obj".into()), ..Default::default() },
        );
        assert!(text.contains("entry = \"a.obj\""), "{text}");
    }
}

#[test]
fn saved_scene_preserves_environment() {
    for (name, is_file) in [("sky", true), (STUDIO, false)] {
        let load_options = LoadOptions { environment: Some(name.into()), ..Default::default() };
        let (text, scene) = save_and_reload("/in/still.obj", load_options);
        assert!(!text.contains("\"/"), "a path is absolute: {text}");
        assert_eq!(scene.environment.unwrap().panorama.is_some(), is_file);
    }
}

#[test]
fn opening_another_file_clears_clip_and_camera_options() {
    let load_options = LoadOptions { clip: Some("run".into()), ..Default::default() };
    let options = Options { camera: Some("front".into()), ..Options::default() };
    assert_eq!(
        open_and_wait(&["/in/dancer.gltf", "/in/still.obj"], load_options, options)
            .get_error_message(),
        None
    );
}

#[test]
fn latest_open_request_wins() {
    let options = Options { shading: Some(Shading::Flat), ..Options::default() };
    let session =
        open_and_wait(&["/in/dancer.gltf", "/in/still.obj"], LoadOptions::default(), options);
    let shown = session.loaded_scene.unwrap();
    assert_eq!(shown.path, Path::new("/in/still.obj"));
    assert_eq!(shown.scene.objects[0].shading, Shading::Flat);
}

#[test]
fn unknown_camera_error_includes_name() {
    let options = Options { camera: Some("side".into()), ..Options::default() };
    let session = open_and_wait(&["/in/still.obj"], LoadOptions::default(), options);
    assert!(session.get_error_message().unwrap().contains("no camera \"side\""));
}
