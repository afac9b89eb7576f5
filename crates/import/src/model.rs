//! Loads one model file, and the files that it references, into a [`Model`].

use std::{path::Path, sync::Arc};

use inei_scene::{ColorSpace, Material, Model, Submesh, Up};

use crate::{
    Cache, Contents, Error, Source,
    archive::Archive,
    clip,
    diagnostics::{DiagnosticKind, Diagnostics},
    error::{HELP_COPY_AGAIN, Result},
    format::Format,
    geometry::Geometry,
    gltf, limits, lock,
    material::{self, MaterialDescriptor, TextureRequests},
    mmd, mtl, obj, ply,
    report::ReportBuilder,
    request::{LoadedModel, ModelRequest},
    resolver::PathResolver,
    stl,
};

/// Returns the model for `request` from `cache`, loading it on a cache miss.
pub(crate) fn get_or_load(
    source: &dyn Source,
    request: &ModelRequest,
    cache: &Cache,
) -> Result<Arc<LoadedModel>> {
    if let Some(cached) = lock(&cache.models).get(request) {
        return Ok(cached.clone());
    }
    let loaded = Arc::new(load(source, request, cache)?);
    Ok(lock(&cache.models).entry(request.clone()).or_insert(loaded).clone())
}

fn load(source: &dyn Source, request: &ModelRequest, cache: &Cache) -> Result<LoadedModel> {
    let path = &request.path;
    let (contents, format) = open_and_detect_format(source, path)?;
    let mut loaded = if let Format::Zip = format {
        let bytes =
            contents.into_bytes(limits::FILE_BYTES).map_err(|e| Error::from_io(path, &e))?;
        let archive = Archive::new(path, bytes.into_owned())?;
        let path = archive.select_model(request.entry.as_deref())?;
        // The whole archive comes from the model's author, so all of it is accessible, and nothing
        // outside it is.
        let entry_request =
            ModelRequest { path, root: Some(archive.root.clone()), ..request.clone() };
        let (contents, format) = open_and_detect_format(&archive, &entry_request.path)?;
        let mut loaded = read_model(
            &PathResolver::new(&archive, &entry_request, true),
            &entry_request,
            contents,
            format,
            cache,
        )?;
        loaded.report.files.clear();
        loaded
    } else {
        read_model(&PathResolver::new(source, request, false), request, contents, format, cache)?
    };
    loaded.report.files.extend(source.locate(path));
    Ok(loaded)
}

fn open_and_detect_format<'a>(
    source: &'a dyn Source,
    path: &Path,
) -> Result<(Contents<'a>, Format)> {
    let to_load_error = |error| Error::from_io(path, &error);
    let contents = source.open(path).map_err(to_load_error)?;
    limits::check_byte_limit("the file", contents.len(), limits::FILE_BYTES)
        .map_err(to_load_error)?;
    if contents.len() == 0 {
        return Err(Error::new(path, "the file is empty", HELP_COPY_AGAIN));
    }
    let mut buffer = Vec::new();
    let header_bytes =
        contents.read_range(0..Format::HEADER_BYTES, &mut buffer).map_err(to_load_error)?;
    let format = Format::detect(path, header_bytes, contents.len())?;
    Ok((contents, format))
}

fn read_model(
    resolver: &PathResolver,
    request: &ModelRequest,
    contents: Contents,
    format: Format,
    cache: &Cache,
) -> Result<LoadedModel> {
    let path = &request.path;
    let to_load_error = |error| Error::from_io(path, &error);
    let source = resolver.source;
    let default_color_space =
        if let Format::Mmd = format { ColorSpace::Display } else { ColorSpace::Linear };
    let color_space = request.color_space.unwrap_or(default_color_space);
    let mut report = ReportBuilder::default();
    let model = match format {
        Format::Gltf | Format::Mmd => {
            let file = contents.into_bytes(limits::FILE_BYTES).map_err(to_load_error)?;
            let read_format = if let Format::Gltf = format { gltf::read } else { mmd::read };
            read_format(path, &file, resolver, &cache.images, color_space, &mut report)?
        }
        Format::Obj => {
            let text = contents.transcode_bom_to_utf8().map_err(to_load_error)?;
            let cached_obj = lock(&cache.pending_objs).remove(path);
            let (obj, diagnostics) = cached_obj.map_or_else(|| parse_obj(path, &text), Ok)?;
            report.diagnostics.merge(&diagnostics);
            let descriptors =
                mtl::load_descriptors(path, &obj, resolver, color_space, &mut report)?;
            let pending_model = PendingModel::new(obj.geometry, descriptors, resolver, &mut report);
            if source.is_waiting() {
                let obj = obj::Obj { geometry: pending_model.geometry, ..obj };
                lock(&cache.pending_objs).insert(path.clone(), (obj, diagnostics));
                return Err(Error::pending_files(path));
            }
            pending_model.build_model(source, request, color_space, cache, &mut report)?
        }
        Format::Stl => {
            let geometry = stl::read(path, contents, &mut report.diagnostics)?;
            let pending_model = PendingModel::new(geometry, vec![None], resolver, &mut report);
            Model {
                up: Up::Z,
                ..pending_model.build_model(source, request, color_space, cache, &mut report)?
            }
        }
        Format::Ply => {
            let (geometry, descriptors) = ply::read(path, contents, resolver, &mut report)?;
            let pending_model = PendingModel::new(geometry, descriptors, resolver, &mut report);
            pending_model.build_model(source, request, color_space, cache, &mut report)?
        }
        Format::Zip => {
            return Err(Error::new(path, "this is a zip", "Unpack it, and open the model inside."));
        }
        Format::Unsupported(unsupported) => return Err(unsupported.to_error(path)),
    };
    if model.parts.is_empty() {
        let cause = "there is nothing to draw: it has no faces, lines or points";
        let error = Error::new(path, cause, "Export it again, with a mesh selected.");
        return Err(error.with_context_lines(
            report.diagnostics.into_repairs_and_warnings().1.iter().map(ToString::to_string),
        ));
    }
    report.clip_names = clip::list_names(&model);
    let cameras = model.rig.iter().flat_map(|rig| &rig.cameras);
    report.camera_names = cameras.map(|camera| camera.name.clone()).collect();
    Ok(LoadedModel { model, color_space, report })
}

/// Unprocessed geometry and material descriptors, with texture paths resolved but not yet decoded.
struct PendingModel {
    geometry: Geometry,
    descriptors: Vec<Option<MaterialDescriptor>>,
    texture_requests: TextureRequests,
}

impl PendingModel {
    fn new(
        geometry: Geometry,
        mut descriptors: Vec<Option<MaterialDescriptor>>,
        resolver: &PathResolver,
        report: &mut ReportBuilder,
    ) -> Self {
        report.triangle_count = geometry.triangles.len();
        report.vertex_count = geometry.positions.len();
        report.material_count = descriptors.iter().flatten().count();
        repair_materials(&geometry, &mut descriptors, report);
        Self {
            texture_requests: TextureRequests::resolve(&descriptors, resolver, report),
            geometry,
            descriptors,
        }
    }

    fn build_model(
        self,
        source: &dyn Source,
        request: &ModelRequest,
        color_space: ColorSpace,
        cache: &Cache,
        report: &mut ReportBuilder,
    ) -> Result<Model> {
        if source.is_waiting() {
            return Err(Error::pending_files(&request.path));
        }
        let Self { geometry, descriptors, texture_requests } = self;
        let (materials, meshes) = rayon::join(
            || texture_requests.load_materials(descriptors, source, &cache.images, report),
            || geometry.into_meshes(color_space, request.crease_angle.map(f32::from_bits)),
        );
        let materials = materials?;
        report.diagnostics.merge(&meshes.diagnostics);
        let create_part = |(material, mesh)| {
            Submesh::new(Arc::new(mesh), Material::clone(&materials[material as usize]))
        };
        let parts = meshes.meshes.into_iter().map(create_part).collect();
        Ok(Model { parts, origin: meshes.origin, ..Model::default() })
    }
}

fn parse_obj(path: &Path, text: &Contents) -> Result<(obj::Obj, Diagnostics)> {
    let mut diagnostics = Diagnostics::default();
    Ok((obj::read(path, text, obj::CHUNK_BYTES, &mut diagnostics)?, diagnostics))
}

/// Resets opacity to 1 if every used material has opacity 0, and removes textures if there are no
/// UVs (they would sample a single texel).
fn repair_materials(
    geometry: &Geometry,
    descriptors: &mut [Option<MaterialDescriptor>],
    report: &mut ReportBuilder,
) {
    let is_invisible = geometry.collect_used_materials().iter().all(|&material_index| {
        descriptors[material_index as usize]
            .as_ref()
            .is_some_and(|descriptor| descriptor.material.opacity == 0.0)
    });
    for MaterialDescriptor { material, textures, .. } in descriptors.iter_mut().flatten() {
        if is_invisible {
            material.opacity = 1.0;
            report.diagnostics.add_count(DiagnosticKind::INVISIBLE, 1);
        }
        if geometry.uvs.is_empty() {
            for (slot, texture) in textures.drain(..) {
                material::apply_texture(material, slot, &texture, None);
                report.diagnostics.add_occurrence(DiagnosticKind::NO_UVS, texture.name);
            }
        }
    }
}
