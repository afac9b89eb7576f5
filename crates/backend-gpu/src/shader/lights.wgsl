// Direct and indirect lighting. `light_buffer.rs` packs the light data.

struct Frame {
    // x is the light count.
    counts: vec4f,
    uniforms: array<vec4f, FRAME_VEC4_COUNT>,
}

@group(3) @binding(0) var<uniform> frame: Frame;
@group(3) @binding(1) var<uniform> light_buffer: array<vec4f, MAX_UNIFORM_VEC4_COUNT>;
@group(3) @binding(2) var light_texture: texture_2d<f32>;
@group(3) @binding(3) var shadow_atlas: texture_2d<f32>;
@group(3) @binding(4) var cookie_atlas: texture_2d<f32>;
@group(3) @binding(5) var linear_sampler: sampler;
@group(3) @binding(6) var fine_occlusion: texture_3d<f32>;
@group(3) @binding(7) var coarse_occlusion: texture_3d<f32>;
@group(3) @binding(8) var environment: texture_2d<f32>;

fn load_light_data(index: u32) -> vec4f {
    if USES_LIGHT_TEXTURE {
        return textureLoad(light_texture, vec2u(index % LIGHT_TEXTURE_WIDTH, index / LIGHT_TEXTURE_WIDTH), 0);
    }
    return light_buffer[index];
}

// The surface point to shade, in render space.
struct ShadingPoint {
    position: vec3f,
    normal: vec3f,
    geometric_normal: vec3f,
    // The screen-space derivatives of `position` in x and y.
    position_derivatives: mat2x3f,
}

struct PixelParams {
    f0: vec3f,
    grazing: f32,
    roughness: f32,
    specular_albedo: vec3f,
    diffuse_weight: f32,
}

// For Gouraud shading: a triangle's vertices, and the barycentric weights of vertices 1 and 2.
struct TriangleVertices {
    positions: mat3x3f,
    normals: mat3x3f,
    weights: vec2f,
}

fn evaluate_vertex_lobes(light_type: u32, light: u32, position: vec3f, normal: vec3f) -> vec2f {
    return evaluate_blinn_phong_lobes(
        light, sample_light(light_type, light, position), normal, compute_view_direction(position),
    );
}

fn compute_indirect_light(point: ShadingPoint, pixel_params: PixelParams, baked_occlusion: f32) -> mat2x3f {
    var ambient_occlusion = baked_occlusion;
    if OCCLUSION {
        let voxel_coords = compute_occlusion_coords(point.position, point.normal);
        ambient_occlusion *= compute_ambient_occlusion(
            vec2f(sample_density(fine_occlusion, voxel_coords[0]), sample_density(coarse_occlusion, voxel_coords[1])),
        );
    }
    var accumulated_light = compute_ambient_light(point.normal, ambient_occlusion);
    var prefiltered = vec3f();
    if ENVIRONMENT {
        accumulated_light = add_diffuse_ibl(
            accumulated_light, sample_environment(compute_irradiance_coords(point.normal)), ambient_occlusion,
        );
    }
    if PBR && ENVIRONMENT {
        let coords = compute_prefiltered_coords(
            point.normal, compute_view_direction(point.position), pixel_params.roughness,
        );
        prefiltered = sample_environment(coords[0].xy) * coords[0].z + sample_environment(coords[1].xy) * coords[1].z;
    }
    if PBR {
        accumulated_light = add_specular_ibl(
            accumulated_light, prefiltered, pixel_params.specular_albedo, ambient_occlusion,
        );
    }
    return accumulated_light;
}

fn sample_environment(texel: vec2f) -> vec3f {
    return textureSampleLevel(
        environment, linear_sampler, (texel + 0.5) / vec2f(textureDimensions(environment)), 0.0,
    ).rgb;
}

fn add_direct_lights(
    ambient: mat2x3f, point: ShadingPoint, pixel_params: PixelParams, vertices: TriangleVertices,
) -> mat2x3f {
    var accumulated_light = ambient;
    let view_direction = compute_view_direction(point.position);
    let count = select(u32(frame.counts.x), 1u, FIRST_LIGHT_ONLY);
    for (var index = 0u; LIT && index < count; index++) {
        let light = index * (LIGHT_VEC4_COUNT + 1u);
        // Light type, shadow map offset, shadow map count and cookie offset (0 for none).
        let header = vec4u(load_light_data(light + LIGHT_VEC4_COUNT));
        let light_sample = sample_light(header.x, light, point.position);
        var weights: vec2f;
        if GOURAUD {
            weights = interpolate_lobe_weights(
                evaluate_vertex_lobes(header.x, light, vertices.positions[0], vertices.normals[0]),
                evaluate_vertex_lobes(header.x, light, vertices.positions[1], vertices.normals[1]),
                evaluate_vertex_lobes(header.x, light, vertices.positions[2], vertices.normals[2]),
                vertices.weights.x,
                vertices.weights.y,
            );
        } else if light_sample.w <= 0.0 {
            continue;
        } else if PBR {
            weights = evaluate_pbr_lobes(pixel_params.roughness, light_sample, point.normal, view_direction);
        } else {
            weights = evaluate_blinn_phong_lobes(light, light_sample, point.normal, view_direction);
        }
        if TOON {
            weights = to_toon_weights(weights);
        }
        if SHADOWS && header.z > 0u && weights.x > 0.0 {
            let face_index = select(0u, u32(select_cube_face(light_sample.xyz)), header.z > 1u);
            weights = apply_shadow(
                light,
                weights,
                sample_shadow_map(header.y + face_index * (PROJECTION_VEC4_COUNT + 1u), point, light_sample.xyz),
            );
        }
        var cookie = vec3f(1.0);
        if COOKIES && header.w > 0u {
            cookie = sample_cookie(header.w, point);
        }
        if PBR {
            accumulated_light = add_pbr_light(
                accumulated_light, light, weights, cookie, pixel_params, mat2x3f(light_sample.xyz, view_direction),
            );
        } else if TOON {
            // Without a ramp, a white texel is bound.
            let ramp = textureSampleLevel(
                metallic_roughness_map,
                metallic_roughness_sampler,
                compute_ramp_uv(point.normal, light_sample.xyz),
                0.0,
            );
            accumulated_light = add_toon_light(accumulated_light, light, weights, cookie, ramp.rgb, light_sample.w);
        } else {
            accumulated_light = add_light(accumulated_light, light, weights, cookie);
        }
    }
    return accumulated_light;
}

fn sample_density(volume: texture_3d<f32>, voxel_coords: vec3f) -> f32 {
    return textureSampleLevel(volume, linear_sampler, voxel_coords / vec3f(textureDimensions(volume)), 0.0).x;
}

fn sample_shadow_map(map: u32, point: ShadingPoint, light_direction: vec3f) -> f32 {
    // The origin and size in the atlas. The size is 0 for an unused cube face.
    let region = load_light_data(map + PROJECTION_VEC4_COUNT);
    if region.z == 0.0 {
        return 0.0;
    }
    let coords = compute_shadow_coords(map, point.position, point.geometric_normal, light_direction);
    let center = region.xy + floor(coords.xy) + 0.5;
    let step_y = vec2f(0.0, 1.0);
    let rows = mat3x3f(
        sample_shadow_row(center - step_y), sample_shadow_row(center), sample_shadow_row(center + step_y),
    );
    return filter_pcf(rows, fract(coords.x), fract(coords.y), coords.z);
}

fn sample_shadow_row(center: vec2f) -> vec3f {
    let step_x = vec2f(1.0, 0.0);
    return vec3f(
        sample_depth(shadow_atlas, center - step_x),
        sample_depth(shadow_atlas, center),
        sample_depth(shadow_atlas, center + step_x),
    );
}

// A cookie's record is its projection, its mip level count and each level's atlas region.
fn sample_cookie(cookie: u32, point: ShadingPoint) -> vec3f {
    let uv = project_to_light_space(cookie, point.position).xy;
    let regions = cookie + PROJECTION_VEC4_COUNT + 1u;
    let derivatives = point.position_derivatives;
    let size = load_light_data(regions).zw;
    let ddx = (project_to_light_space(cookie, point.position + derivatives[0]).xy - uv) * size;
    let ddy = (project_to_light_space(cookie, point.position + derivatives[1]).xy - uv) * size;
    let footprint_squared = max(max(dot(ddx, ddx), dot(ddy, ddy)), 1.0);
    let lod = min(0.5 * log2(footprint_squared), load_light_data(cookie + PROJECTION_VEC4_COUNT).x - 1.0);
    let fine_color = sample_cookie_level(load_light_data(regions + u32(lod)), uv);
    return mix(fine_color, sample_cookie_level(load_light_data(regions + u32(ceil(lod))), uv), fract(lod));
}

fn sample_cookie_level(region: vec4f, uv: vec2f) -> vec3f {
    let texel = region.xy + clamp(uv * region.zw, vec2f(0.5), region.zw - 0.5);
    return textureSampleLevel(cookie_atlas, linear_sampler, texel / vec2f(textureDimensions(cookie_atlas)), 0.0).rgb;
}
