//! The background thread: optimises what is hot, and corrects the thresholds.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::compiler::{Compiler, Source, timed};
use super::engine::{Engine, State};
use super::heat::Survey;
use super::ledger::{Counts, Limit};
use super::queue::Job;
use super::statistics::{Change, Phases, Tier};
use super::threshold::dynamic::Dynamic;
use super::threshold::{FIXED_SIZE, MOVES, Move};
use crate::config::tiers::{COUNTED_TIERS, Costs};

/// Corrections come this far apart at first, and then so many in each doubling of the run.
const FIRST_INTERVAL: Duration = Duration::from_millis(4);
const CORRECTIONS_PER_DOUBLING: u32 = 16;
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);
/// The shipped cost of compiling counts as a measurement of this many instructions.
const PRIOR_INSTRUCTIONS: f64 = 500.0;

pub struct Settings {
    pub source: Source,
    pub costs: Costs,
    /// The part of the optimiser's time that the program loses.
    pub share: f64,
    pub is_blocking: bool,
    pub dynamic: Option<Dynamic>,
}

pub struct Optimiser<'a> {
    engine: &'a Engine,
    settings: Settings,
    compiler: Option<Compiler>,
    survey: Survey,
    next_correction: Instant,
    /// The running time and the counted work, in instructions of tier 0, at the last correction.
    last_progress: (Duration, f64),
    /// The least that an instruction of tier 0 has been seen to take, in nanoseconds.
    pace: Option<f64>,
}

impl<'a> Optimiser<'a> {
    pub fn new(engine: &'a Engine, settings: Settings) -> Self {
        Self {
            engine,
            settings,
            compiler: None,
            survey: Survey::default(),
            next_correction: Instant::now() + FIRST_INTERVAL,
            last_progress: Default::default(),
            pace: None,
        }
    }

    /// Works until the program has gone.
    pub fn run(&mut self) -> Result<()> {
        loop {
            let is_dynamic = self.settings.dynamic.is_some();
            let patience = match is_dynamic {
                true => self.next_correction.saturating_duration_since(Instant::now()),
                false => LONGEST_INTERVAL,
            };
            let is_idle = |state: &mut State| state.queue.is_empty();
            let woken =
                self.engine.has_work.wait_timeout_while(self.engine.state(), patience, is_idle);
            let (mut guard, _) = woken.unwrap_or_else(PoisonError::into_inner);
            let state = &mut *guard;
            let counts = state.ledger.read_counts(state.image.channel())?;
            self.survey.update(&state.ledger, &counts, self.engine.running_time(state));
            if is_dynamic && Instant::now() >= self.next_correction {
                self.correct(state)?;
            }
            if let Some(job) =
                state.queue.take(&state.ledger, &counts, &self.survey, &self.settings.costs)
            {
                drop(guard);
                self.work_on(&job, &counts)?;
            }
        }
    }

    fn work_on(&mut self, job: &Job, counts: &Counts) -> Result<()> {
        let tier = job.tier(&self.engine.state().ledger, counts);
        if self.settings.is_blocking {
            self.engine.state().set_waiting(true);
        }
        let outcome = tier.map(|tier| self.compile(job.site, tier, counts));
        let mut state = self.engine.state();
        if self.settings.is_blocking {
            state.set_waiting(false);
        }
        if let Some(Err(error)) = outcome {
            let name = self.engine.name_of(&state, job.site);
            state.statistics.failures.push(format!("{name}: {error:#}"));
            state.ledger.sites[job.site as usize].has_failed = true;
        }
        for &asker in &job.askers {
            if state.ledger.site(asker).limits[job.from] != Limit::Waiting {
                continue;
            }
            // A loop that is still going on in the old code will ask again, for code of its own.
            let limit = if asker == job.site {
                Limit::Never
            } else {
                Limit::After(state.count(asker, job.from)?)
            };
            state.ledger.set_limit(asker, job.from, limit);
        }
        // A blocked thread waits for the callers that were taken along too.
        if self.settings.is_blocking && !state.queue.is_empty() {
            return Ok(());
        }
        state.publish()
    }

    /// Keeps the compiler only if it has succeeded.
    fn compile(&mut self, site: u32, tier: usize, counts: &Counts) -> Result<()> {
        let mut phases = Phases::default();
        let open = || timed(&mut phases.read, || Compiler::open(&self.settings.source, false));
        let mut compiler = self.compiler.take().map_or_else(open, Ok)?;
        self.engine.compile(&mut compiler, site, tier, counts, phases, |_, _| Ok(()))?;
        self.compiler = Some(compiler);
        Ok(())
    }

    fn correct(&mut self, state: &mut State) -> Result<()> {
        let age = self.engine.started.elapsed();
        let interval = (age / CORRECTIONS_PER_DOUBLING).clamp(FIRST_INTERVAL, LONGEST_INTERVAL);
        self.next_correction = Instant::now() + interval;
        let Some(moves) = self.measure(state) else { return Ok(()) };
        // A program is expected to go on for as long again as it has been running.
        let counters = self.survey.functions.iter().filter(|heat| heat.runs > 0);
        let counters: Vec<_> = counters.map(|heat| heat.forecast(self.survey.time)).collect();
        let Some(dynamic) = &mut self.settings.dynamic else { return Ok(()) };
        let thresholds = dynamic.correct(&counters, moves);
        if thresholds == state.ledger.thresholds {
            return Ok(());
        }
        let change = Change { time: age.as_secs_f64(), thresholds, is_probe: dynamic.is_probing() };
        state.statistics.thresholds.push(change);
        state.ledger.set_thresholds(thresholds);
        state.publish()
    }

    /// What moving up gains and costs on this machine. None if no counter has moved.
    fn measure(&mut self, state: &State) -> Option<[Move; MOVES.len()]> {
        let Costs { run_ns, compile_ns } = self.settings.costs;
        let in_tier_0 = |tier: usize| self.survey.work[tier] * run_ns[tier] / run_ns[0];
        let progress = (self.survey.time, (0..COUNTED_TIERS).map(in_tier_0).sum());
        let (then, done) = std::mem::replace(&mut self.last_progress, progress);
        if progress.1 <= done {
            return None;
        }
        // Time in libraries, asleep or in final code only adds to this, so the least is the truest.
        let seen = progress.0.saturating_sub(then).as_nanos() as f64 / (progress.1 - done);
        let pace = *self.pace.insert(self.pace.map_or(seen, |pace| pace.min(seen)).max(run_ns[0]));

        let optimised = &state.statistics.tiers[1..];
        let size = |tier: &Tier| {
            tier.instructions as f64 + f64::from((tier.functions + tier.parts) * FIXED_SIZE)
        };
        let compiled = optimised.iter().map(size).sum::<f64>() + PRIOR_INSTRUCTIONS;
        let stalls = state.waited_for_parts * 1e9 / compiled;
        // A tier that has seen little use is taken to differ from its shipped cost as the other does.
        let spent = |tier: &Tier| tier.compiling.total() * 1e9;
        let in_shipped_terms =
            optimised.iter().zip(compile_ns).map(|(tier, cost)| spent(tier) / cost);
        let slowness = (in_shipped_terms.sum::<f64>() + PRIOR_INSTRUCTIONS) / compiled;
        Some(MOVES.map(|(from, to)| {
            let (tier, prior) = (&optimised[to - 1], slowness * compile_ns[to - 1]);
            let cost =
                (spent(tier) + prior * PRIOR_INSTRUCTIONS) / (size(tier) + PRIOR_INSTRUCTIONS);
            Move {
                saving: pace * (run_ns[from] - run_ns[to]) / run_ns[0],
                price: self.settings.share * cost + stalls,
            }
        }))
    }
}
