//! UI colors and spacing.

use eframe::egui::{self, Color32, CornerRadius, FontId, RichText, Stroke, TextStyle, vec2};

pub const ACCENT: Color32 = Color32::from_rgb(0xf2, 0xb1, 0x4c);
pub const PANEL_BACKGROUND: Color32 = Color32::from_rgb(0x1d, 0x1f, 0x25);
pub const VIEWPORT_BACKGROUND: Color32 = Color32::from_rgb(0x13, 0x14, 0x18);
pub const ERROR_BACKGROUND: Color32 = Color32::from_rgb(0x6e, 0x20, 0x24);

pub fn apply_theme(context: &egui::Context) {
    context.set_theme(egui::Theme::Dark);
    context.all_styles_mut(|style| {
        // Disable animations and cursor blinking, so that an idle window does not repaint.
        style.animation_time = 0.0;
        style.interaction.selectable_labels = false;
        for (text_style, size) in
            [(TextStyle::Body, 13.5), (TextStyle::Button, 13.5), (TextStyle::Small, 11.5)]
        {
            style.text_styles.insert(text_style, FontId::proportional(size));
        }
        style.spacing.item_spacing = vec2(6.0, 7.0);
        style.spacing.button_padding = vec2(8.0, 3.0);
        style.spacing.interact_size = vec2(44.0, 22.0);
        style.spacing.slider_width = 112.0;
        style.spacing.slider_rail_height = 4.0;

        let visuals = &mut style.visuals;
        (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) =
            (PANEL_BACKGROUND, PANEL_BACKGROUND, VIEWPORT_BACKGROUND);
        visuals.text_cursor.blink = false;
        visuals.slider_trailing_fill = true;
        visuals.handle_shape = egui::style::HandleShape::Circle;
        visuals.selection.bg_fill = Color32::from_rgb(0x7a, 0x58, 0x22);
        visuals.selection.stroke = Stroke::new(1.0, Color32::from_rgb(0xff, 0xe6, 0xbd));
        let widgets = &mut visuals.widgets;
        widgets.noninteractive.fg_stroke.color = Color32::from_gray(0xb8);
        widgets.noninteractive.bg_stroke.color = Color32::from_rgb(0x30, 0x33, 0x3c);
        for (state, brightness_offset) in
            [(&mut widgets.inactive, 0), (&mut widgets.hovered, 0x14), (&mut widgets.active, 0x20)]
        {
            let fill = Color32::from_rgb(
                0x31 + brightness_offset,
                0x35 + brightness_offset,
                0x3f + brightness_offset,
            );
            (state.bg_fill, state.weak_bg_fill) = (fill, fill);
            state.fg_stroke.color = Color32::from_gray(0xdc);
            state.corner_radius = CornerRadius::same(5);
        }
    });
}

/// Adds a section heading to the panel.
pub fn show_heading(ui: &mut egui::Ui, title: &str) {
    ui.add_space(8.0);
    ui.label(RichText::new(title.to_uppercase()).small().extra_letter_spacing(1.2).color(ACCENT));
}
