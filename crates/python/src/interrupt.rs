//! Long-running tasks that Ctrl-C can interrupt.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use pyo3::prelude::*;

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `task` on a new thread and waits without the GIL. If a signal handler raises, sets the
/// cancellation flag and propagates the exception immediately, without joining the thread.
pub fn run_interruptible<T: Send + 'static>(
    py: Python,
    task: impl FnOnce(&AtomicBool) -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, mut receiver) = mpsc::channel();
    let cancel_flag = Arc::new(AtomicBool::new(false));
    let worker_cancel_flag = Arc::clone(&cancel_flag);
    let worker =
        thread::Builder::new().spawn(move || _ = sender.send(task(&worker_cancel_flag)))?;
    loop {
        let receiver_ref = &mut receiver;
        match py.detach(move || receiver_ref.recv_timeout(SIGNAL_POLL_INTERVAL)) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals().inspect_err(|_| cancel_flag.store(true, Ordering::Relaxed))?;
            }
            Err(RecvTimeoutError::Disconnected) => std::panic::resume_unwind(
                worker.join().expect_err("a worker that sent no result must have panicked"),
            ),
        }
    }
}
