//! The system calls that starting, watching and stopping the emulator need.

use std::ffi::{CStr, c_int, c_void};
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;

use super::Ending;

/// Signals that users send to a command, which the guest should get in our place.
const FORWARDED: [c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

/// The child that gets them, or zero if they are left in `PENDING`.
static FORWARD_TO: AtomicI32 = AtomicI32::new(0);
static PENDING: AtomicI32 = AtomicI32::new(0);

/// A file that lives in memory and has no path. Before Linux 3.17 it is a deleted temporary file.
pub fn memory_file(name: &str) -> io::Result<File> {
    match memfd_create(name, MemfdFlags::CLOEXEC) {
        Err(Errno::NOSYS) => Ok(tempfile::NamedTempFile::with_prefix(name)?.into_file()),
        made => Ok(made?.into()),
    }
}

/// Whether the kernel gives the path `mapped` to a [`memory_file`] of this name.
pub fn is_memory_file(mapped: &str, name: &str) -> bool {
    let file = mapped.strip_suffix(" (deleted)").and_then(|path| path.rsplit(['/', ':']).next());
    file.is_some_and(|file| file.starts_with(name))
}

/// A [`memory_file`] that can be run: it is executable, and not open for writing.
pub fn program_in_memory(name: &str, mut contents: impl io::Read) -> io::Result<File> {
    let mut file = memory_file(name)?;
    io::copy(&mut contents, &mut file)?;
    file.set_permissions(Permissions::from_mode(0o700))?;
    File::open(format!("/proc/self/fd/{}", file.as_raw_fd()))
}

/// A path by which the calling thread's children can open a file, while we hold it. A confined
/// child may look only into the thread that shares its sandbox.
pub fn path_of(file: &File) -> String {
    let thread = std::fs::read_link("/proc/thread-self").unwrap_or_default();
    format!("/proc/{}/fd/{}", thread.display(), file.as_raw_fd())
}

/// Makes `command` die with the calling thread, and start with `file` open as `descriptor`.
pub fn prepare(command: &mut Command, inherited: Option<(File, c_int)>) {
    let in_child = move || {
        // SAFETY: these calls take plain numbers.
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            if let Some((file, descriptor)) = &inherited
                && (libc::dup2(file.as_raw_fd(), *descriptor) == -1
                    || libc::fcntl(*descriptor, libc::F_SETFD, 0) == -1)
            {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls that are safe after a fork.
    unsafe { command.pre_exec(in_child) };
}

/// Lets programs that are started from now on inherit `descriptor`. Unlike [`prepare`], this
/// spares them the fork of our large process.
pub fn bequeath(descriptor: &impl AsRawFd) {
    // SAFETY: the call takes plain numbers.
    unsafe { libc::fcntl(descriptor.as_raw_fd(), libc::F_SETFD, 0) };
}

/// Ends this process as a program ended, at once: other threads may still be inside LLVM.
pub fn end_like(ending: Ending) -> ! {
    // SAFETY: the calls take plain numbers.
    unsafe {
        if let Ending::Signal(signal) = ending {
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal.into(), libc::SIG_DFL);
            libc::raise(signal.into());
        }
        libc::_exit(ending.status().into())
    }
}

/// Lets go of standard input and output, so that they end when a child closes them.
pub fn release_streams() -> io::Result<()> {
    let nothing = File::options().read(true).write(true).open("/dev/null")?;
    for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
        // SAFETY: the call takes plain numbers, and leaves the stream's descriptor open.
        unsafe { libc::dup2(nothing.as_raw_fd(), stream) };
    }
    Ok(())
}

/// Keeps the calling thread, and those that it starts, on its present core, which it returns.
pub fn stay_on_core() -> Option<u64> {
    // SAFETY: all zeros is an empty set, the index is within it, and the size is its own.
    unsafe {
        let core = usize::try_from(libc::sched_getcpu())
            .ok()
            .filter(|&it| it < libc::CPU_SETSIZE as usize)?;
        let mut cores = std::mem::zeroed();
        libc::CPU_SET(core, &mut cores);
        (libc::sched_setaffinity(0, size_of_val(&cores), &cores) == 0).then_some(core as u64)
    }
}

/// The most memory that this process has had resident.
pub fn own_peak_bytes() -> u64 {
    status_bytes("self", "VmHWM:")
}

/// Makes `command` deaf to the signals that ask a command to end.
pub fn ignore_requests_to_end(command: &mut Command) {
    let in_child = || {
        for signal in FORWARDED {
            // SAFETY: the call takes plain numbers.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls that are safe after a fork.
    unsafe { command.pre_exec(in_child) };
}

/// Makes `command` leave no core file, and get `SIGXFSZ` if it writes a file of over `bytes`.
pub fn limit_files(command: &mut Command, bytes: Option<u64>) {
    let in_child = move || {
        for (resource, most) in [(libc::RLIMIT_CORE, Some(0)), (libc::RLIMIT_FSIZE, bytes)] {
            if let Some(most) = most {
                let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
                // SAFETY: the pointer is valid. It fails only under a limit that is lower still.
                unsafe { libc::setrlimit(resource, &limit) };
            }
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls that are safe after a fork.
    unsafe { command.pre_exec(in_child) };
}

/// The resident memory of a process, less what files back.
pub fn memory_in_use(process: i32) -> u64 {
    status_bytes(&process.to_string(), "RssAnon:")
}

fn status_bytes(process: &str, key: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kib = status.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB"));
    kib.and_then(|kib| kib.trim().parse::<u64>().ok()).unwrap_or(0) << 10
}

/// Waits until a child has ended, but leaves it to be reaped, so that its number is not reused.
pub fn wait_for_end(child: i32) {
    loop {
        // SAFETY: all zeros is a valid `siginfo_t`, and the pointer is valid.
        let result = unsafe {
            let mut info = std::mem::zeroed();
            libc::waitid(
                libc::P_PID,
                child.cast_unsigned(),
                &mut info,
                libc::WEXITED | libc::WNOWAIT,
            )
        };
        if result == 0 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return;
        }
    }
}

/// Kills a process, or a process group if the number is negative.
pub fn kill(process: i32) {
    // SAFETY: the call takes plain numbers.
    unsafe { libc::kill(process, libc::SIGKILL) };
}

pub fn exists(process: i32) -> bool {
    // SAFETY: the call takes plain numbers, and signal zero does nothing.
    unsafe { libc::kill(process, 0) == 0 }
}

/// The C library's words for a signal.
pub fn describe(signal: u8) -> String {
    // SAFETY: `strsignal` returns a C string, which is copied at once.
    unsafe { CStr::from_ptr(libc::strsignal(signal.into())) }.to_string_lossy().into_owned()
}

/// While it lives, requests to end this process go to a child.
pub struct SignalForwarding([libc::sigaction; FORWARDED.len()]);

impl SignalForwarding {
    /// Keeps the requests for [`Self::take`], for a child that is on another machine.
    pub fn to_caller() -> Self {
        Self::to(0)
    }

    /// The last request, if one has come since the last call.
    pub fn take(&self) -> Option<c_int> {
        Some(PENDING.swap(0, Ordering::Relaxed)).filter(|&signal| signal != 0)
    }

    pub fn to(child: i32) -> Self {
        extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
            // SAFETY: the kernel passes valid information, and `kill` is safe in a handler.
            unsafe {
                match FORWARD_TO.load(Ordering::Relaxed) {
                    0 => PENDING.store(signal, Ordering::Relaxed),
                    // What the terminal sends has reached the child already.
                    _ if (*info).si_code == libc::SI_KERNEL => {}
                    child => _ = libc::kill(child, signal),
                }
            }
        }
        FORWARD_TO.store(child, Ordering::Relaxed);
        // SAFETY: all zeros is a valid `sigaction`, and the handler has the type that it promises.
        Self(FORWARDED.map(|signal| unsafe {
            let (mut action, mut previous): (libc::sigaction, _) = std::mem::zeroed();
            action.sa_sigaction = forward as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &action, &mut previous);
            previous
        }))
    }
}

impl Drop for SignalForwarding {
    fn drop(&mut self) {
        for (signal, previous) in FORWARDED.into_iter().zip(&self.0) {
            // SAFETY: this restores an action that the kernel gave us.
            unsafe { libc::sigaction(signal, previous, std::ptr::null_mut()) };
        }
    }
}
