//! Validates and builds the camera and the lights.

use glam::DVec3;
use inei_scene::{Camera, ColorSpace, Cone, Light, LightKind, Projection};

use super::{CameraTable, LightTable, LightType, document::SpannedValue};
use crate::error::Result;

/// Fails unless `vector`, the value of `key`, can be normalized.
pub(super) fn validate_direction(
    spanned_table: SpannedValue,
    key: &str,
    vector: DVec3,
) -> Result<DVec3> {
    let is_valid = vector.try_normalize().is_some();
    spanned_table.require(key, is_valid, "a direction, and so not [0, 0, 0]").map(|()| vector)
}

pub(super) fn build_camera(table: &CameraTable, spanned_table: SpannedValue) -> Result<Camera> {
    let target = table.target.unwrap_or_default();
    let has_view_direction = (table.position - target).try_normalize().is_some();
    spanned_table.require(
        "position",
        has_view_direction,
        "away from `target`, which is the origin by default",
    )?;
    let projection = match (table.orthographic, table.fov) {
        (Some(height), _) => {
            spanned_table.forbid_keys(&["fov"], "an orthographic camera")?;
            Projection::Orthographic { height }
        }
        (None, Some(fov)) => Projection::Perspective { fov },
        (None, None) => Projection::default(),
    };
    spanned_table.map_validation_error(projection.check())?;
    let up = validate_direction(spanned_table, "up", table.up.unwrap_or(DVec3::Y))?;
    Ok(Camera { position: table.position, target, up, projection })
}

/// Builds a light without its projected texture, which is loaded later.
pub(super) fn build_light(
    table: &LightTable,
    spanned_table: SpannedValue,
    color_space: ColorSpace,
) -> Result<Light> {
    let default = Light::new(build_light_kind(table, spanned_table)?);
    let light = Light {
        range: None,
        color: table.color.map_or(default.color, |color| color.rgb(color_space)),
        specular: table.specular.map(|color| color.rgb(color_space)),
        ambient: table.ambient.map_or(default.ambient, |color| color.rgb(color_space)),
        shininess: table.shininess,
        attenuation: table.attenuation.unwrap_or(default.attenuation),
        shadow: table.shadow.unwrap_or(default.shadow),
        shadow_strength: table.shadow_strength.unwrap_or(default.shadow_strength),
        shadow_size: table.shadow_size.unwrap_or(default.shadow_size),
        kind: default.kind,
    };
    spanned_table.map_validation_error(light.check())?;
    Ok(light)
}

fn build_light_kind(table: &LightTable, spanned_table: SpannedValue) -> Result<LightKind> {
    const SPOT_KEYS: [&str; 4] = ["inner_angle", "outer_angle", "falloff", "image"];
    let require_key = |key: &str, value: Option<DVec3>| {
        value.ok_or_else(|| {
            spanned_table.create_error(
                format!("this light needs a `{key}`"),
                format!("Add {key} = [x, y, z]."),
            )
        })
    };
    let position = || require_key("position", table.position);
    let direction = || require_key("direction", table.direction);
    let cone = Cone::default().with_angles(table.inner_angle, table.outer_angle);
    Ok(match table.kind {
        LightType::Directional => {
            spanned_table.forbid_keys(
                &[&SPOT_KEYS[..], &["position", "attenuation"]].concat(),
                "a directional light",
            )?;
            LightKind::Directional { direction: direction()? }
        }
        LightType::Point => {
            spanned_table
                .forbid_keys(&[&SPOT_KEYS[..], &["direction"]].concat(), "a point light")?;
            LightKind::Point { position: position()? }
        }
        LightType::Spot => LightKind::Spot {
            position: position()?,
            direction: direction()?,
            cone: Cone { falloff: table.falloff.unwrap_or(cone.falloff), ..cone },
            image: None,
        },
    })
}
