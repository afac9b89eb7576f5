//! Turning device failures into errors, and discarding the resources that they invalidate.
//!
//! A browser reports failures asynchronously, so there the page handles them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Context, Error, Rasterizer};

impl Context {
    /// Fails with [`Error::DeviceLost`] if the device is lost. It does not block.
    pub fn check_device(&self) -> Result<(), Error> {
        self.poll_device(wgpu::PollType::Poll);
        self.loss_reason.get().map_or(Ok(()), |reason| Err(Error::DeviceLost(reason.clone())))
    }

    /// Runs `operation`.
    #[cfg(target_family = "wasm")]
    pub fn capture_errors<T>(&self, operation: impl FnOnce() -> T) -> Result<T, Error> {
        Ok(operation())
    }

    /// Runs `operation`, and returns the device errors that it causes on this thread, on which
    /// wgpu would otherwise panic.
    #[cfg(not(target_family = "wasm"))]
    pub fn capture_errors<T>(&self, operation: impl FnOnce() -> T) -> Result<T, Error> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};

        let scopes =
            [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        // wgpu and its clients panic on some uses of a lost device or an invalid resource.
        let result = catch_unwind(AssertUnwindSafe(operation));
        // A failed allocation causes validation errors, so it is reported in preference to them.
        let errors: Vec<_> =
            scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        if !errors.is_empty() {
            // A destroyed device is reported as lost only once its queue is empty.
            self.wait_until_idle();
        }
        self.check_device()?;
        match errors.first() {
            Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::OutOfMemory),
            Some(error) => Err(Error::Device(error.to_string())),
            None => Ok(result.unwrap_or_else(|payload| std::panic::resume_unwind(payload))),
        }
    }

    /// Blocks until all submitted commands have run, or the device is lost.
    pub fn wait_until_idle(&self) {
        self.poll_device(wgpu::PollType::wait_indefinitely());
    }

    fn poll_device(&self, poll_type: wgpu::PollType) {
        if self.loss_reason.get().is_none() {
            // `poll` panics when it detects a loss, after invoking the loss callback.
            _ = catch_unwind(AssertUnwindSafe(|| self.device.poll(poll_type)));
        }
    }

    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn register_loss_callback(&self) {
        let loss_reason = self.loss_reason.clone();
        self.device.set_device_lost_callback(move |reason, message| {
            _ = loss_reason.set(match reason {
                wgpu::DeviceLostReason::Destroyed => "it was destroyed".into(),
                wgpu::DeviceLostReason::Unknown => message,
            });
        });
    }
}

impl Rasterizer {
    /// Runs `draw_frame`. After a device error, frees all cached resources and runs it once more:
    /// they may be invalid, or hold the memory that the frame needs.
    pub(crate) fn run_with_recovery(
        &mut self,
        mut draw_frame: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if cfg!(target_family = "wasm") {
            return draw_frame(self);
        }
        let context = self.context.clone();
        let mut attempt = || {
            context.check_device()?;
            let result = context.capture_errors(|| draw_frame(self)).flatten();
            if matches!(result, Err(Error::OutOfMemory | Error::Device(_))) {
                *self = Self::new(context.clone());
                // Pending uploads keep their destinations allocated until they are submitted.
                context.capture_errors(|| context.queue.submit([]))?;
                context.wait_until_idle();
            }
            result
        };
        match attempt() {
            Err(Error::OutOfMemory | Error::Device(_)) => attempt(),
            result => result,
        }
    }
}
