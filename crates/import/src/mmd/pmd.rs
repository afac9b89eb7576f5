//! PMD, MMD's original model format.

use glam::Vec4;
use inei_scene::{MorphOffset, Outline, SphereMode, Vertex};

use super::{
    model::{MmdBone, MmdMaterial, MmdModel, MmdMorph, MmdVertex, ToonRamp},
    ramps,
    reader::{ByteReader, finite_or_zero},
};
use crate::{error::Result, geometry::indexed, source::get_lowercase_extension, text::Encoding};

/// In MMD, a material with this opacity neither casts nor receives shadows.
const NO_SHADOW_OPACITY: f32 = 0.98;

pub(super) fn read(reader: &mut ByteReader) -> Result<MmdModel> {
    if !reader.read_bytes(3)?.eq_ignore_ascii_case(b"Pmd") {
        return Err(reader.create_corruption_error("it does not start with \"Pmd\"".to_owned()));
    }
    // Skip the version, name and comment.
    reader.read_bytes(4 + 20 + 256)?;
    let mut model = MmdModel {
        texture_names: Vec::new(),
        vertices: reader.read_list("vertices", [4, 38], read_vertex)?,
        indices: reader.read_list("indices", [4, 2], |reader| reader.read_uint(2))?,
        materials: reader.read_list("materials", [4, 70], read_material)?,
        bones: reader.read_list("bones", [2, 39], read_bone)?,
        morphs: Vec::new(),
    };
    reader.read_list("IK chains", [2, 11], |reader| {
        let link_count = reader.read_bytes(11)?[4];
        reader.read_bytes(2 * usize::from(link_count)).map(drop)
    })?;
    model.morphs = read_morphs(reader)?;
    let names = read_ramp_names(reader, &model)?;
    for material in &mut model.materials {
        if let Some(ToonRamp::BuiltIn(ramp_index)) = material.ramp {
            material.ramp =
                names.get(ramp_index).filter(|name| !name.is_empty()).cloned().map(ToonRamp::File);
        }
    }
    // Physics data is unused, but parsing it detects truncation. Old files have none.
    for (section, size) in [("rigid bodies", 83), ("joints", 124)] {
        if reader.remaining_len() > 0 {
            reader.skip_list(section, [4, size])?;
        }
    }
    Ok(model)
}

/// Reads null-terminated Shift-JIS text from a field of `size` bytes, ignoring the padding.
fn read_text(reader: &mut ByteReader, size: usize) -> Result<String> {
    let field = reader.read_bytes(size)?.split(|&byte| byte == 0).next().unwrap_or_default();
    // A full field may end in the middle of a multibyte character.
    Ok(Encoding::SHIFT_JIS.decode(field).trim_end_matches('\u{fffd}').trim().to_owned())
}

fn read_vertex(reader: &mut ByteReader) -> Result<MmdVertex> {
    let (position, normal) = (reader.read_vector()?, reader.read_vector()?);
    let vertex = Vertex { position, normal, uv: indexed::flip_v(reader.read_f32_array()?.into()) };
    let bones = [reader.read_uint(2)? as u16, reader.read_uint(2)? as u16];
    let percent = f32::from(reader.read_u8()?.min(100));
    let influence = indexed::select_influences(bones.into_iter().zip([percent, 100.0 - percent]));
    let outline_scale = if reader.read_u8()? == 0 { 1.0 } else { 0.0 };
    Ok(MmdVertex { vertex, additional_uv: Vec4::ZERO, influence, outline_scale })
}

fn read_material(reader: &mut ByteReader) -> Result<MmdMaterial> {
    let (diffuse, shininess) = (reader.read_rgba()?, finite_or_zero(reader.read_f32()?));
    let has_shadows = (diffuse.w - NO_SHADOW_OPACITY).abs() > 1e-4;
    let mut material = MmdMaterial {
        diffuse,
        shininess,
        specular: reader.read_rgb()?,
        ambient: reader.read_rgb()?,
        ramp: Some(ToonRamp::BuiltIn(reader.read_u8()?.into())),
        // PMD does not specify the outline width. This value is typical of PMX models.
        outline: (reader.read_u8()? != 0).then_some(Outline { color: Vec4::W, width: 0.5 }),
        index_count: reader.read_uint(4)? as usize,
        two_sided: diffuse.w < 1.0,
        casts_shadow: has_shadows,
        receives_shadow: has_shadows,
        ..MmdMaterial::default()
    };
    let names = read_text(reader, 20)?;
    for (name_index, name) in names.split('*').enumerate().filter(|(_, name)| !name.is_empty()) {
        match (get_lowercase_extension(name.as_ref()).as_str(), name_index) {
            ("spa", _) => material.sphere = Some((name.to_owned(), SphereMode::Add)),
            ("sph", _) | (_, 1..) => {
                material.sphere = Some((name.to_owned(), SphereMode::Multiply))
            }
            _ => material.texture = Some(name.to_owned()),
        }
    }
    Ok(material)
}

fn read_bone(reader: &mut ByteReader) -> Result<MmdBone> {
    let (name, parent) = (read_text(reader, 20)?, reader.read_index(2)?);
    // Skip the tail bone, bone type and IK bone.
    reader.read_bytes(5)?;
    Ok(MmdBone { name, parent, position: reader.read_vector()?.map(finite_or_zero) })
}

/// Reads the morphs. The first is the base morph: the vertex list that the others index into.
fn read_morphs(reader: &mut ByteReader) -> Result<Vec<MmdMorph>> {
    let mut morphs = reader.read_list("morphs", [2, 25], |reader| {
        let name = read_text(reader, 20)?;
        let (count, _panel) = (reader.read_uint(4)?, reader.read_u8()?);
        let read_offset = |_| {
            let (vertex, position) = (reader.read_uint(4)?, reader.read_vector()?);
            Ok(MorphOffset { vertex, position, ..MorphOffset::default() })
        };
        let offsets = (0..count).map(read_offset).collect::<Result<_>>()?;
        Ok(MmdMorph { name, offsets, members: Vec::new() })
    })?;
    if !morphs.is_empty() {
        let base = morphs.remove(0).offsets;
        for offset in morphs.iter_mut().flat_map(|morph| &mut morph.offsets) {
            offset.vertex = base.get(offset.vertex as usize).map_or(u32::MAX, |base| base.vertex);
        }
    }
    Ok(morphs)
}

/// Reads the ten toon ramp names. They are a later extension of the format, so the file may end
/// before them.
fn read_ramp_names(reader: &mut ByteReader, model: &MmdModel) -> Result<Vec<String>> {
    reader.skip_list("listed morphs", [1, 2])?;
    let panel_count = reader.skip_list("panels", [1, 50])?;
    reader.skip_list("listed bones", [4, 3])?;
    if reader.remaining_len() > 0 && reader.read_u8()? != 0 {
        // Skip the English names.
        reader.read_bytes(
            20 + 256 + 20 * (model.bones.len() + model.morphs.len()) + 50 * panel_count,
        )?;
    }
    if reader.remaining_len() == 0 {
        return Ok((0..ramps::COUNT).map(ramps::format_file_name).collect());
    }
    (0..ramps::COUNT).map(|_| read_text(reader, 100)).collect()
}
