//! Vertex attributes of a packet, and perspective-correct barycentric interpolation.

use std::mem::offset_of;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use glam::{Mat3, Vec3};
use inei_scene::Vertex;
use inei_shading::{FrameUniforms, Real, V3, compute_view_direction, derive_tangent_basis};

use super::texture::TexCoords;
use crate::{
    geometry::{DrawCall, Packet},
    simd::{F, LANES, Lanes, U, broadcast_lane, gather_quads, lane_columns, lane_rows, permute},
    tiles::{BLOCK_SIZE, BLOCKS_PER_ROW},
};

/// The attributes that shading a draw requires.
#[derive(Clone, Copy, Default)]
pub struct RequiredAttributes {
    /// The position and a normal, either geometric or interpolated.
    pub geometry: bool,
    /// Interpolated vertex normals.
    pub vertex_normals: bool,
    /// The geometric normal, for shadow bias.
    pub geometric_normal: bool,
    /// Whether to cull shadow maps per batch, because much of the surface may be unshadowed, as for
    /// a floor.
    pub may_skip_shadow_maps: bool,
    /// UV sets 0 and 1.
    pub uvs: [bool; 2],
    pub color: bool,
    /// Vertex color alpha.
    pub alpha: bool,
    /// A tangent basis derived from the UVs.
    pub derived_tangents: bool,
    /// The mesh's vertex tangents.
    pub tangents: bool,
    /// Screen-space derivatives of the position, to select a light cookie's mip level.
    pub position_derivatives: bool,
    /// The position and normal of each vertex, for Gouraud shading with per-pixel effects.
    pub gouraud_vertices: bool,
    /// The total light at each vertex, for Gouraud shading without per-pixel effects.
    pub vertex_lighting: bool,
}

impl RequiredAttributes {
    /// Whether any of the rarely used attributes is required.
    #[inline(always)]
    pub fn has_uncommon(&self) -> bool {
        self.alpha
            | self.uvs[1]
            | self.derived_tangents
            | self.tangents
            | self.position_derivatives
            | self.gouraud_vertices
    }
}

/// Selects one of a packet's triangles for each lane.
pub trait TriangleSelector<S: Simd>: Copy {
    fn select_value(self, values: &Lanes<S>) -> Lanes<S>;

    #[inline(always)]
    fn select_vector(self, values: &V3<Lanes<S>>) -> V3<Lanes<S>> {
        V3::new(
            self.select_value(&values.x),
            self.select_value(&values.y),
            self.select_value(&values.z),
        )
    }
}

/// Selects the same triangle in all lanes.
impl<S: Simd> TriangleSelector<S> for usize {
    #[inline(always)]
    fn select_value(self, values: &Lanes<S>) -> Lanes<S> {
        Lanes(broadcast_lane(&values.0, self))
    }
}

/// Selects a triangle per lane.
impl<S: Simd> TriangleSelector<S> for U<S> {
    #[inline(always)]
    fn select_value(self, values: &Lanes<S>) -> Lanes<S> {
        Lanes(permute(&values.0, self))
    }
}

/// An attribute over a triangle: its value at vertex 0, and the deltas to vertices 1 and 2.
pub type Interpolant<T> = [T; 3];

/// Barycentric coordinates: the weights of vertices 1 and 2.
#[derive(Clone, Copy)]
pub struct Barycentrics<S: Simd> {
    pub u: Lanes<S>,
    pub v: Lanes<S>,
}

impl<S: Simd> Barycentrics<S> {
    /// The change in `interpolant` over a barycentric offset of `self`.
    #[inline(always)]
    pub fn interpolate_delta(
        self,
        selector: impl TriangleSelector<S>,
        interpolant: &Interpolant<Lanes<S>>,
    ) -> Lanes<S> {
        selector
            .select_value(&interpolant[1])
            .mul_add(self.u, selector.select_value(&interpolant[2]) * self.v)
    }

    #[inline(always)]
    pub fn interpolate(
        self,
        selector: impl TriangleSelector<S>,
        interpolant: &Interpolant<Lanes<S>>,
    ) -> Lanes<S> {
        selector.select_value(&interpolant[1]).mul_add(
            self.u,
            selector
                .select_value(&interpolant[2])
                .mul_add(self.v, selector.select_value(&interpolant[0])),
        )
    }

    #[inline(always)]
    pub fn interpolate_delta3(
        self,
        selector: impl TriangleSelector<S>,
        interpolant: &Interpolant<V3<Lanes<S>>>,
    ) -> V3<Lanes<S>> {
        selector
            .select_vector(&interpolant[1])
            .scale_add(self.u, selector.select_vector(&interpolant[2]).scale(self.v))
    }

    #[inline(always)]
    pub fn interpolate3(
        self,
        selector: impl TriangleSelector<S>,
        interpolant: &Interpolant<V3<Lanes<S>>>,
    ) -> V3<Lanes<S>> {
        let partial = selector
            .select_vector(&interpolant[2])
            .scale_add(self.v, selector.select_vector(&interpolant[0]));
        selector.select_vector(&interpolant[1]).scale_add(self.u, partial)
    }
}

/// The intersection of a pixel's ray with a triangle's plane.
#[derive(Clone, Copy)]
pub struct TriangleHit<S: Simd> {
    pub barycentrics: Barycentrics<S>,
    /// The reciprocal of the perspective divisor.
    inverse_divisor: Lanes<S>,
}

/// The attributes of 16 triangles, one per lane. Only the [`RequiredAttributes`] are valid.
pub struct PacketAttributes<S: Simd> {
    /// Dot products with `(x, y, 1)` give the two numerators of the [`Barycentrics`] and their
    /// divisor.
    barycentric_planes: [V3<Lanes<S>>; 3],
    pub position: Interpolant<V3<Lanes<S>>>,
    /// Vertex normals, flipped for back faces.
    pub normal: Interpolant<V3<Lanes<S>>>,
    /// The triangle's unit normal, flipped toward the camera.
    pub geometric_normal: V3<Lanes<S>>,
    uvs: [[Interpolant<Lanes<S>>; 2]; 2],
    pub tangent_basis: [V3<Lanes<S>>; 2],
    pub tangent: Interpolant<V3<Lanes<S>>>,
    pub handedness: Lanes<S>,
    /// Per-vertex diffuse and specular light.
    pub vertex_lighting: [Interpolant<V3<Lanes<S>>>; 2],
    pub color: [Interpolant<Lanes<S>>; 4],
}

impl<S: Simd> PacketAttributes<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = Lanes::splat(simd, 0.0);
        let origin = V3::splat(zero);
        Self {
            barycentric_planes: [origin; 3],
            position: [origin; 3],
            normal: [origin; 3],
            geometric_normal: origin,
            uvs: [[[zero; 3]; 2]; 2],
            tangent: [origin; 3],
            handedness: zero,
            vertex_lighting: [[origin; 3]; 2],
            tangent_basis: [origin; 2],
            color: [[zero; 3]; 4],
        }
    }

    /// Loads the `required` attributes of `packet`. `origin` is the tile's top left pixel.
    #[simd]
    #[inline(never)]
    pub fn load(
        &mut self,
        simd: S,
        (draw_call, packet): (&DrawCall, &Packet),
        origin: [i32; 2],
        required: &RequiredAttributes,
        frame_uniforms: &FrameUniforms<f32>,
    ) {
        let (draw, clip) = (draw_call.draw, &draw_call.clip_from_local);
        let positions = &packet.positions;
        let local = create_interpolant([
            load3(simd, &positions[0]),
            load3(simd, &positions[1]),
            load3(simd, &positions[2]),
        ]);
        let xyw = |column: glam::Vec4| Vec3::new(column.x, column.y, column.w);
        let linear = Mat3::from_cols(xyw(clip.x_axis), xyw(clip.y_axis), xyw(clip.z_axis));
        let mut projected = transform_interpolant(simd, &local, &linear, xyw(clip.w_axis));
        // Translate to the center of the tile's first pixel, which keeps the plane coefficients
        // small.
        let [left, top] = [-0.5 - origin[0] as f32, -0.5 - origin[1] as f32];
        for V3 { x, y, z } in &mut projected {
            (*x, *y) = (z.mul_add(z.constant(left), *x), z.mul_add(z.constant(top), *y));
        }
        let [vertex0, a, b] = projected;
        self.barycentric_planes = [b.cross(vertex0), vertex0.cross(a), a.cross(b)];

        let mut indices = [[0; 3]; LANES];
        if required.vertex_normals || required.uvs[0] || required.uvs[1] || required.color {
            for (indices, &triangle) in indices.iter_mut().zip(&packet.triangle_indices) {
                *indices = draw.mesh.triangles()[triangle as usize];
            }
        }
        let vertices: &[[f32; 8]] = bytemuck::cast_slice(draw.mesh.vertices());
        if required.uvs[0] {
            let [.., u, v] =
                gather_interpolants(simd, &indices, vertices, offset_of!(Vertex, uv) / 4 - 2);
            self.uvs[0] = [u, v];
        }
        if required.uvs[1] {
            let uvs: &[[f32; 2]] = bytemuck::cast_slice(&draw.mesh.data().second_uvs);
            let [u, v, ..] = gather_interpolants(simd, &indices, uvs, 0);
            self.uvs[1] = [u, v];
        }
        if required.color {
            self.color = gather_interpolants(simd, &indices, draw.mesh.colors(), 0);
        }
        if !required.geometry {
            return;
        }

        self.position = transform_interpolant(
            simd,
            &local,
            &draw_call.world_from_local,
            draw_call.world_offset,
        );
        // Normalizing the edges first keeps a tiny triangle's normal from underflowing.
        let geometric_normal =
            self.position[1].normalize().cross(self.position[2].normalize()).normalize();
        let view_direction =
            compute_view_direction(&Lanes::splat_uniforms(simd, frame_uniforms), self.position[0]);
        let facing_sign =
            Lanes(F::splat(simd, 1.0).copysign(geometric_normal.dot(view_direction).0));
        self.geometric_normal = geometric_normal.scale(facing_sign);
        // 1 for front faces, −1 for back faces.
        let facing_sign = if draw_call.is_mirrored { -facing_sign } else { facing_sign };
        if required.vertex_normals {
            let [x, y, z, _] =
                gather_interpolants(simd, &indices, vertices, offset_of!(Vertex, normal) / 4);
            let local = combine_components([x, y, z], facing_sign);
            self.normal = transform_interpolant(simd, &local, &draw_call.normal_matrix, Vec3::ZERO);
        }
        if let Some(texture) = draw.textures.normal.as_ref().filter(|_| required.derived_tangents) {
            let ([[_, u1, u2], [_, v1, v2]], matrix) =
                (self.uvs[texture.uses_second_uvs as usize], texture.transform.matrix2);
            let (x, y) = (matrix.row(0), matrix.row(1));
            let du = [u1 * x.x + v1 * x.y, u2 * x.x + v2 * x.y];
            let dv = [u1 * y.x + v1 * y.y, u2 * y.x + v2 * y.y];
            self.tangent_basis =
                derive_tangent_basis([self.position[1], self.position[2]], du, dv, facing_sign);
        }
        if required.tangents {
            let [x, y, z, handedness] =
                gather_interpolants(simd, &indices, draw.mesh.tangents(), 0);
            let local = combine_components([x, y, z], facing_sign);
            self.tangent =
                transform_interpolant(simd, &local, &draw_call.world_from_local, Vec3::ZERO);
            self.handedness =
                handedness[0] * if draw_call.is_mirrored { -facing_sign } else { facing_sign };
        }
    }

    /// Returns the interpolated normal (not normalized) if `vertex_normals`, and otherwise the
    /// geometric normal.
    #[inline(always)]
    pub fn interpolate_normal(
        &self,
        selector: impl TriangleSelector<S>,
        barycentrics: Barycentrics<S>,
        vertex_normals: bool,
    ) -> V3<Lanes<S>> {
        if vertex_normals {
            barycentrics.interpolate3(selector, &self.normal)
        } else {
            selector.select_vector(&self.geometric_normal)
        }
    }

    /// Computes the barycentric coordinates at tile pixel `(x, y)`.
    ///
    /// Uses the unclipped triangle in homogeneous coordinates, so it is perspective-correct and
    /// valid for triangles that extend behind the camera (Olano and Greer, 1997).
    #[inline(always)]
    pub fn compute_barycentrics(
        &self,
        selector: impl TriangleSelector<S>,
        (x, y): (Lanes<S>, Lanes<S>),
    ) -> TriangleHit<S> {
        let mut values = [x; 3];
        for (value, plane) in values.iter_mut().zip(&self.barycentric_planes) {
            let plane = selector.select_vector(plane);
            *value = plane.x.mul_add(x, plane.y.mul_add(y, plane.z));
        }
        // An edge-on triangle has a divisor of 0.
        let inverse_divisor = Lanes((values[2] + 1e-24).0.recip());
        TriangleHit {
            barycentrics: Barycentrics {
                u: values[0] * inverse_divisor,
                v: values[1] * inverse_divisor,
            },
            inverse_divisor,
        }
    }

    /// The derivatives of the barycentric coordinates with respect to screen X and Y.
    #[inline(always)]
    pub fn compute_derivatives(
        &self,
        selector: impl TriangleSelector<S>,
        hit: &TriangleHit<S>,
    ) -> [Barycentrics<S>; 2] {
        let (TriangleHit { barycentrics, inverse_divisor }, [u, v, divisor]) =
            (*hit, &self.barycentric_planes);
        let mut derivatives = [barycentrics; 2];
        for (derivative, [u, v, divisor]) in
            derivatives.iter_mut().zip([[&u.x, &v.x, &divisor.x], [&u.y, &v.y, &divisor.y]])
        {
            let divisor = -selector.select_value(divisor);
            derivative.u =
                divisor.mul_add(barycentrics.u, selector.select_value(u)) * inverse_divisor;
            derivative.v =
                divisor.mul_add(barycentrics.v, selector.select_value(v)) * inverse_divisor;
        }
        derivatives
    }

    #[inline(always)]
    pub fn interpolate_tex_coords(
        &self,
        uv_set: usize,
        selector: impl TriangleSelector<S>,
        hit: &TriangleHit<S>,
    ) -> TexCoords<S> {
        let ([u, v], barycentrics, [ddx, ddy]) =
            (&self.uvs[uv_set], hit.barycentrics, self.compute_derivatives(selector, hit));
        TexCoords {
            uv: [barycentrics.interpolate(selector, u), barycentrics.interpolate(selector, v)],
            ddx: [ddx.interpolate_delta(selector, u), ddx.interpolate_delta(selector, v)],
            ddy: [ddy.interpolate_delta(selector, u), ddy.interpolate_delta(selector, v)],
        }
    }
}

/// The tile-relative X and Y of each pixel of `block`.
#[inline(always)]
pub fn get_block_pixel_coords<S: Simd>(simd: S, block: usize) -> (Lanes<S>, Lanes<S>) {
    const STARTS: [f32; BLOCKS_PER_ROW] = {
        let (mut starts, mut index) = ([0.0; BLOCKS_PER_ROW], 0);
        while index < BLOCKS_PER_ROW {
            starts[index] = (index * BLOCK_SIZE) as f32;
            index += 1;
        }
        starts
    };
    let (column, row) = (block % BLOCKS_PER_ROW, block / BLOCKS_PER_ROW % BLOCKS_PER_ROW);
    (
        Lanes(lane_columns(simd).to_float::<F<S>>() + STARTS[column]),
        Lanes(lane_rows(simd).to_float::<F<S>>() + STARTS[row]),
    )
}

#[inline(always)]
fn load3<S: Simd>(simd: S, [x, y, z]: &[[f32; LANES]; 3]) -> V3<Lanes<S>> {
    V3::new(
        Lanes(F::load_array_ref(simd, x)),
        Lanes(F::load_array_ref(simd, y)),
        Lanes(F::load_array_ref(simd, z)),
    )
}

/// Gathers interpolants for up to four of each vertex's `N` components, starting at
/// `first_component`.
#[inline(always)]
fn gather_interpolants<S: Simd, const N: usize>(
    simd: S,
    indices: &[[u32; 3]; LANES],
    values: &[[f32; N]],
    first_component: usize,
) -> [Interpolant<Lanes<S>>; 4] {
    let mut interpolants = [[Lanes::splat(simd, 0.0); 3]; 4];
    for vertex_index in 0..3 {
        let components = gather_quads(
            simd,
            #[inline(always)]
            |lane| {
                let (vertex, mut quad) =
                    (&values[indices[lane][vertex_index] as usize], [0.0_f32; 4]);
                quad[..N.min(4)].copy_from_slice(&vertex[first_component..][..N.min(4)]);
                bytemuck::cast(quad)
            },
        );
        for (interpolant, components) in interpolants.iter_mut().zip(&components) {
            interpolant[vertex_index] = Lanes(components.bitcast());
        }
    }
    for [a, b, c] in &mut interpolants {
        (*b, *c) = (*b - *a, *c - *a);
    }
    interpolants
}

/// Combines three scalar interpolants into a vector interpolant, scaled by `sign`.
#[inline(always)]
fn combine_components<S: Simd>(
    [x, y, z]: [Interpolant<Lanes<S>>; 3],
    sign: Lanes<S>,
) -> Interpolant<V3<Lanes<S>>> {
    let mut vectors = [V3::splat(sign); 3];
    for (vertex_index, vector) in vectors.iter_mut().enumerate() {
        *vector = V3::new(x[vertex_index], y[vertex_index], z[vertex_index]).scale(sign);
    }
    vectors
}

#[inline(always)]
pub fn create_interpolant<S: Simd>([a, b, c]: [V3<Lanes<S>>; 3]) -> Interpolant<V3<Lanes<S>>> {
    [a, b - a, c - a]
}

#[inline(always)]
fn transform_interpolant<S: Simd>(
    simd: S,
    interpolant: &Interpolant<V3<Lanes<S>>>,
    matrix: &Mat3,
    offset: Vec3,
) -> Interpolant<V3<Lanes<S>>> {
    let (x, y, z) = (
        Lanes::splat3(simd, matrix.x_axis),
        Lanes::splat3(simd, matrix.y_axis),
        Lanes::splat3(simd, matrix.z_axis),
    );
    let mut transformed = *interpolant;
    for vector in &mut transformed {
        *vector = x.scale_add(vector.x, y.scale_add(vector.y, z.scale(vector.z)));
    }
    transformed[0] = transformed[0] + Lanes::splat3(simd, offset);
    transformed
}
