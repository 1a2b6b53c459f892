//! Compiles bitcode in this process.

use anyhow::Result;

use super::profile::{self, SampleProfile};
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
    let profile = SampleProfile::of(pipeline)?;
    for (name, value) in profile::OPTIONS.iter().filter(|_| profile.is_some()) {
        llvm::set_option(name, value)?;
    }
    if let Some(profile) = profile.as_ref().filter(|profile| profile.has_steps) {
        llvm::set_option(profile::STEPS_OPTION, &profile.path.to_string_lossy())?;
    }
    adopt(pipeline)?;
    let profile = profile.as_ref().map(|profile| profile.path.as_path());
    module.compile(cpu, &pipeline.level().to_string(), profile, format)
}

/// Makes `pipeline` the one that this process's default pipelines follow.
pub fn adopt(pipeline: &Pipeline) -> Result<()> {
    pipeline.llvm_options()?.iter().try_for_each(|(name, value)| llvm::set_option(name, value))
}
