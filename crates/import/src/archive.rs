//! A ZIP archive as a [`Source`]. Nothing is written to disk, and entries are decompressed on
//! demand.

use std::{
    collections::BTreeMap,
    io::{self, Cursor, Read},
    path::{Component, Path, PathBuf},
    sync::{Arc, Mutex},
};

use foldhash::HashSet;
use zip::ZipArchive;

use crate::{
    Error,
    error::{HELP_COPY_AGAIN, Result},
    format::Format,
    limits, lock,
    source::{Contents, Entry, Source, get_lowercase_extension, list_children, normalize_path},
    text::{self, Encoding},
};

/// Shared archive bytes, so that each thread can decompress through its own cursor.
#[derive(Clone)]
struct SharedBytes(Arc<Vec<u8>>);

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// The entries of a ZIP archive, under paths prefixed with the archive's path.
pub(crate) struct Archive {
    pub root: PathBuf,
    zips: Vec<ZipArchive<Cursor<SharedBytes>>>,
    /// For each path, the index in `zips` and the entry index in that archive.
    files: BTreeMap<PathBuf, (usize, usize)>,
    /// Alternative decodings of the paths whose encoding had to be detected.
    aliases: BTreeMap<PathBuf, PathBuf>,
    entry_count: usize,
    /// The entries unpacked so far, and their total size. An entry that is read twice counts once.
    unpacked: Mutex<(HashSet<(usize, usize)>, u64)>,
}

impl Archive {
    /// Reads the central directory. Nested archives are opened until a model is found, because
    /// model sites wrap the author's archive in another one.
    pub fn new(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let root = normalize_path(path);
        let mut archive = Self {
            root: root.clone(),
            zips: Vec::new(),
            files: BTreeMap::new(),
            aliases: BTreeMap::new(),
            entry_count: 0,
            unpacked: Mutex::default(),
        };
        archive.mount(&root, bytes)?;
        for depth in 1.. {
            let nested_archives =
                archive.iter_entry_paths().filter(|name| get_lowercase_extension(name) == "zip");
            let nested_archives: Vec<PathBuf> =
                nested_archives.map(|name| root.join(name)).collect();
            if nested_archives.is_empty() || archive.iter_model_paths().next().is_some() {
                break;
            }
            if depth == limits::ZIP_DEPTH {
                let cause = format!("the nesting depth of zips exceeds the limit of {depth}");
                return Err(Error::new(path, cause, "Unpack it, and open the model inside."));
            }
            for zip in nested_archives {
                let bytes =
                    archive.decompress_entry(&zip).map_err(|error| Error::from_io(&zip, &error))?;
                archive.files.remove(&zip);
                archive.mount(&zip, bytes)?;
            }
        }
        Ok(archive)
    }

    fn mount(&mut self, directory: &Path, bytes: Vec<u8>) -> Result<()> {
        let to_corrupt_error = |error| {
            Error::new(
                directory,
                format!("the zip is cut off or damaged: {error}"),
                HELP_COPY_AGAIN,
            )
        };
        let zip =
            ZipArchive::new(Cursor::new(SharedBytes(Arc::new(bytes)))).map_err(to_corrupt_error)?;
        self.entry_count += zip.len();
        if self.entry_count > limits::ZIP_ENTRIES {
            let cause = format!("it has more entries than the limit of {}", limits::ZIP_ENTRIES);
            return Err(Error::too_large(directory, cause));
        }
        // A single name is too short for encoding detection, so use all of them.
        let encoding = detect_name_encoding(&zip.file_names_raw().collect::<Vec<_>>());
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index).map_err(to_corrupt_error)?;
            let name = match entry.name() {
                Ok(name) if name.as_bytes() == entry.name_raw() => name,
                _ => encoding.decode(entry.name_raw()),
            };
            let name = name.replace('\\', "/");
            let relative = normalize_path(Path::new(&name));
            if relative.iter().count() > limits::ZIP_FOLDER_DEPTH {
                let cause = format!(
                    "its directory depth exceeds the limit of {}",
                    limits::ZIP_FOLDER_DEPTH
                );
                return Err(Error::new(directory, cause, "Unpack it, and open the model inside."));
            }
            let is_normal_component =
                |component| matches!(component, Component::Normal(name) if name != "__MACOSX");
            if !entry.is_symlink()
                && !name.ends_with('/')
                && relative.components().all(is_normal_component)
            {
                let path = directory.join(relative);
                if str::from_utf8(entry.name_raw()).is_err() {
                    let aliases = generate_aliases(directory, &name, entry.name_raw());
                    self.aliases.extend(aliases.into_iter().map(|alias| (alias, path.clone())));
                }
                self.files.insert(path, (self.zips.len(), index));
            }
        }
        self.files.remove(directory);
        self.zips.push(zip);
        Ok(())
    }

    fn decompress_entry(&self, path: &Path) -> io::Result<Vec<u8>> {
        let entry_id @ (archive_index, index) =
            *self.files.get(path).ok_or(io::ErrorKind::NotFound)?;
        let mut zip = self.zips[archive_index].clone();
        if zip.by_index_data(index)?.encrypted() {
            return Err(io::Error::other("it needs a password, so unpack the zip first"));
        }
        let mut entry = zip.by_index(index)?;
        let size = entry.size();
        limits::check_byte_limit("unpacked, it", size, limits::UNPACKED_BYTES)?;
        let total = {
            let (entry_ids, total) = &mut *lock(&self.unpacked);
            *total += if entry_ids.insert(entry_id) { size } else { 0 };
            *total
        };
        limits::check_byte_limit("unpacked, the zip", total, limits::UNPACKED_BYTES)?;
        let mut bytes = limits::allocate_zeroed(size)?;
        entry.read_exact(&mut bytes)?;
        // Reading to the end of the entry also verifies its CRC.
        if entry.read(&mut [0])? > 0 {
            return Err(io::Error::other("it unpacks to more than its declared size"));
        }
        Ok(bytes)
    }

    /// Entry paths relative to the root, excluding macOS AppleDouble (`._`) files.
    fn iter_entry_paths(&self) -> impl Iterator<Item = &Path> {
        let names = self.files.keys().filter_map(|file| file.strip_prefix(&self.root).ok());
        names.filter(|name| {
            !name.file_name().is_some_and(|n| n.as_encoded_bytes().starts_with(b"._"))
        })
    }

    fn iter_model_paths(&self) -> impl Iterator<Item = &Path> {
        self.iter_entry_paths()
            .filter(|name| Format::from_extension(name).is_some_and(Format::is_model))
    }

    /// Returns the path of the only model, or of the only one whose path ends with `entry`.
    pub fn select_model(&self, entry: Option<&str>) -> Result<PathBuf> {
        let models: Vec<&Path> = self.iter_model_paths().collect();
        let requested = normalize_path(Path::new(&entry.unwrap_or_default().replace('\\', "/")));
        let matches: Vec<&Path> = match models.iter().find(|model| **model == requested) {
            Some(exact) => vec![exact],
            None => models.iter().copied().filter(|model| model.ends_with(&requested)).collect(),
        };
        let (cause, choices) = match matches[..] {
            [model] => return Ok(self.root.join(model)),
            [] if models.is_empty() => return Err(self.create_no_model_error()),
            [] => (
                format!("it holds no model called \"{}\", but these:", requested.display()),
                models,
            ),
            _ => (format!("it holds {} models:", matches.len()), matches),
        };
        let error = Error::new(&self.root, cause, "Choose one with the `entry` option.");
        Err(error.with_choices(choices.iter().map(|model| model.display().to_string())))
    }

    fn create_no_model_error(&self) -> Error {
        let unsupported =
            self.iter_entry_paths().find_map(|name| match Format::from_extension(name)? {
                Format::Unsupported(unsupported) if unsupported.is_model => {
                    Some(unsupported.to_error(&self.root.join(name)))
                }
                _ => None,
            });
        unsupported.unwrap_or_else(|| {
            Error::new(
                &self.root,
                "it holds no model in a format that inei reads",
                "Check the download.",
            )
        })
    }
}

/// Detects the encoding of the entry names. MMD archives mostly use Shift-JIS, which generic
/// detection often misses.
fn detect_name_encoding(names: &[&[u8]]) -> Encoding {
    let joined_names = names.join(&b'\n');
    let is_mmd = |name: &&[u8]| {
        matches!(
            Format::from_extension(String::from_utf8_lossy(name).as_ref().as_ref()),
            Some(Format::Mmd)
        )
    };
    // Other East Asian encodings mostly yield half-width katakana when decoded as Shift-JIS.
    let is_unlikely_character =
        |character| matches!(character, '\u{ff61}'..='\u{ff9f}' | '\u{fffd}');
    let is_japanese = str::from_utf8(&joined_names).is_err()
        && names.iter().any(is_mmd)
        && !Encoding::SHIFT_JIS.decode(&joined_names).contains(is_unlikely_character);
    if is_japanese { Encoding::SHIFT_JIS } else { text::detect_encoding(&joined_names) }
}

/// Returns the paths by which a model may reference the entry `raw_name` of `directory`, which was
/// decoded as `decoded_name`. References are relative to the model's directory, at most 3 levels
/// deep, so those leading components keep the detected decoding.
fn generate_aliases(directory: &Path, decoded_name: &str, raw_name: &[u8]) -> Vec<PathBuf> {
    let decoded_name: Vec<&str> = decoded_name.split('/').collect();
    let mut aliases = Vec::new();
    for candidate in text::decode_candidates(raw_name) {
        let components: Vec<&str> = candidate.split(['/', '\\']).collect();
        for depth in 0..components.len().min(decoded_name.len()).min(4) {
            let relative = [&decoded_name[..depth], &components[depth..]].concat().join("/");
            aliases.push(normalize_path(&directory.join(relative)));
        }
    }
    aliases
}

impl Source for Archive {
    fn open(&self, path: &Path) -> io::Result<Contents<'_>> {
        self.decompress_entry(path).map(Contents::from)
    }

    fn locate(&self, path: &Path) -> Option<PathBuf> {
        let path = normalize_path(path);
        if self.files.contains_key(&path) {
            return Some(path);
        }
        self.aliases.get(&path).cloned()
    }

    fn list(&self, directory: &Path) -> Vec<Entry> {
        list_children(&self.files, directory)
    }
}
