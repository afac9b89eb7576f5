//! Offscreen rendering with readback to CPU memory.

use inei_prepare::{PreparedFrame, View};

use crate::{Destination, Error, Rasterizer, frame::LightingBindings, targets::TargetKind};

/// Larger images are rendered in tiles of this size in pixels, which bounds GPU memory use.
const MAX_TILE_SIZE: u32 = 4096;

impl Rasterizer {
    /// Renders `frame` as RGBA with straight alpha, top row first.
    ///
    /// # Panics
    /// If `pixels` does not have one element per pixel of the frame.
    pub fn draw(&mut self, frame: &PreparedFrame, pixels: &mut [[u8; 4]]) -> Result<(), Error> {
        assert_eq!(pixels.len(), frame.view.width as usize * frame.view.height as usize);
        self.run_with_recovery(|rasterizer| rasterizer.render_tiles(frame, pixels))
    }

    fn render_tiles(&mut self, frame: &PreparedFrame, pixels: &mut [[u8; 4]]) -> Result<(), Error> {
        let lighting = self.prepare(frame)?;
        let (View { width, height, .. }, tile_size) =
            (frame.view, MAX_TILE_SIZE.min(self.context.max_texture_dimension()));
        for y in (0..height).step_by(tile_size as usize) {
            for x in (0..width).step_by(tile_size as usize) {
                let tile_view =
                    frame.view.crop([x, y], [tile_size.min(width - x), tile_size.min(height - y)]);
                let rows = pixels.chunks_mut(width as usize).skip(y as usize);
                self.render_tile(
                    frame,
                    &tile_view,
                    &lighting,
                    rows.map(|row| &mut row[x as usize..][..tile_view.width as usize]),
                )?;
            }
        }
        Ok(())
    }

    fn render_tile<'a>(
        &mut self,
        frame: &PreparedFrame,
        tile_view: &View,
        lighting: &LightingBindings,
        rows: impl Iterator<Item = &'a mut [[u8; 4]]>,
    ) -> Result<(), Error> {
        let size = [tile_view.width, tile_view.height];
        let view = &self.targets.get_or_create(
            &self.context,
            TargetKind::Output,
            wgpu::TextureFormat::Rgba8Unorm,
            size,
            1,
        );
        self.render_view(frame, tile_view, lighting, &Destination { view, premultiplied: false });

        let device = &self.context.device;
        let bytes_per_row =
            (4 * tile_view.width).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let size = u64::from(bytes_per_row) * u64::from(tile_view.height);
        let buffer =
            self.readback_buffer.take().filter(|buffer| buffer.size() == size).unwrap_or_else(
                || {
                    let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
                    device.create_buffer(&wgpu::BufferDescriptor {
                        label: None,
                        size,
                        usage,
                        mapped_at_creation: false,
                    })
                },
            );
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(bytes_per_row),
            ..Default::default()
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        let texture = view.texture();
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
            texture.size(),
        );
        self.context.queue.submit([encoder.finish()]);

        // A mapping failure is reported by `get_mapped_range`.
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.context.wait_until_idle();
        self.context.check_device()?;
        let bytes =
            buffer.get_mapped_range(..).map_err(|error| Error::Device(error.to_string()))?;
        for (padded_row, row) in bytes.chunks(bytes_per_row as usize).zip(rows) {
            row.copy_from_slice(&padded_row.as_chunks().0[..row.len()]);
        }
        drop(bytes);
        buffer.unmap();
        self.readback_buffer = Some(buffer);
        Ok(())
    }
}
