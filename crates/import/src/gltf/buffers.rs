//! Loads glTF buffers and resolves buffer views to bytes.

use std::{borrow::Cow, path::PathBuf, sync::OnceLock};

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use super::{json::Json, meshopt};
use crate::{
    Error, Source, diagnostics::DiagnosticKind, error::Result, limits, limits::MemoryBudget,
    report::ReportBuilder, resolver::PathResolver, text,
};

pub(super) fn is_data_uri(uri: &str) -> bool {
    uri.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("data:"))
}

/// Returns the percent-decoded file name in `uri`, or `None` for a data URI.
pub(super) fn decode_file_uri(uri: &str) -> Option<String> {
    (!is_data_uri(uri)).then(|| text::decode(&Cow::from(percent_decode_str(uri))).0.into_owned())
}

/// Decodes the payload of a `data:` URI.
pub(super) fn decode_data_uri(uri: &str) -> Result<Vec<u8>, String> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_padding_mode(DecodePaddingMode::Indifferent)
            .with_decode_allow_trailing_bits(true),
    );
    let (media_type, data) = uri.split_once(',').ok_or("it has no comma")?;
    if !media_type.ends_with(";base64") {
        return Ok(percent_decode_str(data).collect());
    }
    // Some encoders insert line breaks.
    let strip_whitespace = || percent_decode_str(data).filter(|byte| !byte.is_ascii_whitespace());
    (BASE64.decode(data).or_else(|_| BASE64.decode(strip_whitespace().collect::<Vec<_>>())))
        .map_err(|error| error.to_string())
}

fn get_meshopt_extension(json: Json) -> Json {
    json.get_extension("EXT_meshopt_compression").or(json.get_extension("KHR_meshopt_compression"))
}

/// The resolved path of each buffer that is an external file. A missing file is an error only if
/// its buffer is used.
pub(super) struct BufferFiles(Vec<Option<Result<PathBuf>>>);

impl BufferFiles {
    pub fn resolve(
        root: Json,
        resolver: &PathResolver,
        budget: &MemoryBudget,
        report: &mut ReportBuilder,
    ) -> Self {
        let resolve_buffer = |buffer: Json| {
            let name = decode_file_uri(buffer.get("uri").as_str()?)?;
            if get_meshopt_extension(buffer).get("fallback").is_true() {
                return None;
            }
            let found = resolver.resolve(
                &name,
                resolver.directory(),
                DiagnosticKind::MISSING_BUFFER,
                report,
            );
            Some(found.map_err(|kind| {
                let name = text::format_excerpt(name.as_bytes());
                let cause = format!("{buffer} is the file \"{name}\", which was not found");
                Error::new(budget.path, cause, kind.help())
            }))
        };
        Self(root.get("buffers").iter_items().map(resolve_buffer).collect())
    }
}

pub(super) struct Buffers<'a> {
    pub budget: &'a MemoryBudget<'a>,
    /// The distinct data blocks. Several buffers may reference one file.
    blocks: Vec<Result<Cow<'a, [u8]>>>,
    buffer_block_indices: Vec<usize>,
    /// For each compressed buffer view, its lazily decompressed bytes.
    decompressed_views: Vec<OnceLock<Result<Vec<u8>>>>,
}

impl<'a> Buffers<'a> {
    pub fn read(
        root: Json,
        mut binary: Option<&'a [u8]>,
        files: BufferFiles,
        source: &'a dyn Source,
        budget: &'a MemoryBudget,
    ) -> Self {
        let mut blocks = Vec::new();
        let mut file_block_indices = HashMap::default();
        let mut buffer_block_indices = Vec::new();
        let mut remaining_bytes = limits::FILE_BYTES;
        for (buffer, file) in root.get("buffers").iter_items().zip(files.0) {
            let block_index = match &file {
                Some(Ok(path)) => *file_block_indices.entry(path.clone()).or_insert(blocks.len()),
                _ => blocks.len(),
            };
            buffer_block_indices.push(block_index);
            if block_index < blocks.len() {
                continue;
            }
            let uri = buffer.get("uri");
            blocks.push(match (file, uri.as_str()) {
                (Some(path), _) => path.and_then(|path| {
                    let bytes =
                        source.open(&path).and_then(|file| file.into_bytes(remaining_bytes));
                    let bytes = bytes.map_err(|error| Error::from_io(&path, &error))?;
                    remaining_bytes -= bytes.len() as u64;
                    budget.add_file_size(bytes.len());
                    Ok(bytes)
                }),
                (None, Some(data)) => decode_data_uri(data)
                    .map(Cow::from)
                    .map_err(|reason| uri.create_error(format!("is damaged: {reason}"))),
                (None, None) => (binary.take().map(Cow::from)).ok_or_else(|| {
                    buffer.create_error("has no `uri`, and there is no binary chunk")
                }),
            });
        }
        let decompressed_views =
            root.get("bufferViews").iter_items().map(|_| OnceLock::new()).collect();
        Self { budget, blocks, buffer_block_indices, decompressed_views }
    }

    /// Returns the bytes of an entry of `bufferViews`, decompressing them if necessary.
    pub fn get_view_bytes(&self, view: Json) -> Result<&[u8]> {
        let compression = get_meshopt_extension(view);
        if !compression.exists() {
            return self.get_range_bytes(view);
        }
        let decompress =
            || meshopt::decompress(compression, self.get_range_bytes(compression)?, self.budget);
        self.decompressed_views[view.entry_index()]
            .get_or_init(decompress)
            .as_deref()
            .map_err(Error::clone)
    }

    fn get_range_bytes(&self, range: Json) -> Result<&[u8]> {
        let buffer = range.get("buffer").resolve_required_index("buffers")?;
        let bytes = self.blocks[self.buffer_block_indices[buffer.entry_index()]].as_deref();
        let bytes = bytes.map_err(Error::clone)?;
        let start = range.get("byteOffset").as_usize().unwrap_or(0);
        let end = start.saturating_add(range.get("byteLength").require_usize()?);
        bytes.get(start..end).ok_or_else(|| {
            let actual_length = bytes.len();
            match buffer
                .get("byteLength")
                .as_usize()
                .filter(|&declared_length| declared_length > actual_length)
            {
                Some(declared_length) => {
                    let name = buffer.get("uri").as_str().and_then(decode_file_uri);
                    let name = name.unwrap_or_else(|| buffer.to_string());
                    let details =
                        format!("{name} has {actual_length} of its {declared_length} bytes");
                    Error::truncated(self.budget.path, details)
                }
                None => range
                    .create_error(format!("ends at byte {end}, but {buffer} has {actual_length}")),
            }
        })
    }
}
