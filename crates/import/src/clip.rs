//! Animation clip selection.

use std::path::Path;

use inei_scene::Model;

use crate::{Error, error::Result};

/// Returns each clip's name, or its 1-based index if it is unnamed.
pub(crate) fn list_names(model: &Model) -> Vec<String> {
    let clips = model.rig.iter().flat_map(|rig| &rig.clips).zip(1..);
    let format_name = |(clip, number): (&inei_scene::Clip, u32)| match clip.name.trim() {
        "" => number.to_string(),
        name => name.to_owned(),
    };
    clips.map(format_name).collect()
}

/// Returns the index of the clip that matches `requested`: by exact name, then by 1-based index,
/// then by case-insensitive name. `None` selects clip 0. `path` is used in error messages.
pub(crate) fn find_index(model: &Model, requested: Option<&str>, path: &Path) -> Result<usize> {
    let Some(requested) = requested.map(str::trim) else { return Ok(0) };
    let names = list_names(model);
    let exact_match = names.iter().position(|name| name == requested);
    let find_by_number =
        || requested.parse::<usize>().ok()?.checked_sub(1).filter(|&n| n < names.len());
    let find_ignoring_case = || names.iter().position(|name| name.eq_ignore_ascii_case(requested));
    exact_match.or_else(find_by_number).or_else(find_ignoring_case).ok_or_else(|| {
        if names.is_empty() {
            return create_no_clips_error(path, requested);
        }
        let cause = format!("it has no clip called \"{requested}\", but these:");
        let error = Error::new(path, cause, "Choose one by its name or its 1-based index.");
        error.with_choices((1..).zip(&names).map(|(number, name)| format!("{number}: {name}")))
    })
}

pub(crate) fn create_no_clips_error(path: &Path, requested: &str) -> Error {
    let cause = format!("it has no clips, so \"{requested}\" cannot play");
    Error::new(path, cause, "Choose no clip, or export it again with its animations.")
}
