//! Takes one function through all stages.

use super::constants::Symbols;
use super::{allocate, emit, lower, unwinding};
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
