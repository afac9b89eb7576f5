//! The steps before direct lighting: shading normals, ambient light and image-based lighting.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::{Draw, EnvironmentMap, OcclusionVolumes, PreparedFrame};
use inei_scene::SphereMode;
use inei_shading::{
    PixelParams, Real, ShadingModelKind, V3, apply_normal_map, compute_ambient_light,
    compute_ambient_occlusion, compute_irradiance_coords, compute_occlusion_coords,
    compute_prefiltered_coords, compute_sphere_map_uv, compute_tangent_basis,
    compute_view_direction, decode_occlusion_texel,
};

use super::batch::{FragmentBatch, column};
use crate::{
    sampling::{RequiredAttributes, TexCoords, sample_environment, sample_volume},
    simd::{LANES, Lanes},
};

impl<S: Simd> FragmentBatch<S> {
    /// Computes the shading normals, and initializes `self.accumulated_light` with the ambient
    /// terms.
    #[simd]
    #[inline(never)]
    pub fn begin_lighting(
        &mut self,
        simd: S,
        frame: &PreparedFrame,
        draw: &Draw,
        required: &RequiredAttributes,
    ) {
        if let Some(map) = &draw.textures.normal {
            self.sample_texture(simd, map);
            self.apply_normal_map(simd, draw, required.tangents);
        }
        let (frame_uniforms, material) = (
            Lanes::splat_uniforms(simd, &frame.uniforms),
            Lanes::splat_uniforms(simd, &draw.uniforms),
        );
        // Geometric normals are already normalized.
        if required.vertex_normals {
            for vector_index in self.active_vectors() {
                let normal = self.load3(column::NORMAL, vector_index).normalize();
                self.store3(column::NORMAL, vector_index * LANES, normal);
            }
        }
        if draw.specular_model.is_some() || draw.shading_model == ShadingModelKind::Pbr {
            for vector_index in self.active_vectors() {
                self.view_directions[vector_index] = compute_view_direction(
                    &frame_uniforms,
                    self.load3(column::POSITION, vector_index),
                );
            }
        }
        // Toon surfaces receive no ambient light from the studio.
        let receives_ambient = draw.uniforms.studio_ambient_weight > 0.0
            || draw.uses_environment
            || frame.uniforms.ambient != V3::default();
        if let Some(OcclusionVolumes { volumes, .. }) =
            frame.occlusion.as_deref().filter(|_| receives_ambient)
        {
            for vector_index in self.active_vectors() {
                let normal = self.load3(column::NORMAL, vector_index);
                let [fine, coarse] = compute_occlusion_coords(
                    &frame_uniforms,
                    self.load3(column::POSITION, vector_index),
                    normal,
                );
                let ambient_occlusion = compute_ambient_occlusion([
                    sample_volume(&volumes[0], fine),
                    sample_volume(&volumes[1], coarse),
                ]);
                self.ambient_occlusion[vector_index] = ambient_occlusion;
                self.accumulated_light[vector_index] =
                    compute_ambient_light(&frame_uniforms, &material, normal, ambient_occlusion);
            }
        } else {
            let ambient_occlusion = Lanes::splat(simd, 1.0);
            for vector_index in self.active_vectors() {
                let normal = self.load3(column::NORMAL, vector_index);
                self.accumulated_light[vector_index] =
                    compute_ambient_light(&frame_uniforms, &material, normal, ambient_occlusion);
            }
            if draw.shading_model == ShadingModelKind::Pbr || draw.uses_environment {
                self.ambient_occlusion.fill(ambient_occlusion);
            }
        }
        let environment = frame.environment.as_deref().filter(|_| draw.uses_environment);
        if draw.shading_model == ShadingModelKind::Pbr {
            self.add_specular_ambient(simd, frame, draw, environment);
        }
        if let Some(map) = environment {
            for vector_index in self.active_vectors() {
                let irradiance = sample_environment(
                    simd,
                    map,
                    compute_irradiance_coords(
                        &frame_uniforms,
                        self.load3(column::NORMAL, vector_index),
                    ),
                );
                self.accumulated_light[vector_index] = self.accumulated_light[vector_index]
                    .add_diffuse_ibl(
                        &frame_uniforms,
                        irradiance,
                        self.ambient_occlusion[vector_index],
                    );
            }
        }
        if let Some((map, mode)) = &draw.textures.sphere {
            for vector_index in self.active_vectors() {
                let coordinates = match mode {
                    SphereMode::SecondTexture => self.load_tex_coords(map, vector_index),
                    _ => TexCoords::without_derivatives(compute_sphere_map_uv(
                        &frame_uniforms,
                        self.load3(column::NORMAL, vector_index),
                    )),
                };
                self.sampler.set_coordinates(vector_index, map, coordinates);
            }
            self.sampler.sample_colors(simd, map, self.active_mask);
            for vector_index in self.active_vectors() {
                self.surface_colors[vector_index] = self.surface_colors[vector_index]
                    .with_sphere_map(*mode, self.sampler.colors[vector_index]);
            }
        }
    }

    #[simd]
    #[inline(never)]
    fn apply_normal_map(&mut self, simd: S, draw: &Draw, has_tangents: bool) {
        let material = Lanes::splat_uniforms(simd, &draw.uniforms);
        for vector_index in self.active_vectors() {
            let texel = self.sampler.colors[vector_index];
            let normal = self.load3(column::NORMAL, vector_index).normalize();
            let mut basis = [
                self.load3(column::TANGENT_BASIS, vector_index),
                self.load3(column::TANGENT_BASIS + 3, vector_index),
            ];
            if has_tangents {
                basis = compute_tangent_basis(normal, basis[0], basis[1].x);
            }
            self.store3(
                column::NORMAL,
                vector_index * LANES,
                apply_normal_map(&material, normal, basis, texel),
            );
        }
    }

    /// Computes `self.pixel_params`, applies the occlusion texture, and adds the specular ambient
    /// and environment light.
    #[simd]
    #[inline(never)]
    fn add_specular_ambient(
        &mut self,
        simd: S,
        frame: &PreparedFrame,
        draw: &Draw,
        environment: Option<&EnvironmentMap>,
    ) {
        let (frame_uniforms, material) = (
            Lanes::splat_uniforms(simd, &frame.uniforms),
            Lanes::splat_uniforms(simd, &draw.uniforms),
        );
        let (metallic_roughness_map, occlusion_map) =
            (draw.textures.metallic_roughness.as_ref(), draw.textures.occlusion.as_ref());
        let specular_alpha_map = draw.textures.specular.as_ref().filter(|map| map.mips.has_alpha());
        if let Some(map) = specular_alpha_map {
            self.set_sampler_coordinates(simd, map);
            self.sampler.sample_alphas(simd, map, self.active_mask);
        }
        if let Some(map) = metallic_roughness_map {
            self.sample_texture(simd, map);
        }
        for vector_index in self.active_vectors() {
            let texel = if metallic_roughness_map.is_some() {
                self.sampler.colors[vector_index]
            } else {
                V3::splat(Lanes::splat(simd, 1.0))
            };
            let normal = self.load3(column::NORMAL, vector_index);
            let specular_alpha = match specular_alpha_map {
                Some(_) => self.sampler.alphas[vector_index],
                None => texel.x.constant(1.0),
            };
            self.pixel_params[vector_index] = PixelParams::new(
                &material,
                self.surface_colors[vector_index],
                (texel, specular_alpha),
                normal,
                self.view_directions[vector_index],
            );
        }
        if let Some(map) = occlusion_map {
            // Most files pack occlusion, roughness and metalness into one texture.
            if occlusion_map != metallic_roughness_map {
                self.sample_texture(simd, map);
            }
            for vector_index in self.active_vectors() {
                let ambient_occlusion = self.ambient_occlusion[vector_index]
                    * decode_occlusion_texel(&material, self.sampler.colors[vector_index]);
                self.accumulated_light[vector_index] = compute_ambient_light(
                    &frame_uniforms,
                    &material,
                    self.load3(column::NORMAL, vector_index),
                    ambient_occlusion,
                );
                self.ambient_occlusion[vector_index] = ambient_occlusion;
            }
        }
        for vector_index in self.active_vectors() {
            let PixelParams { roughness, specular_albedo, .. } = self.pixel_params[vector_index];
            let mut radiance = V3::splat(Lanes::splat(simd, 0.0));
            if let Some(map) = environment {
                let normal = self.load3(column::NORMAL, vector_index);
                for coords in compute_prefiltered_coords(
                    &frame_uniforms,
                    normal,
                    self.view_directions[vector_index],
                    roughness,
                ) {
                    if coords.z.any_positive() {
                        radiance = sample_environment(simd, map, [coords.x, coords.y])
                            .scale_add(coords.z, radiance);
                    }
                }
            }
            self.accumulated_light[vector_index] = self.accumulated_light[vector_index]
                .add_specular_ibl(
                    &frame_uniforms,
                    radiance,
                    specular_albedo,
                    self.ambient_occlusion[vector_index],
                );
        }
    }
}
