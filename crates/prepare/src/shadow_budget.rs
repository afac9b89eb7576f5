//! Limits the total size of a frame's shadow maps, based on the image resolution.

use crate::{PreparedFrame, ShadowMap};

/// A reduced map keeps at least this many texels for each pixel, along each axis, on a surface
/// that is as far from the light as from the camera.
const MIN_TEXELS_PER_PIXEL: f64 = 2.0;

impl PreparedFrame {
    /// Maps with no more texels than this in total (128 MiB) are always drawn in full.
    pub const SMALL_SHADOW_TEXEL_COUNT: u64 = 1 << 25;

    /// The shadow maps of all lights, in order.
    pub fn get_shadow_maps(&self) -> impl Iterator<Item = &ShadowMap> {
        self.lights.iter().flat_map(|light| &light.shadow_maps)
    }

    /// Returns the total texel count of all shadow maps.
    pub fn count_shadow_texels(&self) -> u64 {
        let views = self.get_shadow_maps().map(|map| &map.view);
        views.map(|view| u64::from(view.width) * u64::from(view.height)).sum()
    }

    /// Returns the shadow maps for a backend that must allocate all of them at once. Above
    /// [`Self::SMALL_SHADOW_TEXEL_COUNT`], the maps of point and spot lights are downscaled to the
    /// resolution that the image can show.
    pub fn reduce_shadow_maps(&self) -> Vec<ShadowMap> {
        let excess = self.count_shadow_texels() as f64 / Self::SMALL_SHADOW_TEXEL_COUNT as f64;
        let reduce_map = |map: &ShadowMap| {
            let max_factor = self.view.pixel_size / map.view.pixel_size / MIN_TEXELS_PER_PIXEL;
            let factor = excess.sqrt().ceil().min(max_factor) as u32;
            if factor > 1 && !map.view.is_orthographic() {
                map.downscale(factor)
            } else {
                map.clone()
            }
        };
        self.get_shadow_maps().map(reduce_map).collect()
    }
}
