//! The shared plain types and their files.

pub mod board;
pub mod builtin;
pub mod cache;
pub mod core;
pub mod experiment;
pub mod names;
pub mod pipeline;
pub mod profile;
pub mod ssh;
pub mod yaml;

pub use pipeline::Pipeline;

/// A plugin to load in place of the built-in one: `$CORTUNE_PLUGIN`.
pub fn plugin_override() -> Option<std::path::PathBuf> {
    std::env::var_os("CORTUNE_PLUGIN").filter(|path| !path.is_empty()).map(Into::into)
}
