//! Scales float samples and casts them, saturating, to 16 bits.
#![no_std]

use core::slice;

fn convert(pcm: &mut [i16], samples: &[f32], volume: f32) {
    let scale = volume * 32768.0;
    for (output, sample) in pcm.iter_mut().zip(samples) {
        *output = (sample * scale) as i16;
    }
}

#[no_mangle]
#[inline(never)]
pub unsafe extern "C" fn kernel(pcm: *mut i16, samples: *const f32, count: usize, volume: f32) {
    convert(slice::from_raw_parts_mut(pcm, count), slice::from_raw_parts(samples, count), volume);
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    extern "C" {
        fn abort() -> !;
    }
    unsafe { abort() }
}
