//! Makes a recording, by running a program held in each tier in turn.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::recording::{LEAST_TIMED_SECONDS, Recording, Timing, own_seconds};
use crate::config::cache;
use crate::config::tiers::{TIERS, Thresholds};
use crate::target::debian::tail;
use crate::target::mirror::Mirror;
use crate::target::sandbox;
use crate::tier::statistics::Statistics;

/// Low enough that nearly all time goes to the tier, and high enough to show which paths run.
const HOLDING_THRESHOLD: u64 = 200;
const HOLDS: [Thresholds; TIERS] = [
    Thresholds([None, None]),
    Thresholds([Some(HOLDING_THRESHOLD), None]),
    Thresholds([Some(HOLDING_THRESHOLD), Some(HOLDING_THRESHOLD)]),
];

/// What to record.
pub struct Subject<'a> {
    /// The arguments of `cortune jit` that come before the program's own.
    pub options: &'a [OsString],
    /// The program's own.
    pub arguments: &'a [OsString],
    /// Whether it runs on this machine. A board has a scratch folder of its own.
    pub is_here: bool,
}

/// Runs `cortune jit` on `program`, and tells `on_start` each run's tier.
pub fn record(cortune: &Path, program: &Subject, on_start: impl Fn(usize)) -> Result<Recording> {
    let scratch = tempfile::tempdir()?;
    let run = |tier| {
        on_start(tier);
        run_held(cortune, program, tier, scratch.path())
    };
    let quick = run(0)?;
    let timing = if own_seconds(&quick) < LEAST_TIMED_SECONDS {
        None
    } else {
        Timing::of([&quick, &run(1)?, &run(2)?], HOLDING_THRESHOLD)
    };
    let counters = quick.functions.iter().map(|it| it.counter).filter(|it| it.runs > 0);
    let counters: Vec<_> = counters.collect();
    ensure!(!counters.is_empty(), "no function that ran could be counted");
    Ok(Recording::new(quick.start_up + quick.waiting + quick.in_libraries, timing, counters))
}

fn run_held(cortune: &Path, program: &Subject, tier: usize, scratch: &Path) -> Result<Statistics> {
    let [input, errors, json] = ["input", "errors", "run.json"].map(|name| scratch.join(name));
    let source: Box<dyn Read + Send> = match tier {
        _ if io::stdin().is_terminal() => Box::new(io::empty()),
        0 => Box::new(Copied { source: io::stdin(), copy: File::create(&input)? }),
        _ => Box::new(File::open(&input)?),
    };
    let mut command = Command::new(cortune);
    command.args(["jit", "--blocking", "--thresholds", &HOLDS[tier].to_string()]);
    command.arg("--json").arg(&json).args(program.options).arg("--");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(File::create(&errors)?);
    let own = tempfile::tempdir_in(scratch)?;
    let start = |mut command: Command| {
        command.spawn().with_context(|| format!("cannot run {}", cortune.display()))
    };
    let mut child = if program.is_here {
        move_to_mirror(&mut command, program.arguments, own.path())?;
        // The first run may have to build the emulator and the executor.
        sandbox::within(&[scratch, &cache::root()?], || start(command))?
    } else {
        command.args(program.arguments);
        start(command)?
    };
    let (mut source, mut pipe) = (source, child.stdin.take().expect("it is piped"));
    // Nobody waits for this thread: the input may never end, and the program need not read it.
    std::thread::spawn(move || io::copy(&mut source, &mut pipe));

    let status = child.wait()?;
    let said = || io::Result::Ok(tail(&String::from_utf8_lossy(&fs::read(&errors)?)));
    ensure!(status.success(), "the run in tier {tier} failed ({status})\n{}", said()?);
    Ok(serde_json::from_slice(&fs::read(json)?)?)
}

/// Has `command` run on `arguments` in a fresh stand-in for the current folder, within `folder`.
fn move_to_mirror(command: &mut Command, arguments: &[OsString], folder: &Path) -> Result<()> {
    let mirror = Mirror::new(folder.join("mirror"), arguments)?;
    let here = mirror.image(&std::env::current_dir()?);
    command.current_dir(&here).env("PWD", &here).env("TMPDIR", folder);
    command.env("CORTUNE_CACHE", cache::root()?);
    for path in arguments.iter().map(Path::new) {
        command.arg(if Mirror::covers(path) { mirror.image(path) } else { path.to_owned() });
    }
    Ok(())
}

/// Keeps a copy of what is read.
struct Copied<R> {
    source: R,
    copy: File,
}

impl<R: Read> Read for Copied<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.copy.write_all(&buffer[..count])?;
        Ok(count)
    }
}
