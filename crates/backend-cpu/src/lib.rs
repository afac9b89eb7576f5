//! A multithreaded tile-based rasterizer that renders a [`PreparedFrame`] with 16-lane SIMD.
//!
//! 1. `geometry` sorts each mesh into packets of 16 triangles and bins them into tiles.
//! 2. `raster` finds the triangle that covers each sample of a tile. `shadow` uses it for depth
//!    only.
//! 3. `shade` shades each visible triangle once per pixel and resolves the samples.
//!
//! `sampling` interpolates attributes and samples textures for the last two stages.
//! `aov` runs the first two stages at pixel centers and outputs geometric data.
//!
//! A tile stays in one core's cache from rasterization to resolve, and depends on no other tile, so
//! the output is identical for any thread count. Work runs on the current rayon pool.

mod aov;
mod color_pass;
mod depth_planes;
mod geometry;
mod raster;
mod sampling;
mod shade;
mod shadow;
mod simd;
#[cfg(test)]
mod test_support;
mod tiles;

pub use aov::AovBuffers;
pub use shadow::DepthMap;
pub use simd::SimdLevel;

use inei_prepare::{Draw, DrawKind, PreparedFrame, Samples, ShadowMap};
use rayon::prelude::*;

use crate::{
    geometry::{MeshCache, Pass, TileBins},
    shadow::ShadowMapCache,
    tiles::TILE_SIZE,
};

/// The CPU backend. It caches packed meshes and shadow maps between frames.
#[derive(Default)]
pub struct Rasterizer {
    simd_level: SimdLevel,
    meshes: MeshCache,
    shadows: ShadowMapCache,
}

/// A prepared frame and its output buffers. Each buffer has one element per pixel, or is empty.
pub struct RenderJob<'a> {
    /// The frame to render.
    pub frame: &'a PreparedFrame,
    /// RGBA with straight alpha, top row first.
    pub pixels: &'a mut [[u8; 4]],
    /// Depth, normal, mask and ID outputs, sampled at pixel centers.
    pub aovs: AovBuffers<'a>,
}

impl Rasterizer {
    /// Creates a rasterizer that uses `simd_level`. The default is the best available level.
    pub fn with_simd_level(simd_level: SimdLevel) -> Self {
        Self { simd_level, ..Self::default() }
    }

    /// Renders `jobs` in parallel. All frames passed to one rasterizer must come from the same
    /// preparer.
    ///
    /// # Panics
    /// If a non-empty output buffer does not have one element per pixel.
    pub fn render(&mut self, jobs: &mut [RenderJob]) {
        let active_jobs =
            jobs.iter().filter(|job| !job.pixels.is_empty() || job.aovs.lengths() != [0; 5]);
        self.pack_meshes(active_jobs.map(|job| job.frame));
        let Self { simd_level, meshes, shadows } = self;
        for group in
            jobs.chunk_by_mut(|a, b| a.frame.shadow_generation == b.frame.shadow_generation)
        {
            let shaded = group.iter().filter(|job| !job.pixels.is_empty());
            let shaded_frames: Vec<_> = shaded.map(|job| job.frame).collect();
            let (passes, is_recording) = rayon::join(
                || {
                    group
                        .par_iter()
                        .map(|job| job.bin_triangles(*simd_level, meshes))
                        .collect::<Vec<_>>()
                },
                || shadows.prepare(*simd_level, &shaded_frames, meshes),
            );
            if is_recording {
                for (one, [shaded, _]) in group.iter_mut().zip(&passes) {
                    if let Some((pass, bins)) = shaded {
                        color_pass::render_color(
                            *simd_level,
                            one.frame,
                            pass,
                            bins,
                            &shadows.maps,
                            one.pixels,
                        );
                    }
                }
                shadows.draw_missing_tiles(*simd_level, shaded_frames[0], meshes);
            }
            let maps = &shadows.maps;
            group.par_iter_mut().zip(passes).with_max_len(1).for_each(
                |(job, [color_pass, aov_pass])| {
                    let RenderJob { frame, pixels, aovs } = job;
                    rayon::join(
                        || {
                            color_pass.map(|(pass, bins)| {
                                color_pass::render_color(
                                    *simd_level,
                                    frame,
                                    &pass,
                                    &bins,
                                    maps,
                                    pixels,
                                )
                            })
                        },
                        || {
                            aov_pass.zip(aovs.render_fn).map(|((pass, bins), render_aovs)| {
                                render_aovs(*simd_level, frame, &pass, &bins, aovs)
                            })
                        },
                    );
                },
            );
        }
    }

    /// Renders one of the frame's shadow maps.
    pub fn render_shadow_map(
        &mut self,
        frame: &PreparedFrame,
        shadow_map: &ShadowMap,
    ) -> &DepthMap {
        self.pack_meshes([frame].into_iter());
        self.shadows.draw_single_map(self.simd_level, frame, shadow_map, &self.meshes)
    }

    fn pack_meshes<'a>(&mut self, frames: impl Iterator<Item = &'a PreparedFrame>) {
        let frames: Vec<_> = frames.collect();
        self.meshes.refresh(frames.iter().flat_map(|frame| &frame.draws).map(|draw| &draw.mesh));
    }
}

impl<'a> RenderJob<'a> {
    /// Bins the triangles for the color pass and the AOV pass. A pass without output buffers is
    /// `None`.
    fn bin_triangles<'m>(
        &self,
        simd_level: SimdLevel,
        meshes: &'m MeshCache,
    ) -> [Option<(Pass<'m>, TileBins)>; 2]
    where
        'a: 'm,
    {
        let frame = self.frame;
        let bin_pass = |lengths: &[usize], samples, select: fn(&Draw) -> Option<&Draw>| {
            let pixel_count = frame.view.width as usize * frame.view.height as usize;
            assert!(
                lengths.iter().all(|&length| length == 0 || length == pixel_count),
                "expected each output buffer to be empty or have one element per pixel"
            );
            lengths.contains(&pixel_count).then(|| {
                let draws = frame.draws.iter().filter_map(select);
                let pass = Pass::for_camera(&frame.view, samples, draws, meshes);
                let bins = TileBins::new::<TILE_SIZE>(simd_level, &pass);
                (pass, bins)
            })
        };
        fn select_surface(draw: &Draw) -> Option<&Draw> {
            let draw = draw.without_transmission();
            (matches!(draw.kind, DrawKind::Submesh { .. }) && draw.may_be_opaque()).then_some(draw)
        }
        rayon::join(
            || bin_pass(&[self.pixels.len()], frame.samples, |draw| Some(draw)),
            || bin_pass(&self.aovs.lengths(), Samples::One, select_surface),
        )
        .into()
    }
}
