//! What the families build their functions from.

use crate::generator::stream::{Dimension, Spelling};
use crate::generator::value::Type::{self, *};
use crate::generator::value::{Value, constant};
use crate::generator::{Loop, MOST_TRIPS, indented};

/// Adds one formatted line to a case's body.
macro_rules! emit {
    ($case:expr, $($text:tt)*) => {{
        let line = format!($($text)*);
        $case.body.push(line);
    }};
}
pub(super) use emit;

pub const INTEGERS: [Type; 8] = [I8, U8, I16, U16, I32, U32, I64, U64];

/// `step * variable`, for a variable that stays below `count`.
pub fn axis(variable: &'static str, step: impl ToString, count: impl ToString) -> Dimension {
    Dimension { variable, step: step.to_string(), count: count.to_string() }
}

/// An `int` between 0 and the most trips.
pub fn counter(text: &str) -> Value {
    Value::any(text, I32).within((0, MOST_TRIPS))
}

/// The element of an array at any index.
pub fn at(array: &str, index: impl ToString, ty: Type) -> Value {
    Value::any(format!("{array}[{}]", index.to_string()), ty)
}

impl Loop {
    /// An array whose index is the sum of the axes and an offset.
    pub(super) fn array(&mut self, ty: Type, axes: &[Dimension]) -> usize {
        self.add_stream(ty, Spelling::Index, 1, axes.to_vec())
    }

    pub(super) fn read(&mut self, array: usize, offset: i32) -> Value {
        self.streams[array].element(offset)
    }

    pub(super) fn place(&mut self, array: usize, offset: i32) -> Value {
        self.streams[array].is_written = true;
        self.read(array, offset)
    }

    /// The element of a new array.
    pub(super) fn input(&mut self, ty: Type, axes: &[Dimension]) -> Value {
        let array = self.array(ty, axes);
        self.read(array, 0)
    }

    pub(super) fn output_at(&mut self, ty: Type, axes: &[Dimension]) -> Value {
        let array = self.array(ty, axes);
        self.place(array, 0)
    }

    /// Element `i` of a new array of `n`.
    pub(super) fn next_input(&mut self, ty: Type) -> Value {
        self.input(ty, &[axis("i", 1, "n")])
    }

    pub(super) fn next_output(&mut self, ty: Type) -> Value {
        self.output_at(ty, &[axis("i", 1, "n")])
    }

    /// The name of a pointer to `count` elements, which the caller indexes as it likes.
    pub(super) fn buffer(&mut self, ty: Type, count: impl ToString) -> String {
        let array = self.array(ty, &[axis("", 1, count)]);
        self.streams[array].is_written = true;
        self.streams[array].name.clone()
    }

    /// A buffer that overlaps no other.
    pub(super) fn own_buffer(&mut self, ty: Type, count: impl ToString) -> String {
        let name = self.buffer(ty, count);
        self.streams.last_mut().expect("it was just added").may_overlap = false;
        name
    }

    /// Keeps all buffers so far from overlapping, for data that a store must not change.
    pub(super) fn keep_apart(&mut self) {
        self.streams.iter_mut().for_each(|stream| stream.may_overlap = false);
    }

    /// Has the trial shape its data with statements that see the buffers as the function does.
    pub(super) fn prepare(&mut self, statements: impl IntoIterator<Item = String>) {
        let names: Vec<_> = self.streams.iter().map(|stream| stream.name.as_str()).collect();
        let mut lines = vec![format!("void *buffers[] = {{{}}};", names.join(", "))];
        for (k, stream) in self.streams.iter().enumerate() {
            lines.push(format!("{} *{} = buffers[{k}];", stream.ty, stream.name));
        }
        lines.extend(statements);
        self.preparation.extend([vec!["{".into()], indented(lines), vec!["}".into()]].concat());
    }

    /// A type of any width. Integers get the long counts of plain loops, floats the sweeps.
    pub(super) fn long_running_type(&mut self) -> Type {
        let wide = self.dice.pick(&[I64, U64, I64, U64, F64]);
        let ty = if self.dice.percent(12) { wide } else { self.theme };
        if !ty.is_float() {
            self.most_trips = 0;
        }
        ty
    }

    /// A loop that gives `i` each value below `n`, upwards or downwards.
    pub(super) fn either_way(&mut self, write: impl FnOnce(&mut Self)) {
        if self.dice.percent(80) {
            self.repeat("i", "n", write);
        } else {
            self.nested("for (int i = n - 1; i >= 0; i--)", write);
        }
    }

    /// A parameter whose value the compiler cannot know.
    pub(super) fn parameter(&mut self, ty: impl ToString, argument: impl ToString) -> String {
        let name = self.name("a");
        self.parameters.push((format!("{} {name}", ty.to_string()), argument.to_string()));
        name
    }

    /// A variable that starts at a random value, and is checked at the end.
    pub(super) fn state(&mut self, ty: Type) -> Value {
        let first = self.scalar(ty);
        self.result(ty, first)
    }

    pub(super) fn nested(&mut self, header: impl ToString, write: impl FnOnce(&mut Self)) {
        self.between(&format!("{} {{", header.to_string()), "}", write);
    }

    pub(super) fn between(&mut self, opening: &str, closing: &str, write: impl FnOnce(&mut Self)) {
        let lines = self.block(write);
        self.body.extend([vec![opening.to_owned()], lines, vec![closing.to_owned()]].concat());
    }

    pub(super) fn repeat(
        &mut self,
        variable: &str,
        count: impl ToString,
        write: impl FnOnce(&mut Self),
    ) {
        let count = count.to_string();
        self.nested(format!("for (int {variable} = 0; {variable} < {count}; {variable}++)"), write);
    }

    /// Writes an expression that is made of the operands, constants and invariants alone.
    pub(super) fn made_of(
        &mut self,
        operands: &[Value],
        write: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let outside = std::mem::replace(&mut self.operands, operands.to_vec());
        let value = write(self);
        self.operands = outside;
        value
    }

    /// A random expression that can be assigned to something of type `ty`.
    pub(super) fn formula(&mut self, ty: Type, operands: &[Value]) -> Value {
        let depth = self.dice.weighted(&[(2, 0), (7, 1), (1, 2)]);
        self.made_of(operands, |this| {
            let value = this.value_for(ty, depth);
            this.fitted(&value, ty)
        })
    }

    pub(super) fn assign(&mut self, place: &Value, operands: &[Value]) {
        let value = self.formula(place.ty, operands);
        emit!(self, "{place} = {value};");
    }

    /// Stores exactly this value, converted.
    pub(super) fn put(&mut self, place: &Value, value: &Value) {
        let value = self.fitted(value, place.ty);
        emit!(self, "{place} = {value};");
    }

    pub(super) fn test(&mut self, operands: &[Value]) -> Value {
        self.made_of(operands, Self::condition)
    }

    /// The theme, or an integer type if that is a float.
    pub(super) fn integer_theme(&mut self) -> Type {
        if self.theme.is_float() { self.dice.pick(&[U8, I16, I32]) } else { self.theme }
    }

    /// A type for the sums of values of type `ty`.
    pub(super) fn total_type(&mut self, ty: Type) -> Type {
        if ty.is_float() { ty } else { self.dice.pick(&[I32, I32, I32, U32, U32, U16, I16, I64]) }
    }

    /// An operand, a product, a square or a distance.
    pub(super) fn summand(&mut self, operands: &[Value]) -> Value {
        let (left, right) = (&operands[0], self.dice.pick(operands));
        match self.dice.between(0..=9) {
            0..2 => left.clone(),
            2..7 => left.times(&operands[operands.len() - 1]),
            7 => left.times(&right),
            _ if left.ty.is_float() => left.minus(&right).times(&left.minus(&right)),
            _ => self.made_of(operands, |this| this.absolute_difference(0)),
        }
    }

    /// Folds `term` into `total` by a sum, a minimum, a maximum or a bitwise operator.
    pub(super) fn fold(&mut self, total: &Value, term: &Value, sum_percent: u32) {
        let term = self.fitted(term, total.ty);
        let next = if self.dice.percent(sum_percent) {
            total.plus(&term)
        } else if total.ty.is_float() || self.dice.percent(70) {
            self.extreme(&term.cast(total.ty), total)
        } else {
            total.bitwise(self.dice.pick(&['&', '|', '^']), &term)
        };
        emit!(self, "{total} = {next};");
    }

    /// Brings a sum back to the scale of its terms.
    pub(super) fn scaled(&mut self, sum: &Value) -> Value {
        match self.dice.between(0..=2) {
            0 => sum.clone(),
            _ if sum.ty.is_float() => sum.times(&self.scalar(sum.ty)),
            1 => sum.shifted_right(self.dice.between(1..=12)),
            _ => sum.plus(&constant(128)).shifted_right(8),
        }
    }
}
