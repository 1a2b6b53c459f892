//! Fills pools by searching, measures them on all training programs, and picks ten from each.
//!
//! Each step follows from the ones before, and every build and run is in the store. So an
//! interrupted training resumes by starting again.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};

use super::study::{Entry, Figures, Gains, PoolResult, Study};
use super::{merge, select};
use crate::config::best10::{self, Changes};
use crate::config::experiment::{
    Corpus, Experiment, Method, Objective, PoolRecipe, PoolSearch, StrategyName, Target,
};
use crate::config::space::Setting;
use crate::tune::minimise::minimise;
use crate::tune::store::Store;
use crate::tune::subject::{Subject, Unfit};
use crate::tune::summary::Fault;
use crate::tune::worker::{self, Pool};
use crate::tune::{queue, session};

/// Each search has a thread for every worker, so only this many run at once.
const MOST_SEARCHES: usize = 32;
/// To be rid of settings, a winner gives up this share of its gain, or this many percentage points.
const SHARE_SPARED: f64 = 0.1;
const GAIN_SPARED: f64 = 0.3;
/// Later failures of pipelines show only in the report.
const FAILURES_SHOWN: usize = 5;

/// What training tells of itself, from any thread.
pub enum News<'a> {
    /// A line to keep.
    Note(&'a str),
    /// So many jobs of a stage are done.
    #[allow(missing_docs)]
    Progress { stage: &'a str, done: usize, total: usize },
}

/// Runs or resumes a method. The corpus must already have its baseline and objective. `admit` sees
/// each program that works, and can stop the training.
pub fn train(
    corpus: &Corpus,
    method: &Method,
    (workers, store): (&Pool, &Store),
    admit: &dyn Fn(&Subject) -> Result<()>,
    listener: &(dyn Fn(News) + Sync),
) -> Result<Study> {
    let trainer = Trainer { method, workers, store, listener, failures: AtomicUsize::new(0) };
    let mut skipped = Vec::new();
    let chosen = spread(&corpus.training, method.programs);
    let training = trainer.open("training", chosen, &mut skipped)?;
    ensure!(!training.is_empty(), "no training program can be used");
    let test = trainer.open("test", corpus.test.iter().collect(), &mut skipped)?;
    training.iter().chain(&test).try_for_each(admit)?;

    let mut pools: Vec<PoolResult> = Vec::new();
    for recipe in &method.pools {
        let (entries, evaluations) = trainer.fill(recipe, &training, &pools)?;
        let gains: Vec<&Gains> = entries.iter().map(|entry| &entry.gains).collect();
        let picked = select::pick(method.picking, &gains);
        let ten = picked.iter().map(|&entry| entries[entry].changes.clone()).collect();
        let ten = trainer.measure(&format!("{}: testing the ten", recipe.name), ten, &test)?;

        let on_training: Vec<&Gains> = picked.iter().map(|&entry| gains[entry]).collect();
        let on_test: Vec<&Gains> = ten.iter().map(|entry| &entry.gains).collect();
        pools.push(PoolResult {
            name: recipe.name.clone(),
            evaluations,
            training: Figures::new(&on_training, training.len()),
            test: (!test.is_empty()).then(|| Figures::new(&on_test, test.len())),
            entries,
            ten,
        });
    }
    let names = |all: &[Subject]| all.iter().map(|it| it.experiment.name.clone()).collect();
    let is_counted = matches!(method.objective, Objective::Instructions | Objective::Size);
    Ok(Study {
        objective: method.objective,
        modelled: training[0].experiment.targets == [Target::Emulator] && !is_counted,
        training: names(&training),
        test: names(&test),
        skipped,
        pools,
    })
}

struct Trainer<'a> {
    method: &'a Method,
    workers: &'a Pool,
    store: &'a Store,
    listener: &'a (dyn Fn(News) + Sync),
    failures: AtomicUsize,
}

impl<'a> Trainer<'a> {
    fn stage<Item: Send, Done: Send>(
        &self,
        stage: &str,
        threads: usize,
        items: Vec<Item>,
        work: impl Fn(Item) -> Result<Done> + Sync,
    ) -> Result<Vec<Done>> {
        let (total, done) = (items.len(), AtomicUsize::new(0));
        if total > 0 {
            (self.listener)(News::Progress { stage, done: 0, total });
        }
        queue::map(threads, items, |item| {
            let result = work(item)?;
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            (self.listener)(News::Progress { stage, done, total });
            Ok(result)
        })
    }

    /// The programs that build, run and give the same output twice.
    fn open(
        &self,
        set: &str,
        programs: Vec<&'a Experiment>,
        skipped: &mut Vec<String>,
    ) -> Result<Vec<Subject<'a>>> {
        let width = self.workers.width();
        let open = |experiment| if_fit(Subject::open(experiment, self.workers, self.store));
        let opened = self.stage(&format!("building the {set} programs"), width, programs, open)?;
        if !opened.is_empty() {
            wait_for_the_next_second();
        }
        let check = |opened: Result<Subject<'a>, Unfit>| match opened {
            Ok(subject) => if_fit(subject.check_that_output_repeats().map(|()| subject)),
            Err(reason) => Ok(Err(reason)),
        };
        let mut subjects = Vec::new();
        for checked in self.stage("checking that their output repeats", width, opened, check)? {
            match checked {
                Ok(subject) => subjects.push(subject),
                Err(Unfit { reason, .. }) => {
                    (self.listener)(News::Note(&format!("skipped: {reason}")));
                    skipped.push(reason);
                }
            }
        }
        if let Some(subject) = subjects.iter().find(|subject| !subject.changes.is_empty()) {
            let (name, changes) = (&subject.experiment.name, subject.changes.join(", "));
            let note = format!("{name} starts afresh, since these have changed: {changes}");
            (self.listener)(News::Note(&note));
        }
        Ok(subjects)
    }

    /// A pool's entries, and how many candidates its searches tried.
    fn fill(
        &self,
        recipe: &PoolRecipe,
        programs: &[Subject],
        earlier: &[PoolResult],
    ) -> Result<(Vec<Entry>, usize)> {
        let PoolRecipe { name, merges, .. } = recipe;
        let taken_in = recipe.of.iter().flat_map(|&pool| &earlier[pool].entries);
        let mut found: Vec<Changes> = taken_in.map(|entry| entry.changes.clone()).collect();
        found.extend(recipe.pipelines.iter().cloned());
        let mut evaluations = 0;
        if let Some(search) = &recipe.search {
            let threads = self.workers.width().min(MOST_SEARCHES);
            let (stage, chosen) = (format!("{name}: searching"), spread(programs, search.programs));
            for (best, tried) in
                self.stage(&stage, threads, chosen, |it| self.search(it, search))?
            {
                found.extend(best);
                evaluations += tried;
            }
        }
        let stage = format!("{name}: measuring each pipeline on each program");
        let mut entries = self.measure(&stage, distinct(found), programs)?;

        let space = self.method.pools.iter().find_map(|pool| Some(&pool.search.as_ref()?.space));
        for number in 1..=*merges {
            let Some(merged) = merge::most_promising(&entries, space) else { break };
            let stage = format!("{name}: measuring merge {number} of {merges}");
            entries.extend(self.measure(&stage, vec![merged], programs)?);
        }
        Ok((entries, evaluations))
    }

    /// A program's best pipelines, and how many were tried.
    fn search(&self, subject: &Subject, recipe: &PoolSearch) -> Result<(Vec<Changes>, usize)> {
        let PoolSearch { space, search, budget, keep, .. } = recipe.clone();
        let mut experiment = Experiment { space, search, budget, ..subject.experiment.clone() };
        // Random points owe nothing to the program, so the same ones serve all, and measure the pool.
        if experiment.search.strategy != StrategyName::Random {
            experiment.search.seed ^= xxhash_rust::xxh3::xxh3_64(experiment.name.as_bytes());
        }
        let found = session::search(subject, &experiment, Instant::now(), &mut |_, _| {})?;

        // A sequence that replaces the usual passes counts even if it loses, and keeps its length.
        let are_sequences = recipe.space.domain.dimensions.iter().any(|it| it.required);
        let (trials, objective) =
            (self.store.trials(found.search, Some(found.evaluations))?, self.method.objective);
        let baseline = &found.records[0].measures;
        let mut ranked: Vec<(usize, f64)> = trials[1..]
            .iter()
            .filter_map(|it| Some((it.number, it.measures?.gain_over(baseline, objective)?)))
            .filter(|&(_, gain)| are_sequences || gain > 0.0)
            .collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));

        let mut best = Vec::new();
        for (rank, &(number, _)) in ranked.iter().take(keep).enumerate() {
            let mut settings = self.store.settings(found.search, number)?;
            if !are_sequences {
                // The search's last guess is no trial, but may beat them all.
                let whole = if rank == 0 { &found.best().settings } else { &settings };
                settings = self.essentials(subject, whole)?;
            }
            best.push(settings.into_iter().map(|it| (it.name, it.value)).collect());
        }
        Ok((best, found.evaluations))
    }

    /// The settings that a gain needs. The others could only harm other programs.
    fn essentials(&self, subject: &Subject, settings: &[Setting]) -> Result<Vec<Setting>> {
        let whole = self.try_out(subject, settings)?.unwrap_or(0.0);
        let least = whole - (whole * SHARE_SPARED).max(GAIN_SPARED);
        minimise(settings, |rest| Ok(self.try_out(subject, rest)?.is_ok_and(|it| it >= least)))
    }

    /// Measures each pipeline on each program.
    fn measure(&self, stage: &str, all: Vec<Changes>, programs: &[Subject]) -> Result<Vec<Entry>> {
        let jobs = all.iter().flat_map(|changes| programs.iter().map(move |it| (changes, it)));
        let gain = |(changes, subject)| self.gain(subject, changes);
        let mut gains = self.stage(stage, self.workers.width(), jobs.collect(), gain)?.into_iter();
        let entry =
            |changes| Entry { changes, gains: gains.by_ref().take(programs.len()).collect() };
        Ok(all.into_iter().map(entry).collect())
    }

    fn try_out(&self, subject: &Subject, settings: &[Setting]) -> Result<Result<f64, Fault>> {
        let found = subject.evaluate(&subject.pipeline(settings)?, &worker::Method::Fast, None)?;
        Ok(found.result.map(|outcome| subject.gain(&outcome)))
    }

    fn gain(&self, subject: &Subject, changes: &Changes) -> Result<Option<f64>> {
        match self.try_out(subject, &best10::settings(changes))? {
            Ok(gain) => Ok(Some(gain)),
            Err(fault) => {
                if self.failures.fetch_add(1, Ordering::Relaxed) < FAILURES_SHOWN {
                    let (name, folder) = (&subject.experiment.name, fault.reproducer);
                    let note =
                        format!("{name}: {}; see {}", fault.kind, folder.unwrap_or_default());
                    (self.listener)(News::Note(&note));
                }
                Ok(None)
            }
        }
    }
}

/// Sets a program's own fault apart from trouble that must stop the training.
fn if_fit<T>(result: Result<T>) -> Result<Result<T, Unfit>> {
    result.map(Ok).or_else(|error| error.downcast().map(Err))
}

/// A program that prints the time of day, or seeds with it, would otherwise seem to repeat.
fn wait_for_the_next_second() {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    // The coarse clock that `time` reads lags by up to a tick.
    let second_and_tick = Duration::from_millis(1020);
    std::thread::sleep(second_and_tick - Duration::from_nanos(now.subsec_nanos().into()));
}

/// So many items, evenly spaced.
fn spread<T>(items: &[T], most: Option<NonZeroUsize>) -> Vec<&T> {
    let count = most.map_or(items.len(), usize::from).min(items.len());
    (0..count).map(|index| &items[(2 * index + 1) * items.len() / (2 * count)]).collect()
}

fn distinct(mut pipelines: Vec<Changes>) -> Vec<Changes> {
    let mut seen = std::collections::HashSet::new();
    pipelines.retain(|changes| !changes.is_empty() && seen.insert(format!("{changes:?}")));
    pipelines
}
