use glam::{DVec3, Vec3};
use inei_prepare::{FrameDescriptor, FramePreparer, Output, Samples};
use inei_scene::{Camera, Mesh, Model, Primitives, Projection, Scene, Vertex};
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::{
    SimdLevel,
    geometry::{MeshCache, Pass, TileBins},
    simd::with_simd,
};

/// The number of triangles that cover each sample of a tile.
struct CoverageCounts<const N: usize>([[[u8; LANES]; N]; BLOCKS_PER_TILE]);

impl<S: Simd, const N: usize> RasterTarget<S, N> for CoverageCounts<N> {
    fn write_samples(
        &mut self,
        block: usize,
        _: &TriangleSetup<S, N>,
        _: usize,
        covered: [Mask<S>; N],
    ) {
        for (counts, mask) in self.0[block].iter_mut().zip(covered) {
            SetBits(mask.to_bitmask()).for_each(|lane| counts[lane] += 1);
        }
    }
}

/// Returns the first pixel with a sample that is not covered exactly once.
fn find_coverage_error<const N: usize>(
    simd_level: SimdLevel,
    mesh: &Mesh,
    camera: Camera,
    size: [u32; 2],
) -> Option<[usize; 2]> {
    let scene = Scene { objects: vec![Model::from(mesh.clone()).into()], ..Scene::default() };
    let samples = if N == 1 { Samples::One } else { Samples::Four };
    let descriptor = FrameDescriptor {
        width: size[0],
        height: size[1],
        samples,
        camera,
        time: 0.0,
        output: Output::Depth,
        low_depth_precision: false,
        fixed_studio: false,
    };
    let frame = FramePreparer::default().prepare_frame(&scene, &descriptor);
    let mut meshes = MeshCache::default();
    meshes.refresh([&frame.draws[0].mesh].into_iter());
    let pass = Pass::for_camera(&frame.view, samples, frame.draws.iter(), &meshes);
    let bins = TileBins::new::<TILE_SIZE>(simd_level, &pass);

    let [width, height] = size.map(|value| value as usize);
    let column_count = width.div_ceil(TILE_SIZE);
    (0..column_count * height.div_ceil(TILE_SIZE)).find_map(|tile_index| {
        let origin = [tile_index % column_count * TILE_SIZE, tile_index / column_count * TILE_SIZE];
        let mut counts = CoverageCounts([[[0; LANES]; N]; BLOCKS_PER_TILE]);
        for entry in bins.get_entries(tile_index) {
            let origin = origin.map(|value| value as i32);
            with_simd!(simd_level, simd => rasterize(&TriangleSetup::new(simd, &pass, &bins, entry, 0, origin), &mut counts));
        }
        (0..BLOCKS_PER_TILE * LANES).find_map(|pixel| {
            let (block, lane) = (pixel / LANES, pixel % LANES);
            let x = origin[0] + block % BLOCKS_PER_ROW * BLOCK_SIZE + lane % BLOCK_SIZE;
            let y = origin[1] + block / BLOCKS_PER_ROW * BLOCK_SIZE + lane / BLOCK_SIZE;
            let has_wrong_count = counts.0[block].iter().any(|sample| sample[lane] != 1);
            (x < width && y < height && has_wrong_count).then_some([x, y])
        })
    })
}

fn assert_watertight(mesh: &Mesh, camera: Camera, size: [u32; 2]) {
    for simd_level in SimdLevel::available() {
        assert_eq!(
            find_coverage_error::<1>(simd_level, mesh, camera, size),
            None,
            "1 sample on {simd_level:?}"
        );
        assert_eq!(
            find_coverage_error::<4>(simd_level, mesh, camera, size),
            None,
            "4 samples on {simd_level:?}"
        );
    }
}

/// Creates a 2×2 square in the XY plane, with triangles of both winding orders. Interior vertices
/// are offset by `jitter`, in cell units.
fn create_jittered_grid(cell_count: u32, jitter: &[[f32; 2]]) -> Mesh {
    let vertices =
        (0..(cell_count + 1).pow(2)).zip(jitter.iter().cycle()).map(|(index, offsets)| {
            let [x, y] =
                [(index % (cell_count + 1), offsets[0]), (index / (cell_count + 1), offsets[1])]
                    .map(|(grid_index, offset)| {
                        let offset = if grid_index % cell_count == 0 { 0.0 } else { offset };
                        (grid_index as f32 + offset) * 2.0 / cell_count as f32 - 1.0
                    });
            Vertex { position: Vec3::new(x, y, 0.0), normal: Vec3::Z, ..Vertex::default() }
        });
    let base_indices = (0..cell_count * cell_count)
        .map(|cell| cell / cell_count * (cell_count + 1) + cell % cell_count);
    let triangles = base_indices.flat_map(|a| {
        [[a, a + 1, a + cell_count + 2], [a, a + cell_count + 1, a + cell_count + 2]]
    });
    Mesh::new(vertices.collect(), Vec::new(), Primitives::Triangles(triangles.collect()))
}

fn create_front_camera(height: f64) -> Camera {
    let projection = Projection::Orthographic { height };
    Camera { position: DVec3::Z, target: DVec3::ZERO, up: DVec3::Y, projection }
}

#[test]
fn samples_on_edges_are_covered_once() {
    // Cells of 1, 2 and 16 pixels, shifted to each eighth of a pixel.
    for cell_count in [128, 64, 8] {
        for eighths in 0..8 {
            let shift = DVec3::new(1.0, 1.0, 0.0) * f64::from(eighths) / 8.0 / 64.0;
            let camera =
                Camera { position: DVec3::Z + shift, target: shift, ..create_front_camera(1.0) };
            assert_watertight(&create_jittered_grid(cell_count, &[[0.0; 2]]), camera, [64, 64]);
        }
    }
}

#[test]
fn max_width_image_is_watertight() {
    assert_watertight(
        &create_jittered_grid(3, &[[0.1, -0.2], [-0.2, 0.15]]),
        create_front_camera(1.9 * 8.0 / 65_535.0),
        [65_535, 8],
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn shared_edges_cover_each_sample_once(
        cell_count in prop::sample::select(vec![1, 3, 20, 150]),
        jitter in prop::collection::vec([-0.2..0.2_f32, -0.2..0.2_f32], 97),
        size in [1..200_u32, 1..200_u32],
    ) {
        let height = 1.9 * f64::from(size[1]) / f64::from(size[0].max(size[1]));
        assert_watertight(&create_jittered_grid(cell_count, &jitter), create_front_camera(height), size);
    }

    #[test]
    fn clipped_triangles_stay_watertight(
        cell_count in 1..12_u32,
        jitter in prop::collection::vec([-0.2..0.2_f32, -0.2..0.2_f32], 31),
        height in prop::sample::select(vec![1e-5, 1e-3, 0.05]),
        heading in 0.0..6.3_f64,
    ) {
        // Place the camera just above the plane, so that the plane crosses the near plane.
        let position = DVec3::new(0.01, 0.02, height);
        let target = position + DVec3::new(heading.cos(), heading.sin(), -1.0);
        let camera = Camera { position, target, up: DVec3::Z, projection: Projection::Perspective { fov: 60.0 } };
        assert_watertight(&create_jittered_grid(cell_count, &jitter), camera, [150, 130]);
    }
}
