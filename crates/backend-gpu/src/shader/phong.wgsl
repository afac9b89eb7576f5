// Entry points for flat and Phong shading.

struct VertexOutput {
    @builtin(position) @invariant pixel: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec4f,
    @location(3) color: vec4f,
    @location(4) clip: vec4f,
    @location(5) @interpolate(perspective, centroid) centroid_clip: vec4f,
    @location(6) tangent: vec4f,
}

struct FragmentInput {
    @builtin(position) pixel: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec4f,
    @location(3) color: vec4f,
    @location(4) clip: vec4f,
    @location(5) @interpolate(perspective, centroid) centroid_clip: vec4f,
    @location(6) tangent: vec4f,
}

@vertex
fn vertex(
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) uv: vec2f,
    @location(3) color: vec4f,
    @location(4) second_uv: vec2f,
    @location(5) tangent: vec4f,
) -> VertexOutput {
    let clip = transform_to_clip(position);
    let mirror_sign = sign(determinant(draw.normal_matrix));
    let world_tangent = vec4f(
        normalize_safe((draw.world_from_local * vec4f(tangent.xyz, 0.0)).xyz), tangent.w * mirror_sign,
    );
    return VertexOutput(
        clip,
        position_to_world(position),
        normal_to_world(normal),
        vec4f(uv, second_uv),
        color,
        clip,
        clip,
        world_tangent,
    );
}

fn shade_input(in: FragmentInput, is_front: bool) -> vec4f {
    let point = Fragment(
        in.pixel.xy, is_front, in.position, in.normal, in.uv, in.color, in.clip, in.centroid_clip, in.tangent,
    );
    return shade_fragment(point, TriangleVertices());
}
