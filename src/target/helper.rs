//! Builds a C program of ours for another machine, once, into the user's cache.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::debian;
use crate::compile::toolchain::{FIX_BRANCH_ERRATUM, TRIPLE, llvm_tool};
use crate::config::cache;

/// The flags for any hard-float ARMv7-A board, with or without NEON.
pub fn arm_flags() -> Vec<String> {
    vec![
        format!("--target={TRIPLE}"),
        "-mfpu=vfpv3-d16".to_owned(),
        format!("-Wl,{FIX_BRANCH_ERRATUM}"),
    ]
}

/// Returns the path of the executable.
pub fn build(source: &str, flags: &[&str]) -> Result<PathBuf> {
    let name = cache::hash(format!("{source}{flags:?}{}", std::env::consts::ARCH));
    let folder = cache::folder("helpers")?;
    let path = folder.join(name);
    if !path.exists() {
        let work = tempfile::tempdir_in(folder)?;
        fs::write(work.path().join("main.c"), source)?;
        let mut clang = Command::new(llvm_tool("clang")?);
        debian::run(clang.args(flags).args(["main.c", "-o", "main"]).current_dir(&work))?;
        fs::rename(work.path().join("main"), &path)?;
    }
    Ok(path)
}
