//! A light whose properties are accessed by scene file key.

use inei::{
    formats::scene_file::LightType,
    glam::DVec3,
    scene::{self, Cone, LightKind},
};
use pyo3::{IntoPyObjectExt, prelude::*, types::PyDict};

use crate::{
    conversions::{Vec3Tuple, extract_color, parse_enum, to_tuple},
    error::{create_value_error, to_range_error},
    image::{Image, extract_image},
};

#[pyclass(frozen, module = "inei._native")]
pub struct Light(pub scene::Light);

#[pymethods]
impl Light {
    /// Creates a light of type `kind` at the origin, pointing down.
    #[new]
    fn new(kind: &str) -> PyResult<Self> {
        let (position, direction) = (DVec3::ZERO, DVec3::NEG_Y);
        Ok(Self(scene::Light::new(match parse_enum("type", kind)? {
            LightType::Directional => LightKind::Directional { direction },
            LightType::Point => LightKind::Point { position },
            LightType::Spot => {
                LightKind::Spot { position, direction, cone: Cone::default(), image: None }
            }
        })))
    }

    /// Returns the value of `key`, or `None` if the light type has no such property.
    fn get(&self, py: Python, key: &str) -> PyResult<Py<PyAny>> {
        use LightKind::{Directional, Point, Spot};
        let light = &self.0;
        match (key, &light.kind) {
            ("type", _) => self.type_name().into_py_any(py),
            ("position", Point { position } | Spot { position, .. }) => {
                to_tuple(*position).into_py_any(py)
            }
            ("direction", Directional { direction } | Spot { direction, .. }) => {
                to_tuple(*direction).into_py_any(py)
            }
            ("attenuation", Point { .. } | Spot { .. }) => {
                to_tuple(light.attenuation).into_py_any(py)
            }
            ("range", _) => light.range.into_py_any(py),
            ("inner_angle", Spot { cone, .. }) => cone.inner_angle.into_py_any(py),
            ("outer_angle", Spot { cone, .. }) => cone.outer_angle.into_py_any(py),
            ("falloff", Spot { cone, .. }) => cone.falloff.into_py_any(py),
            ("image", Spot { image, .. }) => image.clone().map(Image).into_py_any(py),
            ("color", _) => to_tuple(light.color).into_py_any(py),
            ("specular", _) => light.specular.map(to_tuple).into_py_any(py),
            ("ambient", _) => to_tuple(light.ambient).into_py_any(py),
            ("shininess", _) => light.shininess.into_py_any(py),
            ("shadow", _) => light.shadow.into_py_any(py),
            ("shadow_strength", _) => light.shadow_strength.into_py_any(py),
            ("shadow_size", _) => light.shadow_size.into_py_any(py),
            _ => Ok(py.None()),
        }
    }

    fn changed(&self, changes: &Bound<PyDict>, space: &str) -> PyResult<Self> {
        use LightKind::{Directional, Point, Spot};
        let space = parse_enum("color_space", space)?;
        let mut light = self.0.clone();
        let (mut inner_angle, mut outer_angle) = (None, None);
        for (key, value) in changes {
            let key: &str = &key.extract::<String>()?;
            let extract_vector = || value.extract::<Vec3Tuple>().map(DVec3::from);
            let extract_rgb = || extract_color(key, &value, space).map(|rgba| rgba.truncate());
            match (key, &mut light.kind) {
                ("position", Point { position } | Spot { position, .. }) => {
                    *position = extract_vector()?
                }
                ("direction", Directional { direction } | Spot { direction, .. }) => {
                    *direction = extract_vector()?;
                }
                ("attenuation", Point { .. } | Spot { .. }) => {
                    light.attenuation = extract_vector()?
                }
                ("range", Point { .. } | Spot { .. }) => light.range = value.extract()?,
                ("inner_angle", Spot { .. }) => inner_angle = Some(value.extract()?),
                ("outer_angle", Spot { .. }) => outer_angle = Some(value.extract()?),
                ("falloff", Spot { cone, .. }) => cone.falloff = value.extract()?,
                ("image", Spot { image: cookie, .. }) => *cookie = extract_image(&value)?,
                ("color", _) => light.color = extract_rgb()?,
                ("specular", _) => {
                    light.specular = (!value.is_none()).then(extract_rgb).transpose()?
                }
                ("ambient", _) => light.ambient = extract_rgb()?,
                ("shininess", _) => light.shininess = value.extract()?,
                ("shadow", _) => light.shadow = value.extract()?,
                ("shadow_strength", _) => light.shadow_strength = value.extract()?,
                ("shadow_size", _) => light.shadow_size = value.extract().unwrap_or(u32::MAX),
                _ => {
                    return Err(create_value_error(
                        key,
                        format!("a {} light has none", self.type_name()),
                    ));
                }
            }
        }
        if let Spot { cone, .. } = &mut light.kind {
            *cone = cone.with_angles(inner_angle, outer_angle);
        }
        light.check().map_err(to_range_error)?;
        Ok(Self(light))
    }
}

impl Light {
    fn type_name(&self) -> &'static str {
        match self.0.kind {
            LightKind::Directional { .. } => "directional",
            LightKind::Point { .. } => "point",
            LightKind::Spot { .. } => "spot",
        }
    }
}
