//! Formulas over mathematical integers, and their text in SMT-LIB. A truth value is 1 or 0.
//!
//! In the theory of bit-vectors, every result gets enough bits that it cannot overflow.

use std::fmt::Write;

/// The greatest count of a shift, and the greatest width of a wrap-around.
pub const MAX_COUNT: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Int {
    Known(i128),
    /// The result of the step with this index.
    Step(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Sub,
    Mul,
    /// Of positive numbers.
    Div,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    /// The low bits, as an unsigned number.
    Low,
    Less,
    Equal,
    Choose,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Theory {
    /// Has no bitwise operations, and no shifts by a variable.
    Integers,
    /// Has no products, and no quotients.
    Vectors,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Step {
    Variable(String),
    Apply(Op, Vec<Int>),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Formula {
    /// Each with the bits that hold it in two's complement.
    steps: Vec<(Step, u32)>,
}

impl Formula {
    pub fn variable(&mut self, name: &str, bits: u32) -> Int {
        self.push(Step::Variable(name.to_owned()), bits)
    }

    pub fn apply(&mut self, op: Op, operands: &[Int]) -> Int {
        match (op, operands) {
            (Op::Choose, &[Int::Known(test), yes, no]) => return if test != 0 { yes } else { no },
            (Op::Choose, &[_, yes, no]) if yes == no => return yes,
            (Op::Div, &[a, Int::Known(b)]) if b.count_ones() == 1 => {
                return self.apply(Op::Shr, &[a, Int::Known(b.ilog2().into())]);
            }
            (_, &[Int::Known(a), Int::Known(b)]) => {
                if let Some(result) = fold(op, a, b) {
                    return Int::Known(result);
                }
            }
            _ => {}
        }
        let (a, b) = (self.bits(operands[0]), self.bits(operands[1]));
        let count = || match operands[1] {
            Int::Known(count) => count.clamp(0, 2 * i128::from(MAX_COUNT)) as u32,
            Int::Step(_) => MAX_COUNT,
        };
        let bits = match op {
            Op::Add | Op::Sub => a.max(b) + 1,
            Op::Mul => a + b,
            Op::Div | Op::Shr => a,
            Op::And | Op::Or | Op::Xor => a.max(b),
            Op::Shl => a + count(),
            Op::Low => count() + 1,
            Op::Less | Op::Equal => 2,
            Op::Choose => b.max(self.bits(operands[2])),
        };
        let result = self.push(Step::Apply(op, operands.to_vec()), bits);
        // A solver that works on bits is slow to see that equal values stay equal when shifted.
        if op == Op::Equal
            && let Some([x, m]) = self.operands(operands[0], Op::Shr)
            && let Some([y, n]) = self.operands(operands[1], Op::Shr)
            && m == n
        {
            let same = self.apply(Op::Equal, &[x, y]);
            return self.apply(Op::Choose, &[same, Int::Known(1), result]);
        }
        result
    }

    /// The operands of `value`, if it is the result of `wanted`.
    fn operands(&self, value: Int, wanted: Op) -> Option<[Int; 2]> {
        let Int::Step(index) = value else { return None };
        let Step::Apply(op, operands) = &self.steps[index].0 else { return None };
        (*op == wanted).then(|| [operands[0], operands[1]])
    }

    /// Forgets that an earlier step is the product of `x` and `y`, and makes it a variable.
    pub fn opaque_product(&mut self, x: Int, y: Int) -> Int {
        if let Some([factor, count]) = self.operands(y, Op::Shl) {
            let product = self.opaque_product(x, factor);
            return self.apply(Op::Shl, &[product, count]);
        }
        let is_product = |&index: &usize| {
            self.operands(Int::Step(index), Op::Mul)
                .is_some_and(|both| both == [x, y] || both == [y, x])
        };
        let index = (0..self.steps.len()).find(is_product).expect("the pattern has this product");
        self.steps[index].0 = Step::Variable("product".into());
        Int::Step(index)
    }

    pub fn both(&mut self, a: Int, b: Int) -> Int {
        self.apply(Op::Choose, &[a, b, Int::Known(0)])
    }

    pub fn implies(&mut self, a: Int, b: Int) -> Int {
        self.apply(Op::Choose, &[a, b, Int::Known(1)])
    }

    pub fn at_most(&mut self, a: Int, b: Int) -> Int {
        let greater = self.apply(Op::Less, &[b, a]);
        self.not(greater)
    }

    pub fn not(&mut self, a: Int) -> Int {
        self.apply(Op::Equal, &[a, Int::Known(0)])
    }

    fn push(&mut self, step: Step, bits: u32) -> Int {
        self.steps.push((step, bits));
        Int::Step(self.steps.len() - 1)
    }

    pub fn bits(&self, value: Int) -> u32 {
        match value {
            Int::Known(number) => 129 - number.max(!number).leading_zeros(),
            Int::Step(index) => self.steps[index].1,
        }
    }

    pub fn is_in(&self, theory: Theory) -> bool {
        self.steps.iter().all(|(step, _)| match step {
            Step::Apply(Op::Mul | Op::Div, _) => theory == Theory::Integers,
            Step::Apply(Op::And | Op::Or | Op::Xor, _) => theory == Theory::Vectors,
            Step::Apply(Op::Shl | Op::Shr | Op::Low, operands) => {
                theory == Theory::Vectors || matches!(operands[1], Int::Known(_))
            }
            _ => true,
        })
    }

    /// Commands that assert `claim`.
    pub fn assertion(&self, claim: Int, theory: Theory) -> String {
        let vectors = theory == Theory::Vectors;
        let (mut text, mut lets) = (String::new(), String::new());
        let mut depth = 0;
        for (index, (step, bits)) in self.steps.iter().enumerate() {
            match step {
                Step::Variable(_) => {
                    let sort = if vectors { format!("(_ BitVec {bits})") } else { "Int".into() };
                    writeln!(text, "(declare-const {} {sort})", self.name(index))
                }
                Step::Apply(op, operands) => {
                    let value = match vectors {
                        true => self.in_vectors(*op, operands, *bits),
                        false => self.in_integers(*op, operands),
                    };
                    depth += 1;
                    writeln!(lets, "(let (({} {value}))", self.name(index))
                }
            }
            .unwrap();
        }
        let claim = match vectors {
            true => format!("(distinct {} (_ bv0 {}))", self.vector(claim, 0), self.bits(claim)),
            false => format!("(distinct {} 0)", self.integer(claim)),
        };
        format!("{text}(assert {lets}{claim}{})\n", ")".repeat(depth))
    }

    fn name(&self, index: usize) -> String {
        match &self.steps[index].0 {
            Step::Variable(name) => format!("{name}.{index}"),
            Step::Apply(..) => format!("t{index}"),
        }
    }

    fn integer(&self, value: Int) -> String {
        match value {
            Int::Known(number) if number < 0 => format!("(- {})", number.unsigned_abs()),
            Int::Known(number) => number.to_string(),
            Int::Step(index) => self.name(index),
        }
    }

    fn in_integers(&self, op: Op, operands: &[Int]) -> String {
        let (a, b) = (self.integer(operands[0]), self.integer(operands[1]));
        let power = || match operands[1] {
            Int::Known(count @ 0..128) => (1u128 << count).to_string(),
            Int::Known(count) => format!("(* 1{})", " 2".repeat(count.max(0) as usize)),
            Int::Step(_) => unreachable!(),
        };
        match op {
            Op::Add => format!("(+ {a} {b})"),
            Op::Sub => format!("(- {a} {b})"),
            Op::Mul => format!("(* {a} {b})"),
            Op::Div => format!("(div {a} {b})"),
            Op::Shl => format!("(* {a} {})", power()),
            Op::Shr => format!("(div {a} {})", power()),
            Op::Low => format!("(mod {a} {})", power()),
            Op::Less => format!("(ite (< {a} {b}) 1 0)"),
            Op::Equal => format!("(ite (= {a} {b}) 1 0)"),
            Op::Choose => format!("(ite (= {a} 0) {} {b})", self.integer(operands[2])),
            Op::And | Op::Or | Op::Xor => unreachable!(),
        }
    }

    /// `value` in at least `bits` bits.
    fn vector(&self, value: Int, bits: u32) -> String {
        let own = self.bits(value);
        let text = match value {
            Int::Known(number) => {
                format!("(_ bv{} {own})", number as u128 & u128::MAX >> (128 - own))
            }
            Int::Step(index) => self.name(index),
        };
        if bits > own { format!("((_ sign_extend {}) {text})", bits - own) } else { text }
    }

    fn in_vectors(&self, op: Op, operands: &[Int], bits: u32) -> String {
        if op == Op::Choose {
            let [test, yes, no] = [0, 1, 2].map(|at| self.vector(operands[at], bits));
            let zero = format!("(_ bv0 {})", bits.max(self.bits(operands[0])));
            return format!("(ite (= {test} {zero}) {no} {yes})");
        }
        let wide = bits.max(self.bits(operands[0])).max(self.bits(operands[1]));
        let [a, b] = [0, 1].map(|at| self.vector(operands[at], wide));
        let result = match op {
            Op::Less => return format!("(ite (bvslt {a} {b}) #b01 #b00)"),
            Op::Equal => return format!("(ite (= {a} {b}) #b01 #b00)"),
            Op::Add => format!("(bvadd {a} {b})"),
            Op::Sub => format!("(bvsub {a} {b})"),
            Op::And => format!("(bvand {a} {b})"),
            Op::Or => format!("(bvor {a} {b})"),
            Op::Xor => format!("(bvxor {a} {b})"),
            Op::Shl => format!("(bvshl {a} {b})"),
            Op::Shr => format!("(bvashr {a} {b})"),
            Op::Low => format!("(bvand {a} (bvnot (bvshl (bvnot (_ bv0 {wide})) {b})))"),
            Op::Mul | Op::Div | Op::Choose => unreachable!(),
        };
        format!("((_ extract {} 0) {result})", bits - 1)
    }
}

/// Nothing if the result has more than 128 bits.
fn fold(op: Op, a: i128, b: i128) -> Option<i128> {
    let power = || 2i128.checked_pow(b.try_into().ok()?);
    match op {
        Op::Add => a.checked_add(b),
        Op::Sub => a.checked_sub(b),
        Op::Mul => a.checked_mul(b),
        Op::Div => a.checked_div(b),
        Op::And => Some(a & b),
        Op::Or => Some(a | b),
        Op::Xor => Some(a ^ b),
        Op::Shl => a.checked_mul(power()?),
        Op::Shr => Some(a.div_euclid(power()?)),
        Op::Low => Some(a.rem_euclid(power()?)),
        Op::Less => Some((a < b).into()),
        Op::Equal => Some((a == b).into()),
        Op::Choose => unreachable!(),
    }
}
