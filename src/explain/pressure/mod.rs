//! Register pressure: a loop's interference graph, coloured, beside what the allocator did.

mod colouring;

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use serde::Serialize;

use super::dataflow::solver::{Direction, Facts, Paths, Problem, Transfer};
use crate::llvm::machine::{Block, Function, Instruction, Loop};

/// NEON's registers are counted as D registers.
const WORDS_IN_D: usize = 2;
/// The graph is kept for so many of the values, those with the most neighbours.
const MOST_NODES: usize = 48;

/// One kind of register in one loop.
#[derive(Debug, Serialize)]
pub struct Bank {
    /// `core` or `neon`.
    pub kind: &'static str,
    /// The most that hold values at once on its usual paths.
    pub needed: usize,
    pub available: usize,
    /// The most that are live across one call, and the number that calls preserve.
    pub across_calls: usize,
    pub preserved: usize,
    /// Values that its usual paths never touch, which can wait on the stack at no cost.
    pub idle: usize,
    pub values: usize,
    /// What the colouring would spill, cheapest first.
    pub best_to_spill: Vec<String>,
    /// What the allocator did spill.
    pub spilled: Vec<Spilled>,
    pub graph: Vec<Node>,
}

/// A value's stack traffic inside the loop, in instructions.
#[derive(Debug, Default, Serialize)]
pub struct Spilled {
    pub name: String,
    pub stores: usize,
    pub reloads: usize,
}

#[derive(Debug, Serialize)]
pub struct Node {
    pub name: String,
    pub bits: usize,
    /// The first register that it takes; `None` if it is better spilled.
    pub colour: Option<usize>,
    pub neighbours: Vec<usize>,
}

/// A graph, with the most words that are live anywhere and across a call.
struct Interference {
    values: Vec<colouring::Value>,
    most_live: usize,
    across_calls: usize,
}

/// A function, and which of its registers are live around each block.
pub struct Liveness {
    pub function: Function,
    facts: Vec<Facts>,
}

impl Liveness {
    pub fn new(mut function: Function) -> Self {
        name_temporaries(&mut function);
        let size = function.registers.len();
        let transfer_of = |code: &[Instruction]| {
            let mut transfer = Transfer::identity(size);
            code.iter().rev().for_each(|instruction| step_back(instruction, &mut transfer));
            transfer
        };
        let problem = Problem {
            direction: Direction::Backward,
            paths: Paths::Any,
            boundary: FixedBitSet::with_capacity(size),
            transfers: function.blocks.iter().map(|block| transfer_of(&block.code)).collect(),
        };
        let successors: Vec<_> = function.blocks.iter().map(|it| it.successors.clone()).collect();
        Self { facts: problem.solve(&successors), function }
    }

    /// The kinds of register that a loop uses in the blocks that run often.
    pub fn banks(&self, body: &Loop, is_warm: impl Fn(&Block) -> bool) -> Vec<Bank> {
        let mut warm = body.blocks.clone();
        warm.retain(|&block| block == body.blocks[0] || is_warm(&self.function.blocks[block]));
        let banks = [true, false].map(|is_core| self.bank(body, &warm, is_core));
        banks.into_iter().filter(|bank| bank.values > 0).collect()
    }

    fn bank(&self, body: &Loop, warm: &[usize], is_core: bool) -> Bank {
        let Function { registers, blocks, .. } = &self.function;
        let (kind, supply, unit) = match is_core {
            true => ("core", self.function.core, 1),
            false => ("neon", self.function.neon, WORDS_IN_D),
        };
        let is_ours = |&it: &usize| registers[it].is_core == is_core && !registers[it].is_constant;
        let mut costs = BTreeMap::<usize, f64>::new();
        for block in warm.iter().map(|&block| &blocks[block]) {
            let touched = block.code.iter().flat_map(|it| it.reads.iter().chain(&it.writes));
            for register in touched.copied().filter(is_ours) {
                *costs.entry(register).or_default() += block.frequency;
            }
        }
        let members: Vec<_> = costs.keys().copied().collect();
        let Interference { values, most_live, across_calls } = self.interference(warm, &costs);
        let colours = colouring::colour(&values, supply.words, supply.preserved);
        let mut losers: Vec<_> = (0..values.len()).filter(|&it| colours[it].is_none()).collect();
        losers.sort_by(|&a, &b| values[a].cost.total_cmp(&values[b].cost));

        let mut drawn = Vec::from_iter(0..values.len());
        drawn.sort_by_key(|&it| std::cmp::Reverse(values[it].neighbours.count_ones(..)));
        drawn.truncate(MOST_NODES);
        drawn.sort_unstable();
        let node = |&index: &usize| Node {
            name: self.name(members[index]),
            bits: values[index].words * u32::BITS as usize,
            // Counted from the first that calls destroy, as those are taken first.
            colour: colours[index]
                .map(|word| (word + supply.words - supply.preserved) % supply.words / unit),
            neighbours: (0..drawn.len())
                .filter(|&it| values[index].neighbours[drawn[it]])
                .collect(),
        };
        let entering = self.facts[body.blocks[0]].before.ones().filter(is_ours);
        Bank {
            kind,
            needed: most_live.div_ceil(unit),
            available: supply.words / unit,
            across_calls: across_calls.div_ceil(unit),
            preserved: supply.preserved / unit,
            idle: entering.filter(|register| !costs.contains_key(register)).count(),
            values: values.len(),
            best_to_spill: losers.iter().map(|&it| self.name(members[it])).collect(),
            spilled: self.spilled(body, is_core),
            graph: drawn.iter().map(node).collect(),
        }
    }

    /// Of the registers that have costs, in `body`, whose first block is the loop's header.
    fn interference(&self, body: &[usize], costs: &BTreeMap<usize, f64>) -> Interference {
        let Function { registers, blocks, .. } = &self.function;
        let mut indices = vec![None; registers.len()];
        let mut values = Vec::new();
        for (&register, &cost) in costs {
            indices[register] = Some(values.len());
            let (words, neighbours) =
                (registers[register].words, FixedBitSet::with_capacity(costs.len()));
            // Spilling a value that dies in the block of its birth frees next to nothing.
            let lasts = body.iter().any(|&block| self.facts[block].after[register]);
            let cost = if lasts { cost } else { cost * f64::from(u16::MAX) };
            values.push(colouring::Value { words, cost, crosses_call: false, neighbours });
        }
        let ours = |live: &FixedBitSet| Vec::from_iter(live.ones().filter_map(|it| indices[it]));
        let join = |values: &mut [colouring::Value], a: usize, b: usize| {
            if a != b {
                values[a].neighbours.insert(b);
                values[b].neighbours.insert(a);
            }
        };
        let entering = ours(&self.facts[body[0]].before);
        for &a in &entering {
            entering.iter().for_each(|&b| join(&mut values, a, b));
        }
        let words = |values: &[colouring::Value], live: &[usize]| -> usize {
            live.iter().map(|&it| values[it].words).sum()
        };
        let (mut most_live, mut across_calls) = (words(&values, &entering), 0);
        for &block in body {
            let mut live = Transfer::starting_from(&self.facts[block].after);
            for instruction in blocks[block].code.iter().rev() {
                let after = ours(&live.generated);
                most_live = most_live.max(words(&values, &after));
                // A copy and its source hold one value, and so may share a register.
                let source = instruction.reads.first().filter(|_| instruction.is_copy);
                let source = source.and_then(|&register| indices[register]);
                for written in instruction.writes.iter().filter_map(|&it| indices[it]) {
                    let others = after.iter().filter(|&&other| Some(other) != source);
                    others.for_each(|&other| join(&mut values, written, other));
                }
                if instruction.is_call {
                    after.iter().for_each(|&it| values[it].crosses_call = true);
                    across_calls = across_calls.max(words(&values, &after));
                }
                step_back(instruction, &mut live);
            }
        }
        Interference { values, most_live, across_calls }
    }

    fn spilled(&self, body: &Loop, is_core: bool) -> Vec<Spilled> {
        let inside = BTreeSet::from_iter(&body.blocks);
        let mut found = BTreeMap::<usize, Spilled>::new();
        for spill in self.function.spills.iter().filter(|spill| inside.contains(&spill.block)) {
            let register = self.function.registers.get(spill.register);
            if register.is_some_and(|register| register.is_core == is_core) {
                let fresh = || Spilled { name: self.name(spill.register), ..Spilled::default() };
                let entry = found.entry(spill.register).or_insert_with(fresh);
                entry.reloads += usize::from(spill.is_reload);
                entry.stores += usize::from(!spill.is_reload);
            }
        }
        let mut found: Vec<_> = found.into_values().collect();
        found.sort_by_key(|it| std::cmp::Reverse(it.stores + it.reloads));
        found
    }

    fn name(&self, register: usize) -> String {
        self.function.registers[register].name.clone()
    }
}

/// A register that is no variable is known by its number, and by the line that sets it.
fn name_temporaries(function: &mut Function) {
    for instruction in function.blocks.iter().flat_map(|block| &block.code) {
        let Some(place) = instruction.frames.last() else { continue };
        for &written in &instruction.writes {
            let name = &mut function.registers[written].name;
            if name.is_empty() {
                *name = format!("%{written} (line {})", place.line);
            }
        }
    }
    let nameless = function.registers.iter_mut().enumerate().filter(|(_, it)| it.name.is_empty());
    nameless.for_each(|(number, register)| register.name = format!("%{number}"));
}

fn step_back(instruction: &Instruction, live: &mut Transfer) {
    instruction.writes.iter().for_each(|&register| live.kill(register));
    instruction.reads.iter().for_each(|&register| live.generate(register));
}
