//! Expands lines and points to screen-aligned quads of constant screen-space size.

use std::sync::Arc;

use glam::{DAffine3, DVec2, DVec3, DVec4, Mat3, Vec3, Vec4Swizzles};
use inei_scene::{MeshData, Primitives, Shading, Vertex};

use crate::{Draw, View};

/// Line width as a fraction of the image's shorter side.
const LINE_WIDTH: f64 = 1.0 / 400.0;

/// The minimum and maximum point size, as fractions of the image's shorter side.
const POINT_SIZE_RANGE: [f64; 2] = [1.0 / 400.0, 1.0 / 80.0];

/// Replaces each of the draw's lines or points with a quad.
pub(crate) fn expand_to_quads(draw: &mut Draw, view: &View) {
    let source = Arc::clone(&draw.mesh);
    let min_dimension = f64::from(view.width.min(view.height));
    let clip_from_local = view.clip_from_world * draw.transform;
    let world_from_clip = view.clip_from_world.inverse();
    let camera_backward = view.clip_from_world.row(2).xyz() - view.clip_from_world.row(3).xyz();
    let camera_backward = camera_backward.normalize_or(DVec3::Z).as_vec3();
    let normal_matrix = if source.data().faceted { Mat3::ZERO } else { draw.normal_matrix() };
    let to_clip_space = |index: u32| {
        clip_from_local * source.vertices()[index as usize].position.as_dvec3().extend(1.0)
    };

    let (mut vertices, mut colors, mut second_uvs) = (Vec::new(), Vec::new(), Vec::new());
    let mut push_quad = |endpoints: [(u32, DVec4); 2], tangent_offset: DVec2| {
        let normal_offset = tangent_offset.perp();
        let offsets = [
            normal_offset - tangent_offset,
            normal_offset + tangent_offset,
            tangent_offset - normal_offset,
            -tangent_offset - normal_offset,
        ];
        for ((index, clip), offset) in
            [endpoints[0], endpoints[1], endpoints[1], endpoints[0]].into_iter().zip(offsets)
        {
            let vertex = source.vertices()[index as usize];
            let offset_position = clip + (offset * clip.w).extend(0.0).extend(0.0);
            let normal = (normal_matrix * vertex.normal).normalize_or(camera_backward);
            vertices.push(Vertex {
                position: (world_from_clip * offset_position).xyz().as_vec3(),
                normal: normal * normal.dot(camera_backward).signum(),
                uv: vertex.uv,
            });
            colors.extend(source.colors().get(index as usize));
            second_uvs.extend(source.data().second_uvs.get(index as usize));
        }
    };
    match source.primitives() {
        Primitives::Triangles(_) => return,
        Primitives::Lines(lines) => {
            let half_width = (min_dimension * LINE_WIDTH).max(1.0) / 2.0;
            for &[from, to] in lines {
                let (a, b) = (to_clip_space(from), to_clip_space(to));
                // The screen-space direction, valid even if one endpoint is behind the camera.
                let tangent_offset = (b.xy() * a.w - a.xy() * b.w).normalize_or(DVec2::X);
                push_quad([(from, a), (to, b)], tangent_offset * half_width);
            }
        }
        Primitives::Points(points) => {
            // Size the points so that a cloud sampled from a surface has no gaps.
            let point_size = (points.len() as f64)
                .sqrt()
                .recip()
                .clamp(POINT_SIZE_RANGE[0], POINT_SIZE_RANGE[1]);
            let half_size = (min_dimension * point_size).max(1.0) / 2.0;
            for point in cull_occluded_points(points, to_clip_space, view) {
                push_quad([(point, to_clip_space(point)); 2], DVec2::X * half_size);
            }
        }
    }

    let base_indices = (0..vertices.len() as u32).step_by(4);
    let triangles = base_indices.flat_map(|a| [[a, a + 1, a + 2], [a, a + 2, a + 3]]).collect();
    let primitives = Primitives::Triangles(triangles);
    draw.mesh = Arc::new(
        MeshData { vertices, colors, second_uvs, primitives, ..MeshData::default() }.into(),
    );
    draw.transform = DAffine3::IDENTITY;
    draw.shading = Shading::Phong;
    draw.double_sided = true;
    // White lines and points would be invisible on the default background.
    if source.colors().is_empty()
        && draw.textures.color.is_none()
        && Vec3::from(draw.uniforms.diffuse) == Vec3::ONE
    {
        draw.uniforms.diffuse = Vec3::splat(0.2).into();
    }
}

/// Returns the points to draw, in their original order. For a dense cloud, keeps only the nearest
/// point per pixel, so that the cost scales with the image size instead of the point count.
fn cull_occluded_points(
    points: &[u32],
    to_clip_space: impl Fn(u32) -> DVec4,
    view: &View,
) -> Vec<u32> {
    let (width, height) = (view.width as usize, view.height as usize);
    if points.len() < width * height / 16 {
        return points.to_vec();
    }
    let mut nearest = vec![(0.0_f32, 0_u32); width * height];
    for (index, &point) in (0..).zip(points) {
        let clip = to_clip_space(point);
        let DVec3 { x, y, z } = clip.xyz() / clip.w;
        let inside = (0.0..width as f64).contains(&x) && (0.0..height as f64).contains(&y);
        if inside && clip.z <= clip.w {
            let pixel = &mut nearest[y as usize * width + x as usize];
            *pixel = if z as f32 >= pixel.0 { (z as f32, index) } else { *pixel };
        }
    }
    let mut is_visible = vec![false; points.len()];
    nearest
        .iter()
        .filter(|(depth, _)| *depth > 0.0)
        .for_each(|&(_, index)| is_visible[index as usize] = true);
    points
        .iter()
        .zip(is_visible)
        .filter_map(|(&point, is_visible)| is_visible.then_some(point))
        .collect()
}
