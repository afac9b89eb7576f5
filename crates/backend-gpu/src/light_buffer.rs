//! Packs light, shadow map and cookie parameters into an array of `vec4`s for `lights.wgsl`.
//!
//! Each light is its uniforms followed by one `vec4` with its type and offsets. Shadow map and
//! cookie records follow all the lights.

use inei_prepare::{PreparedFrame, ShadowMap};
use inei_shading::{LightProjectionUniforms, LightUniforms};

use crate::{Error, atlas::AtlasLayout, cookie_atlas::LightCookieAtlas, uniforms::pack_vec4s};

/// The `vec4` count of the guaranteed 16 KiB uniform buffer size. Larger light buffers are stored
/// in a texture.
pub const MAX_UNIFORM_VEC4_COUNT: usize = 1024;

/// The width of the fallback light texture, in `vec4` texels.
pub const LIGHT_TEXTURE_WIDTH: usize = 1024;

pub struct LightBuffer {
    pub vec4s: Vec<[f32; 4]>,
}

/// The layout of all of a frame's shadow maps in one texture.
pub struct ShadowAtlas {
    pub maps: Vec<ShadowMap>,
    pub layout: AtlasLayout,
}

impl ShadowAtlas {
    /// Downscales all maps until the atlas fits within `max_dimension`.
    pub fn new(frame: &PreparedFrame, max_dimension: u32) -> Result<Self, Error> {
        let maps = frame.reduce_shadow_maps();
        let try_pack = |factor: u32| {
            let maps: Vec<_> = maps.iter().map(|map| map.downscale(factor)).collect();
            let sizes: Vec<_> = maps.iter().map(|map| [map.view.width, map.view.height]).collect();
            Some(Self { layout: AtlasLayout::pack(&sizes, max_dimension)?, maps })
        };
        (1..=64).find_map(try_pack).ok_or(Error::TooLarge("the shadow map atlas"))
    }
}

impl LightBuffer {
    pub fn new(
        frame: &PreparedFrame,
        shadow_atlas: &ShadowAtlas,
        cookie_atlas: &LightCookieAtlas,
    ) -> Self {
        let lights_end = frame.lights.len() * (pack_vec4s(&LightUniforms::default()).len() + 1);
        let shadow_map_stride = pack_vec4s(&LightProjectionUniforms::default()).len() + 1;
        let pack_region =
            |[x, y]: [u32; 2], width: u32, height: u32| [x, y, width, height].map(|n| n as f32);
        let (mut light_data, mut projection_data) = (Vec::new(), Vec::new());
        let mut maps = shadow_atlas.maps.iter().zip(&shadow_atlas.layout.origins);
        for light in &frame.lights {
            let shadow_map_offset = projection_data.len();
            let is_cube = light.shadow_maps.iter().any(|map| map.cube_face.is_some());
            let map_count = if is_cube { 6 } else { light.shadow_maps.len() };
            projection_data.resize(shadow_map_offset + map_count * shadow_map_stride, [0.0; 4]);
            for (map, &origin) in maps.by_ref().take(light.shadow_maps.len()) {
                let start =
                    shadow_map_offset + usize::from(map.cube_face.unwrap_or(0)) * shadow_map_stride;
                let record = [
                    pack_vec4s(&map.projection),
                    vec![pack_region(origin, map.view.width, map.view.height)],
                ]
                .concat();
                projection_data[start..start + shadow_map_stride].copy_from_slice(&record);
            }

            let cookie_offset = light.cookie.as_ref().map_or(0, |cookie| {
                let start = lights_end + projection_data.len();
                let levels = cookie_atlas.get_level_regions(&cookie.texture.mips);
                projection_data.extend(pack_vec4s(&cookie.projection));
                projection_data.push([levels.len() as f32; 4]);
                projection_data.extend(
                    levels
                        .iter()
                        .map(|&(origin, [width, height])| pack_region(origin, width, height)),
                );
                start
            });
            light_data.extend(pack_vec4s(&light.uniforms));
            light_data.push(
                [
                    light.light_type as usize,
                    lights_end + shadow_map_offset,
                    map_count,
                    cookie_offset,
                ]
                .map(|n| n as f32),
            );
        }
        Self { vec4s: [light_data, projection_data].concat() }
    }

    pub fn fits_uniform_buffer(&self) -> bool {
        self.vec4s.len() <= MAX_UNIFORM_VEC4_COUNT
    }
}
