//! Starts a program on the emulator and watches it until it ends.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::measurement::{Ending, Measurement, Output, Source};
use super::process::{self, SignalForwarding};
use super::protocol::{self, CHANNELS, MAY_VARY, READS_INPUT, Shared};
use super::recording::Recording;
use super::ring::{Mapping, Reader};
use super::{launch, profile, sandbox};
use crate::config::board::Board;

/// How often a quiet program is checked for its time limit and for processes that have died.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// The runs that a measurement on hardware takes, unless told otherwise.
const REPEATS: u32 = 5;

/// What a program may use. Sizes are in bytes.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Limits {
    pub time: Option<Duration>,
    pub instructions: Option<u64>,
    pub memory: Option<u64>,
    pub output: Option<u64>,
}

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
    pub(super) input: Vec<u8>,
    pub(super) is_interactive: bool,
    is_profiled: bool,
    pub(super) limits: Limits,
    pub(super) sent: Vec<(PathBuf, PathBuf)>,
    pub(super) fetched: Vec<PathBuf>,
    pub(super) fetches_all: bool,
    pub(super) elsewhere: Vec<PathBuf>,
    pub(super) mirrors_current_folder: bool,
    /// The folder that the calling thread is confined to, if it is.
    pub(super) scratch: Option<PathBuf>,
    pub(super) rival: Option<u64>,
    runs: Option<u32>,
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
        Self { limits: Limits { time: Some(limit), ..self.limits }, ..self }
    }

    /// Stops a modelled program once it is seen to have run more instructions than this.
    pub fn instruction_limit(self, limit: u64) -> Self {
        Self { limits: Limits { instructions: Some(limit), ..self.limits }, ..self }
    }

    /// Stops a measured program once it is seen to hold more memory than this. On the emulator,
    /// that includes some megabytes of the emulator's own.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { limits: Limits { memory: Some(bytes), ..self.limits }, ..self }
    }

    /// Stops the program when a file of its own, or a captured stream, grows longer than this.
    pub fn output_limit(self, bytes: u64) -> Self {
        Self { limits: Limits { output: Some(bytes), ..self.limits }, ..self }
    }

    /// Has a [`Target`](super::Target) copy a file or a folder into the scratch folder as `name`.
    pub fn send(mut self, source: impl Into<PathBuf>, name: impl Into<PathBuf>) -> Self {
        self.sent.push((source.into(), name.into()));
        self
    }

    /// Has a [`Target`](super::Target) bring a file back from the scratch folder.
    pub fn fetch(mut self, name: impl Into<PathBuf>) -> Self {
        self.fetched.push(name.into());
        self
    }

    /// Has a [`Target`](super::Target) bring back every file that the program writes.
    pub fn fetch_all(self, fetches_all: bool) -> Self {
        Self { fetches_all, ..self }
    }

    /// Tells a board what the program writes outside its folder, which only the emulator can see.
    /// Those files can then be fetched, and are put back as they were.
    pub fn writes_elsewhere(self, elsewhere: Vec<PathBuf>) -> Self {
        Self { elsewhere, ..self }
    }

    /// Makes the emulator's scratch folder look like the current one.
    pub fn mirror_current_folder(self) -> Self {
        Self { mirrors_current_folder: true, ..self }
    }

    /// Sets the number of runs on hardware, or of a program whose counts vary, in place of five.
    /// An interactive program runs once.
    pub fn runs(self, runs: u32) -> Self {
        Self { runs: Some(runs), ..self }
    }

    /// Makes no further runs on hardware once the program clearly takes more cycles than this.
    pub fn to_beat(self, cycles: u64) -> Self {
        Self { rival: Some(cycles), ..self }
    }

    pub(super) fn repeats(&self) -> u32 {
        if self.is_interactive { 1 } else { self.runs.unwrap_or(REPEATS) }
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
            let is_late =
                has_ended.recv_timeout(self.limits.time.unwrap_or(Duration::MAX)).is_err();
            is_late.then(|| guest.kill()).map(|()| Ending::TimeLimit)
        });
        guest.finish(stopped)
    }

    /// Runs the program through the cycle model. However it ends, the counts are those up to then.
    pub fn measure(&self) -> Result<(Output, Measurement)> {
        if self.is_profiled {
            crate::config::names::check_text(std::path::absolute(&self.program)?)?;
        }
        let (board, mapping) = (self.board_or_default()?, Mapping::new()?);
        let shared = mapping.shared();
        if let Some(scratch) = self.scratch.clone() {
            mapping.set_writable_folders(&[vec![scratch], sandbox::opened_by_user()].concat());
        }
        let ring = process::path_of(mapping.file());
        let guest = Guest::start(self, launch::command(self, Some(&ring))?)?;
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
        recording.settle();
        let cost = recording.cost();
        let habits = shared.habits.load(Ordering::Relaxed);
        let measurement = Measurement {
            cost,
            seconds: cost.cycles as f64 / (f64::from(board.mhz) * 1e6),
            source: Source::Model,
            runs: 1,
            noise: 0.0,
            may_vary: threads > 1 || habits & MAY_VARY != 0,
            reads_input: habits & READS_INPUT != 0,
            starts_host_program: shared.execs.load(Ordering::Relaxed) > 0,
            threads,
            blocks: recording.blocks_of(&self.program),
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
                    stopped = stopped.or_else(|| self.memory_passed(reader));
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

    fn memory_passed(&self, reader: &Reader) -> Option<Ending> {
        let limit = self.limits.memory?;
        let processes: BTreeSet<_> = reader.writers().collect();
        let in_use: u64 = processes.into_iter().map(process::memory_in_use).sum();
        (in_use > limit).then_some(Ending::MemoryLimit)
    }

    fn limit_passed(&self, start: Instant, recording: &Recording) -> Option<Ending> {
        if self.limits.instructions.is_some_and(|limit| recording.instructions() > limit) {
            return Some(Ending::InstructionLimit);
        }
        self.limits.time.filter(|&limit| start.elapsed() > limit).map(|_| Ending::TimeLimit)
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
            "the program started a program that is not for ARM, which is not counted",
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
    output_limit: Option<u64>,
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
            let folder = run.scratch.clone().unwrap_or_else(std::env::temp_dir);
            let file = || tempfile::tempfile_in(&folder);
            let mut input = file()?;
            input.write_all(&run.input)?;
            input.rewind()?;
            let [stdout, stderr] = captured.insert([file()?, file()?]);
            command.stdin(input).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
            command.process_group(0);
            // One byte more shows a program that ignores the signal to have passed the limit.
            process::limit_files(&mut command, run.limits.output.map(|it| it.saturating_add(1)));
        }
        if let Some(folder) = &run.folder {
            command.current_dir(folder);
        }
        let child = command.spawn().context("cannot start the emulator")?;
        let process = child.id().cast_signed();
        let forwarding = run.is_interactive.then(|| SignalForwarding::to(process));
        Ok(Self { child, process, captured, forwarding, output_limit: run.limits.output })
    }

    fn kill(&self) {
        let has_own_group = self.captured.is_some();
        process::kill(if has_own_group { -self.process } else { self.process });
    }

    /// Collects a program that has ended, or was `stopped`.
    fn finish(mut self, stopped: Option<Ending>) -> Result<Output> {
        drop(self.forwarding.take());
        if self.output_limit.is_some() {
            // What the program left running would go on unwatched.
            self.kill();
        }
        let mut ending = match self.child.wait()?.into() {
            killed @ Ending::Signal(_) => stopped.unwrap_or(killed),
            exited => exited,
        };
        let [mut stdout, mut stderr] = [Vec::new(), Vec::new()];
        for (file, bytes) in self.captured.iter_mut().flatten().zip([&mut stdout, &mut stderr]) {
            file.rewind()?;
            file.read_to_end(bytes)?;
        }
        let longest = stdout.len().max(stderr.len()) as u64;
        let is_refused = ending == Ending::Signal(libc::SIGXFSZ as u8);
        if self.output_limit.is_some_and(|limit| is_refused || longest > limit) {
            ending = Ending::OutputLimit;
        }
        Ok(Output::new(ending, stdout, stderr))
    }
}
