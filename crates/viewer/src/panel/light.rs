//! Controls for adding, selecting and editing lights.

use eframe::egui::{self, RichText, Ui};
use inei::{
    Angles,
    formats::scene_file::{LightTable, LightType, to_serialized_name},
    glam::{DVec3, Vec3},
    scene::{Bounds, Camera, ColorSpace, Cone, Light, LightKind},
};
use toml_edit::InlineTable;

use super::property_editor::{PropertyEditor, show_property_grid, to_swatch_color};
use crate::{
    Session,
    document::{self, Document, TablePath, round_to_scale, vector_to_toml},
    theme::show_heading,
};

const LIGHT_TYPES: [(LightType, &str); 3] =
    [(LightType::Directional, "Sun"), (LightType::Point, "Point"), (LightType::Spot, "Spot")];

/// The comment that marks the floor added by the panel, so that the panel can remove it.
const FLOOR_COMMENT: &str = "# A floor to catch shadows.";

pub fn show_light_controls(
    ui: &mut Ui,
    session: &mut Session,
    camera: &Camera,
    selected_index: &mut usize,
) {
    let Some(loaded_scene) = &session.loaded_scene else { return };
    let (scene, tables, focus_bounds) =
        (loaded_scene.scene.clone(), loaded_scene.tables.light.clone(), loaded_scene.focus_bounds);
    let (floor_index, has_ambient) = (
        loaded_scene.document.find_table_by_comment("object", FLOOR_COMMENT),
        loaded_scene.tables.ambient.is_some(),
    );
    let has_planes = loaded_scene.tables.object.iter().any(|object| object.shape.is_some());

    show_heading(ui, "Lights");
    ui.horizontal(|ui| {
        for (kind, name) in LIGHT_TYPES {
            if ui.button(format!("+ {name}")).clicked() {
                session.edit(|document| {
                    *selected_index = add_light(document, kind, focus_bounds, camera);
                    // The first light disables the studio lighting, so replace its ambient light
                    // and ground plane.
                    if tables.is_empty() && !has_ambient {
                        document.set(
                            TablePath::Root,
                            "ambient",
                            document::color_to_toml(Vec3::splat(0.25)),
                        );
                    }
                    if tables.is_empty() && !has_planes {
                        add_floor(document, focus_bounds);
                    }
                });
            }
        }
    });
    if tables.is_empty() {
        let has_environment = session
            .loaded_scene
            .as_ref()
            .is_some_and(|loaded_scene| loaded_scene.scene.environment.is_some());
        let hint = if has_environment {
            "The environment gives all the light. You can add lights to it."
        } else {
            "Studio lights follow the camera. Add a light to set up your own."
        };
        ui.label(RichText::new(hint).small());
        return show_floor_checkbox(ui, session, floor_index, focus_bounds, false);
    }
    ui.horizontal_wrapped(|ui| {
        for (index, (table, light)) in tables.iter().zip(&scene.lights).enumerate() {
            let name = LIGHT_TYPES
                .iter()
                .find(|(kind, _)| *kind == table.kind)
                .map_or("", |(_, name)| name);
            let button =
                ui.selectable_label(*selected_index == index, format!("     {name} {}", index + 1));
            ui.painter().circle_filled(
                button.rect.left_center() + egui::vec2(13.0, 0.0),
                4.5,
                to_swatch_color(light.color, scene.color_space),
            );
            if button.clicked() {
                *selected_index = index;
            }
        }
    });

    let light = tables.get(*selected_index).zip(scene.lights.get(*selected_index));
    show_property_grid(ui, "light", |ui| {
        let mut editor =
            PropertyEditor { ui, session, table_path: TablePath::Light(*selected_index) };
        if let Some((table, light)) = light {
            show_light_properties(&mut editor, table, light, focus_bounds, scene.color_space);
        }
    });
    show_floor_checkbox(ui, session, floor_index, focus_bounds, !has_planes);
    if light.is_some() && ui.button("Remove light").clicked() {
        session.edit(|document| document.remove_table("light", *selected_index));
        *selected_index = selected_index.saturating_sub(1);
    }
}

/// Shows a checkbox that removes the floor at `floor_index`, or adds one if `can_add` is true.
fn show_floor_checkbox(
    ui: &mut Ui,
    session: &mut Session,
    floor_index: Option<usize>,
    focus_bounds: Bounds,
    can_add: bool,
) {
    if (can_add || floor_index.is_some())
        && ui.checkbox(&mut floor_index.is_some(), "Floor").changed()
    {
        session.edit(|document| match floor_index {
            Some(index) => document.remove_table("object", index),
            None => add_floor(document, focus_bounds),
        });
    }
}

/// Adds a light above and beside the camera, aimed at `focus_bounds`. Returns its index.
fn add_light(
    document: &mut Document,
    kind: LightType,
    focus_bounds: Bounds,
    camera: &Camera,
) -> usize {
    let index = document.push_table("light", "");
    let azimuth_offset = [-50.0, 60.0, 170.0][index % 3];
    let direction_to_light =
        Angles { azimuth: Angles::of(camera).azimuth + azimuth_offset, elevation: 45.0 }
            .backwards();
    let (table_path, size) = (TablePath::Light(index), focus_bounds.size().length());
    document.set(table_path, "type", to_serialized_name(kind));
    if kind != LightType::Directional {
        document.set(
            table_path,
            "position",
            vector_to_toml(focus_bounds.center() + direction_to_light * size * 1.2, size),
        );
    }
    if kind != LightType::Point {
        document.set(table_path, "direction", vector_to_toml(-direction_to_light, 1.0));
    }
    document.set(
        table_path,
        "color",
        document::color_to_toml(Vec3::splat(if index == 0 { 0.75 } else { 0.4 })),
    );
    document.set(table_path, "shadow", true);
    index
}

fn add_floor(document: &mut Document, focus_bounds: Bounds) {
    let (table_path, size) = (
        TablePath::Object(document.push_table("object", FLOOR_COMMENT)),
        focus_bounds.size().length(),
    );
    let shape = [
        ("type", toml_edit::Value::from("plane")),
        ("size", round_to_scale(size * 40.0, size * 40.0).into()),
    ];
    document.set(table_path, "shape", InlineTable::from_iter(shape));
    document.set(
        table_path,
        "translate",
        vector_to_toml(focus_bounds.center().with_y(focus_bounds.min.y), size / 10.0),
    );
    document.set(table_path, "material", InlineTable::from_iter([("two_sided", false)]));
}

/// Shows the light's properties. `table` has the values in the file, and `light` supplies defaults
/// for omitted ones.
fn show_light_properties(
    editor: &mut PropertyEditor,
    table: &LightTable,
    light: &Light,
    focus_bounds: Bounds,
    color_space: ColorSpace,
) {
    let color = table.color.map_or(light.color, |color| color.rgb(color_space));
    let brightness = color.max_element();
    let hue = if brightness > 0.0 { color / brightness } else { Vec3::ONE };
    if let Some(hue) = editor.add_color_picker("Colour", hue, color_space) {
        editor.set("color", document::color_to_toml(hue * brightness));
    }
    if let Some(brightness) = editor.add_slider("Brightness", brightness, 0.0..=3.0, "") {
        editor.set("color", document::color_to_toml(hue * (brightness as f32).max(0.01)));
    }
    if let Some(position) = table.position {
        editor.edit_position("Position", "position", position, focus_bounds.size().length());
    }
    if let Some(direction) = table.direction {
        show_direction_sliders(editor, direction);
    }
    if let LightKind::Spot { cone, .. } = light.kind {
        show_cone_sliders(editor, table, cone);
    }
    if let Some(position) = table.position {
        // The slider blends from constant (0) to inverse-square (1) attenuation, preserving the
        // intensity at the focus center.
        let (coefficients, distance_squared) = (
            table.attenuation.unwrap_or(light.attenuation),
            position.distance_squared(focus_bounds.center()),
        );
        let divisor = coefficients.dot(DVec3::new(1.0, distance_squared.sqrt(), distance_squared));
        if let Some(falloff_fraction) = editor
            .add_slider("Fade", 1.0 - coefficients.x / divisor, 0.0..=1.0, "")
            .filter(|_| distance_squared > 0.0)
        {
            let coefficients = [
                divisor * (1.0 - falloff_fraction),
                0.0,
                divisor * falloff_fraction / distance_squared,
            ];
            editor.set(
                "attenuation",
                toml_edit::Array::from_iter(
                    coefficients.map(|coefficient| round_to_scale(coefficient, coefficient)),
                ),
            );
        }
    }
    let shadow = table.shadow.unwrap_or(light.shadow);
    if let Some(shadow) = editor.add_checkbox("Shadow", shadow) {
        editor.set("shadow", shadow);
    }
    if shadow {
        editor.edit_number(
            "Strength",
            "shadow_strength",
            table.shadow_strength.unwrap_or(light.shadow_strength),
            0.0..=1.0,
        );
    }
}

/// Edits `direction` as the azimuth and elevation of the light source.
fn show_direction_sliders(editor: &mut PropertyEditor, direction: DVec3) {
    let angles = Angles::of_vector(-direction);
    let azimuth = editor.add_slider("Azimuth", angles.azimuth, -180.0..=180.0, "°");
    let elevation = editor.add_slider("Elevation", angles.elevation, -89.0..=89.0, "°");
    if azimuth.or(elevation).is_some() {
        let angles = Angles {
            azimuth: azimuth.unwrap_or(angles.azimuth),
            elevation: elevation.unwrap_or(angles.elevation),
        };
        editor.set("direction", vector_to_toml(-angles.backwards(), 0.5));
    }
}

/// Edits the cone angles. Each slider adjusts the other angle to keep `inner_angle <= outer_angle`.
fn show_cone_sliders(editor: &mut PropertyEditor, table: &LightTable, cone: Cone) {
    let inner = f64::from(table.inner_angle.unwrap_or(cone.inner_angle));
    let outer = f64::from(table.outer_angle.unwrap_or(cone.outer_angle));
    let inner_edit = editor
        .add_slider("Inner cone", inner, 0.0..=170.0, "°")
        .map(|inner| [inner, outer.max(inner)]);
    let outer_edit = editor
        .add_slider("Outer cone", outer, 1.0..=170.0, "°")
        .map(|outer| [inner.min(outer), outer]);
    if let Some([inner, outer]) = inner_edit.or(outer_edit) {
        editor.session.edit(|document| {
            document.set(editor.table_path, "inner_angle", round_to_scale(inner, 100.0));
            document.set(editor.table_path, "outer_angle", round_to_scale(outer, 100.0));
        });
    }
    editor.edit_number("Falloff", "falloff", table.falloff.unwrap_or(cone.falloff), 0.0..=8.0);
}
