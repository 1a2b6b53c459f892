//! Straight-line code, before and after decoding.

use super::op::{Kind, Op, Tally};
use crate::config::profile::Cost;
use crate::llvm::disassembler::Encoding;

/// Machine code of which only the last instruction may branch.
#[derive(Debug, Default, Clone, PartialEq, Eq, Hash)]
pub struct Code {
    /// Where it starts.
    pub address: u32,
    /// Whether it is Thumb code.
    pub thumb: bool,
    /// The state of the IT block that it starts in, or zero.
    pub it_state: u8,
    /// Its instructions.
    pub words: Vec<Word>,
}

/// One instruction of [`Code`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Word {
    /// Its bytes, as a little-endian word.
    pub bits: u32,
    /// Its length in bytes.
    pub size: u8,
    /// Whether each run of the block comes with an address for it.
    pub has_address: bool,
}

/// How a block ends.
#[derive(Debug, Default, Clone, Copy)]
pub struct Exit {
    /// The kind of branch.
    pub kind: ExitKind,
    /// Whether it may be skipped.
    pub conditional: bool,
    /// The address of the last instruction.
    pub address: u32,
    /// The address after it.
    pub next: u32,
}

/// A kind of branch.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum ExitKind {
    /// No branch.
    #[default]
    None,
    /// To a fixed address.
    Jump,
    /// To a computed address.
    IndirectJump,
    /// A branch that sets the link register.
    Call,
    /// Through the link register, or to an address from the stack.
    Return,
}

/// Decoded code, with what it has cost so far.
#[derive(Debug)]
pub struct Block {
    pub(super) address: u32,
    pub(super) ops: Vec<Op>,
    pub(super) exit: Exit,
    pub(super) addresses: usize,
    pub(super) runs: u64,
}

/// One instruction of a block, with what it has cost so far.
pub struct Timed {
    /// Where it stands.
    pub address: u32,
    /// What it is.
    pub encoding: Encoding,
    /// LLVM's name for it, if it has no timing class.
    pub unknown: Option<&'static str>,
    /// Its place among the addresses of a run; past their end if it has none.
    pub access: usize,
    /// Its runs and their cost.
    pub cost: Cost,
}

impl Block {
    /// Where it starts.
    pub fn address(&self) -> u32 {
        self.address
    }

    /// How it ends.
    pub fn exit(&self) -> Exit {
        self.exit
    }

    /// How many addresses each run needs.
    pub fn addresses(&self) -> usize {
        self.addresses
    }

    /// Its instructions.
    pub fn timed(&self) -> impl Iterator<Item = Timed> {
        let mut runs = self.runs;
        self.ops.iter().map(move |op| {
            runs -= op.tally.0[Tally::FAULTS];
            let mut cost = Cost { instructions: runs, ..op.tally.cost() };
            match op.access.kind {
                Kind::Load | Kind::VectorLoad | Kind::Preload => cost.loads = runs,
                Kind::Store | Kind::VectorStore => cost.stores = runs,
                _ => {}
            }
            let (address, encoding, unknown) = (op.rest.address, op.rest.encoding, op.rest.unknown);
            Timed { address, encoding, unknown, access: op.access.index.into(), cost }
        })
    }
}
