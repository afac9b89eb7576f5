//! Validates and builds objects.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3};
use inei_scene::{ColorSpace, Image, Material, Model, Object, Segments, Shape, Texture};

use super::{
    ClipName, MaterialTable, ObjectTable, Scale, SegmentCount, ShapeTable, ShapeType,
    document::SpannedValue, lights::validate_direction,
};
use crate::{clip, error::Result, limits};

/// Performs all validation that needs no file access.
pub(super) fn validate_object(table: &ObjectTable, spanned_table: SpannedValue) -> Result<()> {
    match (&table.model, &table.shape) {
        (Some(_), _) => spanned_table.forbid_keys(&["shape"], "an object with a `model`")?,
        (None, Some(shape)) => {
            spanned_table.forbid_keys(&["entry", "clip", "crease_angle"], "a shape")?;
            validate_shape(shape, spanned_table.get_key("shape"))?;
        }
        (None, None) => {
            let help = "Add model = \"file.obj\", or shape = { type = \"sphere\" }.";
            return Err(
                spanned_table.create_error("this object has neither a `model` nor a `shape`", help)
            );
        }
    }
    spanned_table.require("fit", table.fit.is_none_or(|length| length > 0.0), "above 0")?;
    let is_invertible = get_scale(table).abs().min_element() >= 1e-15;
    spanned_table.require("scale", is_invertible, "other than 0 along every axis")?;
    let is_valid_angle = table.crease_angle.is_none_or(|angle| (0.0..=180.0).contains(&angle));
    spanned_table.require("crease_angle", is_valid_angle, "from 0 to 180 degrees")?;
    if let Some(rotate) = table.rotate {
        validate_direction(spanned_table.get_key("rotate"), "axis", rotate.axis)?;
    }
    if let Some(spin) = table.spin {
        validate_direction(spanned_table.get_key("spin"), "axis", spin.axis)?;
    }
    for (key, period) in
        [("spin", table.spin.map(|s| s.period)), ("orbit", table.orbit.map(|o| o.period))]
    {
        spanned_table.get_key(key).require(
            "period",
            period != Some(0.0),
            "a number of seconds other than 0",
        )?;
    }
    if let Some(table) = &table.material {
        let mut material = Material::default();
        apply_material_overrides(&mut material, table, None, ColorSpace::default());
        spanned_table.get_key("material").map_validation_error(material.check())?;
    }
    Ok(())
}

fn validate_shape(table: &ShapeTable, spanned_table: SpannedValue) -> Result<()> {
    let (forbidden_keys, description, min_segments): (&[&str], _, _) = match table.kind {
        ShapeType::Torus => (&["size"], "a torus", [3, 3]),
        ShapeType::Sphere => (&["size", "tube"], "a sphere", [2, 3]),
        ShapeType::Plane => (&["radius", "tube"], "a plane", [1, 1]),
    };
    spanned_table.forbid_keys(forbidden_keys, description)?;
    for (key, length) in [("radius", table.radius), ("tube", table.tube), ("size", table.size)] {
        spanned_table.require(key, length.is_none_or(|length| length > 0.0), "above 0")?;
    }
    let is_valid = get_segments(table).is_none_or(|Segments { rows, columns }| {
        rows >= min_segments[0]
            && columns >= min_segments[1]
            && rows.max(columns) <= limits::SEGMENTS
    });
    spanned_table.require(
        "segments",
        is_valid,
        &format!("from {} to {}", min_segments[1], limits::SEGMENTS),
    )
}

fn get_segments(table: &ShapeTable) -> Option<Segments> {
    table.segments.map(|count| match count {
        SegmentCount::Both(count) => Segments { rows: count, columns: count },
        SegmentCount::Each([rows, columns]) => Segments { rows, columns },
    })
}

/// Returns an upper bound on a shape's triangle count, without tessellating it.
pub(super) fn estimate_max_triangle_count(table: &ShapeTable) -> u64 {
    get_segments(table).map_or(2 * 64 * 64, |s| 2 * u64::from(s.rows) * u64::from(s.columns))
}

pub(super) fn build_shape(table: &ShapeTable) -> Model {
    let radius = table.radius.unwrap_or(1.0);
    let shape = match table.kind {
        ShapeType::Torus => Shape::Torus { radius, tube: table.tube.unwrap_or(radius / 4.0) },
        ShapeType::Sphere => Shape::Sphere { radius },
        ShapeType::Plane => Shape::Plane { size: table.size.unwrap_or(1.0) },
    };
    shape.mesh(get_segments(table), table.rainbow).into()
}

fn get_scale(table: &ObjectTable) -> DVec3 {
    match table.scale {
        Some(Scale::Uniform(factor)) => DVec3::splat(factor),
        Some(Scale::PerAxis(factors)) => factors,
        None => DVec3::ONE,
    }
}

/// Returns the index of the clip selected by `table`, or else by `default_clip` if the model has
/// clips.
pub(super) fn select_clip(
    table: &ObjectTable,
    model: &Model,
    default_clip: Option<&str>,
) -> Result<usize> {
    let requested = match &table.clip {
        Some(ClipName::Name(name)) => Some(name.clone()),
        Some(ClipName::Number(number)) => Some(number.to_string()),
        None => default_clip.filter(|_| !clip::list_names(model).is_empty()).map(str::to_owned),
    };
    clip::find_index(model, requested.as_deref(), table.model.as_deref().unwrap_or("".as_ref()))
}

/// Builds an object from `model` and `table`. `texture` is the material's texture, if it was
/// loaded.
pub(super) fn build_object(
    table: &ObjectTable,
    model: Model,
    clip_index: usize,
    texture: Option<&Arc<Image>>,
    color_space: ColorSpace,
) -> Object {
    let mut object = Object::from(Model { up: table.up.unwrap_or(model.up), ..model });
    object.clip = Some(clip_index);
    if let Some(length) = table.fit {
        object.fit(length);
    }
    if let Some(material) = &table.material {
        for part in &mut object.parts {
            apply_material_overrides(&mut part.material, material, texture, color_space);
        }
    }
    let rotation =
        table.rotate.map(|r| DQuat::from_axis_angle(r.axis.normalize(), r.degrees.to_radians()));
    Object {
        placement: DAffine3::from_quat(rotation.unwrap_or_default())
            * DAffine3::from_scale(get_scale(table))
            * object.placement,
        position: table.translate.unwrap_or_default(),
        shading: table.shading,
        casts_shadow: table.casts_shadow.unwrap_or(object.casts_shadow),
        spin: table.spin,
        orbit: table.orbit,
        ..object
    }
}

fn apply_material_overrides(
    material: &mut Material,
    table: &MaterialTable,
    texture: Option<&Arc<Image>>,
    color_space: ColorSpace,
) {
    if table.metallic.or(table.roughness).is_some() {
        let pbr = material.convert_to_pbr();
        pbr.metallic = table.metallic.unwrap_or(pbr.metallic);
        pbr.roughness = table.roughness.unwrap_or(pbr.roughness);
    }
    if let Some(opacity) = table.opacity {
        material.set_opacity(opacity);
    }
    material.diffuse = table.diffuse.map_or(material.diffuse, |color| color.rgb(color_space));
    material.specular = table.specular.map_or(material.specular, |color| color.rgb(color_space));
    material.emissive = table.emissive.map_or(material.emissive, |color| color.rgb(color_space));
    material.shininess = table.shininess.unwrap_or(material.shininess);
    material.highlight = table.highlight.unwrap_or(material.highlight);
    material.two_sided = table.two_sided.unwrap_or(material.two_sided);
    if let Some(image) = texture {
        material.texture = Some(Texture::replace_image(material.texture.take(), image.clone()));
    }
}
