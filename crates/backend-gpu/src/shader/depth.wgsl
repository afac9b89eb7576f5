// Passes that write only depth or stencil.

struct VertexOutput {
    @builtin(position) @invariant pixel: vec4f,
    @location(0) uv: vec4f,
    @location(1) alpha: f32,
    @location(2) clip: vec4f,
}

struct FragmentInput {
    @builtin(position) pixel: vec4f,
    @location(0) uv: vec4f,
    @location(1) alpha: f32,
    @location(2) clip: vec4f,
}

@vertex
fn vertex(
    @location(0) position: vec3f,
    @location(2) uv: vec2f,
    @location(3) color: vec4f,
    @location(4) second_uv: vec2f,
) -> VertexOutput {
    let clip = transform_to_clip(position);
    return VertexOutput(clip, vec4f(uv, second_uv), color.a, clip);
}

@fragment
fn test_alpha(in: FragmentInput) {
    if compute_sample_mask(sample_surface_alpha(in.uv, in.alpha), in.pixel.xy, 1.0) == 0u {
        discard;
    }
}

@fragment
fn test_alpha_per_sample(in: FragmentInput) -> @builtin(sample_mask) u32 {
    return compute_sample_mask(sample_surface_alpha(in.uv, in.alpha), in.pixel.xy, 4.0);
}

// A pipeline in a pass with a color target needs a fragment stage, even with an empty write mask.
@fragment
fn accept_fragment() {}

// Keeps the fragments behind `previous_layer`. Surfaces at equal depth are in the same layer.
@fragment
fn peel(in: FragmentInput, @builtin(front_facing) is_front: bool) {
    let depths = compute_tie_range(in.clip, is_front);
    let alpha = sample_surface_alpha(in.uv, in.alpha);
    if alpha <= 0.0 || depths.y >= sample_depth(previous_layer, in.pixel.xy) {
        discard;
    }
}
