//! The parts of a core that every instruction may use.

use super::account::Account;
use super::hazards::Hazards;
use super::memory::{Delay, Memory};
use super::op::{Op, Scoreboard};
use super::time::Cycle;
use crate::config::profile::Stall;

/// What the pipelines and the NEON unit share.
pub struct Units {
    pub registers: Scoreboard,
    pub memory: Memory,
    pub hazards: Hazards,
    pub account: Account,
}

impl Delay {
    pub fn cause(self) -> Stall {
        if self.for_dram { Stall::Dram } else { Stall::L2 }
    }
}

impl Units {
    /// Counts the misses of `op`. Returns when its delay, less `hidden` cycles, is over.
    #[inline(always)]
    pub fn note_delay(&mut self, op: &mut Op, delay: Delay, hidden: Cycle) -> Cycle {
        op.rest.cost.l1_misses += self.memory.misses.l1;
        op.rest.cost.l2_misses += self.memory.misses.l2;
        let over = delay.until - hidden;
        if over > self.account.frontier() + 1 {
            self.account.suspect(over, delay.cause());
        }
        over
    }
}
