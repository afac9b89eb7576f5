//! Adapter selection and device creation.

use std::sync::{Arc, OnceLock};

use wgpu::{DeviceType, Features, Limits, TextureFormat};

/// An error from the GPU backend.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// No GPU adapter is available.
    #[error(
        "no GPU adapter was found. Install a Vulkan or OpenGL driver, or set backend to \"cpu\"."
    )]
    NoAdapter,
    /// The scene exceeds a device limit.
    #[error("{0} exceeds the GPU device's limits. Set backend to \"cpu\".")]
    TooLarge(&'static str),
    /// An allocation on the device failed.
    #[error("the GPU ran out of memory. Reduce size or samples, or set backend to \"cpu\".")]
    OutOfMemory,
    /// The driver was reset, or the device was removed or destroyed.
    #[error("the GPU device was lost: {0}. Try again, or set backend to \"cpu\".")]
    DeviceLost(String),
    /// The driver failed in another way.
    #[error("the GPU failed: {0}\nSet backend to \"cpu\".")]
    Device(String),
}

/// A device and its queue.
#[derive(Clone, Debug)]
pub struct Context {
    /// Information about the adapter.
    pub adapter: wgpu::AdapterInfo,
    /// The wgpu device.
    pub device: wgpu::Device,
    /// The device's command queue.
    pub queue: wgpu::Queue,
    /// Set when the device is lost.
    pub(crate) loss_reason: Arc<OnceLock<String>>,
}

impl Context {
    /// Wraps an open device, and replaces its device-lost callback. Clone the result to share it.
    pub fn new(adapter: wgpu::AdapterInfo, device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let context = Self { adapter, device, queue, loss_reason: Arc::default() };
        #[cfg(not(target_family = "wasm"))]
        context.register_loss_callback();
        context
    }

    /// Opens a device on the preferred adapter, without a window surface.
    #[cfg(not(target_family = "wasm"))]
    pub fn headless() -> Result<Self, Error> {
        let requested = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::from_env()
                .unwrap_or(wgpu::PowerPreference::HighPerformance),
            ..Default::default()
        };
        // OpenGL is slow to initialize, so it is tried only if no primary backend has an adapter.
        let adapter =
            [wgpu::Backends::PRIMARY, wgpu::Backends::SECONDARY].into_iter().find_map(|backends| {
                let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
                    backends: backends & requested.backends,
                    ..wgpu::InstanceDescriptor::new_without_display_handle_from_env()
                });
                pollster::block_on(instance.request_adapter(&options)).ok()
            });
        pollster::block_on(Self::open(&adapter.ok_or(Error::NoAdapter)?))
    }

    /// Always fails: browsers create devices only asynchronously. Use [`open`](Self::open).
    #[cfg(target_family = "wasm")]
    pub fn headless() -> Result<Self, Error> {
        Err(Error::NoAdapter)
    }

    /// Opens a device on `adapter`.
    pub async fn open(adapter: &wgpu::Adapter) -> Result<Self, Error> {
        let result = adapter.request_device(&Self::descriptor(adapter)).await;
        let (device, queue) = result.map_err(|error| Error::Device(error.to_string()))?;
        Ok(Self::new(adapter.get_info(), device, queue))
    }

    /// The device descriptor to request: WebGL2's limits, with the maximum texture and buffer sizes
    /// of `adapter`.
    pub fn descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
        let adapter_limits = adapter.limits();
        let limits = Limits {
            max_buffer_size: adapter_limits.max_buffer_size,
            ..Limits::downlevel_webgl2_defaults()
        };
        wgpu::DeviceDescriptor {
            required_features: adapter.features() & Features::DEPTH32FLOAT_STENCIL8,
            required_limits: limits.using_resolution(adapter_limits),
            ..Default::default()
        }
    }

    /// Whether the adapter is a hardware GPU rather than a software rasterizer.
    pub fn is_hardware(&self) -> bool {
        self.adapter.device_type != DeviceType::Cpu
    }

    /// Whether depths have a fixed step. OpenGL maps them to −1 to 1 and back, which loses the
    /// precision near 0, and a 24-bit format is fixed-point. Both need a farther near plane.
    pub fn has_low_depth_precision(&self) -> bool {
        self.adapter.backend == wgpu::Backend::Gl
            || self.get_depth_stencil_format() == TextureFormat::Depth24PlusStencil8
    }

    pub(crate) fn get_depth_stencil_format(&self) -> TextureFormat {
        if self.device.features().contains(Features::DEPTH32FLOAT_STENCIL8) {
            TextureFormat::Depth32FloatStencil8
        } else {
            TextureFormat::Depth24PlusStencil8
        }
    }

    /// The maximum width or height of a 2D texture.
    pub fn max_texture_dimension(&self) -> u32 {
        self.device.limits().max_texture_dimension_2d
    }
}
