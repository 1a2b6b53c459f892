//! Sources or bitcode and a Pipeline become an object or an executable.

mod arguments;
mod bare_metal;
mod bitcode;
pub mod cargo;
mod clang;
mod dependencies;
mod extensions;
mod former;
mod gcc;
pub mod guide;
mod processor;
mod profile;
pub mod rustc;
mod sdk;
mod sysroot;
mod system;
pub mod toolchain;

use anyhow::{Context, Result};

use crate::config::core::Core;
use crate::llvm::Module;

pub use arguments::{group, optional};
pub use bitcode::{adopt, compile_bitcode};
pub use clang::{Compilation, Language};
pub use dependencies::files_in_rule;
pub(crate) use profile::STEP_LINE;
pub use sdk::Sdk;

/// The core that code is compiled for unless the user names one.
pub const DEFAULT_CPU: &str = "cortex-a8";

/// The variable with flags that `cc` and `c++` put before their arguments.
pub const FLAGS_VARIABLE: &str = "CORTUNE_FLAGS";

/// The words of [`FLAGS_VARIABLE`], split as the shell would.
pub fn flags_from_environment() -> Result<Vec<String>> {
    let text = std::env::var_os(FLAGS_VARIABLE).unwrap_or_default();
    let words = text.to_str().and_then(shlex::split);
    words.with_context(|| format!("{FLAGS_VARIABLE} has an open quote, or is not UTF-8"))
}

/// Whether flags ask for code without an operating system.
pub fn is_for_bare_metal(flags: &[String]) -> bool {
    let parsed = arguments::Arguments::parse(flags.iter().map(Into::into));
    parsed.is_ok_and(|arguments| bare_metal::is_wanted(&arguments))
}

/// The core for bitcode that names none of ours: one that has all its instructions.
pub fn core_for(module: &Module) -> &'static str {
    Core::standing_for(module.architecture()).unwrap_or(DEFAULT_CPU)
}

/// The cores that Cortune tunes for: those with both a description and a pipeline.
pub fn cores() -> Vec<&'static str> {
    let pipelines = crate::config::Pipeline::builtin_names();
    crate::config::builtin::names("cores")
        .into_iter()
        .filter(|core| pipelines.contains(core))
        .collect()
}
