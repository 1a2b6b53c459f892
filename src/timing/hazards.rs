//! Keeps accesses to the same memory in order between the integer side and NEON, which lags.

use super::time::{Cycle, later};
use crate::config::core::{Core, Neon};

/// Hazards are found between aligned pieces of this size.
const PIECE_BYTES: u32 = 16;
const PIECES: usize = 256;
const WORDS: usize = 256;

/// The latest access to a piece, line or word: its number, and when what it holds up can go.
type Entry = (u32, Cycle);

pub struct Hazards {
    rules: Neon,
    line_bytes: u32,
    neon_stores: [Entry; PIECES],
    neon_loads: [Entry; PIECES],
    stored_line: Entry,
    /// When the store path can take an integer store again.
    turned_around_at: Cycle,
    /// After this, no NEON access holds anything up.
    clear_at: Cycle,
    core_stores: [Entry; WORDS],
}

/// The first and the last piece of an access. Those between are left out, for speed.
#[inline(always)]
fn pieces(address: u32, bytes: u8) -> [u32; 2] {
    [address / PIECE_BYTES, address.wrapping_add(u32::from(bytes) - 1) / PIECE_BYTES]
}

#[inline(always)]
fn look_up<const N: usize>(table: &[Entry; N], number: u32) -> Cycle {
    let (found, cycle) = table[number as usize % N];
    if found == number { cycle } else { Cycle::MIN / 2 }
}

#[inline(always)]
fn latest(table: &[Entry; PIECES], address: u32, bytes: u8) -> Cycle {
    let [first, last] = pieces(address, bytes);
    later(look_up(table, first), look_up(table, last))
}

impl Hazards {
    pub fn new(core: &Core) -> Self {
        let nothing = (u32::MAX, 0);
        Self {
            rules: core.neon,
            line_bytes: core.line_bytes,
            neon_stores: [nothing; _],
            neon_loads: [nothing; _],
            stored_line: nothing,
            turned_around_at: 0,
            clear_at: 0,
            core_stores: [nothing; _],
        }
    }

    #[inline(always)]
    pub fn note_neon_store(&mut self, address: u32, bytes: u8, sent: Cycle, cycle: Cycle) {
        self.turned_around_at = sent + Cycle::from(self.rules.store_turnaround);
        for piece in pieces(address, bytes) {
            self.neon_stores[piece as usize % PIECES] = (piece, cycle);
        }
        self.stored_line = (address, cycle);
        self.clear_at = later(cycle + Cycle::from(self.rules.store_hazard), self.clear_at);
    }

    #[inline(always)]
    pub fn note_neon_load(&mut self, address: u32, bytes: u8, cycle: Cycle) {
        for piece in pieces(address, bytes) {
            self.neon_loads[piece as usize % PIECES] = (piece, cycle);
        }
        self.clear_at = later(cycle + Cycle::from(self.rules.load_hazard), self.clear_at);
    }

    /// Notes an integer store, whose data a load can have if it issues in `cycle`.
    #[inline(always)]
    pub fn note_core_store(&mut self, address: u32, cycle: Cycle) {
        self.core_stores[(address / 4) as usize % WORDS] = (address / 4, cycle);
    }

    /// When a load can have the data of an integer store to the same word.
    #[inline(always)]
    pub fn after_core_store(&self, address: u32) -> Cycle {
        look_up(&self.core_stores, address / 4)
    }

    /// When a NEON load can have the data of a NEON store.
    #[inline(always)]
    pub fn neon_load(&self, address: u32, bytes: u8) -> Cycle {
        latest(&self.neon_stores, address, bytes) + Cycle::from(self.rules.store_to_load)
    }

    /// Whether an integer access in `cycle` may have to wait.
    #[inline(always)]
    pub fn are_possible(&self, cycle: Cycle) -> bool {
        cycle < self.clear_at
    }

    /// When an integer load or store can go.
    pub fn core_access(&self, address: u32, bytes: u8, is_store: bool) -> Cycle {
        let stored =
            latest(&self.neon_stores, address, bytes) + Cycle::from(self.rules.store_hazard);
        if is_store {
            let loaded = latest(&self.neon_loads, address, bytes);
            return stored
                .max(self.turned_around_at)
                .max(loaded + Cycle::from(self.rules.load_hazard));
        }
        let (line, cycle) = self.stored_line;
        let same_line = line ^ address < self.line_bytes;
        if same_line { stored.max(cycle + Cycle::from(self.rules.line_hazard)) } else { stored }
    }
}
