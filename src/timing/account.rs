//! Charges every cycle to one instruction, and every stall to one cause.
//!
//! The frontier is the latest cycle in which anything has issued. The instruction that moves it
//! pays for the move: one cycle for issuing, and the others as a stall.

use super::op::Op;
use super::time::Cycle;
use crate::config::profile::Stall;

/// Events remembered as possible causes of a later stall.
const SUSPECTS: usize = 16;

pub struct Account {
    frontier: Cycle,
    /// Recent events: when each is over, and what it was.
    suspects: [(Cycle, Stall); SUSPECTS],
    /// Those before the first are over.
    first_suspect: usize,
    next_suspect: usize,
    last_suspect_ends: Cycle,
}

impl Account {
    pub fn new() -> Self {
        let suspects = [(0, Stall::Dependency); _];
        Self { frontier: 0, suspects, first_suspect: 0, next_suspect: 0, last_suspect_ends: 0 }
    }

    #[inline]
    pub fn frontier(&self) -> Cycle {
        self.frontier
    }

    /// Notes an event, such as a miss, that is to blame if something waits until it is over.
    #[inline]
    pub fn suspect(&mut self, ends: Cycle, cause: Stall) {
        self.suspects[self.next_suspect % SUSPECTS] = (ends, cause);
        self.next_suspect += 1;
        self.last_suspect_ends = self.last_suspect_ends.max(ends);
    }

    /// `op` issues in `cycle`. A stall that has no suspect was for a unit or for an operand.
    #[inline(always)]
    pub fn issue(&mut self, op: &mut Op, cycle: Cycle, for_unit: bool) {
        if cycle <= self.frontier {
            return;
        }
        let mut first_idle = self.frontier + 1;
        self.frontier = cycle;
        op.cycles.issuing += 1;
        if cycle > first_idle {
            if self.last_suspect_ends > first_idle {
                first_idle = self.blame(op, first_idle, cycle);
            }
            op.cycles.waiting[usize::from(for_unit)] += (cycle - first_idle) as u64;
        }
    }

    /// `op` holds its unit until the end of `cycle`.
    #[inline(always)]
    pub fn occupy(&mut self, op: &mut Op, cycle: Cycle) {
        op.cycles.waiting[usize::from(true)] += (cycle - self.frontier).max(0) as u64;
        self.frontier = self.frontier.max(cycle);
    }

    /// Nothing else issues until after `cycle`, because of `op`.
    #[inline]
    pub fn hold(&mut self, op: &mut Op, cycle: Cycle, cause: Stall) {
        op.rest.cost.stalls[cause] += (cycle - self.frontier).max(0) as u64;
        self.frontier = self.frontier.max(cycle);
    }

    /// Charges a stall to the last event that ended during it. Returns where that leaves off.
    #[inline(never)]
    fn blame(&mut self, op: &mut Op, first_idle: Cycle, issue: Cycle) -> Cycle {
        let (mut explained_to, mut culprit) = (first_idle, Stall::Dependency);
        self.first_suspect = self.first_suspect.max(self.next_suspect.saturating_sub(SUSPECTS));
        for index in self.first_suspect..self.next_suspect {
            let (ends, cause) = self.suspects[index % SUSPECTS];
            if ends <= issue {
                self.first_suspect += usize::from(index == self.first_suspect);
                if ends > explained_to {
                    (explained_to, culprit) = (ends, cause);
                }
            }
        }
        op.rest.cost.stalls[culprit] += (explained_to - first_idle) as u64;
        explained_to
    }
}
