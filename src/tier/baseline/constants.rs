//! The types that fit into a register, and the values of constants.

use super::code::{mask, sign_extend};
use crate::llvm::jit::view::{Kind, Opcode, Type, TypeKind, Value, View};

/// The addresses in the running program.
pub trait Symbols {
    fn address(&mut self, symbol: &str) -> Option<u64>;
    /// Where the address of a function's best code is kept, if it is the program's own.
    fn slot(&self, symbol: &str) -> Option<u64>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Scalar {
    pub bits: u32,
    pub is_float: bool,
}

impl Scalar {
    pub const WORD: Self = Self { bits: 64, is_float: false };

    pub fn of(scalar: Type) -> Option<Self> {
        match scalar.kind() {
            TypeKind::LLVMIntegerTypeKind => {
                Some(Self { bits: scalar.count() as u32, is_float: false })
                    .filter(|it| it.bits <= 64)
            }
            TypeKind::LLVMFloatTypeKind => Some(Self { bits: 32, is_float: true }),
            TypeKind::LLVMDoubleTypeKind => Some(Self { bits: 64, is_float: true }),
            _ => scalar.is_plain_pointer().then_some(Self::WORD),
        }
    }
}

/// The bits of a scalar constant.
pub fn evaluate(module: View, symbols: &mut dyn Symbols, constant: Value) -> Option<u64> {
    let bits = Scalar::of(constant.type_of())?.bits;
    let value = match constant.kind() {
        Kind::LLVMConstantIntValueKind => constant.integer(),
        Kind::LLVMConstantFPValueKind => constant.as_integer(bits).integer(),
        Kind::LLVMConstantPointerNullValueKind
        | Kind::LLVMUndefValueValueKind
        | Kind::LLVMPoisonValueKind => 0,
        Kind::LLVMGlobalVariableValueKind if constant.is_thread_local() => return None,
        Kind::LLVMGlobalVariableValueKind | Kind::LLVMFunctionValueKind => {
            symbols.address(constant.name()).or(constant.is_optional().then_some(0))?
        }
        Kind::LLVMConstantExprValueKind => expression(module, symbols, constant)?,
        _ => return None,
    };
    Some(value & mask(bits))
}

fn expression(module: View, symbols: &mut dyn Symbols, constant: Value) -> Option<u64> {
    let mut operand = |index| evaluate(module, symbols, constant.operand(index));
    let first = operand(0)?;
    Some(match constant.opcode() {
        Opcode::LLVMIntToPtr | Opcode::LLVMPtrToInt | Opcode::LLVMTrunc | Opcode::LLVMBitCast => {
            first
        }
        Opcode::LLVMAdd => first.wrapping_add(operand(1)?),
        Opcode::LLVMSub => first.wrapping_sub(operand(1)?),
        Opcode::LLVMGetElementPtr => {
            let (mut address, mut steps) = (first, Steps::new(module, constant));
            for index in 1..constant.operand_count() {
                let bits = Scalar::of(constant.operand(index).type_of())?.bits;
                address = address.wrapping_add(steps.by(sign_extend(operand(index)?, bits)));
            }
            address
        }
        _ => return None,
    })
}

/// Follows the indices of a `getelementptr` through its type.
pub struct Steps<'module> {
    module: View<'module>,
    inside: Type<'module>,
    is_first: bool,
}

impl<'module> Steps<'module> {
    pub fn new(module: View<'module>, user: Value<'module>) -> Self {
        Self { module, inside: user.inner_type(), is_first: true }
    }

    /// The offset that the next index adds.
    pub fn by(&mut self, index: u64) -> u64 {
        if std::mem::take(&mut self.is_first) {
            return self.module.size_of(self.inside).wrapping_mul(index);
        }
        let offset;
        (self.inside, offset) = self.module.member(self.inside, index);
        offset
    }
}
