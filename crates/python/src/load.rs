//! Loads a file and splits the scene into Python-owned values.

use std::{mem::take, path::PathBuf};

use inei::{LoadOptions, Loaded};
use pyo3::prelude::*;

use crate::{
    conversions::parse_enum, error::to_exception, interrupt::run_interruptible, light::Light,
    shape::Shape, world::World,
};

/// The keyword arguments of `inei.load`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct LoadKeywords {
    up: Option<String>,
    root: Option<PathBuf>,
    entry: Option<String>,
    clip: Option<String>,
    environment: Option<PathBuf>,
    strict: bool,
}

/// A scene's properties, objects, lights and warnings.
type LoadedSceneTuple = (World, Vec<Shape>, Vec<Light>, Vec<String>);

#[pyfunction]
pub fn load(py: Python, path: PathBuf, reading: LoadKeywords) -> PyResult<LoadedSceneTuple> {
    let LoadKeywords { up, root, entry, clip, environment, strict } = reading;
    let up = up.map(|up| parse_enum("up", &up)).transpose()?;
    let options =
        LoadOptions { root, up, strict, entry, clip, environment, skip_invisible_textures: false };
    let Loaded { mut scene, report } =
        run_interruptible(py, move |_| inei::load(path, &options))?.map_err(to_exception)?;
    let shapes = take(&mut scene.objects).into_iter().map(Shape::from).collect();
    let lights = take(&mut scene.lights).into_iter().map(Light).collect();
    Ok((World(scene), shapes, lights, report.warnings.iter().map(ToString::to_string).collect()))
}
