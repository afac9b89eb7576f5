//! Conversion of arrays to textures and image files.

use std::{path::PathBuf, sync::Arc};

use inei::{
    Format, Picture, Size,
    scene::{self, Channels},
};
use numpy::{PyArray1, PyArray3, PyArrayMethods, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::error::{create_value_error, to_exception};

/// An immutable image with a stable identity, so that renderers can cache its preparation.
#[pyclass(frozen, module = "inei._native")]
pub struct Image(pub Arc<scene::Image>);

#[pymethods]
impl Image {
    #[new]
    fn new(name: &str, pixels: PyReadonlyArray3<u8>) -> PyResult<Self> {
        let size = get_array_size(name, &pixels)?;
        let channels = match pixels.shape()[2] {
            3 => Channels::Rgb,
            4 => Channels::Rgba,
            _ => return Err(create_value_error(name, "expected 3 or 4 channels")),
        };
        Ok(Self(scene::Image::new(size.width(), size.height(), channels, pixels.to_vec()?).into()))
    }

    fn pixels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray3<u8>>> {
        let shape = [self.0.height() as usize, self.0.width() as usize, self.0.channels() as usize];
        PyArray1::from_slice(py, self.0.bytes()).reshape(shape)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(&str, Bound<'py, PyArray3<u8>>)> {
        Ok(("texture", self.pixels(py)?))
    }
}

/// Extracts an `Image` or `None`.
pub fn extract_image(value: &Bound<PyAny>) -> PyResult<Option<Arc<scene::Image>>> {
    Ok(value.extract::<Option<PyRef<Image>>>()?.map(|image| Arc::clone(&image.0)))
}

fn get_array_size(name: &str, pixels: &PyReadonlyArray3<u8>) -> PyResult<Size> {
    let get_dimension = |axis: usize| u32::try_from(pixels.shape()[axis]).unwrap_or(u32::MAX);
    Size::new(get_dimension(1), get_dimension(0)).map_err(|reason| create_value_error(name, reason))
}

fn array_to_picture(color: &PyReadonlyArray3<u8>) -> PyResult<Picture> {
    if color.shape()[2] != 4 {
        return Err(create_value_error("color", "expected 4 channels"));
    }
    Ok(Picture::from_pixels(
        get_array_size("color", color)?,
        color.as_slice()?.as_chunks().0.into(),
    ))
}

#[pyfunction]
pub fn encode_png(py: Python, color: PyReadonlyArray3<u8>) -> PyResult<Vec<u8>> {
    let picture = array_to_picture(&color)?;
    py.detach(|| picture.encode(Format::Png)).map_err(to_exception)
}

#[pyfunction]
pub fn save(py: Python, color: PyReadonlyArray3<u8>, path: PathBuf) -> PyResult<()> {
    let format = Format::of_path(&path).map_err(to_exception)?;
    let picture = array_to_picture(&color)?;
    let bytes = py.detach(|| picture.encode(format)).map_err(to_exception)?;
    // Hold the GIL here, because the temporary file registry takes a lock.
    inei::write_atomically(&path, |file| file.write_all(&bytes)).map_err(to_exception)
}
