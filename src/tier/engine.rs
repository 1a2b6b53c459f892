//! What the thread that serves the program and the optimiser's thread share.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow};

use super::baseline::Symbols;
use super::compiler::{Compiler, Output, symbol, timed};
use super::executor::layout::Array;
use super::flow::Flow;
use super::guesses::Guesses;
use super::image::Image;
use super::ledger::{Counts, Ledger, Limit};
use super::plan::{Plan, Planner};
use super::queue::Queue;
use super::statistics::{Phases, Statistics};
use crate::config::tiers::TOP;
use crate::llvm::symbols::demangle;

/// LLVM recurses over large functions.
const COMPILER_STACK_BYTES: usize = 256 << 20;

pub struct Engine {
    pub names: Vec<String>,
    pub started: Instant,
    state: Mutex<State>,
    pub has_work: Condvar,
    /// The program has begun to wait for code, or the scout has finished a function.
    pub has_news: Condvar,
}

/// Nothing is compiled while this is locked.
pub struct State {
    pub image: Image,
    pub ledger: Ledger,
    pub queue: Queue,
    pub guesses: Guesses,
    pub statistics: Statistics,
    /// The addresses of each object, in order, with its tier.
    pub code: Vec<(Range<u64>, usize)>,
    /// What the program has waited for parts that had been left out, in seconds.
    pub waited_for_parts: f64,
    /// Since when it has been waiting for code, if it is.
    pub waiting_since: Option<Instant>,
    /// What has ended a background thread, and with it the run.
    pub panic: Option<Error>,
}

/// Turns a panic into an error.
pub fn catching<T>(work: impl FnOnce() -> T) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        anyhow!("a fault in Cortune: {}", text.unwrap_or("a panic"))
    })
}

impl Engine {
    pub fn new(names: Vec<String>, image: Image, ledger: Ledger, started: Instant) -> Self {
        let state = State {
            image,
            ledger,
            queue: Queue::default(),
            guesses: Guesses::default(),
            statistics: Statistics::default(),
            code: Vec::new(),
            waited_for_parts: 0.0,
            waiting_since: None,
            panic: None,
        };
        Self {
            names,
            started,
            state: Mutex::new(state),
            has_work: Condvar::new(),
            has_news: Condvar::new(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts a thread. If it panics the run ends, since the program may be waiting for it.
    pub fn in_background(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let engine = Arc::clone(self);
        thread::Builder::new().stack_size(COMPILER_STACK_BYTES).spawn(move || {
            let Err(cause) = catching(|| work(&engine)) else { return };
            let mut state = engine.state();
            (state.panic, state.guesses.in_work) = (Some(cause), None);
            state.image.channel().close();
            engine.has_news.notify_all();
        })?;
        Ok(())
    }

    /// For how long the program has been free to run.
    pub fn running_time(&self, state: &State) -> Duration {
        let now = state.waiting_since.unwrap_or_else(Instant::now);
        let lost = state.statistics.start_up + state.statistics.waiting;
        (now - self.started).saturating_sub(Duration::from_secs_f64(lost))
    }

    pub fn name_of(&self, state: &State, site: u32) -> String {
        demangle(&self.names[state.ledger.site(site).function])
    }

    /// Gives a site, for which the program waits, its first code.
    pub fn supply(&self, compiler: &mut Compiler, site: u32) -> Result<()> {
        let mut state = self.state();
        if state.ledger.site(site).tier.is_some() {
            return Ok(());
        }
        state.set_waiting(true);
        state.guesses.demanded = Some(site);
        self.has_news.notify_all();
        let is_taken = |state: &mut State| state.guesses.in_work == Some(site);
        let mut state =
            self.has_news.wait_while(state, is_taken).unwrap_or_else(PoisonError::into_inner);
        if state.ledger.site(site).tier.is_some() {
            state.set_waiting(false);
            return Ok(());
        }
        drop(state);
        let then = |state: &mut State, seconds| {
            if site as usize >= self.names.len() {
                state.statistics.parts_reached += 1;
                state.waited_for_parts += seconds;
            }
            state.set_waiting(false);
            state.publish()
        };
        let outcome = self.compile_first(compiler, site, 1.0, then);
        outcome.with_context(|| format!("cannot compile {}", self.name_of(&self.state(), site)))
    }

    /// Compiles a site for tier 0. `chance` is that of its being needed.
    pub fn compile_first(
        &self,
        compiler: &mut Compiler,
        site: u32,
        chance: f32,
        then: impl FnOnce(&mut State, f64) -> Result<()>,
    ) -> Result<()> {
        let (function, mut phases) = (site as usize, Phases::default());
        if self.state().ledger.functions.get(function).is_some_and(Option::is_none) {
            let flow = Flow::new(compiler.read(function, &mut phases)?);
            let mut state = self.state();
            state.guesses.add_callees(&flow, chance);
            state.ledger.add_function(function, flow)?;
        }
        self.compile(compiler, site, 0, &Counts::default(), phases, then)
    }

    /// Compiles a site for `tier`. The code is switched in by the next [`State::publish`], which
    /// `then` may call; it also hears the seconds taken.
    pub fn compile(
        &self,
        compiler: &mut Compiler,
        site: u32,
        tier: usize,
        counts: &Counts,
        mut phases: Phases,
        then: impl FnOnce(&mut State, f64) -> Result<()>,
    ) -> Result<()> {
        let (plan, is_final) = timed(&mut phases.copy, || self.state().plan(site, tier, counts))?;
        compiler.compile(&plan, &is_final, &mut &*self, phases, |code, mut phases| {
            let mut state = self.state();
            let link = || state.image.link(&code, &symbol(&plan.version), tier == 0);
            let (address, addresses) = timed(&mut phases.link, link)?;
            state.code.push((addresses, tier));
            state.install(site, tier, address);
            state.statistics.tiers[tier].add(&plan, phases);
            let could_be_own = tier == 0 && state.image.channel().processor.has_own_generator();
            state.statistics.left_to_llvm +=
                u32::from(could_be_own && matches!(code, Output::Object(_)));
            then(&mut state, phases.total())
        })
    }
}

impl Symbols for &Engine {
    fn address(&mut self, symbol: &str) -> Option<u64> {
        self.state().image.address(symbol)
    }

    fn slot(&self, symbol: &str) -> Option<u64> {
        self.state().image.slot(symbol)
    }
}

impl State {
    fn plan(&mut self, site: u32, tier: usize, counts: &Counts) -> Result<(Plan, Vec<bool>)> {
        let processor = self.image.channel().processor;
        let plan = Planner { ledger: &mut self.ledger, counts, processor, tier }.plan(site)?;
        Ok((plan, if tier > 0 { self.image.is_final() } else { Vec::new() }))
    }

    /// The words change in an order that the program may watch: the new code's limits, the code,
    /// its rank, and then the limits that send old code there.
    fn install(&mut self, site: u32, tier: usize, address: u64) {
        if self.ledger.site(site).tier >= Some(tier) {
            return;
        }
        self.ledger.send_limits(self.image.channel());
        self.image.channel().set(Array::Code, site, &[address]);
        self.image.channel().set(Array::Rank, site, &[tier as u64 + 1]);
        self.ledger.sites[site as usize].tier = Some(tier);
        (0..tier).for_each(|lower| self.ledger.set_limit(site, lower, Limit::Always));
        if tier == TOP && self.ledger.site(site).block == 0 {
            self.image.set_final(site as usize, address);
        }
    }

    pub fn count(&mut self, site: u32, tier: usize) -> Result<u64> {
        Ok(self.image.channel().get(Array::Counts(tier), site..site + 1)?[0])
    }

    /// Sends all changes to the program.
    pub fn publish(&mut self) -> Result<()> {
        self.ledger.send_limits(self.image.channel());
        self.image.channel().wake()
    }

    /// Notes that the program starts or stops waiting for code.
    pub fn set_waiting(&mut self, is_waiting: bool) {
        let since = std::mem::replace(&mut self.waiting_since, is_waiting.then(Instant::now));
        self.statistics.waiting += since.map_or(0.0, |since| since.elapsed().as_secs_f64());
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Read};

    use super::*;
    use crate::config::tiers::Thresholds;
    use crate::tier::executor::Channel;
    use crate::tier::executor::layout::Processor;

    #[test]
    fn a_panic_in_the_background_ends_the_loader_and_is_kept() {
        let ((mut loader, commands), (replies, _)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let channel = Channel::new(Processor::Arm, commands, replies);
        let image = Image::new(channel, "armv7-unknown-linux-gnueabihf", &[]).unwrap();
        let ledger = Ledger::new(0, "never".parse::<Thresholds>().unwrap()).unwrap();
        let engine = Arc::new(Engine::new(Vec::new(), image, ledger, Instant::now()));
        let fail_with_the_lock = |engine: &Engine| {
            engine.state().guesses.in_work = Some(0);
            let _held = engine.state();
            panic!("on purpose")
        };
        engine.in_background(fail_with_the_lock).unwrap();

        assert_eq!(loader.read(&mut [0]).unwrap(), 0);
        let state = engine.state();
        assert!(state.panic.as_ref().unwrap().to_string().contains("on purpose"));
        assert_eq!(state.guesses.in_work, None);
    }
}
