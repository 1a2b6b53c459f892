//! The shared plain types and their files.

pub mod best10;
pub mod board;
pub mod builtin;
pub mod cache;
pub mod core;
pub mod experiment;
pub mod names;
pub mod pipeline;
pub mod profile;
pub mod reads;
pub mod space;
pub mod ssh;
pub mod tiers;
pub mod yaml;

use std::path::{Component, Path, PathBuf};

pub use pipeline::Pipeline;

/// A plugin to load in place of the built-in one: `$CORTUNE_PLUGIN`.
pub fn plugin_override() -> Option<PathBuf> {
    std::env::var_os("CORTUNE_PLUGIN").filter(|path| !path.is_empty()).map(Into::into)
}

/// Whether a path leads nowhere but down from the folder that it starts in.
pub fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}
