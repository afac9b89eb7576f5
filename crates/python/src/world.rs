//! Scene-wide properties other than objects and lights.

use inei::{Scene, formats::scene_file::to_serialized_name};
use pyo3::{IntoPyObjectExt, prelude::*, types::PyDict};

use crate::conversions::{extract_color, parse_enum, to_tuple};

#[pyclass(frozen, module = "inei._native")]
pub struct World(pub Scene);

#[pymethods]
impl World {
    #[new]
    fn new(space: &str) -> PyResult<Self> {
        Ok(Self(Scene { color_space: parse_enum("color_space", space)?, ..Scene::default() }))
    }

    fn get(&self, py: Python, key: &str) -> PyResult<Py<PyAny>> {
        match key {
            "background" => <(_, _, _, _)>::from(self.0.background).into_py_any(py),
            "ambient" => to_tuple(self.0.ambient).into_py_any(py),
            "color_space" => to_serialized_name(self.0.color_space).into_py_any(py),
            _ => Ok(py.None()),
        }
    }

    fn changed(&self, changes: &Bound<PyDict>, space: &str) -> PyResult<Self> {
        let (mut scene, space) = (self.0.clone(), parse_enum("color_space", space)?);
        if let Some(background) = changes.get_item("background")? {
            scene.background = extract_color("background", &background, space)?;
        }
        if let Some(ambient) = changes.get_item("ambient")? {
            scene.ambient = extract_color("ambient", &ambient, space)?.truncate();
        }
        Ok(Self(scene))
    }
}
