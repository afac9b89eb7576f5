//! Exposes a glTF file's embedded images as virtual files under its path.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{
    buffers::{Buffers, decode_data_uri},
    json::Json,
};
use crate::{Contents, Source};

/// A source that overlays the embedded images on `fallback`.
pub(super) struct EmbeddedImageSource<'a> {
    pub fallback: &'a dyn Source,
    pub root: Json<'a>,
    pub buffers: &'a Buffers<'a>,
}

impl EmbeddedImageSource<'_> {
    pub fn get_image_path(image: Json) -> PathBuf {
        image.path().join(image.to_string())
    }

    fn find_image(&self, path: &Path) -> Option<Json<'_>> {
        let name = path.strip_prefix(self.root.path()).ok()?.to_str()?;
        let image_index = name.strip_prefix("images[")?.strip_suffix(']')?.parse().ok()?;
        Some(self.root.get("images").get_item(image_index))
    }
}

impl Source for EmbeddedImageSource<'_> {
    fn open(&self, path: &Path) -> io::Result<Contents<'_>> {
        let Some(image) = self.find_image(path) else { return self.fallback.open(path) };
        if let Some(uri) = image.get("uri").as_str() {
            return decode_data_uri(uri).map(Contents::from).map_err(io::Error::other);
        }
        let view = image.get("bufferView").resolve_required_index("bufferViews");
        let bytes = view.and_then(|view| self.buffers.get_view_bytes(view));
        bytes.map(Contents::from).map_err(|error| io::Error::other(error.cause()))
    }

    fn locate(&self, path: &Path) -> Option<PathBuf> {
        self.find_image(path).map(|_| path.to_owned()).or_else(|| self.fallback.locate(path))
    }
}
