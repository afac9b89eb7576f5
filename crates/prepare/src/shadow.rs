//! Fits shadow map projections to the shadow casters.
//!
//! A light's `shadow_size` is the number of texels across its cone, a cube face or the whole scene.
//! If the casters cover less than half of that span, the texel size shrinks in proportion. The map
//! is then cropped to the casters, since everything outside is lit.

use std::sync::Arc;

use glam::{DAffine3, DMat4, DVec2, DVec3, DVec4, Vec3Swizzles};
use inei_scene::{Bounds, Camera, Projection};
use inei_shading::LightProjectionUniforms;
use rayon::prelude::*;

use crate::{Draw, RenderSpace, View, backdrop::Backdrop, view::ProjectionBuilder};

/// Border around the fitted area in texels, for the bias and the filter. Points outside it are lit.
const SHADOW_BORDER: u32 = 4;

/// Texels by which a map extends past its cone or cube face, for the bias and the filter.
const OVERLAP: f64 = 8.0;

/// Cones wider than this slope (120° full angle) use a cube map, because a single map would waste
/// texels at the edge.
const MAX_CONE_SLOPE: f64 = 1.75;

/// The texel budget of all maps together: slightly more than one map of the maximum size, or 1.2
/// GB.
const MAX_TOTAL_TEXELS: f64 = 3e8;

/// The projection and casters of a depth map to render from a light.
#[derive(Clone, Debug)]
pub struct ShadowMap {
    /// The projection and size, for rendering.
    pub view: View,
    /// The same projection as uniforms, for lookups.
    pub projection: LightProjectionUniforms<f32>,
    /// The indices of the draws to render into the map.
    pub caster_indices: Arc<[u32]>,
    /// The cube face index, if the map is part of a cube map.
    pub cube_face: Option<u8>,
}

impl ShadowMap {
    /// Returns a map of the same area with texels `factor` times as large.
    pub fn downscale(&self, factor: u32) -> Self {
        let border = DVec3::new(1.0, 1.0, 0.0) * f64::from(SHADOW_BORDER);
        let scale_matrix = DMat4::from_translation(border)
            * DMat4::from_scale(DVec3::splat(f64::from(factor).recip()).with_z(1.0))
            * DMat4::from_translation(-border);
        let scale_dimension =
            |dimension: u32| (dimension - 2 * SHADOW_BORDER).div_ceil(factor) + 2 * SHADOW_BORDER;
        let view = View {
            clip_from_world: scale_matrix * self.view.clip_from_world,
            width: scale_dimension(self.view.width),
            height: scale_dimension(self.view.height),
            pixel_size: self.view.pixel_size * f64::from(factor),
        };
        Self { view, projection: view.to_projection_uniforms(), ..self.clone() }
    }
}

/// Downscales all maps if their total size exceeds `MAX_TOTAL_TEXELS`.
fn enforce_memory_budget(lights: &mut [Vec<ShadowMap>]) {
    let maps = lights.iter().flatten();
    let texel_count: f64 =
        maps.map(|map| f64::from(map.view.width) * f64::from(map.view.height)).sum();
    let factor = (texel_count / MAX_TOTAL_TEXELS).sqrt().ceil() as u32;
    if factor > 1 {
        lights.iter_mut().flatten().for_each(|map| *map = map.downscale(factor));
    }
}

/// The previous frame's shadow maps. They are fitted in a camera-independent space, so they stay
/// valid while the casters and lights are unchanged.
#[derive(Default)]
pub(crate) struct ShadowCache {
    draws: Vec<Draw>,
    lights: Vec<Option<(ShadowSource, u32)>>,
    space_key: Option<(DAffine3, bool)>,
    /// The bounding box of each draw, in the stable space of [`RenderSpace`].
    corners: Vec<[DVec3; 8]>,
    backdrops: Vec<Backdrop>,
    /// For each light, the indices of the backdrops that its maps crop.
    cropped: Vec<Vec<usize>>,
    maps: Vec<Vec<ShadowMap>>,
    /// Incremented whenever the maps change.
    pub generation: u64,
}

impl ShadowCache {
    /// Returns the maps of each light. `lights` holds the scene-space source and resolution of
    /// those that cast shadows.
    pub fn get_or_fit(
        &mut self,
        lights: Vec<Option<(ShadowSource, u32)>>,
        draws: &[Draw],
        render_space: &RenderSpace,
        camera: &Camera,
    ) -> Vec<Vec<ShadowMap>> {
        let draws = if lights.iter().any(Option::is_some) { draws } else { &[] };
        let is_same_caster = |(a, b): (&Draw, &Draw)| a.casts_same_shadow(b);
        let space_key = Some((render_space.stable_from_scene, render_space.low_depth_precision));
        let draws_changed = (space_key, draws.len()) != (self.space_key, self.draws.len())
            || !draws.iter().zip(&self.draws).all(is_same_caster);
        if draws_changed {
            self.corners = draws
                .iter()
                .map(|draw| {
                    draw.mesh
                        .bounds()
                        .transform_corners(render_space.stable_from_scene * draw.scene_from_local)
                })
                .collect();
            self.backdrops = Backdrop::find_all(draws, &self.corners);
        }
        let camera = camera.transform(render_space.stable_from_scene);
        let select_cropped = |&(source, _): &(ShadowSource, u32)| {
            let light = source.transform_by(render_space.stable_from_scene).to_homogeneous();
            let is_cropped =
                |index: &usize| !self.backdrops[*index].shows_self_shadow(light, &camera);
            (0..self.backdrops.len()).filter(is_cropped).collect()
        };
        let cropped: Vec<Vec<usize>> =
            lights.iter().map(|light| light.as_ref().map_or(Vec::new(), select_cropped)).collect();
        if draws_changed || (&lights, &cropped) != (&self.lights, &self.cropped) {
            let fitter = ShadowMapFitter {
                draws,
                stable_from_scene: render_space.stable_from_scene,
                corners: &self.corners,
                low_depth_precision: render_space.low_depth_precision,
            };
            let fit = |(light, cropped): (&Option<(ShadowSource, u32)>, &Vec<usize>)| {
                let backdrops: Vec<_> = cropped.iter().map(|&i| &self.backdrops[i]).collect();
                light.map_or(Vec::new(), |(source, resolution)| {
                    fitter.fit_maps(
                        source.transform_by(render_space.stable_from_scene),
                        resolution,
                        &backdrops,
                    )
                })
            };
            self.maps = lights.par_iter().zip(&cropped).map(fit).collect();
            self.cropped = cropped;
            enforce_memory_budget(&mut self.maps);
            (self.lights, self.space_key) = (lights, space_key);
            draws.clone_into(&mut self.draws);
            self.generation += 1;
        }
        let stable_from_render = render_space.stable_from_scene * render_space.from_scene.inverse();
        let to_render_space = |map: &ShadowMap| {
            let view = map.view.to_space(stable_from_render);
            ShadowMap { view, projection: view.to_projection_uniforms(), ..map.clone() }
        };
        self.maps.iter().map(|maps| maps.iter().map(to_render_space).collect()).collect()
    }
}

/// The position and direction of a shadow-casting light.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ShadowSource {
    Directional(DVec3),
    Point(DVec3),
    Spot { position: DVec3, direction: DVec3, slope: f64 },
}

impl ShadowSource {
    /// The light's position, which is at infinity for parallel rays.
    fn to_homogeneous(self) -> DVec4 {
        match self {
            Self::Directional(direction) => (-direction).extend(0.0),
            Self::Point(position) | Self::Spot { position, .. } => position.extend(1.0),
        }
    }

    /// Applies a translation and uniform scale.
    fn transform_by(mut self, transform: DAffine3) -> Self {
        if let Self::Point(position) | Self::Spot { position, .. } = &mut self {
            *position = transform.transform_point3(*position);
        }
        self
    }
}

pub(crate) fn create_light_projection(
    position: DVec3,
    direction: DVec3,
    is_perspective: bool,
    depth_range: [f64; 2],
) -> ProjectionBuilder {
    let target = position + direction.normalize_or(DVec3::NEG_Y);
    let camera = Camera { position, target, up: DVec3::Y, projection: Projection::default() };
    ProjectionBuilder {
        view_from_world: camera.view_from_world(),
        is_perspective,
        depth_range,
        min_near: 0.0,
    }
}

struct Caster {
    draw_index: usize,
    /// For a [`Backdrop`], the only draws that it can shadow. The map needs only the region of the
    /// backdrop that can shadow them, so it can be fitted tightly to the other casters.
    receivers: Option<Vec<usize>>,
}

/// Fits shadow maps to the draws' bounding boxes, in the camera-independent space.
struct ShadowMapFitter<'a> {
    draws: &'a [Draw],
    stable_from_scene: DAffine3,
    corners: &'a [[DVec3; 8]],
    low_depth_precision: bool,
}

impl ShadowMapFitter<'_> {
    fn fit_maps(
        &self,
        source: ShadowSource,
        diagonal_length: u32,
        backdrops: &[&Backdrop],
    ) -> Vec<ShadowMap> {
        let casters =
            (0..self.draws.len()).filter(|&draw_index| self.draws[draw_index].casts_shadow);
        let caster = |draw_index| {
            let backdrop = backdrops.iter().find(|backdrop| backdrop.draw_index == draw_index);
            Caster {
                draw_index,
                receivers: backdrop.and_then(|backdrop| self.find_receivers(backdrop, source)),
            }
        };
        let casters: Vec<_> = casters.map(caster).collect();
        let resolution = f64::from(diagonal_length.max(1));
        let fit = |position, direction, slope| {
            self.fit_map(position, direction, slope, &casters, resolution)
        };
        match source {
            ShadowSource::Directional(direction) => {
                Vec::from_iter(fit(DVec3::ZERO, direction, None))
            }
            ShadowSource::Spot { position, direction, slope } if slope <= MAX_CONE_SLOPE => {
                Vec::from_iter(fit(position, direction, Some(slope)))
            }
            ShadowSource::Point(position) | ShadowSource::Spot { position, .. } => {
                let axes = [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y, DVec3::Z, DVec3::NEG_Z];
                let fit_face = |(index, axis)| {
                    Some(ShadowMap { cube_face: Some(index), ..fit(position, axis, Some(1.0))? })
                };
                (0..).zip(axes).filter_map(fit_face).collect()
            }
        }
    }

    /// Returns the only draws that `backdrop` can shadow, or `None` if their bounding boxes do not
    /// contain them.
    fn find_receivers(&self, backdrop: &Backdrop, source: ShadowSource) -> Option<Vec<usize>> {
        let lit_planes: Vec<_> = backdrop.select_planes_facing(source.to_homogeneous()).collect();
        let is_in_front = |index: usize, plane: DVec4| {
            let is_outside = |point: DVec3| plane.dot(point.extend(1.0)) > -1e-7;
            let Draw { mesh, scene_from_local: placement, .. } = &self.draws[index];
            let transform = self.stable_from_scene * *placement;
            let vertices = mesh.vertices().iter();
            let mut positions = vertices.map(|v| transform.transform_point3(v.position.into()));
            // A rotated box can cross the plane although its mesh does not.
            self.corners[index].into_iter().all(is_outside) || positions.all(is_outside)
        };
        let is_receiver = |&index: &usize| {
            index != backdrop.draw_index && !lit_planes.iter().any(|&p| is_in_front(index, p))
        };
        let receivers: Vec<_> = (0..self.draws.len()).filter(is_receiver).collect();
        // Lines and points extend beyond their boxes once they have a width.
        let is_bounded = |&index: &usize| !self.draws[index].mesh.triangles().is_empty();
        receivers.iter().all(is_bounded).then_some(receivers)
    }

    /// Fits a map to `casters`: perspective within `slope` of the axis, or orthographic if `slope`
    /// is `None`. Returns `None` if no caster is in the frustum.
    fn fit_map(
        &self,
        position: DVec3,
        direction: DVec3,
        slope: Option<f64>,
        casters: &[Caster],
        resolution: f64,
    ) -> Option<ShadowMap> {
        let mut builder = create_light_projection(position, direction, slope.is_some(), [0.0; 2]);
        let view_from_world = builder.view_from_world;
        let to_view_space =
            |corners: &[DVec3; 8]| corners.map(|c| view_from_world.transform_point3(c));
        let scene_bounds = Bounds::around(self.corners.iter().flat_map(to_view_space));
        // Add a margin, so that no caster lies in the near plane.
        builder.depth_range =
            [-scene_bounds.max.z - scene_bounds.size().length() / 64.0, -scene_bounds.min.z];
        if self.low_depth_precision {
            let active_casters = casters
                .iter()
                .filter(|caster| !caster.receivers.as_ref().is_some_and(Vec::is_empty));
            let corners =
                active_casters.flat_map(|caster| to_view_space(&self.corners[caster.draw_index]));
            builder.min_near = -Bounds::around(corners).min.z / 1000.0;
        }
        let span = slope.map_or(scene_bounds.size().xy().max_element(), |slope| 2.0 * slope);
        let limit =
            DVec2::splat(slope.map_or(f64::INFINITY, |slope| slope + OVERLAP * span / resolution));

        let (mut bounds_min, mut bounds_max) = (DVec2::INFINITY, DVec2::NEG_INFINITY);
        let mut caster_indices = Vec::new();
        let project_draw =
            |draw_index: &usize| project_box(to_view_space(&self.corners[*draw_index]), &builder);
        for Caster { draw_index, receivers } in casters {
            let caster_bounds = project_draw(draw_index);
            let receiver_bounds = receivers
                .as_ref()
                .map_or(caster_bounds, |draws| draws.iter().map(project_draw).collect());
            let min = caster_bounds.min.max(receiver_bounds.min).xy().max(-limit);
            let max = caster_bounds.max.min(receiver_bounds.max).xy().min(limit);
            if min.cmple(max).all() {
                (bounds_min, bounds_max) = (bounds_min.min(min), bounds_max.max(max));
                caster_indices.push(*draw_index as u32);
            }
        }
        let extent = (bounds_max - bounds_min).max_element();
        if caster_indices.is_empty() || !extent.is_normal() {
            return None;
        }
        // Smaller texels would be below `f32` precision.
        let texel_size = (span.min(2.0 * extent) / resolution).max(2e-6);
        let border = f64::from(SHADOW_BORDER);
        let origin =
            DVec2::new(bounds_min.x - border * texel_size, bounds_max.y + border * texel_size);
        let map_size = (((bounds_max - bounds_min) / texel_size).ceil() + 2.0 * border).as_uvec2();
        let view = builder.build_view(origin, texel_size, map_size.into());
        Some(ShadowMap {
            view,
            projection: view.to_projection_uniforms(),
            caster_indices: caster_indices.into(),
            cube_face: None,
        })
    }
}

/// The image-plane bounds of a view-space box, clipped to the near plane.
fn project_box(corners: [DVec3; 8], builder: &ProjectionBuilder) -> Bounds {
    if !builder.is_perspective {
        return Bounds::around(corners);
    }
    let near = builder.compute_near();
    let is_in_front = |corner: DVec3| -corner.z >= near;
    let edges = (0..8).flat_map(|i| [1, 2, 4].map(|axis| (corners[i], corners[i ^ axis])));
    let intersections = edges
        .filter(|&(a, b)| is_in_front(a) && !is_in_front(b))
        .map(|(a, b)| a.lerp(b, (-near - a.z) / (b.z - a.z)).with_z(-near));
    Bounds::around(
        corners.into_iter().filter(|&c| is_in_front(c)).chain(intersections).map(|p| p / -p.z),
    )
}

#[cfg(test)]
mod tests {
    use inei_scene::{Light, LightKind, Model, Scene, Shape};
    use inei_shading::project_to_light_space;

    use super::*;
    use crate::{Angles, FrameDescriptor, FramePreparer, Output, Samples};

    fn create_shadow_maps(light_count: usize) -> Vec<ShadowMap> {
        let point_light =
            Light { shadow: true, ..Light::new(LightKind::Point { position: DVec3::ZERO }) };
        let enclosure = Model::from(Shape::Sphere { radius: 3.0 }.mesh(None, false));
        let scene = Scene {
            objects: vec![enclosure.into()],
            lights: vec![point_light; light_count],
            ..Scene::default()
        };
        let camera = Angles::default().camera(DVec3::ZERO, 2.0, Projection::default());
        let descriptor = FrameDescriptor {
            fixed_studio: false,
            width: 8,
            height: 8,
            samples: Samples::One,
            camera,
            time: 0.0,
            output: Output::Color,
            low_depth_precision: false,
        };
        FramePreparer::default()
            .prepare_frame(&scene, &descriptor)
            .lights
            .into_iter()
            .flat_map(|light| light.shadow_maps)
            .collect()
    }

    #[test]
    fn maps_over_budget_are_downscaled_and_keep_their_coverage() {
        let (single_light_maps, many_light_maps) = (create_shadow_maps(1), create_shadow_maps(256));
        let texel_count: f64 =
            many_light_maps.iter().map(|map| f64::from(map.view.width * map.view.height)).sum();
        assert!(
            single_light_maps[0].view.width > 2048
                && (MAX_TOTAL_TEXELS / 2.0..MAX_TOTAL_TEXELS).contains(&texel_count),
            "{texel_count}"
        );
        let [fine, coarse] = [&single_light_maps[0], &many_light_maps[0]].map(|map| {
            let point = project_to_light_space(&map.projection, DVec3::new(0.5, 0.1, -0.3).into());
            (point.x - SHADOW_BORDER as f32) * map.projection.texel_size
        });
        assert!((fine - coarse).abs() < 1e-5, "expected {fine}, got {coarse}");
    }
}
