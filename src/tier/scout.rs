//! Shortens a large program's start, which is mostly one first call after another.
//!
//! While the program waits for a function, its core is free. A second thread uses it to compile
//! the functions that are likeliest to be called next.

use std::sync::PoisonError;

use anyhow::Result;

use super::compiler::{Compiler, Source};
use super::engine::{Engine, State};

/// Works until the process ends, or something fails that may never be needed.
pub fn run(engine: &Engine, source: &Source) -> Result<()> {
    let mut compiler = Compiler::open(source, true)?;
    loop {
        let is_idle = |state: &mut State| state.waiting_since.is_none() || state.guesses.is_empty();
        let woken = engine.has_news.wait_while(engine.state(), is_idle);
        let mut state = woken.unwrap_or_else(PoisonError::into_inner);
        let Some((chance, function)) = state.guesses.take() else { continue };
        let site = function as u32;
        if state.ledger.functions[function].is_some() || state.guesses.demanded == Some(site) {
            continue;
        }
        state.guesses.in_work = Some(site);
        drop(state);
        let outcome = engine.compile_first(&mut compiler, site, chance, |state, _| state.publish());
        engine.state().guesses.in_work = None;
        engine.has_news.notify_all();
        outcome?;
    }
}
