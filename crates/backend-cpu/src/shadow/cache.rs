//! The shadow maps that are kept between frames, and how much of them to draw.
//!
//! A small image reads a small fraction of its maps. Where the maps are large, the image is first
//! shaded once only to record the tiles that it reads, and just those are drawn. The result is the
//! same as with complete maps.

use inei_prepare::{PreparedFrame, ShadowMap};
use rayon::prelude::*;

use super::DepthMap;
use crate::{geometry::MeshCache, simd::SimdLevel};

/// The cost of recording, in texels drawn, for each triangle and for each pixel and light.
const RECORDING_COST: u64 = 16;

#[derive(Default)]
pub struct ShadowMapCache {
    /// In the order of the frame's lights.
    pub maps: Vec<DepthMap>,
    /// The `shadow_generation` of the frames that `maps` belong to.
    generation: Option<u64>,
    /// Whether every tile has been drawn.
    is_complete: bool,
    /// The cost of all recording for this generation. Once it reaches the cost of complete maps
    /// they are drawn, so that many views pay for recording only a bounded number of times.
    recording_cost: u64,
}

impl ShadowMapCache {
    /// Prepares the maps for `views`, which share a `shadow_generation`. Returns true if the maps
    /// are recording: the caller must then shade the views and call [`Self::draw_missing_tiles`].
    pub fn prepare(
        &mut self,
        level: SimdLevel,
        views: &[&PreparedFrame],
        meshes: &MeshCache,
    ) -> bool {
        let Some(&frame) = views.first() else { return false };
        if self.generation.replace(frame.shadow_generation) != Some(frame.shadow_generation) {
            self.reset(&frame.get_shadow_maps().collect::<Vec<_>>());
        }
        if self.is_complete {
            return false;
        }
        let texel_count = frame.count_shadow_texels();
        let is_recording = texel_count > PreparedFrame::SMALL_SHADOW_TEXEL_COUNT && {
            self.recording_cost += views.iter().copied().map(estimate_recording_cost).sum::<u64>();
            self.recording_cost < texel_count
        };
        if is_recording {
            self.maps.iter_mut().for_each(DepthMap::start_recording);
        } else {
            self.draw_missing_tiles(level, frame, meshes);
            self.is_complete = true;
        }
        is_recording
    }

    /// Draws the tiles that were recorded, or all tiles if the maps are not recording.
    pub fn draw_missing_tiles(
        &mut self,
        level: SimdLevel,
        frame: &PreparedFrame,
        meshes: &MeshCache,
    ) {
        let maps: Vec<_> = frame.get_shadow_maps().collect();
        let pairs = self.maps.par_iter_mut().zip(maps);
        pairs.for_each(|(depths, map)| depths.draw(level, frame, map, meshes));
    }

    /// Draws all of one map, which replaces the cache's contents.
    pub fn draw_single_map(
        &mut self,
        level: SimdLevel,
        frame: &PreparedFrame,
        map: &ShadowMap,
        meshes: &MeshCache,
    ) -> &DepthMap {
        self.generation = None;
        self.reset(&[map]);
        self.maps[0].draw(level, frame, map, meshes);
        &self.maps[0]
    }

    fn reset(&mut self, maps: &[&ShadowMap]) {
        self.maps.resize_with(maps.len(), DepthMap::default);
        self.maps.iter_mut().zip(maps).for_each(|(depths, map)| depths.reset(&map.view));
        (self.is_complete, self.recording_cost) = (false, 0);
    }
}

fn estimate_recording_cost(frame: &PreparedFrame) -> u64 {
    let light_count =
        frame.lights.iter().filter(|light| !light.shadow_maps.is_empty()).count() as u64;
    let pixel_count = u64::from(frame.view.width) * u64::from(frame.view.height);
    let triangle_counts = frame.draws.iter().map(|draw| draw.mesh.triangles().len() as u64);
    (pixel_count * light_count + triangle_counts.sum::<u64>()) * RECORDING_COST
}

#[cfg(test)]
mod tests {
    use glam::{DVec3, Vec3};
    use inei_prepare::FramePreparer;
    use inei_scene::{Light, LightKind, Model, Scene, Shape};

    use super::*;
    use crate::{
        Rasterizer,
        test_support::{prepare_test_frame, render_frame},
        tiles::TILE_SIZE,
    };

    /// Creates a sphere inside a larger enclosing sphere, with point lights between the two.
    fn create_room(light_count: u32) -> Scene {
        let lights = (0..light_count).map(|index| {
            let (sine, cosine) = (f64::from(index) * 0.7 - 0.4).sin_cos();
            let position = DVec3::new(sine, 0.1, cosine) * 2.0;
            let color = Vec3::splat(1.0 / light_count as f32);
            Light { shadow: true, color, ..Light::new(LightKind::Point { position }) }
        });
        let spheres = [3.0, 0.3].map(|radius| Shape::Sphere { radius }.mesh(None, false));
        let objects = spheres.map(|mesh| Model::from(mesh).into()).into();
        Scene { objects, lights: lights.collect(), ..Scene::default() }
    }

    #[test]
    fn a_small_image_stores_a_small_part_of_its_shadow_maps() {
        let frame =
            prepare_test_frame(&mut FramePreparer::default(), &create_room(10), DVec3::Z * 2.5, 32);
        assert!(frame.count_shadow_texels() > 250_000_000);
        let mut rasterizer = Rasterizer::default();
        render_frame(&mut rasterizer, &frame);
        let tile_count: usize =
            rasterizer.shadows.maps.iter().map(|map| map.stored_tiles.len()).sum();
        assert!(tile_count * TILE_SIZE * TILE_SIZE < 25_000_000, "{tile_count} tiles");

        let reduced = frame.reduce_shadow_maps();
        let texel_count: u32 = reduced.iter().map(|map| map.view.width * map.view.height).sum();
        assert!(
            u64::from(texel_count) < PreparedFrame::SMALL_SHADOW_TEXEL_COUNT,
            "{texel_count} texels"
        );
    }

    #[test]
    fn partial_maps_give_the_same_images_as_complete_maps() {
        let (mut scene, mut preparer) = (create_room(2), FramePreparer::default());
        let (mut partial, mut complete) = (Rasterizer::default(), Rasterizer::default());
        let positions = [DVec3::Z * 2.5, DVec3::new(1.5, 0.3, 2.0), DVec3::new(-1.0, 0.0, 1.0)];
        let mut images = Vec::new();
        for position in positions {
            let frame = prepare_test_frame(&mut preparer, &scene, position, 150);
            complete.pack_meshes([&frame].into_iter());
            while complete.shadows.prepare(complete.simd_level, &[&frame], &complete.meshes) {
                complete.shadows.draw_missing_tiles(complete.simd_level, &frame, &complete.meshes);
            }
            images.push(render_frame(&mut partial, &frame));
            assert!(images.last() == Some(&render_frame(&mut complete, &frame)), "from {position}");
            assert!(!partial.shadows.is_complete);
        }
        scene.lights.iter_mut().for_each(|light| light.shadow = false);
        let frame = prepare_test_frame(&mut preparer, &scene, positions[0], 150);
        assert!(images[0] != render_frame(&mut partial, &frame), "no shadow is visible");
    }
}
