//! Interpolates fragments into batches, and shades each batch when it is full.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use inei_prepare::Draw;
use inei_shading::{Real, ShadingModelKind, V3};

use super::{
    FragmentPipeline,
    batch::{FragmentBatch, column, evaluate_at_vertex},
    coverage::{BlockCoverage, FullBlocks},
    packed_fragments::PackedFragments,
};
use crate::{
    geometry::{DrawCall, Packet},
    sampling::{Barycentrics, RequiredAttributes, create_interpolant, get_block_pixel_coords},
    simd::{F, LANES, Lanes, lane_indices, permute},
};

/// With multisampling, the pixel center may lie outside the triangle. Beyond this barycentric
/// distance, extrapolated attributes are meaningless, so they are evaluated at the centroid
/// instead.
const MAX_EXTRAPOLATION: f32 = 2.0;

impl<S: Simd> FragmentPipeline<'_, S> {
    #[inline(always)]
    pub fn get_batch(&mut self, is_block_layout: bool) -> &mut FragmentBatch<S> {
        if is_block_layout { &mut self.block_batch } else { &mut self.packed_batch }
    }

    /// Loads the attributes of the packet that subsequent fragments refer to.
    #[inline(always)]
    pub fn load_packet(&mut self, simd: S, draw_call: &DrawCall, packet: &Packet) {
        self.attributes.load(
            simd,
            (draw_call, packet),
            self.origin,
            &self.required,
            &self.context.frame.uniforms,
        );
        if self.required.vertex_lighting {
            self.light_vertices(simd, draw_call.draw);
        }
    }

    #[simd]
    #[inline(never)]
    fn light_vertices(&mut self, simd: S, draw: &Draw) {
        let Self { vertex_batch, attributes, context, required, .. } = self;
        let vertex_batch =
            vertex_batch.get_or_insert_with(|| Box::new(FragmentBatch::new(simd, false)));
        (vertex_batch.fragment_count, vertex_batch.active_mask) = (3 * LANES, 0b111);
        for vertex_index in 0..3 {
            let (lane_indices, start) = (lane_indices(simd), vertex_index * LANES);
            vertex_batch.store3(
                column::POSITION,
                start,
                evaluate_at_vertex(lane_indices, &attributes.position, vertex_index),
            );
            vertex_batch.store3(
                column::NORMAL,
                start,
                evaluate_at_vertex(lane_indices, &attributes.normal, vertex_index),
            );
        }
        vertex_batch.begin_lighting(simd, context.frame, draw, required);
        vertex_batch.accumulate_lights(simd, context, draw, required);
        let [a, b, c, ..] = &vertex_batch.accumulated_light;
        attributes.vertex_lighting = [
            create_interpolant([a.diffuse, b.diffuse, c.diffuse]),
            create_interpolant([a.specular, b.specular, c.specular]),
        ];
    }

    /// Adds blocks that one triangle fully covers. `sample_mask` has all samples set.
    #[simd]
    #[inline(never)]
    pub fn add_full_blocks(
        &mut self,
        simd: S,
        draw: &Draw,
        full_blocks: FullBlocks,
        sample_mask: u64,
    ) {
        let (lane, required) = (usize::from(full_blocks.lane), self.required);
        for block in full_blocks.iter_blocks() {
            let batch = &mut self.block_batch;
            let hit =
                self.attributes.compute_barycentrics(lane, get_block_pixel_coords(simd, block));
            batch.interpolate(
                (&self.attributes, &required),
                lane,
                (hit, hit.barycentrics),
                batch.fragment_count,
            );
            batch.push_coverage(BlockCoverage { block: block as u8, sample_mask }, LANES);
            batch.interpolated_count = batch.fragment_count;
            if batch.is_full() {
                self.shade_batch(simd, draw, true);
            }
        }
    }

    /// Interpolates all pending fragments. Must be called before the next packet is loaded.
    #[simd]
    #[inline(never)]
    pub fn interpolate_pending(&mut self, simd: S) {
        let Self { block_batch, packed_batch, attributes, centroid_offsets, .. } = self;
        let required = self.required;
        for batch in [block_batch, packed_batch] {
            while batch.interpolated_count < batch.fragment_count {
                let start = batch.interpolated_count;
                let fragments = PackedFragments(
                    F::load_array_ref(simd, batch.get_values(column::PACKED_FRAGMENT, start))
                        .bitcast(),
                );
                let (lanes, (x, y)) = (fragments.triangle_lanes(), fragments.pixel_coords());
                let mut hit = attributes.compute_barycentrics(lanes, (x, y));
                let mut centroid = hit.barycentrics;
                if let Some([offset_x, offset_y]) = &*centroid_offsets {
                    let (sample_mask, Barycentrics { u, v }) =
                        (fragments.sample_masks(), hit.barycentrics);
                    let centroid_pixel = (
                        x + Lanes(permute(offset_x, sample_mask)),
                        y + Lanes(permute(offset_y, sample_mask)),
                    );
                    centroid = attributes.compute_barycentrics(lanes, centroid_pixel).barycentrics;
                    let exceeds_limit = u.min(v).0.simd_lt(-MAX_EXTRAPOLATION)
                        | (u + v).0.simd_gt(1.0 + MAX_EXTRAPOLATION);
                    hit.barycentrics = Barycentrics {
                        u: Lanes::select(exceeds_limit, centroid.u, u),
                        v: Lanes::select(exceeds_limit, centroid.v, v),
                    };
                }
                batch.interpolate((attributes, &required), lanes, (hit, centroid), start);
                batch.interpolated_count += LANES;
            }
            batch.interpolated_count = batch.fragment_count;
        }
    }

    /// Shades both batches, even if they are not full.
    #[inline(always)]
    pub fn flush(&mut self, simd: S, draw: &Draw) {
        self.shade_batch(simd, draw, true);
        self.shade_batch(simd, draw, false);
    }

    #[simd]
    #[inline(never)]
    pub fn shade_batch(&mut self, simd: S, draw: &Draw, is_block_layout: bool) {
        let batch = self.get_batch(is_block_layout);
        if batch.interpolated_count < batch.fragment_count {
            self.interpolate_pending(simd);
        }
        let batch = if is_block_layout { &mut self.block_batch } else { &mut self.packed_batch };
        if batch.fragment_count > 0 {
            batch.pad_last_vector(&self.required);
            batch.active_mask = (1 << batch.vector_range().end) - 1;
            let RequiredAttributes { uvs, geometry, .. } = self.required;
            let has_varying_colors = uvs[0]
                || uvs[1]
                || draw.has_vertex_alpha
                || draw.shading_model == ShadingModelKind::Pbr;
            if has_varying_colors {
                batch.evaluate_material(
                    simd,
                    self.context.frame,
                    draw,
                    !self.color_buffer.is_transparent_layer,
                );
            }
            if self.required.vertex_lighting {
                for vector_index in batch.active_vectors() {
                    batch.accumulated_light[vector_index].diffuse =
                        batch.load3(column::DIFFUSE, vector_index);
                    batch.accumulated_light[vector_index].specular =
                        batch.load3(column::SPECULAR, vector_index);
                }
            } else if geometry {
                batch.begin_lighting(simd, self.context.frame, draw, &self.required);
                batch.accumulate_lights(simd, self.context, draw, &self.required);
            } else {
                // Clear stale values: they are multiplied by 0, but an infinity from another draw
                // would give NaN.
                let black = V3::splat(Lanes::splat(simd, 0.0));
                for vector_index in batch.active_vectors() {
                    (
                        batch.accumulated_light[vector_index].diffuse,
                        batch.accumulated_light[vector_index].specular,
                    ) = (black, black);
                }
            }
            batch.compute_final_colors(simd, self.context.frame, draw, has_varying_colors);
            self.color_buffer.add_batch(simd, batch);
            batch.clear();
        }
    }
}
