//! The results of a run.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use serde::Serialize;

use crate::config::profile::{Cost, Profile};

/// The exit status of `timeout`, for a program that ran too long.
const OVER_LIMIT_STATUS: u8 = 124;
/// Shells report a signal as this plus its number.
const SIGNAL_STATUS: u8 = 128;

/// How a program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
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
            Self::TimeLimit | Self::InstructionLimit => OVER_LIMIT_STATUS,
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
}

/// What a run cost. It dereferences to its [`Cost`], for `instructions`, `cycles` and the rest.
#[derive(Debug, Clone, Serialize)]
pub struct Measurement {
    /// The sum over all threads and forked processes.
    #[serde(flatten)]
    pub cost: Cost,
    /// Threads and processes, each modelled on a core of its own.
    pub threads: u32,
    /// Runs of instructions that have no timing class, by LLVM's name. Each is timed as a `nop`.
    pub unknown_instructions: BTreeMap<&'static str, u64>,
    /// Reasons why the counts may not be what the user takes them for.
    pub warnings: Vec<String>,
    /// Where the cycles went, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
}

impl Deref for Measurement {
    type Target = Cost;

    fn deref(&self) -> &Cost {
        &self.cost
    }
}
