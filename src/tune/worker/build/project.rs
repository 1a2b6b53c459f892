//! The compilations and the link of a program, for a command that builds it in ways of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::plan::Plan;
use super::{recording, script};
use crate::config::Pipeline;
use crate::config::board::Board;
use crate::config::experiment::{Limits, Program};
use crate::tune::worker::child;
use crate::tune::worker::image::Image;
use crate::tune::worker::run::PROGRAM_NAME;

const WORK: &str = "work";

/// Builds a project once, below `scratch`. Gives its plan and, if there is one, the copy of its
/// folder that the plan refers to. The caller must have no other thread.
pub fn plan_of(
    program: &Program,
    pipeline: &Pipeline,
    (board, limits): (&Board, &Limits),
    scratch: &Path,
) -> Result<(Plan, Option<PathBuf>)> {
    if program.build.is_none() {
        return Ok((Plan::of_sources(program, board), None));
    }
    let work = scratch.join(WORK);
    fs::create_dir_all(work.join(script::CALLS))?;
    script::write(scratch, program, pipeline, board, &[])?;
    let executable = run_script(scratch, Some(&work), None, limits)?;
    check_calls(&work)?;
    let plan = recording::plan(&work, &program.folder, &Image::parse(&executable)?.hash()?);
    let plan = plan.context(
        "the build cannot be replayed: it must link objects and static libraries just as $CC made \
         them; name its compile_commands.json instead",
    )?;
    Ok((plan, Some(work.join(script::COPY))))
}

/// Runs the script in `folder`, and returns the executable. A project's build is left in `keep`.
pub(super) fn run_script(
    folder: &Path,
    keep: Option<&Path>,
    snapshot: Option<&Path>,
    limits: &Limits,
) -> Result<Vec<u8>> {
    let mut shell = Command::new("sh");
    shell.arg(folder.join(script::SCRIPT_FILE)).env("TMPDIR", folder);
    shell.env("CORTUNE", std::env::current_exe()?);
    shell.env(script::KEEP_VARIABLE, keep.unwrap_or(Path::new("")));
    shell.env(script::SNAPSHOT_VARIABLE, snapshot.unwrap_or(Path::new("")));
    child::execute("the build", limits, &mut shell)?;
    Ok(fs::read(folder.join(PROGRAM_NAME))?)
}

pub(super) fn check_calls(work: &Path) -> Result<()> {
    ensure!(
        fs::read_dir(work.join(script::CALLS))?.next().is_some(),
        "the build command used neither $CC nor $CXX; pass them on, as in: make CC=\"$CC\""
    );
    Ok(())
}
