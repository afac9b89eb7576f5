//! Parses the arguments of `map_Kd` and similar statements: options and a file name.

use glam::{DVec2, Vec2};
use inei_scene::Wrap;

use crate::{
    diagnostics::{DiagnosticKind, Diagnostics},
    images::ImageChannel,
    material::TextureReference,
    scanner::Scanner,
};

/// Whether a statement with the lower-case `keyword` names a file.
pub(super) fn is_map_keyword(keyword: &[u8]) -> bool {
    matches!(keyword, b"bump" | b"norm" | b"disp" | b"decal" | b"refl")
        || keyword.starts_with(b"map_") && keyword != b"map_aat"
}

/// Parses the rest of the line. Returns `None` if it names no file. Options may precede or follow
/// the name.
pub(super) fn parse(
    scanner: &mut Scanner,
    diagnostics: &mut Diagnostics,
) -> Option<TextureReference> {
    let mut texture = TextureReference::default();
    while parse_option(scanner, &mut texture, diagnostics) {}
    let line = scanner.read_rest_of_line();
    let mut rest = Scanner::new(line);
    let mut end = line.len();
    while rest.next_token().is_some() {
        let name_end = rest.offset;
        if parse_option(&mut rest, &mut texture, diagnostics) {
            while parse_option(&mut rest, &mut texture, diagnostics) {}
            end = name_end;
            break;
        }
    }
    texture.name = String::from_utf8_lossy(&line[..end]).into_owned();
    // Blender writes "." for an image that was never saved.
    Some(texture).filter(|texture| !matches!(texture.name.as_str(), "" | "."))
}

/// Parses one option. Returns `false`, without advancing, if the next token is not an option.
fn parse_option(
    scanner: &mut Scanner,
    texture: &mut TextureReference,
    diagnostics: &mut Diagnostics,
) -> bool {
    let start = scanner.offset;
    let name = scanner.next_token().unwrap_or_default().to_ascii_lowercase();
    let mut read_argument = || scanner.next_token().unwrap_or_default().to_ascii_lowercase();
    match &name[..] {
        b"-clamp" => {
            let is_on = matches!(&read_argument()[..], b"on" | b"1" | b"true");
            texture.wrap = [if is_on { Wrap::Clamp } else { Wrap::Repeat }; 2];
        }
        b"-imfchan" => {
            texture.channel = match &read_argument()[..] {
                b"r" => Some(ImageChannel::Red),
                b"g" => Some(ImageChannel::Green),
                b"b" => Some(ImageChannel::Blue),
                b"m" => Some(ImageChannel::Alpha),
                b"l" => Some(ImageChannel::Luma),
                _ => None,
            };
        }
        b"-blendu" | b"-blendv" | b"-cc" | b"-type" | b"-colorspace" | b"-texres" | b"-boost" => {
            read_argument();
        }
        b"-s" => texture.scale = parse_vector(scanner, 3, Vec2::ONE),
        b"-o" => texture.offset = parse_vector(scanner, 3, Vec2::ZERO),
        b"-bm" => texture.strength = parse_vector(scanner, 1, Vec2::ONE).x,
        b"-mm" | b"-t" => {
            let (max_count, identity) = if name == b"-mm" { (2, Vec2::Y) } else { (3, Vec2::ZERO) };
            if parse_vector(scanner, max_count, identity) != identity {
                diagnostics.add_occurrence(DiagnosticKind::UNUSED_OPTION, name);
            }
        }
        _ => {
            scanner.offset = start;
            return false;
        }
    }
    true
}

/// Parses up to `max_count` numbers and returns the first two, taking omitted ones from `default`.
fn parse_vector(scanner: &mut Scanner, max_count: usize, default: Vec2) -> Vec2 {
    let mut values = [default.x.into(), default.y.into(), 0.0];
    for value in &mut values[..max_count] {
        let mut lookahead = scanner.clone();
        match lookahead.seek_token_in_line().then(|| lookahead.parse_number()) {
            Some(Ok(number)) if (number as f32).is_finite() => {
                (*value, *scanner) = (number, lookahead)
            }
            _ => break,
        }
    }
    DVec2::from_slice(&values).as_vec2()
}
