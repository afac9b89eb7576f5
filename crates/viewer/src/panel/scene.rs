//! Scene-wide controls and the load report.

use eframe::egui::{RichText, Ui};
use inei::{formats::scene_file::to_serialized_name, scene::Shading};

use super::property_editor::{PropertyEditor, show_property_grid};
use crate::{
    Session,
    document::{self, TablePath},
    theme::show_heading,
};

const SHADING_MODES: [(Shading, &str); 3] =
    [(Shading::Flat, "Flat"), (Shading::Gouraud, "Gouraud"), (Shading::Phong, "Phong")];

pub fn show_scene_controls(ui: &mut Ui, session: &mut Session) {
    let Some(loaded_scene) = &session.loaded_scene else { return };
    let (scene, color_space) = (loaded_scene.scene.clone(), loaded_scene.scene.color_space);
    let first_shading = loaded_scene.tables.object.first().map(|object| object.shading);
    let shading = first_shading.filter(|&first_shading| {
        loaded_scene.tables.object.iter().all(|object| object.shading == first_shading)
    });
    let background = loaded_scene
        .tables
        .background
        .map_or(scene.background.truncate(), |color| color.rgb(color_space));
    let ambient = loaded_scene.tables.ambient.map_or(scene.ambient, |color| color.rgb(color_space));

    show_heading(ui, "Scene");
    show_property_grid(ui, "scene", |ui| {
        let mut editor = PropertyEditor { ui, session, table_path: TablePath::Root };
        if let Some(shading) = editor.add_selector("Shading", shading, &SHADING_MODES) {
            editor.session.edit(|document| {
                document.set_on_all_objects("shading", &to_serialized_name(shading))
            });
        }
        for (label, key, color) in
            [("Background", "background", background), ("Ambient", "ambient", ambient)]
        {
            if let Some(color) = editor.add_color_picker(label, color, color_space) {
                editor.set(key, document::color_to_toml(color));
            }
        }
    });
}

/// Shows the load statistics, warnings and repairs.
pub fn show_load_report(ui: &mut Ui, session: &Session) {
    let Some(loaded_scene) = &session.loaded_scene else { return };
    let report = &loaded_scene.report;
    show_heading(ui, "File");
    ui.label(format!(
        "Triangles: {}, materials: {}, textures: {}",
        report.triangles, report.materials, report.textures
    ));
    for warning in &report.warnings {
        ui.label(RichText::new(warning.to_string()).small().color(ui.visuals().warn_fg_color));
    }
    for repair in &report.repairs {
        ui.label(RichText::new(repair.to_string()).small());
    }
}
