//! What `explain` answers, as plain data.

use serde::Serialize;

use super::build::Compiler;
use super::listing::{Row, SourceLine};
use super::notes::Note;
use super::passes::Change;
use super::remedies::Findings;
use super::rivals::Comparison;
use super::{dataflow, pressure};
use crate::config::profile::Cost;
use crate::llvm::ir::Place;

/// Everything that was found out. It is also the JSON.
#[derive(Debug, Serialize)]
pub struct Explanation {
    pub name: String,
    pub board: String,
    pub core: String,
    /// The whole run, if there was one.
    pub total: Option<Total>,
    /// What was left out, or is not what it seems.
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub tried: Findings,
    pub loops: Vec<HotLoop>,
    pub functions: Vec<FunctionCost>,
    pub studies: Vec<Study>,
    pub rivals: Vec<Rival>,
    pub comparisons: Vec<Comparison>,
    /// What the vectorisers said of the loops that are not in `loops`.
    pub other_loops: Vec<Note>,
}

#[derive(Debug, Serialize)]
pub struct Total {
    #[serde(flatten)]
    pub cost: Cost,
    pub seconds: f64,
    pub energy: f64,
}

#[derive(Debug, Serialize)]
pub struct Rival {
    pub compiler: Compiler,
    pub cycles: Option<u64>,
}

/// A loop of the source, with all its versions and copies but without the loops inside it.
#[derive(Debug, Serialize)]
pub struct HotLoop {
    pub function: String,
    /// The function that holds its hottest copy, if that is another.
    pub inlined_into: Option<String>,
    /// Those that hold its other hot copies.
    pub also_in: Vec<String>,
    /// Whether it is in a function that the user named.
    pub is_chosen: bool,
    pub address: u32,
    /// The loop, or the user's call that brings it in from a system header.
    pub place: Option<Place>,
    /// The loop itself, if it is in a system header.
    pub origin: Option<Place>,
    /// Its own cost.
    pub cost: Option<Cost>,
    /// Its cycles with those of the library functions that it calls.
    pub cycles: Option<u64>,
    /// The turns of its hottest version, and that version's own cycles for each.
    pub turns: Option<(u64, f64)>,
    pub versions: usize,
    pub notes: Vec<Note>,
    pub source: Vec<SourceLine>,
    pub assembly: Vec<Row>,
    pub registers: Vec<pressure::Bank>,
}

#[derive(Debug, Serialize)]
pub struct FunctionCost {
    pub name: String,
    pub is_library: bool,
    #[serde(flatten)]
    pub cost: Cost,
    pub energy: f64,
}

/// A closer look at one function.
#[derive(Debug, Serialize)]
pub struct Study {
    pub function: String,
    pub is_chosen: bool,
    pub findings: Vec<Note>,
    /// Of the source functions that hold its hot loops, unoptimised, and then of itself.
    pub flows: Vec<dataflow::Flow>,
    pub passes: Vec<Change>,
}
