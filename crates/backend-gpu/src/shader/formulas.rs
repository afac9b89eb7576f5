//! Generates WGSL from the shading crate's functions. This module defines only their names and
//! parameters.

use inei_scene::SphereMode;
use inei_shading::{
    self as shading, AccumulatedLight, FrameUniforms, LightProjectionUniforms, LightType,
    LightUniforms, LobeWeights, MaterialUniforms, PixelParams, SurfaceColors, V3,
};

use super::{
    ShaderVariantKey,
    expr::Expr,
    trace::{read_uniforms, trace_function},
};

type Light = LightUniforms<f32>;
type LightProjection = LightProjectionUniforms<f32>;

fn read_frame_uniforms() -> FrameUniforms<Expr> {
    read_uniforms::<FrameUniforms<f32>>(|index| format!("frame.uniforms[{index}]"))
}

fn read_material_uniforms() -> MaterialUniforms<Expr> {
    read_uniforms::<MaterialUniforms<f32>>(|index| format!("draw.uniforms[{index}]"))
}

/// Generates the functions that a surface shader calls.
pub fn generate_surface_functions(
    &ShaderVariantKey { specular_model, shading_model, tone_mapped, sphere, .. }: &ShaderVariantKey,
) -> String {
    [
        generate_light_sampling(),
        generate_pbr_functions(),
        generate_toon_functions(sphere.unwrap_or(SphereMode::Multiply)),
        trace_function("create_surface_colors", |f| {
            SurfaceColors::new(
                shading_model,
                &read_frame_uniforms(),
                &read_material_uniforms(),
                f.declare("texels"),
            )
        }),
        trace_function("compute_tangent_basis", |f| {
            shading::compute_tangent_basis::<Expr>(
                f.declare("normal"),
                f.declare("tangent"),
                f.declare("handedness"),
            )
        }),
        trace_function("evaluate_blinn_phong_lobes", |f| {
            let light = f.declare_uniforms::<Light>("light");
            let (light_sample, normal, view_direction) =
                (f.declare("light_sample"), f.declare("normal"), f.declare("view_direction"));
            shading::evaluate_blinn_phong_lobes(
                specular_model,
                &light,
                light_sample,
                normal,
                view_direction,
                read_material_uniforms().shininess,
            )
        }),
        trace_function("interpolate_lobe_weights", |f| {
            LobeWeights::<Expr>::interpolate(
                [f.declare("a"), f.declare("b"), f.declare("c")],
                f.declare("u"),
                f.declare("v"),
            )
        }),
        trace_function("apply_shadow", |f| {
            let (light, weights): (_, LobeWeights<Expr>) =
                (f.declare_uniforms::<Light>("light"), f.declare("weights"));
            weights.scale(shading::compute_shadow_factor(&light, f.declare("occluded_fraction")))
        }),
        trace_function("add_light", |f| {
            let accumulated_light: AccumulatedLight<Expr> = f.declare("accumulated_light");
            accumulated_light.add_light(
                &f.declare_uniforms::<Light>("light"),
                f.declare("weights"),
                Some(f.declare("cookie")),
            )
        }),
        trace_function("project_to_light_space", |f| {
            shading::project_to_light_space(
                &f.declare_uniforms::<LightProjection>("projection"),
                f.declare("position"),
            )
        }),
        trace_function("compute_shadow_coords", |f| {
            shading::compute_shadow_coords(
                &f.declare_uniforms::<LightProjection>("projection"),
                f.declare("position"),
                f.declare("geometric_normal"),
                f.declare("light_direction"),
            )
        }),
        trace_function("filter_pcf", |f| {
            let rows = f.declare::<[V3<Expr>; 3]>("rows").map(V3::to_array);
            shading::filter_pcf(
                rows,
                f.declare("fract_x"),
                f.declare("fract_y"),
                f.declare("depth"),
            )
        }),
        trace_function("select_cube_face", |f| {
            shading::select_cube_face::<Expr>(f.declare("light_direction"))
        }),
        trace_function("compute_view_direction", |f| {
            shading::compute_view_direction(&read_frame_uniforms(), f.declare("position"))
        }),
        trace_function("compute_ambient_light", |f| {
            shading::compute_ambient_light(
                &read_frame_uniforms(),
                &read_material_uniforms(),
                f.declare("normal"),
                f.declare("ambient_occlusion"),
            )
        }),
        trace_function("compute_occlusion_coords", |f| {
            shading::compute_occlusion_coords(
                &read_frame_uniforms(),
                f.declare("position"),
                f.declare("normal"),
            )
        }),
        trace_function("compute_ambient_occlusion", |f| {
            shading::compute_ambient_occlusion::<Expr>(f.declare("densities"))
        }),
        trace_function("compute_surface_color", |f| {
            shading::compute_surface_color(
                &read_frame_uniforms(),
                f.declare("colors"),
                f.declare("accumulated_light"),
                tone_mapped,
            )
        }),
        trace_function("derive_tangent_basis", |f| {
            shading::derive_tangent_basis::<Expr>(
                f.declare("position_derivatives"),
                f.declare("du"),
                f.declare("dv"),
                f.declare("facing_sign"),
            )
        }),
        trace_function("apply_normal_map", |f| {
            shading::apply_normal_map(
                &read_material_uniforms(),
                f.declare("normal"),
                f.declare("tangent_basis"),
                f.declare("texel"),
            )
        }),
        trace_function("depth_to_color", |f| {
            shading::depth_to_color(&read_frame_uniforms(), f.declare("position"))
        }),
        trace_function("normal_to_color", |f| {
            shading::normal_to_color::<Expr>(f.declare("normal"))
        }),
    ]
    .concat()
}

fn generate_pbr_functions() -> String {
    [
        trace_function("compute_pixel_params", |f| {
            PixelParams::new(
                &read_material_uniforms(),
                f.declare("colors"),
                f.declare("texel"),
                f.declare("normal"),
                f.declare("view_direction"),
            )
        }),
        trace_function("apply_pixel_params", |f| {
            f.declare::<PixelParams<Expr>>("pixel_params").apply_to_colors(f.declare("colors"))
        }),
        trace_function("decode_occlusion_texel", |f| {
            shading::decode_occlusion_texel(&read_material_uniforms(), f.declare("texel"))
        }),
        trace_function("evaluate_pbr_lobes", |f| {
            let (roughness, light_sample) = (f.declare("roughness"), f.declare("light_sample"));
            shading::evaluate_pbr_lobes(
                &read_material_uniforms(),
                roughness,
                light_sample,
                f.declare("normal"),
                f.declare("view_direction"),
            )
        }),
        trace_function("add_pbr_light", |f| {
            let (accumulated_light, light): (AccumulatedLight<Expr>, _) =
                (f.declare("accumulated_light"), f.declare_uniforms::<Light>("light"));
            let weights_and_tint = (f.declare("weights"), f.declare("cookie"));
            accumulated_light.add_pbr_light(
                &read_material_uniforms(),
                &light,
                weights_and_tint,
                &f.declare("pixel_params"),
                f.declare("directions"),
            )
        }),
        trace_function("compute_irradiance_coords", |f| {
            shading::compute_irradiance_coords(&read_frame_uniforms(), f.declare("normal"))
        }),
        trace_function("compute_prefiltered_coords", |f| {
            shading::compute_prefiltered_coords(
                &read_frame_uniforms(),
                f.declare("normal"),
                f.declare("view_direction"),
                f.declare("roughness"),
            )
        }),
        trace_function("add_diffuse_ibl", |f| {
            f.declare::<AccumulatedLight<Expr>>("accumulated_light").add_diffuse_ibl(
                &read_frame_uniforms(),
                f.declare("radiance"),
                f.declare("ambient_occlusion"),
            )
        }),
        trace_function("add_specular_ibl", |f| {
            let accumulated_light: AccumulatedLight<Expr> = f.declare("accumulated_light");
            accumulated_light.add_specular_ibl(
                &read_frame_uniforms(),
                f.declare("radiance"),
                f.declare("specular_albedo"),
                f.declare("ambient_occlusion"),
            )
        }),
    ]
    .concat()
}

fn generate_toon_functions(sphere: SphereMode) -> String {
    [
        trace_function("compute_ramp_uv", |f| {
            shading::compute_ramp_uv::<Expr>(f.declare("normal"), f.declare("light_direction"))
        }),
        trace_function("to_toon_weights", |f| {
            f.declare::<LobeWeights<Expr>>("weights").to_toon_weights()
        }),
        trace_function("add_toon_light", |f| {
            let (accumulated_light, light): (AccumulatedLight<Expr>, _) =
                (f.declare("accumulated_light"), f.declare_uniforms::<Light>("light"));
            let weights_and_tint = (f.declare("weights"), f.declare("cookie"));
            accumulated_light.add_toon_light(
                &read_material_uniforms(),
                &light,
                weights_and_tint,
                f.declare("ramp"),
                f.declare("attenuation"),
            )
        }),
        trace_function("compute_sphere_map_uv", |f| {
            shading::compute_sphere_map_uv(&read_frame_uniforms(), f.declare("normal"))
        }),
        trace_function("apply_sphere_map", |f| {
            f.declare::<SurfaceColors<Expr>>("colors").with_sphere_map(sphere, f.declare("texel"))
        }),
    ]
    .concat()
}

/// Generates one function per light type, and one that dispatches on the type's discriminant.
fn generate_light_sampling() -> String {
    let light_types = [
        LightType::Directional,
        LightType::Point,
        LightType::Spot,
        LightType::SquaredSpot,
        LightType::GeneralSpot,
    ];
    let functions = light_types.map(|light_type| {
        trace_function(&format!("sample_light_{}", light_type as u32), |f| {
            shading::sample_light(
                light_type,
                &f.declare_uniforms::<Light>("light"),
                f.declare("position"),
            )
        })
    });
    let branches = light_types.map(|light_type| {
        format!(
            "    if light_type == {0}u {{ return sample_light_{0}(light, position); }}\n",
            light_type as u32
        )
    });
    let header = "fn sample_light(light_type: u32, light: u32, position: vec3f) -> vec4f {\n";
    [&functions.concat(), header, &branches.concat(), "    return vec4f();\n}\n"].concat()
}

/// Generates the alpha functions that every mesh shader calls.
pub fn generate_alpha_functions() -> String {
    trace_function("evaluate_alpha", |f| {
        shading::evaluate_alpha(
            &read_material_uniforms(),
            f.declare("vertex_alpha"),
            f.declare("texel"),
            f.declare("lod"),
        )
    }) + &trace_function("count_covered_samples", |f| {
        shading::count_covered_samples::<Expr>(
            f.declare("coverage"),
            f.declare("pixel"),
            f.declare("sample_count"),
        )
    }) + &trace_function("apply_transmission", |f| {
        shading::apply_transmission(
            &read_material_uniforms(),
            f.declare("alpha"),
            f.declare("texel"),
        )
    }) + &trace_function("binarize_alpha", |f| shading::binarize_alpha::<Expr>(f.declare("alpha")))
}

/// Generates the function that the composite pass calls.
pub fn generate_composite_function(is_linear: bool) -> String {
    trace_function("composite_pixel", |f| {
        shading::composite_pixel::<Expr>(
            f.declare("foreground"),
            f.declare("background"),
            false,
            is_linear,
        )
    })
}
