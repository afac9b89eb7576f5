//! Inverted-hull outlines: the back faces of a mesh extruded along its normals.

use std::sync::Arc;

use inei_scene::{
    AlphaMode, Bounds, Deformation, Material, Mesh, MeshData, Outline, Primitives, ShadingModel,
    Vertex,
};
use inei_shading::OPAQUE_THRESHOLD;

use crate::{Cache, Draw, DrawKind, MaterialTextures, RenderSpace, View};

/// The thickness of an outline of width 1, as a fraction of the image height.
const WIDTH_IMAGE_FRACTION: f64 = 1.0 / 720.0;
/// The maximum thickness as a fraction of the object's size, so that outlines do not cover distant
/// objects.
const MAX_WIDTH_OBJECT_FRACTION: f64 = 1.0 / 500.0;
/// Thickness is quantized to this many steps per doubling, so that cached hulls stay valid during a
/// small zoom.
const STEPS_PER_OCTAVE: f64 = 4.0;

/// The inverted hulls of the last frame.
#[derive(Default)]
pub(crate) struct OutlineHullCache {
    topologies: Cache<MeshData, (), HullTopology>,
    /// Keyed by the quantized thickness.
    meshes: Cache<Mesh, i32, Arc<Mesh>>,
}

impl OutlineHullCache {
    /// Creates one hull draw per element of `outlined`, in which the submeshes of each object must
    /// be contiguous.
    pub fn create_draws(
        &mut self,
        outlined: &[(&Draw, Outline)],
        render_space: &RenderSpace,
        view: &View,
    ) -> Vec<Draw> {
        let get_object_index = |draw: &Draw| {
            if let DrawKind::Submesh { object_index: object, .. } = draw.kind { object } else { 0 }
        };
        let objects = outlined.chunk_by(|a, b| get_object_index(a.0) == get_object_index(b.0));
        let thickness_steps = objects.flat_map(|submeshes| {
            let corners = submeshes.iter().flat_map(|(draw, _)| draw.bounding_box_corners());
            let base_width = compute_base_width(Bounds::around(corners), view);
            submeshes.iter().map(move |(draw, outline)| {
                let scale = draw.transform.matrix3.determinant().abs().cbrt();
                ((base_width * f64::from(outline.width) / scale).log2().clamp(-100.0, 100.0)
                    * STEPS_PER_OCTAVE)
                    .round() as i32
            })
        });
        let required_hulls: Vec<_> =
            outlined.iter().map(|(draw, _)| &draw.mesh).zip(thickness_steps).collect();
        let topologies = required_hulls.iter().map(|(mesh, _)| (mesh.topology(), ()));
        self.topologies.refresh(topologies, |rest, ()| HullTopology::new(rest));
        self.meshes.refresh(required_hulls.iter().copied(), |mesh, thickness_step| {
            let thickness = (f64::from(thickness_step) / STEPS_PER_OCTAVE).exp2() as f32;
            Arc::new(self.topologies.get(mesh.topology(), ()).extrude(mesh, thickness))
        });
        let draws = outlined.iter().zip(required_hulls).map(
            |(&(draw, Outline { color, .. }), (mesh, thickness_step))| {
                let material = Material {
                    style: ShadingModel::Unlit,
                    diffuse: color.truncate(),
                    opacity: color.w * draw.uniforms.opacity,
                    alpha_mode: if color.w < 1.0 {
                        AlphaMode::Blend
                    } else {
                        AlphaMode::Mask(OPAQUE_THRESHOLD)
                    },
                    two_sided: false,
                    ..Material::default()
                };
                // Reuse the alpha texture; otherwise the hull would show through alpha-tested
                // holes.
                let textures = Arc::new(MaterialTextures {
                    opacity: draw.textures.get_alpha_texture().cloned(),
                    ..MaterialTextures::default()
                });
                let hull =
                    (Arc::clone(self.meshes.get(mesh, thickness_step)), draw.scene_from_local);
                Draw::new(DrawKind::Outline, hull, render_space, &material, textures)
            },
        );
        draws
            .filter(|draw| draw.uniforms.opacity > 0.0 && !draw.mesh.vertices().is_empty())
            .collect()
    }
}

/// The world-space thickness of an outline of width 1 around an object with these `bounds`.
fn compute_base_width(bounds: Bounds, view: &View) -> f64 {
    let size = bounds.size().length();
    let distance = view.clip_from_world.row(3).dot(bounds.center().extend(1.0));
    let distance = if view.is_orthographic() { distance } else { distance.max(size / 16.0) };
    (distance * view.pixel_size * f64::from(view.height) * WIDTH_IMAGE_FRACTION)
        .min(size * MAX_WIDTH_OBJECT_FRACTION)
}

/// The outlined triangles of a mesh with reversed winding, which all of its poses share.
struct HullTopology {
    rest: Mesh,
    /// For each vertex of `rest`, its index in the outlined mesh and its outline scale.
    sources: Vec<(usize, f32)>,
}

impl HullTopology {
    fn new(data: &MeshData) -> Self {
        let get_scale = |index: usize| data.outline_scales.get(index).copied().unwrap_or(1.0);
        let triangles = match &data.primitives {
            Primitives::Triangles(triangles) => &triangles[..],
            Primitives::Lines(_) | Primitives::Points(_) => &[],
        };
        let outlined = triangles.iter().filter(|t| t.iter().any(|&i| get_scale(i as usize) > 0.0));
        let primitives = Primitives::Triangles(outlined.map(|&[a, b, c]| [a, c, b]).collect());
        // `Mesh::from` drops unused vertices and keeps the order of the others.
        let mut is_used = vec![false; data.vertices.len()];
        primitives.indices().iter().for_each(|&index| is_used[index as usize] = true);
        let sources = (0..is_used.len()).filter(|&i| is_used[i]).map(|i| (i, get_scale(i)));
        let (vertices, second_uvs) = (data.vertices.clone(), data.second_uvs.clone());
        let rest = MeshData { vertices, primitives, second_uvs, ..MeshData::default() }.into();
        Self { rest, sources: sources.collect() }
    }

    /// The hull of `mesh`, whose vertices are moved by `thickness` along their normals.
    fn extrude(&self, mesh: &Mesh, thickness: f32) -> Mesh {
        let vertices = self.sources.iter().map(|&(index, scale)| {
            let vertex = mesh.vertices()[index];
            let moved = vertex.position + vertex.normal * thickness * scale;
            Vertex { position: if moved.is_finite() { moved } else { vertex.position }, ..vertex }
        });
        self.rest.deform(Deformation { vertices: vertices.collect(), ..Deformation::default() })
    }
}
