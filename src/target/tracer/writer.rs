//! The writing end of one channel.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use crate::protocol::{
    self, CHUNK_WORDS, CHUNKS, CLOSED, Channel, FREE, LONGEST_RECORD, NO_ACCESS, Position, Ring,
    Shared,
};
use crate::qemu;

/// How often a writer that waits checks that the driver is still there.
const PATIENCE: Duration = Duration::from_millis(100);
/// How long a new thread waits for a channel before the run is given up.
const LONGEST_WAIT_FOR_CHANNEL: Duration = Duration::from_secs(2);
/// Slots are cleared in groups of this many, which takes one store and seldom a loop.
const SLOT_GROUP: usize = 4;

/// Appends records to a ring.
pub struct Writer {
    shared: &'static Shared,
    channel: &'static Channel,
    ring: &'static Ring,
    position: Position,
    chunk: *mut u32,
    /// The record of the block that is running.
    record: *mut u32,
}

impl Writer {
    /// Takes a free channel for the calling thread. Kills the process if there is none.
    pub fn claim(shared: &'static Shared) -> Self {
        let process = std::process::id().cast_signed();
        let take =
            |channel: &Channel| channel.owner.compare_exchange(FREE, process, Acquire, Relaxed);
        let start = Instant::now();
        let index = loop {
            if let Some(index) = shared.channels.iter().position(|channel| take(channel).is_ok()) {
                break index;
            }
            if !reader_is_alive(shared) {
                // Nobody reads any more, so writers may share a ring.
                break 0;
            }
            if start.elapsed() > LONGEST_WAIT_FOR_CHANNEL {
                shared.threads_refused.fetch_add(1, Relaxed);
                qemu::kill(process, qemu::SIGKILL);
            }
            shared.ring_doorbell();
            std::thread::sleep(PATIENCE);
        };
        shared.channels_used.fetch_max(index as u32 + 1, Release);
        shared.threads.fetch_add(1, Relaxed);
        let (channel, ring) = (&shared.channels[index], &shared.rings[index]);
        let position = Position::from(channel.written.0.load(Relaxed));
        let chunk = ring.chunk(position.chunk);
        Self { shared, channel, ring, position, chunk, record: chunk }
    }

    /// Hands back the channels that this process had before its `execve`.
    pub fn close_inherited(shared: &Shared) {
        let process = std::process::id().cast_signed();
        let close = |channel: &&Channel| {
            channel.owner.compare_exchange(process, CLOSED, Release, Relaxed).is_ok()
        };
        let used = &shared.channels[..shared.channels_used.load(Acquire) as usize];
        if used.iter().filter(close).count() > 0 {
            // The new program's first thread is the one that made the call.
            shared.threads.fetch_sub(1, Relaxed);
        }
    }

    /// Starts the record of a block that is about to run.
    #[inline]
    pub fn begin_block(&mut self, number: u32, slots: usize) {
        self.record = self.reserve(1 + slots);
        // SAFETY: `reserve` leaves room for `LONGEST_RECORD` words, more than any block needs.
        unsafe {
            self.record.write(number);
            let groups = self.record.add(1).cast::<[u32; SLOT_GROUP]>();
            groups.write([NO_ACCESS; SLOT_GROUP]);
            if slots > SLOT_GROUP {
                groups.write_bytes(u8::MAX, slots.div_ceil(SLOT_GROUP));
            }
        }
        self.channel.written.0.store(self.position.into(), Release);
    }

    /// Notes an access by the running block. A slot keeps its instruction's lowest address.
    #[inline]
    pub fn access(&mut self, slot: usize, address: u32) {
        // SAFETY: slots are numbered below the count that `begin_block` made room for.
        unsafe {
            let word = self.record.add(1 + slot);
            if address < word.read() {
                word.write(address);
            }
        }
    }

    /// Appends a whole record, which the driver can see at once.
    pub fn send(&mut self, record: &[u32]) {
        assert!(record.len() <= LONGEST_RECORD);
        let start = self.reserve(record.len());
        // SAFETY: `reserve` leaves room for `LONGEST_RECORD` words.
        unsafe { start.copy_from_nonoverlapping(record.as_ptr(), record.len()) };
        self.channel.written.0.store(self.position.into(), Release);
        self.channel.published.store(self.position.into(), Release);
    }

    /// Hands the channel back.
    pub fn close(&self) {
        self.channel.owner.store(CLOSED, Release);
        self.shared.ring_doorbell();
    }

    #[inline]
    fn reserve(&mut self, words: usize) -> *mut u32 {
        if self.position.word as usize >= CHUNK_WORDS {
            self.next_chunk();
        }
        let start = self.chunk.wrapping_add(self.position.word as usize);
        self.position.word += words as u32;
        start
    }

    #[cold]
    fn next_chunk(&mut self) {
        self.position = Position { chunk: self.position.chunk.wrapping_add(1), word: 0 };
        self.channel.written.0.store(self.position.into(), Release);
        self.channel.published.store(self.position.into(), Release);
        self.shared.ring_doorbell();
        loop {
            let read = self.channel.chunks_read.load(Acquire);
            let has_room = (self.position.chunk.wrapping_sub(read) as usize) < CHUNKS;
            if has_room || !reader_is_alive(self.shared) {
                break;
            }
            protocol::wait(&self.channel.chunks_read, read, PATIENCE);
        }
        self.chunk = self.ring.chunk(self.position.chunk);
    }
}

fn reader_is_alive(shared: &Shared) -> bool {
    let reader = shared.reader.load(Relaxed);
    reader != 0 && qemu::kill(reader, 0) == 0
}
