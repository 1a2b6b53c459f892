//! Integers of 65 to 128 bits, each as a low and a high half.
//!
//! They are kept apart from lanes, so whatever does not know them declines them.

use super::super::code::{Binary, Condition, Operand, Test};
use super::super::constants::Scalar;
use super::arithmetic::{binary_of, test_of};
use super::lowering::{Lowering, Pair};
use crate::llvm::jit::view::{Kind, Opcode, Type, TypeKind, Value};

use Operand::Constant;

const ZERO: Operand = Constant(0);

/// The bits in the high half, if the type is one of these.
pub fn high_bits(integer: Type) -> Option<u32> {
    let is_pair =
        integer.kind() == TypeKind::LLVMIntegerTypeKind && (65..=128).contains(&integer.count());
    is_pair.then(|| integer.count() as u32 - 64)
}

impl<'module> Lowering<'_, 'module> {
    pub fn pair(&self, value: Value<'module>) -> Option<Pair> {
        high_bits(value.type_of())?;
        match value.kind() {
            Kind::LLVMConstantIntValueKind => Some([0, 1].map(|index| Constant(value.word(index)))),
            Kind::LLVMUndefValueValueKind | Kind::LLVMPoisonValueKind => Some([ZERO; 2]),
            _ => self.pairs.get(&value).copied(),
        }
    }

    /// An instruction that gives or takes a pair.
    pub fn on_pairs(&mut self, instruction: Value<'module>) -> Option<()> {
        let operand = |index| instruction.operand(index);
        if let Some(bits) = high_bits(instruction.type_of()) {
            let [low, high] = self.give_pair(instruction, bits)?;
            let high = self.truncate(high, 64, bits);
            self.pairs.insert(instruction, [low, high]);
            return Some(());
        }
        (instruction.operand_count() > 0).then_some(())?;
        let ([low, high], bits) = (self.pair(operand(0))?, high_bits(operand(0).type_of())?);
        match instruction.opcode() {
            Opcode::LLVMTrunc => {
                self.define(instruction, |this, _, to| Some(this.truncate(low, 64, to.bits)))
            }
            Opcode::LLVMICmp => self.define(instruction, |this, _, _| {
                let (test, right) = (test_of(instruction.int_predicate()), this.pair(operand(1))?);
                Some(this.compare_pairs(test, bits, [low, high], right))
            }),
            Opcode::LLVMStore if !instruction.is_atomic() => {
                let pointer = self.lane(operand(1), 0)?;
                self.store_bytes(low, pointer, 0, 8);
                self.store_bytes(high, pointer, 8, bits.div_ceil(8));
                Some(())
            }
            _ => None,
        }
    }

    /// The high half may have bits to spare.
    fn give_pair(&mut self, instruction: Value<'module>, bits: u32) -> Option<Pair> {
        let operand = |index| instruction.operand(index);
        match instruction.opcode() {
            Opcode::LLVMLoad if !instruction.is_atomic() => {
                let pointer = self.lane(operand(0), 0)?;
                let low = self.load_bytes(pointer, 0, 8);
                Some([low, self.load_bytes(pointer, 8, bits.div_ceil(8))])
            }
            Opcode::LLVMFreeze | Opcode::LLVMTrunc | Opcode::LLVMBitCast => self.pair(operand(0)),
            Opcode::LLVMZExt => {
                self.pair(operand(0)).or_else(|| Some([self.lane(operand(0), 0)?, ZERO]))
            }
            Opcode::LLVMSExt => {
                if let Some([low, high]) = self.pair(operand(0)) {
                    return Some([low, self.extend(high, high_bits(operand(0).type_of())?)]);
                }
                let input = self.lane(operand(0), 0)?;
                let low = self.extend(input, Scalar::of(operand(0).type_of())?.bits);
                Some([low, self.sign(low)])
            }
            Opcode::LLVMSelect => {
                let flag = self.lane(operand(0), 0)?;
                let (then, otherwise) = (self.pair(operand(1))?, self.pair(operand(2))?);
                Some(self.select_pair(self.condition(flag), then, otherwise))
            }
            opcode => {
                let kind = binary_of(opcode)?;
                self.binary_pair(kind, bits, self.pair(operand(0))?, self.pair(operand(1))?)
            }
        }
    }

    fn sign(&mut self, word: Operand) -> Operand {
        self.wide(Binary::ShiftRight { is_signed: true }, word, Constant(63))
    }

    fn select_pair(&mut self, condition: Condition, then: Pair, otherwise: Pair) -> Pair {
        [0, 1].map(|half| self.select(condition, then[half], otherwise[half]))
    }

    fn binary_pair(&mut self, kind: Binary, bits: u32, left: Pair, right: Pair) -> Option<Pair> {
        let halves = |this: &mut Self| [0, 1].map(|half| this.wide(kind, left[half], right[half]));
        Some(match kind {
            Binary::And | Binary::Or | Binary::Xor => halves(self),
            Binary::Add | Binary::Subtract => {
                let [low, high] = halves(self);
                let test = if kind == Binary::Add { Test::Below } else { Test::Above };
                let carry = self.flag(test, 64, low, left[0]);
                [low, self.wide(kind, high, carry)]
            }
            Binary::Multiply => {
                let mut high =
                    self.wide(Binary::MultiplyHigh { is_signed: false }, left[0], right[0]);
                for (upper, lower) in [(left[1], right[0]), (right[1], left[0])] {
                    if upper != ZERO {
                        let product = self.wide(kind, upper, lower);
                        high = self.wide(Binary::Add, high, product);
                    }
                }
                [self.wide(kind, left[0], right[0]), high]
            }
            Binary::ShiftLeft | Binary::ShiftRight { .. } => {
                self.shift_pair(kind, bits, left, right[0])
            }
            _ => return None,
        })
    }

    /// Shifts by less than a word, and then by a whole one if the count asks for it.
    fn shift_pair(&mut self, kind: Binary, bits: u32, [low, high]: Pair, count: Operand) -> Pair {
        let is_signed = kind == Binary::ShiftRight { is_signed: true };
        let high = if is_signed { self.extend(high, bits) } else { high };
        let mut masked = |mask| match count {
            Constant(count) => Constant(count & mask),
            _ => self.wide(Binary::And, count, Constant(mask)),
        };
        let (within, whole) = (masked(63), masked(64));
        let crossing = self.funnel(kind == Binary::ShiftLeft, 64, [high, low], count);
        let (near, far) = if kind == Binary::ShiftLeft {
            let low = self.wide(kind, low, within);
            ([low, crossing], [ZERO, low])
        } else {
            let high = self.wide(kind, high, within);
            ([crossing, high], [high, if is_signed { self.sign(high) } else { ZERO }])
        };
        match whole {
            ZERO => near,
            Constant(_) => far,
            _ => self.select_pair(Condition::of(Test::Equal, 64, whole, ZERO), near, far),
        }
    }

    /// The high halves decide, unless they are equal.
    fn compare_pairs(&mut self, test: Test, bits: u32, left: Pair, right: Pair) -> Operand {
        let unsigned = match test {
            Test::Less => Test::Below,
            Test::LessOrEqual => Test::BelowOrEqual,
            Test::Greater => Test::Above,
            Test::GreaterOrEqual => Test::AboveOrEqual,
            _ => test,
        };
        let by_low = self.flag(unsigned, 64, left[0], right[0]);
        let by_high = self.flag(test, bits, left[1], right[1]);
        self.select(Condition::of(Test::Equal, bits, left[1], right[1]), by_low, by_high)
    }
}
