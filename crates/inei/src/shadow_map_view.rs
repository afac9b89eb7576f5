//! Debug visualization of a light's shadow maps.

use inei_backend_cpu::Rasterizer;
use inei_prepare::{PreparedFrame, PreparedLight, View};

use crate::{Error, Picture, Show};

/// Fills `picture` with the shadow maps of light `light_number` (1-based). White is nearest, and
/// black is empty. Cube faces are laid out in two rows: +X, +Y and +Z above −X, −Y and −Z.
pub(crate) fn render_shadow_maps(
    cpu: &mut Rasterizer,
    frame: &PreparedFrame,
    light_number: Option<usize>,
    picture: &mut Picture,
) -> Result<(), Error> {
    let light = select_light(frame, light_number)
        .map_err(|reason| Error::invalid_option("show", Show::ShadowMap(light_number), reason))?;
    let (width, height) = (picture.size().width() as usize, picture.size().height() as usize);
    let mut distances = vec![f32::NAN; picture.pixels.len()];
    for shadow_map in &light.shadow_maps {
        let (origin, viewport_size) = match shadow_map.cube_face.map(usize::from) {
            None => ([0, 0], [width, height]),
            Some(face) => ([face / 2 * width / 3, face % 2 * height / 2], [width / 3, height / 2]),
        };
        let depths = cpu.render_shadow_map(frame, shadow_map);
        for y in 0..viewport_size[1] {
            let row = &mut distances[(origin[1] + y) * width + origin[0]..][..viewport_size[0]];
            for (x, distance) in row.iter_mut().enumerate() {
                let depth = pixel_to_texel(&shadow_map.view, viewport_size, [x, y])
                    .map(|[x, y]| depths.get_depth(x, y));
                *distance = depth
                    .filter(|&depth| depth > 0.0)
                    .map_or(f32::NAN, |depth| shadow_map.view.linearize_depth(depth));
            }
        }
    }
    // `min` and `max` ignore NaN.
    let near = distances.iter().copied().fold(f32::INFINITY, f32::min);
    let far = distances.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    for (pixel, distance) in picture.pixels.iter_mut().zip(distances) {
        let gray =
            if distance.is_nan() { 0.0 } else { inei_shading::depth_to_gray(distance, near, far) };
        let gray = (gray * 255.0).round() as u8;
        *pixel = [gray, gray, gray, u8::MAX];
    }
    Ok(())
}

fn select_light(
    frame: &PreparedFrame,
    light_number: Option<usize>,
) -> Result<&PreparedLight, String> {
    let help = "Set `shadow = true` on a light in the scene file";
    let Some(light_number) = light_number else {
        let first = frame.lights.iter().find(|light| light.casts_shadows);
        return first.ok_or_else(|| format!("no light casts shadows. {help}"));
    };
    match frame.lights.get(light_number.wrapping_sub(1)) {
        Some(light) if light.casts_shadows => Ok(light),
        Some(_) => Err(format!("light {light_number} casts no shadows. {help}")),
        None => Err(format!(
            "the scene has no light {light_number}; expected 1 to {}",
            frame.lights.len()
        )),
    }
}

/// Maps `pixel` to a texel, with the shadow map centered and letterboxed in `viewport_size`.
fn pixel_to_texel(view: &View, viewport_size: [usize; 2], pixel: [usize; 2]) -> Option<[usize; 2]> {
    let map_size = [view.width as f32, view.height as f32];
    let scale = (map_size[0] / viewport_size[0] as f32).max(map_size[1] / viewport_size[1] as f32);
    let [x, y] = [0, 1].map(|axis| {
        let coordinate = (pixel[axis] as f32 + 0.5 - viewport_size[axis] as f32 / 2.0) * scale
            + map_size[axis] / 2.0;
        (0.0..map_size[axis]).contains(&coordinate).then_some(coordinate as usize)
    });
    Some([x?, y?])
}
