//! The CPU backend, which renders views in batches.

use std::collections::VecDeque;

use inei_backend_cpu::RenderJob;
use inei_scene::Scene;

use super::{PendingView, RenderBackend, SharedResources};
use crate::{Error, threads};

/// The number of views rendered concurrently per thread. More would only increase memory use.
const VIEWS_PER_THREAD: usize = 4;

#[derive(Default)]
pub struct CpuBackend;

impl RenderBackend for CpuBackend {
    fn render_views(
        &mut self,
        SharedResources { preparer, rasterizer }: &mut SharedResources,
        scene: &Scene,
        views: &mut VecDeque<PendingView>,
    ) -> Result<(), Error> {
        threads::run(|| {
            while !views.is_empty() {
                let batch_size = views.len().min(VIEWS_PER_THREAD * rayon::current_num_threads());
                let frames: Vec<_> = (views.range(..batch_size))
                    .map(|view| preparer.prepare_frame(scene, &view.descriptor))
                    .collect();
                let mut jobs: Vec<_> = (frames.iter().zip(views.drain(..batch_size)))
                    .map(|(frame, view)| RenderJob { frame, pixels: view.pixels, aovs: view.aovs })
                    .collect();
                rasterizer.render(&mut jobs);
            }
        });
        Ok(())
    }
}
