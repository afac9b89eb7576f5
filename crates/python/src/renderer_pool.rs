//! A per-scene renderer pool, and the GPU device shared by all scenes.

use std::{
    process,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use inei::{Backend, Renderer, gpu};
use pyo3::prelude::*;

use crate::error::Error;

/// The ID of the process that first loaded a graphics driver. Driver threads and handles do not
/// survive a fork.
static GPU_OWNER_PID: OnceLock<u32> = OnceLock::new();
static DEVICE: Mutex<Option<Result<gpu::Context, gpu::Error>>> = Mutex::new(None);

/// Records this process as the GPU owner. Fails in a process that was forked after the GPU was
/// used.
fn claim_gpu() -> PyResult<()> {
    if *GPU_OWNER_PID.get_or_init(process::id) == process::id() {
        return Ok(());
    }
    Err(Error::new_err(
        "this process was forked after its parent used the GPU, and graphics drivers do not survive \
         that. Start workers with 'spawn', as in multiprocessing.get_context('spawn') or \
         DataLoader(multiprocessing_context='spawn'), or use backend='cpu'.",
    ))
}

/// The shared device. Opens a new one if it is lost, or if the last attempt failed.
fn get_shared_device() -> Result<gpu::Context, gpu::Error> {
    let mut device = lock(&DEVICE);
    device.take_if(|result| !result.as_ref().is_ok_and(|context| context.check_device().is_ok()));
    device.get_or_insert_with(gpu::Context::headless).clone()
}

/// Whether `auto` tries the GPU. It does not repeat a failed search for drivers.
fn has_hardware_gpu() -> bool {
    claim_gpu().is_ok()
        && (lock(&DEVICE).get_or_insert_with(gpu::Context::headless).as_ref())
            .is_ok_and(gpu::Context::is_hardware)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A pool of idle renderers. Each caches its prepared scene data, and each concurrently rendering
/// thread acquires its own.
#[pyclass(frozen, module = "inei._native")]
#[derive(Default)]
pub struct Renderers {
    cpu: Mutex<Vec<Renderer>>,
    gpu: Mutex<Vec<Renderer>>,
}

#[pymethods]
impl Renderers {
    #[new]
    fn new() -> Self {
        Self::default()
    }
}

impl Renderers {
    /// A renderer, and the backend to pass to it when `backend` is requested.
    pub fn acquire(&self, backend: Backend) -> PyResult<(Renderer, Backend)> {
        let backend = match backend.resolve(has_hardware_gpu) {
            Backend::Cpu => Backend::Cpu,
            // `Auto` is passed on, so that the renderer can fall back to the CPU.
            _ => claim_gpu().map(|()| backend)?,
        };
        let create = || Renderer::with_device_provider(get_shared_device);
        Ok((self.lock_idle_renderers(backend).pop().unwrap_or_else(create), backend))
    }

    pub fn release(&self, renderer: Renderer, backend: Backend) {
        self.lock_idle_renderers(backend).push(renderer);
    }

    fn lock_idle_renderers(&self, backend: Backend) -> MutexGuard<'_, Vec<Renderer>> {
        lock(if backend == Backend::Cpu { &self.cpu } else { &self.gpu })
    }
}

impl Drop for Renderers {
    fn drop(&mut self) {
        // Leak GPU renderers in a forked child: freeing them would call into the parent's driver.
        if GPU_OWNER_PID.get() != Some(&process::id()) {
            std::mem::forget(std::mem::take(&mut *self.lock_idle_renderers(Backend::Gpu)));
        }
    }
}
