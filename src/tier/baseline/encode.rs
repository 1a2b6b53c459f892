//! The bytes of x86-64 instructions.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Register {
    Rax,
    Rcx,
    Rdx,
    Rbx,
    Rsp,
    Rbp,
    Rsi,
    Rdi,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
}

use Register::*;

/// The registers that values may have. Instructions work in the remaining rax, rcx and rdx.
pub const CALLER_SAVED: [Register; 6] = [Rdi, Rsi, R8, R9, R10, R11];
pub const CALLEE_SAVED: [Register; 5] = [Rbx, R12, R13, R14, R15];

/// Where a value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Register(Register),
    /// At this offset from the frame pointer.
    Frame(i32),
}

/// The operand that may be in memory.
#[derive(Debug, Clone, Copy)]
pub enum Target {
    /// The number of a general or a vector register.
    Direct(u8),
    Memory {
        base: Option<Register>,
        index: Option<(Register, u8)>,
        offset: i32,
    },
}

impl Target {
    pub fn at(base: Register, offset: i32) -> Self {
        Self::Memory { base: Some(base), index: None, offset }
    }
}

impl From<Register> for Target {
    fn from(register: Register) -> Self {
        Self::Direct(register as u8)
    }
}

impl From<Location> for Target {
    fn from(location: Location) -> Self {
        match location {
            Location::Register(register) => register.into(),
            Location::Frame(offset) => Self::at(Rbp, offset),
        }
    }
}

/// An instruction with a ModRM byte: its mandatory prefix or zero, and its one or two opcode bytes.
#[derive(Debug, Clone, Copy)]
pub struct Opcode(pub u8, pub u16);

pub const STORE: Opcode = Opcode(0, 0x89);
pub const LOAD: Opcode = Opcode(0, 0x8b);
pub const LEA: Opcode = Opcode(0, 0x8d);
pub const STORE_CONSTANT: Opcode = Opcode(0, 0xc7);
pub const TO_VECTOR: Opcode = Opcode(0x66, 0x0f6e);
pub const FROM_VECTOR: Opcode = Opcode(0x66, 0x0f7e);
pub const RETURN: u8 = 0xc3;
pub const LEAVE: u8 = 0xc9;
pub const TRAP: [u8; 2] = [0x0f, 0x0b];

/// The instructions that share their forms, by the number that tells them apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Subtract = 5,
    Xor = 6,
    Compare = 7,
}

pub type Label = usize;

#[derive(Default)]
pub struct Encoder {
    bytes: Vec<u8>,
    labels: Vec<usize>,
    /// Where a distance goes, the label that it reaches, and the offset that it is measured from.
    distances: Vec<(usize, Label, usize)>,
}

impl Encoder {
    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// `field` is the other register's number, or a part of the opcode.
    pub fn instruction(
        &mut self,
        Opcode(prefix, opcode): Opcode,
        is_wide: bool,
        field: u8,
        target: impl Into<Target>,
    ) {
        let target = target.into();
        let (index, base) = match target {
            Target::Direct(number) => (0, number),
            Target::Memory { base, index, .. } => {
                (index.map_or(0, |it| it.0 as u8), base.map_or(0, |it| it as u8))
            }
        };
        self.bytes.extend((prefix != 0).then_some(prefix));
        let rex = u8::from(is_wide) << 3 | field >> 3 << 2 | index >> 3 << 1 | base >> 3;
        // Without this prefix, the low bytes of rsi and rdi would mean dh and bh.
        let has_byte_operand = matches!(opcode, 0x88 | 0x0fb6 | 0x0fbe);
        self.bytes.extend((rex != 0 || has_byte_operand).then_some(0x40 | rex));
        self.bytes.extend((opcode > 0xff).then_some(0x0f));
        self.bytes.push(opcode as u8);
        let field = (field & 7) << 3;
        match target {
            Target::Direct(number) => self.bytes.push(0xc0 | field | number & 7),
            Target::Memory { base, index, offset } => self.memory(field, base, index, offset),
        }
    }

    fn memory(
        &mut self,
        field: u8,
        base: Option<Register>,
        index: Option<(Register, u8)>,
        offset: i32,
    ) {
        // The numbers of rsp and rbp stand for "see the next byte", "no index" and "no base".
        let (escape, none) = (Rsp as u8, Rbp as u8);
        let low = base.map_or(none, |base| base as u8 & 7);
        let (mode, offset_bytes) = match (base, offset) {
            (None, _) => (0x00, 4),
            (_, 0) if low != none => (0x00, 0),
            (_, -128..128) => (0x40, 1),
            _ => (0x80, 4),
        };
        if index.is_some() || base.is_none() || low == escape {
            let scaled = index.map_or(escape << 3, |(index, scale)| {
                (scale.ilog2() as u8) << 6 | (index as u8 & 7) << 3
            });
            self.raw(&[mode | field | escape, scaled | low]);
        } else {
            self.bytes.push(mode | field | low);
        }
        self.raw(&offset.to_le_bytes()[..offset_bytes]);
    }

    pub fn arithmetic(&mut self, kind: Arithmetic, is_wide: bool, to: Register, from: Target) {
        self.instruction(Opcode(0, (kind as u16) << 3 | 3), is_wide, to as u8, from);
    }

    pub fn arithmetic_constant(
        &mut self,
        kind: Arithmetic,
        is_wide: bool,
        to: impl Into<Target>,
        constant: i32,
    ) {
        let (opcode, bytes) = if i8::try_from(constant).is_ok() { (0x83, 1) } else { (0x81, 4) };
        self.instruction(Opcode(0, opcode), is_wide, kind as u8, to);
        self.raw(&constant.to_le_bytes()[..bytes]);
    }

    /// Leaves the flags alone.
    pub fn constant(&mut self, to: Register, value: u64) {
        let is_wide = u32::try_from(value).is_err();
        self.with_register(&[0xb8], is_wide, to);
        self.raw(&value.to_le_bytes()[..if is_wide { 8 } else { 4 }]);
    }

    /// An instruction whose last byte holds its register.
    pub fn with_register(&mut self, opcode: &[u8], is_wide: bool, register: Register) {
        let rex = u8::from(is_wide) << 3 | register as u8 >> 3;
        self.bytes.extend((rex != 0).then_some(0x40 | rex));
        self.raw(opcode);
        self.bytes.last_mut().into_iter().for_each(|last| *last |= register as u8 & 7);
    }

    pub fn push(&mut self, register: Register) {
        self.with_register(&[0x50], false, register);
    }

    pub fn pop(&mut self, register: Register) {
        self.with_register(&[0x58], false, register);
    }

    pub fn call(&mut self, pointer: impl Into<Target>) {
        self.instruction(Opcode(0, 0xff), false, 2, pointer);
    }

    pub fn jump_through(&mut self, pointer: impl Into<Target>) {
        self.instruction(Opcode(0, 0xff), false, 4, pointer);
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(0);
        self.labels.len() - 1
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label] = self.bytes.len();
    }

    pub fn jump(&mut self, to: Label) {
        self.ending_in_distance(&[0xe9], to);
    }

    pub fn jump_if(&mut self, condition: u8, to: Label) {
        self.ending_in_distance(&[0x0f, 0x80 | condition], to);
    }

    /// Jumps to the label whose index is in rax, and destroys rcx.
    pub fn jump_by_table(&mut self, labels: &[Label]) {
        let table = self.new_label();
        self.ending_in_distance(&[0x48, 0x8d, 0x0d], table); // lea table, %rcx
        let entry = Target::Memory { base: Some(Rcx), index: Some((Rax, 4)), offset: 0 };
        self.instruction(Opcode(0, 0x63), true, Rax as u8, entry);
        self.arithmetic(Arithmetic::Add, true, Rax, Rcx.into());
        self.jump_through(Rax);
        self.raw(&TRAP);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.place(table);
        labels.iter().for_each(|&label| self.distance(label, self.labels[table]));
    }

    fn ending_in_distance(&mut self, opcode: &[u8], to: Label) {
        self.raw(opcode);
        self.distance(to, self.bytes.len() + 4);
    }

    fn distance(&mut self, to: Label, from: usize) {
        self.distances.push((self.bytes.len(), to, from));
        self.raw(&[0; 4]);
    }

    pub fn finish(mut self) -> Vec<u8> {
        for (at, label, from) in self.distances {
            let distance = self.labels[label].wrapping_sub(from) as u32;
            self.bytes[at..at + 4].copy_from_slice(&distance.to_le_bytes());
        }
        self.bytes
    }
}
