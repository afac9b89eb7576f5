//! Accumulates direct light for a batch, one light at a time.
//!
//! Each step is a separate loop. A single loop would have a dependency chain of about 250 cycles,
//! longer than the out-of-order window; iterations of short loops overlap.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::{Draw, LightCookie, PreparedLight, ShadowMap};
use inei_shading::{
    Real, ShadingModelKind, V3, compute_ramp_uv, compute_shadow_coords, compute_shadow_factor,
    evaluate_blinn_phong_lobes, evaluate_pbr_lobes, project_to_light_space, sample_light,
    select_cube_face,
};

use super::{
    ShadingContext,
    batch::{FragmentBatch, column},
};
use crate::{
    DepthMap,
    sampling::{RequiredAttributes, TexCoords, iter_vector_indices},
    simd::{LANES, Lanes, SetBits},
};

impl<S: Simd> FragmentBatch<S> {
    /// Adds all lights to `self.accumulated_light`.
    #[simd]
    #[inline(never)]
    pub fn accumulate_lights(
        &mut self,
        simd: S,
        context: &ShadingContext,
        draw: &Draw,
        required: &RequiredAttributes,
    ) {
        // Gouraud shading cannot cull cones: one that misses the fragments may still light a
        // vertex.
        let (is_gouraud, culls_cones) =
            (required.gouraud_vertices, context.has_cones && !required.gouraud_vertices);
        let culls_shadow_maps = required.may_skip_shadow_maps && self.is_block_layout;
        let bounds =
            if culls_cones || culls_shadow_maps { Some(self.compute_bounds()) } else { None };
        for (cones, lights) in context.cones.iter().zip(context.lights.chunks(LANES)) {
            let light_mask = match bounds {
                Some(bounds) if culls_cones => cones.cull_lights(simd, bounds),
                _ => cones.light_mask,
            };
            for lane in SetBits(if draw.first_light_only { light_mask & 1 } else { light_mask }) {
                let (light, depth_maps) = lights[lane];
                let is_unshadowed = match (bounds, depth_maps) {
                    _ if !draw.receives_shadow => true,
                    (Some(bounds), [depth_map]) if culls_shadow_maps => {
                        !depth_map.may_occlude(simd, &light.shadow_maps[0].projection, bounds)
                    }
                    _ => false,
                };
                let (depth_maps, frame_uniforms) =
                    (if is_unshadowed { &[] } else { depth_maps }, &context.frame.uniforms);
                match draw.shading_model {
                    ShadingModelKind::BlinnPhong => self.add_blinn_phong_light(
                        simd,
                        (frame_uniforms, draw),
                        (light, depth_maps),
                        is_gouraud,
                    ),
                    ShadingModelKind::Pbr => self.add_pbr_light(simd, draw, light, depth_maps),
                    ShadingModelKind::Toon => self.add_toon_light(simd, draw, light, depth_maps),
                    ShadingModelKind::Unlit => {}
                }
            }
            if draw.first_light_only {
                break;
            }
        }
    }

    #[simd]
    #[inline(never)]
    fn add_pbr_light(
        &mut self,
        simd: S,
        draw: &Draw,
        light: &PreparedLight,
        depth_maps: &[DepthMap],
    ) {
        let (light_uniforms, material) = (
            Lanes::splat_uniforms(simd, &light.uniforms),
            Lanes::splat_uniforms(simd, &draw.uniforms),
        );
        let lit_vectors = self.compute_light_samples(simd, light);
        for vector_index in iter_vector_indices(lit_vectors) {
            let (roughness, normal) = (
                self.pixel_params[vector_index].roughness,
                self.load3(column::NORMAL, vector_index),
            );
            self.lobe_weights[vector_index] = evaluate_pbr_lobes(
                &material,
                roughness,
                self.light_samples[vector_index],
                normal,
                self.view_directions[vector_index],
            );
        }
        self.apply_shadow_maps(simd, light, depth_maps, lit_vectors);
        if let Some(cookie) = &light.cookie {
            self.sample_cookie(simd, cookie, lit_vectors);
        }
        for vector_index in iter_vector_indices(lit_vectors) {
            let weights_and_tint =
                (self.lobe_weights[vector_index], self.get_cookie_color(simd, light, vector_index));
            let directions =
                [self.light_samples[vector_index].direction, self.view_directions[vector_index]];
            self.accumulated_light[vector_index] = self.accumulated_light[vector_index]
                .add_pbr_light(
                    &material,
                    &light_uniforms,
                    weights_and_tint,
                    &self.pixel_params[vector_index],
                    directions,
                );
        }
    }

    #[simd]
    #[inline(never)]
    fn add_toon_light(
        &mut self,
        simd: S,
        draw: &Draw,
        light: &PreparedLight,
        depth_maps: &[DepthMap],
    ) {
        let (light_uniforms, material) = (
            Lanes::splat_uniforms(simd, &light.uniforms),
            Lanes::splat_uniforms(simd, &draw.uniforms),
        );
        self.compute_light_samples(simd, light);
        for vector_index in self.active_vectors() {
            let (light_sample, normal) =
                (self.light_samples[vector_index], self.load3(column::NORMAL, vector_index));
            let weights = evaluate_blinn_phong_lobes(
                draw.specular_model,
                &light_uniforms,
                light_sample,
                normal,
                self.view_directions[vector_index],
                material.shininess,
            );
            self.lobe_weights[vector_index] = weights.to_toon_weights();
        }
        if draw.textures.ramp.is_some() || draw.specular_model.is_some() {
            self.apply_shadow_maps(simd, light, depth_maps, self.active_mask);
        }
        if let Some(ramp_texture) = &draw.textures.ramp {
            for vector_index in self.active_vectors() {
                let uv = compute_ramp_uv(
                    self.load3(column::NORMAL, vector_index),
                    self.light_samples[vector_index].direction,
                );
                self.sampler.set_coordinates(
                    vector_index,
                    ramp_texture,
                    TexCoords::without_derivatives(uv),
                );
            }
            self.sampler.sample_colors(simd, ramp_texture, self.active_mask);
            self.ramp_colors = self.sampler.colors;
        }
        if let Some(cookie) = &light.cookie {
            self.sample_cookie(simd, cookie, self.active_mask);
        }
        for vector_index in self.active_vectors() {
            let ramp_color = if draw.textures.ramp.is_some() {
                self.ramp_colors[vector_index]
            } else {
                material.toon_shadow_color
            };
            let (weights_and_tint, attenuation) = (
                (self.lobe_weights[vector_index], self.get_cookie_color(simd, light, vector_index)),
                self.light_samples[vector_index].attenuation,
            );
            self.accumulated_light[vector_index] = self.accumulated_light[vector_index]
                .add_toon_light(
                    &material,
                    &light_uniforms,
                    weights_and_tint,
                    ramp_color,
                    attenuation,
                );
        }
    }

    /// Computes `self.light_samples`, and returns the mask of vectors that the light may
    /// illuminate.
    #[simd]
    #[inline(never)]
    pub fn compute_light_samples(&mut self, simd: S, light: &PreparedLight) -> u64 {
        let (light_uniforms, mut lit_vectors) = (Lanes::splat_uniforms(simd, &light.uniforms), 0);
        for vector_index in self.active_vectors() {
            let light_sample = sample_light(
                light.light_type,
                &light_uniforms,
                self.load3(column::POSITION, vector_index),
            );
            let n_dot_l = light_sample.direction.dot(self.load3(column::NORMAL, vector_index));
            lit_vectors |=
                u64::from(light_sample.attenuation.min(n_dot_l).any_positive()) << vector_index;
            self.light_samples[vector_index] = light_sample;
        }
        lit_vectors
    }

    #[inline(always)]
    pub fn apply_shadow_maps(
        &mut self,
        simd: S,
        light: &PreparedLight,
        depth_maps: &[DepthMap],
        lit_vectors: u64,
    ) {
        for (shadow_map, depth_map) in light.shadow_maps.iter().zip(depth_maps) {
            self.apply_shadow_map(simd, light, shadow_map, depth_map, lit_vectors);
        }
    }

    /// The cookie color that `sample_cookie` last fetched, or white if the light has no cookie.
    #[inline(always)]
    fn get_cookie_color(
        &self,
        simd: S,
        light: &PreparedLight,
        vector_index: usize,
    ) -> V3<Lanes<S>> {
        match &light.cookie {
            Some(_) => self.sampler.colors[vector_index],
            None => V3::splat(Lanes::splat(simd, 1.0)),
        }
    }

    /// Scales `self.lobe_weights` of the `lit_vectors` by the shadow factor from one shadow map.
    #[simd]
    #[inline(never)]
    fn apply_shadow_map(
        &mut self,
        simd: S,
        light: &PreparedLight,
        shadow_map: &ShadowMap,
        depth_map: &DepthMap,
        mut lit_vectors: u64,
    ) {
        let face_index = shadow_map.cube_face.map(f32::from);
        if let Some(face_index) = face_index {
            for vector_index in iter_vector_indices(lit_vectors) {
                let misses_face = select_cube_face(self.light_samples[vector_index].direction)
                    .0
                    .simd_ne(face_index)
                    .all_true();
                lit_vectors ^= u64::from(misses_face) << vector_index;
            }
        }
        let projection = Lanes::splat_uniforms(simd, &shadow_map.projection);
        for vector_index in iter_vector_indices(lit_vectors) {
            let (position, geometric_normal) = (
                self.load3(column::POSITION, vector_index),
                self.load3(column::GEOMETRIC_NORMAL, vector_index),
            );
            self.shadow_coords[vector_index] = compute_shadow_coords(
                &projection,
                position,
                geometric_normal,
                self.light_samples[vector_index].direction,
            );
        }
        for vector_index in iter_vector_indices(depth_map.sample_pcf(
            simd,
            &self.shadow_coords,
            lit_vectors,
            &mut self.occluded_fractions,
        )) {
            let mut occluded_fraction = self.occluded_fractions[vector_index];
            if let Some(face_index) = face_index {
                let is_on_face = select_cube_face(self.light_samples[vector_index].direction)
                    .0
                    .simd_eq(face_index);
                occluded_fraction =
                    Lanes::select(is_on_face, occluded_fraction, occluded_fraction.constant(0.0));
            }
            self.lobe_weights[vector_index] =
                self.lobe_weights[vector_index].scale(compute_shadow_factor(
                    &Lanes::splat_uniforms(simd, &light.uniforms),
                    occluded_fraction,
                ));
        }
    }

    #[simd]
    #[inline(never)]
    pub fn sample_cookie(&mut self, simd: S, cookie: &LightCookie, lit_vectors: u64) {
        let projection = Lanes::splat_uniforms(simd, &cookie.projection);
        for vector_index in iter_vector_indices(lit_vectors) {
            let position = self.load3(column::POSITION, vector_index);
            let uv = project_to_light_space(&projection, position);
            let ddx = project_to_light_space(
                &projection,
                position + self.load3(column::POSITION_DERIVATIVES, vector_index),
            ) - uv;
            let ddy = project_to_light_space(
                &projection,
                position + self.load3(column::POSITION_DERIVATIVES + 3, vector_index),
            ) - uv;
            let coordinates =
                TexCoords { uv: [uv.x, uv.y], ddx: [ddx.x, ddx.y], ddy: [ddy.x, ddy.y] };
            self.sampler.set_coordinates(vector_index, &cookie.texture, coordinates);
        }
        self.sampler.sample_colors(simd, &cookie.texture, lit_vectors);
    }
}
