//! What the counters say of each function: how much it has run, and how fast it is running.

use std::time::{Duration, Instant};

use super::ledger::{Counts, Ledger};
use super::threshold;
use crate::config::tiers::{COUNTED_TIERS, TOP};
use crate::llvm::jit::Block;

/// A rate forgets the past within about this time.
const MEMORY: Duration = Duration::from_millis(50);
/// An update visits every function, so the next waits so many times as long as it took.
const REST: u32 = 8;

#[derive(Debug, Clone, Copy, Default)]
pub struct Heat {
    /// The highest of its counters.
    pub runs: u64,
    /// The sum of its counters in each tier.
    ticks: [u64; COUNTED_TIERS],
    /// The instructions that it has run in tier 0.
    pub work: u64,
    /// The instructions of the blocks and the loops that have run.
    pub size: u32,
    /// Instructions a second of late, in each tier.
    pub rate: [f64; COUNTED_TIERS],
}

impl Heat {
    fn work_per_tick(&self) -> f64 {
        self.work as f64 / self.ticks[0].max(1) as f64
    }

    /// As the threshold's model sees it, if it goes on at its present rate for `horizon`. Programs
    /// have phases, so no function is expected to run more than as much again.
    pub fn forecast(&self, horizon: Duration) -> threshold::Counter {
        let done = self.work_per_tick() * self.ticks.iter().sum::<u64>() as f64;
        let work = done + done.min(self.rate.iter().sum::<f64>() * horizon.as_secs_f64());
        let runs = self.runs as f64 * work / done.max(1.0);
        threshold::Counter { runs: runs as u64, instructions: work as u64, size: self.size }
    }
}

/// The heat of all functions.
#[derive(Default)]
pub struct Survey {
    pub functions: Vec<Heat>,
    /// The instructions that have been counted in each tier.
    pub work: [f64; COUNTED_TIERS],
    /// The program's running time at the last update.
    pub time: Duration,
    rests_until: Option<Instant>,
}

impl Survey {
    pub fn update(&mut self, ledger: &Ledger, counts: &Counts, time: Duration) {
        let started = Instant::now();
        if self.rests_until.is_none_or(|end| started >= end) {
            self.visit(ledger, counts, time);
            self.rests_until = Some(started + started.elapsed() * REST);
        }
    }

    fn visit(&mut self, ledger: &Ledger, counts: &Counts, time: Duration) {
        self.functions.resize(ledger.functions.len(), Heat::default());
        let interval = time.saturating_sub(self.time).as_secs_f64();
        let kept = (-interval / MEMORY.as_secs_f64()).exp();
        self.time = self.time.max(time);
        for (heat, function) in self.functions.iter_mut().zip(&ledger.functions) {
            let Some(function) = function else { continue };
            let sites = || function.sites.values().copied();
            let before = heat.ticks;
            heat.ticks =
                std::array::from_fn(|tier| sites().map(|site| counts.of(site, tier)).sum());
            heat.runs = sites().map(|site| counts.total(site)).max().unwrap_or(0);
            if heat.ticks[0] != before[0] {
                let (blocks, runs) = (function.flow.blocks(), function.profile(counts).runs);
                let each = || blocks.iter().zip(&runs);
                heat.work = each().map(|(block, runs)| runs * u64::from(block.size)).sum();
                let is_kept = |(block, own): &(&Block, &u64)| {
                    **own > 0 || block.in_loop.is_some_and(|it| runs[it] > 0)
                };
                heat.size = each().filter(is_kept).map(|(block, _)| block.size).sum();
            }
            let is_unseen = sites().any(|site| ledger.site(site).tier == Some(TOP));
            // Final code has no counters, so it is taken to go on as it did.
            let kept = if is_unseen && heat.ticks == before { 1.0 } else { kept };
            for (tier, before) in before.into_iter().enumerate() {
                let work = heat.ticks[tier].saturating_sub(before) as f64 * heat.work_per_tick();
                heat.rate[tier] = kept * heat.rate[tier] + work / MEMORY.as_secs_f64();
                self.work[tier] += work;
            }
        }
    }
}
