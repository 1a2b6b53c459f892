//! The NEON and VFP unit, which takes instructions from a queue and issues them in order.

use super::bus::{Bus, Outcome};
use super::op::{Kind, Op, Scoreboard, Side};
use super::queue::Queue;
use super::snapshot::Visitor;
use super::time::{Cycle, later};
use super::units::Units;
use crate::config::core::{self, Core};
use crate::config::profile::Stall;

pub struct Neon {
    rules: core::Neon,
    instructions: Queue,
    loaded_data: Queue,
    /// The last cycle of the latest instruction; the next may start in it, on the other pipe.
    last_cycle: Cycle,
    /// When each `Pipe` is free.
    pipes: [Cycle; 2],
    /// When all results so far of each `Side` are written.
    sides: [Cycle; 4],
    divider_free_at: Cycle,
    /// Only the latest multiply can forward to an accumulator.
    last_multiply_ends: Cycle,
    /// When the path from L1 is free, and when the stores so far have drained to it.
    load_path_free_at: Cycle,
    stores_drained_at: Cycle,
}

impl Neon {
    pub fn new(core: &Core) -> Self {
        Self {
            rules: core.neon,
            instructions: Queue::new(core.neon.queue.max(1)),
            loaded_data: Queue::new(core.neon.load_queue),
            last_cycle: 0,
            pipes: [0; _],
            sides: [0; _],
            divider_free_at: 0,
            last_multiply_ends: 0,
            load_path_free_at: 0,
            stores_drained_at: 0,
        }
    }

    /// Visits its state and that of the `registers`. Nothing is sent to it before `now`.
    pub fn visit(&mut self, visitor: &mut impl Visitor, now: Cycle, registers: &mut Scoreboard) {
        // It is compared with the times at which the registers can be forwarded.
        let earliest = registers.visit(visitor, now);
        visitor.time(&mut self.last_multiply_ends, earliest);
        self.instructions.visit(visitor, now, 0);
        self.loaded_data.visit(visitor, now, 0);
        let others = [
            &mut self.last_cycle,
            &mut self.divider_free_at,
            &mut self.load_path_free_at,
            &mut self.stores_drained_at,
        ];
        let awaited = &mut self.sides[..Side::Neither as usize];
        for time in self.pipes.iter_mut().chain(awaited).chain(others) {
            visitor.time(time, now);
        }
    }

    /// When the queue has room for an instruction.
    #[inline(always)]
    pub fn accepts_at(&self) -> Cycle {
        self.instructions.free_at()
    }

    /// When the queues have room for a load or a store.
    #[inline(always)]
    pub fn accepts_access_at(&self, op: &Op) -> Cycle {
        let data = if op.access.kind == Kind::VectorLoad { self.loaded_data.free_at() } else { 0 };
        self.accepts_at().max(data)
    }

    /// Executes an instruction that is there from `arrives`. Returns when it issues.
    #[inline(always)]
    pub fn execute(&mut self, op: &mut Op, arrives: Cycle, units: &mut Units) -> Cycle {
        let (vector, registers) = (&op.vector, &mut units.registers);
        let [pipe, other_pipe] = vector.pipes.map(|pipe| pipe as usize);
        let pipes = later(self.pipes[pipe], self.pipes[other_pipe]);
        let mut free = later(later(pipes, self.last_cycle), arrives);
        let other_side = self.sides[vector.waits_for as usize];
        if other_side > free {
            units.account.suspect(other_side, Stall::Transfer);
            free = other_side;
        }
        let mut cycle = registers.wait(free, &vector.sources);
        if vector.has_more {
            cycle = registers.wait(cycle, &op.rest.vector_sources);
        }
        if vector.forwards {
            cycle = registers.wait_for_accumulators(cycle, op, self.last_multiply_ends);
        }
        if vector.divider_cycles > 0 {
            (free, cycle) = (free.max(self.divider_free_at), cycle.max(self.divider_free_at));
            self.divider_free_at = cycle + Cycle::from(vector.divider_cycles);
        }

        let end = cycle + Cycle::from(vector.issue);
        (self.pipes[pipe], self.pipes[other_pipe], self.last_cycle) = (end, end, end - 1);
        if vector.alternates {
            self.pipes.reverse();
        }
        let done = &mut self.sides[vector.side as usize];
        *done = later(cycle + Cycle::from(vector.latency), *done);
        self.instructions.take_until(cycle);

        registers.write_vectors(&vector.results, cycle);
        if vector.has_more {
            registers.write_vectors(&op.rest.vector_results, cycle);
        }
        if vector.forwards {
            registers.forward_vectors(&vector.results, end);
            self.last_multiply_ends = end;
        }
        units.account.issue(op, cycle, cycle == free);
        if end - 1 > cycle {
            units.account.occupy(op, end - 1);
        }
        cycle
    }

    /// Executes a load or store that left the integer side in `sent`. Returns when it issues.
    #[inline(always)]
    pub fn access(
        &mut self,
        op: &mut Op,
        sent: Cycle,
        bus: &mut impl Bus,
        units: &mut Units,
    ) -> Cycle {
        let is_load = op.access.kind == Kind::VectorLoad;
        let asked = if is_load { self.load_starts(sent) } else { sent };
        let arrives = match bus.access(op.access, asked) {
            Outcome { is_skipped: true, .. } => sent,
            outcome if is_load => self.load(op, outcome, asked, units),
            outcome => self.store(op, outcome, asked, units),
        };
        let cycle = self.execute(op, arrives, units);
        bus.note_issue(op.access, asked, cycle);
        if is_load {
            self.loaded_data.take_several_until(op.vector.trips, cycle);
        } else {
            let sixteenths =
                u32::from(op.access.bytes) * u32::from(self.rules.store_cycles_per_16_bytes);
            self.stores_drained_at =
                later(cycle, self.stores_drained_at) + Cycle::from((sixteenths / 16).max(1));
        }
        cycle
    }

    /// When a store has somewhere to go.
    #[inline(always)]
    fn store(&self, op: &mut Op, outcome: Outcome, sent: Cycle, units: &mut Units) -> Cycle {
        let accepted = units.note_delay(op, outcome, sent).map_or(sent, |(over, _)| over);
        later(accepted, self.stores_drained_at - Cycle::from(self.rules.store_slack))
            + Cycle::from(outcome.misalignment)
    }

    /// When a load goes to L1.
    #[inline(always)]
    fn load_starts(&self, sent: Cycle) -> Cycle {
        let start = later(sent, self.load_path_free_at);
        if self.rules.loads_wait_for_stores {
            return later(start, self.stores_drained_at - Cycle::from(self.rules.store_slack));
        }
        start
    }

    /// When a load's data reaches the unit.
    #[inline(always)]
    fn load(&mut self, op: &mut Op, outcome: Outcome, start: Cycle, units: &mut Units) -> Cycle {
        self.load_path_free_at =
            start + Cycle::from(op.vector.trips) + Cycle::from(outcome.misalignment);
        let mut arrives = later(start, self.load_path_free_at - Cycle::from(op.vector.issue));
        let hidden = Cycle::from(self.rules.load_slack);
        if let Some((over, _)) = units.note_delay(op, outcome, start - hidden) {
            arrives = arrives.max(over);
        }
        let stored = start + outcome.stored;
        if stored > arrives {
            units.account.suspect(stored, Stall::Hazard);
            return stored;
        }
        arrives
    }
}
