//! Writes the machine code of a function whose values have their places.
//!
//! ```text
//! rbp + 16    arguments
//! rbp - 8     the caller's registers
//!             variables, then slots
//! rsp         arguments of calls
//! ```

mod calls;
mod compute;
mod emitter;
mod moves;

pub use self::calls::save_offset;
use self::emitter::Emitter;
use super::allocate::Allocation;
use super::code::{BlockId, Condition, EdgeMove, Function, Operand, Operation, Test};
use super::encode::Register::{Rax, Rcx};
use super::encode::{Arithmetic, CALLEE_SAVED, Encoder, Label, TRAP};

pub const SAVE_AREA_BYTES: u32 = 8 * CALLEE_SAVED.len() as u32;
/// A switch with fewer cases compares them one by one.
const LEAST_TABLE_CASES: usize = 4;
/// A table may have this many entries for each case.
const TABLE_SPREAD: u64 = 10;

pub fn emit(function: &Function, allocation: &Allocation) -> Vec<u8> {
    let mut emitter = Emitter {
        function,
        allocation,
        out: Encoder::default(),
        block: 0,
        next: None,
        detours: Vec::new(),
    };
    // Each block's label has its index.
    function.blocks.iter().for_each(|_| _ = emitter.out.new_label());
    emitter.enter();
    let mut order: Vec<BlockId> = (0..function.blocks.len() as BlockId).collect();
    order[1..].sort_by_key(|&block| function.blocks[block as usize].is_rare);
    for (position, &block) in order.iter().enumerate() {
        (emitter.block, emitter.next) = (block, order.get(position + 1).copied());
        emitter.out.place(block as Label);
        let operations = function.blocks[block as usize].operations.clone();
        function.operations[operations].iter().for_each(|it| emitter.operation(it));
    }
    for (label, from, to) in std::mem::take(&mut emitter.detours) {
        emitter.block = from;
        emitter.out.place(label);
        emitter.take_edge(to);
        emitter.out.jump(to as Label);
    }
    emitter.out.finish()
}

impl<'a> Emitter<'a> {
    fn operation(&mut self, operation: &Operation) {
        match *operation {
            Operation::Binary { result, kind, is_wide, left, right } => {
                self.binary(result, kind, is_wide, left, right)
            }
            Operation::Unary { result, kind, is_wide, input } => {
                self.unary(result, kind, is_wide, input)
            }
            Operation::Set { result, condition } => self.set(result, condition),
            Operation::Select { result, condition, then, otherwise } => {
                self.select(result, condition, then, otherwise)
            }
            Operation::AddressOf { result, address } => self.address_of(result, address),
            Operation::Load { result, bytes, address } => self.load(result, bytes, address),
            Operation::Store { input, bytes, address } => self.store(input, bytes, address),
            Operation::Call(ref call) => self.call(call),
            Operation::Nothing => {}
            Operation::Jump(to) => self.go_to(to),
            Operation::Branch { condition, then, otherwise } => {
                self.branch(condition, then, otherwise)
            }
            Operation::Switch { input, ref cases, otherwise } => {
                self.switch(input, cases, otherwise)
            }
            Operation::Return(ref results) => self.leave(results),
            Operation::TailCall(ref call) => self.tail_call(call),
            Operation::Trap => self.out.raw(&TRAP),
        }
    }

    fn moves_to(&self, to: BlockId) -> &'a [EdgeMove] {
        let moves = &self.function.blocks[self.block as usize].moves;
        &moves[moves.partition_point(|it| it.to < to)..moves.partition_point(|it| it.to <= to)]
    }

    fn take_edge(&mut self, to: BlockId) {
        let moves = self
            .moves_to(to)
            .iter()
            .map(|edge| (self.location(edge.result), self.source(edge.input)));
        self.move_all(moves.collect());
    }

    fn go_to(&mut self, to: BlockId) {
        self.take_edge(to);
        if Some(to) != self.next {
            self.out.jump(to as Label);
        }
    }

    fn is_direct(&self, to: BlockId) -> bool {
        self.moves_to(to).iter().all(|edge| self.is_at(edge.input, self.location(edge.result)))
    }

    /// Where to jump for an edge.
    fn edge(&mut self, to: BlockId) -> Label {
        if self.is_direct(to) {
            return to as Label;
        }
        let label = self.out.new_label();
        self.detours.push((label, self.block, to));
        label
    }

    fn branch(&mut self, condition: Condition, then: BlockId, otherwise: BlockId) {
        self.compare(condition);
        let is_loop_with_moves = |to: BlockId| to <= self.block && !self.is_direct(to);
        let goes_on_to_then =
            is_loop_with_moves(then) || Some(then) == self.next && !is_loop_with_moves(otherwise);
        let (away, on) = if goes_on_to_then { (otherwise, then) } else { (then, otherwise) };
        let label = self.edge(away);
        // The last bit of a condition negates it.
        self.out.jump_if(condition.test as u8 ^ u8::from(goes_on_to_then), label);
        self.go_to(on);
    }

    fn switch(&mut self, input: Operand, cases: &[(u64, BlockId)], otherwise: BlockId) {
        let mut edges = std::collections::BTreeMap::new();
        let mut edge = |to| *edges.entry(to).or_insert_with(|| self.edge(to));
        let cases: Vec<_> = cases.iter().map(|&(value, to)| (value, edge(to))).collect();
        let otherwise = edge(otherwise);
        self.copy_to(Rax, input);
        self.search(&cases, otherwise);
    }

    /// Finds the case for the value in rax.
    fn search(&mut self, cases: &[(u64, Label)], otherwise: Label) {
        if cases.len() < LEAST_TABLE_CASES {
            for &(value, label) in cases {
                self.with_rax(Arithmetic::Compare, value);
                self.out.jump_if(Test::Equal as u8, label);
            }
            return self.out.jump(otherwise);
        }
        let (first, span) = (cases[0].0, cases[cases.len() - 1].0 - cases[0].0);
        if span < TABLE_SPREAD * cases.len() as u64 {
            let mut table = vec![otherwise; span as usize + 1];
            cases.iter().for_each(|&(value, label)| table[(value - first) as usize] = label);
            self.with_rax(Arithmetic::Subtract, first);
            self.with_rax(Arithmetic::Compare, span);
            self.out.jump_if(Test::Above as u8, otherwise);
            return self.out.jump_by_table(&table);
        }
        let ((low, high), upper) = (cases.split_at(cases.len() / 2), self.out.new_label());
        self.with_rax(Arithmetic::Compare, high[0].0);
        self.out.jump_if(Test::AboveOrEqual as u8, upper);
        self.search(low, otherwise);
        self.out.place(upper);
        self.search(high, otherwise);
    }

    fn with_rax(&mut self, kind: Arithmetic, constant: u64) {
        self.arithmetic(kind, true, Rax, Operand::Constant(constant), Rcx);
    }
}
