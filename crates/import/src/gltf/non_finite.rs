//! NaN and infinity, which JSON lacks but exporters write as their language prints them.

/// Whether `token` spells NaN or an infinity, or is a number that overflows an `f64`.
pub(super) fn is_non_finite(token: &str) -> bool {
    let magnitude = token.trim().trim_start_matches(['+', '-']).to_ascii_lowercase();
    // C allows a payload, as in `nan(ind)`; Microsoft's older runtimes print `1.#INF00` and the like.
    let name = magnitude.split('(').next().unwrap_or_default();
    matches!(name, "qnan" | "snan" | "nanq" | "nans" | "∞")
        || name.starts_with("1.#")
        || name.parse().is_ok_and(|number: f64| !number.is_finite())
}

/// `json` with each non-finite value outside its strings replaced by `null`. `None` if it has none.
pub(super) fn replace_with_null(json: &str) -> Option<String> {
    let is_delimiter = |byte: &u8| b"\",:[]{}".contains(byte) || byte.is_ascii_whitespace();
    let bytes = json.as_bytes();
    let (mut replaced, mut copied_length, mut index) = (String::new(), 0, 0);
    while let Some(byte) = bytes.get(index) {
        let start = index;
        index += 1;
        if *byte == b'"' {
            while bytes.get(index).is_some_and(|&byte| byte != b'"') {
                index += if bytes[index] == b'\\' { 2 } else { 1 };
            }
            index += 1;
        } else if !is_delimiter(byte) {
            index += bytes[index..].iter().take_while(|byte| !is_delimiter(byte)).count();
            if is_non_finite(&json[start..index]) {
                replaced.extend([&json[copied_length..start], "null"]);
                copied_length = index;
            }
        }
    }
    (copied_length > 0).then(|| replaced + &json[copied_length..])
}
