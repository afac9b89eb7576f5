// Composites the rendered image over the background and encodes it.

@group(0) @binding(0) var foreground: texture_2d<f32>;

struct VertexOutput {
    @builtin(position) pixel: vec4f,
    @location(0) @interpolate(flat, either) background: vec4f,
}

// A full-screen triangle.
@vertex
fn vertex(@builtin(vertex_index) vertex_index: u32, @location(0) background: vec4f) -> VertexOutput {
    return VertexOutput(vec4f(vec2f(vec2u(vertex_index & 1u, vertex_index >> 1u)) * 4.0 - 1.0, 0.0, 1.0), background);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4f {
    let pixel = composite_pixel(textureLoad(foreground, vec2u(in.pixel.xy), 0), in.background);
    return vec4f(pixel.rgb * select(1.0, pixel.a, PREMULTIPLY), pixel.a);
}
