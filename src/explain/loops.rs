//! Ranks the loops of the machine code, and traces each back to its loop in the IR and the source.
//!
//! One loop of the source may have many versions: vector and scalar, aligned or not, and each
//! copy that inlining made. A version is matched by the source places of its instructions.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::code::Code;
use crate::config::profile::{Cost, Function, Instruction, Loop};
use crate::llvm::ir::Place;

/// One loop of the machine code, without the loops inside it.
pub struct Version<'a> {
    /// Its function's index in the profile.
    pub function: usize,
    pub address: u32,
    pub iterations: u64,
    pub entries: u64,
    pub code: Vec<&'a Instruction>,
    pub cost: Cost,
    /// Its cost with that of the library functions that it calls, which have no loops to rank.
    pub weight: u64,
}

/// The loops in the user's functions, heaviest first.
pub fn versions<'a>(code: &'a Code, is_users: impl Fn(&Function) -> bool) -> Vec<Version<'a>> {
    let functions = &code.profile.functions;
    let are_users: Vec<_> = functions.iter().map(is_users).collect();
    let mut unclaimed = HashMap::new();
    for (index, function) in functions.iter().enumerate().filter(|(index, _)| are_users[*index]) {
        unclaimed.extend(function.code.iter().map(|it| (it.address, (index, it))));
    }
    let mut inner_first: Vec<_> = code.profile.loops.iter().collect();
    inner_first.sort_by_key(|found| Reverse(found.depth));
    let mut versions = Vec::new();
    for found in inner_first {
        let own: Vec<_> = found.members.iter().filter_map(|it| unclaimed.remove(it)).collect();
        let Some(&(function, _)) = own.first() else { continue };
        let own: Vec<_> = own.into_iter().map(|(_, instruction)| instruction).collect();
        let cost = own.iter().map(|instruction| instruction.cost).sum();
        let is_inside = |address| own.binary_search_by_key(&address, |it| it.address).is_ok();
        let calls = functions[function].calls.iter();
        let borrowed = calls.filter(|call| !are_users[call.callee] && is_inside(call.address));
        let weight = code.weight(&cost) + borrowed.map(|call| call.cycles).sum::<u64>();
        let &Loop { address, iterations, entries, .. } = found;
        versions.push(Version { function, address, iterations, entries, code: own, cost, weight });
    }
    versions.sort_by_key(|version| (Reverse(version.weight), version.address));
    versions
}

/// How many of some code's instructions come from each place, inlined calls included.
#[derive(Debug, Default)]
pub struct Fingerprint {
    counts: HashMap<Vec<Place>, usize>,
    size: usize,
}

impl Fingerprint {
    pub fn new(instructions: impl IntoIterator<Item = Vec<Place>>) -> Self {
        let mut print = Self::default();
        for places in instructions {
            print.size += 1;
            if !places.is_empty() {
                *print.counts.entry(places).or_default() += 1;
            }
        }
        print
    }

    pub fn of(code: &Code, version: &Version) -> Self {
        Self::new(version.code.iter().map(|instruction| code.places(instruction)))
    }

    pub fn holds(&self, places: &[Place]) -> bool {
        self.counts.contains_key(places)
    }

    /// The places of the instructions themselves.
    pub fn innermost(&self) -> HashSet<&Place> {
        self.counts.keys().map(|places| &places[0]).collect()
    }

    /// The index of the most similar candidate. Without debug information, only size tells.
    pub fn best_match(&self, candidates: &[Self]) -> Option<usize> {
        let is_related = |other: &Self| {
            other.counts.is_empty() || self.counts.keys().any(|it| other.counts.contains_key(it))
        };
        let related = candidates.iter().enumerate().filter(|(_, other)| is_related(other));
        let scored = related.map(|(index, other)| (index, self.likeness(other)));
        scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }

    /// Shared places tell loops apart, and their counts and the size tell versions apart.
    fn likeness(&self, other: &Self) -> f64 {
        const COUNTS: f64 = 0.5;
        const SIZE: f64 = 0.1;
        let shared: Vec<_> = (self.counts.iter())
            .filter_map(|(places, &count)| Some(count.min(*other.counts.get(places)?)))
            .collect();
        let overlap = |both: usize, a: usize, b: usize| both as f64 / (a + b - both).max(1) as f64;
        let total = |print: &Self| print.counts.values().sum();
        overlap(shared.len(), self.counts.len(), other.counts.len())
            + COUNTS * overlap(shared.iter().sum(), total(self), total(other))
            + SIZE * overlap(self.size.min(other.size), self.size, other.size)
    }
}
