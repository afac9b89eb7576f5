//! Equirectangular environment map loading: Radiance HDR and OpenEXR.

use std::{path::Path, sync::Arc};

use image::{ImageDecoder, codecs::hdr::HdrDecoder};
use inei_scene::{Environment, Panorama};

use crate::{
    Cache, Error, Source, codecs,
    error::{HELP_COPY_AGAIN, Result},
    limits, lock,
    report::ReportBuilder,
    source::normalize_path,
};

/// The name of the built-in environment.
pub const STUDIO: &str = "studio";

/// Help text for an environment map that does not exist.
pub(crate) const HELP_NOT_FOUND: &str =
    "Name an .hdr or .exr file, or \"studio\" for the built-in environment.";

/// Loads the environment `name`: [`STUDIO`], or the path of an environment map.
pub(crate) fn load(
    source: &dyn Source,
    name: &Path,
    cache: &Cache,
    report: &mut ReportBuilder,
) -> Result<Environment> {
    if name == Path::new(STUDIO) {
        return Ok(Environment::default());
    }
    load_if_exists(source, name, cache, report)?
        .ok_or_else(|| Error::new(&normalize_path(name), "no such file", HELP_NOT_FOUND))
}

/// Loads the environment map at `path`. Returns `None` if there is no such file.
pub(crate) fn load_if_exists(
    source: &dyn Source,
    path: &Path,
    cache: &Cache,
    report: &mut ReportBuilder,
) -> Result<Option<Environment>> {
    let Some(file) = source.locate(path) else { return Ok(None) };
    report.files.insert(file.clone());
    let cached = lock(&cache.panoramas).get(&file).cloned();
    let panorama = cached.map_or_else(|| read_environment_map(source, path).map(Arc::new), Ok)?;
    lock(&cache.panoramas).insert(file, panorama.clone());
    Ok(Some(Environment { panorama: Some(panorama), ..Environment::default() }))
}

fn read_environment_map(source: &dyn Source, path: &Path) -> Result<Panorama> {
    let file = source.open(path).and_then(|file| file.into_bytes(limits::FILE_BYTES));
    let file = file.map_err(|error| Error::from_io(path, &error))?;
    let decoded = match file[..] {
        [b'#', b'?', ..] => decode_radiance_hdr(&file),
        [0x76, 0x2f, 0x31, 0x01, ..] => codecs::decode_exr(&file, limits::PANORAMA_PIXELS)
            .map(|mut words| (words.pop().unwrap_or(0), words)),
        _ => {
            let cause = "this is neither a Radiance HDR nor an OpenEXR image";
            return Err(Error::new(path, cause, "Give an equirectangular .hdr or .exr file."));
        }
    };
    let (width, mut words) = decoded.map_err(|reason| {
        let help = if reason.contains("the limit") { "Scale it down." } else { HELP_COPY_AGAIN };
        Error::new(path, format!("cannot read it: {}", reason.trim()), help)
    })?;
    if words.is_empty() {
        return Err(Error::new(path, "it has no pixels", HELP_COPY_AGAIN));
    }
    words.shrink_to_fit();
    let pixels = bytemuck::allocation::try_cast_vec(words);
    let pixels = pixels.unwrap_or_else(|(_, words)| bytemuck::cast_slice(&words).to_vec());
    Ok(Panorama::new(width as usize, pixels))
}

/// Decodes a Radiance HDR file. Returns its width and its RGB pixels as `f32` bits.
fn decode_radiance_hdr(file: &[u8]) -> Result<(u32, Vec<u32>), String> {
    // Some programs write their own name in the signature instead of "RADIANCE".
    let rest = &file[memchr::memchr(b'\n', file).unwrap_or(0)..];
    let reader = std::io::Read::chain(&b"#?RADIANCE"[..], rest);
    let decoder = HdrDecoder::new(reader).map_err(|error| error.to_string())?;
    let ((width, height), max_pixel_count) = (decoder.dimensions(), limits::PANORAMA_PIXELS);
    let pixel_count =
        width.checked_mul(height).filter(|&pixel_count| pixel_count <= max_pixel_count);
    let pixel_count = pixel_count
        .ok_or(format!("it has {width} × {height} pixels, and the limit is {max_pixel_count}"))?;
    let mut words = vec![0; 3 * pixel_count as usize];
    decoder.read_image(bytemuck::cast_slice_mut(&mut words)).map_err(|error| error.to_string())?;
    Ok((width, words))
}
