//! Watches the guest's system calls for what its counts depend on, and for the files that it writes.
//!
//! The sandbox is what protects the user's files. Here an absolute path that is about to be written
//! only gets a stand-in under the emulator's root, which QEMU opens in its place, and what the
//! sandbox has denied is noted.

use std::cell::Cell;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use crate::listing::GETDENTS64;
use crate::protocol::{DENIED_FILE, MAY_VARY, READS_INPUT, ROOT_FOLDER, Shared};
use crate::qemu;

const OPEN: i64 = 5;
const CREAT: i64 = 8;
const RENAME: i64 = 38;
const OPENAT: i64 = 322;
const RENAMEAT: i64 = 329;
const RENAMEAT2: i64 = 382;
const GETRANDOM: i64 = 384;
/// `read`, `dup`, `_llseek`, `readv`, `pread64`, `fstat64`, `splice` and `statx`.
const READS: [i64; 8] = [3, 41, 140, 145, 180, 197, 340, 397];
/// `getpid`, `times`, `getrusage`, `gettimeofday`, `setitimer`, `timer_create` and both `clock_gettime`.
const CLOCKS: [i64; 8] = [20, 43, 77, 78, 104, 257, 263, 403];
/// The other calls that change files, by the argument that holds the path: `unlink`, `mknod`,
/// `mkdir`, `rmdir` and both `truncate`; `link`, `rename`, `symlink`, `mkdirat`, `mknodat` and
/// `unlinkat`; `symlinkat`; `renameat`, `linkat` and `renameat2`.
const CHANGES: [&[i64]; 4] =
    [&[10, 14, 39, 40, 92, 193], &[9, 38, 83, 323, 324, 328], &[331], &[329, 330, 382]];
/// The length and flags with which glibc's `malloc` asks for a key that changes no count.
const MALLOC_KEY: [u64; 2] = [4, 1];

const O_WRONLY: u64 = 1;
const O_ACCMODE: u64 = 3;
const O_CREAT: u64 = 0o100;
const O_EXCL: u64 = 0o200;
const O_TMPFILE: u64 = 0o2000_0000;
/// `EACCES` and `EXDEV`, as Landlock answers.
const DENIALS: [i64; 2] = [-13, -18];
pub const SPECIAL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];
const INPUT_PATHS: [&str; 3] = ["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"];
const RANDOM_PATHS: [&str; 2] = ["/dev/random", "/dev/urandom"];

thread_local! {
    /// The path that the call under way would change.
    static CHANGING: Cell<Option<PathBuf>> = const { Cell::new(None) };
}

pub fn before_call(shared: &Shared, call: i64, arguments: [u64; 4]) {
    if let Some(path) = beyond_stand_ins(shared, call, arguments) {
        note_denial(shared, &path, &path);
    }
    let note = |habit| _ = shared.habits.fetch_or(habit, Relaxed);
    let (path, flags) = match call {
        OPEN => (arguments[0], arguments[1]),
        CREAT => (arguments[0], O_CREAT | O_WRONLY),
        OPENAT => (arguments[1], arguments[2]),
        GETRANDOM if arguments[1..3] != MALLOC_KEY => return note(MAY_VARY),
        _ if CLOCKS.contains(&call) => return note(MAY_VARY),
        _ if READS.contains(&call) && arguments[0] == 0 => return note(READS_INPUT),
        _ => {
            let index = CHANGES.iter().position(|calls| calls.contains(&call));
            return CHANGING.set(index.and_then(|index| path_at(arguments[index])));
        }
    };
    let Some(path) = path_at(path) else { return };
    for (paths, habit) in [(&INPUT_PATHS[..], READS_INPUT), (&RANDOM_PATHS, MAY_VARY)] {
        if paths.iter().any(|it| path == Path::new(it)) {
            note(habit);
        }
    }
    if flags & (O_ACCMODE | O_CREAT) != 0 {
        // If this fails, the sandbox denies the call.
        _ = stand_in(shared, &path, flags);
        CHANGING.set(Some(path));
    }
}

pub fn after_call(shared: &Shared, result: i64) {
    let Some(path) = CHANGING.take().filter(|_| DENIALS.contains(&result)) else { return };
    let real = path.canonicalize().or_else(|_| std::path::absolute(&path));
    let climbs = |path: &Path| path.iter().any(|part| part == "..");
    let suspect = real.ok().filter(|real| !climbs(real)).unwrap_or_else(|| path.clone());
    note_denial(shared, &path, &suspect);
}

/// The path on which a call would go wrong in silence. QEMU lists a folder of stand-ins in place of
/// the real one, and does not look for a stand-in when it renames a file.
fn beyond_stand_ins(shared: &Shared, call: i64, arguments: [u64; 4]) -> Option<PathBuf> {
    let root = || Some(shared.writable_folders().first()?.join(ROOT_FOLDER));
    let renamed = match call {
        GETDENTS64 => {
            let listed = fs::read_link(format!("/proc/self/fd/{}", arguments[0])).ok()?;
            let inside = listed.strip_prefix(root()?).ok()?;
            return inside.file_name().map(|_| Path::new("/").join(inside));
        }
        RENAME => path_at(arguments[0])?,
        RENAMEAT | RENAMEAT2 => path_at(arguments[1])?,
        _ => return None,
    };
    let has_stand_in = root()?.join(renamed.strip_prefix("/").ok()?).is_file();
    has_stand_in.then_some(renamed)
}

/// Notes `path`, unless the guest may write to `real`, where it leads.
pub fn note_denial(shared: &Shared, path: &Path, real: &Path) {
    if let Some(scratch) = scratch_unless_writable(shared, real)
        && let Ok(mut log) = File::options().append(true).open(scratch.join(DENIED_FILE))
    {
        _ = log.write_all(&[path.as_os_str().as_bytes(), b"\0"].concat());
    }
}

/// The scratch folder, if the guest is confined to one and may not write to `path`.
fn scratch_unless_writable(shared: &Shared, path: &Path) -> Option<PathBuf> {
    let folders = shared.writable_folders();
    let is_writable = folders.iter().any(|folder| path.starts_with(folder));
    folders.into_iter().next().filter(|_| !is_writable)
}

fn stand_in(shared: &Shared, path: &Path, flags: u64) -> Option<()> {
    let inside = path.strip_prefix("/").ok()?;
    let copy = scratch_unless_writable(shared, path)?.join(ROOT_FOLDER).join(inside);
    if copy.exists() || SPECIAL_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
        return None;
    }
    if flags & O_TMPFILE != 0 {
        return fs::create_dir_all(copy).ok();
    }
    // A stand-in exists before the call, which `O_EXCL` would not accept.
    let is_created = flags & O_CREAT != 0 && !path.exists();
    if flags & O_EXCL != 0 || !(is_created || path.is_file()) {
        return None;
    }
    fs::create_dir_all(copy.parent()?).ok()?;
    if is_created { File::create(copy).map(drop) } else { fs::copy(path, copy).map(drop) }.ok()
}

/// The guest's string at `address`.
pub fn path_at(address: u64) -> Option<PathBuf> {
    // QEMU extends the sign of a 32-bit argument.
    Some(OsString::from_vec(qemu::string_at(address as u32)?.into_bytes()).into())
}
