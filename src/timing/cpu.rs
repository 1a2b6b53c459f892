//! One core with its caches, which runs blocks one after another.

use super::account::Account;
use super::block::{Block, Exit};
use super::front_end::FrontEnd;
use super::hazards::Hazards;
use super::in_order::InOrder;
use super::memory::Memory;
use super::op::Scoreboard;
use super::out_of_order::OutOfOrder;
use super::pipeline::{MOST_ISSUE_WIDTH, Pipeline};
use super::time::Cycle;
use super::units::Units;
use crate::config::board::Board;
use crate::config::profile::Stall;

/// A pipeline that is called once a block, with its work on each instruction inlined.
trait AnyPipeline: Send {
    fn run(&mut self, state: &mut State, blocks: &mut [Block], index: usize, addresses: &[u32]);
}

impl<P: Pipeline + Send> AnyPipeline for P {
    fn run(&mut self, state: &mut State, blocks: &mut [Block], index: usize, addresses: &[u32]) {
        state.run(self, blocks, index, addresses);
    }
}

/// The model of one core of a board.
pub struct Cpu {
    pipeline: Box<dyn AnyPipeline>,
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
        let pipeline: Box<dyn AnyPipeline> = match (core.reordering, core.issue_width) {
            (None, _) => Box::new(InOrder::new(core)),
            (Some(rules), 1) => Box::new(OutOfOrder::<1>::new(core, rules)),
            (Some(rules), 2) => Box::new(OutOfOrder::<2>::new(core, rules)),
            (Some(rules), _) => Box::new(OutOfOrder::<MOST_ISSUE_WIDTH>::new(core, rules)),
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
        self.pipeline.run(&mut self.state, blocks, index, addresses);
    }
}

impl State {
    #[inline(always)]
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
