//! Render target textures.

use std::collections::HashMap;

use wgpu::{TextureFormat, TextureUsages, TextureView};

use crate::{Context, upload::create_default_view};

pub const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;

/// The purpose of a render target.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TargetKind {
    ShadowAtlas,
    Depth,
    Multisampled,
    Resolved,
    PeelDepth(usize),
    #[cfg(not(target_family = "wasm"))]
    Output,
}

/// Caches each render target until a different format, size or sample count is requested.
#[derive(Default)]
pub struct RenderTargetCache(HashMap<TargetKind, TextureView>);

impl RenderTargetCache {
    pub fn get_or_create(
        &mut self,
        context: &Context,
        kind: TargetKind,
        format: TextureFormat,
        size: [u32; 2],
        sample_count: u32,
    ) -> TextureView {
        let is_compatible = |view: &&TextureView| {
            let texture = view.texture();
            (texture.format(), [texture.width(), texture.height()], texture.sample_count())
                == (format, size, sample_count)
        };
        if let Some(view) = self.0.get(&kind).filter(is_compatible) {
            return view.clone();
        }
        let read_usage = match kind {
            TargetKind::Depth | TargetKind::Multisampled => TextureUsages::empty(),
            TargetKind::ShadowAtlas | TargetKind::Resolved | TargetKind::PeelDepth(_) => {
                TextureUsages::TEXTURE_BINDING
            }
            #[cfg(not(target_family = "wasm"))]
            TargetKind::Output => TextureUsages::COPY_SRC,
        };
        let view = create_default_view(&context.texture(
            format,
            size,
            TextureUsages::RENDER_ATTACHMENT | read_usage,
            1,
            sample_count,
        ));
        self.0.insert(kind, view.clone());
        view
    }
}
