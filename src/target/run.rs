//! Starts a program on the emulator and watches it until it ends.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::measurement::{Ending, Measurement, Output};
use super::process::{self, SignalForwarding};
use super::protocol::{self, CHANNELS, Shared};
use super::recording::Recording;
use super::ring::{Mapping, Reader};
use super::{launch, profile};
use crate::config::board::Board;

/// How often a quiet program is checked for its time limit and for processes that have died.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);

/// A program to run, and how. By default it gets an AM335x, no environment and no input, and
/// its output is captured.
#[derive(Debug, Clone, Default)]
pub struct Run {
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<OsString>,
    pub(super) variables: BTreeMap<OsString, OsString>,
    pub(super) inherits_environment: bool,
    pub(super) sysroot: Option<PathBuf>,
    board: Option<Board>,
    folder: Option<PathBuf>,
    input: Vec<u8>,
    is_interactive: bool,
    is_profiled: bool,
    time_limit: Option<Duration>,
    instruction_limit: Option<u64>,
}

impl Run {
    /// A run of the ARM program at this path.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), ..Self::default() }
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Gives the program our environment and its real path, on which its counts then depend.
    pub fn inherit_environment(self, inherits_environment: bool) -> Self {
        Self { inherits_environment, ..self }
    }

    /// Sets the folder under which a dynamic program's loader and libraries are looked for.
    pub fn sysroot(self, sysroot: impl Into<PathBuf>) -> Self {
        Self { sysroot: Some(sysroot.into()), ..self }
    }

    /// Sets the board.
    pub fn board(self, board: Board) -> Self {
        Self { board: Some(board), ..self }
    }

    /// Sets the working folder.
    pub fn current_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Sets the standard input.
    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Gives the program our streams, and the signals that ask us to end.
    pub fn interactive(self) -> Self {
        Self { is_interactive: true, ..self }
    }

    /// Asks for a profile in the measurement.
    pub fn profile(self, is_profiled: bool) -> Self {
        Self { is_profiled, ..self }
    }

    /// Stops the program after this much real time.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Stops a measured program once it is seen to have run more instructions than this.
    pub fn instruction_limit(self, limit: u64) -> Self {
        Self { instruction_limit: Some(limit), ..self }
    }

    pub(super) fn board_or_default(&self) -> Result<Cow<'_, Board>> {
        match &self.board {
            Some(board) => Ok(Cow::Borrowed(board)),
            None => Board::for_cpu("cortex-a8").map(Cow::Owned),
        }
    }

    /// Runs the program at the emulator's full speed, without measuring it.
    pub fn execute(&self) -> Result<Output> {
        let guest = Guest::start(self, launch::command(self, None)?)?;
        let (process, (ended, has_ended)) = (guest.process, mpsc::channel());
        let stopped = thread::scope(|scope| {
            scope.spawn(move || {
                process::wait_for_end(process);
                _ = ended.send(());
            });
            let is_late = has_ended.recv_timeout(self.time_limit.unwrap_or(Duration::MAX)).is_err();
            is_late.then(|| guest.kill()).map(|()| Ending::TimeLimit)
        });
        guest.finish(stopped)
    }

    /// Runs the program through the cycle model. However it ends, the counts are those up to then.
    pub fn measure(&self) -> Result<(Output, Measurement)> {
        let (board, mapping) = (self.board_or_default()?, Mapping::new()?);
        let shared = mapping.shared();
        let guest = Guest::start(self, launch::command(self, Some(&mapping.path()))?)?;
        let mut recording = Recording::new(&board, self.is_profiled)?;
        let mut reader = Reader::new(shared);
        let stopped = self.watch(&guest, shared, &mut reader, &mut recording);

        reader.close_where(|writer| writer == guest.process || !process::exists(writer));
        let outlived = stopped.is_none() && reader.writers().next().is_some();
        // Twice, as a block may be defined in a later channel than the first to run it.
        let mut passes = 0..if reader.writers().next().is_some() { 2 } else { usize::MAX };
        while reader.read(&mut recording) && passes.next().is_some() {}
        let output = guest.finish(stopped)?;

        let refused = shared.threads_refused.load(Ordering::Relaxed);
        ensure!(refused == 0, "the program has more than {CHANNELS} threads and processes at once");
        let threads = shared.threads.load(Ordering::Relaxed);
        ensure!(
            threads > 0 || !matches!(output.ending, Ending::Exit(_)),
            "the emulator could not start {}. {}",
            self.program.display(),
            String::from_utf8_lossy(&output.stderr).trim()
        );
        let measurement = Measurement {
            cost: recording.cost(),
            threads,
            unknown_instructions: recording.unknown_instructions(),
            warnings: warnings(shared, outlived),
            profile: self
                .is_profiled
                .then(|| profile::build(&recording, &self.program))
                .transpose()?,
        };
        Ok((output, measurement))
    }

    /// Models the trace until the program has ended. Returns the limit that stopped it, if any.
    fn watch(
        &self,
        guest: &Guest,
        shared: &Shared,
        reader: &mut Reader,
        recording: &mut Recording,
    ) -> Option<Ending> {
        let (process, has_ended, start) = (guest.process, AtomicBool::new(false), Instant::now());
        let mut stopped = None;
        thread::scope(|scope| {
            scope.spawn(|| {
                process::wait_for_end(process);
                has_ended.store(true, Ordering::Release);
                shared.ring_doorbell();
            });
            // If the model panics, the thread above must still end.
            let _guard = KillOnPanic(guest);
            let mut last_check = start;
            loop {
                let rung = shared.doorbell.load(Ordering::Acquire);
                if has_ended.load(Ordering::Acquire) {
                    return stopped;
                }
                if !reader.read(recording) {
                    protocol::wait(&shared.doorbell, rung, WATCH_INTERVAL);
                }
                if last_check.elapsed() > WATCH_INTERVAL {
                    reader.close_where(|writer| !process::exists(writer));
                    last_check = Instant::now();
                }
                stopped = stopped.or_else(|| self.limit_passed(start, recording));
                if stopped.is_some() {
                    guest.kill();
                    reader.writers().for_each(process::kill);
                }
            }
        })
    }

    fn limit_passed(&self, start: Instant, recording: &Recording) -> Option<Ending> {
        if self.instruction_limit.is_some_and(|limit| recording.instructions() > limit) {
            return Some(Ending::InstructionLimit);
        }
        self.time_limit.filter(|&limit| start.elapsed() > limit).map(|_| Ending::TimeLimit)
    }
}

fn warnings(shared: &Shared, outlived: bool) -> Vec<String> {
    let threads = shared.threads.load(Ordering::Relaxed);
    let cases = [
        (
            threads > 1,
            "counts are sums over threads and processes, each modelled on a core of its own, \
             and can differ from run to run",
        ),
        (
            shared.execs.load(Ordering::Relaxed) > 0,
            "the program started another program, which is not counted",
        ),
        (
            shared.foreign_execs.load(Ordering::Relaxed) > 0,
            "the program tried to start another ARM program, which the emulator cannot do",
        ),
        (outlived, "processes were still running when the program ended, and are counted in part"),
    ];
    cases.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()).collect()
}

/// The emulator's process.
struct Guest {
    child: Child,
    process: i32,
    /// Standard output and error, if they are captured.
    captured: Option<[File; 2]>,
    forwarding: Option<SignalForwarding>,
}

struct KillOnPanic<'a>(&'a Guest);

impl Drop for KillOnPanic<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.kill();
        }
    }
}

impl Guest {
    fn start(run: &Run, mut command: Command) -> Result<Self> {
        let mut captured = None;
        if !run.is_interactive {
            // Files, not pipes: nothing has to drain them, and no stray process keeps them open.
            let mut input = tempfile::tempfile()?;
            input.write_all(&run.input)?;
            input.rewind()?;
            let [stdout, stderr] = captured.insert([tempfile::tempfile()?, tempfile::tempfile()?]);
            command.stdin(input).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
            command.process_group(0);
        }
        if let Some(folder) = &run.folder {
            command.current_dir(folder);
        }
        let child = command.spawn().context("cannot start the emulator")?;
        let process = child.id().cast_signed();
        let forwarding = run.is_interactive.then(|| SignalForwarding::to(process));
        Ok(Self { child, process, captured, forwarding })
    }

    fn kill(&self) {
        let has_own_group = self.captured.is_some();
        process::kill(if has_own_group { -self.process } else { self.process });
    }

    /// Collects a program that has ended, or was `stopped`.
    fn finish(mut self, stopped: Option<Ending>) -> Result<Output> {
        drop(self.forwarding.take());
        let status = self.child.wait()?;
        let ending = match (status.code(), status.signal()) {
            (Some(code), _) => Ending::Exit(code as u8),
            (None, signal) => stopped.unwrap_or(Ending::Signal(signal.unwrap_or(0) as u8)),
        };
        let [mut stdout, mut stderr] = [Vec::new(), Vec::new()];
        for (file, bytes) in self.captured.iter_mut().flatten().zip([&mut stdout, &mut stderr]) {
            file.rewind()?;
            file.read_to_end(bytes)?;
        }
        Ok(Output { ending, stdout, stderr })
    }
}
