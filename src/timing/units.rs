//! The parts of a core that every instruction may use.

use super::account::Account;
use super::bus::Outcome;
use super::op::{Op, Scoreboard, Tally};
use super::time::Cycle;
use crate::config::profile::Stall;

/// What the pipelines and the NEON unit share.
pub struct Units {
    pub registers: Scoreboard,
    pub account: Account,
}

impl Units {
    /// Counts the misses of `op`, if it did not simply hit. Returns when its delay is over, counted
    /// from `cycle`, and the cause.
    #[inline(always)]
    pub fn note_delay(
        &mut self,
        op: &mut Op,
        outcome: Outcome,
        cycle: Cycle,
    ) -> Option<(Cycle, Stall)> {
        let (delay, misses) = outcome.delay?;
        op.tally.0[Tally::L1_MISSES] += u64::from(misses.l1);
        op.tally.0[Tally::L2_MISSES] += u64::from(misses.l2);
        let (over, cause) =
            (cycle + delay.until, if delay.for_dram { Stall::Dram } else { Stall::L2 });
        if over > self.account.frontier() + 1 {
            self.account.suspect(over, cause);
        }
        Some((over, cause))
    }
}
