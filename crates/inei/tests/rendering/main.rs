//! Rendering tests that compare images with analytic geometry and the lighting equations.

mod alpha_test;
mod animation;
mod backdrops;
#[cfg(feature = "gpu")]
mod backends;
mod baselines;
mod coverage;
mod depth_order;
mod files;
mod framing;
mod gltf_materials;
#[cfg(feature = "gpu")]
mod gpu_recovery;
#[cfg(feature = "gpu")]
mod gpu_visibility;
mod ground;
mod ground_option;
mod huge_triangles;
mod invariance;
mod layers;
mod lighting;
mod pbr;
mod rigs;
mod shadows;
mod studio;
mod support;
mod textures;
mod toon;
mod transparency;
