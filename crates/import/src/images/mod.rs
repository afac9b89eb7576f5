//! Texture image loading. Each file is decoded once, and each derived image is computed once.

mod decode;
mod derive;
mod header;
mod pack;
mod preflight;
// Not built for WebAssembly, where the larger download outweighs the faster decoding.
#[cfg(not(target_family = "wasm"))]
mod unfilter;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, atomic::AtomicU64},
};

use foldhash::HashMap;
use inei_scene::Image;
use rayon::prelude::*;

pub(crate) use self::pack::ChannelSource;
use crate::{
    Error, Source, diagnostics::DiagnosticKind, error::Result, lock, report::ReportBuilder,
};

/// The extensions of the supported image formats.
pub(crate) const EXTENSIONS: [&str; 12] =
    ["png", "jpg", "jpeg", "bmp", "tga", "gif", "webp", "dds", "tif", "tiff", "exr", "hdr"];

const HELP_SCALE_DOWN: &str = "Scale the image down.";

/// How an image is used, which determines its conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ImageUsage {
    /// No conversion.
    Unmodified,
    /// MMD semantics: the fourth byte of a 32-bit BMP is alpha.
    Mmd,
    /// As non-color data: floating-point samples are not encoded as sRGB.
    Linear,
    /// An opacity mask, stored in alpha.
    Mask(Option<ImageChannel>),
    /// A tangent-space normal map, generated from heights unless the image already is one.
    Bump(Option<ImageChannel>),
    /// As a roughness map: green is 1 minus the alpha.
    Glossiness,
    /// White, with the image's alpha.
    AlphaOnly,
}

/// The channel that supplies a scalar value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ImageChannel {
    Red,
    Green,
    Blue,
    Alpha,
    Luma,
}

#[derive(Clone, Debug)]
pub(crate) enum ImageLoadError {
    /// Non-fatal: the scene can be rendered without the image.
    Unreadable(String),
    /// Fatal: the image exceeds a limit.
    TooLarge(String),
}

#[derive(Clone, Debug)]
pub(crate) struct DecodedImage {
    image: Arc<Image>,
    /// Whether an all-zero alpha channel was replaced with opaque alpha.
    had_zero_alpha: bool,
    /// Whether `image` is the sRGB encoding of linear floating-point samples.
    is_float: bool,
}

pub(crate) type ImageResult = Result<DecodedImage, ImageLoadError>;

/// Decoded images, keyed by path and usage.
#[derive(Debug, Default)]
pub(crate) struct ImageCache {
    entries: Mutex<HashMap<(PathBuf, ImageUsage), CacheEntry>>,
    checked: Mutex<preflight::CheckedImages>,
    decoded_bytes: AtomicU64,
}

type CacheEntry = Arc<OnceLock<ImageResult>>;

impl ImageCache {
    /// Decodes `requests` in parallel, unless their headers put the total over the limit. Each path
    /// is one that [`Source::locate`] gave.
    pub fn load_all(
        &self,
        source: &dyn Source,
        requests: &[(PathBuf, ImageUsage)],
    ) -> Result<Vec<ImageResult>> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let source = preflight::check_total_size(source, requests, &self.checked)?;
        let requests = requests.par_iter().with_max_len(1);
        Ok(requests.map(|(path, usage)| self.get_or_load(&source, path, *usage)).collect())
    }

    /// The image at `path`.
    ///
    /// A second caller waits for the first. Decoding must not use rayon: a stolen job that
    /// requests the same image would deadlock.
    fn get_or_load(&self, source: &dyn Source, path: &Path, usage: ImageUsage) -> ImageResult {
        let entry = lock(&self.entries).entry((path.to_owned(), usage)).or_default().clone();
        let load = || {
            if let ImageUsage::Unmodified | ImageUsage::Mmd = usage {
                return decode::read_image(
                    source,
                    path,
                    usage == ImageUsage::Mmd,
                    &self.decoded_bytes,
                );
            }
            let base_role = if usage == ImageUsage::Linear {
                ImageUsage::Unmodified
            } else {
                ImageUsage::Linear
            };
            let base = self.get_or_load(source, path, base_role)?;
            let derived = match usage {
                ImageUsage::Linear if base.is_float => {
                    derive::linearize(&base.image, &self.decoded_bytes)
                }
                _ => derive::derive_for_usage(&base.image, usage, &self.decoded_bytes),
            }?;
            Ok(DecodedImage {
                image: derived.map_or(base.image, Arc::new),
                is_float: false,
                ..base
            })
        };
        entry.get_or_init(load).clone()
    }
}

impl ReportBuilder {
    /// Records the `result` of loading `path`. Returns the image, `None` if it is unreadable, or an
    /// error if it exceeds a limit.
    pub fn record_image_result(
        &mut self,
        path: &Path,
        result: ImageResult,
    ) -> Result<Option<Arc<Image>>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match result {
            Ok(DecodedImage { image, had_zero_alpha, .. }) => {
                if self.texture_paths.insert(path.to_owned()) && had_zero_alpha {
                    self.diagnostics.add_occurrence(DiagnosticKind::INVISIBLE, &*name);
                }
                Ok(Some(image))
            }
            Err(ImageLoadError::Unreadable(cause)) => {
                self.diagnostics
                    .add_occurrence(DiagnosticKind::UNREADABLE_FILE, format!("{name} ({cause})"));
                Ok(None)
            }
            Err(ImageLoadError::TooLarge(cause)) => Err(Error::new(path, cause, HELP_SCALE_DOWN)),
        }
    }
}
