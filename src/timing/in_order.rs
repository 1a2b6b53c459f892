//! An integer pipeline that issues in order and is scheduled statically, as the Cortex-A8's is.

use super::neon::Neon;
use super::op::{Kind, NO_ACCESS, Op, resource};
use super::pipeline::Pipeline;
use super::time::{Cycle, later};
use super::units::Units;
use crate::config::core::Core;
use crate::config::profile::Stall;

pub struct InOrder {
    /// The last cycle of the latest instruction, and the resources that are taken in it.
    cycle: Cycle,
    taken: u32,
    /// What `taken` is in a cycle in which nothing has issued.
    idle: u32,
    /// Nothing issues before this.
    held_until: Cycle,
    /// Until this, transfers from NEON keep all else away from the core registers.
    registers_locked_until: Cycle,
    crossing_penalty: Cycle,
    neon: Neon,
}

impl InOrder {
    pub fn new(core: &Core) -> Self {
        Self {
            cycle: 0,
            taken: u32::MAX,
            idle: resource::ALL_SLOTS - u32::from(core.issue_width) * resource::ONE_SLOT,
            held_until: 0,
            registers_locked_until: 0,
            crossing_penalty: core.load_store.crossing_penalty.into(),
            neon: Neon::new(core),
        }
    }

    /// The cycle in which `op` could issue: beside the previous instruction, if the rules allow.
    #[inline(always)]
    fn next_slot(&self, op: &Op) -> Cycle {
        if self.taken & op.conflicts == 0 && self.held_until <= self.cycle {
            return self.cycle;
        }
        later(self.cycle + 1, self.held_until)
    }

    /// The same, once its core registers are ready.
    #[inline(always)]
    fn ready(&self, op: &Op, units: &Units) -> Cycle {
        units.registers.wait_for_core(later(self.next_slot(op), self.registers_locked_until), op)
    }

    #[inline(always)]
    fn issue(&mut self, op: &Op, cycle: Cycle) {
        let before = if cycle == self.cycle { self.taken } else { self.idle };
        self.taken = (before + resource::ONE_SLOT) | op.occupies;
        self.cycle = cycle + Cycle::from(op.issue) - 1;
    }

    /// Issues an instruction that does all its work on the integer side.
    #[inline(always)]
    fn issue_integer(&mut self, op: &mut Op, cycle: Cycle, units: &mut Units) -> Cycle {
        self.issue(op, cycle);
        units.account.issue(op, cycle, false);
        if op.issue > 1 {
            units.account.occupy(op, self.cycle);
        }
        cycle
    }

    /// Whatever goes wrong with an integer access stops the whole pipeline until it is over.
    #[inline(always)]
    fn access(&mut self, op: &mut Op, address: u32, issued: Cycle, units: &mut Units) -> Cycle {
        let is_store = op.kind == Kind::Store;
        let mut cycle = issued;
        if units.hazards.are_possible(cycle) {
            cycle = cycle.max(units.hazards.core_access(address, op.bytes, is_store));
        }
        if address as u8 & op.boundary_mask > op.last_offset {
            cycle += self.crossing_penalty;
        }
        if cycle > issued {
            self.replay(op, cycle, Stall::Hazard, units);
        }
        let delay = match is_store {
            true => units.memory.store(address, op.bytes, cycle),
            false => units.memory.load(address, op.bytes, cycle),
        };
        if let Some(delay) = delay {
            cycle = units.note_delay(op, delay, 0);
            self.replay(op, cycle, delay.cause(), units);
        }
        cycle
    }

    /// Moves the instruction just issued to `cycle`.
    fn replay(&mut self, op: &mut Op, cycle: Cycle, cause: Stall, units: &mut Units) {
        self.cycle = cycle + Cycle::from(op.issue) - 1;
        units.account.hold(op, self.cycle, cause);
    }

    /// Sends a NEON or VFP instruction down the integer pipeline, once the queue `accepts` it.
    #[inline(always)]
    fn send(&mut self, op: &Op, accepts: Cycle, units: &mut Units) -> Cycle {
        if !op.vector.uses_core_registers || op.kind == Kind::ToCore {
            let sent = later(self.next_slot(op), accepts);
            self.issue(op, sent);
            return sent;
        }
        let sent = later(self.ready(op, units), accepts);
        self.issue(op, sent);
        units.registers.write_core_results(op, sent);
        sent
    }
}

impl Pipeline for InOrder {
    fn now(&self) -> Cycle {
        self.cycle
    }

    fn start_block(&mut self, cycle: Cycle, after_taken_branch: bool) {
        // A branch does not pair with its target.
        self.taken |= if after_taken_branch { resource::ALL_SLOTS } else { 0 };
        self.held_until = cycle;
    }

    #[inline(always)]
    fn execute(&mut self, op: &mut Op, addresses: &[u32], units: &mut Units) -> Option<Cycle> {
        match op.kind {
            Kind::Alu | Kind::Branch | Kind::System => {
                let cycle = self.issue_integer(op, self.ready(op, units), units);
                units.registers.write_core_results(op, cycle);
            }
            Kind::Load | Kind::Store => {
                let address = op.address(addresses)?;
                let mut cycle = self.issue_integer(op, self.ready(op, units), units);
                if address != NO_ACCESS {
                    cycle = self.access(op, address, cycle, units);
                }
                units.registers.write_core_results(op, cycle);
            }
            Kind::Multiply => {
                let ready = units.registers.wait_for_accumulators(self.ready(op, units), op, 0);
                let cycle = self.issue_integer(op, ready, units);
                units.registers.write_core_results(op, cycle);
                units.registers.forward(&op.results, self.cycle + 1);
            }
            Kind::Preload => {
                let cycle = self.issue_integer(op, self.ready(op, units), units);
                if let Some(delay) = units.memory.preload(op.address(addresses)?, cycle) {
                    let accepted = units.note_delay(op, delay, 0);
                    self.replay(op, accepted, delay.cause(), units);
                }
            }
            Kind::Vector => {
                let sent = self.send(op, self.neon.accepts_at(), units);
                self.neon.execute(op, sent, units);
            }
            Kind::VectorLoad | Kind::VectorStore => {
                let address = op.address(addresses)?;
                let sent = self.send(op, self.neon.accepts_access_at(op), units);
                self.neon.access(op, address, sent, units);
            }
            Kind::ToCore => {
                let sent = self.send(op, self.neon.accepts_at(), units);
                let issued = self.neon.execute(op, sent, units);
                self.registers_locked_until = issued + Cycle::from(op.vector.latency);
                units.account.suspect(self.registers_locked_until, Stall::Transfer);
            }
        }
        Some(self.cycle)
    }
}
