//! Text decoding, and escaping of text for display.

use std::borrow::Cow;

use crate::codecs;

/// A character encoding, identified by its WHATWG label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Encoding(Cow<'static, str>);

impl Encoding {
    pub const UTF_8: Self = Self(Cow::Borrowed("UTF-8"));
    pub const UTF_16LE: Self = Self(Cow::Borrowed("UTF-16LE"));
    pub const SHIFT_JIS: Self = Self(Cow::Borrowed("Shift_JIS"));

    /// Returns the encoding indicated by a byte order mark, and the bytes after the mark.
    pub fn from_bom(bytes: &[u8]) -> Option<(Self, &[u8])> {
        match bytes {
            [0xef, 0xbb, 0xbf, rest @ ..] => Some((Self::UTF_8, rest)),
            [0xff, 0xfe, rest @ ..] => Some((Self::UTF_16LE, rest)),
            [0xfe, 0xff, rest @ ..] => Some((Self("UTF-16BE".into()), rest)),
            _ => None,
        }
    }

    /// Decodes `bytes`, replacing invalid sequences with U+FFFD.
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Cow<'a, str> {
        if *self != Self::UTF_8 {
            return self.transcode(bytes).unwrap_or_default().into();
        }
        str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
    }

    #[cfg(not(target_family = "wasm"))]
    fn transcode(&self, bytes: &[u8]) -> Option<String> {
        let encoding = encoding_rs::Encoding::for_label(self.0.as_bytes())?;
        Some(encoding.decode_without_bom_handling(bytes).0.into_owned())
    }

    /// Uses the browser's `TextDecoder`, which keeps the encoding tables out of the binary.
    #[cfg(target_family = "wasm")]
    fn transcode(&self, bytes: &[u8]) -> Option<String> {
        web_sys::TextDecoder::new_with_label(&self.0).ok()?.decode_with_u8_array(bytes).ok()
    }
}

/// Returns the most likely encoding of `bytes`.
pub(crate) fn detect_encoding(bytes: &[u8]) -> Encoding {
    match str::from_utf8(bytes) {
        Ok(_) => Encoding::UTF_8,
        Err(_) => Encoding(codecs::guess_encoding(bytes).into()),
    }
}

/// Decodes `bytes` and returns the encoding used, from the byte order mark or else by detection.
pub(crate) fn decode(bytes: &[u8]) -> (Cow<'_, str>, Encoding) {
    let (encoding, bytes) =
        Encoding::from_bom(bytes).unwrap_or_else(|| (detect_encoding(bytes), bytes));
    (encoding.decode(bytes), encoding)
}

/// Returns every valid decoding of the non-UTF-8 `name` in the East Asian encodings, which cannot
/// be distinguished reliably for short names.
pub(crate) fn decode_candidates(name: &[u8]) -> impl Iterator<Item = String> {
    let decode_with_label = |label: &'static str| Encoding(label.into()).decode(name).into_owned();
    let candidates = ["Shift_JIS", "GBK", "Big5", "EUC-KR"].into_iter().map(decode_with_label);
    candidates.filter(|candidate| !candidate.contains('\u{fffd}'))
}

/// Converts `text` to Unicode Normalization Form C.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn normalize_nfc(text: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfc(text).collect()
}

/// Uses the browser's `String.normalize`, which keeps the Unicode tables out of the binary.
#[cfg(target_family = "wasm")]
pub(crate) fn normalize_nfc(text: &str) -> String {
    js_sys::JsString::from(text).normalize("NFC").into()
}

/// Escapes control characters, line separators and bidirectional formatting characters, so that
/// `text` is safe to print to a terminal.
pub fn printable(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => escaped.push(' '),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                escaped.extend(character.escape_unicode());
            }
            _ if character.is_control() => escaped.extend(character.escape_default()),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Converts `bytes` to a string for a message, truncated to 160 bytes.
pub(crate) fn format_excerpt(bytes: &[u8]) -> String {
    const MAX_LENGTH: usize = 160;
    let prefix = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_LENGTH)]);
    if bytes.len() > MAX_LENGTH { format!("{prefix}…") } else { prefix.into_owned() }
}
