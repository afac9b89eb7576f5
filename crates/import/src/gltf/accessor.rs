//! glTF accessors: typed arrays read in place from buffer views.

use super::{buffers::Buffers, json::Json};
use crate::{error::Result, geometry::check_element_count};

#[derive(Clone, Copy, PartialEq)]
enum ComponentType {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl ComponentType {
    fn from_json(owner: Json) -> Result<Self> {
        let code = owner.get("componentType");
        Ok(match code.require_usize()? {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            // Signed 32-bit indices (5124) are invalid in glTF, but are read as unsigned.
            5124 | 5125 => Self::U32,
            5126 => Self::F32,
            other => {
                return Err(
                    code.create_error(format!("is {other}, which is not a valid component type"))
                );
            }
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// Returns the stored value that represents 1.0 in `accessor`.
    fn get_normalization_divisor(self, accessor: Json) -> f32 {
        match self {
            _ if !accessor.get("normalized").is_true() => 1.0,
            Self::I8 => 127.0,
            Self::U8 => 255.0,
            Self::I16 => 32767.0,
            Self::U16 => 65535.0,
            Self::U32 | Self::F32 => 1.0,
        }
    }

    #[inline]
    fn read_u32(self, bytes: &[u8]) -> u32 {
        match self {
            Self::I8 | Self::U8 => bytes[0].into(),
            Self::I16 | Self::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
            Self::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) as u32,
        }
    }

    #[inline]
    fn read_f32(self, bytes: &[u8]) -> f32 {
        match self {
            Self::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
            Self::I8 => (bytes[0] as i8).into(),
            Self::I16 => (self.read_u32(bytes) as i16).into(),
            _ => self.read_u32(bytes) as f32,
        }
    }
}

/// A bounds-checked view of `count` elements with `component_count` components each.
pub(super) struct Accessor<'a> {
    pub count: usize,
    pub component_count: usize,
    component_type: ComponentType,
    divisor: f32,
    bytes: &'a [u8],
    stride: usize,
    /// The sparse substitutions, sorted by element index.
    sparse_values: Vec<(u32, &'a [u8])>,
}

impl<'a> Accessor<'a> {
    /// Reads an entry of `accessors`, whose elements must have at least `min_component_count`
    /// components.
    pub fn new(json: Json, min_component_count: usize, buffers: &'a Buffers) -> Result<Self> {
        let (component_type, component_count) =
            (ComponentType::from_json(json)?, read_component_count(json, min_component_count)?);
        let count = json.get("count").require_usize()?;
        check_element_count(buffers.budget.path, "items in an accessor", count)?;
        let element_size = component_count * component_type.size();
        let (bytes, stride) = match json.get("bufferView").resolve_index("bufferViews")? {
            Some(view) => {
                let stride =
                    view.get("byteStride").as_usize().filter(|&s| s > 0).unwrap_or(element_size);
                (get_element_range(json, count, element_size, stride, buffers)?, stride)
            }
            None => (&[0; 64][..], 0),
        };
        let mut sparse_values = Vec::new();
        let sparse = json.get("sparse");
        if let Some(sparse_count) =
            sparse.get("count").as_usize().filter(|&sparse_count| sparse_count > 0)
        {
            let index_type = ComponentType::from_json(sparse.get("indices"))?;
            let indices = get_element_range(
                sparse.get("indices"),
                sparse_count,
                index_type.size(),
                index_type.size(),
                buffers,
            )?;
            let values = get_element_range(
                sparse.get("values"),
                sparse_count,
                element_size,
                element_size,
                buffers,
            )?;
            buffers.budget.reserve(sparse_count, size_of::<(u32, &[u8])>())?;
            let indices = indices.chunks(index_type.size()).map(|bytes| index_type.read_u32(bytes));
            sparse_values.extend(indices.zip(values.chunks(element_size)));
            sparse_values.sort_by_key(|&(index, _)| index);
            if let Some((last, _)) =
                sparse_values.last().filter(|(last, _)| *last as usize >= count)
            {
                return Err(
                    sparse.create_error(format!("replaces item {last}, but there are {count}"))
                );
            }
        }
        Ok(Self {
            count,
            component_count,
            component_type,
            divisor: component_type.get_normalization_divisor(json),
            bytes,
            stride,
            sparse_values,
        })
    }

    /// Creates the accessor `json` over `words`, which are `f32` bits from a decoder, instead of
    /// its buffer view.
    pub fn from_decoded(json: Json, words: &'a [u32], component_count: usize) -> Result<Self> {
        Ok(Self {
            count: words.len() / component_count,
            component_count,
            component_type: ComponentType::F32,
            divisor: ComponentType::from_json(json)?.get_normalization_divisor(json),
            bytes: bytemuck::cast_slice(words),
            stride: 4 * component_count,
            sparse_values: Vec::new(),
        })
    }

    /// Treats unsigned bytes and shorts as normalized, for attributes that allow no other
    /// interpretation.
    pub fn force_normalized(self) -> Self {
        match self.component_type {
            ComponentType::U8 => Self { divisor: 255.0, ..self },
            ComponentType::U16 => Self { divisor: 65535.0, ..self },
            _ => self,
        }
    }

    #[inline]
    fn get_element_bytes(&self, index: usize) -> &[u8] {
        match self.sparse_values.binary_search_by_key(&(index as u32), |&(index, _)| index) {
            Ok(found) => self.sparse_values[found].1,
            Err(_) => &self.bytes[index * self.stride..],
        }
    }

    /// Returns the first `N` components of element `index`, padded with zeros.
    #[inline]
    pub fn get<const N: usize>(&self, index: usize) -> [f32; N] {
        let (element, mut values) = (self.get_element_bytes(index), [0.0; N]);
        if self.component_type == ComponentType::F32
            && self.component_count >= N
            && self.divisor == 1.0
        {
            for (value, bytes) in values.iter_mut().zip(element[..4 * N].as_chunks().0) {
                *value = f32::from_le_bytes(*bytes);
            }
            return values;
        }
        for (component_index, value) in values.iter_mut().enumerate().take(self.component_count) {
            let raw_value = self
                .component_type
                .read_f32(&element[component_index * self.component_type.size()..]);
            *value =
                if self.divisor == 1.0 { raw_value } else { (raw_value / self.divisor).max(-1.0) };
        }
        values
    }

    /// Reads the first component of every element as an index.
    pub fn read_indices(&self) -> Vec<u32> {
        let mut indices: Vec<u32> = match (self.component_type, self.stride) {
            (ComponentType::U32, 4) => {
                self.bytes.as_chunks().0.iter().map(|&b| u32::from_le_bytes(b)).collect()
            }
            (component_type, stride) => (0..self.count)
                .map(|index| component_type.read_u32(&self.bytes[index * stride..]))
                .collect(),
        };
        for &(index, bytes) in &self.sparse_values {
            indices[index as usize] = self.component_type.read_u32(bytes);
        }
        indices
    }
}

fn read_component_count(accessor: Json, min_component_count: usize) -> Result<usize> {
    let kind = accessor.get("type");
    let component_count = match kind.as_str() {
        Some("SCALAR") => 1,
        Some("VEC2") => 2,
        Some("VEC3") => 3,
        Some("VEC4") => 4,
        Some("MAT4") => 16,
        _ => 0,
    };
    if component_count >= min_component_count {
        return Ok(component_count);
    }
    Err(kind.create_error(format!("has fewer than the required {min_component_count} components")))
}

/// Returns the bytes of `count` elements, from the `bufferView` and `byteOffset` of `owner`.
fn get_element_range<'a>(
    owner: Json,
    count: usize,
    element_size: usize,
    stride: usize,
    buffers: &'a Buffers,
) -> Result<&'a [u8]> {
    let view = owner.get("bufferView").resolve_required_index("bufferViews")?;
    let bytes = buffers.get_view_bytes(view)?;
    let start = owner.get("byteOffset").as_usize().unwrap_or(0);
    let length =
        count.checked_sub(1).map_or(0, |n| n.saturating_mul(stride).saturating_add(element_size));
    let end = start.saturating_add(length);
    bytes.get(start..end).ok_or_else(|| {
        owner.create_error(format!(
            "needs {end} bytes for {count} items, but {view} has {}",
            bytes.len()
        ))
    })
}
