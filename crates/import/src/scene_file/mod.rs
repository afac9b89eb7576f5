//! The TOML scene file.

mod assets;
mod confinement;
mod document;
mod lights;
mod objects;
mod tables;

use std::path::Path;

use inei_scene::{LightKind, Scene, infer_up_axis};

pub use tables::{
    CameraTable, ClipName, LightTable, LightType, MaterialTable, ObjectTable, RotateTable, Scale,
    SceneFile, SegmentCount, ShapeTable, ShapeType,
};

use self::{assets::Assets, confinement::Confinement, document::Document};
use crate::{
    Cache, Error, LoadOptions, Loaded, Source, clip, environment,
    geometry::check_element_count,
    report::ReportBuilder,
    source::{get_parent_directory, resolve_path},
};

impl SceneFile {
    /// Parses `text`, validating keys and types. `path` is used in error messages.
    pub fn parse(text: &str, path: &Path) -> Result<Self, Error> {
        Document::parse(text, path).map(|(_, file)| file)
    }
}

/// Whether `path` has the scene file extension, `.toml`.
pub fn is_scene_file(path: &Path) -> bool {
    crate::source::get_lowercase_extension(path) == "toml"
}

/// Returns serde's name for an enum variant, such as `flat` for `Shading::Flat`.
///
/// # Panics
///
/// If `variant` serializes with fields.
pub fn to_serialized_name(variant: impl serde::Serialize) -> String {
    std::fmt::from_fn(|formatter| variant.serialize(formatter)).to_string()
}

/// Reads and decodes the text of the scene file at `path`.
pub fn read(source: &dyn Source, path: &Path) -> Result<String, Error> {
    let bytes = source.open(path).and_then(|file| file.into_bytes(crate::limits::SCENE_FILE_BYTES));
    Ok(crate::text::decode(&bytes.map_err(|error| Error::from_io(path, &error))?).0.into_owned())
}

/// Builds the scene that `text` describes, resolving paths as if it were the file at `path`.
///
/// Assets in `cache` are not reloaded, so an editor can call this on every change.
pub fn load(
    source: &dyn Source,
    text: &str,
    path: &Path,
    options: &LoadOptions,
    cache: &Cache,
) -> Result<Loaded, Error> {
    let (document, file) = Document::parse(text, path)?;
    let root = document.root();
    let color_space = file.color_space;
    let default = Scene::default();
    let mut scene = Scene {
        objects: Vec::new(),
        lights: (file.light.iter().enumerate())
            .map(|(index, table)| {
                lights::build_light(table, root.get_key("light").get_item(index), color_space)
            })
            .collect::<Result<_, _>>()?,
        camera: file
            .camera
            .as_ref()
            .map(|table| lights::build_camera(table, root.get_key("camera")))
            .transpose()?,
        background: file.background.map_or(default.background, |color| color.rgba(color_space)),
        ambient: file.ambient.map_or(default.ambient, |color| color.rgb(color_space)),
        exposure: file.exposure.unwrap_or(default.exposure),
        tone_mapping: file.tone_mapping,
        ground: file.ground,
        color_space,
        ..default
    };
    root.require("exposure", scene.exposure > 0.0, "above 0")?;
    if file.object.is_empty() {
        let help = "Add an [[object]] table with a `model` or a `shape`.";
        return Err(Error::new(path, "there is nothing to draw: the scene has no objects", help));
    }
    for (index, table) in file.object.iter().enumerate() {
        objects::validate_object(table, root.get_key("object").get_item(index))?;
    }
    let shapes = file.object.iter().filter_map(|table| table.shape.as_ref());
    let triangle_count: u64 = shapes.map(objects::estimate_max_triangle_count).sum();
    check_element_count(
        path,
        "triangles in shapes",
        triangle_count.try_into().unwrap_or(usize::MAX),
    )?;

    let confinement = Confinement::new(source, path, options.root.as_deref());
    for (index, table) in file.object.iter().enumerate() {
        if let Some(name) = &table.model {
            confinement
                .check_path(name, root.get_key("object").get_item(index).get_key("model"))?;
        }
    }

    let mut report = ReportBuilder::default();
    if let Some(name) = file.environment.as_deref().filter(|&name| name != crate::STUDIO) {
        if options.environment.is_none() {
            confinement.check_path(name, root.get_key("environment"))?;
        } else if !source.is_remote() && confinement.allows(name) {
            // The overridden file is not read, but no output may overwrite it.
            report.files.extend(source.locate(&resolve_path(get_parent_directory(path), name)));
        }
    }
    report.files.extend(source.locate(path));
    let environment = match (&options.environment, &file.environment) {
        (Some(name), _) => Some(environment::load(source, name, cache, &mut report)),
        (_, Some(name)) => {
            Some(assets::load_environment(name, root, path, source, cache, &mut report))
        }
        _ => None,
    };
    // The environment's error is deferred, so that a remote source receives all requests in one
    // round trip.
    let assets = Assets::load(&file, root, path, source, options, cache, &mut report)?;
    scene.environment = environment.transpose()?;
    if let Some(requested_clip) = options.clip.as_ref().filter(|_| report.clip_names.is_empty()) {
        return Err(clip::create_no_clips_error(path, requested_clip));
    }
    for (light, table) in scene.lights.iter_mut().zip(&file.light) {
        if let LightKind::Spot { image, .. } = &mut light.kind {
            *image = assets.get_image(table.image.as_ref()).cloned();
        }
    }
    for (table, model) in file.object.iter().zip(&assets.models) {
        let texture = assets.get_image(table.material.as_ref().and_then(|m| m.texture.as_ref()));
        let clip_index = objects::select_clip(table, model, options.clip.as_deref())?;
        scene.objects.push(objects::build_object(
            table,
            model.clone(),
            clip_index,
            texture,
            color_space,
        ));
    }
    scene.up = infer_up_axis(scene.camera.as_slice());
    let objects = scene.objects.iter();
    let bounds = objects.map(|object| object.tight_bounds(object.transform_at(0.0))).collect();
    Ok(Loaded { scene, report: report.build(path, bounds, options.strict)? })
}
