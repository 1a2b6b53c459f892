//! A set-associative cache with random replacement, as both cores have.

use super::Cycle;

/// Entries in the table of likely places, for each line of the cache.
const GUESSES_PER_LINE: usize = 4;
const EMPTY: u32 = u32::MAX;

/// A line that is in a cache or on its way there.
#[derive(Debug, Clone, Copy)]
pub struct Line {
    /// Its address, divided by the line length.
    pub number: u32,
    /// When its data arrives.
    pub ready: Cycle,
    pub from_dram: bool,
    pub dirty: bool,
    /// Whether the hardware prefetcher asked for it, and nothing has used it yet.
    pub prefetched: bool,
}

impl Line {
    pub fn new(number: u32, ready: Cycle, from_dram: bool) -> Self {
        Self { number, ready, from_dram, dirty: false, prefetched: false }
    }
}

pub struct Cache {
    lines: Vec<Line>,
    /// Where a line with these low bits was last found, which saves searching the ways.
    guesses: Vec<u32>,
    ways: usize,
    set_mask: usize,
    random: u32,
}

impl Cache {
    pub fn new(kib: u32, ways: u32, line_bytes: u32) -> Self {
        let (lines, ways) = (((kib << 10) / line_bytes) as usize, ways as usize);
        Self {
            lines: vec![Line::new(EMPTY, 0, false); lines],
            guesses: vec![0; (lines * GUESSES_PER_LINE).next_power_of_two()],
            ways,
            set_mask: lines / ways - 1,
            random: 1,
        }
    }

    #[inline(always)]
    pub fn find(&mut self, number: u32) -> Option<&mut Line> {
        let guess = self.guesses[number as usize & (self.guesses.len() - 1)] as usize;
        if self.lines[guess].number == number {
            return Some(&mut self.lines[guess]);
        }
        self.search(number)
    }

    fn search(&mut self, number: u32) -> Option<&mut Line> {
        let index = self.set(number).find(|&index| self.lines[index].number == number)?;
        self.remember(number, index);
        Some(&mut self.lines[index])
    }

    /// Adds a line that is absent. Returns the line that it displaced, if that was dirty.
    pub fn insert(&mut self, line: Line) -> Option<u32> {
        let set = self.set(line.number);
        let empty = set.clone().find(|&index| self.lines[index].number == EMPTY);
        let index = empty.unwrap_or_else(|| set.start + self.random_way());
        self.remember(line.number, index);
        let victim = std::mem::replace(&mut self.lines[index], line);
        victim.dirty.then_some(victim.number)
    }

    fn set(&self, number: u32) -> std::ops::Range<usize> {
        let start = (number as usize & self.set_mask) * self.ways;
        start..start + self.ways
    }

    fn remember(&mut self, number: u32, index: usize) {
        let mask = self.guesses.len() - 1;
        self.guesses[number as usize & mask] = index as u32;
    }

    /// Marsaglia's xorshift, with a fixed seed so that runs repeat.
    fn random_way(&mut self) -> usize {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 17;
        self.random ^= self.random << 5;
        (u64::from(self.random) * self.ways as u64 >> 32) as usize
    }
}
