//! Tries the ten on one program, in at most eleven builds and runs with the baseline's.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::mix::{self, Tried};
use crate::config::best10::{self, SLOTS, Ten};
use crate::config::space::Setting;
use crate::tune::queue;
use crate::tune::session::Candidate;
use crate::tune::store::Winner;
use crate::tune::subject::Subject;
use crate::tune::summary::{Comparison, Fault};
use crate::tune::verdict::Judge;
use crate::tune::worker::Method;

/// A build beside the baseline's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    /// Its place among the ten, from 1. The mix for hot functions has none.
    pub number: Option<usize>,
    /// What it changes in the baseline.
    pub settings: Vec<String>,
    /// Its gain over the baseline in percent, unless it failed.
    pub gain: Option<f64>,
    /// Why it failed.
    pub failure: Option<Fault>,
}

/// Whether the subject should be opened with a profile, which then costs no build of its own.
pub fn needs_profile(ten: &Ten) -> bool {
    ten.pipelines.iter().flat_map(best10::settings).any(|setting| setting.needs_profile())
}

/// The winner, which is the baseline unless another beats it, and all attempts. With
/// `per_function`, the last slot goes to a mix of the others, if one promises a gain.
pub fn apply(
    subject: &Subject,
    judge: Judge,
    ten: &Ten,
    per_function: bool,
    on_attempt: impl Fn(&Attempt) + Sync,
) -> Result<(Winner, Vec<Attempt>)> {
    let objective = subject.experiment.objectives[0];
    let attempt = |(number, settings): (Option<usize>, Vec<Setting>)| {
        // The user's own command builds it, so the winner needs no second measurement.
        let found = subject.evaluate(&subject.pipeline(&settings)?, &Method::Driver, None)?;
        let outcome = found.result.as_ref().ok();
        let attempt = Attempt {
            number,
            settings: settings.iter().map(Setting::to_string).collect(),
            gain: outcome.map(|outcome| subject.gain(outcome)),
            failure: found.result.as_ref().err().cloned(),
        };
        on_attempt(&attempt);
        let tried = found.result.ok().zip(found.binary);
        Ok((attempt, tried.map(|(outcome, binary)| Tried { settings, outcome, binary })))
    };

    let mut jobs: Vec<_> =
        (1..).map(Some).zip(ten.pipelines.iter().map(best10::settings)).collect();
    let last = if per_function && jobs.len() == SLOTS { jobs.pop() } else { None };
    let (mut attempts, mut tried): (Vec<_>, Vec<_>) =
        queue::map(subject.pool.width(), jobs, attempt)?.into_iter().unzip();
    let (outcome, binary) = (subject.trimmed(subject.reference.clone()), &subject.baseline.hash);
    tried.insert(0, Some(Tried { settings: Vec::new(), outcome, binary: binary.clone() }));
    if per_function {
        let mixed = mix::most_promising(&tried.iter().flatten().collect::<Vec<_>>(), objective);
        if let Some(job) = mixed.map(|settings| (None, settings)).or(last) {
            let (attempt, result) = attempt(job)?;
            attempts.push(attempt);
            tried.push(result);
        }
    }
    Ok((choose(subject, judge, tried)?, attempts))
}

/// The cheapest of the builds that worked, of which the baseline is the first.
fn choose(subject: &Subject, mut judge: Judge, tried: Vec<Option<Tried>>) -> Result<Winner> {
    let objective = subject.experiment.objectives[0];
    let cost = |it: &Tried| it.outcome.measures.get(objective).unwrap_or(f64::INFINITY);
    let mut records: Vec<(usize, Tried)> =
        tried.into_iter().enumerate().filter_map(|(number, it)| Some((number, it?))).collect();
    let most = cost(&records[0].1);
    records.retain(|(number, it)| *number == 0 || cost(it) < most);
    records.sort_by(|a, b| cost(&b.1).total_cmp(&cost(&a.1)).then(b.0.cmp(&a.0)));

    if !judge.trusts_one_run() {
        let candidate = |(number, it): (usize, Tried)| Candidate {
            number,
            settings: it.settings,
            measures: it.outcome.measures,
            is_trial: true,
        };
        return judge.choose(&records.into_iter().map(candidate).collect::<Vec<_>>());
    }
    let (trial, Tried { settings, outcome, binary }) = records.pop().expect("the baseline is one");
    let training = Comparison { baseline: subject.reference.measures, winner: outcome.measures };
    Winner::new(subject, (trial, settings), binary, training, None)
}
