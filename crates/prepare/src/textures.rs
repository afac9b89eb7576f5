//! Material texture bindings.

use std::sync::{Arc, LazyLock};

use glam::{Affine2, Vec2};
use inei_scene::{
    AlphaMode, ColorSpace, Image, LightKind, Material, Mesh, Scene, ShadingModel, SphereMode,
    Texture, Wrap,
};

use crate::{MipChain, TextureEncoding, mips::MipCache, pose::MeshInstance};

/// A texture with its sampler state and UV transform. The origin is at the top left.
#[derive(Clone, Debug)]
pub struct TextureBinding {
    /// The texture's mip chain.
    pub mips: Arc<MipChain>,
    /// Maps mesh UVs to texture coordinates.
    pub transform: Affine2,
    /// The wrap modes for U and V.
    pub wrap: [Wrap; 2],
    /// Whether magnification uses nearest filtering.
    pub nearest_mag_filter: bool,
    /// Whether the texture uses UV set 1 instead of set 0.
    pub uses_second_uvs: bool,
}

impl TextureBinding {
    const FLIP_Y: Affine2 = Affine2::from_cols(Vec2::X, Vec2::NEG_Y, Vec2::Y);

    pub(crate) fn new(texture: &Texture, mips: Arc<MipChain>) -> Self {
        let &Texture { transform, wrap, nearest_mag_filter, uses_second_uvs: second_uvs, .. } =
            texture;
        Self {
            mips,
            transform: Self::FLIP_Y * transform,
            wrap,
            nearest_mag_filter,
            uses_second_uvs: second_uvs,
        }
    }

    /// A clamped binding without a UV transform, for coordinates computed during shading.
    pub(crate) fn new_clamped(mips: Arc<MipChain>) -> Self {
        let transform = Affine2::IDENTITY;
        Self {
            mips,
            transform,
            wrap: [Wrap::Clamp; 2],
            nearest_mag_filter: false,
            uses_second_uvs: false,
        }
    }
}

impl PartialEq for TextureBinding {
    fn eq(&self, other: &Self) -> bool {
        let sampler_state =
            |s: &Self| (s.transform, s.wrap, s.nearest_mag_filter, s.uses_second_uvs);
        Arc::ptr_eq(&self.mips, &other.mips) && sampler_state(self) == sampler_state(other)
    }
}

/// A material's textures.
#[derive(Clone, Debug, Default)]
pub struct MaterialTextures {
    /// Multiplies the diffuse color.
    pub color: Option<TextureBinding>,
    /// A texture whose alpha replaces that of `color`.
    pub opacity: Option<TextureBinding>,
    /// Multiplies the emissive color.
    pub emissive: Option<TextureBinding>,
    /// Multiplies the specular color.
    pub specular: Option<TextureBinding>,
    /// The tangent-space normal map.
    pub normal: Option<TextureBinding>,
    /// Multiplies roughness and metalness.
    pub metallic_roughness: Option<TextureBinding>,
    /// The baked ambient occlusion texture.
    pub occlusion: Option<TextureBinding>,
    /// The red channel multiplies transmission. Mutually exclusive with `opacity`.
    pub transmission: Option<TextureBinding>,
    /// A toon ramp.
    pub ramp: Option<TextureBinding>,
    /// A toon material's sphere map.
    pub sphere: Option<(TextureBinding, SphereMode)>,
}

impl MaterialTextures {
    /// The maximum number of textures per material.
    pub const SLOT_COUNT: usize = 7;

    /// Returns the material's images with their encodings.
    pub(crate) fn collect_images(
        material: &Material,
        color_space: ColorSpace,
    ) -> impl Iterator<Item = (&Arc<Image>, TextureEncoding)> {
        let textures = Self::collect_uv_textures(material, color_space).into_iter().flatten();
        let toon = match &material.style {
            ShadingModel::Toon(toon) => {
                [toon.ramp.as_ref(), toon.sphere.as_ref().map(|(image, _)| image)]
            }
            _ => [None; 2],
        };
        (textures.map(|(texture, encoding)| (&texture.image, encoding))).chain(
            toon.into_iter()
                .flatten()
                .map(move |image| (image, TextureEncoding::for_color(color_space))),
        )
    }

    /// Whether a texture of `material` is sampled with the second UV set of `mesh`.
    pub(crate) fn reads_second_uvs(material: &Material, mesh: &Mesh) -> bool {
        let mut textures =
            Self::collect_uv_textures(material, ColorSpace::Linear).into_iter().flatten();
        !mesh.data().second_uvs.is_empty() && textures.any(|(texture, _)| texture.uses_second_uvs)
    }

    /// Returns the textures that are sampled with mesh UVs, in field order.
    fn collect_uv_textures(
        material: &Material,
        color_space: ColorSpace,
    ) -> [Option<(&Texture, TextureEncoding)>; 8] {
        let (color, data_encoding) =
            (TextureEncoding::for_color(color_space), TextureEncoding::DATA);
        let alpha_cutoff = match material.alpha_mode {
            AlphaMode::Mask(cutoff) => {
                Some((cutoff / material.opacity.min(1.0) * 255.0).ceil() as u8)
            }
            AlphaMode::Blend | AlphaMode::Opaque => None,
        };
        let with_alpha = |texture: &Texture, uses_alpha: bool| {
            let alpha =
                uses_alpha && !material.alpha_mode.ignores_alpha() && !texture.image.is_opaque();
            TextureEncoding { alpha, alpha_cutoff: alpha_cutoff.filter(|_| alpha), ..color }
        };
        let pbr = if let ShadingModel::Pbr(pbr) = &material.style { Some(pbr) } else { None };
        let uses_base_color_alpha = material.opacity_texture.is_none();
        // The texture is premultiplied by alpha, so its colors include the specular strength.
        let specular = |texture: &Texture| TextureEncoding {
            alpha: pbr.is_some_and(|pbr| pbr.uses_specular_alpha) && !texture.image.is_opaque(),
            ..color
        };
        let transmission = pbr.and_then(|pbr| pbr.transmission_texture.as_ref());
        [
            material.texture.as_ref().map(|t| (t, with_alpha(t, uses_base_color_alpha))),
            material.opacity_texture.as_ref().map(|t| (t, with_alpha(t, true))),
            material.emissive_texture.as_ref().map(|t| (t, color)),
            material.specular_texture.as_ref().map(|t| (t, specular(t))),
            material.normal_texture.as_ref().map(|t| (t, data_encoding)),
            pbr.and_then(|pbr| pbr.texture.as_ref()).map(|t| (t, data_encoding)),
            pbr.and_then(|pbr| pbr.occlusion_texture.as_ref()).map(|t| (t, data_encoding)),
            transmission.filter(|_| uses_base_color_alpha).map(|t| (t, data_encoding)),
        ]
    }

    pub(crate) fn new(
        material: &Material,
        mesh: &Mesh,
        color_space: ColorSpace,
        mips: &MipCache,
    ) -> Arc<Self> {
        static EMPTY: LazyLock<Arc<MaterialTextures>> = LazyLock::new(Arc::default);
        if Self::collect_images(material, color_space).next().is_none() {
            return Arc::clone(&EMPTY);
        }
        let has_second_uvs = !mesh.data().second_uvs.is_empty();
        let [
            color,
            opacity,
            emissive,
            specular,
            normal,
            metallic_roughness,
            occlusion,
            transmission,
        ] = Self::collect_uv_textures(material, color_space).map(|source| {
            source.map(|(texture, encoding)| TextureBinding {
                uses_second_uvs: texture.uses_second_uvs && has_second_uvs,
                ..TextureBinding::new(texture, mips.get(&texture.image, encoding))
            })
        });
        let mut textures = Self {
            color,
            opacity,
            emissive,
            specular,
            normal,
            metallic_roughness,
            occlusion,
            transmission,
            ..Self::default()
        };
        if let ShadingModel::Toon(toon) = &material.style {
            let bind_clamped = |image| {
                TextureBinding::new_clamped(
                    mips.get(image, TextureEncoding::for_color(color_space)),
                )
            };
            textures.ramp = toon.ramp.as_ref().map(bind_clamped);
            textures.sphere = toon.sphere.as_ref().map(|(image, mode)| match mode {
                SphereMode::Multiply | SphereMode::Add => (bind_clamped(image), *mode),
                SphereMode::SecondTexture => {
                    let texture =
                        Texture { uses_second_uvs: has_second_uvs, ..Arc::clone(image).into() };
                    (TextureBinding::new(&texture, bind_clamped(image).mips), *mode)
                }
            });
        }
        Arc::new(textures)
    }

    /// Returns the bindings in field order. Toon maps use the slots of PBR maps, and the
    /// transmission map uses the slot of the opacity map.
    pub fn to_slots(&self) -> [Option<&TextureBinding>; Self::SLOT_COUNT] {
        [
            self.color.as_ref(),
            self.opacity.as_ref().or(self.transmission.as_ref()),
            self.emissive.as_ref(),
            self.specular.as_ref(),
            self.normal.as_ref(),
            self.metallic_roughness.as_ref().or(self.ramp.as_ref()),
            self.occlusion.as_ref().or(self.sphere.as_ref().map(|(binding, _)| binding)),
        ]
    }

    /// Returns whether any texture uses UV set 0, and whether any uses set 1.
    pub fn get_used_uv_sets(&self) -> [bool; 2] {
        let slots = self.to_slots();
        [false, true].map(|is_second_set| {
            slots.iter().flatten().any(|binding| binding.uses_second_uvs == is_second_set)
        })
    }

    /// Returns the texture that supplies alpha, or `None` if texture alpha is 1 everywhere.
    #[inline]
    pub fn get_alpha_texture(&self) -> Option<&TextureBinding> {
        self.opacity.as_ref().or(self.color.as_ref()).filter(|binding| binding.mips.has_alpha())
    }
}

/// The images of all materials in `instances` and of all light cookies, with their encodings.
pub fn collect_scene_images<'a>(
    scene: &'a Scene,
    instances: &'a [MeshInstance],
) -> impl Iterator<Item = (&'a Arc<Image>, TextureEncoding)> {
    let textures = instances.iter().flat_map(|instance| {
        MaterialTextures::collect_images(&instance.submesh.material, scene.color_space)
    });
    let cookies = scene.lights.iter().filter_map(|light| match &light.kind {
        LightKind::Spot { image: Some(image), .. } => {
            Some((image, TextureEncoding::for_color(scene.color_space)))
        }
        _ => None,
    });
    textures.chain(cookies)
}
