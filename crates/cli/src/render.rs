//! `inei render`.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use clap::builder::{ArgPredicate, PathBufValueParser, TypedValueParser};
use inei::{Backend, Format, Options, Renderer};

use crate::{
    CommandResult,
    batch::{BatchArgs, Role},
    create_usage_error,
    input::{Input, LoadArgs},
    standard_output::{is_standard_output, open_standard_output},
    thumbnails::ThumbnailJob,
};

#[derive(clap::Args)]
#[command(mut_arg("size", |size| size.default_value_if("sheet", ArgPredicate::IsPresent, "256")))]
pub struct Render {
    /// A model (glTF, GLB, VRM, PMX, PMD, OBJ, STL, PLY, or a zip) or a TOML scene file; or
    /// several, and directories to search for models
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// The image to write: .png, .jpg or .webp, or - for standard output; or a directory, for an image of each model
    #[arg(short, long, value_name = "OUT", required_unless_present = "sheet")]
    output: Option<PathBuf>,

    /// What -o writes, whatever its extension (by default png in a directory and for -o -)
    #[arg(long, value_parser = ["png", "jpg", "webp"], requires = "output")]
    format: Option<String>,

    /// Write a labeled contact sheet of all models, each at --size (default: 256)
    #[arg(long, value_name = "FILE", value_parser = create_image_path_parser())]
    sheet: Option<PathBuf>,

    #[command(flatten)]
    batch: BatchArgs,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    load_args: LoadArgs,
}

/// Returns a parser that rejects unsupported image extensions before any work starts.
pub fn create_image_path_parser() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| Format::of_path(&path).map(|_| path))
}

impl Render {
    pub fn run(self, role: Role) -> CommandResult {
        let Self { inputs, output, format, sheet, batch, options, load_args } = self;
        let is_directory = |path: &Path| {
            !is_standard_output(path) && path.is_dir()
                || path.to_string_lossy().ends_with(std::path::is_separator)
        };
        match (&inputs[..], output) {
            ([path], Some(output))
                if sheet.is_none() && !path.is_dir() && !is_directory(&output) =>
            {
                if batch.timeout.is_some() {
                    let message = "--timeout applies only to a batch. Give -o a directory, or omit --timeout.";
                    return Err(create_usage_error("render", message).into());
                }
                let stdout = open_standard_output("render", &output)?;
                let format = format.or_else(|| stdout.is_some().then(|| "png".into()));
                let format_path =
                    format.map_or(output.clone(), |format| output.with_added_extension(format));
                let format = Format::of_path(&format_path)
                    .map_err(|error| create_usage_error("render", error))?;
                let input = Input { path: path.clone(), load_args };
                let bytes = input.with_loaded(&options, |loaded| {
                    input.check_output_conflicts(&loaded, stdout.is_none().then_some(&output))?;
                    let mut renderer = Renderer::new();
                    let picture = renderer.render(&loaded.scene, &options)?;
                    // Deallocation takes as long as the single-threaded encoding, so run it on
                    // another core.
                    if options.backend == Backend::Cpu {
                        inei::in_background(move || drop((renderer, loaded)));
                    }
                    picture.encode(format)
                })?;
                match stdout {
                    Some(mut stdout) => Ok(stdout.write_all(&bytes)?),
                    None => Ok(inei::write_atomically(&output, |file| file.write_all(&bytes))?),
                }
            }
            (_, Some(output))
                if is_standard_output(&output)
                    || !is_directory(&output) && Format::of_path(&output).is_ok() =>
            {
                let message = format!(
                    "-o {output:?} names one image. Give -o a directory for one image per model, or use --sheet for a contact sheet."
                );
                Err(create_usage_error("render", message).into())
            }
            (_, output_directory) => {
                let extension = format.unwrap_or("png".into());
                ThumbnailJob {
                    output_directory,
                    extension,
                    sheet_path: sheet,
                    options,
                    load_options: load_args.to_load_options(),
                    reporter: batch,
                }
                .run(&inputs, role)
            }
        }
    }
}
