//! The memory layout of uniform blocks.

use inei_shading::Uniforms;

/// Packs a uniform block into `vec4`s, padded with zeros.
pub fn pack_vec4s(uniforms: &impl Uniforms) -> Vec<[f32; 4]> {
    let mut scalars = Vec::new();
    uniforms.convert(&mut |scalar| scalars.push(scalar));
    scalars.resize(scalars.len().next_multiple_of(4), 0.0);
    scalars.as_chunks().0.to_vec()
}
