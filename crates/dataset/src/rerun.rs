//! Compares a run with the manifest of an earlier one, and decides whether its views are kept,
//! replaced, or protected by an error.

use std::path::Path;

use inei::{
    Error, Layer, Loaded, Setting,
    formats::{STUDIO, scene_file::to_serialized_name},
    scene::Ground,
};

use crate::{
    Job, Model,
    manifest::Manifest,
    names::get_canonical_parent,
    settings::{self, Settings},
    source::{Source, hash_of},
};

/// Warning kinds that mean an input file is absent.
const MISSING_FILE_WARNINGS: [&str; 5] =
    ["missing-texture", "missing-library", "missing-buffer", "outside-root", "ambiguous-file"];

/// Warning kinds that a partly written input file causes.
const DAMAGED_FILE_WARNINGS: [&str; 2] = ["unreadable-file", "missing-material"];

/// What a run renders into a model's directory.
pub(crate) struct Update {
    /// Whether the existing views are replaced. Otherwise only missing files are written.
    pub replaces_views: bool,
    pub layers: Vec<Layer>,
    pub ground: Ground,
}

impl Update {
    /// The update of a directory that has no views.
    pub fn new(job: &Job, loaded: &Loaded) -> Self {
        let ground = job.options.ground.or(loaded.scene.ground).unwrap_or(Ground::None);
        Self { replaces_views: false, layers: job.views.collect_unique_layers(), ground }
    }
}

/// A run into a directory that has views.
pub(crate) struct Rerun<'a> {
    pub job: &'a Job,
    pub model: &'a Model,
    pub loaded: &'a Loaded,
    pub source: &'a Source,
    pub settings: &'a Settings,
    pub directory: &'a Path,
    pub earlier: &'a Manifest,
}

impl Rerun<'_> {
    /// Fails if views would be lost, unless `overwrite` is set.
    pub fn plan_update(&self) -> Result<Update, Error> {
        let mut update = Update::new(self.job, self.loaded);
        let (earlier_layers, earlier_ground) = (self.earlier.list_layers(), self.get_ground());
        let is_same_source = self.keeps_earlier_inputs() && !self.adds_inputs();
        let changes = self.describe_changed_settings(is_same_source);
        if self.job.overwrite {
            update.replaces_views = !is_same_source
                || !changes.is_empty()
                || update.ground != earlier_ground
                || earlier_layers.iter().any(|layer| !update.layers.contains(layer));
            return Ok(update);
        }
        // A different model is reported first, since the other errors would mislead.
        if self.earlier.source.hash != self.source.hash {
            self.check_name_collision()?;
        }
        if !changes.is_empty() {
            return Err(Error::output_conflict(
                self.directory,
                format!(
                    "has views with other settings: {}. Repeat the earlier settings, choose another output directory, or use the `overwrite` option to replace the views.",
                    changes.join("; ")
                ),
            ));
        }
        if !is_same_source {
            self.check_lost_inputs()?;
            self.check_name_collision()?;
        }
        // Only an edit of a scene file's `ground` key changes the ground.
        let ground = self.loaded.scene.ground.filter(|_| !is_same_source);
        let layers = Layer::ALL.into_iter();
        Ok(Update {
            replaces_views: !is_same_source,
            layers: layers
                .filter(|layer| earlier_layers.contains(layer) || update.layers.contains(layer))
                .collect(),
            ground: self.job.options.ground.or(ground).unwrap_or(earlier_ground),
        })
    }

    /// The ground of the earlier views. Format version 1 always had the scene's default.
    fn get_ground(&self) -> Ground {
        let recorded = self.earlier.settings.get("ground").and_then(|text| Ground::read(text).ok());
        recorded.unwrap_or_else(|| self.loaded.scene.resolve_ground())
    }

    /// Version 1 was written by a loader that resolved file names differently. So its inputs are
    /// compared with the disk, and not with the files that are loaded now.
    fn compares_with_disk(&self) -> bool {
        self.earlier.is_version_1() && !self.job.overwrite
    }

    /// Whether the model and every file that it read are unchanged. Files may have moved.
    fn keeps_earlier_inputs(&self) -> bool {
        let (hashes, directory) =
            (self.source.collect_file_hashes(), get_canonical_parent(&self.model.path));
        let is_on_disk = |path, hash| hash_of(&directory.join(path)).as_deref() == Some(hash);
        self.earlier.source.hash == self.source.hash
            && self.earlier.source.list_present_files().all(|(path, hash)| {
                self.source.get_file_hash(path).map_or_else(
                    || hashes.contains(hash) || self.compares_with_disk() && is_on_disk(path, hash),
                    |current_hash| current_hash == hash,
                )
            })
    }

    /// Whether a file is read now that the earlier run lacked.
    fn adds_inputs(&self) -> bool {
        let earlier = &self.earlier.source;
        let hashes = earlier.collect_file_hashes();
        self.source.list_present_files().any(|(path, hash)| match earlier.files.get(path) {
            Some(earlier_hash) => earlier_hash.is_none() && !hashes.contains(hash),
            None => !self.compares_with_disk() && !hashes.contains(hash),
        })
    }

    /// For each changed setting, its name and both values.
    fn describe_changed_settings(&self, is_same_source: bool) -> Vec<String> {
        let mut earlier = self.earlier.settings.clone();
        earlier.insert("ground".into(), to_serialized_name(self.get_ground()));
        // Paths change when a directory is moved, so compare the file contents instead.
        let is_same_environment = || {
            let path = self.job.load_options.environment.as_deref().filter(|&path| path != STUDIO);
            let hash = path.and_then(hash_of);
            hash.is_some_and(|hash| self.earlier.source.collect_file_hashes().contains(&*hash))
        };
        let changes = settings::list_changes(&earlier, self.settings).into_iter();
        let changes = changes.filter(|&(name, old, new)| match (name, old, new) {
            ("strict", ..) => false,
            ("root", Some(_), Some(_)) => !is_same_source && !self.earlier.is_version_1(),
            ("environment", Some(old), Some(_)) => old == STUDIO || !is_same_environment(),
            _ => true,
        });
        let quote = |value: Option<&str>| value.map_or("unset".into(), |text| format!("{text:?}"));
        changes
            .map(|(name, old, new)| format!("{name} was {} and is now {}", quote(old), quote(new)))
            .collect()
    }

    /// Fails unless the earlier views are of this model, or of an earlier state of it.
    fn check_name_collision(&self) -> Result<(), Error> {
        let earlier_path = Path::new(&self.earlier.source.path);
        let is_same_path = if self.earlier.is_version_1() {
            // A relative path of version 1 starts from an unknown working directory.
            earlier_path.is_absolute()
                && earlier_path.canonicalize().ok() == self.model.path.canonicalize().ok()
        } else {
            self.earlier.source.path == self.source.path
        };
        if is_same_path || self.keeps_earlier_inputs() {
            return Ok(());
        }
        Err(Error::output_conflict(
            self.directory,
            format!(
                "has the views of {earlier_path:?}, and {:?} has other contents. Give both models in one call, choose another output directory, or use the `overwrite` option to replace the views.",
                self.model.path
            ),
        ))
    }

    /// Fails if new views would lack a texture or a material that the earlier ones may have.
    fn check_lost_inputs(&self) -> Result<(), Error> {
        let earlier = &self.earlier.source;
        let find_warning = |kinds: &[&str]| {
            self.loaded.report.warnings.iter().find(|warning| kinds.contains(&warning.kind))
        };
        let (missing, damaged) =
            (find_warning(&MISSING_FILE_WARNINGS), find_warning(&DAMAGED_FILE_WARNINGS));
        let hashes = self.source.collect_file_hashes();
        let lost_file = earlier.list_present_files().find(|&(path, hash)| {
            !hashes.contains(hash)
                && match self.source.files.get(path) {
                    // The loader may have substituted a file with a similar name.
                    Some(None) => true,
                    Some(Some(_)) => damaged.is_some(),
                    None => missing.or(damaged).is_some(),
                }
        });
        let new_warning = missing.or(damaged).filter(|_| self.source.warnings > earlier.warnings);
        let cause = match (lost_file, new_warning) {
            (Some((path, _)), _) => format!("its input {path:?} is now missing or unreadable"),
            (None, Some(warning)) => {
                format!("it now has {}: {:?}", warning.message, warning.examples)
            }
            (None, None) => return Ok(()),
        };
        Err(Error::output_conflict(
            self.directory,
            format!(
                "keeps the earlier views of {:?}, because {cause}. Restore the input, or use the `overwrite` option to render without it.",
                self.model.path
            ),
        ))
    }
}
