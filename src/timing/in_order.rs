//! An integer pipeline that issues in order. NEON follows behind a queue, or runs in step.

use super::bus::{Bus, Outcome};
use super::neon::Neon;
use super::op::{Kind, Op, Scoreboard, resource};
use super::pipeline::Pipeline;
use super::snapshot::Visitor;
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
    misses_stop_all: bool,
    transfers_stall: bool,
    is_in_step: bool,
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
            misses_stop_all: core.load_store.misses_stop_all,
            transfers_stall: core.neon.transfers_stall,
            is_in_step: core.neon.queue == 0,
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

    /// Whatever goes wrong with an integer access stops the whole pipeline until it is over,
    /// except that on some cores only its readers wait for a load that misses.
    #[inline(always)]
    fn access(&mut self, op: &mut Op, outcome: Outcome, issued: Cycle, units: &mut Units) {
        let cycle = issued + outcome.hazard + Cycle::from(outcome.misalignment);
        if cycle > issued {
            self.replay(op, cycle, Stall::Hazard, units);
        }
        let Some((over, cause)) = units.note_delay(op, outcome, issued) else {
            return units.registers.write_core_results(op, cycle);
        };
        units.registers.write_core_results(op, over);
        if op.access.kind == Kind::Store || self.misses_stop_all {
            self.replay(op, over, cause, units);
        } else {
            units.registers.write(&op.results[1..], cycle);
        }
    }

    /// Moves the instruction just issued to `cycle`.
    fn replay(&mut self, op: &mut Op, cycle: Cycle, cause: Stall, units: &mut Units) {
        self.cycle = cycle + Cycle::from(op.issue) - 1;
        units.account.hold(op, self.cycle, cause);
    }

    /// Sends a NEON or VFP instruction down the integer pipeline, once the queue `accepts` it.
    #[inline(always)]
    fn send(&mut self, op: &Op, accepts: Cycle, units: &mut Units) -> Cycle {
        if !op.vector.uses_core_registers || op.access.kind == Kind::ToCore {
            let sent = later(self.next_slot(op), accepts);
            self.issue(op, sent);
            return sent;
        }
        let sent = later(self.ready(op, units), accepts);
        self.issue(op, sent);
        units.registers.write_core_results(op, sent);
        sent
    }

    /// Without a queue, the integer side waits until the instruction that it sent has `issued`.
    #[inline(always)]
    fn keep_in_step(&mut self, op: &Op, sent: Cycle, issued: Cycle) {
        if self.is_in_step && issued > sent {
            self.cycle = sent;
            self.issue(op, issued);
        }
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

    fn visit(&mut self, visitor: &mut impl Visitor, base: Cycle, registers: &mut Scoreboard) {
        visitor.exact(&mut self.cycle, base);
        let mut taken = self.taken.into();
        visitor.number(&mut taken);
        self.taken = taken as u32;
        visitor.time(&mut self.held_until, self.cycle);
        visitor.time(&mut self.registers_locked_until, self.cycle);
        self.neon.visit(visitor, self.cycle, registers);
    }

    #[inline(always)]
    fn execute(&mut self, op: &mut Op, bus: &mut impl Bus, units: &mut Units) -> Option<Cycle> {
        match op.access.kind {
            Kind::Alu | Kind::Branch | Kind::System => {
                let cycle = self.issue_integer(op, self.ready(op, units), units);
                units.registers.write_core_results(op, cycle);
            }
            Kind::Load | Kind::Store => {
                bus.check(op.access)?;
                let cycle = self.issue_integer(op, self.ready(op, units), units);
                self.access(op, bus.access(op.access, cycle), cycle, units);
            }
            Kind::Multiply => {
                let ready = units.registers.wait_for_accumulators(self.ready(op, units), op, 0);
                let cycle = self.issue_integer(op, ready, units);
                units.registers.write_core_results(op, cycle);
                units.registers.forward(&op.results, self.cycle + 1);
            }
            Kind::Preload => {
                let cycle = self.issue_integer(op, self.ready(op, units), units);
                bus.check(op.access)?;
                if let Some((accepted, cause)) =
                    units.note_delay(op, bus.access(op.access, cycle), cycle)
                {
                    self.replay(op, accepted, cause, units);
                }
            }
            Kind::Vector => {
                let sent = self.send(op, self.neon.accepts_at(), units);
                let issued = self.neon.execute(op, sent, units);
                self.keep_in_step(op, sent, issued);
            }
            Kind::VectorLoad | Kind::VectorStore => {
                bus.check(op.access)?;
                let sent = self.send(op, self.neon.accepts_access_at(op), units);
                let issued = self.neon.access(op, sent, bus, units);
                self.keep_in_step(op, sent, issued);
            }
            Kind::ToCore => {
                let sent = self.send(op, self.neon.accepts_at(), units);
                let issued = self.neon.execute(op, sent, units);
                self.keep_in_step(op, sent, issued);
                let arrives = issued + Cycle::from(op.vector.latency);
                units.account.suspect(arrives, Stall::Transfer);
                match self.transfers_stall {
                    true => self.registers_locked_until = arrives,
                    false => units.registers.write_core_results(op, issued),
                }
            }
        }
        Some(self.cycle)
    }
}
