//! Selects the visible geometry that automatic framing includes.

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec2};

use crate::{AlphaMode, Mesh, Object, Primitives, Submesh, Texture, Wrap};

/// A triangle mesh smaller than this fraction of its object's largest one covers far less than a
/// pixel of a framed image. Exporters hide a submesh with such a scale, since 0 breaks inverses.
const NEGLIGIBLE_SIZE: f64 = 1e-5;

/// Meshes of up to this many triangles, such as cards and decals, are tested for triangles that
/// their texture hides. In a finer mesh that would cost time and hardly move the silhouette.
const MAX_TESTED_TRIANGLES: usize = 256;

impl Submesh {
    /// False if the submesh, posed as `mesh` under `transform`, is fully transparent or has zero
    /// scale.
    pub fn is_visible(&self, mesh: &Mesh, transform: DAffine3) -> bool {
        let material = &self.material;
        let has_zero_alpha =
            self.get_alpha_texture().is_some_and(|texture| texture.image.is_transparent())
                || !mesh.is_opaque() && mesh.colors().iter().all(|color| color[3] <= 0.0);
        let max_alpha = if has_zero_alpha { 0.0 } else { material.opacity };
        let passes_alpha = match material.alpha_mode {
            AlphaMode::Opaque => true,
            AlphaMode::Blend => max_alpha > 0.0,
            AlphaMode::Mask(cutoff) => max_alpha >= cutoff,
        };
        let [x, y, z] = [0, 1, 2].map(|axis| transform.matrix3.col(axis));
        let is_collapsed = match mesh.primitives() {
            Primitives::Triangles(_) => {
                [x.cross(y), y.cross(z), z.cross(x)].iter().all(|area| *area == DVec3::ZERO)
                    || mesh.bounds().min == mesh.bounds().max
            }
            Primitives::Lines(_) | Primitives::Points(_) => [x, y, z] == [DVec3::ZERO; 3],
        };
        passes_alpha && !is_collapsed && !mesh.vertices().is_empty() && transform.is_finite()
    }

    /// Returns the texture that supplies alpha, or `None` if it cannot make any texel transparent.
    fn get_alpha_texture(&self) -> Option<&Texture> {
        let material = &self.material;
        let texture = material.opacity_texture.as_ref().or(material.texture.as_ref())?;
        (!material.alpha_mode.ignores_alpha() && !texture.image.is_opaque()).then_some(texture)
    }

    /// The positions of `mesh` without the triangles that are fully transparent in the texture.
    fn remove_transparent_triangles(&self, mesh: Arc<Mesh>) -> Arc<Mesh> {
        let is_tested = mesh.triangles().len() <= MAX_TESTED_TRIANGLES;
        let Some(texture) = self.get_alpha_texture().filter(|_| is_tested) else { return mesh };
        let second_uvs = if texture.uses_second_uvs { &mesh.data().second_uvs[..] } else { &[] };
        let is_transparent = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|index| {
                let uv =
                    second_uvs.get(index as usize).unwrap_or(&mesh.vertices()[index as usize].uv);
                texture.transform.transform_point2(*uv)
            });
            let (min, max) = (a.min(b).min(c), a.max(b).max(c));
            let tile = if texture.wrap == [Wrap::Repeat; 2] { min.floor() } else { Vec2::ZERO };
            ((min - tile).cmpge(Vec2::ZERO) & (max - tile).cmple(Vec2::ONE)).all()
                && texture.image.is_transparent_within(min - tile, max - tile)
        };
        if !mesh.triangles().iter().any(is_transparent) {
            return mesh;
        }
        let visible = mesh.triangles().iter().copied().filter(|triangle| !is_transparent(triangle));
        let primitives = Primitives::Triangles(visible.collect());
        Arc::new(Mesh::new(mesh.vertices().to_vec(), Vec::new(), primitives))
    }
}

impl Object {
    /// Like [`pose`](Self::pose), but only the geometry used for framing: excludes invisible and
    /// negligibly small submeshes, triangles that are transparent in the texture, and point cloud
    /// outliers.
    pub fn pose_visible(&self, time: f64) -> impl Iterator<Item = (Arc<Mesh>, DAffine3)> + use<> {
        let posed = self.parts.iter().zip(self.pose(time));
        let visible = posed.filter(|(part, (mesh, transform))| part.is_visible(mesh, *transform));
        let sized: Vec<_> = visible
            .map(|(part, (mesh, transform))| {
                let mesh = part.remove_transparent_triangles(mesh).remove_outliers();
                (mesh.bounds().transformed(transform).size().max_element(), mesh, transform)
            })
            .collect();
        let min_size = sized.iter().map(|(size, ..)| *size).fold(0.0, f64::max) * NEGLIGIBLE_SIZE;
        sized
            .into_iter()
            .filter(move |(size, mesh, _)| {
                *size >= min_size || !matches!(mesh.primitives(), Primitives::Triangles(_))
            })
            .map(|(_, mesh, transform)| (mesh, transform))
    }
}
