//! Parses the glTF or GLB container, and checks its version and required extensions.

use std::path::Path;

use serde_json::Value;

use super::{
    json::{Document, Json},
    non_finite,
};
use crate::{
    Error,
    error::{HELP_COPY_AGAIN, HELP_EXPORT_AGAIN, Result},
    limits, text,
};

/// The extensions accepted in `extensionsRequired`.
const SUPPORTED_EXTENSIONS: [&str; 17] = [
    "CESIUM_RTC",
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_transform",
    "MSFT_texture_dds",
];

/// Returns the JSON document of a `.gltf` or GLB file, and the GLB binary chunk if present.
pub(super) fn parse_container<'a>(
    path: &'a Path,
    file: &'a [u8],
) -> Result<(Document<'a>, Option<&'a [u8]>)> {
    let (json, binary) =
        if file.starts_with(b"glTF") { split_glb_chunks(path, file)? } else { (file, None) };
    let document =
        Document { path, value: parse_json(path, json)?, diagnostics: Default::default() };
    check_support(path, document.root())?;
    Ok((document, binary))
}

fn split_glb_chunks<'a>(path: &Path, file: &'a [u8]) -> Result<(&'a [u8], Option<&'a [u8]>)> {
    let read_u32 =
        |offset: usize| Some(u32::from_le_bytes(*file.get(offset..)?.first_chunk()?) as usize);
    let create_truncation_error =
        || Error::truncated(path, format!("it ends after {} bytes", file.len()));
    let version = read_u32(4).ok_or_else(create_truncation_error)?;
    if version != 2 {
        return Err(create_version_error(path, &version.to_string()));
    }
    // Some exporters write an incorrect total length, so rely on the chunk lengths only.
    let read_chunk = |offset: usize, name: &str| {
        let length = read_u32(offset).ok_or_else(create_truncation_error)?;
        let rest = file.get(offset + 8..).ok_or_else(create_truncation_error)?;
        rest.get(..length).ok_or_else(|| {
            let details = format!("its {name} chunk has {} of its {length} bytes", rest.len());
            Error::truncated(path, details)
        })
    };
    let json = read_chunk(12, "JSON")?;
    if &file[16..20] != b"JSON" {
        return Err(Error::new(path, "its first chunk, at byte 12, is not JSON", HELP_COPY_AGAIN));
    }
    let end = 20 + json.len();
    let is_binary = |&offset: &usize| file.get(offset + 4..offset + 8) == Some(b"BIN\0");
    match [end, end.next_multiple_of(4)].into_iter().find(is_binary) {
        Some(offset) => Ok((json, Some(read_chunk(offset, "binary")?))),
        None if read_u32(8) > Some(file.len()) => Err(create_truncation_error()),
        None => Ok((json, None)),
    }
}

fn parse_json(path: &Path, json: &[u8]) -> Result<Value> {
    // A parsed value takes many times the memory of its text, so limit the count before parsing.
    if memchr::memchr3_iter(b',', b'[', b'{', json).nth(limits::JSON_VALUES).is_some() {
        let cause = format!("its JSON has more values than the limit of {}", limits::JSON_VALUES);
        return Err(Error::too_large(path, cause));
    }
    let text = text::decode(json).0;
    let text = text.trim_end_matches(['\0', '\x1a']);
    let parsed = serde_json::from_str(text).or_else(|error| {
        non_finite::replace_with_null(text).map_or(Err(error), |text| serde_json::from_str(&text))
    });
    parsed.map_err(|error| {
        if error.is_eof() {
            return Error::truncated(path, "its JSON stops midway");
        }
        Error::new(path, format!("its JSON is wrong: {error}"), HELP_EXPORT_AGAIN)
    })
}

fn check_support(path: &Path, root: Json) -> Result<()> {
    let version = root.get("asset").get("version");
    if !version.exists() && !root.get("meshes").exists() {
        let cause = "this is JSON, but not glTF: it has neither `asset` nor `meshes`";
        return Err(Error::new(path, cause, "Open the model's .gltf or .glb file."));
    }
    if let Some(version) = version.as_str().filter(|version| !version.starts_with('2')) {
        return Err(create_version_error(path, &text::format_excerpt(version.as_bytes())));
    }
    let required = root.get("extensionsRequired").iter_items().filter_map(Json::as_str);
    let unsupported: Vec<_> =
        required.filter(|name| !SUPPORTED_EXTENSIONS.contains(name)).take(8).collect();
    if unsupported.is_empty() {
        return Ok(());
    }
    let names = text::format_excerpt(unsupported.join(" and ").as_bytes());
    let cause = format!("it requires {names}, which inei does not have");
    Err(Error::new(path, cause, "Export it again without that, and with PNG or JPEG textures."))
}

fn create_version_error(path: &Path, version: &str) -> Error {
    let cause = format!("this is glTF {version}, and inei reads glTF 2");
    Error::new(path, cause, "Export it again, or convert it with gltf-pipeline.")
}
