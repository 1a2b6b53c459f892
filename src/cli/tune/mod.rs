mod finished;
mod sources;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::run::{check_destination, parse_time};
use crate::config::best10::Ten;
use crate::config::cache::write_atomically;
use crate::config::experiment::{Budget, Experiment, Objective, StrategyName};
use crate::config::space::Space;
use crate::report::search::{Outcome, Progress, amount};
use crate::tune::session::{self, Findings};
use crate::tune::store::{Store, Winner};
use crate::tune::subject::{self, Subject};
use crate::tune::worker::Pool;
use crate::tune::{package, verdict};
pub use finished::Finished;
pub use sources::Options as Sources;

const DEFAULT_STORE: &str = "cortune.db";

/// Search for a pipeline that makes a program faster, or smaller
///
/// Every candidate's output is checked against the baseline's. Results are stored as they arrive:
/// after an interruption, or with a larger budget, the same command resumes.
#[derive(clap::Args)]
pub struct Args {
    /// An experiment's YAML file, or C and C++ files to build with -O3 -static -lm
    #[arg(required = true, value_name = "EXPERIMENT.yaml|FILE.c")]
    files: Vec<PathBuf>,
    /// Where to write the winner, for --pipeline [default: best.yaml, or EXPERIMENT.best.yaml]
    #[arg(short, long, value_name = "BEST.yaml")]
    output: Option<PathBuf>,
    /// The store of results [default: cortune.db, or EXPERIMENT.db]
    #[arg(long, value_name = "FILE")]
    db: Option<PathBuf>,
    /// Stop after this many candidates [default: 100]
    #[arg(long, value_name = "N")]
    evaluations: Option<usize>,
    /// Start no candidate after this much time, such as 90s or 15min
    #[arg(long, value_parser = parse_time)]
    time: Option<Duration>,
    /// What to minimise; several, with commas between, make a Pareto front [default: cycles]
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    objective: Vec<Objective>,
    /// How to search [default: guided]
    #[arg(long, ignore_case = true)]
    strategy: Option<StrategyName>,
    /// The seed of the strategy's random choices [default: 1]
    #[arg(long)]
    seed: Option<u64>,
    /// What may be tried: a built-in space or a file
    #[arg(long, value_name = "NAME|FILE")]
    space: Option<PathBuf>,
    /// How many candidates to work on at once [default: one a core]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    workers: Option<u16>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sources: sources::Options,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let started = Instant::now();
        let experiment = self.experiment()?;
        let (store, output) = self.destinations(&experiment)?;
        let store = Store::open(&store)?;

        let mut progress = Progress::new("building and measuring the baseline");
        let pool = Pool::start(subject::setup(&experiment))?;
        let subject = Subject::open(&experiment, &pool, &store)?;
        if !subject.changes.is_empty() {
            let changes = subject.changes.join(", ");
            progress.note(&format!("starting afresh, since these have changed: {changes}"));
        }
        verdict::prepare(&subject)?;
        let found = session::search(&subject, &experiment, started, &mut |found, fault| {
            progress.trial(&experiment, found, fault);
        })
        .context("the search has stopped; its results are kept, and the same command resumes it")?;

        progress.step("measuring the winner again");
        let mut winner = verdict::choose(&subject, &found.records)?;
        // It may have been reduced and ranked since an earlier run chose it.
        if let Some(known) = store.winner(found.search)?.filter(|it| it.binary == winner.binary) {
            winner.describe(&subject, known.settings)?;
            winner.ranking = known.ranking;
        }
        write_winner(&experiment, &mut winner, &output)?;
        store.set_winner(found.search, Some(&winner))?;
        let front = write_front(&subject, &found, &output)?;
        drop(progress);

        if self.json {
            return super::print(&(serde_json::to_string(&winner.verdict)? + "\n"));
        }
        let Findings { evaluations, failures, elapsed, .. } = found;
        let outcome = Outcome(&experiment, &winner.verdict);
        let (name, output) = (&experiment.name, output.display());
        super::print(&format!(
            "{name}: {evaluations} evaluations in {elapsed:.1} s, {failures} failed\n{outcome}\
             {front}Build with `cortune cc --pipeline={output}`.\n"
        ))
    }

    fn experiment_file(&self) -> Option<&Path> {
        self.files.iter().map(PathBuf::as_path).find(|file| is_yaml(file))
    }

    fn experiment(&self) -> Result<Experiment> {
        let mut experiment = load_experiment(&self.files, &self.sources)?;
        if self.evaluations.is_some() || self.time.is_some() {
            let minutes = self.time.map(|time| time.as_secs_f64() / 60.0);
            experiment.budget = Budget { evaluations: self.evaluations, minutes };
        }
        if !self.objective.is_empty() {
            experiment.objectives.clone_from(&self.objective);
        }
        if let Some(space) = &self.space {
            experiment.space = Space::load(space)?;
        }
        experiment.search.strategy = self.strategy.unwrap_or(experiment.search.strategy);
        experiment.search.seed = self.seed.unwrap_or(experiment.search.seed);
        experiment.workers = self.workers.map(usize::from).or(experiment.workers);
        if experiment.objectives != [Objective::Size]
            && let Some(ten) = Ten::shipped_for(&experiment)?
        {
            experiment.space.start_from(&ten.pipelines);
        }
        Ok(experiment)
    }

    /// The store and the winner's file.
    fn destinations(&self, experiment: &Experiment) -> Result<(PathBuf, PathBuf)> {
        let file = self.experiment_file();
        let usual =
            |extension, bare: &str| file.map_or(bare.into(), |it| named_after(it, extension));
        let store = self.db.clone().unwrap_or_else(|| usual("db", DEFAULT_STORE));
        let output = self.output.clone().unwrap_or_else(|| usual("best.yaml", "best.yaml"));
        check_destinations(&[&store, &output], self.files.iter().chain(&self.space), experiment)?;
        Ok((store, output))
    }
}

/// The experiment that a YAML file describes, or else source files and their options.
pub fn load_experiment(files: &[PathBuf], sources: &Sources) -> Result<Experiment> {
    let Some(file) = files.iter().find(|file| is_yaml(file)) else {
        return sources.experiment(files);
    };
    let (is_alone, name) = (files.len() == 1 && *sources == Sources::default(), file.display());
    ensure!(is_alone, "{name} describes the program, its core and its runs; put those there");
    Experiment::load(file, package::fetch)
}

/// Refuses results that would replace each other, one of `inputs`, or what the experiment reads.
pub fn check_destinations<'a>(
    destinations: &[&Path],
    inputs: impl Iterator<Item = &'a PathBuf>,
    experiment: &'a Experiment,
) -> Result<()> {
    let mut taken = HashSet::new();
    for path in destinations {
        let is_apart = taken.insert(std::path::absolute(path)?);
        ensure!(is_apart, "the store and each result need a file each, not {}", path.display());
    }
    let workloads = experiment.workloads.iter().chain(&experiment.held_out);
    let inputs = inputs.chain(&experiment.program.sources).chain(&experiment.baseline.files);
    for input in inputs.chain(workloads.flat_map(|it| it.files())) {
        destinations.iter().try_for_each(|path| check_destination(path, input))?;
    }
    Ok(())
}

pub fn is_yaml(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
}

/// A file of the current folder with an experiment's name.
fn named_after(experiment: &Path, extension: &str) -> PathBuf {
    Path::new(experiment.file_name().unwrap_or_default()).with_extension(extension)
}

/// Writes the winner's pipeline, and notes where.
pub fn write_winner(experiment: &Experiment, winner: &mut Winner, path: &Path) -> Result<()> {
    let heading =
        format!("Tuned for {}.\n{}", experiment.name, Outcome(experiment, &winner.verdict));
    let comment: String = heading.lines().map(|line| format!("# {line}\n")).collect();
    write_atomically(path, (comment + &winner.verdict.pipeline).as_bytes())?;
    winner.output = Some(std::path::absolute(path)?);
    Ok(())
}

/// With several objectives, writes the Pareto front's pipelines beside the winner, and lists them.
fn write_front(subject: &Subject, found: &Findings, output: &Path) -> Result<String> {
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
