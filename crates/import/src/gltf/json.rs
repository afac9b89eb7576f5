//! The JSON of a glTF file, read as leniently as exporters write it.
//!
//! `null`, NaN, infinity and an index of −1 count as absent. Any other value of the wrong type
//! counts as absent too, with a warning. Each value tracks its location, for error messages.

use std::{fmt, path::Path, sync::Mutex};

use serde_json::Value;

use super::non_finite::is_non_finite;
use crate::{
    Error,
    diagnostics::{DiagnosticKind, Diagnostics},
    error::{HELP_EXPORT_AGAIN, Result},
    lock,
};

pub(super) struct Document<'a> {
    pub path: &'a Path,
    pub value: Value,
    pub diagnostics: Mutex<Diagnostics>,
}

impl Document<'_> {
    pub fn root(&self) -> Json<'_> {
        Json { document: self, value: &self.value, entry: None, key: "" }
    }
}

/// A possibly absent JSON value and its location.
#[derive(Clone, Copy)]
pub(super) struct Json<'a> {
    document: &'a Document<'a>,
    value: &'a Value,
    /// The name of the outermost array that contains the value, and the entry's index in it.
    entry: Option<(&'a str, usize)>,
    /// The last key on the path from that entry to the value.
    key: &'a str,
}

impl<'a> Json<'a> {
    pub fn exists(self) -> bool {
        !self.value.is_null()
    }

    pub fn to_absent(self) -> Self {
        Self { value: &Value::Null, ..self }
    }

    /// The path of the glTF file.
    pub fn path(self) -> &'a Path {
        self.document.path
    }

    /// Returns `self` if it exists, and otherwise `other`.
    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    pub fn get(self, key: &'a str) -> Self {
        let value = self.convert_or_warn(Value::as_object).and_then(|object| object.get(key));
        Self { value: value.unwrap_or(&Value::Null), key, ..self }
    }

    pub fn get_extension(self, name: &'a str) -> Self {
        self.get("extensions").get(name)
    }

    /// Returns a member of `extras`, without a warning if `extras` is not an object.
    pub fn get_extra(self, key: &'a str) -> Self {
        Self { value: &self.value["extras"][key], key, ..self }
    }

    pub fn len(self) -> usize {
        self.convert_or_warn(Value::as_array).map_or(0, Vec::len)
    }

    pub fn get_item(self, index: usize) -> Self {
        let value = &self.value[index];
        match self.entry {
            None => Self { value, entry: Some((self.key, index)), key: "", ..self },
            Some(_) => Self { value, ..self },
        }
    }

    pub fn iter_items(self) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator {
        (0..self.len()).map(move |index| self.get_item(index))
    }

    /// The index of the containing entry in its outermost array.
    pub fn entry_index(self) -> usize {
        self.entry.map_or(0, |(_, index)| index)
    }

    pub fn as_str(self) -> Option<&'a str> {
        self.convert_or_warn(Value::as_str)
    }

    /// The `name` property, or an empty string.
    pub fn name(self) -> &'a str {
        self.get("name").as_str().unwrap_or_default()
    }

    pub fn is_true(self) -> bool {
        self.convert_or_warn(Value::as_bool) == Some(true)
    }

    pub fn is_false(self) -> bool {
        self.convert_or_warn(Value::as_bool) == Some(false)
    }

    pub fn as_f64(self) -> Option<f64> {
        self.convert_or_warn(to_number)
    }

    /// Returns the number clamped to `[0, 1]`, or `default` if it is absent.
    pub fn as_fraction_or(self, default: f32) -> f32 {
        self.as_f64().map_or(default, |number| number.clamp(0.0, 1.0) as f32)
    }

    /// The first `N` numbers of a list. `defaults` replaces each absent one, or an invalid list.
    pub fn numbers_or<const N: usize>(self, defaults: [f64; N]) -> [f64; N] {
        let as_f64_array = self.convert_or_warn(|value| {
            let mut as_f64_array = defaults;
            for (number, item) in as_f64_array.iter_mut().zip(value.as_array()?.get(..N)?) {
                if !is_absent_number(item) {
                    *number = to_number(item)?;
                }
            }
            Some(as_f64_array)
        });
        as_f64_array.unwrap_or(defaults)
    }

    /// Returns a count, offset or index, saturating at `usize::MAX`.
    pub fn as_usize(self) -> Option<usize> {
        let is_integer = |number: &f64| *number >= -1.0 && number.fract() == 0.0;
        let number = self.convert_or_warn(|value| value.as_f64().filter(is_integer))?;
        (number >= 0.0).then_some(number as usize)
    }

    /// Resolves this value as an index into the top-level array `list`. Returns `None` if it is
    /// absent, and an error if it is out of range.
    pub fn resolve_index(self, list: &'a str) -> Result<Option<Self>> {
        self.resolve_index_in(self.document.root().get(list))
    }

    pub fn resolve_index_in(self, list: Self) -> Result<Option<Self>> {
        match self.as_usize() {
            Some(index) if index >= list.len() => Err(self.create_error(format!(
                "names {}[{index}], but that list has {} entries",
                list.key,
                list.len()
            ))),
            index => Ok(index.map(|index| list.get_item(index))),
        }
    }

    /// Like `resolve_index`, but an absent index is an error.
    pub fn resolve_required_index(self, list: &'a str) -> Result<Self> {
        self.resolve_index(list)?.ok_or_else(|| self.create_missing_error())
    }

    /// Like `resolve_index`, but an out-of-range index is only a warning.
    pub fn resolve_index_or_warn(self, list: &'a str) -> Option<Self> {
        self.resolve_index(list).unwrap_or_else(|_| self.warn_invalid())
    }

    pub fn require_usize(self) -> Result<usize> {
        self.as_usize().ok_or_else(|| self.create_missing_error())
    }

    fn create_missing_error(self) -> Error {
        self.create_error("is missing, or is not a non-negative integer")
    }

    /// Creates an error whose message is this value's location followed by `predicate`.
    pub fn create_error(self, predicate: impl AsRef<str>) -> Error {
        Error::new(self.document.path, format!("{self} {}", predicate.as_ref()), HELP_EXPORT_AGAIN)
    }

    pub fn warn(self, kind: DiagnosticKind) {
        lock(&self.document.diagnostics).add_occurrence(kind, self.to_string());
    }

    /// Records an invalid-value warning and returns `None`.
    pub fn warn_invalid<T>(self) -> Option<T> {
        self.warn(DiagnosticKind::INVALID_VALUE);
        None
    }

    fn convert_or_warn<T>(self, convert: impl Fn(&'a Value) -> Option<T>) -> Option<T> {
        convert(self.value)
            .or_else(|| if is_absent_number(self.value) { None } else { self.warn_invalid() })
    }
}

/// Whether `value` is `null`, or a quoted NaN or infinity.
fn is_absent_number(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(is_non_finite)
}

/// Accepts only magnitudes up to 1e30, which leaves headroom in an `f32`.
fn to_number(value: &Value) -> Option<f64> {
    value.as_f64().filter(|number| number.abs() <= 1e30)
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.key, self.entry) {
            (key, None) => write!(f, "`{key}`"),
            ("", Some((list, index))) => write!(f, "{list}[{index}]"),
            (key, Some((list, index))) => write!(f, "`{key}` of {list}[{index}]"),
        }
    }
}
