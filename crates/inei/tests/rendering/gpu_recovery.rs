//! The GPU backend after real device failures.

use std::{
    future::Future,
    sync::Mutex,
    task::{self, Poll, Waker},
};

use inei::{
    Backend, Error, Layer, Options, Renderer, Scene,
    gpu::{self, wgpu},
};

use crate::support::*;

/// Native wgpu futures are ready when they are created.
fn get_ready_value<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut task::Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => panic!("the future is pending"),
    }
}

/// A device that `auto` selects even on a software driver.
fn open_device(configure: impl FnOnce(&mut wgpu::DeviceDescriptor)) -> gpu::Context {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = get_ready_value(instance.request_adapter(&Default::default())).unwrap();
    let mut descriptor = gpu::Context::descriptor(&adapter);
    configure(&mut descriptor);
    let (device, queue) = get_ready_value(adapter.request_device(&descriptor)).unwrap();
    let info =
        wgpu::AdapterInfo { device_type: wgpu::DeviceType::DiscreteGpu, ..adapter.get_info() };
    gpu::Context::new(info, device, queue)
}

fn create_scene() -> Scene {
    let torus = "[[object]]\nshape = { type = 'torus', radius = 3, tube = 1, segments = 16 }";
    parse_top_down_scene(&format!(
        "[[light]]\ntype = 'point'\nposition = [2, 6, 1]\nshadow = true\n{FLOOR}{torus}"
    ))
}

fn create_options(backend: Backend, side: u32) -> Options {
    Options { backend, ..options_with_size(side, side) }
}

#[test]
fn a_lost_device_is_replaced() {
    let (scene, options) = (create_scene(), create_options(Backend::Gpu, 64));
    let context = gpu::Context::headless().unwrap();
    let mut renderer = Renderer::on_device(context.clone());
    let expected = renderer.render(&scene, &options).unwrap();
    context.device.destroy();
    assert_eq!(renderer.render(&scene, &options).unwrap(), expected);
    assert!(matches!(context.check_device(), Err(gpu::Error::DeviceLost(_))));
}

#[test]
fn auto_uses_the_cpu_while_a_lost_device_has_no_replacement() {
    static NEXT_DEVICE: Mutex<Option<gpu::Context>> = Mutex::new(None);
    let (scene, context) = (create_scene(), open_device(|_| {}));
    *NEXT_DEVICE.lock().unwrap() = Some(context.clone());
    let mut renderer = Renderer::with_device_provider(|| {
        NEXT_DEVICE.lock().unwrap().take().ok_or(gpu::Error::NoAdapter)
    });
    let mut render = |backend| renderer.render(&scene, &create_options(backend, 64));
    let gpu_picture = render(Backend::Gpu).unwrap();
    assert_eq!(render(Backend::Auto).unwrap(), gpu_picture);

    context.device.destroy();
    for _ in 0..2 {
        assert_eq!(render(Backend::Auto).unwrap(), render(Backend::Cpu).unwrap());
    }
    assert!(matches!(render(Backend::Gpu), Err(Error::Gpu(gpu::Error::NoAdapter))));

    *NEXT_DEVICE.lock().unwrap() = Some(open_device(|_| {}));
    assert_eq!(render(Backend::Gpu).unwrap(), gpu_picture);
}

#[test]
fn auto_falls_back_for_frames_past_the_device_limits() {
    let context = open_device(|descriptor| descriptor.required_limits.max_buffer_size = 1 << 20);
    let (scene, mut renderer) = (create_scene(), Renderer::on_device(context));
    let small_picture = renderer.render(&scene, &create_options(Backend::Gpu, 64)).unwrap();
    // The readback buffer takes 1.4 MB.
    let cameras = [scene.camera.unwrap(); 3];
    let [cpu, auto, gpu] = [Backend::Cpu, Backend::Auto, Backend::Gpu].map(|backend| {
        let options = create_options(backend, 600);
        let frames =
            renderer.render_views(&scene, &cameras, &options, &[Layer::Color, Layer::Depth]);
        frames.map(|frames| (frames.color, frames.depth))
    });
    assert!(auto.unwrap() == cpu.unwrap());
    assert!(matches!(gpu, Err(Error::Gpu(gpu::Error::Device(_)))));
    assert_eq!(renderer.render(&scene, &create_options(Backend::Auto, 64)).unwrap(), small_picture);
}

#[test]
fn drawing_to_a_texture_returns_device_errors() {
    let context =
        open_device(|descriptor| descriptor.required_limits.max_texture_dimension_2d = 2048);
    let usage = wgpu::TextureUsages::RENDER_ATTACHMENT;
    let texture = context.texture(wgpu::TextureFormat::Rgba8Unorm, [64; 2], usage, 1, 1);
    let view = &texture.create_view(&Default::default());
    let (scene, mut renderer) = (create_scene(), Renderer::on_device(context.clone()));
    let mut draw = |side| {
        let destination = gpu::Destination { view, premultiplied: true };
        renderer.render_to_texture(&scene, &create_options(Backend::Gpu, side), &destination)
    };
    assert!(matches!(draw(3000), Err(Error::Gpu(gpu::Error::Device(_)))));
    draw(64).unwrap();
    context.device.destroy();
    assert!(matches!(draw(64), Err(Error::Gpu(gpu::Error::DeviceLost(_)))));
}

#[test]
fn a_device_without_float_depth_stencil_matches_the_cpu() {
    let context = open_device(|descriptor| descriptor.required_features = wgpu::Features::empty());
    assert!(context.has_low_depth_precision());
    let mut renderer = Renderer::on_device(context);
    crate::backends::assert_backends_match(
        &mut renderer,
        "24-bit depth",
        &create_scene(),
        &options_with_size(IMAGE_SIZE, IMAGE_SIZE),
    );
}
