//! The reading end of the tracer's shared memory.

use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use anyhow::{Context, Result};
use memmap2::MmapRaw;

use super::process;
use super::protocol::{self, CHUNK_WORDS, CHUNKS, CLOSED, FREE, LONGEST_RECORD, Position, Shared};

/// Takes the records of a trace.
pub trait Consumer {
    /// Takes the records of `channel` that start in `words` before `end`, and returns where it
    /// stopped. It stops early at a block whose definition is yet to come through another channel.
    fn consume(&mut self, channel: usize, words: &[u32], end: usize) -> usize;

    /// The channel's thread has ended.
    fn close(&mut self, channel: usize);
}

/// The shared memory, which only the pages in use make real.
pub struct Mapping {
    file: File,
    memory: MmapRaw,
}

impl Mapping {
    pub fn new() -> Result<Self> {
        let create = || -> std::io::Result<Self> {
            let file = process::memory_file("cortune-trace")?;
            file.set_len(size_of::<Shared>() as u64)?;
            Ok(Self { memory: MmapRaw::map_raw(&file)?, file })
        };
        let mapping = create().context("cannot create shared memory for the trace")?;
        mapping.shared().reader.store(std::process::id().cast_signed(), Relaxed);
        Ok(mapping)
    }

    pub fn shared(&self) -> &Shared {
        // SAFETY: the mapping is aligned and large enough, and any bytes are a valid `Shared`.
        unsafe { &*self.memory.as_ptr().cast() }
    }

    /// Sets [`Shared::writable_folders`].
    pub fn set_writable_folders(&self, folders: &[PathBuf]) {
        let bytes =
            folders.iter().flat_map(|it| it.as_os_str().as_encoded_bytes().iter().chain(&[0]));
        self.shared().writable.iter().zip(bytes).for_each(|(to, &byte)| to.store(byte, Relaxed));
    }

    pub fn file(&self) -> &File {
        &self.file
    }
}

impl Drop for Mapping {
    /// Lets processes that outlive the run go on untraced.
    fn drop(&mut self) {
        self.shared().reader.store(0, Relaxed);
    }
}

pub struct Reader<'a> {
    shared: &'a Shared,
    positions: Vec<Position>,
}

impl<'a> Reader<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        Self { shared, positions: Vec::new() }
    }

    /// Reads what is there, a ringful at most from each channel. Returns whether there was any.
    pub fn read(&mut self, consumer: &mut impl Consumer) -> bool {
        let used = self.shared.channels_used.load(Acquire) as usize;
        self.positions.resize(used, Position::default());
        (0..used).fold(false, |any, channel| self.read_channel(channel, consumer) | any)
    }

    fn read_channel(&mut self, index: usize, consumer: &mut impl Consumer) -> bool {
        let channel = &self.shared.channels[index];
        let owner = channel.owner.load(Acquire);
        if owner == FREE {
            return false;
        }
        let limit = if owner == CLOSED { &channel.written.0 } else { &channel.published };
        let limit = Position::from(limit.load(Acquire));
        let position = &mut self.positions[index];
        let start = *position;
        while *position != limit {
            let is_last = position.chunk == limit.chunk;
            let (from, to) = (position.word as usize, limit.word as usize);
            let (end, length) =
                if is_last { (to, to) } else { (CHUNK_WORDS, CHUNK_WORDS + LONGEST_RECORD) };
            // SAFETY: the writer has finished with these words, until `chunks_read` moves on.
            let words = unsafe {
                std::slice::from_raw_parts(self.shared.rings[index].chunk(position.chunk), length)
            };
            let stop = from + consumer.consume(index, &words[from..], end.saturating_sub(from));
            position.word = stop as u32;
            if stop < end || is_last {
                break;
            }
            *position = Position { chunk: position.chunk.wrapping_add(1), word: 0 };
            channel.chunks_read.store(position.chunk, Release);
            // Waking a writer for half a ring at a time saves most of the switches.
            if position.chunk.is_multiple_of(CHUNKS as u32 / 2) {
                protocol::wake(&channel.chunks_read);
            }
        }
        if owner == CLOSED && *position == limit {
            consumer.close(index);
            channel.published.store(limit.into(), Relaxed);
            channel.owner.store(FREE, Release);
        }
        *position != start
    }

    /// Closes the channels of the processes for which `has_ended` holds.
    pub fn close_where(&self, has_ended: impl Fn(i32) -> bool) {
        for channel in &self.shared.channels[..self.shared.channels_used.load(Acquire) as usize] {
            let owner = channel.owner.load(Acquire);
            if owner > FREE && has_ended(owner) {
                _ = channel.owner.compare_exchange(owner, CLOSED, Release, Relaxed);
            }
        }
    }

    /// The processes that are writing.
    pub fn writers(&self) -> impl Iterator<Item = i32> {
        let used = &self.shared.channels[..self.shared.channels_used.load(Acquire) as usize];
        used.iter().map(|channel| channel.owner.load(Acquire)).filter(|&owner| owner > FREE)
    }
}
