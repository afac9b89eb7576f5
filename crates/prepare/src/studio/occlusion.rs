//! Ambient occlusion volumes: blurred surface density at two scales.
//!
//! Shading samples them at an offset along the normal. There, flat and convex surfaces contribute
//! no density of their own, while concave ones do.

use glam::{DAffine3, DMat3, DVec3, IVec3};
use inei_scene::Bounds;

use super::voxels::{GRID_SIZE, VoxelSlice};

/// Padding around the objects in voxels, so that a lookup along any normal stays inside the volume.
const MARGIN: i32 = 10;

/// Surface density around the objects, for ambient occlusion.
#[derive(Debug)]
pub struct OcclusionVolumes {
    /// The fine volume, then the coarse one with twice the voxel size.
    pub volumes: [DensityVolume; 2],
    /// The transform from scene space to the fine volume's voxel coordinates.
    pub(crate) grid_from_scene: DAffine3,
}

/// A 3D grid of densities from 0 to 255, with X varying fastest and Z slowest.
pub struct DensityVolume {
    /// The voxel count along each axis.
    pub size: [usize; 3],
    /// Each voxel's density in the low byte, followed by those of its +Y, +Z and +YZ neighbors. Two
    /// elements adjacent in X hold all eight values of a trilinear lookup.
    pub quads: Vec<u32>,
}

impl std::fmt::Debug for DensityVolume {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Volume({:?})", self.size)
    }
}

impl OcclusionVolumes {
    /// `used` bounds the marked cells of `slices`. `rotation` permutes their axes into the scene's,
    /// which shading steps along.
    pub(super) fn new(
        slices: &[VoxelSlice],
        occupied_bounds: Bounds,
        voxels_from_scene: DAffine3,
        rotation: DMat3,
    ) -> Self {
        let rotation = DAffine3::from_mat3(rotation);
        let (occupied_bounds, voxels_from_scene) =
            (occupied_bounds.transformed(rotation), rotation * voxels_from_scene);
        let [x_step, y_step, z_step] = [0, 1, 2].map(|axis| rotation.matrix3.col(axis).as_ivec3());
        let first_cell = rotation.transform_point3(DVec3::splat(0.5)).floor().as_ivec3();
        let origin = occupied_bounds.min.floor().as_ivec3() - MARGIN;
        let coarse_size = (occupied_bounds.max.floor().as_ivec3() + MARGIN - origin) / 2 + 1;
        let to_size = |dimensions: IVec3| dimensions.to_array().map(|dimension| dimension as usize);
        let [width, height, depth] = to_size(coarse_size * 2);

        let mut fine = vec![0; width * height * depth];
        let mut coarse = vec![0; fine.len() / 8];
        for (y, z) in (0..slices.len()).flat_map(|y| (0..GRID_SIZE).map(move |z| (y, z))) {
            let mut row = slices[y][z];
            let row_start = first_cell + y_step * y as i32 + z_step * z as i32 - origin;
            while row != 0 {
                let voxel = row_start + x_step * row.trailing_zeros() as i32;
                let [x, y, z] = to_size(voxel.clamp(IVec3::ZERO, coarse_size * 2 - 1));
                fine[(z * height + y) * width + x] = u8::MAX;
                coarse[(z / 2 * height / 2 + y / 2) * width / 2 + x / 2] = u8::MAX;
                row &= row - 1;
            }
        }
        let volumes = rayon::join(
            || DensityVolume::new(fine, to_size(coarse_size * 2)),
            || DensityVolume::new(coarse, to_size(coarse_size)),
        );
        let grid_from_scene = DAffine3::from_translation(-DVec3::from(origin)) * voxels_from_scene;
        Self { volumes: volumes.into(), grid_from_scene }
    }
}

impl DensityVolume {
    fn new(occupancy: Vec<u8>, size: [usize; 3]) -> Self {
        let (row_stride, slice_stride) = (size[0], size[0] * size[1]);
        let mut density = [1, row_stride, slice_stride]
            .into_iter()
            .fold(occupancy, |voxels, stride| blur_along_axis(&voxels, stride));
        let voxel_count = density.len();
        density.resize(voxel_count + slice_stride + row_stride, 0);
        let [current, next_y, next_z, next_yz] =
            [0, row_stride, slice_stride, row_stride + slice_stride]
                .map(|stride| &density[stride..stride + voxel_count]);
        let quads = (0..voxel_count).map(|voxel| {
            u32::from_le_bytes([current[voxel], next_y[voxel], next_z[voxel], next_yz[voxel]])
        });
        Self { size, quads: quads.collect() }
    }
}

/// Applies a 7-tap tent filter along the axis with the given `stride`. The margin is empty, so taps
/// that cross into the next row have no effect.
fn blur_along_axis(voxels: &[u8], stride: usize) -> Vec<u8> {
    let mut blurred = vec![0; voxels.len()];
    let voxel_count = voxels.len() - 6 * stride;
    let taps: [&[u8]; 7] = std::array::from_fn(|tap| &voxels[tap * stride..][..voxel_count]);
    for (voxel, blurred) in blurred[3 * stride..][..voxel_count].iter_mut().enumerate() {
        let tap = |tap: usize| u16::from(taps[tap][voxel]);
        let sum = tap(0) + tap(6) + 2 * (tap(1) + tap(5)) + 3 * (tap(2) + tap(4)) + 4 * tap(3);
        *blurred = ((sum + 8) / 16) as u8;
    }
    blurred
}
