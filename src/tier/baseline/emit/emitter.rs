//! The state of a function's emission.

use super::super::allocate::Allocation;
use super::super::code::{BlockId, Function};
use super::super::encode::{Encoder, Label};

pub struct Emitter<'a> {
    pub function: &'a Function,
    pub allocation: &'a Allocation,
    pub out: Encoder,
    pub block: BlockId,
    /// The block that stands after it.
    pub next: Option<BlockId>,
    /// The edges whose moves stand after all blocks.
    pub detours: Vec<(Label, BlockId, BlockId)>,
}
