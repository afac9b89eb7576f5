//! A child process that handles one model at a time, so that a timeout or a crash affects no other.
//!
//! The parent writes a [`WorkerConfig`] and then each [`Model`] to the worker's standard input. The
//! worker exits when that pipe closes, which the system guarantees however the parent ends. Its
//! standard output and error share one pipe, because drivers print to either: text outside a frame
//! is kept to explain a crash.

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, Read, Write},
    num::NonZeroUsize,
    ops::ControlFlow,
    path::PathBuf,
    process::{self, Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use inei::{Error, Renderer, formats::printable};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Model, ModelResult};

/// Precedes each frame, which is a little-endian `u64` length and a postcard payload.
const FRAME_MARKER: &[u8] = b"\0inei-frame\n";

/// The maximum number of bytes of a worker's text output that are kept for each model.
const MAX_LOG_BYTES: usize = 1000;

/// The longest wait before the caller can cancel.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// How long a worker gets to remove its temporary files before it is killed.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// A worker frees nearly its whole heap after each model, which glibc would return to the system and
/// fault in again. These are the maxima of its own adaptive thresholds. Other allocators ignore them.
const ALLOCATOR_ENVIRONMENT: [(&str, &str); 2] =
    [("MALLOC_MMAP_THRESHOLD_", "33554432"), ("MALLOC_TRIM_THRESHOLD_", "67108864")];

/// How to start the workers of one job.
#[derive(Clone, Debug)]
pub struct WorkerOptions {
    /// An executable that calls [`WorkerConnection::accept`] when it gets `program_arguments`.
    pub program: PathBuf,
    /// The arguments of `program`.
    pub program_arguments: Vec<OsString>,
    /// Describes the job. It is sent through the pipe, which has no length limit.
    pub job_arguments: Vec<OsString>,
    /// The wall-clock limit for each model.
    pub timeout: Duration,
}

#[derive(Serialize, Deserialize)]
struct WorkerConfig {
    job_arguments: Vec<OsString>,
    thread_count: NonZeroUsize,
}

/// Why a worker returned no result. Its process has ended.
#[derive(Debug)]
pub enum WorkerError {
    /// The model exceeded the timeout. The message names it.
    Timeout(String),
    /// The process died or did not start, so a retry may succeed. The message names the model.
    Crash(String),
    /// The caller canceled.
    Cancelled,
}

/// The parent's handle to a worker. The process starts on demand, and again after a failure.
pub struct Worker {
    options: WorkerOptions,
    thread_count: NonZeroUsize,
    process: Option<WorkerProcess>,
}

impl Worker {
    /// A worker that renders with `thread_count` threads.
    pub fn new(options: WorkerOptions, thread_count: NonZeroUsize) -> Self {
        Self { options, thread_count, process: None }
    }

    /// Sends `model` to the worker and waits for the result, calling `poll` at intervals.
    pub fn process_model<T: DeserializeOwned>(
        &mut self,
        model: &Model,
        poll: &mut dyn FnMut() -> ControlFlow<()>,
    ) -> Result<ModelResult<T>, WorkerError> {
        let (path, WorkerOptions { program, timeout, .. }) = (&model.path, &self.options);
        let mut process = match self.process.take() {
            Some(process) => process,
            None => WorkerProcess::spawn(&self.options, self.thread_count).map_err(|error| {
                WorkerError::Crash(format!(
                    "{path:?}: cannot start the worker process {program:?}: {error}"
                ))
            })?,
        };
        process.send_message(model);
        let mut elapsed = Duration::ZERO;
        let log = loop {
            let start = Instant::now();
            match process.messages.recv_timeout(POLL_INTERVAL.min(*timeout - elapsed)) {
                Ok(Message::Frame(payload)) => match postcard::from_bytes(&payload) {
                    Ok(outcome) => {
                        self.process = Some(process);
                        return Ok(outcome);
                    }
                    Err(error) => break format!("invalid response: {error}"),
                },
                Ok(Message::End { log }) => break log,
                Err(RecvTimeoutError::Disconnected) => break String::new(),
                Err(RecvTimeoutError::Timeout) => {}
            }
            // The clamp excludes the time for which the job was suspended, as by Ctrl-Z.
            elapsed += start.elapsed().min(10 * POLL_INTERVAL);
            if elapsed >= *timeout {
                return Err(WorkerError::Timeout(format!(
                    "{path:?} timed out after {} s. Increase the `timeout` option, or simplify the model.",
                    timeout.as_secs_f64()
                )));
            }
            if poll().is_break() {
                return Err(WorkerError::Cancelled);
            }
        };
        let status = process.terminate().map_or_else(|error| error.to_string(), |s| s.to_string());
        let lines = log.lines().filter(|line| !line.is_empty() && !line.starts_with("note: "));
        let log: String = lines.map(|line| format!("\n  {}", printable(line))).collect();
        Err(WorkerError::Crash(format!(
            "{path:?} ran out of memory or crashed its worker process ({status}).{log}\n  Provide more memory or simplify the model. If memory was sufficient, report the file as a bug in inei."
        )))
    }
}

enum Message {
    Frame(Vec<u8>),
    /// The pipe closed. `log` is the text since the last frame.
    End {
        log: String,
    },
}

struct WorkerProcess {
    child: Child,
    messages: Receiver<Message>,
}

impl WorkerProcess {
    fn spawn(options: &WorkerOptions, thread_count: NonZeroUsize) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let (sender, messages) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let (mut reader, mut log) = (BufReader::new(reader), Vec::new());
            while let Ok(payload) = read_frame(&mut reader, &mut log) {
                log.clear();
                _ = sender.send(Message::Frame(payload));
            }
            _ = sender.send(Message::End { log: String::from_utf8_lossy(&log).into() });
        })?;
        let child = Command::new(&options.program)
            .args(&options.program_arguments)
            // Capturing a backtrace allocates, so it fails or deadlocks when memory is exhausted.
            .env("RUST_BACKTRACE", "0")
            .envs(ALLOCATOR_ENVIRONMENT)
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let mut process = Self { child, messages };
        let job_arguments = options.job_arguments.clone();
        process.send_message(&WorkerConfig { job_arguments, thread_count });
        Ok(process)
    }

    /// A write fails only if the worker has died, which `messages` reports.
    fn send_message(&mut self, message: &impl Serialize) {
        if let Some(stdin) = &mut self.child.stdin {
            _ = write_frame(stdin, message);
        }
    }

    fn terminate(&mut self) -> io::Result<process::ExitStatus> {
        drop(self.child.stdin.take());
        while let Ok(Message::Frame(_)) = self.messages.recv_timeout(SHUTDOWN_TIMEOUT) {}
        self.child.kill()?;
        self.child.wait()
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        _ = self.terminate();
    }
}

/// The worker's end of the pipes.
pub struct WorkerConnection {
    config: WorkerConfig,
}

impl WorkerConnection {
    /// Reads the job from standard input.
    pub fn accept() -> io::Result<Self> {
        // Makes the kernel's OOM killer choose the largest worker, even if the parent is larger.
        #[cfg(target_os = "linux")]
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        Ok(Self { config: read_request()? })
    }

    /// The parent's [`WorkerOptions::job_arguments`].
    pub fn job_arguments(&self) -> &[OsString] {
        &self.config.job_arguments
    }

    /// Calls `process_model` for each request. The process exits when the parent disconnects.
    pub fn serve<T: Serialize>(
        &self,
        mut process_model: impl FnMut(&Model, &mut Renderer) -> Result<T, Error>,
    ) -> io::Result<()> {
        inei::set_threads(Some(self.config.thread_count));
        let (sender, requests) = mpsc::channel::<Model>();
        thread::Builder::new().spawn(move || {
            while let Ok(model) = read_request() {
                _ = sender.send(model);
            }
            inei::remove_temporary_files();
            process::exit(0);
        })?;
        let mut renderer = Renderer::new();
        for model in requests {
            let outcome = process_model(&model, &mut renderer).map_err(|error| error.to_string());
            write_frame(&mut io::stdout().lock(), &outcome)?;
        }
        Ok(())
    }
}

fn read_request<T: DeserializeOwned>() -> io::Result<T> {
    let payload = read_frame(&mut io::stdin().lock(), &mut Vec::new())?;
    postcard::from_bytes(&payload).map_err(|error| io::Error::other(error.to_string()))
}

fn write_frame(writer: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let payload = postcard::to_vec(message).map_err(|error| io::Error::other(error.to_string()))?;
    writer.write_all(&[FRAME_MARKER, &(payload.len() as u64).to_le_bytes(), &payload].concat())?;
    writer.flush()
}

/// Returns the next frame's payload, and appends the text before it to `log`.
fn read_frame(reader: &mut impl BufRead, log: &mut Vec<u8>) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    while !line.ends_with(FRAME_MARKER) {
        log.extend(line.drain(..).take(MAX_LOG_BYTES - log.len()));
        if reader.read_until(b'\n', &mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut length = [0; 8];
    reader.read_exact(&mut length)?;
    let (length, mut payload) = (u64::from_le_bytes(length), Vec::new());
    if reader.take(length).read_to_end(&mut payload)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(payload)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_between_frames_is_logged_and_a_truncated_frame_is_an_error() {
        let mut stream = b"driver warning\nunterminated line".to_vec();
        write_frame(&mut stream, &"first\n").unwrap();
        write_frame(&mut stream, &"second").unwrap();
        let (mut reader, mut log) = (&stream[..stream.len() - 1], Vec::new());
        let payload = read_frame(&mut reader, &mut log).unwrap();
        assert_eq!(postcard::from_bytes::<String>(&payload).unwrap(), "first\n");
        assert_eq!(log, b"driver warning\n");
        assert!(read_frame(&mut reader, &mut log).is_err());
    }
}
