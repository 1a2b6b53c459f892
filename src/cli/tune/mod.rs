mod admit;
mod common;
mod finished;
mod results;
mod sources;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::output::{self, Destination, Kind};
use super::run::parse_time;
use crate::config::best10::Ten;
use crate::config::experiment::{Budget, Experiment, Objective, StrategyName};
use crate::config::space::Space;
use crate::report::search::{Outcome, Progress};
use crate::tune::package;
use crate::tune::session::{self, Findings};
use crate::tune::store::Store;
use crate::tune::subject::{self, Subject, Unfit};
use crate::tune::verdict::Judge;
use crate::tune::worker::Pool;
pub use admit::{admit, blame_unused_input};
pub use common::Common;
pub use finished::Finished;
pub use results::{check_destinations, conclude, instructions, write_winner};
pub use sources::Options as Sources;

const DEFAULT_STORE: &str = "cortune.db";
const STOPPED: &str =
    "the search has stopped; its results are kept, and the same command resumes it";
pub const DEFAULT_WINNER: &str = "best.yaml";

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
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    sources: sources::Options,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let started = Instant::now();
        let experiment = self.experiment()?;
        let (store, output) = self.destinations(&experiment)?;
        let store = Store::open(store.path())?;

        let mut progress = Progress::new("building and measuring the baseline");
        let pool = Pool::start(subject::setup(&experiment))?;
        let subject = Subject::open(&experiment, &pool, &store).map_err(blame_unused_input)?;
        if !subject.changes.is_empty() {
            let changes = subject.changes.join(", ");
            progress.note(&format!("starting afresh, since these have changed: {changes}"));
        }
        admit(&subject, &progress)?;
        let mut judge = Judge::new(&subject)?;
        let found = session::search(&subject, &experiment, started, &mut |found, fault| {
            progress.trial(&experiment, found, fault);
        })
        .map_err(|error| if error.is::<Unfit>() { error } else { error.context(STOPPED) })?;

        progress.step("measuring the winner again");
        let mut winner = judge.choose(&found.records)?;
        let has_front = experiment.objectives.len() > 1;
        let front = has_front.then(|| judge.front(&found, &mut winner)).transpose()?;
        // It may have been reduced and ranked since an earlier run chose it.
        if let Some(known) = store.winner(found.search)?.filter(|it| it.binary == winner.binary) {
            winner.describe(&subject, known.settings)?;
            winner.ranking = known.ranking;
        }
        write_winner(&experiment, &mut winner, &output)?;
        store.set_winner(found.search, Some(&winner))?;
        let front = front.map(|front| results::write_front(&experiment, front, &output));
        let front = front.transpose()?.unwrap_or_default();
        drop(progress);

        if self.common.json {
            return super::print(&(serde_json::to_string(&winner.verdict)? + "\n"));
        }
        let Findings { evaluations, failures, elapsed, .. } = found;
        let outcome = Outcome(&experiment, &winner.verdict);
        let (name, instructions) = (&experiment.name, instructions(&experiment, &output)?);
        conclude(
            &output,
            &format!(
                "{name}: {evaluations} evaluations in {elapsed:.1} s, {failures} failed\n{outcome}\
             {front}{instructions}\n"
            ),
        )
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
        self.common.set_workers(&mut experiment);
        if experiment.objectives != [Objective::Size]
            && let Some(ten) = Ten::shipped_for(&experiment)?
        {
            experiment.space.start_from(&ten.pipelines);
        }
        Ok(experiment)
    }

    /// The store and the winner's file.
    fn destinations(&self, experiment: &Experiment) -> Result<(Destination, Destination)> {
        let file = self.experiment_file();
        let usual =
            |extension, bare: &str| file.map_or(bare.into(), |it| named_after(it, extension));
        let [store, winner] = [("db", DEFAULT_STORE), (DEFAULT_WINNER, DEFAULT_WINNER)]
            .map(|(extension, bare)| usual(extension, bare));
        let store = Destination::or_usual(Kind::Store, self.db.as_deref(), store);
        let output = Destination::or_usual(Kind::Winner, self.output.as_deref(), winner);
        check_destinations(&[&store, &output], [experiment], &self.common)?;
        if experiment.objectives.len() > 1 {
            output::check(&results::earlier_points(&output))?;
        }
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

pub fn is_yaml(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
}

/// A file of the current folder with an experiment's name.
fn named_after(experiment: &Path, extension: &str) -> PathBuf {
    Path::new(experiment.file_name().unwrap_or_default()).with_extension(extension)
}
