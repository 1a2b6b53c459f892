//! The work that optimisation left in, and the access or call that made it do so.

use std::collections::{HashMap, VecDeque};

use fixedbitset::FixedBitSet;

use super::analyses::{Aliasing, Analysis, Solution};
use super::solver::{Direction, reversed};
use super::steps::{Program, Step};
use crate::llvm::ir::Kind;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Waste {
    /// A loop loads from one address, which it never stores to by name.
    ReloadedInLoop,
    /// A loop stores to one address.
    KeptInMemory,
    /// A loop computes one value in every iteration.
    Invariant,
    /// A value is loaded that every path has already loaded or stored.
    Reloaded,
    Recomputed,
    /// A store is overwritten on every path before anything reads it by name.
    DeadStore,
    /// Every way on from a branch computes one expression.
    Hoistable,
}

#[derive(Debug, Clone, Copy)]
pub struct Finding {
    pub waste: Waste,
    pub block: usize,
    /// The instruction that could go.
    pub value: usize,
    /// The access or call that keeps it.
    pub blocker: Option<usize>,
}

struct Finder<'a> {
    program: &'a Program<'a>,
    predecessors: Vec<Vec<usize>>,
    /// The blocks of each loop.
    members: Vec<Vec<usize>>,
    found: Vec<Finding>,
}

/// Looks at the instructions for which `matters` holds.
pub fn find(program: &Program, matters: impl Fn(usize) -> bool) -> Vec<Finding> {
    let mut members = vec![Vec::new(); program.ir.loops.len()];
    for block in 0..program.blocks.len() {
        program.ir.loops_around(block).for_each(|around| members[around].push(block));
    }
    let predecessors = reversed(&program.successors);
    let mut finder = Finder { program, predecessors, members, found: Vec::new() };
    let both = |analysis| {
        [Aliasing::Possible, Aliasing::Ignored].map(|it| Solution::new(program, analysis, it))
    };
    let (available, live) = (both(Analysis::AvailableExpressions), both(Analysis::LiveVariables));
    for (block, steps) in program.blocks.iter().enumerate() {
        if !steps.iter().any(|step| matters(step.value)) {
            continue;
        }
        let [known, hoped] =
            available.each_ref().map(|it| it.at_steps(block, |step| step.computes));
        let [read, named] = live.each_ref().map(|it| it.at_steps(block, |step| step.cell));
        for (index, step) in steps.iter().enumerate().filter(|(_, step)| matters(step.value)) {
            let search = |direction| finder.blocker(block, index, direction);
            let verdict = match program.ir.values[step.value].kind {
                Kind::Arithmetic if known[index] => Some((Waste::Recomputed, None)),
                Kind::Load if known[index] => Some((Waste::Reloaded, None)),
                Kind::Arithmetic => finder.invariant(block, step),
                Kind::Load => finder.invariant(block, step).or_else(|| {
                    hoped[index].then(|| (Waste::Reloaded, search(Direction::Backward)))
                }),
                Kind::Store if !read[index] => Some((Waste::DeadStore, None)),
                Kind::Store if !named[index] && !finder.is_local(step) => {
                    search(Direction::Forward).map(|it| (Waste::DeadStore, Some(it)))
                }
                Kind::Store => finder.invariant(block, step),
                _ => None,
            };
            if let Some((waste, blocker)) = verdict {
                finder.found.push(Finding { waste, block, value: step.value, blocker });
            }
        }
    }
    finder.add_hoistable(&available[0], &matters);
    finder.found
}

impl Finder<'_> {
    fn is_local(&self, access: &Step) -> bool {
        access.cell.is_some_and(|cell| self.program.variables[cell].is_local)
    }

    fn invariant(&self, block: usize, step: &Step) -> Option<(Waste, Option<usize>)> {
        let Program { ir, variables, expressions, blocks, .. } = self.program;
        let around = ir.blocks[block].within?;
        let is_outside = |&input: &usize| {
            variables[input].home.is_none_or(|home| ir.loops_around(home).all(|it| it != around))
        };
        if !expressions[step.computes.or(step.provides)?].inputs.iter().all(is_outside) {
            return None;
        }
        let Some(cell) = step.cell else {
            // What else stays in a loop was put back on purpose, to save a register.
            let is_division = ["/", "%"].contains(&ir.values[step.value].symbol.as_str());
            return is_division.then_some((Waste::Invariant, None));
        };
        let body = || self.members[around].iter().flat_map(|&member| &blocks[member]);
        let is_stored = body().any(|it| it.defines.is_some_and(|(variable, _)| variable == cell));
        let blocker = body().find(|it| it.may_define.binary_search(&cell).is_ok());
        let reader = || body().find(|it| it.may_use.binary_search(&cell).is_ok());
        let waste = if is_stored { Waste::KeptInMemory } else { Waste::ReloadedInLoop };
        Some((waste, Some(blocker.or_else(|| reader().filter(|_| is_stored))?.value)))
    }

    /// The nearest step that may write the cell of a load before it, or read that of a store after.
    fn blocker(&self, block: usize, index: usize, direction: Direction) -> Option<usize> {
        let blocks = &self.program.blocks;
        let cell = blocks[block][index].cell?;
        let (edges, first) = match direction {
            Direction::Backward => (&self.predecessors, &blocks[block][..index]),
            Direction::Forward => (&self.program.successors, &blocks[block][index + 1..]),
        };
        let mut seen = FixedBitSet::with_capacity(blocks.len());
        let mut pending = VecDeque::from([(block, first)]);
        while let Some((block, steps)) = pending.pop_front() {
            let touches = |step: &&Step| {
                let is_backward = direction == Direction::Backward;
                let cells = if is_backward { &step.may_define } else { &step.may_use };
                step.cell == Some(cell) || cells.binary_search(&cell).is_ok()
            };
            let nearest = match direction {
                Direction::Backward => steps.iter().rfind(touches),
                Direction::Forward => steps.iter().find(touches),
            };
            match nearest {
                Some(step) if step.cell == Some(cell) => {}
                Some(step) => return Some(step.value),
                None => {
                    let fresh = edges[block].iter().filter(|&&next| !seen.put(next));
                    pending.extend(fresh.map(|&next| (next, &blocks[next][..])));
                }
            }
        }
        None
    }

    /// Expressions that are very busy after a branch, and computed in several blocks below it.
    fn add_hoistable(&mut self, available: &Solution, matters: impl Fn(usize) -> bool) {
        let program = self.program;
        let busy = Solution::new(program, Analysis::VeryBusyExpressions, Aliasing::Possible);
        let mut sites = HashMap::<usize, Vec<(usize, usize)>>::new();
        for (block, steps) in program.blocks.iter().enumerate() {
            for step in steps.iter().filter(|step| matters(step.value)) {
                // A compare is repeated to keep the flags near their branch.
                let is_compare = program.ir.values[step.value].signature.contains("cmp ");
                let exposed = step.computes.filter(|&it| busy.facts[block].before[it]);
                if let Some(expression) = exposed.filter(|_| !is_compare) {
                    sites.entry(expression).or_default().push((block, step.value));
                }
            }
        }
        for (block, successors) in program.successors.iter().enumerate() {
            let wanted = busy.facts[block].after.difference(&available.facts[block].after);
            for expression in wanted.filter(|_| successors.len() > 1) {
                let Some(places) = sites.get(&expression) else { continue };
                let near = places.iter().find(|(home, _)| successors.contains(home));
                let differ = places.iter().any(|it| it.0 != places[0].0);
                if let Some(&(block, value)) = near.filter(|_| differ) {
                    self.found.push(Finding {
                        waste: Waste::Hoistable,
                        block,
                        value,
                        blocker: None,
                    });
                    sites.remove(&expression);
                }
            }
        }
    }
}
