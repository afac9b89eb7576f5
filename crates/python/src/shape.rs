//! Loaded or constructed objects, and their instances in a Python scene.

use std::sync::OnceLock;

use inei::{
    Scene,
    formats::{Arrays, limits, scene_file::to_serialized_name},
    glam::DAffine3,
    scene::{Bounds, Object, Orbit, Spin},
};
use inei_dataset::BoundingSphere;
use numpy::{Element, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::{
    conversions::{Vec3Tuple, extract_pose, parse_enum},
    error::create_value_error,
    interrupt::run_interruptible,
    material::Material,
};

#[pyclass(frozen, module = "inei._native")]
pub struct Shape {
    object: Object,
    /// The bounding box and sphere over the whole animation. Cached, because computing them reads
    /// every vertex.
    bounding_volumes: OnceLock<(Bounds, BoundingSphere)>,
}

impl From<Object> for Shape {
    fn from(object: Object) -> Self {
        Self { object, bounding_volumes: OnceLock::new() }
    }
}

/// The arguments of `inei.Mesh`, with shapes and ranges already validated.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct MeshArrays<'py> {
    vertices: PyReadonlyArray2<'py, f64>,
    faces: PyReadonlyArray2<'py, u32>,
    normals: Option<PyReadonlyArray2<'py, f32>>,
    uvs: Option<PyReadonlyArray2<'py, f32>>,
    colors: Option<PyReadonlyArray2<'py, f32>>,
    face_colors: Option<PyReadonlyArray2<'py, f32>>,
    crease_angle: Option<f32>,
}

fn extract_rows<T: Element + Copy, const N: usize, Row: From<[T; N]>>(
    array: Option<&PyReadonlyArray2<T>>,
) -> PyResult<Vec<Row>> {
    let values = array.map_or(Ok(&[][..]), |array| array.as_slice())?;
    Ok(values.as_chunks().0.iter().map(|&row| row.into()).collect())
}

#[pymethods]
impl Shape {
    #[new]
    fn new(py: Python, mesh: MeshArrays, space: &str) -> PyResult<Self> {
        for (name, count) in [("vertices", mesh.vertices.len()), ("faces", mesh.faces.len())] {
            if count / 3 > limits::ELEMENTS {
                return Err(create_value_error(name, format!("the limit is {}", limits::ELEMENTS)));
            }
        }
        let arrays = Arrays {
            positions: extract_rows::<_, 3, _>(Some(&mesh.vertices))?,
            normals: extract_rows::<_, 3, _>(mesh.normals.as_ref())?,
            uvs: extract_rows::<_, 2, _>(mesh.uvs.as_ref())?,
            colors: extract_rows::<_, 4, _>(mesh.colors.as_ref())?,
            face_colors: extract_rows::<_, 4, _>(mesh.face_colors.as_ref())?,
            faces: mesh.faces.as_slice()?.into(),
            corners: mesh.faces.shape()[1],
        };
        let (space, crease_angle) = (parse_enum("color_space", space)?, mesh.crease_angle);
        let build = move |_: &_| inei::in_pool(|| arrays.into_model(space, crease_angle));
        Ok(Object::from(run_interruptible(py, build)?).into())
    }

    /// Returns the material of each submesh.
    fn materials(&self) -> Vec<Material> {
        self.object.parts.iter().map(|submesh| Material(submesh.material.clone())).collect()
    }

    fn shading(&self) -> String {
        to_serialized_name(self.object.shading)
    }

    fn casts_shadow(&self) -> bool {
        self.object.casts_shadow
    }

    /// Returns the minimum and maximum corners of the tight bounding box under `pose`, at time 0.
    fn bounds(&self, pose: PyReadonlyArray2<f64>) -> PyResult<(Vec3Tuple, Vec3Tuple)> {
        let bounds =
            self.object.tight_bounds(self::extract_pose(&pose)? * self.object.transform_at(0.0));
        Ok((bounds.min.into(), bounds.max.into()))
    }
}

/// A shape, its pose, optional per-submesh material overrides, its shading mode, and whether it
/// casts shadows.
#[derive(FromPyObject)]
pub struct ObjectSpec<'py>(
    Bound<'py, Shape>,
    PyReadonlyArray2<'py, f64>,
    Option<Vec<Bound<'py, Material>>>,
    String,
    bool,
);

impl ObjectSpec<'_> {
    /// Returns the scene object, and the shape instance used to compute its bounds.
    pub fn resolve(self) -> PyResult<(Object, ShapeInstance)> {
        let Self(shape, array, materials, shading, casts_shadow) = self;
        let (pose, base_object) = (extract_pose(&array)?, &shape.get().object);
        let transform_vector = |vector| pose.transform_vector3(vector);
        let mut object = Object {
            placement: DAffine3::from_mat3(pose.matrix3) * base_object.placement,
            position: pose.transform_point3(base_object.position),
            spin: base_object.spin.map(|spin| Spin {
                axis: transform_vector(spin.axis).normalize_or(spin.axis),
                ..spin
            }),
            orbit: base_object.orbit.map(|orbit| Orbit {
                u: transform_vector(orbit.u),
                v: transform_vector(orbit.v),
                ..orbit
            }),
            shading: parse_enum("shading", &shading)?,
            casts_shadow,
            ..base_object.clone()
        };
        for (submesh, material) in object.parts.iter_mut().zip(materials.iter().flatten()) {
            submesh.material = material.get().0.clone();
        }
        Ok((object, ShapeInstance { shape: shape.unbind(), pose }))
    }
}

pub struct ShapeInstance {
    shape: Py<Shape>,
    pose: DAffine3,
}

impl ShapeInstance {
    /// Returns the world-space bounding box and sphere over the whole animation.
    pub fn get_world_bounding_volumes(&self) -> (Bounds, BoundingSphere) {
        let Shape { object, bounding_volumes: extent } = self.shape.get();
        let (bounds, sphere) = extent.get_or_init(|| {
            let single_object_scene = Scene { objects: vec![object.clone()], ..Scene::default() };
            let (objects, times) = (&single_object_scene.objects, single_object_scene.key_times());
            inei::in_pool(|| {
                let bounds = Object::bounds_over(objects, &times, DAffine3::IDENTITY);
                (bounds, BoundingSphere::from_objects(objects, &times))
            })
        });
        (bounds.transformed(self.pose), sphere.transformed(self.pose))
    }
}
