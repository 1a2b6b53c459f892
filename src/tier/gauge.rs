//! Measures what moving up a tier gains and costs in this run, from what is known for free.

use std::time::Duration;

use super::engine::State;
use super::executor::layout::Processor;
use super::heat::Survey;
use super::statistics::Tier;
use super::threshold::{FIXED_SIZE, MOVES, Move};
use crate::config::tiers::{COUNTED_TIERS, Costs};

/// The shipped cost of compiling counts as a measurement of this many instructions.
const PRIOR_INSTRUCTIONS: f64 = 500.0;
/// On the host, an instruction that takes more than this many times the shipped figure is waiting
/// for something that no optimiser speeds up. A board or the emulator may be any amount slower.
const SLOWEST_HOST: f64 = 2.0;
/// While the program waits for first code, both cores work on that, and the optimiser takes about
/// this share of its time from them.
const SHARE_IN_WAITS: f64 = 0.5;

/// Totals at one moment.
#[derive(Default, Clone, Copy)]
struct Reading {
    age: Duration,
    running: Duration,
    /// What has been counted, in instructions of tier 0.
    work: f64,
}

pub struct Gauge {
    pub shipped: Costs,
    /// The least part of the optimiser's time that the program loses.
    share: f64,
    last: Reading,
    /// The least that an instruction of tier 0 has been seen to take, in nanoseconds.
    pace: f64,
}

impl Gauge {
    pub fn new(shipped: Costs, share: f64, processor: Processor) -> Self {
        let pace =
            if processor == Processor::X86 { SLOWEST_HOST * shipped.run_ns[0] } else { f64::MAX };
        Self { shipped, share, last: Reading::default(), pace }
    }

    /// None if no counter has moved since the last time.
    pub fn measure(
        &mut self,
        survey: &Survey,
        state: &State,
        age: Duration,
    ) -> Option<[Move; MOVES.len()]> {
        let run_ns = self.shipped.run_ns;
        let in_tier_0 = |tier: usize| survey.work[tier] * run_ns[tier] / run_ns[0];
        let now =
            Reading { age, running: survey.time, work: (0..COUNTED_TIERS).map(in_tier_0).sum() };
        let last = std::mem::replace(&mut self.last, now);
        if now.work <= last.work {
            return None;
        }
        // Time in libraries, asleep or in final code only adds to this, so the least is the truest.
        let ran = now.running.saturating_sub(last.running);
        self.pace = self.pace.min(ran.as_nanos() as f64 / (now.work - last.work)).max(run_ns[0]);

        let waiting = 1.0 - ran.div_duration_f64(now.age - last.age);
        let share = self.share.max(SHARE_IN_WAITS * waiting);
        let optimised = &state.statistics.tiers[1..];
        let stalls = state.waited_for_parts * 1e9 / instructions_in(optimised);
        Some(MOVES.map(|(from, to)| Move {
            saving: self.pace * (run_ns[from] - run_ns[to]) / run_ns[0],
            price: share * self.compile_ns(optimised, to - 1) + stalls,
        }))
    }

    /// A tier that has seen little use is taken to differ from its shipped cost as the other does.
    fn compile_ns(&self, optimised: &[Tier], index: usize) -> f64 {
        let spent = |tier: &Tier| tier.compiling.total() * 1e9;
        let each = optimised.iter().zip(self.shipped.compile_ns);
        let at_shipped_costs: f64 = each.map(|(tier, cost)| spent(tier) / cost).sum();
        let slowness = (at_shipped_costs + PRIOR_INSTRUCTIONS) / instructions_in(optimised);
        let prior = slowness * self.shipped.compile_ns[index] * PRIOR_INSTRUCTIONS;
        (spent(&optimised[index]) + prior) / instructions_in(&optimised[index..=index])
    }
}

fn instructions_in(tiers: &[Tier]) -> f64 {
    let size = |tier: &Tier| {
        tier.instructions as f64 + f64::from((tier.functions + tier.parts) * FIXED_SIZE)
    };
    tiers.iter().map(size).sum::<f64>() + PRIOR_INSTRUCTIONS
}
