//! Instruction fetch, a block at a time: bandwidth, taken branches and mispredictions.

use super::block::{Block, Exit, ExitKind};
use super::branch::Predictor;
use super::time::Cycle;
use super::units::Units;
use crate::config::core::{self, Core};
use crate::config::profile::Stall;

pub struct FrontEnd {
    shape: core::FrontEnd,
    branch_penalty: Cycle,
    predictor: Predictor,
    /// When the next bytes to be fetched could issue.
    cycle: Cycle,
}

impl FrontEnd {
    pub fn new(core: &Core) -> Self {
        let (shape, branch_penalty) = (core.front_end, core.branch_penalty.into());
        Self { shape, branch_penalty, predictor: Predictor::new(&shape), cycle: 1 }
    }

    /// Goes from `exit`, which executed in `resolved`, to `target`. If that was mispredicted,
    /// returns the last cycle that is lost.
    #[inline(always)]
    pub fn branch(&mut self, exit: Exit, resolved: Cycle, target: u32) -> Option<Cycle> {
        if exit.kind == ExitKind::None {
            return None;
        }
        if !self.predictor.resolve(exit, target) {
            self.cycle = resolved + self.branch_penalty + 1;
            return Some(self.cycle - 1);
        }
        let rest_of_group = exit.next & (self.shape.fetch_bytes - 1) != 0;
        let lost = Cycle::from(self.shape.taken_bubble) + Cycle::from(rest_of_group);
        self.cycle += if target == exit.next { 0 } else { lost };
        None
    }

    /// Fetches a block while issue has got to `now`. Returns when its first instruction can issue.
    #[inline(always)]
    pub fn fetch(&mut self, block: &Block, now: Cycle, units: &mut Units) -> Cycle {
        let asked = self.cycle.max(now - Cycle::from(self.shape.queue_cycles));
        let start = units.memory.fetch(block.address, block.exit.next, asked);
        if start > units.account.frontier() + 1 {
            units.account.suspect(start, Stall::Fetch);
        }
        let shift = self.shape.fetch_bytes.trailing_zeros();
        let groups = (block.exit.next >> shift).saturating_sub(block.address >> shift);
        self.cycle = start + Cycle::from(groups);
        start
    }
}
