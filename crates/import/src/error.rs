//! The load error type.

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use crate::text::{format_excerpt, printable};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A load error. `Display` prints the path, line number, cause and suggested fix as plain text,
/// with control characters from the file escaped.
#[derive(Clone, Debug)]
pub struct Error(Box<ErrorDetails>);

#[derive(Clone, Debug)]
struct ErrorDetails {
    path: PathBuf,
    line: Option<usize>,
    cause: String,
    /// Printed indented below the cause: the offending source line, or a list of choices.
    context_lines: Vec<String>,
    help: String,
}

impl Error {
    pub(crate) fn new(path: &Path, cause: impl AsRef<str>, help: impl AsRef<str>) -> Self {
        Self(Box::new(ErrorDetails {
            path: path.to_owned(),
            line: None,
            cause: printable(cause.as_ref()),
            context_lines: Vec::new(),
            help: printable(help.as_ref()),
        }))
    }

    pub(crate) fn from_io(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(path, "no such file", "Check the path."),
            io::ErrorKind::FileTooLarge | io::ErrorKind::OutOfMemory => {
                Self::too_large(path, error.to_string())
            }
            _ => Self::new(
                path,
                format!("cannot read it: {error}"),
                "Check that it is a whole file that you may read.",
            ),
        }
    }

    pub(crate) fn too_large(path: &Path, cause: impl AsRef<str>) -> Self {
        Self::new(path, cause, "If the file is sound, reduce it or split it.")
    }

    pub(crate) fn truncated(path: &Path, details: impl fmt::Display) -> Self {
        Self::new(path, format!("the file is cut off: {details}"), HELP_COPY_AGAIN)
    }

    pub(crate) fn pending_files(path: &Path) -> Self {
        Self::new(path, "some of its files have yet to arrive", "Load it again once they have.")
    }

    /// Attaches the number and contents of the line of `text` that contains byte `offset`.
    pub(crate) fn with_source_line(self, text: &[u8], offset: usize) -> Self {
        let (before, after) = text.split_at(offset.min(text.len()));
        let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1);
        let end = before.len() + memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len());
        let line_breaks = memchr::memchr2_iter(b'\n', b'\r', before)
            .filter(|&index| text[index] == b'\n' || text.get(index + 1) != Some(&b'\n'));
        let mut error = self.with_context_lines([format_excerpt(text[start..end].trim_ascii())]);
        error.0.line = Some(line_breaks.count() + 1);
        error
    }

    pub(crate) fn with_context_lines(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        let lines = lines.into_iter().filter(|line| !line.is_empty());
        self.0.context_lines.extend(lines.map(|line| printable(&line)));
        self
    }

    /// Attaches the first 50 of `choices` as context lines, and an ellipsis if there are more.
    pub(crate) fn with_choices(self, mut choices: impl Iterator<Item = String>) -> Self {
        let listed_choices =
            choices.by_ref().take(50).map(|choice| format_excerpt(choice.as_bytes()));
        self.with_context_lines(listed_choices)
            .with_context_lines(choices.next().map(|_| "…".to_owned()))
    }

    pub(crate) fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The path of the file that caused the error. A ZIP entry's path treats the archive as a
    /// directory.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The 1-based line number of the error, if known.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }
}

/// Help text for a corrupt or truncated file.
pub(crate) const HELP_COPY_AGAIN: &str = "Download, copy or export it again.";

/// Help text for a file that its exporter wrote incorrectly.
pub(crate) const HELP_EXPORT_AGAIN: &str = "Export the model again.";

/// Help text for a line that cannot be parsed.
pub(crate) const HELP_CORRECT_LINE: &str = "Correct that line, or export the model again.";

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ErrorDetails { path, line, cause, context_lines, help } = &*self.0;
        f.write_str(&printable(&path.to_string_lossy()))?;
        if let Some(line) = line {
            write!(f, ", line {line}")?;
        }
        writeln!(f, ": {cause}")?;
        for line in context_lines {
            writeln!(f, "    {line}")?;
        }
        f.write_str(help)
    }
}

impl std::error::Error for Error {}
