//! Deferred shading: converts the triangle ID at each sample to pixel colors.
//!
//! A *fragment* is one triangle in one pixel, regardless of its sample count. Its *weight* is its
//! fractional contribution, so a pixel is the weighted sum of its fragments. Transparent layers are
//! shaded first, front to back, and each attenuates the weights behind it.
//!
//! Fragments are grouped by packet, whose attributes are fetched once and selected per lane with a
//! permutation. They are collected in a batch, which is lit one light at a time.

mod ambient;
mod batch;
mod blinn_phong;
mod coverage;
mod cull;
mod fragment_pipeline;
mod fragments;
mod lighting;
mod packed_fragments;
mod surface;
mod tile_buffer;

pub use coverage::{FullBlocks, PacketCoverage};

use fearless_simd::prelude::*;
use inei_prepare::{Draw, Output, PreparedFrame, PreparedLight};
use inei_scene::Shading;

use self::{batch::FragmentBatch, cull::LightCones, tile_buffer::TileColorBuffer};
use crate::{
    DepthMap,
    raster::get_sample_offset,
    sampling::{PacketAttributes, RequiredAttributes},
    simd::{F, LANES, SetBits},
    tiles::{BLOCKS_PER_TILE, Tile},
};

/// Per-frame shading state shared by all threads.
pub struct ShadingContext<'a> {
    frame: &'a PreparedFrame,
    /// Each light, with its shadow maps.
    lights: Vec<(&'a PreparedLight, &'a [DepthMap])>,
    /// Cone culling data, in groups of 16 lights.
    cones: Vec<LightCones>,
    has_cones: bool,
    has_shadows: bool,
    has_cookies: bool,
}

impl<'a> ShadingContext<'a> {
    /// `depth_maps` must be in the order of the frame's lights.
    pub fn new(frame: &'a PreparedFrame, depth_maps: &'a [DepthMap]) -> Self {
        let mut remaining_maps = depth_maps;
        let lights = frame.lights.iter().map(|light| {
            (
                light,
                remaining_maps
                    .split_off(..light.shadow_maps.len())
                    .expect("expected one depth map per shadow map"),
            )
        });
        let cones: Vec<_> = frame.lights.chunks(LANES).map(LightCones::new).collect();
        Self {
            frame,
            has_cones: cones.iter().any(|cones| cones.spot_mask != 0),
            cones,
            lights: lights.collect(),
            has_shadows: !depth_maps.is_empty(),
            has_cookies: frame.lights.iter().any(|light| light.cookie.is_some()),
        }
    }

    fn get_required_attributes(&self, draw: &Draw) -> RequiredAttributes {
        let geometry = draw.is_lit() || self.frame.output != Output::Color;
        let tangents = geometry && draw.has_tangents();
        let is_gouraud = geometry && draw.shading == Shading::Gouraud;
        let has_per_pixel_lighting = self.has_shadows
            || self.has_cookies
            || self.frame.occlusion.is_some()
            || draw.uses_environment;
        let vertex_lighting = is_gouraud
            && self.frame.output == Output::Color
            && !has_per_pixel_lighting
            && draw.textures.normal.is_none();
        let geometric_normal = geometry && self.has_shadows && draw.receives_shadow;
        RequiredAttributes {
            vertex_lighting,
            geometry,
            vertex_normals: geometry && draw.shading != Shading::Flat,
            geometric_normal,
            may_skip_shadow_maps: geometric_normal
                && (!draw.casts_shadow || draw.mesh.bounds().is_flat()),
            uvs: draw.textures.get_used_uv_sets(),
            color: !draw.mesh.colors().is_empty(),
            alpha: draw.has_vertex_alpha,
            derived_tangents: geometry && draw.textures.normal.is_some() && !tangents,
            tangents,
            position_derivatives: geometry && self.has_cookies,
            gouraud_vertices: is_gouraud && !vertex_lighting,
        }
    }
}

/// One thread's scratch state for shading tiles with `N` samples per pixel.
pub struct TileShader<'a, S: Simd, const N: usize> {
    simd: S,
    coverage: PacketCoverage,
    pipeline: Box<FragmentPipeline<'a, S>>,
}

/// The part of a [`TileShader`] that is independent of the sample count.
struct FragmentPipeline<'a, S: Simd> {
    context: &'a ShadingContext<'a>,
    origin: [i32; 2],
    /// The X and Y offset of the centroid from the pixel center, indexed by sample mask. `None`
    /// without multisampling.
    centroid_offsets: Option<[F<S>; 2]>,
    required: RequiredAttributes,
    attributes: PacketAttributes<S>,
    /// Fragments that are shaded in block layout.
    block_batch: FragmentBatch<S>,
    /// Fragments compacted from anywhere in the tile.
    packed_batch: FragmentBatch<S>,
    /// The vertices of a packet's triangles, for Gouraud shading.
    vertex_batch: Option<Box<FragmentBatch<S>>>,
    color_buffer: TileColorBuffer<S>,
}

impl<'a, S: Simd, const N: usize> TileShader<'a, S, N> {
    pub fn new(simd: S, context: &'a ShadingContext<'a>) -> Self {
        let compute_centroid = |sample_mask: usize, axis: usize| {
            let offsets =
                SetBits(sample_mask as u64).map(|sample| get_sample_offset::<N>(sample)[axis] - 4);
            offsets.sum::<i32>() as f32 / 8.0 / sample_mask.count_ones().max(1) as f32
        };
        let pipeline = Box::new(FragmentPipeline {
            context,
            origin: [0; 2],
            centroid_offsets: (N > 1).then(|| {
                [0, 1]
                    .map(|axis| F::from_fn(simd, |sample_mask| compute_centroid(sample_mask, axis)))
            }),
            required: RequiredAttributes::default(),
            attributes: PacketAttributes::new(simd),
            block_batch: FragmentBatch::new(simd, true),
            packed_batch: FragmentBatch::new(simd, false),
            vertex_batch: None,
            color_buffer: TileColorBuffer::new(simd, context.frame, N),
        });
        Self { simd, coverage: PacketCoverage::new(), pipeline }
    }

    /// The encoded background pixel.
    pub fn background(&self) -> [u8; 4] {
        self.pipeline.color_buffer.background_pixel
    }

    /// For each block, 0 if the layers shaded so far have made it opaque.
    pub fn get_active_blocks(&self) -> &[u32; BLOCKS_PER_TILE] {
        &self.pipeline.color_buffer.active_blocks
    }

    /// Starts the tile whose top left pixel is `origin`.
    pub fn begin_tile(&mut self, origin: [i32; 2], has_transparency: bool) {
        self.pipeline.origin = origin;
        self.pipeline.color_buffer.begin_tile(self.simd, has_transparency);
    }

    /// Writes the tile's pixels.
    pub fn resolve_tile(&mut self, tile: &mut Tile<[u8; 4]>) {
        self.pipeline.color_buffer.resolve(self.simd, tile);
    }
}
