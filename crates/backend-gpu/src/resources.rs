//! GPU buffers and textures for meshes and materials.

use std::collections::HashMap;

use bytemuck::cast_slice;
use inei_prepare::{
    Cache, DensityVolume, Draw, EnvironmentMap, MipChain, OcclusionVolumes, PreparedFrame,
    TextureBinding,
};
use inei_scene::{Mesh, MeshData, Shading, Vertex, Wrap};
use wgpu::{BufferUsages, TextureFormat, TextureView};

use crate::{
    Context, Error,
    cookie_atlas::LightCookieAtlas,
    upload::{upload_mip_chain, volume},
};

/// The size of one vertex of a Gouraud triangle, including its color.
pub const GOURAUD_VERTEX_BYTES: usize = size_of::<Vertex>() + size_of::<[f32; 4]>();

/// The buffers that change with a mesh's pose.
pub struct PoseBuffers {
    pub vertices: wgpu::Buffer,
    pub colors: Option<wgpu::Buffer>,
    pub tangents: Option<wgpu::Buffer>,
}

/// The buffers that all poses of a mesh share.
pub struct TopologyBuffers {
    pub indices: wgpu::Buffer,
    pub second_uvs: Option<wgpu::Buffer>,
}

pub struct Resources {
    pub poses: Cache<Mesh, (), PoseBuffers>,
    pub topologies: Cache<MeshData, (), TopologyBuffers>,
    /// For Gouraud shading, the three vertices of each triangle, without indexing.
    pub gouraud_vertices: Cache<Mesh, (), wgpu::Buffer>,
    pub textures: Cache<MipChain, (), TextureView>,
    pub volumes: Cache<OcclusionVolumes, (), [TextureView; 2]>,
    pub cookie_atlas: LightCookieAtlas,
    pub environments: Cache<EnvironmentMap, (), TextureView>,
    /// Keyed by wrap modes and whether magnification is nearest.
    samplers: HashMap<([Wrap; 2], bool), wgpu::Sampler>,
    /// Bilinear, with clamp-to-edge addressing.
    pub linear_sampler: wgpu::Sampler,
    pub nearest_sampler: wgpu::Sampler,
    /// `white_texture`, `black_texture` and `empty_volume` are single-texel placeholders for unused
    /// bindings.
    pub white_texture: TextureView,
    pub black_texture: TextureView,
    pub empty_volume: TextureView,
    /// A depth in front of the near plane, which precedes the first peeled layer.
    pub initial_peel_depth: TextureView,
}

impl Resources {
    pub fn new(context: &Context) -> Self {
        let create_1x1_texture =
            |byte| context.upload(TextureFormat::Rgba8Unorm, [1, 1], &[byte; 4]);
        Self {
            poses: Cache::default(),
            topologies: Cache::default(),
            gouraud_vertices: Cache::default(),
            textures: Cache::default(),
            volumes: Cache::default(),
            cookie_atlas: LightCookieAtlas::empty(create_1x1_texture(0)),
            environments: Cache::default(),
            samplers: HashMap::new(),
            linear_sampler: create_sampler(context, [Wrap::Clamp; 2], false),
            nearest_sampler: context.device.create_sampler(&Default::default()),
            white_texture: create_1x1_texture(u8::MAX),
            black_texture: create_1x1_texture(0),
            initial_peel_depth: context.upload(
                TextureFormat::R32Float,
                [1, 1],
                &4_f32.to_le_bytes(),
            ),
            empty_volume: volume(context, &DensityVolume { size: [1; 3], quads: vec![0] }),
        }
    }

    pub fn get_sampler(&self, texture: &TextureBinding) -> &wgpu::Sampler {
        &self.samplers[&(texture.wrap, texture.nearest_mag_filter)]
    }

    /// Uploads the resources that `frame` uses, and frees the others.
    pub fn update(&mut self, context: &Context, frame: &PreparedFrame) -> Result<(), Error> {
        let is_gouraud = |draw: &&Draw| draw.shading == Shading::Gouraud;
        let max_buffer_bytes = |draw: &Draw| {
            let bytes_per_vertex =
                if is_gouraud(&draw) { GOURAUD_VERTEX_BYTES } else { size_of::<u32>() };
            size_of_val(draw.mesh.vertices())
                .max(draw.mesh.triangles().len() * 3 * bytes_per_vertex) as u64
        };
        if frame.draws.iter().map(max_buffer_bytes).max()
            > Some(context.device.limits().max_buffer_size)
        {
            return Err(Error::TooLarge("the buffer size of a mesh"));
        }

        let create_vertex_buffer =
            |bytes: &[u8]| context.create_buffer(BufferUsages::VERTEX, bytes);
        let optional_buffer =
            |bytes: &[u8]| (!bytes.is_empty()).then(|| create_vertex_buffer(bytes));
        let meshes = frame.draws.iter().map(|draw| &draw.mesh);
        self.poses.refresh_serially(meshes.clone().map(|mesh| (mesh, ())), |mesh, ()| {
            PoseBuffers {
                vertices: create_vertex_buffer(cast_slice(mesh.vertices())),
                colors: optional_buffer(cast_slice(mesh.colors())),
                tangents: optional_buffer(cast_slice(mesh.tangents())),
            }
        });
        self.topologies.refresh_serially(meshes.map(|mesh| (mesh.topology(), ())), |rest, ()| {
            TopologyBuffers {
                indices: context
                    .create_buffer(BufferUsages::INDEX, cast_slice(rest.primitives.indices())),
                second_uvs: optional_buffer(cast_slice(&rest.second_uvs)),
            }
        });
        let gouraud_meshes = frame.draws.iter().filter(is_gouraud).map(|draw| (&draw.mesh, ()));
        self.gouraud_vertices.refresh_serially(gouraud_meshes, |mesh, ()| {
            let vertices = mesh.triangles().as_flattened().iter().map(|&index| {
                let [a, b]: [[f32; 4]; 2] = bytemuck::cast(mesh.vertices()[index as usize]);
                [a, b, mesh.colors().get(index as usize).copied().unwrap_or([1.0; 4])]
            });
            create_vertex_buffer(cast_slice(&vertices.collect::<Vec<_>>()))
        });
        let bindings = frame.draws.iter().flat_map(|draw| draw.textures.to_slots()).flatten();
        for &TextureBinding { wrap, nearest_mag_filter, .. } in bindings.clone() {
            self.samplers
                .entry((wrap, nearest_mag_filter))
                .or_insert_with(|| create_sampler(context, wrap, nearest_mag_filter));
        }
        self.environments.refresh_serially(
            frame.environment.iter().map(|map| (map, ())),
            |map, ()| {
                let size =
                    [map.width, map.texels.len() / map.width].map(|dimension| dimension as u32);
                context.upload(TextureFormat::Rgb9e5Ufloat, size, cast_slice(&map.texels))
            },
        );
        self.textures.refresh_serially(bindings.map(|binding| (&binding.mips, ())), |mips, ()| {
            upload_mip_chain(context, mips)
        });
        self.volumes.refresh_serially(
            frame.occlusion.iter().map(|occlusion| (occlusion, ())),
            |occlusion, ()| {
                occlusion.volumes.each_ref().map(|densities| volume(context, densities))
            },
        );
        self.cookie_atlas.update(context, frame)
    }
}

fn create_sampler(context: &Context, wrap: [Wrap; 2], nearest_mag_filter: bool) -> wgpu::Sampler {
    let [address_mode_u, address_mode_v] = wrap.map(|wrap| match wrap {
        Wrap::Repeat => wgpu::AddressMode::Repeat,
        Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
    });
    context.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter: if nearest_mag_filter {
            wgpu::FilterMode::Nearest
        } else {
            wgpu::FilterMode::Linear
        },
        min_filter: wgpu::FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        ..Default::default()
    })
}
