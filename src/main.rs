//! The `cortune` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    cortune::cli::run().unwrap_or_else(|error| {
        eprintln!("cortune: error: {error:#}");
        ExitCode::FAILURE
    })
}
