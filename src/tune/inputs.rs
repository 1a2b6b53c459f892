//! What a subject's measures depend on, so that results from before a change are never mixed in.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::store::Inputs;
use super::worker::Dependencies;
use crate::compile::toolchain::llvm_tool;
use crate::config::board::Board;
use crate::config::cache::hash;
use crate::config::experiment::{Experiment, Target};
use crate::target::sandbox;

/// Hashes each input. `code` stands for the parsed sources, and `binary` for the baseline.
pub fn of(
    experiment: &Experiment,
    read: &Dependencies,
    code: &str,
    binary: &str,
) -> Result<Inputs> {
    let Experiment { program, workloads, baseline, limits, targets, board, .. } = experiment;
    let mut boards = vec![Board::load(board)?];
    for target in targets {
        if let Target::Board(board) = target {
            boards.push(Board::load(board)?);
        }
    }
    // Boards may join or leave between runs, if they are of one kind.
    let kinds: std::collections::BTreeSet<_> = boards
        .into_iter()
        .map(|it| format!("{:?}", Board { name: String::new(), ssh: None, ..it }))
        .collect();
    let place = std::mem::discriminant(&targets[0]);

    let mut included = read.snapshot.clone();
    for path in read.files.iter().filter(|path| !program.sources.contains(path)) {
        included += &contents(path)?;
    }

    let mut inputs = Inputs::from(
        [
            ("the program's code", code.to_owned()),
            ("the files that its build reads", hash(included)),
            ("the unchecked folders", hash(format!("{:?}", sandbox::opened_by_user()))),
            ("the baseline's binary", binary.to_owned()),
            ("the baseline", hash(serde_json::to_vec(baseline)?)),
            ("the program's description", hash(serde_json::to_vec(program)?)),
            ("the workloads", hash(serde_json::to_vec(workloads)?)),
            ("the limits", hash(serde_json::to_vec(limits)?)),
            ("the target", hash(format!("{place:?} {kinds:?}"))),
            ("Cortune", contents(&std::env::current_exe()?)?),
            ("clang", contents(&llvm_tool("clang")?)?),
        ]
        .map(|(name, hash)| (name.to_owned(), hash)),
    );
    for path in files(experiment) {
        inputs.insert(path.display().to_string(), contents(&path)?);
    }
    Ok(inputs)
}

/// Every file and folder whose change would mix up results.
pub fn watched(experiment: &Experiment, read: &Dependencies) -> Vec<PathBuf> {
    let held_out = experiment.held_out.iter().flat_map(|workload| workload.files());
    let board = Some(&experiment.board).filter(|board| board.is_absolute());
    files(experiment).chain(read.files.iter().chain(held_out).chain(board).cloned()).collect()
}

fn files(experiment: &Experiment) -> impl Iterator<Item = PathBuf> {
    let data = experiment.workloads.iter().flat_map(|workload| workload.files());
    experiment.program.sources.iter().chain(data).cloned().chain(crate::config::plugin_override())
}

/// A hash of a file, or of all that a folder holds.
pub fn contents(path: &Path) -> Result<String> {
    let cannot_read = || format!("cannot read {}", path.display());
    if !path.is_dir() {
        return Ok(hash(fs::read(path).with_context(cannot_read)?));
    }
    let mut entries = Inputs::new();
    for entry in fs::read_dir(path).with_context(cannot_read)? {
        let entry = entry?;
        entries.insert(entry.file_name().display().to_string(), contents(&entry.path())?);
    }
    Ok(hash(serde_json::to_vec(&entries)?))
}
