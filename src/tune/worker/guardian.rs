//! Sees to it that a worker leaves nothing behind.
//!
//! The process that a pool starts only watches. It forks the one that does the work. When the
//! pool or that process is gone, for whatever reason, it kills all that is left below it and
//! removes the scratch folder.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::child;
use super::scratch::Scratch;

/// Asks a worker to stop. `srun` passes it on, or gives up its place in the queue.
pub const STOP_SIGNAL: Signal = Signal::USR1;
const ENDING_SIGNALS: [Signal; 4] = [STOP_SIGNAL, Signal::HUP, Signal::INT, Signal::TERM];
const BUILD_TIME: &str = "SOURCE_DATE_EPOCH";
/// The time that an idle worker gets to take leave of its board.
const GRACE: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };

/// Does `work` in a guarded process. The caller must have no other thread.
pub fn guard(scratch_name: &str, work: impl FnOnce(&Scratch) -> Result<()>) -> Result<()> {
    let signals = HeldSignals::hold();
    let scratch = Scratch::join(&std::env::temp_dir(), scratch_name)?;
    let (has_ended, is_alive) = io::pipe()?;
    _ = process::set_child_subreaper(Some(process::getpid()));
    let server = child::fork(|| {
        signals.release();
        leave_terminal();
        // SAFETY: the process has one thread.
        unsafe {
            std::env::set_var("TMPDIR", &scratch.own);
            // Naming the frames of a crashed compiler takes seconds.
            std::env::set_var("LLVM_DISABLE_SYMBOLIZATION", "1");
            // Otherwise __TIME__ would make every binary a new one.
            std::env::set_var(BUILD_TIME, std::env::var_os(BUILD_TIME).unwrap_or("0".into()));
        }
        work(&scratch).inspect_err(|error| eprintln!("cortune: error: {error:#}")).is_err().into()
    });
    drop(is_alive);

    if server.is_ok() {
        signals.wait_also_for_hang_up([has_ended.as_fd(), rustix::stdio::stdin()]);
        _ = poll(&mut [PollFd::new(&has_ended, PollFlags::empty())], Some(&GRACE));
        end_descendants();
    }
    scratch.leave();
    server.map(drop)
}

/// Makes a question on the terminal, such as ssh's for a passphrase, fail. In the background it
/// would wait for ever. A new session would do too, but would undo the user's `nice`.
fn leave_terminal() {
    if let Ok(terminal) = File::open("/dev/tty") {
        // SAFETY: the descriptor is open, and the request takes no argument.
        unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY) };
    }
}

/// Kills this process's children, whose children then become its own, until none is left.
fn end_descendants() {
    loop {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        if numbers.filter_map(Pid::from_raw).filter(|&other| end_if_child(other)).count() == 0 {
            return;
        }
    }
}

/// Spares daemons, which have their own sessions: a shared ssh connection may serve others too.
fn end_if_child(other: Pid) -> bool {
    match process::waitpid(Some(other), WaitOptions::NOHANG) {
        Err(_) => false,
        Ok(Some(_has_ended)) => true,
        Ok(None) => {
            shares_our_session(other)
                && process::kill_process(other, Signal::KILL).is_ok()
                && process::waitpid(Some(other), WaitOptions::empty()).is_ok()
        }
    }
}

/// A session that began outside our container has the number 0, which rustix's `getsid` cannot give.
fn shares_our_session(other: Pid) -> bool {
    // SAFETY: the calls take plain numbers.
    unsafe { libc::getsid(other.as_raw_pid()) == libc::getsid(0) }
}

/// While it exists, signals that would end the process wait instead.
struct HeldSignals {
    former_mask: libc::sigset_t,
}

impl HeldSignals {
    fn hold() -> Self {
        extern "C" fn only_interrupt(_: c_int) {}
        // SAFETY: all zeros is an empty `sigset_t`, and the handler does nothing.
        unsafe {
            let (mut held, mut former_mask) = std::mem::zeroed();
            for signal in ENDING_SIGNALS.map(Signal::as_raw) {
                libc::sigaddset(&mut held, signal);
            }
            libc::sigprocmask(libc::SIG_BLOCK, &held, &mut former_mask);
            for signal in ENDING_SIGNALS.map(Signal::as_raw) {
                libc::signal(signal, only_interrupt as *const () as usize);
            }
            Self { former_mask }
        }
    }

    /// Lets them act as usual again.
    fn release(&self) {
        // SAFETY: the mask is one that the kernel gave us.
        unsafe {
            for signal in ENDING_SIGNALS.map(Signal::as_raw) {
                libc::signal(signal, libc::SIG_DFL);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &self.former_mask, std::ptr::null_mut());
        }
    }

    /// Waits for one of the signals, or until the other end of one of the files is closed.
    fn wait_also_for_hang_up(&self, files: [BorrowedFd; 2]) {
        // With no events asked for, only a hang-up wakes it.
        let mut files = files.map(|it| libc::pollfd { fd: it.as_raw_fd(), events: 0, revents: 0 });
        let count = files.len() as libc::nfds_t;
        // SAFETY: the pointers are valid, and a null time means no limit.
        unsafe { libc::ppoll(files.as_mut_ptr(), count, std::ptr::null(), &self.former_mask) };
    }
}
