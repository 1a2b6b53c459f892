//! Sets a bit for each value of a column that lies in a range.
#![no_std]

use core::ops::Range;
use core::slice;

fn select(words: &mut [u32], column: &[i32], range: Range<i32>) {
    for (word, values) in words.iter_mut().zip(column.chunks(32)) {
        let mut packed = 0;
        for (bit, value) in values.iter().enumerate() {
            packed |= u32::from(range.contains(value)) << bit;
        }
        *word = packed;
    }
}

#[no_mangle]
#[inline(never)]
pub unsafe extern "C" fn kernel(
    words: *mut u32,
    column: *const i32,
    rows: usize,
    low: i32,
    high: i32,
) {
    let words = slice::from_raw_parts_mut(words, rows.div_ceil(32));
    select(words, slice::from_raw_parts(column, rows), low..high);
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    extern "C" {
        fn abort() -> !;
    }
    unsafe { abort() }
}
