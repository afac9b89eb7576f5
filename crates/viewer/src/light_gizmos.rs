//! Draggable light gizmos in the viewport.

use eframe::egui::{self, Color32, Pos2, Rect, Sense, Stroke, Vec2};
use inei::{
    glam::{DVec2, DVec3},
    scene::{Camera, LightKind, Projection},
};

use crate::{
    Session,
    document::{TablePath, vector_to_toml},
    panel::to_swatch_color,
    theme::ACCENT,
};

/// Draws the gizmos over `viewport_rect` and applies drags. Pressing a gizmo sets `selected_index`.
pub fn show_gizmos(
    ui: &mut egui::Ui,
    viewport_rect: Rect,
    camera: &Camera,
    session: &mut Session,
    selected_index: &mut usize,
) {
    let Some(loaded_scene) = &session.loaded_scene else { return };
    let (focus_center, focus_diagonal) =
        (loaded_scene.focus_bounds.center(), loaded_scene.focus_bounds.size().length());
    let painter = ui.painter_at(viewport_rect);
    let mut drag_update = None;
    for (index, (light, table)) in
        loaded_scene.scene.lights.iter().zip(&loaded_scene.tables.light).enumerate()
    {
        // Read from the document, because the scene lags behind it during a drag.
        let direction = table.direction.unwrap_or(DVec3::NEG_Y).normalize_or(DVec3::NEG_Y);
        let light_position =
            table.position.unwrap_or(focus_center - direction * focus_diagonal * 0.45);
        let aim_point = light_position + direction * light_position.distance(focus_center);
        let (center, perspective_scale) = project_point(camera, viewport_rect, light_position);
        let center = viewport_rect.shrink(16.0).clamp(center);

        let hit_rect = Rect::from_center_size(center, Vec2::splat(28.0));
        let response =
            ui.interact(hit_rect, ui.scope_id().with(("light", index)), Sense::click_and_drag());
        let response = response.on_hover_cursor(egui::CursorIcon::Grab);
        if response.is_pointer_button_down_on() {
            *selected_index = index;
        }
        if *selected_index == index && !matches!(light.kind, LightKind::Point { .. }) {
            let screen_direction =
                (project_point(camera, viewport_rect, aim_point).0 - center).normalized();
            painter.arrow(
                center + screen_direction * 12.0,
                screen_direction * 30.0,
                Stroke::new(2.0, ACCENT),
            );
        }
        let stroke_color = if *selected_index == index { ACCENT } else { Color32::from_gray(0xe0) };
        painter.circle_filled(center, 11.0, Color32::from_black_alpha(170));
        painter.circle(
            center,
            8.0,
            to_swatch_color(light.color, loaded_scene.scene.color_space),
            Stroke::new(2.0, stroke_color),
        );

        let drag = response.drag_delta() / viewport_rect.height();
        if drag != Vec2::ZERO {
            let new_position = light_position
                + camera.drag_to_world(DVec2::new(drag.x.into(), drag.y.into()))
                    / perspective_scale;
            drag_update = Some((
                index,
                table.position.map(|_| new_position),
                table.direction.and((aim_point - new_position).try_normalize()),
            ));
        }
    }
    if let Some((index, position, direction)) = drag_update {
        session.edit(|document| {
            for (key, value, scale) in
                [("position", position, focus_diagonal / 10.0), ("direction", direction, 0.5)]
            {
                if let Some(value) = value {
                    document.set(TablePath::Light(index), key, vector_to_toml(value, scale));
                }
            }
        });
    }
}

/// Returns the screen position of `point`, and its perspective scale relative to the camera target.
fn project_point(camera: &Camera, viewport_rect: Rect, point: DVec3) -> (Pos2, f64) {
    let view_position = camera.view_from_world().transform_point3(point);
    let perspective_scale = match camera.projection {
        Projection::Perspective { .. } | Projection::Pinhole { .. } => {
            (-view_position.z / camera.position.distance(camera.target)).max(0.1).recip()
        }
        Projection::Orthographic { .. } => 1.0,
    };
    let offset = view_position * perspective_scale / camera.view_height()
        * f64::from(viewport_rect.height());
    (viewport_rect.center() + Vec2::new(offset.x as f32, -offset.y as f32), perspective_scale)
}
