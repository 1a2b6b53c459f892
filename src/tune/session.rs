//! The experiment loop: asks a strategy for candidates, has them measured, and tells it the results.
//!
//! Results are told in the order of asking, so the search does not depend on the number of workers.
//! To resume, it starts again from the seed and finds the earlier results in the store.

use std::time::Instant;

use anyhow::{Context, Result, anyhow};

use super::noise;
use super::queue::{Queue, with_queue};
use super::store::SearchId;
use super::subject::{Evaluation, Subject};
use super::summary::Fault;
use super::worker::{Method, Outcome};
use crate::config::experiment::{Experiment, Measures, Objective};
use crate::config::space::Setting;
use crate::search::pareto::Front;
use crate::search::{self, Point, Strategy};

/// A candidate that worked.
#[derive(Debug, Clone)]
pub struct Candidate {
    /// Its trial's number.
    pub number: usize,
    /// What it changes in the baseline.
    pub settings: Vec<Setting>,
    /// What it cost in the search.
    pub measures: Measures,
    /// False for a strategy's last guess, which borrows the number of the best trial.
    pub is_trial: bool,
}

/// What a search has found so far.
pub struct Findings {
    /// Its row in the store.
    pub search: SearchId,
    /// The candidates tried, not counting the baseline.
    pub evaluations: usize,
    /// How many of them an earlier run had tried.
    pub resumed: usize,
    /// How many of them failed.
    pub failures: usize,
    /// Seconds spent, earlier runs included.
    pub elapsed: f64,
    /// How far the baseline's runs lie apart, as a share.
    pub noise: f64,
    /// The baseline, and each candidate that beat all before it in the first objective.
    pub records: Vec<Candidate>,
    /// The candidates that no other beats in every objective.
    pub front: Front<Candidate>,
}

impl Findings {
    /// The last of the records.
    pub fn best(&self) -> &Candidate {
        self.records.last().expect("the baseline is a record")
    }

    /// The best candidate's gain over the baseline, in percent.
    pub fn gain(&self, objective: Objective) -> f64 {
        let gain = self.best().measures.gain_over(&self.records[0].measures, objective);
        noise::beyond(self.noise, gain.unwrap_or(0.0), objective)
    }
}

/// Hears of each trial, with its fault if it failed.
pub type Observer<'a> = dyn FnMut(&Findings, Option<&Fault>) + 'a;

struct Job {
    number: usize,
    point: Point,
    to_beat: Option<f64>,
}

/// A job, and its result unless time had run out before it began.
type Done = (Job, Option<Result<Evaluation>>);

/// Runs or resumes the search that `experiment` describes, which may differ from the subject's own
/// in its space, strategy and budget. Its time counts from `started`.
pub fn search(
    subject: &Subject,
    experiment: &Experiment,
    started: Instant,
    observer: &mut Observer,
) -> Result<Findings> {
    let id = subject.store.search(subject.id, experiment)?;
    let (stored, earlier_seconds) = subject.store.extent(id)?;
    let method = subject.quickest_method()?;
    let first = subject.evaluate(&experiment.baseline, &method, None)?;
    let baseline = first.result.as_ref().map_err(|fault| {
        anyhow!("a draft of the baseline fails; try 'drafts: false': {}", fault.message)
    })?;
    let score = subject.score(experiment, baseline, baseline).context("a measure is missing")?;
    let plan = Plan { subject, experiment, method, baseline, stored, earlier_seconds, started };

    let mut session = Session {
        plan: &plan,
        strategy: search::start(&experiment.search, &experiment.space.domain, &score),
        findings: Findings {
            search: id,
            evaluations: 0,
            resumed: stored.saturating_sub(1),
            failures: 0,
            elapsed: 0.0,
            noise: subject.reference.noise(),
            records: Vec::new(),
            front: Front::default(),
        },
    };
    session.record(0, Vec::new(), &first)?;
    observer(&session.findings, None);
    with_queue(subject.pool.width(), |job| plan.work(job), |queue| session.run(queue, observer))?;
    session.try_best_guess()?;
    Ok(session.findings)
}

/// The baseline and the best candidate, if another is better, of a search that has not ended.
pub fn records_so_far(subject: &Subject, search: SearchId) -> Result<Vec<Candidate>> {
    let mut front = Front::default();
    let trials = subject.store.trials(search, None)?;
    let worked: Vec<_> = trials.iter().filter_map(|it| Some((it.number, it.measures?))).collect();
    for &(number, measures) in &worked {
        front.offer(
            measures.all(&subject.experiment.objectives).unwrap_or_default(),
            (number, measures),
        );
    }
    let baseline = worked.first().context("the search has not measured the baseline yet")?;
    let best = front.items().next().filter(|best| *best != baseline);
    let candidate = |&(number, measures): &(usize, Measures)| {
        Ok(Candidate {
            number,
            settings: subject.store.settings(search, number)?,
            measures,
            is_trial: true,
        })
    };
    [baseline].into_iter().chain(best).map(candidate).collect()
}

/// What the threads share.
struct Plan<'a> {
    subject: &'a Subject<'a>,
    experiment: &'a Experiment,
    method: Method,
    /// The baseline as `method` builds it.
    baseline: &'a Outcome,
    /// The trials that the store holds, and the time that they took.
    stored: usize,
    earlier_seconds: f64,
    started: Instant,
}

impl Plan<'_> {
    fn elapsed(&self) -> f64 {
        self.earlier_seconds + self.started.elapsed().as_secs_f64()
    }

    fn allows(&self, number: usize) -> bool {
        let budget = self.experiment.budget;
        let has_time = budget.minutes.is_none_or(|minutes| self.elapsed() < minutes * 60.0);
        budget.most_evaluations().is_none_or(|most| number <= most)
            && (number < self.stored || has_time)
    }

    fn settings(&self, point: &Point) -> Vec<Setting> {
        point.settings(&self.experiment.space)
    }

    fn evaluate(&self, point: &Point, to_beat: Option<f64>) -> Result<Evaluation> {
        let pipeline = self.subject.pipeline(&self.settings(point))?;
        self.subject.evaluate(&pipeline, &self.method, to_beat)
    }

    fn work(&self, job: Job) -> Done {
        let evaluation = self.allows(job.number).then(|| self.evaluate(&job.point, job.to_beat));
        (job, evaluation)
    }
}

struct Session<'a> {
    plan: &'a Plan<'a>,
    strategy: Box<dyn Strategy>,
    findings: Findings,
}

impl Session<'_> {
    fn run(&mut self, queue: &mut Queue<Job, Done>, observer: &mut Observer) -> Result<()> {
        let Plan { subject, experiment, baseline, .. } = *self.plan;
        let races = matches!(experiment.objectives[..], [Objective::Cycles | Objective::Time]);
        let mut number = 1;
        loop {
            while self.plan.allows(number)
                && let Some(point) = self.strategy.ask()
            {
                let to_beat = self.findings.best().measures.cycles.filter(|_| races);
                queue.submit(Job { number, point, to_beat });
                number += 1;
            }
            let Some((job, Some(evaluation))) = queue.take() else {
                return Ok(());
            };
            let evaluation = evaluation?;
            let outcome = evaluation.result.as_ref().ok();
            let score = outcome.and_then(|outcome| subject.score(experiment, outcome, baseline));
            self.strategy.tell(&job.point, score.as_ref());
            self.record(job.number, self.plan.settings(&job.point), &evaluation)?;
            observer(&self.findings, evaluation.result.as_ref().err());
        }
    }

    fn record(&mut self, number: usize, settings: Vec<Setting>, found: &Evaluation) -> Result<()> {
        let (store, search) = (self.plan.subject.store, self.findings.search);
        let result = found.result.as_ref().map(|outcome| &outcome.measures);
        self.findings.evaluations = number;
        self.findings.elapsed = self.plan.elapsed();
        if number == self.plan.stored {
            store.set_winner(search, None)?;
        }
        if number >= self.plan.stored {
            let when = (number, self.findings.elapsed);
            store.add_trial(search, when, &settings, found.binary.as_deref(), result)?;
        }
        match result {
            Ok(&measures) => {
                self.consider(Candidate { number, settings, measures, is_trial: true })
            }
            Err(_) => self.findings.failures += 1,
        }
        Ok(())
    }

    fn consider(&mut self, candidate: Candidate) {
        let objectives = &self.plan.experiment.objectives;
        let Some(costs) = candidate.measures.all(objectives) else {
            return;
        };
        let record = self.findings.records.last().and_then(|best| best.measures.all(objectives));
        if record.is_none_or(|record| costs < record) {
            self.findings.records.push(candidate.clone());
        }
        self.findings.front.offer(costs, candidate);
    }

    /// Gives the strategy's last gains one measurement together. That is no trial of the search,
    /// which would go on differently with a larger budget.
    fn try_best_guess(&mut self) -> Result<()> {
        if let Some(point) = self.strategy.best_guess()
            && let Ok(outcome) = self.plan.evaluate(&point, None)?.result
        {
            let (number, settings) = (self.findings.best().number, self.plan.settings(&point));
            self.consider(Candidate {
                number,
                settings,
                measures: outcome.measures,
                is_trial: false,
            });
        }
        Ok(())
    }
}
