//! Converts one glTF primitive to a mesh.

use glam::{Vec2, Vec3, Vec4};
use inei_scene::{
    ColorSpace, Influence, Mesh, MeshData, MorphOffset, MorphTarget, Primitives, Vertex,
};

use super::{
    accessor::Accessor, attributes::Attributes, buffers::Buffers, convert_from_linear, json::Json,
    material::UvSets,
};
use crate::{
    diagnostics::{DiagnosticKind, Diagnostics},
    error::Result,
    geometry::indexed,
    limits::MemoryBudget,
};

/// The maximum number of `JOINTS_n` sets searched for a vertex's largest weights.
const MAX_JOINT_SETS: usize = 8;

#[derive(Default)]
pub(super) struct DecodedPrimitive {
    /// `None` if no valid geometry remains.
    pub mesh: Option<Mesh>,
    /// The triangle count in the file, before repairs.
    pub triangle_count: usize,
    /// Whether the primitive consists of lines or points without normals.
    pub is_line_or_point_without_normals: bool,
    pub diagnostics: Diagnostics,
}

/// The optional vertex attributes that a material reads.
#[derive(Clone, Copy)]
pub(super) struct VertexInputs {
    pub uv_sets: UvSets,
    pub uses_colors: bool,
}

/// Reads only the vertices that a primitive uses, because primitives often share much longer
/// accessors.
struct VertexReader<'a> {
    attributes: &'a Attributes<'a>,
    budget: &'a MemoryBudget<'a>,
    vertex_count: usize,
    used_vertices: Vec<u32>,
}

pub(super) fn build(
    primitive: Json,
    VertexInputs { uv_sets, uses_colors }: VertexInputs,
    color_space: ColorSpace,
    buffers: &Buffers,
) -> Result<DecodedPrimitive> {
    let (attributes, budget) = (Attributes::new(primitive, buffers)?, buffers.budget);
    let Some(positions) = attributes.get("POSITION", 3, 0)? else {
        return Ok(DecodedPrimitive::default());
    };
    let vertex_count = positions.count;
    let mut indices = match attributes.read_indices()? {
        Some(indices) => indices,
        None => budget
            .reserve(vertex_count, size_of::<u32>())
            .map(|()| (0..vertex_count as u32).collect())?,
    };
    let used_vertices = indexed::compact_indices(&mut indices);
    if let Some(last) = used_vertices.last().filter(|&&last| last as usize >= vertex_count) {
        let indices = primitive.get("indices");
        return Err(
            indices.create_error(format!("names vertex {last}, but there are only {vertex_count}"))
        );
    }
    let mut diagnostics = Diagnostics::default();
    let mode = primitive.get("mode").as_usize().filter(|_| !attributes.is_draco_compressed());
    budget.reserve(indices.len(), 2 * size_of::<u32>())?;
    let primitives = assemble_primitives(indices, mode.unwrap_or(4), &mut diagnostics)
        .ok_or_else(|| primitive.get("mode").create_error("is not from 0 to 6"))?;
    let triangle_count = if let Primitives::Triangles(list) = &primitives { list.len() } else { 0 };

    let reader = VertexReader { attributes: &attributes, budget, vertex_count, used_vertices };
    let normals = reader.get("NORMAL", 3)?;
    let first_uvs = reader.get_uv_accessor(primitive, uv_sets[0])?;
    let uvs = first_uvs.map_or_else(|| reader.get("TEXCOORD_0", 2), |uvs| Ok(Some(uvs)))?;
    let read_uv = |uvs: &Accessor, index| indexed::flip_v(uvs.get(index).into());
    let tangents = reader.get("TANGENT", 3)?.filter(|_| normals.is_some());
    let colors = if uses_colors { reader.get("COLOR_0", 3)? } else { None };
    let colors = colors.map(Accessor::force_normalized);
    let targets = reader.read_morph_targets(
        primitive,
        uv_sets[0].unwrap_or(0),
        colors.as_ref(),
        color_space,
    )?;
    let data = MeshData {
        vertices: reader.collect_attribute(Some(positions), |positions, index| Vertex {
            position: positions.get(index).into(),
            normal: normals.as_ref().map_or(Vec3::ZERO, |normals| normals.get(index).into()),
            uv: uvs.as_ref().map_or(Vec2::Y, |uvs| read_uv(uvs, index)),
        })?,
        primitives,
        colors: reader.collect_attribute(colors, |colors, index| {
            convert_color(read_color(colors, index), color_space).into()
        })?,
        second_uvs: reader
            .collect_attribute(reader.get_uv_accessor(primitive, uv_sets[1])?, read_uv)?,
        tangents: reader.collect_attribute(tangents, |tangents, index| {
            let tangent = Vec4::from(tangents.get(index));
            let handedness = if tangent.w < 0.0 { -1.0 } else { 1.0 };
            tangent.truncate().normalize_or_zero().extend(handedness).into()
        })?,
        influences: reader.read_influences()?,
        targets,
        faceted: normals.is_none() && triangle_count > 0,
        ..MeshData::default()
    };
    let is_line_or_point_without_normals = normals.is_none() && triangle_count == 0;
    Ok(DecodedPrimitive {
        mesh: indexed::repair_mesh(data, &mut diagnostics),
        triangle_count,
        is_line_or_point_without_normals,
        diagnostics,
    })
}

/// A vertex's linear RGBA, from 0 to 1.
#[inline]
fn read_color(colors: &Accessor, index: usize) -> Vec4 {
    let color = Vec4::from(colors.get(index)).min(Vec4::ONE).max(Vec4::ZERO);
    if colors.component_count > 3 { color } else { color.with_w(1.0) }
}

#[inline]
fn convert_color(linear: Vec4, space: ColorSpace) -> Vec4 {
    convert_from_linear(linear.truncate(), space).extend(linear.w)
}

/// Assembles `indices` into primitives for the glTF `mode`. Returns `None` for an unknown mode.
fn assemble_primitives(
    mut indices: Vec<u32>,
    mode: usize,
    diagnostics: &mut Diagnostics,
) -> Option<Primitives> {
    let remainder = match mode {
        1 => indices.len() % 2,
        4 => indices.len() % 3,
        _ => 0,
    };
    diagnostics.add_count(DiagnosticKind::TOO_FEW_VERTICES, usize::from(remainder > 0));
    if mode == 2 && indices.len() > 2 {
        indices.push(indices[0]);
    }
    let triples = indices.array_windows().copied();
    Some(match mode {
        0 => Primitives::Points(indices),
        1 => Primitives::Lines(indices.as_chunks().0.to_vec()),
        2 | 3 => Primitives::Lines(indices.array_windows().copied().collect()),
        4 => {
            indices.truncate(indices.len() - remainder);
            let cast_result = bytemuck::allocation::try_cast_vec(indices);
            Primitives::Triangles(
                cast_result.unwrap_or_else(|(_, list)| list.as_chunks().0.to_vec()),
            )
        }
        5 => {
            let fix_strip_winding = |(triangle_index, [a, b, c]): (usize, [u32; 3])| {
                if triangle_index % 2 == 0 { [a, b, c] } else { [a, c, b] }
            };
            Primitives::Triangles(triples.enumerate().map(fix_strip_winding).collect())
        }
        6 => Primitives::Triangles(triples.map(|[_, b, c]| [b, c, indices[0]]).collect()),
        _ => return None,
    })
}

impl VertexReader<'_> {
    fn get(&self, name: &str, component_count: usize) -> Result<Option<Accessor<'_>>> {
        self.attributes.get(name, component_count, self.vertex_count)
    }

    /// Returns one value per used vertex, or an empty vector if `accessor` is `None`.
    fn collect_attribute<T>(
        &self,
        accessor: Option<Accessor>,
        read_value: impl Fn(&Accessor, usize) -> T,
    ) -> Result<Vec<T>> {
        let Some(accessor) = accessor else { return Ok(Vec::new()) };
        self.budget.reserve(self.used_vertices.len(), size_of::<T>())?;
        Ok(self.used_vertices.iter().map(|&index| read_value(&accessor, index as usize)).collect())
    }

    /// Returns the `TEXCOORD_n` accessor for `set_index`, with a warning if it is missing.
    fn get_uv_accessor(
        &self,
        primitive: Json,
        set_index: Option<usize>,
    ) -> Result<Option<Accessor<'_>>> {
        let Some(name) = set_index.map(|set_index| format!("TEXCOORD_{set_index}")) else {
            return Ok(None);
        };
        if let Some(uvs) = self.get(&name, 2)? {
            return Ok(Some(uvs));
        }
        primitive.get(&name).warn(DiagnosticKind::INVALID_UV);
        Ok(None)
    }

    fn read_influences(&self) -> Result<Vec<Influence>> {
        let mut joint_sets = Vec::new();
        while joint_sets.len() < MAX_JOINT_SETS
            && let Some(joints) = self.get(&format!("JOINTS_{}", joint_sets.len()), 1)?
            && let Some(weights) = self.get(&format!("WEIGHTS_{}", joint_sets.len()), 1)?
        {
            joint_sets.push((joints, weights));
        }
        if joint_sets.is_empty() {
            return Ok(Vec::new());
        }
        self.budget.reserve(self.used_vertices.len(), joint_sets.len() * size_of::<Influence>())?;
        let read_influence = |&index: &u32| {
            indexed::select_influences(joint_sets.iter().flat_map(|(joints, weights)| {
                let joints = joints.get::<4>(index as usize).map(|joint| joint as u16);
                joints.into_iter().zip(weights.get::<4>(index as usize))
            }))
        };
        Ok(self.used_vertices.iter().map(read_influence).collect())
    }

    fn read_morph_targets(
        &self,
        primitive: Json,
        uv_set: usize,
        colors: Option<&Accessor>,
        space: ColorSpace,
    ) -> Result<Vec<MorphTarget>> {
        let uv_name = format!("TEXCOORD_{uv_set}");
        let target = |(morph, target): (u32, Json)| {
            let read_accessor = |name, component_count| {
                self.attributes.resolve_accessor(
                    target.get(name),
                    component_count,
                    self.vertex_count,
                )
            };
            let accessors = [
                read_accessor("POSITION", 3)?,
                read_accessor("NORMAL", 3)?,
                read_accessor(&uv_name, 2)?,
            ];
            let color_offsets = if colors.is_some() { read_accessor("COLOR_0", 3)? } else { None };
            let color_offsets = color_offsets.map(Accessor::force_normalized);
            // Charge for the scan itself, which takes time even if no offsets are stored.
            self.budget.reserve(self.used_vertices.len(), 4)?;
            let offsets = (0..).zip(&self.used_vertices).filter_map(|(vertex, &index)| {
                let [position, normal, uv] = accessors.each_ref().map(|accessor| {
                    accessor
                        .as_ref()
                        .map_or(Vec3::ZERO, |accessor| accessor.get(index as usize).into())
                });
                let color = colors.zip(color_offsets.as_ref()).map(|(colors, offsets)| {
                    let base = read_color(colors, index as usize);
                    let morphed = base + Vec4::from(offsets.get(index as usize));
                    convert_color(morphed, space) - convert_color(base, space)
                });
                let color = color.unwrap_or_default().to_array();
                let is_nonzero = [position, normal, uv] != [Vec3::ZERO; 3] || color != [0.0; 4];
                let uv = Vec2::new(uv.x, -uv.y);
                is_nonzero.then_some(MorphOffset { vertex, position, normal, uv, color })
            });
            let offsets: Vec<_> = offsets.collect();
            self.budget.reserve(offsets.len(), size_of::<MorphOffset>())?;
            Ok(MorphTarget { morph, offsets })
        };
        (0..).zip(primitive.get("targets").iter_items()).map(target).collect()
    }
}
