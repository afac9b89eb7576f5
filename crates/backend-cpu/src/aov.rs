//! Arbitrary output variables (AOVs): depth, normal, mask and IDs of the nearest opaque surface at
//! each pixel center.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::{DrawKind, PreparedFrame};
use inei_scene::Shading;
use inei_shading::{OPAQUE_THRESHOLD, Real, V3};

use crate::{
    color_pass::rasterize_opaque,
    depth_planes::DepthPlanes,
    geometry::{Pass, TileBins},
    raster::{AlphaTestTarget, DepthTieBreaker, DrawOrder, VisibilityBuffer},
    sampling::{Barycentrics, PacketAttributes, RequiredAttributes, get_block_pixel_coords},
    shade::{FullBlocks, PacketCoverage},
    simd::{F, I, LANES, Lanes, SimdLevel, permute, with_simd},
    tiles::{BLOCKS_PER_TILE, TILE_SIZE, Tile, process_tiles_in_parallel, split_into_tile_rows},
};

/// AOV output buffers, top row first. The default requests no output.
#[derive(Default)]
pub struct AovBuffers<'a> {
    depth: &'a mut [f32],
    normal: &'a mut [[f32; 3]],
    mask: &'a mut [bool],
    object_id: &'a mut [i32],
    face_id: &'a mut [i32],
    /// A function pointer, so that programs that request no AOVs, such as the web build, do not
    /// link this module's code.
    pub(crate) render_fn: Option<RenderFn>,
}

type RenderFn = fn(SimdLevel, &PreparedFrame, &Pass, &TileBins, &mut AovBuffers);

impl<'a> AovBuffers<'a> {
    /// Takes buffers for view-space depth in scene units, the camera-facing unit normal, the
    /// coverage mask, and the object and face indices. Uncovered pixels get 0, or −1 for the
    /// indices. Pass an empty slice to skip an output.
    pub fn new(
        depth: &'a mut [f32],
        normal: &'a mut [[f32; 3]],
        mask: &'a mut [bool],
        [object_id, face_id]: [&'a mut [i32]; 2],
    ) -> Self {
        Self { depth, normal, mask, object_id, face_id, render_fn: Some(render_aovs) }
    }

    pub(crate) fn lengths(&self) -> [usize; 5] {
        [
            self.depth.len(),
            self.normal.len(),
            self.mask.len(),
            self.object_id.len(),
            self.face_id.len(),
        ]
    }
}

/// One tile of each of the [`AovBuffers`].
struct AovTiles<'a> {
    index: usize,
    origin: [i32; 2],
    depth: Option<Tile<'a, f32>>,
    normal: Option<Tile<'a, [f32; 3]>>,
    mask: Option<Tile<'a, bool>>,
    object_id: Option<Tile<'a, i32>>,
    face_id: Option<Tile<'a, i32>>,
}

/// A tile's AOV values, in block layout.
struct AovBlocks<S: Simd> {
    depth: [F<S>; BLOCKS_PER_TILE],
    normal: [V3<Lanes<S>>; BLOCKS_PER_TILE],
    object_id: [I<S>; BLOCKS_PER_TILE],
    face_id: [I<S>; BLOCKS_PER_TILE],
}

fn render_aovs(
    simd_level: SimdLevel,
    frame: &PreparedFrame,
    pass: &Pass,
    bins: &TileBins,
    aovs: &mut AovBuffers,
) {
    let size = [frame.view.width as usize, frame.view.height as usize];
    let (width, column_count) = (size[0], size[0].div_ceil(TILE_SIZE));
    let depth_and_normal = split_into_tile_rows(aovs.depth, width, |_| false)
        .zip(split_into_tile_rows(aovs.normal, width, |_| false));
    let ids = split_into_tile_rows(aovs.object_id, width, |_| false).zip(split_into_tile_rows(
        aovs.face_id,
        width,
        |_| false,
    ));
    let tile_rows = depth_and_normal
        .zip(ids)
        .zip(split_into_tile_rows(aovs.mask, width, |_| false))
        .enumerate();
    let tile_rows =
        tile_rows.map(|(y, (((mut depth, mut normal), (mut object, mut face)), mut mask))| {
            (0..column_count).map(move |x| AovTiles {
                index: y * column_count + x,
                origin: [x, y].map(|tile_coordinate| (tile_coordinate * TILE_SIZE) as i32),
                depth: depth.next(),
                normal: normal.next(),
                mask: mask.next(),
                object_id: object.next(),
                face_id: face.next(),
            })
        });
    process_tiles_in_parallel(
        tile_rows,
        size,
        |queue| with_simd!(simd_level, simd => render_tiles(simd, frame, pass, bins, queue)),
    );
}

#[simd]
fn render_tiles<S: Simd>(
    simd: S,
    frame: &PreparedFrame,
    pass: &Pass,
    bins: &TileBins,
    queue: &mut dyn Iterator<Item = AovTiles>,
) {
    let (zero, invalid_id) = (Lanes::splat(simd, 0.0), I::splat(simd, -1));
    let (mut visibility, mut coverage) =
        (VisibilityBuffer::<S, 1>::new(simd), PacketCoverage::new());
    let mut interpolants = (PacketAttributes::new(simd), DepthPlanes::new(simd, frame));
    let mut draw_order = DrawOrder::default();
    let mut aov_blocks = Box::new(AovBlocks {
        depth: [zero.0; BLOCKS_PER_TILE],
        normal: [V3::splat(zero); BLOCKS_PER_TILE],
        object_id: [invalid_id; BLOCKS_PER_TILE],
        face_id: [invalid_id; BLOCKS_PER_TILE],
    });
    for mut tiles in queue {
        let tie_breaker = DepthTieBreaker::new(pass, bins.get_entries(tiles.index));
        if tie_breaker.entries.is_empty() {
            tiles.clear();
            continue;
        }
        visibility.clear();
        draw_order.rebuild(pass, tie_breaker.entries, |draw_call| draw_call.has_varying_alpha);
        rasterize_opaque(
            simd,
            &tie_breaker,
            bins,
            tiles.origin,
            &draw_order.opaque,
            &mut visibility,
        );
        for &entry_index in &draw_order.non_opaque {
            if !visibility.occludes(simd, &tie_breaker.entries[entry_index], tiles.origin) {
                let mut alpha_test = AlphaTestTarget {
                    visibility: &mut visibility,
                    tie_breaker: &tie_breaker,
                    opaque_threshold: OPAQUE_THRESHOLD,
                    translucent: None,
                };
                alpha_test.rasterize_entry(simd, bins, entry_index, tiles.origin);
            }
        }
        aov_blocks.depth.fill(zero.0);
        aov_blocks.object_id.fill(invalid_id);
        if tiles.normal.is_some() {
            aov_blocks.normal.fill(V3::splat(zero));
        }
        if tiles.face_id.is_some() {
            aov_blocks.face_id.fill(invalid_id);
        }
        aov_blocks.evaluate(
            simd,
            frame,
            &tie_breaker,
            (&visibility, &mut coverage),
            &mut interpolants,
            &tiles,
        );
        aov_blocks.store(&mut tiles);
    }
}

impl AovTiles<'_> {
    fn clear(&mut self) {
        self.depth.iter_mut().for_each(|tile| tile.fill(0.0));
        self.normal.iter_mut().for_each(|tile| tile.fill([0.0; 3]));
        self.mask.iter_mut().for_each(|tile| tile.fill(false));
        self.object_id.iter_mut().chain(&mut self.face_id).for_each(|tile| tile.fill(-1));
    }
}

impl<S: Simd> AovBlocks<S> {
    /// Intersects each pixel's ray with its triangle. The visibility buffer's depths are inexact,
    /// because they come from snapped vertices.
    #[simd]
    #[inline(never)]
    fn evaluate(
        &mut self,
        simd: S,
        frame: &PreparedFrame,
        tie_breaker: &DepthTieBreaker,
        buffers: (&VisibilityBuffer<S, 1>, &mut PacketCoverage),
        interpolants: &mut (PacketAttributes<S>, DepthPlanes<S>),
        tiles: &AovTiles,
    ) {
        let ((visibility, coverage), (attributes, depth_planes)) = (buffers, interpolants);
        coverage.scan_layer(
            simd,
            visibility.as_layer_view(),
            tie_breaker.entries.len(),
            &[u32::MAX; BLOCKS_PER_TILE],
        );
        while let Some((entry_index, full_blocks, partial_blocks)) = coverage.pop_entry() {
            let (draw_call, packet) =
                tie_breaker.pass.resolve_entry(&tie_breaker.entries[entry_index]);
            let DrawKind::Submesh { object_index: object, first_face } = draw_call.draw.kind else {
                continue;
            };
            let is_smooth = draw_call.draw.shading != Shading::Flat;
            if tiles.normal.is_some() {
                let needs = RequiredAttributes {
                    geometry: true,
                    vertex_normals: is_smooth,
                    ..RequiredAttributes::default()
                };
                attributes.load(simd, (draw_call, packet), tiles.origin, &needs, &frame.uniforms);
            }
            if tiles.depth.is_some() {
                depth_planes.load(simd, draw_call.draw, packet, tiles.origin);
            }
            let mut faces = [-1; LANES];
            if let Some(first_face) = first_face.filter(|_| tiles.face_id.is_some()) {
                for (face, &triangle) in faces.iter_mut().zip(&packet.triangle_indices) {
                    *face =
                        first_face.wrapping_add(draw_call.draw.mesh.face(triangle)).cast_signed();
                }
            }
            for block in full_blocks
                .flat_map(FullBlocks::iter_blocks)
                .chain(partial_blocks.map(|block_coverage| block_coverage.block.into()))
            {
                let [ids] = visibility.read_block(simd, block).ids;
                let (entry_mask, lanes) =
                    ((ids >> LANES.ilog2()).simd_eq(entry_index as u32), ids & (LANES as u32 - 1));
                let pixels = get_block_pixel_coords(simd, block);
                if tiles.depth.is_some() {
                    let depth = depth_planes.evaluate(lanes, pixels.0.0, pixels.1.0);
                    self.depth[block] = entry_mask.select(depth, self.depth[block]);
                }
                self.object_id[block] =
                    entry_mask.select(I::splat(simd, object.cast_signed()), self.object_id[block]);
                let faces = permute(&I::simd_from(simd, faces).bitcast(), lanes);
                self.face_id[block] = entry_mask.select(faces.bitcast(), self.face_id[block]);
                if tiles.normal.is_some() {
                    // An edge-on triangle may cover a pixel only because its vertices were snapped.
                    let Barycentrics { u, v } =
                        attributes.compute_barycentrics(lanes, pixels).barycentrics;
                    let at = Barycentrics {
                        u: Lanes(u.0.max(-0.5).min(1.5)),
                        v: Lanes(v.0.max(-0.5).min(1.5)),
                    };
                    let (new, old) = (
                        attributes.interpolate_normal(lanes, at, is_smooth).normalize(),
                        self.normal[block],
                    );
                    let (x, y) = (
                        Lanes::select(entry_mask, new.x, old.x),
                        Lanes::select(entry_mask, new.y, old.y),
                    );
                    self.normal[block] = V3::new(x, y, Lanes::select(entry_mask, new.z, old.z));
                }
            }
        }
    }

    #[inline(always)]
    fn store(&self, tiles: &mut AovTiles) {
        if let Some(tile) = &mut tiles.depth {
            tile.store(&self.depth);
        }
        if let Some(tile) = &mut tiles.normal {
            tile.store_with(|block, lane| {
                let V3 { x, y, z } = &self.normal[block];
                [x.0.as_slice()[lane], y.0.as_slice()[lane], z.0.as_slice()[lane]]
            });
        }
        if let Some(tile) = &mut tiles.mask {
            tile.store_with(|block, lane| self.object_id[block].as_slice()[lane] >= 0);
        }
        if let Some(tile) = &mut tiles.object_id {
            tile.store(&self.object_id);
        }
        if let Some(tile) = &mut tiles.face_id {
            tile.store(&self.face_id);
        }
    }
}
