//! Schedules models on worker processes on this machine.

use std::{
    fs,
    num::NonZeroUsize,
    ops::ControlFlow,
    sync::{
        atomic::{AtomicBool, AtomicUsize, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
};

use inei::Backend;
use serde::de::DeserializeOwned;

use crate::{
    Model, ModelOutcome, ModelResult, Worker, WorkerError, WorkerOptions, worker::POLL_INTERVAL,
};

/// The maximum number of models in memory at once. Each worker is multithreaded, so this many keep
/// the cores busy while others read and write.
const MAX_CPU_WORKERS: usize = 8;

/// Lower than for the CPU, because each GPU worker opens its own device.
const MAX_GPU_WORKERS: usize = 2;

/// Larger files are processed one at a time, to bound peak memory.
const LARGE_MODEL_BYTES: u64 = 64 << 20;

/// Receives a model's index and result, or `None` periodically. Returns `Break` to cancel.
pub type ProgressCallback<'a, T = ModelOutcome> =
    dyn FnMut(Option<(usize, ModelResult<T>)>) -> ControlFlow<()> + 'a;

/// Processes each of `models` in a worker process, and calls `progress` on the calling thread.
/// Every worker has exited when it returns.
pub fn run_parallel<T: DeserializeOwned + Send>(
    models: &[Model],
    backend: Backend,
    options: &WorkerOptions,
    progress: &mut ProgressCallback<T>,
) {
    let thread_limit = inei::in_pool(rayon::current_num_threads);
    let (mut serial, parallel): (Vec<_>, Vec<_>) = (0..models.len()).partition(|&index| {
        fs::metadata(&models[index].path).is_ok_and(|file| file.len() > LARGE_MODEL_BYTES)
    });
    let max_workers = if backend == Backend::Cpu { MAX_CPU_WORKERS } else { MAX_GPU_WORKERS };
    let worker_count = thread_limit.min(max_workers).min(parallel.len());
    let pool = Pool { models, options, thread_limit };
    let flow = pool.process_models(&parallel, worker_count, &mut |event| match event {
        // Another model may have exhausted the memory, so retry this one with no concurrent models.
        Some((index, Err(WorkerError::Crash(_)))) if worker_count > 1 => {
            serial.push(index);
            progress(None)
        }
        event => progress(event.and_then(convert_to_outcome)),
    });
    if flow.is_continue() && !serial.is_empty() {
        _ = pool
            .process_models(&serial, 1, &mut |event| progress(event.and_then(convert_to_outcome)));
    }
}

/// A model's index, and its worker's response.
type Event<T> = (usize, Result<ModelResult<T>, WorkerError>);

fn convert_to_outcome<T>((index, response): Event<T>) -> Option<(usize, ModelResult<T>)> {
    match response {
        Ok(result) => Some((index, result)),
        Err(WorkerError::Timeout(message) | WorkerError::Crash(message)) => {
            Some((index, Err(message)))
        }
        Err(WorkerError::Cancelled) => None,
    }
}

struct Pool<'a> {
    models: &'a [Model],
    options: &'a WorkerOptions,
    thread_limit: usize,
}

impl Pool<'_> {
    /// A `thread_limit` below the core count is divided among the workers. Otherwise each may use
    /// every core, so that a slow model gets the cores that the others leave idle.
    fn get_thread_count(&self, worker_index: usize, worker_count: usize) -> NonZeroUsize {
        let core_count = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        if self.thread_limit >= core_count.get() {
            return core_count;
        }
        NonZeroUsize::new((self.thread_limit + worker_index) / worker_count)
            .unwrap_or(NonZeroUsize::MIN)
    }

    fn process_models<T: DeserializeOwned + Send>(
        &self,
        indices: &[usize],
        worker_count: usize,
        handle_event: &mut dyn FnMut(Option<Event<T>>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let (cursor, is_cancelled) = (AtomicUsize::new(0), AtomicBool::new(false));
        let poll = || match is_cancelled.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let supervise_worker = |worker_index, sender: mpsc::SyncSender<Event<T>>| {
            let thread_count = self.get_thread_count(worker_index, worker_count);
            let mut worker = Worker::new(self.options.clone(), thread_count);
            while let Some(&index) = indices.get(cursor.fetch_add(1, Ordering::Relaxed)) {
                let response = worker.process_model(&self.models[index], &mut &poll);
                if sender.send((index, response)).is_err() {
                    break;
                }
            }
        };
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(worker_count);
            for (worker_index, sender) in vec![sender; worker_count].into_iter().enumerate() {
                scope.spawn(move || supervise_worker(worker_index, sender));
            }
            loop {
                let event = match receiver.recv_timeout(POLL_INTERVAL) {
                    Err(RecvTimeoutError::Disconnected) => return ControlFlow::Continue(()),
                    event => event.ok(),
                };
                if handle_event(event).is_break() {
                    drop(receiver);
                    is_cancelled.store(true, Ordering::Relaxed);
                    return ControlFlow::Break(());
                }
            }
        })
    }
}
