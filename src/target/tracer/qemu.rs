//! The parts of QEMU's plugin interface (version 4), GLib and libc that the tracer calls.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};

pub type PluginId = u64;
pub type Block = *mut c_void;
pub type Instruction = *mut c_void;
pub type Register = *mut c_void;

pub const API_VERSION: c_int = 4;
pub const NO_REGISTERS: c_int = 0;
pub const READS_REGISTERS: c_int = 1;
pub const LOADS_AND_STORES: c_int = 3;

/// GLib's `GArray` and `GByteArray`.
#[repr(C)]
pub struct Array<T> {
    pub data: *mut T,
    pub len: c_uint,
}

#[repr(C)]
pub struct RegisterDescriptor {
    pub handle: Register,
    pub name: *const c_char,
    pub feature: *const c_char,
}

type OnThread = extern "C" fn(PluginId, c_uint);
type OnExecute = extern "C" fn(c_uint, usize);
type OnAccess = extern "C" fn(c_uint, u32, u64, usize);
type OnSyscall = extern "C" fn(PluginId, c_uint, i64, u64, u64, u64, u64, u64, u64, u64, u64);
type OnSyscallReturn = extern "C" fn(PluginId, c_uint, i64, i64);

unsafe extern "C" {
    pub safe fn qemu_plugin_register_vcpu_init_cb(id: PluginId, callback: OnThread);
    pub safe fn qemu_plugin_register_vcpu_exit_cb(id: PluginId, callback: OnThread);
    pub safe fn qemu_plugin_register_vcpu_syscall_cb(id: PluginId, callback: OnSyscall);
    pub safe fn qemu_plugin_register_vcpu_syscall_ret_cb(id: PluginId, callback: OnSyscallReturn);
    pub safe fn qemu_plugin_register_vcpu_tb_trans_cb(
        id: PluginId,
        callback: extern "C" fn(PluginId, Block),
    );
    pub fn qemu_plugin_register_vcpu_tb_exec_cb(
        block: Block,
        callback: OnExecute,
        registers: c_int,
        data: usize,
    );
    pub fn qemu_plugin_register_vcpu_insn_exec_cb(
        instruction: Instruction,
        callback: OnExecute,
        registers: c_int,
        data: usize,
    );
    pub fn qemu_plugin_register_vcpu_mem_cb(
        instruction: Instruction,
        callback: OnAccess,
        registers: c_int,
        accesses: c_int,
        data: usize,
    );
    pub safe fn qemu_plugin_reset(id: PluginId, afterwards: extern "C" fn(PluginId));
    fn qemu_plugin_read_memory_vaddr(address: u64, to: *mut Array<u8>, length: usize) -> bool;
    pub fn qemu_plugin_tb_n_insns(block: Block) -> usize;
    pub fn qemu_plugin_tb_vaddr(block: Block) -> u64;
    pub fn qemu_plugin_tb_get_insn(block: Block, index: usize) -> Instruction;
    fn qemu_plugin_insn_data(instruction: Instruction, to: *mut u8, room: usize) -> usize;
    pub fn qemu_plugin_insn_vaddr(instruction: Instruction) -> u64;
    pub fn qemu_plugin_insn_haddr(instruction: Instruction) -> usize;
    pub fn qemu_plugin_get_registers() -> *mut Array<RegisterDescriptor>;
    pub fn qemu_plugin_read_register(register: Register, to: *mut Array<u8>) -> c_int;

    pub safe fn g_byte_array_new() -> *mut Array<u8>;
    pub fn g_byte_array_unref(array: *mut Array<u8>);
    pub fn g_array_unref(array: *mut Array<RegisterDescriptor>);

    pub fn mmap(
        at: usize,
        len: usize,
        protection: c_int,
        flags: c_int,
        fd: c_int,
        offset: i64,
    ) -> isize;
    pub fn dlsym(
        library: *mut c_void,
        name: *const c_char,
    ) -> Option<extern "C" fn() -> *const u32>;
    pub fn mprotect(at: usize, len: usize, protection: c_int) -> c_int;
    pub safe fn kill(process: c_int, signal: c_int) -> c_int;
    pub safe fn pthread_atfork(
        before: Option<extern "C" fn()>,
        in_parent: Option<extern "C" fn()>,
        in_child: extern "C" fn(),
    ) -> c_int;
}

/// No read of the guest's memory crosses one of these, as the next may not be mapped.
const PAGE_BYTES: u32 = 4096;
pub const PROT_READ: c_int = 1;
pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_SHARED: c_int = 1;
pub const SIGKILL: c_int = 9;

/// An instruction's bytes as a little-endian word, and their number.
///
/// # Safety
/// It must belong to the block being translated.
pub unsafe fn stored(instruction: Instruction) -> (u32, usize) {
    let mut bytes = [0; 4];
    // SAFETY: the caller's promise, and the length is the buffer's.
    let size = unsafe { qemu_plugin_insn_data(instruction, bytes.as_mut_ptr(), bytes.len()) };
    (u32::from_le_bytes(bytes), size)
}

/// The guest's memory, if it is mapped. Usable on a guest thread only.
pub fn read_memory(address: u32, length: u32) -> Option<Vec<u8>> {
    let buffer = g_byte_array_new();
    // SAFETY: the buffer is ours, and holds `len` bytes after a successful read.
    unsafe {
        let bytes = qemu_plugin_read_memory_vaddr(address.into(), buffer, length as usize)
            .then(|| std::slice::from_raw_parts((*buffer).data, (*buffer).len as usize).to_vec());
        g_byte_array_unref(buffer);
        bytes
    }
}

/// The guest's string at `address`.
pub fn string_at(mut address: u32) -> Option<CString> {
    let mut bytes = Vec::new();
    loop {
        let length = PAGE_BYTES - address % PAGE_BYTES;
        let page = read_memory(address, length)?;
        bytes.extend(page.iter().take_while(|&&byte| byte != 0));
        if page.contains(&0) {
            return CString::new(bytes).ok();
        }
        address = address.checked_add(length)?;
    }
}
