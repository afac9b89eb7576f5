//! A material whose properties are accessed by scene file key.

use inei::{
    formats::scene_file::to_serialized_name,
    scene::{self, AlphaMode, ShadingModel, Texture},
};
use pyo3::{IntoPyObjectExt, prelude::*, types::PyDict};

use crate::{
    conversions::{extract_color, parse_enum, to_tuple},
    error::{create_value_error, to_range_error},
    image::{Image, extract_image},
};

#[pyclass(frozen, module = "inei._native")]
pub struct Material(pub scene::Material);

#[pymethods]
impl Material {
    #[new]
    fn new() -> Self {
        Self(scene::Material::default())
    }

    /// Returns the value of `key`, or `None` if the shading model has no such property.
    fn get(&self, py: Python, key: &str) -> PyResult<Py<PyAny>> {
        let material = &self.0;
        if let Some(slot) = get_texture_slot(&mut material.clone(), key) {
            return slot.take().map(|texture| Image(texture.image)).into_py_any(py);
        }
        match (key, &material.style) {
            ("style", shading_model) => to_serialized_name(shading_model).into_py_any(py),
            ("metallic", ShadingModel::Pbr(pbr)) => pbr.metallic.into_py_any(py),
            ("roughness", ShadingModel::Pbr(pbr)) => pbr.roughness.into_py_any(py),
            ("diffuse", _) => to_tuple(material.diffuse).into_py_any(py),
            ("specular", _) => to_tuple(material.specular).into_py_any(py),
            ("emissive", _) => to_tuple(material.emissive).into_py_any(py),
            ("shininess", _) => material.shininess.into_py_any(py),
            ("highlight", _) => to_serialized_name(material.highlight).into_py_any(py),
            ("opacity", _) => material.opacity.into_py_any(py),
            ("two_sided", _) => material.two_sided.into_py_any(py),
            ("alpha_mode", _) => match material.alpha_mode {
                AlphaMode::Mask(cutoff) => cutoff.into_py_any(py),
                mode => to_serialized_name(mode).into_py_any(py),
            },
            _ => Ok(py.None()),
        }
    }

    fn changed(&self, changes: &Bound<PyDict>, space: &str) -> PyResult<Self> {
        let space = parse_enum("color_space", space)?;
        let mut changes: Vec<(String, Bound<PyAny>)> = changes.items().extract()?;
        // Apply these keys last, because other changes reset them.
        changes.sort_by_key(|(key, _)| key.starts_with("specular") || key == "alpha_mode");
        let mut material = self.0.clone();
        for (key, value) in changes {
            let key = key.as_str();
            let extract_rgb = || extract_color(key, &value, space).map(|rgba| rgba.truncate());
            let extract_string = || value.extract::<String>();
            match key {
                "style" => match &*extract_string()? {
                    "classic" => material.style = ShadingModel::Classic,
                    "unlit" => material.style = ShadingModel::Unlit,
                    "pbr" => _ = material.convert_to_pbr(),
                    "toon" if matches!(self.0.style, ShadingModel::Toon(_)) => {
                        material.style = self.0.style.clone();
                    }
                    _ => {
                        return Err(create_value_error(
                            key,
                            "expected 'classic', 'pbr' or 'unlit'",
                        ));
                    }
                },
                "metallic" => material.convert_to_pbr().metallic = value.extract()?,
                "roughness" => material.convert_to_pbr().roughness = value.extract()?,
                "diffuse" => material.diffuse = extract_rgb()?,
                "specular" => material.specular = extract_rgb()?,
                "emissive" => material.emissive = extract_rgb()?,
                "shininess" => material.shininess = value.extract()?,
                "highlight" => material.highlight = parse_enum(key, &extract_string()?)?,
                "opacity" => material.set_opacity(value.extract()?),
                "two_sided" => material.two_sided = value.extract()?,
                "alpha_mode" => material.alpha_mode = extract_alpha_mode(&value)?,
                _ => {
                    let image = extract_image(&value)?;
                    if get_texture_slot(&mut material, key).is_none() && image.is_some() {
                        material.convert_to_pbr();
                    }
                    if let Some(slot) = get_texture_slot(&mut material, key) {
                        *slot = image.map(|image| Texture::replace_image(slot.take(), image));
                    }
                }
            }
        }
        material.check().map_err(to_range_error)?;
        Ok(Self(material))
    }
}

fn get_texture_slot<'a>(
    material: &'a mut scene::Material,
    key: &str,
) -> Option<&'a mut Option<Texture>> {
    Some(match (key, &mut material.style) {
        ("texture", _) => &mut material.texture,
        ("opacity_texture", _) => &mut material.opacity_texture,
        ("emissive_texture", _) => &mut material.emissive_texture,
        ("specular_texture", _) => &mut material.specular_texture,
        ("normal_texture", _) => &mut material.normal_texture,
        ("metallic_roughness_texture", ShadingModel::Pbr(pbr)) => &mut pbr.texture,
        ("occlusion_texture", ShadingModel::Pbr(pbr)) => &mut pbr.occlusion_texture,
        _ => return None,
    })
}

fn extract_alpha_mode(value: &Bound<PyAny>) -> PyResult<AlphaMode> {
    match (value.extract::<String>().as_deref(), value.extract()) {
        (Ok("blend"), _) => Ok(AlphaMode::Blend),
        (Ok("opaque"), _) => Ok(AlphaMode::Opaque),
        (_, Ok(cutoff @ 0.0..=1.0)) => Ok(AlphaMode::Mask(cutoff)),
        _ => Err(create_value_error(
            "alpha_mode",
            "expected 'blend', 'opaque', or a cutoff from 0 to 1",
        )),
    }
}
