//! All that the pipelines ask of memory, and all that they learn from it.
//!
//! The pipelines never see an address, and memory never sees a register. So the pipelines' work
//! follows from their state, the code and the [`Outcome`]s, and can be remembered.

use super::block::Block;
use super::hazards::Hazards;
use super::memory::{Delay, Memory, Misses};
use super::op::{Kind, NO_ACCESS};
use super::time::Cycle;
use crate::config::board::Board;
use crate::config::core::LoadStore;

/// What memory needs to know of an instruction.
#[derive(Debug, Clone, Copy)]
pub struct Access {
    pub kind: Kind,
    /// Bytes moved to or from memory.
    pub bytes: u8,
    /// Bits that are clear in an address at which it costs nothing more.
    pub alignment_mask: u8,
    /// Whether a missing access can only mean a fault.
    pub is_certain: bool,
    /// Which of the block's addresses is its own.
    pub index: u16,
}

impl Access {
    #[inline(always)]
    pub fn address(self, addresses: &[u32]) -> u32 {
        addresses.get(usize::from(self.index)).copied().unwrap_or(NO_ACCESS)
    }

    #[inline(always)]
    pub fn faults_at(self, address: u32) -> bool {
        address == NO_ACCESS && self.is_certain
    }

    #[inline(always)]
    fn is_misaligned_at(self, address: u32) -> bool {
        address as u8 & self.alignment_mask != 0
    }
}

/// How an access went, in cycles after it was asked for. The default is an aligned hit in L1.
#[derive(Debug, Default, Clone, Copy)]
pub struct Outcome {
    /// A NEON access failed its condition.
    pub is_skipped: bool,
    /// Cycles more for an integer access, or trips more for a NEON access.
    pub misalignment: u8,
    /// How long NEON's accesses kept an integer access from starting.
    pub hazard: Cycle,
    /// Until a load can have the data of an earlier store.
    pub stored: Cycle,
    /// If it did not simply hit L1.
    pub delay: Option<(Delay, Misses)>,
}

impl Outcome {
    /// Whether it is the default.
    #[inline(always)]
    pub fn is_usual(&self) -> bool {
        !self.is_skipped
            && self.misalignment == 0
            && self.hazard == 0
            && self.stored == 0
            && self.delay.is_none()
    }
}

/// The pipelines' way to memory, during one run of a block.
pub trait Bus {
    /// When the block's code has arrived, if it is asked for in `cycle`.
    fn fetch(&mut self, block: &Block, cycle: Cycle) -> Cycle;

    /// Whether the run is to stop before an instruction, and go on later.
    fn interrupts(&self, access: Access) -> bool;

    /// Nothing, if the next access is a fault.
    fn check(&self, access: Access) -> Option<()>;

    /// Makes an access that is ready in `cycle`.
    fn access(&mut self, access: Access, cycle: Cycle) -> Outcome;

    /// The NEON access that was `asked` for last has `issued`.
    fn note_issue(&mut self, access: Access, asked: Cycle, issued: Cycle);
}

/// The parts of a core that depend on addresses.
pub struct MemorySystem {
    pub memory: Memory,
    hazards: Hazards,
    rules: LoadStore,
    /// Only on a core that reorders must a load wait for an integer store.
    store_to_load: Option<u8>,
}

impl MemorySystem {
    pub fn new(board: &Board) -> Self {
        let core = &board.core;
        Self {
            memory: Memory::new(board),
            hazards: Hazards::new(core),
            rules: core.load_store,
            store_to_load: core.reordering.map(|rules| rules.store_to_load),
        }
    }

    #[inline(always)]
    pub fn access(&mut self, access: Access, address: u32, cycle: Cycle) -> Outcome {
        let mut outcome = Outcome::default();
        let delay = match access.kind {
            Kind::Load => self.load(access, address, cycle, &mut outcome),
            Kind::Store => self.store(access, address, cycle, &mut outcome),
            Kind::Preload => self.memory.preload(address, cycle),
            _ if address == NO_ACCESS => return Outcome { is_skipped: true, ..outcome },
            Kind::VectorLoad => {
                outcome.misalignment = access.is_misaligned_at(address).into();
                outcome.stored = (self.hazards.neon_load(address, access.bytes) - cycle).max(0);
                self.memory.neon_load(address, access.bytes, cycle)
            }
            _ => {
                outcome.misalignment = access.is_misaligned_at(address).into();
                self.memory.store(address, access.bytes, cycle)
            }
        };
        let relative = |delay: Delay| Delay { until: delay.until - cycle, ..delay };
        Outcome { delay: delay.map(|delay| (relative(delay), self.memory.misses)), ..outcome }
    }

    #[inline(always)]
    pub fn note_issue(&mut self, access: Access, address: u32, asked: Cycle, issued: Cycle) {
        match access.kind {
            Kind::VectorLoad => self.hazards.note_neon_load(address, access.bytes, issued),
            Kind::VectorStore => self.hazards.note_neon_store(address, access.bytes, asked, issued),
            _ => {}
        }
    }

    #[inline(always)]
    fn load(
        &mut self,
        access: Access,
        address: u32,
        cycle: Cycle,
        outcome: &mut Outcome,
    ) -> Option<Delay> {
        if self.store_to_load.is_some() {
            outcome.stored = (self.hazards.after_core_store(address) - cycle).max(0);
        }
        let start = self.start(access, address, cycle, outcome)?;
        self.memory.load(address, access.bytes, start)
    }

    #[inline(always)]
    fn store(
        &mut self,
        access: Access,
        address: u32,
        cycle: Cycle,
        outcome: &mut Outcome,
    ) -> Option<Delay> {
        let start = self.start(access, address, cycle, outcome)?;
        let delay = self.memory.store(address, access.bytes, start);
        if let Some(cycles) = self.store_to_load {
            let accepted = delay.map_or(start, |delay| delay.until);
            self.hazards.note_core_store(address, accepted + Cycle::from(cycles));
        }
        delay
    }

    /// When an integer access goes to L1, or nothing if it failed its condition.
    #[inline(always)]
    fn start(
        &self,
        access: Access,
        address: u32,
        cycle: Cycle,
        outcome: &mut Outcome,
    ) -> Option<Cycle> {
        if address == NO_ACCESS {
            return None;
        }
        let is_store = access.kind == Kind::Store;
        if self.hazards.are_possible(cycle) {
            let clear = self.hazards.core_access(address, access.bytes, is_store);
            outcome.hazard = (clear - cycle).max(0);
        }
        if access.is_misaligned_at(address) {
            let rules = &self.rules;
            let boundary = if is_store { rules.store_boundary } else { rules.load_boundary };
            let crosses = address % boundary + u32::from(access.bytes.min(4)) > boundary;
            outcome.misalignment =
                if crosses { rules.crossing_penalty } else { rules.misaligned_penalty };
        }
        Some(cycle + outcome.hazard + Cycle::from(outcome.misalignment))
    }
}

/// The real memory system, with the addresses of one run of a block.
pub struct Live<'a> {
    pub system: &'a mut MemorySystem,
    pub addresses: &'a [u32],
}

impl Bus for Live<'_> {
    #[inline(always)]
    fn fetch(&mut self, block: &Block, cycle: Cycle) -> Cycle {
        self.system.memory.fetch(block.address, block.exit.next, cycle)
    }

    #[inline(always)]
    fn interrupts(&self, _: Access) -> bool {
        false
    }

    #[inline(always)]
    fn check(&self, access: Access) -> Option<()> {
        (!access.faults_at(access.address(self.addresses))).then_some(())
    }

    #[inline(always)]
    fn access(&mut self, access: Access, cycle: Cycle) -> Outcome {
        self.system.access(access, access.address(self.addresses), cycle)
    }

    #[inline(always)]
    fn note_issue(&mut self, access: Access, asked: Cycle, issued: Cycle) {
        self.system.note_issue(access, access.address(self.addresses), asked, issued);
    }
}
