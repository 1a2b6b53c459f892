//! An instruction as the pipelines see it, and the scoreboard of its registers.

use super::Cycle;
use crate::config::core::Unit;
use crate::config::profile::Cost;
use crate::llvm::disassembler::Encoding;

/// Entries of the scoreboard. The core registers come first.
pub mod slot {
    pub const SP: u8 = 13;
    pub const LR: u8 = 14;
    pub const PC: u8 = 15;
    pub const FLAGS: u8 = 16;
    /// The flags of the parallel additions, which `sel` reads.
    pub const LANE_FLAGS: u8 = 17;
    pub const NEVER_WRITTEN: u8 = 18;
    pub const NEVER_READ: u8 = 19;
    /// This and all later entries belong to the NEON and VFP unit.
    pub const FLOAT_FLAGS: u8 = 31;
    pub const D0: u8 = 32;
    pub const S0: u8 = 64;
}

/// A register, and when an instruction reads or writes it.
///
/// Times are in half cycles after issue. A result that is ready at an odd time takes a fast
/// path to some readers, while those that read at an odd time get it a cycle later.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Port {
    pub slot: u8,
    pub time: u8,
}

impl Port {
    pub const NO_SOURCE: Self = Self { slot: slot::NEVER_WRITTEN, time: 0 };
    pub const NO_RESULT: Self = Self { slot: slot::NEVER_READ, time: 0 };

    pub fn read(slot: u8, stage: u8) -> Self {
        Self { slot, time: 2 * stage }
    }

    pub fn write(slot: u8, stage: u8) -> Self {
        Self { slot, time: 2 * (stage + 1) }
    }
}

/// What keeps two instructions from issuing together on an in-order core. The low bits stand
/// for the core registers that they write.
pub mod resource {
    pub const MEMORY: u32 = 1 << 20;
    pub const BRANCH: u32 = 1 << 21;
    pub const FIRST_SLOT: u32 = 1 << 22;
    pub const SECOND_SLOT: u32 = 1 << 23;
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

/// One instruction. What most instructions need is here, and the remainder behind `rest`.
#[derive(Debug)]
pub struct Op {
    pub kind: Kind,
    /// Cycles for which it holds its unit on the integer side.
    pub issue: u8,
    /// Dispatch slots, on a core that reorders.
    pub slots: u8,
    /// Which of the block's addresses is its own.
    pub address_index: u16,
    /// Bytes moved to or from memory.
    pub bytes: u8,
    /// It crosses a boundary if `address & boundary_mask` exceeds `last_offset`.
    pub boundary_mask: u8,
    pub last_offset: u8,
    /// Whether a missing access can only mean a fault.
    pub always_accesses: bool,
    /// Whether `rest` lists further core registers.
    pub has_more: bool,
    /// Core registers read.
    pub sources: [Port; 3],
    /// Core registers written. For a load, the first is data and the second the updated base.
    pub results: [Port; 2],
    /// The [`resource`]s that it cannot share, and those that it takes.
    pub conflicts: u32,
    pub occupies: u32,
    /// All the cycles charged to it so far.
    pub cycles: u64,
    pub rest: Box<Rest>,
}

#[derive(Debug)]
pub struct Rest {
    pub sources: Vec<Port>,
    pub results: Vec<Port>,
    pub vector_sources: Vec<Port>,
    pub vector_results: Vec<Port>,
    /// Sources that can follow straight on from a multiply.
    pub accumulators: Vec<Port>,
    pub forwards: bool,
    pub unit: Unit,
    /// Cycles for which it holds its unit on the NEON side, and until its result is written.
    pub vector_issue: u8,
    pub vector_latency: u8,
    pub uses_divider: bool,
    /// Whether it is a NEON instruction proper, not one that VFP has too.
    pub is_neon: bool,
    pub uses_core_registers: bool,
    /// Its stalls and misses so far.
    pub cost: Cost,
    /// Runs of its block that a fault ended here.
    pub faults: u64,
    pub address: u32,
    pub encoding: Encoding,
    /// LLVM's name for it, if it has no timing class.
    pub unknown: Option<&'static str>,
}

/// When each register's latest value is ready, in half cycles.
pub struct Scoreboard {
    ready: [Cycle; 256],
    /// For a register last written by a multiply: its `ready` time, and when it can be forwarded.
    forwarded: [(Cycle, Cycle); 256],
}

impl Scoreboard {
    pub fn new() -> Self {
        Self { ready: [0; _], forwarded: [(0, 0); _] }
    }

    /// The first cycle in which an instruction that reads `ports` can issue.
    #[inline(always)]
    pub fn available(&self, ports: &[Port]) -> Cycle {
        let times = ports.iter().map(|port| self.ready[port.slot as usize] - port.time as Cycle);
        times.fold(0, Cycle::max) >> 1
    }

    /// The same for all the core registers of `op`.
    #[inline(always)]
    pub fn core_operands(&self, op: &Op) -> Cycle {
        let first = self.available(&op.sources);
        if op.has_more { first.max(self.available(&op.rest.sources)) } else { first }
    }

    /// The same for accumulators, which take a short cut from multiplies that end in `since` or later.
    #[inline]
    pub fn accumulators(&self, ports: &[Port], since: Cycle) -> Cycle {
        let time = |port: &Port| match self.forwarded[port.slot as usize] {
            (ready, early) if ready == self.ready[port.slot as usize] && early >= since => early,
            _ => self.available(&[*port]),
        };
        ports.iter().map(time).fold(0, Cycle::max)
    }

    #[inline(always)]
    pub fn write(&mut self, ports: &[Port], issue: Cycle) {
        for port in ports {
            self.ready[port.slot as usize] = 2 * issue + port.time as Cycle;
        }
    }

    /// Writes registers that are not renamed, and of which an instruction may write only half.
    #[inline(always)]
    pub fn write_in_order(&mut self, ports: &[Port], issue: Cycle) {
        for port in ports {
            let ready = &mut self.ready[port.slot as usize];
            *ready = (*ready).max(2 * issue + port.time as Cycle);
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
    #[inline]
    pub fn forward(&mut self, ports: &[Port], early: Cycle) {
        for port in ports {
            self.forwarded[port.slot as usize] = (self.ready[port.slot as usize], early);
        }
    }
}
