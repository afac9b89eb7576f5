// Entry points for Gouraud shading. Shadows scale each light separately, and per-light varyings
// would limit the light count. So each triangle is an instance, and its fragments light all three
// vertices.

struct Triangle {
    // Per vertex: position, normal and UV packed in two vectors, then the color.
    @location(0) a0: vec4f, @location(1) a1: vec4f, @location(2) a2: vec4f,
    @location(3) b0: vec4f, @location(4) b1: vec4f, @location(5) b2: vec4f,
    @location(6) c0: vec4f, @location(7) c1: vec4f, @location(8) c2: vec4f,
}

struct VertexOutput {
    @builtin(position) @invariant pixel: vec4f,
    @location(0) weights_and_uv: vec4f,
    @location(1) color: vec4f,
    @location(2) clip: vec4f,
    @location(3) position: vec3f,
    @location(4) @interpolate(flat, either) a: vec3f,
    @location(5) @interpolate(flat, either) b: vec3f,
    @location(6) @interpolate(flat, either) c: vec3f,
    @location(7) @interpolate(flat, either) normal_a: vec3f,
    @location(8) @interpolate(flat, either) normal_b: vec3f,
    @location(9) @interpolate(flat, either) normal_c: vec3f,
    @location(10) @interpolate(perspective, centroid) centroid_clip: vec4f,
}

struct FragmentInput {
    @builtin(position) pixel: vec4f,
    @location(0) weights_and_uv: vec4f,
    @location(1) color: vec4f,
    @location(2) clip: vec4f,
    @location(3) position: vec3f,
    @location(4) @interpolate(flat, either) a: vec3f,
    @location(5) @interpolate(flat, either) b: vec3f,
    @location(6) @interpolate(flat, either) c: vec3f,
    @location(7) @interpolate(flat, either) normal_a: vec3f,
    @location(8) @interpolate(flat, either) normal_b: vec3f,
    @location(9) @interpolate(flat, either) normal_c: vec3f,
    @location(10) @interpolate(perspective, centroid) centroid_clip: vec4f,
}

fn unpack_world_normal(first: vec4f, second: vec4f) -> vec3f {
    return normalize_safe(normal_to_world(vec3f(first.w, second.xy)));
}

@vertex
fn vertex(in: Triangle, @builtin(vertex_index) vertex_index: u32) -> VertexOutput {
    let one_hot = vec3f(vec3u(vertex_index) == vec3u(0u, 1u, 2u));
    let position = mat3x3f(in.a0.xyz, in.b0.xyz, in.c0.xyz) * one_hot;
    let clip = transform_to_clip(position);
    return VertexOutput(
        clip,
        vec4f(one_hot.yz, (mat3x4f(in.a1, in.b1, in.c1) * one_hot).zw),
        mat3x4f(in.a2, in.b2, in.c2) * one_hot,
        clip,
        position_to_world(position),
        position_to_world(in.a0.xyz),
        position_to_world(in.b0.xyz),
        position_to_world(in.c0.xyz),
        unpack_world_normal(in.a0, in.a1),
        unpack_world_normal(in.b0, in.b1),
        unpack_world_normal(in.c0, in.c1),
        clip,
    );
}

fn shade_input(in: FragmentInput, is_front: bool) -> vec4f {
    let weights = in.weights_and_uv.xy;
    let vertices = TriangleVertices(mat3x3f(in.a, in.b, in.c), mat3x3f(in.normal_a, in.normal_b, in.normal_c), weights);
    let normal = vertices.normals * vec3f(1.0 - weights.x - weights.y, weights);
    let uv = in.weights_and_uv.zwzw;
    return shade_fragment(
        Fragment(in.pixel.xy, is_front, in.position, normal, uv, in.color, in.clip, in.centroid_clip, vec4f()),
        vertices,
    );
}
