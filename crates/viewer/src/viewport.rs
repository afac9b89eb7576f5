//! Renders into egui textures, only when the render inputs change.

use std::{sync::Arc, time::Duration};

use eframe::{
    egui::{self, ColorImage, TextureHandle, TextureId, TextureOptions},
    egui_wgpu::{RenderState, WgpuConfiguration, WgpuSetup, WgpuSetupCreateNew},
};
use inei::{
    Backend, Options, Picture, Renderer, Scene,
    gpu::{self, wgpu},
    scene::Camera,
};
use web_time::Instant;

use crate::worker::Worker;

/// How long to block for a CPU frame. A frame that finishes in time appears with the input that
/// caused it; a slower one completes asynchronously.
const FRAME_TIMEOUT: Duration = Duration::from_millis(40);

/// Returns the eframe device configuration that lets the GPU backend share the window's device.
pub fn create_wgpu_configuration() -> WgpuConfiguration {
    let device_descriptor = Arc::new(gpu::Context::descriptor);
    let setup =
        WgpuSetupCreateNew { device_descriptor, ..WgpuSetupCreateNew::without_display_handle() };
    WgpuConfiguration { wgpu_setup: WgpuSetup::CreateNew(setup), ..Default::default() }
}

/// All inputs that determine a frame.
#[derive(Clone)]
pub struct RenderRequest {
    pub scene: Arc<Scene>,
    pub camera: Camera,
    pub options: Options,
}

impl RenderRequest {
    fn is_equivalent(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.scene, &other.scene)
            && self.camera == other.camera
            && self.options == other.options
    }

    pub fn to_scene(&self) -> Scene {
        Scene { camera: Some(self.camera), ..(*self.scene).clone() }
    }
}

type RenderResult<T> = Result<(T, Duration), String>;

/// A live render of a scene into an egui texture.
pub struct Viewport {
    cpu_worker: Worker<RenderRequest, RenderResult<ColorImage>>,
    cpu_texture: Option<TextureHandle>,
    gpu: Option<GpuViewport>,
    last_request: Option<RenderRequest>,
    /// The texture of the latest frame.
    pub texture: Option<TextureId>,
    /// The render time of the latest frame, or its error message.
    pub last_result: Result<Duration, String>,
    /// The number of completed render attempts.
    pub frame_count: u64,
}

impl Viewport {
    pub fn new(context: &egui::Context, render_state: Option<&RenderState>) -> Self {
        let (mut renderer, mut picture) =
            (Renderer::new(), Picture::new(inei::Size::new(1, 1).expect("a valid size")));
        let cpu_worker = Worker::new(context, move |request: RenderRequest| {
            let start = Instant::now();
            let options = Options { backend: Backend::Cpu, ..request.options.clone() };
            renderer
                .render_into(&request.to_scene(), &options, &mut picture)
                .map_err(|error| error.to_string())?;
            let size = [options.size.width() as usize, options.size.height() as usize];
            let convert = if picture.is_opaque() {
                ColorImage::from_rgba_premultiplied
            } else {
                ColorImage::from_rgba_unmultiplied
            };
            Ok((convert(size, picture.pixels().as_flattened()), start.elapsed()))
        });
        let gpu = render_state.map(GpuViewport::new);
        Self {
            cpu_worker,
            cpu_texture: None,
            gpu,
            last_request: None,
            texture: None,
            last_result: Ok(Duration::ZERO),
            frame_count: 0,
        }
    }

    /// Resolves `backend` to a concrete backend, or to the CPU if there is no GPU device.
    pub fn resolve_backend(&mut self, backend: Backend) -> Backend {
        self.gpu
            .as_mut()
            .map_or(Backend::Cpu, |gpu_viewport| gpu_viewport.renderer.resolve(backend))
    }

    /// The window's device.
    #[cfg(not(target_family = "wasm"))]
    pub fn get_device(&self) -> Option<&gpu::Context> {
        self.gpu.as_ref().map(|gpu_viewport| &gpu_viewport.context)
    }

    /// Draws `request` if it has changed. Returns the error if the GPU fails to draw it.
    pub fn update(
        &mut self,
        context: &egui::Context,
        request: RenderRequest,
    ) -> Option<gpu::Error> {
        let mut gpu_error = None;
        let is_new = !self
            .last_request
            .as_ref()
            .is_some_and(|last_request| last_request.is_equivalent(&request));
        let uses_gpu = self.resolve_backend(request.options.backend) == Backend::Gpu
            && !matches!(request.options.show, inei::Show::ShadowMap(_));
        match &mut self.gpu {
            _ if !is_new => {}
            Some(gpu_viewport) if uses_gpu => {
                let result = gpu_viewport.render(&request);
                if let Err(inei::Error::Gpu(error)) = &result {
                    gpu_error = Some(error.clone());
                }
                self.record_result(result.map_err(|error| error.to_string()));
            }
            _ => self.cpu_worker.submit(request.clone()),
        }
        self.last_request = Some(request);
        if let Some(result) = self
            .cpu_worker
            .poll_result(if is_new { FRAME_TIMEOUT } else { Duration::ZERO })
            .filter(|_| !uses_gpu)
        {
            let result =
                result.map(|(image, duration)| (self.upload_image(context, image), duration));
            self.record_result(result);
        }
        gpu_error
    }

    fn upload_image(&mut self, context: &egui::Context, image: ColorImage) -> TextureId {
        match &mut self.cpu_texture {
            Some(texture) if texture.resolution() == image.resolution() => {
                texture.set_partial([0, 0], image, TextureOptions::NEAREST)
            }
            cpu_texture => {
                *cpu_texture = Some(context.load_texture("picture", image, TextureOptions::NEAREST))
            }
        }
        self.cpu_texture.as_ref().map(TextureHandle::id).unwrap_or_default()
    }

    fn record_result(&mut self, result: RenderResult<TextureId>) {
        self.frame_count += 1;
        self.last_result = result.map(|(texture, duration)| {
            self.texture = Some(texture);
            duration
        });
    }
}

/// The GPU backend on the window's device. Frames are never read back.
struct GpuViewport {
    render_state: RenderState,
    context: gpu::Context,
    renderer: Renderer,
    target: Option<(wgpu::TextureView, TextureId)>,
}

impl GpuViewport {
    fn new(render_state: &RenderState) -> Self {
        let context = gpu::Context::new(
            render_state.adapter.get_info(),
            render_state.device.clone(),
            render_state.queue.clone(),
        );
        Self {
            render_state: render_state.clone(),
            renderer: Renderer::on_device(context.clone()),
            context,
            target: None,
        }
    }

    fn render(&mut self, request: &RenderRequest) -> Result<(TextureId, Duration), inei::Error> {
        let start = Instant::now();
        let (view, texture_id) =
            self.get_target([request.options.size.width(), request.options.size.height()])?;
        let destination = gpu::Destination { view: &view, premultiplied: true };
        self.renderer.render_to_texture(&request.to_scene(), &request.options, &destination)?;
        Ok((texture_id, start.elapsed()))
    }

    /// The texture to draw into. If one of a new `size` cannot be allocated, the old one is kept.
    fn get_target(&mut self, size: [u32; 2]) -> Result<(wgpu::TextureView, TextureId), gpu::Error> {
        if let Some((view, id)) = &self.target
            && [view.texture().width(), view.texture().height()] == size
        {
            return Ok((view.clone(), *id));
        }
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING;
        let view = self.context.capture_errors(|| {
            let texture = self.context.texture(wgpu::TextureFormat::Rgba8Unorm, size, usage, 1, 1);
            texture.create_view(&Default::default())
        })?;
        let mut egui_renderer = self.render_state.renderer.write();
        let texture_id = egui_renderer.register_native_texture(
            &self.render_state.device,
            &view,
            wgpu::FilterMode::Nearest,
        );
        if let Some((_, old_id)) = self.target.replace((view.clone(), texture_id)) {
            egui_renderer.free_texture(&old_id);
        }
        Ok((view, texture_id))
    }
}
