//! Maps the element's attributes to load and render options.

use inei::{Backend, LoadOptions, Options, Setting};
use wasm_bindgen::prelude::*;

type Setter = fn(&mut LoadOptions, &str) -> Result<(), String>;

/// The setter of each load option, by attribute name.
const LOAD_OPTION_SETTERS: [(&str, Setter); 6] = [
    ("up", |load_options, text| Setting::read(text).map(|up| load_options.up = up)),
    ("root", |load_options, text| assign(&mut load_options.root, Some(text.into()))),
    ("entry", |load_options, text| assign(&mut load_options.entry, Some(text.into()))),
    ("clip", |load_options, text| assign(&mut load_options.clip, Some(text.into()))),
    ("environment", |load_options, text| assign(&mut load_options.environment, Some(text.into()))),
    ("strict", |load_options, _| assign(&mut load_options.strict, true)),
];

fn assign<T>(option: &mut T, value: T) -> Result<(), String> {
    *option = value;
    Ok(())
}

/// Returns the attributes whose change requires a reload.
#[wasm_bindgen]
pub fn reading_options() -> Vec<String> {
    LOAD_OPTION_SETTERS.iter().map(|(name, _)| name.to_string()).collect()
}

/// Returns the attributes whose change requires only a redraw. `size` is excluded, because the
/// element determines it.
#[wasm_bindgen]
pub fn drawing_options() -> Vec<String> {
    Options::NAMES
        .iter()
        .filter(|&&name| name != "size")
        .map(|name| name.replace('_', "-"))
        .collect()
}

/// Parses `attributes` with the options' types and defaults, except that the backend defaults to
/// `auto`.
pub fn parse_attributes<'a>(
    attributes: impl Iterator<Item = (&'a String, &'a String)>,
) -> Result<(Options, LoadOptions), String> {
    let (mut options, mut load_options) =
        (Options { backend: Backend::Auto, ..Options::default() }, LoadOptions::default());
    for (name, text) in attributes {
        let result = match LOAD_OPTION_SETTERS.iter().find(|(option_name, _)| option_name == name) {
            Some((_, setter)) => setter(&mut load_options, text),
            None => options.set(name, text),
        };
        result.map_err(|reason| format!("invalid attribute {name}={text:?}: {reason}"))?;
    }
    Ok((options, load_options))
}
