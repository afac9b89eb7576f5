//! `inei info`.

use std::io::{Write, stdout};

use crate::{CommandResult, flag_names::spell_as_flags, input::Input};

#[derive(clap::Args)]
pub struct Info {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: Input,
}

impl Info {
    pub fn run(self) -> CommandResult {
        let load_options = inei::LoadOptions {
            skip_invisible_textures: false,
            ..self.input.load_args.to_load_options()
        };
        let report =
            inei::load_for_rendering(&self.input.path, &load_options, &Default::default())?.report;
        let text =
            if self.json { serde_json::to_string_pretty(&report)? } else { report.to_string() };
        Ok(writeln!(stdout(), "{}", spell_as_flags(text))?)
    }
}
