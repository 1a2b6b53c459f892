//! Reads the registers of the calling guest thread.

use std::ffi::CStr;

use crate::protocol::THUMB;
use crate::qemu;

const NAMES: [&CStr; 17] = [
    c"r0", c"r1", c"r2", c"r3", c"r4", c"r5", c"r6", c"r7", c"r8", c"r9", c"r10", c"r11", c"r12",
    c"sp", c"lr", c"pc", c"cpsr",
];
const CPSR: usize = 16;

/// QEMU's handles for the core registers. Usable on a guest thread only.
pub struct Registers {
    handles: [qemu::Register; NAMES.len()],
    buffer: *mut qemu::Array<u8>,
    /// Where QEMU keeps r0 to r15, if it was built with `emulator_shortcuts.c`.
    in_place: Option<*const u32>,
}

impl Registers {
    pub fn new() -> Self {
        // SAFETY: QEMU returns an array of `len` descriptors with names, which is ours to free.
        let handles = unsafe {
            let array = qemu::qemu_plugin_get_registers();
            let all = std::slice::from_raw_parts((*array).data, (*array).len as usize);
            let handles = NAMES.map(|name| {
                let found = all.iter().find(|register| CStr::from_ptr(register.name) == name);
                found.expect("an ARM guest has the core registers").handle
            });
            qemu::g_array_unref(array);
            handles
        };
        // SAFETY: the name is a C string, and a function of that name has this type.
        let locate = unsafe { qemu::dlsym(std::ptr::null_mut(), c"cortune_registers".as_ptr()) };
        Self { handles, buffer: qemu::g_byte_array_new(), in_place: locate.map(|it| it()) }
    }

    #[inline]
    pub fn read(&mut self, number: usize) -> u32 {
        match self.in_place {
            // SAFETY: QEMU keeps the sixteen registers there for as long as the thread lives.
            Some(registers) if number < CPSR => unsafe { registers.add(number).read() },
            _ => self.ask_for(number),
        }
    }

    #[inline(never)]
    fn ask_for(&mut self, number: usize) -> u32 {
        // SAFETY: the buffer is ours, and QEMU appends the register's four bytes to it.
        unsafe {
            (*self.buffer).len = 0;
            qemu::qemu_plugin_read_register(self.handles[number], self.buffer);
            (*self.buffer).data.cast::<u32>().read_unaligned()
        }
    }

    /// [`THUMB`] and the IT state, which the status register keeps in two pieces.
    pub fn instruction_set_state(&mut self) -> u32 {
        let status = self.read(CPSR);
        let thumb = if status >> 5 & 1 == 1 { THUMB } else { 0 };
        thumb | (status >> 8 & 0xfc) | (status >> 25 & 3)
    }
}

impl Drop for Registers {
    fn drop(&mut self) {
        // SAFETY: the buffer is ours and is not used again.
        unsafe { qemu::g_byte_array_unref(self.buffer) };
    }
}
