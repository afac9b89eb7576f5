// Per-draw bindings and alpha evaluation, for all passes. `draws.rs` packs `Draw`.

struct Draw {
    clip_from_local: mat4x4f,
    world_from_local: mat4x4f,
    normal_matrix: mat3x3f,
    // Per slot: the 2x2 matrix; then the offset in xy and the UV set in z.
    uv_transforms: array<vec4f, 2 * TEXTURE_SLOT_COUNT>,
    uniforms: array<vec4f, MATERIAL_VEC4_COUNT>,
}

@group(0) @binding(0) var<uniform> draw: Draw;

@group(1) @binding(0) var color_map: texture_2d<f32>;
@group(1) @binding(1) var color_sampler: sampler;
// Also the slot of the transmission map.
@group(1) @binding(2) var opacity_map: texture_2d<f32>;
@group(1) @binding(3) var opacity_sampler: sampler;
@group(1) @binding(4) var emissive_map: texture_2d<f32>;
@group(1) @binding(5) var emissive_sampler: sampler;
@group(1) @binding(6) var specular_map: texture_2d<f32>;
@group(1) @binding(7) var specular_sampler: sampler;
@group(1) @binding(8) var normal_map: texture_2d<f32>;
@group(1) @binding(9) var normal_sampler: sampler;
// Toon materials bind the ramp and the sphere map to these two slots.
@group(1) @binding(10) var metallic_roughness_map: texture_2d<f32>;
@group(1) @binding(11) var metallic_roughness_sampler: sampler;
@group(1) @binding(12) var occlusion_map: texture_2d<f32>;
@group(1) @binding(13) var occlusion_sampler: sampler;

// The depths of two consecutive peeled layers, and 1 when drawing the fragments between them.
// A 1x1 texture acts as a constant.
@group(2) @binding(0) var previous_layer: texture_2d<f32>;
@group(2) @binding(1) var current_layer: texture_2d<f32>;
@group(2) @binding(2) var between_layers_flag: texture_2d<f32>;
@group(2) @binding(3) var nearest_sampler: sampler;

// Passes compare depths with each other, so every vertex stage outputs this as `@invariant`.
// Fragment stages have input structures of their own: OpenGL rejects an invariant `gl_FragCoord`.
fn transform_to_clip(position: vec3f) -> vec4f {
    return draw.clip_from_local * vec4f(position, 1.0);
}

// Uses a sampler, because on OpenGL a depth texture without one reads as 0.
fn sample_depth(depths: texture_2d<f32>, pixel: vec2f) -> f32 {
    return textureSampleLevel(depths, nearest_sampler, pixel / vec2f(textureDimensions(depths)), 0.0).x;
}

// The minimum and maximum depths that tie with a fragment's. Both are greater for a front face,
// so that rounding never assigns it to a farther layer than a coincident back face.
fn compute_tie_range(clip: vec4f, is_front: bool) -> vec2f {
    let unclamped_depth = clip.z / clip.w;
    let depth = saturate(unclamped_depth);
    let tolerance = min(fwidth(unclamped_depth) / 64.0, depth * 1e-3) + depth * 2e-6 + DEPTH_STEP;
    return depth + tolerance * select(vec2f(-1.5, 1.0), vec2f(-1.0, 1.5), is_front);
}

// `uv` holds UV set 0 in xy and set 1 in zw.
fn transform_uv(uv: vec4f, slot: i32) -> vec2f {
    let matrix = draw.uv_transforms[2 * slot];
    let offset_and_set = draw.uv_transforms[2 * slot + 1];
    return mat2x2f(matrix.xy, matrix.zw) * select(uv.xy, uv.zw, offset_and_set.z > 0.0) + offset_and_set.xy;
}

// Returns the texture's alpha and the sampled mip level.
fn sample_alpha(map: texture_2d<f32>, map_sampler: sampler, uv: vec2f) -> vec2f {
    let size = vec2f(textureDimensions(map));
    let lod = log2(max(max(length(dpdx(uv) * size), length(dpdy(uv) * size)), 1.0));
    return vec2f(textureSample(map, map_sampler, uv).a, min(lod, floor(log2(max(size.x, size.y)))));
}

// Returns one bit per sample that passes the alpha test.
fn compute_sample_mask(alpha: f32, pixel: vec2f, sample_count: f32) -> u32 {
    let coverage = select(binarize_alpha(alpha), alpha, ALPHA_IS_COVERAGE);
    return (1u << u32(count_covered_samples(coverage, pixel, sample_count))) - 1u;
}

fn sample_surface_alpha(uv: vec4f, vertex_alpha: f32) -> f32 {
    var texel = vec2f(1.0, 0.0);
    if ALPHA_IN_COLOR_MAP {
        texel = sample_alpha(color_map, color_sampler, transform_uv(uv, 0));
    }
    if ALPHA_IN_OPACITY_MAP {
        texel = sample_alpha(opacity_map, opacity_sampler, transform_uv(uv, 1));
    }
    let alpha = evaluate_alpha(select(1.0, vertex_alpha, ALPHA_IN_VERTICES), texel.x, texel.y);
    var transmission_texel = 1.0;
    if TRANSMISSION_MAP {
        transmission_texel = textureSample(opacity_map, opacity_sampler, transform_uv(uv, 1)).r;
    }
    return apply_transmission(alpha, transmission_texel);
}
