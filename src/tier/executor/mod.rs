//! Starts the process that runs the program: on this machine, under the emulator or on a board.

mod channel;
pub mod layout;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, PipeReader};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, bail};

pub use self::channel::{Channel, End, Event, Start};
use self::layout::Processor;
use crate::config::board::Board;
use crate::config::cache;
use crate::target::process::{self, SignalForwarding};
use crate::target::{Ending, Run, SidePipes, helper, launch, run_with_side_pipes};

static FOR_HOST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/executor"));
const SOURCE: &str = include_str!("executor.c");
const SYMBOLS: &str = include_str!("symbols.def");
const FLAGS: &str = include_str!("flags.txt");
/// The first argument, which tells our start of the executor from the program's.
const LOAD: &str = "--cortune-load";
/// The emulator's guests cannot enlarge their own stack.
const EMULATED_STACK: &str = "100M";

/// Where a program runs.
pub enum Place {
    Host,
    /// Over SSH if the board says how, or else under the emulator.
    Arm {
        board: Box<Board>,
        sysroot: Option<PathBuf>,
    },
}

impl Place {
    pub fn processor(&self) -> Processor {
        match self {
            Self::Host => Processor::X86,
            Self::Arm { .. } => Processor::Arm,
        }
    }

    /// Whether the program takes its processor time from the machine that compiles.
    pub fn is_here(&self) -> bool {
        !matches!(self, Self::Arm { board, .. } if board.ssh.is_some())
    }
}

/// A running executor, which ends when its [`Channel`] is dropped.
pub enum Executor {
    /// The emulator opens the file by its path whenever the program asks for its own.
    Child {
        child: Child,
        _file: File,
    },
    OnBoard(JoinHandle<Result<()>>),
}

impl Executor {
    /// `command` is the program's name and arguments, and `again` is what the executor runs if the
    /// program executes its own file. Returns the stream of [`Event`]s too.
    pub fn start(
        place: &Place,
        command: &[OsString],
        again: &[OsString],
    ) -> Result<(Self, Channel, PipeReader)> {
        let (input, commands) = io::pipe()?;
        let ((replies, first), (events, second)) = (io::pipe()?, io::pipe()?);
        let pipes = SidePipes { input, outputs: [first, second] };
        let executor = match place {
            Place::Host => {
                let file = in_memory(FOR_HOST, again)?;
                Self::spawn(Command::new(process::path_of(&file)), file, &pipes, command)?
            }
            Place::Arm { board, sysroot } => {
                let program = build_for_arm(sysroot.as_deref())?;
                if let Some(ssh) = board.ssh.clone() {
                    let copy = cache::unpack("executor", &with_command(&fs::read(program)?, &[]))?;
                    let run = Run::new(copy).args([LOAD, "7", "8", "9"]).args(command);
                    let (run, name) =
                        (run.inherit_environment(true).interactive(), board.name.clone());
                    Self::OnBoard(thread::spawn(move || {
                        run_with_side_pipes(&name, &ssh, &run, pipes)
                    }))
                } else {
                    let mut emulator = launch::unmeasured(&program, board, sysroot.as_deref())?;
                    let file = in_memory(&fs::read(program)?, again)?;
                    emulator.args(["-s", EMULATED_STACK]).arg(process::path_of(&file));
                    Self::spawn(emulator, file, &pipes, command)?
                }
            }
        };
        Ok((executor, Channel::new(place.processor(), commands, replies), events))
    }

    fn spawn(
        mut executor: Command,
        file: File,
        pipes: &SidePipes,
        command: &[OsString],
    ) -> Result<Self> {
        let [replies, events] = &pipes.outputs;
        let descriptors: [RawFd; 3] =
            [pipes.input.as_raw_fd(), replies.as_raw_fd(), events.as_raw_fd()];
        descriptors.iter().for_each(process::bequeath);
        executor.arg(LOAD).args(descriptors.map(|descriptor| descriptor.to_string())).args(command);
        let child = executor.spawn().context("cannot start the executor")?;
        Ok(Self::Child { child, _file: file })
    }

    /// A board's connection forwards signals by itself.
    pub fn forward_signals(&self) -> Option<SignalForwarding> {
        match self {
            Self::Child { child, .. } => Some(SignalForwarding::to(child.id().cast_signed())),
            Self::OnBoard(_) => None,
        }
    }

    /// Waits until the last of the program's output has arrived, and after a failure says what
    /// became of the executor. The channel must be closed.
    pub fn finish(self, has_failed: bool) -> Result<()> {
        match self {
            Self::Child { mut child, .. } if has_failed => match child.wait()?.signal() {
                Some(signal) => bail!("the program's loader {}", Ending::Signal(signal as u8)),
                None => Ok(()),
            },
            Self::Child { .. } => Ok(()),
            Self::OnBoard(run) => run.join().map_err(|_| anyhow!("the connection failed"))?,
        }
    }
}

/// The executor's file, as `run_again` in `executor.c` reads it.
fn with_command(executor: &[u8], command: &[OsString]) -> Vec<u8> {
    let words: Vec<u8> =
        command.iter().flat_map(|word| [word.as_encoded_bytes(), &[0]].concat()).collect();
    [executor, &words, &(words.len() as u32).to_le_bytes()].concat()
}

fn in_memory(executor: &[u8], again: &[OsString]) -> Result<File> {
    let file = process::program_in_memory("cortune-executor", &with_command(executor, again)[..]);
    file.context("cannot load the executor")
}

fn build_for_arm(sysroot: Option<&Path>) -> Result<PathBuf> {
    let mut flags = helper::arm_flags();
    if let Some(sysroot) = sysroot {
        flags.push(format!("--sysroot={}", std::path::absolute(sysroot)?.display()));
    }
    let flags = flags.iter().map(String::as_str).chain(FLAGS.split_whitespace());
    let source = SOURCE.replace(r#"#include "symbols.def""#, SYMBOLS);
    helper::build(&source, &flags.collect::<Vec<_>>()).context("cannot build the executor for ARM")
}
