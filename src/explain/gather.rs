//! Gathers the IR, remarks and registers of the functions that a survey chooses, and studies them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fs;

use anyhow::Result;
use inkwell::context::Context;

use super::explanation::{HotLoop, Study};
use super::listing::Sources;
use super::notes::{self, Note};
use super::pressure::Liveness;
use super::study::Subject;
use super::survey::{Focus, MOST_LOOPS, Survey};
use super::{loops, passes};
use crate::config::Pipeline;
use crate::llvm::remarks::{self, Remark};
use crate::llvm::symbols::{long_version, owner_of};
use crate::llvm::{self, Module};

impl Survey<'_> {
    /// The hot loops, the studies, and the notes on all other loops.
    pub fn run(&self) -> Result<(Vec<HotLoop>, Vec<Study>, Vec<Note>)> {
        let versions = loops::versions(self.code, |function| self.is_users(function));
        let focus = self.focus(&versions)?;
        self.set_options()?;
        let (mut loops, mut studies, mut others) = (Vec::new(), Vec::new(), Vec::new());
        let mut sources = Sources::default();
        for unit in 0..self.builds.inputs.units.len() {
            let remarks = self.remarks(unit)?;
            others.extend(self.vectoriser_notes(unit, &remarks));
            let ranked = focus.iter().enumerate().filter(|(_, focus)| focus.unit == unit);
            let (ranks, here): (Vec<_>, Vec<_>) = ranked.unzip();
            if here.is_empty() {
                continue;
            }
            let subjects = self.subjects(unit, &here, &remarks)?;
            let mut found = Vec::new();
            for subject in &subjects {
                loops.extend(subject.hot_loops(&mut sources));
                found.push(subject.study());
            }
            if self.request.is_detailed {
                self.add_details(unit, &subjects, &mut found)?;
            }
            studies.extend(ranks.into_iter().zip(found));
        }
        studies.sort_by_key(|(rank, _)| *rank);
        let mut loops = without_copies(loops);
        loops.retain(|(weight, found)| found.is_chosen || self.is_notable(*weight));
        loops.sort_by_key(|(weight, _)| Reverse(*weight));
        let ranked = loops.into_iter().map(|(_, found)| found).enumerate();
        let kept = ranked.filter(|(rank, found)| found.is_chosen || *rank < MOST_LOOPS);
        let loops: Vec<_> = kept.map(|(_, found)| found).collect();
        let mut seen: HashSet<_> = loops.iter().map(|found| found.place.clone()).collect();
        others.retain(|note| seen.insert(note.place.clone()));
        Ok((loops, studies.into_iter().map(|(_, study)| study).collect(), others))
    }

    /// The allocator is watched in this process, which must follow the build's pipeline.
    fn set_options(&self) -> Result<()> {
        let Some(name) = &self.request.pipeline else { return Ok(()) };
        let options = Pipeline::load(name, self.builds.cpu)?.llvm_options()?;
        options.iter().try_for_each(|(name, value)| llvm::set_option(name, value))
    }

    fn remarks(&self, unit: usize) -> Result<Vec<Remark>> {
        let mut all = Vec::new();
        for record in self.builds.records(unit).iter().filter(|path| path.is_file()) {
            all.extend(remarks::parse(&fs::read(record)?)?);
        }
        Ok(all)
    }

    fn subjects<'b>(
        &'b self,
        unit: usize,
        here: &[&'b Focus<'b>],
        remarks: &'b [Remark],
    ) -> Result<Vec<Subject<'b>>> {
        let context = Context::create();
        let module = Module::read(&context, &self.builds.optimised(unit))?;
        let describe = |focus: &&Focus| {
            let long = long_version(focus.symbol);
            Ok(match module.describe(&long, true)? {
                None => (focus.symbol.to_owned(), module.describe(focus.symbol, true)?),
                described => (long, described),
            })
        };
        let (symbols, described): (Vec<_>, Vec<_>) =
            here.iter().map(describe).collect::<Result<_>>()?;
        let symbols: Vec<_> = symbols.iter().map(String::as_str).collect();
        let mut allocated = module.allocate(self.builds.cpu, &symbols)?;
        let subject = |(&focus, ir): (&&'b Focus<'b>, Option<_>)| {
            let found = allocated.iter().position(|it| owner_of(&it.symbol) == focus.symbol);
            let liveness = found.map(|index| Liveness::new(allocated.swap_remove(index)));
            Subject::new(self, focus, ir.unwrap_or_default(), liveness, remarks)
        };
        Ok(here.iter().zip(described).map(subject).collect())
    }

    /// Adds the data flow and the passes' changes.
    fn add_details(&self, unit: usize, subjects: &[Subject], studies: &mut [Study]) -> Result<()> {
        let symbols: Vec<_> = subjects.iter().filter_map(Subject::traced).collect();
        let log =
            if symbols.is_empty() { String::new() } else { self.builds.changes(unit, &symbols)? };
        let context = Context::create();
        let unoptimised = Module::read(&context, &self.builds.unoptimised(unit)?)?;
        for (subject, study) in subjects.iter().zip(studies) {
            study.flows = subject.flows(&unoptimised)?;
            if let Some(symbol) = subject.traced() {
                study.passes = passes::changes(&log, symbol);
            }
        }
        Ok(())
    }

    /// The vectorisers' verdict on each loop in the user's files.
    fn vectoriser_notes(&self, unit: usize, remarks: &[Remark]) -> Vec<Note> {
        let inputs = self.builds.inputs;
        let mut by_loop = BTreeMap::<_, Vec<_>>::new();
        let is_on_loop = |it: &&Remark| it.is_applied || it.pass.starts_with("cortune-");
        for remark in remarks.iter().filter(|it| notes::is_vectoriser(&it.pass)).filter(is_on_loop)
        {
            by_loop.entry((&remark.file, remark.line, remark.column)).or_default().push(remark);
        }
        let describe = |((file, line, column), said): ((&String, _, _), Vec<&Remark>)| {
            // Clang names a file from the folder that it shares with the working one.
            let mut candidates = inputs.units[unit].folder.ancestors().map(|it| it.join(file));
            let path = candidates.find(|path| path.is_file())?;
            let place = inputs.place(&path, line, column);
            let note = notes::from_remarks(&said, None).into_iter().next()?;
            (!inputs.is_system(&place.file)).then_some(Note { place: Some(place), ..note })
        };
        by_loop.into_iter().filter_map(describe).collect()
    }
}

/// Joins the copies of a loop that several functions hold. The hottest speaks for all.
fn without_copies(mut loops: Vec<(u64, HotLoop)>) -> Vec<(u64, HotLoop)> {
    loops.sort_by_key(|(weight, _)| Reverse(*weight));
    let mut kept = Vec::<(u64, HotLoop)>::new();
    for (weight, copy) in loops {
        let is_same = |it: &HotLoop| {
            it.place.is_some()
                && (&it.function, &it.place, &it.origin)
                    == (&copy.function, &copy.place, &copy.origin)
        };
        let Some((total, first)) = kept.iter_mut().find(|(_, it)| is_same(it)) else {
            kept.push((weight, copy));
            continue;
        };
        *total += weight;
        first.cycles = first.cycles.map(|_| *total);
        first.cost = first.cost.zip(copy.cost).map(|(a, b)| [a, b].into_iter().sum());
        first.versions += copy.versions;
        first.is_chosen |= copy.is_chosen;
        first.also_in.push(copy.inlined_into.unwrap_or(copy.function));
    }
    kept
}
