//! The viewer's layout: the viewport and the control panel.

use std::{path::Path, sync::Arc};

use eframe::egui::{
    self, Align2, Color32, FontId, Key, PointerButton, Rect, RichText, Sense, Ui, Vec2, pos2, vec2,
};
use inei::{
    Backend, LoadOptions, Options, Picture, Renderer, Scene, Show, Size, glam::DVec2, scene::Camera,
};

use crate::{
    Session, light_gizmos, panel,
    theme::{self, show_heading},
    viewport::{RenderRequest, Viewport},
};

/// The panel's width, in points.
pub(crate) const PANEL_WIDTH: f32 = 300.0;

/// The height of the shadow map inset, in points.
const INSET_SIZE: f32 = 190.0;

/// A live viewport on a [`Session`]'s scene, with its controls.
pub struct Viewer {
    /// The open file.
    pub session: Session,
    pub(crate) viewport: Viewport,
    inset_viewport: Viewport,
    /// The render request currently displayed.
    request: Option<RenderRequest>,
    /// The default camera, cached with the scene and size that it was computed for.
    default_camera_cache: Option<(Arc<Scene>, Size, Camera)>,
    selected_light_index: usize,
    is_inset_visible: bool,
    is_playing: bool,
    /// Why the GPU backend was replaced by the CPU backend, until the user dismisses it.
    pub(crate) gpu_notice: Option<String>,
}

impl Viewer {
    /// Creates a viewer with no open file. `options` apply to every file.
    pub fn new(
        creation_context: &eframe::CreationContext,
        load_options: LoadOptions,
        options: Options,
    ) -> Self {
        let context = &creation_context.egui_ctx;
        theme::apply_theme(context);
        Self {
            viewport: Viewport::new(context, creation_context.wgpu_render_state.as_ref()),
            inset_viewport: Viewport::new(context, None),
            request: None,
            default_camera_cache: None,
            selected_light_index: 0,
            is_inset_visible: false,
            gpu_notice: None,
            is_playing: options.time == 0.0,
            session: Session::new(context, load_options, options),
        }
    }

    /// Moves to a new window after its device failed. The scene, edits and camera are kept.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn attach_to_window(&mut self, creation: &eframe::CreationContext) {
        let context = &creation.egui_ctx;
        theme::apply_theme(context);
        self.viewport = Viewport::new(context, creation.wgpu_render_state.as_ref());
        self.inset_viewport = Viewport::new(context, None);
        self.session.set_context(context);
    }

    /// Selects the CPU backend, and shows `reason`. The panel can select the GPU again.
    pub(crate) fn fall_back_to_cpu(&mut self, reason: &str) {
        self.session.options.backend = Backend::Cpu;
        self.gpu_notice =
            Some(format!("The window has switched to the CPU back end.\nThe error was: {reason}"));
    }

    /// Shows or hides the selected light's shadow map.
    pub fn set_shadow_map_visible(&mut self, is_visible: bool) {
        self.is_inset_visible = is_visible;
    }

    /// Renders the current view on the CPU, as `inei render` would.
    pub fn render_snapshot(&self) -> Option<Result<Picture, inei::Error>> {
        let request = self.request.as_ref()?;
        Some(Renderer::new().render(
            &request.to_scene(),
            &Options { backend: Backend::Cpu, ..request.options.clone() },
        ))
    }

    /// Serializes the current view as a scene file for the absolute `directory`. Also returns the
    /// `inei render` flags that a scene file cannot store.
    pub fn serialize_scene(&self, directory: &Path) -> Option<(String, String)> {
        let RenderRequest { camera, options, .. } = self.request.as_ref()?;
        let time_flag =
            if options.time == 0.0 { String::new() } else { format!(" --time {}", options.time) };
        Some((
            self.session.serialize_scene(directory, camera)?,
            format!("--size {}{time_flag}", options.size),
        ))
    }

    /// Draws the viewer into `ui`. `show_header` adds the front end's open and save controls at the
    /// top of the panel.
    pub fn show(&mut self, ui: &mut Ui, show_header: impl FnOnce(&mut Ui, &mut Self)) {
        self.session.update();
        let frame = egui::Frame::new().fill(theme::PANEL_BACKGROUND).inner_margin(12);
        let panel = if ui.available_width() < 2.2 * PANEL_WIDTH {
            egui::Panel::bottom("panel").exact_size(ui.available_height() * 0.48)
        } else {
            egui::Panel::right("panel").exact_size(PANEL_WIDTH)
        };
        panel.frame(frame).resizable(false).show_separator_line(false).show(ui, |ui| {
            egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                show_header(ui, self);
                self.show_controls(ui);
            });
        });
        self.session.update();
        egui::CentralPanel::no_frame().show(ui, |ui| self.show_viewport(ui));
    }

    fn show_controls(&mut self, ui: &mut Ui) {
        let Some(request) = self.request.clone() else { return };
        panel::show_scene_controls(ui, &mut self.session);
        panel::show_light_controls(
            ui,
            &mut self.session,
            &request.camera,
            &mut self.selected_light_index,
        );

        show_heading(ui, "View");
        ui.horizontal(|ui| {
            ui.checkbox(&mut self.is_inset_visible, "Shadow map");
            if ui.button("Reset camera").on_hover_text("R, or a double click").clicked() {
                self.set_user_camera(None);
            }
        });
        let options = &mut self.session.options;
        if let Some(seconds) = request.scene.loop_seconds() {
            ui.horizontal(|ui| {
                self.is_playing ^= ui
                    .add_sized(
                        [64.0, 22.0],
                        egui::Button::new(if self.is_playing { "Pause" } else { "Play" }),
                    )
                    .clicked();
                let slider = egui::Slider::new(&mut options.time, 0.0..=seconds)
                    .clamping(egui::SliderClamping::Edits);
                self.is_playing &= !ui.add(slider.suffix(" s")).changed();
            });
        }
        panel::show_property_grid(ui, "view", |ui| {
            ui.label("Drawn by");
            ui.horizontal(|ui| {
                for (backend, name) in [(Backend::Cpu, "CPU"), (Backend::Gpu, "GPU")] {
                    if ui
                        .selectable_label(
                            self.viewport.resolve_backend(options.backend) == backend,
                            name,
                        )
                        .clicked()
                    {
                        options.backend = backend;
                    }
                }
            });
        });
        panel::show_load_report(ui, &self.session);
        ui.add_space(6.0);
        ui.label(RichText::new("Drag to orbit, right-drag to pan, scroll to zoom.").small().weak());
    }

    fn set_user_camera(&mut self, camera: Option<Camera>) {
        if let Some(loaded_scene) = &mut self.session.loaded_scene {
            loaded_scene.user_camera = camera;
        }
    }

    fn show_viewport(&mut self, ui: &mut Ui) {
        let viewport_rect = ui.max_rect();
        let response = ui.allocate_rect(viewport_rect, Sense::click_and_drag());
        let pixel_size = (viewport_rect.size() * ui.pixels_per_point())
            .round()
            .min(Vec2::splat(ui.input(|input| input.max_texture_side as f32)));
        let scene =
            self.session.loaded_scene.as_ref().map(|loaded_scene| loaded_scene.scene.clone());
        if let Some(scene) = scene
            && let Ok(size) = Size::new(pixel_size.x as u32, pixel_size.y as u32)
        {
            self.advance_time(ui, &scene);
            let mut camera = self.resolve_camera(&scene, size);
            if handle_camera_input(ui, &response, &mut camera) {
                self.set_user_camera(Some(camera));
            }
            if response.double_clicked() || is_key_pressed(ui, Key::R) {
                self.set_user_camera(None);
                camera = self.resolve_camera(&scene, size);
            }
            let Options { samples, backend, show, time, exposure, tone_mapping, ground, .. } =
                self.session.options;
            let time = if scene.loop_seconds().is_some() { time } else { 0.0 };
            let request = RenderRequest {
                scene,
                camera,
                options: Options {
                    size,
                    samples,
                    backend,
                    show,
                    time,
                    exposure,
                    tone_mapping,
                    ground,
                    ..Options::default()
                },
            };
            if let Some(error) = self.viewport.update(ui.ctx(), request.clone())
                && backend == Backend::Auto
            {
                self.fall_back_to_cpu(&error.to_string());
                ui.ctx().request_repaint();
            }
            paint_viewport(ui, &self.viewport, viewport_rect, request.scene.background.w < 1.0);
            light_gizmos::show_gizmos(
                ui,
                viewport_rect,
                &camera,
                &mut self.session,
                &mut self.selected_light_index,
            );
            if self.is_inset_visible {
                self.show_inset(ui, viewport_rect, &request);
            }
            self.request = Some(request);
        } else {
            ui.painter().rect_filled(viewport_rect, 0, theme::VIEWPORT_BACKGROUND);
            let hint =
                if self.session.is_loading() { "" } else { "Drop a model or a scene file here" };
            ui.painter().text(
                viewport_rect.center(),
                Align2::CENTER_CENTER,
                hint,
                FontId::proportional(20.0),
                Color32::GRAY,
            );
        }
        self.show_notifications(ui, viewport_rect);
    }

    /// Advances the animation time during playback.
    fn advance_time(&mut self, ui: &Ui, scene: &Scene) {
        self.is_playing ^= is_key_pressed(ui, Key::Space);
        if let Some(seconds) = scene.loop_seconds().filter(|_| self.is_playing) {
            let time = &mut self.session.options.time;
            let next_time = *time + f64::from(ui.input(|input| input.stable_dt).min(0.25));
            *time = (next_time.rem_euclid(seconds) * 1e3).round() / 1e3;
            ui.ctx().request_repaint();
        }
    }

    /// Returns the user's camera if set, and otherwise the scene's default camera.
    fn resolve_camera(&mut self, scene: &Arc<Scene>, size: Size) -> Camera {
        let loaded_scene = self.session.loaded_scene.as_mut();
        match (loaded_scene, &self.default_camera_cache) {
            (Some(loaded_scene), _) if let Some(camera) = loaded_scene.user_camera => camera,
            (_, Some((cached_scene, cached_size, camera)))
                if Arc::ptr_eq(cached_scene, scene) && *cached_size == size =>
            {
                *camera
            }
            (loaded_scene, _) => {
                // Exclude floors and walls from framing, so that adding one does not move the
                // camera.
                let framing_scene = loaded_scene.map_or_else(
                    || (**scene).clone(),
                    |loaded_scene| loaded_scene.to_framing_scene(),
                );
                let camera = Options { size, ..self.session.options.clone() }
                    .camera_for_animation(&framing_scene);
                self.default_camera_cache = Some((scene.clone(), size, camera));
                camera
            }
        }
    }

    fn show_inset(&mut self, ui: &mut Ui, viewport_rect: Rect, request: &RenderRequest) {
        let light_index =
            self.selected_light_index.min(request.scene.lights.len().saturating_sub(1));
        let is_cube_map = matches!(
            request.scene.lights.get(light_index).map(|light| &light.kind),
            Some(inei::scene::LightKind::Point { .. })
        );
        let inset_size = vec2(if is_cube_map { 1.5 } else { 1.0 }, 1.0)
            * INSET_SIZE.min(viewport_rect.size().min_elem() * 0.4).round();
        let inset_rect =
            Align2::LEFT_BOTTOM.align_size_within_rect(inset_size, viewport_rect.shrink(14.0));
        let pixel_size = inset_size * ui.pixels_per_point();
        let Ok(size) = Size::new(pixel_size.x as u32, pixel_size.y as u32) else { return };
        let options = Options {
            size,
            show: Show::ShadowMap(Some(light_index + 1)),
            ..request.options.clone()
        };
        self.inset_viewport.update(ui.ctx(), RenderRequest { options, ..request.clone() });

        let frame_rect = inset_rect.expand(4.0).with_min_y(inset_rect.top() - 22.0);
        ui.painter().rect_filled(frame_rect, 6, theme::PANEL_BACKGROUND);
        let title = if self.inset_viewport.last_result.is_ok() {
            "Shadow map"
        } else {
            "This light casts no shadow"
        };
        ui.painter().text(
            frame_rect.left_top() + vec2(8.0, 4.0),
            Align2::LEFT_TOP,
            title,
            FontId::proportional(12.0),
            theme::ACCENT,
        );
        if self.inset_viewport.last_result.is_ok() {
            paint_viewport(ui, &self.inset_viewport, inset_rect, false);
        }
    }

    /// Overlays errors, prompts and progress on the viewport.
    fn show_notifications(&mut self, ui: &mut Ui, viewport_rect: Rect) {
        let ui = &mut ui.new_child(egui::UiBuilder::new().max_rect(viewport_rect.shrink(14.0)));
        let create_frame = |fill| egui::Frame::new().fill(fill).corner_radius(6).inner_margin(10);
        if let Some(error) =
            self.session.get_error_message().or(self.viewport.last_result.clone().err())
        {
            create_frame(theme::ERROR_BACKGROUND)
                .show(ui, |ui| ui.label(RichText::new(error).monospace().color(Color32::WHITE)));
        }
        if let Some(notice) = self.gpu_notice.clone() {
            create_frame(theme::PANEL_BACKGROUND).show(ui, |ui| {
                ui.label(notice);
                if ui.button("Dismiss").clicked() {
                    self.gpu_notice = None;
                }
            });
        }
        if self.session.has_conflict {
            create_frame(theme::PANEL_BACKGROUND).show(ui, |ui| {
                ui.label("The scene file has changed, and so has the scene in this window.");
                ui.horizontal(|ui| {
                    if ui.button("Load the file").clicked() {
                        self.session.reload(true);
                    }
                    self.session.has_conflict &= !ui.button("Keep my edits").clicked();
                });
            });
        }
        if self.session.is_loading() {
            create_frame(theme::PANEL_BACKGROUND).show(ui, |ui| ui.label("Loading…"));
        }
    }
}

fn is_key_pressed(ui: &Ui, key: Key) -> bool {
    !ui.ctx().egui_wants_keyboard_input()
        && ui.input(|input| input.key_pressed(key) && input.modifiers.is_none())
}

/// Applies orbit, pan and zoom input to `camera`. Returns whether it changed.
fn handle_camera_input(ui: &Ui, response: &egui::Response, camera: &mut Camera) -> bool {
    let previous_camera = *camera;
    let normalize_drag =
        |drag: Vec2| DVec2::new(drag.x.into(), drag.y.into()) / f64::from(response.rect.height());
    let (touch, shift) = ui.input(|input| (input.multi_touch(), input.modifiers.shift));
    let drag = normalize_drag(touch.map_or(response.drag_delta(), |touch| touch.translation_delta));
    if response.dragged() && drag != DVec2::ZERO {
        let is_orbit = response.dragged_by(PointerButton::Primary) && !shift && touch.is_none();
        if is_orbit { camera.orbit(drag) } else { camera.pan(drag) }
    }
    let zoom = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y / 300.0).exp());
    if response.contains_pointer() && zoom != 1.0 {
        camera.zoom(zoom.into());
    }
    *camera != previous_camera
}

fn paint_viewport(ui: &Ui, viewport: &Viewport, viewport_rect: Rect, has_transparency: bool) {
    const CHECKER_SIZE: f32 = 16.0;
    let painter = ui.painter_at(viewport_rect);
    if has_transparency {
        painter.rect_filled(viewport_rect, 0, Color32::from_gray(0xf4));
        let (column_count, row_count) = (
            (viewport_rect.width() / CHECKER_SIZE) as u32 + 1,
            (viewport_rect.height() / CHECKER_SIZE) as u32 + 1,
        );
        for (x, y) in
            (0..row_count).flat_map(|y| (y % 2..column_count).step_by(2).map(move |x| (x, y)))
        {
            let origin = viewport_rect.min + vec2(x as f32, y as f32) * CHECKER_SIZE;
            painter.rect_filled(
                Rect::from_min_size(origin, Vec2::splat(CHECKER_SIZE)),
                0,
                Color32::from_gray(0xdc),
            );
        }
    }
    if let Some(texture) = viewport.texture {
        painter.image(
            texture,
            viewport_rect,
            Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0)),
            Color32::WHITE,
        );
    }
}
