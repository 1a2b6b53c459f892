//! Makes the file system read-only, but for some folders, with Linux's Landlock.

use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, ensure};
use landlock::{
    ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, path_beneath_rules,
};

use crate::config::cache;

/// Names further folders that may be written to, with colons between.
pub const WRITABLE_VARIABLE: &str = "CORTUNE_WRITABLE";
/// Devices that keep nothing.
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// The folders that the user has opened to builds and programs.
pub fn opened_by_user() -> Vec<PathBuf> {
    let list = std::env::var_os(WRITABLE_VARIABLE).unwrap_or_default();
    std::env::split_paths(&list).filter(|path| path.is_absolute()).collect()
}

/// Confines the calling thread for good, with all that it starts.
pub fn enter(writable: &[&Path]) -> Result<()> {
    let mut paths = opened_by_user();
    if paths.iter().any(|path| path == Path::new("/")) {
        return Ok(());
    }
    // The driver unpacks its plugin and profiles there, also when a build calls it.
    paths.push(cache::folder("files")?);
    paths.extend(DEVICES.map(Path::new).iter().chain(writable).map(|path| path.to_path_buf()));
    let writing = AccessFs::from_write(ABI::V3);
    let restrict = || {
        let ruleset = Ruleset::default().handle_access(writing)?.create()?;
        ruleset.add_rules(path_beneath_rules(paths, writing))?.restrict_self()
    };
    ensure!(
        restrict().context("cannot set up Landlock")?.ruleset != RulesetStatus::NotEnforced,
        "builds and programs cannot be kept from your files, as this kernel has no Landlock \
         (Linux 5.13); to run them unconfined, set {WRITABLE_VARIABLE}=/"
    );
    Ok(())
}

/// Does `work` on a confined thread.
pub fn within<T: Send>(writable: &[&Path], work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let confined = scope.spawn(|| enter(writable).and_then(|()| work()));
        confined.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
