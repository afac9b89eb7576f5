//! System integration files generated from the command definition: completions, man pages and a
//! thumbnailer entry.

use std::{
    fs,
    io::{Write, stdout},
    path::PathBuf,
};

use clap::CommandFactory;
use inei::Error;

use crate::{Command, CommandResult, create_usage_error, standard_output::create_directory_parser};

#[derive(clap::Args)]
pub struct Completions {
    /// The target shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> CommandResult {
        // Buffer the script, because the generator panics on write errors such as a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "inei", &mut script);
        Ok(stdout().write_all(&script)?)
    }
}

#[derive(clap::Args)]
pub struct Man {
    /// The command whose page to print (default: the overview)
    #[arg(value_name = "COMMAND", conflicts_with = "output")]
    command: Option<String>,

    /// Write all pages to this directory, such as ~/.local/share/man/man1
    #[arg(short, long, value_name = "DIR", value_parser = create_directory_parser())]
    output: Option<PathBuf>,
}

impl Man {
    pub fn run(self) -> CommandResult {
        let mut root_command = Command::command().disable_help_subcommand(true);
        root_command.build();
        let Some(directory) = self.output else {
            let command = self.command.map_or(Ok(&root_command), |name| {
                let create_unknown_error =
                    || create_usage_error("man", format!("inei has no command {name:?}"));
                root_command.find_subcommand(&name).ok_or_else(create_unknown_error)
            })?;
            return Ok(create_man_page(command).render(&mut stdout().lock())?);
        };
        fs::create_dir_all(&directory)
            .map_err(|source| Error::Write { path: directory.clone(), source })?;
        for page in root_command.get_subcommands().chain([&root_command]).map(create_man_page) {
            inei::write_atomically(&directory.join(page.get_filename()), |file| page.render(file))?;
        }
        Ok(())
    }
}

fn create_man_page(command: &clap::Command) -> clap_mangen::Man {
    clap_mangen::Man::new(command.clone()).source(concat!("inei ", env!("CARGO_PKG_VERSION")))
}

/// The types of shared-mime-info with their aliases, those of [`MIME_PACKAGE`], and those that
/// other programs register for PLY.
const MEDIA_TYPES: &str = "model/obj;\
    model/stl;model/x.stl-ascii;model/x.stl-binary;application/sla;\
    model/gltf+json;model/gltf-binary;\
    model/x-ply;model/x-vrm;model/x-pmx;model/x-pmd;\
    application/x-ply;application/vnd.ply;";

/// Defines the formats that shared-mime-info lacks. File managers match thumbnailers by type only.
const MIME_PACKAGE: &str = include_str!("mime.xml");

#[derive(clap::Args)]
pub struct Thumbnailer {
    /// Print instead the MIME package that the entry needs for PLY, VRM, PMX and PMD files
    #[arg(long)]
    mime: bool,
}

impl Thumbnailer {
    /// Prints a freedesktop.org thumbnailer entry, or its MIME package.
    pub fn run(self) -> CommandResult {
        if self.mime {
            return Ok(stdout().write_all(MIME_PACKAGE.as_bytes())?);
        }
        // Some file managers give an output name with no extension.
        let exec = "inei render %i -o %o --format png --size %s --background transparent";
        Ok(writeln!(
            stdout(),
            "[Thumbnailer Entry]\nTryExec=inei\nExec={exec}\nMimeType={MEDIA_TYPES}"
        )?)
    }
}
