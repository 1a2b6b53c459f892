//! Gives the entries of a folder the 32-bit positions that an ARM kernel would.
//!
//! QEMU passes on the host's, which on ext4 are 64-bit hashes. A program without large-file support
//! then gets `EOVERFLOW` from `readdir`, and takes the folder for empty.

use std::cell::Cell;
use std::sync::OnceLock;

use crate::qemu;

pub const GETDENTS64: i64 = 217;

/// The start of `struct linux_dirent64`.
#[repr(C, packed)]
struct Entry {
    inode: u64,
    position: u64,
    length: u16,
}

/// The host's address of the guest's address zero.
static GUEST_BASE: OnceLock<usize> = OnceLock::new();

thread_local! {
    /// The guest's buffer for the call under way.
    pub static BUFFER: Cell<u32> = const { Cell::new(0) };
}

/// # Safety
/// `block` must be the one that is being translated.
pub unsafe fn note_guest_base(block: qemu::Block) {
    // SAFETY: the caller's promise, and a block is never empty.
    GUEST_BASE.get_or_init(|| unsafe {
        let host = qemu::qemu_plugin_insn_haddr(qemu::qemu_plugin_tb_get_insn(block, 0));
        host.wrapping_sub(qemu::qemu_plugin_tb_vaddr(block) as usize)
    });
}

/// # Safety
/// `result` must be what this thread's `getdents64` has just returned.
pub unsafe fn narrow_positions(result: i64) {
    let (Some(base), Ok(filled)) = (GUEST_BASE.get(), usize::try_from(result)) else { return };
    let (start, mut offset) = (base.wrapping_add(BUFFER.get() as usize), 0);
    while offset < filled {
        // SAFETY: QEMU has just filled the buffer with whole entries.
        let entry = unsafe { &mut *((start + offset) as *mut Entry) };
        if i32::try_from(entry.position).is_err() {
            entry.position = (entry.position >> 32) & i32::MAX as u64;
        }
        offset += usize::from(entry.length).max(size_of::<Entry>());
    }
}
