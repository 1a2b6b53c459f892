//! One core with its caches, which runs blocks one after another.

use super::Cycle;
use super::account::Account;
use super::block::{Block, Exit};
use super::front_end::FrontEnd;
use super::hazards::Hazards;
use super::in_order::InOrder;
use super::memory::{Delay, Memory};
use super::op::{Op, Scoreboard};
use super::out_of_order::OutOfOrder;
use crate::config::board::Board;
use crate::config::profile::Stall;

/// The integer pipeline, which is where the two cores differ most.
pub trait Pipeline {
    /// The cycle that in-order issue or dispatch has reached.
    fn now(&self) -> Cycle;

    /// The next instruction is not there before `cycle`.
    fn start_block(&mut self, cycle: Cycle, after_taken_branch: bool);

    /// Times one instruction of a block whose accesses went to `addresses`. Returns the cycle in
    /// which it would resolve as a branch, or nothing if it faulted.
    fn execute(&mut self, op: &mut Op, addresses: &[u32], units: &mut Units) -> Option<Cycle>;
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
    #[inline(always)]
    pub fn note_delay(&mut self, op: &mut Op, delay: Delay, hidden: Cycle) -> Cycle {
        op.rest.cost.l1_misses += self.memory.misses.l1;
        op.rest.cost.l2_misses += self.memory.misses.l2;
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
    state: Box<State>,
}

struct State {
    units: Units,
    front_end: FrontEnd,
    /// The block that ran last, how it ended, and when.
    previous: usize,
    exit: Exit,
    resolved: Cycle,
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
        let units = Units {
            registers: Scoreboard::new(),
            memory: Memory::new(board),
            hazards: Hazards::new(core),
            account: Account::new(),
        };
        let (front_end, exit) = (FrontEnd::new(core), Exit::default());
        let state = State { units, front_end, previous: 0, exit, resolved: 0, instructions: 0 };
        Self { pipeline, state: Box::new(state) }
    }

    /// Cycles so far.
    pub fn cycles(&self) -> u64 {
        self.state.units.account.frontier() as u64
    }

    /// Instructions so far.
    pub fn instructions(&self) -> u64 {
        self.state.instructions
    }

    /// The next block belongs to another thread, and does not follow from the last.
    pub fn switch_thread(&mut self) {
        self.state.exit = Exit::default();
    }

    /// Runs `blocks[index]`, whose accesses went to `addresses`. Always pass the same blocks.
    ///
    /// An access that was sure to happen and did not is a fault, and the block ends before it.
    #[inline(always)]
    pub fn run(&mut self, blocks: &mut [Block], index: usize, addresses: &[u32]) {
        match &mut self.pipeline {
            AnyPipeline::InOrder(core) => self.state.run(&mut **core, blocks, index, addresses),
            AnyPipeline::OutOfOrder(core) => self.state.run(&mut **core, blocks, index, addresses),
        }
    }
}

impl State {
    #[inline(never)]
    fn run(
        &mut self,
        pipeline: &mut impl Pipeline,
        blocks: &mut [Block],
        index: usize,
        addresses: &[u32],
    ) {
        let start = blocks[index].address;
        if let Some(lost_until) = self.front_end.branch(self.exit, self.resolved, start)
            && let Some(branch) = blocks[self.previous].ops.last_mut()
        {
            branch.rest.cost.mispredicts += 1;
            self.units.account.hold(branch, lost_until, Stall::Mispredict);
        }
        let block = &mut blocks[index];
        let mut cycle = self.front_end.fetch(block, pipeline.now(), &mut self.units);
        pipeline.start_block(cycle, start != self.exit.next);
        (self.previous, self.exit) = (index, block.exit);
        block.runs += 1;
        self.instructions += block.ops.len() as u64;

        let mut ops = block.ops.iter_mut();
        while let Some(op) = ops.next() {
            let Some(executed) = pipeline.execute(op, addresses, &mut self.units) else {
                op.rest.faults += 1;
                self.instructions -= 1 + ops.len() as u64;
                self.exit = Exit::default();
                break;
            };
            cycle = executed;
        }
        self.resolved = cycle;
    }
}
