//! Environment maps, prefiltered per roughness level.

mod octahedral;
mod panorama;

use std::{fmt, sync::Arc};

use glam::Vec3A;
use inei_scene::Panorama;
use inei_shading::{ENVIRONMENT_LEVEL_COUNT, MIN_ENVIRONMENT_RESOLUTION, compute_level_roughness};
use rayon::prelude::*;

use self::octahedral::OctahedralMap;
use crate::{Cache, studio};

/// The level 0 resolution for a panorama. The studio needs less, because its lights have soft
/// edges.
const PANORAMA_RESOLUTION: usize = 512;
const STUDIO_RESOLUTION: usize = 128;

/// The vertically stacked levels that `inei_shading::compute_prefiltered_coords` addresses.
pub struct EnvironmentMap {
    /// Width in texels. Each level occupies the top left of its own `width × width` square.
    pub width: usize,
    /// RGB9E5 texels: 9-bit red, green and blue mantissas from the low bits, then a 5-bit shared
    /// exponent.
    pub texels: Vec<u32>,
}

impl EnvironmentMap {
    fn new(base_level: OctahedralMap) -> Self {
        let width = base_level.resolution + 1;
        let mip_levels: Vec<_> = std::iter::successors(Some(base_level), |map| {
            (map.resolution > MIN_ENVIRONMENT_RESOLUTION).then(|| map.downsample())
        })
        .collect();
        let mut texels = vec![0; width * width * ENVIRONMENT_LEVEL_COUNT];
        texels.par_chunks_mut(width * width).enumerate().for_each(|(level, texels)| {
            let alpha = compute_level_roughness(level).powi(2);
            let mip_levels = &mip_levels[level.min(mip_levels.len() - 1)..];
            let prefiltered = (level > 0).then(|| OctahedralMap::prefilter_ggx(mip_levels, alpha));
            let map = prefiltered.as_ref().unwrap_or(&mip_levels[0]);
            for (texels, row) in
                texels.chunks_mut(width).zip(map.radiance.chunks(map.resolution + 1))
            {
                texels
                    .iter_mut()
                    .zip(row)
                    .for_each(|(texel, &radiance)| *texel = pack_rgb9e5(radiance));
            }
        });
        Self { width, texels }
    }
}

impl fmt::Debug for EnvironmentMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EnvironmentMap({})", self.width)
    }
}

/// Encodes each channel as `mantissa × 2^(exponent − 24)`.
fn pack_rgb9e5(radiance: Vec3A) -> u32 {
    let radiance = radiance.min(Vec3A::splat(65_000.0));
    // Scale the maximum channel slightly, so that rounding cannot overflow the 9-bit mantissa.
    let exponent = ((radiance.max_element() * 1.001).to_bits() >> 23).saturating_sub(127 - 16);
    let [r, g, b] =
        (radiance * f32::from_bits((127 + 24 - exponent) << 23) + 0.5).as_uvec3().into();
    r | g << 9 | b << 18 | exponent << 27
}

/// Caches the environment maps of the current panorama and of the studio.
#[derive(Default)]
pub(crate) struct EnvironmentCache {
    panoramas: Cache<Panorama, (), Arc<EnvironmentMap>>,
    studio: Option<Arc<EnvironmentMap>>,
}

impl EnvironmentCache {
    pub fn get_or_create(&mut self, panorama: Option<&Arc<Panorama>>) -> Arc<EnvironmentMap> {
        self.panoramas.refresh(panorama.map(|panorama| (panorama, ())), |panorama, ()| {
            // Supersample 2×, so that a small sun is not missed between texels.
            let supersampled =
                OctahedralMap::new(2 * PANORAMA_RESOLUTION, panorama::create_sampler(panorama));
            Arc::new(EnvironmentMap::new(supersampled.downsample()))
        });
        let create_studio_map = || {
            Arc::new(EnvironmentMap::new(OctahedralMap::new(
                STUDIO_RESOLUTION,
                studio::create_studio_radiance(),
            )))
        };
        Arc::clone(match panorama {
            Some(panorama) => self.panoramas.get(panorama, ()),
            None => self.studio.get_or_insert_with(create_studio_map),
        })
    }
}
