//! One run of a program: loads it, serves its requests and sums up.

use std::io::BufReader;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::compiler::{Compiler, Source};
use super::engine::Engine;
use super::executor::layout::{Array, SITES};
use super::executor::{End, Event, Executor, Place};
use super::gauge::Gauge;
use super::heat::Survey;
use super::image::Image;
use super::ledger::Ledger;
use super::optimiser::{Optimiser, Settings};
use super::options::Options;
use super::statistics::{self, Change, Statistics};
use super::threshold::BACKGROUND_SHARE;
use super::threshold::dynamic::Dynamic;
use super::{scout, target};
use crate::config::tiers::{Derived, Thresholds};
use crate::llvm::Bytes;
use crate::llvm::jit::Program;
use crate::target::{Ending, process};

const DATA_SYMBOL: &str = ".variables";
/// With this many functions, the first calls are most of the start.
const LARGE_PROGRAM: usize = 200;

/// Runs a program, whose streams are ours, to its end.
///
/// The optimiser may still be inside LLVM afterwards, and LLVM's options have been set. So a
/// process can call this once, and must then end without running destructors.
pub fn run(options: &Options) -> Result<(Ending, Option<Statistics>)> {
    let started = Instant::now();
    let bytes: &'static Bytes = Box::leak(Bytes::read(&options.program)?.into());
    let program = Program::open(bytes, true)?;
    let name = || bytes.name.clone();
    let (place, source) = target::choose(&program.module(), bytes, options).with_context(name)?;
    let (names, imports) = program.symbols();
    let main = names.iter().position(|name| name == "main");
    let main = main.context("it defines no function main").with_context(name)?;

    let own_name = options.name.clone().unwrap_or_else(|| options.program.clone().into());
    let command = [&[own_name], &options.arguments[..]].concat();
    let (executor, channel, events) = Executor::start(&place, &command, &options.again)?;
    // A board's streams pass through us, and statistics may go to /dev/stdout.
    if place.is_here() && !options.wants_statistics {
        process::release_streams()?;
    }
    let (thresholds, settings) = policy(options, &place, &source)?;
    let image = Image::new(channel, &source.triple, &names)?;
    let ledger = Ledger::new(names.len(), thresholds).with_context(name)?;
    let engine = Arc::new(Engine::new(names, image, ledger, started));
    let mut session = Session { engine, compiler: Compiler::new(source, program)?, options };

    let outcome = session.load(&imports, main, settings, place.is_here()).and_then(|()| {
        let _signals = executor.forward_signals();
        session.supply(main as u32)?;
        // The pipe stays open afterwards: the loader would take its closing for our end.
        let end = session.serve(BufReader::new(&events))?;
        let statistics = options.wants_statistics.then(|| session.sum_up(&end)).transpose()?;
        if end.has_heirs {
            session.provide_for_heirs()?;
        }
        Ok((end.ending, statistics))
    });
    session.engine.state().image.channel().close();
    // What went wrong with the executor says more than the silence that followed.
    executor.finish(outcome.is_err())?;
    if let (Err(_), Some(cause)) = (&outcome, session.engine.state().panic.take()) {
        return Err(cause.context(name()));
    }
    outcome.with_context(name)
}

fn has_spare_core() -> bool {
    thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)
}

fn policy(options: &Options, place: &Place, source: &Source) -> Result<(Thresholds, Settings)> {
    let Derived { background, blocking, costs } = Derived::shipped()?;
    let shares_core = place.is_here() && !has_spare_core();
    let (derived, share) = match options.is_blocking || shares_core {
        true => (blocking, 1.0),
        false => (background, BACKGROUND_SHARE),
    };
    let thresholds = options.thresholds.unwrap_or(derived);
    let dynamic = options.is_dynamic.then(|| Dynamic::new(thresholds));
    let (gauge, is_blocking) = (Gauge::new(costs, share, source.processor), options.is_blocking);
    Ok((thresholds, Settings { source: source.clone(), gauge, is_blocking, dynamic }))
}

struct Session<'a> {
    engine: Arc<Engine>,
    compiler: Compiler,
    options: &'a Options,
}

impl Session<'_> {
    fn load(
        &mut self,
        imports: &[String],
        main: usize,
        settings: Settings,
        is_here: bool,
    ) -> Result<()> {
        let is_large = self.engine.names.len() >= LARGE_PROGRAM;
        if is_large && has_spare_core() {
            let source = settings.source.clone();
            self.engine.in_background(move |engine| scout::run(engine, &source))?;
        }
        self.engine.in_background(move |engine| Optimiser::new(engine, settings).run())?;

        let mut state = self.engine.state();
        let is_used = |name: &str| self.compiler.program.uses(name);
        state.image.import(&self.options.libraries, imports, is_used)?;
        let starts = state.image.data_starts();
        let data = self
            .compiler
            .data(DATA_SYMBOL, &mut state.image, starts)
            .context("cannot compile its variables")?;
        let mut start =
            state.image.load(data, DATA_SYMBOL, main).context("cannot load its variables")?;
        (start.is_blocking, start.is_sampled) =
            (self.options.is_blocking, self.options.wants_statistics);
        // We and the loader take turns, and waking a second core would take as long as a function.
        // A small program makes too few first calls to repay a wait behind the optimiser.
        start.core = (is_here && is_large).then(process::stay_on_core).flatten();
        state.image.channel().start(&start)?;
        state.statistics.start_up = self.engine.started.elapsed().as_secs_f64();
        let thresholds = state.ledger.thresholds;
        state.statistics.thresholds.push(Change { time: 0.0, thresholds, is_probe: false });
        Ok(())
    }

    fn supply(&mut self, site: u32) -> Result<()> {
        self.engine.supply(&mut self.compiler, site)
    }

    fn serve(&mut self, mut events: impl std::io::Read) -> Result<End> {
        loop {
            match Event::read(&mut events)? {
                Event::Missing(site) => self.supply(site)?,
                Event::Hot { site, tier } => {
                    let state = &mut *self.engine.state();
                    state.queue.request(&mut state.ledger, site, tier);
                    if state.ledger.site(site).limits[tier] != super::ledger::Limit::Waiting {
                        state.publish()?;
                    }
                    self.engine.has_work.notify_one();
                }
                Event::Ended(end) => return Ok(end),
            }
        }
    }

    /// A daemon outlives us, so it gets all the code that it could still ask for.
    fn provide_for_heirs(&mut self) -> Result<()> {
        let mut site = 0;
        loop {
            let mut state = self.engine.state();
            let Some(next) = state.ledger.sites.get(site) else {
                // The loader may end as soon as we do, whatever commands it has yet to read.
                return state.image.channel().settle();
            };
            let is_needed = next.block == 0 || next.is_left_out;
            drop(state);
            if is_needed {
                self.engine.supply(&mut self.compiler, site as u32)?;
            }
            site += 1;
        }
    }

    fn sum_up(&self, end: &End) -> Result<Statistics> {
        let elapsed = self.engine.started.elapsed().as_secs_f64();
        let state = &mut *self.engine.state();
        let mut statistics = Statistics {
            elapsed,
            running: end.processor_time.as_secs_f64(),
            program_peak_bytes: end.peak_bytes,
            compiler_peak_bytes: process::own_peak_bytes(),
            ..std::mem::take(&mut state.statistics)
        };

        let channel = state.image.channel();
        let count = channel.get(Array::Samples, 0..1)?[0].min(SITES - 1) as u32;
        for address in channel.get(Array::Samples, 1..1 + count)? {
            let after = state.code.partition_point(|(code, _)| code.end <= address);
            let seconds = match state.code.get(after).filter(|(code, _)| code.contains(&address)) {
                Some(&(_, tier)) => &mut statistics.tiers[tier].running,
                None => &mut statistics.in_libraries,
            };
            *seconds += statistics.running / f64::from(count);
        }

        let mut survey = Survey::default();
        survey.update(&state.ledger, &state.ledger.read_counts(channel)?, Duration::ZERO);
        for (index, function) in state.ledger.functions.iter().enumerate() {
            let Some(function) = function else { continue };
            // The scout compiles some that are never called.
            if survey.functions[index].runs == 0 && !function.flow.shape.is_fixed {
                continue;
            }
            let tiers = function.sites.values().filter_map(|&site| state.ledger.site(site).tier);
            statistics.functions.push(statistics::Function {
                name: self.engine.names[index].clone(),
                tier: tiers.max().unwrap_or(0),
                counter: survey.functions[index].forecast(Duration::ZERO),
            });
        }
        statistics.functions.sort_by_key(|function| std::cmp::Reverse(function.counter.runs));
        Ok(statistics)
    }
}
