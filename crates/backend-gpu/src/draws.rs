//! Per-view draw preparation and command encoding.

use std::{collections::HashMap, num::NonZeroU64, ops::Range, sync::Arc};

use glam::{DMat4, DVec3, Mat4};
use inei_prepare::{Draw, View};
use inei_scene::Shading;
use wgpu::{BindGroup, BindingResource, Face};

use crate::{
    Context, Rasterizer,
    pipelines::{Attachments, PassKind, PipelineKey},
    shader::AlphaSource,
    uniforms::pack_vec4s,
};

/// The stride of per-draw uniforms in bytes: a multiple of every device's offset alignment.
const DRAW_UNIFORM_STRIDE: usize = 512;

/// A draw that passed frustum culling, with its bind groups.
pub struct PreparedDraw<'a> {
    pub draw: &'a Draw,
    /// The submission index among the draws that may be visible in the view.
    pub index: usize,
    pub clip_from_local: Mat4,
    uniform_bind_group: BindGroup,
    material_bind_group: BindGroup,
}

/// The triangles of a draw that one draw call rasterizes.
#[derive(Clone)]
pub enum Triangles {
    /// All triangles that the material does not cull.
    All,
    /// Only the front faces or only the back faces. The rasterizer culls the others.
    Facing(Face),
    /// A range of another index buffer.
    Indexed(wgpu::Buffer, Range<u32>),
}

impl Context {
    pub(crate) fn create_bind_group(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: &[BindingResource],
    ) -> BindGroup {
        let entries = (0..).zip(resources.iter().cloned());
        let entries: Vec<_> =
            entries.map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }
}

impl Rasterizer {
    pub(crate) fn prepare_draws<'a>(
        &self,
        view: &View,
        draws: impl Iterator<Item = &'a Draw>,
    ) -> Vec<PreparedDraw<'a>> {
        let draws: Vec<_> =
            draws.filter(|draw| view.intersects_box(draw.bounding_box_corners())).collect();
        let size = DVec3::new(view.width.into(), -f64::from(view.height), 2.0);
        let clip_from_world = DMat4::from_translation(DVec3::new(-1.0, 1.0, 0.0))
            * DMat4::from_scale(2.0 / size)
            * view.clip_from_world;

        let compute_clip_from_local = |draw: &Draw| (clip_from_world * draw.transform).as_mat4();

        let mut bytes = Vec::new();
        for draw in &draws {
            bytes.extend(bytemuck::cast_slice(&pack_draw_uniforms(
                draw,
                compute_clip_from_local(draw),
            )));
            bytes.resize(bytes.len().next_multiple_of(DRAW_UNIFORM_STRIDE), 0);
        }
        bytes.resize(bytes.len().max(DRAW_UNIFORM_STRIDE), 0);
        let buffer = &self.context.create_buffer(wgpu::BufferUsages::UNIFORM, &bytes);
        let binding = wgpu::BufferBinding {
            buffer,
            offset: 0,
            size: NonZeroU64::new(DRAW_UNIFORM_STRIDE as u64),
        };
        let uniform_bind_group = self
            .context
            .create_bind_group(&self.pipelines.draw_layout, &[BindingResource::Buffer(binding)]);

        let mut material_bind_groups = HashMap::new();
        let prepared = draws.into_iter().enumerate().map(|(index, draw)| {
            let material_key = draw.textures.to_slots().map(|map| {
                map.map(|map| (Arc::as_ptr(&map.mips), map.wrap, map.nearest_mag_filter))
            });
            let material_bind_group = material_bind_groups
                .entry(material_key)
                .or_insert_with(|| self.create_material_bind_group(draw))
                .clone();
            let clip_from_local = compute_clip_from_local(draw);
            PreparedDraw {
                draw,
                index,
                clip_from_local,
                uniform_bind_group: uniform_bind_group.clone(),
                material_bind_group,
            }
        });
        prepared.collect()
    }

    fn create_material_bind_group(&self, draw: &Draw) -> BindGroup {
        let resources = &self.resources;
        let bindings = draw.textures.to_slots().map(|map| {
            let texture =
                map.map_or(&resources.white_texture, |map| resources.textures.get(&map.mips, ()));
            let sampler = map.map_or(&resources.linear_sampler, |map| resources.get_sampler(map));
            [BindingResource::TextureView(texture), BindingResource::Sampler(sampler)]
        });
        self.context.create_bind_group(&self.pipelines.material_layout, bindings.as_flattened())
    }

    pub(crate) fn encode_draw(
        &mut self,
        pass: &mut wgpu::RenderPass,
        prepared: &PreparedDraw,
        triangles: &Triangles,
        pass_kind: PassKind,
        attachments: Attachments,
    ) {
        let draw = prepared.draw;
        let key = PipelineKey {
            pass_kind,
            alpha_source: if pass_kind.reads_alpha() {
                AlphaSource::from_draw(draw)
            } else {
                AlphaSource::default()
            },
            attachments,
            cull_mode: match triangles {
                Triangles::Facing(Face::Back) => Some(Face::Front),
                Triangles::Facing(Face::Front) => Some(Face::Back),
                Triangles::All | Triangles::Indexed(..) => {
                    (!draw.double_sided).then_some(Face::Back)
                }
            },
            is_mirrored: draw.is_mirrored(),
            low_depth_precision: self.context.has_low_depth_precision(),
        };
        pass.set_pipeline(self.pipelines.get_mesh_pipeline(&self.context.device, key));
        pass.set_bind_group(
            0,
            &prepared.uniform_bind_group,
            &[(prepared.index * DRAW_UNIFORM_STRIDE) as u32],
        );
        pass.set_bind_group(1, &prepared.material_bind_group, &[]);
        let triangle_count = draw.mesh.triangles().len() as u32;
        if matches!(pass_kind, PassKind::Color(..)) && draw.shading == Shading::Gouraud {
            pass.set_vertex_buffer(
                0,
                self.resources.gouraud_vertices.get(&draw.mesh, ()).slice(..),
            );
            pass.draw(0..3, 0..triangle_count);
        } else {
            let pose = self.resources.poses.get(&draw.mesh, ());
            let topology = self.resources.topologies.get(draw.mesh.topology(), ());
            pass.set_vertex_buffer(0, pose.vertices.slice(..));
            for (slot, buffer) in (1..).zip([&pose.colors, &topology.second_uvs, &pose.tangents]) {
                pass.set_vertex_buffer(slot, buffer.as_ref().unwrap_or(&pose.vertices).slice(..));
            }
            let (indices, range) = match triangles {
                Triangles::Indexed(indices, range) => (indices, range.clone()),
                Triangles::All | Triangles::Facing(_) => (&topology.indices, 0..3 * triangle_count),
            };
            pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
            pass.draw_indexed(range, 0, 0..1);
        }
    }
}

/// Packs the `Draw` uniform struct of `draw.wgsl`.
fn pack_draw_uniforms(draw: &Draw, clip_from_local: Mat4) -> Vec<[f32; 4]> {
    let matrices = [clip_from_local, DMat4::from(draw.transform).as_mat4()];
    let normal_matrix = draw.normal_matrix().to_cols_array_2d().map(|[x, y, z]| [x, y, z, 0.0]);
    let uv_transforms = draw.textures.to_slots().map(|map| {
        map.map_or([[0.0; 4]; 2], |map| {
            let [a, b, c, d, x, y] = map.transform.to_cols_array();
            [[a, b, c, d], [x, y, f32::from(map.uses_second_uvs), 0.0]]
        })
    });
    matrices
        .iter()
        .flat_map(Mat4::to_cols_array_2d)
        .chain(normal_matrix)
        .chain(uv_transforms.into_iter().flatten())
        .chain(pack_vec4s(&draw.uniforms))
        .collect()
}
