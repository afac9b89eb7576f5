//! Renders model files to lit, shadowed images, without a GPU or display.
//!
//! ```no_run
//! let loaded = inei::load("model.obj", &inei::LoadOptions::default())?;
//! let picture = inei::Renderer::new().render(&loaded.scene, &inei::Options::default())?;
//! picture.save("model.png")?;
//! # Ok::<(), inei::Error>(())
//! ```
//!
//! A [`Scene`] is plain data, so it can also be built or modified in code:
//!
//! ```
//! use inei::scene::{Model, Object, Scene, Shape};
//!
//! let torus = Model::from(Shape::Torus { radius: 2.0, tube: 0.6 }.mesh(None, true));
//! let scene = Scene { objects: vec![Object::from(torus)], ..Scene::default() };
//! let options = inei::Options { size: "320x200".parse().unwrap(), ..Default::default() };
//! let picture = inei::Renderer::new().render(&scene, &options)?;
//! assert_eq!(picture.pixel(0, 0), [255; 4]);
//! # Ok::<(), inei::Error>(())
//! ```

mod animation;
mod backend;
mod encode;
mod error;
mod frames;
mod option_values;
mod options;
mod output;
mod picture;
mod renderer;
mod setting;
mod shadow_map_view;
mod size;
mod threads;
mod warnings;

pub use animation::{Animation, AnimationOutput, Timing};
pub use encode::Format;
pub use error::Error;
pub use frames::{Frames, Layer};
pub use glam;
pub use inei_backend_cpu::SimdLevel;
#[cfg(feature = "gpu")]
pub use inei_backend_gpu as gpu;
pub use inei_import::{self as formats, LoadOptions, Loaded, Report};
pub use inei_prepare::{Angles, Samples};
pub use inei_scene::{self as scene, Scene};
pub use option_values::{Backend, Exposure, Show, finite};
pub use options::Options;
pub use output::{
    check_writable, is_temporary_file, remove_abandoned_file, remove_temporary_files,
    write_atomically,
};
pub use picture::Picture;
pub use renderer::Renderer;
pub use setting::Setting;
pub use size::Size;
pub use threads::{run as in_pool, set_threads, spawn as in_background};
pub use warnings::load_for_rendering;

use std::path::Path;

/// Loads a model or scene file and all files that it references.
pub fn load(path: impl AsRef<Path>, options: &LoadOptions) -> Result<Loaded, Error> {
    let path = path.as_ref();
    Ok(threads::run(|| inei_import::load(path, options))?)
}
