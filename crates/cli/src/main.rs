//! The `inei` command.

use std::{env, process::ExitCode};

use inei_cli::Host;

/// Makes this executable a batch worker. It is internal, so `--help` does not list it.
const WORKER_FLAG: &str = "--batch-worker";

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().collect();
    if arguments.get(1).is_some_and(|argument| argument == WORKER_FLAG) {
        return inei_cli::run_worker().into();
    }
    let host = Host {
        worker_program: env::current_exe().unwrap_or_else(|_| arguments[0].clone().into()),
        worker_arguments: vec![WORKER_FLAG.into()],
        cluster: None,
    };
    inei_cli::run(arguments, &host).into()
}
