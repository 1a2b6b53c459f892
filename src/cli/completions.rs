use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        let mut command = super::Command::command()
            .mut_subcommand("cc", super::cc::with_options)
            .mut_subcommand("c++", super::cc::with_options);
        clap_complete::generate(self.shell, &mut command, "cortune", &mut script);
        super::print(&String::from_utf8(script)?)
    }
}
