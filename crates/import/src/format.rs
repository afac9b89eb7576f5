//! File format detection.

use std::path::Path;

use crate::{Error, error::Result, source::get_lowercase_extension};

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Obj,
    Stl,
    Ply,
    Gltf,
    Mmd,
    Zip,
    Unsupported(&'static UnsupportedFormat),
}

/// A recognized file format that inei does not load.
pub(crate) struct UnsupportedFormat {
    extensions: &'static [&'static str],
    signatures: &'static [&'static [u8]],
    description: &'static str,
    help: &'static str,
    pub is_model: bool,
}

const fn define_model_format(
    extensions: &'static [&'static str],
    signatures: &'static [&'static [u8]],
    description: &'static str,
    help: &'static str,
) -> UnsupportedFormat {
    UnsupportedFormat { extensions, signatures, description, help, is_model: true }
}

const fn define_other_format(
    extensions: &'static [&'static str],
    signatures: &'static [&'static [u8]],
    description: &'static str,
    help: &'static str,
) -> UnsupportedFormat {
    UnsupportedFormat { extensions, signatures, description, help, is_model: false }
}

const HELP_EXPORT: &str =
    "Export it as glTF or OBJ from the program that made it, or from Blender.";
const HELP_EXPORT_MESH: &str = "Export it as STL or OBJ from the CAD program, or from FreeCAD.";

#[rustfmt::skip]
static UNSUPPORTED_FORMATS: &[UnsupportedFormat] = &[
    define_model_format(&["fbx"], &[b"Kaydara FBX", b"; FBX"], "FBX, which inei does not read", HELP_EXPORT),
    define_model_format(&["blend"], &[b"BLENDER-v", b"BLENDER_v"], "a Blender file, which inei does not read", "In Blender, choose File > Export > glTF 2.0."),
    define_model_format(&["dae"], &[], "COLLADA, which inei does not read", HELP_EXPORT),
    define_model_format(&["3ds", "max"], &[], "a 3ds Max file, which inei does not read", HELP_EXPORT),
    define_model_format(&["usd", "usda", "usdc", "usdz"], &[b"PXR-USDC", b"#usda"], "USD, which inei does not read", HELP_EXPORT),
    define_model_format(&["3mf", "amf"], &[], "a 3D printing project (3MF or AMF), which inei does not read", "Export it as STL from the slicer."),
    define_model_format(&["step", "stp", "iges", "igs"], &[b"ISO-10303"], "a CAD solid (STEP or IGES), which inei does not read", HELP_EXPORT_MESH),
    define_model_format(&["sldprt", "f3d", "3dm", "dwg", "dxf", "skp", "scad", "fcstd"], &[], "a CAD program's own file, which inei does not read", HELP_EXPORT_MESH),
    define_model_format(&["ma", "mb", "c4d", "ztl", "lwo", "abc", "off", "x3d", "wrl", "drc", "vtk"], &[], "a model format that inei does not read", HELP_EXPORT),
    define_model_format(&["las", "laz", "e57", "pcd"], &[b"LASF"], "a scanner's point cloud, which inei does not read", "Export it as PLY, for instance from CloudCompare."),
    define_other_format(&["rar", "7z", "gz", "tgz", "tar", "xz"], &[b"Rar!\x1a", b"7z\xbc\xaf", b"\x1f\x8b\x08"], "an archive other than zip", "Unpack it, and open the model inside."),
    define_other_format(&["mtl"], &[], "a material library, not a model", "Open the OBJ file that names it."),
    define_other_format(&["vmd", "vpd"], &[b"Vocaloid "], "an MMD motion or pose, not a model", "Open the PMX or PMD file that it is for."),
    define_other_format(&["hdr", "exr"], &[b"#?RADIANCE", b"v/1\x01"], "an environment, not a model", "Open a model, and give this file with the `environment` option."),
    define_other_format(&["png", "jpg", "jpeg", "bmp", "tga", "gif", "webp"], &[b"\x89PNG", b"\xff\xd8\xff"], "an image, not a model", "Open the model that uses it."),
    define_other_format(&["html"], &[b"<!doctype html", b"<html"], "a web page, not a model", "Download the raw file, not the page about it."),
    define_other_format(&[], &[b"version https://git-lfs"], "a Git LFS pointer, not the model", "Fetch the model with `git lfs pull`."),
];

impl UnsupportedFormat {
    pub fn to_error(&self, path: &Path) -> Error {
        Error::new(path, format!("this is {}", self.description), self.help)
    }
}

/// The error that loading `path` gives, if its extension is that of an unsupported model format.
pub fn get_unsupported_model_error(path: &Path) -> Option<Error> {
    match Format::from_extension(path)? {
        Format::Unsupported(unsupported) if unsupported.is_model => {
            Some(unsupported.to_error(path))
        }
        _ => None,
    }
}

impl Format {
    /// The number of leading bytes that [`detect`](Self::detect) needs.
    pub const HEADER_BYTES: u64 = 84;

    pub fn from_extension(path: &Path) -> Option<Self> {
        match get_lowercase_extension(path).as_str() {
            "obj" => Some(Self::Obj),
            "stl" => Some(Self::Stl),
            "ply" => Some(Self::Ply),
            "gltf" | "glb" | "vrm" => Some(Self::Gltf),
            "pmx" | "pmd" => Some(Self::Mmd),
            "zip" => Some(Self::Zip),
            other => UNSUPPORTED_FORMATS
                .iter()
                .find(|f| f.extensions.contains(&other))
                .map(Self::Unsupported),
        }
    }

    pub fn is_model(self) -> bool {
        !matches!(self, Self::Zip | Self::Unsupported(_))
    }

    /// Detects the format of a file of `length` bytes that starts with `header_bytes`. A signature
    /// takes precedence over the extension, because downloaded files are often renamed.
    pub fn detect(path: &Path, header_bytes: &[u8], length: u64) -> Result<Self> {
        let has_signature = |signature: &[u8]| {
            let start = header_bytes.trim_ascii_start().get(..signature.len());
            start.is_some_and(|start| start.eq_ignore_ascii_case(signature))
        };
        // A binary STL header may contain arbitrary text, such as "Blender".
        if crate::stl::has_exact_binary_length(header_bytes, length) {
            return Ok(Self::Stl);
        }
        let signature_match =
            UNSUPPORTED_FORMATS.iter().find(|f| f.signatures.iter().any(|s| has_signature(s)));
        match (Self::from_extension(path), signature_match) {
            (_, Some(unsupported)) => Ok(Self::Unsupported(unsupported)),
            _ if has_signature(b"ply\n") || has_signature(b"ply\r") => Ok(Self::Ply),
            _ if header_bytes.starts_with(b"glTF") => Ok(Self::Gltf),
            _ if header_bytes.starts_with(b"PMX ") || header_bytes.starts_with(b"Pmd\0") => {
                Ok(Self::Mmd)
            }
            (Some(unsupported @ Self::Unsupported(_)), _) => Ok(unsupported),
            _ if has_signature(b"PK\x03\x04") => Ok(Self::Zip),
            _ if has_signature(b"solid") => Ok(Self::Stl),
            (Some(format), _) => Ok(format),
            (None, _) if has_signature(b"{") => Ok(Self::Gltf),
            (None, _) => Err(Error::new(
                path,
                "neither its name nor its contents show a format that inei reads",
                "Give a file that ends in .glb, .gltf, .vrm, .pmx, .pmd, .obj, .stl, .ply or .zip, or a scene file in .toml.",
            )),
        }
    }
}
