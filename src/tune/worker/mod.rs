//! Builds and runs candidates in worker processes; `docs/workers.md` has the design.
//!
//! A [`Pool`] lives in the tuner's process and hands requests to workers, each of which is a
//! `cortune worker` on this machine or under `srun`.

// In the tuner's process.
mod connection;
mod pool;
mod queue;
mod reproduce;
mod snapshot;

// In both.
mod image;
mod protocol;
mod scratch;

// In a worker's process.
mod build;
mod cache;
mod child;
mod feedback;
mod guardian;
mod run;
mod server;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::experiment::{Limits, Measures, Target};
pub(crate) use build::plan::{Plan, Word};
pub(crate) use build::project::plan_of;
pub use build::script::instructions;
pub use pool::Pool;
pub use reproduce::reproduce;
pub use server::serve;

/// What a pool is made of.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    /// The name or file of the board that code is compiled for, and that the emulator models.
    pub board: PathBuf,
    /// Where candidates run: the emulator, which is the default, or any number of machines.
    pub targets: Vec<Target>,
    /// The processes that compile, and that run the emulator.
    pub workers: usize,
    /// The arguments for `srun`, if those processes run under Slurm.
    pub slurm: Option<Vec<String>>,
    /// What a candidate may use.
    pub limits: Limits,
}

/// How a candidate is built.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Method {
    /// From sources that were parsed once and objects that are cached. The code is the driver's.
    Fast,
    /// By `cortune cc`, as the user will.
    Driver,
    /// Like `Fast`, but only hot functions are optimised.
    Draft(Draft),
}

/// Which functions a draft build spends time on. It can run only the workloads that this was made
/// for, and its measures compare only with those of other drafts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// These get the pipeline.
    hot: BTreeSet<String>,
    /// These never run, and get no code. All others get code without optimisation.
    unused: BTreeSet<String>,
}

/// A candidate's executable.
#[derive(Clone)]
pub struct Binary {
    /// Of what is loaded into memory, so not of symbols or debug information.
    pub hash: String,
    /// The bytes of code and data.
    pub size: u64,
    /// The file.
    pub bytes: Vec<u8>,
}

impl Binary {
    /// Takes the contents of an ARM executable.
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let image = image::Image::parse(&bytes)?;
        Ok(Self { hash: image.hash()?, size: image.size(), bytes })
    }

    /// What tells it, and each of its functions, from those of another build.
    pub fn code(&self) -> Result<Code> {
        let functions = image::Image::parse(&self.bytes)?.code_hashes();
        Ok(Code { binary: self.hash.clone(), functions })
    }
}

/// The hashes of an executable.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Code {
    /// As in [`Binary::hash`].
    pub binary: String,
    /// As in [`FunctionCost::code`], by symbol.
    pub functions: BTreeMap<String, u64>,
}

impl fmt::Debug for Binary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Binary({})", self.hash)
    }
}

/// What a candidate did on a list of workloads.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The weighted sums.
    pub measures: Measures,
    /// The functions that ran, hottest first. Hardware gives none.
    pub functions: Vec<FunctionCost>,
    /// One for each workload.
    pub runs: Vec<RunRecord>,
}

impl Outcome {
    /// How far repeated runs lie apart on the least steady workload, as a share.
    pub fn noise(&self) -> f64 {
        self.runs.iter().map(|run| run.habits.noise).fold(0.0, f64::max)
    }
}

/// What a program's build reads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dependencies {
    /// The files that are in no snapshot.
    pub files: BTreeSet<PathBuf>,
    /// A hash of those that are.
    pub snapshot: String,
}

/// How a program behaves on one workload, besides its output and its cost.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Habits {
    /// The files that it writes outside its working folder.
    pub elsewhere: Vec<PathBuf>,
    /// Whether it asks for its standard input.
    pub reads_input: bool,
    /// Whether another run may give other counts.
    pub may_vary: bool,
    /// How far its runs have been apart, as a share.
    pub noise: f64,
    /// What `cortune run` would warn of.
    pub warnings: Vec<String>,
}

/// The weighted cost of a function with what was inlined into it, but without what it calls.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FunctionCost {
    /// Its symbol. Copies such as `f.specialized.1` count as `f`.
    pub name: String,
    /// Modelled cycles.
    pub cycles: f64,
    /// Executed instructions.
    pub instructions: f64,
    /// A hash of its code that does not change when it or others move.
    pub code: u64,
}

/// What candidates are held to on one workload, if this was the baseline's run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    /// A hash of standard output and the output files.
    pub output: String,
    /// Whether there was nothing in them.
    pub is_silent: bool,
    /// Executed instructions, or zero if the target cannot count them.
    pub instructions: u64,
    /// Modelled or real time.
    pub seconds: f64,
    /// What else the run has shown.
    #[serde(default)]
    pub habits: Habits,
}

/// Something that is the candidate's own fault.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// What happened.
    pub kind: FailureKind,
    /// The cause in full.
    pub message: String,
    /// The index of the workload, if it happened in a run.
    pub workload: Option<usize>,
}

/// The ways in which a candidate fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// The compiler or the linker crashed, ran out of memory or gave an error.
    BuildFailed,
    /// The build took longer than its limit.
    BuildHung,
    /// A signal killed the program.
    Crashed,
    /// The program ran far longer than the baseline, or than the limit.
    Hung,
    /// The program passed the limit of memory or output.
    OverLimit,
    /// The program's output or exit status was not the expected one.
    WrongOutput,
}

impl fmt::Display for FailureKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Self::BuildFailed => "build failed",
            Self::BuildHung => "build hung",
            Self::Crashed => "crashed",
            Self::Hung => "hung",
            Self::OverLimit => "over a limit",
            Self::WrongOutput => "wrong output",
        })
    }
}

impl Failure {
    fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), workload: None }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Failure {}
