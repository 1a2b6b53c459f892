//! Decodes ARM and Thumb instructions into LLVM's opcodes and operands.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use super::shim;

/// The condition that always holds.
pub const ALWAYS: u8 = 14;
const THUMB_NOP: u16 = 0xbf00;
/// With a condition in bits 4 to 7, an `it` for one instruction.
const THUMB_IT: u16 = 0xbf08;
const LONGEST_IT_BLOCK: usize = 4;

/// An instruction as it stands in memory, with what is needed to read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Encoding {
    /// The bytes as a little-endian word; a 16-bit instruction fills the low half.
    pub bits: u32,
    /// Whether it is Thumb code.
    pub thumb: bool,
    /// The condition that an `it` gave it.
    pub it_condition: Option<u8>,
}

/// One decoded instruction.
#[derive(Debug)]
pub struct Decoded {
    /// LLVM's name for the opcode, such as `t2ADDri`.
    pub opcode: &'static str,
    /// The operands in LLVM's order: results, sources, then implicit registers.
    pub operands: Vec<Operand>,
}

/// A register or an immediate.
#[derive(Debug, Clone, Copy)]
pub struct Operand {
    /// LLVM's name for the register, such as `R0`, `Q1` or `D0_D2`; empty for an absent one.
    pub register: Option<&'static str>,
    /// The value, in LLVM's encoding, if it is no register.
    pub immediate: i64,
    /// Whether the instruction writes it.
    pub is_result: bool,
    /// Whether it is part of the condition.
    pub is_predicate: bool,
    /// Whether it is a source that is also a result.
    pub is_tied: bool,
    /// Whether the opcode implies it.
    pub is_implicit: bool,
    /// Whether it is in a register list of any length.
    pub is_in_list: bool,
}

/// LLVM's disassemblers for ARM and Thumb.
pub struct Disassembler {
    arm: *mut shim::CortuneDisassembler,
    thumb: *mut shim::CortuneDisassembler,
}

impl Default for Disassembler {
    fn default() -> Self {
        super::initialise();
        // SAFETY: the ARM target has just been registered.
        let create = |thumb| unsafe { shim::cortuneCreateDisassembler(thumb) };
        Self { arm: create(false), thumb: create(true) }
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        for handle in [self.arm, self.thumb] {
            // SAFETY: the handle is ours and is not used again.
            unsafe { shim::cortuneDisposeDisassembler(handle) };
        }
    }
}

impl Disassembler {
    /// Decodes one instruction, whatever was decoded before it.
    pub fn decode(&mut self, encoding: Encoding) -> Option<Decoded> {
        self.inspect(encoding, |_, raw| {
            // SAFETY: the operands last until the next decode, and names are LLVM's static tables.
            unsafe {
                let operands = std::slice::from_raw_parts(raw.Operands, raw.OperandCount);
                let operands = operands.iter().map(|operand| Operand {
                    register: (!operand.Register.is_null()).then(|| text(operand.Register)),
                    immediate: operand.Immediate,
                    is_result: operand.IsResult,
                    is_predicate: operand.IsPredicate,
                    is_tied: operand.IsTied,
                    is_implicit: operand.IsImplicit,
                    is_in_list: operand.IsInList,
                });
                Decoded { opcode: text(raw.Opcode), operands: operands.collect() }
            }
        })
    }

    /// The assembly text of an instruction at `address`.
    pub fn text(&mut self, encoding: Encoding, address: u32) -> String {
        let printed = self.inspect(encoding, |handle, _| {
            // SAFETY: an instruction was just decoded, and the text is copied before the next.
            let printed = unsafe { text(shim::cortunePrintDecoded(handle, address.into())) };
            printed.trim().replace('\t', " ")
        });
        printed.unwrap_or_else(|| format!(".word {:#010x}", encoding.bits))
    }

    /// LLVM remembers an `it` for the instructions after it, so each is given its own.
    fn inspect<T>(
        &mut self,
        encoding: Encoding,
        read: impl FnOnce(*mut shim::CortuneDisassembler, shim::CortuneInstruction) -> T,
    ) -> Option<T> {
        let handle = if encoding.thumb { self.thumb } else { self.arm };
        let decode = |bits: u32| {
            let (bytes, mut raw) = (bits.to_le_bytes(), MaybeUninit::uninit());
            // SAFETY: the pointers are valid, and success means that `raw` was filled in.
            unsafe {
                shim::cortuneDecode(handle, bytes.as_ptr(), bytes.len(), raw.as_mut_ptr())
                    .then(|| raw.assume_init())
            }
        };
        if let Some(condition) = encoding.it_condition {
            decode(u32::from(THUMB_IT | u16::from(condition) << 4));
        }
        let result = decode(encoding.bits).map(|raw| read(handle, raw));
        if encoding.thumb && (result.is_none() || encoding.it_state().is_some()) {
            for _ in 0..LONGEST_IT_BLOCK {
                decode(THUMB_NOP.into());
            }
        }
        result
    }
}

impl Encoding {
    /// If this is an `it`, the state that it starts: the first condition above a mask.
    pub fn it_state(self) -> Option<u8> {
        let is_it = self.thumb && self.bits & 0xff00 == 0xbf00 && self.bits & 0xf != 0;
        is_it.then_some(self.bits as u8)
    }
}

/// # Safety
/// `pointer` must be a C string that outlives the result.
unsafe fn text<'a>(pointer: *const c_char) -> &'a str {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thumb(bits: u32, it_condition: Option<u8>) -> Encoding {
        Encoding { bits, thumb: true, it_condition }
    }

    #[test]
    fn an_it_block_reaches_only_the_instructions_said_to_be_in_it() {
        let mut disassembler = Disassembler::default();
        assert_eq!(disassembler.text(thumb(0xbf01, None), 0), "itttt eq");
        assert_eq!(disassembler.text(thumb(0x3001, None), 0), "adds r0, #1");
        assert_eq!(disassembler.text(thumb(0x3001, Some(1)), 0), "addne r0, #1");
        assert_eq!(disassembler.text(thumb(0x3001, None), 0), "adds r0, #1");
    }

    #[test]
    fn an_updated_base_is_written() {
        // vld1.16 {d0-d3}, [r1:128]!
        let vld1 = Encoding { bits: 0xf421_026d, thumb: false, it_condition: None };
        let base = Disassembler::default().decode(vld1).unwrap().operands[1];
        assert_eq!((base.register, base.is_result), (Some("R1"), true));
    }

    #[test]
    fn a_loaded_list_is_written() {
        let vldmia = Encoding { bits: 0xec90_0b04, thumb: false, it_condition: None };
        let decoded = Disassembler::default().decode(vldmia).unwrap();
        let results = decoded.operands.iter().filter(|operand| operand.is_result);
        assert_eq!(
            results.filter_map(|operand| operand.register).collect::<Vec<_>>(),
            ["D0", "D1"]
        );
    }
}
