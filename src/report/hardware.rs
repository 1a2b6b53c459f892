//! The result of `cortune run` on a real board, as a summary for people and as JSON.

use std::fmt::{self, Display, Formatter};

use indicatif::HumanCount;
use serde::Serialize;

use super::run::{FORMAT, time};
use crate::config::board::Board;
use crate::target::{Ending, Measurement, Source};

/// What a board can tell about a run.
#[derive(Serialize)]
pub struct Report<'a> {
    format: u32,
    board: &'a str,
    core: &'a str,
    modelled: bool,
    ending: Ending,
    exit_status: u8,
    source: Source,
    runs: u32,
    mhz: u32,
    instructions: Option<u64>,
    cycles: u64,
    seconds: f64,
    /// What the user must know before trusting the figures.
    pub warnings: Vec<String>,
}

impl<'a> Report<'a> {
    /// Describes a measurement on `board`.
    pub fn new(board: &'a Board, ending: Ending, measurement: &Measurement) -> Self {
        let mut warnings = measurement.warnings.clone();
        if !matches!(ending, Ending::Exit(_)) {
            warnings.push(format!("the program {ending}"));
        }
        Self {
            format: FORMAT,
            board: &board.name,
            core: &board.core.name,
            modelled: false,
            ending,
            exit_status: ending.status(),
            source: measurement.source,
            runs: measurement.runs,
            mhz: board.mhz,
            instructions: Some(measurement.instructions).filter(|&count| count > 0),
            cycles: measurement.cycles,
            seconds: measurement.seconds,
            warnings,
        }
    }
}

impl Display for Report<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let runs = match self.runs {
            1 => "one run".to_owned(),
            2 => "the mean of 2 runs".to_owned(),
            runs => format!("the mean of {runs} runs without the best and the worst"),
        };
        writeln!(out, "cortune: {} over SSH; {runs}", self.board)?;
        if let Some(instructions) = self.instructions {
            writeln!(out, "  instructions  {}", HumanCount(instructions))?;
        }
        write!(out, "  cycles        {}", HumanCount(self.cycles))?;
        if self.source == Source::Clock {
            write!(out, " (processor time at {} MHz; no counters can be read)", self.mhz)?;
        }
        writeln!(out, "\n  time          {}", time(self.seconds))
    }
}
