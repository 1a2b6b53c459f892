//! A folder with which anybody can repeat a candidate's failure, without the tuner.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Setup;
use super::build::script::{self, quote};
use super::run::PROGRAM_NAME;
use crate::config::Pipeline;
use crate::config::board::Board;
use crate::config::experiment::{Program, Workload};

/// Writes `pipeline.yaml` and `reproduce.sh` into `folder`. The script builds the candidate with
/// the driver, and runs the workload, if there is one, on the emulator.
pub fn reproduce(
    folder: &Path,
    setup: &Setup,
    program: &Program,
    pipeline: &Pipeline,
    workload: Option<&Workload>,
) -> Result<()> {
    let board = Board::load(&setup.board)?;
    let mut lines = Vec::new();
    if let Some(workload) = workload {
        lines.push(
            r#"rm -rf "$here/run" "$here/written" && mkdir "$here/run" && cd "$here/run""#
                .to_owned(),
        );
        lines.extend(workload.inputs.iter().map(|input| format!("cp -RL {} .", quote(input))));
        lines.push(run_command(setup, &board, workload)?);
    }
    let write = || -> Result<()> {
        fs::create_dir_all(folder)?;
        script::write(folder, program, pipeline, &board, &lines)
    };
    write().with_context(|| format!("cannot write {}", folder.display()))
}

fn run_command(setup: &Setup, board: &Board, workload: &Workload) -> Result<String> {
    let mut words = vec![r#""$cortune" run --contained ../written"#.to_owned()];
    words.push(match &board.ssh {
        Some(_) => format!("--cpu {}", board.core.name),
        None if setup.board.is_file() => format!("--board {}", quote(setup.board.canonicalize()?)),
        None => format!("--board {}", quote(&setup.board)),
    });
    words.push(format!("--time-limit {}s", setup.limits.run_seconds));
    words.extend(workload.env.iter().map(|(name, value)| quote(format!("--env={name}={value}"))));
    words.push(format!("-- ../{PROGRAM_NAME}"));
    words.extend(workload.args.iter().map(quote));
    words.push(format!("< {}", quote(workload.stdin.as_deref().unwrap_or("/dev/null".as_ref()))));
    Ok(words.join(" "))
}
