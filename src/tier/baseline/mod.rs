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
mod function;
mod lower;
mod unwinding;

pub use constants::Symbols;
pub use data::{Variables, place_variables};
pub use function::{Blob, compile};
