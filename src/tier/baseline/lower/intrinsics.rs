//! The intrinsics that optimised C is full of.

use super::super::code::{Binary, Condition, Operand, Operation, Test, Unary, mask};
use super::super::constants::Scalar;
use super::lowering::{Lowering, lane_count, lane_type};
use crate::llvm::jit::view::Value;

use Operand::Constant;

/// Longer copies and fills are left to the C library.
const MOST_INLINE_BYTES: u64 = 48;
const VA_LIST_BYTES: u32 = 24;
/// These have the names of the C library's functions for `double`.
const IN_LIBRARY: [&str; 17] = [
    "floor",
    "ceil",
    "trunc",
    "round",
    "rint",
    "nearbyint",
    "sin",
    "cos",
    "tan",
    "exp",
    "exp2",
    "log",
    "log2",
    "log10",
    "pow",
    "atan",
    "atan2",
];

impl<'module> Lowering<'_, 'module> {
    /// `name` is such as `uadd.with.overflow.i32`.
    pub fn intrinsic(&mut self, call: Value<'module>, name: &str) -> Option<()> {
        let (first, rest) = name.split_once('.').unwrap_or((name, ""));
        let argument = |this: &mut Self, index| this.lane(call.operand(index), 0);
        match first {
            "assume" | "lifetime" | "prefetch" | "sideeffect" | "donothing" | "va_end" => Some(()),
            "experimental" if rest == "noalias.scope.decl" => Some(()),
            "trap" => self.push(Operation::Trap),
            "va_start" => {
                let list = argument(self, 0)?;
                self.start_list(list)
            }
            "va_copy" => {
                let (to, from) = (argument(self, 0)?, argument(self, 1)?);
                self.copy(to, from, VA_LIST_BYTES);
                Some(())
            }
            "memcpy" | "memmove" | "memset" if rest.starts_with("p0") => {
                let arguments = [argument(self, 0)?, argument(self, 1)?, argument(self, 2)?];
                match (first, arguments) {
                    ("memset", [to, Constant(byte), Constant(bytes @ ..=MOST_INLINE_BYTES)]) => {
                        self.fill(to, byte as u8, bytes as u32);
                    }
                    ("memcpy" | "memmove", [to, from, Constant(bytes @ ..=MOST_INLINE_BYTES)]) => {
                        self.copy(to, from, bytes as u32);
                    }
                    _ => _ = self.call_library(first, Scalar::WORD, &arguments)?,
                }
                Some(())
            }
            "load" if rest.starts_with("relative") => self.define(call, |this, _, _| {
                let (table, offset) = (argument(this, 0)?, argument(this, 1)?);
                let offset = this.extend(offset, Scalar::of(call.operand(1).type_of())?.bits);
                let entry = this.wide(Binary::Add, table, offset);
                let distance = this.load(entry, 0, 4);
                let distance = this.extend(distance, 32);
                Some(this.wide(Binary::Add, table, distance))
            }),
            "vector" => {
                let (kind, _) = rest.strip_prefix("reduce.")?.split_once('.')?;
                let vector = call.operand(0);
                self.define(call, |this, _, scalar| {
                    (!scalar.is_float).then_some(())?;
                    (1..lane_count(vector.type_of())?).try_fold(
                        this.lane(vector, 0)?,
                        |sum, lane| {
                            let next = this.lane(vector, lane)?;
                            this.combine(kind, scalar.bits, sum, next)
                        },
                    )
                })
            }
            _ if rest.starts_with("with.overflow") => {
                let (left, right) = (argument(self, 0)?, argument(self, 1)?);
                let results = self.with_overflow(
                    first,
                    Scalar::of(call.operand(0).type_of())?.bits,
                    left,
                    right,
                )?;
                self.define(call, |_, lane, _| results.get(lane).copied())
            }
            _ if call.argument_count() == 0 || lane_count(call.type_of())? == 0 => None,
            _ => self.define(call, |this, lane, result| {
                let arguments =
                    (0..call.argument_count()).map(|index| this.lane(call.operand(index), lane));
                let arguments: Vec<_> = arguments.collect::<Option<_>>()?;
                let input = lane_type(call.operand(0).type_of(), 0)?;
                match input.is_float {
                    true if name.starts_with("is.fpclass") => {
                        Some(this.is_in_classes(input.bits, arguments[0], arguments[1]))
                    }
                    true => this.on_floats(first, input, &arguments),
                    false => this.on_integers(first, rest, input.bits, result.bits, &arguments),
                }
            }),
        }
    }

    fn combine(&mut self, kind: &str, bits: u32, left: Operand, right: Operand) -> Option<Operand> {
        let test = match kind {
            "add" => return Some(self.binary(Binary::Add, bits, left, right)),
            "sub" => return Some(self.binary(Binary::Subtract, bits, left, right)),
            "mul" => return Some(self.binary(Binary::Multiply, bits, left, right)),
            "and" => return Some(self.binary(Binary::And, bits, left, right)),
            "or" => return Some(self.binary(Binary::Or, bits, left, right)),
            "xor" => return Some(self.binary(Binary::Xor, bits, left, right)),
            "smax" => Test::Greater,
            "smin" => Test::Less,
            "umax" => Test::Above,
            "umin" => Test::Below,
            _ => return None,
        };
        let condition = self.compare(test, bits, left, right);
        Some(self.select(condition, left, right))
    }

    /// The result of an operation such as `sadd`, and whether it has overflowed.
    fn with_overflow(
        &mut self,
        name: &str,
        bits: u32,
        left: Operand,
        right: Operand,
    ) -> Option<[Operand; 2]> {
        let result = self.combine(name.get(1..)?, bits, left, right)?;
        let has_overflowed = match name {
            "uadd" => self.flag(Test::Below, bits, result, left),
            "usub" => self.flag(Test::Below, bits, left, right),
            "sadd" | "ssub" => {
                let test = if name == "sadd" { Test::Less } else { Test::Greater };
                let (has_moved, should) = (
                    self.flag(test, bits, result, left),
                    self.flag(Test::Less, bits, right, Constant(0)),
                );
                self.binary(Binary::Xor, 1, has_moved, should)
            }
            "umul" | "smul" if bits <= 32 => {
                let mut widen = |it| if name == "smul" { self.extend(it, bits) } else { it };
                let [left, right, result] = [left, right, result].map(&mut widen);
                let exact = self.wide(Binary::Multiply, left, right);
                self.flag(Test::NotEqual, 64, exact, result)
            }
            "umul" | "smul" if bits == 64 => {
                let is_signed = name == "smul";
                let high = self.wide(Binary::MultiplyHigh { is_signed }, left, right);
                let sign = self.wide(Binary::ShiftRight { is_signed: true }, result, Constant(63));
                self.flag(Test::NotEqual, 64, high, if is_signed { sign } else { Constant(0) })
            }
            _ => return None,
        };
        Some([result, has_overflowed])
    }

    fn on_integers(
        &mut self,
        name: &str,
        rest: &str,
        bits: u32,
        result_bits: u32,
        arguments: &[Operand],
    ) -> Option<Operand> {
        let (input, top) = (arguments[0], u64::from(bits) - 1);
        let is_zero = Condition::of(Test::Equal, bits, input, Constant(0));
        Some(match (name, arguments) {
            ("expect", _) => input,
            ("is", _) if rest.starts_with("constant") => Constant(0),
            ("objectsize", &[_, Constant(wants_least), ..]) => {
                Constant(if wants_least == 0 { mask(result_bits) } else { 0 })
            }
            ("smax" | "smin" | "umax" | "umin", &[_, other]) => {
                self.combine(name, bits, input, other)?
            }
            ("uadd" | "usub" | "sadd" | "ssub", &[_, other]) if rest.starts_with("sat") => {
                let [result, has_overflowed] = self.with_overflow(name, bits, input, other)?;
                let bound = match name {
                    "uadd" => Constant(mask(bits)),
                    "usub" => Constant(0),
                    _ => {
                        let is_negative = self.compare(Test::Less, bits, input, Constant(0));
                        self.select(is_negative, Constant(1 << top), Constant(mask(bits) >> 1))
                    }
                };
                self.select(self.condition(has_overflowed), bound, result)
            }
            ("scmp" | "ucmp", &[_, other]) => {
                let test = if name == "scmp" { Test::Less } else { Test::Below };
                let (above, below) =
                    (self.flag(test, bits, other, input), self.flag(test, bits, input, other));
                self.binary(Binary::Subtract, result_bits, above, below)
            }
            ("abs", _) => {
                let negated = self.binary(Binary::Subtract, bits, Constant(0), input);
                self.combine("smax", bits, input, negated)?
            }
            ("bswap", _) => {
                let swapped = self.unary(Unary::SwapBytes, 64, input);
                self.shift_right(swapped, 64 - bits)
            }
            ("ctpop", _) => {
                let count = self.call_library("__popcountdi2", Scalar::WORD, &[input])?;
                self.truncate(count, 64, 32)
            }
            ("cttz", _) => {
                let lowest = self.unary(Unary::LowestBit, 64, input);
                self.select(is_zero, Constant(bits.into()), lowest)
            }
            ("ctlz", _) => {
                let highest = self.unary(Unary::HighestBit, 64, input);
                let above = self.wide(Binary::Subtract, Constant(top), highest);
                self.select(is_zero, Constant(bits.into()), above)
            }
            ("fshl" | "fshr", &[high, low, count]) if bits.is_power_of_two() && bits > 1 => {
                self.funnel(name == "fshl", bits, [high, low], count)
            }
            _ => return None,
        })
    }

    /// The side that goes against the direction moves in two steps, as it may have to move by all
    /// of its bits.
    pub fn funnel(
        &mut self,
        goes_left: bool,
        bits: u32,
        [high, low]: [Operand; 2],
        count: Operand,
    ) -> Operand {
        let (up, down) = (Binary::ShiftLeft, Binary::ShiftRight { is_signed: false });
        let ((along, with), (against, other)) =
            if goes_left { ((up, high), (down, low)) } else { ((down, low), (up, high)) };
        let top = u64::from(bits) - 1;
        let (count, rest) = match count {
            Constant(count) => (Constant(count & top), Constant(!count & top)),
            _ => {
                let count = self.binary(Binary::And, bits, count, Constant(top));
                (count, self.binary(Binary::Xor, bits, count, Constant(top)))
            }
        };
        let (with, other) =
            (self.binary(along, bits, with, count), self.binary(against, bits, other, Constant(1)));
        let other = self.binary(against, bits, other, rest);
        self.binary(Binary::Or, bits, with, other)
    }

    fn on_floats(&mut self, name: &str, scalar: Scalar, arguments: &[Operand]) -> Option<Operand> {
        let (bits, sign) = (scalar.bits, 1 << (scalar.bits - 1));
        let mut size = || self.binary(Binary::And, bits, arguments[0], Constant(sign - 1));
        match name {
            "fabs" => Some(size()),
            "copysign" => {
                let (size, sign) =
                    (size(), self.binary(Binary::And, bits, arguments[1], Constant(sign)));
                Some(self.binary(Binary::Or, bits, size, sign))
            }
            "sqrt" => Some(self.unary(Unary::SquareRoot, bits, arguments[0])),
            "fmuladd" if self.never_fuses() => {
                let product = self.binary(Binary::FloatMultiply, bits, arguments[0], arguments[1]);
                Some(self.binary(Binary::FloatAdd, bits, product, arguments[2]))
            }
            _ if IN_LIBRARY.contains(&name) => self.call_mathematics(name, scalar, arguments),
            _ => None,
        }
    }

    /// `classes` has a bit for signalling NaNs, one for quiet ones, and then one for each class of
    /// numbers from minus infinity up.
    fn is_in_classes(&mut self, bits: u32, input: Operand, classes: Operand) -> Operand {
        const MINUS_ZERO: u64 = 5;
        let (least_normal, infinity) = match bits {
            32 => (f32::MIN_POSITIVE.to_bits().into(), f32::INFINITY.to_bits().into()),
            _ => (f64::MIN_POSITIVE.to_bits(), f64::INFINITY.to_bits()),
        };
        let size = self.truncate(input, bits, bits - 1);
        let from_zero = [1, least_normal, infinity].into_iter().fold(Constant(0), |sum, bound| {
            let is_reached = self.flag(Test::AboveOrEqual, bits, size, Constant(bound));
            self.wide(Binary::Add, is_reached, sum)
        });
        let above = self.wide(Binary::Add, from_zero, Constant(MINUS_ZERO + 1));
        let below = self.wide(Binary::Subtract, Constant(MINUS_ZERO), from_zero);
        let number = self.select(Condition::of(Test::Equal, bits, size, input), above, below);
        let least_quiet = Constant(infinity + least_normal / 2);
        let is_quiet = self.flag(Test::AboveOrEqual, bits, size, least_quiet);
        let is_nan = Condition::of(Test::Above, bits, size, Constant(infinity));
        let class = self.select(is_nan, is_quiet, number);
        let shifted = self.wide(Binary::ShiftRight { is_signed: false }, classes, class);
        self.truncate(shifted, 64, 1)
    }

    /// Whether the higher tiers will round a product before they add to it.
    fn never_fuses(&self) -> bool {
        let features = self.source.setting("target-features").unwrap_or_default();
        self.source.setting("target-cpu") == Some("x86-64")
            && !["+fma", "+avx512", "+avx10"].iter().any(|name| features.contains(name))
    }
}
