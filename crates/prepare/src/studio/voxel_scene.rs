//! The voxelized shadow casters, their occlusion volumes and the placement of the ground plane.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, Vec3Swizzles};
use inei_scene::{Bounds, ColorSpace, Scene};

use super::{
    OcclusionVolumes,
    voxels::{GRID_SIZE, VoxelSlice, find_extreme_cells, voxelize},
};
use crate::{Draw, MaterialTextures};

pub(crate) struct VoxelizedScene {
    /// The transform from the ground's unit square, centered in the XZ plane, to scene space.
    pub scene_from_square: DAffine3,
    /// The extreme points of the objects, in the square's space.
    pub(super) hull: Vec<DVec3>,
    /// Slices of cubic voxels, from the ground up.
    pub(super) slices: Vec<VoxelSlice>,
    pub occlusion: Arc<OcclusionVolumes>,
    /// The last baked shadow texture and its cache key.
    pub(super) cached_shadow: Option<((DVec3, ColorSpace), Arc<MaterialTextures>)>,
}

/// Caches a [`VoxelizedScene`] while the casters are unchanged.
#[derive(Default)]
pub(crate) struct VoxelizedSceneCache {
    casters: Vec<Draw>,
    up: DVec3,
    voxel_scene: Option<VoxelizedScene>,
}

impl VoxelizedSceneCache {
    /// Returns `None` if no caster extends above the ground. The ground is no higher than
    /// `max_ground_y`, so that it does not move with animated objects.
    pub fn get_or_create(
        &mut self,
        draws: &[Draw],
        scene: &Scene,
        max_ground_y: impl FnOnce() -> f64,
    ) -> Option<&mut VoxelizedScene> {
        let casters = draws.iter().filter(|draw| draw.casts_shadow);
        let is_same_caster = |(a, b): (&Draw, &Draw)| a.casts_same_shadow(b);
        if (casters.clone().count(), scene.up) != (self.casters.len(), self.up)
            || !casters.clone().zip(&self.casters).all(is_same_caster)
        {
            (self.casters, self.up) = (casters.cloned().collect(), scene.up);
            self.voxel_scene =
                VoxelizedScene::new(&self.casters, scene.world_from_upright(), max_ground_y());
        }
        self.voxel_scene.as_mut()
    }
}

impl VoxelizedScene {
    fn new(casters: &[Draw], scene_from_upright: DMat3, max_ground_y: f64) -> Option<Self> {
        let upright_from_scene = DAffine3::from_mat3(scene_from_upright.transpose());
        let upright_bounds =
            |draw: &Draw| Bounds::of_mesh(&draw.mesh, upright_from_scene * draw.scene_from_local);
        let mut bounds: Bounds = casters.iter().map(upright_bounds).collect();
        bounds.min.y = bounds.min.y.min(max_ground_y);
        let (footprint, height) = (bounds.size().xz().max_element(), bounds.size().y);
        if bounds.is_empty() || height <= (footprint * 1e-4).max(1e-36) {
            return None;
        }
        let ground_size = footprint * 1.25 + height * 1.1;
        // Place the ground just below the lowest point, so that a model's own floor occludes it.
        // The sub-voxel offset keeps a symmetric model's center off voxel boundaries.
        let ground_center =
            bounds.center().with_y(bounds.min.y) + DVec3::new(1.3e-3, -1e-4, 1.7e-3) * ground_size;
        let cells_from_upright = DAffine3::from_scale(DVec3::splat(GRID_SIZE as f64 / ground_size))
            * DAffine3::from_translation(
                DVec3::new(ground_size / 2.0, 0.0, ground_size / 2.0) - ground_center,
            );
        let grid_from_scene = cells_from_upright * upright_from_scene;
        let grid_bounds = bounds.transformed(cells_from_upright);
        let slices = voxelize(casters, grid_from_scene, grid_bounds.max.y as usize + 1);
        let occlusion =
            OcclusionVolumes::new(&slices, grid_bounds, grid_from_scene, scene_from_upright);
        let to_square = |cell: DVec3| cell / GRID_SIZE as f64 - DVec3::new(0.5, 0.0, 0.5);
        Some(Self {
            scene_from_square: DAffine3::from_mat3(scene_from_upright)
                * DAffine3::from_translation(ground_center)
                * DAffine3::from_scale(DVec3::splat(ground_size)),
            hull: find_extreme_cells(&slices).map(to_square).collect(),
            slices,
            occlusion: Arc::new(occlusion),
            cached_shadow: None,
        })
    }
}
