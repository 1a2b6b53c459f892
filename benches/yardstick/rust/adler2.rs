#![no_std]

mod workload;

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let mut buffer = [0; 200_000];
    let text = workload::input(&mut buffer);
    for length in (0..text.len()).step_by(9973) {
        workload::print(adler2::adler32_slice(&text[..length]));
    }
    0
}
