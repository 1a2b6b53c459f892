//! Does one step of a build in a forked process, under limits.
//!
//! A fork has LLVM loaded and ready. It keeps a candidate's options, leaks and crashes to itself.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, bail};
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions};
use rustix::stdio;

use super::{Failure, FailureKind};
use crate::config::experiment::Limits;
use crate::target::debian;

/// `EX_IOERR`: the step failed on a file or a tool, which is not the candidate's fault.
const TROUBLE_STATUS: i32 = 74;
/// Of what a step prints, only the end is kept.
const MOST_LOG_BYTES: u64 = 1 << 16;

/// Runs `work` in a copy of this process, which dies with this one. `work` gives its exit status.
/// The caller must have no other thread.
pub fn fork(work: impl FnOnce() -> i32) -> Result<Pid> {
    // SAFETY: with one thread, no lock is held in the copy, which never returns from here.
    let child = unsafe { libc::fork() };
    if child == -1 {
        return Err(io::Error::last_os_error()).context("cannot start a process");
    }
    if let Some(child) = Pid::from_raw(child) {
        return Ok(child);
    }
    _ = process::set_parent_process_death_signal(Some(Signal::KILL));
    let status = catch_unwind(AssertUnwindSafe(work)).unwrap_or(libc::EXIT_FAILURE);
    // SAFETY: the call takes a plain number. Unlike `exit`, it runs none of the parent's clean-up.
    unsafe { libc::_exit(status) }
}

/// Runs a command as [`run`] runs a function.
pub fn execute(what: &str, limits: &Limits, command: &mut Command) -> Result<String> {
    run(what, limits, || {
        let error = command.exec();
        Err(error).with_context(|| format!("cannot run {}", command.get_program().display()))
    })
}

/// Does `step` and returns what it has printed. Errors that are the candidate's fault are
/// [`Failure`]s, and name the step as `what`.
pub fn run(what: &str, limits: &Limits, mut step: impl FnMut() -> Result<()>) -> Result<String> {
    let mut log = tempfile::tempfile()?;
    let mut attempt = || {
        confine(limits, &log);
        let Err(error) = step() else { return libc::EXIT_SUCCESS };
        eprintln!("{error:#}");
        if error.is::<io::Error>() { TROUBLE_STATUS } else { libc::EXIT_FAILURE }
    };
    let mut status = wait(fork(&mut attempt)?)?;
    if status.signal().is_some_and(comes_from_outside) {
        status = wait(fork(&mut attempt)?)?;
    }

    let mut printed = Vec::new();
    log.seek(io::SeekFrom::Start(log.metadata()?.len().saturating_sub(MOST_LOG_BYTES)))?;
    log.read_to_end(&mut printed)?;
    let printed = String::from_utf8_lossy(&printed).into_owned();
    let tail = debian::tail(&without_stack(&printed));
    match (status.code(), status.signal()) {
        (Some(libc::EXIT_SUCCESS), _) => Ok(printed),
        (Some(TROUBLE_STATUS), _) => bail!("{what}: {tail}"),
        (_, Some(signal)) if signal == Signal::ALARM.as_raw() => {
            let message = format!("{what} took more than {} s", limits.build_seconds);
            bail!(Failure::new(FailureKind::BuildHung, message))
        }
        _ => bail!(Failure::new(FailureKind::BuildFailed, format!("{what} ({status}):\n{tail}"))),
    }
}

/// Leaves out of LLVM's crash report what would crowd out its cause and differ from run to run.
fn without_stack(printed: &str) -> String {
    const NOISE: [&str; 4] = [" 0x0000", "PLEASE submit", "Program arguments:", "Stack dump"];
    let lines = printed.lines().filter(|line| !NOISE.iter().any(|noise| line.contains(noise)));
    lines.collect::<Vec<_>>().join("\n")
}

/// Whether a signal is one that other processes send, as the kernel does when memory is short.
/// What it has killed gets a second try before the candidate is blamed.
pub fn comes_from_outside(signal: i32) -> bool {
    [Signal::KILL, Signal::TERM].map(Signal::as_raw).contains(&signal)
}

fn confine(limits: &Limits, log: &File) {
    let at_most = |bytes| Rlimit { current: Some(bytes), maximum: Some(bytes) };
    _ = process::setpgid(None, None);
    _ = stdio::dup2_stdout(log);
    _ = stdio::dup2_stderr(log);
    _ = process::setrlimit(Resource::Data, at_most(limits.memory_mib.saturating_mul(1 << 20)));
    _ = process::setrlimit(Resource::Core, at_most(0));
    // An alarm stays set when the process becomes another program.
    // SAFETY: the call takes a plain number.
    unsafe { libc::alarm(limits.build_seconds.ceil() as u32) };
}

/// Waits for a child, and kills whatever it has left running.
fn wait(child: Pid) -> io::Result<ExitStatus> {
    let (_, status) = process::waitpid(Some(child), WaitOptions::empty())?.expect("it has waited");
    // A group's number is not reused while it has members.
    _ = process::kill_process_group(child, Signal::KILL);
    Ok(ExitStatus::from_raw(status.as_raw()))
}
