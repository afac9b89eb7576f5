//! The window's lifetime. eframe cannot replace a window's device, so after that device fails the
//! window is reopened with the same scene, edits and camera.

use std::{
    cell::{Cell, RefCell},
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use eframe::egui::{self, Ui, ViewportCommand};

use super::{LaunchOptions, Window, WindowError};
use crate::viewer::PANEL_WIDTH;

/// Consecutive windows that may fail within `STABLE_LIFETIME` before the program exits.
const MAX_FAILURE_COUNT: u32 = 5;
const STABLE_LIFETIME: Duration = Duration::from_secs(10);
/// Multiplied by the count of earlier failures. A driver is unavailable while it resets.
const REOPEN_DELAY: Duration = Duration::from_secs(1);

/// The state that outlives a window.
pub struct Application {
    launch: LaunchOptions,
    start_time: Instant,
    /// The window's last inner size, in points.
    size: Cell<egui::Vec2>,
    window: RefCell<Option<Window>>,
    /// The first error in egui's own use of the current device. Its resources are invalid after it.
    uncaptured_error: RefCell<Arc<OnceLock<String>>>,
}

impl Application {
    pub fn new(launch: LaunchOptions, start_time: Instant) -> Self {
        let size = launch.options.size;
        Self {
            launch,
            start_time,
            size: egui::vec2(size.width() as f32 + PANEL_WIDTH, size.height() as f32).into(),
            window: RefCell::default(),
            uncaptured_error: RefCell::default(),
        }
    }

    /// Opens windows with `run_native` until one is closed by the user.
    pub fn run(
        &self,
        run_native: impl Fn(eframe::NativeOptions, eframe::AppCreator) -> eframe::Result,
    ) -> Result<(), WindowError> {
        let mut failure_count = 0;
        loop {
            let open_time = Instant::now();
            let create: eframe::AppCreator = Box::new(|creation| {
                self.attach_to_window(creation);
                Ok(Box::new(self))
            });
            // egui panics if the device is lost between `ui` and painting. The next call then only
            // completes the interrupted shutdown, and the one after it opens a window.
            let result =
                catch_unwind(AssertUnwindSafe(|| run_native(self.create_options(), create)));
            if !matches!(result, Ok(Ok(())))
                && let Some(window) = &*self.window.borrow()
            {
                // A destroyed device is reported as lost only once its queue is empty.
                window.viewer.viewport.get_device().inspect(|device| device.wait_until_idle());
            }
            // If no window could be opened, this is still the previous window's failure.
            let Some(failure) = self.get_device_failure() else {
                return result
                    .unwrap_or_else(|payload| resume_unwind(payload))
                    .map_err(describe_open_error);
            };
            if open_time.elapsed() > STABLE_LIFETIME {
                failure_count = 0;
            }
            if failure_count + 1 == MAX_FAILURE_COUNT {
                return Err(WindowError::RepeatedDeviceFailure {
                    failure_count: MAX_FAILURE_COUNT,
                    cause: failure.to_string(),
                });
            }
            std::thread::sleep(REOPEN_DELAY * failure_count);
            failure_count += 1;
        }
    }

    fn create_options(&self) -> eframe::NativeOptions {
        eframe::NativeOptions {
            viewport: egui::ViewportBuilder::default()
                .with_inner_size(self.size.get())
                .with_min_inner_size([360.0, 300.0])
                .with_app_id("inei"),
            // The rendered image must reach the screen unmodified.
            dithering: false,
            wgpu_options: crate::create_wgpu_configuration(),
            ..Default::default()
        }
    }

    fn attach_to_window(&self, creation: &eframe::CreationContext) {
        let failure = self.get_device_failure();
        let uncaptured_error = Arc::<OnceLock<String>>::default();
        self.uncaptured_error.replace(uncaptured_error.clone());
        if let Some(state) = &creation.wgpu_render_state {
            let context = creation.egui_ctx.clone();
            state.device.on_uncaptured_error(Arc::new(move |error| {
                if uncaptured_error.set(error.to_string()).is_ok() {
                    context.request_repaint();
                }
            }));
        }
        match &mut *self.window.borrow_mut() {
            Some(window) => window.reopen(creation, &failure.unwrap_or_default()),
            slot => *slot = Some(Window::new(creation, &self.launch, self.start_time)),
        }
    }

    fn get_device_failure(&self) -> Option<String> {
        let window = self.window.borrow();
        let loss = window.as_ref()?.viewer.viewport.get_device()?.check_device().err();
        loss.map(|error| error.to_string())
            .or_else(|| self.uncaptured_error.borrow().get().cloned())
    }
}

impl eframe::App for &Application {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.size.set(ui.ctx().content_rect().size());
        if self.get_device_failure().is_none()
            && let Some(window) = &mut *self.window.borrow_mut()
        {
            window.show(ui);
        }
        if self.get_device_failure().is_some() {
            // egui panics when it uploads vertices to a lost device.
            ui.ctx().graphics_mut(|layers| *layers = Default::default());
            ui.ctx().send_viewport_cmd(ViewportCommand::Close);
        }
    }
}

fn describe_open_error(error: eframe::Error) -> WindowError {
    // The window library's message starts with its own source location, which does not help the
    // user.
    let error = error.to_string();
    let cause = error.split_once("os error at ").and_then(|(_, rest)| rest.split_once(": "));
    let cause = cause.map_or(&*error, |(_, cause)| cause);
    WindowError::Open { cause: cause.into() }
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
