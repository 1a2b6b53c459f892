//! A fixed number of entries that are taken in turn: miss buffers and instruction queues.

use super::snapshot::Visitor;
use super::time::{Cycle, later};

const CAPACITY: usize = 256;

pub struct Queue {
    /// When the entry that each coming request will take is free.
    free_at: [Cycle; CAPACITY],
    next: u8,
    entries: u8,
}

impl Queue {
    pub fn new(entries: u8) -> Self {
        Self { free_at: [0; _], next: 0, entries }
    }

    /// Nothing asks for an entry before `now`, and [`Self::block`] goes no further than `reach`.
    pub fn visit(&mut self, visitor: &mut impl Visitor, now: Cycle, reach: u8) {
        visitor.forget(&mut self.free_at);
        for distance in 0..self.entries.max(reach) {
            visitor.time(&mut self.free_at[usize::from(self.next.wrapping_add(distance))], now);
        }
    }

    /// When the next request finds an entry.
    #[inline(always)]
    pub fn free_at(&self) -> Cycle {
        self.free_at[usize::from(self.next)]
    }

    /// Takes the entry until `cycle`.
    #[inline(always)]
    pub fn take_until(&mut self, cycle: Cycle) {
        self.block(self.entries, cycle);
        self.next = self.next.wrapping_add(1);
    }

    /// Takes several entries until `cycle`, which is no earlier than any given before.
    #[inline(always)]
    pub fn take_several_until(&mut self, count: u8, cycle: Cycle) {
        for step in 0..count {
            let entry = self.next.wrapping_add(self.entries).wrapping_add(step);
            self.free_at[usize::from(entry)] = cycle;
        }
        self.next = self.next.wrapping_add(count);
    }

    /// Keeps the request that comes `distance` after the next one waiting until `cycle`.
    #[inline(always)]
    pub fn block(&mut self, distance: u8, cycle: Cycle) {
        let entry = &mut self.free_at[usize::from(self.next.wrapping_add(distance))];
        *entry = later(cycle, *entry);
    }
}
