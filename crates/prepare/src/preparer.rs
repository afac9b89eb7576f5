//! Builds a [`PreparedFrame`] from a scene.

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec3, Vec4};
use inei_scene::{Camera, ColorSpace, Ground, Projection, Scene};
use inei_shading::FrameUniforms;

use crate::{
    Draw, EnvironmentMap, FrameDescriptor, OcclusionVolumes, Output, PreparedFrame, PreparedLight,
    RenderSpace, View, environment::EnvironmentCache, light::get_shadow_source, lighting::Lighting,
    lines_and_points, mips::MipCache, outline::OutlineHullCache, pose::PoseCache,
    shadow::ShadowCache, studio::VoxelizedSceneCache, textures::collect_scene_images, view,
};

/// Prepares frames, and caches data that later frames can reuse.
#[derive(Default)]
pub struct FramePreparer {
    poses: PoseCache,
    mips: MipCache,
    environments: EnvironmentCache,
    shadows: ShadowCache,
    voxel_scene: VoxelizedSceneCache,
    outline_hulls: OutlineHullCache,
}

impl FramePreparer {
    /// Prepares one frame of `scene`.
    pub fn prepare_frame(&mut self, scene: &Scene, descriptor: &FrameDescriptor) -> PreparedFrame {
        let Self { poses, mips, environments, shadows, voxel_scene, outline_hulls } = self;
        let (color_space, is_color_output) =
            (scene.color_space, descriptor.output == Output::Color);
        let mut instances = poses.create_instances(scene, descriptor.time);
        let render_space = RenderSpace::new(&instances, descriptor);
        let camera = render_space.transform_camera(&descriptor.camera);
        let lighting = Lighting::new(scene, descriptor, render_space.bounds);
        mips.prepare(collect_scene_images(scene, &instances));

        // Sort lines and points last. Their geometry is view-dependent, so they cast no shadows.
        instances.sort_by_key(|instance| instance.mesh.triangles().is_empty());
        let (mut draws, mut outlines) = (Vec::with_capacity(instances.len() + 1), Vec::new());
        for instance in &instances {
            let Some(mut draw) = Draw::from_instance(instance, &render_space, color_space, mips)
            else {
                continue;
            };
            if !is_color_output {
                draw = draw.without_transmission().clone();
            }
            lighting.configure_draw(&mut draw);
            let outline = instance.submesh.material.outline.filter(|outline| outline.width > 0.0);
            outlines
                .extend(outline.filter(|_| is_color_output).map(|outline| (draws.len(), outline)));
            draws.push(draw);
        }

        let environment = lighting.environment.as_ref();
        let environment = environment.filter(|_| draws.iter().any(|draw| draw.uses_environment));
        let has_ground = is_color_output && scene.resolve_ground() == Ground::Shadow;
        let (environment, voxelized) = rayon::join(
            || {
                environment
                    .map(|environment| environments.get_or_create(environment.panorama.as_ref()))
            },
            || {
                let voxel_scene =
                    (lighting.uses_studio_ground || has_ground).then_some(voxel_scene)?;
                voxel_scene.get_or_create(&draws, scene, || poses.compute_animated_min_y(scene))
            },
        );
        let occlusion = voxelized.as_ref().filter(|_| lighting.uses_studio_ground);
        let occlusion = occlusion.map(|voxelized| Arc::clone(&voxelized.occlusion));
        let voxelized = voxelized.filter(|_| has_ground);
        let depth_range =
            voxelized.iter().fold(render_space.depth_range, |depth_range, voxelized| {
                view::extend_depth_range(
                    depth_range,
                    &camera,
                    voxelized.compute_ground_corners(&render_space),
                )
            });
        let view = View::from_camera(
            &camera,
            descriptor.width,
            descriptor.height,
            depth_range,
            descriptor.low_depth_precision,
        );
        let ground = voxelized.and_then(|voxelized| {
            voxelized.create_shadow_catcher(
                lighting.shadow_direction(),
                &render_space,
                &view,
                color_space,
            )
        });

        let sources = lighting.lights.iter().map(get_shadow_source).collect();
        let shadow_maps = shadows.get_or_fit(sources, &draws, &render_space, &descriptor.camera);
        let lights = lighting.lights.iter().zip(shadow_maps);
        let lights = lights.map(|(light, shadow_maps)| {
            PreparedLight::new(light, shadow_maps, &render_space, mips, color_space)
        });
        let lights = lights.collect();

        let outlined: Vec<_> =
            outlines.into_iter().map(|(index, outline)| (&draws[index], outline)).collect();
        let outlines = outline_hulls.create_draws(&outlined, &render_space, &view);
        let triangle_draw_count = draws.partition_point(|draw| !draw.mesh.triangles().is_empty());
        draws[triangle_draw_count..]
            .iter_mut()
            .for_each(|draw| lines_and_points::expand_to_quads(draw, &view));
        draws.retain(|draw| !draw.mesh.vertices().is_empty());
        draws.extend(outlines.into_iter().chain(ground));

        let background =
            if is_color_output { scene.background } else { Vec4::W * scene.background.w };
        let background = background.clamp(Vec4::ZERO, Vec4::ONE);
        PreparedFrame {
            view,
            samples: descriptor.samples,
            output: descriptor.output,
            draws,
            lights,
            shadow_generation: shadows.generation,
            scene_unit_scale: render_space.scale.recip(),
            uniforms: create_frame_uniforms(
                scene,
                &render_space,
                &camera,
                &lighting,
                occlusion.as_deref(),
                environment.as_deref(),
            ),
            environment,
            occlusion,
            background: (background.truncate() * background.w).extend(background.w),
            is_linear: is_color_output && color_space == ColorSpace::Linear,
        }
    }
}

fn create_frame_uniforms(
    scene: &Scene,
    render_space: &RenderSpace,
    camera: &Camera,
    lighting: &Lighting,
    occlusion: Option<&OcclusionVolumes>,
    environment_map: Option<&EnvironmentMap>,
) -> FrameUniforms<f32> {
    let voxel_from_render = occlusion.map_or(DAffine3::ZERO, |occlusion| {
        occlusion.grid_from_scene * render_space.from_scene.inverse()
    });
    let (studio, environment) =
        (lighting.studio.as_ref(), lighting.environment.clone().unwrap_or_default());
    let view_rotation = camera.view_from_world().matrix3;
    FrameUniforms {
        ambient: scene.ambient.into(),
        studio_ambient: studio.map_or(Vec3::ZERO, |studio| studio.ambient).into(),
        studio_ambient_gradient: studio.map_or(Vec3::ZERO, |studio| studio.ambient_gradient).into(),
        light_ambient_sum: scene.lights.iter().map(|light| light.ambient).sum::<Vec3>().into(),
        camera_backward: view_rotation.row(2).into(),
        camera_right: view_rotation.row(0).into(),
        exposure: scene.exposure.max(0.0),
        perspective: f32::from(!matches!(camera.projection, Projection::Orthographic { .. })),
        near: render_space.depth_range[0].max(0.0) as f32,
        far: render_space.depth_range[1] as f32,
        camera_voxel_position: voxel_from_render.translation.into(),
        voxels_per_unit: voxel_from_render.matrix3.x_axis.x as f32,
        environment_x: (environment.rotation * DVec3::X).into(),
        environment_y: (environment.rotation * DVec3::Y).into(),
        environment_resolution: environment_map
            .map_or(0.0, |environment_map| (environment_map.width - 1) as f32),
        environment_strength: environment.strength,
    }
}
