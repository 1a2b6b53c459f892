//! Arithmetic and comparisons. A result may have the home of any input.

use super::super::code::{Binary, Condition, Operand, Unary, ValueId};
use super::super::encode::Register::{Rax, Rcx, Rdx};
use super::super::encode::{Arithmetic, FROM_VECTOR, LOAD, Location, Opcode, Register, Target};
use super::emitter::Emitter;
use super::moves::immediate;

/// Multiplies and divides of rdx:rax, which the ModRM byte's field tells apart.
const WIDE_ARITHMETIC: Opcode = Opcode(0, 0xf7);

/// An SSE instruction on one double or one float.
fn scalar(opcode: u16, is_double: bool) -> Opcode {
    Opcode(if is_double { 0xf2 } else { 0xf3 }, opcode)
}

impl Emitter<'_> {
    pub fn arithmetic(
        &mut self,
        kind: Arithmetic,
        is_wide: bool,
        to: Register,
        operand: Operand,
        spare: Register,
    ) {
        if let Some(constant) = immediate(operand, is_wide) {
            return self.out.arithmetic_constant(kind, is_wide, to, constant);
        }
        let from = self.target(operand, spare);
        self.out.arithmetic(kind, is_wide, to, from);
    }

    /// Puts `first` into a register in which `result` can be computed while `second` is still read.
    fn start(&mut self, result: ValueId, first: Operand, second: Operand) -> Register {
        let own = self.workplace(result);
        let register = if self.is_at(second, Location::Register(own)) { Rax } else { own };
        self.copy_to(register, first);
        register
    }

    pub fn binary(
        &mut self,
        result: ValueId,
        kind: Binary,
        is_wide: bool,
        left: Operand,
        right: Operand,
    ) {
        let mut plain = |kind| {
            let is_swapped =
                kind != Arithmetic::Subtract && self.is_at(right, self.location(result));
            let (left, right) = if is_swapped { (right, left) } else { (left, right) };
            let register = self.start(result, left, right);
            self.arithmetic(kind, is_wide, register, right, Rcx);
            register
        };
        let register = match kind {
            Binary::Add => plain(Arithmetic::Add),
            Binary::Subtract => plain(Arithmetic::Subtract),
            Binary::And => plain(Arithmetic::And),
            Binary::Or => plain(Arithmetic::Or),
            Binary::Xor => plain(Arithmetic::Xor),
            Binary::Multiply => self.multiply(result, is_wide, left, right),
            Binary::ShiftLeft => self.shift(result, 4, is_wide, left, right),
            Binary::ShiftRight { is_signed } => {
                self.shift(result, if is_signed { 7 } else { 5 }, is_wide, left, right)
            }
            Binary::MultiplyHigh { is_signed } => {
                self.copy_to(Rax, left);
                let factor = self.target(right, Rcx);
                self.out.instruction(WIDE_ARITHMETIC, is_wide, 4 + u8::from(is_signed), factor);
                Rdx
            }
            Binary::Divide { is_signed } => self.divide(is_signed, is_wide, left, right).0,
            Binary::Remainder { is_signed } => self.divide(is_signed, is_wide, left, right).1,
            Binary::FloatAdd => self.on_floats(result, 0x0f58, is_wide, left, right),
            Binary::FloatMultiply => self.on_floats(result, 0x0f59, is_wide, left, right),
            Binary::FloatSubtract => self.on_floats(result, 0x0f5c, is_wide, left, right),
            Binary::FloatDivide => self.on_floats(result, 0x0f5e, is_wide, left, right),
        };
        self.deliver(result, register);
    }

    fn multiply(
        &mut self,
        result: ValueId,
        is_wide: bool,
        left: Operand,
        right: Operand,
    ) -> Register {
        if let Some(constant) = immediate(right, is_wide) {
            let (from, register) = (self.target(left, Rax), self.workplace(result));
            self.out.instruction(Opcode(0, 0x69), is_wide, register as u8, from);
            self.out.raw(&constant.to_le_bytes());
            return register;
        }
        let (register, factor) = (self.start(result, left, right), self.target(right, Rcx));
        self.out.instruction(Opcode(0, 0x0faf), is_wide, register as u8, factor);
        register
    }

    fn shift(
        &mut self,
        result: ValueId,
        field: u8,
        is_wide: bool,
        input: Operand,
        count: Operand,
    ) -> Register {
        let register = self.start(result, input, count);
        if let Operand::Constant(count) = count {
            self.out.instruction(Opcode(0, 0xc1), is_wide, field, register);
            self.out.raw(&[count as u8]);
        } else {
            self.copy_to(Rcx, count);
            self.out.instruction(Opcode(0, 0xd3), is_wide, field, register);
        }
        register
    }

    /// Returns the registers of the quotient and the remainder.
    fn divide(
        &mut self,
        is_signed: bool,
        is_wide: bool,
        left: Operand,
        right: Operand,
    ) -> (Register, Register) {
        self.copy_to(Rax, left);
        let divisor = self.target(right, Rcx);
        match (is_signed, is_wide) {
            (true, true) => self.out.raw(&[0x48, 0x99]), // cqo
            (true, false) => self.out.raw(&[0x99]),      // cdq
            (false, _) => self.out.constant(Rdx, 0),
        }
        self.out.instruction(WIDE_ARITHMETIC, is_wide, 6 + u8::from(is_signed), divisor);
        (Rax, Rdx)
    }

    fn on_floats(
        &mut self,
        result: ValueId,
        opcode: u16,
        is_double: bool,
        left: Operand,
        right: Operand,
    ) -> Register {
        self.with_vectors(scalar(opcode, is_double), left, right);
        self.float_result(result, is_double)
    }

    /// Runs an instruction on the first two vector registers.
    fn with_vectors(&mut self, opcode: Opcode, left: Operand, right: Operand) {
        self.copy_to_vector(0, left);
        self.copy_to_vector(1, right);
        self.out.instruction(opcode, false, 0, Target::Direct(1));
    }

    fn float_result(&mut self, result: ValueId, is_double: bool) -> Register {
        let register = self.workplace(result);
        self.out.instruction(FROM_VECTOR, is_double, 0, register);
        register
    }

    pub fn unary(&mut self, result: ValueId, kind: Unary, is_wide: bool, input: Operand) {
        let register = self.workplace(result);
        let mut plain = |opcode| {
            let from = self.target(input, Rax);
            self.out.instruction(opcode, is_wide, register as u8, from);
        };
        match kind {
            Unary::Extend { bits: 32, is_signed } => {
                plain(if is_signed { Opcode(0, 0x63) } else { LOAD })
            }
            Unary::Extend { bits, is_signed } => {
                plain(Opcode(0, 0x0fb6 + u16::from(bits == 16) + 8 * u16::from(is_signed)))
            }
            Unary::LowestBit => plain(Opcode(0, 0x0fbc)),
            Unary::HighestBit => plain(Opcode(0, 0x0fbd)),
            Unary::SwapBytes => {
                self.copy_to(register, input);
                self.out.with_register(&[0x0f, 0xc8], is_wide, register);
            }
            Unary::SquareRoot => _ = self.on_floats(result, 0x0f51, is_wide, input, input),
            Unary::ConvertFloat => {
                self.with_vectors(scalar(0x0f5a, !is_wide), input, input);
                self.float_result(result, is_wide);
            }
            Unary::IntegerToFloat => {
                // The conversion would wait for whatever the register last held.
                self.copy_to_vector(0, input);
                let from = self.target(input, Rax);
                self.out.instruction(scalar(0x0f2a, is_wide), true, 0, from);
                self.float_result(result, is_wide);
            }
            Unary::FloatToInteger => {
                self.copy_to_vector(0, input);
                self.out.instruction(
                    scalar(0x0f2c, is_wide),
                    true,
                    register as u8,
                    Target::Direct(0),
                );
            }
        }
        self.deliver(result, register);
    }

    /// Sets the flags.
    pub fn compare(&mut self, Condition { is_float, is_wide, left, right, .. }: Condition) {
        if is_float {
            return self.with_vectors(Opcode(if is_wide { 0x66 } else { 0 }, 0x0f2e), left, right);
        }
        if let Some(constant) = immediate(right, is_wide) {
            let left = self.target(left, Rax);
            return self.out.arithmetic_constant(Arithmetic::Compare, is_wide, left, constant);
        }
        let left = self.in_register(left, Rax);
        self.arithmetic(Arithmetic::Compare, is_wide, left, right, Rcx);
    }

    pub fn set(&mut self, result: ValueId, condition: Condition) {
        self.compare(condition);
        let register = self.workplace(result);
        self.out.instruction(Opcode(0, 0x0f90 | condition.test as u16), false, 0, Rax);
        self.out.instruction(Opcode(0, 0x0fb6), false, register as u8, Rax);
        self.deliver(result, register);
    }

    pub fn select(
        &mut self,
        result: ValueId,
        condition: Condition,
        then: Operand,
        otherwise: Operand,
    ) {
        self.compare(condition);
        let (register, then) = (self.start(result, otherwise, then), self.target(then, Rcx));
        self.out.instruction(Opcode(0, 0x0f40 | condition.test as u16), true, register as u8, then);
        self.deliver(result, register);
    }
}
