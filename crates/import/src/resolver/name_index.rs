//! Fallback search by file name, for a file that is not at its referenced path.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, VecDeque},
    ffi::OsStr,
    path::{Path, PathBuf},
};

use foldhash::{HashMap, HashSet};

use super::PathResolver;
use crate::{
    diagnostics::DiagnosticKind,
    format::Format,
    images, limits,
    source::{get_lowercase_extension, get_parent_directory},
    text,
};

/// Extensions for which an image with the same stem is not substituted as a converted copy.
const UNCONVERTED_EXTENSIONS: [&str; 4] = ["mtl", "bin", "sph", "spa"];

/// The maximum number of trailing directory names compared to choose between files with the same
/// stem.
const MAX_SUFFIX_LENGTH: usize = 8;

/// The searchable files, by normalized stem.
pub(super) struct NameIndex(HashMap<String, StemGroup>);

#[derive(Default)]
struct StemGroup {
    files: Vec<PathBuf>,
    /// Indices into `files`, best first. Built by the first lookup, so that no lookup scans `files`.
    buckets: HashMap<BucketKey, VecDeque<usize>>,
}

/// An extension (`None` for any image format), and trailing directory names, innermost first.
type BucketKey = (Option<String>, Vec<String>);

impl NameIndex {
    /// Indexes `search_roots` and their subdirectories, except those that hold another model.
    pub fn build(resolver: &PathResolver, search_roots: Vec<PathBuf>) -> Self {
        let mut excluded = HashSet::<PathBuf>::default();
        let mut listings = Vec::new();
        let mut visited = HashSet::default();
        let mut queue = VecDeque::from(search_roots.clone());
        let mut entry_count = 0;
        // Breadth first, so that the limit cuts off the deepest directories.
        while entry_count < limits::SEARCHED_ENTRIES
            && let Some(directory) = queue.pop_front()
        {
            if !visited.insert(directory.clone()) {
                continue;
            }
            let mut entries = resolver.source.list(&directory);
            entry_count += entries.len();
            entries.retain(|entry| !is_hidden(&entry.path));
            entries.sort();
            let (subdirectories, files): (Vec<_>, Vec<_>) =
                entries.into_iter().partition(|entry| entry.is_folder);
            let has_other_model = directory != resolver.directory
                && files.iter().any(|entry| is_model_file(&entry.path, resolver.is_archive));
            // The model's own directory and its ancestors are always traversed.
            let is_shared = resolver.directory.starts_with(&directory);
            if has_other_model {
                // `other/models/a.obj` also claims `other/images`.
                let is_claimed = |ancestor: &&Path| {
                    !resolver.directory.starts_with(ancestor)
                        && !search_roots.iter().any(|root| root == ancestor)
                };
                excluded.extend(directory.ancestors().take_while(is_claimed).map(Path::to_owned));
            } else {
                listings.push((directory, files));
            }
            if is_shared || !has_other_model {
                queue.extend(subdirectories.into_iter().map(|entry| entry.path));
            }
        }

        listings.retain(|(directory, _)| !directory.ancestors().any(|a| excluded.contains(a)));
        let mut groups = HashMap::<String, StemGroup>::default();
        for entry in listings.into_iter().flat_map(|(_, files)| files) {
            for stem in get_stem_spellings(&entry.path) {
                groups.entry(stem).or_default().files.push(entry.path.clone());
            }
        }
        Self(groups)
    }

    /// The file whose name is closest to that of `path`: the same extension outranks a converted
    /// image, and then the longest common directory suffix wins.
    pub fn resolve(
        &mut self,
        path: &Path,
        resolver: &PathResolver,
    ) -> Result<Option<PathBuf>, DiagnosticKind> {
        let group = path.file_stem().and_then(|stem| self.0.get_mut(&normalize_name(stem)));
        let Some(group) = group else { return Ok(None) };
        if group.buckets.is_empty() {
            group.build_buckets(resolver);
        }
        let requested_extension = get_lowercase_extension(path);
        let is_convertible = !UNCONVERTED_EXTENSIONS.contains(&requested_extension.as_str());
        let suffix = get_directory_suffix(path);
        for extension in
            [Some(requested_extension)].into_iter().chain(is_convertible.then_some(None))
        {
            for length in (0..=suffix.len()).rev() {
                let key = (extension.clone(), suffix[..length].to_vec());
                if let Some(file) = group.select_file(&key, resolver)? {
                    return Ok(Some(file));
                }
            }
        }
        Ok(None)
    }
}

impl StemGroup {
    fn build_buckets(&mut self, resolver: &PathResolver) {
        // Thumbnails from versions that wrote no signature are PNGs with the model's stem.
        let thumbnail_name = Path::new(&resolver.model_name).with_extension("png");
        self.files.sort_by_cached_key(|file| {
            (get_distance(file, resolver), file.ends_with(&thumbnail_name), Reverse(file.clone()))
        });
        for (index, file) in self.files.iter().enumerate() {
            let (extension, suffix) = (get_lowercase_extension(file), get_directory_suffix(file));
            let is_image = images::EXTENSIONS.contains(&extension.as_str());
            for extension in [Some(extension)].into_iter().chain(is_image.then_some(None)) {
                for length in 0..=suffix.len() {
                    let key = (extension.clone(), suffix[..length].to_vec());
                    self.buckets.entry(key).or_default().push_back(index);
                }
            }
        }
    }

    /// The best file of one bucket. Files that inei rendered are removed as they are encountered.
    fn select_file(
        &mut self,
        key: &BucketKey,
        resolver: &PathResolver,
    ) -> Result<Option<PathBuf>, DiagnosticKind> {
        let Some(bucket) = self.buckets.get_mut(key) else { return Ok(None) };
        let is_rendered = |index: usize| resolver.is_rendered_image(&self.files[index]);
        while bucket.pop_front_if(|index| is_rendered(*index)).is_some() {}
        let Some(best) = bucket.front().map(|&index| &self.files[index]) else { return Ok(None) };
        while let Some(&index) = bucket.get(1)
            && get_distance(&self.files[index], resolver) == get_distance(best, resolver)
            && get_parent_directory(&self.files[index]) != get_parent_directory(best)
        {
            if !is_rendered(index) {
                return Err(DiagnosticKind::AMBIGUOUS_FILE);
            }
            bucket.remove(1);
        }
        Ok(Some(best.clone()))
    }
}

/// Orders files below the model's directory first, and then by depth.
fn get_distance(file: &Path, resolver: &PathResolver) -> (bool, usize) {
    (!file.starts_with(&resolver.directory), file.iter().count())
}

fn get_directory_suffix(file: &Path) -> Vec<String> {
    get_parent_directory(file).iter().rev().take(MAX_SUFFIX_LENGTH).map(normalize_name).collect()
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// In an archive, a file in an unsupported format is another export of the same model.
fn is_model_file(path: &Path, is_archive: bool) -> bool {
    match Format::from_extension(path) {
        Some(Format::Unsupported(unsupported)) => unsupported.is_model && !is_archive,
        format => format.is_some_and(Format::is_model),
    }
}

/// The normalized stem of `file`, and its other decodings if it is not UTF-8.
fn get_stem_spellings(file: &Path) -> BTreeSet<String> {
    let Some(stem) = file.file_stem() else { return BTreeSet::new() };
    let mut spellings = BTreeSet::from([normalize_name(stem)]);
    if stem.to_str().is_none() {
        let decodings = text::decode_candidates(stem.as_encoded_bytes());
        spellings.extend(decodings.map(|spelling| normalize_name(spelling.as_ref())));
    }
    spellings
}

/// Removes the differences that file systems and exporters introduce: letter case, Unicode
/// normalization form, and the spelling of a space.
fn normalize_name(name: &OsStr) -> String {
    // An archive extracted on Linux keeps file names in its author's encoding.
    let name = name.to_str().map_or_else(|| text::decode(name.as_encoded_bytes()).0, Into::into);
    text::normalize_nfc(&name.to_lowercase().replace("%20", "_").replace(' ', "_"))
}
