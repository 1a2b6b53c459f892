//! The same functions under Cortune, clang and gcc.
//!
//! Compilers inline differently, so symbols alone would mislead. A function that any of them kept
//! apart gets its own row, and inlined copies of it count there under the other compilers too.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::build::Compiler;
use super::code::{Code, Frame};
use super::inputs::Inputs;
use super::listing::{self, Row};
use crate::config::profile::Instruction;
use crate::llvm::ir::Place;
use crate::llvm::symbols::short_name;

const MOST_FUNCTIONS: usize = 40;
const MOST_LISTINGS: usize = 12;
/// A function gets a row if it takes one part in so many, under some compiler.
const NOTABLE: u64 = 500;

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub function: String,
    /// How far the best other compiler is ahead of Cortune; negative if it is behind.
    pub lost: i64,
    pub sides: Vec<Side>,
}

#[derive(Debug, Serialize)]
pub struct Side {
    pub compiler: Compiler,
    /// Modelled cycles or, without a run, the number of instructions.
    pub cost: u64,
    pub assembly: Vec<Row>,
}

/// The functions that get a row. A frame is known by its symbol or, as gcc renames what it clones
/// and leaves some symbols out, by where it is defined.
#[derive(Default)]
struct Rows<'a> {
    by_symbol: HashMap<&'a str, &'a Frame>,
    by_definition: HashMap<&'a Place, &'a Frame>,
}

impl<'a> Rows<'a> {
    fn add(&mut self, frame: &'a Frame, may_be_renamed: bool) {
        let known = self.find(frame).filter(|_| may_be_renamed).unwrap_or(frame);
        self.by_symbol.entry(plain(&frame.function)).or_insert(known);
        if let Some(definition) = &frame.definition {
            self.by_definition.entry(definition).or_insert(known);
        }
    }

    fn find(&self, frame: &Frame) -> Option<&'a Frame> {
        let by_definition = || self.by_definition.get(frame.definition.as_ref()?);
        self.by_symbol.get(plain(&frame.function)).or_else(by_definition).copied()
    }
}

/// A symbol without a clone's suffix, such as `.constprop.0`.
pub fn plain(symbol: &str) -> &str {
    symbol.split('.').find(|part| !part.is_empty()).unwrap_or(symbol)
}

/// The first of `builds` is Cortune's. Those where it loses most come first.
pub fn compare(builds: &[(Compiler, &Code)], inputs: &Inputs) -> Vec<Comparison> {
    let mut owners = Rows::default();
    for (compiler, code) in builds {
        for frame in code.profile.functions.iter().filter_map(|it| code.outermost(it)) {
            owners.add(frame, *compiler == Compiler::Gcc);
        }
    }
    let mut shares = BTreeMap::<_, Vec<Vec<&Instruction>>>::new();
    for (side, (_, code)) in builds.iter().enumerate() {
        for instruction in code.profile.functions.iter().flat_map(|function| &function.code) {
            if let Some(frame) = code.frames(instruction).iter().find_map(|it| owners.find(it)) {
                let owner = (plain(&frame.function), frame.definition.is_none());
                shares.entry(owner).or_insert_with(|| vec![vec![]; builds.len()])[side]
                    .push(instruction);
            }
        }
    }
    let has_run = builds[0].1.has_run;
    let cost = |code: &Vec<&Instruction>| match has_run {
        true => code.iter().map(|instruction| instruction.cost.cycles).sum(),
        false => code.len() as u64,
    };
    let total: u64 = shares.values().map(|sides| cost(&sides[0])).sum();
    let mut rows = Vec::new();
    for (&(symbol, is_library), sides) in &shares {
        let costs: Vec<u64> = sides.iter().map(cost).collect();
        let rivals = costs[1..].iter().filter(|&&it| has_run || it > 0);
        let Some(best) = rivals.min().filter(|_| costs.iter().any(|it| it * NOTABLE > total))
        else {
            continue;
        };
        let lost = costs[0] as i64 - *best as i64;
        // The libraries are the same for all, and matter only where they are used differently.
        if !is_library || lost.unsigned_abs() * NOTABLE > total {
            rows.push((lost, symbol, sides, costs));
        }
    }
    // Both ends matter more than the middle.
    rows.sort_by_key(|(lost, ..)| Reverse(lost.abs()));
    rows.truncate(MOST_FUNCTIONS);
    let largest: Vec<_> = rows.iter().take(MOST_LISTINGS / 2).map(|row| row.1).collect();
    rows.sort_by_key(|(lost, ..)| Reverse(*lost));

    let mut comparisons = Vec::new();
    for (rank, (lost, symbol, sides, costs)) in rows.into_iter().enumerate() {
        let is_listed = rank < MOST_LISTINGS / 2 || largest.contains(&symbol);
        let side = |(index, &(compiler, code)): (usize, &(Compiler, &Code))| {
            let shown: &[_] = if is_listed { &sides[index] } else { &[] };
            Side { compiler, cost: costs[index], assembly: listing::assembly(code, shown, inputs) }
        };
        let sides = builds.iter().enumerate().map(side).collect();
        comparisons.push(Comparison { function: short_name(symbol), lost, sides });
    }
    comparisons
}
