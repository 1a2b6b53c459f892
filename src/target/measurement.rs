//! The results of a run.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};

use super::sandbox::WRITABLE_VARIABLE;
use crate::config::profile::{Cost, Profile};

/// The exit status of `timeout`, for a program that ran too long.
const OVER_LIMIT_STATUS: u8 = 124;
/// Shells report a signal as this plus its number.
const SIGNAL_STATUS: u8 = 128;

/// How a program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It exited with this status.
    Exit(u8),
    /// This signal killed it.
    Signal(u8),
    /// It was stopped at the time limit.
    TimeLimit,
    /// It was stopped soon after the instruction limit.
    InstructionLimit,
    /// It was stopped soon after the memory limit.
    MemoryLimit,
    /// It wrote more to a stream or a file than the output limit allows.
    OutputLimit,
    /// Its output or its exit status changed from one run to the next.
    Unrepeatable,
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Exit(code as u8),
            None => Self::Signal(status.signal().unwrap_or(0) as u8),
        }
    }
}

impl Ending {
    /// Whether the program exited with status zero.
    pub fn is_success(self) -> bool {
        self == Self::Exit(0)
    }

    /// The status that a shell would report.
    pub fn status(self) -> u8 {
        match self {
            Self::Exit(status) => status,
            Self::Signal(signal) => SIGNAL_STATUS + signal,
            Self::TimeLimit | Self::InstructionLimit | Self::MemoryLimit | Self::OutputLimit => {
                OVER_LIMIT_STATUS
            }
            Self::Unrepeatable => 1,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Exit(status) => write!(out, "exited with status {status}"),
            Self::Signal(signal) => {
                write!(out, "was killed by signal {signal} ({})", super::process::describe(signal))
            }
            Self::TimeLimit => write!(out, "was stopped at the time limit"),
            Self::InstructionLimit => write!(out, "was stopped at the instruction limit"),
            Self::MemoryLimit => write!(out, "was stopped at the memory limit"),
            Self::OutputLimit => write!(out, "was stopped at the output limit"),
            Self::Unrepeatable => write!(out, "gave different results from one run to the next"),
        }
    }
}

/// What a program did.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// How it ended.
    pub ending: Ending,
    /// Its standard output, unless that passed through.
    pub stdout: Vec<u8>,
    /// Its standard error, unless that passed through.
    pub stderr: Vec<u8>,
    /// Those of the files asked for that it left, by the paths that lead there from its folder.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// The paths that the emulator's sandbox kept it from changing.
    pub denied: Vec<PathBuf>,
}

impl Output {
    pub(super) fn new(ending: Ending, stdout: Vec<u8>, stderr: Vec<u8>) -> Self {
        Self { ending, stdout, stderr, files: BTreeMap::new(), denied: Vec::new() }
    }

    /// Why the run stands for no real one, if the program was kept from changing a file.
    pub fn denial(&self) -> Option<String> {
        Some(format!(
            "the program tried to change {}, which lies outside its scratch folder and can get no \
             stand-in; give it a relative path, or leave a folder unprotected and unchecked with \
             {WRITABLE_VARIABLE}=FOLDER",
            self.denied.first()?.display()
        ))
    }

    /// Says how the program ended, with its last line on standard error.
    pub fn account(&self) -> String {
        format!("the program {}{}", self.ending, self.last_words())
    }

    /// That line in brackets after a space, or nothing.
    pub(crate) fn last_words(&self) -> String {
        let stderr = String::from_utf8_lossy(&self.stderr);
        stderr.lines().last().map(|line| format!(" ({line})")).unwrap_or_default()
    }
}

/// Where the cycles of a measurement come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The cycle model, fed by the emulator.
    Model,
    /// The machine's counters, which give only cycles and instructions.
    Counters,
    /// Processor time by the board's clock rate. Instructions are unknown, and given as zero.
    Clock,
}

/// What a run cost. It dereferences to its [`Cost`], for `instructions`, `cycles` and the rest.
#[derive(Debug, Clone, Serialize)]
pub struct Measurement {
    /// The sum over all threads and forked processes.
    #[serde(flatten)]
    pub cost: Cost,
    /// The modelled time, or on hardware the real time.
    pub seconds: f64,
    /// Where the cycles come from.
    pub source: Source,
    /// The runs that were made.
    pub runs: u32,
    /// Threads and processes, each modelled on a core of its own. Zero on hardware.
    pub threads: u32,
    /// Runs of instructions that have no timing class, by LLVM's name. Each is timed as a `nop`.
    pub unknown_instructions: BTreeMap<&'static str, u64>,
    /// Reasons why the counts may not be what the user takes them for.
    pub warnings: Vec<String>,
    /// How far the runs' cycles lie apart, as a share of them.
    #[serde(skip)]
    pub noise: f64,
    /// Whether another run may give other counts.
    #[serde(skip)]
    pub may_vary: bool,
    /// Whether the emulator has seen the program ask for its standard input.
    #[serde(skip)]
    pub reads_input: bool,
    /// Whether it has started a program of the host, whose writes the emulator cannot see.
    #[serde(skip)]
    pub starts_host_program: bool,
    /// Where the cycles went, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    /// The modelled cost of each block in the program's own file, which is cheaper than a profile.
    #[serde(skip)]
    pub blocks: Vec<BlockCost>,
}

/// What a run of instructions cost in all.
#[derive(Debug, Clone, Copy)]
pub struct BlockCost {
    /// Where it starts in its file.
    pub offset: u32,
    /// Modelled cycles.
    pub cycles: u64,
    /// Executed instructions.
    pub instructions: u64,
    /// The modelled cycle of its thread in which it first ran.
    pub first_cycle: u64,
}

impl Measurement {
    /// The warnings, and one for each instruction that the model of `core` does not know.
    pub fn all_warnings(&self, core: &str) -> Vec<String> {
        let unknown = self.unknown_instructions.iter().map(|(name, runs)| {
            format!(
                "{name} has no timing on the {core}; it ran {} times, timed as a nop",
                indicatif::HumanCount(*runs)
            )
        });
        self.warnings.iter().cloned().chain(unknown).collect()
    }
}

impl Deref for Measurement {
    type Target = Cost;

    fn deref(&self) -> &Cost {
        &self.cost
    }
}
