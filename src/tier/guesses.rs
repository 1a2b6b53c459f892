//! Which functions a program is likely to call next.

use std::collections::BinaryHeap;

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

    pub fn is_empty(&self) -> bool {
        self.likeliest.is_empty()
    }

    /// Takes the likeliest function, with its chance.
    pub fn take(&mut self) -> Option<(f32, usize)> {
        self.likeliest.pop().map(|(chance, function)| (f32::from_bits(chance), function))
    }
}
