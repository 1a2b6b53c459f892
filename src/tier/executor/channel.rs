//! The driver's end of the protocol of `executor.c`.

use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::layout::{Array, Processor};
use crate::target::Ending;

const GONE: &str = "the program's loader has gone";

#[derive(Clone, Copy)]
enum Operation {
    Map,
    Open,
    Find,
    Write,
    Read,
    Wake,
    Start,
}

/// What the program is started with.
pub struct Start {
    pub main: u64,
    /// Whether a hot counter waits for its answer.
    pub is_blocking: bool,
    pub is_sampled: bool,
    /// The core for the loader to keep to. The program is free to use any.
    pub core: Option<u64>,
    /// Arrays of functions, in a linker's order.
    pub constructors: Vec<Range<u64>>,
    pub destructors: Vec<Range<u64>>,
}

/// Commands to the loader. Those without a reply are held back until one is due, or a wake.
pub struct Channel {
    pub processor: Processor,
    /// None once closed.
    commands: Option<PipeWriter>,
    replies: PipeReader,
    unsent: Vec<u8>,
}

impl Channel {
    pub fn new(processor: Processor, commands: PipeWriter, replies: PipeReader) -> Self {
        Self { processor, commands: Some(commands), replies, unsent: Vec::new() }
    }

    /// Makes room for the program's variables.
    pub fn map_data(&mut self, bytes: u64) -> Result<()> {
        self.queue(Operation::Map, bytes, &[]);
        self.check_reply()
    }

    pub fn open_library(&mut self, name: &OsStr) -> Result<()> {
        self.queue(Operation::Open, 0, &[name.as_encoded_bytes(), &[0]].concat());
        self.check_reply()
    }

    /// The address of each name in the libraries, or zero.
    pub fn find(&mut self, names: &[&str]) -> Result<Vec<u64>> {
        let list: Vec<u8> = names.iter().flat_map(|name| name.bytes().chain([0])).collect();
        self.queue(Operation::Find, 0, &list);
        Ok(words(&self.reply()?, size_of::<u64>()))
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        self.queue(Operation::Write, address, bytes);
    }

    /// Sets words of the table, each in one step and in order.
    pub fn set(&mut self, array: Array, first: u32, values: &[u64]) {
        let size = self.processor.word_bytes();
        let bytes: Vec<u8> =
            values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect();
        self.write(self.processor.address(array, first), &bytes);
    }

    pub fn get(&mut self, array: Array, indices: Range<u32>) -> Result<Vec<u64>> {
        let size = self.processor.word_bytes();
        let address = self.processor.address(array, indices.start);
        self.queue_header(Operation::Read, address, indices.len() * size);
        Ok(words(&self.reply()?, size))
    }

    /// Sends all commands, and has waiting threads look at the table again.
    pub fn wake(&mut self) -> Result<()> {
        self.queue(Operation::Wake, 0, &[]);
        self.flush()
    }

    /// Waits until the loader has carried out all commands.
    pub fn settle(&mut self) -> Result<()> {
        self.queue(Operation::Wake, 0, &[]);
        self.get(Array::Code, 0..0).map(drop)
    }

    pub fn start(&mut self, start: &Start) -> Result<()> {
        let arrays = [&start.constructors, &start.destructors];
        let words = [
            start.main,
            start.is_blocking.into(),
            start.is_sampled.into(),
            start.core.unwrap_or(u64::MAX),
        ]
        .into_iter()
        .chain(arrays.map(|arrays| arrays.len() as u64))
        .chain(arrays.into_iter().flatten().flat_map(|array| [array.start, array.end]));
        self.queue(Operation::Start, 0, &words.flat_map(u64::to_le_bytes).collect::<Vec<_>>());
        self.flush()
    }

    /// Ends the loader, and with it the program's first process.
    pub fn close(&mut self) {
        self.commands = None;
    }

    fn queue_header(&mut self, operation: Operation, address: u64, size: usize) {
        self.unsent.extend((operation as u32).to_le_bytes());
        self.unsent.extend((size as u32).to_le_bytes());
        self.unsent.extend(address.to_le_bytes());
    }

    fn queue(&mut self, operation: Operation, address: u64, payload: &[u8]) {
        self.queue_header(operation, address, payload.len());
        self.unsent.extend(payload);
    }

    fn flush(&mut self) -> Result<()> {
        let unsent = std::mem::take(&mut self.unsent);
        self.commands.as_ref().and_then(|mut pipe| pipe.write_all(&unsent).ok()).context(GONE)
    }

    fn reply(&mut self) -> Result<Vec<u8>> {
        self.flush()?;
        let mut read = || -> io::Result<Vec<u8>> {
            let mut size = [0; size_of::<u64>()];
            self.replies.read_exact(&mut size)?;
            let mut bytes = vec![0; u64::from_le_bytes(size) as usize];
            self.replies.read_exact(&mut bytes)?;
            Ok(bytes)
        };
        read().ok().context(GONE)
    }

    fn check_reply(&mut self) -> Result<()> {
        let problem = self.reply()?;
        ensure!(problem.is_empty(), "{}", String::from_utf8_lossy(&problem));
        Ok(())
    }
}

fn words(bytes: &[u8], size: usize) -> Vec<u64> {
    let word = |bytes: &[u8]| {
        let mut wide = [0; size_of::<u64>()];
        wide[..size].copy_from_slice(bytes);
        u64::from_le_bytes(wide)
    };
    bytes.chunks_exact(size).map(word).collect()
}

/// What the loader says unasked.
pub enum Event {
    /// A thread waits for the first code of a site.
    Missing(u32),
    /// A counter in code of this tier has reached its limit.
    Hot {
        site: u32,
        tier: usize,
    },
    Ended(End),
}

pub struct End {
    pub ending: Ending,
    /// Whether processes that it forked still run its code.
    pub has_heirs: bool,
    pub processor_time: Duration,
    pub peak_bytes: u64,
}

impl Event {
    pub fn read(events: &mut impl Read) -> Result<Self> {
        let mut bytes = [[0; size_of::<u64>()]; 4];
        events.read_exact(bytes.as_flattened_mut()).ok().context(GONE)?;
        let [kind, value, microseconds, peak_kib] = bytes.map(u64::from_le_bytes);
        Ok(match kind {
            0 => Self::Missing(value as u32),
            1 | 2 => Self::Hot { site: value as u32, tier: kind as usize - 1 },
            _ => Self::Ended(End {
                ending: ExitStatus::from_raw(value as i32).into(),
                has_heirs: value >> 32 != 0,
                processor_time: Duration::from_micros(microseconds),
                peak_bytes: peak_kib << 10,
            }),
        })
    }
}
