//! Restores left and right from mid and side, with every index checked.
#![no_std]

use core::slice;

fn restore(left: &mut [i32], right: &mut [i32], mid: &[i32], side: &[i32], frames: usize) {
    for i in 0..frames {
        let sum = (mid[i] << 1) | (side[i] & 1);
        left[i] = (sum + side[i]) >> 1;
        right[i] = (sum - side[i]) >> 1;
    }
}

#[no_mangle]
#[inline(never)]
pub unsafe extern "C" fn kernel(
    output: *mut i32,
    output_length: usize,
    input: *const i32,
    input_length: usize,
    frames: usize,
) {
    let output = slice::from_raw_parts_mut(output, output_length);
    let input = slice::from_raw_parts(input, input_length);
    let (left, right) = output.split_at_mut(output_length / 2);
    let (mid, side) = input.split_at(input_length / 2);
    restore(left, right, mid, side, frames);
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    extern "C" {
        fn abort() -> !;
    }
    unsafe { abort() }
}
