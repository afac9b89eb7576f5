//! All shading formulas, written once as branch-free code generic over [`Real`].
//!
//! The CPU backend runs these functions on SIMD lanes, and the GPU backend traces them into shader
//! source. Light loops, bindings and texture fetches belong to the backends. Arguments that are not
//! [`Real`], such as a [`LightType`], specialize a formula before it runs.
//!
//! Positions are camera-relative. Every function is `#[inline(always)]`; otherwise it would be
//! compiled without the caller's SIMD target features.

mod alpha;
mod environment;
mod light;
mod output;
mod pbr;
mod real;
mod shadow;
mod surface;
mod tone_mapping;
mod toon;
mod uniforms;
mod vector;

pub use alpha::{
    DITHER_PERIOD, OPAQUE_THRESHOLD, apply_transmission, binarize_alpha, count_covered_samples,
    evaluate_alpha,
};
pub use environment::{
    ENVIRONMENT_LEVEL_COUNT, MIN_ENVIRONMENT_RESOLUTION, compute_irradiance_coords,
    compute_level_roughness, compute_prefiltered_coords,
};
pub use light::{
    AccumulatedLight, LightSample, LightType, LightUniforms, LobeWeights, SpecularTerm,
    evaluate_blinn_phong_lobes, sample_light,
};
pub use output::{composite_pixel, depth_to_color, depth_to_gray, encode_color, normal_to_color};
pub use pbr::{PixelParams, decode_occlusion_texel, evaluate_pbr_lobes};
pub use real::Real;
pub use shadow::{
    LightProjectionUniforms, MAX_NORMAL_BIAS, OUT_OF_BOUNDS_DEPTH, compute_shadow_coords,
    compute_shadow_factor, filter_pcf, project_to_light_space, select_cube_face,
};
pub use surface::{
    FrameUniforms, MaterialUniforms, ShadingModelKind, SurfaceColors, apply_normal_map,
    compute_ambient_light, compute_ambient_occlusion, compute_occlusion_coords,
    compute_surface_color, compute_tangent_basis, compute_view_direction, derive_tangent_basis,
};
pub use toon::{compute_ramp_uv, compute_sphere_map_uv};
pub use uniforms::Uniforms;
pub use vector::V3;
