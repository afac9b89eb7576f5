//! `inei view`.

use std::path::PathBuf;

use inei::Options;

use crate::{CommandResult, input::LoadArgs};

#[derive(clap::Args)]
#[command(
    mut_arg("size", |size| size.default_value("1000x720").help("Initial viewport width and height")),
    mut_arg("backend", |backend| backend.default_value("auto"))
)]
pub struct View {
    /// A model or TOML scene file; if omitted, drop one onto the window
    #[arg(value_name = "INPUT")]
    path: Option<PathBuf>,

    /// Print the presentation time and render time of each frame
    #[arg(long)]
    stats: bool,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    load_args: LoadArgs,
}

impl View {
    pub fn run(self) -> CommandResult {
        let Self { path, stats, options, load_args } = self;
        Ok(inei_viewer::run(inei_viewer::LaunchOptions {
            path,
            options,
            load_options: inei::LoadOptions {
                skip_invisible_textures: false,
                ..load_args.to_load_options()
            },
            print_stats: stats,
        })?)
    }
}
