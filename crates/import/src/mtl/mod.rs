//! Wavefront MTL: locates an OBJ file's material libraries and looks up its materials in them.

mod definition;
mod map;

use std::{
    io,
    path::{Path, PathBuf},
};

use foldhash::{HashMap, HashSet};
use inei_scene::ColorSpace;

use self::definition::MaterialDefinition;
use crate::{
    Error,
    diagnostics::{DiagnosticKind, Diagnostics},
    error::Result,
    limits,
    material::{MaterialDescriptor, strip_comment},
    obj::Obj,
    report::ReportBuilder,
    resolver::PathResolver,
    scanner::Scanner,
    source::{get_lowercase_extension, get_parent_directory},
    text::{self, Encoding},
};

/// Returns one entry per material index: a descriptor if the material is both used and defined.
pub(crate) fn load_descriptors(
    model_path: &Path,
    obj: &Obj,
    resolver: &PathResolver,
    color_space: ColorSpace,
    report: &mut ReportBuilder,
) -> Result<Vec<Option<MaterialDescriptor>>> {
    let encoding =
        text::detect_encoding(&[&obj.libraries[..], &obj.materials].concat().join(&b'\n'));
    let mut libraries = MaterialLibraries::default();
    let (paths, missing) = find_libraries(model_path, obj, &encoding, resolver, report);
    for path in &paths {
        libraries.load(path, resolver, report)?;
    }
    let mut is_complete = missing.is_empty();
    if paths.is_empty()
        && !is_complete
        && let Some(substitute) = load_sole_library(model_path, obj, &encoding, resolver, report)
    {
        (libraries, is_complete) = (substitute, true);
    } else {
        missing.into_iter().for_each(|(kind, name)| report.diagnostics.add_occurrence(kind, name));
    }

    let mut descriptors: Vec<Option<MaterialDescriptor>> = vec![None; obj.materials.len() + 1];
    if obj.materials.is_empty()
        && let [(definition, library)] = &libraries.definitions[..]
    {
        report.diagnostics.add_count(DiagnosticKind::IMPLIED_MATERIAL, 1);
        descriptors[0] = Some(definition.to_descriptor(
            &libraries.directories[*library],
            color_space,
            &mut report.diagnostics,
        ));
    }
    for material_index in obj
        .geometry
        .collect_used_materials()
        .into_iter()
        .filter(|&material_index| material_index > 0)
    {
        let raw_name = &obj.materials[material_index as usize - 1];
        let name = encoding.decode(raw_name);
        let found = libraries.find_exact(&name, raw_name).or_else(|| {
            let similar = libraries.by_normalized_name.get(&normalize_name(&name))?;
            report.diagnostics.add_occurrence(DiagnosticKind::SIMILAR_MATERIAL, &*name);
            Some(*similar)
        });
        match found.map(|index| &libraries.definitions[index]) {
            Some((definition, library_index)) => {
                let directory = &libraries.directories[*library_index];
                descriptors[material_index as usize] =
                    Some(definition.to_descriptor(directory, color_space, &mut report.diagnostics));
            }
            // A missing library has its own warning, and exporters use these names for "no
            // material".
            None if !is_complete
                || matches!(&*normalize_name(&name), "" | "(null)" | "none" | "default") => {}
            None => report.diagnostics.add_occurrence(DiagnosticKind::MISSING_MATERIAL, &*name),
        }
    }
    Ok(descriptors)
}

/// The only library in the model's directory, if it defines all the materials in use. If there is
/// another OBJ file, the library may be that model's, and is not used.
fn load_sole_library(
    model_path: &Path,
    obj: &Obj,
    encoding: &Encoding,
    resolver: &PathResolver,
    report: &mut ReportBuilder,
) -> Option<MaterialLibraries> {
    let entries = resolver.source.list(resolver.directory());
    // macOS keeps a file's attributes in a `._` file with the same extension.
    let names = (entries.iter().filter_map(|entry| entry.path.file_name())).filter(|&name| {
        Some(name) != model_path.file_name() && !name.as_encoded_bytes().starts_with(b".")
    });
    let mut names =
        names.filter(|name| matches!(&*get_lowercase_extension(name.as_ref()), "obj" | "mtl"));
    let name = names
        .next()
        .filter(|name| get_lowercase_extension(name.as_ref()) == "mtl" && names.next().is_none())?;

    let (mut libraries, mut pending_report) =
        (MaterialLibraries::default(), ReportBuilder::default());
    let path =
        resolver.resolve_exact(&resolver.directory().join(name), &mut pending_report).ok()??;
    libraries.load(&path, resolver, &mut pending_report).ok()?;
    let is_defined = |&material_index: &u32| {
        let raw_name = &obj.materials[material_index as usize - 1];
        libraries.find_exact(&encoding.decode(raw_name), raw_name).is_some()
    };
    let mut material_indices = obj.geometry.collect_used_materials();
    material_indices.remove(&0);
    if material_indices.is_empty() || !material_indices.iter().all(is_defined) {
        return None;
    }
    report.merge_shared(&pending_report);
    report.diagnostics.add_occurrence(
        DiagnosticKind::RESOLVED_BY_SEARCH,
        format!("the library as {}", name.display()),
    );
    Some(libraries)
}

/// The paths of the libraries that were found, and the warning and name for each of the others.
fn find_libraries(
    model_path: &Path,
    obj: &Obj,
    encoding: &Encoding,
    resolver: &PathResolver,
    report: &mut ReportBuilder,
) -> (Vec<PathBuf>, Vec<(DiagnosticKind, String)>) {
    let mut find = |name: &str| {
        resolver.resolve(name, resolver.directory(), DiagnosticKind::MISSING_LIBRARY, report)
    };
    let mut results = Vec::new();
    let mut seen = HashSet::default();
    for line in obj.libraries.iter().filter(|line| !line.is_empty() && seen.insert(*line)) {
        let line = encoding.decode(line);
        // Whitespace may be part of one name, or separate several names.
        match (find(&line), split_names(strip_comment(&line))) {
            (Err(_), names) if names != [&*line] => {
                results.extend(names.into_iter().map(|name| (name.to_owned(), find(name))));
            }
            (result, _) => results.push((line.to_string(), result)),
        }
    }
    // Users rename a model and its library together without updating the `mtllib` line.
    let needs_library = !obj.materials.is_empty() || !results.is_empty();
    if needs_library && results.iter().all(|(_, result)| result.is_err()) {
        let name = Path::new(model_path.file_name().unwrap_or_default()).with_extension("mtl");
        if let Ok(Some(path)) = resolver.resolve_exact(&resolver.directory().join(&name), report) {
            report.diagnostics.add_occurrence(
                DiagnosticKind::RESOLVED_BY_SEARCH,
                format!("the library as {}", name.display()),
            );
            return (vec![path], Vec::new());
        }
    }
    let mut paths = Vec::new();
    let mut missing = Vec::new();
    let mut seen = HashSet::default();
    for (name, result) in results {
        match result {
            Ok(path) => paths.extend(seen.insert(path.clone()).then_some(path)),
            Err(kind) => missing.push((kind, name)),
        }
    }
    (paths, missing)
}

/// Splits `line` at each space or tab that follows ".mtl".
fn split_names(line: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut start = 0;
    for (separator_index, _) in line.match_indices([' ', '\t']) {
        let before = &line.as_bytes()[start..separator_index];
        let before = before.strip_suffix(b"\"").unwrap_or(before);
        if before.last_chunk::<4>().is_some_and(|end| end.eq_ignore_ascii_case(b".mtl")) {
            names.push(line[start..separator_index].trim());
            start = separator_index;
        }
    }
    names.push(line[start..].trim());
    names
}

/// The materials of all of a model's libraries. The first definition of a name takes precedence.
#[derive(Default)]
struct MaterialLibraries {
    /// Each definition and the index of its library.
    definitions: Vec<(MaterialDefinition, usize)>,
    by_name: HashMap<String, usize>,
    by_normalized_name: HashMap<String, usize>,
    directories: Vec<PathBuf>,
    encodings: Vec<Encoding>,
}

impl MaterialLibraries {
    fn load(
        &mut self,
        path: &Path,
        resolver: &PathResolver,
        report: &mut ReportBuilder,
    ) -> Result<()> {
        match resolver.source.open(path).and_then(|file| file.into_bytes(limits::LIBRARY_BYTES)) {
            Ok(bytes) => {
                let map_names = self.add_library(path, &bytes);
                let spellings = map_names.iter().flat_map(|name| [strip_comment(name), name]);
                resolver.record_inputs(spellings, get_parent_directory(path), report);
            }
            Err(e) if e.kind() == io::ErrorKind::FileTooLarge => {
                return Err(Error::from_io(path, &e));
            }
            Err(e) => report.diagnostics.add_occurrence(
                DiagnosticKind::UNREADABLE_FILE,
                format!("{} ({e})", path.display()),
            ),
        }
        Ok(())
    }

    /// Parses a library, and returns the file names in all its map statements, used or not.
    fn add_library(&mut self, path: &Path, bytes: &[u8]) -> Vec<String> {
        let (text, encoding) = text::decode(bytes);
        let is_blender = text.trim_start().starts_with("# Blender");
        let mut map_names = Vec::new();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let first = self.definitions.len();
        let mut scanner = Scanner::new(text.as_bytes());
        while scanner.seek_token() {
            let keyword = scanner.read_token();
            if map::is_map_keyword(&keyword.to_ascii_lowercase()) {
                let map = map::parse(&mut scanner.clone(), &mut Diagnostics::default());
                map_names.extend(map.map(|map| map.name));
            }
            if keyword.eq_ignore_ascii_case(b"newmtl") {
                let name = String::from_utf8_lossy(scanner.read_rest_of_line());
                self.by_normalized_name
                    .entry(normalize_name(&name))
                    .or_insert(self.definitions.len());
                self.by_name.entry(name.into_owned()).or_insert(self.definitions.len());
                self.definitions
                    .push((MaterialDefinition::new(is_blender), self.directories.len()));
            } else if let Some((definition, _)) = self.definitions[first..].last_mut() {
                definition.read_statement(keyword, &mut scanner, &file_name);
            }
            scanner.skip_line();
        }
        self.directories.push(get_parent_directory(path).to_owned());
        if !self.encodings.contains(&encoding) {
            self.encodings.push(encoding);
        }
        map_names
    }

    /// Finds a material by `name`, or by `raw_name` decoded with each library's encoding.
    fn find_exact(&self, name: &str, raw_name: &[u8]) -> Option<usize> {
        let find_by_raw_name = |encoding: &Encoding| self.by_name.get(&*encoding.decode(raw_name));
        self.by_name.get(name).or_else(|| self.encodings.iter().find_map(find_by_raw_name)).copied()
    }
}

/// Normalizes a material name: lowercases it, strips quotes and a trailing comment, and replaces
/// whitespace with underscores.
fn normalize_name(name: &str) -> String {
    let name = strip_comment(name).trim_matches('"').to_lowercase();
    name.split_whitespace().collect::<Vec<_>>().join("_")
}
