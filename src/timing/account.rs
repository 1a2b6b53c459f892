//! Charges every cycle to one instruction, and every stall to one cause.
//!
//! The frontier is the latest cycle in which anything has issued. The instruction that moves it
//! pays for the move: one cycle for issuing, and the others as a stall.

use super::op::{Op, Tally};
use super::snapshot::Visitor;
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
        let (first_suspect, next_suspect) = (SUSPECTS, SUSPECTS);
        Self { frontier: 0, suspects, first_suspect, next_suspect, last_suspect_ends: 0 }
    }

    /// A suspect that is over still counts towards pushing an older one out.
    pub fn visit(&mut self, visitor: &mut impl Visitor, frontier: Cycle) {
        let (next, floor) = (self.next_suspect, frontier + 1);
        let is_over = |index: &usize| self.suspects[index % SUSPECTS].0 <= floor;
        let mut count =
            (self.first_suspect.max(next - SUSPECTS)..next).skip_while(is_over).count() as u64;
        visitor.number(&mut count);
        (self.frontier, self.first_suspect) = (frontier, next - count as usize);
        self.last_suspect_ends = floor;
        for index in self.first_suspect..next {
            let (ends, cause) = &mut self.suspects[index % SUSPECTS];
            visitor.time(ends, floor);
            if *ends > floor {
                let mut number = *cause as u64;
                visitor.number(&mut number);
                *cause = Stall::ALL[number as usize];
            }
            self.last_suspect_ends = self.last_suspect_ends.max(*ends);
        }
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
        op.tally.0[Tally::ISSUING] += 1;
        if cycle > first_idle {
            if self.last_suspect_ends > first_idle {
                first_idle = self.blame(op, first_idle, cycle);
            }
            let cause = if for_unit { Stall::BusyUnit } else { Stall::Dependency };
            op.tally[cause] += (cycle - first_idle) as u64;
        }
    }

    /// `op` holds its unit until the end of `cycle`.
    #[inline(always)]
    pub fn occupy(&mut self, op: &mut Op, cycle: Cycle) {
        op.tally[Stall::BusyUnit] += (cycle - self.frontier).max(0) as u64;
        self.frontier = self.frontier.max(cycle);
    }

    /// Nothing else issues until after `cycle`, because of `op`.
    #[inline]
    pub fn hold(&mut self, op: &mut Op, cycle: Cycle, cause: Stall) {
        op.tally[cause] += (cycle - self.frontier).max(0) as u64;
        self.frontier = self.frontier.max(cycle);
    }

    /// Charges a stall to the last event that ended during it. Returns where that leaves off.
    #[inline(never)]
    fn blame(&mut self, op: &mut Op, first_idle: Cycle, issue: Cycle) -> Cycle {
        let (mut explained_to, mut culprit) = (first_idle, Stall::Dependency);
        self.first_suspect = self.first_suspect.max(self.next_suspect - SUSPECTS);
        for index in self.first_suspect..self.next_suspect {
            let (ends, cause) = self.suspects[index % SUSPECTS];
            if ends <= issue {
                self.first_suspect += usize::from(index == self.first_suspect);
                if ends > explained_to {
                    (explained_to, culprit) = (ends, cause);
                }
            }
        }
        op.tally[culprit] += (explained_to - first_idle) as u64;
        explained_to
    }
}
