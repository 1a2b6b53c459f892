//! What a pool and a worker say to each other, over the worker's standard streams.
//!
//! The worker writes its greeting as a line. After that, each request gets one reply. A message
//! is two frames: JSON, and an executable or nothing.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Dependencies, Draft, Failure, Habits, Method, Outcome, RunRecord, Setup};
use crate::config::Pipeline;
use crate::config::experiment::{Program, Target, Workload};

/// How a greeting starts. Slurm's prologues may print lines before it.
pub const GREETING: &str = "cortune worker";
/// How it ends. Workers of another build would compile other code.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), " ", env!("CORTUNE_PLUGIN_HASH"));

/// The first request, which gets [`Reply::Done`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Introduction {
    pub setup: Setup,
    /// Where this worker runs programs.
    pub target: Target,
}

/// A program with the pipeline to build it with.
#[derive(Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub program: Program,
    pub pipeline: Pipeline,
    /// For a project with its own build, the copy of its folder that builds start from.
    pub snapshot: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Request {
    /// The reply brings the executable.
    Build(Candidate, Method),
    /// Compiles those modules of another worker's build that it has not yet begun.
    Help(Candidate, Method),
    /// The request brings the executable.
    Run {
        workloads: Vec<Workload>,
        baseline: Option<Vec<RunRecord>>,
        to_beat: Option<f64>,
        /// For hardware: what the emulator has seen on each workload.
        rehearsed: Vec<Habits>,
    },
    /// The request brings the executable.
    Rehearse(Vec<Workload>),
    Dependencies(Candidate),
    Modules(Candidate),
    Fingerprint(Candidate),
    /// The reply brings the executable.
    Profile(Candidate, Vec<Workload>),
    Draft(Candidate, Vec<Workload>, Outcome),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Done,
    Ran(Outcome),
    Rehearsed(Vec<Habits>),
    Dependencies(Dependencies),
    Modules(BTreeMap<String, PathBuf>),
    Text(String),
    Profiled(Outcome, String),
    Draft(Option<Draft>),
    /// The candidate is at fault.
    Failed(Failure),
    /// The worker's board is gone; another may take the request.
    Vanished(String),
    /// Something that no other worker would do better, such as an input that is missing.
    Trouble(String),
}

pub fn send(stream: &mut impl Write, message: &impl Serialize, executable: &[u8]) -> Result<()> {
    for frame in [&serde_json::to_vec(message)?, executable] {
        stream.write_all(&u32::try_from(frame.len())?.to_le_bytes())?;
        stream.write_all(frame)?;
    }
    Ok(stream.flush()?)
}

pub fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> Result<(T, Vec<u8>)> {
    let message = serde_json::from_slice(&read_frame(stream)?)?;
    Ok((message, read_frame(stream)?))
}

fn read_frame(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; size_of::<u32>()];
    stream.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_le_bytes(length) as usize];
    stream.read_exact(&mut frame)?;
    Ok(frame)
}
