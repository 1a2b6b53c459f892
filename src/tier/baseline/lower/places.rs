//! Where the System V convention puts arguments and results.

use super::super::code::Passed;
use super::super::constants::Scalar;
use crate::llvm::jit::view::Traits;

pub const INTEGER_REGISTERS: u8 = 6;
pub const FLOAT_REGISTERS: u8 = 8;
pub const RESULT_REGISTERS: u8 = 2;

/// Hands out the places of arguments or results.
#[derive(Default, Clone, Copy)]
pub struct Places {
    pub integers: u8,
    pub floats: u8,
    pub words: u32,
}

impl Places {
    pub fn next(&mut self, scalar: Scalar) -> Passed {
        if scalar.is_float && self.floats < FLOAT_REGISTERS {
            self.floats += 1;
            Passed::Float(self.floats - 1)
        } else if !scalar.is_float && self.integers < INTEGER_REGISTERS {
            self.integers += 1;
            Passed::Integer(self.integers - 1)
        } else {
            self.words += 1;
            Passed::OnStack(self.words - 1)
        }
    }

    /// The first word of an argument that is copied to the stack.
    pub fn next_copy(&mut self, traits: Traits) -> u32 {
        let first = self.words.next_multiple_of(u32::from(traits.CopyAlignment).div_ceil(8));
        self.words = first + traits.CopyBytes.div_ceil(8);
        first
    }
}

/// What `va_start` needs.
#[derive(Clone, Copy)]
pub struct Variadic {
    pub named: Places,
    pub registers: i32,
}
