//! Entering and leaving a function, and calling others.

use super::super::code::{Call, Callee, FIRST_ARGUMENT, Operand, Operation, Passed};
use super::super::encode::Register::{R8, R9, R11, Rax, Rbp, Rcx, Rdi, Rdx, Rsi, Rsp};
use super::super::encode::{
    Arithmetic, CALLER_SAVED, LEAVE, LOAD, Location, Opcode, RETURN, Register, STORE, Target,
};
use super::emitter::Emitter;
use super::moves::Source;

const ARGUMENTS: [Register; 6] = [Rdi, Rsi, Rdx, Rcx, R8, R9];
const RESULTS: [Register; 2] = [Rax, Rdx];
const VECTOR_ARGUMENTS: u8 = 8;
const STORE_VECTOR: Opcode = Opcode(0, 0x0f29);
const STACK_ALIGNMENT: u32 = 16;

/// Where the caller's register with this index among the saved ones is kept.
pub fn save_offset(index: usize) -> i32 {
    -8 * (index as i32 + 1)
}

fn stack_words(operation: &Operation) -> u32 {
    let Operation::Call(call) = operation else { return 0 };
    let end = |place| if let Passed::OnStack(word) = place { word + 1 } else { 0 };
    call.arguments.iter().map(|argument| end(argument.0)).max().unwrap_or(0)
}

impl Emitter<'_> {
    pub fn enter(&mut self) {
        let outgoing = 8 * self.function.operations.iter().map(stack_words).max().unwrap_or(0);
        let bytes = (self.allocation.frame_bytes + outgoing).next_multiple_of(STACK_ALIGNMENT);
        self.out.push(Rbp);
        self.out.instruction(LOAD, true, Rbp as u8, Rsp);
        self.out.arithmetic_constant(Arithmetic::Subtract, true, Rsp, bytes as i32);
        self.transfer_saved(STORE);
        if let Some(area) = self.function.vector_area {
            for number in 0..VECTOR_ARGUMENTS {
                self.out.instruction(
                    STORE_VECTOR,
                    false,
                    number,
                    Target::at(Rbp, area + 16 * i32::from(number)),
                );
            }
        }
        let incoming = |place| match place {
            Passed::Integer(index) => Source::At(Location::Register(ARGUMENTS[index as usize])),
            Passed::Float(number) => Source::Vector(number),
            Passed::OnStack(word) => Source::At(Location::Frame(FIRST_ARGUMENT + 8 * word as i32)),
        };
        let moves = self
            .function
            .parameters
            .iter()
            .map(|&(place, value)| (self.location(value), incoming(place)));
        self.move_all(moves.collect());
    }

    fn transfer_saved(&mut self, opcode: Opcode) {
        for (index, &register) in self.allocation.saved.iter().enumerate() {
            self.out.instruction(opcode, true, register as u8, Target::at(Rbp, save_offset(index)));
        }
    }

    fn drop_frame(&mut self) {
        self.transfer_saved(LOAD);
        self.out.raw(&[LEAVE]);
    }

    pub fn leave(&mut self, results: &[(Passed, Operand)]) {
        for &(place, result) in results {
            if let Passed::Float(number) = place {
                self.copy_to_vector(number, result);
            }
        }
        for &(place, result) in results {
            if let Passed::Integer(index) = place {
                self.copy_to(RESULTS[index as usize], result);
            }
        }
        self.drop_frame();
        self.out.raw(&[RETURN]);
    }

    /// Puts the arguments in place, and returns where the callee's address is.
    fn pass(&mut self, call: &Call) -> Target {
        let (mut moves, mut vectors) = (Vec::new(), 0);
        for &(place, argument) in &call.arguments {
            match place {
                Passed::Integer(index) => moves
                    .push((Location::Register(ARGUMENTS[index as usize]), self.source(argument))),
                Passed::Float(number) => {
                    self.copy_to_vector(number, argument);
                    vectors += 1;
                }
                Passed::OnStack(word) => {
                    let register = self.in_register(argument, Rax);
                    self.out.instruction(
                        STORE,
                        true,
                        register as u8,
                        Target::at(Rsp, 8 * word as i32),
                    );
                }
            }
        }
        let pointer = match call.callee {
            Callee::Slot(offset) => Target::Memory { base: None, index: None, offset },
            Callee::At(address) => {
                moves.push((Location::Register(R11), self.source(address)));
                R11.into()
            }
        };
        self.move_all(moves);
        if call.is_variadic {
            self.out.constant(Rax, vectors);
        }
        pointer
    }

    pub fn call(&mut self, call: &Call) {
        // They are an even number, which keeps the stack aligned.
        let kept: &[Register] = if call.is_rare { &CALLER_SAVED } else { &[] };
        kept.iter().for_each(|&register| self.out.push(register));
        let pointer = self.pass(call);
        self.out.call(pointer);
        kept.iter().rev().for_each(|&register| self.out.pop(register));
        for &(place, result) in &call.results {
            if let Passed::Integer(index) = place {
                self.deliver(result, RESULTS[index as usize]);
            }
        }
        for &(place, result) in &call.results {
            if let Passed::Float(number) = place {
                self.move_one(self.location(result), Source::Vector(number));
            }
        }
    }

    pub fn tail_call(&mut self, call: &Call) {
        let pointer = self.pass(call);
        self.drop_frame();
        self.out.jump_through(pointer);
    }
}
