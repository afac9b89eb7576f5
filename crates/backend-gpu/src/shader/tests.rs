use wgpu::naga::{self, ShaderStage, back::glsl};

use super::*;

/// Translates one entry point of `source` as wgpu does for OpenGL and WebGL2.
fn translate_to_glsl(source: &str, stage: ShaderStage, version: glsl::Version) -> String {
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let mut validator =
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), Default::default());
    let info = validator.validate(&module).unwrap();
    let entry_point = module.entry_points.iter().find(|entry| entry.stage == stage).unwrap();
    let pipeline = glsl::PipelineOptions {
        shader_stage: stage,
        entry_point: entry_point.name.clone(),
        multiview: None,
    };
    let (options, mut output) = (glsl::Options { version, ..Default::default() }, String::new());
    glsl::Writer::new(&mut output, &module, &info, &options, &pipeline, Default::default())
        .and_then(|mut writer| writer.write())
        .unwrap();
    output
}

#[test]
fn positions_are_invariant_in_vertex_stages_only() {
    let create_surface = |shading| ShaderVariantKey {
        shading,
        compositing: Compositing::AlphaTested,
        shading_model: ShadingModelKind::BlinnPhong,
        specular_model: None,
        sphere: None,
        has_vertex_colors: false,
        has_tangents: false,
        first_light_only: false,
        uses_environment: false,
        tone_mapped: false,
        is_lit: true,
        has_textures: [false; MaterialTextures::SLOT_COUNT],
        output: Output::Color,
        has_shadows: false,
        has_cookies: false,
        has_occlusion_volumes: false,
        uses_light_texture: false,
    };
    let versions = [
        glsl::Version::Embedded { version: 300, is_webgl: true },
        glsl::Version::Embedded { version: 300, is_webgl: false },
        glsl::Version::Desktop(330),
    ];
    for shading in [None, Some(Shading::Phong), Some(Shading::Gouraud)] {
        let source =
            generate_mesh_shader(AlphaSource::default(), shading.map(create_surface), true);
        for version in versions {
            let [vertex, fragment] = [ShaderStage::Vertex, ShaderStage::Fragment]
                .map(|stage| translate_to_glsl(&source, stage, version));
            assert!(vertex.contains("invariant gl_Position;"), "{shading:?}, {version}");
            assert!(!fragment.contains("invariant"), "{shading:?}, {version}");
        }
    }
}

#[test]
fn composite_shader_translates_to_glsl() {
    let version = glsl::Version::Embedded { version: 300, is_webgl: true };
    for (is_linear, premultiply) in [(false, false), (true, true)] {
        let source = generate_composite_shader(is_linear, premultiply);
        for stage in [ShaderStage::Vertex, ShaderStage::Fragment] {
            assert!(
                translate_to_glsl(&source, stage, version).contains("void main()"),
                "{stage:?}"
            );
        }
    }
}
