//! Models and their instances in a scene.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DQuat, DVec3};
use serde::{Deserialize, Serialize};

use crate::{Binding, Bounds, Camera, Clip, Light, Material, Mesh, Orbit, Projection, Rig, Spin};

/// A mesh with one material.
#[derive(Clone, Debug)]
pub struct Submesh {
    /// The geometry, shared between instances and between objects of the same model.
    pub mesh: Arc<Mesh>,
    /// The material.
    pub material: Material,
    /// The transform from mesh space to model space, or to the space of the bound node.
    pub transform: DAffine3,
    /// The binding to the model's rig.
    pub binding: Option<Binding>,
    /// The offset added to the mesh's face indices, which makes them unique within the model.
    pub first_face: u32,
}

impl Submesh {
    /// Creates a submesh with an identity transform and no rig binding.
    pub fn new(mesh: Arc<Mesh>, material: Material) -> Self {
        Self { mesh, material, transform: DAffine3::IDENTITY, binding: None, first_face: 0 }
    }
}

/// The contents of one model file.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The submeshes in draw order. Later submeshes win depth ties.
    pub parts: Vec<Submesh>,
    /// The offset added to each vertex to obtain file coordinates, which may exceed `f32`
    /// precision.
    pub origin: DVec3,
    /// The conventional up axis of the file format.
    pub up: Up,
    /// The nodes, skins, morphs, animations, cameras and lights.
    pub rig: Option<Arc<Rig>>,
}

impl Model {
    /// Returns the bounding box at the start of the first clip, in file coordinates.
    pub fn bounds(&self) -> Bounds {
        let object = Object::from(Self { up: Up::Y, ..self.clone() });
        object.tight_bounds(object.placement)
    }
}

impl From<Mesh> for Model {
    fn from(mesh: Mesh) -> Self {
        Self { parts: vec![Submesh::new(Arc::new(mesh), Material::default())], ..Self::default() }
    }
}

/// The up axis of a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Up {
    /// +Y, as in OBJ and glTF
    #[default]
    Y,
    /// +Z, as in CAD and 3D printing
    Z,
}

/// The shading frequency and normal source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Shading {
    /// Per pixel, with face normals
    Flat,
    /// Per vertex, with interpolated colors
    Gouraud,
    /// Per pixel, with interpolated normals
    #[default]
    Phong,
}

/// An instance of a model in a scene.
#[derive(Clone, Debug)]
pub struct Object {
    /// The submeshes.
    pub parts: Vec<Submesh>,
    /// The transform from model space to object space. `spin` rotates about the object-space
    /// origin.
    pub placement: DAffine3,
    /// The object-space origin in world space.
    pub position: DVec3,
    /// Flat, Gouraud or Phong shading.
    pub shading: Shading,
    /// Whether the object casts shadows.
    pub casts_shadow: bool,
    /// The periodic rotation.
    pub spin: Option<Spin>,
    /// The periodic translation.
    pub orbit: Option<Orbit>,
    /// The model's nodes, skins, morphs, animations, cameras and lights.
    pub rig: Option<Arc<Rig>>,
    /// The index of the active clip. `None` or an out-of-range index selects the rest pose.
    pub clip: Option<usize>,
}

impl From<Model> for Object {
    /// Converts the model to +Y up and places it at its file coordinates.
    fn from(model: Model) -> Self {
        let up_axis_rotation = match model.up {
            Up::Y => DMat3::IDENTITY,
            Up::Z => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
        };
        Self {
            parts: model.parts,
            placement: DAffine3::from_mat3_translation(
                up_axis_rotation,
                up_axis_rotation * model.origin,
            ),
            position: DVec3::ZERO,
            shading: Shading::default(),
            casts_shadow: true,
            spin: None,
            orbit: None,
            rig: model.rig,
            clip: Some(0),
        }
    }
}

impl Object {
    /// Scales the object so that the longest side of its visible geometry is `length`, centered in
    /// X and Z with its base at y = 0.
    pub fn fit(&mut self, length: f64) {
        let meshes = self.pose_visible(0.0);
        let bounds: Bounds =
            meshes.map(|(mesh, at)| Bounds::of_mesh(&mesh, self.placement * at)).collect();
        if bounds.is_empty() {
            return;
        }
        let max_extent = bounds.size().max_element();
        let scale = if max_extent > 0.0 { length / max_extent } else { 1.0 };
        let bottom_center = bounds.center().with_y(bounds.min.y);
        self.placement = DAffine3::from_scale(DVec3::splat(scale))
            * DAffine3::from_translation(-bottom_center)
            * self.placement;
    }

    /// Returns the tight bounding box of the vertices at time 0, after applying `transform` to
    /// model space.
    pub fn tight_bounds(&self, transform: DAffine3) -> Bounds {
        self.pose(0.0)
            .map(|(mesh, mesh_transform)| Bounds::of_mesh(&mesh, transform * mesh_transform))
            .collect()
    }

    /// Returns whether the object has a spin, an orbit or an active clip.
    pub fn moves(&self) -> bool {
        self.periods().next().is_some()
    }

    /// Returns the period of each animation in seconds.
    pub fn periods(&self) -> impl Iterator<Item = f64> {
        let clip = self.playing().map(Clip::seconds).filter(|&seconds| seconds > 0.0);
        let periods = [self.spin.map(|s| s.period), self.orbit.map(|o| o.period), clip];
        periods.into_iter().flatten().map(f64::abs)
    }

    /// Returns the active clip.
    pub fn playing(&self) -> Option<&Clip> {
        self.rig.as_ref()?.clips.get(self.clip?)
    }

    /// Returns each submesh's mesh posed at `time`, with its transform to model space.
    pub fn pose(&self, time: f64) -> impl Iterator<Item = (Arc<Mesh>, DAffine3)> {
        let pose = self.rig.as_ref().map(|rig| rig.evaluate_pose(self.playing(), time));
        self.parts.iter().map(move |submesh| match pose.as_ref().zip(submesh.binding) {
            Some((pose, binding)) => pose.deform_mesh(binding, &submesh.mesh, submesh.transform),
            None => (Arc::clone(&submesh.mesh), submesh.transform),
        })
    }

    /// Returns a copy without a rig, with the pose at `time` baked into its submeshes.
    pub fn bake_pose(&self, time: f64) -> Self {
        let mut baked = Self { rig: None, ..self.clone() };
        for (submesh, posed) in baked.parts.iter_mut().zip(self.pose(time)) {
            (submesh.mesh, submesh.transform, submesh.binding) = (posed.0, posed.1, None);
        }
        baked
    }

    /// The [visible](Self::pose_visible) meshes of `objects` at each of `times`, with their world
    /// transforms.
    pub fn poses(objects: &[Self], times: &[f64]) -> impl Iterator<Item = (Arc<Mesh>, DAffine3)> {
        objects.iter().flat_map(move |object| {
            let sample_count = if object.moves() { times.len() } else { 1 };
            times.iter().take(sample_count).flat_map(move |&time| {
                let transform = object.transform_at(time);
                object
                    .pose_visible(time)
                    .map(move |(mesh, mesh_transform)| (mesh, transform * mesh_transform))
            })
        })
    }

    /// Returns the model's named cameras at `time`, in world space.
    pub fn cameras(&self, time: f64) -> Vec<(&str, Camera)> {
        let Some(rig) = self.rig.as_ref().filter(|rig| !rig.cameras.is_empty()) else {
            return Vec::new();
        };
        let bounds = Self::bounds_over(std::slice::from_ref(self), &[time], DAffine3::IDENTITY);
        let pose = rig.evaluate_pose(self.playing(), time);
        let cameras = rig.cameras.iter().map(|camera| {
            let world_from_camera = self.transform_at(time) * pose.get_node_transform(camera.node);
            let projection = match camera.projection {
                Projection::Orthographic { height } => {
                    Projection::Orthographic { height: height * self.scale() }
                }
                perspective => perspective,
            };
            let target_distance = world_from_camera
                .translation
                .distance(bounds.center())
                .max(bounds.size().length() / 4.0);
            let target_distance = if target_distance.is_normal() { target_distance } else { 1.0 };
            (
                camera.name.as_str(),
                Camera::from_pose(world_from_camera, projection, target_distance),
            )
        });
        cameras.collect()
    }

    /// Returns the model's lights at `time`, in world space. Range and attenuation scale with the
    /// object.
    pub fn lights(&self, time: f64) -> Vec<Light> {
        let Some(rig) = self.rig.as_ref().filter(|rig| !rig.lights.is_empty()) else {
            return Vec::new();
        };
        let (pose, scale) = (rig.evaluate_pose(self.playing(), time), self.scale());
        let lights = rig.lights.iter().cloned().map(|(node, mut light)| {
            light.transform(self.transform_at(time) * pose.get_node_transform(node));
            light.attenuation /= DVec3::new(1.0, scale, scale * scale);
            Light { range: light.range.map(|range| range * scale), ..light }
        });
        lights.collect()
    }

    fn scale(&self) -> f64 {
        self.placement.matrix3.determinant().abs().cbrt()
    }

    /// Rotates the object, its spin axis and its orbit about the world origin.
    pub fn rotate(&mut self, rotation: DQuat) {
        self.placement = DAffine3::from_quat(rotation) * self.placement;
        self.position = rotation * self.position;
        self.spin = self.spin.map(|spin| Spin { axis: rotation * spin.axis, ..spin });
        self.orbit =
            self.orbit.map(|orbit| Orbit { u: rotation * orbit.u, v: rotation * orbit.v, ..orbit });
    }

    /// A box that holds the visible geometry of `objects` at each of `times`, after `transform`.
    pub fn bounds_over(objects: &[Self], times: &[f64], transform: DAffine3) -> Bounds {
        let poses = Self::poses(objects, times);
        poses
            .map(|(mesh, mesh_transform)| mesh.bounds().transformed(transform * mesh_transform))
            .collect()
    }

    /// Returns the model-to-world transform at `time` seconds.
    pub fn transform_at(&self, time: f64) -> DAffine3 {
        let rotation = self.spin.map(|spin| spin.at(time)).unwrap_or_default();
        let offset = self.orbit.map(|orbit| orbit.at(time)).unwrap_or_default();
        DAffine3::from_rotation_translation(rotation, self.position + offset) * self.placement
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shape;

    #[test]
    fn spin_rotates_about_object_origin_and_orbit_translates() {
        let mut object = Object::from(Model::from(Shape::Plane { size: 1.0 }.mesh(None, false)));
        object.position = DVec3::new(10.0, 0.0, 0.0);
        object.spin = Some(Spin { axis: DVec3::Y, period: 4.0 });
        object.orbit = Some(Orbit { u: DVec3::X, v: DVec3::Y * 3.0, period: 4.0 });
        let transformed = object.transform_at(1.0).transform_point3(DVec3::X);
        assert!(transformed.abs_diff_eq(DVec3::new(10.0, 3.0, -1.0), 1e-12), "{transformed}");
    }

    #[test]
    fn fit_places_z_up_model_on_ground_plane() {
        let mesh = Shape::Torus { radius: 3.0, tube: 1.0 }.mesh(None, false);
        let model = Model { origin: DVec3::splat(4e6), up: Up::Z, ..Model::from(mesh) };
        let mut object = Object::from(model);
        object.fit(2.0);
        let bounds = Object::bounds_over(&[object], &[0.0], DAffine3::IDENTITY);
        assert!(bounds.min.abs_diff_eq(DVec3::new(-1.0, 0.0, -0.25), 1e-6), "{bounds:?}");
        assert!(bounds.max.abs_diff_eq(DVec3::new(1.0, 2.0, 0.25), 1e-6), "{bounds:?}");
    }

    #[test]
    fn rotated_submesh_uses_tight_bounds() {
        let mut sphere = Model::from(Shape::Sphere { radius: 1.0 }.mesh(None, false));
        sphere.parts[0].transform = DAffine3::from_rotation_z(45_f64.to_radians());
        assert!(
            sphere.bounds().size().abs_diff_eq(DVec3::splat(2.0), 1e-6),
            "{:?}",
            sphere.bounds()
        );

        let mut object = Object::from(sphere);
        object.fit(4.0);
        let center = object.placement.translation;
        assert!(center.abs_diff_eq(DVec3::Y * 2.0, 1e-6), "{center}");
        assert!((object.scale() - 2.0).abs() < 1e-6);
    }
}
