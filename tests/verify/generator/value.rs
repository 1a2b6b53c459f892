//! C expressions that know their type and range, and so never have undefined behaviour.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}
use Type::*;

impl Type {
    pub fn integer(bits: u32, signed: bool) -> Self {
        let mut integers = [I8, U8, I16, U16, I32, U32, I64, U64].into_iter();
        integers
            .find(|ty| ty.bits() == bits.clamp(8, 64) && ty.is_signed() == signed)
            .expect("a C width")
    }

    pub fn bits(self) -> u32 {
        match self {
            I8 | U8 => 8,
            I16 | U16 => 16,
            I32 | U32 | F32 => 32,
            I64 | U64 | F64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        self >= F32
    }

    pub fn is_signed(self) -> bool {
        !matches!(self, U8 | U16 | U32 | U64)
    }

    pub fn unsigned(self) -> Self {
        Self::integer(self.bits(), false)
    }

    pub fn limits(self) -> (i128, i128) {
        let count = 1 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    pub fn holds(self, (least, most): (i128, i128)) -> bool {
        self.limits().0 <= least && most <= self.limits().1
    }

    /// C's usual arithmetic conversions, which the order of the variants follows.
    pub fn common(self, other: Self) -> Self {
        self.max(other).max(I32)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            F32 => write!(formatter, "float"),
            F64 => write!(formatter, "double"),
            _ => {
                write!(formatter, "{}int{}_t", if self.is_signed() { "" } else { "u" }, self.bits())
            }
        }
    }
}

/// An expression without side effects. A float's range means nothing.
#[derive(Debug, Clone)]
pub struct Value {
    pub text: String,
    pub ty: Type,
    pub range: (i128, i128),
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// A literal of the narrowest type that holds it.
pub fn constant(number: i128) -> Value {
    let types = [(I32, ""), (U32, "u"), (I64, "ll"), (U64, "ull")];
    let (ty, suffix) =
        types.into_iter().find(|(ty, _)| ty.holds((number, number))).expect("it fits 64 bits");
    let text = match number {
        0.. => format!("{number}{suffix}"),
        _ if number == ty.limits().0 => format!("({}{suffix} - 1)", number + 1),
        _ => format!("({number}{suffix})"),
    };
    Value { text, ty, range: (number, number) }
}

impl Value {
    /// Something that may hold any value of its type.
    pub fn any(text: impl Into<String>, ty: Type) -> Self {
        Self { text: text.into(), ty, range: ty.limits() }
    }

    /// Gives the range that the caller knows; one that does not fit the type has wrapped.
    pub fn within(self, range: (i128, i128)) -> Self {
        Self { range: if self.ty.holds(range) { range } else { self.ty.limits() }, ..self }
    }

    /// Converts, except from a float to an integer.
    pub fn cast(&self, ty: Type) -> Self {
        assert!(ty.is_float() || !self.ty.is_float(), "that needs a clamp");
        if ty == self.ty {
            self.clone()
        } else {
            Self::any(format!("({ty}){self}"), ty).within(self.range)
        }
    }

    fn range_as(&self, ty: Type) -> (i128, i128) {
        self.cast(ty).range
    }

    /// The number of bits that its magnitude needs.
    pub fn width(&self) -> u32 {
        i128::BITS - self.range.1.max(!self.range.0).leading_zeros()
    }

    /// Adds, subtracts or multiplies. If that could overflow, it is done unsigned.
    pub fn arithmetic(&self, operator: char, other: &Self) -> Self {
        let ty = self.ty.common(other.ty);
        let result = Self::any(format!("({self} {operator} {other})"), ty);
        if ty.is_float() {
            return result;
        }
        let (left, right) = (self.range_as(ty), other.range_as(ty));
        let range = corners(left, right, |a, b| match operator {
            '+' => a + b,
            '-' => a - b,
            _ => a.saturating_mul(b),
        });
        if ty.is_signed() && !ty.holds(range) {
            return self.cast(ty.unsigned()).arithmetic(operator, other);
        }
        result.within(range)
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.arithmetic('+', other)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.arithmetic('-', other)
    }

    pub fn times(&self, other: &Self) -> Self {
        self.arithmetic('*', other)
    }

    /// In a type with room for sums and products of such values, if there is one.
    pub fn widened(&self) -> Self {
        if self.ty.is_float() || self.width() <= 16 {
            self.clone()
        } else {
            self.cast(Type::integer(64, self.ty.is_signed()))
        }
    }

    pub fn bitwise(&self, operator: char, other: &Self) -> Self {
        let ty = self.ty.common(other.ty);
        let (left, right) = (self.cast(ty), other.cast(ty));
        let span = 1 << left.width().max(right.width());
        let range = match (operator, left.range.0 >= 0, right.range.0 >= 0) {
            ('&', _, true) => (0, right.range.1),
            (_, true, true) => (0, span - 1),
            _ => (-span, span - 1),
        };
        Self::any(format!("({self} {operator} {other})"), ty).within(range)
    }

    /// Shifts by as much of `amount` as the type allows.
    pub fn shifted_right(&self, amount: u32) -> Self {
        let ty = self.ty.common(I32);
        let amount = amount.min(ty.bits() - 1);
        Self::any(format!("({self} >> {amount})"), ty)
            .within((self.range.0 >> amount, self.range.1 >> amount))
    }

    pub fn shifted_left(&self, amount: u32) -> Self {
        let ty = self.ty.common(I32);
        let amount = amount.min(ty.bits() - 1);
        let range = corners(self.range, (1 << amount, 1 << amount), i128::saturating_mul);
        if ty.is_signed() && (range.0 < 0 || !ty.holds(range)) {
            return self.cast(ty.unsigned()).shifted_left(amount).cast(ty);
        }
        Self::any(format!("({self} << {amount})"), ty).within(range)
    }

    /// `/` or `%` by a divisor that is neither 0 nor, if signed, -1.
    pub fn divided(&self, operator: char, divisor: &Self) -> Self {
        let ty = self.ty.common(divisor.ty);
        let (left, right) = (self.range_as(ty), divisor.range_as(ty));
        let largest = left.1.max(-left.0);
        let range = match operator {
            '/' if right.0 > 0 || right.1 < 0 => corners(left, right, |a, b| a / b),
            _ if left.0 >= 0 && right.0 >= 0 => (0, largest),
            _ => (-largest, largest),
        };
        Self::any(format!("({self} {operator} {divisor})"), ty).within(range)
    }

    pub fn compared(&self, operator: &str, other: &Self) -> Self {
        Self::any(format!("({self} {operator} {other})"), I32).within((0, 1))
    }

    /// `self ? chosen : other`
    pub fn selects(&self, chosen: &Self, other: &Self) -> Self {
        let ty = chosen.ty.common(other.ty);
        let (left, right) = (chosen.range_as(ty), other.range_as(ty));
        Self::any(format!("({self} ? {chosen} : {other})"), ty)
            .within((left.0.min(right.0), left.1.max(right.1)))
    }
}

/// The range of an operation that is monotonic in each operand.
fn corners(
    left: (i128, i128),
    right: (i128, i128),
    operation: impl Fn(i128, i128) -> i128,
) -> (i128, i128) {
    let results = [(left.0, right.0), (left.0, right.1), (left.1, right.0), (left.1, right.1)]
        .map(|(a, b)| operation(a, b));
    (results.into_iter().fold(i128::MAX, i128::min), results.into_iter().fold(i128::MIN, i128::max))
}
