//! Labeled rows that each edit one key of a TOML table.

use std::ops::RangeInclusive;

use eframe::egui::{self, Color32, DragValue, Slider, Ui};
use inei::{
    glam::{DVec3, Vec3},
    scene::ColorSpace,
};
use toml_edit::Value;

use crate::{
    Session,
    document::{self, TablePath, round_to_scale},
};

/// Shows a two-column grid of labels and controls.
pub fn show_property_grid(ui: &mut Ui, name: &str, add_rows: impl FnOnce(&mut Ui)) {
    egui::Grid::new(name).num_columns(2).min_col_width(78.0).show(ui, add_rows);
}

/// Converts a scene color to a UI color, normalized to full brightness.
pub fn to_swatch_color(color: Vec3, color_space: ColorSpace) -> Color32 {
    let [r, g, b] = to_srgb8(color / color.max_element().max(1e-6), color_space);
    Color32::from_rgb(r, g, b)
}

fn to_srgb8(color: Vec3, color_space: ColorSpace) -> [u8; 3] {
    (color_space.encode(color) * 255.0).round().as_u8vec3().to_array()
}

pub struct PropertyEditor<'a> {
    pub ui: &'a mut Ui,
    pub session: &'a mut Session,
    pub table_path: TablePath,
}

impl PropertyEditor<'_> {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.session.edit(|document| document.set(self.table_path, key, value));
    }

    /// Adds a labeled row. `add_controls` returns whether a value changed.
    pub fn add_row(&mut self, label: &str, add_controls: impl FnOnce(&mut Ui) -> bool) -> bool {
        self.ui.label(label);
        let changed = self.ui.horizontal(add_controls).inner;
        self.ui.end_row();
        changed
    }

    /// Returns the new value if the user moved the slider. An existing value outside `range` is not
    /// clamped.
    pub fn add_slider(
        &mut self,
        label: &str,
        value: impl Into<f64>,
        range: RangeInclusive<f64>,
        suffix: &str,
    ) -> Option<f64> {
        let (mut value, scale) = (value.into(), *range.end());
        let slider =
            Slider::new(&mut value, range).clamping(egui::SliderClamping::Edits).suffix(suffix);
        let widget = slider.max_decimals(if suffix.is_empty() { 2 } else { 0 });
        self.add_row(label, |ui| ui.add(widget).changed()).then(|| round_to_scale(value, scale))
    }

    pub fn edit_number(
        &mut self,
        label: &str,
        key: &str,
        value: impl Into<f64>,
        range: RangeInclusive<f64>,
    ) {
        if let Some(value) = self.add_slider(label, value, range, "") {
            self.set(key, value);
        }
    }

    pub fn add_checkbox(&mut self, label: &str, mut value: bool) -> Option<bool> {
        self.add_row(label, |ui| ui.checkbox(&mut value, "").changed()).then_some(value)
    }

    /// Returns the new selection if the user changed it.
    pub fn add_selector<T: Copy + PartialEq>(
        &mut self,
        label: &str,
        current: Option<T>,
        choices: &[(T, &str)],
    ) -> Option<T> {
        let mut selection = None;
        self.add_row(label, |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            for &(choice, name) in choices {
                if ui.selectable_label(current == Some(choice), name).clicked()
                    && current != Some(choice)
                {
                    selection = Some(choice);
                }
            }
            selection.is_some()
        });
        selection
    }

    pub fn add_color_picker(
        &mut self,
        label: &str,
        color: Vec3,
        color_space: ColorSpace,
    ) -> Option<Vec3> {
        let mut bytes = to_srgb8(color, color_space);
        let changed = self.add_row(label, |ui| ui.color_edit_button_srgb(&mut bytes).changed());
        changed.then(|| color_space.decode(Vec3::from(bytes.map(f32::from)) / 255.0))
    }

    /// Edits a position. `scale` is the scene size, which sets the drag speed and rounding.
    pub fn edit_position(&mut self, label: &str, key: &str, mut value: DVec3, scale: f64) {
        let changed = self.add_row(label, |ui| {
            ui.spacing_mut().item_spacing.x = 3.0;
            (0..3).fold(false, |changed, axis| {
                ui.add(DragValue::new(&mut value[axis]).speed(scale / 100.0)).changed() | changed
            })
        });
        if changed {
            self.set(key, document::vector_to_toml(value, scale / 10.0));
        }
    }
}
