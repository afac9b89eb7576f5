//! Writing to standard output with `-o -`.

use std::{
    io::{IsTerminal, Stdout, stdout},
    path::{Path, PathBuf},
};

use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::create_usage_error;

pub fn is_standard_output(path: &Path) -> bool {
    // Compare as a string, because `Path` equality would also match the directory `-/`.
    path.as_os_str() == "-"
}

/// Returns standard output if `path` is `-`. Fails with a usage error for `subcommand` if standard
/// output is a terminal.
pub fn open_standard_output(subcommand: &str, path: &Path) -> Result<Option<Stdout>, clap::Error> {
    let output = is_standard_output(path).then(stdout);
    if output.as_ref().is_some_and(Stdout::is_terminal) {
        let message = "-o - writes binary data, but standard output is a terminal. Redirect it, or give -o a file name.";
        return Err(create_usage_error(subcommand, message));
    }
    Ok(output)
}

/// Parses an output directory, which cannot be standard output.
pub fn create_directory_parser() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| match is_standard_output(&path) {
        true => Err("expected a directory, but - is standard output"),
        false => Ok(path),
    })
}
