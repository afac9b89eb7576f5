//! Converts glTF animations to clips.

use std::ops::Range;

use glam::Vec4;
use inei_scene::{Clip, Interpolation, Property, Track};

use super::{accessor::Accessor, buffers::Buffers, json::Json, tree::NodeTree};
use crate::{diagnostics::DiagnosticKind, error::Result};

/// Reads all animations. `morphs` holds each scene node instance's range in the rig's morphs.
pub(super) fn read_clips(
    root: Json,
    tree: &NodeTree,
    morphs: &[Range<u32>],
    buffers: &Buffers,
) -> Result<Vec<Clip>> {
    let read_clip = |animation: Json| {
        let mut tracks = Vec::new();
        for channel in animation.get("channels").iter_items() {
            let target = channel.get("target");
            let Some(node) = target.get("node").resolve_index_or_warn("nodes") else { continue };
            let Some(keyframes) = Keyframes::read(animation, channel, buffers)? else { continue };
            for &node_index in &tree.node_instance_indices[node.entry_index()] {
                let node_morphs = morphs.get(node_index as usize).cloned().unwrap_or_default();
                buffers.budget.reserve(1 + node_morphs.len(), size_of::<Track>())?;
                let properties = match target.get("path").as_str() {
                    Some("translation") => vec![Property::Translation(node_index)],
                    Some("rotation") => vec![Property::Rotation(node_index)],
                    Some("scale") => vec![Property::Scale(node_index)],
                    Some("weights") => node_morphs.map(Property::Weight).collect(),
                    _ => Vec::new(),
                };
                tracks.extend(keyframes.build_tracks(&properties, buffers)?);
            }
        }
        Ok(Clip { name: animation.name().to_owned(), tracks })
    };
    root.get("animations").iter_items().map(read_clip).collect()
}

/// The keyframes of one animation sampler.
struct Keyframes<'a> {
    sampler: Json<'a>,
    interpolation: Interpolation,
    times: Vec<f32>,
    values: Accessor<'a>,
}

impl<'a> Keyframes<'a> {
    fn read(animation: Json<'a>, channel: Json<'a>, buffers: &'a Buffers) -> Result<Option<Self>> {
        let link = channel.get("sampler").resolve_index_in(animation.get("samplers"))?;
        let Some(sampler) = link else { return Ok(None) };
        let read_accessor =
            |key| Accessor::new(sampler.get(key).resolve_required_index("accessors")?, 1, buffers);
        let (times, values) = (read_accessor("input")?, read_accessor("output")?);
        buffers.budget.reserve(times.count, size_of::<f32>())?;
        let times: Vec<f32> =
            (0..times.count).map(|key_index| times.get::<1>(key_index)[0]).collect();
        if !times.is_sorted() || !times.iter().all(|time| time.is_finite()) {
            sampler.get("input").warn(DiagnosticKind::INVALID_TRACK);
            return Ok(None);
        }
        let interpolation = match sampler.get("interpolation").as_str() {
            Some("STEP") => Interpolation::Step,
            Some("CUBICSPLINE") => Interpolation::Cubic,
            _ => Interpolation::Linear,
        };
        Ok(Some(Self { sampler, interpolation, times, values }))
    }

    /// Builds one track per entry of `properties`, whose values are interleaved in the output
    /// accessor.
    fn build_tracks(&self, properties: &[Property], buffers: &Buffers) -> Result<Vec<Track>> {
        let value_count =
            self.times.len() * if self.interpolation == Interpolation::Cubic { 3 } else { 1 };
        if self.values.count < value_count.saturating_mul(properties.len()) {
            self.sampler.get("output").warn(DiagnosticKind::INVALID_TRACK);
            return Ok(Vec::new());
        }
        buffers
            .budget
            .reserve(value_count * properties.len(), size_of::<Vec4>() + size_of::<f32>())?;
        let build_track = |(property_index, &property): (usize, &Property)| {
            let read_value = |key_index: usize| {
                Vec4::from(self.values.get(key_index * properties.len() + property_index))
            };
            let values = (0..value_count).map(read_value).collect();
            Track { property, interpolation: self.interpolation, times: self.times.clone(), values }
        };
        Ok(properties.iter().enumerate().map(build_track).collect())
    }
}
