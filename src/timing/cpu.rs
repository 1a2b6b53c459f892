//! One core with its caches, which runs blocks one after another.

use super::account::Account;
use super::block::{Block, Exit};
use super::front_end::FrontEnd;
use super::hazards::Hazards;
use super::in_order::InOrder;
use super::memory::{Delay, Memory};
use super::op::{Op, Scoreboard};
use super::out_of_order::OutOfOrder;
use super::{Cycle, NO_ACCESS};
use crate::config::board::Board;
use crate::config::profile::Stall;

/// The integer pipeline, which is where the two cores differ most.
pub trait Pipeline {
    /// The cycle that in-order issue or dispatch has reached.
    fn now(&self) -> Cycle;

    /// The next instruction is not there before `cycle`.
    fn wait_for_fetch(&mut self, cycle: Cycle);

    /// Times one instruction, and returns the cycle in which it would resolve as a branch.
    fn execute(&mut self, op: &mut Op, address: u32, units: &mut Units) -> Cycle;
}

/// What the pipelines and the NEON unit share.
pub struct Units {
    pub registers: Scoreboard,
    pub memory: Memory,
    pub hazards: Hazards,
    pub account: Account,
}

impl Delay {
    pub fn cause(self) -> Stall {
        if self.for_dram { Stall::Dram } else { Stall::L2 }
    }
}

impl Units {
    /// Counts the misses of `op`. Returns when its delay, less `hidden` cycles, is over.
    pub fn note_delay(&mut self, op: &mut Op, delay: Delay, hidden: Cycle) -> Cycle {
        op.rest.cost.l1_misses += u64::from(delay.l1_misses);
        op.rest.cost.l2_misses += u64::from(delay.l2_misses);
        let over = delay.until - hidden;
        if over > self.account.frontier() + 1 {
            self.account.suspect(over, delay.cause());
        }
        over
    }
}

enum AnyPipeline {
    InOrder(Box<InOrder>),
    OutOfOrder(Box<OutOfOrder>),
}

/// The model of one core of a board.
pub struct Cpu {
    pipeline: AnyPipeline,
    units: Box<Units>,
    front_end: FrontEnd,
    /// The block that ran last, how it ended, and when.
    previous: (usize, Exit, Cycle),
    instructions: u64,
}

impl Cpu {
    /// A core with empty caches.
    pub fn new(board: &Board) -> Self {
        let core = &board.core;
        let pipeline = match core.reordering {
            None => AnyPipeline::InOrder(Box::new(InOrder::new(core))),
            Some(rules) => AnyPipeline::OutOfOrder(Box::new(OutOfOrder::new(core, rules))),
        };
        let units = Box::new(Units {
            registers: Scoreboard::new(),
            memory: Memory::new(board),
            hazards: Hazards::new(core),
            account: Account::new(),
        });
        let (front_end, previous) = (FrontEnd::new(core), Default::default());
        Self { pipeline, units, front_end, previous, instructions: 0 }
    }

    /// Cycles so far.
    pub fn cycles(&self) -> u64 {
        self.units.account.frontier() as u64
    }

    /// Instructions so far.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    /// The next block belongs to another thread, and does not follow from the last.
    pub fn switch_thread(&mut self) {
        self.previous.1 = Exit::default();
    }

    /// Runs `blocks[index]`, whose accesses went to `addresses`. Always pass the same blocks.
    ///
    /// An access that was sure to happen and did not is a fault, and the block ends before it.
    #[inline(always)]
    pub fn run(&mut self, blocks: &mut [Block], index: usize, addresses: &[u32]) {
        let (previous, exit, resolved) = self.previous;
        if let Some(lost_until) = self.front_end.branch(exit, resolved, blocks[index].address)
            && let Some(branch) = blocks[previous].ops.last_mut()
        {
            branch.rest.cost.mispredicts += 1;
            self.units.account.hold(branch, lost_until, Stall::Mispredict);
        }
        let block = &mut blocks[index];
        let (front_end, units) = (&mut self.front_end, &mut *self.units);
        let (executed, resolved) = match &mut self.pipeline {
            AnyPipeline::InOrder(core) => run_on(&mut **core, front_end, units, block, addresses),
            AnyPipeline::OutOfOrder(core) => {
                run_on(&mut **core, front_end, units, block, addresses)
            }
        };
        self.instructions += executed as u64;
        let exit = if executed == block.ops.len() { block.exit } else { Exit::default() };
        self.previous = (index, exit, resolved);
    }
}

/// Returns how many instructions ran, and when the last did.
#[inline(always)]
fn run_on(
    pipeline: &mut impl Pipeline,
    front_end: &mut FrontEnd,
    units: &mut Units,
    block: &mut Block,
    addresses: &[u32],
) -> (usize, Cycle) {
    let arrival = front_end.fetch(block, pipeline.now(), units);
    pipeline.wait_for_fetch(arrival);
    block.runs += 1;
    let mut cycle = arrival;
    for (executed, op) in block.ops.iter_mut().enumerate() {
        let address = addresses.get(usize::from(op.address_index)).copied().unwrap_or(NO_ACCESS);
        if op.always_accesses && address == NO_ACCESS {
            op.rest.faults += 1;
            return (executed, cycle);
        }
        cycle = pipeline.execute(op, address, units);
    }
    (block.ops.len(), cycle)
}
