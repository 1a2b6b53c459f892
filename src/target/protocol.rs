//! The shared memory through which the tracer, inside QEMU, feeds the driver.
//!
//! Both compile this file, so it uses the standard library alone. Each guest thread owns a
//! channel: a ring of chunks that hold records of 32-bit words. A record's first word is a tag
//! below, or else the number of a block that ran. A block's record goes on with one address for
//! each instruction that has a slot.

use std::cell::UnsafeCell;
use std::ffi::{OsStr, c_int, c_long};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

/// Guest threads that can be alive at once, over all processes.
pub const CHANNELS: usize = 1024;
/// Chunks in a ring.
pub const CHUNKS: usize = 8;
/// No record starts at or after this word of a chunk.
pub const CHUNK_WORDS: usize = 16 << 10;
/// Room for a chunk's last record to run on. QEMU's blocks have at most 512 instructions.
pub const LONGEST_RECORD: usize = 2 << 10;

/// Defines a block: its number, address, [`THUMB`] and IT state, file, offset in the file and
/// length; then for each instruction its encoding, and its size with [`HAS_SLOT`].
pub const DEFINE_BLOCK: u32 = u32::MAX;
/// Names a mapped file: its number and the length of its path, then the path's bytes.
pub const DEFINE_FILE: u32 = u32::MAX - 1;
/// Set, above the eight bits of IT state, for a block of Thumb code.
pub const THUMB: u32 = 1 << 8;
/// Set, beside an instruction's size, if the block's records hold an address for it.
pub const HAS_SLOT: u32 = 1 << 8;
/// The file of code that comes from none.
pub const NO_FILE: u32 = 0;
/// The address in a slot whose instruction made no access.
pub const NO_ACCESS: u32 = u32::MAX;

/// [`Channel::owner`] of a channel that nobody uses.
pub const FREE: i32 = 0;
/// [`Channel::owner`] of a channel whose thread has ended.
pub const CLOSED: i32 = -1;

/// In [`Shared::habits`]: the program has asked for its standard input.
pub const READS_INPUT: u32 = 1;
/// In [`Shared::habits`]: it has asked for the time, or something else that changes between runs.
pub const MAY_VARY: u32 = 2;
/// In a confined program's scratch folder, the emulator's root.
pub const ROOT_FOLDER: &str = "root";
/// There too, the paths that it was kept from changing, each ended by a zero byte.
pub const DENIED_FILE: &str = "denied";

/// The whole shared mapping. All zeros is its starting state.
#[repr(C)]
pub struct Shared {
    /// Changes whenever the driver has something to do.
    pub doorbell: AtomicU32,
    /// The driver's process, or zero once it has stopped reading.
    pub reader: AtomicI32,
    /// Blocks numbered so far.
    pub blocks: AtomicU32,
    /// Files numbered so far.
    pub files: AtomicU32,
    /// One more than the highest channel ever used.
    pub channels_used: AtomicU32,
    /// What the program has been seen to do.
    pub habits: AtomicU32,
    /// See [`Self::writable_folders`]. A zero byte ends each.
    pub writable: [AtomicU8; 16 << 10],
    /// Threads started so far.
    pub threads: AtomicU32,
    /// Threads that found no free channel.
    pub threads_refused: AtomicU32,
    /// Calls of `execve` that started a program of the host.
    pub execs: AtomicU32,
    /// Who writes each ring, and how far both sides have got.
    pub channels: [Channel; CHANNELS],
    /// The records.
    pub rings: [Ring; CHANNELS],
}

/// The state of one ring.
#[repr(C)]
pub struct Channel {
    /// The writing process, [`FREE`] or [`CLOSED`].
    pub owner: AtomicI32,
    /// The [`Position`] before which all records are complete.
    pub published: AtomicU64,
    /// Chunks that the driver has finished with.
    pub chunks_read: AtomicU32,
    /// The [`Position`] after the last record begun. It outlives a killed writer.
    pub written: OwnLine<AtomicU64>,
}

/// Keeps a value that changes all the time out of its neighbours' cache lines.
#[repr(C, align(128))]
pub struct OwnLine<T>(pub T);

/// The chunks of one channel.
#[repr(C)]
pub struct Ring(UnsafeCell<[[u32; CHUNK_WORDS + LONGEST_RECORD]; CHUNKS]>);

// SAFETY: `Channel::published` and `Channel::chunks_read` give each word to one side at a time.
unsafe impl Sync for Ring {}

impl Ring {
    /// The first word of the chunk with this running number.
    pub fn chunk(&self, number: u32) -> *mut u32 {
        let start = number as usize % CHUNKS * (CHUNK_WORDS + LONGEST_RECORD);
        self.0.get().cast::<u32>().wrapping_add(start)
    }
}

/// A place in a ring.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// The running number of the chunk.
    pub chunk: u32,
    /// The word in the chunk.
    pub word: u32,
}

impl From<u64> for Position {
    fn from(packed: u64) -> Self {
        Self { chunk: (packed >> 32) as u32, word: packed as u32 }
    }
}

impl From<Position> for u64 {
    fn from(position: Position) -> Self {
        u64::from(position.chunk) << 32 | u64::from(position.word)
    }
}

impl Shared {
    /// Where a confined program may write, its scratch folder first. None if it is not confined.
    pub fn writable_folders(&self) -> Vec<PathBuf> {
        let bytes: Vec<u8> = self.writable.iter().map(|it| it.load(Ordering::Relaxed)).collect();
        let folders = bytes.split(|&byte| byte == 0).take_while(|folder| !folder.is_empty());
        folders.map(|folder| OsStr::from_bytes(folder).into()).collect()
    }

    /// Wakes the driver.
    pub fn ring_doorbell(&self) {
        self.doorbell.fetch_add(1, Ordering::Release);
        wake(&self.doorbell);
    }
}

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
}

#[cfg(target_arch = "x86_64")]
const SYS_FUTEX: c_long = 202;
#[cfg(any(target_arch = "aarch64", target_arch = "riscv64"))]
const SYS_FUTEX: c_long = 98;
const FUTEX_WAIT: c_int = 0;
const FUTEX_WAKE: c_int = 1;

/// Sleeps while `word` holds `seen`, for `longest` at most.
pub fn wait(word: &AtomicU32, seen: u32, longest: Duration) {
    let timespec = [longest.as_secs() as c_long, longest.subsec_nanos().into()];
    // SAFETY: both pointers are valid for the length of the call.
    unsafe { syscall(SYS_FUTEX, word.as_ptr(), FUTEX_WAIT, seen, timespec.as_ptr()) };
}

/// Ends every [`wait`] on `word`, in any process.
pub fn wake(word: &AtomicU32) {
    // SAFETY: the pointer is valid for the length of the call.
    unsafe { syscall(SYS_FUTEX, word.as_ptr(), FUTEX_WAKE, c_int::MAX) };
}
