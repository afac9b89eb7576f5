// Fragment shading. The output has premultiplied alpha.

struct Fragment {
    pixel: vec2f,
    is_front: bool,
    position: vec3f,
    normal: vec3f,
    uv: vec4f,
    color: vec4f,
    clip: vec4f,
    // `clip` with centroid interpolation.
    centroid_clip: vec4f,
    tangent: vec4f,
}

// The input and the output of the alpha test.
var<private> tested_sample_count = 1.0;
var<private> sample_mask = 0u;

struct MaskedOutput {
    @location(0) color: vec4f,
    @builtin(sample_mask) mask: u32,
}

@fragment
fn fragment(in: FragmentInput, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    return shade_input(in, is_front);
}

@fragment
fn fragment_per_sample(in: FragmentInput, @builtin(front_facing) is_front: bool) -> MaskedOutput {
    tested_sample_count = 4.0;
    let color = shade_input(in, is_front);
    return MaskedOutput(color, sample_mask);
}

fn position_to_world(position: vec3f) -> vec3f {
    return (draw.world_from_local * vec4f(position, 1.0)).xyz;
}

fn normal_to_world(normal: vec3f) -> vec3f {
    return draw.normal_matrix * normal;
}

fn normalize_safe(vector: vec3f) -> vec3f {
    return vector * inverseSqrt(dot(vector, vector) + 1e-30);
}

// Layers are peeled at pixel centers, so a fragment that covers only other samples belongs to no
// layer, and is drawn between two. This is true for each fragment in exactly one pass.
fn is_in_current_pass(in: Fragment) -> bool {
    let depths = compute_tie_range(in.clip, in.is_front);
    let layer_depth = sample_depth(current_layer, in.pixel);
    let is_between = depths.x > layer_depth || layer_depth == 0.0;
    let is_in_range = depths.y >= layer_depth && depths.y < sample_depth(previous_layer, in.pixel);
    return is_in_range && is_between == (sample_depth(between_layers_flag, in.pixel) > 0.0);
}

fn shade_fragment(in: Fragment, front_vertices: TriangleVertices) -> vec4f {
    // Derivatives and texture samples need uniform control flow, so they precede `discard`.
    let position_derivatives = mat2x3f(dpdx(in.position), dpdy(in.position));
    // At a concave edge the pixel center may lie behind the adjacent face, in its shadow. On lavapipe
    // a centroid-interpolated position is slightly off the surface, so offset by the NDC difference.
    let center = in.clip.xy / in.clip.w;
    let offset = (in.centroid_clip.xy / in.centroid_clip.w - center) / vec2f(dpdx(center.x), dpdy(center.y));
    let centroid_position = in.position + position_derivatives * clamp(offset, vec2f(-0.5), vec2f(0.5));
    let face_normal = normalize_safe(
        cross(normalize_safe(position_derivatives[0]), normalize_safe(position_derivatives[1])),
    );
    let geometric_normal = select(
        -face_normal, face_normal, dot(face_normal, compute_view_direction(in.position)) >= 0.0,
    );
    let facing_sign = select(-1.0, 1.0, in.is_front);
    var normal = select(normalize_safe(in.normal) * facing_sign, geometric_normal, FLAT);
    if NORMAL_MAP {
        let uv = transform_uv(in.uv, 4);
        var tangent_basis = derive_tangent_basis(
            position_derivatives, vec2f(dpdx(uv.x), dpdy(uv.x)), vec2f(dpdx(uv.y), dpdy(uv.y)), facing_sign,
        );
        if TANGENTS {
            tangent_basis = compute_tangent_basis(
                normal, in.tangent.xyz * facing_sign, sign(in.tangent.w) * facing_sign,
            );
        }
        normal = apply_normal_map(normal, tangent_basis, textureSample(normal_map, normal_sampler, uv).rgb);
    }
    var texels = mat3x3f(vec3f(1.0), vec3f(1.0), vec3f(1.0));
    if VERTEX_COLORS {
        texels[0] = saturate(in.color.rgb);
    }
    if COLOR_MAP {
        let texel = textureSample(color_map, color_sampler, transform_uv(in.uv, 0));
        texels[0] *= texel.rgb / max(texel.a, 1e-6);
    }
    var specular_alpha = 1.0;
    if SPECULAR_MAP {
        let texel = textureSample(specular_map, specular_sampler, transform_uv(in.uv, 3));
        texels[1] = texel.rgb;
        specular_alpha = texel.a;
    }
    if EMISSIVE_MAP {
        texels[2] = textureSample(emissive_map, emissive_sampler, transform_uv(in.uv, 2)).rgb;
    }
    var colors = create_surface_colors(texels);
    var metallic_roughness_texel = vec3f(1.0);
    var ambient_occlusion = 1.0;
    if PBR && METALLIC_ROUGHNESS_MAP {
        metallic_roughness_texel = textureSample(
            metallic_roughness_map, metallic_roughness_sampler, transform_uv(in.uv, 5),
        ).rgb;
    }
    if PBR && OCCLUSION_MAP {
        ambient_occlusion = decode_occlusion_texel(
            textureSample(occlusion_map, occlusion_sampler, transform_uv(in.uv, 6)).rgb,
        );
    }
    if SPHERE_BY_UV {
        colors = apply_sphere_map(colors, textureSample(occlusion_map, occlusion_sampler, transform_uv(in.uv, 6)).rgb);
    } else if SPHERE_MAP {
        colors = apply_sphere_map(
            colors, textureSampleLevel(occlusion_map, occlusion_sampler, compute_sphere_map_uv(normal), 0.0).rgb,
        );
    }
    var alpha = sample_surface_alpha(in.uv, in.color.a);
    if LAYERED {
        if !is_in_current_pass(in) || alpha <= 0.0 {
            discard;
        }
    }
    if ALPHA_TESTED {
        sample_mask = compute_sample_mask(alpha, in.pixel, tested_sample_count);
        if sample_mask == 0u {
            discard;
        }
        alpha = 1.0;
    }

    if SHOW_DEPTH {
        return vec4f(depth_to_color(in.position), 1.0) * binarize_alpha(alpha);
    }
    if SHOW_NORMALS {
        return vec4f(normal_to_color(normal), 1.0) * binarize_alpha(alpha);
    }
    let vertices = TriangleVertices(
        front_vertices.positions, front_vertices.normals * facing_sign, front_vertices.weights,
    );
    var pixel_params: PixelParams;
    if PBR {
        pixel_params = compute_pixel_params(
            colors, vec4f(metallic_roughness_texel, specular_alpha), normal, compute_view_direction(centroid_position),
        );
        colors = apply_pixel_params(pixel_params, colors);
    }
    let point = ShadingPoint(centroid_position, normal, geometric_normal, position_derivatives);
    let accumulated_light = add_direct_lights(
        compute_indirect_light(point, pixel_params, ambient_occlusion), point, pixel_params, vertices,
    );
    return vec4f(compute_surface_color(colors, accumulated_light), 1.0) * alpha;
}
