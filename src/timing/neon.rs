//! The NEON and VFP unit, which takes instructions from a queue and issues them in order.

use super::Cycle;
use super::NO_ACCESS;
use super::cpu::Units;
use super::op::{Kind, Op};
use super::queue::Queue;
use crate::config::core::{self, Core, Unit};
use crate::config::profile::Stall;

pub struct Neon {
    rules: core::Neon,
    dual_issue: bool,
    instructions: Queue,
    loaded_data: Queue,
    /// The last cycle of the latest instruction; the next may start in it, on the other pipe.
    last_cycle: Cycle,
    arithmetic_free_at: Cycle,
    /// The pipe for loads, stores, permutes and transfers.
    movement_free_at: Cycle,
    divider_free_at: Cycle,
    /// Only the latest multiply can forward to an accumulator.
    last_multiply_ends: Cycle,
    /// When the path from L1 is free, and when the stores so far have drained to it.
    load_path_free_at: Cycle,
    stores_drained_at: Cycle,
    /// When all NEON results so far are written, and all VFP results.
    neon_done: Cycle,
    vfp_done: Cycle,
}

impl Neon {
    pub fn new(core: &Core) -> Self {
        Self {
            rules: core.neon,
            dual_issue: core.neon_dual_issue,
            instructions: Queue::new(core.neon.queue),
            loaded_data: Queue::new(core.neon.load_queue),
            last_cycle: 0,
            arithmetic_free_at: 0,
            movement_free_at: 0,
            divider_free_at: 0,
            last_multiply_ends: 0,
            load_path_free_at: 0,
            stores_drained_at: 0,
            neon_done: 0,
            vfp_done: 0,
        }
    }

    /// When the queues have room for `op`.
    #[inline(always)]
    pub fn accepts_at(&self, op: &Op) -> Cycle {
        match op.kind {
            Kind::VectorLoad => self.instructions.free_at().max(self.loaded_data.free_at()),
            _ => self.instructions.free_at(),
        }
    }

    /// Executes an instruction that left the integer side in `sent`. Returns when it issues.
    #[inline]
    pub fn execute(&mut self, op: &mut Op, address: u32, sent: Cycle, units: &mut Units) -> Cycle {
        let is_load = op.kind == Kind::VectorLoad && address != NO_ACCESS;
        let is_store = op.kind == Kind::VectorStore && address != NO_ACCESS;
        let arrives = match op.kind {
            _ if is_load => self.load(op, address, sent, units),
            _ if is_store => self.store(op, address, sent, units),
            _ => sent,
        };

        let rest = &*op.rest;
        let operands = units.registers.available(&rest.vector_sources);
        let operands =
            operands.max(units.registers.accumulators(&rest.accumulators, self.last_multiply_ends));
        let free = self.free_at(op, units).max(self.last_cycle);
        let cycle = arrives.max(operands).max(free);
        let end = cycle + Cycle::from(rest.vector_issue);
        self.occupy(op, cycle, end);

        units.registers.write_in_order(&rest.vector_results, cycle);
        if rest.forwards {
            units.registers.forward(&rest.vector_results, end);
            self.last_multiply_ends = end;
        }
        self.instructions.take_until(cycle);
        if is_load {
            units.hazards.note_neon_load(address, op.bytes, cycle);
            for _ in 0..op.issue {
                self.loaded_data.take_until(cycle);
            }
        } else if is_store {
            units.hazards.note_neon_store(address, op.bytes, sent, cycle);
            let sixteenths = u32::from(op.bytes) * u32::from(self.rules.store_cycles_per_16_bytes);
            self.stores_drained_at =
                self.stores_drained_at.max(cycle) + Cycle::from(sixteenths.div_ceil(16));
        }
        let cause = if operands > free.max(arrives) { Stall::Dependency } else { Stall::BusyUnit };
        units.account.issue(op, cycle, cause);
        units.account.hold(op, self.last_cycle, Stall::BusyUnit);
        cycle
    }

    /// When a store has somewhere to go.
    #[inline(always)]
    fn store(&self, op: &mut Op, address: u32, sent: Cycle, units: &mut Units) -> Cycle {
        let accepted = match units.memory.store(address, op.bytes, sent) {
            Some(delay) => units.note_delay(op, delay, 0),
            None => sent,
        };
        accepted.max(self.stores_drained_at - Cycle::from(self.rules.store_slack))
    }

    /// When a load's data reaches the unit.
    #[inline(always)]
    fn load(&mut self, op: &mut Op, address: u32, sent: Cycle, units: &mut Units) -> Cycle {
        let mut start = sent.max(self.load_path_free_at);
        if self.rules.loads_wait_for_stores {
            start = start.max(self.stores_drained_at - Cycle::from(self.rules.store_slack));
        }
        self.load_path_free_at = start + Cycle::from(op.issue);
        let mut arrives = start.max(self.load_path_free_at - Cycle::from(op.rest.vector_issue));
        if let Some(delay) = units.memory.load(address, op.bytes, start) {
            arrives = arrives.max(units.note_delay(op, delay, self.rules.load_slack.into()));
        }
        let stored = units.hazards.neon_load(address, op.bytes);
        if stored > arrives {
            units.account.suspect(stored, Stall::Hazard);
        }
        arrives.max(stored)
    }

    /// When the pipe that `op` needs can take it.
    #[inline(always)]
    fn free_at(&self, op: &Op, units: &mut Units) -> Cycle {
        let both = self.arithmetic_free_at.max(self.movement_free_at);
        let free = match op.rest.unit {
            Unit::Vfp if op.rest.uses_divider => both.max(self.divider_free_at),
            Unit::Vfp => both,
            _ if !self.dual_issue => both,
            Unit::Neon => self.arithmetic_free_at,
            _ => self.movement_free_at,
        };
        let other_side = match op.rest.unit {
            _ if !self.rules.exclusive_with_vfp => return free,
            Unit::Vfp => self.neon_done,
            _ if op.rest.is_neon => self.vfp_done,
            _ => return free,
        };
        if other_side > free {
            units.account.suspect(other_side, Stall::Transfer);
        }
        free.max(other_side)
    }

    #[inline(always)]
    fn occupy(&mut self, op: &Op, start: Cycle, mut end: Cycle) {
        let done = start + Cycle::from(op.rest.vector_latency);
        match op.rest.unit {
            Unit::Vfp => {
                if op.rest.uses_divider {
                    self.divider_free_at = std::mem::replace(&mut end, start + 1);
                }
                (self.arithmetic_free_at, self.movement_free_at) = (end, end);
                self.vfp_done = self.vfp_done.max(done);
            }
            Unit::Neon => self.arithmetic_free_at = end,
            _ => self.movement_free_at = end,
        }
        if op.rest.is_neon {
            self.neon_done = self.neon_done.max(done);
        }
        self.last_cycle = end - 1;
    }
}
