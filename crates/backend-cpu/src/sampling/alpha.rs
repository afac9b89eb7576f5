//! Evaluates alpha for the alpha test during rasterization.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::Draw;
use inei_shading::{
    DITHER_PERIOD, FrameUniforms, Real, apply_transmission, count_covered_samples, evaluate_alpha,
};

use super::{PacketAttributes, RequiredAttributes, get_block_pixel_coords, texture::BatchSampler};
use crate::{
    geometry::{DrawCall, Packet},
    simd::{F, Lanes, Mask},
    tiles::TILE_SIZE,
};

const _: () = assert!(TILE_SIZE.is_multiple_of(DITHER_PERIOD));

/// Evaluates the alpha of a packet's triangles within one tile.
pub struct AlphaEvaluator<'a, S: Simd> {
    draw: &'a Draw,
    attributes: PacketAttributes<S>,
}

impl<'a, S: Simd> AlphaEvaluator<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, draw_call: &DrawCall<'a>, packet: &Packet, origin: [i32; 2]) -> Self {
        let maps =
            [draw_call.draw.textures.get_alpha_texture(), draw_call.draw.get_transmission_map()];
        let uvs = [false, true].map(|uses_second_uvs| {
            maps.iter().flatten().any(|texture| texture.uses_second_uvs == uses_second_uvs)
        });
        let required = RequiredAttributes {
            uvs,
            color: draw_call.draw.has_vertex_alpha,
            ..RequiredAttributes::default()
        };
        let mut attributes = PacketAttributes::new(simd);
        attributes.load(simd, (draw_call, packet), origin, &required, &FrameUniforms::default());
        Self { draw: draw_call.draw, attributes }
    }

    /// Returns the samples of `block` that are opaque at `alpha`, and the pixels that need
    /// blending.
    #[inline(always)]
    pub fn classify_samples<const N: usize>(
        &self,
        alpha: F<S>,
        block: usize,
        opaque_threshold: f32,
    ) -> ([Mask<S>; N], Mask<S>) {
        let is_opaque = alpha.simd_ge(opaque_threshold);
        let mut opaque_samples = [is_opaque; N];
        if !self.draw.is_alpha_tested() {
            return (opaque_samples, !is_opaque & alpha.simd_gt(0.0));
        }
        let ((x, y), coverage) = (get_block_pixel_coords(alpha.simd, block), Lanes(alpha));
        let covered_count = count_covered_samples(coverage, [x, y], coverage.constant(N as f32)).0;
        for (index, mask) in opaque_samples.iter_mut().enumerate() {
            *mask = covered_count.simd_gt(index as f32);
        }
        (opaque_samples, Mask::splat(alpha.simd, false))
    }

    /// The alpha of the triangle in `lane`, at the pixels of `block`.
    #[simd]
    #[inline(never)]
    pub fn evaluate(&self, simd: S, lane: usize, block: usize) -> F<S> {
        let hit = self.attributes.compute_barycentrics(lane, get_block_pixel_coords(simd, block));
        let material = Lanes::splat_uniforms(simd, &self.draw.uniforms);
        let one = Lanes::splat(simd, 1.0);
        let (mut vertex_alpha, mut texel, mut lod) = (one, one, one.constant(0.0));
        if self.draw.has_vertex_alpha {
            vertex_alpha = hit.barycentrics.interpolate(lane, &self.attributes.color[3]);
        }
        if let Some(texture) = self.draw.textures.get_alpha_texture() {
            let coordinates =
                self.attributes.interpolate_tex_coords(texture.uses_second_uvs.into(), lane, &hit);
            let mut sampler = BatchSampler::<S, 1>::new(simd);
            sampler.set_coordinates(0, texture, coordinates);
            sampler.sample_alphas(simd, texture, 1);
            (texel, lod) = (sampler.alphas[0], sampler.get_lod(0));
        }
        let mut alpha = evaluate_alpha(&material, vertex_alpha, texel, lod);
        if self.draw.uniforms.transmission > 0.0 {
            let mut texel = alpha.constant(1.0);
            if let Some(map) = self.draw.get_transmission_map() {
                let coordinates =
                    self.attributes.interpolate_tex_coords(map.uses_second_uvs.into(), lane, &hit);
                let mut sampler = BatchSampler::<S, 1>::new(simd);
                sampler.set_coordinates(0, map, coordinates);
                sampler.sample_colors(simd, map, 1);
                texel = sampler.colors[0].x;
            }
            alpha = apply_transmission(&material, alpha, texel);
        }
        alpha.0
    }
}
