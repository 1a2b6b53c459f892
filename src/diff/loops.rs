//! Gathers the loops of the machine code into those of the source.
//!
//! Two builds seldom have the same versions of a loop: vector and scalar, aligned or not. So the
//! loops of a function that close on one line count as one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::{LoopCost, plain_name};
use crate::config::profile::{Cost, Instruction, Loop, Profile, Source};

/// So many lines before and after a loop's own make its surroundings.
const REACH: u32 = 8;

/// A loop, with all that it can be recognised by.
pub struct SourceLoop<'a> {
    pub summary: LoopCost,
    /// Without its folder, as two builds may come from two checkouts.
    pub file: Option<&'a str>,
    /// A bit for each line around it, set if that line ran. Moving keeps this pattern.
    pub surroundings: u32,
    /// The mnemonics of its hottest version, sorted.
    pub mnemonics: Vec<&'a str>,
    /// The turns of its hottest version.
    pub iterations: u64,
    /// Its place among its function's loops, and their number.
    pub rank: (usize, usize),
}

/// One loop of the machine code, without the loops inside it.
struct Version<'a> {
    found: &'a Loop,
    code: Vec<&'a Instruction>,
    cost: Cost,
}

/// The loops of a run, in the order of their functions and lines.
pub fn gather(profile: &Profile) -> Vec<SourceLoop<'_>> {
    let mut groups = BTreeMap::<_, BTreeMap<_, Vec<Version>>>::new();
    for version in versions(profile) {
        let source =
            version.found.source.as_ref().or_else(|| borrowed_line(version.found, profile));
        let place = (source, source.is_none().then_some(version.found.address));
        let of_function = groups.entry(plain_name(&version.found.function)).or_default();
        of_function.entry(place).or_default().push(version);
    }
    let lines: HashSet<_> =
        profile.lines.iter().map(|it| (it.source.file.as_str(), it.source.line)).collect();
    let mut gathered = Vec::new();
    for (function, places) in groups {
        let count = places.len();
        for (index, ((source, _), versions)) in places.into_iter().enumerate() {
            let hottest = versions.iter().max_by_key(|it| it.cost.cycles).expect("there is one");
            let mut mnemonics: Vec<_> =
                hottest.code.iter().filter_map(|it| it.text.split_whitespace().next()).collect();
            mnemonics.sort_unstable();
            gathered.push(SourceLoop {
                summary: LoopCost {
                    function: function.to_owned(),
                    address: hottest.found.address,
                    source: source.cloned(),
                    cost: versions.iter().map(|version| version.cost).sum(),
                },
                file: source.and_then(|source| Path::new(&source.file).file_name()?.to_str()),
                surroundings: source.map_or(0, |source| surroundings(source, &lines)),
                mnemonics,
                iterations: hottest.found.iterations,
                rank: (index, count),
            });
        }
    }
    gathered
}

/// Gives each instruction to the innermost loop around it.
fn versions<'a>(profile: &'a Profile) -> Vec<Version<'a>> {
    let mut code = HashMap::<_, BTreeMap<_, _>>::new();
    for function in &profile.functions {
        let by_address = function.code.iter().map(|it| (it.address, it));
        code.entry(function.name.as_str()).or_default().extend(by_address);
    }
    let mut inner_first: Vec<_> = profile.loops.iter().collect();
    inner_first.sort_by_key(|found| Reverse(found.depth));
    let mut claimed = HashSet::new();
    let version = |found: &'a Loop| {
        let mut code = instructions(found, code.get(found.function.as_str())?);
        code.retain(|instruction| claimed.insert((&found.function, instruction.address)));
        Some(Version { found, cost: code.iter().map(|it| it.cost).sum(), code })
    };
    inner_first.into_iter().filter_map(version).collect()
}

/// If a report does not list them, they are taken to follow the loop's entry without a gap.
fn instructions<'a>(found: &Loop, code: &BTreeMap<u32, &'a Instruction>) -> Vec<&'a Instruction> {
    if !found.members.is_empty() {
        return found.members.iter().filter_map(|address| code.get(address).copied()).collect();
    }
    let following = code.range(found.address..).map(|(_, instruction)| *instruction);
    let within = following.scan(found.cost.instructions, |left, instruction| {
        *left = left.checked_sub(instruction.cost.instructions)?;
        Some(instruction)
    });
    within.collect()
}

/// A loop that the compiler has put around another has no line, and belongs to that one.
fn borrowed_line<'a>(outer: &Loop, profile: &'a Profile) -> Option<&'a Source> {
    let is_inside = |inner: &&Loop| {
        inner.function == outer.function && outer.members.binary_search(&inner.address).is_ok()
    };
    profile.loops.iter().filter(is_inside).find_map(|inner| inner.source.as_ref())
}

fn surroundings(source: &Source, lines: &HashSet<(&str, u32)>) -> u32 {
    let has_run = |bit: &u32| {
        let line = source.line.saturating_add(*bit).checked_sub(REACH);
        line.is_some_and(|line| lines.contains(&(source.file.as_str(), line)))
    };
    (0..=2 * REACH).filter(has_run).map(|bit| 1 << bit).sum()
}
