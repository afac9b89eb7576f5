//! The top-level renderer.

use std::collections::VecDeque;

use inei_backend_cpu::{AovBuffers, Rasterizer, SimdLevel};
use inei_prepare::{FrameDescriptor, Output};
use inei_scene::{Camera, Scene};

use crate::{
    Backend, Error, Frames, Layer, Options, Picture, Show,
    backend::{Backends, PendingView, SharedResources},
    shadow_map_view, threads,
};
#[cfg(feature = "gpu")]
use crate::{backend::GpuBackend, gpu};

/// Renders scenes. Reuse one across frames: it caches prepared meshes and textures for as long as
/// consecutive frames use them.
#[derive(Default)]
pub struct Renderer {
    resources: SharedResources,
    backends: Backends,
}

impl Renderer {
    /// Creates a renderer that uses the highest SIMD level that the processor supports.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates a renderer that uses SIMD level `level`.
    pub fn with_simd_level(level: SimdLevel) -> Self {
        let rasterizer = Rasterizer::with_simd_level(level);
        Self { resources: SharedResources { rasterizer, ..Default::default() }, ..Self::default() }
    }

    /// Renders one image.
    pub fn render(&mut self, scene: &Scene, options: &Options) -> Result<Picture, Error> {
        let mut picture = Picture::new(options.size);
        self.render_into(scene, options, &mut picture)?;
        Ok(picture)
    }

    /// Renders into `picture`, reusing its allocation if the size is unchanged.
    pub fn render_into(
        &mut self,
        scene: &Scene,
        options: &Options,
        picture: &mut Picture,
    ) -> Result<(), Error> {
        if picture.size() != options.size {
            *picture = Picture::new(options.size);
        }
        options.check(scene)?;
        let descriptor = create_frame_descriptor(options, options.camera(scene));
        let Show::ShadowMap(light) = options.show else {
            let view = PendingView {
                descriptor,
                pixels: &mut picture.pixels,
                aovs: AovBuffers::default(),
            };
            return self.dispatch_views(scene, options, [view].into());
        };
        let SharedResources { preparer, rasterizer } = &mut self.resources;
        threads::run(|| {
            shadow_map_view::render_shadow_maps(
                rasterizer,
                &preparer.prepare_frame(&options.apply_overrides(scene), &descriptor),
                light,
                picture,
            )
        })
    }

    /// Renders `layers` for each of `cameras`. The studio lights are fixed in world space, so that
    /// views are consistent and share shadow maps.
    pub fn render_views(
        &mut self,
        scene: &Scene,
        cameras: &[Camera],
        options: &Options,
        layers: &[Layer],
    ) -> Result<Frames, Error> {
        if let Show::ShadowMap(_) = options.show {
            return Err(Error::invalid_option(
                "show",
                options.show,
                "multiple views require color, depth or normals",
            ));
        }
        let (pixels_per_view, size) = (options.size.area(), options.size);
        let frames = pixels_per_view
            .checked_mul(cameras.len())
            .and_then(|pixel_count| Frames::new(pixel_count, layers));
        let mut frames = frames.ok_or(Error::OutOfMemory { view_count: cameras.len(), size })?;
        let descriptors = cameras.iter().map(|&camera| {
            let descriptor = create_frame_descriptor(options, camera);
            let output =
                if layers.contains(&Layer::Color) { descriptor.output } else { Output::Depth };
            FrameDescriptor { output, fixed_studio: true, ..descriptor }
        });
        let views = (descriptors.zip(frames.iter_views_mut(pixels_per_view)))
            .map(|(descriptor, (pixels, aovs))| PendingView { descriptor, pixels, aovs });
        self.dispatch_views(scene, options, views.collect())?;
        Ok(frames)
    }

    /// With [`Backend::Auto`], the CPU renders the first view that fails and all later ones.
    fn dispatch_views(
        &mut self,
        scene: &Scene,
        options: &Options,
        mut views: VecDeque<PendingView>,
    ) -> Result<(), Error> {
        let scene = options.apply_overrides(scene);
        let mut render_with = |backend| {
            self.backends.select(backend).render_views(&mut self.resources, &scene, &mut views)
        };
        match render_with(options.backend) {
            Err(_) if options.backend == Backend::Auto => render_with(Backend::Cpu),
            result => result,
        }
    }

    /// Applies [`Backend::resolve`] with this renderer's device.
    pub fn resolve(&mut self, backend: Backend) -> Backend {
        self.backends.resolve(backend)
    }
}

#[cfg(feature = "gpu")]
impl Renderer {
    /// Creates a renderer whose GPU backend uses an existing device, such as a window's.
    pub fn on_device(context: gpu::Context) -> Self {
        Self::with_gpu_backend(GpuBackend::new(Some(context), gpu::Context::headless))
    }

    /// Creates a renderer that calls `provider` for its device: on first use, and after losing one.
    pub fn with_device_provider(provider: fn() -> Result<gpu::Context, gpu::Error>) -> Self {
        Self::with_gpu_backend(GpuBackend::new(None, provider))
    }

    fn with_gpu_backend(gpu: GpuBackend) -> Self {
        let mut renderer = Self::default();
        renderer.backends.gpu = gpu;
        renderer
    }

    /// Renders with the GPU into a texture of `options.size`, without readback. The texture belongs
    /// to the device, so after [`gpu::Error::DeviceLost`] replace both it and the renderer.
    pub fn render_to_texture(
        &mut self,
        scene: &Scene,
        options: &Options,
        destination: &gpu::Destination,
    ) -> Result<(), Error> {
        options.check(scene)?;
        let descriptor = create_frame_descriptor(options, options.camera(scene));
        let (gpu, scene) = (&mut self.backends.gpu, options.apply_overrides(scene));
        let frame = gpu.prepare_frame(&mut self.resources.preparer, &scene, descriptor)?;
        Ok(gpu.get_rasterizer()?.draw_to(&frame, destination)?)
    }
}

fn create_frame_descriptor(options: &Options, camera: Camera) -> FrameDescriptor {
    FrameDescriptor {
        width: options.size.width(),
        height: options.size.height(),
        samples: options.samples,
        camera,
        time: options.time,
        low_depth_precision: false,
        fixed_studio: false,
        output: match options.show {
            Show::Color | Show::ShadowMap(_) => Output::Color,
            Show::Depth => Output::Depth,
            Show::Normals => Output::Normals,
        },
    }
}
