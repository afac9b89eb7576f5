//! A real window under Xvfb, whose device fails.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use inei::{
    Backend, LoadOptions, Options, Size,
    formats::Memory,
    gpu::{self, wgpu},
};
use winit::platform::x11::EventLoopBuilderExtX11;

use super::*;

/// Set in the child process that has a display.
const CHILD_VARIABLE: &str = "INEI_TEST_HAS_XVFB";
const TIMEOUT: Duration = Duration::from_secs(120);

/// The action applied to each window in turn, once it has drawn the edited scene.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    DestroyDeviceBetweenFrames,
    DestroyDeviceBeforePainting,
    CauseUncapturedError,
    Close,
}

const STEPS: [Step; 4] = [
    Step::DestroyDeviceBetweenFrames,
    Step::DestroyDeviceBeforePainting,
    Step::CauseUncapturedError,
    Step::Close,
];

/// Wraps the application's frames in one window.
struct Driver<'a> {
    inner: Box<dyn eframe::App + 'a>,
    application: &'a Application,
    step: Option<Step>,
}

impl Driver<'_> {
    /// Returns the device once the edited scene is on the screen.
    fn prepare_scene(&self) -> Option<gpu::Context> {
        let mut window = self.application.window.borrow_mut();
        let viewer = &mut window.as_mut()?.viewer;
        if viewer.session.path().is_none() {
            let mut files = Memory::default();
            files.insert("/scene.toml", "[[object]]\nshape = { type = 'sphere', radius = 1 }");
            viewer.session.open(Arc::new(files), "/scene.toml".into());
        }
        viewer.viewport.texture?;
        assert!(viewer.viewport.last_result.is_ok());
        if self.step == Some(STEPS[0]) {
            viewer.session.edit(|_| {});
        } else {
            assert!(viewer.session.is_edited());
            assert_eq!(viewer.session.options.backend, Backend::Cpu);
            let notice = viewer.gpu_notice.take().expect("a notice of the failure");
            let expected =
                if self.step == Some(Step::Close) { "Validation" } else { "device was lost" };
            assert!(notice.contains(expected), "{notice}");
        }
        if self.step == Some(Step::Close) {
            viewer.session.loaded_scene = None;
        }
        viewer.viewport.get_device().cloned()
    }
}

impl eframe::App for Driver<'_> {
    fn ui(&mut self, ui: &mut Ui, frame: &mut eframe::Frame) {
        assert!(self.application.start_time.elapsed() < TIMEOUT);
        ui.ctx().request_repaint();
        let Some((step, context)) = self.step.and_then(|step| Some((step, self.prepare_scene()?)))
        else {
            return self.inner.ui(ui, frame);
        };
        self.step = None;
        match step {
            Step::DestroyDeviceBetweenFrames => {
                context.device.destroy();
                context.wait_until_idle();
            }
            Step::DestroyDeviceBeforePainting => {}
            Step::CauseUncapturedError => {
                let usage = wgpu::TextureUsages::TEXTURE_BINDING;
                context.texture(wgpu::TextureFormat::Rgba8Unorm, [u32::MAX; 2], usage, 1, 1);
            }
            Step::Close => ui.ctx().send_viewport_cmd(ViewportCommand::Close),
        }
        self.inner.ui(ui, frame);
        if step == Step::DestroyDeviceBeforePainting {
            context.device.destroy();
        }
    }
}

/// Runs the current test in a child process, with a display of its own.
fn run_under_xvfb() {
    let mut server = Command::new("Xvfb")
        .args(["-displayfd", "1", "-nolisten", "tcp"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .expect("Xvfb, which ./check installs");
    let display = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env(CHILD_VARIABLE, "1")
        .env("DISPLAY", format!(":{display}"))
        .env_remove("WAYLAND_DISPLAY")
        .output()
        .unwrap();
    server.kill().and_then(|()| server.wait()).unwrap();
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && log.contains("1 passed"), "{log}");
}

#[test]
fn the_window_reopens_with_its_edits_after_device_failures() {
    if env::var_os(CHILD_VARIABLE).is_none() {
        return run_under_xvfb();
    }
    let options =
        Options { backend: Backend::Gpu, size: Size::new(400, 300).unwrap(), ..Options::default() };
    let launch = LaunchOptions {
        path: None,
        options,
        load_options: LoadOptions::default(),
        print_stats: false,
    };
    let application = &Application::new(launch, Instant::now());
    let window_count = Cell::new(0);
    let result = application.run(|mut options, create| {
        options.event_loop_builder = Some(Box::new(|builder| _ = builder.with_any_thread(true)));
        let create_driver: eframe::AppCreator = Box::new(|creation| {
            let step = Some(STEPS[window_count.replace(window_count.get() + 1)]);
            Ok(Box::new(Driver { inner: create(creation)?, application, step }))
        });
        eframe::run_native("inei", options, create_driver)
    });
    result.unwrap();
    assert_eq!(window_count.get(), STEPS.len());
}
