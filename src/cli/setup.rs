use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::compile::toolchain;
use crate::target::emulator;

/// Check the toolchain, and build the emulator into the cache if it is not there
///
/// Compiling needs no emulator, and `cortune run` builds it on first use.
#[derive(clap::Args)]
pub struct Args {
    /// For packagers: build the emulator anew in this new folder, beside its source and its terms
    #[arg(long, value_name = "FOLDER")]
    export_emulator: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(folder) = &self.export_emulator {
            return emulator::export(folder).map(|()| ExitCode::SUCCESS);
        }
        toolchain::check()?;
        let paths = [
            ("compiler", toolchain::llvm_tool("clang")?),
            ("plugin", toolchain::plugin()?),
            ("emulator", emulator::path()?),
        ];
        super::print(&paths.map(|(what, path)| format!("{what:<9} {}\n", path.display())).concat())
    }
}
