//! Fixed-point idioms in their usual spellings, and near misses that must not be taken for them.

use super::Loop;
use super::expressions::Writer;
use super::value::Type::{self, *};
use super::value::{Value, constant};

pub const ALL: &[(u32, Writer)] = &[
    (6, |this, depth| {
        let (value, ty) = (this.integer(depth + 1), this.integer_type());
        this.clamp(&value, ty)
    }),
    (5, Loop::saturating_sum),
    (4, Loop::average),
    (5, Loop::absolute_difference),
    (4, |this, depth| {
        let value = this.integer(depth + 1);
        let amount = this.dice.between(1..=value.width().max(1));
        this.rounding_shift(&value, amount)
    }),
    (5, Loop::fractional_product),
    (5, Loop::weighted_sum),
    (3, Loop::blend),
    (4, |this, depth| {
        let (left, right) = (this.integer(depth), this.integer_operand(depth));
        this.extreme(&left, &right)
    }),
    (2, Loop::rotation),
    (2, Loop::bit_fields),
    (2, Loop::bit_builtin),
];

impl Loop {
    /// Mostly `number`, but sometimes one off.
    fn nearly(&mut self, number: i128) -> i128 {
        number + self.dice.weighted(&[(18, 0), (1, 1), (1, -1)])
    }

    fn operands(&mut self, depth: u32) -> (Value, Value) {
        let (left, right) = (self.integer(depth), self.integer_operand(depth));
        (self.bind(&left), self.bind(&right))
    }

    /// A minimum or a maximum.
    pub(super) fn extreme(&mut self, left: &Value, right: &Value) -> Value {
        let (left, right) = (self.bind(left), self.bind(right));
        left.compared(self.dice.pick(&["<", ">", "<=", ">="]), &right).selects(&left, &right)
    }

    /// Limits a value to about the range of `ty`, or sometimes to fewer bits.
    pub(super) fn clamp(&mut self, value: &Value, ty: Type) -> Value {
        let spare_bits = self.dice.weighted(&[(12, 0), (1, 1), (1, 4), (1, 6)]);
        let (least, most) =
            (self.nearly(ty.limits().0 >> spare_bits), self.nearly(ty.limits().1 >> spare_bits));
        let x = value.cast(value.ty.common(I32));
        let (least, most) = (least.max(x.ty.limits().0), most.min(x.ty.limits().1));
        let (low, high) = (constant(least).cast(x.ty), constant(most).cast(x.ty));
        let x = self.variable(&x);
        let text = match self.dice.between(0..=6) {
            0 => format!("({x} < {low} ? {low} : {x} > {high} ? {high} : {x})"),
            1 => format!("({x} >= {high} ? {high} : {x} <= {low} ? {low} : {x})"),
            2 => format!("MIN(MAX({x}, {low}), {high})"),
            3 => format!("MAX({low}, MIN({high}, {x}))"),
            4 if x.ty == I32 && least == 0 && (most + 1).count_ones() == 1 => {
                format!("({x} & ~{high} ? ~{x} >> 31 & {high} : {x})")
            }
            4 if x.ty == I32 && least == -most - 1 && (most + 1).count_ones() == 1 => {
                format!(
                    "((uint32_t){x} + {}u > {}u ? {x} >> 31 ^ {high} : {x})",
                    -least,
                    most - least
                )
            }
            _ => {
                let joint = self.dice.pick(&["", "else "]);
                self.body.push(format!("if ({x} > {high}) {x} = {high};"));
                self.body.push(format!("{joint}if ({x} < {low}) {x} = {low};"));
                x.text.clone()
            }
        };
        Value::any(text, x.ty).within((least, most))
    }

    fn saturating_sum(&mut self, depth: u32) -> Value {
        let (left, right) = self.operands(depth);
        if left.ty.is_signed() || self.dice.percent(50) {
            let wide = if left.ty.bits() >= 32 { left.cast(I64) } else { left.clone() };
            let sum = wide.arithmetic(self.dice.pick(&['+', '-']), &right);
            return self.clamp(&sum, left.ty);
        }
        if self.dice.percent(50) {
            return left
                .compared(self.dice.pick(&[">", ">="]), &right)
                .selects(&left.minus(&right), &constant(0));
        }
        let sum = self.bind(&left.plus(&right).cast(left.ty));
        sum.compared("<", &left).selects(&constant(left.ty.limits().1), &sum)
    }

    fn average(&mut self, depth: u32) -> Value {
        let (left, right) = self.operands(depth);
        let wide = if self.dice.percent(70) { left.widened() } else { left.clone() };
        let half_difference = left.bitwise('^', &right).shifted_right(1);
        match self.dice.between(0..=7) {
            0..3 => self.rounding_shift(&wide.plus(&right), 1),
            3 => wide.arithmetic(self.dice.pick(&['+', '-']), &right).shifted_right(1),
            4 => wide
                .plus(&right)
                .plus(&constant(self.dice.between(0..=1)))
                .divided('/', &constant(2)),
            5 => left.bitwise('&', &right).plus(&half_difference),
            6 => left.bitwise('|', &right).minus(&half_difference),
            _ => {
                let sum = wide.plus(&right).plus(&self.integer(0)).plus(&self.integer(0));
                self.rounding_shift(&sum, 2)
            }
        }
    }

    pub(super) fn absolute_difference(&mut self, depth: u32) -> Value {
        let (left, right) = self.operands(depth);
        let difference = left.minus(&right);
        if difference.ty != I32 || difference.range.0 == I32.limits().0 || self.dice.percent(30) {
            return left.compared(">", &right).selects(&difference, &right.minus(&left));
        }
        let x = self.bind(&difference);
        let spellings = [
            format!("__builtin_abs({x})"),
            format!("({x} < 0 ? -{x} : {x})"),
            format!("(({x} ^ {x} >> 31) - ({x} >> 31))"),
        ];
        Value::any(self.dice.pick(&spellings), I32).within((0, x.range.1.max(-x.range.0)))
    }

    fn rounding_shift(&mut self, value: &Value, amount: u32) -> Value {
        let amount = amount.clamp(1, value.ty.common(I32).bits() - 2);
        if self.dice.percent(15) {
            return value.shifted_right(amount - 1).plus(&constant(1)).shifted_right(1);
        }
        let sum = value.plus(&constant(self.nearly(1 << (amount - 1))));
        // Code that lets the sum wrap expects an arithmetic shift all the same.
        sum.cast(value.ty.common(I32)).shifted_right(amount)
    }

    /// The high part of a product, as in Q15 and Q31 arithmetic.
    fn fractional_product(&mut self, depth: u32) -> Value {
        let (left, right) = self.operands(depth);
        let mut product = left.widened().times(&right);
        let mut amount = left.ty.bits().min(32) - self.dice.weighted(&[(6, 1), (3, 0), (1, 2)]);
        if self.dice.percent(15) {
            (product, amount) = (product.widened().times(&constant(2)), amount + 1);
        }
        let high = if self.dice.percent(50) {
            self.rounding_shift(&product, amount)
        } else {
            product.shifted_right(amount)
        };
        if self.dice.percent(50) { self.clamp(&high, left.ty) } else { high }
    }

    fn weighted_sum(&mut self, depth: u32) -> Value {
        let amount = self.dice.pick(&[2, 4, 6, 7, 8, 8, 14, 16]);
        let mut sum =
            self.integer(depth).times(&constant(self.dice.between(1..=1 << (amount - 1))));
        for _ in 0..self.dice.between(1..=3) {
            let term = self.integer(0).times(&constant(self.dice.between(1..=1 << (amount - 1))));
            sum = sum.arithmetic(self.dice.pick(&['+', '+', '-']), &term);
        }
        self.rounding_shift(&sum, amount)
    }

    /// Alpha blending, with each usual way to divide by 255.
    fn blend(&mut self, depth: u32) -> Value {
        let (left, right) = self.operands(depth);
        let alpha = self.integer_operand(0).cast(U8);
        let alpha = self.bind(&alpha);
        let sum = left.times(&alpha).plus(&right.times(&constant(255).minus(&alpha)));
        let biased = sum.plus(&constant(self.dice.pick(&[0, 1, 127, 128, 128, 255])));
        let x = self.bind(&biased);
        match self.dice.between(0..=4) {
            0..2 => x.divided('/', &constant(self.nearly(255))),
            2 => x.plus(&x.shifted_right(8)).shifted_right(8),
            3 => x.times(&constant(self.nearly(257))).shifted_right(16),
            _ => x.times(&constant(0x8081)).shifted_right(23),
        }
    }

    fn rotation(&mut self, depth: u32) -> Value {
        let value = self.integer(depth);
        let x = self.bind(&value.cast(value.ty.unsigned()));
        let amount = self.dice.between(1..=x.ty.bits() - 1);
        let rest = self.nearly((x.ty.bits() - amount).into()) as u32;
        x.shifted_left(amount)
            .bitwise(self.dice.pick(&['|', '|', '^']), &x.shifted_right(rest))
            .cast(x.ty)
    }

    /// Packs two values, as for RGB565.
    fn bit_fields(&mut self, depth: u32) -> Value {
        let (high, low) = self.operands(depth);
        let position = self.dice.between(1..=15);
        let low = match self.dice.percent(50) {
            true => low.bitwise('&', &constant(self.nearly((1 << position) - 1))),
            false => low.shifted_right(low.width().saturating_sub(position)),
        };
        high.shifted_right(self.dice.between(0..=3)).shifted_left(position).bitwise('|', &low)
    }

    fn bit_builtin(&mut self, depth: u32) -> Value {
        let value = self.integer(depth);
        let x = self.bind(&value.cast(U32));
        match self.dice.between(0..=3) {
            0 => Value::any(format!("__builtin_popcount({x})"), I32).within((0, 32)),
            1 => Value::any(format!("({x} ? __builtin_clz({x}) : 32)"), I32).within((0, 32)),
            2 => Value::any(format!("__builtin_bswap16({x})"), U16),
            _ => Value::any(format!("__builtin_bswap32({x})"), U32),
        }
    }
}
