//! Warnings that depend on both the scene and the options.

use std::path::Path;

use inei_import::Diagnostic;
use inei_scene::{Scene, Shading};

use crate::{Error, LoadOptions, Loaded, Options};

impl Options {
    /// A warning if Gouraud shading is requested for submeshes that cannot have it.
    pub fn find_shading_warning(&self, scene: &Scene) -> Option<Diagnostic> {
        let objects = scene.objects.iter();
        let count = objects
            .filter(|object| self.shading.unwrap_or(object.shading) == Shading::Gouraud)
            .flat_map(|object| &object.parts)
            .filter(|part| !part.mesh.triangles().is_empty())
            .map(|part| inei_prepare::resolve_shading(Shading::Gouraud, &part.material, &part.mesh))
            .filter(|&shading| shading != Shading::Gouraud)
            .count();
        (count > 0).then(|| Diagnostic {
            kind: "per-pixel-shading",
            count,
            message: "parts shaded per pixel although shading is gouraud",
            examples: Vec::new(),
            cure: Some(
                "PBR, toon and unlit materials, textures on a second UV set and glTF meshes without normals are always shaded per pixel. Set shading to phong or flat.",
            ),
        })
    }
}

/// Like [`load`](crate::load), but the report also warns of `options` that the scene ignores.
pub fn load_for_rendering(
    path: &Path,
    load_options: &LoadOptions,
    options: &Options,
) -> Result<Loaded, Error> {
    let mut loaded = crate::load(path, load_options)?;
    if let Some(warning) = options.find_shading_warning(&loaded.scene) {
        if load_options.strict {
            return Err(Error::StrictWarning { path: path.into(), warning: warning.into() });
        }
        loaded.report.warnings.push(warning);
    }
    Ok(loaded)
}
