//! Texture and buffer creation and upload.

use inei_prepare::{DensityVolume, MipChain, MipLevel, TextureEncoding};
use wgpu::{BufferUsages, TextureFormat, TextureUsages, TextureView, util::DeviceExt};

use crate::Context;

/// The origin and size of a rectangle in a texture.
pub type TextureRegion = ([u32; 2], [u32; 2]);

pub const UPLOAD_USAGES: TextureUsages =
    TextureUsages::TEXTURE_BINDING.union(TextureUsages::COPY_DST);

pub fn select_texture_format(encoding: TextureEncoding) -> TextureFormat {
    if encoding.srgb { TextureFormat::Rgba8UnormSrgb } else { TextureFormat::Rgba8Unorm }
}

pub fn collect_levels_within(mips: &MipChain, max_dimension: u32) -> Vec<&MipLevel> {
    let fits =
        |index: &usize| mips.level_size(*index).iter().all(|&dimension| dimension <= max_dimension);
    (0..mips.level_count()).filter(fits).map(|index| mips.get_level(index)).collect()
}

pub fn upload_mip_chain(context: &Context, mips: &MipChain) -> TextureView {
    let levels = collect_levels_within(mips, context.max_texture_dimension());
    let size = [levels[0].width, levels[0].height];
    let texture = context.texture(
        select_texture_format(mips.encoding),
        size,
        UPLOAD_USAGES,
        levels.len() as u32,
        1,
    );
    for (index, level) in (0..).zip(levels) {
        let region = ([0; 2], [level.width, level.height]);
        context.write_texture(
            &texture,
            index,
            region,
            level.to_rgba8(mips.encoding).as_flattened(),
        );
    }
    create_default_view(&texture)
}

pub fn volume(context: &Context, volume: &DensityVolume) -> TextureView {
    let [width, height, depth_or_array_layers] = volume.size.map(|dimension| dimension as u32);
    let descriptor = wgpu::TextureDescriptor {
        size: wgpu::Extent3d { width, height, depth_or_array_layers },
        dimension: wgpu::TextureDimension::D3,
        ..create_texture_descriptor(TextureFormat::R8Unorm, [width, height], UPLOAD_USAGES)
    };
    let densities: Vec<_> = volume.quads.iter().map(|&quad| quad as u8).collect();
    create_default_view(&context.device.create_texture_with_data(
        &context.queue,
        &descriptor,
        Default::default(),
        &densities,
    ))
}

pub fn create_default_view(texture: &wgpu::Texture) -> TextureView {
    texture.create_view(&Default::default())
}

fn create_texture_descriptor(
    format: TextureFormat,
    [width, height]: [u32; 2],
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
    }
}

impl Context {
    /// Creates a 2D texture.
    pub fn texture(
        &self,
        format: TextureFormat,
        size: [u32; 2],
        usage: TextureUsages,
        mip_level_count: u32,
        sample_count: u32,
    ) -> wgpu::Texture {
        let base_descriptor = create_texture_descriptor(format, size, usage);
        self.device.create_texture(&wgpu::TextureDescriptor {
            mip_level_count,
            sample_count,
            ..base_descriptor
        })
    }

    /// Creates a 2D texture initialized with `bytes`.
    pub fn upload(&self, format: TextureFormat, size: [u32; 2], bytes: &[u8]) -> TextureView {
        let texture = self.texture(format, size, UPLOAD_USAGES, 1, 1);
        self.write_texture(&texture, 0, ([0; 2], size), bytes);
        create_default_view(&texture)
    }

    pub(crate) fn create_buffer(&self, usage: BufferUsages, contents: &[u8]) -> wgpu::Buffer {
        let size = contents.len() as u64;
        // `mapped_at_creation` would panic when out of memory, whereas `write_buffer` reports an
        // error.
        let usage = usage | BufferUsages::COPY_DST;
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        self.queue.write_buffer(&buffer, 0, contents);
        buffer
    }

    pub(crate) fn write_texture(
        &self,
        texture: &wgpu::Texture,
        mip_level: u32,
        ([x, y], [width, height]): TextureRegion,
        bytes: &[u8],
    ) {
        self.queue.write_texture(
            wgpu::TexelCopyTextureInfo {
                mip_level,
                origin: wgpu::Origin3d { x, y, z: 0 },
                ..texture.as_image_copy()
            },
            bytes,
            wgpu::TexelCopyBufferLayout {
                bytes_per_row: Some((bytes.len() / height as usize) as u32),
                ..Default::default()
            },
            wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        );
    }
}
