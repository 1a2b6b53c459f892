//! What to optimise when a counter passes its threshold, and in which order.

use std::collections::BTreeMap;

use super::heat::Survey;
use super::ledger::{Counts, Ledger, Limit};
use super::plan::{LARGE_LOOP, SMALL};
use super::threshold::FIXED_SIZE;
use crate::config::tiers::{Costs, TOP};

/// What has been started this often around a hot loop is likely to be started again, and is
/// compiled in the loop's place.
const LEAST_STARTS: u64 = 4;
/// Tier 1 bridges the wait for the top tier, which is short for up to this many instructions.
const MOST_SKIPPING: u32 = 200;
/// A caller is hot if it has made one in so many of a small function's calls.
const HOT_CALLER: u64 = 4;

/// A site whose code of tier `from` is to be bettered.
pub struct Job {
    pub site: u32,
    pub from: usize,
    /// The counters, in code of that tier, that wait for it.
    pub askers: Vec<u32>,
    size: u32,
}

#[derive(Default)]
pub struct Queue {
    /// The site and the tier of each counter that has asked since the last choice.
    requests: Vec<(u32, usize)>,
    jobs: Vec<Job>,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.jobs.is_empty()
    }

    pub fn request(&mut self, ledger: &mut Ledger, site: u32, tier: usize) {
        let limit = ledger.site(site).limits[tier];
        let is_new = matches!(limit, Limit::After(_));
        self.requests.extend(is_new.then_some((site, tier)));
        // Otherwise a second thread has asked, and has overwritten our answer.
        ledger.set_limit(site, tier, if is_new { Limit::Waiting } else { limit });
    }

    /// The job that saves the program the most for its cost.
    pub fn take(
        &mut self,
        ledger: &Ledger,
        counts: &Counts,
        survey: &Survey,
        costs: &Costs,
    ) -> Option<Job> {
        for (asker, from) in std::mem::take(&mut self.requests) {
            let site = widest(ledger, counts, asker, from);
            self.add(ledger, site, from).askers.push(asker);
            for caller in hot_callers(ledger, counts, site, from) {
                self.add(ledger, caller, from);
            }
        }
        let worth = |job: &Job| {
            let rate = survey.functions[ledger.site(job.site).function].rate[job.from];
            let saved = costs.run_ns[job.from] - costs.run_ns[job.from + 1];
            rate * saved / (costs.compile_ns[job.from] * f64::from(job.size + FIXED_SIZE))
        };
        let worths = self.jobs.iter().map(worth).enumerate();
        let (best, _) = worths.max_by(|(_, one), (_, other)| one.total_cmp(other))?;
        Some(self.jobs.swap_remove(best))
    }

    fn add(&mut self, ledger: &Ledger, site: u32, from: usize) -> &mut Job {
        let found = self.jobs.iter().position(|job| job.site == site && job.from == from);
        let index = found.unwrap_or_else(|| {
            self.jobs.push(Job { site, from, askers: Vec::new(), size: size(ledger, site) });
            self.jobs.len() - 1
        });
        &mut self.jobs[index]
    }
}

impl Job {
    /// The tier to compile for, or none if the job has been overtaken.
    pub fn tier(&self, ledger: &Ledger, counts: &Counts) -> Option<usize> {
        let has_earned_top = ledger.thresholds.0[TOP - 1]
            .is_some_and(|runs| self.askers.iter().any(|&asker| counts.total(asker) >= runs));
        let skips =
            ledger.thresholds.skips_middle() || has_earned_top && self.size <= MOST_SKIPPING;
        can_improve(ledger, self.site, self.from).then_some(if skips { TOP } else { self.from + 1 })
    }
}

fn size(ledger: &Ledger, site: u32) -> u32 {
    let flow = &ledger.function(ledger.site(site).function).flow;
    flow.size(&flow.part(ledger.site(site).block))
}

fn can_improve(ledger: &Ledger, site: u32, from: usize) -> bool {
    let site = ledger.site(site);
    let flow = &ledger.function(site.function).flow;
    let can_stand_alone = site.block == 0 || flow.movable_part(site.block).is_some();
    !site.has_failed && site.tier <= Some(from) && can_stand_alone && !flow.shape.is_fixed
}

/// The site itself, or the outermost loop or function around it that is started often enough. If
/// that has better code already, the counter is in a run that began before, and needs its own.
fn widest(ledger: &Ledger, counts: &Counts, site: u32, tier: usize) -> u32 {
    let function = ledger.function(ledger.site(site).function);
    let is_large = |block: usize| {
        let site = function.sites[&block];
        function.flow.is_outermost_loop(block)
            && size(ledger, site) >= LARGE_LOOP
            && can_improve(ledger, site, tier)
    };
    let outer = |&block: &usize| {
        (block != 0 && !is_large(block)).then(|| function.flow.enclosing_loop(block).unwrap_or(0))
    };
    let around = std::iter::successors(Some(ledger.site(site).block), outer).skip(1);
    let restarted = around.map(|block| function.sites[&block]).take_while(|&outer| {
        counts.of(outer, tier) >= LEAST_STARTS && ledger.site(outer).tier <= Some(tier)
    });
    restarted.filter(|&outer| can_improve(ledger, outer, tier)).last().unwrap_or(site)
}

/// Calling a small function costs as much as running it, so its callers take it in.
fn hot_callers(ledger: &Ledger, counts: &Counts, site: u32, tier: usize) -> Vec<u32> {
    let callee = ledger.site(site);
    let is_inlinable =
        callee.block == 0 && ledger.function(callee.function).flow.shape.is_inlinable;
    if !is_inlinable || size(ledger, site) > SMALL {
        return Vec::new();
    }
    let hot_in = |calls: &[(usize, usize)]| {
        let caller = ledger.function(calls[0].0);
        let runs = caller.profile(counts).runs;
        let is_hot = |made: u64| made.saturating_mul(HOT_CALLER) >= counts.of(site, 0).max(1);
        let around = |block: usize| caller.sites[&caller.flow.blocks()[block].in_loop.unwrap_or(0)];
        let mut made = BTreeMap::new();
        for &(_, block) in calls {
            *made.entry(around(block)).or_default() += runs[block];
        }
        made.into_iter().filter_map(move |(place, made)| is_hot(made).then_some(place))
    };
    let by_caller = ledger.callers[callee.function].chunk_by(|one, next| one.0 == next.0);
    let running = by_caller.flat_map(hot_in).filter(|&it| counts.of(it, tier) >= LEAST_STARTS);
    running.map(|caller| widest(ledger, counts, caller, tier)).collect()
}
