//! The texture atlas of light cookies.

use std::sync::Arc;

use inei_prepare::{MipChain, PreparedFrame};
use wgpu::TextureView;

use crate::{
    Context, Error,
    atlas::AtlasLayout,
    upload::{
        TextureRegion, UPLOAD_USAGES, collect_levels_within, create_default_view,
        select_texture_format,
    },
};

/// All mip levels of all light cookies in one texture, so that their count is not limited by
/// bindings.
pub struct LightCookieAtlas {
    chains: Vec<(Arc<MipChain>, Vec<TextureRegion>)>,
    pub texture: TextureView,
}

impl LightCookieAtlas {
    /// An empty atlas, with a placeholder `texture` to bind.
    pub fn empty(texture: TextureView) -> Self {
        Self { chains: Vec::new(), texture }
    }

    pub fn get_level_regions(&self, mips: &Arc<MipChain>) -> &[TextureRegion] {
        let entry = self.chains.iter().find(|(chain, _)| Arc::ptr_eq(chain, mips));
        entry.map_or(&[], |(_, regions)| regions)
    }

    pub fn update(&mut self, context: &Context, frame: &PreparedFrame) -> Result<(), Error> {
        let mut chains: Vec<_> = frame
            .lights
            .iter()
            .flat_map(|light| &light.cookie)
            .map(|cookie| &cookie.texture.mips)
            .collect();
        if chains.iter().all(|chain| !self.get_level_regions(chain).is_empty()) {
            return Ok(());
        }
        chains.sort_by_key(|chain| Arc::as_ptr(chain));
        chains.dedup_by(|a, b| Arc::ptr_eq(a, b));

        // Drop the largest mip levels until the atlas fits.
        let max_dimension = context.max_texture_dimension();
        let try_pack = |max_level_dimension: u32| {
            let levels: Vec<_> = chains
                .iter()
                .map(|chain| collect_levels_within(chain, max_level_dimension))
                .collect();
            let sizes: Vec<_> =
                levels.iter().flatten().map(|level| [level.width, level.height]).collect();
            Some((AtlasLayout::pack(&sizes, max_dimension)?, levels))
        };
        let (atlas, levels) = (0..8)
            .find_map(|shift| try_pack(max_dimension >> shift))
            .ok_or(Error::TooLarge("the atlas of projected textures"))?;

        let encoding = chains[0].encoding;
        let texture =
            context.texture(select_texture_format(encoding), atlas.size, UPLOAD_USAGES, 1, 1);
        let mut origins = atlas.origins.into_iter();
        let uploaded = chains.into_iter().zip(levels).map(|(chain, levels)| {
            let regions = levels.iter().zip(origins.by_ref()).map(|(level, origin)| {
                let size = [level.width, level.height];
                context.write_texture(
                    &texture,
                    0,
                    (origin, size),
                    level.to_rgba8(encoding).as_flattened(),
                );
                (origin, size)
            });
            (Arc::clone(chain), regions.collect())
        });
        *self = Self { chains: uploaded.collect(), texture: create_default_view(&texture) };
        Ok(())
    }
}
