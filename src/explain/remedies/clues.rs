//! What the hot code does, as shares of the run, from which remedies are chosen.

use std::collections::{HashMap, HashSet};

use super::change::Routine;
use crate::config::profile::{Function, Instruction, Stall};
use crate::explain::explanation::HotLoop;
use crate::explain::inputs::Kind;
use crate::explain::loops;
use crate::explain::notes::Note;
use crate::explain::survey::Survey;

/// An instruction is cold if the hottest of its region runs so many times as often.
const COLD: u64 = 50;

/// A hot loop of the machine code, or what a hot function does outside its loops.
pub struct Region<'a> {
    pub function: &'a Function,
    pub unit: usize,
    /// Without its cold instructions.
    pub code: Vec<&'a Instruction>,
    /// The symbols of the functions that those call.
    pub callees: Vec<&'a str>,
    /// Of the run, with the library functions that it calls.
    pub share: f64,
}

impl Region<'_> {
    /// Whether an instruction contains one of `words`.
    pub fn has(&self, words: &[&str]) -> bool {
        self.code.iter().any(|it| words.iter().any(|word| it.text.contains(word)))
    }

    /// Whether it calls a function whose name starts with one of `words`, as `__sinf` does with `sin`.
    pub fn calls(&self, words: &[&str]) -> bool {
        let bare = |name: &str| name.trim_start_matches('_').replace("ieee754_", "");
        self.callees.iter().any(|it| words.iter().any(|word| bare(it).starts_with(&bare(word))))
    }
}

pub struct Clues<'a> {
    pub survey: &'a Survey<'a>,
    /// Hottest first.
    pub regions: Vec<Region<'a>>,
    loops: &'a [HotLoop],
    total: f64,
}

impl<'a> Clues<'a> {
    pub fn new(survey: &'a Survey, loops: &'a [HotLoop]) -> Self {
        let (code, functions) = (survey.code, &survey.code.profile.functions);
        let total = functions.iter().map(|it| code.weight(&it.cost)).sum::<u64>().max(1) as f64;
        let versions = loops::versions(code, |function| survey.is_users(function));
        let looped: HashSet<_> =
            versions.iter().flat_map(|it| &it.code).map(|it| it.address).collect();
        let users = functions.iter().filter(|function| survey.is_users(function));
        let outside = users.map(|function| {
            (function, function.code.iter().filter(|it| !looped.contains(&it.address)).collect())
        });
        let inside = versions.into_iter().map(|it| (&functions[it.function], it.code));

        let describe = |(function, mut own): (&'a Function, Vec<&'a Instruction>)| {
            let mut weight = own.iter().map(|it| code.weight(&it.cost)).sum::<u64>();
            let most = own.iter().map(|it| it.cost.instructions).max()?;
            own.retain(|it| it.cost.instructions * COLD >= most);
            let mut callees = Vec::new();
            for call in &function.calls {
                if own.binary_search_by_key(&call.address, |it| it.address).is_ok() {
                    let callee = &functions[call.callee];
                    weight += if survey.is_users(callee) { 0 } else { call.cycles };
                    callees.push(code.symbol(callee));
                }
            }
            let unit = survey.unit_of(code.symbol(function), Some(function));
            let share = weight as f64 / total;
            survey.is_notable(weight).then_some(Region {
                function,
                unit,
                code: own,
                callees,
                share,
            })
        };
        let mut regions: Vec<_> = inside.chain(outside).filter_map(describe).collect();
        regions.sort_by(|a, b| b.share.total_cmp(&a.share));
        Self { survey, regions, loops, total }
    }

    pub fn share(&self, holds: impl Fn(&Region) -> bool) -> f64 {
        self.regions.iter().filter(|it| holds(it)).map(|it| it.share).sum::<f64>().min(1.0)
    }

    /// The same for code that the front end's flags can change, as they cannot bitcode.
    pub fn source_share(&self, holds: impl Fn(&Region) -> bool) -> f64 {
        let units = &self.survey.builds.inputs.units;
        self.share(|region| units[region.unit].kind != Kind::Bitcode && holds(region))
    }

    /// The share of the loops that have such a note.
    pub fn noted(&self, holds: impl Fn(&Note) -> bool) -> f64 {
        let even = 1.0 / self.loops.len() as f64;
        let noted = self.loops.iter().filter(|found| found.notes.iter().any(&holds));
        noted.map(|found| found.cycles.map_or(even, |it| it as f64 / self.total)).sum()
    }

    /// The share of the loops that the vectorisers refused with one of these reason codes.
    pub fn refused(&self, reasons: &[&str]) -> f64 {
        self.noted(|note| {
            note.is_vectorisation()
                && note.reason.as_deref().is_some_and(|it| reasons.contains(&it))
        })
    }

    pub fn stalled(&self, cause: Stall) -> f64 {
        let code = self.regions.iter().flat_map(|region| &region.code);
        code.map(|it| it.cost.stalls[cause]).sum::<u64>() as f64 / self.total
    }

    /// Whether a region's file needs one of these symbols, if only on a path that never ran.
    pub fn imports(&self, region: &Region, symbols: &[&str]) -> bool {
        symbols.iter().any(|symbol| self.survey.owners.is_imported(symbol, region.unit))
    }

    /// The user's functions that hold the hot code or inline it, hottest first.
    pub fn routines(&self, holds: impl Fn(&Region) -> bool) -> Vec<Routine> {
        let (code, inputs) = (self.survey.code, self.survey.builds.inputs);
        let mut shares = HashMap::<_, f64>::new();
        for region in self.regions.iter().filter(|it| holds(it)) {
            for frame in region.code.iter().flat_map(|it| code.frames(it)) {
                let is_system = frame.definition.iter().any(|it| inputs.is_system(&it.file));
                if !is_system && frame.function != "main" {
                    *shares.entry((region.unit, frame.function.clone())).or_default() +=
                        region.share / region.code.len() as f64;
                }
            }
        }
        let mut ranked = Vec::from_iter(shares);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        ranked.into_iter().map(|(routine, _)| routine).collect()
    }
}
