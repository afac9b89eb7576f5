//! Loaders for glTF, PMX, PMD, OBJ with MTL, STL, PLY, ZIP archives of those, their textures,
//! environment maps, and scene files.
//!
//! All I/O goes through a [`Source`], and a single path resolver decides which files a
//! model may read. Work runs on the caller's current rayon thread pool. Invalid input produces an
//! [`Error`], or a [`Diagnostic`] in the [`Report`] if the scene can still be rendered.
//!
//! ```
//! use inei_import::{Cache, LoadOptions, Memory, load_from};
//!
//! let mut files = Memory::default();
//! files.insert("square.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n");
//! let options = LoadOptions::default();
//! let loaded = load_from(&files, "square.obj".as_ref(), &options, &Cache::default())?;
//! assert_eq!(loaded.report.triangles, 2);
//! # Ok::<(), inei_import::Error>(())
//! ```

mod archive;
mod arrays;
mod cache;
mod clip;
mod codecs;
mod diagnostics;
mod environment;
mod error;
mod format;
mod geometry;
mod gltf;
mod images;
pub mod limits;
mod material;
mod mmd;
mod model;
mod mtl;
mod obj;
mod ply;
mod report;
mod request;
mod resolver;
mod scanner;
pub mod scene_file;
#[cfg(test)]
#[path = "../tests/loading/seeded.rs"]
mod seeded;
pub mod signature;
mod source;
mod stl;
mod text;

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use inei_scene::{Model, Object, Scene, Up};

pub use arrays::Arrays;
pub use cache::Cache;
pub use diagnostics::Diagnostic;
pub use environment::STUDIO;
pub use error::Error;
pub use format::get_unsupported_model_error;
pub use report::Report;
pub use source::{Contents, Disk, Entry, Memory, Remote, Source};
pub use text::printable;

/// The supported model and scene file extensions.
pub const EXTENSIONS: &[&str] =
    &["glb", "gltf", "vrm", "pmx", "pmd", "obj", "stl", "ply", "zip", "toml"];

/// Options for [`load`] and [`load_from`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoadOptions {
    /// A further directory in which models may read the files that they name. It also confines
    /// a scene file, which may then name only files below it or below its own directory.
    pub root: Option<PathBuf>,
    /// The model's up axis; `None` selects the format's convention. An object's `up` key in a scene
    /// file takes precedence.
    pub up: Option<Up>,
    /// Whether repairs and warnings are treated as errors.
    pub strict: bool,
    /// The model to load from a ZIP archive: its entry path, or the trailing components of that
    /// path.
    pub entry: Option<String>,
    /// The animation clip to play, by name or 1-based index; `None` selects the first. An object's
    /// `clip` key in a scene file takes precedence.
    pub clip: Option<String>,
    /// A Radiance HDR or OpenEXR environment map for image-based lighting, or `studio` for the
    /// built-in one. Overrides a scene file's `environment`.
    pub environment: Option<PathBuf>,
    /// Whether to skip decoding the textures of fully transparent materials, such as a character's
    /// alternative faces. Set it only if the materials will not be modified after loading. Ignored
    /// when `strict` is set.
    pub skip_invisible_textures: bool,
}

/// A loaded scene and its load report.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The scene. A model file becomes the only object of a default scene, in its format's default
    /// color space.
    pub scene: Scene,
    /// Counts, repairs and warnings.
    pub report: Report,
}

/// Loads a model or a `.toml` scene file from disk.
pub fn load(path: &Path, options: &LoadOptions) -> Result<Loaded, Error> {
    load_from(&Disk, path, options, &Cache::default())
}

/// Loads a model or a `.toml` scene file from `source`, reusing the assets in `cache`.
pub fn load_from(
    source: &dyn Source,
    path: &Path,
    options: &LoadOptions,
    cache: &Cache,
) -> Result<Loaded, Error> {
    if scene_file::is_scene_file(path) {
        return scene_file::load(source, &scene_file::read(source, path)?, path, options, cache);
    }
    let request = request::ModelRequest {
        path: path.to_owned(),
        root: options.root.clone(),
        entry: options.entry.clone(),
        color_space: None,
        crease_angle: None,
        skip_invisible_textures: options.skip_invisible_textures && !options.strict,
    };
    let mut environment_report = report::ReportBuilder::default();
    let load_environment = |name| environment::load(source, name, cache, &mut environment_report);
    let (loaded, environment) = rayon::join(
        || model::get_or_load(source, &request, cache),
        || options.environment.as_deref().map(load_environment).transpose(),
    );
    let request::LoadedModel { model, color_space, report } = &*loaded?;
    let clip = Some(clip::find_index(model, options.clip.as_deref(), path)?);
    let oriented_model = Model { up: options.up.unwrap_or(model.up), ..model.clone() };
    let scene = Scene {
        objects: vec![Object { clip, ..oriented_model.into() }],
        environment: environment?,
        color_space: *color_space,
        ..Scene::default()
    };
    let mut report = report.clone();
    report.merge_shared(&environment_report);
    Ok(Loaded { scene, report: report.build(path, model.bounds(), options.strict)? })
}

/// Locks `mutex`, ignoring poisoning: this crate's guarded collections stay consistent if a thread
/// panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
