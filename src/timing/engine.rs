//! The parts of a core that see no address: fetch, the pipelines, and the account of their cycles.

use super::account::Account;
use super::block::{Block, Exit};
use super::bus::{Bus, Live};
use super::front_end::FrontEnd;
use super::in_order::InOrder;
use super::op::{Scoreboard, Tally};
use super::out_of_order::OutOfOrder;
use super::pipeline::{MOST_ISSUE_WIDTH, Pipeline};
use super::script::Script;
use super::snapshot::{Restorer, Saver, Visitor};
use super::time::Cycle;
use super::units::Units;
use crate::config::core::Core;
use crate::config::profile::Stall;

/// The way into a block. Blocks are named by their index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Entry {
    /// The block before, unless it faulted or belongs to another thread.
    pub from: Option<u32>,
    pub to: u32,
    pub is_foreseen: bool,
}

impl Entry {
    /// A number that no other entry from the same block has, and is not zero.
    #[inline(always)]
    pub fn key(self) -> u64 {
        (u64::from(self.to) + 1) << 3 | u64::from(self.is_foreseen) << 2
    }
}

/// Where a run starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Start {
    Entry(Entry),
    Within { block: u32, op: u16 },
}

impl Start {
    pub fn block(self) -> u32 {
        match self {
            Self::Entry(entry) => entry.to,
            Self::Within { block, .. } => block,
        }
    }
}

/// Where a run stops: at the end of its block, or before one of its instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    End,
    Interrupted(u16),
    Fault(u16),
}

/// An engine for any pipeline. It is called once a block, with its work on each instruction inlined.
pub trait AnyEngine: Send {
    fn cycles(&self) -> Cycle;

    fn run(&mut self, blocks: &mut [Block], entry: Entry, bus: Live) -> Stop;

    fn rehearse(&mut self, blocks: &mut [Block], start: Start, script: &mut Script) -> Stop;

    /// Appends its state to `bytes`.
    fn save(&mut self, bytes: &mut Vec<u8>);

    /// Takes on a saved state, as if it had been reached after `cycles`.
    fn restore(&mut self, bytes: &[u8], cycles: Cycle);
}

pub fn for_core(core: &Core) -> Box<dyn AnyEngine> {
    match (core.reordering, core.issue_width) {
        (None, _) => Engine::boxed(core, InOrder::new(core)),
        (Some(rules), 1) => Engine::boxed(core, OutOfOrder::<1>::new(core, rules)),
        (Some(rules), 2) => Engine::boxed(core, OutOfOrder::<2>::new(core, rules)),
        (Some(rules), _) => Engine::boxed(core, OutOfOrder::<MOST_ISSUE_WIDTH>::new(core, rules)),
    }
}

struct Engine<P> {
    pipeline: P,
    front_end: FrontEnd,
    units: Units,
    /// When the latest instruction would resolve as a branch.
    resolved: Cycle,
}

impl<P: Pipeline> Engine<P> {
    fn boxed(core: &Core, pipeline: P) -> Box<Self> {
        let units = Units { registers: Scoreboard::new(), account: Account::new() };
        Box::new(Self { pipeline, front_end: FrontEnd::new(core), units, resolved: 0 })
    }

    #[inline(always)]
    fn enter(&mut self, blocks: &mut [Block], entry: Entry, bus: &mut impl Bus) {
        let exit = entry.from.map_or(Exit::default(), |from| blocks[from as usize].exit);
        let target = blocks[entry.to as usize].address;
        if entry.is_foreseen {
            self.front_end.follow(exit, target);
        } else if let Some(branch) = entry.from.and_then(|it| blocks[it as usize].ops.last_mut()) {
            branch.tally.0[Tally::MISPREDICTS] += 1;
            let lost_until = self.front_end.mispredict(self.resolved);
            self.units.account.hold(branch, lost_until, Stall::Mispredict);
        }
        let (block, now) = (&blocks[entry.to as usize], self.pipeline.now());
        self.resolved = self.front_end.fetch(block, now, bus, &mut self.units.account);
        self.pipeline.start_block(self.resolved, target != exit.next);
    }

    #[inline(always)]
    fn time(&mut self, blocks: &mut [Block], start: Start, bus: &mut impl Bus) -> Stop {
        let first = match start {
            Start::Entry(entry) => {
                self.enter(blocks, entry, bus);
                0
            }
            Start::Within { op, .. } => op,
        };
        let ops = &mut blocks[start.block() as usize].ops[first.into()..];
        for (op, number) in ops.iter_mut().zip(first..) {
            if bus.interrupts(op.access) {
                return Stop::Interrupted(number);
            }
            let Some(executed) = self.pipeline.execute(op, bus, &mut self.units) else {
                op.tally.0[Tally::FAULTS] += 1;
                return Stop::Fault(number);
            };
            self.resolved = executed;
        }
        Stop::End
    }

    fn visit(&mut self, visitor: &mut impl Visitor, cycles: Cycle) {
        self.units.account.visit(visitor, cycles);
        self.pipeline.visit(visitor, cycles, &mut self.units.registers);
        self.front_end.visit(visitor, self.pipeline.now());
        visitor.exact(&mut self.resolved, cycles);
    }
}

impl<P: Pipeline + Send> AnyEngine for Engine<P> {
    fn cycles(&self) -> Cycle {
        self.units.account.frontier()
    }

    fn run(&mut self, blocks: &mut [Block], entry: Entry, mut bus: Live) -> Stop {
        self.time(blocks, Start::Entry(entry), &mut bus)
    }

    fn rehearse(&mut self, blocks: &mut [Block], start: Start, script: &mut Script) -> Stop {
        self.time(blocks, start, script)
    }

    fn save(&mut self, bytes: &mut Vec<u8>) {
        self.visit(&mut Saver(bytes), self.cycles());
    }

    fn restore(&mut self, bytes: &[u8], cycles: Cycle) {
        self.visit(&mut Restorer(bytes), cycles);
    }
}
