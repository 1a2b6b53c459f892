//! What a run did, for `--stats` and `--json`.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::threshold::Counter;
use crate::config::tiers::{TIERS, Thresholds};

/// Times are in seconds.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Statistics {
    /// From reading the file to the program's end.
    pub elapsed: f64,
    /// Until the program's first instruction.
    pub start_up: f64,
    /// For which some thread of the program waited for code.
    pub waiting: f64,
    /// The program's own processor time.
    pub running: f64,
    /// The part of that spent in libraries and the kernel.
    pub in_libraries: f64,
    /// From quick code up.
    pub tiers: [Tier; TIERS],
    /// Parts that had been left out and were then needed.
    pub parts_reached: u32,
    /// Versions in tier 0 that our own generator for x86-64 declined.
    pub left_to_llvm: u32,
    /// Each change, from the start.
    pub thresholds: Vec<Change>,
    /// The optimisations that failed.
    pub failures: Vec<String>,
    /// The functions that ran, the most runs first.
    pub functions: Vec<Function>,
    /// The most memory that the program had resident.
    pub program_peak_bytes: u64,
    /// The same for the compiler.
    pub compiler_peak_bytes: u64,
}

/// The code of one tier.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize)]
pub struct Tier {
    /// The program's time in it, from samples.
    pub running: f64,
    /// Whole functions compiled.
    pub functions: u32,
    /// Loops and other parts compiled by themselves.
    pub parts: u32,
    /// Parts that had not run and were not compiled.
    pub parts_left_out: u32,
    /// Instructions of IR compiled.
    pub instructions: u64,
    /// What compiling took.
    pub compiling: Phases,
}

impl Tier {
    pub(super) fn add(&mut self, plan: &Plan, phases: Phases) {
        let is_whole = plan.version.part.is_empty();
        self.functions += u32::from(is_whole);
        self.parts += u32::from(!is_whole);
        self.parts_left_out += plan.parts_left_out;
        self.instructions += u64::from(plan.size);
        self.compiling += phases;
    }
}

/// The phases of compiling.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize)]
pub struct Phases {
    /// Reading and checking bitcode.
    pub read: f64,
    /// Planning a version, and copying its blocks.
    pub copy: f64,
    /// Passes over IR.
    pub optimise: f64,
    /// The code generator.
    pub generate: f64,
    /// Linking.
    pub link: f64,
}

impl Phases {
    /// In the order of the fields.
    pub fn all(&self) -> [f64; 5] {
        [self.read, self.copy, self.optimise, self.generate, self.link]
    }

    /// Their sum.
    pub fn total(&self) -> f64 {
        self.all().iter().sum()
    }
}

impl AddAssign for Phases {
    fn add_assign(&mut self, more: Self) {
        self.read += more.read;
        self.copy += more.copy;
        self.optimise += more.optimise;
        self.generate += more.generate;
        self.link += more.link;
    }
}

/// Thresholds, and when they took effect.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Change {
    /// Since the start.
    pub time: f64,
    /// From then on.
    pub thresholds: Thresholds,
    /// Whether they were raised for a while, to see more.
    pub is_probe: bool,
}

/// A function that ran.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// The highest tier of any of its code.
    pub tier: usize,
    /// What the tiers with counters saw.
    #[serde(flatten)]
    pub counter: Counter,
}
