mod apply;
mod train;

use std::process::ExitCode;

use anyhow::Result;

/// Learn ten pipelines that suit most programs, or try them on one
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Apply(apply::Args),
    Train(train::Args),
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Apply(args) => args.run(),
            Command::Train(args) => args.run(),
        }
    }
}
