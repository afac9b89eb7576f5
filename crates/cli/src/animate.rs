//! `inei animate`.

use std::{
    io::{BufWriter, Write},
    path::PathBuf,
};

use inei::{Animation, AnimationOutput, Options, Timing};

use crate::{
    CommandResult, batch::create_progress_bar, create_usage_error, input::Input,
    standard_output::open_standard_output,
};

#[derive(clap::Args)]
pub struct Animate {
    /// What to write: .gif, .png, numbered frames such as frames/####.png, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The format of a single output file, whatever its extension (by default png for -o -)
    #[arg(long, value_parser = ["png", "gif"])]
    format: Option<String>,

    #[command(flatten)]
    timing: Timing,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    input: Input,
}

impl Animate {
    pub fn run(self) -> CommandResult {
        let Self { output, format, timing, options, input } = self;
        let stdout = open_standard_output("animate", &output)?;
        let format = format.as_deref().or(stdout.is_some().then_some("png"));
        let reel = match (AnimationOutput::of_path(&output), format) {
            (Ok(AnimationOutput::Numbered { suffix, .. }), Some(format))
                if !suffix.ends_with(format) =>
            {
                let message =
                    format!("--format {format} conflicts with the frames of -o {output:?}");
                return Err(create_usage_error("animate", message).into());
            }
            (reel @ Ok(AnimationOutput::Numbered { .. }), _) | (reel, None) => {
                reel.map_err(|error| create_usage_error("animate", error))?
            }
            (_, Some("gif")) => AnimationOutput::Gif(output),
            (_, Some(_)) => AnimationOutput::AnimatedPng(output),
        };
        let written = input.with_loaded(&options, |loaded| {
            let animation = Animation::new(loaded.scene.clone(), options.clone(), timing)?;
            if stdout.is_none() {
                input.check_output_conflicts(
                    &loaded,
                    reel.list_modified_files(animation.frames()),
                )?;
            }
            let bar = create_progress_bar(animation.frames().into(), "frames");
            let advance = || bar.inc(1);
            let result = match stdout.map(BufWriter::new) {
                None => animation.save(&reel, advance).map(Ok),
                Some(mut writer) => Ok(match reel {
                    AnimationOutput::Gif(_) => animation.write_gif(&mut writer, advance),
                    _ => animation.write_png(&mut writer, advance),
                }
                .and_then(|()| writer.flush())),
            };
            bar.finish_and_clear();
            result
        })?;
        Ok(written?)
    }
}
