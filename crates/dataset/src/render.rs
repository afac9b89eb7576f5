//! Renders one model into its output directory.

use std::sync::atomic::{AtomicBool, Ordering};

use inei::{
    Error, Layer, Options, Renderer, Scene, Size,
    formats::scene_file::{is_scene_file, to_serialized_name},
    glam::{DAffine3, DMat3, DMat4, Vec3},
    scene::{Camera, Projection},
};
use rayon::prelude::*;

use crate::{
    BoundingSphere, Job, Model, ModelOutcome, Views, layer_files,
    manifest::Manifest,
    output_directory::OutputDirectory,
    rerun::{Rerun, Update},
    settings,
    source::{Source, hash_of},
};

/// The pixel budget of one batch of views: 30 MB with all layers.
const BATCH_PIXEL_COUNT: usize = 1 << 20;

/// Returns the number of views of `size` that total about `pixel_budget` pixels. For small views,
/// it is rounded up to a multiple of the thread count.
pub fn compute_batch_size(size: Size, pixel_budget: usize) -> usize {
    let thread_count = inei::in_pool(rayon::current_num_threads);
    let granularity = if size.area() <= BATCH_PIXEL_COUNT { thread_count } else { 1 };
    (pixel_budget / size.area()).max(1).next_multiple_of(granularity)
}

impl Job {
    /// Removes the unfinished directory of a `model` that failed, and parents that become empty.
    /// Errors are ignored, since a later run resumes from whatever remains.
    pub fn remove_partial_output(&self, model: &Model) {
        if OutputDirectory::remove_unfinished(&self.output.join(&model.name)).is_ok() {
            for (end, _) in model.name.rmatch_indices('/') {
                _ = std::fs::remove_dir(self.output.join(&model.name[..end]));
            }
        }
    }

    /// Writes the files that `model`'s directory lacks, or replaces its views if the input changed.
    /// Once `cancel_flag` is set it returns an error early, and a later call writes the remaining
    /// files.
    pub fn render_model(
        &self,
        model: &Model,
        renderer: &mut Renderer,
        cancel_flag: &AtomicBool,
    ) -> Result<ModelOutcome, Error> {
        let (path, hash) = (self.output.join(&model.name), hash_of(&model.path));
        // A model that does not load gets no directory.
        let directory = path.exists().then(|| OutputDirectory::open(path.clone())).transpose()?;
        if let Some(directory) = directory.as_ref().filter(|f| self.is_up_to_date(f, model, &hash))
        {
            directory.discard_staging()?;
            return Ok(ModelOutcome { up_to_date: true, warnings: Vec::new() });
        }
        let loaded = inei::load_for_rendering(&model.path, &self.load_options, &self.options)?;
        let warnings = loaded.report.warnings.iter().map(ToString::to_string).collect();

        let mut output_directory = directory.map_or_else(|| OutputDirectory::open(path), Ok)?;
        let directory = &output_directory.path;
        let source = Source::new(model, hash, &loaded.report, directory);
        let mut settings = settings::collect_settings(self, directory);
        let earlier = output_directory.manifest().filter(|_| output_directory.has_views());
        let Update { replaces_views, layers, ground } = match earlier {
            None => Update::new(self, &loaded),
            Some(earlier) => {
                let (loaded, source, settings) = (&loaded, &source, &settings);
                Rerun { job: self, model, loaded, source, settings, directory, earlier }
                    .plan_update()?
            }
        };
        let kept = earlier.filter(|_| !replaces_views);
        if kept.is_some_and(|manifest| manifest.list_layers() == layers)
            && output_directory.is_complete()
        {
            output_directory.discard_staging()?;
            return Ok(ModelOutcome { up_to_date: true, warnings });
        }

        settings.insert("layers".into(), settings::format_layers(&layers));
        settings.insert("ground".into(), to_serialized_name(ground));
        let options = Options { ground: Some(ground), ..self.options.clone() };
        let mut view_set = ViewSet::new(&self.views, &options, layers, model, &loaded.scene);
        if let Some(manifest) = kept {
            view_set.restore_cameras(manifest);
        }
        let file_from_world = DMat4::from_mat3(view_set.file_from_world);
        let manifest = Manifest::new(
            source,
            settings,
            &view_set.cameras,
            file_from_world,
            options.size,
            &view_set.layers,
        );
        let write_missing_files = |directory: &OutputDirectory| {
            view_set.write_missing_files(directory, renderer, cancel_flag)
        };
        if replaces_views {
            output_directory.replace(&manifest, write_missing_files)?;
        } else {
            output_directory.extend(&manifest, write_missing_files)?;
        }
        Ok(ModelOutcome { up_to_date: false, warnings })
    }

    /// Whether hashes alone, without loading `model`, show that nothing is left to do.
    fn is_up_to_date(
        &self,
        directory: &OutputDirectory,
        model: &Model,
        hash: &Option<String>,
    ) -> bool {
        let Some(manifest) = directory.manifest().filter(|_| !self.overwrite) else { return false };
        let layers = manifest.list_layers();
        // With warnings, reload: a missing file may now exist under a name that only the loader's
        // search finds.
        manifest.source.warnings == 0
            && manifest.source.hash == *hash
            && settings::list_changes(
                &manifest.settings,
                &settings::collect_settings(self, &directory.path),
            )
            .is_empty()
            && self.views.layers.iter().all(|layer| layers.contains(layer))
            && manifest.source.files_are_unchanged(model)
            && directory.is_complete()
    }
}

/// The cameras and layers of one model.
struct ViewSet<'a> {
    scene: &'a Scene,
    options: &'a Options,
    cameras: Vec<Camera>,
    layers: Vec<Layer>,
    /// The inverse of the up-axis conversion, so that unprojected depth matches the file's
    /// coordinates.
    file_from_world: DMat3,
}

impl<'a> ViewSet<'a> {
    fn new(
        views: &Views,
        options: &'a Options,
        layers: Vec<Layer>,
        model: &Model,
        scene: &'a Scene,
    ) -> Self {
        let (bounding_sphere, projection) =
            (BoundingSphere::from_objects(&scene.objects, &[options.time]), Projection::default());
        let distance = bounding_sphere.compute_fit_distance(projection, options.size);
        let angles = views.sample_angles(&model.name, options);
        Self {
            scene,
            options,
            cameras: angles
                .iter()
                .map(|a| a.camera(bounding_sphere.center, distance, projection))
                .collect(),
            layers,
            file_from_world: match &scene.objects[..] {
                [object] if !is_scene_file(&model.path) => object.placement.matrix3.inverse(),
                _ => DMat3::IDENTITY,
            },
        }
    }

    /// Uses the cameras of `manifest`, since the release that wrote it may have framed the model
    /// differently. Cameras that match are kept as computed, because parsing JSON rounds them.
    fn restore_cameras(&mut self, manifest: &Manifest) {
        const RELATIVE_TOLERANCE: f64 = 1e-14;
        let file_from_world = DMat4::from_mat3(self.file_from_world);
        for (camera, frame) in self.cameras.iter_mut().zip(&manifest.frames) {
            let computed = file_from_world * camera.view_from_world().inverse();
            let recorded = frame.get_pose();
            let mut pairs = computed.to_cols_array().into_iter().zip(recorded.to_cols_array());
            if pairs.any(|(a, b)| (a - b).abs() > RELATIVE_TOLERANCE * a.abs()) {
                let pose = DAffine3::from_mat4(file_from_world.inverse() * recorded);
                let distance = pose.translation.distance(camera.target);
                *camera = Camera::from_pose(pose, camera.projection, distance);
            }
        }
    }

    fn write_missing_files(
        &self,
        directory: &OutputDirectory,
        renderer: &mut Renderer,
        cancel_flag: &AtomicBool,
    ) -> Result<(), Error> {
        let is_missing =
            |view_index: usize, layer: Layer| !directory.has_nonempty_file(view_index, layer);
        let view_indices: Vec<usize> = (0..self.cameras.len())
            .filter(|&view_index| self.layers.iter().any(|&layer| is_missing(view_index, layer)))
            .collect();
        for batch in view_indices.chunks(compute_batch_size(self.options.size, BATCH_PIXEL_COUNT)) {
            if cancel_flag.load(Ordering::Relaxed) {
                return Err(Error::Cancelled);
            }
            let cameras: Vec<_> =
                batch.iter().map(|&view_index| self.cameras[view_index]).collect();
            let mut frames =
                renderer.render_views(self.scene, &cameras, self.options, &self.layers)?;
            if self.file_from_world != DMat3::IDENTITY {
                let rotation = self.file_from_world.as_mat3();
                frames.normal.iter_mut().for_each(|n| *n = (rotation * Vec3::from(*n)).into());
            }
            let missing: Vec<_> = (batch.iter().enumerate())
                .flat_map(|(batch_index, &view_index)| {
                    self.layers.iter().map(move |&l| (batch_index, view_index, l))
                })
                .filter(|&(_, view_index, layer)| is_missing(view_index, layer))
                .collect();
            inei::in_pool(|| {
                missing.par_iter().try_for_each(|&(batch_index, view_index, layer)| {
                    let path =
                        directory.path.join(layer_files::format_file_name(view_index, layer));
                    layer_files::write_layer(&path, &frames, batch_index, layer, self.options.size)
                })
            })?;
        }
        Ok(())
    }
}
