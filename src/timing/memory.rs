//! The memory system: TLB, L1 and L2 caches, the buffers between them, and DRAM.
//!
//! Caches are indexed by virtual address, as if the kernel gave out consecutive pages.

use std::collections::VecDeque;

use super::cache::{Cache, Line};
use super::dram::Dram;
use super::prefetcher::Prefetcher;
use super::queue::Queue;
use super::time::{Cycle, later};
use crate::config::board::{Board, Level2};
use crate::config::core::LoadStore;

const PAGE_SHIFT: u32 = 12;
const PAGES: usize = 1 << (32 - PAGE_SHIFT);
/// Accesses that go past L1 move aligned pieces of this size; stores to one leave together.
const MERGED_BYTES: u32 = 16;
/// Store misses that are remembered, for merging and for spotting streams.
const RECENT_STORES: usize = 4;

/// The wait of an access that did not simply hit L1.
#[derive(Debug, Default, Clone, Copy)]
pub struct Delay {
    /// When a load's data arrives, or a store or `pld` is accepted.
    pub until: Cycle,
    /// Whether DRAM is what it waits for.
    pub for_dram: bool,
}

impl Delay {
    #[inline(always)]
    fn until(until: Cycle) -> Self {
        Self { until, for_dram: false }
    }

    #[inline(always)]
    fn or_later(self, other: Self) -> Self {
        if other.until > self.until { other } else { self }
    }

    #[inline(always)]
    fn line(self, number: u32) -> Line {
        Line::new(number, self.until, self.for_dram)
    }
}

/// What the latest access missed.
#[derive(Debug, Default, Clone, Copy)]
pub struct Misses {
    pub l1: u32,
    pub l2: u32,
}

pub struct Memory {
    pub misses: Misses,
    rules: LoadStore,
    neon_bypasses_l1: bool,
    line_shift: u32,
    l1i: Cache,
    code_fills: u64,
    l1d: Cache,
    l2: Cache,
    l2_timing: Level2,
    /// When the path between L1 and L2 is free.
    l2_free_at: Cycle,
    dram: Dram,
    prefetcher: Prefetcher,
    /// Whether each page is in the TLB, and those that are, oldest first.
    translated: Box<[bool; PAGES]>,
    tlb: VecDeque<u32>,
    loads: Queue,
    preloads: Queue,
    stores: Queue,
    /// The latest stores that missed: lines if they allocate, else pieces of `MERGED_BYTES`.
    recent_stores: [u32; RECENT_STORES],
    oldest_store: usize,
}

impl Memory {
    pub fn new(board: &Board) -> Self {
        let (rules, line_bytes) = (board.core.load_store, board.core.line_bytes);
        Self {
            misses: Misses::default(),
            rules,
            neon_bypasses_l1: board.core.neon.bypasses_l1 && !board.l1neon,
            line_shift: line_bytes.ilog2(),
            l1i: Cache::new(board.l1i.kib, board.l1i.ways, line_bytes),
            code_fills: 0,
            l1d: Cache::new(board.l1d.kib, board.l1d.ways, line_bytes),
            l2: Cache::new(board.l2.kib, board.l2.ways, line_bytes),
            l2_timing: board.l2,
            l2_free_at: 0,
            dram: Dram::new(board),
            prefetcher: Prefetcher::new(board.prefetch_lines, line_bytes),
            translated: vec![false; PAGES].try_into().expect("the length is right"),
            tlb: VecDeque::new(),
            loads: Queue::new(if board.l1neon { 1 } else { rules.load_misses }),
            preloads: Queue::new(rules.preload_misses),
            stores: Queue::new(rules.store_misses),
            recent_stores: [u32::MAX / 2; _],
            oldest_store: 0,
        }
    }

    /// Lines brought into the instruction cache. Until this changes, code that was there still is.
    #[inline(always)]
    pub fn code_fills(&self) -> u64 {
        self.code_fills
    }

    /// When the code from `start` up to `end` has all arrived, if it is asked for in `cycle`.
    #[inline(always)]
    pub fn fetch(&mut self, start: u32, end: u32, mut cycle: Cycle) -> Cycle {
        for number in start >> self.line_shift..(end.wrapping_sub(1) >> self.line_shift) + 1 {
            if !self.l1i.has(number) {
                // Nobody reads the misses of a fetch, but they must not pile up.
                (self.code_fills, self.misses) = (self.code_fills + 1, Misses::default());
                cycle = self.read_l2(number, cycle).until;
                self.l1i.insert(Line::new(number, cycle, false));
            }
        }
        cycle
    }

    /// Whether an access lies in one or two lines that are ready in L1. A store dirties them.
    #[inline(always)]
    fn hits(&mut self, address: u32, bytes: u8, cycle: Cycle, is_store: bool) -> bool {
        let first = address >> self.line_shift;
        let last = address.wrapping_add(u32::from(bytes) - 1) >> self.line_shift;
        self.translated[(address >> PAGE_SHIFT) as usize]
            && self.is_ready(first, cycle, is_store)
            && (last == first || (last == first + 1 && self.is_ready(last, cycle, is_store)))
    }

    #[inline(always)]
    fn is_ready(&mut self, number: u32, cycle: Cycle, is_store: bool) -> bool {
        let Some(line) = self.l1d.find(number) else { return false };
        if is_store {
            // A store joins a line that is still on its way.
            line.dirty = true;
            return true;
        }
        line.ready <= cycle && !line.prefetched
    }

    #[inline(always)]
    pub fn load(&mut self, address: u32, bytes: u8, cycle: Cycle) -> Option<Delay> {
        if self.hits(address, bytes, cycle, false) {
            return None;
        }
        Some(self.each_line(address, bytes, cycle, Self::load_line))
    }

    #[inline(always)]
    pub fn neon_load(&mut self, address: u32, bytes: u8, cycle: Cycle) -> Option<Delay> {
        if !self.neon_bypasses_l1 {
            return self.load(address, bytes, cycle);
        }
        let last = address.wrapping_add(u32::from(bytes) - 1);
        let is_plain = (address ^ last) >> self.line_shift == 0
            && self.translated[(address >> PAGE_SHIFT) as usize];
        if !is_plain {
            let misses = !self.hits(address, bytes, cycle, false);
            return misses.then(|| self.each_line(address, bytes, cycle, Self::load_past_l1));
        }
        self.misses = Misses::default();
        Some(self.load_past_l1((address, last), cycle)).filter(|delay| delay.until > cycle)
    }

    #[inline(always)]
    pub fn store(&mut self, address: u32, bytes: u8, cycle: Cycle) -> Option<Delay> {
        if self.hits(address, bytes, cycle, true) {
            return None;
        }
        Some(self.each_line(address, bytes, cycle, Self::store_line))
    }

    #[inline(always)]
    pub fn preload(&mut self, address: u32, cycle: Cycle) -> Option<Delay> {
        if !self.rules.always_prefetches {
            self.prefetcher.stop();
        }
        if self.hits(address, 1, Cycle::MAX, false) {
            return None;
        }
        Some(self.each_line(address, 1, cycle, Self::preload_line))
    }

    /// Translates an access, and hands `handle` the first and last address in each line.
    #[inline(never)]
    fn each_line(
        &mut self,
        mut first: u32,
        bytes: u8,
        cycle: Cycle,
        handle: impl Fn(&mut Self, (u32, u32), Cycle) -> Delay,
    ) -> Delay {
        self.misses = Misses::default();
        let cycle = cycle + self.translate(first);
        let last = first.saturating_add(u32::from(bytes) - 1);
        let mut delay = Delay::until(cycle);
        loop {
            let end = last.min(first | ((1 << self.line_shift) - 1));
            delay = delay.or_later(handle(self, (first, end), cycle));
            if end == last {
                return delay;
            }
            first = end + 1;
        }
    }

    #[inline(always)]
    fn translate(&mut self, address: u32) -> Cycle {
        let page = address >> PAGE_SHIFT;
        if self.translated[page as usize] { 0 } else { self.walk(page) }
    }

    #[cold]
    fn walk(&mut self, page: u32) -> Cycle {
        self.translated[page as usize] = true;
        self.tlb.push_back(page);
        if self.tlb.len() > self.rules.tlb_entries.into() {
            let oldest = self.tlb.pop_front().expect("it is not empty");
            self.translated[oldest as usize] = false;
        }
        self.rules.tlb_penalty.into()
    }

    #[inline(always)]
    fn load_line(&mut self, (address, _): (u32, u32), cycle: Cycle) -> Delay {
        let number = address >> self.line_shift;
        let (delay, trains) = match self.l1d.find(number) {
            Some(line) => {
                let delay = Delay { until: line.ready, for_dram: line.from_dram };
                (delay, std::mem::take(&mut line.prefetched))
            }
            None => {
                self.misses.l1 += 1;
                (self.fill_l1(number, cycle, false), true)
            }
        };
        if trains && self.prefetcher.is_on() {
            self.prefetch_after(number, cycle);
        }
        delay
    }

    #[inline(always)]
    fn load_past_l1(&mut self, (first, last): (u32, u32), cycle: Cycle) -> Delay {
        let number = first >> self.line_shift;
        if let Some(line) = self.l1d.find(number) {
            return Delay { until: line.ready, for_dram: line.from_dram };
        }
        self.misses.l1 += 1;
        let pieces = last / MERGED_BYTES - first / MERGED_BYTES + 1;
        let cycles = pieces * self.piece_cycles();
        if self.l2.has(number) {
            return self.read_l2_for(number, cycle, cycles);
        }
        let arrival = self.read_l2_for(number, cycle.max(self.loads.free_at()), cycles);
        self.loads.take_until(arrival.until);
        arrival
    }

    /// Cycles for which one piece holds the path between L1 and L2.
    #[inline(always)]
    fn piece_cycles(&self) -> u32 {
        (self.l2_timing.line_cycles * MERGED_BYTES) >> self.line_shift
    }

    #[inline(never)]
    fn prefetch_after(&mut self, number: u32, cycle: Cycle) {
        let demand_misses = self.misses.l2;
        for ahead in self.prefetcher.observe(number) {
            if !self.l1d.has(ahead) {
                self.fill_l1(ahead, cycle, true);
            }
        }
        self.misses.l2 = demand_misses;
    }

    #[inline(always)]
    fn fill_l1(&mut self, number: u32, cycle: Cycle, prefetched: bool) -> Delay {
        let arrival = self.read_l2(number, cycle.max(self.loads.free_at()));
        self.loads.take_until(arrival.until);
        self.insert_l1(Line { prefetched, ..arrival.line(number) }, cycle);
        arrival
    }

    #[inline(always)]
    fn preload_line(&mut self, (address, _): (u32, u32), cycle: Cycle) -> Delay {
        let number = address >> self.line_shift;
        let fills_l1 = self.rules.preload_fills_l1;
        if self.l1d.has(number) || (!fills_l1 && self.l2.has(number)) {
            return Delay::until(cycle);
        }
        let start = cycle.max(self.preloads.free_at());
        let arrival = self.read_l2(number, start);
        self.preloads.take_until(arrival.until);
        if fills_l1 {
            self.misses.l1 += 1;
            self.insert_l1(arrival.line(number), cycle);
        }
        Delay { until: start, ..arrival }
    }

    #[inline(always)]
    fn store_line(&mut self, (first, last): (u32, u32), cycle: Cycle) -> Delay {
        let number = first >> self.line_shift;
        if let Some(line) = self.l1d.find(number) {
            line.dirty = true;
            return Delay::until(cycle);
        }
        self.misses.l1 += 1;
        if self.rules.write_allocate {
            return self.allocate_for_store(number, cycle);
        }
        let mut delay = Delay::until(cycle);
        for piece in first / MERGED_BYTES..last / MERGED_BYTES + 1 {
            if !self.recent_stores.contains(&piece) {
                delay = self.store_past_l1(piece, cycle);
            }
        }
        delay
    }

    /// Lines that are written one after another are taken to be written whole, and not read first.
    fn allocate_for_store(&mut self, number: u32, cycle: Cycle) -> Delay {
        let start = later(cycle, self.stores.free_at());
        let neighbour = self.recent_stores.iter().position(|last| last.abs_diff(number) == 1);
        match neighbour {
            Some(stream) => self.recent_stores[stream] = number,
            None => self.note_store(number),
        }
        let arrival = if neighbour.is_some() && !self.l2.has(number) {
            Delay { until: self.write_l2(number, start), for_dram: true }
        } else {
            self.read_l2(number, start)
        };
        self.stores.take_until(arrival.until);
        self.insert_l1(Line { dirty: true, ..arrival.line(number) }, cycle);
        Delay { until: start, ..arrival }
    }

    #[inline(always)]
    fn store_past_l1(&mut self, piece: u32, cycle: Cycle) -> Delay {
        self.note_store(piece);
        let start = later(cycle, self.stores.free_at());
        let accepted = self.write_l2((piece * MERGED_BYTES) >> self.line_shift, start);
        self.l2_free_at = self.l2_free_at.max(start) + Cycle::from(self.piece_cycles());
        self.stores.take_until(accepted.max(self.l2_free_at));
        // L2 alone would have freed an entry sooner.
        Delay { until: start, for_dram: start - cycle > self.l2_timing.line_cycles.into() }
    }

    /// Remembers a store in place of the oldest.
    #[inline(always)]
    fn note_store(&mut self, store: u32) {
        self.recent_stores[self.oldest_store % RECENT_STORES] = store;
        self.oldest_store += 1;
    }

    #[inline(always)]
    fn insert_l1(&mut self, line: Line, cycle: Cycle) {
        if let Some(victim) = self.l1d.insert(line) {
            self.l2_free_at = self.l2_free_at.max(cycle) + Cycle::from(self.l2_timing.line_cycles);
            let demand_misses = self.misses.l2;
            self.write_l2(victim, cycle);
            self.misses.l2 = demand_misses;
        }
    }

    /// When a line that L2 is asked for in `cycle` arrives.
    #[inline(always)]
    fn read_l2(&mut self, number: u32, cycle: Cycle) -> Delay {
        self.read_l2_for(number, cycle, self.l2_timing.line_cycles)
    }

    /// The same for as much of it as holds the path for `cycles`.
    #[inline(always)]
    fn read_l2_for(&mut self, number: u32, cycle: Cycle, cycles: u32) -> Delay {
        let start = cycle.max(self.l2_free_at);
        self.l2_free_at = start + Cycle::from(cycles);
        let hit = Delay::until(start + Cycle::from(self.l2_timing.latency));
        if let Some(line) = self.l2.find(number) {
            return hit.or_later(Delay { until: line.ready, for_dram: true });
        }
        self.read_dram(number, start)
    }

    #[inline(never)]
    fn read_dram(&mut self, number: u32, start: Cycle) -> Delay {
        self.misses.l2 += 1;
        let until = self.fill_l2(number, start);
        if self.l2_timing.double_linefill && !self.l2.has(number ^ 1) {
            self.fill_l2(number ^ 1, start);
        }
        Delay { until, for_dram: true }
    }

    /// When a line that DRAM is asked for in `cycle` arrives. A dirty victim leaves first.
    #[inline(never)]
    fn fill_l2(&mut self, number: u32, cycle: Cycle) -> Cycle {
        let victim = self.l2.insert(Line::new(number, cycle, true));
        let start = if victim.is_some() { self.dram.write(cycle) } else { cycle };
        let line = self.l2.find(number).expect("it was just added");
        line.ready = self.dram.read(number, start);
        line.ready
    }

    /// Writes to a line of L2, which allocates it without a read. Returns when that is done.
    #[inline(always)]
    fn write_l2(&mut self, number: u32, cycle: Cycle) -> Cycle {
        if let Some(line) = self.l2.find(number) {
            line.dirty = true;
            return cycle;
        }
        self.allocate_in_l2(number, cycle)
    }

    #[inline(never)]
    fn allocate_in_l2(&mut self, number: u32, cycle: Cycle) -> Cycle {
        self.misses.l2 += 1;
        match self.l2.insert(Line { dirty: true, ..Line::new(number, cycle, false) }) {
            Some(_) => self.dram.write(cycle),
            None => cycle,
        }
    }
}
