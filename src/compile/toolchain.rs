//! Finds the tools and libraries that compiling needs.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::config::{self, cache};
use crate::llvm::VERSION;

/// The target that Cortune compiles for.
pub const TRIPLE: &str = "armv7a-linux-gnueabihf";

/// Has the linker work around erratum 657417 of the Cortex-A8, by which a Thumb-2 branch that
/// spans two pages may go astray. GNU's linkers do so unasked, but lld does not.
pub const FIX_BRANCH_ERRATUM: &str = "--fix-cortex-a8";

static PLUGIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libcortune.so"));

/// A program of the LLVM that Cortune was built with, or of the one in `$CORTUNE_LLVM_BIN`.
pub fn llvm_tool(name: &str) -> Result<PathBuf> {
    let folder = std::env::var_os("CORTUNE_LLVM_BIN").filter(|folder| !folder.is_empty());
    let path = PathBuf::from(folder.unwrap_or_else(|| env!("CORTUNE_LLVM_BIN").into())).join(name);
    let package = match name {
        "clang" | "clang++" => "clang",
        "ld.lld" => "lld",
        _ => "llvm",
    };
    ensure!(
        path.is_file(),
        "{name} is missing: there is no {}; install {package}-{VERSION} or set CORTUNE_LLVM_BIN",
        path.display()
    );
    Ok(path)
}

/// The plugin's file, unpacked into the cache on first use.
pub fn plugin() -> Result<PathBuf> {
    match config::plugin_override() {
        Some(path) => {
            path.canonicalize().with_context(|| format!("CORTUNE_PLUGIN names {}", path.display()))
        }
        None => cache::unpack_as(env!("CORTUNE_PLUGIN_HASH"), "libcortune.so", PLUGIN),
    }
}

/// An object with the helpers that LLVM calls and libgcc lacks, assembled on first use.
pub(super) fn helpers() -> Result<PathBuf> {
    let source = cache::unpack("helpers.s", include_bytes!("helpers.s"))?;
    let object = source.with_extension("o");
    if !object.exists() {
        let mut clang = Command::new(llvm_tool("clang")?);
        clang.arg(format!("--target={TRIPLE}")).args(["-mno-default-build-attributes", "-c"]);
        let made = clang.arg(source).args(["-o", "-"]).output().context("cannot run clang")?;
        ensure!(made.status.success(), "cannot make {}", object.display());
        cache::write_atomically(&object, &made.stdout)?;
    }
    Ok(object)
}

/// Checks that everything is there to compile and link a program.
pub fn check() -> Result<()> {
    llvm_tool("clang")?;
    llvm_tool("ld.lld")?;
    check_c_library(TRIPLE)?;
    plugin().map(drop)
}

/// Checks for Debian's cross C library and GCC's run-time library, which clang links.
pub(super) fn check_c_library(triple: &str) -> Result<()> {
    ensure!(!triple.contains("musl"), "-mmusl needs a tree with musl; pass --sysroot");
    let debian = triple.replacen("armv7a", "arm", 1);
    let found = ["gcc-cross", "gcc"]
        .iter()
        .any(|gcc| Path::new("/usr/lib").join(gcc).join(&debian).is_dir());
    ensure!(
        found,
        "no C library for {debian} is installed; install g++-{debian} or pass --sysroot"
    );
    Ok(())
}
