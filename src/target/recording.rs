//! Feeds the records of a trace to the cycle model.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;

use super::launch;
use super::measurement::BlockCost;
use super::profile::{Flow, Place};
use super::protocol::{DEFINE_BLOCK, DEFINE_FILE, HAS_SLOT, THUMB};
use super::ring::Consumer;
use crate::config::board::Board;
use crate::config::profile::Cost;
use crate::timing::{Block, Code, Cpu, Decoder, Word};

const UNDEFINED: u32 = u32::MAX;
/// Timings that the first thread remembers. The nth has an nth as many, to bound the memory of all.
const TIMINGS: usize = 1 << 17;

/// Everything learnt about a run so far.
pub struct Recording<'a> {
    board: &'a Board,
    decoder: Decoder,
    /// One for each channel.
    cpus: Vec<Option<Cpu>>,
    /// Each distinct piece of code, however often QEMU translated it.
    pub blocks: Vec<Block>,
    by_code: HashMap<(Code, u32), u32>,
    /// The index in `blocks` for each of the tracer's numbers.
    by_number: Vec<u32>,
    /// Where each block came from, and the paths of the files.
    pub places: Vec<Place>,
    pub files: HashMap<u32, String>,
    /// Jumps and calls, if a profile is wanted.
    pub flow: Option<Flow>,
}

impl<'a> Recording<'a> {
    pub fn new(board: &'a Board, profiled: bool) -> Result<Self> {
        Ok(Self {
            board,
            decoder: Decoder::new(&board.core)?,
            cpus: Vec::new(),
            blocks: Vec::new(),
            by_code: HashMap::new(),
            by_number: Vec::new(),
            places: Vec::new(),
            files: HashMap::new(),
            flow: profiled.then(Flow::default),
        })
    }

    pub fn instructions(&self) -> u64 {
        self.cpus.iter().flatten().map(Cpu::instructions).sum()
    }

    /// Brings the blocks' costs up to date.
    pub fn settle(&mut self) {
        self.cpus.iter_mut().flatten().for_each(|cpu| cpu.settle(&mut self.blocks));
    }

    pub fn cost(&self) -> Cost {
        self.blocks.iter().flat_map(Block::timed).map(|timed| timed.cost).sum()
    }

    pub fn blocks_of(&self, program: &Path) -> Vec<BlockCost> {
        let program = program.canonicalize().unwrap_or_default();
        let is_program =
            |path: &String| launch::is_program_copy(path) || program == Path::new(path);
        let own = (self.blocks.iter().zip(&self.places))
            .filter(|(_, place)| self.files.get(&place.file).is_some_and(is_program));
        let describe = |(block, place): (&Block, &Place)| {
            let Cost { cycles, instructions, .. } = block.timed().map(|timed| timed.cost).sum();
            BlockCost { offset: place.offset, cycles, instructions, first_cycle: place.first_cycle }
        };
        own.map(describe).collect()
    }

    pub fn unknown_instructions(&self) -> BTreeMap<&'static str, u64> {
        let mut counts = BTreeMap::new();
        for timed in self.blocks.iter().flat_map(Block::timed) {
            if let Some(name) = timed.unknown.filter(|_| timed.cost.instructions > 0) {
                *counts.entry(name).or_default() += timed.cost.instructions;
            }
        }
        counts
    }

    /// Times the block records at the start of `words`, and returns where they end.
    fn run_blocks(&mut self, channel: usize, words: &[u32], end: usize) -> usize {
        if self.cpus.len() <= channel {
            self.cpus.resize_with(channel + 1, || None);
        }
        let cpu = self.cpus[channel]
            .get_or_insert_with(|| Cpu::remembering(self.board, TIMINGS / (channel + 1)));
        let mut at = 0;
        while at < end {
            let index = self.by_number.get(words[at] as usize).copied().unwrap_or(UNDEFINED);
            let Some(block) = self.blocks.get(index as usize) else { break };
            let next = at + 1 + block.addresses();
            if let Some(flow) = &mut self.flow {
                flow.enter(channel, index as usize, &self.blocks, cpu);
                flow.steps.note(index as usize, &words[at + 1..next]);
            }
            cpu.run(&mut self.blocks, index as usize, &words[at + 1..next]);
            at = next;
        }
        at
    }

    /// Reads a definition, and returns its length.
    fn define_block(&mut self, channel: usize, words: &[u32]) -> usize {
        let (header, rest) = words.split_first_chunk().expect("a definition is whole");
        let [_, number, address, state, file, offset, count] = *header;
        let (pairs, _) = rest[..2 * count as usize].as_chunks();
        let word = |&[bits, size]: &[u32; 2]| Word {
            bits,
            size: size as u8,
            has_address: size & HAS_SLOT != 0,
        };
        let (thumb, it_state) = (state & THUMB != 0, state as u8);
        let code = Code { address, thumb, it_state, words: pairs.iter().map(word).collect() };
        let index = *self.by_code.entry((code, offset)).or_insert_with_key(|(code, _)| {
            self.blocks.push(self.decoder.decode(code));
            let first_cycle =
                self.cpus.get(channel).and_then(Option::as_ref).map_or(0, Cpu::cycles);
            self.places.push(Place { file, offset, first_cycle });
            self.blocks.len() as u32 - 1
        });
        if self.by_number.len() <= number as usize {
            self.by_number.resize(number as usize + 1, UNDEFINED);
        }
        self.by_number[number as usize] = index;
        header.len() + 2 * pairs.len()
    }

    /// Reads a file's name, and returns the record's length.
    fn define_file(&mut self, words: &[u32]) -> usize {
        let (header, rest) = words.split_first_chunk().expect("a definition is whole");
        let [_, number, length] = *header;
        let bytes = rest.iter().flat_map(|word| word.to_le_bytes()).take(length as usize);
        self.files.insert(number, String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned());
        header.len() + (length as usize).div_ceil(4)
    }
}

impl Consumer for Recording<'_> {
    fn consume(&mut self, channel: usize, words: &[u32], end: usize) -> usize {
        let mut at = 0;
        while at < end {
            let rest = &words[at..];
            let length = match rest[0] {
                DEFINE_BLOCK => self.define_block(channel, rest),
                DEFINE_FILE => self.define_file(rest),
                _ => self.run_blocks(channel, rest, end - at),
            };
            if length == 0 {
                break;
            }
            at += length;
        }
        at
    }

    fn close(&mut self, channel: usize) {
        if let Some(Some(cpu)) = self.cpus.get_mut(channel) {
            cpu.switch_thread();
            if let Some(flow) = &mut self.flow {
                flow.end_thread(channel, cpu);
            }
        }
    }
}
