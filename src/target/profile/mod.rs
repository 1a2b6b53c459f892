//! Turns the costs of blocks into a profile by function, loop and source line.

mod flow;
pub(crate) mod loops;
mod samples;
mod steps;
pub(crate) mod symbols;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;

pub use flow::Flow;
pub use samples::sample_profile;

use super::elf::Elf;
use super::launch;
use super::recording::Recording;
use crate::config::profile::{Call, Cost, Function, Instruction, Line, Loop, Profile};
use crate::llvm::disassembler::{Disassembler, Encoding};
use crate::timing::ExitKind;
use symbols::Symbol;

/// The object of code that was not mapped from a file.
const ANONYMOUS: &str = "[anonymous]";

/// Where a block came from: the tracer's number for a file, and an offset in it.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    pub file: u32,
    pub offset: u32,
    /// When its thread first got there.
    pub first_cycle: u64,
}

/// An instruction's object, and its address there.
type Key<'a> = (&'a str, u32);

/// One instruction, summed over the blocks that hold it.
struct Site {
    encoding: Encoding,
    cost: Cost,
    step: Option<i32>,
    /// The address of the instruction that follows, if control can get there.
    falls_to: Option<u32>,
    symbol: Symbol,
    /// Its function's index, and its own index in that function's code.
    position: (usize, usize),
}

struct Builder<'a> {
    recording: &'a Recording<'a>,
    flow: &'a Flow,
    /// The first and last instruction of each block.
    ends: Vec<(Key<'a>, Key<'a>)>,
    sites: BTreeMap<Key<'a>, Site>,
}

/// The profile of a run of `program` that was recorded with its flow.
pub fn build(recording: &Recording, program: &Path) -> Result<Profile> {
    let flow = recording.flow.as_ref().expect("the run was profiled");
    let program = std::path::absolute(program)?.to_string_lossy().into_owned();
    let mut builder = Builder { recording, flow, ends: Vec::new(), sites: BTreeMap::new() };
    let readable = builder.gather(&program);
    for object in readable {
        builder.look_up_symbols(object)?;
    }
    let mut functions = builder.functions();
    builder.add_calls(&mut functions);
    let mut loops = builder.loops(&functions);
    loops.sort_by_key(|found| (Reverse(found.cost.cycles), found.depth));
    Ok(Profile { lines: lines(&functions), functions, loops })
}

impl<'a> Builder<'a> {
    /// Collects the instructions that ran, and returns the objects that can be read.
    fn gather(&mut self, program: &'a str) -> Vec<&'a str> {
        let mut objects = HashMap::new();
        let blocks = self.recording.blocks.iter().zip(&self.recording.places);
        for (index, (block, place)) in blocks.enumerate() {
            let object = match self.recording.files.get(&place.file) {
                Some(path) if launch::is_program_copy(path) => program,
                Some(path) => path,
                None => ANONYMOUS,
            };
            let elf = objects.entry(object).or_insert_with(|| Elf::read(Path::new(object)).ok());
            let start = elf.as_ref().and_then(|elf| elf.address_of(place.offset));
            let shift = start.map_or(0, |start| start.wrapping_sub(block.address()));
            let key = |address: u32| (object, address.wrapping_add(shift));
            let exit = block.exit();
            self.ends.push((key(block.address()), key(exit.address)));

            let goes_on = exit.conditional || matches!(exit.kind, ExitKind::None | ExitKind::Call);
            let later = block.timed().skip(1).map(|timed| Some(timed.address));
            let nexts = later.chain([goes_on.then_some(exit.next)]);
            for (timed, next) in block.timed().zip(nexts).filter(|(it, _)| it.cost.instructions > 0)
            {
                let site = self.sites.entry(key(timed.address)).or_insert_with(|| Site {
                    encoding: timed.encoding,
                    cost: Cost::default(),
                    step: None,
                    falls_to: next.map(|next| key(next).1),
                    symbol: Symbol::default(),
                    position: (0, 0),
                });
                // A loop's first iteration is part of another block, which runs less often.
                if timed.cost.instructions > site.cost.instructions {
                    site.step = self.flow.steps.of(index, timed.access);
                }
                site.cost += timed.cost;
            }
        }
        objects.into_iter().filter_map(|(object, elf)| elf.and(Some(object))).collect()
    }

    fn look_up_symbols(&mut self, object: &'a str) -> Result<()> {
        let (addresses, sites): (Vec<_>, Vec<_>) =
            (self.sites.range_mut((object, 0)..=(object, u32::MAX)))
                .map(|((_, address), site)| (*address, site))
                .unzip();
        for (site, symbol) in
            sites.into_iter().zip(symbols::look_up(Path::new(object), &addresses)?)
        {
            site.symbol = symbol;
        }
        Ok(())
    }

    /// Groups instructions by symbol. Where there is none, a function starts at a call's target.
    fn functions(&mut self) -> Vec<Function> {
        let called: BTreeSet<_> = self.flow.calls.keys().map(|&(_, to)| self.ends[to].0).collect();
        let mut groups: Vec<Vec<(&Key, &mut Site)>> = Vec::new();
        for (key, site) in &mut self.sites {
            let continues = |group: &&mut Vec<(&Key, &mut Site)>| {
                let ((object, _), first) = &group[0];
                let is_new = site.symbol.function.is_none() && called.contains(key);
                *object == key.0 && first.symbol.function == site.symbol.function && !is_new
            };
            match groups.last_mut().filter(continues) {
                Some(group) => group.push((key, site)),
                None => groups.push(vec![(key, site)]),
            }
        }
        groups.sort_by_cached_key(|group| {
            Reverse(group.iter().map(|it| it.1.cost.cycles).sum::<u64>())
        });

        let mut disassembler = Disassembler::default();
        let mut functions = Vec::new();
        for mut group in groups {
            let mut code = Vec::new();
            for ((_, address), site) in &mut group {
                site.position = (functions.len(), code.len());
                let text = disassembler.text(site.encoding, *address);
                let source = site.symbol.source.clone();
                let (step, cost) = (site.step, site.cost);
                code.push(Instruction { address: *address, text, source, step, cost });
            }
            let ((object, address), first) = &group[0];
            functions.push(Function {
                name: first.symbol.function.clone().unwrap_or_else(|| format!("sub_{address:x}")),
                object: object.to_string(),
                cost: code.iter().map(|instruction| instruction.cost).sum(),
                code,
                calls: Vec::new(),
            });
        }
        functions
    }

    /// The positions of the end of one block and the start of another.
    fn edge(&self, from: usize, to: usize) -> Option<((usize, usize), (usize, usize))> {
        let position = |key| self.sites.get(key).map(|site| site.position);
        Some((position(&self.ends[from].1)?, position(&self.ends[to].0)?))
    }

    fn add_calls(&self, functions: &mut [Function]) {
        let mut merged = BTreeMap::new();
        for (&(from, to), calls) in &self.flow.calls {
            let Some(((caller, index), (callee, _))) = self.edge(from, to) else { continue };
            let address = functions[caller].code[index].address;
            let unused = Call { address, callee, count: 0, instructions: 0, cycles: 0 };
            let call = merged.entry((caller, address, callee)).or_insert(unused);
            call.count += calls.count;
            call.instructions += calls.instructions;
            call.cycles += calls.cycles;
        }
        for ((caller, ..), call) in merged {
            functions[caller].calls.push(call);
        }
    }

    fn loops(&self, functions: &[Function]) -> Vec<Loop> {
        let jumps =
            self.flow.successors.iter().enumerate().flat_map(|(from, targets)| {
                targets.iter().filter_map(move |&to| self.edge(from, to))
            });
        let falls = self.sites.iter().filter_map(|((object, _), site)| {
            Some((site.position, self.sites.get(&(*object, site.falls_to?))?.position))
        });
        let mut edges = vec![Vec::new(); functions.len()];
        for ((function, from), (other, to)) in jumps.chain(falls) {
            if function == other {
                edges[function].push((from, to));
            }
        }
        let describe = |function: &Function, edges: &[(usize, usize)], found: loops::Found| Loop {
            function: function.name.clone(),
            address: function.code[found.entry].address,
            depth: found.depth,
            iterations: function.code[found.entry].cost.instructions,
            entries: found.entries(edges, |node| function.code[node].cost.instructions),
            members: found.nodes.iter().map(|&node| function.code[node].address).collect(),
            source: [found.latch, found.entry]
                .iter()
                .find_map(|&it| function.code[it].source.clone()),
            cost: found.nodes.iter().map(|&node| function.code[node].cost).sum(),
        };
        let each = functions.iter().zip(&edges).flat_map(|(function, edges)| {
            loops::find(edges).into_iter().map(move |found| describe(function, edges, found))
        });
        each.collect()
    }
}

fn lines(functions: &[Function]) -> Vec<Line> {
    let mut costs = BTreeMap::<_, Cost>::new();
    for instruction in functions.iter().flat_map(|function| &function.code) {
        if let Some(source) = &instruction.source {
            *costs.entry(source).or_default() += instruction.cost;
        }
    }
    let mut lines: Vec<_> =
        costs.into_iter().map(|(source, cost)| Line { source: source.clone(), cost }).collect();
    lines.sort_by_key(|line| Reverse(line.cost.cycles));
    lines
}
