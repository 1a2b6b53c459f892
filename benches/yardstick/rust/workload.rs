//! Input, output and the way out of a panic, for workloads that use only `core`.

use core::ffi::{c_char, c_int, c_void};

unsafe extern "C" {
    fn read(descriptor: c_int, buffer: *mut c_void, size: usize) -> isize;
    fn printf(format: *const c_char, ...) -> c_int;
    safe fn abort() -> !;
}

/// Standard input, as far as it fits `buffer`.
pub fn input(buffer: &mut [u8]) -> &mut [u8] {
    // SAFETY: the size is the buffer's.
    let size = unsafe { read(0, buffer.as_mut_ptr().cast(), buffer.len()) };
    &mut buffer[..size.cast_unsigned()]
}

pub fn print(result: u32) {
    // SAFETY: the format takes one word.
    unsafe { printf(c"%08x\n".as_ptr(), result) };
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
