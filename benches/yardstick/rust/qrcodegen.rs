//! Makes a QR code of each piece of standard input and hashes its modules.
#![no_std]

mod workload;

use qrcodegen_no_heap::{QrCode, QrCodeEcc, Version};

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let mut buffer = [0; 1000];
    let [mut scratch, mut modules] = [[0; Version::MAX.buffer_len()]; 2];
    for piece in workload::input(&mut buffer).chunks(80) {
        let text = core::str::from_utf8(piece).unwrap();
        let (level, least, most) = (QrCodeEcc::Medium, Version::MIN, Version::MAX);
        let code =
            QrCode::encode_text(text, &mut scratch, &mut modules, level, least, most, None, true);
        let Ok(code) = code else { return 1 };
        let places = (0..code.size()).flat_map(|y| (0..code.size()).map(move |x| (x, y)));
        workload::print(
            places.fold(0, |hash, (x, y)| hash.wrapping_mul(31) ^ u32::from(code.get_module(x, y))),
        );
    }
    0
}
