//! What denormals cost, and what they could.
//!
//! Floats run on NEON behind a guard, and again on the VFP if that finds a flushed denormal. With
//! FPSCR's flush-to-zero bit no guard fails for that; under a switch of the plugin, all do.

use serde::Serialize;

use super::candidate::{Candidate, Family};
use super::change::Change;
use super::clues::Clues;
use super::trial::{Measured, Trial};
use crate::config::profile::Function;
use crate::llvm::symbols::short_name;

pub const FLUSH_TO_ZERO: &str = "-mdaz-ftz";
const FAIL_EVERY_GUARD: [&str; 4] = ["-Xclang", "-mllvm", "-Xclang", "-cortune-fail-strip=1"];
/// Guarded code matters if it takes this share of the run.
const NOTABLE: f64 = 0.01;
/// A smaller share of a function's cycles may only be due to the layout.
const LEAST_AT_STAKE: f64 = 0.05;

#[derive(Debug, Serialize)]
pub struct Denormals {
    #[serde(flatten)]
    pub program: Exposure,
    /// The hot functions that have guards, each with its own cycles.
    pub functions: Vec<GuardedFunction>,
}

#[derive(Debug, Serialize)]
pub struct GuardedFunction {
    pub name: String,
    #[serde(flatten)]
    pub exposure: Exposure,
}

/// A figure is `None` if no trial was left for it.
#[derive(Debug, Serialize)]
pub struct Exposure {
    pub cycles: u64,
    /// Those of them that flushing denormals saves.
    pub lost: Option<u64>,
    /// The cycles when every guard fails.
    pub worst: Option<u64>,
}

pub fn has_guard(function: &Function) -> bool {
    let mut code = function.code.iter().map(|it| &it.text);
    code.any(|text| text.starts_with("vmrs") && !text.to_lowercase().contains("apsr"))
}

/// A guard that fails writes FPSCR.
pub fn has_undone_work(function: &Function) -> bool {
    function.code.iter().any(|it| it.text.starts_with("vmsr"))
}

pub fn worst_case(clues: &Clues) -> Option<Candidate> {
    let share = clues.share(|it| has_guard(it.function));
    let change = Change::adding(&FAIL_EVERY_GUARD);
    let candidate = Candidate::new(change, "Every float guard fails", "", 0.35 + 0.2 * share);
    (share >= NOTABLE && clues.survey.code.has_run).then(|| candidate.of(Family::WorstCase, 0))
}

/// `None` if no hot code has a guard.
pub fn measure(clues: &Clues, baseline: &Measured, trials: &[Trial]) -> Option<Denormals> {
    worst_case(clues)?;
    let find = |holds: &dyn Fn(&Candidate) -> bool| {
        trials.iter().find(|it| holds(&it.candidate))?.measured()
    };
    let has_failed = clues.regions.iter().any(|it| has_undone_work(it.function));
    let flushed = find(&|it| it.change.linked == [FLUSH_TO_ZERO] && it.family == Family::Floats);
    let flushed = if has_failed { flushed } else { Some(baseline) };
    let failing = find(&|it| it.family == Family::WorstCase);
    let exposure = |cycles_in: &dyn Fn(&Measured) -> Option<u64>| {
        let cycles = cycles_in(baseline).unwrap_or(0);
        let lost = flushed.and_then(cycles_in).map(|it| cycles.saturating_sub(it));
        Exposure { cycles, lost, worst: failing.and_then(cycles_in).map(|it| it.max(cycles)) }
    };
    let mut guarded = Vec::<&Function>::new();
    for function in clues.regions.iter().map(|it| it.function).filter(|it| has_guard(it)) {
        guarded.extend(guarded.iter().all(|it| it.name != function.name).then_some(function));
    }
    let describe = |function: &Function| GuardedFunction {
        name: short_name(clues.survey.code.symbol(function)),
        exposure: exposure(&|it| it.functions.get(&function.name).copied()),
    };
    let mut functions: Vec<_> = guarded.into_iter().map(describe).collect();
    functions.retain(|it| it.exposure.matters());
    (!functions.is_empty())
        .then(|| Denormals { program: exposure(&|it| Some(it.cycles)), functions })
}

impl Exposure {
    /// Code may read FPSCR for other reasons than a guard, and then has nothing to lose.
    fn matters(&self) -> bool {
        let at_stake =
            self.lost.unwrap_or(0) + self.worst.map_or(self.cycles, |it| it - self.cycles);
        at_stake as f64 >= LEAST_AT_STAKE * self.cycles as f64
    }
}
