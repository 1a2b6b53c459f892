//! The command line: one file a command, which parses, calls and prints.

mod completions;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Makes C and C++ run faster on Cortex-A8 and Cortex-A9, with the same results.
#[derive(Parser)]
#[command(name = "cortune", version)]
enum Command {
    Completions(completions::Args),
}

/// Runs the command that the process's arguments name.
pub fn run() -> Result<ExitCode> {
    match Command::parse() {
        Command::Completions(args) => args.run(),
    }
}
