//! Multi-view output buffers.

use std::{fmt, str::FromStr};

use inei_backend_cpu::AovBuffers;

/// A per-pixel output variable (AOV).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Layer {
    /// [`Frames::color`].
    Color,
    /// [`Frames::depth`].
    Depth,
    /// [`Frames::normal`].
    Normal,
    /// [`Frames::mask`].
    Mask,
    /// [`Frames::object_id`].
    ObjectId,
    /// [`Frames::face_id`].
    FaceId,
}

impl Layer {
    /// All layers.
    pub const ALL: [Self; 6] =
        [Self::Color, Self::Depth, Self::Normal, Self::Mask, Self::ObjectId, Self::FaceId];
    const NAMES: [&str; 6] = ["color", "depth", "normal", "mask", "object_id", "face_id"];
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}

impl FromStr for Layer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let index = Self::NAMES.iter().position(|name| *name == text.trim().replace('-', "_"));
        index.map(|index| Self::ALL[index]).ok_or_else(|| {
            format!("unknown layer {text:?}; expected one of {}.", Self::NAMES.join(", "))
        })
    }
}

/// The output buffers of consecutive views, each top row first. A layer that was not requested is
/// empty.
///
/// All layers except `color` describe the nearest surface at the pixel center with an alpha of at
/// least 0.5. Outlines and the studio ground plane are excluded.
#[derive(Clone, Default, PartialEq)]
pub struct Frames {
    /// sRGB with straight alpha.
    pub color: Vec<[u8; 4]>,
    /// Depth along the camera axis, in scene units; 0 for the background.
    pub depth: Vec<f32>,
    /// The world-space unit mesh normal, flipped to face the camera; 0 for the background.
    pub normal: Vec<[f32; 3]>,
    /// Whether a surface covers the pixel center.
    pub mask: Vec<bool>,
    /// The object's index in the scene; −1 for the background.
    pub object_id: Vec<i32>,
    /// The face index in the model file; −1 for the background, lines and points.
    pub face_id: Vec<i32>,
}

impl Frames {
    /// Allocates `pixel_count` pixels for each of `layers`. Returns `None` if allocation fails.
    pub(crate) fn new(pixel_count: usize, layers: &[Layer]) -> Option<Self> {
        fn allocate_layer<T: bytemuck::Zeroable>(
            pixel_count: usize,
            is_requested: bool,
        ) -> Option<Vec<T>> {
            bytemuck::allocation::try_zeroed_vec(if is_requested { pixel_count } else { 0 }).ok()
        }
        let has_layer = |layer| layers.contains(&layer);
        Some(Self {
            color: allocate_layer(pixel_count, has_layer(Layer::Color))?,
            depth: allocate_layer(pixel_count, has_layer(Layer::Depth))?,
            normal: allocate_layer(pixel_count, has_layer(Layer::Normal))?,
            mask: allocate_layer(pixel_count, has_layer(Layer::Mask))?,
            object_id: allocate_layer(pixel_count, has_layer(Layer::ObjectId))?,
            face_id: allocate_layer(pixel_count, has_layer(Layer::FaceId))?,
        })
    }

    /// Returns an infinite iterator over each view's slices of the layers.
    pub(crate) fn iter_views_mut(
        &mut self,
        pixels_per_view: usize,
    ) -> impl Iterator<Item = (&mut [[u8; 4]], AovBuffers<'_>)> {
        let (mut color, mut depth) =
            (self.color.chunks_mut(pixels_per_view), self.depth.chunks_mut(pixels_per_view));
        let (mut normal, mut mask) =
            (self.normal.chunks_mut(pixels_per_view), self.mask.chunks_mut(pixels_per_view));
        let (mut object, mut face) =
            (self.object_id.chunks_mut(pixels_per_view), self.face_id.chunks_mut(pixels_per_view));
        std::iter::repeat_with(move || {
            let aov_buffers = AovBuffers::new(
                depth.next().unwrap_or_default(),
                normal.next().unwrap_or_default(),
                mask.next().unwrap_or_default(),
                [object.next(), face.next()].map(Option::unwrap_or_default),
            );
            (color.next().unwrap_or_default(), aov_buffers)
        })
    }
}

impl fmt::Debug for Frames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frames").finish_non_exhaustive()
    }
}
