//! The options that affect a model's output, as strings that later releases can compare.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use inei::{
    Layer, LoadOptions, Options,
    formats::{STUDIO, scene_file::to_serialized_name},
    scene::Color,
};

use crate::{Job, Views, source::format_path_from_output};

/// Option values keyed by flag name. Unset options are omitted, so that adding an option does not
/// invalidate existing output.
pub(crate) type Settings = BTreeMap<String, String>;

/// The settings of `job`, with paths relative to a model's existing `output_directory`.
pub(crate) fn collect_settings(job: &Job, output_directory: &Path) -> Settings {
    // Destructure exhaustively, so that a new option is a compile error until it is handled here.
    let Views { count, layers: _, seed, elevations } = &job.views;
    let Options {
        size,
        samples,
        backend,
        background,
        azimuth,
        elevation,
        camera: _,
        exposure,
        tone_mapping,
        ground,
        shading,
        show: _,
        time,
    } = &job.options;
    let LoadOptions { root, up, strict, entry, clip, environment, skip_invisible_textures: _ } =
        &job.load_options;
    let path = |path: &PathBuf| format_path_from_output(path, output_directory);
    let environment =
        environment.as_ref().map(|name| if name == STUDIO { STUDIO.into() } else { path(name) });
    let settings = [
        ("views", Some(count.to_string())),
        ("layers", Some(format_layers(&job.views.collect_unique_layers()))),
        ("seed", Some(seed.to_string())),
        ("elevations", elevation.is_none().then(|| elevations.to_string())),
        ("size", Some(size.to_string())),
        ("samples", Some(samples.to_string())),
        ("backend", Some(to_serialized_name(backend))),
        ("background", background.map(format_color)),
        ("azimuth", azimuth.map(|degrees| degrees.to_string())),
        ("elevation", elevation.map(|degrees| degrees.to_string())),
        ("exposure", exposure.map(|factor| factor.0.to_string())),
        ("tone-mapping", tone_mapping.map(to_serialized_name)),
        ("ground", ground.map(to_serialized_name)),
        ("shading", shading.map(to_serialized_name)),
        ("time", Some(time.to_string())),
        ("root", root.as_ref().map(path)),
        ("up", up.map(to_serialized_name)),
        ("strict", strict.then(|| strict.to_string())),
        ("entry", entry.clone()),
        ("clip", clip.clone()),
        ("environment", environment),
    ];
    settings.into_iter().filter_map(|(flag, value)| Some((flag.into(), value?))).collect()
}

pub(crate) fn format_layers(layers: &[Layer]) -> String {
    layers.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}

/// The flag, recorded value and requested value of each setting that differs. Layers are merged,
/// and a `ground` that is not requested is inherited, so neither counts.
pub(crate) fn list_changes<'a>(
    recorded: &'a Settings,
    requested: &'a Settings,
) -> Vec<(&'a str, Option<&'a str>, Option<&'a str>)> {
    let flags: BTreeSet<_> = recorded.keys().chain(requested.keys()).map(String::as_str).collect();
    let get_value = |settings: &'a Settings, flag: &str| settings.get(flag).map(String::as_str);
    (flags.into_iter())
        .map(|flag| (flag, get_value(recorded, flag), get_value(requested, flag)))
        .filter(|&(flag, old, new)| {
            old != new && flag != "layers" && (flag, new) != ("ground", None)
        })
        .collect()
}

fn format_color(color: Color) -> String {
    match color {
        Color::Rgb(rgb) => rgb.to_string(),
        Color::Css(rgba) => format!("color(srgb {} {} {} / {})", rgba.x, rgba.y, rgba.z, rgba.w),
    }
}
