//! Lambertian diffuse and Blinn or Phong specular lighting of a batch, for one light.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::{Draw, PreparedLight};
use inei_shading::{
    FrameUniforms, LobeWeights, SpecularTerm, compute_view_direction, evaluate_blinn_phong_lobes,
    sample_light,
};

use super::batch::{FragmentBatch, column};
use crate::{DepthMap, sampling::iter_vector_indices, simd::Lanes};

/// Expands `$work` once per light type with `$beam` as a constant, which hoists the branches out of
/// the loop. Disabled on WebAssembly, where the code size outweighs the gain.
macro_rules! specialize_light_type {
    ($beam:ident => $work:expr) => {
        specialize_light_type!($beam => $work; Directional Point Spot SquaredSpot)
    };
    ($beam:ident => $work:expr; $($name:ident)*) => {
        match $beam {
            $(#[cfg(not(target_family = "wasm"))]
            inei_shading::LightType::$name => {
                let $beam = inei_shading::LightType::$name;
                $work
            })*
            $beam => $work,
        }
    };
}

impl<S: Simd> FragmentBatch<S> {
    #[inline(always)]
    pub fn add_blinn_phong_light(
        &mut self,
        simd: S,
        (frame_uniforms, draw): (&FrameUniforms<f32>, &Draw),
        (light, depth_maps): (&PreparedLight, &[DepthMap]),
        is_gouraud: bool,
    ) {
        let is_unmodulated = depth_maps.is_empty() && light.cookie.is_none() && !is_gouraud;
        if is_unmodulated && draw.specular_model.is_none() {
            return self.add_diffuse_only(simd, light);
        }
        let (lit_vectors, specular_vectors) = if is_gouraud {
            // Shadows are still sampled per pixel.
            self.compute_light_samples(simd, light);
            self.evaluate_gouraud(simd, frame_uniforms, draw, light);
            (self.active_mask, self.active_mask)
        } else {
            let (lit_vectors, specular_vectors) =
                self.evaluate_diffuse(simd, draw, light, is_unmodulated);
            self.evaluate_specular(simd, draw, light, specular_vectors);
            (lit_vectors, specular_vectors)
        };
        if !is_unmodulated {
            self.apply_shadow_maps(simd, light, depth_maps, lit_vectors);
        }
        if let Some(cookie) = &light.cookie {
            self.sample_cookie(simd, cookie, lit_vectors);
        }
        self.accumulate_lobes(
            simd,
            light,
            if is_unmodulated { 0 } else { lit_vectors },
            specular_vectors,
        );
    }

    /// A single loop for lights without shadows or a cookie on surfaces without a specular term.
    #[simd]
    #[inline(never)]
    fn add_diffuse_only(&mut self, simd: S, light: &PreparedLight) {
        let (light_uniforms, light_type) =
            (Lanes::splat_uniforms(simd, &light.uniforms), light.light_type);
        specialize_light_type!(light_type => for vector_index in self.active_vectors() {
            let light_sample = sample_light(light_type, &light_uniforms, self.load3(column::POSITION, vector_index));
            let normal = self.load3(column::NORMAL, vector_index);
            let weights = evaluate_blinn_phong_lobes(None, &light_uniforms, light_sample, normal, normal, light_uniforms.shininess);
            self.accumulated_light[vector_index].diffuse = self.accumulated_light[vector_index].add_light(&light_uniforms, weights, None).diffuse;
        });
    }

    /// Computes the diffuse weights and specular terms. If `is_unmodulated` (no shadow or cookie),
    /// accumulates the diffuse light immediately. Returns the masks of lit vectors and of vectors
    /// that may have a highlight.
    #[simd]
    #[inline(never)]
    fn evaluate_diffuse(
        &mut self,
        simd: S,
        draw: &Draw,
        light: &PreparedLight,
        is_unmodulated: bool,
    ) -> (u64, u64) {
        let (light_uniforms, light_type) =
            (Lanes::splat_uniforms(simd, &light.uniforms), light.light_type);
        let shininess =
            light_uniforms.resolve_shininess(Lanes::splat(simd, draw.uniforms.shininess));
        let (mut lit_vectors, mut specular_vectors) = (0, 0);
        specialize_light_type!(light_type => for vector_index in self.active_vectors() {
            let light_sample = sample_light(light_type, &light_uniforms, self.load3(column::POSITION, vector_index));
            let normal = self.load3(column::NORMAL, vector_index);
            let weights = evaluate_blinn_phong_lobes(None, &light_uniforms, light_sample, normal, normal, shininess);
            if is_unmodulated {
                self.accumulated_light[vector_index].diffuse = self.accumulated_light[vector_index].add_light(&light_uniforms, weights, None).diffuse;
            } else {
                lit_vectors |= u64::from(weights.diffuse.any_positive()) << vector_index;
                (self.light_samples[vector_index].direction, self.lobe_weights[vector_index]) = (light_sample.direction, weights);
            }
            if let Some(specular_model) = draw.specular_model {
                let specular_term = SpecularTerm::new(specular_model, light_sample, normal, self.view_directions[vector_index]);
                let has_specular = specular_term.cosine.is_pow_significant(shininess) & weights.diffuse.0.simd_gt(0.0);
                specular_vectors |= u64::from(has_specular.any_true()) << vector_index;
                self.specular_terms[vector_index] = specular_term;
            }
        });
        (lit_vectors, specular_vectors)
    }

    #[simd]
    #[inline(never)]
    fn evaluate_specular(
        &mut self,
        simd: S,
        draw: &Draw,
        light: &PreparedLight,
        specular_vectors: u64,
    ) {
        let light_uniforms = Lanes::splat_uniforms(simd, &light.uniforms);
        let shininess =
            light_uniforms.resolve_shininess(Lanes::splat(simd, draw.uniforms.shininess));
        for vector_index in iter_vector_indices(specular_vectors) {
            self.lobe_weights[vector_index].specular =
                self.specular_terms[vector_index].evaluate(shininess);
        }
    }

    /// Accumulates the diffuse lobe for `diffuse_vectors` and the specular lobe for
    /// `specular_vectors`.
    #[inline(always)]
    fn accumulate_lobes(
        &mut self,
        simd: S,
        light: &PreparedLight,
        diffuse_vectors: u64,
        specular_vectors: u64,
    ) {
        let light_uniforms = Lanes::splat_uniforms(simd, &light.uniforms);
        for vector_index in iter_vector_indices(diffuse_vectors) {
            let tint = light.cookie.is_some().then_some(self.sampler.colors[vector_index]);
            self.accumulated_light[vector_index].diffuse = self.accumulated_light[vector_index]
                .add_light(&light_uniforms, self.lobe_weights[vector_index], tint)
                .diffuse;
        }
        for vector_index in iter_vector_indices(specular_vectors) {
            let tint = light.cookie.is_some().then_some(self.sampler.colors[vector_index]);
            self.accumulated_light[vector_index].specular = self.accumulated_light[vector_index]
                .add_light(&light_uniforms, self.lobe_weights[vector_index], tint)
                .specular;
        }
    }

    #[simd]
    #[inline(never)]
    fn evaluate_gouraud(
        &mut self,
        simd: S,
        frame_uniforms: &FrameUniforms<f32>,
        draw: &Draw,
        light: &PreparedLight,
    ) {
        let (light_uniforms, frame_uniforms) = (
            Lanes::splat_uniforms(simd, &light.uniforms),
            Lanes::splat_uniforms(simd, frame_uniforms),
        );
        let shininess = Lanes::splat(simd, draw.uniforms.shininess);
        for vector_index in self.active_vectors() {
            let mut vertex_weights = [self.lobe_weights[vector_index]; 3];
            for (vertex_index, weights) in vertex_weights.iter_mut().enumerate() {
                let position = self.load3(column::VERTICES + 6 * vertex_index, vector_index);
                let normal = self.load3(column::VERTICES + 6 * vertex_index + 3, vector_index);
                let (light_sample, view_direction) = (
                    sample_light(light.light_type, &light_uniforms, position),
                    compute_view_direction(&frame_uniforms, position),
                );
                *weights = evaluate_blinn_phong_lobes(
                    draw.specular_model,
                    &light_uniforms,
                    light_sample,
                    normal,
                    view_direction,
                    shininess,
                );
            }
            let (u, v) = (
                self.load(column::BARYCENTRICS, vector_index),
                self.load(column::BARYCENTRICS + 1, vector_index),
            );
            self.lobe_weights[vector_index] = LobeWeights::interpolate(vertex_weights, u, v);
        }
    }
}
