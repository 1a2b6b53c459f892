//! Sources or bitcode and a Pipeline become an object or an executable.

mod arguments;
mod bitcode;
mod clang;
mod dependencies;
mod former;
mod processor;
mod profile;
pub mod toolchain;

pub use arguments::group;
pub use bitcode::{adopt, compile_bitcode};
pub use clang::{Compilation, Language};
pub use dependencies::files_in_rule;

/// The core that code is compiled for unless the user names one.
pub const DEFAULT_CPU: &str = "cortex-a8";

/// The cores that Cortune tunes for: those with both a description and a pipeline.
pub fn cores() -> Vec<&'static str> {
    let pipelines = crate::config::Pipeline::builtin_names();
    crate::config::builtin::names("cores")
        .into_iter()
        .filter(|core| pipelines.contains(core))
        .collect()
}
