//! A QEMU plugin that writes the blocks a program runs, the addresses they touch and the targets
//! of their `pld`s into shared memory. The driver decodes and times them. Traced or not, a program
//! can start other ARM programs, and cannot use instructions that the core lacks.
//!
//! `build.rs` compiles this crate with `rustc` alone, so it can have no dependencies.

mod encoding;
mod exec;
mod files;
mod follow;
mod habits;
mod listing;
#[path = "../protocol.rs"]
mod protocol;
mod qemu;
mod registers;
mod semihosting;
mod trap;
mod writer;

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::os::fd::AsRawFd;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use encoding::Preload;
use files::Files;
use follow::Follower;
use protocol::{DEFINE_BLOCK, HAS_SLOT, Shared, THUMB};
use registers::Registers;
use writer::Writer;

/// The guest's system calls that matter here.
const EXECVE: i64 = 11;
const MMAP2: i64 = 192;
const EXIT_GROUP: i64 = 248;
const EXECVEAT: i64 = 387;
const PROT_EXEC: u64 = 4;

/// A block's callback gets its number above this many bits of slot count.
const SLOT_BITS: u32 = 16;

/// The state of one guest thread, which no other thread touches.
struct Thread {
    writer: Writer,
    registers: Registers,
    files: Files,
    /// The address of an interleaved access that has begun.
    pending: u32,
}

/// A `pld` in a translated block.
struct PreloadSite {
    preload: Preload,
    slot: usize,
}

static SHARED: OnceLock<&'static Shared> = OnceLock::new();
static FOLLOWER: OnceLock<Follower> = OnceLock::new();
/// Whether the core has `vfma`.
static FUSES: AtomicBool = AtomicBool::new(false);
/// The threads with the lowest numbers: a library reaches thread-local storage only by a call.
static FIRST_THREADS: [AtomicPtr<Thread>; 64] = [const { AtomicPtr::new(null_mut()) }; _];

thread_local! {
    static THIS_THREAD: Cell<*mut Thread> = const { Cell::new(null_mut()) };
    /// For translation, which needs them in an untraced thread too.
    static REGISTERS: RefCell<Registers> = RefCell::new(Registers::new());
}

/// The version of the plugin interface that QEMU must offer.
#[unsafe(no_mangle)]
pub static qemu_plugin_version: c_int = qemu::API_VERSION;

/// QEMU's entry point. The arguments are `ring=PATH`, to trace, `preload=PATH` and `fuses=on`.
///
/// # Safety
/// `arguments` must point to `count` C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qemu_plugin_install(
    id: qemu::PluginId,
    _info: *const c_void,
    count: c_int,
    arguments: *const *const c_char,
) -> c_int {
    // SAFETY: the caller's promise.
    let argument = |index| unsafe { CStr::from_ptr(*arguments.add(index)) }.to_bytes();
    let value = |key| (0..count as usize).find_map(|index| argument(index).strip_prefix(key));
    let Some(follower) = Follower::new(value(b"preload=".as_slice())) else { return 1 };
    FOLLOWER.get_or_init(|| follower);
    FUSES.store(value(b"fuses=").is_some(), Relaxed);
    // A program that is started after the run has ended goes untraced.
    if let Some(shared) = value(b"ring=").and_then(map_shared) {
        Writer::close_inherited(SHARED.get_or_init(|| shared));
        qemu::pthread_atfork(None, None, in_forked_child);
    }
    register_callbacks(id);
    0
}

extern "C" fn register_callbacks(id: qemu::PluginId) {
    if SHARED.get().is_some() {
        qemu::qemu_plugin_register_vcpu_init_cb(id, on_thread_start);
        qemu::qemu_plugin_register_vcpu_exit_cb(id, on_thread_end);
    }
    qemu::qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    qemu::qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
    qemu::qemu_plugin_register_vcpu_syscall_ret_cb(id, on_syscall_return);
}

fn map_shared(path: &[u8]) -> Option<&'static Shared> {
    let path = str::from_utf8(path).ok()?;
    let file = std::fs::File::options().read(true).write(true).open(path).ok()?;
    let (size, fd) = (size_of::<Shared>(), file.as_raw_fd());
    file.metadata().ok().filter(|found| found.len() == size as u64)?;
    // SAFETY: the driver made the file for a `Shared`, and it stays mapped for good.
    unsafe {
        let start = qemu::mmap(0, size, qemu::PROT_READ_WRITE, qemu::MAP_SHARED, fd, 0);
        (start != -1).then(|| &*(start as *const Shared))
    }
}

fn shared() -> &'static Shared {
    SHARED.get().expect("callbacks are registered after the memory is mapped")
}

/// The calling thread. Each callback takes it once, so no two references overlap.
fn this_thread<'a>() -> &'a mut Thread {
    // SAFETY: `on_thread_start` set the pointer before this thread ran any guest code.
    unsafe { THIS_THREAD.get().as_mut() }.expect("QEMU announces a thread before it runs")
}

/// The calling thread, found quickly from QEMU's number for it.
#[inline]
fn thread<'a>(number: c_uint) -> &'a mut Thread {
    match FIRST_THREADS.get(number as usize) {
        // SAFETY: as in `this_thread`.
        Some(thread) => unsafe { &mut *thread.load(Relaxed) },
        None => this_thread(),
    }
}

extern "C" fn on_thread_start(_: qemu::PluginId, number: c_uint) {
    let writer = Writer::claim(shared());
    let thread =
        Thread { writer, registers: Registers::new(), files: Files::default(), pending: 0 };
    THIS_THREAD.set(Box::into_raw(Box::new(thread)));
    if let Some(entry) = FIRST_THREADS.get(number as usize) {
        entry.store(THIS_THREAD.get(), Relaxed);
    }
}

extern "C" fn on_thread_end(_: qemu::PluginId, _: c_uint) {
    // SAFETY: the pointer came from a box, and the thread runs no more guest code.
    let thread = unsafe { Box::from_raw(THIS_THREAD.replace(null_mut())) };
    thread.writer.close();
}

extern "C" fn in_forked_child() {
    this_thread().writer = Writer::claim(shared());
}

extern "C" fn on_translate(id: qemu::PluginId, block: qemu::Block) {
    let state = REGISTERS.with(|own| own.borrow_mut().instruction_set_state());
    // SAFETY: QEMU's handles are valid during this callback.
    unsafe {
        listing::note_guest_base(block);
        if !FUSES.load(Relaxed) && trap::fused_products(block, state & THUMB != 0) {
            // This drops all translations before the thread runs on, and our callbacks too.
            qemu::qemu_plugin_reset(id, register_callbacks);
        }
        if SHARED.get().is_some() {
            define(block, state);
        }
    }
}

/// Tells the driver of a block, and has its runs recorded.
///
/// # Safety
/// `block` must be the one that is being translated.
unsafe fn define(block: qemu::Block, state: u32) {
    let Thread { writer, files, .. } = this_thread();
    let number = shared().blocks.fetch_add(1, Relaxed);
    // SAFETY: the caller's promise, and a block is never empty.
    unsafe {
        let count = qemu::qemu_plugin_tb_n_insns(block);
        let address = qemu::qemu_plugin_tb_vaddr(block) as u32;
        let host = qemu::qemu_plugin_insn_haddr(qemu::qemu_plugin_tb_get_insn(block, 0));
        let (file, offset) = files.locate(host, shared(), writer);
        let mut record = vec![DEFINE_BLOCK, number, address, state, file, offset, count as u32];
        let mut slots = 0;
        for index in 0..count {
            let instruction = qemu::qemu_plugin_tb_get_insn(block, index);
            let next = (index + 1 < count).then(|| qemu::qemu_plugin_tb_get_insn(block, index + 1));
            record.extend(instrument(instruction, next, state & THUMB != 0, &mut slots));
        }
        writer.send(&record);
        let data = (number as usize) << SLOT_BITS | slots;
        qemu::qemu_plugin_register_vcpu_tb_exec_cb(block, on_block, qemu::NO_REGISTERS, data);
    }
}

/// Asks for an instruction's address if it has one, and returns its part of the definition.
///
/// # Safety
/// `instruction` and `next` must belong to the block being translated.
unsafe fn instrument(
    instruction: qemu::Instruction,
    next: Option<qemu::Instruction>,
    thumb: bool,
    slots: &mut usize,
) -> [u32; 2] {
    // SAFETY: the caller's promise. A site is never freed, as its block may run at any time.
    unsafe {
        let (stored, size) = qemu::stored(instruction);
        let bits = encoding::as_in_manual(stored, size, thumb);
        let before = qemu::qemu_plugin_register_vcpu_insn_exec_cb;
        if semihosting::is_request(bits, thumb) {
            before(instruction, on_semihosting, qemu::READS_REGISTERS, 0);
        }
        if !encoding::may_access_memory(bits, size, thumb) {
            return [stored, size as u32];
        }
        let slot = *slots;
        *slots += 1;
        let address = qemu::qemu_plugin_insn_vaddr(instruction) as u32;
        if let Some(preload) = Preload::decode(bits, thumb, address) {
            let site = Box::into_raw(Box::new(PreloadSite { preload, slot }));
            before(instruction, on_preload, qemu::READS_REGISTERS, site as usize);
        } else if let (Some(base), Some(next)) = (encoding::interleaved_base(bits, thumb), next) {
            // The slot is filled only afterwards, so that it stays empty if the access faults.
            before(instruction, before_interleaved, qemu::READS_REGISTERS, base);
            before(next, after_interleaved, qemu::NO_REGISTERS, slot);
        } else {
            let (registers, accesses) = (qemu::NO_REGISTERS, qemu::LOADS_AND_STORES);
            qemu::qemu_plugin_register_vcpu_mem_cb(
                instruction,
                on_access,
                registers,
                accesses,
                slot,
            );
        }
        [stored, size as u32 | HAS_SLOT]
    }
}

extern "C" fn on_block(number: c_uint, data: usize) {
    thread(number).writer.begin_block((data >> SLOT_BITS) as u32, data % (1 << SLOT_BITS));
}

extern "C" fn on_access(number: c_uint, _: u32, address: u64, slot: usize) {
    thread(number).writer.access(slot, address as u32);
}

extern "C" fn before_interleaved(number: c_uint, base: usize) {
    let thread = thread(number);
    thread.pending = thread.registers.read(base);
}

extern "C" fn after_interleaved(number: c_uint, slot: usize) {
    let thread = thread(number);
    thread.writer.access(slot, thread.pending);
}

extern "C" fn on_preload(number: c_uint, site: usize) {
    // SAFETY: `instrument` leaked this site.
    let site = unsafe { &*(site as *const PreloadSite) };
    let thread = thread(number);
    let address = site.preload.address(|register| thread.registers.read(register));
    thread.writer.access(site.slot, address);
}

extern "C" fn on_semihosting(number: c_uint, _: usize) {
    let registers = &mut thread(number).registers;
    semihosting::before_request(shared(), registers.read(0), registers.read(1));
}

extern "C" fn on_syscall(
    _: qemu::PluginId,
    _: c_uint,
    call: i64,
    first: u64,
    second: u64,
    third: u64,
    fourth: u64,
    _: u64,
    _: u64,
    _: u64,
    _: u64,
) {
    if let Some(shared) = SHARED.get() {
        habits::before_call(shared, call, [first, second, third, fourth]);
    }
    match call {
        EXECVE => on_exec(None, [first, second, third]),
        EXECVEAT => on_exec(Some(first as i32), [second, third, fourth]),
        listing::GETDENTS64 => listing::BUFFER.set(second as u32),
        MMAP2 if third & PROT_EXEC != 0 => _ = files::GENERATION.fetch_add(1, Relaxed),
        EXIT_GROUP if SHARED.get().is_some() => this_thread().writer.close(),
        _ => {}
    }
}

/// If this returns, QEMU makes the guest's own call, and gives it the error.
fn on_exec(folder: Option<i32>, addresses: [u64; 3]) {
    let addresses = addresses.map(|address| address as u32);
    let replacement = FOLLOWER.get().and_then(|follower| follower.replace(folder, addresses));
    if let Some((call, true)) = &replacement {
        call.run();
    }
    if let Some(shared) = SHARED.get() {
        shared.execs.fetch_add(1, Relaxed);
    }
    if let Some((call, false)) = &replacement {
        call.run();
    }
}

extern "C" fn on_syscall_return(_: qemu::PluginId, _: c_uint, call: i64, result: i64) {
    if call == listing::GETDENTS64 {
        // SAFETY: this is its result.
        unsafe { listing::narrow_positions(result) };
    }
    let Some(shared) = SHARED.get() else { return };
    habits::after_call(shared, result);
    if matches!(call, EXECVE | EXECVEAT) {
        shared.execs.fetch_sub(1, Relaxed);
    }
}
