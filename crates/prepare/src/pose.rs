//! The posed instances of a scene's visible submeshes at one time.

use std::sync::Arc;

use glam::DAffine3;
use inei_scene::{Bounds, Mesh, Object, Scene, Submesh};
use rayon::prelude::*;

/// The number of times at which a clip is sampled to estimate its bounds.
const CLIP_SAMPLE_COUNT: u32 = 8;

/// A posed submesh and its transform.
pub(crate) struct MeshInstance<'a> {
    /// The index into the scene's objects.
    pub object_index: u32,
    pub object: &'a Object,
    pub submesh: &'a Submesh,
    pub mesh: Arc<Mesh>,
    /// The transform from mesh space to scene space.
    pub scene_from_local: DAffine3,
}

impl MeshInstance<'_> {
    pub fn casts_shadow(&self) -> bool {
        self.object.casts_shadow
            && self.submesh.material.casts_shadow
            && !self.mesh.triangles().is_empty()
    }
}

/// Caches each rigged object's posed meshes while its pose is unchanged, which also keeps the
/// caches keyed on those meshes valid.
#[derive(Default)]
pub(crate) struct PoseCache(Vec<Option<PosedObject>>);

struct PosedObject {
    source: Object,
    time: f64,
    meshes: Vec<(Arc<Mesh>, DAffine3)>,
    /// The model-space bounding box over the whole animation clip.
    clip_bounds: Bounds,
}

impl PoseCache {
    pub fn create_instances<'a>(&mut self, scene: &'a Scene, time: f64) -> Vec<MeshInstance<'a>> {
        self.0.resize_with(scene.objects.len(), || None);
        if scene.objects.iter().any(|object| object.rig.is_some()) {
            let objects = self.0.par_iter_mut().zip(&scene.objects);
            objects.for_each(|(posed, object)| {
                *posed = PosedObject::update(posed.take(), object, time)
            });
        } else {
            self.0.fill_with(|| None);
        }
        let mut instances = Vec::with_capacity(scene.objects.len());
        for ((object_index, object), posed) in (0..).zip(&scene.objects).zip(&self.0) {
            let transform = object.transform_at(time);
            instances.extend(object.parts.iter().enumerate().filter_map(|(index, submesh)| {
                let (mesh, local_transform) = match posed {
                    Some(posed) => posed.meshes[index].clone(),
                    None => (Arc::clone(&submesh.mesh), submesh.transform),
                };
                let scene_from_local = transform * local_transform;
                let is_visible = submesh.is_visible(&mesh, scene_from_local);
                is_visible.then_some(MeshInstance {
                    object_index,
                    object,
                    submesh,
                    mesh,
                    scene_from_local,
                })
            }));
        }
        instances
    }

    /// The minimum height along the up axis that any moving object of the last posed scene reaches.
    pub fn compute_animated_min_y(&self, scene: &Scene) -> f64 {
        let times = scene.key_times();
        let animated_objects =
            scene.objects.iter().zip(&self.0).filter(|(object, _)| object.moves());
        let swept_bounds = animated_objects.map(|(object, posed)| match posed {
            Some(posed) => times
                .iter()
                .map(|&t| posed.clip_bounds.transformed(object.transform_at(t)))
                .collect(),
            None => Object::bounds_over(std::slice::from_ref(object), &times, DAffine3::IDENTITY),
        });
        let upright_from_world = DAffine3::from_mat3(scene.world_from_upright().transpose());
        swept_bounds.collect::<Bounds>().transformed(upright_from_world).min.y
    }
}

impl PosedObject {
    fn update(cached: Option<Self>, object: &Object, time: f64) -> Option<Self> {
        object.rig.as_ref()?;
        let time = if object.playing().is_some() { time } else { 0.0 };
        Some(match cached.filter(|cached| cached.matches_source(object)) {
            Some(cached) if cached.time == time => cached,
            Some(cached) => Self { time, meshes: object.pose(time).collect(), ..cached },
            None => {
                let (meshes, clip_bounds) =
                    rayon::join(|| object.pose(time).collect(), || compute_clip_bounds(object));
                Self { source: object.clone(), time, meshes, clip_bounds }
            }
        })
    }

    fn matches_source(&self, object: &Object) -> bool {
        let rig_key = |object: &Object| (object.rig.as_ref().map(Arc::as_ptr), object.clip);
        let submesh =
            |submesh: &Submesh| (Arc::as_ptr(&submesh.mesh), submesh.transform, submesh.binding);
        rig_key(&self.source) == rig_key(object)
            && self.source.parts.iter().map(submesh).eq(object.parts.iter().map(submesh))
    }
}

fn compute_clip_bounds(object: &Object) -> Bounds {
    let duration = object.playing().map_or(0.0, |clip| clip.seconds());
    let sample_indices = (0..if duration > 0.0 { CLIP_SAMPLE_COUNT } else { 1 }).into_par_iter();
    let poses = sample_indices.map(|sample_index| {
        let pose =
            object.pose_visible(duration * f64::from(sample_index) / f64::from(CLIP_SAMPLE_COUNT));
        pose.map(|(mesh, local_transform)| mesh.bounds().transformed(local_transform)).collect()
    });
    poses.reduce(|| Bounds::EMPTY, Bounds::union)
}
