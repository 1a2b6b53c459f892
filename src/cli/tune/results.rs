//! The files that a search writes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::{Common, DEFAULT_WINNER};
use crate::cli::output::{self, Destination, Kind, WINNER_HEADING};
use crate::config::board::Board;
use crate::config::experiment::Experiment;
use crate::config::reads;
use crate::report::search::{Outcome, amount};
use crate::tune::store::Winner;
use crate::tune::worker;

const POINT_PREFIX: &str = "trial-";

/// Refuses results that would replace each other, or anything that the experiments read.
pub fn check_destinations<'a>(
    destinations: &[&Destination],
    experiments: impl IntoIterator<Item = &'a Experiment>,
    common: &Common,
) -> Result<()> {
    for Experiment { program, baseline, workloads, held_out, .. } in experiments {
        reads::note(program.sources.iter().chain(&baseline.files));
        let inputs = workloads.iter().chain(held_out).flat_map(|workload| workload.files());
        reads::note(inputs.flat_map(|path| reads::with_contents(path)));
    }
    let is_taken = destinations.iter().any(|it| it.is_standard_output());
    ensure!(!(is_taken && common.json), "two results would go to standard output");
    output::check(destinations.iter().copied())
}

/// Prints a command's summary, on standard error if its result has taken standard output.
pub fn conclude(result: &Destination, summary: &str) -> Result<ExitCode> {
    if result.is_standard_output() {
        eprint!("{summary}");
        return Ok(ExitCode::SUCCESS);
    }
    crate::cli::print(summary)
}

/// Writes the winner's pipeline, and notes where.
pub fn write_winner(experiment: &Experiment, winner: &mut Winner, to: &Destination) -> Result<()> {
    let outcome = Outcome(experiment, &winner.verdict).to_string();
    let comment: String = outcome.lines().map(|line| format!("# {line}\n")).collect();
    let name = experiment.name.replace('\n', " ");
    to.write(format!("{WINNER_HEADING} {name}.\n{comment}{}", winner.verdict.pipeline))?;
    if !to.is_stream() {
        winner.output = Some(std::path::absolute(to.path())?);
    }
    Ok(())
}

/// The lines that say how to build the winner.
pub fn instructions(experiment: &Experiment, winner: &Destination) -> Result<String> {
    let (board, file) = (Board::load(&experiment.board)?, winner.file_or(DEFAULT_WINNER));
    worker::instructions(&experiment.program, &board, file)
}

fn front_folder(winner: &Destination) -> PathBuf {
    winner.file_or(DEFAULT_WINNER).with_extension("front")
}

/// The files that earlier searches have left in the folder of the Pareto front.
pub fn earlier_points(winner: &Destination) -> Vec<Destination> {
    let is_point = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let number = name.strip_prefix(POINT_PREFIX).and_then(|it| it.strip_suffix(".yaml"));
        number.is_some_and(|number| number.parse::<usize>().is_ok())
    };
    let paths = fs::read_dir(front_folder(winner)).into_iter().flatten().flatten();
    let paths = paths.map(|entry| entry.path()).filter(|path| is_point(path));
    paths.map(|path| Destination::usual(Kind::Point, path)).collect()
}

/// Makes the folder beside the winner hold the pipelines of `front` and no others, and lists them.
pub fn write_front(
    experiment: &Experiment,
    front: Vec<Winner>,
    winner: &Destination,
) -> Result<String> {
    let (objectives, folder) = (&experiment.objectives, front_folder(winner));
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let mut outdated = earlier_points(winner);
    let mut table: String = objectives.iter().map(|objective| format!("{objective:>14}")).collect();
    table += "  Pareto front\n";
    for mut point in front {
        let path = folder.join(format!("{POINT_PREFIX}{}.yaml", point.verdict.trial));
        outdated.retain(|earlier| earlier.path() != path);
        write_winner(experiment, &mut point, &Destination::usual(Kind::Point, &path))?;
        let measures = point.verdict.training.winner;
        table.extend(objectives.iter().map(|&it| format!("{:>14}", amount(&measures, it))));
        table += &format!("  {}\n", path.display());
    }
    outdated.iter().try_for_each(Destination::withdraw)?;
    Ok(table)
}
