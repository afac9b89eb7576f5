//! The GPU backend. Its device is opened on first use, and replaced when it is lost.

use std::collections::VecDeque;

use inei_backend_gpu::{Context, Error, Rasterizer};
use inei_prepare::{FrameDescriptor, FramePreparer, PreparedFrame};
use inei_scene::Scene;

use super::{PendingView, RenderBackend, SharedResources};
use crate::threads;

/// Opens a device, or returns a shared one that is not lost.
pub type DeviceProvider = fn() -> Result<Context, Error>;

pub struct GpuBackend {
    provider: DeviceProvider,
    /// `None` until first use, so that no other use loads a graphics driver, and after a failure to open.
    rasterizer: Option<Rasterizer>,
    /// Whether the last attempt to open a device failed.
    is_unavailable: bool,
}

impl Default for GpuBackend {
    fn default() -> Self {
        Self::new(None, Context::headless)
    }
}

impl GpuBackend {
    pub fn new(context: Option<Context>, provider: DeviceProvider) -> Self {
        Self { provider, rasterizer: context.map(Rasterizer::new), is_unavailable: false }
    }

    /// Whether the device is a hardware GPU. A failure to open one is not retried here, because
    /// `auto` would repeat the search for drivers on every frame.
    pub fn is_hardware(&mut self) -> bool {
        !self.is_unavailable && self.get_rasterizer().is_ok_and(|gpu| gpu.context().is_hardware())
    }

    /// The rasterizer, on a newly opened device if there is none.
    pub fn get_rasterizer(&mut self) -> Result<&mut Rasterizer, Error> {
        match &mut self.rasterizer {
            Some(rasterizer) => Ok(rasterizer),
            slot => {
                let context = (self.provider)();
                self.is_unavailable = context.is_err();
                Ok(slot.insert(Rasterizer::new(context?)))
            }
        }
    }

    /// Prepares a frame for the depth precision of the device.
    pub fn prepare_frame(
        &mut self,
        preparer: &mut FramePreparer,
        scene: &Scene,
        descriptor: FrameDescriptor,
    ) -> Result<PreparedFrame, Error> {
        let low_depth_precision = self.get_rasterizer()?.context().has_low_depth_precision();
        let descriptor = FrameDescriptor { low_depth_precision, ..descriptor };
        Ok(threads::run(|| preparer.prepare_frame(scene, &descriptor)))
    }

    /// Draws `frame` into `pixels`. If the device is lost, draws it once more on a new one.
    #[cfg(not(target_family = "wasm"))]
    fn draw(&mut self, frame: &PreparedFrame, pixels: &mut [[u8; 4]]) -> Result<(), Error> {
        match self.get_rasterizer()?.draw(frame, pixels) {
            Err(Error::DeviceLost(_)) => {
                self.rasterizer = None;
                self.get_rasterizer()?.draw(frame, pixels)
            }
            result => result,
        }
    }
}

impl RenderBackend for GpuBackend {
    /// The CPU renders the AOVs of each view while the GPU renders its color.
    #[cfg(not(target_family = "wasm"))]
    fn render_views(
        &mut self,
        SharedResources { preparer, rasterizer }: &mut SharedResources,
        scene: &Scene,
        views: &mut VecDeque<PendingView>,
    ) -> Result<(), crate::Error> {
        use inei_backend_cpu::RenderJob;
        while let Some(PendingView { descriptor, pixels, aovs }) = views.front_mut() {
            let frame = &self.prepare_frame(preparer, scene, *descriptor)?;
            let aov_job = RenderJob { frame, pixels: &mut [], aovs: std::mem::take(aovs) };
            let render_color = || if pixels.is_empty() { Ok(()) } else { self.draw(frame, pixels) };
            let render_aovs = || rasterizer.render(&mut [aov_job]);
            threads::run(|| rayon::join(render_color, render_aovs)).0?;
            views.pop_front();
        }
        Ok(())
    }

    /// A browser has no synchronous readback.
    #[cfg(target_family = "wasm")]
    fn render_views(
        &mut self,
        _: &mut SharedResources,
        _: &Scene,
        _: &mut VecDeque<PendingView>,
    ) -> Result<(), crate::Error> {
        Err(crate::Error::invalid_option("backend", "gpu", "a browser renders only to a texture"))
    }
}
