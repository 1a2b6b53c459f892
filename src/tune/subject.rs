//! Measures pipelines on one program, with the workers, and never twice.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store::{Store, SubjectId};
use super::summary::Fault;
use super::watch::Watch;
use super::worker::{
    self, Binary, Code, Dependencies, Failure, FailureKind, Method, Outcome, Pool, Setup,
};
use super::{inputs, noise};
use crate::config::experiment::{Experiment, Objective, Workload};
use crate::config::space::{self, Setting, Unit};
use crate::config::{Pipeline, cache};
use crate::search::{Part, Score};

/// The store keeps the costs of this many functions for each run.
const MOST_FUNCTIONS: usize = 96;
const RUN_HINT: &str = "\nIt runs in a scratch folder. An experiment's file can give a workload more \
                        'inputs', or another exit 'status'.";
const BUILD_HINT: &str = "\nThe build runs in a copy of 'folder' and can change nothing else, also not \
                          through a link or an absolute path. CORTUNE_WRITABLE=FOLDER opens a folder to it.";

/// What became of a pipeline.
pub struct Evaluation {
    /// The hash of its binary, if it has one.
    pub binary: Option<String>,
    /// What its runs cost, or why it failed.
    pub result: Result<Outcome, Fault>,
}

/// The error of a program that cannot be tuned: its baseline fails, or its output varies.
#[derive(Debug)]
pub struct Unfit {
    /// The whole message.
    pub reason: String,
    /// Whether it got as far as a run.
    pub has_run: bool,
}

fn unfit(reason: String) -> anyhow::Error {
    Unfit { reason, has_run: true }.into()
}

impl std::fmt::Display for Unfit {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.reason)
    }
}

impl std::error::Error for Unfit {}

/// An experiment's program and workloads, with the baseline measured. Threads may share it, and
/// subjects may share a pool and a store.
pub struct Subject<'a> {
    /// What describes it.
    pub experiment: &'a Experiment,
    /// Where its results go.
    pub store: &'a Store,
    /// Its row there.
    pub id: SubjectId,
    /// The inputs that have changed since the store last held a subject of this name.
    pub changes: Vec<String>,
    /// The baseline's runs, whose outputs every candidate must match.
    pub reference: Outcome,
    pub(super) baseline: Binary,
    pub(super) pool: &'a Pool,
    /// The source file of each function that a pipeline can change.
    modules: BTreeMap<String, PathBuf>,
    profile: OnceLock<String>,
    watch: Watch,
}

/// The workers and targets that an experiment asks for.
pub fn setup(experiment: &Experiment) -> Setup {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    Setup {
        board: experiment.board.clone(),
        targets: experiment.targets.clone(),
        workers: experiment.workers.unwrap_or_else(cores),
        slurm: experiment.slurm.clone(),
        limits: experiment.limits,
    }
}

impl<'a> Subject<'a> {
    /// Builds and measures the baseline, which must work.
    pub fn open(experiment: &'a Experiment, pool: &'a Pool, store: &'a Store) -> Result<Self> {
        let Experiment { name, program, baseline, .. } = experiment;
        let read = start_watching(experiment, pool)?;
        let baseline = pool.build(program, baseline, &Method::Fast)?;
        let baseline = baseline.map_err(|failure| build_error(name, &failure))?;
        Self::with_baseline(experiment, (pool, store), read, baseline, None)
    }

    /// Like [`Self::open`], but the baseline's one build and run also give the profile.
    pub fn open_profiled(
        experiment: &'a Experiment,
        pool: &'a Pool,
        store: &'a Store,
    ) -> Result<Self> {
        let Experiment { name, program, baseline, workloads, .. } = experiment;
        let blame = |failure: Failure| match failure.workload {
            Some(_) => baseline_error(name, workloads, &failure),
            None => build_error(name, &failure),
        };
        let read = start_watching(experiment, pool)?;
        let (binary, outcome, profile) =
            pool.survey(program, baseline, workloads)?.map_err(blame)?;
        let outcome = pool.is_exact().then_some(outcome);
        let subject = Self::with_baseline(experiment, (pool, store), read, binary, outcome)?;
        subject.remember(("profile", ""), || Ok(profile))?;
        Ok(subject)
    }

    fn with_baseline(
        experiment: &'a Experiment,
        (pool, store): (&'a Pool, &'a Store),
        (read, watch): (Dependencies, Watch),
        baseline: Binary,
        outcome: Option<Outcome>,
    ) -> Result<Self> {
        let Experiment { name, program, workloads, .. } = experiment;
        let inputs = inputs::of(experiment, &read, &pool.fingerprint(program)?, &baseline.hash)?;
        watch.check()?;
        let (id, changes) = store.subject(name, &inputs)?;
        let reference = store.remember((id, "reference", ""), || {
            let run = || pool.run(&baseline, workloads, None, None);
            let outcome = outcome.map_or_else(run, |outcome| Ok(Ok(outcome)))?;
            watch.check()?;
            outcome.map_err(|failure| baseline_error(name, workloads, &failure))
        })?;
        for &objective in &experiment.objectives {
            let is_measured = reference.measures.get(objective).is_some_and(|cost| cost > 0.0);
            anyhow::ensure!(is_measured, "this target does not measure {objective}");
        }
        let modules = store.remember((id, "modules", ""), || pool.modules(program))?;
        let profile = OnceLock::new();
        let subject = Self {
            experiment,
            store,
            id,
            changes,
            reference,
            baseline,
            pool,
            modules,
            profile,
            watch,
        };
        subject.check_that_output_exists(workloads, &subject.reference)?;
        Ok(subject)
    }

    /// Refuses a workload on which any wrong candidate would pass, unless the user has chosen that.
    pub(super) fn check_that_output_exists(
        &self,
        workloads: &[Workload],
        of: &Outcome,
    ) -> Result<()> {
        let mut runs = workloads.iter().zip(&of.runs);
        match runs.find(|(workload, run)| run.is_silent && workload.outputs.is_empty()) {
            Some((workload, _)) => Err(unfit(format!(
                "{} gives no output on {}, so a wrong candidate could win; have it print its \
                 results, or rely on its exit status with --check - or 'outputs: [-]'",
                self.experiment.name, workload.name
            ))),
            None => Ok(()),
        }
    }

    /// What `cortune run` would warn of on each workload.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let Experiment { name, workloads, .. } = self.experiment;
        workloads.iter().zip(&self.reference.runs).flat_map(move |(workload, run)| {
            let place = format!("cortune: warning: {name} on {}", workload.name);
            run.habits.warnings.iter().map(move |warning| format!("{place}: {warning}"))
        })
    }

    /// Whether the program reads standard input on a workload that has none.
    pub fn lacks_input(&self) -> bool {
        let mut runs = self.experiment.workloads.iter().zip(&self.reference.runs);
        runs.any(|(workload, run)| run.habits.reads_input && workload.stdin.is_none())
    }

    /// The gain over the baseline in the first objective, in percent; zero if it is only noise.
    pub fn gain(&self, outcome: &Outcome) -> f64 {
        let objective = self.experiment.objectives[0];
        let gain = outcome.measures.gain_over(&self.reference.measures, objective);
        noise::beyond(self.reference.noise(), gain.unwrap_or(0.0), objective)
    }

    /// The baseline with some settings.
    pub fn pipeline(&self, settings: &[Setting]) -> Result<Pipeline> {
        let profile =
            if settings.iter().any(Setting::needs_profile) { self.profile()? } else { "" };
        space::apply(&self.experiment.baseline, settings, profile)
    }

    /// Like [`Store::remember`], but stores nothing that was made from a file edited meanwhile.
    pub(super) fn remember<T: Serialize + DeserializeOwned>(
        &self,
        (kind, key): (&'static str, &str),
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.store.remember((self.id, kind, key), || {
            let made = make();
            self.watch.check().and(made)
        })
    }

    fn profile(&self) -> Result<&str> {
        if let Some(profile) = self.profile.get() {
            return Ok(profile);
        }
        let Experiment { program, baseline, workloads, .. } = self.experiment;
        let make = || self.pool.profile(program, baseline, workloads);
        let profile = self.remember(("profile", ""), make).context(
            "cannot profile the program; to do without, put 'without: [profile]' in the space",
        )?;
        Ok(self.profile.get_or_init(|| profile))
    }

    /// The quickest way to build candidates that are only compared with each other.
    pub fn quickest_method(&self) -> Result<Method> {
        let Experiment { program, baseline, workloads, objectives, drafts, .. } = self.experiment;
        if !drafts || objectives.contains(&Objective::Size) || !self.pool.is_exact() {
            return Ok(Method::Fast);
        }
        let make = || self.pool.draft(program, baseline, workloads, &self.reference);
        Ok(self.remember(("draft", ""), make)?.map_or(Method::Fast, Method::Draft))
    }

    /// The hashes of a pipeline's binary, and of those functions that a pipeline can change.
    pub fn code(&self, pipeline: &Pipeline) -> Result<Result<Code, Fault>> {
        self.remember(("code", &key_of(pipeline)?), || {
            Ok(match self.pool.build(&self.experiment.program, pipeline, &Method::Fast)? {
                Ok(binary) => {
                    let mut code = binary.code()?;
                    code.functions.retain(|name, _| self.modules.contains_key(name));
                    Ok(code)
                }
                Err(failure) => Err(self.fault(pipeline, &[], failure)?),
            })
        })
    }

    /// Builds unless the hash is known. If it does build, it leaves the binary in `built`.
    fn build(
        &self,
        pipeline: &Pipeline,
        method: &Method,
        built: &mut Option<Binary>,
    ) -> Result<Result<String, Fault>> {
        let kind = match method {
            Method::Fast => "build",
            Method::Driver => "driver build",
            Method::Draft(_) => "draft build",
        };
        self.remember((kind, &key_of(pipeline)?), || {
            Ok(match self.pool.build(&self.experiment.program, pipeline, method)? {
                Ok(binary) => Ok(built.insert(binary).hash.clone()),
                Err(failure) => Err(self.fault(pipeline, &[], failure)?),
            })
        })
    }

    /// Builds, runs and checks a pipeline. On hardware, a run clearly above `to_beat` is cut short.
    pub fn evaluate(
        &self,
        pipeline: &Pipeline,
        method: &Method,
        to_beat: Option<f64>,
    ) -> Result<Evaluation> {
        let workloads = &self.experiment.workloads;
        self.measure(pipeline, method, ("run", workloads, &self.reference), to_beat)
    }

    /// Like [`Self::evaluate`] on any workloads, whose runs the store keeps apart under `series`.
    pub(super) fn measure(
        &self,
        pipeline: &Pipeline,
        method: &Method,
        (series, workloads, reference): (&str, &[Workload], &Outcome),
        to_beat: Option<f64>,
    ) -> Result<Evaluation> {
        let mut built = None;
        let hash = match self.build(pipeline, method, &mut built)? {
            Ok(hash) => hash,
            Err(fault) => return Ok(Evaluation { binary: None, result: Err(fault) }),
        };
        if series == "run" && hash == self.baseline.hash {
            return Ok(Evaluation {
                binary: Some(hash),
                result: Ok(self.trimmed(reference.clone())),
            });
        }
        let result = self.remember(("run", &format!("{series} {hash}")), || {
            let rebuild = || self.pool.build(&self.experiment.program, pipeline, method);
            let outcome = match built.map_or_else(rebuild, |binary| Ok(Ok(binary)))? {
                Ok(binary) => self.pool.run(&binary, workloads, Some(reference), to_beat)?,
                Err(failure) => Err(failure),
            };
            Ok(match outcome {
                Ok(outcome) => Ok(self.trimmed(outcome)),
                Err(failure) => Err(self.fault(pipeline, workloads, failure)?),
            })
        })?;
        Ok(Evaluation { binary: Some(hash), result })
    }

    pub(super) fn trimmed(&self, mut outcome: Outcome) -> Outcome {
        outcome.functions.retain(|function| self.modules.contains_key(&function.name));
        outcome.functions.truncate(MOST_FUNCTIONS);
        outcome
    }

    /// Fails if the baseline's own output differs from run to run.
    pub fn check_that_output_repeats(&self) -> Result<()> {
        let repeat = || self.repeat_baseline(&self.experiment.workloads, &self.reference).map(drop);
        self.remember(("repeats", ""), repeat)
    }

    /// Runs the baseline again, which must give the output of its `first` run.
    pub(super) fn repeat_baseline(
        &self,
        workloads: &[Workload],
        first: &Outcome,
    ) -> Result<Outcome> {
        self.pool.run(&self.baseline, workloads, Some(first), None)?.map_err(|failure| {
            unfit(format!(
                "{} does not give the same result twice, so candidates cannot be checked; \
                 keep times and addresses out of its output, or name the files that count: {}",
                self.experiment.name, failure.message
            ))
        })
    }

    /// Records a candidate's failure with a reproducer.
    pub(super) fn fault(
        &self,
        pipeline: &Pipeline,
        workloads: &[Workload],
        failure: Failure,
    ) -> Result<Fault> {
        if failure.kind == FailureKind::WrongOutput {
            self.check_that_output_repeats()?;
        }
        let Experiment { name, program, .. } = self.experiment;
        let key = cache::hash(format!("{name} {}", key_of(pipeline)?));
        let folder = self.store.path().with_extension("failures").join(key);
        let workload = failure.workload.and_then(|index| workloads.get(index));
        worker::reproduce(&folder, &setup(self.experiment), program, pipeline, workload)?;
        let reproducer = Some(folder.display().to_string());
        Ok(Fault { kind: failure.kind.to_string(), message: failure.message, reproducer })
    }

    /// An outcome as strategies see it: relative to `baseline`, and by the space's parts.
    pub fn score(
        &self,
        experiment: &Experiment,
        outcome: &Outcome,
        baseline: &Outcome,
    ) -> Option<Score> {
        let Experiment { objectives, space, .. } = experiment;
        let (costs, scales) =
            (outcome.measures.all(objectives)?, baseline.measures.all(objectives)?);
        let costs: Vec<f64> = costs.iter().zip(scales).map(|(cost, scale)| cost / scale).collect();

        let mut parts: Vec<Part> = Vec::new();
        for function in &outcome.functions {
            let name: Arc<str> = match (space.unit, self.modules.get(&function.name)) {
                (Unit::Function, Some(_)) => function.name.as_str().into(),
                (Unit::Module, Some(source)) => self.module_name(source).into(),
                _ => continue,
            };
            let index = parts.iter().position(|part| part.name == name).unwrap_or_else(|| {
                parts.push(Part { name, costs: vec![0.0; costs.len()], fingerprint: 0 });
                parts.len() - 1
            });
            let part = &mut parts[index];
            part.fingerprint = part.fingerprint.wrapping_add(function.code);
            for (index, objective) in objectives.iter().enumerate() {
                let share = match objective {
                    Objective::Size => 0.0,
                    Objective::Instructions => {
                        function.instructions / outcome.measures.instructions?
                    }
                    _ => function.cycles / outcome.measures.cycles?,
                };
                part.costs[index] += share * costs[index];
            }
        }
        Some(Score { costs, parts })
    }

    /// The shortest end of a source's path that no other source has, so that pipelines can move.
    fn module_name(&self, source: &std::path::Path) -> String {
        let parts: Vec<_> = source.components().collect();
        let mut tails =
            (0..parts.len()).rev().map(|start| parts[start..].iter().collect::<PathBuf>());
        let is_unique =
            |tail: &PathBuf| self.modules.values().all(|it| it == source || !it.ends_with(tail));
        tails.find(is_unique).unwrap_or_else(|| source.to_owned()).display().to_string()
    }
}

/// Finds what a program's build reads, and watches that and its inputs from before the first build.
fn start_watching(experiment: &Experiment, pool: &Pool) -> Result<(Dependencies, Watch)> {
    let read = pool.dependencies(&experiment.program, &experiment.baseline)?;
    let read = read.map_err(|failure| build_error(&experiment.name, &failure))?;
    let watch = Watch::start(&inputs::watched(experiment, &read));
    Ok((read, watch))
}

pub(super) fn key_of(pipeline: &Pipeline) -> Result<String> {
    Ok(cache::hash(serde_json::to_vec(pipeline)?))
}

pub(super) fn baseline_error(
    name: &str,
    workloads: &[Workload],
    failure: &Failure,
) -> anyhow::Error {
    let workload = failure.workload.and_then(|index| workloads.get(index));
    let place = workload.map(|it| format!(" on {}", it.name)).unwrap_or_default();
    let cause = &failure.message;
    let hint = match failure.kind {
        FailureKind::WrongOutput => RUN_HINT,
        _ => "",
    };
    unfit(format!("{name} fails{place} even with the baseline's pipeline: {cause}{hint}"))
}

fn build_error(name: &str, failure: &Failure) -> anyhow::Error {
    let cause = &failure.message;
    let hint = if cause.contains("ermission denied") { BUILD_HINT } else { "" };
    Unfit { reason: format!("{name} does not build:\n{cause}{hint}"), has_run: false }.into()
}
