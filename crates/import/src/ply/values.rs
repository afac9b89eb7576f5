//! Reads the scalar values of a PLY body, ASCII or binary.

use crate::scanner::{ParseError, Scanner};

/// An error reading a scalar.
pub(super) enum ReadError {
    UnexpectedEof,
    Parse(ParseError),
}

pub(super) trait ValueReader {
    /// The next number. An `f64` holds it exactly, unless it is an integer beyond 2⁵³.
    fn read_scalar(&mut self, scalar_type: ScalarType) -> Result<f64, ReadError>;

    /// Checks that the current row is complete.
    fn end_row(&mut self) -> Result<(), ReadError> {
        Ok(())
    }

    /// Creates a parse error at the most recently read value.
    fn create_read_error(&self, cause: String) -> ReadError;
}

#[derive(Clone, Copy)]
pub(super) enum ScalarType {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Int64,
    UInt64,
    Float,
    Double,
}

impl ScalarType {
    /// The type with the lower-case `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "char" | "int8" => Self::Char,
            "uchar" | "uint8" => Self::UChar,
            "short" | "int16" => Self::Short,
            "ushort" | "uint16" => Self::UShort,
            "int" | "int32" => Self::Int,
            "uint" | "uint32" => Self::UInt,
            "int64" => Self::Int64,
            "uint64" => Self::UInt64,
            "float" | "float32" => Self::Float,
            "double" | "float64" => Self::Double,
            _ => return None,
        })
    }

    /// Returns the size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Char | Self::UChar => 1,
            Self::Short | Self::UShort => 2,
            Self::Int | Self::UInt | Self::Float => 4,
            Self::Int64 | Self::UInt64 | Self::Double => 8,
        }
    }
}

impl ValueReader for Scanner<'_> {
    #[inline]
    fn read_scalar(&mut self, _: ScalarType) -> Result<f64, ReadError> {
        if self.seek_token_in_line() || self.seek_token() {
            self.parse_number().map_err(ReadError::Parse)
        } else {
            Err(ReadError::UnexpectedEof)
        }
    }

    /// Values remaining on the line mean that the header's counts or properties are wrong, so all
    /// following data would be misread.
    fn end_row(&mut self) -> Result<(), ReadError> {
        if self.seek_token_in_line() {
            let cause = "the values up to here do not match the header's counts and properties";
            return Err(ValueReader::create_read_error(self, cause.to_owned()));
        }
        Ok(())
    }

    fn create_read_error(&self, cause: String) -> ReadError {
        ReadError::Parse(Scanner::create_error(self, cause))
    }
}

pub(super) struct BinaryReader<'a> {
    pub remaining: &'a [u8],
    pub is_big_endian: bool,
}

impl BinaryReader<'_> {
    /// Reads the next `N` bytes and returns them in little-endian order.
    #[inline]
    fn read_le_bytes<const N: usize>(&mut self) -> Result<[u8; N], ReadError> {
        let (bytes, remaining) =
            self.remaining.split_first_chunk().ok_or(ReadError::UnexpectedEof)?;
        self.remaining = remaining;
        let mut bytes = *bytes;
        if self.is_big_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }
}

impl ValueReader for BinaryReader<'_> {
    #[inline]
    fn read_scalar(&mut self, scalar_type: ScalarType) -> Result<f64, ReadError> {
        Ok(match scalar_type {
            ScalarType::Char => i8::from_le_bytes(self.read_le_bytes()?).into(),
            ScalarType::UChar => u8::from_le_bytes(self.read_le_bytes()?).into(),
            ScalarType::Short => i16::from_le_bytes(self.read_le_bytes()?).into(),
            ScalarType::UShort => u16::from_le_bytes(self.read_le_bytes()?).into(),
            ScalarType::Int => i32::from_le_bytes(self.read_le_bytes()?).into(),
            ScalarType::UInt => u32::from_le_bytes(self.read_le_bytes()?).into(),
            ScalarType::Int64 => i64::from_le_bytes(self.read_le_bytes()?) as f64,
            ScalarType::UInt64 => u64::from_le_bytes(self.read_le_bytes()?) as f64,
            ScalarType::Float => f32::from_le_bytes(self.read_le_bytes()?).into(),
            ScalarType::Double => f64::from_le_bytes(self.read_le_bytes()?),
        })
    }

    fn create_read_error(&self, cause: String) -> ReadError {
        ReadError::Parse(ParseError { offset: 0, cause })
    }
}
