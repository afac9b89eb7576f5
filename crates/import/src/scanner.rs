//! A tokenizer and number parser shared by the text formats.
//!
//! It operates on bytes, so large files need no decoding pass: keywords and numbers are ASCII in
//! every encoding except UTF-16, which is transcoded first.

use crate::text::format_excerpt;

/// A parse error at a byte offset.
#[derive(Debug)]
pub(crate) struct ParseError {
    pub offset: usize,
    pub cause: String,
}

/// A cursor over text.
#[derive(Clone)]
pub(crate) struct Scanner<'a> {
    text: &'a [u8],
    pub offset: usize,
    /// The count of parsed numbers that used a comma as the decimal separator.
    pub decimal_comma_count: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, offset: 0, decimal_comma_count: 0 }
    }

    #[inline]
    pub fn remaining(&self) -> &'a [u8] {
        &self.text[self.offset..]
    }

    /// Returns the next byte, or a newline at the end of the text.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.text.get(self.offset).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn consume_byte(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.offset += usize::from(found);
        found
    }

    /// Advances to the next token on this line. Returns `false` at a comment or the end of the
    /// line.
    #[inline]
    pub fn seek_token_in_line(&mut self) -> bool {
        self.consume_byte(b' ');
        match self.peek() {
            b'-'..=b'9' => true,
            b'\n' | b'\r' => false,
            _ => !matches!(self.skip_whitespace(), b'\n' | b'\r' | b'#'),
        }
    }

    /// Advances to the next token on this or a later line. Returns `false` at the end of the text.
    #[inline]
    pub fn seek_token(&mut self) -> bool {
        loop {
            match self.peek() {
                b'-'..=b'9' | b'a'..=b'z' => return true,
                b'\n' | b'\r' if self.offset == self.text.len() => return false,
                b'\n' | b'\r' => self.offset += 1,
                _ if self.seek_token_in_line() => return true,
                _ => self.skip_line(),
            }
        }
    }

    /// Skips whitespace and backslash line continuations, and returns the next byte.
    fn skip_whitespace(&mut self) -> u8 {
        loop {
            self.offset += match self.remaining() {
                [] | [b'\n' | b'\r', ..] => return self.peek(),
                [..=b' ', ..] => 1,
                // U+00A0 no-break space, found in text pasted from web pages.
                [0xc2, 0xa0, ..] => 2,
                // A byte order mark, found in concatenated files.
                [0xef, 0xbb, 0xbf, ..] => 3,
                [b'\\', after @ ..] => {
                    let whitespace_length =
                        after.iter().take_while(|b| matches!(b, b' ' | b'\t')).count();
                    match after[whitespace_length..] {
                        [b'\r', b'\n', ..] => whitespace_length + 3,
                        [b'\r' | b'\n', ..] => whitespace_length + 2,
                        [] => whitespace_length + 1,
                        _ => return b'\\',
                    }
                }
                [other, ..] => return *other,
            };
        }
    }

    /// Advances to the end of the current line.
    #[inline]
    pub fn skip_line(&mut self) {
        if !matches!(self.peek(), b'\n' | b'\r') {
            let rest = self.remaining();
            self.offset += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        }
    }

    /// Consumes the token at the current offset.
    #[inline]
    pub fn read_token(&mut self) -> &'a [u8] {
        let rest = self.remaining();
        let mut length = 0;
        while !matches!(rest[length..], [] | [..=b' ', ..] | [0xc2, 0xa0, ..]) {
            length += 1;
        }
        self.offset += length;
        &rest[..length]
    }

    /// Consumes the next token on this line, if any.
    pub fn next_token(&mut self) -> Option<&'a [u8]> {
        self.seek_token_in_line().then(|| self.read_token())
    }

    /// Consumes the rest of the line and returns it trimmed, for names that may contain spaces and
    /// `#`.
    pub fn read_rest_of_line(&mut self) -> &'a [u8] {
        self.skip_whitespace();
        let start = self.offset;
        self.skip_line();
        let line = &self.text[start..self.offset];
        &line[..line.iter().rposition(|&byte| byte > b' ').map_or(0, |last| last + 1)]
    }

    /// Whether the next byte can terminate a number.
    #[inline]
    pub fn is_at_token_end(&self) -> bool {
        matches!(self.peek(), 0..=b' ' | b'\\' | b'#' | 0xc2)
    }

    /// Parses the number at the current offset. It may be infinite or NaN.
    #[inline]
    pub fn parse_number(&mut self) -> Result<f64, ParseError> {
        let rest = self.remaining();
        match fast_float2::parse_partial(rest) {
            Ok((value, length)) if rest.get(length).is_none_or(|&next| next <= b' ') => {
                self.offset += length;
                Ok(value)
            }
            _ => self.parse_nonstandard_number(),
        }
    }

    /// Parses decimal commas, Fortran `D` exponents, U+2212 minus signs and the Windows C runtime's
    /// non-finite values.
    #[cold]
    fn parse_nonstandard_number(&mut self) -> Result<f64, ParseError> {
        let start = self.offset;
        let token = self.read_token();
        let lowercase_token = String::from_utf8_lossy(token).to_ascii_lowercase();
        if ["1.#", "1,#", "nan("]
            .iter()
            .any(|s| lowercase_token.trim_start_matches('-').starts_with(s))
        {
            return Ok(f64::NAN);
        }
        let length = token.iter().position(|b| matches!(b, b'#' | b'\\')).unwrap_or(token.len());
        let digits =
            lowercase_token.split(['#', '\\']).next().unwrap_or_default().trim_end_matches(',');
        let normalized = digits.replace(',', ".").replace('d', "e").replace('−', "-");
        self.offset = start;
        let value = fast_float2::parse(normalized).map_err(|_| {
            self.create_error(format!("\"{}\" is not a number", format_excerpt(token)))
        })?;
        self.offset += length;
        self.decimal_comma_count += usize::from(digits.contains(','));
        Ok(value)
    }

    /// Parses up to `N` numbers from this line. Returns them, padded with zeros, and their count.
    #[inline]
    pub fn parse_numbers<const N: usize>(&mut self) -> Result<([f64; N], usize), ParseError> {
        let mut values = [0.0; N];
        let mut count = 0;
        while count < N && self.seek_token_in_line() {
            values[count] = self.parse_number()?;
            count += 1;
        }
        Ok((values, count))
    }

    /// Parses the decimal digits at the current offset, saturating at `u32::MAX`.
    #[inline]
    pub fn parse_u32(&mut self) -> Option<u32> {
        // SWAR fast path: parses up to seven digits in one `u64`, without branching on the digit
        // count.
        const BYTE_SPLAT: u64 = u64::MAX / 255;
        if let Some(bytes) = self.remaining().first_chunk() {
            let digits = u64::from_le_bytes(*bytes) ^ (BYTE_SPLAT * u64::from(b'0'));
            let non_digit_mask =
                (digits.wrapping_add(BYTE_SPLAT * (0x80 - 10)) | digits) & (BYTE_SPLAT * 0x80);
            if let length @ 1..8 = non_digit_mask.trailing_zeros() / 8 {
                self.offset += length as usize;
                let digits = digits << (64 - 8 * length);
                let pairs = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
                let quads = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
                return Some((quads as u32) * 10_000 + (quads >> 32) as u32);
            }
        }

        let start = self.offset;
        let mut value = 0u64;
        while let digit @ 0..=9 = self.peek().wrapping_sub(b'0') {
            value = (value * 10 + u64::from(digit)).min(u32::MAX.into());
            self.offset += 1;
        }
        (self.offset > start).then_some(value as u32)
    }

    #[cold]
    pub fn create_error(&self, cause: impl Into<String>) -> ParseError {
        ParseError { offset: self.offset, cause: cause.into() }
    }
}

impl ParseError {
    /// Converts to a load error with its line in `text`. An error in an unterminated last line is
    /// reported as possible truncation.
    pub fn into_error(self, path: &std::path::Path, text: &[u8]) -> crate::Error {
        let rest = text.get(self.offset..).unwrap_or_default();
        let error = if memchr::memchr2(b'\n', b'\r', rest).is_none() {
            let cause = format!("{}; the file ends here, and may be cut off", self.cause);
            crate::Error::new(path, cause, crate::error::HELP_COPY_AGAIN)
        } else {
            crate::Error::new(path, self.cause, crate::error::HELP_CORRECT_LINE)
        };
        error.with_source_line(text, self.offset)
    }
}
