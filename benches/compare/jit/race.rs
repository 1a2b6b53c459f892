//! Times commands that must all print the same, and spends little time on those that lose.

use std::ffi::OsString;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use wait4::Wait4;

/// A run that takes this long has hung.
const LONGEST_SECONDS: f64 = 300.0;
/// A first run is stopped at this many times the best so far, and a little more for noise.
const WELL_PAST: f64 = 1.25;
const NOISE_SECONDS: f64 = 0.05;
/// Runs that are shorter than so many seconds are made so many times.
const RUNS: [(f64, u32); 3] = [(0.2, 9), (0.6, 5), (5.0, 3)];

/// A command, and how it has done.
#[derive(Serialize)]
pub struct Contender {
    pub name: String,
    #[serde(skip)]
    command: Vec<OsString>,
    /// Wall time, of each run.
    pub seconds: Vec<f64>,
    pub peak_bytes: Option<u64>,
    pub dropped: Option<Dropped>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Dropped {
    /// After so many seconds.
    Stopped(f64),
    Failed(String),
}

impl Contender {
    pub fn new(name: impl Into<String>, command: Vec<OsString>) -> Self {
        Self { name: name.into(), command, seconds: Vec::new(), peak_bytes: None, dropped: None }
    }

    /// The same command, not yet run.
    pub fn afresh(&self) -> Self {
        Self::new(&self.name, self.command.clone())
    }

    /// Infinite if it has no time.
    pub fn median(&self) -> f64 {
        let mut seconds = self.seconds.clone();
        seconds.sort_by(f64::total_cmp);
        match seconds.len() {
            count if count == 0 || self.dropped.is_some() => f64::INFINITY,
            count => seconds[(count - 1) / 2].midpoint(seconds[count / 2]),
        }
    }

    /// In milliseconds.
    pub fn cell(&self) -> String {
        match self.dropped {
            Some(Dropped::Failed(_)) => "failed".to_owned(),
            Some(Dropped::Stopped(seconds)) => format!(">{:.0}", seconds * 1e3),
            None if self.seconds.is_empty() => "not run".to_owned(),
            None => format!("{:.1}", self.median() * 1e3),
        }
    }

    /// An error if it has failed.
    pub fn check(&self) -> Result<()> {
        match &self.dropped {
            Some(Dropped::Failed(cause)) => bail!("{}: {cause}", self.name),
            _ => Ok(()),
        }
    }

    /// Runs it once. Returns its output, unless it was dropped.
    fn attempt(&mut self, limit: f64) -> Result<Option<Vec<u8>>> {
        // A crash may leave a core file.
        let scratch = tempfile::tempdir()?;
        let [output, errors] = ["output", "errors"].map(|name| scratch.path().join(name));
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).current_dir(&scratch);
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(Stdio::null());
        command.stdout(File::create(&output)?).stderr(File::create(&errors)?);

        let started = Instant::now();
        let mut child = command.spawn().with_context(|| format!("cannot run {}", self.name))?;
        let (process, (ended, has_ended)) = (child.id().cast_signed(), mpsc::channel::<()>());
        let watch = thread::spawn(move || {
            let waited = has_ended.recv_timeout(Duration::from_secs_f64(limit));
            let is_late = waited == Err(mpsc::RecvTimeoutError::Timeout);
            if is_late {
                // SAFETY: the call takes plain numbers. Cortune hands this signal to its program.
                unsafe { libc::kill(process, libc::SIGTERM) };
            }
            is_late
        });
        let ending = child.wait4()?;
        let seconds = started.elapsed().as_secs_f64();
        drop(ended);

        if watch.join().expect("the watch cannot panic") {
            self.dropped = Some(if limit < LONGEST_SECONDS {
                Dropped::Stopped(limit)
            } else {
                Dropped::Failed("it hung".to_owned())
            });
        } else if !ending.status.success() {
            let said = String::from_utf8_lossy(&fs::read(errors)?).into_owned();
            let cause = format!("{}: {}", ending.status, said.lines().next().unwrap_or_default());
            self.dropped = Some(Dropped::Failed(cause));
        } else {
            self.seconds.push(seconds);
            self.peak_bytes = self.peak_bytes.max(Some(ending.rusage.maxrss));
            return Ok(Some(fs::read(output)?));
        }
        Ok(None)
    }
}

/// The peak that any child shows, since the kernel counts what it had before `exec`.
pub fn least_peak_bytes() -> Result<u64> {
    Ok(Command::new("true").spawn()?.wait4()?.rusage.maxrss)
}

pub fn fastest<'a>(contenders: impl IntoIterator<Item = &'a Contender>) -> Option<&'a Contender> {
    let timed = contenders.into_iter().filter(|it| it.median().is_finite());
    timed.min_by(|one, other| one.median().total_cmp(&other.median()))
}

pub struct Race {
    expected: Vec<u8>,
    runs: Option<u32>,
}

impl Race {
    /// Runs `reference` once. All others must print what it does.
    pub fn after(reference: &mut Contender, runs: Option<u32>) -> Result<Self> {
        let expected = reference.attempt(LONGEST_SECONDS)?.unwrap_or_default();
        reference.check()?;
        ensure!(!expected.is_empty(), "{} printed nothing", reference.name);
        Ok(Self { expected, runs })
    }

    fn run_within(&self, contender: &mut Contender, limit: f64) -> Result<()> {
        if contender.attempt(limit)?.is_some_and(|output| output != self.expected) {
            contender.dropped = Some(Dropped::Failed("its output is wrong".to_owned()));
        }
        Ok(())
    }

    /// Runs a contender that must succeed.
    pub fn run(&self, contender: &mut Contender) -> Result<()> {
        self.run_within(contender, LONGEST_SECONDS)?;
        contender.check()
    }

    /// Runs each once, and stops those that are well past the best so far.
    pub fn screen<'a>(&self, group: impl IntoIterator<Item = &'a mut Contender>) -> Result<()> {
        let mut best = f64::INFINITY;
        for contender in group {
            self.run_within(contender, (best * WELL_PAST + NOISE_SECONDS).min(LONGEST_SECONDS))?;
            best = best.min(contender.median());
        }
        Ok(())
    }

    /// Runs them in turn, until each has run as often as suits runs of about `seconds`.
    pub fn repeat(&self, contenders: &mut [&mut Contender], seconds: f64) -> Result<()> {
        let usual = RUNS.iter().find(|(most, _)| seconds < *most).map_or(1, |(_, runs)| *runs);
        self.alternate(contenders, self.runs.unwrap_or(usual))
    }

    /// Runs those that have not been dropped in turn, until each has `runs` times.
    pub fn alternate(&self, contenders: &mut [&mut Contender], runs: u32) -> Result<()> {
        for round in 1..=runs as usize {
            for contender in contenders.iter_mut() {
                if contender.dropped.is_none() && contender.seconds.len() < round {
                    self.run_within(contender, LONGEST_SECONDS)?;
                }
            }
            // Nobody always follows the same rival.
            contenders.reverse();
        }
        Ok(())
    }
}
