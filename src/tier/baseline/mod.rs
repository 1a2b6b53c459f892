//! Tier 0's own code generator for x86-64.
//!
//! LLVM's quickest takes half a millisecond for a typical function, and keeps no value in a
//! register from one block to the next. This one is many times as fast and makes better code, by
//! knowing only the usual kinds of IR. What it declines is left to LLVM.
//!
//! ```text
//! IR -> lower -> code -> allocate -> emit -> bytes that can lie at any address
//! ```
//!
//! Vectors and structures are split into scalars, integers of up to 128 bits into halves, and
//! floats are kept as integers: such code does not stay in this tier for long if it matters.

mod allocate;
mod code;
mod constants;
mod data;
mod emit;
mod encode;
mod lower;
mod unwinding;

pub use constants::Symbols;
pub use data::{Variables, place_variables};

use crate::llvm::jit::view::View;

/// Machine code, followed by its unwinding table.
pub struct Blob {
    pub bytes: Vec<u8>,
    pub unwinding_offset: usize,
}

/// Compiles the module's function, unless it has something unusual.
pub fn compile(module: View, symbols: &mut dyn Symbols) -> Option<Blob> {
    let mut function = lower::lower(module, symbols)?;
    function.drop_unused();
    let allocation = allocate::allocate(&function)?;
    let mut bytes = emit::emit(&function, &allocation);
    let unwinding_offset = unwinding::append(&mut bytes, &allocation.saved);
    Some(Blob { bytes, unwinding_offset })
}
