//! The `inei` command as a library, so that the Python package can embed it.

// These macros panic if the stream is full or closed.
#![deny(clippy::print_stderr, clippy::print_stdout)]

mod animate;
mod batch;
mod bench;
mod contact_sheet;
mod dataset;
mod flag_names;
mod info;
mod input;
#[cfg(unix)]
mod interrupt;
mod render;
mod setup;
mod standard_output;
mod thumbnail_directory;
mod thumbnails;
#[cfg(feature = "view")]
mod view;

pub use batch::Summary;
pub use dataset::{Cluster, Dataset};

use std::{
    error::Error,
    ffi::OsString,
    io::{self, Write},
    path::PathBuf,
};

use clap::{CommandFactory, Parser, error::ErrorKind};
use inei_dataset::WorkerConnection;

use crate::batch::Role;

/// Render 3D models to lit, shadowed images without a GPU, driver or display.
#[derive(Parser)]
#[command(name = "inei", bin_name = "inei", version)]
#[command(after_help = "Example: inei render model.obj -o model.png")]
enum Command {
    /// Render a model or scene file to an image, or many models to thumbnails
    Render(render::Render),
    /// Render a scene's animation or a turntable as a GIF, animated PNG or image sequence
    Animate(animate::Animate),
    /// Render multiple views of many models, with depth and camera parameters
    Dataset(Dataset),
    /// Open a model in an interactive window and edit its lights
    #[cfg(feature = "view")]
    View(view::View),
    /// Print statistics and diagnostics for a model or scene file
    Info(info::Info),
    /// Measure frame times over one turntable revolution
    Bench(bench::Bench),
    /// Print a shell completion script
    Completions(setup::Completions),
    /// Print a man page, or write all pages to a directory
    Man(setup::Man),
    /// Print a thumbnailer entry for file managers
    Thumbnailer(setup::Thumbnailer),
}

type CommandResult = Result<(), Box<dyn Error>>;

/// The services provided by the host program: the `inei` executable or Python.
pub struct Host<'a> {
    /// An executable that calls [`run_worker`] when it gets `worker_arguments`.
    pub worker_program: PathBuf,
    /// The arguments of `worker_program`.
    pub worker_arguments: Vec<OsString>,
    /// Required by `inei dataset --ray`.
    pub cluster: Option<&'a dyn Cluster>,
}

/// Runs the command line `arguments`, which start with the program name, and returns the exit
/// status.
pub fn run(arguments: Vec<OsString>, host: &Host) -> u8 {
    let role = Role::Parent { host, arguments: arguments.get(1..).unwrap_or_default() };
    report_outcome(dispatch(&arguments, role))
}

/// Serves the batch of the parent process. It returns, with the exit status, only on an error.
pub fn run_worker() -> u8 {
    report_outcome(WorkerConnection::accept().map_err(Into::into).and_then(|connection| {
        let arguments = [&["inei".into()], connection.job_arguments()].concat();
        dispatch(&arguments, Role::Worker(&connection))
    }))
}

/// Writes a line to standard error. A message that cannot be written must not stop the job.
fn print_message(message: std::fmt::Arguments) {
    _ = writeln!(io::stderr(), "{}", flag_names::spell_as_flags(message.to_string()));
}

/// Prints the error, if any, and returns the exit status.
fn report_outcome(result: CommandResult) -> u8 {
    let result = result.and_then(|()| Ok(io::stdout().flush()?));
    let Err(error) = result else { return 0 };
    if let Some(usage_error) = error.downcast_ref::<clap::Error>() {
        _ = usage_error.print();
        return usage_error.exit_code() as u8;
    }
    // A reader such as `head` may close the pipe early.
    if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    print_message(format_args!("error: {error}"));
    1
}

fn dispatch(arguments: &[OsString], role: Role) -> CommandResult {
    let command = Command::try_parse_from(arguments)?;
    // With a cluster, the workers write the files, and signals must allow a clean shutdown.
    #[cfg(unix)]
    if !matches!((&command, role), (Command::Dataset(dataset), Role::Parent { .. }) if dataset.uses_cluster())
    {
        interrupt::install_cleanup_handler();
    }
    match command {
        Command::Render(render) => render.run(role),
        Command::Animate(animate) => animate.run(),
        Command::Dataset(dataset) => dataset.run(role),
        #[cfg(feature = "view")]
        Command::View(view) => view.run(),
        Command::Info(info) => info.run(),
        Command::Bench(bench) => bench.run(),
        Command::Completions(completions) => completions.run(),
        Command::Man(man) => man.run(),
        Command::Thumbnailer(thumbnailer) => thumbnailer.run(),
    }
}

/// Creates a usage error for `subcommand`, for a constraint that clap cannot express.
fn create_usage_error(subcommand: &str, message: impl std::fmt::Display) -> clap::Error {
    let mut command = Command::command();
    command.build();
    let subcommand = command
        .find_subcommand_mut(subcommand)
        .expect("`subcommand` must name a variant of `Command`");
    subcommand.error(ErrorKind::ValueValidation, message)
}
