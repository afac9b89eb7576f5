//! Conversions of small values to and from Python.

use inei::{
    formats::limits::LARGEST_NUMBER,
    glam::{DAffine3, DMat4, DVec3, Vec4},
    scene::{Color, ColorSpace},
};
use numpy::PyReadonlyArray2;
use pyo3::{prelude::*, types::PyString};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::error::create_value_error;

/// A 3D vector as a Python tuple.
pub type Vec3Tuple = (f64, f64, f64);

/// Parses `text` as an enum variant, spelled as in a scene file. `name` is the argument name for
/// errors.
pub fn parse_enum<T: DeserializeOwned>(name: &str, text: &str) -> PyResult<T> {
    T::deserialize(text.into_deserializer()).map_err(|error: value::Error| {
        create_value_error(name, error.to_string().replace("unknown variant", "there is no"))
    })
}

/// Extracts a CSS color string, or three or four components that are already in `color_space`.
pub fn extract_color(name: &str, value: &Bound<PyAny>, color_space: ColorSpace) -> PyResult<Vec4> {
    if let Ok(css) = value.cast::<PyString>() {
        return Ok(css
            .to_cow()?
            .parse::<Color>()
            .map_err(|reason| create_value_error(name, reason))?
            .rgba(color_space));
    }
    let mut rgba = Vec4::ONE;
    rgba.as_mut()
        .iter_mut()
        .zip(value.extract::<Vec<f32>>()?)
        .for_each(|(channel, component)| *channel = component);
    Ok(rgba)
}

pub fn to_tuple(vector: impl Into<DVec3>) -> Vec3Tuple {
    vector.into().into()
}

/// Extracts an affine transform from a 4×4 array. It is revalidated because the user may have
/// mutated it.
pub fn extract_pose(array: &PyReadonlyArray2<f64>) -> PyResult<DAffine3> {
    let array = array.as_array();
    let columns: Option<[f64; 16]> = Vec::from_iter(array.t().iter().copied()).try_into().ok();
    let matrix = columns.map(|columns| DMat4::from_cols_array(&columns));
    let is_valid_affine = |matrix: &DMat4| {
        matrix.abs_diff_eq(DMat4::ZERO, LARGEST_NUMBER)
            && matrix.row(3).abs_diff_eq(DVec3::ZERO.extend(1.0), 1e-6)
    };
    let message = "expected finite numbers, and [0, 0, 0, 1] as the last row; is it transposed?";
    matrix
        .filter(is_valid_affine)
        .map(DAffine3::from_mat4)
        .ok_or_else(|| create_value_error("pose", message))
}
