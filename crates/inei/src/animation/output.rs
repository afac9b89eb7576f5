//! The output paths of an animation.

use std::path::{Path, PathBuf};

use crate::{Error, Format};

/// The destination and format of an animation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AnimationOutput {
    /// A 256-color GIF file.
    Gif(PathBuf),
    /// A lossless APNG file.
    AnimatedPng(PathBuf),
    /// An image sequence, numbered from 0.
    Numbered {
        /// The output directory, which is created if necessary.
        directory: PathBuf,
        /// The part of the file name before the frame number.
        prefix: String,
        /// The zero-padded width of the frame number.
        digits: usize,
        /// The part of the file name after the frame number.
        suffix: String,
    },
}

impl AnimationOutput {
    /// Parses an output path: `.gif`, `.png` or `.apng`; a name with `####` or `%04d` for the frame
    /// number; or a directory with a trailing slash.
    pub fn of_path(path: &Path) -> Result<Self, Error> {
        if path.to_string_lossy().ends_with(std::path::is_separator) {
            return Self::of_path(&path.join("####.png"));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some((prefix, digits, suffix)) = parse_frame_pattern(&name) {
            Format::of_path(path)?;
            let directory = path.parent().unwrap_or(path).into();
            return Ok(Self::Numbered {
                directory,
                prefix: prefix.into(),
                digits,
                suffix: suffix.into(),
            });
        }
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("gif") => Ok(Self::Gif(path.into())),
            Some("png" | "apng") => Ok(Self::AnimatedPng(path.into())),
            _ => Err(Error::UnsupportedFormat {
                path: path.into(),
                expected: ".gif, .png, or a frame pattern such as frames/####.png",
            }),
        }
    }

    /// Returns the path of the file that contains frame `frame_index`.
    pub fn file(&self, frame_index: u32) -> PathBuf {
        match self {
            Self::Gif(path) | Self::AnimatedPng(path) => path.clone(),
            Self::Numbered { directory, prefix, digits, suffix } => {
                directory.join(format!("{prefix}{frame_index:0digits$}{suffix}"))
            }
        }
    }
}

/// Splits `name` at a `##` or `%02d` placeholder into prefix, digit count and suffix. A single `#`
/// is literal.
fn parse_frame_pattern(name: &str) -> Option<(&str, usize, &str)> {
    if let Some((prefix, rest)) = name.split_once("##") {
        let suffix = rest.trim_start_matches('#');
        return Some((prefix, 2 + rest.len() - suffix.len(), suffix));
    }
    let (prefix, rest) = name.split_once('%')?;
    let (width, suffix) = rest.split_once('d')?;
    Some((prefix, if width.is_empty() { 1 } else { width.parse::<u8>().ok()?.into() }, suffix))
}
