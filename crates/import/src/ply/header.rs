//! A PLY header, checked against the bytes that follow it.
//!
//! PLY libraries reject headers that real programs write: 64-bit integers, and property names that
//! hold punctuation or differ only in letter case.

use std::path::Path;

use super::values::ScalarType;
use crate::{
    Error,
    error::{HELP_CORRECT_LINE, Result},
    geometry::check_element_count,
    limits,
    scanner::Scanner,
    text,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Ascii,
    BinaryLittleEndian,
    BinaryBigEndian,
}

pub(super) struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    /// The image names from `comment TextureFile` lines.
    pub textures: Vec<String>,
    pub body_offset: usize,
}

pub(super) struct Element {
    /// The name in lowercase.
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

pub(super) struct Property {
    /// The name as written in the file.
    pub name: String,
    /// The type of the length, if the property is a list.
    pub length_type: Option<ScalarType>,
    pub value_type: ScalarType,
}

pub(super) fn read(path: &Path, bytes: &[u8]) -> Result<Header> {
    let mut scanner = Scanner::new(bytes);
    if scanner.seek_token() && !scanner.read_token().eq_ignore_ascii_case(b"ply") {
        let cause = "it does not start with \"ply\", so it is no PLY file";
        return Err(Error::new(path, cause, "Check its format, or export it again."));
    }
    let (mut encoding, mut elements, mut textures) = (None, Vec::<Element>::new(), Vec::new());
    let mut has_vertices = false;
    loop {
        scanner.skip_line();
        let has_line = scanner.seek_token();
        let line_offset = scanner.offset;
        limits::check_byte_limit("its header", line_offset as u64, limits::PLY_HEADER_BYTES)
            .map_err(|error| Error::from_io(path, &error))?;
        let keyword = scanner.read_token().to_ascii_lowercase();
        if keyword == b"end_header" {
            break;
        }
        if !has_line || memchr::memchr2(b'\n', b'\r', scanner.remaining()).is_none() {
            return Err(Error::truncated(path, "its header has no \"end_header\" line"));
        }
        let invalid = |cause: &str| {
            Error::new(path, cause, HELP_CORRECT_LINE).with_source_line(bytes, line_offset)
        };
        let expected =
            |syntax: &str| invalid(&format!("invalid PLY header line; expected {syntax}"));
        match &keyword[..] {
            b"format" => {
                let syntax = "format ascii, binary_little_endian or binary_big_endian";
                encoding = Some(parse_encoding(&mut scanner).ok_or_else(|| expected(syntax))?);
            }
            b"element" => {
                let element =
                    parse_element(&mut scanner).ok_or_else(|| expected("element NAME COUNT"))?;
                if element.name == "vertex" && std::mem::replace(&mut has_vertices, true) {
                    return Err(invalid("the element \"vertex\" is declared twice"));
                }
                elements.push(element);
            }
            b"property" => {
                let syntax = "property TYPE NAME or property list TYPE TYPE NAME, after an element";
                let parsed = elements.last_mut().zip(parse_property(&mut scanner));
                let (element, property) = parsed.ok_or_else(|| expected(syntax))?;
                element.properties.push(property);
            }
            b"comment"
                if next_keyword(&mut scanner).is_some_and(|token| token == "texturefile") =>
            {
                textures.push(text::decode(scanner.read_rest_of_line()).0.into_owned());
            }
            // Some programs write their name in the header without the "comment" keyword.
            _ => {}
        }
    }
    scanner.skip_line();
    // If the header uses CR line endings, a following LF belongs to the body.
    let is_crlf =
        scanner.remaining().starts_with(b"\r\n") && bytes[..scanner.offset].contains(&b'\n');
    let body_offset = bytes.len().min(scanner.offset + 1 + usize::from(is_crlf));

    let encoding = encoding
        .ok_or_else(|| Error::new(path, "its header has no \"format\" line", HELP_CORRECT_LINE))?;
    let header = Header { encoding, elements, textures, body_offset };
    check_counts(path, &header, bytes.len() - body_offset)?;
    Ok(header)
}

/// Returns the next token of this line, in lowercase.
fn next_keyword(scanner: &mut Scanner) -> Option<String> {
    Some(String::from_utf8_lossy(scanner.next_token()?).to_ascii_lowercase())
}

fn parse_encoding(scanner: &mut Scanner) -> Option<Encoding> {
    match next_keyword(scanner)?.as_str() {
        "ascii" => Some(Encoding::Ascii),
        "binary_little_endian" => Some(Encoding::BinaryLittleEndian),
        "binary_big_endian" => Some(Encoding::BinaryBigEndian),
        _ => None,
    }
}

fn parse_element(scanner: &mut Scanner) -> Option<Element> {
    let (name, count) = (next_keyword(scanner)?, next_keyword(scanner)?.parse().ok()?);
    (!scanner.seek_token_in_line()).then_some(Element { name, count, properties: Vec::new() })
}

fn parse_property(scanner: &mut Scanner) -> Option<Property> {
    let mut type_name = next_keyword(scanner)?;
    let mut length_type = None;
    if type_name == "list" {
        length_type = Some(ScalarType::from_name(&next_keyword(scanner)?)?);
        type_name = next_keyword(scanner)?;
    }
    let value_type = ScalarType::from_name(&type_name)?;
    // A name may hold spaces, or start with `#`.
    let name_tokens: Vec<_> = std::iter::from_fn(|| scanner.next_token()).collect();
    let name = if name_tokens.is_empty() {
        scanner.read_rest_of_line().to_vec()
    } else {
        name_tokens.join(&b' ')
    };
    let name = String::from_utf8_lossy(&name).into_owned();
    (!name.is_empty()).then_some(Property { name, length_type, value_type })
}

/// Fails unless `available_bytes` can hold what the header declares.
fn check_counts(path: &Path, header: &Header, available_bytes: usize) -> Result<()> {
    let is_text = header.encoding == Encoding::Ascii;
    // The last value of an ASCII file needs no separator after it.
    let mut remaining = available_bytes + usize::from(is_text);
    for element in &header.elements {
        let min_sizes = element.properties.iter().map(|property| {
            if is_text { 2 } else { property.length_type.unwrap_or(property.value_type).size() }
        });
        let required = element.count.checked_mul(min_sizes.sum());
        remaining = required.and_then(|size| remaining.checked_sub(size)).ok_or_else(|| {
            let (count, name) = (element.count, &element.name);
            let details = format!(
                "its header declares {count} of \"{name}\", and only {available_bytes} bytes follow"
            );
            Error::truncated(path, details)
        })?;
        check_element_count(path, &format!("of \"{}\"", element.name), element.count)?;
    }
    Ok(())
}
