//! Streaming animation output, with one frame in memory at a time.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use super::{Animation, AnimationOutput, palette::Palette, sequence::FrameSequence};
use crate::{
    Error, Format, Picture, Renderer,
    encode::{create_png_encoder, pack_pixels},
    threads, write_atomically,
};

/// Browsers slow down GIFs whose frame delay is below 20 ms.
const MAX_GIF_FPS: u16 = 50;

/// The number of frames sampled to build a GIF's palette.
const PALETTE_FRAME_COUNT: u32 = 8;

impl AnimationOutput {
    /// The files that saving `frame_count` frames writes or removes.
    pub fn list_modified_files(&self, frame_count: u32) -> Vec<PathBuf> {
        let Self::Numbered { .. } = self else { return vec![self.file(0)] };
        let written = (0..frame_count).map(|index| self.file(index));
        written.chain(FrameSequence::read(self).list_stale_frames(frame_count)).collect()
    }
}

impl Animation {
    /// Renders and writes every frame, calling `on_frame_written` after each. Each file is written
    /// atomically.
    ///
    /// Numbered frames replace only those of an earlier call, whose surplus frames are removed.
    pub fn save(&self, output: &AnimationOutput, on_frame_written: impl Fn()) -> Result<(), Error> {
        match output {
            AnimationOutput::Gif(path) => {
                write_atomically(path, |file| self.write_gif(file, on_frame_written))
            }
            AnimationOutput::AnimatedPng(path) => {
                write_atomically(path, |file| self.write_png(file, on_frame_written))
            }
            AnimationOutput::Numbered { directory, .. } => {
                let (mut encoder, format) =
                    (AnimationEncoder::new(self), Format::of_path(&output.file(0))?);
                std::fs::create_dir_all(directory)
                    .map_err(|source| Error::Write { path: directory.clone(), source })?;
                let encode_frame = |frame_index| encoder.render_frame(frame_index)?.encode(format);
                FrameSequence::read(output).write(self.frame_count, encode_frame, on_frame_written)
            }
        }
    }

    /// Writes a GIF to `writer`, calling `on_frame_written` after each frame. A rendering failure is an I/O
    /// error that wraps an [`Error`].
    pub fn write_gif(&self, writer: &mut dyn Write, on_frame_written: impl Fn()) -> io::Result<()> {
        if self.fps > MAX_GIF_FPS {
            let reason = format!("GIF supports at most {MAX_GIF_FPS}. Lower fps, or use .png");
            return Err(io::Error::other(Error::invalid_option("fps", self.fps, reason)));
        }
        AnimationEncoder::new(self).write_gif(writer, on_frame_written)
    }

    /// Like [`write_gif`](Self::write_gif), for an animated PNG.
    pub fn write_png(&self, writer: &mut dyn Write, on_frame_written: impl Fn()) -> io::Result<()> {
        AnimationEncoder::new(self).write_png(writer, on_frame_written)
    }
}

struct AnimationEncoder<'a> {
    animation: &'a Animation,
    renderer: Renderer,
    picture: Picture,
}

impl<'a> AnimationEncoder<'a> {
    fn new(animation: &'a Animation) -> Self {
        Self { animation, renderer: Renderer::new(), picture: Picture::new(animation.options.size) }
    }

    fn render_frame(&mut self, frame_index: u32) -> Result<&Picture, Error> {
        self.animation.draw(&mut self.renderer, frame_index, &mut self.picture)?;
        Ok(&self.picture)
    }

    fn write_png(&mut self, file: &mut dyn Write, on_frame_written: impl Fn()) -> io::Result<()> {
        let &Animation { frame_count, fps, ref options, ref scene, .. } = self.animation;
        let is_opaque = options.background(scene).w >= 1.0;
        let mut encoder = create_png_encoder(file, options.size, is_opaque);
        encoder.set_animated(frame_count, 0)?;
        encoder.set_frame_delay(1, fps)?;
        let mut writer = encoder.write_header()?;
        for frame_index in 0..frame_count {
            writer.write_image_data(&pack_pixels(
                self.render_frame(frame_index).map_err(io::Error::other)?.pixels(),
                is_opaque,
            ))?;
            on_frame_written();
        }
        Ok(writer.finish()?)
    }

    fn write_gif(&mut self, file: &mut dyn Write, on_frame_written: impl Fn()) -> io::Result<()> {
        let &Animation { frame_count, fps, ref options, ref scene, .. } = self.animation;
        let palette = self.build_palette().map_err(io::Error::other)?;
        let (width, height) = (options.size.width() as u16, options.size.height() as u16);
        let has_transparency = options.background(scene).w < 1.0;
        let mut encoder =
            gif::Encoder::new(file, width, height, &palette.colors).map_err(io::Error::other)?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(io::Error::other)?;
        encoder
            .write_raw_extension(gif::Extension::Comment.into(), &[inei_import::signature::COMMENT])
            .map_err(io::Error::other)?;
        // Delays are in whole centiseconds. Deriving them from rounded start times prevents drift.
        let get_start_centiseconds =
            |frame_index: u32| (frame_index * 100 + u32::from(fps) / 2) / u32::from(fps);
        for frame_index in 0..frame_count {
            let picture = self.render_frame(frame_index).map_err(io::Error::other)?;
            let frame = gif::Frame {
                width,
                height,
                buffer: threads::run(|| palette.quantize_image(picture)).into(),
                delay: (get_start_centiseconds(frame_index + 1)
                    - get_start_centiseconds(frame_index)) as u16,
                transparent: has_transparency.then_some(Palette::TRANSPARENT_INDEX),
                dispose: if has_transparency {
                    gif::DisposalMethod::Background
                } else {
                    gif::DisposalMethod::Keep
                },
                ..Default::default()
            };
            encoder.write_frame(&frame).map_err(io::Error::other)?;
            on_frame_written();
        }
        encoder.into_inner().map(drop).map_err(io::Error::other)
    }

    fn build_palette(&mut self) -> Result<Palette, Error> {
        let frame_count = self.animation.frame_count;
        let mut samples = Vec::new();
        for frame_index in
            (0..frame_count).step_by(frame_count.div_ceil(PALETTE_FRAME_COUNT) as usize)
        {
            let pixels = self.render_frame(frame_index)?.pixels();
            samples.extend(pixels.iter().step_by((pixels.len() / 100_000) | 1));
        }
        let background = self.picture.pixel(0, 0);
        Ok(threads::run(|| Palette::new(&samples, background)))
    }
}
