//! Facet colors in the 16-bit attribute words of a binary STL.
//!
//! The format reserves the word, two vendor conventions store a 15-bit color in it, and other
//! exporters leave uninitialized memory there.

use memchr::memmem;

const FLAG_BIT: u16 = 0x8000;
const WHITE: [f32; 4] = [1.0; 4];

/// How MeshLab starts a header in Magics mode.
const MESHLAB_PREFIX: &[u8] = b"COLOR=\x7f\x7f\x7f MATERIAL=";

/// Programs that use VisCAM's convention, as their headers name them.
const VISCAM_WRITERS: [&[u8]; 3] = [b"viscam", b"solidview", b"vcg"];

/// Each facet's sRGB color, or nothing if the file has none. `words` has the attributes of the
/// first facets; those of the others, up to `facet_count`, are 0.
pub(super) fn decode_colors(
    header: &[u8],
    mut words: Vec<u16>,
    facet_count: usize,
) -> Vec<[f32; 4]> {
    let is_meshlab = header.starts_with(MESHLAB_PREFIX);
    let header_color = parse_header_color(header).filter(|_| !is_meshlab);
    if words.is_empty() {
        return header_color.map_or_else(Vec::new, |color| vec![color; facet_count]);
    }
    words.resize(facet_count, 0);
    if let Some(header_color) = header_color {
        // Materialise Magics: a set flag selects the header's color.
        let decode = |&word: &u16| if word < FLAG_BIT { unpack_rgb(word) } else { header_color };
        return words.iter().map(decode).collect();
    }
    if !is_meshlab && !has_viscam_colors(header, &words) {
        return Vec::new();
    }
    // A set flag marks a valid color. VisCAM has blue in the low bits, and MeshLab has red.
    let decode = |&word: &u16| match unpack_rgb(word) {
        _ if word < FLAG_BIT => WHITE,
        rgba if is_meshlab => rgba,
        [blue, green, red, alpha] => [red, green, blue, alpha],
    };
    words.iter().map(decode).collect()
}

/// The RGBA bytes after `COLOR=`, unless they are text or all zero. Alpha is unreliable, and unused.
fn parse_header_color(header: &[u8]) -> Option<[f32; 4]> {
    const KEY: &[u8] = b"COLOR=";
    let rgba = *header[memmem::find(header, KEY)? + KEY.len()..].first_chunk::<4>()?;
    let is_text = rgba.iter().all(|byte| matches!(byte, b' '..=b'~'));
    let [red, green, blue, _] = rgba.map(|byte| f32::from(byte) / 255.0);
    (!is_text && rgba != [0; 4]).then_some([red, green, blue, 1.0])
}

/// VisCAM's convention has no signature. Random words are rejected because some have bits set
/// without the flag, and a constant fill such as 0xCCCC because it never varies.
fn has_viscam_colors(header: &[u8], words: &[u16]) -> bool {
    let header = header.to_ascii_lowercase();
    if VISCAM_WRITERS.iter().any(|name| memmem::find(&header, name).is_some()) {
        return true;
    }
    let mut nonzero_words = words.iter().filter(|&&word| word != 0);
    nonzero_words.clone().all(|&word| word >= FLAG_BIT)
        && nonzero_words.next().is_some_and(|first| nonzero_words.any(|word| word != first))
}

/// Three 5-bit channels from the low bits up, and an alpha of 1.
fn unpack_rgb(word: u16) -> [f32; 4] {
    let channel = |shift: u16| f32::from((word >> shift) & 31) / 31.0;
    [channel(0), channel(5), channel(10), 1.0]
}
