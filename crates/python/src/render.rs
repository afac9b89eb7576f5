//! Renders Python scenes to NumPy arrays.

use std::{
    cell::LazyCell,
    collections::TryReserveError,
    ffi::CString,
    sync::atomic::{AtomicBool, Ordering},
};

use inei::{
    Frames, Layer, Options, Renderer, Scene,
    scene::{Camera, infer_up_axis},
};
use inei_dataset::{BoundingSphere, compute_batch_size};
use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::{exceptions::PyTypeError, prelude::*, types::PyDict};

use crate::{
    camera::{CameraSpec, LookAt, ProjectionSpec, decompose_camera},
    error::{create_value_error, to_exception},
    interrupt::run_interruptible,
    light::Light,
    renderer_pool::Renderers,
    shape::{ObjectSpec, ShapeInstance},
    world::World,
};

/// Calls with at most this many pixels plus triangles run on the calling thread, since an
/// interruptible worker thread is not worth its overhead.
const MAX_INLINE_COST: usize = 1 << 21;

/// The approximate pixel count per batch, which bounds the work wasted after Ctrl-C. Most calls fit
/// one batch, whose buffers are returned without a copy.
const MAX_BATCH_PIXEL_COUNT: usize = 1 << 25;

/// A snapshot of a scene, with render options and cameras.
#[pyclass(module = "inei._native")]
pub struct Stage {
    scene: Scene,
    options: Options,
    cameras: Vec<Camera>,
}

#[pymethods]
impl Stage {
    /// If `cameras` is `None`, the options determine a single camera.
    #[new]
    fn new(
        world: Bound<World>,
        objects: Vec<ObjectSpec>,
        lights: Vec<Bound<Light>>,
        cameras: Option<Vec<CameraSpec>>,
        options: Vec<(String, String)>,
    ) -> PyResult<Self> {
        let options = parse_options(&options)?;
        let (objects, instances): (_, Vec<ShapeInstance>) =
            objects.into_iter().map(ObjectSpec::resolve).collect::<PyResult<_>>()?;
        let lights = lights.iter().map(|light| light.get().0.clone()).collect();
        let mut scene = Scene { objects, lights, ..world.get().0.clone() };
        let bounding_sphere = LazyCell::new(|| {
            let volumes = instances
                .iter()
                .map(ShapeInstance::get_world_bounding_volumes)
                .filter(|(bounds, _)| !bounds.is_empty());
            let (boxes, spheres): (Vec<_>, Vec<_>) = volumes.unzip();
            BoundingSphere::from_spheres(spheres.into_iter(), boxes.into_iter().collect())
        });
        let cameras = match cameras {
            Some(specs) => {
                let has_orbit = specs.iter().any(CameraSpec::is_orbit);
                let cameras: Vec<_> = specs
                    .into_iter()
                    .map(|spec| spec.resolve(options.size, || *bounding_sphere))
                    .collect();
                scene.up = infer_up_axis(if has_orbit { &[] } else { &cameras });
                cameras
            }
            None => {
                options.check(&scene).map_err(to_exception)?;
                vec![world.py().detach(|| options.camera(&scene))]
            }
        };
        Ok(Self { scene, options, cameras })
    }

    fn cameras(&self) -> Vec<(LookAt, ProjectionSpec)> {
        self.cameras.iter().map(decompose_camera).collect()
    }

    /// Returns a dict of arrays keyed by layer name. Consumes the scene snapshot.
    fn render<'py>(
        &mut self,
        py: Python<'py>,
        renderers: &Renderers,
        layers: Vec<String>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let parsed = layers
            .iter()
            .map(|name| name.parse().map_err(|reason| create_value_error("layers", reason)));
        let layers = parsed.collect::<PyResult<Vec<Layer>>>()?;
        if let Some(warning) = self.options.find_shading_warning(&self.scene) {
            let category = py.import("inei")?.getattr("ModelWarning")?;
            // Stack level 3 is the caller of `Scene.render` or `Scene.render_views`.
            PyErr::warn(py, &category, &CString::new(warning.to_string())?, 3)?;
        }
        let (mut renderer, backend) = renderers.acquire(self.options.backend)?;
        let request = Self {
            scene: std::mem::take(&mut self.scene),
            options: Options { backend, ..self.options.clone() },
            cameras: self.cameras.clone(),
        };
        let (runs_inline, requested_layers) = (request.can_run_inline(), layers.clone());
        let mut render_task = move |cancel_flag: &AtomicBool| {
            (
                request.render_batches(&mut renderer, &requested_layers, cancel_flag),
                std::mem::take(&mut renderer),
            )
        };
        let (frames, renderer) = if runs_inline {
            py.detach(|| render_task(&false.into()))
        } else {
            run_interruptible(py, render_task)?
        };
        renderers.release(renderer, backend);
        self.create_arrays(py, frames?, &layers)
    }
}

fn parse_options(pairs: &[(String, String)]) -> PyResult<Options> {
    let mut options = Options::default();
    for (name, text) in pairs {
        // `layers` replaces the `show` option.
        let iter_option_names =
            || Options::NAMES.iter().map(|n| n.replace('-', "_")).filter(|n| n != "show");
        if !iter_option_names().any(|option_name| option_name == *name) {
            let option_list = Vec::from_iter(iter_option_names()).join(", ");
            return Err(PyTypeError::new_err(format!(
                "{name} is not one of the options: {option_list}"
            )));
        }
        options.set(name, text).map_err(|reason| create_value_error(name, reason))?;
    }
    Ok(options)
}

impl Stage {
    fn can_run_inline(&self) -> bool {
        let submeshes = self.scene.objects.iter().flat_map(|object| &object.parts);
        let triangle_count: usize =
            submeshes.map(|submesh| submesh.mesh.primitives().indices().len() / 3).sum();
        (self.options.size.area() + triangle_count) * self.cameras.len() <= MAX_INLINE_COST
    }

    fn render_batches(
        &self,
        renderer: &mut Renderer,
        layers: &[Layer],
        cancel_flag: &AtomicBool,
    ) -> PyResult<Frames> {
        let Self { scene, options, cameras } = self;
        let pixel_count = cameras.len() * options.size.area();
        let batch_size = if pixel_count <= MAX_BATCH_PIXEL_COUNT {
            usize::MAX
        } else {
            compute_batch_size(options.size, MAX_BATCH_PIXEL_COUNT)
        };
        let mut accumulated = Frames::default();
        for batch in cameras.chunks(batch_size).take_while(|_| !cancel_flag.load(Ordering::Relaxed))
        {
            let batch_output =
                renderer.render_views(scene, batch, options, layers).map_err(to_exception)?;
            append_frames(&mut accumulated, batch_output, pixel_count).map_err(|_| {
                to_exception(inei::Error::OutOfMemory {
                    view_count: cameras.len(),
                    size: options.size,
                })
            })?;
        }
        Ok(accumulated)
    }

    fn create_arrays<'py>(
        &self,
        py: Python<'py>,
        mut frames: Frames,
        layers: &[Layer],
    ) -> PyResult<Bound<'py, PyDict>> {
        use std::mem::take;
        let arrays = PyDict::new(py);
        for &layer in Layer::ALL.iter().filter(|layer| layers.contains(layer)) {
            let array = match layer {
                Layer::Color => {
                    self.create_array(py, take(&mut frames.color).into_flattened(), &[4])
                }
                Layer::Depth => self.create_array(py, take(&mut frames.depth), &[]),
                Layer::Normal => {
                    self.create_array(py, take(&mut frames.normal).into_flattened(), &[3])
                }
                Layer::Mask => self.create_array(py, take(&mut frames.mask), &[]),
                Layer::ObjectId => self.create_array(py, take(&mut frames.object_id), &[]),
                Layer::FaceId => self.create_array(py, take(&mut frames.face_id), &[]),
            };
            arrays.set_item(layer.to_string(), array?)?;
        }
        Ok(arrays)
    }

    /// Transfers ownership of `values` to NumPy without copying.
    fn create_array<'py, T: Element>(
        &self,
        py: Python<'py>,
        values: Vec<T>,
        channels: &[usize],
    ) -> PyResult<Bound<'py, PyAny>> {
        let size = self.options.size;
        let shape = [self.cameras.len(), size.height() as usize, size.width() as usize];
        Ok(PyArray1::from_vec(py, values).reshape([&shape, channels].concat())?.into_any())
    }
}

/// Appends `batch_output` to `accumulated`, reserving `pixel_count` pixels in total for each layer.
fn append_frames(
    accumulated: &mut Frames,
    batch_output: Frames,
    pixel_count: usize,
) -> Result<(), TryReserveError> {
    fn append_layer<T>(
        accumulated: &mut Vec<T>,
        mut batch_output: Vec<T>,
        pixel_count: usize,
    ) -> Result<(), TryReserveError> {
        if accumulated.is_empty() {
            *accumulated = batch_output;
        } else {
            accumulated.try_reserve_exact(pixel_count - accumulated.len())?;
            accumulated.append(&mut batch_output);
        }
        Ok(())
    }
    append_layer(&mut accumulated.color, batch_output.color, pixel_count)?;
    append_layer(&mut accumulated.depth, batch_output.depth, pixel_count)?;
    append_layer(&mut accumulated.normal, batch_output.normal, pixel_count)?;
    append_layer(&mut accumulated.mask, batch_output.mask, pixel_count)?;
    append_layer(&mut accumulated.object_id, batch_output.object_id, pixel_count)?;
    append_layer(&mut accumulated.face_id, batch_output.face_id, pixel_count)
}
