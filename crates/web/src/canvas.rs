//! The GPU backend on a canvas, through WebGPU or WebGL2.

use inei::{Options, Renderer, Scene, gpu};
use wasm_bindgen::prelude::*;

/// A canvas surface and its GPU device.
#[wasm_bindgen]
pub struct Canvas {
    surface: wgpu::Surface<'static>,
    configuration: wgpu::SurfaceConfiguration,
    context: gpu::Context,
    renderer: Renderer,
}

#[wasm_bindgen]
impl Canvas {
    /// Initializes WebGPU if `webgpu` is true, and otherwise WebGL2, on a canvas that has no
    /// context yet.
    pub async fn open(canvas: web_sys::OffscreenCanvas, webgpu: bool) -> Result<Canvas, JsError> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: if webgpu { wgpu::Backends::BROWSER_WEBGPU } else { wgpu::Backends::GL },
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let surface = instance.create_surface(wgpu::SurfaceTarget::OffscreenCanvas(canvas))?;
        let adapter_options = wgpu::RequestAdapterOptions {
            compatible_surface: Some(&surface),
            ..Default::default()
        };
        let adapter = instance.request_adapter(&adapter_options).await?;
        let context = gpu::Context::open(&adapter).await?;
        let mut configuration =
            surface.get_default_config(&adapter, 1, 1).ok_or(gpu::Error::NoAdapter)?;
        // The default WebGL2 format applies sRGB encoding, but the backend's output is already
        // encoded.
        configuration.format = configuration.format.remove_srgb_suffix();
        if webgpu {
            configuration.alpha_mode = wgpu::CompositeAlphaMode::PreMultiplied;
        }
        surface.configure(&context.device, &configuration);
        Ok(Self { surface, configuration, renderer: Renderer::on_device(context.clone()), context })
    }

    /// Returns whether the adapter is a software rasterizer.
    pub fn is_software(&self) -> bool {
        !self.context.is_hardware()
    }

    /// Returns the maximum image width and height.
    pub fn longest_side(&self) -> u32 {
        self.context.max_texture_dimension()
    }
}

impl Canvas {
    pub(crate) fn render(&mut self, scene: &Scene, options: &Options) -> Result<(), JsError> {
        let size = (options.size.width(), options.size.height());
        if (self.configuration.width, self.configuration.height) != size {
            (self.configuration.width, self.configuration.height) = size;
            self.surface.configure(&self.context.device, &self.configuration);
        }
        let (wgpu::CurrentSurfaceTexture::Success(frame)
        | wgpu::CurrentSurfaceTexture::Suboptimal(frame)) = self.surface.get_current_texture()
        else {
            return Err(JsError::new("cannot acquire the canvas's surface texture"));
        };
        let view = &frame.texture.create_view(&Default::default());
        self.renderer.render_to_texture(
            scene,
            options,
            &gpu::Destination { view, premultiplied: true },
        )?;
        self.context.queue.present(frame);
        Ok(())
    }
}
