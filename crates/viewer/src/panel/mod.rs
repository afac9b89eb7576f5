//! The panel's controls. Each reads the document's tables and writes back only modified values.

mod light;
mod property_editor;
mod scene;

pub use light::show_light_controls;
pub use property_editor::{show_property_grid, to_swatch_color};
pub use scene::{show_load_report, show_scene_controls};
