//! The options of a run.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::config::tiers::Thresholds;

/// What to run, and how.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Bitcode, or IR as text.
    pub program: PathBuf,
    /// The program's `argv[0]`, in place of that path.
    pub name: Option<OsString>,
    /// The command that runs the program if it executes its own file. Its name, `--` and its
    /// arguments are added.
    pub again: Vec<OsString>,
    /// Those after the program's name.
    pub arguments: Vec<OsString>,
    /// Shared libraries, as `dlopen` takes them.
    pub libraries: Vec<OsString>,
    /// The core for ARM bitcode. The default is the bitcode's own.
    pub cpu: Option<String>,
    /// A board for ARM bitcode, in place of the core's usual one.
    pub board: Option<PathBuf>,
    /// The top tier's pipeline for ARM bitcode.
    pub pipeline: Option<PathBuf>,
    /// Where the C library for ARM bitcode is.
    pub sysroot: Option<PathBuf>,
    /// In place of the derived ones.
    pub thresholds: Option<Thresholds>,
    /// Whether the thresholds are corrected during the run.
    pub is_dynamic: bool,
    /// Whether a thread waits while its code is optimised.
    pub is_blocking: bool,
    /// Whether to gather statistics, which has a timer sample the program.
    pub wants_statistics: bool,
}
