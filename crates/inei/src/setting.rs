//! Setting options by name, for front ends without command-line flags.

use inei_prepare::Samples;
use inei_scene::{Color, Ground, Shading, ToneMapping, Up};
use serde::{Deserialize, de::value};

use crate::{Backend, Exposure, Show, Size, finite};

/// An option value that parses like its command-line flag.
pub trait Setting: Sized {
    /// Parses `text`, or returns a description of the expected input.
    fn read(text: &str) -> Result<Self, String>;
}

impl<T: Setting> Setting for Option<T> {
    fn read(text: &str) -> Result<Self, String> {
        T::read(text).map(Some)
    }
}

macro_rules! impl_setting {
    ($text:ident => $read:expr, for $($kind:ty),*) => {$(
        impl Setting for $kind {
            fn read($text: &str) -> Result<Self, String> {
                $read.map_err(|error| format!("{error}"))
            }
        }
    )*};
}

impl_setting!(text => finite(text), for f64);
impl_setting!(text => text.parse::<Self>(), for String);
impl_setting!(text => text.trim().parse::<Self>(), for Size, Samples, Color, Exposure, Show);
impl_setting!(
    text => Self::deserialize(value::StrDeserializer::<value::Error>::new(&text.trim().to_ascii_lowercase())),
    for Backend, Ground, Shading, ToneMapping, Up
);

/// Declares an options struct whose fields can be set by name.
macro_rules! settings {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $($kind:ident)?$(<$inner:ident>)?,)* }) => {
        $(#[$meta])*
        pub struct $name {
            $($(#[$field_meta])* pub $field: $($kind)?$(<$inner>)?,)*
        }

        impl $name {
            /// The name of each option.
            pub const NAMES: &[&str] = &[$(stringify!($field)),*];

            /// Parses `text` as the corresponding flag would, and sets option `name`, in which `-`
            /// and `_` are equivalent.
            pub fn set(&mut self, name: &str, text: &str) -> Result<(), String> {
                match name.replace('-', "_").as_str() {
                    $(stringify!($field) => self.$field = $crate::Setting::read(text)?,)*
                    _ => return Err(format!("unknown option; expected one of {}.", Self::NAMES.join(", "))),
                }
                Ok(())
            }
        }
    };
}

pub(crate) use settings;
