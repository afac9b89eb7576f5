//! Converts meshes to packets of 16 spatially adjacent triangles.

use std::sync::Arc;

use glam::{DVec3, Vec3, Vec3A};
use inei_prepare::Cache;
use inei_scene::{Bounds, Mesh, MeshData, Vertex};
use rayon::prelude::*;

use crate::simd::LANES;

/// Packets per cluster, the unit of frustum culling and of parallel binning.
pub const PACKETS_PER_CLUSTER: usize = 128;

/// 16 triangles, one per lane. Shared vertices are duplicated to avoid gathers.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Packet {
    /// Vertex positions, indexed by vertex, axis and lane.
    pub positions: [[[f32; LANES]; 3]; 3],
    /// Each lane's index into the mesh's triangles.
    pub triangle_indices: [u32; LANES],
}

/// A mesh's triangles in Morton order, so that a packet touches few tiles.
pub struct PackedMesh {
    pub packets: Vec<Packet>,
    /// The bounding box of each cluster.
    pub cluster_bounds: Vec<Bounds>,
}

/// The packed meshes of the last frame, and the triangle order of those that are deformed.
#[derive(Default)]
pub struct MeshCache {
    /// Sorted once, in the rest pose: neighboring triangles stay neighbors in every pose.
    orders: Cache<MeshData, (), Vec<u64>>,
    meshes: Cache<Mesh, (), PackedMesh>,
}

impl MeshCache {
    /// Packs each of `meshes` that is not cached yet, and evicts the meshes that are not listed.
    pub fn refresh<'a>(&mut self, meshes: impl Iterator<Item = &'a Arc<Mesh>> + Clone) {
        let deformed = meshes.clone().filter(|mesh| mesh.is_deformed());
        self.orders.refresh(deformed.map(|mesh| (mesh.topology(), ())), |rest, ()| {
            let bounds = Bounds::around(rest.vertices.iter().map(|vertex| vertex.position.into()));
            sort_in_morton_order(&rest.vertices, rest.primitives.indices().as_chunks().0, bounds)
        });
        self.meshes.refresh(meshes.map(|mesh| (mesh, ())), |mesh, ()| {
            if mesh.is_deformed() {
                return PackedMesh::new(mesh, self.orders.get(mesh.topology(), ()));
            }
            PackedMesh::new(
                mesh,
                &sort_in_morton_order(mesh.vertices(), mesh.triangles(), mesh.bounds()),
            )
        });
    }

    pub fn get(&self, mesh: &Arc<Mesh>) -> &PackedMesh {
        self.meshes.get(mesh, ())
    }
}

impl PackedMesh {
    fn new(mesh: &Mesh, order: &[u64]) -> Self {
        let packets: Vec<_> = order
            .par_chunks(LANES)
            .with_min_len(PACKETS_PER_CLUSTER)
            .map(|keys| Packet::new(mesh, keys))
            .collect();
        let cluster_bounds =
            packets.par_chunks(PACKETS_PER_CLUSTER).with_min_len(16).map(compute_bounds).collect();
        Self { packets, cluster_bounds }
    }
}

impl Packet {
    /// The vertices of the triangle in `lane`.
    #[inline(always)]
    pub fn get_triangle(&self, lane: usize) -> [DVec3; 3] {
        let get_vertex = |[x, y, z]: &[[f32; LANES]; 3]| {
            DVec3::new(x[lane].into(), y[lane].into(), z[lane].into())
        };
        [
            get_vertex(&self.positions[0]),
            get_vertex(&self.positions[1]),
            get_vertex(&self.positions[2]),
        ]
    }

    fn new(mesh: &Mesh, keys: &[u64]) -> Self {
        let mut packet = Self { positions: [[[0.0; LANES]; 3]; 3], triangle_indices: [0; LANES] };
        let (vertices, triangles) = (mesh.vertices(), mesh.triangles());
        for lane in 0..LANES {
            let triangle_index = *keys.get(lane).unwrap_or(&keys[0]) as u32;
            let indices = triangles[triangle_index as usize];
            // Unused lanes hold degenerate triangles.
            let indices = if lane < keys.len() { indices } else { [indices[0]; 3] };
            packet.triangle_indices[lane] = triangle_index;
            for (vertex, index) in packet.positions.iter_mut().zip(indices) {
                [vertex[0][lane], vertex[1][lane], vertex[2][lane]] =
                    vertices[index as usize].position.into();
            }
        }
        packet
    }
}

/// Returns sorted keys with the Morton code of a triangle's centroid in the high 32 bits and its
/// index in the low 32.
fn sort_in_morton_order(
    vertices: &[Vertex],
    triangles: &[[u32; 3]],
    compute_bounds: Bounds,
) -> Vec<u64> {
    let (min, size) = (compute_bounds.min.as_vec3a(), compute_bounds.size().max_element());
    let scale = (1023.0 / 3.0 / size) as f32;
    let triangles = triangles.par_iter().enumerate().with_min_len(4096);
    let keys = triangles.map(|(triangle_index, triangle)| {
        let [a, b, c] = triangle.map(|i| Vec3A::from(vertices[i as usize].position) - min);
        let cell = ((a + b + c) * scale).as_uvec3();
        let code = spread_bits(cell.x) | spread_bits(cell.y) << 1 | spread_bits(cell.z) << 2;
        u64::from(code) << 32 | triangle_index as u64
    });
    let mut keys: Vec<_> = keys.collect();
    sort_parallel(&mut keys, rayon::current_num_threads());
    keys
}

/// Partitions at the median until each thread has one part. The standard sort is twice as fast as
/// rayon's.
fn sort_parallel(keys: &mut [u64], thread_count: usize) {
    if thread_count < 2 || keys.len() < 1 << 13 {
        return keys.sort_unstable();
    }
    let (lower, _, upper) = keys.select_nth_unstable(keys.len() / 2);
    rayon::join(
        || sort_parallel(lower, thread_count / 2),
        || sort_parallel(upper, thread_count - thread_count / 2),
    );
}

/// Inserts two zero bits after each of the ten low bits.
fn spread_bits(value: u32) -> u32 {
    let steps = [(16, 0x0300_00ff), (8, 0x0300_f00f), (4, 0x030c_30c3), (2, 0x0924_9249)];
    steps.into_iter().fold(value & 1023, |bits, (shift, mask)| (bits | bits << shift) & mask)
}

fn compute_bounds(packets: &[Packet]) -> Bounds {
    let (mut min, mut max) = ([[f32::INFINITY; LANES]; 3], [[f32::NEG_INFINITY; LANES]; 3]);
    for vertex in packets.iter().flat_map(|packet| &packet.positions) {
        let extremes = min.as_flattened_mut().iter_mut().zip(max.as_flattened_mut());
        for ((min, max), &value) in extremes.zip(vertex.as_flattened()) {
            *min = if value < *min { value } else { *min };
            *max = if value > *max { value } else { *max };
        }
    }
    let lanes = [min, max].into_iter().flat_map(|axes| {
        (0..LANES).map(move |lane| Vec3::from(axes.map(|axis| axis[lane])).as_dvec3())
    });
    Bounds::around(lanes)
}

#[cfg(test)]
mod tests {
    use inei_scene::{Deformation, Shape};

    use super::*;

    #[test]
    fn poses_reuse_the_triangle_order_of_their_topology() {
        let rest = Shape::Sphere { radius: 1.0 }.mesh(None, false);
        let mut cache = MeshCache::default();
        let [first, second] = [2.0, -3.0].map(|scale| {
            let scale_vertex = |v: &Vertex| Vertex { position: v.position * scale, ..*v };
            let vertices = rest.vertices().iter().map(scale_vertex).collect();
            let pose = Arc::new(rest.deform(Deformation { vertices, ..Deformation::default() }));
            cache.refresh([&pose].into_iter());
            let bounds: Bounds = cache.get(&pose).cluster_bounds.iter().copied().collect();
            assert_eq!(bounds, pose.bounds());
            cache.orders.get(rest.topology(), ()).as_ptr()
        });
        assert_eq!(first, second);
    }
}
