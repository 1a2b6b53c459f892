//! Makes NEON's `vfma` and `vfms` raise `SIGILL`, for a core that lacks them. QEMU runs them on any
//! core, whereas its own models refuse a division or a fused product of VFP's where they should.
//!
//! A plugin cannot raise an exception. So such an instruction is overwritten with `udf` when its
//! block is translated, and the caller has QEMU drop that translation before it runs.

use crate::{encoding, qemu};

const ARM_UDF: u32 = 0xe7f0_00f0;
/// As stored, first halfword first. `udf.w #0` would be Linux's breakpoint.
const THUMB_UDF: u32 = 0xa001_f7f0;
const PAGE_BYTES: usize = 4096;

/// Returns whether the block's code has changed.
///
/// # Safety
/// `block` must be the one that is being translated.
pub unsafe fn fused_products(block: qemu::Block, thumb: bool) -> bool {
    let mut has_changed = false;
    // SAFETY: the caller's promise.
    unsafe {
        for index in 0..qemu::qemu_plugin_tb_n_insns(block) {
            let instruction = qemu::qemu_plugin_tb_get_insn(block, index);
            let (stored, size) = qemu::stored(instruction);
            if encoding::is_fused_neon(encoding::as_in_manual(stored, size, thumb), thumb) {
                let address = qemu::qemu_plugin_insn_haddr(instruction);
                has_changed |= overwrite(address, if thumb { THUMB_UDF } else { ARM_UDF });
            }
        }
    }
    has_changed
}

/// # Safety
/// `address` must be the host's address of translated code, whose pages QEMU keeps read-only.
unsafe fn overwrite(address: usize, word: u32) -> bool {
    let start = address - address % PAGE_BYTES;
    let length = address + size_of_val(&word) - start;
    // SAFETY: the caller's promise.
    unsafe {
        let is_writable = qemu::mprotect(start, length, qemu::PROT_READ_WRITE) == 0;
        if is_writable {
            (address as *mut u32).write_unaligned(word);
            qemu::mprotect(start, length, qemu::PROT_READ);
        }
        is_writable
    }
}
