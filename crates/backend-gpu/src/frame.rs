//! The render passes of a frame.

use bytemuck::cast_slice;
use inei_prepare::{PreparedFrame, View};
use wgpu::{
    BindGroup, BindingResource, BufferUsages, CommandEncoder, Face, RenderPass, TextureFormat,
    TextureView,
};

use crate::{
    Error, Rasterizer,
    depth_ties::DepthBias,
    draws::{PreparedDraw, Triangles},
    face_groups::{FaceGroup, find_occluding_faces},
    light_buffer::{LIGHT_TEXTURE_WIDTH, LightBuffer, MAX_UNIFORM_VEC4_COUNT, ShadowAtlas},
    pipelines::{Attachments, PassKind},
    resources::Resources,
    shader::{Compositing, ShaderVariantKey},
    targets::{DEPTH_FORMAT, TargetKind},
    uniforms::pack_vec4s,
};

/// The number of transparent layers nearest the camera that are depth-peeled and blended in exact
/// order. Farther ones are blended per draw, from back to front.
pub const LAYERS: usize = 8;

/// The texture that a frame is rendered into.
pub struct Destination<'a> {
    /// Must have a non-sRGB format, because the shader outputs already encoded values.
    pub view: &'a TextureView,
    /// Whether to output premultiplied alpha, as canvases and windows expect.
    pub premultiplied: bool,
}

/// The lighting resources shared by all views of one frame.
pub struct LightingBindings {
    light_buffer: LightBuffer,
    bind_group: BindGroup,
}

impl Rasterizer {
    /// Uploads the frame's resources and renders its shadow maps.
    pub(crate) fn prepare(&mut self, frame: &PreparedFrame) -> Result<LightingBindings, Error> {
        self.resources.update(&self.context, frame)?;
        let shadow_atlas = ShadowAtlas::new(frame, self.context.max_texture_dimension())?;
        let shadow_texture = self.render_shadow_maps(frame, &shadow_atlas);
        let light_buffer = LightBuffer::new(frame, &shadow_atlas, &self.resources.cookie_atlas);

        let (context, resources) = (&self.context, &self.resources);
        let frame_uniforms =
            [vec![[frame.lights.len() as f32; 4]], pack_vec4s(&frame.uniforms)].concat();
        let frame_uniforms =
            context.create_buffer(BufferUsages::UNIFORM, cast_slice(&frame_uniforms));
        let mut padded = light_buffer.vec4s.clone();
        padded.resize(
            padded.len().max(MAX_UNIFORM_VEC4_COUNT).next_multiple_of(LIGHT_TEXTURE_WIDTH),
            [0.0; 4],
        );
        let light_uniform_buffer = context
            .create_buffer(BufferUsages::UNIFORM, cast_slice(&padded[..MAX_UNIFORM_VEC4_COUNT]));
        let light_texture = if light_buffer.fits_uniform_buffer() {
            resources.black_texture.clone()
        } else {
            let size = [LIGHT_TEXTURE_WIDTH, padded.len() / LIGHT_TEXTURE_WIDTH]
                .map(|dimension| dimension as u32);
            context.upload(TextureFormat::Rgba32Float, size, cast_slice(&padded))
        };
        let [fine, coarse] = (frame.occlusion.as_ref())
            .map_or([&resources.empty_volume; 2], |occlusion| {
                resources.volumes.get(occlusion, ()).each_ref()
            });
        let environment = (frame.environment.as_ref())
            .map_or(&resources.black_texture, |map| resources.environments.get(map, ()));
        let bindings = [
            frame_uniforms.as_entire_binding(),
            light_uniform_buffer.as_entire_binding(),
            BindingResource::TextureView(&light_texture),
            BindingResource::TextureView(&shadow_texture),
            BindingResource::TextureView(&resources.cookie_atlas.texture),
            BindingResource::Sampler(&resources.linear_sampler),
            BindingResource::TextureView(fine),
            BindingResource::TextureView(coarse),
            BindingResource::TextureView(environment),
        ];
        Ok(LightingBindings {
            light_buffer,
            bind_group: context.create_bind_group(&self.pipelines.lighting_layout, &bindings),
        })
    }

    fn render_shadow_maps(
        &mut self,
        frame: &PreparedFrame,
        shadow_atlas: &ShadowAtlas,
    ) -> TextureView {
        if shadow_atlas.maps.is_empty() {
            return self.resources.black_texture.clone();
        }
        // Round up, so that the texture is reused while an animated scene's maps vary slightly in
        // size.
        let size = shadow_atlas.layout.size.map(|dimension| {
            dimension.next_multiple_of(512).min(self.context.max_texture_dimension())
        });
        let shadow_texture = self.targets.get_or_create(
            &self.context,
            TargetKind::ShadowAtlas,
            DEPTH_FORMAT,
            size,
            1,
        );
        // Shadow map sizes also depend on the image size.
        let map_sizes = shadow_atlas.maps.iter().map(|map| [map.view.width, map.view.height]);
        let previous =
            self.shadow_generation.replace((frame.shadow_generation, map_sizes.collect()));
        if previous == self.shadow_generation {
            return shadow_texture;
        }
        let mut encoder = self.context.device.create_command_encoder(&Default::default());
        let mut pass = begin_pass(&mut encoder, None, Some(&shadow_texture));
        pass.set_bind_group(2, &self.create_peel_bind_group(&[], 0, false), &[]);
        for (map, [x, y]) in
            shadow_atlas.maps.iter().zip(shadow_atlas.layout.origins.iter().copied())
        {
            pass.set_viewport(
                x as f32,
                y as f32,
                map.view.width as f32,
                map.view.height as f32,
                0.0,
                1.0,
            );
            pass.set_scissor_rect(x, y, map.view.width, map.view.height);
            for prepared in self.prepare_draws(
                &map.view,
                map.caster_indices.iter().map(|&index| &frame.draws[index as usize]),
            ) {
                let is_alpha_tested = prepared.draw.has_varying_alpha();
                let pass_kind = PassKind::Depth { is_alpha_tested, bias: DepthBias::NONE };
                self.encode_draw(
                    &mut pass,
                    &prepared,
                    &Triangles::All,
                    pass_kind,
                    Attachments::DEPTH_MAP,
                );
            }
        }
        drop(pass);
        self.context.queue.submit([encoder.finish()]);
        shadow_texture
    }

    /// Renders `view`, which is the whole frame or one tile of it.
    pub(crate) fn render_view(
        &mut self,
        frame: &PreparedFrame,
        view: &View,
        lighting: &LightingBindings,
        destination: &Destination,
    ) {
        let (size, sample_count) = ([view.width, view.height], frame.samples as u32);
        let format =
            if frame.is_linear { TextureFormat::Rgba8UnormSrgb } else { TextureFormat::Rgba8Unorm };
        let resolved =
            self.targets.get_or_create(&self.context, TargetKind::Resolved, format, size, 1);
        let multisampled = (sample_count > 1).then(|| {
            self.targets.get_or_create(
                &self.context,
                TargetKind::Multisampled,
                format,
                size,
                sample_count,
            )
        });
        let depth_format = self.context.get_depth_stencil_format();
        let depth = self.targets.get_or_create(
            &self.context,
            TargetKind::Depth,
            depth_format,
            size,
            sample_count,
        );
        let attachments =
            Attachments { color: Some(format), depth_stencil: depth_format, sample_count };

        let draws = self.prepare_draws(view, frame.draws.iter());
        let classify = |prepared: &PreparedDraw| Compositing::classify(frame, prepared.draw);
        let select = |kinds: &[Compositing]| -> Vec<_> {
            draws.iter().filter(|prepared| kinds.contains(&classify(prepared))).collect()
        };
        let opaque = select(&[Compositing::Opaque, Compositing::AlphaTested]);
        let (alpha_tested, layered) =
            (select(&[Compositing::AlphaTested]), select(&[Compositing::Layered]));
        let get_depth_pass_kind = |prepared: &PreparedDraw, bias| PassKind::Depth {
            is_alpha_tested: classify(prepared) == Compositing::AlphaTested,
            bias,
        };
        let get_color_pass_kind = |prepared: &PreparedDraw, bias| {
            PassKind::Color(
                ShaderVariantKey::new(frame, &lighting.light_buffer, prepared.draw),
                bias,
            )
        };
        let mut encoder = self.context.device.create_command_encoder(&Default::default());
        let layers = self.peel_depth_layers(&mut encoder, &layered, size);

        // The depth prepass. Alpha tests go last, so that the early depth test skips more of them.
        let mut pass = begin_pass(&mut encoder, None, Some(&depth));
        let prepass = Attachments { color: None, ..attachments };
        pass.set_bind_group(2, &self.create_peel_bind_group(&[], 0, false), &[]);
        for prepared in select(&[Compositing::Opaque]).iter().chain(&alpha_tested) {
            let pass_kind = get_depth_pass_kind(prepared, DepthBias::NONE);
            self.encode_draw(&mut pass, prepared, &Triangles::All, pass_kind, prepass);
        }
        if opaque.iter().any(|prepared| prepared.draw.double_sided) {
            for prepared in &alpha_tested {
                self.encode_draw(
                    &mut pass,
                    prepared,
                    &Triangles::Facing(Face::Front),
                    PassKind::Stencil,
                    prepass,
                );
            }
        }
        drop(pass);

        let color =
            multisampled.as_ref().map_or((&resolved, None), |target| (target, Some(&resolved)));
        let mut pass = begin_pass(&mut encoder, Some(color), Some(&depth));
        pass.set_bind_group(2, &self.create_peel_bind_group(&[], 0, false), &[]);
        pass.set_bind_group(3, &lighting.bind_group, &[]);
        for prepared in opaque.iter().chain(&select(&[Compositing::Ground])) {
            let pass_kind = get_color_pass_kind(prepared, DepthBias::OVER_PREPASS);
            self.encode_draw(&mut pass, prepared, &Triangles::All, pass_kind, attachments);
        }

        let mut groups: Vec<_> = layered
            .iter()
            .flat_map(|prepared| FaceGroup::partition(&self.context, prepared))
            .collect();
        groups.sort_by_key(|group| group.facing == Face::Front);
        for (prepared, facing, bias) in find_occluding_faces(&opaque, &groups) {
            let pass_kind = get_depth_pass_kind(prepared, bias);
            self.encode_draw(
                &mut pass,
                prepared,
                &Triangles::Facing(facing),
                pass_kind,
                attachments,
            );
        }
        let in_layer_order: Vec<_> = groups.iter().collect();
        let mut back_to_front = in_layer_order.clone();
        back_to_front.sort_by(|a, b| {
            view.compute_center_depth(a.prepared.draw)
                .total_cmp(&view.compute_center_depth(b.prepared.draw))
        });
        let layer_passes = (0..=layers.len())
            .rev()
            .flat_map(|layer_index| [(layer_index, false), (layer_index, true)]);
        // Skip the first item: there is no layer after the last, only the fragments behind it.
        for (layer_index, is_between_layers) in layer_passes.skip(1) {
            pass.set_bind_group(
                2,
                &self.create_peel_bind_group(&layers, layer_index, is_between_layers),
                &[],
            );
            for group in if layer_index == LAYERS { &back_to_front } else { &in_layer_order } {
                let pass_kind = get_color_pass_kind(group.prepared, group.get_bias());
                self.encode_draw(
                    &mut pass,
                    group.prepared,
                    &group.triangles,
                    pass_kind,
                    attachments,
                );
            }
        }
        drop(pass);

        self.composite_background(&mut encoder, frame, &resolved, destination);
        self.context.queue.submit([encoder.finish()]);
    }

    /// Renders the depth of each transparent layer at pixel centers, from front to back.
    fn peel_depth_layers(
        &mut self,
        encoder: &mut CommandEncoder,
        draws: &[&PreparedDraw],
        size: [u32; 2],
    ) -> Vec<TextureView> {
        let estimate_layer_count = |prepared: &&PreparedDraw| {
            if prepared.draw.mesh.bounds().is_flat() { 1 } else { LAYERS }
        };
        let layer_count = draws.iter().map(estimate_layer_count).sum::<usize>().min(LAYERS);
        let mut layers = Vec::new();
        // A single planar surface needs no sorting.
        for layer_index in 0..if layer_count > 1 { layer_count } else { 0 } {
            let depth = self.targets.get_or_create(
                &self.context,
                TargetKind::PeelDepth(layer_index),
                DEPTH_FORMAT,
                size,
                1,
            );
            let mut pass = begin_pass(encoder, None, Some(&depth));
            pass.set_bind_group(2, &self.create_peel_bind_group(&layers, layer_index, false), &[]);
            for prepared in draws {
                self.encode_draw(
                    &mut pass,
                    prepared,
                    &Triangles::All,
                    PassKind::DepthPeel,
                    Attachments::DEPTH_MAP,
                );
            }
            layers.push(depth);
        }
        layers
    }

    /// Binds the depths of `layer_index` and the previous layer. The near plane precedes the first
    /// layer, and depth 0 follows the last.
    fn create_peel_bind_group(
        &self,
        layers: &[TextureView],
        layer_index: usize,
        is_between_layers: bool,
    ) -> BindGroup {
        let Resources { white_texture, black_texture, initial_peel_depth, nearest_sampler, .. } =
            &self.resources;
        let previous =
            layer_index.checked_sub(1).map_or(initial_peel_depth, |previous| &layers[previous]);
        let views = [
            previous,
            layers.get(layer_index).unwrap_or(black_texture),
            if is_between_layers { white_texture } else { black_texture },
        ];
        let [previous, current, is_between_layers] = views.map(BindingResource::TextureView);
        self.context.create_bind_group(
            &self.pipelines.peel_layout,
            &[previous, current, is_between_layers, BindingResource::Sampler(nearest_sampler)],
        )
    }

    /// Composites `foreground` over the background into `destination`.
    fn composite_background(
        &mut self,
        encoder: &mut CommandEncoder,
        frame: &PreparedFrame,
        foreground: &TextureView,
        destination: &Destination,
    ) {
        let mut pass = begin_pass(encoder, Some((destination.view, None)), None);
        pass.set_bind_group(
            0,
            &self.context.create_bind_group(
                &self.pipelines.composite_layout,
                &[BindingResource::TextureView(foreground)],
            ),
            &[],
        );
        let format = destination.view.texture().format();
        pass.set_pipeline(self.pipelines.get_composite_pipeline(
            &self.context.device,
            format,
            frame.is_linear,
            destination.premultiplied,
        ));
        pass.set_vertex_buffer(
            0,
            self.context
                .create_buffer(BufferUsages::VERTEX, bytemuck::bytes_of(&frame.background))
                .slice(..),
        );
        pass.draw(0..3, 0..1);
    }
}

/// Begins a pass that clears the `color` target, resolves it, and tests against `depth`. If `color`
/// is `None`, the pass clears and stores the depth and stencil instead.
fn begin_pass<'a>(
    encoder: &'a mut CommandEncoder,
    color: Option<(&TextureView, Option<&TextureView>)>,
    depth: Option<&TextureView>,
) -> RenderPass<'a> {
    fn select_operations<V: Default>(has_color: bool) -> wgpu::Operations<V> {
        if has_color {
            wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Discard }
        } else {
            wgpu::Operations {
                load: wgpu::LoadOp::Clear(V::default()),
                store: wgpu::StoreOp::Store,
            }
        }
    }
    let has_color = color.is_some();
    let color = color.map(|(view, resolve_target)| {
        let store =
            if resolve_target.is_some() { wgpu::StoreOp::Discard } else { wgpu::StoreOp::Store };
        let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT), store };
        Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target, ops })
    });
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: color.as_slice(),
        depth_stencil_attachment: depth.map(|view| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops: Some(select_operations(has_color)),
            stencil_ops: view
                .texture()
                .format()
                .has_stencil_aspect()
                .then(|| select_operations(has_color)),
        }),
        ..Default::default()
    })
}
