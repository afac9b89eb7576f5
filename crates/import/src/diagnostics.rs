//! Non-fatal load diagnostics: repairs and warnings.

use std::fmt;

use serde::Serialize;

use crate::{
    error::HELP_EXPORT_AGAIN,
    text::{format_excerpt, printable},
};

/// All occurrences of one kind of repair or warning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// A stable, machine-readable identifier, such as `missing-texture`.
    pub kind: &'static str,
    /// The number of affected files, materials, faces or values.
    pub count: usize,
    /// A human-readable description.
    pub message: &'static str,
    /// The first few occurrences, with control characters escaped.
    pub examples: Vec<String>,
    /// The suggested fix; `None` for a repair.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cure: Option<&'static str>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.count)?;
        if !self.examples.is_empty() {
            write!(f, ": {}", self.examples.join(", "))?;
        }
        self.cure.map_or(Ok(()), |help| write!(f, ". {help}"))
    }
}

/// A diagnostic category. A repair restores the intended result; a warning means that data was
/// ignored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DiagnosticKind {
    name: &'static str,
    message: &'static str,
    help: Option<&'static str>,
}

const fn define_repair(name: &'static str, message: &'static str) -> DiagnosticKind {
    DiagnosticKind { name, message, help: None }
}

const fn define_warning(
    name: &'static str,
    message: &'static str,
    help: &'static str,
) -> DiagnosticKind {
    DiagnosticKind { name, message, help: Some(help) }
}

impl DiagnosticKind {
    pub const RESOLVED_BY_SEARCH: Self =
        define_repair("found-elsewhere", "files found under another path or name");
    pub const DECIMAL_COMMA: Self = define_repair("decimal-comma", "decimal commas read as points");
    pub const INVALID_NORMAL: Self =
        define_repair("broken-normal", "zero or undefined normals recomputed from the faces");
    pub const REVERSED_FACE: Self =
        define_repair("reversed-face", "triangle winding reversed to match the normals");
    pub const BYTE_COLORS: Self = define_repair("byte-colors", "colours above 1 read as 0 to 255");
    pub const INVISIBLE: Self =
        define_repair("invisible", "opacity that is zero throughout read as opaque");
    pub const SIMILAR_MATERIAL: Self =
        define_repair("similar-material", "materials found under another spelling");
    pub const IMPLIED_MATERIAL: Self = define_repair(
        "implied-material",
        "a library's only material applied to a model without usemtl",
    );
    pub const IMPLIED_INDICES: Self = define_repair(
        "implied-indices",
        "UVs or normals that no face indexes matched to vertices in order",
    );
    pub const WRONG_COUNT: Self =
        define_repair("wrong-count", "a header's count replaced by what the file holds");
    pub const INVALID_BONE_PARENT: Self = define_repair(
        "loose-bone",
        "bones made roots because their parent is missing or is their own descendant",
    );

    pub const MISSING_TEXTURE: Self = define_warning(
        "missing-texture",
        "images not found",
        "Copy them to the paths given. If a name looks garbled, save the file that references it as UTF-8.",
    );
    pub const MISSING_LIBRARY: Self = define_warning(
        "missing-library",
        "material libraries not found",
        "Put them in the model's directory.",
    );
    pub const MISSING_BUFFER: Self = define_warning(
        "missing-buffer",
        "buffers not found",
        "Keep the .bin file beside the .gltf file, or export the model as one .glb file.",
    );
    pub const OUTSIDE_ROOT: Self = define_warning(
        "outside-root",
        "files not read because they are named outside the model's directories",
        "Put them in the model's directory, or allow their directory with the `root` option.",
    );
    pub const AMBIGUOUS_FILE: Self = define_warning(
        "ambiguous-file",
        "files not read because several have that name",
        "Put the correct file in the model's directory.",
    );
    pub const UNREADABLE_FILE: Self = define_warning(
        "unreadable-file",
        "files that could not be read",
        "Replace them; images may be PNG, JPEG, BMP, TGA, GIF, WebP or DDS.",
    );
    pub const MISSING_MATERIAL: Self = define_warning(
        "missing-material",
        "materials that no library defines are drawn white",
        "Export the model again with its materials.",
    );
    pub const INVALID_MATERIAL_LINE: Self =
        define_warning("bad-material-line", "material lines not understood", "Correct them.");
    pub const UNUSED_OPTION: Self = define_warning(
        "unused-option",
        "texture options that are not applied",
        "Bake them into the image.",
    );
    pub const NO_UVS: Self = define_warning(
        "no-uvs",
        "textures left out because the model has no texture coordinates",
        "Export it again with UVs.",
    );
    pub const INVALID_UV: Self =
        define_warning("broken-uv", "undefined texture coordinates read as 0", HELP_EXPORT_AGAIN);
    pub const INVALID_POSITION: Self = define_warning(
        "broken-position",
        "faces, lines or points left out because a position is not a finite number",
        HELP_EXPORT_AGAIN,
    );
    pub const TOO_FEW_VERTICES: Self = define_warning(
        "short-face",
        "faces or lines with too few vertices left out",
        HELP_EXPORT_AGAIN,
    );
    pub const UNKNOWN_STATEMENT: Self = define_warning(
        "unknown-statement",
        "lines not understood",
        "Correct them, or start them with #.",
    );
    pub const FREE_FORM: Self = define_warning(
        "free-form",
        "free-form curves and surfaces left out",
        "Export them as polygons.",
    );
    pub const ONLY_VERTICES: Self = define_warning(
        "only-vertices",
        "vertices drawn as points because there are no faces",
        "If this is not a point cloud, the file is cut off.",
    );
    pub const EXTRA_DATA: Self = define_warning(
        "extra-data",
        "bytes beyond what the header describes left out",
        HELP_EXPORT_AGAIN,
    );
    pub const INVALID_VALUE: Self = define_warning(
        "bad-value",
        "values of the wrong type or out of range left out",
        HELP_EXPORT_AGAIN,
    );
    pub const INVALID_TRACK: Self = define_warning(
        "broken-track",
        "animation channels left out because their keyframes are out of order or too few",
        HELP_EXPORT_AGAIN,
    );
    pub const FACE_WITHOUT_MATERIAL: Self = define_warning(
        "unpainted-face",
        "faces that no material covers left out",
        HELP_EXPORT_AGAIN,
    );

    pub fn help(self) -> &'static str {
        self.help.unwrap_or_default()
    }
}

/// Collected diagnostics, with one entry per kind.
#[derive(Clone, Debug, Default)]
pub(crate) struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    const MAX_EXAMPLE_COUNT: usize = 5;

    /// Records `count` occurrences of `kind`. Does nothing if `count` is 0.
    pub fn add_count(&mut self, kind: DiagnosticKind, count: usize) {
        if count > 0 {
            self.get_or_insert(kind).count += count;
        }
    }

    /// Records one occurrence of `kind`, described by `example`.
    pub fn add_occurrence(&mut self, kind: DiagnosticKind, example: impl AsRef<[u8]>) {
        let diagnostic = self.get_or_insert(kind);
        diagnostic.count += 1;
        if diagnostic.examples.len() < Self::MAX_EXAMPLE_COUNT {
            diagnostic.add_example(&printable(&format_excerpt(example.as_ref())));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for incoming in &other.0 {
            let diagnostic = self.get_or_insert(DiagnosticKind {
                name: incoming.kind,
                message: incoming.message,
                help: incoming.cure,
            });
            diagnostic.count += incoming.count;
            incoming.examples.iter().for_each(|example| diagnostic.add_example(example));
        }
    }

    pub fn contains(&self, kind: DiagnosticKind) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.kind == kind.name)
    }

    /// Returns `(repairs, warnings)`, each sorted by `kind`.
    pub fn into_repairs_and_warnings(mut self) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
        self.0.sort_by_key(|diagnostic| diagnostic.kind);
        self.0.into_iter().partition(|diagnostic| diagnostic.cure.is_none())
    }

    fn get_or_insert(
        &mut self,
        DiagnosticKind { name, message, help }: DiagnosticKind,
    ) -> &mut Diagnostic {
        let index =
            self.0.iter().position(|diagnostic| diagnostic.kind == name).unwrap_or_else(|| {
                self.0.push(Diagnostic {
                    kind: name,
                    count: 0,
                    message,
                    examples: Vec::new(),
                    cure: help,
                });
                self.0.len() - 1
            });
        &mut self.0[index]
    }
}

impl Diagnostic {
    fn add_example(&mut self, example: &str) {
        if self.examples.len() < Diagnostics::MAX_EXAMPLE_COUNT
            && !self.examples.iter().any(|e| e == example)
        {
            self.examples.push(example.to_owned());
        }
    }
}
