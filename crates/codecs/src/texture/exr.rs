//! OpenEXR. Samples are linear, with premultiplied alpha.

use std::io::Cursor;

use exr::{
    meta::MetaData,
    prelude::{ReadChannels, ReadLayers, ReadSpecificChannel, Text},
};

use super::{Header, Result, allocate_buffer, quantize_pixel, unpremultiply};

/// The header of the first layer that is not deep, and the names of its channels.
fn parse(file: &[u8]) -> Result<(Header, ChannelNames)> {
    let metadata = MetaData::read_from_buffered(file, false)?;
    let layer = metadata.headers.iter().find(|header| !header.deep);
    let layer = layer.ok_or("it has only deep layers")?;
    let names: Vec<_> = layer.channels.list.iter().map(|channel| &channel.name).collect();
    let names = ChannelNames::select(&names).ok_or("it has no channels")?;
    let header = Header {
        width: layer.layer_size.width().try_into()?,
        height: layer.layer_size.height().try_into()?,
        has_alpha: names.has_alpha,
        is_float: true,
    };
    Ok((header, names))
}

/// The channels to read. The names are distinct, but need not all be in the file.
struct ChannelNames {
    rgba: [Text; 4],
    is_gray: bool,
    has_alpha: bool,
}

impl ChannelNames {
    /// Prefers `R`, `G` and `B`, then a layer's `NAME.R` and its siblings, then a single channel.
    fn select(names: &[&Text]) -> Option<Self> {
        let find = |accept: fn(&[u8]) -> bool| names.iter().find(|name| accept(name.as_slice()));
        let red = find(|name| name == b"R").or_else(|| find(|name| name.ends_with(b".R")));
        let first = red.or_else(|| find(|name| name != b"A")).or(names.first())?.as_slice();
        let prefix_length = first.iter().rposition(|&byte| byte == b'.').map_or(0, |dot| dot + 1);
        let [green, blue, alpha] = [b"G", b"B", b"A"].map(|suffix| {
            let name = [&first[..prefix_length], suffix].concat();
            // No channel's name contains NUL.
            if name == first { Text::from("\0") } else { Text::from_slice_unchecked(&name) }
        });
        let has_alpha = names.contains(&&alpha);
        let rgba = [Text::from_slice_unchecked(first), green, blue, alpha];
        Some(Self { rgba, is_gray: red.is_none(), has_alpha })
    }
}

pub(super) fn read_header(file: &[u8]) -> Result<Header> {
    Ok(parse(file)?.0)
}

pub(super) fn decode(file: &[u8], header: Header, pixels: &mut [u8]) -> Result<()> {
    let ChannelNames { rgba: [red, green, blue, alpha], is_gray, .. } = parse(file)?.1;
    let (length, channel_count) = (pixels.len(), header.channel_count());
    let image = exr::prelude::read()
        .no_deep_data()
        .largest_resolution_level()
        .specific_channels()
        .optional(red, 0.0_f32)
        .optional(green, 0.0_f32)
        .optional(blue, 0.0_f32)
        .optional(alpha, 1.0_f32)
        .collect_pixels(
            move |_, _| allocate_buffer(length).unwrap_or_default(),
            move |decoded: &mut Vec<u8>,
                  position,
                  (red, green, blue, alpha): (f32, f32, f32, f32)| {
                let rgba = if is_gray { [red, red, red, alpha] } else { [red, green, blue, alpha] };
                let start = (position.y() * header.width as usize + position.x()) * channel_count;
                if let Some(pixel) = decoded.get_mut(start..start + channel_count) {
                    pixel.copy_from_slice(
                        &quantize_pixel(unpremultiply(rgba), true)[..channel_count],
                    );
                }
            },
        )
        .first_valid_layer()
        .all_attributes()
        .non_parallel()
        .from_buffered(Cursor::new(file))?;
    let decoded = image.layer_data.channel_data.pixels;
    if decoded.len() != length {
        return Err(format!("no memory for its {length} bytes").into());
    }
    pixels.copy_from_slice(&decoded);
    Ok(())
}
