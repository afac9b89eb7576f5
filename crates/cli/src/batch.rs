//! Code common to all multi-model jobs: the timeout, the progress bar, warnings and the summary.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};
use inei::formats::printable;
use inei_dataset::{DiscoveredModels, Model, WorkerConnection, WorkerOptions};

use crate::{CommandResult, Host, print_message};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct BatchArgs {
    /// In a batch, fail a model that takes longer than this, and continue (by default 600)
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout)]
    pub timeout: Option<Duration>,
}

impl BatchArgs {
    /// Returns the worker options. `arguments` start with the subcommand; workers parse them again
    /// to obtain every option.
    pub fn get_worker_options(&self, host: &Host, arguments: &[OsString]) -> WorkerOptions {
        WorkerOptions {
            program: host.worker_program.clone(),
            program_arguments: host.worker_arguments.clone(),
            job_arguments: arguments.into(),
            timeout: self.timeout.unwrap_or(DEFAULT_TIMEOUT),
        }
    }
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let seconds = inei::finite(text).ok().filter(|&seconds| seconds > 0.0);
    let seconds = seconds.ok_or("expected a number of seconds above 0, such as 600")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

/// Which side of a batch this process is.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// Finds the models and schedules them. `arguments` start with the subcommand.
    Parent { host: &'a Host<'a>, arguments: &'a [OsString] },
    /// Renders the models that the parent sends.
    Worker(&'a WorkerConnection),
}

/// The summary of a multi-model job.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The names of the models that were rendered.
    pub made: Vec<String>,
    /// The names of the models whose output was already up to date.
    pub up_to_date: Vec<String>,
    /// The files and directories that failed, each with an error message.
    pub failed: Vec<(PathBuf, String)>,
}

/// Creates a progress bar of `length` steps labeled `unit`. It is drawn only if standard error is a
/// terminal.
pub fn create_progress_bar(length: u64, unit: &str) -> ProgressBar {
    let template = format!("{{wide_bar}} {{pos}}/{{len}} {unit}, {{eta}} left");
    let style =
        ProgressStyle::with_template(&template).expect("the progress template must be valid");
    ProgressBar::new(length).with_style(style)
}

/// Accumulates a [`Summary`] while displaying progress.
pub struct BatchReporter {
    progress_bar: ProgressBar,
    summary: Summary,
}

impl BatchReporter {
    /// Skipped files are warnings, or failures if `strict`.
    pub fn new(discovered: &DiscoveredModels, strict: bool) -> Self {
        let mut failed = discovered.failures.clone();
        for (path, message) in &discovered.skipped {
            if strict {
                failed.push((path.clone(), message.clone()));
            } else {
                print_message(format_args!("warning: {message}"));
            }
        }
        Self {
            progress_bar: create_progress_bar(discovered.models.len() as u64, "models"),
            summary: Summary { failed, ..Summary::default() },
        }
    }

    pub fn record_result(&mut self, model: &Model, result: inei_dataset::ModelResult) {
        let Summary { made, up_to_date, failed } = &mut self.summary;
        match result {
            Ok(model_outcome) => {
                let path = printable(&model.path.to_string_lossy());
                for warning in model_outcome.warnings {
                    self.progress_bar
                        .suspend(|| print_message(format_args!("warning: {path}: {warning}")));
                }
                if model_outcome.up_to_date { up_to_date } else { made }.push(model.name.clone());
            }
            Err(message) => failed.push((model.path.clone(), message)),
        }
        self.progress_bar.inc(1);
    }

    pub fn finish(mut self) -> Summary {
        self.progress_bar.finish_and_clear();
        self.summary.made.sort();
        self.summary.up_to_date.sort();
        self.summary.failed.sort();
        self.summary
    }
}

impl Summary {
    /// Prints the summary, and returns an error if any input failed.
    pub(crate) fn print_report(self) -> CommandResult {
        for (_, message) in &self.failed {
            print_message(format_args!("error: {message}"));
        }
        match (self.made.len(), self.up_to_date.len()) {
            (made, 0) => print_message(format_args!("{made} drawn")),
            (made, up_to_date) => {
                print_message(format_args!("{made} drawn, {up_to_date} up to date"))
            }
        }
        if self.failed.is_empty() {
            return Ok(());
        }
        let paths = self.failed.iter().map(|(path, _)| printable(&path.to_string_lossy()));
        let list: String = paths.map(|path| format!("\n    {path}")).collect();
        Err(format!("{} failed:{list}", self.failed.len()).into())
    }
}
