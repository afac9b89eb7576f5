//! An interactive scene viewer with a light editing panel.
//!
//! The scene file's TOML text is the source of truth. The panel edits that text, and the scene is
//! rebuilt from it by the loader that `inei render` uses, so a saved scene matches the viewport and
//! keeps its comments.
//!
//! [`Viewer`] is shared by the desktop and browser front ends, each of which adds its own file
//! opening and saving.

mod document;
mod light_gizmos;
#[cfg(not(target_family = "wasm"))]
mod native;
mod panel;
mod session;
mod theme;
mod viewer;
mod viewport;
mod worker;

pub use eframe::{self, egui};
#[cfg(not(target_family = "wasm"))]
pub use native::{LaunchOptions, WindowError, run};
pub use session::Session;
pub use viewer::Viewer;
pub use viewport::create_wgpu_configuration;
