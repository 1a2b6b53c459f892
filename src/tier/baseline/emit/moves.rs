//! Gets operands to where instructions need them. Nothing here changes the flags.

use super::super::code::{Address, Operand, ValueId};
use super::super::encode::Register::{Rax, Rbp, Rcx, Rdx};
use super::super::encode::{
    FROM_VECTOR, LEA, LOAD, Location, Opcode, Register, STORE, STORE_CONSTANT, TO_VECTOR, Target,
};
use super::emitter::Emitter;

/// The vector register that holds one value while a cycle of moves goes round.
const SPARE: u8 = 15;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    At(Location),
    Constant(u64),
    FrameAddress(i32),
    Vector(u8),
}

/// A constant as an instruction of that width can hold it.
pub fn immediate(operand: Operand, is_wide: bool) -> Option<i32> {
    match operand {
        Operand::Constant(value) if is_wide => value.cast_signed().try_into().ok(),
        Operand::Constant(value) => Some(value as i32),
        _ => None,
    }
}

impl Emitter<'_> {
    pub fn location(&self, value: ValueId) -> Location {
        self.allocation.locations[value as usize]
    }

    pub fn source(&self, operand: Operand) -> Source {
        match operand {
            Operand::Value(value) => Source::At(self.location(value)),
            Operand::Constant(value) => Source::Constant(value),
            Operand::Frame(offset) => Source::FrameAddress(offset),
        }
    }

    pub fn is_at(&self, operand: Operand, location: Location) -> bool {
        self.source(operand) == Source::At(location)
    }

    pub fn fetch(&mut self, to: Register, from: Source) {
        match from {
            Source::At(Location::Register(register)) if register == to => {}
            Source::At(location) => self.out.instruction(LOAD, true, to as u8, location),
            Source::Constant(value) => self.out.constant(to, value),
            Source::FrameAddress(offset) => {
                self.out.instruction(LEA, true, to as u8, Target::at(Rbp, offset))
            }
            Source::Vector(number) => self.out.instruction(FROM_VECTOR, true, number, to),
        }
    }

    pub fn copy_to(&mut self, to: Register, operand: Operand) {
        self.fetch(to, self.source(operand));
    }

    /// The register that has `source`, which is `spare` if it had none.
    fn fetched(&mut self, source: Source, spare: Register) -> Register {
        let Source::At(Location::Register(register)) = source else {
            self.fetch(spare, source);
            return spare;
        };
        register
    }

    pub fn in_register(&mut self, operand: Operand, spare: Register) -> Register {
        self.fetched(self.source(operand), spare)
    }

    /// The operand where it is, or in `spare` if it is nowhere.
    pub fn target(&mut self, operand: Operand, spare: Register) -> Target {
        match self.source(operand) {
            Source::At(location) => location.into(),
            source => self.fetched(source, spare).into(),
        }
    }

    /// Destroys rax.
    pub fn copy_to_vector(&mut self, number: u8, operand: Operand) {
        let from = self.target(operand, Rax);
        self.out.instruction(TO_VECTOR, true, number, from);
    }

    /// The register to compute `result` in.
    pub fn workplace(&self, result: ValueId) -> Register {
        match self.location(result) {
            Location::Register(register) => register,
            Location::Frame(_) => Rax,
        }
    }

    pub fn deliver(&mut self, result: ValueId, from: Register) {
        self.move_one(self.location(result), Source::At(Location::Register(from)));
    }

    /// Destroys rax.
    pub fn move_one(&mut self, to: Location, from: Source) {
        match to {
            Location::Register(register) => self.fetch(register, from),
            Location::Frame(_) => {
                let register = self.fetched(from, Rax);
                self.out.instruction(STORE, true, register as u8, to);
            }
        }
    }

    /// Makes all moves as if at once. Destroys rax.
    pub fn move_all(&mut self, mut moves: Vec<(Location, Source)>) {
        moves.retain(|&(to, from)| from != Source::At(to));
        while !moves.is_empty() {
            let is_read = |to: Location| moves.iter().any(|other| other.1 == Source::At(to));
            if let Some(index) = moves.iter().position(|&(to, _)| !is_read(to)) {
                let (to, from) = moves.swap_remove(index);
                self.move_one(to, from);
                continue;
            }
            let blocked = moves[0].0;
            self.out.instruction(TO_VECTOR, true, SPARE, blocked);
            let readers = moves.iter_mut().filter(|other| other.1 == Source::At(blocked));
            readers.for_each(|other| other.1 = Source::Vector(SPARE));
        }
    }

    /// Destroys rax and rdx.
    fn memory(&mut self, Address { base, index, offset }: Address) -> Target {
        let base = match base {
            Operand::Frame(0) => Some(Rbp),
            Operand::Constant(0) => None,
            _ => Some(self.in_register(base, Rax)),
        };
        let index = index.map(|(index, scale)| (self.in_register(index, Rdx), scale));
        Target::Memory { base, index, offset }
    }

    pub fn address_of(&mut self, result: ValueId, address: Address) {
        self.read(result, LEA, true, address);
    }

    pub fn load(&mut self, result: ValueId, bytes: u8, address: Address) {
        let opcode = match bytes {
            1 => Opcode(0, 0x0fb6), // movzb
            2 => Opcode(0, 0x0fb7), // movzw
            _ => LOAD,
        };
        self.read(result, opcode, bytes == 8, address);
    }

    fn read(&mut self, result: ValueId, opcode: Opcode, is_wide: bool, address: Address) {
        let (from, to) = (self.memory(address), self.workplace(result));
        self.out.instruction(opcode, is_wide, to as u8, from);
        self.deliver(result, to);
    }

    pub fn store(&mut self, input: Operand, bytes: u8, address: Address) {
        let to = self.memory(address);
        if let Some(constant) = immediate(input, bytes == 8).filter(|_| bytes >= 4) {
            self.out.instruction(STORE_CONSTANT, bytes == 8, 0, to);
            return self.out.raw(&constant.to_le_bytes());
        }
        let opcode = match bytes {
            1 => Opcode(0, 0x88),
            2 => Opcode(0x66, STORE.1),
            _ => STORE,
        };
        let from = self.in_register(input, Rcx);
        self.out.instruction(opcode, bytes == 8, from as u8, to);
    }
}
