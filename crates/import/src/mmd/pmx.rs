//! PMX 2.0 and 2.1.

use glam::{Vec2, Vec4};
use inei_scene::{Influence, MorphOffset, Outline, SphereMode, Vertex};

use super::{
    model::{DrawMode, MmdBone, MmdMaterial, MmdModel, MmdMorph, MmdVertex, ToonRamp},
    reader::{ByteReader, finite_or_zero},
};
use crate::{
    Error,
    diagnostics::{DiagnosticKind, Diagnostics},
    error::Result,
    geometry::indexed,
    limits::MemoryBudget,
    text::Encoding,
};

/// The PMX globals: the text encoding, and the size in bytes of each index type.
struct Header {
    encoding: Encoding,
    additional_uv_count: usize,
    /// Whether the material flags added in PMX 2.1 are valid. In older files, those bits are
    /// undefined.
    has_draw_modes: bool,
    vertex_index_size: usize,
    texture_index_size: usize,
    material_index_size: usize,
    bone_index_size: usize,
    morph_index_size: usize,
    rigid_body_index_size: usize,
}

pub(super) fn read(
    reader: &mut ByteReader,
    budget: &MemoryBudget,
    diagnostics: &mut Diagnostics,
) -> Result<MmdModel> {
    let header = Header::read(reader)?;
    // Skip the name and comment, in Japanese and English.
    for _ in 0..4 {
        header.read_text(reader)?;
    }
    let vertices = reader.read_list("vertices", [4, 38], |reader| header.read_vertex(reader))?;
    let indices = reader.read_list("indices", [4, header.vertex_index_size], |reader| {
        reader.read_uint(header.vertex_index_size)
    })?;
    let textures = reader.read_list("textures", [4, 4], |reader| header.read_text(reader))?;
    let mut get_texture_name = |index: Option<u32>| {
        let Some(index) = index else { return Ok(None) };
        let Some(name) = textures.get(index as usize) else {
            diagnostics
                .add_occurrence(DiagnosticKind::MISSING_TEXTURE, format!("texture index {index}"));
            return Ok(None);
        };
        budget.reserve(1, name.len())?;
        Ok(Some(name.trim().to_owned()).filter(|name| !name.is_empty()))
    };
    let model = MmdModel {
        vertices,
        indices,
        materials: reader.read_list("materials", [4, 86], |reader| {
            header.read_material(reader, &mut get_texture_name)
        })?,
        bones: reader.read_list("bones", [4, 28], |reader| header.read_bone(reader))?,
        morphs: reader.read_list("morphs", [4, 14], |reader| header.read_morph(reader))?,
        texture_names: textures,
    };
    header.skip_remaining_sections(reader)?;
    Ok(model)
}

impl Header {
    fn read(reader: &mut ByteReader) -> Result<Self> {
        if !reader.read_bytes(4)?.eq_ignore_ascii_case(b"PMX ") {
            return Err(
                reader.create_corruption_error("it does not start with \"PMX \"".to_owned())
            );
        }
        let version = reader.read_f32()?;
        if !(2.0..2.2).contains(&version) {
            let cause = format!("this is PMX {version}, and inei reads 2.0 and 2.1");
            return Err(Error::new(reader.path, cause, "Save it again from PMX Editor."));
        }
        let count = reader.read_u8()?;
        let settings = reader.read_bytes(count.into())?;
        let is_valid = |[encoding, additional_uv, sizes @ ..]: &&[u8; 8]| {
            *encoding <= 1
                && *additional_uv <= 4
                && sizes.iter().all(|size| [1, 2, 4].contains(size))
        };
        let settings = settings.first_chunk().filter(is_valid).ok_or_else(|| {
            reader.create_corruption_error(
                "its text encoding or an index size is not valid in PMX".to_owned(),
            )
        })?;
        let [
            encoding,
            additional_uv_count,
            vertex_index_size,
            texture_index_size,
            material_index_size,
            bone_index_size,
            morph_index_size,
            rigid_body_index_size,
        ] = settings.map(usize::from);
        Ok(Self {
            encoding: if encoding == 0 { Encoding::UTF_16LE } else { Encoding::UTF_8 },
            additional_uv_count,
            has_draw_modes: version > 2.05,
            vertex_index_size,
            texture_index_size,
            material_index_size,
            bone_index_size,
            morph_index_size,
            rigid_body_index_size,
        })
    }

    fn read_text(&self, reader: &mut ByteReader) -> Result<String> {
        let length = reader.read_uint(4)? as usize;
        Ok(self.encoding.decode(reader.read_bytes(length)?).trim_end_matches('\0').to_owned())
    }

    /// Reads both names, and returns the Japanese one unless it is empty.
    fn read_name(&self, reader: &mut ByteReader) -> Result<String> {
        let (japanese, english) = (self.read_text(reader)?, self.read_text(reader)?);
        Ok(if japanese.is_empty() { english } else { japanese })
    }

    fn read_vertex(&self, reader: &mut ByteReader) -> Result<MmdVertex> {
        let (position, normal) = (reader.read_vector()?, reader.read_vector()?);
        let vertex =
            Vertex { position, normal, uv: indexed::flip_v(reader.read_f32_array()?.into()) };
        let additional_uv =
            if self.additional_uv_count > 0 { reader.read_rgba()? } else { Vec4::ZERO };
        reader.read_bytes(16 * self.additional_uv_count.saturating_sub(1))?;
        let influence = self.read_influence(reader)?;
        Ok(MmdVertex {
            vertex,
            additional_uv,
            influence,
            outline_scale: finite_or_zero(reader.read_f32()?).max(0.0),
        })
    }

    /// Reads skinning weights. SDEF and QDEF are treated as linear blend skinning, which matches
    /// them in the rest pose.
    fn read_influence(&self, reader: &mut ByteReader) -> Result<Influence> {
        let kind = reader.read_u8()?;
        let count = [1, 2, 4, 2, 4].get(usize::from(kind));
        let count = *count
            .ok_or_else(|| reader.create_corruption_error(format!("unknown weight type {kind}")))?;
        let mut bones = [None; 4];
        for bone in &mut bones[..count] {
            *bone =
                reader.read_index(self.bone_index_size)?.and_then(|bone| u16::try_from(bone).ok());
        }
        let weights = match count {
            1 => [1.0, 0.0, 0.0, 0.0],
            2 => reader.read_f32().map(|first| [first, 1.0 - first, 0.0, 0.0])?,
            _ => reader.read_f32_array()?,
        };
        reader.read_bytes(if kind == 3 { 36 } else { 0 })?;
        let joint_weights = bones.into_iter().zip(weights);
        Ok(indexed::select_influences(
            joint_weights.filter_map(|(bone, weight)| Some((bone?, weight))),
        ))
    }

    fn read_material(
        &self,
        reader: &mut ByteReader,
        get_texture_name: &mut impl FnMut(Option<u32>) -> Result<Option<String>>,
    ) -> Result<MmdMaterial> {
        self.read_name(reader)?;
        let (diffuse, specular) = (reader.read_rgba()?, reader.read_rgb()?);
        let (shininess, ambient) = (finite_or_zero(reader.read_f32()?), reader.read_rgb()?);
        let flags = reader.read_u8()? & if self.has_draw_modes { 0xff } else { 0x1f };
        let [
            two_sided,
            _,
            casts_shadow,
            receives_shadow,
            has_outline,
            has_vertex_colors,
            draws_points,
            draws_edges,
        ] = std::array::from_fn(|bit| flags >> bit & 1 == 1);
        let outline =
            Outline { color: reader.read_rgba()?, width: finite_or_zero(reader.read_f32()?) };
        let texture = get_texture_name(reader.read_index(self.texture_index_size)?)?;
        let sphere = reader.read_index(self.texture_index_size)?;
        let mode = match reader.read_u8()? {
            1 => Some(SphereMode::Multiply),
            2 => Some(SphereMode::Add),
            3 if self.additional_uv_count > 0 => Some(SphereMode::SecondTexture),
            _ => None,
        };
        let sphere = get_texture_name(mode.and(sphere))?.zip(mode);
        let ramp = match reader.read_u8()? {
            0 => get_texture_name(reader.read_index(self.texture_index_size)?)?.map(ToonRamp::File),
            _ => Some(ToonRamp::BuiltIn(reader.read_u8()?.into())),
        };
        self.read_text(reader)?;
        Ok(MmdMaterial {
            index_count: reader.read_uint(4)? as usize,
            draw_mode: match (draws_points, draws_edges) {
                (true, _) => DrawMode::Points,
                (_, true) => DrawMode::Edges,
                _ => DrawMode::Triangles,
            },
            diffuse,
            specular,
            shininess,
            ambient,
            two_sided,
            casts_shadow,
            receives_shadow,
            has_vertex_colors: has_vertex_colors && self.additional_uv_count > 0,
            outline: (has_outline && !draws_points && !draws_edges).then_some(outline),
            texture,
            sphere,
            ramp,
        })
    }

    fn read_bone(&self, reader: &mut ByteReader) -> Result<MmdBone> {
        const TAIL_IS_BONE: u32 = 0x1;
        const HAS_IK: u32 = 0x20;
        const INHERITS: u32 = 0x300;
        const FIXED_AXIS: u32 = 0x400;
        const LOCAL_AXES: u32 = 0x800;
        const EXTERNAL_PARENT: u32 = 0x2000;
        let (name, position) = (self.read_name(reader)?, reader.read_vector()?.map(finite_or_zero));
        let parent = reader.read_index(self.bone_index_size)?;
        let (_layer, flags) = (reader.read_uint(4)?, reader.read_uint(2)?);
        reader.read_bytes(if flags & TAIL_IS_BONE != 0 { self.bone_index_size } else { 12 })?;
        for (flag, size) in [
            (INHERITS, self.bone_index_size + 4),
            (FIXED_AXIS, 12),
            (LOCAL_AXES, 24),
            (EXTERNAL_PARENT, 4),
        ] {
            reader.read_bytes(if flags & flag != 0 { size } else { 0 })?;
        }
        if flags & HAS_IK != 0 {
            reader.read_bytes(self.bone_index_size + 8)?;
            reader.read_list("IK links", [4, self.bone_index_size + 1], |reader| {
                let is_limited =
                    reader.read_bytes(self.bone_index_size + 1)?[self.bone_index_size] != 0;
                reader.read_bytes(if is_limited { 24 } else { 0 }).map(drop)
            })?;
        }
        Ok(MmdBone { name, parent, position })
    }

    /// Display panels and physics data are unused, but parsing them detects truncation. Some
    /// exporters omit them.
    fn skip_remaining_sections(&self, reader: &mut ByteReader) -> Result<()> {
        let skip_entry = |reader: &mut ByteReader| {
            let size =
                if reader.read_u8()? == 0 { self.bone_index_size } else { self.morph_index_size };
            reader.read_bytes(size).map(drop)
        };
        if reader.remaining_len() > 0 {
            reader.read_list("panels", [4, 13], |reader| {
                self.read_name(reader).and_then(|_| reader.read_u8())?;
                reader.read_list("panels' entries", [4, 2], skip_entry).map(drop)
            })?;
        }
        for (section, size) in [
            ("rigid bodies", self.bone_index_size + 61),
            ("joints", 2 * self.rigid_body_index_size + 97),
        ] {
            if reader.remaining_len() > 0 {
                let skip_item = |reader: &mut ByteReader| {
                    self.read_name(reader).and_then(|_| reader.read_bytes(size).map(drop))
                };
                reader.read_list(section, [4, 8 + size], skip_item)?;
            }
        }
        Ok(())
    }

    fn read_morph(&self, reader: &mut ByteReader) -> Result<MmdMorph> {
        let mut morph = MmdMorph { name: self.read_name(reader)?, ..MmdMorph::default() };
        let (_panel, kind) = (reader.read_u8()?, reader.read_u8()?);
        let size = match kind {
            0 | 9 => self.morph_index_size + 4,
            1 => self.vertex_index_size + 12,
            2 => self.bone_index_size + 28,
            3..=7 => self.vertex_index_size + 16,
            8 => self.material_index_size + 113,
            10 => self.rigid_body_index_size + 25,
            _ => return Err(reader.create_corruption_error(format!("unknown morph type {kind}"))),
        };
        reader.read_list("morph offsets", [4, size], |reader| {
            match kind {
                0 => morph.members.push((
                    reader.read_uint(self.morph_index_size)?,
                    finite_or_zero(reader.read_f32()?),
                )),
                1 => {
                    let (vertex, position) =
                        (reader.read_uint(self.vertex_index_size)?, reader.read_vector()?);
                    morph.offsets.push(MorphOffset { vertex, position, ..MorphOffset::default() });
                }
                3 => {
                    let (vertex, [u, v, _, _]) =
                        (reader.read_uint(self.vertex_index_size)?, reader.read_f32_array()?);
                    let uv = Vec2::new(u, -v);
                    morph.offsets.push(MorphOffset { vertex, uv, ..MorphOffset::default() });
                }
                _ => _ = reader.read_bytes(size)?,
            }
            Ok(())
        })?;
        Ok(morph)
    }
}
