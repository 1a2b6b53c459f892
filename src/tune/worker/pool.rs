//! The tuner's side of the workers.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};

use super::connection::Launch;
use super::protocol::{Candidate, Introduction, Reply, Request};
use super::queue::Queue;
use super::snapshot::Snapshots;
use super::{
    Binary, Dependencies, Draft, Failure, FailureKind, Habits, Method, Outcome, Setup, scratch,
};
use crate::compile::toolchain;
use crate::config::Pipeline;
use crate::config::experiment::{Program, Target, Workload};
use crate::target::emulator;

/// Workers that build and run candidates of any number of programs.
///
/// Each call waits for a free worker and for its answer; [`Pool::width`] threads keep them all
/// busy. Where a result is nested, the inner error is the candidate's fault and the outer is not.
pub struct Pool {
    builders: Queue,
    /// One worker for each board or host. Without them, the builders run the emulator.
    machines: Option<Queue>,
    /// Last, so that it is removed after the workers have stopped.
    snapshots: Mutex<Snapshots>,
}

impl Pool {
    /// Starts workers from this process's own executable.
    pub fn start(setup: Setup) -> Result<Self> {
        Self::start_from(&std::env::current_exe()?, setup)
    }

    /// Starts workers from the `cortune` at this path.
    pub fn start_from(executable: &Path, setup: Setup) -> Result<Self> {
        ensure!(setup.workers > 0, "there must be at least one worker");
        let machines: Vec<_> = setup.targets.iter().filter(|it| **it != Target::Emulator).collect();
        ensure!(
            machines.is_empty() || machines.len() == setup.targets.len(),
            "the emulator's figures cannot be compared with a machine's; choose one kind of target"
        );
        toolchain::check()?;
        // The first use builds it, which should not happen out of sight.
        emulator::path()?;
        scratch::remove_abandoned(&std::env::temp_dir());

        let scratch = format!("{:012x}", RandomState::new().hash_one(()) >> 16);
        let launch = |target: &Target, slurm| Launch {
            executable: executable.to_owned(),
            scratch: scratch.clone(),
            slurm,
            introduction: Introduction { setup: setup.clone(), target: target.clone() },
        };
        let machines: Vec<_> = machines.into_iter().map(|target| launch(target, None)).collect();
        let builders = vec![launch(&Target::Emulator, setup.slurm.clone()); setup.workers];
        Ok(Self {
            machines: (!machines.is_empty()).then(|| Queue::start(machines)).transpose()?,
            builders: Queue::start(builders)?,
            snapshots: Snapshots::new(scratch, setup.slurm.is_some()).into(),
        })
    }

    /// How many candidates can be under way at once.
    pub fn width(&self) -> usize {
        self.builders.width() + self.machines.as_ref().map_or(0, Queue::width)
    }

    /// Whether candidates run on the emulator, whose own counts have no noise.
    pub fn is_exact(&self) -> bool {
        self.machines.is_none()
    }

    /// Compiles and links a candidate.
    pub fn build(
        &self,
        program: &Program,
        pipeline: &Pipeline,
        method: &Method,
    ) -> Result<Result<Binary, Failure>> {
        let candidate = self.candidate(program, pipeline)?;
        let can_be_shared = program.sources.len() != 1 && *method != Method::Driver;
        let help = can_be_shared.then(|| Request::Help(candidate.clone(), method.clone()));
        let request = Request::Build(candidate, method.clone());
        match self.builders.ask_with_help(request, Vec::new(), help.as_ref())? {
            (Reply::Done, executable) => Binary::new(executable).map(Ok),
            (Reply::Failed(failure), _) => Ok(Err(failure)),
            (reply, _) => unexpected(reply),
        }
    }

    /// Runs a binary on each workload, and holds it to the `baseline`'s outcome on the same ones.
    /// Hardware makes fewer runs of one that clearly takes more weighted cycles than `to_beat`.
    pub fn run(
        &self,
        binary: &Binary,
        workloads: &[Workload],
        baseline: Option<&Outcome>,
        to_beat: Option<f64>,
    ) -> Result<Result<Outcome, Failure>> {
        let baseline = baseline.map(|baseline| baseline.runs.clone());
        let rehearsed = match &baseline {
            _ if self.is_exact() => Vec::new(),
            Some(runs) => runs.iter().map(|run| run.habits.clone()).collect(),
            None => match self.rehearse(binary, workloads)? {
                Ok(habits) => habits,
                Err(failure) => return Ok(Err(failure)),
            },
        };
        let request = Request::Run { workloads: workloads.to_vec(), baseline, to_beat, rehearsed };
        let queue = self.machines.as_ref().unwrap_or(&self.builders);
        match queue.ask(request, binary.bytes.clone())?.0 {
            Reply::Ran(outcome) => Ok(Ok(outcome)),
            Reply::Failed(failure) => Ok(Err(failure)),
            reply => unexpected(reply),
        }
    }

    /// Hardware does not show where a program writes outside its folder, so the emulator is asked.
    fn rehearse(
        &self,
        binary: &Binary,
        workloads: &[Workload],
    ) -> Result<Result<Vec<Habits>, Failure>> {
        match self.builders.ask(Request::Rehearse(workloads.to_vec()), binary.bytes.clone())?.0 {
            Reply::Rehearsed(habits) => Ok(Ok(habits)),
            Reply::Failed(failure) => Ok(Err(failure)),
            reply => unexpected(reply),
        }
    }

    /// Fails a binary that writes where the `baseline` does not, and where hardware does not look.
    pub fn check_stray_files(
        &self,
        binary: &Binary,
        workloads: &[Workload],
        baseline: &Outcome,
    ) -> Result<Result<(), Failure>> {
        if self.is_exact() {
            return Ok(Ok(()));
        }
        Ok(self.rehearse(binary, workloads)?.and_then(|rehearsed| {
            for (index, (habits, run)) in rehearsed.iter().zip(&baseline.runs).enumerate() {
                let mut stray =
                    habits.elsewhere.iter().filter(|it| !run.habits.elsewhere.contains(it));
                if let Some(path) = stray.next().filter(|_| workloads[index].outputs.is_empty()) {
                    let message = format!("it writes {}, unlike the baseline", path.display());
                    let kind = FailureKind::WrongOutput;
                    return Err(Failure { kind, message, workload: Some(index) });
                }
            }
            Ok(())
        }))
    }

    /// What a program's build reads. A project is built with `pipeline` to find that out.
    pub fn dependencies(
        &self,
        program: &Program,
        pipeline: &Pipeline,
    ) -> Result<Result<Dependencies, Failure>> {
        match self.ask_builder(Request::Dependencies(self.candidate(program, pipeline)?))? {
            Reply::Dependencies(read) => Ok(Ok(read)),
            Reply::Failed(failure) => Ok(Err(failure)),
            reply => unexpected(reply),
        }
    }

    /// The functions that a pipeline can change, by symbol, each with its source file.
    pub fn modules(&self, program: &Program) -> Result<BTreeMap<String, PathBuf>> {
        match self.ask_builder(Request::Modules(self.candidate(program, &Pipeline::default())?))? {
            Reply::Modules(modules) => Ok(modules),
            reply => unexpected(reply),
        }
    }

    /// A hash of the program's parsed sources, which changes with its headers too.
    pub fn fingerprint(&self, program: &Program) -> Result<String> {
        match self
            .ask_builder(Request::Fingerprint(self.candidate(program, &Pipeline::default())?))?
        {
            Reply::Text(hash) => Ok(hash),
            reply => unexpected(reply),
        }
    }

    /// Runs the workloads on the emulator, and returns a text for [`Pipeline::profile`].
    pub fn profile(
        &self,
        program: &Program,
        pipeline: &Pipeline,
        workloads: &[Workload],
    ) -> Result<String> {
        let survey = self.survey(program, pipeline, workloads)?;
        Ok(survey.context("cannot make a profile")?.2)
    }

    /// Like [`Self::profile`], with the binary that ran and its outcome on the emulator.
    pub fn survey(
        &self,
        program: &Program,
        pipeline: &Pipeline,
        workloads: &[Workload],
    ) -> Result<Result<(Binary, Outcome, String), Failure>> {
        let request = Request::Profile(self.candidate(program, pipeline)?, workloads.to_vec());
        match self.builders.ask(request, Vec::new())? {
            (Reply::Profiled(outcome, text), bytes) => Ok(Ok((Binary::new(bytes)?, outcome, text))),
            (Reply::Failed(failure), _) => Ok(Err(failure)),
            (reply, _) => unexpected(reply).context("cannot make a profile"),
        }
    }

    /// Finds out what drafts of a program need for these workloads, on which `pipeline` had the
    /// outcome `baseline`. Gives nothing if drafts would save little.
    pub fn draft(
        &self,
        program: &Program,
        pipeline: &Pipeline,
        workloads: &[Workload],
        baseline: &Outcome,
    ) -> Result<Option<Draft>> {
        let candidate = self.candidate(program, pipeline)?;
        match self.ask_builder(Request::Draft(candidate, workloads.to_vec(), baseline.clone()))? {
            Reply::Draft(draft) => Ok(draft),
            // Such as a program that needs optimisation to link, or to fit its stack.
            Reply::Failed(_) => Ok(None),
            reply => unexpected(reply),
        }
    }

    fn ask_builder(&self, request: Request) -> Result<Reply> {
        Ok(self.builders.ask(request, Vec::new())?.0)
    }

    fn candidate(&self, program: &Program, pipeline: &Pipeline) -> Result<Candidate> {
        let copy = || self.snapshots.lock().expect("no thread panics with it").of(&program.folder);
        let snapshot = program.build.is_some().then(copy).transpose()?;
        Ok(Candidate { program: program.clone(), pipeline: pipeline.clone(), snapshot })
    }
}

fn unexpected<T>(reply: Reply) -> Result<T> {
    match reply {
        Reply::Failed(failure) => Err(failure.into()),
        Reply::Trouble(message) => bail!(message),
        _ => bail!("a worker's reply does not fit the request"),
    }
}
