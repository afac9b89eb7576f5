//! Loads the models and images that a scene file references, in parallel and deduplicated.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{Hash, Hasher},
    path::{Path, PathBuf},
    sync::Arc,
};

use foldhash::HashMap;
use inei_scene::{ColorSpace, Environment, Image, Model};
use rayon::prelude::*;

use super::{SceneFile, ShapeTable, confinement::Confinement, document::SpannedValue, objects};
use crate::{
    Cache, LoadOptions, Source,
    diagnostics::DiagnosticKind,
    environment,
    error::Result,
    images::ImageUsage,
    model,
    report::ReportBuilder,
    request::{LoadedModel, ModelRequest},
    source::{get_parent_directory, normalize_path, resolve_path},
};

pub(super) struct Assets {
    /// One model per object.
    pub models: Vec<Model>,
    /// Keyed by the path as written in the scene file.
    images: BTreeMap<PathBuf, Arc<Image>>,
}

/// The source of an object's geometry.
#[derive(Clone, PartialEq)]
enum ModelSource {
    File(ModelRequest),
    Shape(ShapeTable),
}

// Shape dimensions are validated to be positive, so equal values have equal bits.
impl Eq for ModelSource {}

impl Hash for ModelSource {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::File(request) => request.hash(state),
            Self::Shape(ShapeTable { radius, tube, size, segments, .. }) => {
                ([radius, tube, size].map(|length| length.map(f64::to_bits)), segments).hash(state);
            }
        }
    }
}

impl Assets {
    pub fn load(
        file: &SceneFile,
        root: SpannedValue,
        path: &Path,
        source: &dyn Source,
        options: &LoadOptions,
        cache: &Cache,
        report: &mut ReportBuilder,
    ) -> Result<Self> {
        let directory = get_parent_directory(path);
        let (model_sources, source_indices) =
            collect_model_sources(file, root, directory, source, options)?;
        let confinement = Confinement::new(source, path, options.root.as_deref());
        let images = find_images(file, directory, source, &confinement, report);
        // An image that has not been fetched yet must not be cached as unreadable.
        let images = if source.is_waiting() { Vec::new() } else { images };
        let load_model = |model_source: &ModelSource| match model_source {
            ModelSource::File(request) => model::get_or_load(source, request, cache),
            ModelSource::Shape(table) => {
                Ok(Arc::new(create_loaded_model(objects::build_shape(table), file.color_space)))
            }
        };
        let requests: Vec<_> =
            images.iter().map(|(_, path)| (path.clone(), ImageUsage::Unmodified)).collect();
        let (loaded, results): (Vec<_>, _) = rayon::join(
            || model_sources.par_iter().with_max_len(1).map(load_model).collect(),
            || cache.images.load_all(source, &requests),
        );

        let loaded = loaded.into_iter().collect::<Result<Vec<_>>>()?;
        loaded.iter().for_each(|model| report.merge_shared(&model.report));
        let mut assets = Self { models: Vec::new(), images: BTreeMap::new() };
        for (table, source_index) in file.object.iter().zip(source_indices) {
            let LoadedModel { model, report: model_report, .. } = &*loaded[source_index];
            report.triangle_count += model_report.triangle_count;
            report.vertex_count += model_report.vertex_count;
            report.material_count +=
                usize::from(model_report.material_count == 0 && table.material.is_some());
            let up = options.up.filter(|_| table.model.is_some()).unwrap_or(model.up);
            assets.models.push(Model { up, ..model.clone() });
        }
        for ((name, path), result) in images.into_iter().zip(results?) {
            assets
                .images
                .extend(report.record_image_result(&path, result)?.map(|image| (name, image)));
        }
        Ok(assets)
    }

    pub fn get_image(&self, name: Option<&PathBuf>) -> Option<&Arc<Image>> {
        self.images.get(name?)
    }
}

/// Loads the environment `name` that the scene file at `scene_path` sets.
pub(super) fn load_environment(
    name: &Path,
    root: SpannedValue,
    scene_path: &Path,
    source: &dyn Source,
    cache: &Cache,
    report: &mut ReportBuilder,
) -> Result<Environment> {
    if name == Path::new(environment::STUDIO) {
        return environment::load(source, name, cache, report);
    }
    let path = resolve_path(get_parent_directory(scene_path), name);
    environment::load_if_exists(source, &path, cache, report)?.ok_or_else(|| {
        let cause = format!("there is no file {}", path.display());
        root.get_key("environment").create_error(cause, environment::HELP_NOT_FOUND)
    })
}

/// Returns the distinct model sources, and each object's index into them.
fn collect_model_sources(
    file: &SceneFile,
    root: SpannedValue,
    directory: &Path,
    source: &dyn Source,
    options: &LoadOptions,
) -> Result<(Vec<ModelSource>, Vec<usize>)> {
    let mut model_sources = Vec::new();
    let mut source_indices = Vec::new();
    let mut indices_by_source = HashMap::default();
    for (index, table) in file.object.iter().enumerate() {
        let model_source = if let Some(shape) = table.shape {
            ModelSource::Shape(shape)
        } else {
            let path = resolve_path(directory, table.model.as_deref().unwrap_or(Path::new("")));
            if source.locate(&path).is_none() {
                let spanned_value = root.get_key("object").get_item(index).get_key("model");
                let help = "Check the path: it is relative to the scene file's directory.";
                return Err(spanned_value
                    .create_error(format!("there is no file {}", path.display()), help));
            }
            ModelSource::File(ModelRequest {
                skip_invisible_textures: false,
                // A symlink to a model keeps its own name and directory, as on the command line.
                path: source
                    .locate_folder(get_parent_directory(&path))
                    .join(path.file_name().unwrap_or_default()),
                root: options.root.clone(),
                entry: table.entry.clone().or_else(|| options.entry.clone()),
                color_space: Some(file.color_space),
                crease_angle: table.crease_angle.map(f32::to_bits),
            })
        };
        source_indices.push(*indices_by_source.entry(model_source).or_insert_with_key(
            |model_source| {
                model_sources.push(model_source.clone());
                model_sources.len() - 1
            },
        ));
    }
    Ok((model_sources, source_indices))
}

/// Returns the name and resolved path of each referenced image that exists.
fn find_images(
    file: &SceneFile,
    directory: &Path,
    source: &dyn Source,
    confinement: &Confinement,
    report: &mut ReportBuilder,
) -> Vec<(PathBuf, PathBuf)> {
    let textures = file.object.iter().filter_map(|table| table.material.as_ref()?.texture.as_ref());
    let names: BTreeSet<_> =
        file.light.iter().flat_map(|table| &table.image).chain(textures).collect();
    let mut found = Vec::new();
    for name in names {
        if !confinement.allows(name) {
            report
                .diagnostics
                .add_occurrence(DiagnosticKind::OUTSIDE_ROOT, &*name.to_string_lossy());
            continue;
        }
        let requested_path = resolve_path(&source.locate_folder(directory), name);
        let path = source.locate(&requested_path);
        report.files.insert(path.clone().unwrap_or_else(|| normalize_path(&requested_path)));
        match path {
            Some(path) => found.push((name.clone(), path)),
            None => report
                .diagnostics
                .add_occurrence(DiagnosticKind::MISSING_TEXTURE, &*name.to_string_lossy()),
        }
    }
    found
}

fn create_loaded_model(model: Model, color_space: ColorSpace) -> LoadedModel {
    let meshes = || model.parts.iter().map(|part| &part.mesh);
    let report = ReportBuilder {
        triangle_count: meshes().map(|mesh| mesh.triangles().len()).sum(),
        vertex_count: meshes().map(|mesh| mesh.vertices().len()).sum(),
        ..ReportBuilder::default()
    };
    LoadedModel { model, color_space, report }
}
