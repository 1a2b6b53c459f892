//! Encodes standard input in pieces of several sizes, and decodes each again.
#![no_std]

mod workload;

use base64::engine::general_purpose::STANDARD;
use base64::Engine;

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let mut buffer = [0; 200_000];
    let text = workload::input(&mut buffer);
    let [mut encoded, mut decoded] = [[0; 8192]; 2];
    for size in [57, 256, 1000, 4096] {
        let mut hash = 0_u32;
        for piece in text.chunks(size) {
            let Ok(length) = STANDARD.encode_slice(piece, &mut encoded) else { return 1 };
            let Ok(copied) = STANDARD.decode_slice(&encoded[..length], &mut decoded) else {
                return 1;
            };
            assert!(decoded[..copied] == *piece);
            hash = hash.wrapping_mul(31) ^ u32::from(encoded[length / 2]);
        }
        workload::print(hash);
    }
    0
}
