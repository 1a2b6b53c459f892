use std::process::ExitCode;

use anyhow::Result;

use crate::compile::toolchain;

/// Print the plugin's path, for opt, clang, llc and ld.lld
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        super::print(&format!("{}\n", toolchain::plugin()?.display()))
    }
}
