//! Branch prediction: a target buffer, counters indexed by global history, and a return stack.

use super::block::{Exit, ExitKind};
use crate::config::core::FrontEnd;

/// A two-bit counter predicts "taken" from this value up.
const WEAKLY_TAKEN: u8 = 2;
const STRONGLY_TAKEN: u8 = 3;

/// A branch's address, and where it last went.
type Target = (u32, u32);

pub struct Predictor {
    /// Two ways a set, the more recently added first.
    targets: Vec<[Target; 2]>,
    counters: Vec<u8>,
    history: u32,
    history_mask: u32,
    returns: Vec<u32>,
    return_top: usize,
}

impl Predictor {
    pub fn new(shape: &FrontEnd) -> Self {
        Self {
            targets: vec![[(u32::MAX, 0); 2]; (shape.targets as usize / 2).next_power_of_two()],
            counters: vec![WEAKLY_TAKEN; (shape.counters as usize).next_power_of_two()],
            history: 0,
            history_mask: (1 << shape.history_bits) - 1,
            returns: vec![0; usize::from(shape.return_stack).next_power_of_two()],
            return_top: 0,
        }
    }

    /// Learns that the code at `target` came after `exit`. Returns whether that was foreseen.
    #[inline(always)]
    pub fn resolve(&mut self, exit: Exit, target: u32) -> bool {
        let taken = target != exit.next || !exit.conditional;
        let index = (exit.address >> 1 ^ exit.address >> 9) as usize & (self.targets.len() - 1);
        let set = &mut self.targets[index];
        let way = set.iter().position(|(address, _)| *address == exit.address);
        // Fetch knows of a branch only once it has been taken.
        let Some(way) = way else {
            if taken {
                *set = [(exit.address, target), set[0]];
                self.follow_calls(exit);
            }
            return !taken;
        };
        let mut expected = set[way].1;
        if taken {
            set[way].1 = target;
            expected = self.follow_calls(exit).unwrap_or(expected);
        }
        let direction_is_right = !exit.conditional || self.direction(exit.address, taken) == taken;
        direction_is_right && (!taken || expected == target)
    }

    /// Updates the return stack for a taken branch. For a return, gives the predicted address.
    #[inline(always)]
    fn follow_calls(&mut self, exit: Exit) -> Option<u32> {
        let (top, mask) = (self.return_top, self.returns.len() - 1);
        match exit.kind {
            ExitKind::Call => {
                self.return_top = (top + 1) & mask;
                self.returns[self.return_top] = exit.next;
                None
            }
            ExitKind::Return => {
                self.return_top = top.wrapping_sub(1) & mask;
                Some(self.returns[top])
            }
            _ => None,
        }
    }

    /// Predicts whether a branch is taken, then learns the truth.
    #[inline(always)]
    fn direction(&mut self, address: u32, taken: bool) -> bool {
        let index = (self.history << 2 ^ address >> 1) as usize & (self.counters.len() - 1);
        let counter = self.counters[index];
        let (up, down) = ((counter + 1).min(STRONGLY_TAKEN), counter.saturating_sub(1));
        self.counters[index] = if taken { up } else { down };
        self.history = (self.history << 1 | u32::from(taken)) & self.history_mask;
        counter >= WEAKLY_TAKEN
    }
}
