//! TOML parsing with source spans, for errors that point to a line.

use std::path::Path;

use inei_scene::ValidationError;
use serde::Deserialize;
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use super::SceneFile;
use crate::{Error, error::Result, limits::LARGEST_NUMBER};

pub(super) struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    root: Spanned<DeValue<'a>>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str, path: &'a Path) -> Result<(Self, SceneFile)> {
        let table = DeTable::parse(text).map_err(|error| convert_toml_error(&error, text, path))?;
        let root = Spanned::new(table.span(), DeValue::Table(table.get_ref().clone()));
        let file = SceneFile::deserialize(Deserializer::from(table))
            .map_err(|error| convert_toml_error(&error, text, path))?;
        let document = Self { path, text, root };
        document.root().check_numbers()?;
        Ok((document, file))
    }

    pub fn root(&self) -> SpannedValue<'_> {
        SpannedValue { document: self, value: &self.root }
    }
}

/// A TOML table, array or scalar with its source span.
#[derive(Clone, Copy)]
pub(crate) struct SpannedValue<'a> {
    document: &'a Document<'a>,
    value: &'a Spanned<DeValue<'a>>,
}

impl SpannedValue<'_> {
    /// Returns the value of `key`, or this table if the key is absent.
    pub fn get_key(self, key: &str) -> Self {
        Self { value: self.value.get_ref().get(key).unwrap_or(self.value), ..self }
    }

    pub fn get_item(self, index: usize) -> Self {
        Self { value: self.value.get_ref().get(index).unwrap_or(self.value), ..self }
    }

    pub fn create_error(self, cause: impl AsRef<str>, help: impl AsRef<str>) -> Error {
        let Document { path, text, .. } = self.document;
        Error::new(path, cause, help).with_source_line(text.as_bytes(), self.value.span().start)
    }

    /// Fails at `key` unless `is_valid`. `requirement` describes the valid range in the message.
    pub fn require(self, key: &str, is_valid: bool, requirement: &str) -> Result<()> {
        if is_valid {
            return Ok(());
        }
        Err(self
            .get_key(key)
            .create_error(format!("`{key}` is out of range"), format!("It must be {requirement}.")))
    }

    /// Converts a validation error in `result` to a load error at the offending key of this table.
    pub fn map_validation_error(self, result: Result<(), ValidationError>) -> Result<()> {
        result.or_else(|ValidationError { key, rule: requirement }| {
            self.require(key, false, requirement)
        })
    }

    /// Fails if this table contains any of `keys`. `description` names the table in the message.
    pub fn forbid_keys(self, keys: &[&str], description: &str) -> Result<()> {
        match keys.iter().find(|&&key| self.value.get_ref().get(key).is_some()) {
            Some(key) => Err(self
                .get_key(key)
                .create_error(format!("{description} has no `{key}`"), "Remove that key.")),
            None => Ok(()),
        }
    }

    /// Recursively checks that numbers are within `±LARGEST_NUMBER`, and that vectors have at most
    /// three components.
    fn check_numbers(self) -> Result<()> {
        let check = |value| Self { value, ..self }.check_numbers();
        let magnitude = match self.value.get_ref() {
            DeValue::Table(table) => return table.values().try_for_each(check),
            DeValue::Array(items) if items.len() > 3 && !items[0].get_ref().is_table() => {
                return Err(self.create_error("this list is too long", "Give three numbers."));
            }
            DeValue::Array(items) => return items.iter().try_for_each(check),
            DeValue::Float(number) => number.as_str().parse().unwrap_or(f64::NAN),
            DeValue::Integer(number) => number.as_str().parse().unwrap_or(0.0),
            _ => 0.0,
        };
        if f64::abs(magnitude) <= LARGEST_NUMBER {
            return Ok(());
        }
        let help = format!("Give a number between -{LARGEST_NUMBER:e} and {LARGEST_NUMBER:e}.");
        Err(self.create_error("this number is not finite, or is too large", help))
    }
}

/// Converts a TOML or serde error to a user-facing load error.
fn convert_toml_error(error: &toml::de::Error, text: &str, path: &Path) -> Error {
    let message = error.message().trim();
    let unknown = [("unknown field `", "key"), ("unknown variant `", "value")]
        .into_iter()
        .find_map(|(start, category)| {
            Some((category, message.strip_prefix(start)?.rsplit_once("`, expected")?))
        });
    let (cause, help) = if let Some((category, (actual, expected))) = unknown {
        let known_names: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
        let compute_similarity =
            |candidate: &str| strsim::jaro_winkler(&actual.to_lowercase(), candidate);
        let nearest = known_names
            .iter()
            .max_by(|a, b| compute_similarity(a).total_cmp(&compute_similarity(b)));
        let (nearest, known_names) = (nearest.unwrap_or(&""), known_names.join(", "));
        (
            format!("unknown {category} `{actual}`"),
            format!("Did you mean `{nearest}`? The {category}s here are: {known_names}."),
        )
    } else if let Some(key) = message.strip_prefix("missing field ") {
        (format!("the key {key} is missing"), "Add it to this table.".to_owned())
    } else if message == "invalid type: map, expected a sequence" {
        (
            "a list is expected here".to_owned(),
            "Write [[object]] and [[light]] with double brackets, and a vector as [x, y, z]."
                .to_owned(),
        )
    } else {
        let replacements = [
            ("a sequence of 3 f64 values", "three numbers: [x, y, z]"),
            ("expected f64", "expected a number"),
            ("expected f32", "expected a number"),
            ("expected u32", "expected a whole number above 0"),
            ("struct Spin", "{ axis = [x, y, z], period = seconds }"),
            ("struct Orbit", "{ u = [x, y, z], v = [x, y, z], period = seconds }"),
        ];
        let cause =
            replacements.iter().fold(message.to_owned(), |text, (from, to)| text.replace(from, to));
        (cause, "Correct that line. Text goes in quotes, and a path with backslashes in 'single quotes'.".to_owned())
    };
    Error::new(path, cause, help)
        .with_source_line(text.as_bytes(), error.span().map_or(0, |span| span.start))
}
