//! Coarse surface voxelization, with one bit per voxel.

use glam::{Affine3A, DAffine3, DVec3, IVec2, Vec2, Vec3A};
use inei_shading::{apply_transmission, binarize_alpha, evaluate_alpha};
use rayon::prelude::*;

use crate::{Draw, TextureBinding};

/// Voxels per side of a slice. A row is one `u128`, so a bit shift translates it along X.
pub(crate) const GRID_SIZE: usize = 128;

/// One horizontal slice of the grid: a row of bits for each Z.
pub(crate) type VoxelSlice = [u128; GRID_SIZE];

/// Sets the voxels that the opaque surfaces of `draws` intersect. `grid_from_scene` maps to a space
/// in which a voxel is a unit cube.
pub(crate) fn voxelize(
    draws: &[Draw],
    grid_from_scene: DAffine3,
    slice_count: usize,
) -> Vec<VoxelSlice> {
    let create_empty_grid = || vec![[0; GRID_SIZE]; slice_count];
    let chunks = draws.par_iter().flat_map(|draw| {
        let transform = (grid_from_scene * draw.scene_from_local).as_affine3a();
        draw.mesh.triangles().par_chunks(1 << 14).map(move |chunk| (draw, transform, chunk))
    });
    let grids = chunks.fold(create_empty_grid, |mut grid, (draw, transform, triangles)| {
        voxelize_triangles(&mut grid, draw, transform, triangles);
        grid
    });
    let grid = grids.reduce_with(|mut grid, other| {
        let rows = grid.as_flattened_mut().iter_mut().zip(other.as_flattened());
        rows.for_each(|(row, other)| *row |= other);
        grid
    });
    grid.unwrap_or_else(create_empty_grid)
}

/// The centers of the occupied cells that are farthest along eight directions, in each slice.
pub(crate) fn find_extreme_cells(slices: &[VoxelSlice]) -> impl Iterator<Item = DVec3> {
    const DIRECTIONS: [[i32; 2]; 8] =
        [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];
    (0..).zip(slices).flat_map(|(y, slice)| {
        let rows = (0..).zip(slice).filter(|(_, row)| **row != 0);
        let row_ends: Vec<IVec2> = rows
            .flat_map(|(z, row)| {
                [row.trailing_zeros(), row.ilog2()].map(|x| IVec2::new(x as i32, z))
            })
            .collect();
        DIRECTIONS.into_iter().filter_map(move |direction| {
            let cell = row_ends.iter().max_by_key(|cell| cell.dot(direction.into()))?;
            Some(DVec3::new(cell.x.into(), y.into(), cell.y.into()) + 0.5)
        })
    })
}

fn voxelize_triangles(
    grid: &mut [VoxelSlice],
    draw: &Draw,
    transform: Affine3A,
    triangles: &[[u32; 3]],
) {
    // Only one set of coordinates is interpolated, so the alpha map takes precedence.
    let alpha_texture = draw.textures.get_alpha_texture().or(draw.get_transmission_map());
    let (vertices, second_uvs) = (draw.mesh.vertices(), &draw.mesh.data().second_uvs);
    let uses_second_uvs = alpha_texture.is_some_and(|alpha_texture| alpha_texture.uses_second_uvs);
    let has_alpha_map = draw.textures.get_alpha_texture().is_some();
    let is_opaque = |[red, _, _, alpha]: [f32; 4]| {
        let (alpha, transmission) = if has_alpha_map { (alpha, 0.0) } else { (1.0, red) };
        let alpha = evaluate_alpha(&draw.uniforms, 1.0, alpha, 0.0);
        binarize_alpha(apply_transmission(&draw.uniforms, alpha, transmission)) > 0.0
    };
    let max_voxel = Vec3A::new(GRID_SIZE as f32, grid.len() as f32, GRID_SIZE as f32) - 1.0;
    let mut set_voxel = |position: Vec3A, uv: Vec2| {
        if alpha_texture.is_none_or(|alpha_texture| is_opaque(sample_nearest(alpha_texture, uv))) {
            let voxel = position.clamp(Vec3A::ZERO, max_voxel).as_ivec3();
            grid[voxel.y as usize][voxel.z as usize] |= 1 << voxel.x;
        }
    };
    for triangle in triangles {
        let load_vertex = |vertex_index: usize| {
            let vertex = &vertices[triangle[vertex_index] as usize];
            let uv = if uses_second_uvs {
                second_uvs[triangle[vertex_index] as usize]
            } else {
                vertex.uv
            };
            (transform.transform_point3a(vertex.position.into()), uv)
        };
        let mut triangle_vertices = [load_vertex(0), load_vertex(1), load_vertex(2)];
        let [(a, uv), (b, _), (c, _)] = triangle_vertices;
        let squared_edge_lengths =
            [a.distance_squared(b), b.distance_squared(c), c.distance_squared(a)];
        if squared_edge_lengths.iter().all(|&squared_length| squared_length < 1.0) {
            set_voxel(a, uv);
            continue;
        }
        let longest_edge = (0..3)
            .max_by(|&i, &j| squared_edge_lengths[i].total_cmp(&squared_edge_lengths[j]))
            .unwrap_or(0);
        // Sampling in rows parallel to the longest edge keeps the cost proportional to area, even
        // for thin triangles.
        triangle_vertices.rotate_left(longest_edge);
        let [a, b, c] = triangle_vertices;
        let length = squared_edge_lengths[longest_edge].sqrt();
        let height = (b.0 - a.0).cross(c.0 - a.0).length() / length;
        let lerp_vertex =
            |p: (Vec3A, Vec2), q: (Vec3A, Vec2), t| (p.0.lerp(q.0, t), p.1.lerp(q.1, t));
        for v in generate_sample_fractions(height) {
            let (left, right) = (lerp_vertex(a, c, v), lerp_vertex(b, c, v));
            for u in generate_sample_fractions(length * (1.0 - v)) {
                let (position, uv) = lerp_vertex(left, right, u);
                set_voxel(position, uv);
            }
        }
    }
}

/// Returns fractions of `length` spaced closely enough to miss no voxel.
fn generate_sample_fractions(length: f32) -> impl Iterator<Item = f32> {
    let sample_count = (length * 1.5).min(3.0 * GRID_SIZE as f32) as u32 + 1;
    (0..sample_count).map(move |sample_index| (sample_index as f32 + 0.5) / sample_count as f32)
}

fn sample_nearest(texture: &TextureBinding, uv: Vec2) -> [f32; 4] {
    let image = &texture.mips.image;
    let uv = texture.transform.transform_point2(uv).fract_gl();
    let x = ((uv.x * image.width() as f32) as u32).min(image.width() - 1);
    let y = ((uv.y * image.height() as f32) as u32).min(image.height() - 1);
    image.pixel(x, y).map(|level| f32::from(level) / 255.0)
}
