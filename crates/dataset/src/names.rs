//! Assigns output names that are unique even on file systems that ignore case and Unicode
//! normalization.

use std::{
    collections::HashMap,
    ffi::OsStr,
    path::{Component, Path, PathBuf},
};

use inei::formats::{Disk, Source};
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

use crate::Model;

/// An escaped name is truncated to this, so that it fits in a file name of 255 bytes.
const MAX_ESCAPED_BYTES: usize = 200;

/// A model file that has not been named yet.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Candidate {
    /// The canonical parent directory joined with the file name. A symbolic link to a file keeps
    /// its own name.
    pub canonical_path: PathBuf,
    /// The number of trailing components of `path` below the input directory.
    depth: usize,
    path: PathBuf,
}

impl Candidate {
    pub fn new(path: PathBuf, depth: usize) -> Self {
        let canonical_path = get_canonical_parent(&path).join(path.file_name().unwrap_or_default());
        Self { canonical_path, depth, path }
    }

    /// Returns the name for `attempt`: first the shortest name, then with its extension, then both
    /// again with one more parent directory, and so on.
    fn get_name_for_attempt(&self, attempt: usize) -> Option<String> {
        let absolute_path = std::path::absolute(&self.path).ok()?;
        let components: Vec<_> =
            absolute_path.components().filter_map(component_to_string).collect();
        let (file, directories) =
            components[components.len().checked_sub(self.depth + attempt / 2)?..].split_last()?;
        // Without its extension, `...obj` would be `..`.
        let stem = file
            .rsplit_once('.')
            .map(|(stem, _)| stem)
            .filter(|stem| attempt.is_multiple_of(2) && !stem.trim_matches('.').is_empty());
        let components = directories.iter().map(String::as_str).chain([stem.unwrap_or(file)]);
        Some(components.collect::<Vec<_>>().join("/"))
    }
}

/// Returns the canonical path of the directory that contains `file`.
pub(crate) fn get_canonical_parent(file: &Path) -> PathBuf {
    Disk.locate_folder(file.parent().unwrap_or(file))
}

fn component_to_string(component: Component) -> Option<String> {
    match component {
        Component::Normal(name) => Some(escape_file_name(name)),
        _ => None,
    }
}

/// Returns a UTF-8 `name` unchanged, and percent-encodes any other.
fn escape_file_name(name: &OsStr) -> String {
    if let Some(text) = name.to_str() {
        return text.into();
    }
    let bytes = name.as_encoded_bytes();
    let mut escaped = String::new();
    for (index, &byte) in bytes.iter().enumerate() {
        // In Shift-JIS, GBK and Big5 a trail byte can be an ASCII letter, which case folding would merge.
        let is_trail_byte = byte >= 0x40 && index > 0 && !bytes[index - 1].is_ascii();
        if !byte.is_ascii() || byte == b'%' || is_trail_byte {
            escaped += &format!("%{byte:02X}");
        } else {
            escaped.push(byte.into());
        }
    }
    if escaped.len() <= MAX_ESCAPED_BYTES {
        return escaped;
    }
    // The end holds the extension. A dot in the start would be mistaken for it.
    let half = MAX_ESCAPED_BYTES / 2;
    let (start, end) = (escaped[..half].replace('.', "_"), &escaped[escaped.len() - half..]);
    format!("{start}~{:016x}~{end}", xxh3_64(bytes))
}

fn fold_name(name: &str) -> String {
    name.to_lowercase().nfc().collect()
}

/// Assigns unique names to `candidates`, which must be sorted and distinct.
pub(crate) fn assign_names(candidates: Vec<Candidate>) -> Vec<Model> {
    // No longer path distinguishes `A.obj` from `a.obj`, so the later one gets a numeric suffix.
    let mut duplicate_counts = HashMap::new();
    let suffixes: Vec<String> = (candidates.iter())
        .map(|candidate| {
            let parts: Vec<_> = candidate.canonical_path.iter().map(escape_file_name).collect();
            let count = duplicate_counts.entry(fold_name(&parts.join("/"))).or_insert(0);
            *count += 1;
            if *count == 1 { String::new() } else { format!("~{count}") }
        })
        .collect();
    let generate_name =
        |index: usize, attempt: usize| match candidates[index].get_name_for_attempt(attempt) {
            Some(name) => name + &suffixes[index],
            None => format!(
                "{}~{index}-{attempt}",
                candidates[index].get_name_for_attempt(1).unwrap_or_default()
            ),
        };

    let mut attempts = vec![0; candidates.len()];
    let mut names: Vec<String> =
        (0..candidates.len()).map(|index| generate_name(index, 0)).collect();
    loop {
        let mut indices_by_name = HashMap::<_, Vec<usize>>::new();
        for (index, name) in names.iter().enumerate() {
            indices_by_name.entry(fold_name(name)).or_default().push(index);
        }
        if indices_by_name.len() == names.len() {
            break;
        }
        for mut colliding_indices in
            indices_by_name.into_values().filter(|colliding_indices| colliding_indices.len() > 1)
        {
            // The candidate that reached the name in the fewest attempts keeps it.
            colliding_indices.sort_by_key(|&index| attempts[index]);
            let keep_count =
                usize::from(attempts[colliding_indices[0]] < attempts[colliding_indices[1]]);
            for &index in &colliding_indices[keep_count..] {
                attempts[index] += 1;
                names[index] = generate_name(index, attempts[index]);
            }
        }
    }
    candidates.into_iter().zip(names).map(|(c, name)| Model { path: c.path, name }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assign_test_names(files: &[(&str, usize)]) -> Vec<String> {
        let candidates = files.iter().map(|&(path, depth)| Candidate::new(path.into(), depth));
        assign_names(candidates.collect()).into_iter().map(|model| model.name).collect()
    }

    #[test]
    fn names_use_shortest_unique_form() {
        let files = [("/in/a.obj", 1), ("/in/a.stl", 1), ("/in/b/c.v2.obj", 2), ("/in/b.ply", 1)];
        assert_eq!(assign_test_names(&files), ["a.obj", "a.stl", "b/c.v2", "b"]);
        assert_eq!(assign_test_names(&[("/x/a.obj", 1), ("/y/a.obj", 1)]), ["x/a", "y/a"]);
        let colliding_files = [("/in/x/a.obj", 2), ("/x/a.obj", 1), ("/y/a.obj", 1)];
        assert_eq!(assign_test_names(&colliding_files), ["x/a", "x/a.obj", "y/a"]);
    }

    #[test]
    fn names_are_unique_ignoring_case_and_unicode_normalization() {
        assert_eq!(assign_test_names(&[("/in/A.obj", 1), ("/in/a.obj", 1)]), ["A", "a~2"]);
        assert_eq!(assign_test_names(&[("/in/A.stl", 1), ("/in/a.obj", 1)]), ["A.stl", "a.obj"]);
        assert_eq!(assign_test_names(&[("/e\u{301}.obj", 1), ("/é.obj", 1)]), ["e\u{301}", "é~2"]);
    }

    #[cfg(unix)]
    #[test]
    fn names_that_are_not_utf8_stay_distinct_and_fit_in_a_file_name() {
        use std::os::unix::ffi::OsStrExt;
        let escape = |bytes: &[u8]| escape_file_name(OsStr::from_bytes(bytes));
        assert_eq!(escape(b"\x83A.obj"), "%83%41.obj");
        assert_eq!(escape(b"\x83a.obj"), "%83%61.obj");
        assert_eq!(escape(b"caf\xe9 %E9.obj"), "caf%E9 %25E9.obj");
        let [first, second] =
            [0x82, 0x83].map(|byte| escape(&[&[0x90; 120][..], &[byte], &[0x90; 120]].concat()));
        assert!(first != second && first.len() < 240);
    }

    #[test]
    fn names_cannot_escape_output_directory() {
        assert_eq!(assign_test_names(&[("/in/...obj", 1), ("/in/..obj", 1)]), ["...obj", "..obj"]);
        let traversal_names =
            assign_test_names(&[("/a/../m.obj", 1), ("/a/m.obj", 1), ("/m.obj", 1)]);
        assert!(traversal_names.iter().all(|name| !name.contains("..")), "{traversal_names:?}");
    }
}
