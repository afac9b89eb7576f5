//! Finds the files that a model names, and decides which of them it may read.
//!
//! A model is untrusted input, so it may read only its own directory and below, certain sibling
//! directories, and the user's `root`. Within those, a file is looked up by its path, then by
//! the trailing components of its path, and last by its name alone.

mod name_index;

use std::{
    cell::RefCell,
    ffi::{OsStr, OsString},
    path::{Component, Path, PathBuf},
};

use foldhash::{HashMap, HashSet};

use self::name_index::NameIndex;
use crate::{
    Source,
    diagnostics::DiagnosticKind,
    images,
    report::ReportBuilder,
    request::ModelRequest,
    signature::has_signature,
    source::{get_lowercase_extension, get_parent_directory, normalize_path},
};

/// The maximum number of trailing path components that are tried.
const MAX_TRAILING_COMPONENT_COUNT: usize = 4;

/// Resolves the file references of one model.
pub(crate) struct PathResolver<'a> {
    pub source: &'a dyn Source,
    pub skip_invisible_textures: bool,
    directory: PathBuf,
    model_name: OsString,
    root: Option<PathBuf>,
    /// Whether `root` is a ZIP archive, whose entries all come from the model's author.
    is_archive: bool,
    /// The name indices without and with `root`. Built on demand: most models need neither.
    name_indices: RefCell<[Option<NameIndex>; 2]>,
    signature_cache: RefCell<HashMap<PathBuf, bool>>,
}

impl<'a> PathResolver<'a> {
    pub fn new(source: &'a dyn Source, request: &ModelRequest, is_archive: bool) -> Self {
        Self {
            source,
            directory: source.locate_folder(get_parent_directory(&request.path)),
            model_name: request.path.file_name().unwrap_or_default().to_owned(),
            skip_invisible_textures: request.skip_invisible_textures,
            root: request.root.as_deref().map(|root| source.locate_folder(root)),
            is_archive,
            name_indices: RefCell::default(),
            signature_cache: RefCell::default(),
        }
    }

    /// The model's own directory.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Resolves `name`, referenced by a file in `base_directory`. On failure, returns the
    /// diagnostic kind: `not_found_kind`, unless a more specific one applies.
    pub fn resolve(
        &self,
        name: &str,
        base_directory: &Path,
        not_found_kind: DiagnosticKind,
        report: &mut ReportBuilder,
    ) -> Result<PathBuf, DiagnosticKind> {
        let normalized_name = name.trim_matches(['"', '\'']).replace('\\', "/");
        let normalized_name = normalized_name.strip_prefix("file://").unwrap_or(&normalized_name);
        let path = Path::new(normalized_name);
        let has_drive_or_scheme = normalized_name.contains(":/");
        let mut failure =
            if has_drive_or_scheme { DiagnosticKind::OUTSIDE_ROOT } else { not_found_kind };
        for directory in [base_directory, &self.directory] {
            match self.resolve_exact(&directory.join(path), report) {
                Ok(Some(file)) => return Ok(file),
                Ok(None) => {}
                Err(kind) => failure = kind,
            }
        }
        // A dataset repeats relative paths such as `../images/texture0.png` in every model.
        let searches_root =
            self.is_archive || has_drive_or_scheme || normalized_name.starts_with('/');
        let root = self.root.as_deref().filter(|_| searches_root);
        let file = match self.find_by_trailing_components(path, base_directory, root, report) {
            Some(file) => file,
            None => self.find_by_name(path, root, report)?.ok_or(failure)?,
        };
        let display_path = file.strip_prefix(&self.directory).unwrap_or(&file).display();
        report.diagnostics.add_occurrence(
            DiagnosticKind::RESOLVED_BY_SEARCH,
            format!("{name} as {display_path}"),
        );
        Ok(file)
    }

    /// Adds the files that `names` resolve to from `base_directory` to the report's inputs,
    /// whether or not they are read, so that no output overwrites them. It reports no diagnostics.
    pub fn record_inputs(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        base_directory: &Path,
        report: &mut ReportBuilder,
    ) {
        // Such files cannot be overwritten, and locating a remote one would download it.
        if self.is_archive || self.source.is_remote() {
            return;
        }
        let mut visited = HashSet::default();
        for name in names.into_iter().filter(|name| visited.insert(name.as_ref().to_owned())) {
            let found = self.resolve(
                name.as_ref(),
                base_directory,
                DiagnosticKind::MISSING_TEXTURE,
                &mut ReportBuilder::default(),
            );
            report.files.extend(found.ok());
        }
    }

    /// The file at exactly `path`.
    pub fn resolve_exact(
        &self,
        path: &Path,
        report: &mut ReportBuilder,
    ) -> Result<Option<PathBuf>, DiagnosticKind> {
        let path = normalize_path(path);
        // A forbidden symlink is not recorded: a dataset reads the report's files to hash them.
        let file = self.locate_allowed(&path)?;
        report.files.insert(path);
        report.files.extend(file.clone());
        Ok(file)
    }

    /// Locates a normalized `path`. The source is never queried for a forbidden path, which
    /// could be a network share.
    fn locate_allowed(&self, path: &Path) -> Result<Option<PathBuf>, DiagnosticKind> {
        if !self.is_allowed(path) {
            return Err(DiagnosticKind::OUTSIDE_ROOT);
        }
        match self.source.locate(path) {
            Some(file) if !self.is_allowed(&file) => Err(DiagnosticKind::OUTSIDE_ROOT),
            file => Ok(file),
        }
    }

    fn is_allowed(&self, path: &Path) -> bool {
        let from_parent = self.directory.parent().and_then(|parent| strip_directory(path, parent));
        from_parent.and_then(|path| path.iter().next()).is_some_and(|name| self.is_sibling(name))
            || strip_directory(path, &self.directory).is_some()
            || self.root.as_ref().is_some_and(|root| strip_directory(path, root).is_some())
    }

    /// The readable directories beside the model's. ShapeNet keeps `images` beside `models`.
    fn get_sibling_names(&self) -> &'static [&'static str] {
        match self.directory.file_name() {
            Some(name) if name.eq_ignore_ascii_case("models") => {
                &["textures", "materials", "images"]
            }
            _ => &["textures", "materials"],
        }
    }

    fn is_sibling(&self, name: &OsStr) -> bool {
        self.get_sibling_names().iter().any(|sibling| name.eq_ignore_ascii_case(sibling))
    }

    /// Whether `path` is an image that inei wrote, such as a thumbnail beside its model.
    fn is_rendered_image(&self, path: &Path) -> bool {
        if !images::EXTENSIONS.contains(&get_lowercase_extension(path).as_str()) {
            return false;
        }
        let Ok(Some(file)) = self.locate_allowed(&normalize_path(path)) else { return false };
        *(self.signature_cache.borrow_mut().entry(file))
            .or_insert_with_key(|file| has_signature(self.source, file).unwrap_or(false))
    }

    fn find_by_trailing_components(
        &self,
        path: &Path,
        base_directory: &Path,
        root: Option<&Path>,
        report: &mut ReportBuilder,
    ) -> Option<PathBuf> {
        let components: Vec<&OsStr> =
            path.iter().filter(|component| *component != ".." && *component != "/").collect();
        let mut directories = vec![base_directory.to_owned(), self.directory.clone()];
        directories.dedup();
        for parent in
            [Some(self.directory.as_path()), self.directory.parent()].into_iter().flatten()
        {
            directories.extend(self.get_sibling_names().iter().map(|name| parent.join(name)));
        }
        directories.extend(root.map(Path::to_owned));
        (components.len().saturating_sub(MAX_TRAILING_COMPONENT_COUNT)..components.len()).find_map(
            |start| {
                let suffix: PathBuf = components[start..].iter().collect();
                (directories.iter().map(|directory| directory.join(&suffix)))
                    .filter(|candidate| !self.is_rendered_image(candidate))
                    .find_map(|candidate| self.resolve_exact(&candidate, report).ok()?)
            },
        )
    }

    fn find_by_name(
        &self,
        path: &Path,
        root: Option<&Path>,
        report: &mut ReportBuilder,
    ) -> Result<Option<PathBuf>, DiagnosticKind> {
        let mut indices = self.name_indices.borrow_mut();
        let index = indices[usize::from(root.is_some())].get_or_insert_with(|| {
            let siblings = (self.directory.parent().into_iter())
                .flat_map(|parent| self.source.list(parent))
                .filter(|entry| entry.is_folder)
                .map(|entry| entry.path)
                .filter(|path| path.file_name().is_some_and(|name| self.is_sibling(name)));
            let search_roots = [self.directory.clone()]
                .into_iter()
                .chain(siblings)
                .chain(root.map(Path::to_owned));
            NameIndex::build(self, search_roots.collect())
        });
        index.resolve(path, self)?.map_or(Ok(None), |file| self.resolve_exact(&file, report))
    }
}

/// Returns `path` relative to `directory`, if it is inside it.
pub(crate) fn strip_directory<'a>(path: &'a Path, directory: &Path) -> Option<&'a Path> {
    let rest = path.strip_prefix(directory).ok()?;
    rest.components().all(|component| matches!(component, Component::Normal(_))).then_some(rest)
}
