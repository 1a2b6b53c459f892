//! Sees to it that a worker leaves nothing behind.
//!
//! The process that a pool starts only watches. It forks the one that does the work. When the
//! pool or that process is gone, for whatever reason, it kills all that is left below it and
//! removes the scratch folder.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use anyhow::Result;

use super::child;
use super::scratch::Scratch;

/// Asks a worker to stop. `srun` passes it on, or gives up its place in the queue.
pub const STOP_SIGNAL: c_int = libc::SIGUSR1;
const ENDING_SIGNALS: [c_int; 4] = [STOP_SIGNAL, libc::SIGHUP, libc::SIGINT, libc::SIGTERM];
const BUILD_TIME: &str = "SOURCE_DATE_EPOCH";
/// The time that an idle worker gets to take leave of its board.
const GRACE_MILLISECONDS: c_int = 250;

/// Does `work` in a guarded process. The caller must have no other thread.
pub fn guard(scratch_name: &str, work: impl FnOnce(&Scratch) -> Result<()>) -> Result<()> {
    let signals = HeldSignals::hold();
    let scratch = Scratch::join(&std::env::temp_dir(), scratch_name)?;
    let (has_ended, is_alive) = io::pipe()?;
    // SAFETY: the call takes plain numbers.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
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
        // With no events asked for, only a hang-up wakes it.
        let hang_up = |fd| libc::pollfd { fd, events: 0, revents: 0 };
        let mut watched = [hang_up(has_ended.as_raw_fd()), hang_up(libc::STDIN_FILENO)];
        signals.wait_also_for(&mut watched);
        // SAFETY: the array has at least one item.
        unsafe { libc::poll(watched.as_mut_ptr(), 1, GRACE_MILLISECONDS) };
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
        let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        if processes.filter(|&process| end_if_child(process)).count() == 0 {
            return;
        }
    }
}

/// Spares daemons, which have their own sessions: a shared ssh connection may serve others too.
fn end_if_child(process: i32) -> bool {
    let no_status = std::ptr::null_mut();
    // SAFETY: the calls take plain numbers and a null pointer.
    unsafe {
        match libc::waitpid(process, no_status, libc::WNOHANG) {
            -1 => false,
            0 => {
                libc::getsid(process) == libc::getsid(0)
                    && libc::kill(process, libc::SIGKILL) == 0
                    && libc::waitpid(process, no_status, 0) == process
            }
            _has_ended => true,
        }
    }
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
            for signal in ENDING_SIGNALS {
                libc::sigaddset(&mut held, signal);
            }
            libc::sigprocmask(libc::SIG_BLOCK, &held, &mut former_mask);
            for signal in ENDING_SIGNALS {
                libc::signal(signal, only_interrupt as *const () as usize);
            }
            Self { former_mask }
        }
    }

    /// Lets them act as usual again.
    fn release(&self) {
        // SAFETY: the mask is one that the kernel gave us.
        unsafe {
            for signal in ENDING_SIGNALS {
                libc::signal(signal, libc::SIG_DFL);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &self.former_mask, std::ptr::null_mut());
        }
    }

    /// Waits for one of the signals, or for an event on one of the files.
    fn wait_also_for(&self, files: &mut [libc::pollfd]) {
        let count = files.len() as libc::nfds_t;
        // SAFETY: the pointers are valid, and a null time means no limit.
        unsafe { libc::ppoll(files.as_mut_ptr(), count, std::ptr::null(), &self.former_mask) };
    }
}
