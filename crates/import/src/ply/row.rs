//! Reads PLY elements one row at a time, indexing their properties by semantic.

use std::cmp::Reverse;

use super::{
    header::{Element, Property},
    values::{ReadError, ScalarType, ValueReader},
};
use crate::limits;

const RGB: [Semantic; 3] = [Semantic::Red, Semantic::Green, Semantic::Blue];
const HARMONICS: [Semantic; 3] =
    [Semantic::HarmonicRed, Semantic::HarmonicGreen, Semantic::HarmonicBlue];
const FIELD_COUNT: usize = Semantic::Unused as usize + 1;

/// The degree-0 spherical harmonic, 1 / (2√π). Gaussian splat tools store color as its coefficient.
const HARMONIC_DC: f64 = 0.282_094_791_773_878_14;

/// The semantic of a property.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Semantic {
    X,
    Y,
    Z,
    NormalX,
    NormalY,
    NormalZ,
    U,
    V,
    Red,
    Green,
    Blue,
    Alpha,
    HarmonicRed,
    HarmonicGreen,
    HarmonicBlue,
    Start,
    End,
    Texture,
    Indices,
    CornerUvs,
    Unused,
}

impl Semantic {
    fn from_property(property: &Property) -> Self {
        let name = &*property.name.to_ascii_lowercase();
        if property.length_type.is_some() {
            return match name {
                "vertex_indices" | "vertex_index" => Self::Indices,
                "texcoord" => Self::CornerUvs,
                _ => Self::Unused,
            };
        }
        match name.strip_prefix("diffuse_").unwrap_or(name) {
            "x" => Self::X,
            "y" => Self::Y,
            "z" => Self::Z,
            "nx" | "normal_x" => Self::NormalX,
            "ny" | "normal_y" => Self::NormalY,
            "nz" | "normal_z" => Self::NormalZ,
            "s" | "u" | "texture_u" | "texture_s" => Self::U,
            "t" | "v" | "texture_v" | "texture_t" => Self::V,
            "red" | "r" => Self::Red,
            "green" | "g" => Self::Green,
            "blue" | "b" => Self::Blue,
            "alpha" | "a" => Self::Alpha,
            "f_dc_0" => Self::HarmonicRed,
            "f_dc_1" => Self::HarmonicGreen,
            "f_dc_2" => Self::HarmonicBlue,
            "vertex1" => Self::Start,
            "vertex2" => Self::End,
            "texnumber" => Self::Texture,
            _ => Self::Unused,
        }
    }
}

/// The field of each of `properties`. Where several match one field, a lower-case name wins, then
/// a name longer than one letter (`r` may be a radius), then the first.
fn assign_fields(properties: &[Property]) -> Vec<Semantic> {
    let get_priority = |index: usize| {
        let name = &properties[index].name;
        (!name.bytes().any(|byte| byte.is_ascii_uppercase()), name.len() > 1, Reverse(index))
    };
    let mut fields: Vec<Semantic> = properties.iter().map(Semantic::from_property).collect();
    let mut best_indices = [None; FIELD_COUNT];
    for (index, &field) in fields.iter().enumerate() {
        let best = &mut best_indices[field as usize];
        if best.is_none_or(|best| get_priority(index) > get_priority(best)) {
            *best = Some(index);
        }
    }
    for (index, field) in fields.iter_mut().enumerate() {
        if best_indices[*field as usize] != Some(index) {
            *field = Semantic::Unused;
        }
    }
    fields
}

/// The values of the most recently read row.
pub(super) struct Row {
    /// Each property's field, length type if it is a list, and value type.
    properties: Vec<(Semantic, Option<ScalarType>, ScalarType)>,
    scalars: [f64; FIELD_COUNT],
    /// The stored value that represents 1.0, for red, green, blue and alpha.
    color_max_values: [f64; 4],
    has_rgb: bool,
    pub indices: Vec<f64>,
    pub corner_uvs: Vec<f64>,
}

impl Row {
    pub fn new(element: &Element) -> Self {
        let properties: Vec<_> = (assign_fields(&element.properties).into_iter())
            .zip(&element.properties)
            .map(|(field, property)| (field, property.length_type, property.value_type))
            .collect();
        let color_max_values = [Semantic::Red, Semantic::Green, Semantic::Blue, Semantic::Alpha]
            .map(|channel| match properties.iter().find(|(semantic, ..)| *semantic == channel) {
                None | Some((.., ScalarType::Float | ScalarType::Double)) => 1.0,
                Some((.., ScalarType::UShort)) => 65535.0,
                Some(_) => 255.0,
            });
        let mut scalars = [0.0; _];
        scalars[Semantic::Alpha as usize] = 1.0;
        let (indices, corner_uvs) = (Vec::new(), Vec::new());
        let row =
            Self { properties, scalars, color_max_values, has_rgb: false, indices, corner_uvs };
        Self { has_rgb: row.has_all(&RGB), ..row }
    }

    pub fn has_color(&self) -> bool {
        self.has_rgb || self.has_all(&HARMONICS)
    }

    pub fn has_all(&self, semantics: &[Semantic]) -> bool {
        semantics
            .iter()
            .all(|required| self.properties.iter().any(|(semantic, ..)| semantic == required))
    }

    #[inline]
    pub fn get<const N: usize>(&self, semantics: [Semantic; N]) -> [f64; N] {
        semantics.map(|semantic| self.scalars[semantic as usize])
    }

    pub fn get_color(&self) -> [f32; 4] {
        if !self.has_rgb {
            let decode =
                |coefficient: f64| (0.5 + HARMONIC_DC * coefficient).clamp(0.0, 1.0) as f32;
            let [red, green, blue] = self.get(HARMONICS).map(decode);
            return [red, green, blue, 1.0];
        }
        let color = self.get([Semantic::Red, Semantic::Green, Semantic::Blue, Semantic::Alpha]);
        std::array::from_fn(|channel| (color[channel] / self.color_max_values[channel]) as f32)
    }

    #[inline]
    pub fn read(&mut self, reader: &mut impl ValueReader) -> Result<(), ReadError> {
        for &(semantic, length_type, value_type) in &self.properties {
            let Some(length_type) = length_type else {
                self.scalars[semantic as usize] = reader.read_scalar(value_type)?;
                continue;
            };
            let length = reader.read_scalar(length_type)?;
            if f64::from(length as u32) != length || length > limits::ELEMENTS as f64 {
                return Err(reader.create_read_error(format!("a list cannot have {length} items")));
            }
            let mut list = match semantic {
                Semantic::Indices => Some(&mut self.indices),
                Semantic::CornerUvs => Some(&mut self.corner_uvs),
                _ => None,
            };
            if let Some(list) = &mut list {
                list.clear();
            }
            for _ in 0..length as u32 {
                let value = reader.read_scalar(value_type)?;
                if let Some(list) = &mut list {
                    list.push(value);
                }
            }
        }
        reader.end_row()
    }
}
