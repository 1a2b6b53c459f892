//! Main memory: a latency, and limits on the rates of reads, of writes and of both.

use super::Cycle;
use crate::config::board::Board;

/// Banks, each of which keeps one row open.
const BANKS: usize = 8;
const ROW_BYTES: u32 = 4096;
/// Lines that can wait to be written before the cache must wait too.
const WRITE_QUEUE_LINES: f64 = 8.0;

/// Something that moves one line at a time.
struct Bus {
    line_cycles: f64,
    free_at: f64,
}

impl Bus {
    /// Moves a line no earlier than `earliest`, and returns when it starts.
    fn take(&mut self, earliest: f64) -> f64 {
        let start = self.free_at.max(earliest);
        self.free_at = start + self.line_cycles;
        start
    }
}

pub struct Dram {
    latency: Cycle,
    open_row_latency: Cycle,
    lines_per_row: u32,
    open_rows: [u32; BANKS],
    next_bank: usize,
    reads: Bus,
    writes: Bus,
    both: Bus,
}

impl Dram {
    pub fn new(board: &Board) -> Self {
        let (dram, mhz) = (board.dram, f64::from(board.mhz));
        let cycles = |nanoseconds: f64| (nanoseconds * mhz / 1000.0).round() as Cycle;
        let bus = |mb_per_s: f64| Bus {
            line_cycles: f64::from(board.core.line_bytes) * mhz / mb_per_s,
            free_at: 0.0,
        };
        Self {
            latency: cycles(dram.latency_ns),
            open_row_latency: cycles(dram.open_row_latency_ns.unwrap_or(dram.latency_ns)),
            lines_per_row: ROW_BYTES / board.core.line_bytes,
            open_rows: [u32::MAX; _],
            next_bank: 0,
            reads: bus(dram.read_mb_per_s),
            writes: bus(dram.write_mb_per_s),
            both: bus(dram.total_mb_per_s.unwrap_or(dram.read_mb_per_s.max(dram.write_mb_per_s))),
        }
    }

    /// When a line that is asked for in `cycle` arrives.
    pub fn read(&mut self, line: u32, cycle: Cycle) -> Cycle {
        let start = self.reads.take(cycle as f64).max(self.both.take(cycle as f64));
        let row = line / self.lines_per_row;
        if self.open_rows.contains(&row) {
            return start as Cycle + self.open_row_latency;
        }
        // Which bank a page lies in is the kernel's choice, so the banks take turns.
        self.open_rows[self.next_bank] = row;
        self.next_bank = (self.next_bank + 1) % BANKS;
        start as Cycle + self.latency
    }

    /// When a line that is offered for writing in `cycle` is accepted.
    pub fn write(&mut self, cycle: Cycle) -> Cycle {
        let start = self.writes.take(cycle as f64).max(self.both.take(cycle as f64));
        cycle.max((start - WRITE_QUEUE_LINES * self.writes.line_cycles) as Cycle)
    }
}
