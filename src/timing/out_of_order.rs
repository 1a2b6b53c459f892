//! An integer pipeline like the Cortex-A9's: `WIDTH` instructions a cycle are dispatched in order,
//! and issue out of order within a small window.
//!
//! There are as many ALUs, which also feed the multiplier. Loads and stores go through one further
//! port, in order, and so does everything for NEON and VFP if they share it.

use super::bus::{Bus, Outcome};
use super::neon::Neon;
use super::op::{Kind, Op, Scoreboard, resource};
use super::pipeline::Pipeline;
use super::queue::Queue;
use super::snapshot::Visitor;
use super::time::{Cycle, later};
use super::units::Units;
use crate::config::core::{Core, Reordering};
use crate::config::profile::Stall;

/// The width is a constant, so that no instruction costs a division.
pub struct OutOfOrder<const WIDTH: usize> {
    rules: Reordering,
    /// The next dispatch slot; there are `WIDTH` in a cycle.
    slot: Cycle,
    window: Queue,
    /// When each ALU is free, the earliest first.
    alus: [Cycle; WIDTH],
    multiplier_free_at: Cycle,
    port_free_at: Cycle,
    neon: Neon,
}

impl<const WIDTH: usize> OutOfOrder<WIDTH> {
    pub fn new(core: &Core, rules: Reordering) -> Self {
        Self {
            rules,
            slot: 0,
            window: Queue::new(rules.window),
            alus: [0; _],
            multiplier_free_at: 0,
            port_free_at: 0,
            neon: Neon::new(core),
        }
    }

    #[inline(always)]
    fn first_slot_of(cycle: Cycle) -> Cycle {
        WIDTH as Cycle * cycle
    }

    #[inline(always)]
    fn cycle_of(slot: Cycle) -> Cycle {
        (slot as u64 / WIDTH as u64) as Cycle
    }

    /// Takes an ALU for `cycles`, no earlier than `earliest`. Of those that are free, it takes the
    /// one freed last, which leaves the others to instructions that overtake this one.
    #[inline(always)]
    fn take_alu(&mut self, earliest: Cycle, cycles: u8) -> Cycle {
        let alus = self.alus;
        let cycle = later(earliest, alus[0]);
        let mut latest = cycle + Cycle::from(cycles);
        for index in 1..WIDTH {
            let other = if alus[index] <= earliest { alus[index - 1] } else { alus[index] };
            (self.alus[index - 1], latest) = (other.min(latest), other.max(latest));
        }
        self.alus[WIDTH - 1] = latest;
        cycle
    }

    /// When an integer access that `asked` for the port gets it.
    #[inline(always)]
    fn take_port(&mut self, op: &Op, outcome: Outcome, asked: Cycle, units: &mut Units) -> Cycle {
        if outcome.hazard > 0 {
            units.account.suspect(asked + outcome.hazard, Stall::Hazard);
        }
        let cycle = asked + outcome.hazard + Cycle::from(outcome.misalignment);
        self.port_free_at = cycle + Cycle::from(op.issue);
        cycle
    }

    #[inline(always)]
    fn load(&mut self, op: &mut Op, outcome: Outcome, asked: Cycle, units: &mut Units) -> Cycle {
        let cycle = self.take_port(op, outcome, asked, units);
        let mut data = later(cycle, asked + outcome.stored);
        if let Some((over, _)) = units.note_delay(op, outcome, asked) {
            data = data.max(over);
            self.window.block(self.rules.in_flight, data);
        }
        units.registers.write_core_results(op, data);
        units.registers.write(&op.results[1..], cycle);
        cycle
    }

    #[inline(always)]
    fn store(&mut self, op: &mut Op, outcome: Outcome, asked: Cycle, units: &mut Units) -> Cycle {
        let mut cycle = self.take_port(op, outcome, asked, units);
        if let Some((accepted, _)) = units.note_delay(op, outcome, asked) {
            cycle = accepted;
            self.port_free_at = cycle + Cycle::from(op.issue);
        }
        units.registers.write_core_results(op, cycle);
        cycle
    }

    /// Sends a NEON or VFP instruction to its unit, once the queue `accepts` it.
    #[inline(always)]
    fn send(&mut self, op: &Op, earliest: Cycle, accepts: Cycle) -> Cycle {
        let mut sent = later(earliest, accepts);
        if op.occupies & resource::MEMORY != 0 {
            sent = later(self.port_free_at, sent);
            self.port_free_at = sent + Cycle::from(op.issue);
        }
        self.window.take_until(sent + 1);
        sent
    }

    /// Times an instruction for the NEON and VFP unit, which keeps its own account.
    #[inline(always)]
    fn vector(&mut self, op: &mut Op, earliest: Cycle, units: &mut Units) -> Cycle {
        let sent = self.send(op, earliest, self.neon.accepts_at());
        let issued = self.neon.execute(op, sent, units);
        if op.access.kind == Kind::ToCore {
            units.registers.write_core_results(op, issued);
        }
        sent
    }
}

impl<const WIDTH: usize> Pipeline for OutOfOrder<WIDTH> {
    fn now(&self) -> Cycle {
        Self::cycle_of(self.slot)
    }

    fn start_block(&mut self, cycle: Cycle, _: bool) {
        self.slot = self.slot.max(Self::first_slot_of(cycle));
    }

    fn visit(&mut self, visitor: &mut impl Visitor, base: Cycle, registers: &mut Scoreboard) {
        visitor.exact(&mut self.slot, Self::first_slot_of(base));
        let now = self.now();
        self.window.visit(visitor, now, self.rules.in_flight);
        let others = [&mut self.multiplier_free_at, &mut self.port_free_at];
        self.alus.iter_mut().chain(others).for_each(|time| visitor.time(time, now));
        self.neon.visit(visitor, now, registers);
    }

    #[inline(always)]
    fn execute(&mut self, op: &mut Op, bus: &mut impl Bus, units: &mut Units) -> Option<Cycle> {
        let slot = later(self.slot, Self::first_slot_of(self.window.free_at()));
        self.slot = slot + Cycle::from(op.slots);
        let dispatched = Self::cycle_of(slot);
        let mut earliest = dispatched;
        if op.vector.uses_core_registers {
            earliest = units.registers.wait_for_core(earliest, op);
        }
        let cycle = match op.access.kind {
            Kind::Alu => {
                let cycle = self.take_alu(earliest, op.issue);
                units.registers.write_core_results(op, cycle);
                cycle
            }
            Kind::Load => {
                bus.check(op.access)?;
                let asked = later(earliest, self.port_free_at);
                self.load(op, bus.access(op.access, asked), asked, units)
            }
            Kind::Store => {
                bus.check(op.access)?;
                let asked = later(earliest, self.port_free_at);
                self.store(op, bus.access(op.access, asked), asked, units)
            }
            Kind::Branch => {
                units.registers.write_core_results(op, earliest);
                earliest
            }
            Kind::Multiply => {
                earliest = units.registers.wait_for_accumulators(earliest, op, 0);
                let cycle = self.take_alu(earliest.max(self.multiplier_free_at), 1);
                self.multiplier_free_at = cycle + Cycle::from(op.issue);
                units.registers.write_core_results(op, cycle);
                units.registers.forward(&op.results, self.multiplier_free_at);
                cycle
            }
            Kind::Preload => {
                bus.check(op.access)?;
                let asked = later(earliest, self.port_free_at);
                let delay = units.note_delay(op, bus.access(op.access, asked), asked);
                let cycle = delay.map_or(asked, |(accepted, _)| accepted);
                self.port_free_at = cycle + Cycle::from(op.issue);
                cycle
            }
            Kind::System => {
                let cycle = earliest.max(units.account.frontier());
                self.slot = Self::first_slot_of(cycle + Cycle::from(op.issue));
                units.registers.write_core_results(op, cycle);
                cycle
            }
            Kind::Vector | Kind::ToCore => return Some(self.vector(op, earliest, units)),
            Kind::VectorLoad | Kind::VectorStore => {
                bus.check(op.access)?;
                let sent = self.send(op, earliest, self.neon.accepts_access_at(op));
                self.neon.access(op, sent, bus, units);
                units.registers.write_core_results(op, sent);
                return Some(sent);
            }
        };
        self.window.take_until(cycle + 1);
        units.account.issue(op, cycle, cycle > earliest || cycle == dispatched);
        Some(cycle)
    }
}
