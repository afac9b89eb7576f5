//! A background worker that keeps slow jobs off the UI thread.

#[cfg(not(target_family = "wasm"))]
use std::sync::Arc;
use std::{sync::mpsc, time::Duration};

use eframe::egui;
#[cfg(not(target_family = "wasm"))]
use eframe::egui::mutex::Mutex;

/// Runs one job at a time. While it is busy, only the most recently submitted job is queued.
pub struct Worker<Job, Output> {
    dispatch: Box<dyn FnMut(Job)>,
    result_receiver: mpsc::Receiver<Output>,
    pending_job: Option<Job>,
    is_busy: bool,
    /// Repainted when a job ends.
    #[cfg(not(target_family = "wasm"))]
    context: Arc<Mutex<egui::Context>>,
}

impl<Job: Send + 'static, Output: Send + 'static> Worker<Job, Output> {
    #[cfg(not(target_family = "wasm"))]
    pub fn new(
        context: &egui::Context,
        mut process_job: impl FnMut(Job) -> Output + Send + 'static,
    ) -> Self {
        let ((job_sender, job_receiver), (result_sender, result_receiver)) =
            (mpsc::channel(), mpsc::channel());
        let context = Arc::new(Mutex::new(context.clone()));
        let thread_context = context.clone();
        std::thread::spawn(move || {
            for job in job_receiver {
                if result_sender.send(process_job(job)).is_ok() {
                    thread_context.lock().request_repaint();
                }
            }
        });
        Self {
            dispatch: Box::new(move |job| drop(job_sender.send(job))),
            result_receiver,
            pending_job: None,
            is_busy: false,
            context,
        }
    }

    /// WebAssembly has a single thread, so jobs run synchronously.
    #[cfg(target_family = "wasm")]
    pub fn new(
        context: &egui::Context,
        mut process_job: impl FnMut(Job) -> Output + 'static,
    ) -> Self {
        let (context, (result_sender, result_receiver)) = (context.clone(), mpsc::channel());
        let dispatch = Box::new(move |job| {
            if result_sender.send(process_job(job)).is_ok() {
                context.request_repaint();
            }
        });
        Self { dispatch, result_receiver, pending_job: None, is_busy: false }
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn set_context(&mut self, context: &egui::Context) {
        *self.context.lock() = context.clone();
    }

    pub fn submit(&mut self, job: Job) {
        if std::mem::replace(&mut self.is_busy, true) {
            self.pending_job = Some(job);
        } else {
            (self.dispatch)(job);
        }
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Returns the result of the running job if it completes within `timeout`.
    pub fn poll_result(&mut self, timeout: Duration) -> Option<Output> {
        let can_wait = self.is_busy && !cfg!(target_family = "wasm");
        let output = if can_wait {
            self.result_receiver.recv_timeout(timeout).ok()
        } else {
            self.result_receiver.try_recv().ok()
        }?;
        self.is_busy = false;
        if let Some(job) = self.pending_job.take() {
            self.submit(job);
        }
        Some(output)
    }
}
