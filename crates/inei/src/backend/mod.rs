//! The interface that each backend implements, and backend selection.

mod cpu;
#[cfg(feature = "gpu")]
mod gpu;

use std::collections::VecDeque;

use inei_backend_cpu::{AovBuffers, Rasterizer};
use inei_prepare::{FrameDescriptor, FramePreparer};
use inei_scene::Scene;

use self::cpu::CpuBackend;
#[cfg(feature = "gpu")]
pub use self::gpu::GpuBackend;
use crate::{Backend, Error};

/// A view to render, and its output buffers. An empty buffer is not rendered.
pub struct PendingView<'a> {
    pub descriptor: FrameDescriptor,
    pub pixels: &'a mut [[u8; 4]],
    pub aovs: AovBuffers<'a>,
}

/// The state, with its caches, that all backends use.
#[derive(Default)]
pub struct SharedResources {
    pub preparer: FramePreparer,
    /// Renders the AOVs of every backend, so that they are identical.
    pub rasterizer: Rasterizer,
}

/// Renders views into memory.
pub trait RenderBackend {
    /// Renders `views` in order, and removes each that is complete. After an error, the remaining
    /// ones can be passed to another backend.
    fn render_views(
        &mut self,
        resources: &mut SharedResources,
        scene: &Scene,
        views: &mut VecDeque<PendingView>,
    ) -> Result<(), Error>;
}

/// One instance of each backend.
#[derive(Default)]
pub struct Backends {
    cpu: CpuBackend,
    #[cfg(feature = "gpu")]
    pub gpu: GpuBackend,
}

impl Backends {
    /// Returns the implementation that `backend` selects.
    pub fn select(&mut self, backend: Backend) -> &mut dyn RenderBackend {
        match self.resolve(backend) {
            Backend::Cpu | Backend::Auto => &mut self.cpu,
            #[cfg(feature = "gpu")]
            Backend::Gpu => &mut self.gpu,
        }
    }

    pub fn resolve(&mut self, backend: Backend) -> Backend {
        backend.resolve(|| {
            cfg_select! {
                feature = "gpu" => self.gpu.is_hardware(),
                _ => false,
            }
        })
    }
}
