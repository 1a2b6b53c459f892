//! Tries the remedies that need no edit, and keeps those that gain.

mod candidate;
mod catalog;
mod change;
mod clues;
mod denormals;
mod floats;
mod macros;
mod search;
mod trial;

use std::sync::OnceLock;

use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;

use self::candidate::{Candidate, Family};
use self::clues::Clues;
pub use self::denormals::{Denormals, Exposure, has_undone_work};
use self::search::{LEAST_GAIN, Search};
pub use self::trial::Sameness;
use self::trial::{Bench, Measured, Trial};
use super::advice;
use super::explanation::HotLoop;
use super::runs::{Runs, gist_of};
use super::survey::Survey;

/// A candidate that was not tried is named if it promises this much.
const WORTH_NAMING: f64 = 0.25;
/// Advice on a loop that the trials of a family put to the test.
const TESTED_ADVICE: [(Family, &str); 3] = [
    (Family::Restrict, advice::RESTRICT),
    (Family::Alignment, advice::ALIGN),
    (Family::Level, advice::OPTIMISE_FOR_SPEED),
];

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    /// Those that gained, best first.
    pub remedies: Vec<Remedy>,
    /// Several at once, if that gains more.
    pub together: Option<Remedy>,
    /// Promising remedies for which there was no run, or no trial was left.
    pub untried: Vec<String>,
    /// Every trial, whether it gained or not.
    pub trials: Vec<Attempt>,
    pub denormals: Option<Denormals>,
}

/// Code stands between backticks.
#[derive(Debug, Serialize)]
pub struct Remedy {
    pub change: String,
    pub gives_up: String,
    pub cycles: u64,
    pub speedup: f64,
    pub output: Sameness,
}

#[derive(Debug, Serialize)]
pub struct Attempt {
    pub change: String,
    pub cycles: Option<u64>,
    /// Why there are none.
    pub failure: Option<String>,
}

/// Also takes from `loops` the advice that has gained nothing.
pub fn find(
    survey: &Survey,
    runs: &Runs,
    loops: &mut [HotLoop],
    clang_cycles: Option<u64>,
    progress: &ProgressBar,
) -> Result<Findings> {
    let clues = Clues::new(survey, loops);
    let Some(baseline) = runs.finished() else {
        let candidates = catalog::candidates(&clues, 0.0)?;
        return Ok(Findings {
            untried: untried(&candidates, |it| it.promise),
            ..Findings::default()
        });
    };
    let (cycles, noise) = (baseline.measurement.cycles, baseline.measurement.noise);
    let before = Measured::new(cycles, noise, &survey.code.profile, Sameness::Same);
    let clang_lead = clang_cycles.map_or(0.0, |theirs| 1.0 - theirs as f64 / cycles as f64);
    let candidates = catalog::candidates(&clues, clang_lead)?;
    let mut notes = loops.iter().flat_map(|found| &found.notes);
    let has_overlap = notes.any(|note| note.advice == Some(advice::KEEP_APART));
    let is_unsteady = OnceLock::new();
    let bench = Bench { builds: survey.builds, runs, baseline, before, has_overlap, is_unsteady };
    let mut search = Search::run(&bench, candidates, survey.request.trials, progress);
    search.pending.retain(|untried| !(has_overlap && untried.restricts()));

    let describe = |(trial, measured): (&Trial, &Measured)| Remedy {
        change: trial.words.clone(),
        gives_up: trial.candidate.gives_up.clone(),
        cycles: measured.cycles,
        speedup: cycles as f64 / measured.cycles as f64,
        output: measured.output,
    };
    let remedies: Vec<_> = search.winners().into_iter().map(describe).collect();
    let attempt = |trial: &Trial| Attempt {
        change: trial.words.clone(),
        cycles: trial.measured().map(|it| it.cycles),
        failure: trial.outcome.as_ref().err().map(gist_of),
    };
    let findings = Findings {
        together: search.together().map(describe),
        remedies,
        untried: untried(&search.pending, |it| search.promise(it)),
        trials: search.trials.iter().chain(&search.combinations).map(attempt).collect(),
        denormals: denormals::measure(&clues, &bench.before, &search.trials),
    };
    loops.iter_mut().for_each(|found| drop_idle_advice(survey, &bench.before, &search, found));
    Ok(findings)
}

fn untried(candidates: &[Candidate], promise: impl Fn(&Candidate) -> f64) -> Vec<String> {
    let is_named = |it: &&Candidate| it.family != Family::WorstCase && promise(it) >= WORTH_NAMING;
    let mut named: Vec<_> = candidates.iter().filter(is_named).collect();
    named.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
    named.iter().map(|it| it.naming(it.change.routines().map(|(_, symbol)| symbol))).collect()
}

fn drop_idle_advice(survey: &Survey, before: &Measured, search: &Search, found: &mut HotLoop) {
    let host = survey.code.function_at(found.address);
    // The trials leave out cold code, even if the user has asked for it.
    let Some(host) = host.filter(|_| survey.is_notable(found.cycles.unwrap_or(0))) else { return };
    let helps = |measured: &Measured| {
        let after = measured.functions.get(&host.name).copied().unwrap_or(0);
        let saved = before.functions[&host.name].saturating_sub(after);
        saved as f64 >= (LEAST_GAIN - 1.0) * found.cycles.unwrap_or(0) as f64
    };
    for (family, advice) in TESTED_ADVICE {
        let mut tried = search.trials.iter().filter(|it| it.candidate.family == family).peekable();
        if tried.peek().is_some() && !tried.any(|it| it.measured().is_some_and(helps)) {
            let given = found.notes.iter_mut().filter(|note| note.advice == Some(advice));
            given.for_each(|note| note.advice = None);
        }
    }
}
