//! The Cortex-A8's integer pipeline: two instructions a cycle, in order, scheduled statically.

use super::cpu::{Pipeline, Units};
use super::neon::Neon;
use super::op::{Kind, Op, resource};
use super::{Cycle, NO_ACCESS};
use crate::config::core::Core;
use crate::config::profile::Stall;

pub struct InOrder {
    /// The last cycle of the latest instruction, and the resources that are taken in it.
    cycle: Cycle,
    taken: u32,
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
            held_until: 0,
            registers_locked_until: 0,
            crossing_penalty: core.load_store.crossing_penalty.into(),
            neon: Neon::new(core),
        }
    }

    /// Issues `op` no earlier than `earliest`, beside the previous instruction if the rules allow.
    #[inline(always)]
    fn issue(&mut self, op: &Op, earliest: Cycle) -> Cycle {
        let next_free = self.cycle + Cycle::from(self.taken & op.conflicts != 0);
        let cycle = next_free.max(earliest);
        let is_second = cycle == self.cycle;
        self.taken = op.occupies | if is_second { resource::SECOND_SLOT } else { 0 };
        self.cycle = cycle + Cycle::from(op.issue) - 1;
        cycle
    }

    /// Issues an instruction that does all its work on the integer side.
    #[inline(always)]
    fn issue_integer(&mut self, op: &mut Op, operands: Cycle, units: &mut Units) -> Cycle {
        let cycle = self.issue(op, operands.max(self.held_until).max(self.registers_locked_until));
        units.account.issue(op, cycle, Stall::Dependency);
        if op.issue > 1 {
            units.account.hold(op, self.cycle, Stall::BusyUnit);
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

    #[inline(never)]
    fn execute_vector(&mut self, op: &mut Op, address: u32, operands: Cycle, units: &mut Units) {
        let mut earliest = operands.max(self.held_until).max(self.neon.accepts_at(op));
        if op.kind != Kind::ToCore && op.rest.uses_core_registers {
            earliest = earliest.max(self.registers_locked_until);
        }
        let sent = self.issue(op, earliest);
        let issued = self.neon.execute(op, address, sent, units);
        if op.kind == Kind::ToCore {
            self.registers_locked_until = issued + Cycle::from(op.rest.vector_latency);
            units.account.suspect(self.registers_locked_until, Stall::Transfer);
        } else {
            units.registers.write_core_results(op, sent);
        }
    }
}

impl Pipeline for InOrder {
    fn now(&self) -> Cycle {
        self.cycle
    }

    fn start_block(&mut self, cycle: Cycle, after_taken_branch: bool) {
        // A branch does not pair with its target.
        self.taken |= if after_taken_branch { resource::SECOND_SLOT } else { 0 };
        self.held_until = cycle;
    }

    #[inline(always)]
    fn execute(&mut self, op: &mut Op, address: u32, units: &mut Units) -> Cycle {
        let operands = units.registers.core_operands(op);
        match op.kind {
            Kind::Alu | Kind::Branch | Kind::System => {
                let cycle = self.issue_integer(op, operands, units);
                units.registers.write_core_results(op, cycle);
            }
            Kind::Load | Kind::Store => {
                let mut cycle = self.issue_integer(op, operands, units);
                if address != NO_ACCESS {
                    cycle = self.access(op, address, cycle, units);
                }
                units.registers.write_core_results(op, cycle);
            }
            Kind::Multiply => {
                let operands = operands.max(units.registers.accumulators(&op.rest.accumulators, 0));
                let cycle = self.issue_integer(op, operands, units);
                units.registers.write_core_results(op, cycle);
                units.registers.forward(&op.results, self.cycle + 1);
            }
            Kind::Preload => {
                let cycle = self.issue_integer(op, operands, units);
                let delay = units.memory.preload(address, cycle);
                let accepted = units.note_delay(op, delay, 0);
                self.replay(op, accepted, delay.cause(), units);
            }
            Kind::Vector | Kind::VectorLoad | Kind::VectorStore | Kind::ToCore => {
                self.execute_vector(op, address, operands, units);
            }
        }
        self.cycle
    }
}
