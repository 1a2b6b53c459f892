//! Arithmetic, comparisons and conversions on one lane.

use std::ops::Range;

use super::super::code::{Binary, Condition, Operand, Operation, Test, Unary, mask, sign_extend};
use super::lowering::Lowering;
use crate::llvm::jit::view::{FloatPredicate, IntPredicate, Opcode, Value};

use Operand::Constant;

impl Condition {
    /// For integers, which must have been extended to 64 bits if the test is signed and they have
    /// neither 32 nor 64.
    pub fn of(test: Test, bits: u32, left: Operand, right: Operand) -> Self {
        Self { test, is_float: false, is_wide: bits > 32, left, right }
    }
}

pub fn binary_of(opcode: Opcode) -> Option<Binary> {
    Some(match opcode {
        Opcode::LLVMAdd => Binary::Add,
        Opcode::LLVMSub => Binary::Subtract,
        Opcode::LLVMAnd => Binary::And,
        Opcode::LLVMOr => Binary::Or,
        Opcode::LLVMXor => Binary::Xor,
        Opcode::LLVMMul => Binary::Multiply,
        Opcode::LLVMUDiv => Binary::Divide { is_signed: false },
        Opcode::LLVMSDiv => Binary::Divide { is_signed: true },
        Opcode::LLVMURem => Binary::Remainder { is_signed: false },
        Opcode::LLVMSRem => Binary::Remainder { is_signed: true },
        Opcode::LLVMShl => Binary::ShiftLeft,
        Opcode::LLVMLShr => Binary::ShiftRight { is_signed: false },
        Opcode::LLVMAShr => Binary::ShiftRight { is_signed: true },
        Opcode::LLVMFAdd => Binary::FloatAdd,
        Opcode::LLVMFSub => Binary::FloatSubtract,
        Opcode::LLVMFMul => Binary::FloatMultiply,
        Opcode::LLVMFDiv => Binary::FloatDivide,
        _ => return None,
    })
}

pub fn test_of(predicate: IntPredicate) -> Test {
    match predicate {
        IntPredicate::LLVMIntEQ => Test::Equal,
        IntPredicate::LLVMIntNE => Test::NotEqual,
        IntPredicate::LLVMIntUGT => Test::Above,
        IntPredicate::LLVMIntUGE => Test::AboveOrEqual,
        IntPredicate::LLVMIntULT => Test::Below,
        IntPredicate::LLVMIntULE => Test::BelowOrEqual,
        IntPredicate::LLVMIntSGT => Test::Greater,
        IntPredicate::LLVMIntSGE => Test::GreaterOrEqual,
        IntPredicate::LLVMIntSLT => Test::Less,
        IntPredicate::LLVMIntSLE => Test::LessOrEqual,
    }
}

/// The float 2^63.
fn half_range(bits: u32) -> Operand {
    Constant(if bits == 64 { 63f64.exp2().to_bits() } else { 63f32.exp2().to_bits().into() })
}

impl<'module> Lowering<'_, 'module> {
    /// An operation on values of `bits`, for which the processor may have no instruction.
    pub fn binary(
        &mut self,
        kind: Binary,
        bits: u32,
        mut left: Operand,
        mut right: Operand,
    ) -> Operand {
        let mut width = if bits <= 32 { 32 } else { 64 };
        let mut may_overflow =
            matches!(kind, Binary::Add | Binary::Subtract | Binary::Multiply | Binary::ShiftLeft);
        let is_signed_shift = kind == Binary::ShiftRight { is_signed: true };
        let is_signed_division = matches!(
            kind,
            Binary::Divide { is_signed: true } | Binary::Remainder { is_signed: true }
        );
        if bits != width && (is_signed_shift || is_signed_division) {
            left = self.extend(left, bits);
            right = if is_signed_division { self.extend(right, bits) } else { right };
            (width, may_overflow) = (64, true);
        }
        let is_wide = width == 64;
        let result = self.give(|result| Operation::Binary { result, kind, is_wide, left, right });
        if may_overflow { self.truncate(result, width, bits) } else { result }
    }

    pub fn wide(&mut self, kind: Binary, left: Operand, right: Operand) -> Operand {
        self.binary(kind, 64, left, right)
    }

    pub fn unary(&mut self, kind: Unary, bits: u32, input: Operand) -> Operand {
        self.give(|result| Operation::Unary { result, kind, is_wide: bits > 32, input })
    }

    pub fn shift_left(&mut self, input: Operand, by: u32) -> Operand {
        if by == 0 { input } else { self.wide(Binary::ShiftLeft, input, Constant(by.into())) }
    }

    pub fn shift_right(&mut self, input: Operand, by: u32) -> Operand {
        let kind = Binary::ShiftRight { is_signed: false };
        if by == 0 { input } else { self.wide(kind, input, Constant(by.into())) }
    }

    pub fn truncate(&mut self, input: Operand, from: u32, to: u32) -> Operand {
        match (input, to) {
            _ if to >= from => input,
            (Constant(value), _) => Constant(value & mask(to)),
            (_, 8 | 16 | 32) => {
                self.unary(Unary::Extend { bits: to as u8, is_signed: false }, 32, input)
            }
            _ => self.binary(Binary::And, to, input, Constant(mask(to))),
        }
    }

    /// Copies the sign into all higher bits.
    pub fn extend(&mut self, input: Operand, from: u32) -> Operand {
        match (input, from) {
            (_, 64) => input,
            (Constant(value), _) => Constant(sign_extend(value, from)),
            (_, 8 | 16 | 32) => {
                self.unary(Unary::Extend { bits: from as u8, is_signed: true }, 64, input)
            }
            _ => {
                let raised = self.shift_left(input, 64 - from);
                self.wide(
                    Binary::ShiftRight { is_signed: true },
                    raised,
                    Constant((64 - from).into()),
                )
            }
        }
    }

    pub fn compare(&mut self, test: Test, bits: u32, left: Operand, right: Operand) -> Condition {
        if test as u8 >= Test::Less as u8 && bits != 32 {
            return Condition::of(test, 64, self.extend(left, bits), self.extend(right, bits));
        }
        Condition::of(test, bits, left, right)
    }

    /// One if the test holds, or else zero.
    pub fn flag(&mut self, test: Test, bits: u32, left: Operand, right: Operand) -> Operand {
        let condition = self.compare(test, bits, left, right);
        self.give(|result| Operation::Set { result, condition })
    }

    /// What makes `flag` one. A comparison nearby is made again, right where it is needed.
    pub fn condition(&self, flag: Operand) -> Condition {
        match self.origin(flag) {
            Some((Operation::Set { condition, .. }, true)) => *condition,
            _ => Condition::of(Test::NotEqual, 32, flag, Constant(0)),
        }
    }

    pub fn select(&mut self, condition: Condition, then: Operand, otherwise: Operand) -> Operand {
        self.give(|result| Operation::Select { result, condition, then, otherwise })
    }

    pub fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        bits: u32,
        left: Operand,
        right: Operand,
    ) -> Operand {
        use FloatPredicate::*;
        let mut set = |test, left, right| {
            let condition = Condition { test, is_float: true, is_wide: bits == 64, left, right };
            self.give(|result| Operation::Set { result, condition })
        };
        let (both, kind) = match predicate {
            LLVMRealPredicateFalse => return Constant(0),
            LLVMRealPredicateTrue => return Constant(1),
            LLVMRealOGT => return set(Test::Above, left, right),
            LLVMRealOGE => return set(Test::AboveOrEqual, left, right),
            LLVMRealOLT => return set(Test::Above, right, left),
            LLVMRealOLE => return set(Test::AboveOrEqual, right, left),
            LLVMRealULT => return set(Test::Below, left, right),
            LLVMRealULE => return set(Test::BelowOrEqual, left, right),
            LLVMRealUGT => return set(Test::Below, right, left),
            LLVMRealUGE => return set(Test::BelowOrEqual, right, left),
            LLVMRealONE => return set(Test::NotEqual, left, right),
            LLVMRealUEQ => return set(Test::Equal, left, right),
            LLVMRealORD => return set(Test::Ordered, left, right),
            LLVMRealUNO => return set(Test::Unordered, left, right),
            LLVMRealOEQ => ([Test::Equal, Test::Ordered], Binary::And),
            LLVMRealUNE => ([Test::NotEqual, Test::Unordered], Binary::Or),
        };
        let [one, other] = both.map(|test| set(test, left, right));
        self.binary(kind, 1, one, other)
    }

    /// A number that is too large for a signed conversion is halved, keeping its last bit so that
    /// it rounds the same way, and doubled afterwards.
    pub fn unsigned_to_float(&mut self, input: Operand, bits: u32) -> Operand {
        let is_large = Condition::of(Test::Less, 64, input, Constant(0));
        let (half, last) = (self.shift_right(input, 1), self.wide(Binary::And, input, Constant(1)));
        let half = self.wide(Binary::Or, half, last);
        let fitting = self.select(is_large, half, input);
        let converted = self.unary(Unary::IntegerToFloat, bits, fitting);
        let doubled = self.binary(Binary::FloatAdd, bits, converted, converted);
        self.select(is_large, doubled, converted)
    }

    /// A signed conversion gives just the top bit for a number that is too large.
    pub fn float_to_unsigned(&mut self, input: Operand, bits: u32) -> Operand {
        let small = self.unary(Unary::FloatToInteger, bits, input);
        let lowered = self.binary(Binary::FloatSubtract, bits, input, half_range(bits));
        let rest = self.unary(Unary::FloatToInteger, bits, lowered);
        let large = self.wide(Binary::Or, small, rest);
        self.select(Condition::of(Test::Less, 64, small, Constant(0)), large, small)
    }

    /// Puts some lanes of `bits` side by side, the first lowest.
    pub fn join(
        &mut self,
        vector: Value<'module>,
        lanes: Range<usize>,
        bits: u32,
    ) -> Option<Operand> {
        lanes.zip(0..).try_fold(Operand::Constant(0), |joined, (lane, position)| {
            let piece = self.lane(vector, lane)?;
            let moved = self.shift_left(piece, position * bits);
            Some(self.wide(Binary::Or, moved, joined))
        })
    }
}
