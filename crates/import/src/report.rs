//! The load report: statistics and diagnostics.

use std::{
    collections::BTreeSet,
    fmt,
    path::{Path, PathBuf},
};

use inei_scene::Bounds;
use serde::{Serialize, Serializer, ser::SerializeStruct};

use crate::{Diagnostic, Error, diagnostics::Diagnostics, error::Result, text::printable};

/// Statistics and diagnostics of a load, as printed by `inei info`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// The triangle count: n − 2 per n-sided polygon in the file, counted per object or instance.
    pub triangles: usize,
    /// The number of positions in the files, counted per object. Identical STL vertices count once.
    pub vertices: usize,
    /// The number of used materials defined by a model or the scene file.
    pub materials: usize,
    /// The number of used texture images.
    pub textures: usize,
    /// The names of the models' cameras, as accepted by the `camera` option.
    pub cameras: Vec<String>,
    /// The names of the models' animation clips, as accepted by the `clip` option.
    pub clips: Vec<String>,
    /// The bounding box of a model in its file's coordinates, or of a scene's objects at time 0.
    #[serde(serialize_with = "serialize_bounds")]
    pub bounds: Bounds,
    /// Problems that were corrected automatically.
    pub repairs: Vec<Diagnostic>,
    /// Problems that caused data to be ignored.
    pub warnings: Vec<Diagnostic>,
    /// Every path that was read or probed, sorted. A change to any of them may change the scene.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

fn serialize_bounds<S: Serializer>(bounds: &Bounds, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_struct("Bounds", 2)?;
    fields.serialize_field("min", &bounds.min)?;
    fields.serialize_field("max", &bounds.max)?;
    fields.end()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "triangles  {}", self.triangles)?;
        writeln!(f, "vertices   {}", self.vertices)?;
        writeln!(f, "materials  {}", self.materials)?;
        writeln!(f, "textures   {}", self.textures)?;
        for (label, names) in [("camera", &self.cameras), ("clip", &self.clips)] {
            names.iter().try_for_each(|name| writeln!(f, "{label:11}{}", printable(name)))?;
        }
        // Positions are stored as `f32`, so further digits are not significant.
        let decimal_places =
            (6.0 - self.bounds.size().max_element().log10()).clamp(0.0, 20.0) as usize;
        let [min, max] = [self.bounds.min, self.bounds.max].map(|corner| {
            corner.map(|x| format!("{x:.decimal_places$}").parse().unwrap_or(x) + 0.0)
        });
        write!(f, "bounds     {min} to {max}")?;
        self.repairs.iter().try_for_each(|diagnostic| write!(f, "\nrepair     {diagnostic}"))?;
        self.warnings.iter().try_for_each(|diagnostic| write!(f, "\nwarning    {diagnostic}"))
    }
}

/// Counts and diagnostics collected while loading.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReportBuilder {
    pub triangle_count: usize,
    pub vertex_count: usize,
    pub material_count: usize,
    pub texture_paths: BTreeSet<PathBuf>,
    pub camera_names: Vec<String>,
    pub clip_names: Vec<String>,
    pub diagnostics: Diagnostics,
    pub files: BTreeSet<PathBuf>,
}

impl ReportBuilder {
    /// Merges the data of `model` that is counted once, regardless of how many objects instance it.
    pub fn merge_shared(&mut self, model: &Self) {
        self.material_count += model.material_count;
        self.texture_paths.extend(model.texture_paths.iter().cloned());
        self.camera_names.extend_from_slice(&model.camera_names);
        self.clip_names.extend_from_slice(&model.clip_names);
        self.diagnostics.merge(&model.diagnostics);
        self.files.extend(model.files.iter().cloned());
    }

    /// Builds the report for the input at `path`. If `strict` is set, any repair or warning is an
    /// error.
    pub fn build(self, path: &Path, bounds: Bounds, strict: bool) -> Result<Report> {
        let (repairs, warnings) = self.diagnostics.into_repairs_and_warnings();
        if strict && !(repairs.is_empty() && warnings.is_empty()) {
            let cause = format!(
                "loading produced warnings ({}) or repairs ({}), which are errors with the `strict` option",
                warnings.len(),
                repairs.len()
            );
            let error = Error::new(path, cause, "Fix the file, or omit the `strict` option.");
            return Err(error
                .with_context_lines(repairs.iter().chain(&warnings).map(Diagnostic::to_string)));
        }
        Ok(Report {
            triangles: self.triangle_count,
            vertices: self.vertex_count,
            materials: self.material_count,
            textures: self.texture_paths.len(),
            cameras: self.camera_names,
            clips: self.clip_names,
            bounds,
            repairs,
            warnings,
            files: self.files.into_iter().collect(),
        })
    }
}
