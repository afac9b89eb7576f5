//! The `inei` command, and dataset generation, locally or on Ray.

use std::{
    error,
    ffi::OsString,
    num::NonZeroUsize,
    ops::ControlFlow,
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use inei_cli::{Cluster, Dataset, Host, Summary};
use inei_dataset::{Model, ModelOutcome, ProgressCallback, Worker, WorkerError};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::error::Error;

/// Imports only this extension, from the directory in `argv[1]`. Unlike `-m inei`, it finds the
/// parent's copy whatever `sys.path` was, and imports nothing from the working directory.
const WORKER_SCRIPT: &str =
    "import sys; sys.path[:] = sys.argv[1:]; import _native; sys.exit(_native.run_worker())";

/// One model's result: its error message, whether it was up to date, and its warnings.
type ModelResult = (Option<String>, bool, Vec<String>);

/// The [`Cluster`] implemented by `inei._ray`.
struct Ray;

impl Cluster for Ray {
    fn run_distributed(
        &self,
        address: Option<&str>,
        arguments: &[OsString],
        threads: NonZeroUsize,
        models: &[Model],
        progress: &mut ProgressCallback,
    ) -> Result<(), Box<dyn error::Error>> {
        let models: Vec<_> = models.iter().map(|m| (m.path.as_os_str(), &m.name)).collect();
        Python::attach(|py| {
            let mut consume_results = || {
                let job = (address, arguments, threads, &models);
                let results = py.import("inei._ray")?.call_method1("spread", job)?;
                for event in results.try_iter()? {
                    let event = event?.extract::<Option<(usize, ModelResult)>>()?;
                    let event = event.map(|(index, (failure, up_to_date, warnings))| {
                        (index, failure.map_or(Ok(ModelOutcome { up_to_date, warnings }), Err))
                    });
                    if progress(event).is_break() {
                        break;
                    }
                }
                results.call_method0("close").map(drop)
            };
            consume_results().map_err(|error| match error.is_instance_of::<Error>(py) {
                true => error.value(py).to_string().into(),
                false => error.into(),
            })
        })
    }
}

/// Workers are new interpreters. `-S` skips `site`, which is most of their start-up time.
fn create_host(py: Python) -> PyResult<Host<'static>> {
    let executable: Option<PathBuf> = py.import("sys")?.getattr("executable")?.extract()?;
    let mut directory: PathBuf = py.import("inei._native")?.getattr("__file__")?.extract()?;
    directory.pop();
    Ok(Host {
        worker_program: executable.unwrap_or_default(),
        worker_arguments: vec!["-S".into(), "-c".into(), WORKER_SCRIPT.into(), directory.into()],
        cluster: Some(&Ray),
    })
}

/// Runs the command and returns its exit status.
#[pyfunction]
pub fn command(py: Python, arguments: Vec<OsString>) -> PyResult<u8> {
    let host = create_host(py)?;
    Ok(py.detach(|| inei_cli::run(arguments, &host)))
}

/// Serves the batch of the parent process, and returns the exit status.
#[pyfunction]
pub fn run_worker(py: Python) -> u8 {
    py.detach(inei_cli::run_worker)
}

/// Runs Python's signal handlers, and stores an exception that one raises in `result`.
fn poll_signals(result: &mut PyResult<()>) -> ControlFlow<()> {
    *result = Python::attach(|py| py.check_signals());
    if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

/// Converts a usage error to a `ValueError`, without the usage text.
fn to_value_error(error: impl ToString) -> PyErr {
    let text = error.to_string();
    let first_paragraph = text.split("\n\n").next().unwrap_or_default();
    PyValueError::new_err(first_paragraph.trim_start_matches("error: ").trim_end().to_owned())
}

type SummaryTuple = (Vec<String>, Vec<String>, Vec<(PathBuf, String)>);

/// Runs `inei dataset` with `arguments`. Returns the rendered models, the up-to-date models and the
/// failures.
#[pyfunction]
pub fn dataset(py: Python, arguments: Vec<OsString>) -> PyResult<SummaryTuple> {
    let job = Dataset::from_arguments(&arguments).map_err(to_value_error)?;
    let host = create_host(py)?;
    let mut signal_result = Ok(());
    let summary = py.detach(|| {
        let summary = job.render_all(&arguments, &host, &mut || poll_signals(&mut signal_result));
        summary.map_err(|error| match error.downcast::<PyErr>() {
            Ok(exception) => *exception,
            Err(error) if error.is::<clap::Error>() => to_value_error(error),
            Err(error) => Error::new_err(error.to_string()),
        })
    });
    let Summary { made, up_to_date, failed } = signal_result.and(summary)?;
    Ok((made, up_to_date, failed))
}

/// The worker process that a Ray worker passes its models to. It exits when this is dropped.
#[pyclass(frozen, module = "inei._native")]
pub struct ClusterWorker(Mutex<Worker>);

#[pymethods]
impl ClusterWorker {
    #[new]
    fn new(py: Python, arguments: Vec<OsString>) -> PyResult<Self> {
        let job = Dataset::from_arguments(&arguments).map_err(to_value_error)?;
        Ok(Self(Mutex::new(job.create_worker(&arguments, &create_host(py)?))))
    }

    /// Raises `Error` if the process dies, which is the only failure that is worth a retry.
    fn process_model(&self, py: Python, path: PathBuf, name: String) -> PyResult<ModelResult> {
        let mut signals = Ok(());
        let response = py.detach(|| {
            let mut worker = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            worker.process_model(&Model { path, name }, &mut || poll_signals(&mut signals))
        });
        signals?;
        match response {
            Ok(Ok(ModelOutcome { up_to_date, warnings })) => Ok((None, up_to_date, warnings)),
            Ok(Err(message)) | Err(WorkerError::Timeout(message)) => {
                Ok((Some(message), false, Vec::new()))
            }
            Err(WorkerError::Crash(message)) => Err(Error::new_err(message)),
            Err(WorkerError::Cancelled) => unreachable!("only an exception in `signals` cancels"),
        }
    }
}
