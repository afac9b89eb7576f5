//! Frame and material uniforms, ambient light, normal mapping and the final surface color.

use crate::{AccumulatedLight, Real, V3, tone_mapping::tone_map_pbr_neutral, uniforms::uniforms};

/// The shading model of a surface, without its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShadingModelKind {
    /// Lambertian diffuse with an optional Blinn or Phong specular term.
    BlinnPhong,
    /// Outputs the base color, without lighting.
    Unlit,
    /// The glTF metallic-roughness BRDF.
    Pbr,
    /// Toon shading with a ramp texture.
    Toon,
}

uniforms! {
    /// Uniforms that are constant over a frame.
    FrameUniforms {
        /// The scene's constant ambient light.
        ambient: V3<F>,
        /// The constant term of the studio's ambient light.
        studio_ambient: V3<F>,
        /// The studio's hemispheric term: its dot product with the normal is added to
        /// `studio_ambient`.
        studio_ambient_gradient: V3<F>,
        /// The sum of the per-light ambient terms.
        light_ambient_sum: V3<F>,
        /// The unit vector opposite to the camera's forward axis.
        camera_backward: V3<F>,
        /// The camera's unit right vector.
        camera_right: V3<F>,
        /// Scales outgoing radiance before tone mapping.
        exposure: F,
        /// 1 for a perspective camera, and 0 for an orthographic one.
        perspective: F,
        /// The view-space depth of the nearest geometry.
        near: F,
        /// The view-space depth of the farthest geometry.
        far: F,
        /// The camera position in voxel coordinates of the fine occlusion volume.
        camera_voxel_position: V3<F>,
        /// Voxels of the fine occlusion volume per unit of length.
        voxels_per_unit: F,
        /// The environment map's +X axis, in world space.
        environment_x: V3<F>,
        /// The environment map's +Y axis, in world space.
        environment_y: V3<F>,
        /// Texel intervals per side in level 0 of the environment map.
        environment_resolution: F,
        /// Scales the environment map's radiance.
        environment_strength: F,
    }
}

uniforms! {
    /// Uniforms of one material.
    MaterialUniforms {
        /// The base color factor, which multiplies vertex colors and the texture.
        diffuse: V3<F>,
        /// The specular color.
        specular: V3<F>,
        /// The emitted radiance.
        emissive: V3<F>,
        /// The Blinn or Phong specular exponent.
        shininess: F,
        /// Multiplies vertex and texture alpha.
        opacity: F,
        /// Scales the tangent-space X and Y of the normal map.
        normal_scale: F,
        /// Fragments with a lower alpha are discarded. 0 disables the alpha test.
        alpha_cutoff: F,
        /// Metalness, from 0 (dielectric) to 1 (metal).
        metallic: F,
        /// Perceptual roughness, from 0 (mirror) to 1.
        roughness: F,
        /// The strength of the roughness map.
        roughness_map_strength: F,
        /// The reflectance of a non-metal at grazing angles (F90).
        grazing_reflectance: F,
        /// The fraction of coverage that transmission removes, where `opacity` does not include it.
        transmission: F,
        /// The strength of the occlusion texture, from 0 to 1.
        occlusion_strength: F,
        /// The darkest color of the toon ramp, used in shadow.
        toon_shadow_color: V3<F>,
        /// Scales direct light on a PBR or toon surface.
        light_gain: V3<F>,
        /// Added to GGX alpha for direct light, to approximate an area light.
        ggx_alpha_bias: F,
        /// The weight of the studio's ambient light.
        studio_ambient_weight: F,
    }
}

/// The diffuse, specular and emissive colors at a shading point.
#[derive(Clone, Copy, Debug)]
pub struct SurfaceColors<F> {
    /// Multiplies diffuse light.
    pub diffuse: V3<F>,
    /// Multiplies specular light.
    pub specular: V3<F>,
    /// Added independently of lighting.
    pub emissive: V3<F>,
}

impl<F: Real> SurfaceColors<F> {
    /// Sets all three colors to `color`.
    #[inline(always)]
    pub fn splat(color: V3<F>) -> Self {
        Self { diffuse: color, specular: color, emissive: color }
    }

    /// Multiplies the material's color factors by `texels`: the texture samples and vertex color,
    /// or 1 where absent.
    #[inline(always)]
    pub fn new(
        shading_model: ShadingModelKind,
        frame: &FrameUniforms<F>,
        material: &MaterialUniforms<F>,
        texels: Self,
    ) -> Self {
        let diffuse = material.diffuse * texels.diffuse;
        if shading_model == ShadingModelKind::Unlit {
            let black = V3::splat(diffuse.x.constant(0.0));
            return Self { diffuse: black, specular: black, emissive: diffuse };
        }
        Self {
            diffuse,
            specular: material.specular * texels.specular,
            emissive: material.emissive.mul_add(texels.emissive, frame.light_ambient_sum),
        }
    }
}

/// The unit vector from `position` toward the camera.
#[inline(always)]
pub fn compute_view_direction<F: Real>(frame: &FrameUniforms<F>, position: V3<F>) -> V3<F> {
    let orthographic_direction = frame.camera_backward.scale(-frame.perspective + 1.0);
    position.scale_add(-frame.perspective, orthographic_direction).normalize()
}

/// Sample positions in the fine and coarse occlusion volumes, each in its own voxel coordinates.
/// They are offset along the unit `normal` beyond the blur radius, so that a flat surface does not
/// occlude itself.
#[inline(always)]
pub fn compute_occlusion_coords<F: Real>(
    frame: &FrameUniforms<F>,
    position: V3<F>,
    normal: V3<F>,
) -> [V3<F>; 2] {
    let voxel_position = position.scale_add(frame.voxels_per_unit, frame.camera_voxel_position);
    let (normal_offset, half) = (voxel_position.x.constant(4.0), voxel_position.x.constant(0.5));
    [
        normal.scale_add(normal_offset, voxel_position),
        normal.scale_add(normal_offset, voxel_position.scale(half)),
    ]
}

/// The ambient occlusion factor (1 is unoccluded), from the densities sampled at
/// [`compute_occlusion_coords`].
#[inline(always)]
pub fn compute_ambient_occlusion<F: Real>([fine, coarse]: [F; 2]) -> F {
    // The bias cancels the residual self-occlusion caused by voxel aliasing on slanted surfaces.
    let density = (fine * 2.2 + coarse * 2.2 + -0.06).clamp_min(0.0);
    fine.constant(1.0) / density.mul_add(density * 0.5 + 1.0, fine.constant(1.0))
}

/// The initial accumulated light: the ambient terms, scaled by the factor from
/// [`compute_ambient_occlusion`].
#[inline(always)]
pub fn compute_ambient_light<F: Real>(
    frame: &FrameUniforms<F>,
    material: &MaterialUniforms<F>,
    normal: V3<F>,
    ambient_occlusion: F,
) -> AccumulatedLight<F> {
    let studio_ambient =
        frame.studio_ambient + V3::splat(frame.studio_ambient_gradient.dot(normal));
    AccumulatedLight {
        diffuse: studio_ambient
            .scale_add(material.studio_ambient_weight, frame.ambient)
            .scale(ambient_occlusion),
        specular: V3::splat(ambient_occlusion.constant(0.0)),
    }
}

/// The outgoing color, tone-mapped or clamped to `[0, 1]` before blending and multisample resolve.
#[inline(always)]
pub fn compute_surface_color<F: Real>(
    frame: &FrameUniforms<F>,
    colors: SurfaceColors<F>,
    accumulated_light: AccumulatedLight<F>,
    tone_mapped: bool,
) -> V3<F> {
    let specular_and_emissive =
        colors.specular.mul_add(accumulated_light.specular, colors.emissive);
    let color = colors
        .diffuse
        .mul_add(accumulated_light.diffuse, specular_and_emissive)
        .scale(frame.exposure);
    (if tone_mapped { tone_map_pbr_neutral(color) } else { color }).saturate()
}

/// The unit tangent and bitangent, from a vertex `tangent` and its `handedness` (1 or −1).
#[inline(always)]
pub fn compute_tangent_basis<F: Real>(normal: V3<F>, tangent: V3<F>, handedness: F) -> [V3<F>; 2] {
    let tangent = tangent.normalize();
    [tangent, normal.cross(tangent).scale(handedness)]
}

/// Derives the unit tangent and bitangent from two position deltas on the surface and the matching
/// texture coordinate deltas. `flipped_dv` increases toward the bottom of the texture.
/// `facing_sign` is 1 for front faces and −1 for back faces, which inverts the bumps.
#[inline(always)]
pub fn derive_tangent_basis<F: Real>(
    position_deltas: [V3<F>; 2],
    du: [F; 2],
    flipped_dv: [F; 2],
    facing_sign: F,
) -> [V3<F>; 2] {
    let (zero, dv) = (facing_sign.constant(0.0), [-flipped_dv[0], -flipped_dv[1]]);
    let mirrored = (du[0] * dv[1] - du[1] * dv[0]).less_than(zero);
    let sign = F::select(mirrored, -facing_sign, facing_sign);
    [
        (position_deltas[0].scale(dv[1]) - position_deltas[1].scale(dv[0])).normalize().scale(sign),
        (position_deltas[1].scale(du[0]) - position_deltas[0].scale(du[1])).normalize().scale(sign),
    ]
}

/// Perturbs the unit `normal` by a normal map's `texel`, in a basis such as that of
/// [`derive_tangent_basis`].
#[inline(always)]
pub fn apply_normal_map<F: Real>(
    material: &MaterialUniforms<F>,
    normal: V3<F>,
    [tangent, bitangent]: [V3<F>; 2],
    texel: V3<F>,
) -> V3<F> {
    let perturbation =
        tangent.scale_add(texel.x * 2.0 + -1.0, bitangent.scale(texel.y * 2.0 + -1.0));
    let tangential_offset = normal.scale_add(-normal.dot(perturbation), perturbation);
    tangential_offset
        .scale_add(material.normal_scale, normal.scale(texel.z * 2.0 + -1.0))
        .normalize()
}
