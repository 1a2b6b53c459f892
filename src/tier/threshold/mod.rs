//! The cost of a threshold, and the two ways to choose one.
//!
//! Code costs t0 a run before it is optimised and t1 after, and optimising it costs c. If the
//! counts of runs have the density f and the distribution F, the expected cost has the slope
//!
//! ```text
//! (t0 - t1) (1 - F(T)) - c f(T)
//! ```
//!
//! in the threshold T: waiting one more run costs each counter that gets further, and saves the
//! compilation of those that stop there. Each function brings its own t0, t1 and c, in proportion
//! to the instructions that it runs and has.

pub mod derive;
pub(super) mod dynamic;
pub mod record;
pub mod recording;

use serde::{Deserialize, Serialize};

/// Any compilation takes as long as this many more instructions would.
pub const FIXED_SIZE: u32 = 40;
/// The share of an optimiser's time that the program loses although it has a core to itself: in
/// shared caches, and because hotter code waits its turn.
pub const BACKGROUND_SHARE: f64 = 0.1;
/// The tiers that each move leaves and enters.
pub const MOVES: [(usize, usize); 3] = [(0, 1), (1, 2), (0, 2)];
/// A count is taken to be uncertain by about the factor e to this power, which gives F a density.
const BLUR: f64 = 0.5;
/// Below this, too little has run to tell which paths matter.
const LOWEST: f64 = 100.0;
const HIGHEST: f64 = 1e9;

/// How much one function runs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Counter {
    /// The highest of its entry and loop counters.
    pub runs: u64,
    /// The instructions of IR that those runs take.
    pub instructions: u64,
    /// The instructions in the blocks and the loops that run.
    pub size: u32,
}

impl Counter {
    fn size_to_compile(&self) -> f64 {
        f64::from(self.size) + f64::from(FIXED_SIZE)
    }
}

/// A move from one tier to another, in nanoseconds for one instruction.
#[derive(Debug, Clone, Copy)]
pub struct Move {
    /// What each run gains.
    pub saving: f64,
    /// What compiling costs the program.
    pub price: f64,
}

impl Move {
    /// What the move costs `counters` at `threshold`, over having the better code for free.
    pub fn cost(self, counters: &[Counter], threshold: f64) -> f64 {
        self.sum(counters, |saving, price, runs| {
            // With BLUR = 1/2, this is the integral of 1 - F from zero to the threshold.
            let runs_before = runs * (threshold / runs).atan();
            saving * runs_before + price * survival(runs, threshold)
        })
    }

    /// The slope of that cost.
    pub fn slope(self, counters: &[Counter], threshold: f64) -> f64 {
        self.sum(counters, |saving, price, runs| {
            let beyond = survival(runs, threshold);
            let density = beyond * (1.0 - beyond) / (BLUR * threshold);
            saving * beyond - price * density
        })
    }

    fn sum(self, counters: &[Counter], term: impl Fn(f64, f64, f64) -> f64) -> f64 {
        let of = |counter: &Counter| {
            let runs = counter.runs as f64;
            let saving = self.saving * counter.instructions as f64 / runs;
            term(saving, self.price * counter.size_to_compile(), runs)
        };
        counters.iter().filter(|counter| counter.runs > 0).map(of).sum()
    }
}

/// 1 - F for one counter, by the log-logistic distribution around its count.
fn survival(runs: f64, threshold: f64) -> f64 {
    1.0 / (1.0 + (threshold / runs).powi((1.0 / BLUR) as i32))
}
