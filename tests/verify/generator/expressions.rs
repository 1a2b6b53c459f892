//! The operands and plain operators of a loop's expressions.

use super::stream::Spelling;
use super::value::Type::{self, *};
use super::value::{Value, constant};
use super::{Loop, MOST_TRIPS, Nest};

const MOST_READ_STREAMS: usize = 4;
const FLOAT_CONSTANTS: [&str; 12] = [
    "0.0", "1.0", "0.5", "2.0", "-1.0", "0.1", "3.0", "255.0", "-0.7071", "0x1p-15", "1e-20",
    "32768.0",
];

/// Writes one kind of expression, with operands of the given depth.
pub type Writer = fn(&mut Loop, u32) -> Value;

impl Loop {
    /// An expression for something of type `ty`, which may need a conversion on assignment.
    pub(super) fn value_for(&mut self, ty: Type, depth: u32) -> Value {
        if ty.is_float() { self.float(depth) } else { self.integer(depth) }
    }

    pub(super) fn integer(&mut self, depth: u32) -> Value {
        if depth == 0 {
            return self.integer_leaf();
        }
        let plain: [(u32, Writer); 8] = [
            (5, |this, _| this.integer_leaf()),
            (22, Self::integer_arithmetic),
            (7, Self::bitwise),
            (8, Self::shift),
            (3, Self::division),
            (5, |this, depth| {
                this.condition().selects(&this.integer(depth), &this.integer_operand(depth))
            }),
            (4, |this, depth| this.integer(depth).cast(this.integer_type())),
            (1, |this, _| this.condition()),
        ];
        let writer = self.dice.weighted(&[&plain, super::idioms::ALL].concat());
        writer(self, depth - 1)
    }

    pub(super) fn float(&mut self, depth: u32) -> Value {
        if depth == 0 {
            let leaf = self.leaf();
            return if leaf.ty.is_float() { leaf } else { leaf.cast(F32) };
        }
        let left = self.float(depth - 1);
        let right = match self.dice.between(0..=9) {
            0..2 => self.float_constant(left.ty),
            2..4 => self.scalar(left.ty),
            _ => self.float(depth - 1),
        };
        let suffix = if left.ty == F32 { "f" } else { "" };
        match self.dice.between(0..=99) {
            0..72 => left.arithmetic(self.dice.pick(&['+', '+', '-', '*', '*']), &right),
            72..75 => left.arithmetic('/', &right),
            75..80 => Value::any(format!("__builtin_fabs{suffix}({left})"), left.ty).minus(&right),
            80..83 => Value::any(format!("(-{left})"), left.ty).times(&right),
            83..88 => self.condition().selects(&left, &right),
            88..97 => self.extreme(&left, &right),
            _ => left.cast(self.dice.pick(&[F32, F64])).plus(&right),
        }
    }

    pub(super) fn float_constant(&mut self, ty: Type) -> Value {
        Value::any(
            format!("({}{})", self.dice.pick(&FLOAT_CONSTANTS), if ty == F32 { "f" } else { "" }),
            ty,
        )
    }

    pub(super) fn integer_type(&mut self) -> Type {
        Some(self.element_type()).filter(|ty| !ty.is_float()).unwrap_or(I32)
    }

    pub(super) fn condition(&mut self) -> Value {
        let left = self.leaf();
        let right = match self.dice.between(0..=9) {
            0..4 => self.value_for(left.ty, 0),
            4..6 => self.scalar(left.ty),
            _ if left.ty.is_float() => self.float_constant(left.ty),
            _ => self.constant_for(&left),
        };
        let comparison =
            left.compared(self.dice.pick(&["<", ">", "<", ">", "<=", ">=", "==", "!="]), &right);
        match self.dice.between(0..=19) {
            0 => comparison.compared(self.dice.pick(&["&&", "||"]), &self.condition()),
            1 if !left.ty.is_float() => {
                left.bitwise('&', &self.constant_for(&left)).compared("!=", &constant(0))
            }
            _ => comparison,
        }
    }

    /// A value that the loop does not change.
    pub(super) fn scalar(&mut self, ty: Type) -> Value {
        let known = self.scalars.iter().find(|scalar| scalar.ty == ty).cloned();
        known.filter(|_| self.dice.percent(50)).unwrap_or_else(|| {
            let scalar = Value::any(self.name("c"), ty);
            self.scalars.push(scalar.clone());
            scalar
        })
    }

    /// A small number, or one at or beside a power of two within the value's reach.
    pub(super) fn constant_for(&mut self, value: &Value) -> Value {
        let width = value.width().clamp(1, 62);
        let magnitude = match self.dice.between(0..=9) {
            0..3 => self.dice.between(0..=9),
            3..5 => self.dice.between(0..=1 << width.min(16)),
            5..7 => (1 << self.dice.between(0..=width)) + self.dice.between(-1..=1),
            _ => (1 << width) - self.dice.between(0..=2),
        };
        constant(if value.range.0 < 0 && self.dice.percent(30) { -magnitude } else { magnitude })
    }

    /// Names a value, so that it can be used more than once.
    pub(super) fn bind(&mut self, value: &Value) -> Value {
        if !value.text.contains(' ') {
            return value.clone();
        }
        let named = self.variable(value);
        self.temporaries.push(named.clone());
        named
    }

    /// Declares a variable that starts as `value`.
    pub(super) fn variable(&mut self, value: &Value) -> Value {
        let name = self.name("t");
        self.body.push(format!("{} {name} = {value};", value.ty));
        Value { text: name, ..value.clone() }
    }

    fn leaf(&mut self) -> Value {
        if !self.operands.is_empty() {
            return self.dice.pick(&self.operands);
        }
        match self.dice.between(0..=99) {
            0..15 if !self.temporaries.is_empty() => self.dice.pick(&self.temporaries),
            15..18 => self.induction(),
            18 if !self.in_taps => self.lookup(),
            19 if self.nest == Nest::Single => self.bounded_load(),
            _ => self.load(),
        }
    }

    fn integer_leaf(&mut self) -> Value {
        let leaf = self.leaf();
        if leaf.ty.is_float() { self.truncation(&leaf) } else { leaf }
    }

    /// An integer that may be invariant or constant.
    pub(super) fn integer_operand(&mut self, depth: u32) -> Value {
        let ty = self.integer_type();
        match self.dice.between(0..=9) {
            0..2 => self.constant_for(&Value::any("", ty)),
            2 => self.scalar(ty),
            _ => self.integer(depth),
        }
    }

    fn induction(&mut self) -> Value {
        let index = Value::any("(int)i", I32).within((0, MOST_TRIPS));
        if self.dice.percent(50) { index } else { index.times(&self.integer_operand(0)) }
    }

    pub(super) fn load(&mut self) -> Value {
        if self.readable.len() < MOST_READ_STREAMS
            && self.dice.between(0..=self.readable.len().pow(2)) == 0
            || self.readable.len() == 1 && self.streams[self.readable[0]].members == 1
        {
            let ty = self.element_type();
            let stream = if self.in_taps { self.new_tap_stream(ty) } else { self.new_stream(ty) };
            self.readable.push(stream);
            return self.element(stream);
        }
        let stream = self.dice.pick(&self.readable);
        self.element(stream)
    }

    /// One of the iteration's members or, as in a stencil, of a later iteration's.
    pub(super) fn element(&mut self, stream: usize) -> Value {
        let members = self.streams[stream].members;
        let ahead = self.dice.weighted(&[(80, 0), (10, 1), (6, 2), (2, 4), (1, 7), (1, 16)]);
        self.streams[stream].element(self.dice.between(0..=members - 1) + ahead * members)
    }

    /// The entry of a table that a value selects.
    pub(super) fn table_entry(&mut self, ty: Type) -> (usize, Value) {
        let last = self.dice.pick(&[7, 15, 31, 255]);
        let index = self.integer_leaf().bitwise('&', &constant(last.into()));
        let table = self.add_stream(ty, Spelling::Index, 1, Vec::new());
        self.streams[table].touch(0);
        self.streams[table].touch(last);
        (table, Value::any(format!("{}[{index}]", self.streams[table].name), ty))
    }

    fn lookup(&mut self) -> Value {
        let ty = self.element_type();
        self.table_entry(ty).1
    }

    /// A load that only the first `m` iterations may make.
    fn bounded_load(&mut self) -> Value {
        let ty = self.element_type();
        let first_few = super::Dimension { count: "m".to_owned(), ..self.dimension("i", "1") };
        let stream = self.add_stream(ty, Spelling::Index, 1, vec![first_few]);
        Value::any("((int)i < m)", I32).selects(&self.streams[stream].element(0), &constant(0))
    }

    /// Converts a float to an integer, after a clamp that also catches NaNs.
    pub(super) fn truncation(&mut self, value: &Value) -> Value {
        let (least, most) =
            self.dice.pick(&[(-32768, 32767), (0, 255), (-(1 << 24), 1 << 24), (0, 1 << 31)]);
        let scaled = value.times(&self.float_constant(value.ty));
        let x = self.bind(&scaled);
        let ty = if I32.holds((least, most)) { I32 } else { U32 };
        let clamped =
            format!("({ty})({x} > {least}.0f ? ({x} < {most}.0f ? {x} : {most}.0f) : {least}.0f)");
        Value::any(clamped, ty).within((least, most))
    }

    fn integer_arithmetic(&mut self, depth: u32) -> Value {
        let left = self.integer(depth);
        let left = if self.dice.percent(10) { left.widened() } else { left };
        left.arithmetic(self.dice.pick(&['+', '+', '-', '*']), &self.integer_operand(depth))
    }

    fn bitwise(&mut self, depth: u32) -> Value {
        self.integer(depth).bitwise(self.dice.pick(&['&', '|', '^']), &self.integer_operand(depth))
    }

    fn shift(&mut self, depth: u32) -> Value {
        let value = self.integer(depth);
        let ty = value.ty.common(I32);
        match self.dice.between(0..=9) {
            0..5 => value.shifted_right(self.dice.between(1..=value.width() + 1)),
            5..8 => value.shifted_left(self.dice.between(1..=17)),
            choice => {
                let mask = self.dice.pick(&[7, 15, ty.bits() - 1]);
                let amount = self.integer_operand(0).bitwise('&', &constant(mask.into()));
                if choice == 8 {
                    let range = (value.range.0.min(0), value.range.1.max(0));
                    Value::any(format!("({value} >> {amount})"), ty).within(range)
                } else {
                    Value::any(
                        format!("({} << {amount})", value.cast(ty.unsigned())),
                        ty.unsigned(),
                    )
                }
            }
        }
    }

    fn division(&mut self, depth: u32) -> Value {
        let value = self.integer(depth);
        let ty = self.integer_type();
        let divisor = match self.dice.between(0..=9) {
            0..4 => constant(self.dice.pick(&[
                2,
                3,
                5,
                7,
                9,
                10,
                16,
                100,
                255,
                257,
                1000,
                65535,
                -3,
                -8,
                1_000_000_007,
            ])),
            4..9 => {
                let scalar = self.scalar(ty);
                let is_safe = format!("({scalar} != 0 && {scalar} != -1)");
                Value::any(is_safe, I32).selects(&scalar, &constant(1))
            }
            _ => self.integer(0).cast(U16).plus(&constant(1)),
        };
        if self.dice.percent(20) {
            let (value, divisor) = (self.bind(&value), self.bind(&divisor));
            return value.divided('/', &divisor).bitwise('^', &value.divided('%', &divisor));
        }
        value.divided(self.dice.pick(&['/', '/', '%']), &divisor)
    }
}
