//! Loops that carry many values from one iteration to the next.

use super::Forms;
use super::parts::{INTEGERS, emit};
use crate::generator::Loop;
use crate::generator::value::Type::{self, *};
use crate::generator::value::Value;

pub const FORMS: Forms = &[
    (2, transposed_filter),
    (2, cascade),
    (2, histories),
    (2, many_reductions),
    (6, reductions_beside_floats),
    (1, running_sums),
];

fn mostly_float(case: &mut Loop) -> Type {
    case.dice.pick(&[F32, F32, F32, F32, F32, I16, I32, F64])
}

/// A count up to `most`. Large ones are rarer, as they take long to compile.
fn several(case: &mut Loop, least: i32, most: i32) -> i32 {
    let limit = case.dice.pick(&[most / 4, most / 2, most]);
    case.dice.between(least..=limit.max(least))
}

/// The sample and the place of the result, which may be the same.
fn signal(case: &mut Loop, ty: Type) -> (Value, Value) {
    let out = case.next_output(ty);
    (if case.dice.percent(50) { out.clone() } else { case.next_input(ty) }, out)
}

fn element(array: &str, index: impl ToString, ty: Type) -> Value {
    Value::any(format!("{array}[{}]", index.to_string()), ty)
}

/// A FIR filter whose partial sums wait in an array.
fn transposed_filter(case: &mut Loop) {
    // Without `restrict`, the delays never leave memory.
    (case.most_trips, case.restrict_percent) = (300, 95);
    let (ty, taps) = (mostly_float(case), several(case, 4, 40));
    let (delays, weights) = (case.buffer(ty, taps), case.buffer(ty, taps + 1));
    let (sample, out) = signal(case, ty);
    case.repeat("i", "n", |case| {
        let x = case.variable(&sample);
        let weighted = |index: &str| element(&weights, index, ty).times(&x);
        emit!(case, "{out} = {};", weighted("0").plus(&element(&delays, 0, ty)));
        case.repeat("j", taps - 1, |case| {
            emit!(
                case,
                "{delays}[j] = {};",
                element(&delays, "j + 1", ty).plus(&weighted("j + 1"))
            );
        });
        emit!(case, "{delays}[{taps} - 1] = {};", weighted(&taps.to_string()));
    });
}

/// Biquads or one-pole filters, one after the other.
fn cascade(case: &mut Loop) {
    case.most_trips = 300;
    let (ty, is_biquad) = (mostly_float(case), case.dice.percent(50));
    let sections = several(case, 1, if is_biquad { 10 } else { 24 });
    let (memory, weights) = (case.buffer(ty, 2 * sections), case.buffer(ty, 5 * sections));
    let (sample, out) = signal(case, ty);
    let state = |index| element(&memory, format!("2 * j + {index}"), ty);
    let weight = |index| element(&weights, format!("5 * j + {index}"), ty);
    case.repeat("i", "n", |case| {
        let x = case.variable(&sample);
        emit!(case, "#pragma unroll");
        case.repeat("j", sections, |case| {
            let y = case.variable(&weight(0).times(&x).plus(&state(0)).cast(ty));
            let feed = |a, b| weight(a).times(&x).minus(&weight(b).times(&y));
            if is_biquad {
                emit!(case, "{} = {};", state(0), feed(1, 3).plus(&state(1)));
                emit!(case, "{} = {};", state(1), feed(2, 4));
            } else {
                emit!(case, "{} = {};", state(0), weight(1).times(&y));
            }
            emit!(case, "{x} = {y};");
        });
        emit!(case, "{out} = {x};");
    });
}

/// A delay line in variables.
fn histories(case: &mut Loop) {
    let ty = case.theme;
    let line: Vec<_> = (0..several(case, 2, 24)).map(|_| case.state(ty)).collect();
    let (sample, out) = signal(case, ty);
    case.repeat("i", "n", |case| {
        let x = case.variable(&sample);
        let mut sum = x.clone();
        for earlier in &line {
            if case.dice.percent(70) {
                sum = sum.plus(&earlier.times(&case.scalar(ty)));
            }
        }
        let y = case.variable(&sum.cast(ty));
        emit!(case, "{out} = {y};");
        for pair in line.windows(2) {
            emit!(case, "{} = {};", pair[0], pair[1]);
        }
        emit!(case, "{} = {};", line[line.len() - 1], case.dice.pick(&[&x, &x, &x, &y]));
    });
}

fn many_reductions(case: &mut Loop) {
    let ty = case.theme;
    let operands = [case.next_input(ty), case.next_input(ty)];
    case.repeat("i", "n", |case| {
        for _ in 0..several(case, 2, 30) {
            let total_type = case.total_type(ty);
            let (total, term) = (case.state(total_type), case.formula(ty, &operands));
            case.fold(&total, &term, 60);
        }
    });
}

/// Integer totals must come out right when the floats beside them make a strip run again.
fn reductions_beside_floats(case: &mut Loop) {
    let (sample, out) = signal(case, F32);
    let ty = case.dice.pick(&INTEGERS[..6]);
    let operands = [case.next_input(ty)];
    case.repeat("i", "n", |case| {
        let gain = case.scalar(F32);
        emit!(case, "{out} = {};", sample.times(&gain));
        for _ in 0..case.dice.between(1..=3) {
            let total_type = case.dice.pick(&[&INTEGERS[..], &[I32; 6], &[ty; 3]].concat());
            let total = case.state(total_type);
            let term = match case.dice.percent(70) {
                true => case.summand(&operands),
                false => case.formula(ty, &operands),
            };
            case.fold(&total, &term, 25);
        }
    });
}

/// Sums of running sums, as in Fletcher's and Adler's checksums.
fn running_sums(case: &mut Loop) {
    let (ty, total_type) =
        (case.dice.pick(&[U8, U8, I8, U16, I16]), case.dice.pick(&[U32, U32, U16]));
    let mut term = case.next_input(ty);
    case.repeat("i", "n", |case| {
        for _ in 0..case.dice.pick(&[2, 2, 2, 3]) {
            let total = case.state(total_type);
            case.fold(&total, &term, 100);
            term = total;
        }
    });
}
