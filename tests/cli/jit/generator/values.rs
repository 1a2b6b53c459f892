//! Random instructions whose results are defined, but for the bits of a NaN.

use std::fmt::{self, Display};

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

const WIDTHS: [u32; 19] = [1, 2, 7, 8, 8, 13, 16, 24, 31, 32, 32, 33, 48, 63, 64, 64, 65, 96, 128];
const FLOATS: [f64; 12] =
    [0.0, -0.0, 1e-40, -1e-310, 1.0, -1.5, 0.1, 255.5, 3e9, 1e19, f64::NEG_INFINITY, f64::NAN];
const INTEGER_TESTS: &str = "eq ne ugt uge ult ule sgt sge slt sle";
const FLOAT_TESTS: &str = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true";
/// Accesses start in the first half of `@memory`.
pub const MEMORY_BYTES: u32 = 512;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub bits: u32,
    pub is_float: bool,
    /// One for a scalar.
    pub lanes: u32,
}

impl Type {
    pub const fn integer(bits: u32) -> Self {
        Self { bits, is_float: false, lanes: 1 }
    }

    pub fn with_bits(self, bits: u32) -> Self {
        Self { bits, is_float: false, ..self }
    }

    pub fn lane(self) -> Self {
        Self { lanes: 1, ..self }
    }

    fn splat(self, constant: impl Display) -> String {
        match self.lanes {
            1 => constant.to_string(),
            _ => format!("splat ({} {constant})", self.lane()),
        }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.lanes, self.is_float, self.bits) {
            (1, true, 32) => write!(out, "float"),
            (1, true, _) => write!(out, "double"),
            (1, false, bits) => write!(out, "i{bits}"),
            (lanes, ..) => write!(out, "<{lanes} x {}>", self.lane()),
        }
    }
}

fn float(value: f64) -> String {
    format!("0x{:016X}", value.to_bits())
}

pub struct Writer {
    pub random: Pcg64,
    pub text: String,
    /// The values that may be used here.
    pub known: Vec<(Type, String)>,
    pub names: u32,
}

impl Writer {
    pub fn line(&mut self, line: impl Display) {
        self.text += &format!("{line}\n");
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub fn give(&mut self, instruction: impl Display) -> String {
        let name = format!("%{}", self.name());
        self.line(format!("  {name} = {instruction}"));
        name
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).unwrap().clone()
    }

    pub fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&words.split(' ').collect::<Vec<_>>())
    }

    /// One that fits into a register.
    pub fn scalar(&mut self) -> Type {
        match self.random.random_ratio(1, 3) {
            true => Type { bits: self.pick(&[32, 64]), is_float: true, lanes: 1 },
            false => Type::integer(self.pick(&WIDTHS).min(64)),
        }
    }

    pub fn any_type(&mut self) -> Type {
        let lanes = self.pick(&[1, 1, 1, 1, 1, 1, 1, 2, 3, 4]);
        self.type_with(lanes)
    }

    fn type_with(&mut self, lanes: u32) -> Type {
        match self.scalar() {
            float if float.is_float => Type { lanes, ..float },
            _ if lanes == 1 => Type::integer(self.pick(&WIDTHS)),
            _ => Type { lanes, ..Type::integer(self.pick(&[1, 8, 16, 32, 64])) },
        }
    }

    pub fn constant(&mut self, of: Type) -> String {
        if of.lanes > 1 {
            let lanes =
                (0..of.lanes).map(|_| format!("{} {}", of.lane(), self.constant(of.lane())));
            return format!("<{}>", lanes.collect::<Vec<_>>().join(", "));
        }
        if of.is_float {
            let value = self.pick(&FLOATS);
            return float(if of.bits == 32 { (value as f32).into() } else { value });
        }
        let (any, power) = (self.random.random(), 1u128 << self.random.random_range(0..of.bits));
        let sign = 1 << (of.bits - 1);
        let value = self.pick(&[0, 1, u128::MAX, sign, sign - 1, power, power - 1, any, any, any]);
        (value & u128::MAX >> (128 - of.bits)).to_string()
    }

    /// A constant or a known value, without any new instruction.
    pub fn existing(&mut self, of: Type) -> String {
        let mut choices: Vec<_> =
            self.known.iter().filter(|it| it.0 == of).map(|it| it.1.clone()).collect();
        choices.push(self.constant(of));
        self.pick(&choices)
    }

    pub fn operand(&mut self, of: Type) -> String {
        match self.random.random_range(0..6) {
            0 => self.constant(of),
            1 => self.load(of),
            2 => self.converted(of),
            _ => self.existing(of),
        }
    }

    pub fn address(&mut self) -> String {
        let index = self.existing(Type::integer(8));
        let index = self.give(format!("and i8 {index}, 15"));
        let (element, field) = (self.word("i8 i16 i32 i64"), self.random.random_range(0..2));
        let count = self.pick(&[1, 2]);
        self.give(format!(
            "getelementptr [{count} x {element}], ptr @memory, i8 {index}, i32 {field}"
        ))
    }

    /// Padding is undefined in memory, so such types go through wider ones.
    fn in_memory(of: Type) -> Type {
        Type { bits: of.bits.next_multiple_of(8), ..of }
    }

    fn load(&mut self, of: Type) -> String {
        let (address, stored) = (self.address(), Self::in_memory(of));
        let value = self.give(format!("load {stored}, ptr {address}, align 1"));
        self.resized(stored, &value, of)
    }

    pub fn store(&mut self) {
        let of = self.any_type();
        let (value, stored) = (self.operand(of), Self::in_memory(of));
        let value = self.without_nan(of, &value);
        let (value, address) = (self.resized(of, &value, stored), self.address());
        self.line(format!("  store {stored} {value}, ptr {address}, align 1"));
    }

    pub fn resized(&mut self, from: Type, value: &str, to: Type) -> String {
        let cast = match (from.is_float, to.bits > from.bits) {
            _ if from.bits == to.bits => "bitcast",
            (true, true) => "fpext",
            (true, false) => "fptrunc",
            (false, true) => self.word("zext sext"),
            (false, false) => "trunc",
        };
        self.give(format!("{cast} {from} {value} to {to}"))
    }

    pub fn without_nan(&mut self, of: Type, value: &str) -> String {
        if !of.is_float {
            return value.to_owned();
        }
        let is_number = self.give(format!("fcmp ord {of} {value}, {value}"));
        self.select(of, &is_number, value, "zeroinitializer")
    }

    fn select(&mut self, of: Type, flag: &str, then: &str, otherwise: &str) -> String {
        self.give(format!("select {} {flag}, {of} {then}, {of} {otherwise}", of.with_bits(1)))
    }

    fn converted(&mut self, to: Type) -> String {
        let mut from = self.type_with(to.lanes);
        if to.is_float {
            from.bits = from.bits.min(64);
        } else if to.bits > 64 {
            from.is_float = false;
        }
        let value = self.existing(from);
        if from.is_float == to.is_float {
            return self.resized(from, &value, to);
        }
        if to.is_float {
            let cast = self.word("sitofp uitofp");
            return self.give(format!("{cast} {from} {value} to {to}"));
        }
        let (cast, bits) = self.pick(&[("fptosi", to.bits - 1), ("fptoui", to.bits)]);
        let size = self.intrinsic("fabs", from, from, &[&value]);
        let limit = from.splat(float(f64::from(bits).exp2()));
        let fits = self.give(format!("fcmp olt {from} {size}, {limit}"));
        let input = if cast == "fptosi" { value } else { size };
        let input = self.select(from, &fits, &input, "zeroinitializer");
        self.give(format!("{cast} {from} {input} to {to}"))
    }

    fn intrinsic(&mut self, name: &str, result: impl Display, of: Type, inputs: &[&str]) -> String {
        let inputs: Vec<_> = inputs.iter().map(|input| format!("{of} {input}")).collect();
        self.give(format!("call {result} @llvm.{name}({})", inputs.join(", ")))
    }

    /// Compares values of any type with so many lanes.
    pub fn flag(&mut self, lanes: u32) -> String {
        let of = self.type_with(lanes);
        let (left, right) = (self.operand(of), self.operand(of));
        if of.is_float && self.random.random_ratio(1, 3) {
            // The lowest two bits are for the kinds of NaN.
            let classes = self.random.random_range(0..256) << 2 | self.pick(&[0, 3]);
            let flags = of.with_bits(1);
            return self.give(format!("call {flags} @llvm.is.fpclass({of} {left}, i32 {classes})"));
        }
        let (kind, tests) =
            if of.is_float { ("fcmp", FLOAT_TESTS) } else { ("icmp", INTEGER_TESTS) };
        let test = self.word(tests);
        self.give(format!("{kind} {test} {of} {left}, {right}"))
    }

    /// Adds a known value.
    pub fn compute(&mut self) {
        let of = self.any_type();
        let (left, right) = (self.operand(of), self.operand(of));
        let value = match self.random.random_range(0..8) {
            0 => {
                let flag = self.flag(of.lanes);
                self.select(of, &flag, &left, &right)
            }
            1 if of.lanes > 1 => self.on_lanes(of, &left, &right),
            1 => self.through_the_stack(of, &left),
            _ if of.is_float => self.on_floats(of, &left, &right),
            2..5 if of.bits <= 64 => self.integer_intrinsic(of, &left, &right),
            _ => self.on_integers(of, &left, &right),
        };
        self.known.push((of, value));
    }

    fn through_the_stack(&mut self, of: Type, value: &str) -> String {
        self.line(format!("  store {of} {value}, ptr %local, align 16"));
        self.give(format!("load {of}, ptr %local, align 16"))
    }

    fn on_lanes(&mut self, of: Type, left: &str, right: &str) -> String {
        let (lane, index) = (of.lane(), self.existing(Type::integer(32)));
        let index = self.give(format!("urem i32 {index}, {}", of.lanes));
        let scalar = match self.random.random_range(0..4) {
            0 => return self.through_the_stack(of, left),
            1 => {
                let mask = (0..of.lanes).map(|_| self.random.random_range(0..2 * of.lanes));
                let mask = mask.map(|lane| format!("i32 {lane}")).collect::<Vec<_>>().join(", ");
                let mask = format!("{} <{mask}>", of.with_bits(32));
                return self.give(format!("shufflevector {of} {left}, {of} {right}, {mask}"));
            }
            2 if !of.is_float => {
                let kind = self.word("add mul and or xor smax smin umax umin");
                self.intrinsic(&format!("vector.reduce.{kind}"), lane, of, &[right])
            }
            _ => self.give(format!("extractelement {of} {right}, i32 {index}")),
        };
        self.give(format!("insertelement {of} {left}, {lane} {scalar}, i32 {index}"))
    }

    fn on_floats(&mut self, of: Type, left: &str, right: &str) -> String {
        match self.word("fadd fsub fmul fdiv frem fneg copysign fmuladd fabs sqrt floor round") {
            "fneg" => self.give(format!("fneg {of} {left}")),
            "copysign" => {
                let sign = self.without_nan(of, right);
                self.intrinsic("copysign", of, of, &[left, &sign])
            }
            "fmuladd" => {
                // LLVM fuses the operations when all three are constants.
                let factor = self.load(of);
                self.intrinsic("fmuladd", of, of, &[left, &factor, right])
            }
            name @ ("fabs" | "sqrt" | "floor" | "round") => self.intrinsic(name, of, of, &[left]),
            name => self.give(format!("{name} {of} {left}, {right}")),
        }
    }

    fn on_integers(&mut self, of: Type, left: &str, right: &str) -> String {
        let name = match of.bits {
            3..=64 => self.word("add sub mul and or xor shl lshr ashr udiv sdiv urem srem"),
            _ => self.word("add sub mul and or xor shl lshr ashr"),
        };
        let right = match name {
            "shl" | "lshr" | "ashr" if self.random.random() => {
                of.splat(self.random.random_range(0..of.bits))
            }
            "shl" | "lshr" | "ashr" => {
                let fits = self.give(format!("icmp ule {of} {right}, {}", of.splat(of.bits - 1)));
                let low = self.give(format!("and {of} {right}, {}", of.splat(of.bits - 1)));
                self.select(of, &fits, right, &low)
            }
            "udiv" | "sdiv" | "urem" | "srem" => {
                let next = self.give(format!("add {of} {right}, {}", of.splat(1)));
                let is_safe = self.give(format!("icmp ugt {of} {next}, {}", of.splat(1)));
                self.select(of, &is_safe, right, &of.splat(3))
            }
            _ => right.to_owned(),
        };
        self.give(format!("{name} {of} {left}, {right}"))
    }

    fn integer_intrinsic(&mut self, of: Type, left: &str, right: &str) -> String {
        let name = self.word(
            "smax smin umax umin uadd.sat usub.sat sadd.sat ssub.sat scmp ucmp abs ctlz cttz ctpop \
             bswap fshl fshr uadd usub sadd ssub umul smul",
        );
        let may_overflow = of.lanes == 1 && !(33..64).contains(&of.bits);
        match name {
            "abs" | "ctlz" | "cttz" => {
                self.give(format!("call {of} @llvm.{name}({of} {left}, i1 false)"))
            }
            "ctpop" => self.intrinsic(name, of, of, &[left]),
            "bswap" if of.bits.is_multiple_of(16) => self.intrinsic(name, of, of, &[left]),
            "fshl" | "fshr" if of.bits >= 2 && of.bits.is_power_of_two() => {
                let count = self.operand(of);
                self.intrinsic(name, of, of, &[left, right, &count])
            }
            "scmp" | "ucmp" if of.bits >= 2 => self.intrinsic(name, of, of, &[left, right]),
            "uadd" | "usub" | "sadd" | "ssub" | "umul" | "smul" if may_overflow => {
                let (name, both) = (format!("{name}.with.overflow"), format!("{{{of}, i1}}"));
                let results = self.intrinsic(&name, &both, of, &[left, right]);
                let flag = self.give(format!("extractvalue {both} {results}, 1"));
                self.known.push((Type::integer(1), flag));
                self.give(format!("extractvalue {both} {results}, 0"))
            }
            _ if [".sat", "max", "min"].iter().any(|end| name.ends_with(end)) => {
                self.intrinsic(name, of, of, &[left, right])
            }
            _ => self.give(format!("freeze {of} {left}")),
        }
    }
}
