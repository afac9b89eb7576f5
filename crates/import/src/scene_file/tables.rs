//! The deserialized tables of a scene file. An omitted key is `None`.

use std::path::PathBuf;

use glam::DVec3;
use inei_scene::{Color, ColorSpace, Ground, Orbit, Shading, SpecularModel, Spin, ToneMapping, Up};
use serde::{Deserialize, Serialize};

/// The root table of a scene file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct SceneFile {
    /// The background color, or `"transparent"`; white by default.
    pub background: Option<Color>,
    /// The constant ambient light color; black by default.
    pub ambient: Option<Color>,
    /// The color space in which lighting is computed.
    pub color_space: ColorSpace,
    /// An HDR or EXR environment map for image-based lighting, or `"studio"`.
    pub environment: Option<PathBuf>,
    /// The linear exposure multiplier; 1 by default.
    pub exposure: Option<f32>,
    /// The tone mapping operator; by default it is selected from the lights.
    pub tone_mapping: Option<ToneMapping>,
    /// What is drawn under the objects; by default a shadow, if there are no lights.
    pub ground: Option<Ground>,
    /// The camera. If omitted, the objects are framed automatically.
    pub camera: Option<CameraTable>,
    /// The lights. If empty, the default studio lighting is used.
    pub light: Vec<LightTable>,
    /// The objects to render.
    pub object: Vec<ObjectTable>,
}

/// `[camera]`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "one table, written [camera]")]
pub struct CameraTable {
    /// The camera position.
    pub position: DVec3,
    /// The look-at point; the origin by default.
    pub target: Option<DVec3>,
    /// The up vector; +Y by default.
    pub up: Option<DVec3>,
    /// The vertical field of view in degrees; 30 by default.
    pub fov: Option<f64>,
    /// Selects an orthographic projection with this view height.
    pub orthographic: Option<f64>,
}

/// A light's `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LightType {
    /// A directional light, at infinite distance.
    Directional,
    /// An omnidirectional point light.
    Point,
    /// A spot light, which emits in a cone.
    Spot,
}

/// `[[light]]`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, written [[light]]")]
pub struct LightTable {
    /// The light type.
    #[serde(rename = "type")]
    pub kind: LightType,
    /// The position of a point or spot light.
    pub position: Option<DVec3>,
    /// The direction in which a directional or spot light emits.
    pub direction: Option<DVec3>,
    /// The light color; white by default.
    pub color: Option<Color>,
    /// The specular color; `color` by default.
    pub specular: Option<Color>,
    /// The light's constant ambient term; black by default.
    pub ambient: Option<Color>,
    /// Overrides every material's specular exponent.
    pub shininess: Option<f32>,
    /// Coefficients `[a0, a1, a2]`: intensity at distance `d` is divided by `a0 + a1·d + a2·d²`.
    pub attenuation: Option<DVec3>,
    /// The full apex angle of a spot light's inner cone, in degrees; 30 by default.
    pub inner_angle: Option<f32>,
    /// The full apex angle of a spot light's outer cone, in degrees; 45 by default.
    pub outer_angle: Option<f32>,
    /// The exponent of the falloff between the inner and outer cones; 1 by default.
    pub falloff: Option<f32>,
    /// A texture for a spot light to project (a cookie).
    pub image: Option<PathBuf>,
    /// Whether the light casts shadows; `false` by default.
    pub shadow: Option<bool>,
    /// The fraction of the light that a shadow blocks; 1 by default.
    pub shadow_strength: Option<f32>,
    /// The shadow map's width and height in texels; 2048 by default.
    pub shadow_size: Option<u32>,
}

/// `[[object]]`. It has a `model` or a `shape`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, written [[object]]")]
pub struct ObjectTable {
    /// The path of a model file.
    pub model: Option<PathBuf>,
    /// The entry to load, if `model` is a ZIP archive.
    pub entry: Option<String>,
    /// The animation clip to play; the first by default.
    pub clip: Option<ClipName>,
    /// A built-in shape.
    pub shape: Option<ShapeTable>,
    /// The model's up axis; by default Z for STL and Y otherwise.
    pub up: Option<Up>,
    /// Scales the longest side of the bounding box to this length, centered in X and Z with its
    /// base at y = 0.
    pub fit: Option<f64>,
    /// The scale, applied after `fit`.
    pub scale: Option<Scale>,
    /// The rotation, applied after `scale`.
    pub rotate: Option<RotateTable>,
    /// The translation, applied after `rotate`.
    pub translate: Option<DVec3>,
    /// The shading frequency: per face, per vertex or per pixel.
    pub shading: Shading,
    /// Whether the object casts shadows; `true` by default.
    pub casts_shadow: Option<bool>,
    /// The crease angle in degrees for generated normals. Sharper edges are not smoothed.
    pub crease_angle: Option<f32>,
    /// Overrides applied to all of the object's materials.
    pub material: Option<MaterialTable>,
    /// A rotation animation.
    pub spin: Option<Spin>,
    /// An orbit animation.
    pub orbit: Option<Orbit>,
}

/// An object's `clip`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "expected a name in quotes, or a number from 1")]
pub enum ClipName {
    /// The clip's name.
    Name(String),
    /// The clip's 1-based index.
    Number(u32),
}

/// An object's `scale`. A negative factor mirrors.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a number, or three: [x, y, z]")]
pub enum Scale {
    /// A uniform scale factor.
    Uniform(f64),
    /// A factor for each axis.
    PerAxis(DVec3),
}

/// An object's `rotate`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ axis = [x, y, z], degrees = … }")]
pub struct RotateTable {
    /// The rotation axis.
    pub axis: DVec3,
    /// The counterclockwise angle in degrees.
    pub degrees: f64,
}

/// A shape's `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ShapeType {
    /// A torus around the Y axis.
    Torus,
    /// A sphere.
    Sphere,
    /// A square that faces +Y.
    Plane,
}

/// An object's `shape`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { type = \"sphere\", radius = 1 }")]
pub struct ShapeTable {
    /// The shape type.
    #[serde(rename = "type")]
    pub kind: ShapeType,
    /// The sphere's radius, or the torus's major radius; 1 by default.
    pub radius: Option<f64>,
    /// The torus's minor radius; a quarter of `radius` by default.
    pub tube: Option<f64>,
    /// The plane's side length; 1 by default.
    pub size: Option<f64>,
    /// The tessellation segment count; 64 by default, and 1 for a plane.
    pub segments: Option<SegmentCount>,
    /// Whether to generate vertex colors that cycle through all hues.
    #[serde(default)]
    pub rainbow: bool,
}

/// A shape's `segments`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged, expecting = "expected a whole number, or two: [rows, columns]")]
pub enum SegmentCount {
    /// The same count for rows and columns.
    Both(u32),
    /// Separate row and column counts.
    Each([u32; 2]),
}

/// An object's `material`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { diffuse = \"teal\" }")]
pub struct MaterialTable {
    /// The diffuse (base) color.
    pub diffuse: Option<Color>,
    /// The specular color.
    pub specular: Option<Color>,
    /// The specular exponent. Higher values give smaller highlights.
    pub shininess: Option<f32>,
    /// The specular model: Blinn or Phong.
    pub highlight: Option<SpecularModel>,
    /// The metallic factor, from 0 to 1. Setting it selects physically based shading.
    pub metallic: Option<f32>,
    /// The roughness, from 0 (a mirror) to 1. Setting it selects physically based shading.
    pub roughness: Option<f32>,
    /// The emissive color.
    pub emissive: Option<Color>,
    /// 1 is opaque and 0 is invisible.
    pub opacity: Option<f32>,
    /// An image that multiplies `diffuse`.
    pub texture: Option<PathBuf>,
    /// Whether back faces are rendered.
    pub two_sided: Option<bool>,
}
