//! Conversion of errors to Python exceptions.

use std::io::{self, ErrorKind};

use inei::scene::ValidationError;
use pyo3::{
    PyErr, create_exception,
    exceptions::{PyException, PyMemoryError, PyValueError},
};

create_exception!(inei, Error, PyException, "A model could not be loaded, or an image rendered.");

/// Converts `error` to the matching built-in exception, or to `inei.Error` if there is none.
pub fn to_exception(error: inei::Error) -> PyErr {
    let message = error.to_string();
    match error {
        inei::Error::InvalidOption { .. } => PyValueError::new_err(message),
        inei::Error::UnknownCamera { .. } => create_value_error("camera", message),
        inei::Error::UnsupportedFormat { .. } => create_value_error("path", message),
        inei::Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        inei::Error::OutputConflict { .. } => {
            io::Error::new(ErrorKind::AlreadyExists, message).into()
        }
        inei::Error::ReadOnly { .. } => io::Error::new(ErrorKind::PermissionDenied, message).into(),
        inei::Error::Write { source, .. } => io::Error::new(source.kind(), message).into(),
        _ => Error::new_err(message),
    }
}

/// Creates a `ValueError` for the argument `name`.
pub fn create_value_error(name: &str, reason: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(format!("{name}: {reason}"))
}

pub fn to_range_error(ValidationError { key, rule }: ValidationError) -> PyErr {
    PyValueError::new_err(format!("{key} must be {rule}"))
}
