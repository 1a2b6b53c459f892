use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::config::cache;
use crate::target::sandbox;

/// Run a project's build where it can change only one folder
#[derive(clap::Args)]
pub struct Args {
    /// That folder
    folder: PathBuf,
    /// The shell command
    script: OsString,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut shell = Command::new("sh");
        shell.arg("-ec").arg(self.script).env("CORTUNE_CACHE", cache::root()?);
        // Tools such as ccache must be able to write where they think they can.
        for variable in ["TMPDIR", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "CCACHE_DIR"] {
            shell.env(variable, &self.folder);
        }
        let logs = ["/dev/stdout", "/dev/stderr"].map(Path::new).into_iter();
        let logs = logs.filter(|log| log.is_file());
        sandbox::enter(&logs.chain([&*self.folder]).collect::<Vec<_>>())?;
        Err(shell.exec()).context("cannot run sh")
    }
}
