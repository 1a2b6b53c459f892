//! Decides what goes into a version: its counters, the paths that it leaves out, and its inlining.

use std::collections::VecDeque;

use anyhow::Result;

use super::executor::layout::{Array, Processor};
use super::flow::{Flow, Profile};
use super::ledger::{Counts, Ledger};
use crate::config::tiers::TOP;
use crate::llvm::jit::{Body, Step, Version};

/// A smaller part costs less to compile than the call that would replace it.
const LEAST_LEFT_OUT: u32 = 40;
/// A function of up to this many instructions is inlined wherever it is called.
pub const SMALL: u32 = 30;
/// The top tier inlines up to this many where a call is frequent.
const MOST_INLINED: u32 = 150;
/// A call is frequent if it is made on at least one in so many of its caller's runs.
const FREQUENT: u64 = 8;
/// Inlining may add this many instructions, and as many again as the version has of its own.
const GROWTH: u32 = 300;
const DEEPEST_INLINING: usize = 6;
/// An outermost loop of this many instructions is compiled once, for all the code around it.
pub const LARGE_LOOP: u32 = 1000;
/// Fewer runs say too little about a branch.
const LEAST_WEIGHED: u64 = 32;
/// A profile comes from early in a run, so an edge that it has not seen still gets about this
/// share, in 1/n.
const DOUBT: u64 = 16;

/// A version, and what it comes to.
pub struct Plan {
    pub version: Version,
    /// In instructions.
    pub size: u32,
    pub parts_left_out: u32,
    /// Whether the whole pipeline is likely to repay its time, which is as much again.
    pub wants_all_passes: bool,
}

pub struct Planner<'a> {
    pub ledger: &'a mut Ledger,
    pub counts: &'a Counts,
    pub processor: Processor,
    pub tier: usize,
}

/// A body whose calls are still to be considered for inlining.
struct Draft {
    body: Body,
    size: u32,
    runs: Vec<u64>,
    /// The functions that it lies in, itself last.
    chain: Vec<usize>,
}

impl Planner<'_> {
    pub fn plan(&mut self, site: u32) -> Result<Plan> {
        let (function, head) = (self.ledger.site(site).function, self.ledger.site(site).block);
        let blocks = self.ledger.function(function).flow.part(head);
        let own = self.draft(function, &blocks, &[])?;
        let (mut size, budget) = (own.size, 2 * own.size + GROWTH);
        let mut pending = VecDeque::from([own]);
        let mut bodies = Vec::new();
        while let Some(mut draft) = pending.pop_front() {
            for (step, call, callee) in self.calls_by_frequency(&draft) {
                let block = draft.body.steps[step].block;
                let target = match self.inlined(&draft, block, callee)? {
                    Some(inlined) if size + inlined.size <= budget => {
                        size += inlined.size;
                        pending.push_back(inlined);
                        (bodies.len() + pending.len()) as u32
                    }
                    _ if callee == function && head == 0 && self.tier == TOP => 0,
                    _ => Step::CALL,
                };
                draft.body.steps[step].bodies[call] = target;
            }
            bodies.push(draft.body);
        }
        let steps = bodies.iter().flat_map(|body| &body.steps);
        let parts_left_out = steps.filter(|step| step.is_left_out).count() as u32;
        let shape = |body: &Body| &self.ledger.function(body.function).flow.shape;
        let has_loop = |body: &Body| {
            body.steps.iter().any(|it| shape(body).blocks[it.block].in_loop.is_some())
        };
        let wants_all_passes = bodies.iter().any(|body| shape(body).is_unoptimised)
            || size < LARGE_LOOP && bodies.iter().any(has_loop);
        let part = if head == 0 { Vec::new() } else { blocks };
        Ok(Plan {
            version: Version { tier: self.tier, part, bodies },
            size,
            parts_left_out,
            wants_all_passes,
        })
    }

    fn draft(&mut self, function: usize, blocks: &[u32], callers: &[usize]) -> Result<Draft> {
        let flow = &self.ledger.function(function).flow;
        let profile = (self.tier > 0).then(|| self.ledger.function(function).profile(self.counts));
        let untouched = profile.as_ref().map(|profile| flow.untouched(profile));
        let mut is_gone = vec![false; flow.blocks().len()];
        let (mut steps, mut size) = (Vec::new(), 0);
        for (position, block) in blocks.iter().map(|&block| block as usize).enumerate() {
            if is_gone[block] {
                continue;
            }
            let is_untouched = untouched.as_ref().is_some_and(|it| it[block]);
            if let Some(part) =
                (position > 0).then(|| self.left_out(function, block, is_untouched)).flatten()
            {
                part.iter().for_each(|&block| is_gone[block as usize] = true);
                let site = self.ledger.site_at(function, block)?;
                self.ledger.sites[site as usize].is_left_out = true;
                steps.push(Step { block, site, part, is_left_out: true, ..Step::default() });
                continue;
            }
            let mut step = self.counted(function, block, position == 0 && callers.is_empty());
            let flow = &self.ledger.function(function).flow;
            if let Some(profile) = &profile {
                step.weights = weights(flow, profile, block);
                step.bodies = vec![Step::CALL; flow.blocks()[block].callees.len()];
            }
            size += flow.blocks()[block].size;
            steps.push(step);
        }
        let (runs, chain) = (profile.map(|it| it.runs), [callers, &[function]].concat());
        Ok(Draft { body: Body { function, steps }, size, runs: runs.unwrap_or_default(), chain })
    }

    /// The part that starts at `block`, if it has not run, or is a large loop with good code.
    fn left_out(&self, function: usize, block: usize, is_untouched: bool) -> Option<Vec<u32>> {
        let read = self.ledger.function(function);
        let has_code =
            |site: &u32| self.tier > 0 && self.ledger.site(*site).tier >= Some(self.tier);
        let least =
            if read.flow.is_outermost_loop(block) && read.sites.get(&block).is_some_and(has_code) {
                LARGE_LOOP
            } else {
                // A run that stays in a loop of final code could never move on to fuller code.
                let is_for_good = self.tier == TOP && read.flow.enclosing_loop(block).is_some();
                (is_untouched && !is_for_good).then_some(LEAST_LEFT_OUT)?
            };
        let part = read.flow.part(block);
        (read.flow.size(&part) >= least && read.flow.has_one_entry(&part)).then_some(part)
    }

    fn counted(&self, function: usize, block: usize, is_head: bool) -> Step {
        let (read, mut step) = (self.ledger.function(function), Step { block, ..Step::default() });
        if self.tier == TOP || read.flow.shape.is_fixed {
            return step;
        }
        if is_head || read.flow.is_header(block) {
            step.site = read.sites[&block];
            step.counter = self.processor.address(Array::Counts(self.tier), step.site);
            step.limit = self.processor.address(Array::Limits(self.tier), step.site);
            let part = read.flow.is_header(block).then(|| read.flow.movable_part(block));
            step.part = part.flatten().unwrap_or_default();
        } else if let Some(index) = read.branches[block].filter(|_| self.tier == 0) {
            step.counter = self.processor.address(Array::BranchCounts, index);
        }
        step
    }

    /// The step, the place within it and the callee of each call.
    fn calls_by_frequency(&self, draft: &Draft) -> Vec<(usize, usize, usize)> {
        let blocks = self.ledger.function(draft.body.function).flow.blocks();
        let steps = &draft.body.steps;
        let calls_of = |(index, step): (usize, &Step)| {
            let callees = blocks[step.block].callees.iter().take(step.bodies.len());
            callees.enumerate().map(move |(call, &callee)| (index, call, callee))
        };
        let mut calls: Vec<_> = steps.iter().enumerate().flat_map(calls_of).collect();
        calls.sort_by_key(|&(step, ..)| std::cmp::Reverse(draft.runs[steps[step].block]));
        calls
    }

    /// The body to put in place of a call, if it deserves one.
    fn inlined(&mut self, caller: &Draft, block: usize, callee: usize) -> Result<Option<Draft>> {
        let Some(flow) = self.ledger.functions[callee].as_ref().map(|read| &read.flow) else {
            return Ok(None);
        };
        let (calls, entries) = (caller.runs[block], caller.runs[caller.body.steps[0].block]);
        let is_top = self.tier == TOP;
        let is_frequent = is_top && calls > 0 && calls.saturating_mul(FREQUENT) >= entries;
        let most = if is_frequent { MOST_INLINED } else { SMALL };
        let copies = caller.chain.iter().filter(|&&function| function == callee).count();
        let has_loop = flow.blocks().iter().any(|block| block.in_loop.is_some());
        let is_allowed = flow.shape.is_inlinable
            && !self.ledger.site(callee as u32).has_failed
            && caller.chain.len() <= DEEPEST_INLINING
            && (copies == 0 || is_frequent && copies == 1)
            // Tier 1 would count a loop's runs without those of its function.
            && (is_top || calls > 0 && !has_loop);
        if !is_allowed {
            return Ok(None);
        }
        let blocks = flow.part(0);
        if flow.size(&blocks) > 4 * most {
            return Ok(None);
        }
        Ok(Some(self.draft(callee, &blocks, &caller.chain)?).filter(|draft| draft.size <= most))
    }
}

fn weights(flow: &Flow, profile: &Profile, block: usize) -> Vec<u32> {
    let ways = flow.ways(profile, block).unwrap_or_default();
    let total: u64 = ways.iter().sum();
    if ways.len() < 2 || total < LEAST_WEIGHED {
        return Vec::new();
    }
    let doubt = 1.0 / (DOUBT * ways.len() as u64) as f64;
    let weight = |way: &u64| ((*way as f64 / total as f64 + doubt) * f64::from(1 << 20)) as u32;
    ways.iter().map(weight).collect()
}
