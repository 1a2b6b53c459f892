//! The frames that pass between the driver and `agent.c`.
//!
//! A frame is its kind and its length, in four bytes each, and then its payload. Numbers are
//! little-endian. The agent asks for each piece of input, so it is always free to take a signal.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::target::Ending;
use crate::target::run::Limits;

pub const MOST_PAYLOAD: usize = 1 << 20;
/// The limits, as the agent numbers them from one.
const LIMITS: [Ending; 3] = [Ending::TimeLimit, Ending::MemoryLimit, Ending::OutputLimit];

/// A command for the agent to run. Paths are relative to the agent's folder.
#[derive(Debug, Clone, Default)]
pub struct Job {
    pub folder: &'static str,
    /// The standard input. With one, output is held back until the end; without, streams are live.
    pub input_file: Option<String>,
    pub arguments: Vec<OsString>,
    /// Each is `NAME=VALUE`.
    pub variables: Vec<OsString>,
    pub inherits_environment: bool,
    pub limits: Limits,
}

/// What the agent sends.
pub enum Reply {
    Ready,
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    WantsInput,
    End(End),
}

/// How a job went.
#[derive(Debug)]
pub struct End {
    pub start_error: Option<io::Error>,
    pub ending: Ending,
    pub is_disk_full: bool,
    pub sample: Sample,
}

/// What one run cost. A count is zero if the machine cannot count.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sample {
    pub elapsed: Duration,
    pub cpu_time: Duration,
    pub cycles: u64,
    pub instructions: u64,
    /// The `errno` with which the cycle counter was refused, or zero.
    pub counter_error: i32,
}

fn header(kind: u8, number: u32) -> Vec<u8> {
    [kind.into(), number].map(u32::to_le_bytes).concat()
}

fn frame(kind: u8, payload: &[u8]) -> Vec<u8> {
    [&header(kind, payload.len() as u32), payload].concat()
}

pub fn start(job: &Job) -> Result<Vec<u8>> {
    let numbers = [
        job.limits.time.map_or(0, |time| time.as_nanos().try_into().unwrap_or(u64::MAX)),
        job.limits.memory.unwrap_or(0),
        job.limits.output.unwrap_or(0),
        job.arguments.len() as u64,
        job.variables.len() as u64,
        job.inherits_environment.into(),
    ];
    let mut payload = numbers.map(u64::to_le_bytes).concat();
    let paths = [job.folder, job.input_file.as_deref().unwrap_or_default()].map(OsStr::new);
    let words = job.arguments.iter().chain(&job.variables).map(OsString::as_os_str);
    for string in paths.into_iter().chain(words) {
        ensure!(!string.as_encoded_bytes().contains(&0), "{string:?} holds a zero byte");
        payload.extend(string.as_encoded_bytes());
        payload.push(0);
    }
    ensure!(payload.len() <= MOST_PAYLOAD, "the arguments are longer than 1 MiB");
    Ok(frame(b'S', &payload))
}

/// No bytes mean the end of the input.
pub fn input(bytes: &[u8]) -> Vec<u8> {
    frame(b'I', bytes)
}

pub fn signal(number: i32) -> Vec<u8> {
    header(b'K', number.cast_unsigned())
}

impl Reply {
    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        let mut header = [[0; 4]; 2];
        from.read_exact(header.as_flattened_mut())?;
        let [kind, length] = header.map(u32::from_le_bytes);
        let garbled = || io::Error::from(io::ErrorKind::InvalidData);
        if length as usize > MOST_PAYLOAD {
            return Err(garbled());
        }
        let mut payload = vec![0; length as usize];
        from.read_exact(&mut payload)?;
        match u8::try_from(kind) {
            Ok(b'R') => Ok(Self::Ready),
            Ok(b'O') => Ok(Self::Stdout(payload)),
            Ok(b'E') => Ok(Self::Stderr(payload)),
            Ok(b'W') => Ok(Self::WantsInput),
            Ok(b'X') => End::parse(&payload).map(Self::End).ok_or_else(garbled),
            _ => Err(garbled()),
        }
    }
}

impl End {
    fn parse(payload: &[u8]) -> Option<Self> {
        let numbers: [[u8; 8]; 9] = payload.as_chunks().0.try_into().ok()?;
        let [error, status, limit, is_disk_full, elapsed, cpu_time, cycles, instructions, refusal] =
            numbers.map(u64::from_le_bytes);
        let ending = match limit.checked_sub(1) {
            Some(index) => *LIMITS.get(index as usize)?,
            None => ExitStatus::from_raw(status as i32).into(),
        };
        let [elapsed, cpu_time] = [elapsed, cpu_time].map(Duration::from_nanos);
        Some(Self {
            start_error: (error != 0).then(|| io::Error::from_raw_os_error(error as i32)),
            ending,
            is_disk_full: is_disk_full != 0,
            sample: Sample {
                elapsed,
                cpu_time,
                cycles,
                instructions,
                counter_error: refusal as i32,
            },
        })
    }
}
