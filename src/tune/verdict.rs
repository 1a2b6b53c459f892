//! The final check, which every pipeline passes before it is offered: it is built by `cortune cc`,
//! measured again, and held against the baseline on the held-out workloads.

use std::collections::BTreeMap;

use anyhow::Result;

use super::session::{Candidate, Findings};
use super::store::Winner;
use super::subject::{Subject, baseline_error, key_of};
use super::summary::{Comparison, Fault, Verdict};
use super::worker::{Failure, Method, Outcome};
use super::{inputs, noise};
use crate::config::experiment::{Objective, Workload};
use crate::config::space::Setting;
use crate::config::{Pipeline, cache};
use crate::search::pareto::Front;

/// If the best fails the check, so many earlier records get their turn, at growing distances.
const RANKS_TRIED: [usize; 5] = [0, 1, 3, 7, 15];
/// How often the gaps that failed points leave in a Pareto front are filled with those behind them.
const FRONTS_TRIED: usize = 5;

/// Workloads of the final check, and the baseline's runs on them.
struct Series<'a> {
    title: &'static str,
    key: String,
    workloads: &'a [Workload],
    reference: Outcome,
}

/// A binary's hash and its measures beside the baseline's, unless it has failed.
type Measured = Result<(String, Comparison), Fault>;

/// Checks the candidates of one subject.
pub struct Judge<'a> {
    subject: &'a Subject<'a>,
    series: Vec<Series<'a>>,
    notes: Vec<String>,
    passed_over: BTreeMap<usize, Option<Fault>>,
}

impl<'a> Judge<'a> {
    /// Fails if the baseline cannot run the held-out workloads, so make it before the search.
    pub fn new(subject: &'a Subject<'a>) -> Result<Self> {
        let (workloads, held_out) = (&subject.experiment.workloads, &subject.experiment.held_out);
        let (key, reference) = (series_key(workloads)?, subject.reference.clone());
        let mut series = vec![Series { title: "workloads", key, workloads, reference }];
        if !held_out.is_empty() {
            let key = series_key(held_out)?;
            let reference = subject.remember(("reference", &key), || {
                let outcome = subject.pool.run(&subject.baseline, held_out, None, None)?;
                outcome.map_err(|it| baseline_error(&subject.experiment.name, held_out, &it))
            })?;
            subject.check_that_output_exists(held_out, &reference)?;
            series.push(Series {
                title: "held-out workloads",
                key,
                workloads: held_out,
                reference,
            });
        }
        Ok(Self { subject, series, notes: Vec::new(), passed_over: BTreeMap::new() })
    }

    /// Whether a build by `cortune cc` that has run once needs no further check.
    pub fn trusts_one_run(&self) -> bool {
        matches!(&self.series[..], [only] if !only.may_vary())
    }

    /// The best of `records` that passes the check. The first of them is the baseline, which does.
    pub fn choose(&mut self, records: &[Candidate]) -> Result<Winner> {
        let claims = [self.subject.experiment.objectives[0]];
        let finalists = RANKS_TRIED.iter().filter_map(|&rank| records[1..].iter().rev().nth(rank));
        for finalist in finalists.chain(&records[..1]) {
            if let Some(mut winner) = self.check(finalist, &claims)? {
                self.annotate(&mut winner);
                return Ok(winner);
            }
        }
        unreachable!("the baseline passes")
    }

    /// The Pareto front of the candidates that pass the check. `winner` hears of those that do not.
    pub fn front(&mut self, found: &Findings, winner: &mut Winner) -> Result<Vec<Winner>> {
        let (objectives, store) = (&self.subject.experiment.objectives, self.subject.store);
        let mut open = Vec::new();
        for trial in store.trials(found.search, Some(found.evaluations))? {
            let Some(measures) = trial.measures else { continue };
            let (number, settings) = (trial.number, store.settings(found.search, trial.number)?);
            open.push(Candidate { number, settings, measures, is_trial: true });
        }
        open.extend(found.front.items().filter(|it| !it.is_trial).cloned());

        let baseline = &found.records[0];
        let mut passed = BTreeMap::new();
        for _ in 0..FRONTS_TRIED {
            let mut front = Front::default();
            for candidate in &open {
                let costs = candidate.measures.all(objectives).unwrap_or_default();
                front.offer(costs, candidate.clone());
            }
            let size = open.len();
            for point in front.items() {
                let is_claimed =
                    |it: &Objective| point.measures.get(*it) < baseline.measures.get(*it);
                let claims: Vec<_> = objectives.iter().copied().filter(is_claimed).collect();
                match self.check(point, &claims)? {
                    Some(checked) => _ = passed.entry(point.number).or_insert(checked),
                    None => open.retain(|other| other.measures != point.measures),
                }
            }
            if open.len() == size {
                break;
            }
        }
        self.passed_over.retain(|number, fault| fault.is_some() || !passed.contains_key(number));
        self.annotate(winner);

        let mut front = Front::default();
        let fallback = self.check(baseline, &[])?;
        for point in passed.into_values().chain(fallback) {
            front.offer(point.verdict.training.winner.all(objectives).unwrap_or_default(), point);
        }
        Ok(front.items().cloned().collect())
    }

    fn annotate(&self, winner: &mut Winner) {
        winner.verdict.notes.clone_from(&self.notes);
        winner.passed_over.clone_from(&self.passed_over);
    }

    /// The candidate as it is offered, if it is right and keeps the gains that it `claims`.
    fn check(&mut self, candidate: &Candidate, claims: &[Objective]) -> Result<Option<Winner>> {
        let Candidate { number, settings, is_trial, .. } = candidate;
        let pipeline = self.subject.pipeline(settings)?;
        let (mut binary, mut comparisons) = (self.subject.baseline.hash.clone(), Vec::new());
        for (index, series) in self.series.iter().enumerate() {
            let baseline = series.reference.measures;
            if settings.is_empty() {
                comparisons.push(Comparison { baseline, winner: baseline });
                continue;
            }
            let (reason, fault) = match series.measure(self.subject, &pipeline)? {
                Ok((hash, comparison)) => {
                    binary = hash;
                    comparisons.push(comparison);
                    let must_gain = index == 0 && series.may_vary();
                    let Some(reason) = objection(comparison, claims, must_gain) else { continue };
                    (format!("{reason} on the {}", series.title), None)
                }
                Err(fault) => {
                    let folder = fault.reproducer.as_deref().unwrap_or_default();
                    (format!("{} on the {}; see {folder}", fault.kind, series.title), Some(fault))
                }
            };
            let note = format!("trial {number} was passed over: {reason}");
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
            self.passed_over.extend(is_trial.then_some((*number, fault)));
            return Ok(None);
        }
        let (training, held_out) = (comparisons[0], comparisons.get(1).copied());
        Winner::new(self.subject, (*number, settings.clone()), binary, training, held_out).map(Some)
    }
}

fn series_key(workloads: &[Workload]) -> Result<String> {
    let files = workloads.iter().flat_map(Workload::files).map(|path| inputs::contents(path));
    let files: Vec<String> = files.collect::<Result<_>>()?;
    Ok(cache::hash(serde_json::to_vec(&(workloads, files))?))
}

/// Why measures do not bear out a candidate's claims.
fn objection(comparison: Comparison, claims: &[Objective], must_gain: bool) -> Option<String> {
    let Comparison { baseline, winner } = comparison;
    let gains = || claims.iter().filter_map(|&objective| winner.gain_over(&baseline, objective));
    if let Some(gain) = gains().find(|&gain| gain < 0.0) {
        return Some(format!("it loses {:.2}% to the baseline", -gain));
    }
    (must_gain && gains().all(|gain| gain == 0.0))
        .then(|| "its gain is within the noise".to_owned())
}

impl Series<'_> {
    fn may_vary(&self) -> bool {
        self.reference.runs.iter().any(|run| run.habits.may_vary)
    }

    fn measure(&self, subject: &Subject, pipeline: &Pipeline) -> Result<Measured> {
        let Self { key, workloads, reference, .. } = self;
        if self.may_vary() {
            let key = format!("{key} {}", key_of(pipeline)?);
            return subject.remember(("duel", &key), || {
                Ok(match self.measure_in_turns(subject, pipeline)? {
                    Ok(found) => Ok(found),
                    Err(failure) => Err(subject.fault(pipeline, workloads, failure)?),
                })
            });
        }
        let found =
            subject.measure(pipeline, &Method::Driver, (key, workloads, reference), None)?;
        Ok(found.result.map(|outcome| {
            let comparison = Comparison { baseline: reference.measures, winner: outcome.measures };
            (found.binary.unwrap_or_default(), comparison)
        }))
    }

    /// Taking turns with the baseline evens out a board that warms up, or a load that comes and goes.
    fn measure_in_turns(
        &self,
        subject: &Subject,
        pipeline: &Pipeline,
    ) -> Result<Result<(String, Comparison), Failure>> {
        let (Self { workloads, reference, .. }, pool) = (self, subject.pool);
        let binary = match pool.build(&subject.experiment.program, pipeline, &Method::Driver)? {
            Ok(binary) => binary,
            Err(failure) => return Ok(Err(failure)),
        };
        if let Err(failure) = pool.check_stray_files(&binary, workloads, reference)? {
            return Ok(Err(failure));
        }
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for _ in 0..noise::ROUNDS {
            before.push(subject.repeat_baseline(workloads, reference)?.measures);
            match pool.run(&binary, workloads, Some(reference), None)? {
                Ok(outcome) => after.push(outcome.measures),
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Ok((binary.hash, noise::compare(&before, &after))))
    }
}

impl Winner {
    /// A trial that has passed the check, by its number and settings.
    pub(super) fn new(
        subject: &Subject,
        (trial, settings): (usize, Vec<Setting>),
        binary: String,
        training: Comparison,
        held_out: Option<Comparison>,
    ) -> Result<Self> {
        let (pipeline, notes) = Default::default();
        let verdict = Verdict { trial, settings: Vec::new(), pipeline, training, held_out, notes };
        let (ranking, output, passed_over) = Default::default();
        let mut winner =
            Self { settings: Vec::new(), binary, verdict, ranking, output, passed_over };
        winner.describe(subject, settings)?;
        Ok(winner)
    }

    /// Gives it the settings that make its binary.
    pub fn describe(&mut self, subject: &Subject, settings: Vec<Setting>) -> Result<()> {
        self.verdict.pipeline = serde_yaml::to_string(&subject.pipeline(&settings)?)?;
        self.verdict.settings = settings.iter().map(Setting::to_string).collect();
        self.settings = settings;
        Ok(())
    }
}
