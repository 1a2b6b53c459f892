//! Turns IR into operations. A vector or a flat structure becomes one operand for each lane.
//!
//! Everything here returns None for what it does not know.

mod arithmetic;
mod calls;
mod compute;
mod intrinsics;
mod lowering;
mod memory;
mod pairs;
mod places;

use rustc_hash::FxHashMap;

use self::lowering::{Lowering, lane_count, lane_type};
use super::code::{
    Block, BlockId, Condition, EdgeMove, Function, Operand, Operation, Test, ValueId,
};
use super::constants::{Scalar, Symbols};
use crate::llvm::jit::view::{Kind, Opcode, Value, View};

pub fn lower(module: View, symbols: &mut dyn Symbols) -> Option<Function> {
    let source = module.function()?;
    let blocks: Vec<_> = source.blocks().collect();
    let mut lowering = Lowering {
        module,
        source,
        symbols,
        function: Function::default(),
        blocks: blocks.iter().copied().zip(0..).collect(),
        first_lanes: FxHashMap::with_capacity_and_hasher(8 * blocks.len(), Default::default()),
        lanes: Vec::new(),
        pairs: FxHashMap::default(),
        definitions: Vec::new(),
        block_start: 0,
        phis: Vec::new(),
        variadic: None,
    };
    lowering.take_parameters()?;
    blocks.into_iter().try_for_each(|block| lowering.block(block))?;
    lowering.connect_blocks()?;
    Some(Function { value_count: lowering.definitions.len() as u32, ..lowering.function })
}

impl<'module> Lowering<'_, 'module> {
    fn block(&mut self, block: Value<'module>) -> Option<()> {
        let first_phi = self.definitions.len() as ValueId;
        let mut instructions = block.instructions().peekable();
        while let Some(phi) = instructions.next_if(|it| it.opcode() == Opcode::LLVMPHI) {
            self.phis.push((phi, self.function.blocks.len() as BlockId));
            let fresh = |this: &mut Self| Operand::Value(this.new_value());
            if self.define(phi, |this, _, _| Some(fresh(this))).is_none() {
                pairs::high_bits(phi.type_of())?;
                let pair = [fresh(self), fresh(self)];
                self.pairs.insert(phi, pair);
            }
        }
        let phis = first_phi..self.definitions.len() as ValueId;
        for instruction in instructions {
            self.instruction(instruction).or_else(|| self.on_pairs(instruction))?;
            if matches!(
                self.function.operations[self.block_start..].last(),
                Some(Operation::TailCall(_))
            ) {
                break;
            }
        }
        let operations = self.block_start..self.function.operations.len();
        self.block_start = operations.end;
        self.function.blocks.push(Block { operations, phis, ..Block::default() });
        Some(())
    }

    fn connect_blocks(&mut self) -> Option<()> {
        for (phi, to) in std::mem::take(&mut self.phis) {
            let is_pair = self.pairs.contains_key(&phi);
            for lane in 0..if is_pair { 2 } else { lane_count(phi.type_of())? } {
                let part = |this: &mut Self, value| match is_pair {
                    true => Some(this.pair(value)?[lane]),
                    false => this.lane(value, lane),
                };
                let Operand::Value(result) = part(self, phi)? else { return None };
                for (value, from) in phi.incoming() {
                    let edge = EdgeMove { to, result, input: part(self, value)? };
                    let moves = &mut self.function.blocks[self.blocks[&from] as usize].moves;
                    // A switch may have several edges to one block.
                    if moves.last().is_none_or(|last| last.result != result) {
                        moves.push(edge);
                    }
                }
            }
        }
        let Function { blocks, operations, .. } = &mut self.function;
        for from in 0..blocks.len() {
            let (own, before) = (blocks[from].operations.clone(), &blocks[from].predecessors);
            let is_rare = |it: &Operation| matches!(it, Operation::Call(call) if call.is_rare);
            blocks[from].is_rare = operations[own.clone()].iter().any(is_rare)
                || !before.is_empty() && before.iter().all(|&it| blocks[it as usize].is_rare);
            let mut link = |to: BlockId| blocks[to as usize].predecessors.push(from as BlockId);
            match &operations[own.end - 1] {
                Operation::Jump(to) => link(*to),
                Operation::Branch { then, otherwise, .. } => {
                    [*then, *otherwise].into_iter().for_each(link)
                }
                Operation::Switch { cases, otherwise, .. } => {
                    cases.iter().map(|case| case.1).chain([*otherwise]).for_each(link);
                }
                _ => {}
            }
        }
        Some(())
    }

    fn instruction(&mut self, instruction: Value<'module>) -> Option<()> {
        let operand = |index| instruction.operand(index);
        match instruction.opcode() {
            Opcode::LLVMBr => self.branch(instruction),
            Opcode::LLVMSwitch => self.switch(instruction),
            Opcode::LLVMRet => self.leave(instruction),
            Opcode::LLVMUnreachable => self.push(Operation::Trap),
            Opcode::LLVMCall => {
                let callee = instruction.callee();
                let is_named = callee.kind() == Kind::LLVMFunctionValueKind;
                let name = if is_named { callee.name() } else { "" };
                match name.strip_prefix("llvm.") {
                    Some(name) => self.intrinsic(instruction, name),
                    None => self.call(instruction, name),
                }
            }
            Opcode::LLVMAlloca => self.variable(instruction),
            Opcode::LLVMLoad => self.load_value(instruction),
            Opcode::LLVMStore => self.store_value(instruction),
            Opcode::LLVMGetElementPtr => {
                self.define(instruction, |this, lane, _| this.element(instruction, lane))
            }
            Opcode::LLVMBitCast => self.regroup(instruction),
            Opcode::LLVMFreeze => {
                self.define(instruction, |this, lane, _| this.lane(operand(0), lane))
            }
            Opcode::LLVMExtractValue => {
                let &[field] = instruction.indices() else { return None };
                Scalar::of(instruction.type_of())?;
                self.define(instruction, |this, _, _| this.lane(operand(0), field as usize))
            }
            Opcode::LLVMInsertValue => {
                let &[field] = instruction.indices() else { return None };
                self.define(instruction, |this, lane, _| {
                    this.lane(operand(usize::from(lane == field as usize)), lane)
                })
            }
            Opcode::LLVMExtractElement => self.define(instruction, |this, _, _| {
                (0..lane_count(operand(0).type_of())?).try_fold(
                    Operand::Constant(0),
                    |found, lane| {
                        let candidate = this.lane(operand(0), lane)?;
                        this.if_index(operand(1), lane, candidate, found)
                    },
                )
            }),
            Opcode::LLVMInsertElement => self.define(instruction, |this, lane, _| {
                let (old, new) = (this.lane(operand(0), lane)?, this.lane(operand(1), 0)?);
                this.if_index(operand(2), lane, new, old)
            }),
            Opcode::LLVMShuffleVector => {
                let (count, mut mask) = (lane_count(operand(0).type_of())?, instruction.mask());
                self.define(instruction, |this, _, _| match mask.next()? {
                    Some(lane) => this.lane(operand(lane / count), lane % count),
                    None => Some(Operand::Constant(0)),
                })
            }
            _ if lane_count(instruction.type_of())? == 0 => None,
            opcode => self.define(instruction, |this, lane, scalar| {
                this.compute(instruction, opcode, lane, scalar)
            }),
        }
    }

    fn if_index(
        &mut self,
        index: Value<'module>,
        lane: usize,
        then: Operand,
        otherwise: Operand,
    ) -> Option<Operand> {
        Some(match self.lane(index, 0)? {
            Operand::Constant(index) => {
                if index == lane as u64 {
                    then
                } else {
                    otherwise
                }
            }
            index => self.select(
                Condition::of(Test::Equal, 64, index, Operand::Constant(lane as u64)),
                then,
                otherwise,
            ),
        })
    }

    fn branch(&mut self, branch: Value<'module>) -> Option<()> {
        let mut targets = branch.successors().map(|block| self.blocks[&block]);
        let operation = match (targets.next()?, targets.next()) {
            (to, None) => Operation::Jump(to),
            (then, Some(otherwise)) => {
                let flag = self.lane(branch.operand(0), 0)?;
                Operation::Branch { condition: self.condition(flag), then, otherwise }
            }
        };
        self.push(operation)
    }

    fn switch(&mut self, switch: Value<'module>) -> Option<()> {
        let input = self.lane(switch.operand(0), 0)?;
        let mut targets = switch.successors().map(|block| self.blocks[&block]);
        let otherwise = targets.next()?;
        let mut cases: Box<[_]> = switch.cases().map(Value::integer).zip(targets).collect();
        cases.sort_unstable();
        self.push(Operation::Switch { input, cases, otherwise })
    }

    /// A cast between types of one size, perhaps with other lanes.
    fn regroup(&mut self, cast: Value<'module>) -> Option<()> {
        let input = cast.operand(0);
        let from = lane_type(input.type_of(), 0)?.bits as usize;
        self.define(cast, |this, lane, scalar| {
            let to = scalar.bits as usize;
            if from.is_multiple_of(to) {
                let whole = this.lane(input, lane * to / from)?;
                let shifted = this.shift_right(whole, (lane * to % from) as u32);
                return Some(this.truncate(shifted, from as u32, scalar.bits));
            }
            to.is_multiple_of(from).then_some(())?;
            this.join(input, lane * to / from..(lane + 1) * to / from, from as u32)
        })
    }
}
