//! The input path and load flags shared by the subcommands.

use std::{
    fs,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use clap::builder::TypedValueParser;
use inei::{Error, LoadOptions, Loaded, Options, scene::Up};

#[derive(clap::Args)]
pub struct Input {
    /// A model (glTF, GLB, VRM, PMX, PMD, OBJ, STL, PLY, or a zip containing one) or a TOML scene
    /// file
    #[arg(value_name = "INPUT")]
    pub path: PathBuf,

    #[command(flatten)]
    pub load_args: LoadArgs,
}

#[derive(clap::Args)]
pub struct LoadArgs {
    /// The model's up axis (default: z for STL, otherwise y)
    #[arg(long, value_enum, help_heading = "Reading")]
    up: Option<Up>,

    /// Let the model read materials and textures from anywhere below this directory, and confine a scene file to it and its own
    #[arg(long, value_name = "DIR", help_heading = "Reading")]
    root: Option<PathBuf>,

    /// The model to open in a zip archive
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    entry: Option<String>,

    /// The animation to play, by name or number from 1 (default: the first)
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    clip: Option<String>,

    /// Light the scene with an HDR or EXR environment map, or the built-in `studio`
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    environment: Option<PathBuf>,

    /// Treat warnings and repairs as errors
    #[arg(long, help_heading = "Reading")]
    strict: bool,

    /// Number of threads (default: one per core)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024).map(usize::from))]
    threads: Option<usize>,
}

impl LoadArgs {
    pub fn thread_count(&self) -> Option<NonZeroUsize> {
        self.threads.and_then(NonZeroUsize::new)
    }

    /// Returns the load options. Also applies `--threads` to the thread pool, if given.
    pub fn to_load_options(&self) -> LoadOptions {
        if self.threads.is_some() {
            inei::set_threads(self.thread_count());
        }
        LoadOptions {
            root: self.root.clone(),
            up: self.up,
            strict: self.strict,
            entry: self.entry.clone(),
            clip: self.clip.clone(),
            environment: self.environment.clone(),
            skip_invisible_textures: true,
        }
    }
}

impl Input {
    /// Loads the input, prints its warnings and passes it to `task`. Everything runs in inei's
    /// thread pool, so that its workers do not sleep between steps.
    pub fn with_loaded<T: Send>(
        &self,
        options: &Options,
        task: impl FnOnce(Loaded) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let load_options = self.load_args.to_load_options();
        inei::in_pool(|| {
            let loaded = inei::load_for_rendering(&self.path, &load_options, options)?;
            for warning in &loaded.report.warnings {
                crate::print_message(format_args!("warning: {warning}"));
            }
            task(loaded)
        })
    }

    /// Fails if any of `outputs` would overwrite a loaded file.
    pub fn check_output_conflicts(
        &self,
        loaded: &Loaded,
        outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<(), Error> {
        check_output_conflicts(&self.path, loaded, outputs)
    }
}

/// Fails if any of `outputs` would overwrite a file that was loaded for `input`.
pub fn check_output_conflicts(
    input: &Path,
    loaded: &Loaded,
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Error> {
    let input_files: Vec<_> = loaded.report.files.iter().flat_map(fs::canonicalize).collect();
    match outputs.into_iter().flat_map(fs::canonicalize).find(|output| input_files.contains(output))
    {
        None => Ok(()),
        Some(output) => Err(Error::output_conflict(
            output,
            format!(
                "is an input file of {input:?}, and would be overwritten. Choose another output path."
            ),
        )),
    }
}
