//! The tuner's side of the workers.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::connection::Launch;
use super::protocol::{Candidate, Introduction, Reply, Request};
use super::queue::Queue;
use super::{Binary, Draft, Failure, Method, Outcome, Setup, scratch};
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
        if machines.is_empty() {
            // The first use builds it, which should not happen out of sight.
            emulator::path()?;
        }
        scratch::remove_abandoned();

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
        })
    }

    /// How many candidates can be under way at once.
    pub fn width(&self) -> usize {
        self.builders.width() + self.machines.as_ref().map_or(0, Queue::width)
    }

    /// Whether the same binary always gets the same measures, so that one run is enough.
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
        let candidate = candidate(program, pipeline);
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
        let request = Request::Run { workloads: workloads.to_vec(), baseline, to_beat };
        let queue = self.machines.as_ref().unwrap_or(&self.builders);
        match queue.ask(request, binary.bytes.clone())?.0 {
            Reply::Ran(outcome) => Ok(Ok(outcome)),
            Reply::Failed(failure) => Ok(Err(failure)),
            reply => unexpected(reply),
        }
    }

    /// The functions that a pipeline can change, by symbol, each with its source file.
    pub fn modules(&self, program: &Program) -> Result<BTreeMap<String, PathBuf>> {
        match self.ask_builder(Request::Modules(candidate(program, &Pipeline::default())))? {
            Reply::Modules(modules) => Ok(modules),
            reply => unexpected(reply),
        }
    }

    /// A hash of the program's parsed sources, which changes with its headers too.
    pub fn fingerprint(&self, program: &Program) -> Result<String> {
        match self.ask_builder(Request::Fingerprint(candidate(program, &Pipeline::default())))? {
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
        let request = Request::Profile(candidate(program, pipeline), workloads.to_vec());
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
        let candidate = candidate(program, pipeline);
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
}

fn candidate(program: &Program, pipeline: &Pipeline) -> Candidate {
    Candidate { program: program.clone(), pipeline: pipeline.clone() }
}

fn unexpected<T>(reply: Reply) -> Result<T> {
    match reply {
        Reply::Failed(failure) => Err(failure.into()),
        Reply::Trouble(message) => bail!(message),
        _ => bail!("a worker's reply does not fit the request"),
    }
}
