//! The viewer on an HTML canvas. The host page, in `web/playground`, opens and saves files.
#![cfg(target_family = "wasm")]

use std::{path::Path, sync::Arc};

use inei::{Backend, Format, LoadOptions, Options, formats::Memory};
use inei_viewer::{Viewer, eframe, egui};
use wasm_bindgen::prelude::*;

struct App {
    viewer: Viewer,
    context: egui::Context,
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.viewer.show(ui, |_, _| {});
    }

    fn as_any_mut(&mut self) -> Option<&mut dyn std::any::Any> {
        Some(self)
    }
}

/// In-memory files supplied by the page, keyed by path.
#[wasm_bindgen]
#[derive(Default)]
pub struct Files(Memory);

#[wasm_bindgen]
impl Files {
    /// Creates an empty file set.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file.
    pub fn add(&mut self, path: &str, bytes: Vec<u8>) {
        self.0.insert(path, bytes);
    }
}

/// Returns the supported file extensions.
#[wasm_bindgen]
pub fn extensions() -> Vec<String> {
    inei::formats::EXTENSIONS.iter().map(ToString::to_string).collect()
}

/// A running viewer.
#[wasm_bindgen]
pub struct Playground(eframe::WebRunner);

#[wasm_bindgen]
impl Playground {
    /// Starts an empty viewer on `canvas`.
    pub async fn start(canvas: web_sys::HtmlCanvasElement) -> Result<Playground, JsValue> {
        let runner = eframe::WebRunner::new();
        let web_options = eframe::WebOptions {
            wgpu_options: inei_viewer::create_wgpu_configuration(),
            dithering: false,
            ..Default::default()
        };
        let create_app = |creation_context: &eframe::CreationContext| {
            let viewer = Viewer::new(
                creation_context,
                LoadOptions::default(),
                Options { backend: Backend::Auto, ..Options::default() },
            );
            Ok(Box::new(App { viewer, context: creation_context.egui_ctx.clone() }) as _)
        };
        runner.start(canvas, web_options, Box::new(create_app)).await?;
        Ok(Self(runner))
    }

    /// Opens the model or scene file at `path` in `files`.
    pub fn open(&self, files: &Files, path: &str, render_shadow_map: bool) -> Result<(), JsError> {
        let mut app = self.borrow_app()?;
        app.viewer.session.open(Arc::new(files.0.clone()), path.into());
        app.viewer.set_shadow_map_visible(render_shadow_map);
        app.context.request_repaint();
        Ok(())
    }

    /// Returns whether the scene has unsaved changes.
    pub fn is_edited(&self) -> Result<bool, JsError> {
        Ok(self.borrow_app()?.viewer.session.is_edited())
    }

    /// Returns the current view encoded as PNG.
    pub fn picture(&self) -> Result<Option<Vec<u8>>, JsError> {
        Ok(self
            .borrow_app()?
            .viewer
            .render_snapshot()
            .map(|picture| picture?.encode(Format::Png))
            .transpose()?)
    }

    /// Returns the current view as a scene file, with paths relative to the opened file's
    /// directory.
    pub fn scene(&self) -> Result<Option<String>, JsError> {
        let viewer = &self.borrow_app()?.viewer;
        let directory = viewer.session.path().and_then(Path::parent);
        Ok(directory.and_then(|directory| viewer.serialize_scene(directory)).map(|(text, _)| text))
    }
}

impl Playground {
    fn borrow_app(&self) -> Result<std::cell::RefMut<'_, App>, JsError> {
        self.0.app_mut().ok_or_else(|| JsError::new("The viewer has stopped. Reload the page."))
    }
}
