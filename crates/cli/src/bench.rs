//! `inei bench`.

use std::{
    f64::consts::TAU,
    io::{Write, stdout},
    path::PathBuf,
    time::Instant,
};

use inei::{Error, Loaded, Options, Renderer, SimdLevel, glam::DQuat};

use crate::{CommandResult, input::Input, render::create_image_path_parser};

#[derive(clap::Args)]
pub struct Bench {
    /// Number of frames to time, after one warm-up frame
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,

    /// Print the timings as JSON
    #[arg(long)]
    json: bool,

    /// SIMD level, such as avx2 (default: the highest supported)
    #[arg(long, value_name = "NAME")]
    simd: Option<SimdLevel>,

    /// Write the last frame to this file
    #[arg(short, long, value_name = "LAST", value_parser = create_image_path_parser())]
    output: Option<PathBuf>,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    input: Input,
}

impl Bench {
    /// Returns the render time of each frame in milliseconds.
    fn measure_frame_times(&self, loaded: Loaded) -> Result<Vec<f64>, Error> {
        self.input.check_output_conflicts(&loaded, &self.output)?;
        let mut scene = loaded.scene;
        // Fix the camera, so that it does not follow the rotating objects.
        self.options.check(&scene)?;
        scene.camera = Some(self.options.camera(&scene));
        let options = Options { camera: None, ..self.options.clone() };
        let rotate_scene = |frame_index: f64| {
            let rotation = DQuat::from_rotation_y(TAU * frame_index / f64::from(self.frames));
            let mut rotated_scene = scene.clone();
            rotated_scene.objects.iter_mut().for_each(|object| object.rotate(rotation));
            rotated_scene
        };
        // Warm up at a distinct angle, or the first timed frame would reuse cached shadow maps.
        let mut renderer = Renderer::with_simd_level(self.simd.unwrap_or_default());
        let mut picture = renderer.render(&rotate_scene(-0.01), &options)?;

        let mut frame_times_ms = Vec::new();
        for frame_index in 0..self.frames {
            let rotated_scene = rotate_scene(frame_index.into());
            let start = Instant::now();
            renderer.render_into(&rotated_scene, &options, &mut picture)?;
            frame_times_ms.push(start.elapsed().as_secs_f64() * 1e3);
        }
        if let Some(output) = &self.output {
            picture.save(output)?;
        }
        Ok(frame_times_ms)
    }

    pub fn run(self) -> CommandResult {
        let mut frame_times_ms =
            self.input.with_loaded(&self.options, |loaded| self.measure_frame_times(loaded))?;
        frame_times_ms.sort_by(f64::total_cmp);
        let (frame_count, size) = (frame_times_ms.len(), self.options.size);
        let (min_ms, max_ms) = (frame_times_ms[0], frame_times_ms[frame_count - 1]);
        let median_ms =
            frame_times_ms[(frame_count - 1) / 2].midpoint(frame_times_ms[frame_count / 2]);
        if self.json {
            let report = serde_json::json!({
                "median_ms": median_ms, "min_ms": min_ms, "max_ms": max_ms, "frames": frame_count,
                "width": size.width(), "height": size.height(), "samples": self.options.samples as u8,
            });
            writeln!(stdout(), "{report}")?;
        } else {
            writeln!(
                stdout(),
                "{median_ms:.2} ms a frame at {size} (median of {frame_count}, from {min_ms:.2} to {max_ms:.2})"
            )?;
        }
        Ok(())
    }
}
