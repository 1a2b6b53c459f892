//! Charges every cycle to one instruction, and every stall to one cause.
//!
//! The frontier is the latest cycle in which anything has issued. The instruction that moves it
//! pays for the move: one cycle for issuing, and the others as a stall.

use super::Cycle;
use super::op::Op;
use crate::config::profile::Stall;

/// Events remembered as possible causes of a later stall.
const SUSPECTS: usize = 16;

pub struct Account {
    frontier: Cycle,
    /// Recent events: when each is over, and what it was.
    suspects: [(Cycle, Stall); SUSPECTS],
    next_suspect: usize,
    last_suspect_ends: Cycle,
}

impl Account {
    pub fn new() -> Self {
        let suspects = [(0, Stall::Dependency); _];
        Self { frontier: 0, suspects, next_suspect: 0, last_suspect_ends: 0 }
    }

    pub fn frontier(&self) -> Cycle {
        self.frontier
    }

    /// Notes an event, such as a miss, that is to blame if something waits until it is over.
    pub fn suspect(&mut self, ends: Cycle, cause: Stall) {
        self.suspects[self.next_suspect % SUSPECTS] = (ends, cause);
        self.next_suspect += 1;
        self.last_suspect_ends = self.last_suspect_ends.max(ends);
    }

    /// `op` issues in `cycle`. A stall for which there is no suspect is put down to `otherwise`.
    #[inline(always)]
    pub fn issue(&mut self, op: &mut Op, cycle: Cycle, otherwise: Stall) {
        let advance = (cycle - self.frontier).max(0);
        op.cycles += advance as u64;
        if advance > 1 {
            self.explain(op, cycle, otherwise);
        }
        self.frontier += advance;
    }

    /// Nothing else issues until after `cycle`, because of `op`.
    #[inline(always)]
    pub fn hold(&mut self, op: &mut Op, cycle: Cycle, cause: Stall) {
        if cycle > self.frontier {
            let cycles = (cycle - self.frontier) as u64;
            op.cycles += cycles;
            op.rest.cost.stalls[cause] += cycles;
            self.frontier = cycle;
        }
    }

    #[inline(always)]
    fn explain(&self, op: &mut Op, cycle: Cycle, otherwise: Stall) {
        let first_idle = self.frontier + 1;
        let mut explained_to = first_idle;
        if self.last_suspect_ends > first_idle {
            if let Some((ends, cause)) = self.culprit(first_idle, cycle) {
                op.rest.cost.stalls[cause] += (ends - first_idle) as u64;
                explained_to = ends;
            }
        }
        op.rest.cost.stalls[otherwise] += (cycle - explained_to) as u64;
    }

    /// The last event to end during a stall.
    fn culprit(&self, first_idle: Cycle, issue: Cycle) -> Option<(Cycle, Stall)> {
        let during = self.suspects.iter().filter(|(ends, _)| first_idle < *ends && *ends <= issue);
        during.max_by_key(|(ends, _)| *ends).copied()
    }
}
