//! The `.eh_frame` that lets exceptions and backtraces pass through a function.

use super::emit::save_offset;
use super::encode::Register;

/// DWARF's numbers for the registers, in the processor's order.
const NUMBERS: [u8; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
const RETURN_ADDRESS: u8 = 16;
const DEFINE_FRAME: u8 = 0x0c;
/// With a register's number. The words from the caller's stack pointer down to it follow.
const SAVED_AT: u8 = 0x80;
const RELATIVE_ADDRESSES: u8 = 0x1b;
const MINUS_EIGHT: u8 = 0x78;

/// Describes the frame as it stands at any call, and returns the offset of the description.
pub fn append(code: &mut Vec<u8>, saved: &[Register]) -> usize {
    let (size, frame_pointer) = (code.len() as u32, NUMBERS[Register::Rbp as usize]);
    code.resize(code.len().next_multiple_of(8), 0);
    let start = code.len();
    let common = [1, b'z', b'R', 0, 1, MINUS_EIGHT, RETURN_ADDRESS, 1, RELATIVE_ADDRESSES];
    let frame = [
        DEFINE_FRAME,
        frame_pointer,
        16,
        SAVED_AT | RETURN_ADDRESS,
        1,
        SAVED_AT | frame_pointer,
        2,
    ];
    append_record(code, &[&[0; 4], &common[..], &frame].concat());

    // These two are measured from their own places.
    let to_common = (code.len() + 4 - start) as u32;
    let to_code = ((code.len() + 8) as u32).wrapping_neg();
    let mut own = [to_common, to_code, size].map(u32::to_le_bytes).concat();
    own.push(0);
    for (index, &register) in saved.iter().enumerate() {
        own.extend([SAVED_AT | NUMBERS[register as usize], (2 - save_offset(index) / 8) as u8]);
    }
    append_record(code, &own);
    code.extend([0; 4]);
    start
}

fn append_record(code: &mut Vec<u8>, contents: &[u8]) {
    let length = contents.len().next_multiple_of(4);
    code.extend((length as u32).to_le_bytes());
    code.extend(contents.iter().copied().chain(std::iter::repeat(0)).take(length));
}
