//! Chooses the arithmetic for one lane of an instruction.

use super::super::code::Operand::Constant;
use super::super::code::{Binary, Operand, Unary};
use super::super::constants::Scalar;
use super::arithmetic::{binary_of, test_of};
use super::lowering::{Lowering, lane_type};
use crate::llvm::jit::view::{Opcode, Value};

impl<'module> Lowering<'_, 'module> {
    pub fn compute(
        &mut self,
        instruction: Value<'module>,
        opcode: Opcode,
        lane: usize,
        to: Scalar,
    ) -> Option<Operand> {
        (instruction.operand_count() > 0).then_some(())?;
        let first = self.lane(instruction.operand(0), lane)?;
        let operand = |this: &mut Self, index| this.lane(instruction.operand(index), lane);
        if let Some(kind) = binary_of(opcode) {
            let second = operand(self, 1)?;
            return Some(self.binary(kind, to.bits, first, second));
        }
        let from = lane_type(instruction.operand(0).type_of(), 0)?.bits;
        Some(match opcode {
            Opcode::LLVMZExt | Opcode::LLVMIntToPtr => first,
            Opcode::LLVMTrunc | Opcode::LLVMPtrToInt => self.truncate(first, from, to.bits),
            Opcode::LLVMSExt => {
                let extended = self.extend(first, from);
                self.truncate(extended, 64, to.bits)
            }
            Opcode::LLVMICmp => {
                let second = operand(self, 1)?;
                self.flag(test_of(instruction.int_predicate()), from, first, second)
            }
            Opcode::LLVMFCmp => {
                let second = operand(self, 1)?;
                self.compare_floats(instruction.float_predicate(), from, first, second)
            }
            Opcode::LLVMSelect => {
                let (then, otherwise) = (operand(self, 1)?, operand(self, 2)?);
                self.select(self.condition(first), then, otherwise)
            }
            Opcode::LLVMFRem => {
                let second = operand(self, 1)?;
                self.call_mathematics("fmod", to, &[first, second])?
            }
            Opcode::LLVMFNeg => self.binary(Binary::Xor, from, first, Constant(1 << (from - 1))),
            Opcode::LLVMFPExt | Opcode::LLVMFPTrunc => {
                self.unary(Unary::ConvertFloat, to.bits, first)
            }
            Opcode::LLVMSIToFP => {
                let extended = self.extend(first, from);
                self.unary(Unary::IntegerToFloat, to.bits, extended)
            }
            Opcode::LLVMUIToFP if from < 64 => self.unary(Unary::IntegerToFloat, to.bits, first),
            Opcode::LLVMUIToFP => self.unsigned_to_float(first, to.bits),
            Opcode::LLVMFPToUI if to.bits == 64 => self.float_to_unsigned(first, from),
            Opcode::LLVMFPToSI | Opcode::LLVMFPToUI if to.bits <= 64 => {
                let whole = self.unary(Unary::FloatToInteger, from, first);
                self.truncate(whole, 64, to.bits)
            }
            _ => return None,
        })
    }
}
