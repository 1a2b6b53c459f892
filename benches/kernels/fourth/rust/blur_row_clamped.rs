//! Blurs a row with five binomial taps, repeating the pixels at its ends.
#![no_std]

use core::slice;

fn blur(output: &mut [u8], row: &[u8]) {
    let last = row.len().saturating_sub(1);
    for (x, pixel) in output.iter_mut().enumerate() {
        let before = |step: usize| u16::from(row[x.saturating_sub(step)]);
        let after = |step: usize| u16::from(row[(x + step).min(last)]);
        let sum = before(2) + 4 * before(1) + 6 * u16::from(row[x]) + 4 * after(1) + after(2);
        *pixel = ((sum + 8) >> 4) as u8;
    }
}

#[no_mangle]
#[inline(never)]
pub unsafe extern "C" fn kernel(output: *mut u8, row: *const u8, width: usize) {
    blur(slice::from_raw_parts_mut(output, width), slice::from_raw_parts(row, width));
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    extern "C" {
        fn abort() -> !;
    }
    unsafe { abort() }
}
