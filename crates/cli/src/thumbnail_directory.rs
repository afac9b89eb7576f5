//! A directory of thumbnails, in which a model replaces only its own earlier thumbnail.
//!
//! A hidden index has one line for each thumbnail written: the hash of its bytes, and the two hashes
//! of a [`ModelIdentity`]. It holds no path.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use inei::{Error, Format, Picture};
use xxhash_rust::xxh3::xxh3_128;

const INDEX_FILE_NAME: &str = ".inei-thumbnails";

/// An edited model keeps its `path_hash`, and a moved one its `content_hash`.
#[derive(PartialEq)]
pub struct ModelIdentity {
    /// The hash of the model's path relative to the thumbnail directory.
    path_hash: String,
    /// The hash of all the model's files, because color variants often share one OBJ.
    content_hash: String,
}

pub struct ThumbnailDirectory {
    pub path: PathBuf,
    canonical_path: PathBuf,
    /// The models that produced each thumbnail hash. Earlier releases recorded none.
    owners: HashMap<String, Vec<ModelIdentity>>,
}

impl ThumbnailDirectory {
    /// Creates the directory if necessary, and reads its index.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let canonical_path = fs::create_dir_all(path)
            .and_then(|()| path.canonicalize())
            .map_err(|source| Error::Write { path: path.into(), source })?;
        let index_path = path.join(INDEX_FILE_NAME);
        if fs::symlink_metadata(&index_path).is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Error::output_conflict(
                index_path,
                "is the thumbnail index, but not a regular file. Remove it, or choose another -o.",
            ));
        }
        let mut owners = HashMap::<_, Vec<_>>::new();
        for line in fs::read_to_string(index_path).unwrap_or_default().lines() {
            let mut fields = line.split(' ').map(String::from);
            let entry = owners.entry(fields.next().unwrap_or_default()).or_default();
            if let (Some(path_hash), Some(content_hash)) = (fields.next(), fields.next()) {
                entry.push(ModelIdentity { path_hash, content_hash });
            }
        }
        Ok(Self { path: path.into(), canonical_path, owners })
    }

    /// Identifies the model at `model_path`, which was loaded from `files`.
    pub fn identify_model<'a>(
        &self,
        model_path: &Path,
        files: impl Iterator<Item = &'a PathBuf>,
    ) -> ModelIdentity {
        let model_path = model_path.canonicalize().unwrap_or_else(|_| model_path.into());
        let relative_path =
            pathdiff::diff_paths(&model_path, &self.canonical_path).unwrap_or(model_path);
        let mut file_hashes: Vec<_> = files.filter_map(|f| inei_dataset::hash_of(f)).collect();
        file_hashes.sort();
        ModelIdentity {
            path_hash: compute_hash(relative_path.as_os_str().as_encoded_bytes()),
            content_hash: compute_hash(file_hashes.concat().as_bytes()),
        }
    }

    /// Writes `picture` to `path`, unless that would replace anything but a thumbnail of `model`.
    pub fn write_thumbnail(
        &self,
        path: &Path,
        picture: &Picture,
        model: &ModelIdentity,
    ) -> Result<(), Error> {
        let bytes = picture.encode(Format::of_path(path)?)?;
        if let Ok(metadata) = fs::symlink_metadata(path) {
            let existing = metadata.is_file().then(|| fs::read(path).ok()).flatten();
            if existing.as_ref() != Some(&bytes) {
                self.check_ownership(path, existing.as_deref(), model)?;
            }
        }
        // The index is updated first, so that no thumbnail exists without its line.
        fs::create_dir_all(path.parent().unwrap_or(&self.path))
            .and_then(|()| self.append_to_index(&compute_hash(&bytes), model))
            .map_err(|source| Error::Write { path: path.into(), source })?;
        inei::write_atomically(path, |file| file.write_all(&bytes))
    }

    fn check_ownership(
        &self,
        path: &Path,
        existing: Option<&[u8]>,
        model: &ModelIdentity,
    ) -> Result<(), Error> {
        let is_same_model = |owner: &ModelIdentity| {
            owner.path_hash == model.path_hash || owner.content_hash == model.content_hash
        };
        let reason = match existing.and_then(|bytes| self.owners.get(&compute_hash(bytes))) {
            Some(owners) if owners.is_empty() || owners.iter().any(is_same_model) => return Ok(()),
            Some(_) => "is the thumbnail of another model with the same name",
            None => "is not one of inei's thumbnails",
        };
        Err(Error::output_conflict(
            path,
            format!("{reason}, and would be overwritten. Move or delete it, or choose another -o."),
        ))
    }

    fn append_to_index(&self, thumbnail_hash: &str, model: &ModelIdentity) -> io::Result<()> {
        if self.owners.get(thumbnail_hash).is_some_and(|owners| owners.contains(model)) {
            return Ok(());
        }
        // One write in append mode, so that the lines of concurrent workers do not interleave.
        let line = format!("{thumbnail_hash} {} {}\n", model.path_hash, model.content_hash);
        let mut index =
            File::options().create(true).append(true).open(self.path.join(INDEX_FILE_NAME))?;
        index.write_all(line.as_bytes())
    }
}

fn compute_hash(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}
