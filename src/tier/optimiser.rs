//! The background thread: optimises what is hot, and corrects the thresholds.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::compiler::{Compiler, Source, timed};
use super::engine::{Engine, State, catching};
use super::gauge::Gauge;
use super::heat::Survey;
use super::ledger::{Counts, Limit};
use super::queue::Job;
use super::statistics::{Change, Phases};
use super::threshold::dynamic::Dynamic;

/// Corrections come this far apart at first, and then so many in each doubling of the run.
const FIRST_INTERVAL: Duration = Duration::from_millis(4);
const CORRECTIONS_PER_DOUBLING: u32 = 16;
/// A correction holds up first calls, so in a large program it takes at most one part in so many.
const CORRECTION_SHARE: u32 = 50;
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);

pub struct Settings {
    pub source: Source,
    pub gauge: Gauge,
    pub is_blocking: bool,
    pub dynamic: Option<Dynamic>,
}

pub struct Optimiser<'a> {
    engine: &'a Engine,
    settings: Settings,
    compiler: Option<Compiler>,
    survey: Survey,
    next_correction: Instant,
}

impl<'a> Optimiser<'a> {
    pub fn new(engine: &'a Engine, settings: Settings) -> Self {
        Self {
            engine,
            settings,
            compiler: None,
            survey: Survey::default(),
            next_correction: Instant::now() + FIRST_INTERVAL,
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
            let (state, woken) = (&mut *guard, Instant::now());
            let counts = state.ledger.read_counts(state.image.channel())?;
            self.survey.update(&state.ledger, &counts, self.engine.running_time(state));
            if is_dynamic && woken >= self.next_correction {
                let age = self.engine.started.elapsed();
                self.correct(state, age)?;
                let interval =
                    (age / CORRECTIONS_PER_DOUBLING).max(woken.elapsed() * CORRECTION_SHARE);
                self.next_correction = woken + interval.clamp(FIRST_INTERVAL, LONGEST_INTERVAL);
            }
            if let Some(job) =
                state.queue.take(&state.ledger, &counts, &self.survey, &self.settings.gauge.shipped)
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
        let outcome = tier.map(|tier| catching(|| self.compile(job.site, tier, counts))?);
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

    fn correct(&mut self, state: &mut State, age: Duration) -> Result<()> {
        let Some(moves) = self.settings.gauge.measure(&self.survey, state, age) else {
            return Ok(());
        };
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
}
