//! Compiles bitcode in this process.

use anyhow::Result;

use crate::config::Pipeline;
use crate::llvm::{self, Format, Module};

/// Runs `pipeline` on `module` for `cpu`. LLVM's options belong to the process, so each process
/// can call this with one pipeline only.
pub fn compile_bitcode(
    module: Module,
    pipeline: &Pipeline,
    cpu: &str,
    format: Format,
) -> Result<Vec<u8>> {
    for (name, value) in pipeline.llvm_options()? {
        llvm::set_option(&name, &value)?;
    }
    module.compile(cpu, &pipeline.level().to_string(), format)
}
