//! The build of the plugin with AddressSanitizer and UBSan.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::support::{output_of, repository};

const PLUGIN: &str = "CORTUNE_PLUGIN";

/// The variables that make `cortune cc` use it, once it is up to date. A plugin that the user has
/// named takes its place.
pub fn environment() -> Result<Vec<(&'static str, PathBuf)>> {
    let named = std::env::var_os(PLUGIN).map(PathBuf::from);
    let goal = if named.is_some() { "checked-clang" } else { "checked-plugin" };
    output_of(Command::new("make").arg(goal).current_dir(repository("")))?;
    Ok(vec![
        (PLUGIN, named.unwrap_or_else(|| repository("target/checked/libcortune.so"))),
        ("CORTUNE_LLVM_BIN", repository("target/checked/bin")),
    ])
}
