//! Material texture evaluation and final colors for a batch.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::{Draw, Output, PreparedFrame, TextureBinding};
use inei_shading::{
    Real, ShadingModelKind, SurfaceColors, V3, apply_transmission, binarize_alpha,
    compute_surface_color, depth_to_color, evaluate_alpha, normal_to_color,
};

use super::batch::{FragmentBatch, column};
use crate::{
    sampling::iter_vector_indices,
    simd::{LANES, Lanes},
};

impl<S: Simd> FragmentBatch<S> {
    /// Sets the coordinates of `self.sampler` for a texture that uses mesh UVs.
    #[simd]
    #[inline(never)]
    pub fn set_sampler_coordinates(&mut self, _: S, texture: &TextureBinding) {
        for vector_index in self.active_vectors() {
            self.sampler.set_coordinates(
                vector_index,
                texture,
                self.load_tex_coords(texture, vector_index),
            );
        }
    }

    /// Samples a texture at the mesh UVs into `self.sampler.colors`.
    #[inline(always)]
    pub fn sample_texture(&mut self, simd: S, texture: &TextureBinding) {
        self.set_sampler_coordinates(simd, texture);
        self.sampler.sample_colors(simd, texture, self.active_mask);
    }

    /// Computes `self.surface_colors` and `self.alphas`, and removes fully transparent vectors from
    /// `self.active_mask`. `is_opaque` forces alpha to 1, so that rounding cannot contradict the
    /// alpha test.
    #[simd]
    #[inline(never)]
    pub fn evaluate_material(
        &mut self,
        simd: S,
        frame: &PreparedFrame,
        draw: &Draw,
        is_opaque: bool,
    ) {
        let (frame_uniforms, material) = (
            Lanes::splat_uniforms(simd, &frame.uniforms),
            Lanes::splat_uniforms(simd, &draw.uniforms),
        );
        let (textures, alpha_texture) = (&*draw.textures, draw.textures.get_alpha_texture());
        if let Some(texture) = alpha_texture {
            self.set_sampler_coordinates(simd, texture);
            self.sampler.sample_alphas(simd, texture, self.active_mask);
        }
        for vector_index in self.active_vectors() {
            let one = Lanes::splat(simd, 1.0);
            let (mut vertex_alpha, mut texel, mut lod) = (one, one, one.constant(0.0));
            if draw.has_vertex_alpha {
                vertex_alpha = self.load(column::COLOR + 3, vector_index);
            }
            if alpha_texture.is_some() {
                (texel, lod) =
                    (self.sampler.alphas[vector_index], self.sampler.get_lod(vector_index));
            }
            self.alphas[vector_index] =
                if is_opaque { one } else { evaluate_alpha(&material, vertex_alpha, texel, lod) };
            self.active_mask ^=
                u64::from(!self.alphas[vector_index].any_positive()) << vector_index;
        }
        // If the color texture supplies alpha, its colors are premultiplied and its coordinates are
        // already set.
        let is_premultiplied = alpha_texture.is_some() && textures.opacity.is_none();
        match &textures.color {
            Some(texture) if is_premultiplied => {
                self.sampler.sample_colors(simd, texture, self.active_mask)
            }
            Some(texture) => self.sample_texture(simd, texture),
            None => {}
        }
        let white = V3::splat(Lanes::splat(simd, 1.0));
        for vector_index in self.active_vectors() {
            let mut diffuse =
                if textures.color.is_some() { self.sampler.colors[vector_index] } else { white };
            if is_premultiplied {
                diffuse =
                    diffuse.scale(white.x / self.sampler.alphas[vector_index].clamp_min(1e-6));
            }
            if !draw.mesh.colors().is_empty() {
                diffuse = diffuse * self.load3(column::COLOR, vector_index);
            }
            let texels = SurfaceColors { diffuse, ..SurfaceColors::splat(white) };
            self.surface_colors[vector_index] =
                SurfaceColors::new(draw.shading_model, &frame_uniforms, &material, texels);
        }
        if draw.uniforms.transmission > 0.0 && !is_opaque {
            let map = draw.get_transmission_map();
            if let Some(map) = map {
                self.sample_texture(simd, map);
            }
            for vector in self.active_vectors() {
                let texel = if map.is_some() { self.sampler.colors[vector].x } else { white.x };
                self.alphas[vector] = apply_transmission(&material, self.alphas[vector], texel);
            }
        }
        for (texture, is_emissive) in [(&textures.specular, false), (&textures.emissive, true)] {
            let Some(texture) =
                texture.as_ref().filter(|_| draw.shading_model != ShadingModelKind::Unlit)
            else {
                continue;
            };
            self.sample_texture(simd, texture);
            for vector_index in self.active_vectors() {
                let textured_colors = SurfaceColors::new(
                    draw.shading_model,
                    &frame_uniforms,
                    &material,
                    SurfaceColors::splat(self.sampler.colors[vector_index]),
                );
                if is_emissive {
                    self.surface_colors[vector_index].emissive = textured_colors.emissive;
                } else {
                    self.surface_colors[vector_index].specular = textured_colors.specular;
                }
            }
        }
    }

    /// Computes each fragment's color and alpha: from `self.surface_colors` if
    /// `has_varying_colors`, and otherwise from the material factors and the vertex color.
    #[simd]
    #[inline(never)]
    pub fn compute_final_colors(
        &mut self,
        simd: S,
        frame: &PreparedFrame,
        draw: &Draw,
        has_varying_colors: bool,
    ) {
        let (frame_uniforms, material) = (
            Lanes::splat_uniforms(simd, &frame.uniforms),
            Lanes::splat_uniforms(simd, &draw.uniforms),
        );
        let white = SurfaceColors::splat(V3::splat(Lanes::splat(simd, 1.0)));
        let (shading_model, has_colors) = (draw.shading_model, !draw.mesh.colors().is_empty());
        if frame.output != Output::Color {
            for vector_index in self.active_vectors() {
                let color = match frame.output {
                    Output::Depth => {
                        depth_to_color(&frame_uniforms, self.load3(column::POSITION, vector_index))
                    }
                    _ => normal_to_color(self.load3(column::NORMAL, vector_index)),
                };
                let alpha =
                    if has_varying_colors { self.alphas[vector_index] } else { material.opacity };
                self.store_color(vector_index, color, binarize_alpha(alpha));
            }
        } else if has_varying_colors {
            for vector_index in self.active_vectors() {
                let mut colors = self.surface_colors[vector_index];
                if shading_model == ShadingModelKind::Pbr {
                    colors = self.pixel_params[vector_index].apply_to_colors(colors);
                }
                let color = compute_surface_color(
                    &frame_uniforms,
                    colors,
                    self.accumulated_light[vector_index],
                    draw.tone_mapped,
                );
                self.store_color(vector_index, color, self.alphas[vector_index]);
            }
        } else {
            for vector_index in self.active_vectors() {
                let diffuse = if has_colors {
                    self.load3(column::COLOR, vector_index)
                } else {
                    white.diffuse
                };
                let colors = SurfaceColors::new(
                    shading_model,
                    &frame_uniforms,
                    &material,
                    SurfaceColors { diffuse, ..white },
                );
                let color = compute_surface_color(
                    &frame_uniforms,
                    colors,
                    self.accumulated_light[vector_index],
                    draw.tone_mapped,
                );
                self.store_color(vector_index, color, material.opacity);
            }
        }
        let zero = Lanes::splat(simd, 0.0);
        for vector_index in
            iter_vector_indices(!self.active_mask & ((1 << self.vector_range().end) - 1))
        {
            self.store_color(vector_index, V3::splat(zero), zero);
        }
    }

    #[inline(always)]
    fn store_color(&mut self, vector_index: usize, color: V3<Lanes<S>>, alpha: Lanes<S>) {
        self.store3(column::COLOR, vector_index * LANES, color);
        self.store(column::COLOR + 3, vector_index * LANES, alpha);
    }
}
