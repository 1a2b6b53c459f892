//! Random programs. Each function mixes all of its values into a hash, which `main` prints.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::values::{MEMORY_BYTES, Type, Writer};

const FUNCTIONS: u32 = 16;
/// The first functions call no others.
const LEAVES: usize = 6;
/// So many are kept from our generator, so that calls cross between it and LLVM's.
pub const FOREIGN: u32 = FUNCTIONS / 4;
const WORD: Type = Type::integer(64);

const PRELUDE: &str = r#"target triple = "x86_64-unknown-linux-gnu"
@hash = global i64 0
@format = constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
attributes #0 = { "target-cpu"="x86-64" }"#;

#[derive(Clone)]
enum Parameter {
    /// With its attribute.
    Scalar(Type, &'static str),
    Copy {
        bytes: u32,
        alignment: u32,
    },
}

impl Parameter {
    fn with(&self, value: &str) -> String {
        match self {
            Self::Scalar(of, attribute) => format!("{of} {attribute} {value}"),
            Self::Copy { bytes, alignment } => {
                format!("ptr byval([{bytes} x i8]) align {alignment} {value}")
            }
        }
    }
}

#[derive(Clone)]
struct Signature {
    /// From the convention to the name.
    head: String,
    result: Type,
    parameters: Vec<Parameter>,
}

pub fn program(seed: u64) -> String {
    let random = Pcg64::seed_from_u64(seed);
    let mut writer = Writer { random, text: String::new(), known: Vec::new(), names: 0 };
    writer.line(PRELUDE);
    let bytes: String =
        (0..MEMORY_BYTES).map(|_| format!("\\{:02X}", writer.random.random::<u8>())).collect();
    writer.line(format!("@memory = global [{MEMORY_BYTES} x i8] c\"{bytes}\", align 16"));
    let mut all = Vec::new();
    for index in 0..FUNCTIONS {
        let callees = all.get(..LEAVES).unwrap_or_default();
        let signature = writer.function(index.is_multiple_of(FUNCTIONS / FOREIGN), callees);
        all.push(signature);
    }
    writer.line("define i32 @main() {");
    for signature in &all {
        writer.call(signature, "");
        writer.observe_from(0);
        let hash = writer.give("load i64, ptr @hash");
        writer.give(format!("call i32 (ptr, ...) @printf(ptr @format, i64 {hash})"));
    }
    writer.line("  ret i32 0\n}");
    writer.text
}

impl Writer {
    fn extension(&mut self, of: Type) -> &'static str {
        if of.is_float { "" } else { self.pick(&["", "signext", "zeroext"]) }
    }

    fn parameter(&mut self) -> Parameter {
        if self.random.random_ratio(1, 10) {
            let (bytes, alignment) = (self.random.random_range(1..40), self.pick(&[1, 8, 16]));
            return Parameter::Copy { bytes, alignment };
        }
        let of = self.scalar();
        Parameter::Scalar(of, self.extension(of))
    }

    fn function(&mut self, is_foreign: bool, callees: &[Signature]) -> Signature {
        let last_callee = (!callees.is_empty()).then(|| self.pick(callees));
        let result = last_callee.as_ref().map_or_else(|| self.scalar(), |it| it.result);
        let (convention, extension) = (self.word("ccc fastcc"), self.extension(result));
        let head = format!("{convention} {extension} {result} @{}", self.name());
        let count = self.pick(&[0, 2, 4, 6, 12, 28]);
        let parameters: Vec<_> = (0..count).map(|_| self.parameter()).collect();
        let list: Vec<_> =
            (0..).zip(&parameters).map(|(at, it)| it.with(&format!("%p{at}"))).collect();
        self.line(format!("define {head}({}) #0 {{", list.join(", ")));
        self.line("  %local = alloca [32 x i8], align 16");
        if is_foreign {
            self.line(r#"  call void asm sideeffect "", ""()"#);
        }
        for (at, parameter) in parameters.iter().enumerate() {
            let known = match *parameter {
                Parameter::Scalar(of, _) => (of, format!("%p{at}")),
                Parameter::Copy { bytes, .. } => {
                    let of = Type::integer(8 * bytes.min(16));
                    let end = self
                        .give(format!("getelementptr i8, ptr %p{at}, i32 {}", bytes - of.bits / 8));
                    (of, self.give(format!("load {of}, ptr {end}, align 1")))
                }
            };
            self.known.push(known);
        }
        self.statements(2, callees);
        let (value, kept) = (self.operand(result), self.known.clone());
        self.observe_from(0);
        self.known = kept;
        let value = last_callee.map_or(value, |callee| self.call(&callee, "tail"));
        self.line(format!("  ret {result} {value}\n}}"));
        self.known.clear();
        Signature { head, result, parameters }
    }

    fn call(&mut self, callee: &Signature, marker: &str) -> String {
        let argument = |parameter: &Parameter| match *parameter {
            Parameter::Scalar(of, _) => parameter.with(&self.operand(of)),
            Parameter::Copy { .. } => parameter.with("@memory"),
        };
        let arguments: Vec<_> = callee.parameters.iter().map(argument).collect();
        let result = self.give(format!("{marker} call {}({})", callee.head, arguments.join(", ")));
        self.known.push((callee.result, result.clone()));
        result
    }

    /// Mixes the known values from this index on into the hash, and forgets them.
    fn observe_from(&mut self, first: usize) {
        let mut hash = self.give("load i64, ptr @hash");
        for (of, value) in self.known.split_off(first) {
            for word in self.words(of, &value) {
                let mixed = self.give(format!("xor i64 {hash}, {word}"));
                let spread = self.give(format!("mul i64 {mixed}, 6364136223846793005"));
                let upper = self.give(format!("lshr i64 {spread}, 29"));
                hash = self.give(format!("xor i64 {spread}, {upper}"));
            }
        }
        self.line(format!("  store i64 {hash}, ptr @hash"));
    }

    fn words(&mut self, of: Type, value: &str) -> Vec<String> {
        let (value, all) = (self.without_nan(of, value), Type::integer(of.bits * of.lanes));
        if all.bits <= 64 {
            let bits = self.give(format!("bitcast {of} {value} to {all}"));
            return vec![self.resized(all, &bits, WORD)];
        }
        if of.lanes == 1 {
            let high = self.give(format!("lshr {of} {value}, 64"));
            return [value, high].map(|half| self.resized(of, &half, WORD)).into();
        }
        let words = |lane| {
            let scalar = self.give(format!("extractelement {of} {value}, i32 {lane}"));
            self.words(of.lane(), &scalar)
        };
        (0..of.lanes).flat_map(words).collect()
    }

    fn statements(&mut self, depth: u32, callees: &[Signature]) {
        for _ in 0..self.random.random_range(0..=4 + 5 * depth) {
            match self.random.random_range(0..16) {
                0 if depth > 0 => self.repeat(depth - 1, callees),
                1 if depth > 0 => self.choose(depth - 1, callees),
                2 if !callees.is_empty() => {
                    let callee = self.pick(callees);
                    self.call(&callee, "");
                }
                3 => self.store(),
                _ => self.compute(),
            }
        }
    }

    /// Goes on in a new block, and returns its name.
    fn block(&mut self) -> String {
        let name = self.name();
        self.line(format!("  br label %{name}\n{name}:"));
        name
    }

    /// Few kinds, so that phis can take each other's values.
    fn phi_types(&mut self) -> Vec<Type> {
        let kinds = [self.any_type(), self.any_type(), self.any_type()];
        (0..self.pick(&[1, 3, 6, 16])).map(|_| self.pick(&kinds)).collect()
    }

    fn repeat(&mut self, depth: u32, callees: &[Signature]) {
        let types = self.phi_types();
        let firsts: Vec<_> = types.iter().map(|&of| self.operand(of)).collect();
        let (before, header, latch) = (self.block(), self.block(), self.name());
        let phis_at = self.text.len();
        let phis: Vec<_> = types.iter().map(|&of| (of, format!("%{}", self.name()))).collect();
        self.known.extend(phis.clone());
        let outer = self.known.len();
        self.statements(depth, callees);
        let mut text =
            format!("  %{header}.turn = phi i32 [0, %{before}], [%{header}.next, %{latch}]\n");
        for ((of, phi), first) in phis.iter().zip(firsts) {
            let next = self.existing(*of);
            text += &format!("  {phi} = phi {of} [{first}, %{before}], [{next}, %{latch}]\n");
        }
        self.text.insert_str(phis_at, &text);
        self.observe_from(outer);
        self.line(format!(
            "  br label %{latch}
{latch}:
  %{header}.next = add i32 %{header}.turn, 1
  %{header}.again = icmp ult i32 %{header}.next, 4
  br i1 %{header}.again, label %{header}, label %{header}.end
{header}.end:"
        ));
    }

    /// A switch or a branch, with edges that go straight to where its arms meet. That block stands
    /// before the arms.
    fn choose(&mut self, depth: u32, callees: &[Signature]) {
        let (types, join) = (self.phi_types(), self.name());
        let arms: Vec<_> = (0..self.random.random_range(1..4)).map(|_| self.name()).collect();
        let start = self.block();
        let direct_edges = if self.random.random() {
            self.switch(&arms, &join)
        } else {
            let flag = self.flag(1);
            self.line(format!("  br i1 {flag}, label %{}, label %{join}", arms[0]));
            1
        };
        let direct = |&of| vec![format!("[{}, %{start}]", self.existing(of)); direct_edges];
        let mut incoming: Vec<_> = types.iter().map(direct).collect();
        let (join_at, outer) = (self.text.len(), self.known.len());
        for arm in arms {
            self.line(format!("{arm}:"));
            self.statements(depth, callees);
            let end = self.block();
            for (&of, values) in types.iter().zip(&mut incoming) {
                values.push(format!("[{}, %{end}]", self.existing(of)));
            }
            self.observe_from(outer);
            self.line(format!("  br label %{join}"));
        }
        let arms_text = self.text.split_off(join_at);
        self.line(format!("{join}:"));
        for (of, values) in types.into_iter().zip(incoming) {
            let phi = self.give(format!("phi {of} {}", values.join(", ")));
            self.known.push((of, phi));
        }
        self.line(format!("  br label %{join}.end\n{arms_text}{join}.end:"));
    }

    /// Returns the number of edges to `join`.
    fn switch(&mut self, arms: &[String], join: &String) -> usize {
        let of = Type::integer(self.pick(&[8, 13, 32, 64]));
        let (first, step) = (self.constant(of), self.pick(&[1, 3, 15]));
        let index = self.operand(of);
        let index = self.give(format!("and {of} {index}, 15"));
        let offset = self.give(format!("mul {of} {index}, {step}"));
        let input = self.give(format!("add {of} {offset}, {first}"));
        self.line(format!("  switch {of} {input}, label %{join} ["));
        let (targets, mut direct_edges) = (arms.iter().chain([join]).collect::<Vec<_>>(), 1);
        for index in 0..self.random.random_range(0..16) {
            let value = (first.parse::<u128>().unwrap() + index * step) % (1 << of.bits);
            let target = self.pick(&targets);
            direct_edges += usize::from(target == join);
            self.line(format!("    {of} {value}, label %{target}"));
        }
        self.line("  ]");
        direct_edges
    }
}
