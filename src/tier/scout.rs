//! Shortens a large program's start, which is mostly one first call after another.
//!
//! While the program waits for a function, its core is free. A second thread uses it to compile
//! the functions that are likeliest to be called next.

use std::collections::BinaryHeap;
use std::sync::PoisonError;

use anyhow::Result;

use super::compiler::{Compiler, Source};
use super::engine::{Engine, State};
use super::flow::Flow;

/// Each call between a function that has run and a guess leaves this much of its chance.
const TRUST: f32 = 0.5;

/// The functions that may soon be called.
#[derive(Default)]
pub struct Guesses {
    /// Each with the bits of its chance, which order as chances do.
    likeliest: BinaryHeap<(u32, usize)>,
    /// The sites that the serving thread and the scout have taken.
    pub demanded: Option<u32>,
    pub in_work: Option<u32>,
}

impl Guesses {
    pub fn add_callees(&mut self, caller: &Flow, chance: f32) {
        for (block, own) in caller.blocks().iter().zip(caller.chances()) {
            let chance = (TRUST * chance * own).to_bits();
            self.likeliest.extend(block.callees.iter().map(|&callee| (chance, callee)));
        }
    }
}

/// Works until the process ends, or something fails that may never be needed.
pub fn run(engine: &Engine, source: &Source) -> Result<()> {
    let mut compiler = Compiler::open(source, true)?;
    loop {
        let is_idle =
            |state: &mut State| state.waiting_since.is_none() || state.guesses.likeliest.is_empty();
        let woken = engine.has_news.wait_while(engine.state(), is_idle);
        let mut state = woken.unwrap_or_else(PoisonError::into_inner);
        let Some((chance, function)) = state.guesses.likeliest.pop() else { continue };
        let site = function as u32;
        if state.ledger.functions[function].is_some() || state.guesses.demanded == Some(site) {
            continue;
        }
        state.guesses.in_work = Some(site);
        drop(state);
        let outcome =
            engine.compile_first(&mut compiler, site, f32::from_bits(chance), |state, _| {
                state.publish()
            });
        engine.state().guesses.in_work = None;
        engine.has_news.notify_all();
        outcome?;
    }
}
