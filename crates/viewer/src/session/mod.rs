//! The state of the open file: its text, the last successfully loaded scene and the user's camera.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use eframe::egui;
use inei::{
    Exposure, LoadOptions, Loaded, Options, Report, Scene,
    formats::{
        Cache, STUDIO, Source,
        scene_file::{self, SceneFile, to_serialized_name},
    },
    glam::DAffine3,
    scene::{Bounds, Camera, Color, Object},
};
use toml_edit::Value;

use crate::{
    document::{self, Document, TablePath},
    worker::Worker,
};

/// A shared file source.
pub type SharedSource = Arc<dyn Source + Send>;

struct LoadJob {
    source: SharedSource,
    path: PathBuf,
    load_options: LoadOptions,
    /// The edited scene text. If `None`, the file is read.
    text: Option<String>,
    /// Incremented when files change, which invalidates the load cache.
    generation: u64,
}

struct LoadResult {
    job: LoadJob,
    /// The file's text, if it was read and is a scene file.
    file_text: Option<String>,
    loaded: Result<Loaded, inei::formats::Error>,
}

/// A successfully loaded scene.
pub(crate) struct LoadedScene {
    pub path: PathBuf,
    source: SharedSource,
    pub scene: Arc<Scene>,
    pub report: Report,
    /// The bounding box of the objects, excluding planar ones such as floors and walls.
    pub focus_bounds: Bounds,
    pub document: Document,
    /// The deserialized document, which the panel reads.
    pub tables: SceneFile,
    /// The scene file's text as last read or saved.
    saved_text: Option<String>,
    /// Whether the document has unsaved changes.
    pub is_edited: bool,
    /// The camera, if the user has moved it.
    pub user_camera: Option<Camera>,
}

impl LoadedScene {
    pub fn to_framing_scene(&self) -> Scene {
        remove_planar_objects(&self.scene)
    }
}

/// A viewing session. It keeps the last valid scene while a new one is loading or fails to load.
pub struct Session {
    worker: Worker<LoadJob, LoadResult>,
    load_options: LoadOptions,
    /// The startup render options. Those that a scene file supports are written into the document.
    pub(crate) options: Options,
    generation: u64,
    /// The generation of the last completed job.
    completed_generation: u64,
    /// The most recently requested file, which may have failed to load.
    requested_file: Option<(SharedSource, PathBuf)>,
    pub(crate) loaded_scene: Option<LoadedScene>,
    error: Option<inei::formats::Error>,
    /// Whether the scene file changed on disk while there were unsaved edits.
    pub(crate) has_conflict: bool,
}

impl Session {
    pub(crate) fn new(
        context: &egui::Context,
        load_options: LoadOptions,
        options: Options,
    ) -> Self {
        let (mut cache, mut generation) = (Cache::default(), 0);
        let worker = Worker::new(context, move |job: LoadJob| {
            if std::mem::replace(&mut generation, job.generation) != job.generation {
                cache.clear();
            }
            inei::in_pool(|| run_load_job(job, &cache))
        });
        Self {
            worker,
            load_options,
            options,
            generation: 0,
            completed_generation: 0,
            requested_file: None,
            loaded_scene: None,
            error: None,
            has_conflict: false,
        }
    }

    /// Repaints `context` when a load ends, in place of the context of a window that was closed.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn set_context(&mut self, context: &egui::Context) {
        self.worker.set_context(context);
    }

    /// Starts loading a model or scene file. Unsaved edits are discarded once it has loaded.
    pub fn open(&mut self, source: SharedSource, path: PathBuf) {
        // These options name items in the previous file.
        if self.path().is_some_and(|previous| previous != path) {
            (self.load_options.clip, self.load_options.entry, self.options.camera) =
                (None, None, None);
        }
        self.generation += 1;
        self.requested_file = Some((source.clone(), path.clone()));
        let load_options = self.load_options.clone();
        self.worker.submit(LoadJob {
            source,
            path,
            load_options,
            text: None,
            generation: self.generation,
        });
    }

    /// Reloads all files. Unsaved edits are kept unless `discard_edits` is true.
    pub fn reload(&mut self, discard_edits: bool) {
        let Some((source, path)) = self.requested_file.clone() else { return };
        match &self.loaded_scene {
            Some(loaded_scene)
                if loaded_scene.is_edited && loaded_scene.path == path && !discard_edits =>
            {
                self.has_conflict = loaded_scene.saved_text.is_some()
                    && loaded_scene.saved_text != scene_file::read(&*source, &path).ok();
                self.generation += 1;
                self.rebuild_scene();
            }
            _ => self.open(source, path),
        }
    }

    /// Returns the path of the most recently requested file.
    pub fn path(&self) -> Option<&Path> {
        self.requested_file.as_ref().map(|(_, path)| path.as_path())
    }

    /// Returns whether a load is in progress.
    pub fn is_loading(&self) -> bool {
        self.completed_generation != self.generation
    }

    /// Returns whether the scene has unsaved changes.
    pub fn is_edited(&self) -> bool {
        self.loaded_scene.as_ref().is_some_and(|loaded_scene| loaded_scene.is_edited)
    }

    /// Returns the error from loading the requested file or resolving the requested camera.
    pub(crate) fn get_error_message(&self) -> Option<String> {
        let get_camera_error =
            || Some(self.options.check(&self.loaded_scene.as_ref()?.scene).err()?.to_string());
        self.error.as_ref().map(ToString::to_string).or_else(get_camera_error)
    }

    /// Returns every file whose modification could change the scene or resolve the error.
    pub fn get_watched_files(&self) -> Vec<&Path> {
        let loaded_files = self
            .loaded_scene
            .iter()
            .flat_map(|loaded_scene| &loaded_scene.report.files)
            .map(PathBuf::as_path);
        loaded_files
            .chain(self.path())
            .chain(self.error.as_ref().map(|error| error.path()))
            .collect()
    }

    /// Applies `apply_edit` to the document and rebuilds the scene.
    pub(crate) fn edit(&mut self, apply_edit: impl FnOnce(&mut Document)) {
        // Ignore edits during a load: the document is about to be replaced, and a rebuild would
        // displace the queued load job.
        let is_loading = self.is_loading();
        let Some(loaded_scene) = self.loaded_scene.as_mut().filter(|_| !is_loading) else { return };
        apply_edit(&mut loaded_scene.document);
        loaded_scene.is_edited = true;
        if let Ok(tables) =
            SceneFile::parse(&loaded_scene.document.to_toml_text(), &loaded_scene.path)
        {
            loaded_scene.tables = tables;
        }
        self.rebuild_scene();
    }

    fn rebuild_scene(&mut self) {
        let Some(LoadedScene { source, path, document, .. }) = &self.loaded_scene else { return };
        self.worker.submit(LoadJob {
            source: source.clone(),
            path: path.clone(),
            load_options: self.load_options.clone(),
            text: Some(document.to_toml_text()),
            generation: self.generation,
        });
    }

    /// Applies the result of a completed load. Blocks briefly, so that an edit can appear in the
    /// same frame.
    pub(crate) fn update(&mut self) {
        let Some(LoadResult { job, file_text, loaded }) =
            self.worker.poll_result(Duration::from_millis(8))
        else {
            return;
        };
        self.completed_generation = job.generation;
        let Loaded { scene, report } = match loaded {
            Ok(loaded) => loaded,
            Err(error) => return self.error = Some(error),
        };
        self.error = None;
        let focus_bounds = Object::bounds_over(
            &remove_planar_objects(&scene).objects,
            &scene.key_times(),
            DAffine3::IDENTITY,
        );
        let scene = Arc::new(scene);
        let previous =
            self.loaded_scene.take().filter(|loaded_scene| loaded_scene.path == job.path);
        if job.text.is_some() {
            return self.loaded_scene = previous.map(|loaded_scene| LoadedScene {
                scene,
                report,
                focus_bounds,
                ..loaded_scene
            });
        }

        let document = file_text.as_deref().and_then(Document::parse);
        let mut document =
            document.unwrap_or_else(|| Document::from_model(&job.path, scene.color_space));
        write_load_options(&mut document, &job, &scene);
        let original_text = document.to_toml_text();
        self.write_render_options(&mut document);
        let text = document.to_toml_text();
        // Keep the user's camera across a reload, unless the file's camera changed.
        let user_camera = previous
            .filter(|previous| previous.scene.camera == scene.camera)
            .and_then(|previous| previous.user_camera);
        let tables = SceneFile::parse(&text, &job.path).unwrap_or_default();
        let LoadJob { source, path, .. } = job;
        self.loaded_scene = Some(LoadedScene {
            path,
            source,
            scene,
            report,
            focus_bounds,
            document,
            tables,
            saved_text: file_text,
            is_edited: false,
            user_camera,
        });
        self.has_conflict = false;
        // A rebuild would displace a queued load of another file.
        if text != original_text && !self.is_loading() {
            self.rebuild_scene();
        }
    }

    /// Clears the options that the saved scene file now stores, so that they do not override it.
    pub fn clear_overrides(&mut self) {
        let Options { size, samples, backend, show, time, .. } = self.options;
        self.options = Options { size, samples, backend, show, time, ..Options::default() };
    }

    /// Writes the render options that a scene file supports into `document`.
    fn write_render_options(&self, document: &mut Document) {
        if let Some(shading) = self.options.shading {
            document.set_on_all_objects("shading", &to_serialized_name(shading));
        }
        if let Some(Exposure(factor)) = self.options.exposure {
            document.set(TablePath::Root, "exposure", (f64::from(factor) * 1e9).round() / 1e9);
        }
        if let Some(tone_mapping) = self.options.tone_mapping {
            document.set(TablePath::Root, "tone_mapping", to_serialized_name(tone_mapping));
        }
        if let Some(ground) = self.options.ground {
            document.set(TablePath::Root, "ground", to_serialized_name(ground));
        }
        let background: Value = match self.options.background {
            None => return,
            Some(Color::Rgb(rgb)) => document::color_to_toml(rgb).into(),
            Some(Color::Css(srgba)) => {
                let bytes = srgba.to_array().map(|channel| (channel * 255.0).round() as u8);
                format!("#{:08x}", u32::from_be_bytes(bytes)).into()
            }
        };
        document.set(TablePath::Root, "background", background);
    }

    /// Serializes the scene with `camera`, for a file in the absolute `directory`.
    pub(crate) fn serialize_scene(&self, directory: &Path, camera: &Camera) -> Option<String> {
        let loaded_scene = self.loaded_scene.as_ref()?;
        let mut document = loaded_scene.document.clone();
        if loaded_scene.scene.camera != Some(*camera) {
            document.set_camera(camera);
        }
        document.rebase_paths(
            &loaded_scene.source.locate_folder(loaded_scene.path.parent()?),
            directory,
        );
        Some(document.to_toml_text())
    }
}

/// Writes the options that `scene` was loaded with into `document`.
fn write_load_options(document: &mut Document, job: &LoadJob, scene: &Scene) {
    let LoadOptions { up, entry, clip, environment, .. } = &job.load_options;
    let mut object_indices: Vec<_> = (0..scene.objects.len()).collect();
    if let Some(up) = up {
        document.set_model_default(&object_indices, "up", &to_serialized_name(up));
    }
    if let Some(entry) = entry {
        document.set_model_default(&object_indices, "entry", entry);
    }
    if let Some(clip) = clip {
        // The option is ignored for a model without clips, but the scene key would be an error.
        object_indices.retain(|&index| scene.objects[index].playing().is_some());
        document.set_model_default(&object_indices, "clip", clip);
    }
    if let Some(name) = environment {
        // The option is relative to the working directory, and the scene key to the scene file's
        // directory.
        let directory = job.source.locate_folder(job.path.parent().unwrap_or(&job.path));
        let file = job.source.locate(name).and_then(|file| std::path::absolute(file).ok());
        let path = match file.and_then(|file| pathdiff::diff_paths(file, directory)) {
            Some(path) if name != Path::new(STUDIO) => Path::new(".").join(path),
            _ => name.clone(),
        };
        document.set(TablePath::Root, "environment", path.to_string_lossy().replace('\\', "/"));
    }
}

fn run_load_job(job: LoadJob, cache: &Cache) -> LoadResult {
    let (source, path, options) = (&*job.source, &job.path, &job.load_options);
    let mut file_text = None;
    let loaded = match &job.text {
        Some(text) => scene_file::load(source, text, path, options, cache),
        None if scene_file::is_scene_file(path) => {
            scene_file::read(source, path).and_then(|text| {
                scene_file::load(source, file_text.insert(text), path, options, cache)
            })
        }
        None => inei::formats::load_from(source, path, options, cache),
    };
    LoadResult { job, file_text, loaded }
}

/// Returns `scene` without its planar objects (floors and walls), unless all objects are planar.
fn remove_planar_objects(scene: &Scene) -> Scene {
    let has_volume = |object: &Object| {
        let submesh_bounds =
            object.parts.iter().map(|submesh| submesh.mesh.bounds().transformed(submesh.transform));
        !submesh_bounds.collect::<Bounds>().is_flat()
    };
    let mut filtered_scene = scene.clone();
    if filtered_scene.objects.iter().any(has_volume) {
        filtered_scene.objects.retain(has_volume);
    }
    filtered_scene
}

#[cfg(test)]
mod tests;
