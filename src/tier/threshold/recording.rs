//! The file that `cortune thresholds record` writes: one run's counters, and what its tiers cost.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Counter, FIXED_SIZE};
use crate::config::tiers::{COUNTED_TIERS, TIERS};
use crate::tier::statistics::{Statistics, Tier};

const VERSION: u32 = 1;
/// Less time than this in the program's own code is mostly noise.
pub const LEAST_TIMED_SECONDS: f64 = 0.05;
/// No measured time is longer than this, which is about a year.
const MOST_SECONDS: f64 = 3e7;

/// One run of one program.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recording {
    version: u32,
    /// The time that no threshold changes: start-up, quick compilation and libraries.
    pub fixed_seconds: f64,
    /// None for a run that was too short to time.
    pub timing: Option<Timing>,
    /// Of each function that ran.
    pub counters: Vec<Counter>,
}

/// What was measured with the program held in each tier.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    /// The processor time in the program's own code.
    pub run_seconds: [f64; TIERS],
    /// The threshold at which code moved to the tier that it was held in.
    pub threshold: u64,
    /// For each tier but the first.
    pub compiled: [Compiled; COUNTED_TIERS],
}

/// All that was compiled for one tier.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compiled {
    /// What that took.
    pub seconds: f64,
    /// Functions and parts of them.
    pub pieces: u32,
    /// Of IR, with what was inlined.
    pub instructions: u64,
}

impl Compiled {
    fn of(tier: &Tier) -> Self {
        let pieces = tier.functions + tier.parts;
        Self { seconds: tier.compiling.total(), pieces, instructions: tier.instructions }
    }

    /// The instructions, and an allowance for each piece.
    pub(super) fn size(&self) -> f64 {
        self.instructions as f64 + f64::from(self.pieces) * f64::from(FIXED_SIZE)
    }
}

impl Timing {
    /// From runs that were held in each tier. None if there was too little to measure.
    pub(super) fn of(runs: [&Statistics; TIERS], threshold: u64) -> Option<Self> {
        let compiled = std::array::from_fn(|from| Compiled::of(&runs[from + 1].tiers[from + 1]));
        let timing = Self { run_seconds: runs.map(own_seconds), threshold, compiled };
        compiled.iter().all(|it: &Compiled| it.pieces > 0).then_some(timing)
    }
}

pub(super) fn own_seconds(run: &Statistics) -> f64 {
    (run.running - run.in_libraries).max(0.0)
}

impl Recording {
    /// A recording in the present format.
    pub fn new(fixed_seconds: f64, timing: Option<Timing>, counters: Vec<Counter>) -> Self {
        Self { version: VERSION, fixed_seconds, timing, counters }
    }

    /// Reads and checks a file.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        Self::parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
            .with_context(|| format!("{name} is not a recording from 'cortune thresholds record'"))
    }

    fn parse(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let Head { version } = serde_json::from_slice(json)?;
        ensure!(version == VERSION, "it has version {version}, and this Cortune reads {VERSION}");
        let recording: Self = serde_json::from_slice(json)?;
        recording.check()?;
        Ok(recording)
    }

    fn check(&self) -> Result<()> {
        let has_run = |counter: &Counter| counter.runs > 0 && counter.instructions > 0;
        ensure!(self.counters.iter().any(has_run), "no function in it has run");
        let mut times = vec![self.fixed_seconds];
        if let Some(timing) = &self.timing {
            times
                .extend(timing.run_seconds.into_iter().chain(timing.compiled.map(|it| it.seconds)));
            let has_compiled = timing.compiled.iter().all(|it| it.pieces > 0);
            ensure!(has_compiled, "it is timed, but nothing was compiled");
            ensure!(timing.run_seconds[0] > 0.0, "it is timed, but took no time");
        }
        let wrong = times.into_iter().find(|time| !(0.0..MOST_SECONDS).contains(time));
        wrong.map_or(Ok(()), |time| anyhow::bail!("it has a time of {time} seconds"))
    }
}
