//! The files that a search writes, and those that it must not replace.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cli::output;
use crate::config::Pipeline;
use crate::config::board::Board;
use crate::config::cache::write_atomically;
use crate::config::experiment::Experiment;
use crate::config::yaml::Document;
use crate::report::search::{Outcome, amount};
use crate::tune::session::Findings;
use crate::tune::store::Winner;
use crate::tune::subject::Subject;
use crate::tune::worker;

/// The first words of the comment that starts a winner's file.
const HEADING: &str = "Tuned for";

/// Refuses results that would replace each other, one of `inputs`, or what the experiment reads.
pub fn check_destinations<'a>(
    destinations: &[&Path],
    inputs: impl Iterator<Item = &'a PathBuf>,
    experiment: &'a Experiment,
) -> Result<()> {
    let workloads = experiment.workloads.iter().chain(&experiment.held_out);
    let inputs = inputs.chain(&experiment.program.sources).chain(&experiment.baseline.files);
    output::check_apart(destinations, inputs.chain(workloads.flat_map(|it| it.files())))
}

/// Refuses to replace a file that no search wrote, unless the user has named it and it is a pipeline.
pub fn check_winner_file(path: &Path, is_named: bool) -> Result<()> {
    if is_free(path, &format!("# {HEADING}"))? {
        return Ok(());
    }
    let name = path.display();
    ensure!(is_named, "no search wrote {name}; move it, or name the winner's file with -o");
    let found = Document::read(path).and_then(|text| text.parse::<Pipeline>());
    let is_pipeline = found.is_ok_and(|pipeline| pipeline != Pipeline::default());
    ensure!(is_pipeline, "writing {name} would replace a file that is not a pipeline");
    Ok(())
}

/// Whether `path` holds nothing, or an earlier result that starts with `heading`.
pub fn is_free(path: &Path, heading: &str) -> Result<bool> {
    if !path.is_file() {
        return Ok(true);
    }
    let contents = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(contents.is_empty() || contents.starts_with(heading.as_bytes()))
}

/// Writes the winner's pipeline, and notes where.
pub fn write_winner(experiment: &Experiment, winner: &mut Winner, path: &Path) -> Result<()> {
    let heading =
        format!("{HEADING} {}.\n{}", experiment.name, Outcome(experiment, &winner.verdict));
    let comment: String = heading.lines().map(|line| format!("# {line}\n")).collect();
    write_atomically(path, (comment + &winner.verdict.pipeline).as_bytes())?;
    winner.output = Some(std::path::absolute(path)?);
    Ok(())
}

/// The lines that say how to build the winner.
pub fn instructions(experiment: &Experiment, winner: &Path) -> Result<String> {
    worker::instructions(&experiment.program, &Board::load(&experiment.board)?, winner)
}

/// With several objectives, writes the Pareto front's pipelines beside the winner, and lists them.
pub fn write_front(subject: &Subject, found: &Findings, output: &Path) -> Result<String> {
    let objectives = &subject.experiment.objectives;
    if objectives.len() == 1 {
        return Ok(String::new());
    }
    let folder = output.with_extension("front");
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let mut table: String = objectives.iter().map(|objective| format!("{objective:>14}")).collect();
    table += "  Pareto front\n";
    for candidate in found.front.items() {
        let path = folder.join(format!("trial-{}.yaml", candidate.number));
        let text = serde_yaml::to_string(&subject.pipeline(&candidate.settings)?)?;
        write_atomically(&path, text.as_bytes())?;
        table.extend(
            objectives.iter().map(|&it| format!("{:>14}", amount(&candidate.measures, it))),
        );
        table += &format!("  {}\n", path.display());
    }
    Ok(table)
}
