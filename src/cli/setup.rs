use std::process::ExitCode;

use anyhow::Result;

use crate::compile::toolchain;
use crate::target::emulator;

/// Check the toolchain, and build the emulator into the cache if it is not there
///
/// Compiling needs no emulator, and `cortune run` builds it on first use.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        toolchain::check()?;
        let paths = [
            ("compiler", toolchain::llvm_tool("clang")?),
            ("plugin", toolchain::plugin()?),
            ("emulator", emulator::path()?),
        ];
        super::print(&paths.map(|(what, path)| format!("{what:<9} {}\n", path.display())).concat())
    }
}
