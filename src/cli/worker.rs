use std::process::ExitCode;

use anyhow::Result;

/// Build and run candidates for the tuner that has started this process
#[derive(clap::Args)]
pub struct Args {
    /// The name of the scratch folder
    scratch: String,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        crate::tune::worker::serve(&self.scratch).map(|()| ExitCode::SUCCESS)
    }
}
