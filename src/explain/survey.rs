//! Chooses the loops and functions that are worth a closer look, and gathers what they need.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;

use anyhow::{Result, ensure};
use inkwell::context::Context;
use object::{Object, ObjectSymbol, SymbolKind};

use super::build::{Builds, Compiler};
use super::code::Code;
use super::inputs::Kind;
use super::listing::Sources;
use super::loops::{self, Version};
use super::pressure::Liveness;
use super::study::Subject;
use super::{FunctionCost, HotLoop, Note, Request, Study, notes, passes};
use crate::config::profile::Function;
use crate::config::{Pipeline, names};
use crate::llvm::ir::Place;
use crate::llvm::remarks::{self, Remark};
use crate::llvm::symbols::{demangle, short_name};
use crate::llvm::{self, Module};
use crate::timing::energy::Energy;

pub const MOST_LOOPS: usize = 12;
/// The hottest functions are studied even if they have no loops.
const HOT_FUNCTIONS: usize = 5;
const MOST_FUNCTION_COSTS: usize = 200;
/// Code matters if it takes one part in so many.
const NOTABLE: u64 = 200;

/// The units that define each function.
pub struct Owners(HashMap<String, Vec<usize>>);

impl Owners {
    pub fn read(builds: &Builds) -> Result<Self> {
        let mut owners = HashMap::<_, Vec<_>>::new();
        let units = builds.inputs.units.iter().enumerate();
        for (unit, _) in units.filter(|(_, unit)| unit.kind != Kind::Assembly) {
            let bytes = fs::read(builds.object(Compiler::Cortune, unit))?;
            for symbol in object::File::parse(&*bytes)?.symbols() {
                if symbol.is_definition() && symbol.kind() == SymbolKind::Text {
                    owners.entry(symbol.name()?.to_owned()).or_default().push(unit);
                }
            }
        }
        Ok(Self(owners))
    }

    pub fn units(&self, symbol: &str) -> &[usize] {
        self.0.get(symbol).map_or(&[], Vec::as_slice)
    }
}

/// Whether a user who writes `name` may mean this symbol.
pub fn is_called(symbol: &str, name: &str) -> bool {
    let short = short_name(symbol);
    let is_tail = |whole: &str| {
        whole.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with("::"))
    };
    symbol == name
        || is_tail(&short)
        || short.split('<').next().is_some_and(is_tail)
        || demangle(symbol) == name
}

/// A function of the machine code that is to be studied.
pub struct Focus<'a> {
    pub symbol: &'a str,
    pub unit: usize,
    /// Its code, if that ran or was read.
    pub function: Option<&'a Function>,
    pub versions: Vec<&'a Version<'a>>,
    /// The symbol of the function that the user chose: this one, or one that is inlined into it.
    pub chosen: Option<&'a str>,
    pub is_hottest: bool,
}

pub struct Survey<'a> {
    pub request: &'a Request,
    pub builds: &'a Builds<'a>,
    pub owners: &'a Owners,
    pub code: &'a Code,
}

impl<'a> Survey<'a> {
    pub fn is_users(&self, function: &Function) -> bool {
        !self.owners.units(self.code.symbol(function)).is_empty()
    }

    pub fn function_costs(&self) -> Vec<FunctionCost> {
        let describe = |function: &Function| FunctionCost {
            name: short_name(self.code.symbol(function)),
            is_library: !self.is_users(function),
            cost: function.cost,
            energy: Energy::estimate(&function.cost, &self.request.board).nominal.energy,
        };
        let ran = self.code.profile.functions.iter().filter(|_| self.code.has_run);
        ran.take(MOST_FUNCTION_COSTS).map(describe).collect()
    }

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
        loops.retain(|(weight, found)| found.is_chosen || self.is_notable(*weight));
        loops.sort_by_key(|(weight, _)| Reverse(*weight));
        let ranked = loops.into_iter().map(|(_, found)| found).enumerate();
        let kept = ranked.filter(|(rank, found)| found.is_chosen || *rank < MOST_LOOPS);
        let loops: Vec<_> = kept.map(|(_, found)| found).collect();
        let mut seen: HashSet<_> = loops.iter().map(|found| found.place.clone()).collect();
        others.retain(|note| seen.insert(note.place.clone()));
        Ok((loops, studies.into_iter().map(|(_, study)| study).collect(), others))
    }

    fn is_notable(&self, weight: u64) -> bool {
        let functions = &self.code.profile.functions;
        let total: u64 = functions.iter().map(|function| function.cost.cycles).sum();
        weight * NOTABLE >= total
    }

    fn focus<'b>(&'b self, versions: &'b [Version<'b>]) -> Result<Vec<Focus<'b>>> {
        let (code, functions) = (self.code, &self.code.profile.functions);
        let mut focus = Vec::<Focus>::new();
        let mut add = |symbol: &'b str, index: Option<usize>, chosen: Option<&'b str>| {
            let function = index.map(|index| &functions[index]);
            let unit = self.unit_of(symbol, function);
            if !focus.iter().any(|it| (it.symbol, it.unit) == (symbol, unit)) {
                let versions = versions.iter().filter(|it| Some(it.function) == index).collect();
                let is_hottest = focus.is_empty();
                focus.push(Focus { symbol, unit, function, versions, chosen, is_hottest });
            }
        };
        let users = || (0..functions.len()).filter(|&index| self.is_users(&functions[index]));
        for name in &self.request.functions {
            let mut holders = users().filter_map(|index| {
                let frames = functions[index].code.iter().flat_map(|it| code.frames(it));
                let mut symbols: Vec<_> = frames.map(|frame| frame.function.as_str()).collect();
                symbols.sort_unstable();
                symbols.dedup();
                let chosen = symbols.into_iter().find(|symbol| is_called(symbol, name))?;
                Some((code.symbol(&functions[index]), Some(index), chosen))
            });
            let idle = || self.owners.0.keys().filter(|symbol| is_called(symbol, name)).min();
            let found =
                holders.next().or_else(|| idle().map(|it| (it.as_str(), None, it.as_str())));
            let known = || self.owners.0.keys().map(|symbol| short_name(symbol));
            ensure!(found.is_some(), names::unknown("function", name, known()));
            found.inspect(|&(symbol, index, chosen)| add(symbol, index, Some(chosen)));
        }
        let looping = versions.iter().filter(|it| self.is_notable(it.weight)).take(MOST_LOOPS);
        let hot = users().filter(|&it| self.is_notable(functions[it].cost.cycles));
        for index in looping.map(|version| version.function).chain(hot.take(HOT_FUNCTIONS)) {
            add(code.symbol(&functions[index]), Some(index), None);
        }
        Ok(focus)
    }

    /// Static functions of several files may share a name.
    fn unit_of(&self, symbol: &str, function: Option<&Function>) -> usize {
        let definition = function.and_then(|it| self.code.outermost(it)?.definition.as_ref());
        let units = self.owners.units(symbol);
        let is_home = |unit: &&usize| {
            definition.map(|it| &*it.file) == self.builds.inputs.units[**unit].file.to_str()
        };
        *units.iter().find(is_home).unwrap_or(&units[0])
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
        let symbols: Vec<_> = here.iter().map(|focus| focus.symbol).collect();
        let described = symbols.iter().map(|symbol| module.describe(symbol, true));
        let described = described.collect::<Result<Vec<_>>>()?;
        let mut allocated = module.allocate(self.builds.cpu, &symbols)?;
        let subject = |(&focus, ir): (&&'b Focus<'b>, Option<_>)| {
            let found = allocated.iter().position(|function| function.symbol == focus.symbol);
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
            let place = Place::new(path.to_str()?, line, column);
            let note = notes::from_remarks(&said).into_iter().next()?;
            (!inputs.is_system(&place.file)).then_some(Note { place: Some(place), ..note })
        };
        by_loop.into_iter().filter_map(describe).collect()
    }
}
