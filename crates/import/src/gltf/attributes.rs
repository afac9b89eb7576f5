//! Access to a primitive's indices and vertex attributes, with or without Draco compression.

use std::ops::Range;

use super::{accessor::Accessor, buffers::Buffers, json::Json};
use crate::{codecs, error::Result};

pub(super) struct Attributes<'a> {
    primitive: Json<'a>,
    buffers: &'a Buffers<'a>,
    draco: Option<DracoMesh<'a>>,
}

struct DracoMesh<'a> {
    /// The Draco attribute IDs, keyed by semantic.
    ids: Json<'a>,
    words: Vec<u32>,
    index_range: Range<usize>,
    /// Each attribute's ID, component count and range in `words`.
    attributes: Vec<(usize, usize, Range<usize>)>,
}

impl<'a> Attributes<'a> {
    pub fn new(primitive: Json<'a>, buffers: &'a Buffers<'a>) -> Result<Self> {
        let extension = primitive.get_extension("KHR_draco_mesh_compression");
        let draco =
            extension.exists().then(|| DracoMesh::decode(extension, buffers)).transpose()?;
        Ok(Self { primitive, buffers, draco })
    }

    /// Reads the vertex indices. Returns `None` for a non-indexed primitive.
    pub fn read_indices(&self) -> Result<Option<Vec<u32>>> {
        if let Some(draco) = &self.draco {
            return Ok(Some(draco.words[draco.index_range.clone()].to_vec()));
        }
        let Some(json) = self.primitive.get("indices").resolve_index("accessors")? else {
            return Ok(None);
        };
        let accessor = Accessor::new(json, 1, self.buffers)?;
        self.buffers.budget.reserve(accessor.count, size_of::<u32>())?;
        Ok(Some(accessor.read_indices()))
    }

    /// Whether Draco compression is used. The indices are then a triangle list, regardless of
    /// `mode`.
    pub fn is_draco_compressed(&self) -> bool {
        self.draco.is_some()
    }

    /// Returns the attribute `name`, which must have at least `vertex_count` elements of at least
    /// `component_count` components.
    pub fn get(
        &self,
        name: &str,
        component_count: usize,
        vertex_count: usize,
    ) -> Result<Option<Accessor<'_>>> {
        let reference = self.primitive.get("attributes").get(name);
        let draco_attribute =
            self.draco.as_ref().and_then(|draco| Some((draco, draco.ids.get(name).as_usize()?)));
        let Some((draco, id)) = draco_attribute else {
            return self.resolve_accessor(reference, component_count, vertex_count);
        };
        let attribute = draco
            .attributes
            .iter()
            .find(|attribute| attribute.0 == id && attribute.1 >= component_count);
        let (_, component_count, range) =
            attribute.ok_or_else(|| reference.create_error("is not in the Draco data"))?;
        let accessor = reference.resolve_required_index("accessors")?;
        check_accessor_count(
            reference,
            Accessor::from_decoded(accessor, &draco.words[range.clone()], *component_count)?,
            vertex_count,
        )
    }

    /// Returns the accessor that `reference` indexes, if any, with the same checks as `get`.
    pub fn resolve_accessor(
        &self,
        reference: Json,
        component_count: usize,
        vertex_count: usize,
    ) -> Result<Option<Accessor<'_>>> {
        let Some(json) = reference.resolve_index("accessors")? else { return Ok(None) };
        check_accessor_count(
            reference,
            Accessor::new(json, component_count, self.buffers)?,
            vertex_count,
        )
    }
}

fn check_accessor_count<'a>(
    reference: Json,
    accessor: Accessor<'a>,
    vertex_count: usize,
) -> Result<Option<Accessor<'a>>> {
    if accessor.count >= vertex_count {
        return Ok(Some(accessor));
    }
    Err(reference.create_error(format!("has {} items for {vertex_count} vertices", accessor.count)))
}

impl<'a> DracoMesh<'a> {
    fn decode(extension: Json<'a>, buffers: &Buffers) -> Result<Self> {
        let bytes = buffers
            .get_view_bytes(extension.get("bufferView").resolve_required_index("bufferViews")?)?;
        let max_word_count =
            u32::try_from(buffers.budget.get_remaining_bytes() / 4).unwrap_or(u32::MAX);
        let words = codecs::decode_draco(bytes, max_word_count)
            .map_err(|reason| extension.create_error(format!("cannot be unpacked: {reason}")))?;
        buffers.budget.reserve(words.len(), size_of::<u32>())?;
        let (vertex_count, index_range) = (words[0] as usize, 2..2 + words[1] as usize);
        let (mut attributes, mut end) = (Vec::new(), index_range.end);
        while let Some(&[id, component_count]) = words.get(end..end + 2) {
            let start = end + 2;
            end = start + component_count as usize * vertex_count;
            attributes.push((id as usize, component_count as usize, start..end));
        }
        Ok(Self { ids: extension.get("attributes"), words, index_range, attributes })
    }
}
