//! A draw: one mesh with one material and one transform.

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec3};
use inei_scene::{
    AlphaMode, ColorSpace, Material, Mesh, Pbr, Shading, ShadingModel, SpecularModel,
};
use inei_shading::{MaterialUniforms, OPAQUE_THRESHOLD, ShadingModelKind};

use crate::{MaterialTextures, RenderSpace, TextureBinding, mips::MipCache, pose::MeshInstance};

/// Transmission is rendered as alpha blending. This is the coverage that full transmission removes;
/// the remaining coverage shows the surface's reflections.
const MAX_TRANSMISSION: f32 = 0.75;

/// The origin of a draw's geometry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DrawKind {
    /// A submesh of a scene object.
    Submesh {
        /// The index into the scene's objects.
        object_index: u32,
        /// The offset added to the mesh's face indices. `None` for lines and points.
        first_face: Option<u32>,
    },
    /// The outline hull of a submesh.
    Outline,
    /// The studio's shadow catcher, which is composited behind everything else.
    Ground,
}

/// A triangle mesh to rasterize, with its material and render state.
#[derive(Clone, Debug)]
pub struct Draw {
    /// The origin of the geometry.
    pub kind: DrawKind,
    /// The geometry.
    pub mesh: Arc<Mesh>,
    /// The transform from mesh space to render space.
    pub transform: DAffine3,
    /// The transform from mesh space to scene space, which is independent of the camera.
    pub(crate) scene_from_local: DAffine3,
    /// The material's uniforms.
    pub uniforms: MaterialUniforms<f32>,
    /// The material's textures.
    pub textures: Arc<MaterialTextures>,
    /// The shading model.
    pub shading_model: ShadingModelKind,
    /// Blinn or Phong. `None` for diffuse-only and PBR surfaces.
    pub specular_model: Option<SpecularModel>,
    /// Flat, Gouraud or Phong.
    pub shading: Shading,
    /// Whether vertex color alpha is used and is below 1 at any vertex.
    pub has_vertex_alpha: bool,
    /// Whether back faces are drawn.
    pub double_sided: bool,
    /// Whether the draw is rendered into shadow maps.
    pub casts_shadow: bool,
    /// Whether shading samples the shadow maps.
    pub receives_shadow: bool,
    /// Whether only the frame's first light applies.
    pub first_light_only: bool,
    /// Whether image-based lighting applies.
    pub uses_environment: bool,
    /// Whether the color is tone-mapped instead of clamped.
    pub tone_mapped: bool,
    /// A copy of this draw without transmission, if it is transmissive.
    non_transmissive: Option<Arc<Self>>,
}

/// The shading of `mesh` and `material` in an object that has the `requested` shading.
pub fn resolve_shading(requested: Shading, material: &Material, mesh: &Mesh) -> Shading {
    let supports_gouraud = || {
        matches!(material.style, ShadingModel::Classic)
            && !MaterialTextures::reads_second_uvs(material, mesh)
    };
    match requested {
        _ if mesh.data().faceted => Shading::Flat,
        // The other shading models need more attributes than a lit vertex has.
        Shading::Gouraud if !supports_gouraud() => Shading::Phong,
        _ => requested,
    }
}

impl Draw {
    pub(crate) fn new(
        kind: DrawKind,
        (mesh, scene_from_local): (Arc<Mesh>, DAffine3),
        render_space: &RenderSpace,
        material: &Material,
        textures: Arc<MaterialTextures>,
    ) -> Self {
        let default_pbr = Pbr::default();
        let (shading_model, pbr) = match &material.style {
            ShadingModel::Classic => (ShadingModelKind::BlinnPhong, &default_pbr),
            ShadingModel::Unlit => (ShadingModelKind::Unlit, &default_pbr),
            ShadingModel::Pbr(pbr) => (ShadingModelKind::Pbr, pbr),
            ShadingModel::Toon(_) => (ShadingModelKind::Toon, &default_pbr),
        };
        let has_vertex_alpha = !material.alpha_mode.ignores_alpha() && !mesh.is_opaque();
        let opacity = material.opacity.min(1.0);
        let (opacity, cutoff) = match material.alpha_mode {
            AlphaMode::Blend => (opacity, 0.0),
            AlphaMode::Mask(cutoff) if cutoff > opacity => (0.0, 0.0),
            AlphaMode::Mask(cutoff)
                if has_vertex_alpha || textures.get_alpha_texture().is_some() =>
            {
                (opacity, cutoff.max(f32::MIN_POSITIVE))
            }
            AlphaMode::Mask(_) | AlphaMode::Opaque => (1.0, 0.0),
        };
        let has_specular =
            matches!(shading_model, ShadingModelKind::BlinnPhong | ShadingModelKind::Toon)
                && material.specular != Vec3::ZERO;
        Self {
            kind,
            transform: render_space.from_scene * scene_from_local,
            scene_from_local,
            uniforms: MaterialUniforms {
                diffuse: material.diffuse.into(),
                specular: material.specular.into(),
                emissive: material.emissive.into(),
                shininess: material.shininess.max(0.0),
                opacity,
                normal_scale: material.normal_scale,
                alpha_cutoff: cutoff,
                metallic: pbr.metallic.clamp(0.0, 1.0),
                roughness: pbr.roughness.clamp(0.0, 1.0),
                roughness_map_strength: pbr.roughness_texture_strength.clamp(0.0, 1.0),
                grazing_reflectance: pbr.grazing_reflectance.clamp(0.0, 1.0),
                transmission: 0.0,
                occlusion_strength: pbr.occlusion_strength.clamp(0.0, 1.0),
                toon_shadow_color: textures
                    .ramp
                    .as_ref()
                    .map_or(Vec3::ONE, |ramp| ramp.mips.get_bottom_left_color())
                    .into(),
                light_gain: Vec3::ONE.into(),
                ggx_alpha_bias: 0.0,
                studio_ambient_weight: 1.0,
            },
            mesh,
            textures,
            shading_model,
            specular_model: has_specular.then_some(material.highlight),
            shading: Shading::default(),
            has_vertex_alpha,
            double_sided: material.two_sided,
            casts_shadow: false,
            receives_shadow: material.receives_shadow,
            first_light_only: false,
            uses_environment: false,
            tone_mapped: false,
            non_transmissive: None,
        }
    }

    /// Creates the draw for a mesh instance, or returns `None` if it is invisible.
    pub(crate) fn from_instance(
        instance: &MeshInstance,
        render_space: &RenderSpace,
        color_space: ColorSpace,
        mips: &MipCache,
    ) -> Option<Self> {
        let MeshInstance { object_index, object, submesh, mesh, scene_from_local } = instance;
        let first_face = (!mesh.triangles().is_empty()).then_some(submesh.first_face);
        let kind = DrawKind::Submesh { object_index: *object_index, first_face };
        let textures = MaterialTextures::new(&submesh.material, mesh, color_space, mips);
        let mut draw = Self::new(
            kind,
            (Arc::clone(mesh), *scene_from_local),
            render_space,
            &submesh.material,
            textures,
        );
        draw.shading = resolve_shading(object.shading, &submesh.material, mesh);
        if let ShadingModel::Pbr(pbr) = &submesh.material.style
            && pbr.transmission > 0.0
            && first_face.is_some()
        {
            draw.apply_transmission(pbr.transmission);
        }
        draw.casts_shadow = instance.casts_shadow() && draw.may_be_opaque();
        (draw.uniforms.opacity > 0.0).then_some(draw)
    }

    fn apply_transmission(&mut self, transmission: f32) {
        self.non_transmissive = Some(Arc::new(self.clone()));
        let transmission = MAX_TRANSMISSION * transmission.min(1.0);
        // A constant factor that no alpha test precedes needs no evaluation per pixel.
        if self.uniforms.alpha_cutoff == 0.0 && self.textures.transmission.is_none() {
            self.uniforms.opacity *= 1.0 - transmission;
        } else {
            self.uniforms.transmission = transmission;
        }
    }

    /// Returns the draw used for depth, normals, masks and IDs, whose alpha is not reduced by
    /// transmission.
    pub fn without_transmission(&self) -> &Self {
        self.non_transmissive.as_deref().unwrap_or(self)
    }

    /// The map that multiplies `uniforms.transmission`, unless that is 0.
    #[inline]
    pub fn get_transmission_map(&self) -> Option<&TextureBinding> {
        self.textures.transmission.as_ref().filter(|_| self.uniforms.transmission > 0.0)
    }

    /// Whether alpha varies over the surface, through vertex colors or a texture.
    #[inline]
    pub fn has_varying_alpha(&self) -> bool {
        self.has_vertex_alpha
            || self.textures.get_alpha_texture().is_some()
            || self.uniforms.transmission > 0.0
    }

    /// Whether the draw uses alpha to coverage: alpha is the fraction of samples covered, and each
    /// covered sample is opaque.
    #[inline]
    pub fn is_alpha_tested(&self) -> bool {
        self.uniforms.alpha_cutoff > 0.0 && self.uniforms.transmission == 0.0
    }

    /// Whether alpha may be below 1 anywhere.
    pub fn has_transparency(&self) -> bool {
        self.uniforms.opacity < 1.0 || self.has_varying_alpha()
    }

    /// Whether any fragment may count as opaque for shadows and depth.
    pub fn may_be_opaque(&self) -> bool {
        let max_alpha = if self.uniforms.alpha_cutoff > 0.0 { 1.0 } else { self.uniforms.opacity };
        let min_transmission =
            if self.textures.transmission.is_some() { 0.0 } else { self.uniforms.transmission };
        max_alpha * (1.0 - min_transmission) >= OPAQUE_THRESHOLD
    }

    /// Whether lights affect the color.
    pub fn is_lit(&self) -> bool {
        match self.shading_model {
            ShadingModelKind::BlinnPhong => {
                self.specular_model.is_some() || Vec3::from(self.uniforms.diffuse) != Vec3::ZERO
            }
            ShadingModelKind::Unlit => false,
            ShadingModelKind::Pbr | ShadingModelKind::Toon => true,
        }
    }

    /// Whether normal mapping uses the mesh's vertex tangents.
    pub fn has_tangents(&self) -> bool {
        let is_smooth = self.shading == Shading::Phong;
        self.textures.normal.is_some() && is_smooth && !self.mesh.tangents().is_empty()
    }

    /// Whether the surface may be lit where its vertex normals face away from the light.
    pub(crate) fn has_wrapped_lighting(&self) -> bool {
        self.textures.normal.is_some() || self.shading_model == ShadingModelKind::Toon
    }

    /// Whether this draw and `other` produce the same shadows and the same shadow map fit.
    pub(crate) fn casts_same_shadow(&self, other: &Self) -> bool {
        let shadow_key = |draw: &Self| {
            let MaterialUniforms { opacity, alpha_cutoff: cutoff, transmission, .. } =
                draw.uniforms;
            let alpha = (draw.has_vertex_alpha, opacity, cutoff, transmission);
            (draw.scene_from_local, draw.casts_shadow, draw.double_sided, alpha)
        };
        Arc::ptr_eq(&self.mesh, &other.mesh)
            && shadow_key(self) == shadow_key(other)
            && self.has_wrapped_lighting() == other.has_wrapped_lighting()
            && self.textures.get_alpha_texture() == other.textures.get_alpha_texture()
            && self.get_transmission_map() == other.get_transmission_map()
    }

    /// Whether the transform reverses the winding order.
    pub fn is_mirrored(&self) -> bool {
        self.transform.matrix3.determinant() < 0.0
    }

    /// The matrix that transforms normals to world space at approximately unit length. It uses
    /// cofactors, so it is also valid for singular transforms.
    pub fn normal_matrix(&self) -> glam::Mat3 {
        let [x, y, z] = [0, 1, 2].map(|axis| self.transform.matrix3.col(axis));
        let cofactors = glam::DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
        let max_element =
            cofactors.to_cols_array().into_iter().map(f64::abs).fold(1e-300, f64::max);
        (cofactors / if self.is_mirrored() { -max_element } else { max_element }).as_mat3()
    }

    /// The corners of the mesh's bounding box, in world space.
    pub fn bounding_box_corners(&self) -> [DVec3; 8] {
        self.mesh.bounds().transform_corners(self.transform)
    }
}
