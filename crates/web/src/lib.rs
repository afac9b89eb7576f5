//! The loading, camera control and rendering API for the web worker of `<inei-viewer>`. The element
//! itself is TypeScript, in `web/src`.
#![cfg(target_family = "wasm")]

mod attributes;
mod canvas;

use std::path::{Path, PathBuf};

use inei::{
    Backend, LoadOptions, Loaded, Options, Renderer, Show, Size,
    formats::{Cache, Error, Remote, load_from},
    glam::DVec2,
    scene::Camera,
};
use wasm_bindgen::prelude::*;

pub use self::canvas::Canvas;

/// The state of one model or scene file and its camera.
#[wasm_bindgen]
#[derive(Default)]
pub struct Stage {
    options: Options,
    load_options: LoadOptions,
    path: PathBuf,
    files: Remote,
    cache: Cache,
    /// The result of the latest load attempt.
    pending_result: Option<Result<Loaded, Error>>,
    loaded: Option<Loaded>,
    /// The camera derived from the options, cached until they change.
    default_camera: Option<Camera>,
    /// The playback time of the last frame, in seconds.
    elapsed: f64,
    /// The camera, if the user has moved it.
    user_camera: Option<Camera>,
    cpu_renderer: Renderer,
}

#[wasm_bindgen]
impl Stage {
    /// Creates the state for the file at the server path `path`.
    #[wasm_bindgen(constructor)]
    pub fn new(path: &str) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// Replaces all options with the attributes in `names` and `values`.
    pub fn configure(&mut self, names: Vec<String>, values: Vec<String>) -> Result<(), JsError> {
        let (options, load_options) = attributes::parse_attributes(names.iter().zip(&values))
            .map_err(|reason| JsError::new(&reason))?;
        let get_camera_options =
            |options: &Options| (options.azimuth, options.elevation, options.camera.clone());
        if get_camera_options(&options) != get_camera_options(&self.options) {
            (self.default_camera, self.user_camera) = (None, None);
        }
        (self.options, self.load_options) =
            (Options { size: self.options.size, ..options }, load_options);
        Ok(())
    }

    /// Supplies the contents of a requested file, or `None` if it does not exist.
    pub fn supply(&mut self, path: &str, bytes: Option<Vec<u8>>) {
        self.files.supply(Path::new(path), bytes);
    }

    /// Attempts to load, and returns the files that must be supplied first. If there are none, call
    /// `finish`.
    pub fn load(&mut self) -> Vec<String> {
        self.pending_result =
            Some(load_from(&self.files, &self.path, &self.load_options, &self.cache));
        self.files.take_wanted().iter().map(|path| path.to_string_lossy().into()).collect()
    }

    /// Clears the load cache.
    pub fn forget(&mut self) {
        self.cache.clear();
    }

    /// Commits the result of the last load attempt and frees the supplied files.
    pub fn finish(&mut self) -> Result<(), JsError> {
        (self.files, self.cache) = Default::default();
        self.loaded = self.pending_result.take().transpose()?;
        Ok(())
    }

    /// Returns the triangle count.
    pub fn triangles(&self) -> usize {
        self.loaded.as_ref().map_or(0, |loaded| loaded.report.triangles)
    }

    /// Returns the load warnings.
    pub fn warnings(&self) -> Vec<String> {
        self.loaded
            .iter()
            .flat_map(|loaded| &loaded.report.warnings)
            .map(ToString::to_string)
            .collect()
    }

    /// Returns whether the scene has a spin, an orbit or an active clip.
    pub fn moves(&self) -> bool {
        self.loaded.as_ref().is_some_and(|loaded| loaded.scene.loop_seconds().is_some())
    }

    /// Sets the image size in pixels.
    pub fn resize(&mut self, width: u32, height: u32) -> Result<(), JsError> {
        let size = Size::new(width, height).map_err(|reason| JsError::new(&reason))?;
        if std::mem::replace(&mut self.options.size, size) != size {
            self.default_camera = None;
        }
        Ok(())
    }

    /// Orbits and pans by drags measured in image heights, and zooms by the factor `zoom`.
    pub fn steer(&mut self, orbit_x: f64, orbit_y: f64, pan_x: f64, pan_y: f64, zoom: f64) {
        self.user_camera = self.resolve_camera().map(|mut camera| {
            camera.orbit(DVec2::new(orbit_x, orbit_y));
            camera.pan(DVec2::new(pan_x, pan_y));
            camera.zoom(zoom);
            camera
        });
    }

    /// Resets the camera to its default.
    pub fn reset(&mut self) {
        self.user_camera = None;
    }

    /// Returns whether the options select the GPU backend. `is_software` is whether the adapter is
    /// a software rasterizer.
    pub fn wants_gpu(&self, is_software: bool) -> bool {
        !matches!(self.options.show, Show::ShadowMap(_))
            && self.options.backend.resolve(|| !is_software) == Backend::Gpu
    }

    /// Renders to `canvas`, at `elapsed` seconds after the options' time.
    pub fn draw_on(&mut self, canvas: &mut Canvas, elapsed: f64) -> Result<(), JsError> {
        let (scene, options) = self.prepare_frame(elapsed)?;
        canvas.render(&scene, &options)
    }

    /// Renders with the CPU backend and returns RGBA bytes.
    pub fn draw(&mut self, elapsed: f64) -> Result<Vec<u8>, JsError> {
        let (scene, options) = self.prepare_frame(elapsed)?;
        Ok(self
            .cpu_renderer
            .render(&scene, &Options { backend: Backend::Cpu, ..options })?
            .into_bytes())
    }
}

impl Stage {
    fn current_time(&self) -> f64 {
        self.options.time + self.elapsed
    }

    fn resolve_camera(&mut self) -> Option<Camera> {
        let scene = &self.loaded.as_ref()?.scene;
        // A model camera may be animated by its clip, so it is not cached.
        if self.user_camera.is_none()
            && (self.default_camera.is_none() || self.options.camera.is_some())
        {
            self.default_camera = Some(
                Options { time: self.current_time(), ..self.options.clone() }
                    .camera_for_animation(scene),
            );
        }
        self.user_camera.or(self.default_camera)
    }

    fn prepare_frame(&mut self, elapsed: f64) -> Result<(inei::Scene, Options), JsError> {
        self.elapsed = elapsed;
        let camera = self.resolve_camera();
        let loaded = self.loaded.as_ref().ok_or_else(|| JsError::new("no scene is loaded"))?;
        self.options.check(&loaded.scene)?;
        let options = Options {
            azimuth: None,
            elevation: None,
            camera: None,
            time: self.current_time(),
            ..self.options.clone()
        };
        Ok((inei::Scene { camera, ..loaded.scene.clone() }, options))
    }
}
