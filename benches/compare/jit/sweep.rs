//! The two policies against the best fixed thresholds for each case.

use anyhow::{Result, anyhow};
use cortune::config::tiers::Thresholds;
use serde::Serialize;

use super::race::{Contender, Race, fastest};
use super::workload::{Case, Size};
use super::{Selection, jit, measure_each, print_json, print_table};
use crate::Options;

/// Likely winners come first, so that the others are stopped sooner.
const BACKGROUND_PAIRS: &str =
    "10000 1000,100000 100000 1000 10000,1000000 100 1000000 100000,10000000 1000,never never";
const BLOCKING_PAIRS: &str = "1000000 100000 10000000 1000000,100000000 100000,10000000 10000 \
                              1000 100000000 1000000,never never";
/// A shorter run is too noisy to judge a pair by, and cheap to repeat.
const BRIEF_SECONDS: f64 = 0.15;
const BRIEF_SCREENINGS: u32 = 3;
const POLICIES: [&str; 2] = ["static", "dynamic"];

/// The static and the dynamic policy against a sweep of fixed thresholds
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// A pair to try, in place of the usual ten; repeat it for more
    #[arg(long, value_name = "N[,M]", value_parser = |text: &str| text.parse::<Thresholds>())]
    pair: Vec<Thresholds>,
    /// How many of the best pairs are measured again
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..))]
    finalists: u32,
}

#[derive(Serialize)]
struct Row {
    case: String,
    background: Sweep,
    blocking: Sweep,
}

/// For one way of compiling.
#[derive(Serialize)]
struct Sweep {
    /// Every pair.
    screened: Vec<Contender>,
    /// The best of those, without the runs that got them chosen.
    finalists: Vec<Contender>,
    policies: [Contender; POLICIES.len()],
}

impl Sweep {
    fn best(&self) -> &Contender {
        fastest(&self.finalists).expect("a finalist that fails is an error")
    }

    fn contenders(&mut self) -> impl Iterator<Item = &mut Contender> {
        self.finalists.iter_mut().chain(&mut self.policies)
    }

    fn cells(&self) -> Vec<String> {
        let best = self.best();
        let losses = self.policies.iter().map(|it| excess(it, best));
        [best.name.clone(), best.cell()].into_iter().chain(losses).collect()
    }
}

fn excess(one: &Contender, other: &Contender) -> String {
    format!("{:+.1}%", 100.0 * (one.median() / other.median() - 1.0))
}

impl Args {
    pub fn run(&self, options: &Options) -> Result<usize> {
        let cases = self.selection.cases(|workload| match workload.is_interpreter() {
            true => &[Size::Short, Size::Second],
            false => &[Size::Short, Size::Medium],
        })?;
        let (rows, failures) = measure_each(&cases, |case| self.measure(case, options));
        let title =
            "The best fixed thresholds, their wall time in ms, and what each policy takes more";
        if options.json {
            print_json(title, &rows);
            return Ok(failures);
        }
        let part = |name| [name, "ms", POLICIES[0], POLICIES[1]];
        let header =
            [&[""][..], &part("background"), &part("blocking"), &["blocking, both dynamic"]];
        let line = |Row { case, background, blocking }: &Row| {
            let waiting = excess(&blocking.policies[1], &background.policies[1]);
            [vec![case.clone()], background.cells(), blocking.cells(), vec![waiting]].concat()
        };
        print_table(title, &header.concat(), rows.iter().map(line));
        Ok(failures)
    }

    fn pairs(&self, usual: &str) -> Result<Vec<Thresholds>> {
        if !self.pair.is_empty() {
            return Ok(self.pair.clone());
        }
        usual.split(' ').map(|pair| pair.parse().map_err(|error| anyhow!("{error}"))).collect()
    }

    fn measure(&self, case: &Case, options: &Options) -> Result<Row> {
        let flags = &options.common_flag;
        let (program, bitcode) = (case.workload.native(flags)?, case.workload.bitcode(flags)?);
        let mut native = Contender::new("native", case.command(&[], &program));
        let race = Race::after(&mut native, self.selection.runs)?;

        let screen = |mode: &[&str], usual: &str| -> Result<Sweep> {
            let contender = |option: &str, value: &str| {
                let front = jit(options, &[mode, &[option, value]].concat());
                Contender::new(value, case.cortune_command(&front, &bitcode))
            };
            let fixed = |pair: &Thresholds| contender("--thresholds", &pair.to_string());
            let mut screened: Vec<_> = self.pairs(usual)?.iter().map(fixed).collect();
            race.screen(&mut screened)?;
            if fastest(&screened).is_some_and(|best| best.median() < BRIEF_SECONDS) {
                race.alternate(&mut screened.iter_mut().collect::<Vec<_>>(), BRIEF_SCREENINGS)?;
            }
            screened.iter().try_for_each(Contender::check)?;
            screened.sort_by(|one, other| one.median().total_cmp(&other.median()));
            let finished = screened.iter().filter(|it| it.dropped.is_none());
            let finalists = finished.take(self.finalists as usize).map(Contender::afresh).collect();
            let policies = POLICIES.map(|policy| contender("--policy", policy));
            Ok(Sweep { screened, finalists, policies })
        };
        let mut background = screen(&[], BACKGROUND_PAIRS)?;
        let mut blocking = screen(&["--blocking"], BLOCKING_PAIRS)?;

        let seconds = background.screened[0].median();
        let mut all: Vec<_> = background.contenders().chain(blocking.contenders()).collect();
        race.repeat(&mut all, seconds)?;
        all.iter().try_for_each(|contender| contender.check())?;
        Ok(Row { case: case.to_string(), background, blocking })
    }
}
