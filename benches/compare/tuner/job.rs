//! A program to tune, and a run of `cortune tune` on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use cortune::config::board::Board;
use cortune::config::experiment::{Experiment, Objective};
use cortune::config::names;
use cortune::target::Run;
use cortune::tune::summary::{Summary, Verdict};
use cortune::tune::{package, store};
use serde_json::json;
use tempfile::TempDir;

use crate::support::compiler::{Compiler, Effort, Family, Target, cortune, effort_of};
use crate::support::program::Program;
use crate::support::{repository, sources, stem};

/// A kernel's elements, and its calls: enough for it to outweigh the set-up.
pub const KERNEL_ARGS: [&str; 2] = ["1024", "500"];
/// What makes `benches/programs/tunable.c` use other data.
const HELD_OUT_ARG: &str = "41";

pub fn kernels() -> Vec<PathBuf> {
    sources(&repository("benches/kernels"))
}

pub struct Job {
    pub experiment: Experiment,
    target: Target,
    folder: TempDir,
}

impl Job {
    /// A real program or a kernel by name, or a kernel's file.
    pub fn new(name: &str, target: Target) -> Result<Self> {
        let (programs, kernels) = (Program::all()?, kernels());
        let file = Some(Path::new(name)).filter(|path| path.is_file());
        let kernel = file.or(kernels.iter().map(PathBuf::as_path).find(|path| stem(path) == name));
        let mut text = if let Some(program) = programs.iter().find(|it| it.name == name) {
            let mut sources = program.sources()?;
            sources.push(repository("benches/programs/tunable.c"));
            let mut flags = program.flags()?;
            flags.push(format!("-DWORKLOAD=\"{name}.c\""));
            json!({"program": {"sources": sources, "flags": flags}, "held-out": {"args": [HELD_OUT_ARG]}})
        } else {
            let known =
                programs.iter().map(|it| it.name.clone()).chain(kernels.iter().map(|it| stem(it)));
            let kernel = kernel.with_context(|| names::unknown("program", name, known))?;
            let flags = [format!("-I{}", repository("benches/kernels").display())];
            let program = json!({"sources": [kernel.canonicalize()?], "flags": flags});
            json!({"program": program, "workloads": {"args": KERNEL_ARGS}})
        };
        text["name"] = json!(stem(Path::new(name)));
        text["cpu"] = json!(target.cpu);
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("experiment.yaml");
        fs::write(&path, serde_yaml::to_string(&text)?)?;
        Ok(Self { experiment: Experiment::load(&path, package::fetch)?, target, folder })
    }

    /// Tunes from nothing, with more arguments for the command.
    pub fn tune(&self, arguments: &[String]) -> Result<Tuned> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new(cortune());
        command.arg("tune").arg(self.folder.path().join("experiment.yaml")).args(arguments);
        let started = Instant::now();
        let effort = effort_of(command.current_dir(&folder).stdout(Stdio::null()))?;
        let real_seconds = started.elapsed().as_secs_f64();
        let summary = store::read_summary(&folder.path().join("experiment.db"))?;
        Ok(Tuned { summary, effort, real_seconds, folder })
    }

    /// Builds without the tuner, and returns the modelled cycles with each list of arguments.
    pub fn cycles(
        &self,
        family: Family,
        flags: &[String],
        runs: &[Vec<String>],
    ) -> Result<Vec<f64>> {
        let (program, path) = (&self.experiment.program, self.folder.path().join("program"));
        let mut compiler = Compiler::new(family, self.target).with(&program.flags).with(flags);
        compiler.seconds_to_build *= 10;
        compiler.build(&program.sources, &path)?;
        let board = Board::for_cpu(self.target.cpu)?;
        let run =
            |args| Ok(Run::new(&path).args(args).board(board.clone()).measure()?.1.cycles as f64);
        runs.iter().map(run).collect()
    }
}

/// A finished run of `cortune tune`.
pub struct Tuned {
    pub summary: Summary,
    /// Its workers' included.
    pub effort: Effort,
    pub real_seconds: f64,
    folder: TempDir,
}

impl Tuned {
    pub fn verdict(&self) -> &Verdict {
        self.summary.verdict.as_ref().expect("the search has ended")
    }

    pub fn winner(&self) -> PathBuf {
        self.folder.path().join("experiment.best.yaml")
    }

    /// Its progress. The store has real times, which are scaled to the run's CPU time.
    pub fn curve(&self) -> Curve {
        let trials = &self.summary.trials;
        let cycles = |index: usize| trials[index].measures?.get(Objective::Cycles);
        let mut curve = Curve::default();
        for (index, trial) in trials.iter().enumerate() {
            let seconds = trial.elapsed / self.real_seconds * self.effort.cpu_seconds;
            curve.add(
                seconds,
                cycles(0).zip(cycles(index)).map(|(baseline, found)| baseline / found),
            );
        }
        curve
    }
}

/// After each evaluation, the baseline's first: the CPU seconds, and the best gain in percent.
#[derive(Default)]
pub struct Curve(Vec<(f64, f64)>);

impl Curve {
    pub fn add(&mut self, seconds: f64, speed_up: Option<f64>) {
        let gain = speed_up.map_or(0.0, |ratio| (ratio - 1.0) * 100.0);
        self.0.push((seconds, gain.max(self.gain_after(usize::MAX))));
    }

    pub fn seconds(&self) -> f64 {
        self.0.last().map_or(0.0, |&(seconds, _)| seconds)
    }

    pub fn evaluations_within(&self, seconds: f64) -> usize {
        self.0.partition_point(|&(when, _)| when <= seconds).saturating_sub(1)
    }

    pub fn gain_after(&self, evaluations: usize) -> f64 {
        self.0.get(evaluations).or(self.0.last()).map_or(0.0, |&(_, gain)| gain)
    }

    pub fn gain_within(&self, seconds: f64) -> f64 {
        self.gain_after(self.evaluations_within(seconds))
    }

    /// Infinite if it never does.
    pub fn seconds_to_reach(&self, gain: f64) -> f64 {
        self.0.iter().find(|&&(_, best)| best >= gain).map_or(f64::INFINITY, |&(when, _)| when)
    }
}
