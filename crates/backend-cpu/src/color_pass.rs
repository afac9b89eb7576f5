//! The color pass: rasterizes, shades and resolves each tile.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::{DrawKind, PreparedFrame, Samples};

use crate::{
    DepthMap,
    geometry::{BinEntry, Pass, TileBins},
    raster::{
        ABuffer, AlphaTestTarget, DepthTieBreaker, DrawOrder, TransparentTile, TriangleSetup,
        VisibilityBuffer, rasterize, shade_deep_layers,
    },
    shade::{ShadingContext, TileShader},
    simd::{SimdLevel, with_simd},
    tiles::{Tile, process_tiles_in_parallel, split_into_tile_rows},
};

/// Once a tile's alpha tests have deferred this many fragments to blending, further blended
/// entries skip the test, which bounds that list.
const MAX_DEFERRED_FRAGMENTS: usize = 1 << 16;

pub fn render_color(
    simd_level: SimdLevel,
    frame: &PreparedFrame,
    pass: &Pass,
    bins: &TileBins,
    depth_maps: &[DepthMap],
    pixels: &mut [[u8; 4]],
) {
    let context = ShadingContext::new(frame, depth_maps);
    let size = [frame.view.width as usize, frame.view.height as usize];
    process_tiles_in_parallel(
        split_into_tile_rows(pixels, size[0], |tile| bins.get_entries(tile).is_empty()),
        size,
        |tiles| {
            with_simd!(simd_level, simd => match frame.samples {
                Samples::One => render_tiles::<_, 1>(simd, &context, pass, bins, tiles),
                Samples::Four => render_tiles::<_, 4>(simd, &context, pass, bins, tiles),
            });
        },
    );
}

#[simd]
fn render_tiles<S: Simd, const N: usize>(
    simd: S,
    context: &ShadingContext,
    pass: &Pass,
    bins: &TileBins,
    tiles: &mut dyn Iterator<Item = Tile<[u8; 4]>>,
) {
    let (mut visibility, mut a_buffer) = (VisibilityBuffer::<S, N>::new(simd), ABuffer::new(simd));
    let mut shader = TileShader::new(simd, context);
    let (mut draw_order, mut blended_entries, mut translucent) =
        (DrawOrder::default(), Vec::new(), Vec::new());
    for mut tile in tiles {
        let entries = bins.get_entries(tile.index);
        if entries.is_empty() {
            tile.fill(shader.background());
            continue;
        }
        let tie_breaker = DepthTieBreaker::new(pass, entries);
        visibility.clear();
        draw_order.rebuild(pass, entries, |draw_call| draw_call.has_transparency);
        rasterize_opaque(
            simd,
            &tie_breaker,
            bins,
            tile.origin,
            &draw_order.opaque,
            &mut visibility,
        );

        blended_entries.clear();
        translucent.clear();
        for &entry_index in &draw_order.non_opaque {
            if visibility.occludes(simd, &entries[entry_index], tile.origin) {
                continue;
            } else if should_alpha_test(pass, &entries[entry_index], translucent.len()) {
                let translucent = Some(&mut translucent);
                let mut alpha_test = AlphaTestTarget {
                    visibility: &mut visibility,
                    tie_breaker: &tie_breaker,
                    opaque_threshold: 1.0,
                    translucent,
                };
                alpha_test.rasterize_entry(simd, bins, entry_index, tile.origin);
            } else {
                blended_entries.push(entry_index);
            }
        }
        let has_transparency = !(blended_entries.is_empty() && translucent.is_empty());
        shader.begin_tile(tile.origin, has_transparency);
        if has_transparency {
            let transparent = TransparentTile {
                tie_breaker: &tie_breaker,
                bins,
                origin: tile.origin,
                entry_indices: &blended_entries,
                translucent: &translucent,
                opaque: &visibility,
            };
            rasterize_transparent(simd, &transparent, &mut a_buffer);
            if a_buffer.has_overflowed() {
                shade_deep_layers(simd, &transparent, &mut |layer| {
                    shader.shade_layer(simd, &tie_breaker, layer, true);
                    *shader.get_active_blocks()
                });
            } else {
                for layer in a_buffer.iter_layers() {
                    shader.shade_layer(simd, &tie_breaker, layer, true);
                }
            }
        }
        shader.shade_layer(simd, &tie_breaker, visibility.as_layer_view(), false);
        shader.resolve_tile(&mut tile);
    }
}

/// Whether to evaluate alpha during rasterization. That has a fixed cost per block regardless of
/// coverage, so small blended triangles are deferred to shading, which compacts their fragments.
#[inline(always)]
fn should_alpha_test(pass: &Pass, entry: &BinEntry, deferred_count: usize) -> bool {
    const MIN_BLOCKS_PER_TRIANGLE: u32 = 8;
    let (draw, [left, right, top, bottom]) =
        (pass.resolve_entry(entry).0.draw, entry.block_bounds.map(u32::from));
    let is_large = (right + 1 - left) * (bottom + 1 - top)
        >= MIN_BLOCKS_PER_TRIANGLE * entry.lane_mask.count_ones();
    let may_defer = is_large && deferred_count < MAX_DEFERRED_FRAGMENTS;
    draw.uniforms.alpha_cutoff > 0.0
        || draw.uniforms.opacity == 1.0 && draw.kind != DrawKind::Ground && may_defer
}

#[simd]
#[inline(never)]
pub fn rasterize_opaque<S: Simd, const N: usize>(
    simd: S,
    tie_breaker: &DepthTieBreaker,
    bins: &TileBins,
    origin: [i32; 2],
    entry_indices: &[usize],
    visibility: &mut VisibilityBuffer<S, N>,
) {
    for &entry_index in entry_indices {
        let entry = &tie_breaker.entries[entry_index];
        if !visibility.occludes(simd, entry, origin) {
            let triangles =
                TriangleSetup::new(simd, tie_breaker.pass, bins, entry, entry_index, origin);
            rasterize(&triangles, &mut (&mut *visibility, tie_breaker));
        }
    }
}

#[simd]
#[inline(never)]
fn rasterize_transparent<S: Simd, const N: usize>(
    simd: S,
    tile: &TransparentTile<S, N>,
    layers: &mut ABuffer<S, N>,
) {
    let TransparentTile { tie_breaker, bins, origin, entry_indices, translucent, opaque } = *tile;
    layers.clear();
    layers.insert_translucent(simd, translucent, opaque, tie_breaker);
    let mut target = (layers, opaque, tie_breaker);
    for &index in entry_indices {
        if target.0.has_overflowed() {
            return;
        }
        let triangles = TriangleSetup::new(
            simd,
            tie_breaker.pass,
            bins,
            &tie_breaker.entries[index],
            index,
            origin,
        );
        rasterize(&triangles, &mut target);
    }
}
