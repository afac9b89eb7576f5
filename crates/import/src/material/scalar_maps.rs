//! Applies `map_Pr`, `map_Pm` and `map_Ns`, which share one texture in the renderer.

use std::{io, sync::Arc};

use foldhash::HashMap;
use inei_scene::{Image, Pbr};

use super::{TextureReference, TextureSlot};
use crate::{
    diagnostics::{DiagnosticKind, Diagnostics},
    images::{ChannelSource, ImageCache, ImageChannel},
};

/// The perceptual roughness whose GGX lobe matches a Blinn-Phong `exponent`: Walter et al. 2007
/// give α² = 2 / (exponent + 2), and α is roughness squared.
pub(crate) fn convert_exponent_to_roughness(exponent: f32) -> f32 {
    (2.0 / (exponent + 2.0)).sqrt().sqrt()
}

/// A map whose image has loaded.
pub(crate) struct LoadedMap<'a> {
    pub slot: TextureSlot,
    pub map: &'a TextureReference,
    pub image: Arc<Image>,
}

/// The address of a source image, its channel, and the bits of the exponent that it scales.
type SourceKey = (usize, ImageChannel, Option<u32>);

impl LoadedMap<'_> {
    /// The default channels are glTF's, so that both grayscale and packed images are read correctly.
    fn get_channel(&self) -> ImageChannel {
        let default = if self.slot == TextureSlot::Metallic {
            ImageChannel::Blue
        } else {
            ImageChannel::Green
        };
        self.map.channel.unwrap_or(default)
    }

    fn get_exponent(&self) -> Option<f32> {
        (self.slot == TextureSlot::Shininess).then_some(self.map.strength)
    }

    fn get_key(&self) -> SourceKey {
        (Arc::as_ptr(&self.image).addr(), self.get_channel(), self.get_exponent().map(f32::to_bits))
    }

    fn to_source(&self) -> ChannelSource {
        let lookup_table = std::array::from_fn(|value| {
            self.get_exponent().map_or(value as u8, |exponent| {
                let roughness = convert_exponent_to_roughness(exponent * value as f32 / 255.0);
                (255.0 * roughness).round() as u8
            })
        });
        ChannelSource { image: self.image.clone(), channel: self.get_channel(), lookup_table }
    }
}

/// The packed images of one model, so that materials with the same maps share one.
#[derive(Default)]
pub(crate) struct ScalarMapPacker(HashMap<[Option<SourceKey>; 2], Arc<Image>>);

impl ScalarMapPacker {
    /// Sets the texture and factors of `pbr` from the scalar maps in `maps`.
    pub fn apply_maps(
        &mut self,
        pbr: &mut Pbr,
        maps: &[LoadedMap],
        images: &ImageCache,
        diagnostics: &mut Diagnostics,
    ) -> io::Result<()> {
        let roughness =
            maps.iter().find(|m| matches!(m.slot, TextureSlot::Roughness | TextureSlot::Shininess));
        let metallic = maps.iter().find(|m| m.slot == TextureSlot::Metallic);
        let Some(primary) = roughness.or(metallic) else { return Ok(()) };
        if let Some(LoadedMap { slot, map, .. }) = roughness {
            pbr.roughness = if *slot == TextureSlot::Shininess { 1.0 } else { map.strength };
        }
        if let Some(LoadedMap { map, .. }) = metallic {
            pbr.metallic = map.strength;
            if (map.scale, map.offset) != (primary.map.scale, primary.map.offset) {
                diagnostics.add_occurrence(
                    DiagnosticKind::UNUSED_OPTION,
                    format!("-s and -o of {}", map.name),
                );
            }
        }

        let key = [roughness, metallic].map(|map| map.map(LoadedMap::get_key));
        let packed_key = |channel| Some((Arc::as_ptr(&primary.image).addr(), channel, None));
        let is_packed = key[0] == packed_key(ImageChannel::Green)
            && (pbr.metallic == 0.0 || key[1] == packed_key(ImageChannel::Blue));
        let image = match self.0.get(&key) {
            _ if is_packed => primary.image.clone(),
            Some(image) => image.clone(),
            None => {
                let [green, blue] = [roughness, metallic].map(|map| map.map(LoadedMap::to_source));
                let image = images.pack_metallic_roughness(green.as_ref(), blue.as_ref())?;
                self.0.entry(key).or_insert(Arc::new(image)).clone()
            }
        };
        pbr.texture = Some(primary.map.to_texture(image));
        Ok(())
    }
}
