//! Instruction fetch, a block at a time: bandwidth, taken branches and mispredictions.

use super::account::Account;
use super::block::{Block, Exit, ExitKind};
use super::bus::Bus;
use super::snapshot::Visitor;
use super::time::Cycle;
use crate::config::core::{self, Core};
use crate::config::profile::Stall;

pub struct FrontEnd {
    shape: core::FrontEnd,
    branch_penalty: Cycle,
    /// When the next bytes to be fetched could issue.
    cycle: Cycle,
}

impl FrontEnd {
    pub fn new(core: &Core) -> Self {
        let (shape, branch_penalty) = (core.front_end, core.branch_penalty.into());
        Self { shape, branch_penalty, cycle: 1 }
    }

    pub fn visit(&mut self, visitor: &mut impl Visitor, now: Cycle) {
        let most_lost = Cycle::from(self.shape.taken_bubble) + 1;
        visitor.time(&mut self.cycle, now - Cycle::from(self.shape.queue_cycles) - most_lost);
    }

    /// A branch that executed in `resolved` was mispredicted. Returns the last cycle that is lost.
    #[inline(always)]
    pub fn mispredict(&mut self, resolved: Cycle) -> Cycle {
        self.cycle = resolved + self.branch_penalty + 1;
        self.cycle - 1
    }

    /// Goes from `exit` to `target`, as was foreseen.
    #[inline(always)]
    pub fn follow(&mut self, exit: Exit, target: u32) {
        let rest_of_group = exit.next & (self.shape.fetch_bytes - 1) != 0;
        let lost = Cycle::from(self.shape.taken_bubble) + Cycle::from(rest_of_group);
        self.cycle += if target == exit.next || exit.kind == ExitKind::None { 0 } else { lost };
    }

    /// Fetches a block while issue has got to `now`. Returns when its first instruction can issue.
    #[inline(always)]
    pub fn fetch(
        &mut self,
        block: &Block,
        now: Cycle,
        bus: &mut impl Bus,
        account: &mut Account,
    ) -> Cycle {
        let asked = self.cycle.max(now - Cycle::from(self.shape.queue_cycles));
        let start = bus.fetch(block, asked);
        if start > account.frontier() + 1 {
            account.suspect(start, Stall::Fetch);
        }
        let shift = self.shape.fetch_bytes.trailing_zeros();
        let groups = (block.exit.next >> shift).saturating_sub(block.address >> shift);
        self.cycle = start + Cycle::from(groups);
        start
    }
}
