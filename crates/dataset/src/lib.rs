//! Dataset generation: renders images, AOVs and camera parameters for many views of many models.
//!
//! [`find_models`] names the models, and a [`Job`] renders one model at a time. A job may be killed
//! at any moment, or run twice at once, and still ends with the same bytes. [`run_parallel`] runs
//! it in [`Worker`] processes on this machine; each cluster task uses one `Worker`.
//!
//! ```no_run
//! let found = inei_dataset::find_models(&["models".into()], None);
//! let job = inei_dataset::Job { output: "views".into(), ..Default::default() };
//! let mut renderer = inei::Renderer::new();
//! for model in &found.models {
//!     job.render_model(model, &mut renderer, &Default::default())?;
//! }
//! # Ok::<(), inei::Error>(())
//! ```

mod bounding_sphere;
mod discovery;
mod executor;
mod job;
mod layer_files;
mod legacy_names;
mod manifest;
mod model;
mod names;
mod output_directory;
mod render;
mod rerun;
mod settings;
mod source;
mod views;
mod worker;

pub use bounding_sphere::BoundingSphere;
pub use discovery::{DiscoveredModels, find_models};
pub use executor::{ProgressCallback, run_parallel};
pub use job::Job;
pub use legacy_names::restore_legacy_names;
pub use manifest::FORMAT_VERSION;
pub use model::{Model, ModelOutcome, ModelResult};
pub use render::compute_batch_size;
pub use source::hash_of;
pub use views::{ElevationRange, Views};
pub use worker::{Worker, WorkerConnection, WorkerError, WorkerOptions};
