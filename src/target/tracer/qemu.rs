//! The parts of QEMU's plugin interface (version 4), GLib and libc that the tracer calls.

use std::ffi::{c_char, c_int, c_uint, c_void};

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
    pub fn qemu_plugin_tb_n_insns(block: Block) -> usize;
    pub fn qemu_plugin_tb_vaddr(block: Block) -> u64;
    pub fn qemu_plugin_tb_get_insn(block: Block, index: usize) -> Instruction;
    pub fn qemu_plugin_insn_data(instruction: Instruction, to: *mut u8, room: usize) -> usize;
    pub fn qemu_plugin_insn_vaddr(instruction: Instruction) -> u64;
    pub fn qemu_plugin_insn_haddr(instruction: Instruction) -> usize;
    fn qemu_plugin_read_memory_vaddr(address: u64, to: *mut Array<u8>, length: usize) -> bool;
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
    pub safe fn kill(process: c_int, signal: c_int) -> c_int;
    pub safe fn pthread_atfork(
        before: Option<extern "C" fn()>,
        in_parent: Option<extern "C" fn()>,
        in_child: extern "C" fn(),
    ) -> c_int;
}

/// The guest's bytes at `address`, if they are mapped. Only a guest's thread may call it.
pub fn read_memory(address: u64, length: usize) -> Option<Vec<u8>> {
    let array = g_byte_array_new();
    // SAFETY: the array is ours until it is released, and after a success holds `length` bytes.
    unsafe {
        let is_read = qemu_plugin_read_memory_vaddr(address, array, length);
        let bytes = is_read.then(|| std::slice::from_raw_parts((*array).data, length).to_vec());
        g_byte_array_unref(array);
        bytes
    }
}

pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_SHARED: c_int = 1;
pub const SIGKILL: c_int = 9;
pub const ENOEXEC: i64 = 8;
