//! An instruction as the pipelines see it, and the scoreboard of its registers.

use std::ops::{Index, IndexMut};

use super::bus::Access;
use super::snapshot::Visitor;
use super::time::{Cycle, later};
use crate::config::profile::{Cost, Stall};
use crate::llvm::disassembler::Encoding;

/// The address given for a load or store that did not happen.
pub const NO_ACCESS: u32 = u32::MAX;

/// Entries of the scoreboard. The core registers come first.
pub mod slot {
    pub const SP: u8 = 13;
    pub const LR: u8 = 14;
    pub const PC: u8 = 15;
    pub const FLAGS: u8 = 16;
    /// The flags of the parallel additions, which `sel` reads.
    pub const LANE_FLAGS: u8 = 17;
    pub const NEVER_WRITTEN: u8 = 18;
    /// So is the entry after it.
    pub const NEVER_READ: u8 = 19;
    /// This and all later entries belong to the NEON and VFP unit.
    pub const FLOAT_FLAGS: u8 = 31;
    pub const FIRST_DOUBLE: u8 = 33;
    pub const FIRST_SINGLE: u8 = 130;
    pub const END: usize = single(32) as usize;

    /// A D register has three entries: for when it was last written whole, for when any of it
    /// was, and a spare. A NEON or VFP result fills two entries, so one write updates both.
    pub const fn whole_double(number: u8) -> u8 {
        FIRST_DOUBLE + 3 * number
    }

    pub const fn double(number: u8) -> u8 {
        whole_double(number) + 1
    }

    /// An S register has one entry and a spare.
    pub const fn single(number: u8) -> u8 {
        FIRST_SINGLE + 2 * number
    }
}

/// A register, and when an instruction reads or writes it, in cycles after issue.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Port {
    pub slot: u8,
    pub time: i8,
}

impl Port {
    pub const NO_SOURCE: Self = Self { slot: slot::NEVER_WRITTEN, time: 0 };
    pub const NO_RESULT: Self = Self { slot: slot::NEVER_READ, time: 0 };

    pub fn read(slot: u8, stage: u8) -> Self {
        Self { slot, time: stage.cast_signed() }
    }

    pub fn write(slot: u8, stage: u8) -> Self {
        Self { slot, time: stage.cast_signed() + 1 }
    }
}

/// What keeps instructions from issuing together on an in-order core. The low bits stand
/// for the core registers that they write. A core that reorders heeds only `MEMORY`.
pub mod resource {
    pub const MULTIPLIER: u32 = 1 << 19;
    pub const MEMORY: u32 = 1 << 20;
    pub const BRANCH: u32 = 1 << 21;
    pub const FIRST_SLOT: u32 = 1 << 22;
    /// The high bits count the slots in use, from a start that makes the last carry into `ALL_SLOTS`.
    pub const ONE_SLOT: u32 = 1 << 23;
    pub const ALL_SLOTS: u32 = 1 << 31;
}

/// How the pipelines treat an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Alu,
    Multiply,
    Branch,
    System,
    Load,
    Store,
    Preload,
    Vector,
    VectorLoad,
    VectorStore,
    ToCore,
}

impl Kind {
    #[inline(always)]
    pub fn reaches_memory(self) -> bool {
        use Kind::*;
        matches!(self, Load | Store | Preload | VectorLoad | VectorStore)
    }
}

/// One instruction. What most instructions need is here, and the remainder behind `rest`.
#[derive(Debug)]
pub struct Op {
    pub access: Access,
    /// Cycles for which it holds its unit on the integer side.
    pub issue: u8,
    /// Dispatch slots, on a core that reorders.
    pub slots: u8,
    /// Whether `rest` lists further core registers.
    pub has_more: bool,
    /// Core registers read.
    pub sources: [Port; 3],
    /// Core registers written. For a load, the first is data and the second the updated base.
    pub results: [Port; 2],
    /// The [`resource`]s that it cannot share, and those that it takes.
    pub conflicts: u32,
    pub occupies: u32,
    pub vector: Vector,
    pub tally: Tally,
    pub rest: Box<Rest>,
}

/// What an instruction has cost so far: its stalls by cause, then the counters named here.
#[derive(Debug, Default, Clone, Copy)]
pub struct Tally(pub [u64; Tally::FAULTS + 1]);

impl Tally {
    pub const ISSUING: usize = Stall::ALL.len();
    pub const L1_MISSES: usize = Self::ISSUING + 1;
    pub const L2_MISSES: usize = Self::ISSUING + 2;
    pub const MISPREDICTS: usize = Self::ISSUING + 3;
    /// Runs of its block that a fault ended here.
    pub const FAULTS: usize = Self::ISSUING + 4;

    pub fn cost(&self) -> Cost {
        let mut cost = Cost {
            cycles: self.0[..=Self::ISSUING].iter().sum(),
            l1_misses: self.0[Self::L1_MISSES],
            l2_misses: self.0[Self::L2_MISSES],
            mispredicts: self.0[Self::MISPREDICTS],
            ..Cost::default()
        };
        Stall::ALL.into_iter().for_each(|cause| cost.stalls[cause] = self[cause]);
        cost
    }
}

impl Index<Stall> for Tally {
    type Output = u64;

    fn index(&self, cause: Stall) -> &u64 {
        &self.0[cause as usize]
    }
}

impl IndexMut<Stall> for Tally {
    fn index_mut(&mut self, cause: Stall) -> &mut u64 {
        &mut self.0[cause as usize]
    }
}

/// The pipes of the NEON and VFP unit.
#[derive(Debug, Clone, Copy)]
pub enum Pipe {
    Arithmetic,
    /// For loads, stores, permutes and transfers.
    Movement,
}

/// Which of the two kinds of work that may exclude each other an instruction is.
#[derive(Debug, Clone, Copy)]
pub enum Side {
    Neon,
    Vfp,
    Neither,
    /// No instruction is on this side, so waiting for it takes no time.
    Empty,
}

/// What the NEON and VFP unit needs to know.
#[derive(Debug)]
pub struct Vector {
    pub sources: [Port; 4],
    pub results: [Port; 2],
    /// Whether `rest` lists further registers.
    pub has_more: bool,
    /// Sources that can follow straight on from a multiply, on either side.
    pub accumulators: [Port; 2],
    pub forwards: bool,
    /// The pipes that it takes: two, or one twice.
    pub pipes: [Pipe; 2],
    /// Whether the pipes are alike, and change places after it has taken one.
    pub alternates: bool,
    /// Cycles for which it holds them, or the divider; and until its result is written.
    pub issue: u8,
    pub divider_cycles: u8,
    pub latency: u8,
    /// Trips to L1, if it is a load or a store.
    pub trips: u8,
    pub side: Side,
    pub waits_for: Side,
    pub uses_core_registers: bool,
}

#[derive(Debug)]
pub struct Rest {
    pub sources: Vec<Port>,
    pub results: Vec<Port>,
    pub vector_sources: Vec<Port>,
    pub vector_results: Vec<Port>,
    pub address: u32,
    pub encoding: Encoding,
    /// LLVM's name for it, if it has no timing class.
    pub unknown: Option<&'static str>,
}

/// When each register's latest value is ready.
pub struct Scoreboard {
    ready: [Cycle; 257],
    /// For a register last written by a multiply: its `ready` time, and when it can be forwarded.
    multiplied: [Cycle; 256],
    forwarded: [Cycle; 256],
}

impl Scoreboard {
    pub fn new() -> Self {
        Self { ready: [0; _], multiplied: [0; _], forwarded: [0; _] }
    }

    /// Nothing reads a register before `now`. Returns the earliest time that it still holds.
    pub fn visit(&mut self, visitor: &mut impl Visitor, now: Cycle) -> Cycle {
        let mut earliest = now;
        for table in [&mut self.ready[..], &mut self.multiplied] {
            table[slot::NEVER_READ.into()..][..2].fill(0);
        }
        visitor.few(&mut self.ready[..slot::END], now, |_, _| {});
        visitor.few(&mut self.multiplied[..slot::END], now, |visitor, slot| {
            visitor.exact(&mut self.forwarded[slot], now);
            earliest = earliest.min(self.forwarded[slot]);
        });
        earliest
    }

    /// The first cycle from `cycle` on in which an instruction that reads `ports` can issue.
    #[inline(always)]
    pub fn wait(&self, mut cycle: Cycle, ports: &[Port]) -> Cycle {
        for port in ports {
            cycle = later(cycle, self.ready[port.slot as usize] - port.time as Cycle);
        }
        cycle
    }

    /// The same for the core registers of `op`.
    #[inline(always)]
    pub fn wait_for_core(&self, cycle: Cycle, op: &Op) -> Cycle {
        let cycle = self.wait(cycle, &op.sources);
        if op.has_more { self.wait(cycle, &op.rest.sources) } else { cycle }
    }

    /// The same for its accumulators, which have a short cut from multiplies that end in `since`
    /// or later.
    #[inline(always)]
    pub fn wait_for_accumulators(&self, mut cycle: Cycle, op: &Op, since: Cycle) -> Cycle {
        for port in op.vector.accumulators {
            let usual = self.wait(cycle, &[port]);
            let (ready, early) =
                (self.multiplied[port.slot as usize], self.forwarded[port.slot as usize]);
            if usual > cycle {
                let is_forwarded = ready == self.ready[port.slot as usize] && early >= since;
                cycle = if is_forwarded { later(cycle, early) } else { usual };
            }
        }
        cycle
    }

    #[inline(always)]
    pub fn write(&mut self, ports: &[Port], issue: Cycle) {
        for port in ports {
            self.ready[port.slot as usize] = issue + port.time as Cycle;
        }
    }

    #[inline(always)]
    pub fn write_vectors(&mut self, ports: &[Port], issue: Cycle) {
        for port in ports {
            self.ready[port.slot as usize..][..2].fill(issue + port.time as Cycle);
        }
    }

    #[inline(always)]
    pub fn write_core_results(&mut self, op: &Op, issue: Cycle) {
        self.write(&op.results, issue);
        if op.has_more {
            self.write(&op.rest.results, issue);
        }
    }

    /// Lets an instruction that issues at `early` accumulate into the results just written.
    #[inline(always)]
    pub fn forward(&mut self, ports: &[Port], early: Cycle) {
        for port in ports {
            self.multiplied[port.slot as usize] = self.ready[port.slot as usize];
            self.forwarded[port.slot as usize] = early;
        }
    }

    /// The same for D registers, which are read at the entry after the one written.
    #[inline(always)]
    pub fn forward_vectors(&mut self, ports: &[Port; 2], early: Cycle) {
        self.forward(&ports.map(|port| Port { slot: port.slot + 1, ..port }), early);
    }
}
