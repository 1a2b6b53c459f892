//! A make or CMake project, taken as `tune` takes it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::config::board::Board;
use crate::config::experiment::{Experiment, Program, Workload};
use crate::config::{Pipeline, pipeline, stays_inside};
use crate::explain::{Project, Unit};
use crate::tune::worker::{self, Plan, Word};

/// The experiment of a command that makes `binary` in the current folder.
pub fn built_by(command: &str, binary: &Path) -> Result<Experiment> {
    ensure!(stays_inside(binary), "{} must be a path within this folder", binary.display());
    let program = Program {
        folder: std::env::current_dir()?,
        build: Some(command.to_owned()),
        binary: Some(binary.to_owned()),
        ..Program::default()
    };
    Experiment::new("", Path::new(&Board::name_for_cpu(None)?), program, Workload::default())
}

/// Builds the program once, and notes how.
pub fn record(experiment: &Experiment, board: &Board, scratch: &Path) -> Result<Project> {
    let program = &experiment.program;
    if program.build.is_some() {
        eprintln!("cortune: building the project, to learn its files and flags");
    }
    let pipeline = Pipeline::load(Path::new(pipeline::DEFAULT), &board.core.name)?;
    let (Plan { units: steps, link }, copy) =
        worker::plan_of(program, &pipeline, (board, &experiment.limits), scratch)?;
    let (mut units, mut words, mut is_member) = (Vec::new(), Vec::new(), false);
    for word in link.words {
        match word {
            Word::Text(text) if text == "-Wl,--start-lib" => is_member = true,
            Word::Text(text) if text == "-Wl,--end-lib" => is_member = false,
            Word::Text(text) => words.push(text),
            Word::Object(index) => {
                let step = &steps[index];
                let unit = Unit::new(&step.source, step.language, &step.folder, &step.flags)?;
                units.push(Unit { is_member, ..unit });
            }
        }
    }
    let copy = copy.map(|copy| (copy, program.folder.clone()));
    Ok(Project { units, link: words, folder: link.folder, copy })
}

/// A file with the experiment's own pipeline, if it has one.
pub fn baseline(experiment: &Experiment, scratch: &Path) -> Result<Option<PathBuf>> {
    let cpu = Board::load(&experiment.board)?.core.name;
    if experiment.baseline == Pipeline::load(Path::new(pipeline::DEFAULT), &cpu)? {
        return Ok(None);
    }
    let file = scratch.join("baseline.yaml");
    fs::write(&file, serde_yaml::to_string(&experiment.baseline)?)?;
    Ok(Some(file))
}
