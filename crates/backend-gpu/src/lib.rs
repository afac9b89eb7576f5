//! Draws a [`PreparedFrame`] with wgpu, within the limits of WebGL2.
//!
//! The passes are: the shadow atlas; depth peeling; the depth prepass and color of opaque and
//! alpha-tested draws; the transparent layers, back to front; and compositing over the background.
//! The lighting in its shaders is traced from `inei-shading`, so no formula is written here.

mod atlas;
mod context;
mod cookie_atlas;
mod depth_ties;
mod draws;
mod face_groups;
mod frame;
mod light_buffer;
mod pipelines;
#[cfg(not(target_family = "wasm"))]
mod readback;
mod recovery;
mod resources;
mod shader;
mod targets;
mod uniforms;
mod upload;

pub use context::{Context, Error};
pub use frame::{Destination, LAYERS};
pub use wgpu;

use inei_prepare::PreparedFrame;

use crate::{pipelines::PipelineCache, resources::Resources, targets::RenderTargetCache};

/// The GPU backend. It caches pipelines, and the buffers and textures of the last frame. All frames
/// passed to it must come from the same preparer.
pub struct Rasterizer {
    context: Context,
    pipelines: PipelineCache,
    resources: Resources,
    targets: RenderTargetCache,
    /// The shadow generation of the shadow atlas's contents.
    shadow_generation: Option<(u64, Vec<[u32; 2]>)>,
    #[cfg(not(target_family = "wasm"))]
    readback_buffer: Option<wgpu::Buffer>,
}

impl Rasterizer {
    /// Creates a rasterizer on the given device.
    pub fn new(context: Context) -> Self {
        // Objects that fail to allocate are invalid. The first frame detects that, and replaces
        // them.
        let create = || (PipelineCache::new(&context.device), Resources::new(&context));
        let mut created = None;
        _ = context.capture_errors(|| created = Some(create()));
        let (pipelines, resources) = created.expect("creating resources does not panic");
        Self {
            pipelines,
            resources,
            targets: RenderTargetCache::default(),
            shadow_generation: None,
            #[cfg(not(target_family = "wasm"))]
            readback_buffer: None,
            context,
        }
    }

    /// The device and queue that it renders with.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Submits the commands that render `frame` into `destination`, which must have the frame's
    /// size.
    pub fn draw_to(
        &mut self,
        frame: &PreparedFrame,
        destination: &Destination,
    ) -> Result<(), Error> {
        self.run_with_recovery(|rasterizer| {
            let lighting = rasterizer.prepare(frame)?;
            rasterizer.render_view(frame, &frame.view, &lighting, destination);
            Ok(())
        })
    }
}
