//! Bind group layouts and the render pipeline cache.

use std::collections::HashMap;

use inei_prepare::MaterialTextures;
use inei_scene::{Shading, Vertex};
use wgpu::{
    BindGroupLayout, BindingType, RenderPipeline, ShaderModule, TextureFormat,
    TextureViewDimension, VertexBufferLayout,
};

use crate::{
    depth_ties::{DepthBias, create_stencil_state},
    resources::GOURAUD_VERTEX_BYTES,
    shader::{self, AlphaSource, Compositing, ShaderVariantKey},
    targets::DEPTH_FORMAT,
};

/// What a pass writes for a draw.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PassKind {
    /// Writes the draw's depth.
    Depth { is_alpha_tested: bool, bias: DepthBias },
    /// Sets the stencil where an alpha-tested front face ties with the depth prepass. Its color
    /// pipeline does not: a stencil write after `discard` would disable the early depth test.
    Stencil,
    /// Writes the depth of fragments behind the previous peeled layer.
    DepthPeel,
    /// Blends color where the depth test passes.
    Color(ShaderVariantKey, DepthBias),
}

impl PassKind {
    pub fn reads_alpha(self) -> bool {
        !matches!(self, Self::Depth { is_alpha_tested: false, .. })
    }
}

/// The formats and sample count of a pass's targets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Attachments {
    pub color: Option<TextureFormat>,
    pub depth_stencil: TextureFormat,
    pub sample_count: u32,
}

impl Attachments {
    /// The attachments of shadow map and depth peeling passes.
    pub const DEPTH_MAP: Self = Self { color: None, depth_stencil: DEPTH_FORMAT, sample_count: 1 };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PipelineKey {
    pub pass_kind: PassKind,
    pub alpha_source: AlphaSource,
    pub attachments: Attachments,
    pub cull_mode: Option<wgpu::Face>,
    pub is_mirrored: bool,
    pub low_depth_precision: bool,
}

pub struct PipelineCache {
    pub draw_layout: BindGroupLayout,
    pub material_layout: BindGroupLayout,
    pub peel_layout: BindGroupLayout,
    pub lighting_layout: BindGroupLayout,
    pub composite_layout: BindGroupLayout,
    /// Shared by pipelines that differ only in fixed-function state.
    modules: HashMap<(AlphaSource, Option<ShaderVariantKey>), ShaderModule>,
    mesh_pipelines: HashMap<PipelineKey, RenderPipeline>,
    composite_pipelines: HashMap<(TextureFormat, bool, bool), RenderPipeline>,
}

impl PipelineCache {
    pub fn new(device: &wgpu::Device) -> Self {
        let create_layout = |types: &[BindingType]| {
            let entries = (0..).zip(types).map(|(binding, &ty)| {
                let is_used_by_vertex_stage =
                    matches!(ty, BindingType::Buffer { has_dynamic_offset: true, .. });
                let visibility = if is_used_by_vertex_stage {
                    wgpu::ShaderStages::VERTEX_FRAGMENT
                } else {
                    wgpu::ShaderStages::FRAGMENT
                };
                wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
            });
            let entries: Vec<_> = entries.collect();
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &entries,
            })
        };
        let uniform = |has_dynamic_offset| BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset,
            min_binding_size: None,
        };
        let texture = |filterable, view_dimension| BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable },
            view_dimension,
            multisampled: false,
        };
        // Depth is bound as an unfilterable float texture, because WebGL2 cannot load from depth
        // textures.
        let unfilterable = texture(false, TextureViewDimension::D2);
        let (image, volume) =
            (texture(true, TextureViewDimension::D2), texture(true, TextureViewDimension::D3));
        let sampler = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
        Self {
            draw_layout: create_layout(&[uniform(true)]),
            material_layout: create_layout(&[image, sampler].repeat(MaterialTextures::SLOT_COUNT)),
            peel_layout: create_layout(&[
                unfilterable,
                unfilterable,
                unfilterable,
                BindingType::Sampler(wgpu::SamplerBindingType::NonFiltering),
            ]),
            lighting_layout: create_layout(&[
                uniform(false),
                uniform(false),
                unfilterable,
                unfilterable,
                image,
                sampler,
                volume,
                volume,
                image,
            ]),
            composite_layout: create_layout(&[unfilterable]),
            modules: HashMap::new(),
            mesh_pipelines: HashMap::new(),
            composite_pipelines: HashMap::new(),
        }
    }

    pub fn get_mesh_pipeline(
        &mut self,
        device: &wgpu::Device,
        key: PipelineKey,
    ) -> &RenderPipeline {
        let bind_group_layouts =
            [&self.draw_layout, &self.material_layout, &self.peel_layout, &self.lighting_layout];
        self.mesh_pipelines.entry(key).or_insert_with(|| {
            let surface =
                if let PassKind::Color(surface, _) = key.pass_kind { Some(surface) } else { None };
            let module = self.modules.entry((key.alpha_source, surface)).or_insert_with(|| {
                compile_shader(
                    device,
                    shader::generate_mesh_shader(
                        key.alpha_source,
                        surface,
                        key.low_depth_precision,
                    ),
                )
            });
            create_mesh_pipeline(device, key, module, &bind_group_layouts)
        })
    }

    pub fn get_composite_pipeline(
        &mut self,
        device: &wgpu::Device,
        format: TextureFormat,
        is_linear: bool,
        premultiply: bool,
    ) -> &RenderPipeline {
        self.composite_pipelines.entry((format, is_linear, premultiply)).or_insert_with(|| {
            let background_layout = VertexBufferLayout {
                array_stride: 16,
                step_mode: wgpu::VertexStepMode::Instance,
                attributes: &wgpu::vertex_attr_array![0 => Float32x4],
            };
            let descriptor = PipelineDescriptor {
                module: &compile_shader(
                    device,
                    shader::generate_composite_shader(is_linear, premultiply),
                ),
                bind_group_layouts: &[&self.composite_layout],
                buffers: &[Some(background_layout)],
                fragment_entry_point: Some("fragment"),
                targets: &[Some(format.into())],
                primitive: Default::default(),
                depth_stencil: None,
                sample_count: 1,
            };
            descriptor.build(device)
        })
    }
}

fn compile_shader(device: &wgpu::Device, source: String) -> ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(source.into());
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

fn create_mesh_pipeline(
    device: &wgpu::Device,
    key: PipelineKey,
    module: &ShaderModule,
    bind_group_layouts: &[&BindGroupLayout; 4],
) -> RenderPipeline {
    let per_vertex = |stride: usize, attributes| {
        Some(VertexBufferLayout {
            array_stride: stride as u64,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes,
        })
    };
    let vertex = wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x2];
    let color = wgpu::vertex_attr_array![3 => Float32x4];
    let second_uv = wgpu::vertex_attr_array![4 => Float32x2];
    let tangent = wgpu::vertex_attr_array![5 => Float32x4];
    let gouraud_attributes: [_; 9] = std::array::from_fn(|index| wgpu::VertexAttribute {
        format: wgpu::VertexFormat::Float32x4,
        offset: 16 * index as u64,
        shader_location: index as u32,
    });
    // The vertex buffer is also bound in place of each missing attribute buffer, which the shader
    // ignores.
    let indexed = [
        per_vertex(size_of::<Vertex>(), &vertex[..]),
        per_vertex(16, &color[..]),
        per_vertex(8, &second_uv[..]),
        per_vertex(16, &tangent[..]),
    ];
    let instanced = [Some(VertexBufferLayout {
        array_stride: 3 * GOURAUD_VERTEX_BYTES as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &gouraud_attributes,
    })];

    let (variant, bias) = match key.pass_kind {
        PassKind::Color(variant, bias) => (Some(variant), bias),
        PassKind::Depth { bias, .. } => (None, bias),
        PassKind::Stencil => (None, DepthBias::OVER_PREPASS),
        PassKind::DepthPeel => (None, DepthBias::NONE),
    };
    let target = key.attachments.color.map(|format| {
        Some(wgpu::ColorTargetState {
            format,
            blend: Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING),
            write_mask: variant.map_or(wgpu::ColorWrites::empty(), |_| wgpu::ColorWrites::ALL),
        })
    });
    // OpenGL ES 3.0 has no sample mask, so there the alpha test is dithered per pixel.
    let is_per_sample = key.alpha_source.is_coverage
        && (key.alpha_source.in_color_map || key.alpha_source.in_opacity_map)
        && key.attachments.sample_count > 1
        && !key.low_depth_precision;
    let descriptor = PipelineDescriptor {
        module,
        bind_group_layouts: if variant.is_some() {
            bind_group_layouts
        } else {
            &bind_group_layouts[..3]
        },
        buffers: if variant.is_some_and(|variant| variant.shading == Shading::Gouraud) {
            &instanced
        } else {
            &indexed
        },
        fragment_entry_point: match key.pass_kind {
            PassKind::Depth { is_alpha_tested: false, .. } => {
                target.as_ref().map(|_| "accept_fragment")
            }
            PassKind::Depth { .. } | PassKind::Stencil if is_per_sample => {
                Some("test_alpha_per_sample")
            }
            PassKind::Depth { .. } | PassKind::Stencil => Some("test_alpha"),
            PassKind::DepthPeel => Some("peel"),
            PassKind::Color(..) if is_per_sample => Some("fragment_per_sample"),
            PassKind::Color(..) => Some("fragment"),
        },
        targets: target.as_slice(),
        primitive: wgpu::PrimitiveState {
            front_face: if key.is_mirrored { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw },
            cull_mode: key.cull_mode,
            ..Default::default()
        },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: key.attachments.depth_stencil,
            depth_write_enabled: Some(matches!(
                key.pass_kind,
                PassKind::Depth { .. } | PassKind::DepthPeel
            )),
            depth_compare: Some(wgpu::CompareFunction::GreaterEqual),
            stencil: match (key.pass_kind, variant.map(|variant| variant.compositing)) {
                (PassKind::Stencil, _) | (_, Some(Compositing::Opaque)) => {
                    create_stencil_state(true)
                }
                (_, Some(Compositing::AlphaTested)) => create_stencil_state(false),
                _ => Default::default(),
            },
            bias: bias.to_state(key.low_depth_precision),
        }),
        sample_count: key.attachments.sample_count,
    };
    descriptor.build(device)
}

struct PipelineDescriptor<'a> {
    module: &'a ShaderModule,
    bind_group_layouts: &'a [&'a BindGroupLayout],
    buffers: &'a [Option<VertexBufferLayout<'a>>],
    fragment_entry_point: Option<&'a str>,
    targets: &'a [Option<wgpu::ColorTargetState>],
    primitive: wgpu::PrimitiveState,
    depth_stencil: Option<wgpu::DepthStencilState>,
    sample_count: u32,
}

impl PipelineDescriptor<'_> {
    fn build(self, device: &wgpu::Device) -> RenderPipeline {
        let module = self.module;
        let bind_group_layouts: Vec<_> =
            self.bind_group_layouts.iter().copied().map(Some).collect();
        let layout = wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &bind_group_layouts,
            ..Default::default()
        };
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: Some(&device.create_pipeline_layout(&layout)),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some("vertex"),
                compilation_options: Default::default(),
                buffers: self.buffers,
            },
            fragment: self.fragment_entry_point.map(|entry_point| wgpu::FragmentState {
                module,
                entry_point: Some(entry_point),
                compilation_options: Default::default(),
                targets: self.targets,
            }),
            primitive: self.primitive,
            depth_stencil: self.depth_stencil,
            multisample: wgpu::MultisampleState { count: self.sample_count, ..Default::default() },
            multiview_mask: None,
            cache: None,
        })
    }
}
