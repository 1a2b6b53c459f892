//! Follows control from block to block, for the loops and calls of a profile.

use std::collections::HashMap;

use super::steps::Steps;
use crate::timing::{Block, Cpu, ExitKind};

/// Deeper calls are counted, but their cost is not followed.
const DEEPEST_CALL: usize = 1 << 16;
/// A return, as after `longjmp`, may unwind this many calls at once.
const LONGEST_UNWIND: usize = 256;

/// The calls from one block to another, and what ran until they returned.
#[derive(Debug, Default, Clone, Copy)]
pub struct Calls {
    pub count: u64,
    pub instructions: u64,
    pub cycles: u64,
}

struct Frame {
    edge: (usize, usize),
    return_address: u32,
    instructions: u64,
    cycles: u64,
}

#[derive(Default)]
struct Thread {
    previous: Option<usize>,
    stack: Vec<Frame>,
}

/// Blocks are named by their index.
#[derive(Default)]
pub struct Flow {
    threads: Vec<Thread>,
    /// For each block, those that a jump has led to, in order.
    pub successors: Vec<Vec<usize>>,
    pub calls: HashMap<(usize, usize), Calls>,
    pub steps: Steps,
}

impl Flow {
    /// The thread on `channel` is about to run `blocks[index]` on `cpu`.
    #[inline(never)]
    pub fn enter(&mut self, channel: usize, index: usize, blocks: &[Block], cpu: &Cpu) {
        if self.threads.len() <= channel {
            self.threads.resize_with(channel + 1, Thread::default);
        }
        let thread = &mut self.threads[channel];
        let Some(previous) = thread.previous.replace(index) else { return };
        let (exit, address) = (blocks[previous].exit(), blocks[index].address());
        let is_taken = address != exit.next;
        match exit.kind {
            ExitKind::Call if is_taken => {
                let edge = (previous, index);
                self.calls.entry(edge).or_default().count += 1;
                if thread.stack.len() < DEEPEST_CALL {
                    let (instructions, cycles) = (cpu.instructions(), cpu.cycles());
                    thread.stack.push(Frame {
                        edge,
                        return_address: exit.next,
                        instructions,
                        cycles,
                    });
                }
            }
            ExitKind::Return if is_taken => {
                let mut recent = thread.stack.iter().rev().take(LONGEST_UNWIND);
                if let Some(inner) = recent.position(|frame| frame.return_address == address) {
                    let depth = thread.stack.len() - 1 - inner;
                    self.unwind(channel, depth, cpu);
                }
            }
            ExitKind::Jump | ExitKind::IndirectJump if is_taken => {
                if self.successors.len() <= previous {
                    self.successors.resize_with(previous + 1, Vec::new);
                }
                let known = &mut self.successors[previous];
                if let Err(place) = known.binary_search(&index) {
                    known.insert(place, index);
                }
            }
            _ => {}
        }
    }

    /// Ends the calls that a thread was still in.
    pub fn end_thread(&mut self, channel: usize, cpu: &Cpu) {
        self.unwind(channel, 0, cpu);
        self.threads[channel].previous = None;
    }

    fn unwind(&mut self, channel: usize, depth: usize, cpu: &Cpu) {
        for frame in self.threads[channel].stack.drain(depth..) {
            let calls = self.calls.entry(frame.edge).or_default();
            calls.instructions += cpu.instructions() - frame.instructions;
            calls.cycles += cpu.cycles() - frame.cycles;
        }
    }
}
