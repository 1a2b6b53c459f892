//! Float work in which NEON and the VFP could differ unnoticed.

use super::Forms;
use super::parts::{axis, counter, emit};
use crate::generator::Loop;
use crate::generator::value::Type::*;
use crate::generator::value::Value;

pub const FORMS: Forms = &[
    (5, library_functions),
    (3, exact_conversions),
    (3, ramp),
    (2, pairs),
    (2, search),
    (1, recursion),
    (1, half_precision),
];

const LIMITS: [&str; 8] = [
    "0.0f",
    "0.0f",
    "__builtin_inff()",
    "__builtin_inff()",
    "-__builtin_inff()",
    "1.0f",
    "-1.0f",
    "__FLT_MAX__",
];

fn call(function: &str, arguments: &[&Value]) -> Value {
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.text.as_str()).collect();
    Value::any(format!("__builtin_{function}({})", arguments.join(", ")), F32)
}

/// `fminf`, `fmaxf`, `fabsf` and `copysignf`, often with a constant that lets LLVM fold a test.
fn library_functions(case: &mut Loop) {
    case.zeros_are_alike = true;
    let (mut value, other) = (case.next_input(F32), case.next_input(F32));
    for step in (0..case.dice.between(1..=3)).rev() {
        let limit = match case.dice.between(0..=4) {
            0 => other.clone(),
            1 => case.scalar(F32),
            _ => Value::any(case.dice.pick(&LIMITS), F32),
        };
        value = match case.dice.between(0..=if step == 0 { 5 } else { 11 }) {
            0..5 => call(case.dice.pick(&["fminf", "fmaxf"]), &[&value, &limit]),
            5 => call("copysignf", &[&value, &limit]),
            6..9 => call("fabsf", &[&value]),
            _ => value.times(&case.float_constant(F32)),
        };
    }
    if case.dice.percent(25) {
        let best = case.state(F32);
        let next = call(case.dice.pick(&["fminf", "fmaxf"]), &[&best, &value]);
        return case.repeat("i", "n", |case| emit!(case, "{best} = {next};"));
    }
    let out = case.next_output(F32);
    case.repeat("i", "n", |case| emit!(case, "{out} = {value};"));
}

/// Integers scaled by powers of two: nothing is rounded, but the sign of a zero follows the mode.
fn exact_conversions(case: &mut Loop) {
    let ty = case.dice.pick(&[I8, U8, I16, I16, U16, I32]);
    let term = |case: &mut Loop| {
        let scale = case.dice.pick(&["", "", " * 0.5f", " * 2.0f", " * 0x1p-15f", " / 256.0f"]);
        Value::any(format!("((float){}{scale})", case.next_input(ty)), F32)
    };
    let mut value = term(case);
    for _ in 0..case.dice.between(0..=2) {
        let other = if case.dice.percent(80) { term(case) } else { case.float_constant(F32) };
        value = value.arithmetic(case.dice.pick(&['+', '-', '-', '*']), &other);
    }
    let output_type = case.dice.pick(&[F32, F32, F32, F32, I16]);
    let out = case.next_output(output_type);
    case.repeat("i", "n", |case| case.put(&out, &value));
}

/// A factor that depends only on the counter and invariants, which LLVM may lift out of the rows.
fn ramp(case: &mut Loop) {
    case.most_trips = 100;
    let image = [axis("y", "n", "m"), axis("i", 1, "n")];
    let (sample, out) = (case.input(F32, &image), case.output_at(F32, &image));
    let position = counter(case.dice.pick(&["(n - i)", "(n - i)", "(i + 1)", "i", "(i + y)"]));
    case.repeat("y", "m", |case| {
        case.repeat("i", "n", |case| {
            let step = case.scalar(F32);
            let t = case.variable(&position.cast(F32).times(&step));
            let factor = match case.dice.between(0..=4) {
                0 => t,
                1 => case.formula(F32, &[t]),
                _ => t.times(&t),
            };
            emit!(case, "{out} = {};", sample.times(&factor));
        });
    });
}

/// Like work on floats that lie side by side, as on complex numbers or stereo samples.
fn pairs(case: &mut Loop) {
    let step = case.dice.pick(&["2", "2", "(2 * m)"]);
    let (source, target) =
        (case.array(F32, &[axis("i", step, "n")]), case.array(F32, &[axis("i", 2, "n")]));
    let (re, im) = (case.state(F32), case.state(F32));
    case.repeat("i", "n", |case| {
        let [x, y] = [0, 1].map(|member| {
            let element = case.read(source, member);
            case.variable(&element)
        });
        let (a, b) = (case.scalar(F32), case.scalar(F32));
        let next = match case.dice.between(0..=2) {
            0 => [re.times(&x).minus(&im.times(&y)), re.times(&y).plus(&im.times(&x))],
            1 => [re.times(&a).plus(&x), im.times(&a).plus(&y)],
            _ => [x.times(&a).minus(&im.times(&b)), y.times(&a).plus(&re.times(&b))],
        };
        let next = next.map(|value| case.variable(&value));
        emit!(case, "{re} = {}, {im} = {};", next[0], next[1]);
        for (member, value) in (0..).zip(&next) {
            let place = case.place(target, member);
            emit!(case, "{place} = {value};");
        }
    });
}

/// Floats that are only loaded, compared and chosen between.
fn search(case: &mut Loop) {
    let ty = case.dice.pick(&[F32, F32, F32, F32, F64]);
    let (best, position) = (case.state(ty), case.result(I32, -1));
    let (sample, out) = (case.next_input(ty), case.next_output(ty));
    let sample = Value::any(
        case.dice.pick(&["", "", "-", "__builtin_fabsf"]).to_owned() + &format!("({sample})"),
        ty,
    );
    case.repeat("i", "n", |case| {
        for _ in 0..case.dice.between(1..=2) {
            let other = [best.clone(), case.float_constant(ty), case.scalar(ty)];
            let operator = case.dice.pick(&["<", ">", "<=", ">=", "==", "!="]);
            let negation = case.dice.pick(&["", "", "!"]);
            let action = case.dice.pick(&[
                format!("{best} = {sample};"),
                format!("{best} = {sample}, {position} = i;"),
                format!("{{ {position} = i; break; }}"),
                format!("{out} = {sample};"),
                format!("{position}++;"),
            ]);
            let other = case.dice.pick(&other);
            emit!(case, "if ({negation}{}) {action}", sample.compared(operator, &other));
        }
    });
}

/// A function that scales in place and calls itself. No buffer may stay on the stack meanwhile.
fn recursion(case: &mut Loop) {
    const DEPTH: u32 = 4;
    const MOST_BYTES_A_LEVEL: u32 = 512;
    case.most_trips = 100;
    let name = format!("descend_{}", case.number);
    let operator = case.dice.pick(&["*=", "+="]);
    case.declarations.push(format!(
        "__attribute__((noinline, weak)) float {name}(float *v, float gain, int n, int depth, uintptr_t *frames) {{\n  \
           char here;\n  \
           frames[depth] = (uintptr_t)&here;\n  \
           for (int i = 0; i < n; i++) v[i] {operator} gain;\n  \
           return depth ? {name}(v, gain, n, depth - 1, frames) * 0.5f + gain : 0;\n\
         }}"
    ));
    let (values, gain) = (case.buffer(F32, "n"), case.scalar(F32));
    let (sum, is_small) = (case.result(F32, 0), case.result(I32, 0));
    emit!(case, "uintptr_t frames[{DEPTH} + 1];");
    emit!(case, "{sum} = {name}({values}, {gain}, n, {DEPTH}, frames);");
    emit!(case, "{is_small} = frames[1] - frames[0] < {MOST_BYTES_A_LEVEL};");
}

/// Values that pass through a 16-bit float, for which these cores need the run-time library.
fn half_precision(case: &mut Loop) {
    case.most_trips = 60;
    let (ty, half) = (case.dice.pick(&[F32, F64]), case.dice.pick(&["__fp16", "_Float16"]));
    let (sample, out) = (case.next_input(ty), case.next_output(F32));
    case.repeat("i", "n", |case| {
        emit!(case, "{half} narrow = {};", sample.times(&case.scalar(ty)));
        case.assign(&out, &[Value::any("(float)narrow", F32)]);
    });
}
