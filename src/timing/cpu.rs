//! One core with its caches, which runs blocks one after another.

use super::block::{Block, Exit, ExitKind};
use super::branch::Predictor;
use super::bus::{Live, MemorySystem};
use super::engine::{self, AnyEngine, Entry, Stop};
use super::memo::Stage;
use super::replay::Replay;
use super::thrift::Thrift;
use crate::config::board::Board;

/// The model of one core of a board.
pub struct Cpu {
    system: Box<MemorySystem>,
    predictor: Predictor,
    engine: Box<dyn AnyEngine>,
    /// While it replays, the replay has the pipelines' state, and otherwise the engine.
    replay: Replay,
    is_replaying: bool,
    thrift: Thrift,
    /// The block that ran last, and how it ended.
    previous: Option<u32>,
    exit: Exit,
    instructions: u64,
}

impl Cpu {
    /// A core with empty caches, which remembers no timing.
    pub fn new(board: &Board) -> Self {
        Self::remembering(board, 0)
    }

    /// The same, but faster on code that repeats: it remembers the timing of up to about this many
    /// accesses and branches, at some 350 bytes each. That changes no result, but the blocks have
    /// their costs only after [`Self::settle`].
    pub fn remembering(board: &Board, timings: usize) -> Self {
        Self {
            system: Box::new(MemorySystem::new(board)),
            predictor: Predictor::new(&board.core.front_end),
            engine: engine::for_core(&board.core),
            replay: Replay::default(),
            is_replaying: false,
            thrift: Thrift::new(timings),
            previous: None,
            exit: Exit::default(),
            instructions: 0,
        }
    }

    #[cfg(test)]
    pub(super) fn learn_at_any_cost(&mut self) {
        self.thrift.credit = i64::MAX / 2;
    }

    /// Cycles so far.
    pub fn cycles(&self) -> u64 {
        (if self.is_replaying { self.replay.cycles() } else { self.engine.cycles() }) as u64
    }

    /// Instructions so far.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    /// The next block belongs to another thread, and does not follow from the last.
    pub fn switch_thread(&mut self) {
        (self.previous, self.exit) = (None, Exit::default());
        if self.is_replaying {
            self.replay.hand_back(&mut *self.engine);
            self.replay.take_over(&mut *self.engine);
        }
    }

    /// Brings the costs in `blocks` up to date.
    pub fn settle(&mut self, blocks: &mut [Block]) {
        self.replay.memo.settle(blocks);
    }

    /// Runs `blocks[index]`, whose accesses went to `addresses`. Always pass the same blocks.
    ///
    /// An access that was sure to happen and did not is a fault, and the block ends before it.
    #[inline(always)]
    pub fn run(&mut self, blocks: &mut [Block], index: usize, addresses: &[u32]) {
        let block = &mut blocks[index];
        let (exit, start) = (std::mem::replace(&mut self.exit, block.exit), block.address);
        let is_foreseen = exit.kind == ExitKind::None || self.predictor.resolve(exit, start);
        let to = index as u32;
        let entry = Entry { from: self.previous.replace(to), to, is_foreseen };
        block.runs += 1;
        self.instructions += block.ops.len() as u64;

        let (engine, bus) = (&mut *self.engine, Live { system: &mut self.system, addresses });
        let (stop, is_due) = if self.is_replaying {
            let stop =
                self.replay.run(entry, start != exit.next, bus, &mut Stage { engine, blocks });
            (stop, self.thrift.is_time_to_check(self.replay.memo.node_count()))
        } else {
            (engine.run(blocks, entry, bus), self.thrift.is_time_to_resume(self.instructions))
        };
        if let Stop::Fault(op) = stop {
            self.instructions -= (blocks[index].ops.len() - usize::from(op)) as u64;
            (self.previous, self.exit) = (None, Exit::default());
        }
        if is_due {
            self.review(blocks);
        }
    }

    /// Starts or stops replaying, and empties a memo that is full.
    #[cold]
    fn review(&mut self, blocks: &mut [Block]) {
        if !self.is_replaying {
            self.is_replaying = true;
            self.replay.take_over(&mut *self.engine);
            return self.thrift.resume(self.instructions, self.replay.memo.node_count());
        }
        if self.thrift.goes_on(self.instructions, self.replay.memo.node_count()) {
            return;
        }
        self.is_replaying = false;
        self.replay.hand_back(&mut *self.engine);
        if self.thrift.is_full(self.replay.memo.node_count()) {
            std::mem::take(&mut self.replay).memo.settle(blocks);
        }
    }
}
