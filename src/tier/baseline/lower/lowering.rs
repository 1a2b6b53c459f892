//! The state of a function's lowering: its operations so far, and the operands of each value.

use rustc_hash::FxHashMap;

use super::super::code::{BlockId, Function, Operand, Operation, ValueId};
use super::super::constants::{Scalar, Symbols, evaluate};
use super::places::Variadic;
use crate::llvm::jit::view::{Kind, Type, TypeKind, Value, View};

const MOST_LANES: u64 = 64;

/// The low and the high half of a wide integer.
pub type Pair = [Operand; 2];

pub struct Lowering<'a, 'module> {
    pub module: View<'module>,
    pub source: Value<'module>,
    pub symbols: &'a mut dyn Symbols,
    pub function: Function,
    pub blocks: FxHashMap<Value<'module>, BlockId>,
    /// Where in `lanes` the operands of each instruction and parameter begin.
    pub first_lanes: FxHashMap<Value<'module>, usize>,
    pub lanes: Vec<Operand>,
    pub pairs: FxHashMap<Value<'module>, Pair>,
    /// For each value, the index of the operation that gives it.
    pub definitions: Vec<Option<usize>>,
    /// The index of the present block's first operation.
    pub block_start: usize,
    pub phis: Vec<(Value<'module>, BlockId)>,
    pub variadic: Option<Variadic>,
}

pub fn lane_count(whole: Type) -> Option<usize> {
    let count = match whole.kind() {
        TypeKind::LLVMVoidTypeKind => 0,
        _ if whole.has_members() => whole.count(),
        _ => 1,
    };
    (count <= MOST_LANES).then_some(count as usize)
}

pub fn lane_type(whole: Type, lane: usize) -> Option<Scalar> {
    Scalar::of(if whole.has_members() { whole.member(lane as u64) } else { whole })
}

impl<'module> Lowering<'_, 'module> {
    /// Gives each lane of `value` the operand that `make` finds from its index and type.
    pub fn define(
        &mut self,
        value: Value<'module>,
        mut make: impl FnMut(&mut Self, usize, Scalar) -> Option<Operand>,
    ) -> Option<()> {
        let (whole, first) = (value.type_of(), self.lanes.len());
        for lane in 0..lane_count(whole)? {
            let operand = make(self, lane, lane_type(whole, lane)?)?;
            self.lanes.push(operand);
        }
        self.first_lanes.insert(value, first);
        Some(())
    }

    /// A scalar stands for any lane.
    pub fn lane(&mut self, value: Value<'module>, lane: usize) -> Option<Operand> {
        let has_lanes = lane > 0 && value.type_of().has_members();
        match value.kind() {
            Kind::LLVMInstructionValueKind | Kind::LLVMArgumentValueKind => {
                Some(self.lanes[self.first_lanes.get(&value)? + if has_lanes { lane } else { 0 }])
            }
            Kind::LLVMInlineAsmValueKind | Kind::LLVMMetadataAsValueValueKind => None,
            _ => {
                let scalar =
                    if value.type_of().has_members() { value.member(lane)? } else { value };
                evaluate(self.module, self.symbols, scalar).map(Operand::Constant)
            }
        }
    }

    pub fn new_value(&mut self) -> ValueId {
        self.definitions.push(None);
        self.definitions.len() as ValueId - 1
    }

    pub fn push(&mut self, operation: Operation) -> Option<()> {
        self.function.operations.push(operation);
        Some(())
    }

    /// Adds an operation that has one result.
    pub fn give(&mut self, operation: impl FnOnce(ValueId) -> Operation) -> Operand {
        let result = self.definitions.len() as ValueId;
        self.definitions.push(Some(self.function.operations.len()));
        self.function.operations.push(operation(result));
        Operand::Value(result)
    }

    /// The operation that gives `operand`, and whether it is in the present block.
    pub fn origin(&self, operand: Operand) -> Option<(&Operation, bool)> {
        let Operand::Value(value) = operand else { return None };
        let index = self.definitions[value as usize]?;
        Some((&self.function.operations[index], index >= self.block_start))
    }
}
